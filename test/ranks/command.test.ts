// `run --ranks`, and the program of `--for mpi` as a batch script starts it.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { environmentFor, STACKS } from "../../scripts/stacks.js";
import { encodeNpy } from "../../src/tools/arrays/npy.js";
import { Workspace } from "../support/command.js";
import { field } from "../support/examples.js";
import { ints } from "../support/harness.js";
import { MPI_ENVIRONMENT } from "../support/ranks.js";

const SOURCE = `@kernel function cool(T::Float[nx, ny], frames::Int32 = 3, steps::Int32 = 2, bad::Int32 = 1, κ::Float = 0.1)
    for frame in 1:frames
        for _ in 1:steps
            T = T .+ κ .* (circshift(T, (1, 0)) .+ circshift(T, (0, 1)) .- 2T)
        end
        T = [T[i, j == ny && frame == 2 ? j + 1 - bad : j] for i in 1:nx, j in 1:ny]
        total = sum(T)
        println("frame $frame: $total")
        @save T total
    end
    return T
end
`;

const { MPICC = "mpicc", MPIEXEC = "mpiexec" } = MPI_ENVIRONMENT;
const space = new Workspace();
const LONG = "frames=40 steps=300 κ=0.001";

const words = (rest) => `run cool.stc T=T.npy ${rest}`;
const shell = (line) => spawnSync(line, { shell: true, cwd: space.folder, env: space.env, encoding: "utf8" });
const contents = (folder) =>
  Object.fromEntries(
    readdirSync(space.at(folder))
      .filter((name) => !name.startsWith("."))
      .map((name) => [name, readFileSync(space.at(`${folder}/${name}`), "latin1")]),
  );
const ranksOf = (folder) =>
  spawnSync("pgrep", ["-f", `^${space.at("cache")}/native/.* -o ${folder} `], { encoding: "utf8" })
    .stdout.split("\n")
    .filter(Boolean);
const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 5 });

let unbroken;

beforeAll(() => {
  Object.assign(space.env, { ...MPI_ENVIRONMENT, ...environmentFor(STACKS[1]), STENCILC_CACHE: space.at("cache") });
  space.put("cool.stc", SOURCE);
  space.put(
    "T.npy",
    encodeNpy(
      "Float32",
      field([96, 67], (i, j) => Math.sin(i * j)),
    ),
  );
  unbroken = space.run(words(`${LONG} --on cpu -o unbroken`));
});

test("ranks print once, and write the files of one process", () => {
  const { status, stdout, stderr } = space.run(words(`${LONG} --ranks 3 --threads 1 -o three`));
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: unbroken.stdout, stderr: "" });
  expect(contents("three")).toEqual(contents("unbroken"));
});

test("a failure on the last rank alone gives the message of one process, and keeps the snapshots", () => {
  const [one, three] = ["--on cpu -o one-failed", "--ranks 3 -o failed"].map((rest) =>
    space.run(words(`bad=0 ${rest}`)),
  );
  expect(one.stderr).toContain("cool.stc:6:");
  expect([three.status, three.stdout, three.stderr]).toEqual([1, one.stdout, one.stderr]);
  expect(contents("failed")).toEqual(contents("one-failed"));
});

test("a state goes from three ranks to two, to a GPU, and back to ranks", async () => {
  const longer = LONG.replace("300", "1500");
  const line = (where) => words(`${longer} ${where} -o resumed --state st`);
  for (const [k, where] of ["--ranks 3", "--ranks 2", "--on gpu", "--ranks 4"].entries()) {
    const { child, printed, ended } = space.start(line(where));
    await until(() => printed.stdout.includes("frame"));
    child.kill("SIGTERM");
    expect(await ended, printed.stderr).toBe("SIGTERM");
    expect(printed.stderr).toContain("saved the state in st");
    expect(printed.stderr.includes("resuming from")).toBe(k > 0);
  }
  const other = space.run(line("--ranks 2").replace("0.001", "0.002"));
  expect([other.status, other.stderr]).toEqual([1, expect.stringContaining("`κ` was 0.001, and is now 0.002")]);
  expect(space.run(line("--on cpu")).status).toBe(0);
  space.run(words(`${longer} --on cpu -o longer`));
  expect(contents("resumed")).toEqual(contents("longer"));
  expect(readdirSync(space.at("st"))).toEqual([]);
});

test.each(["rank", "command"])("a killed %s ends every rank, and leaves only whole files", async (killed) => {
  const { child, printed, ended } = space.start(words(`${LONG.replace("40", "99999")} --ranks 3 -o ${killed}`));
  await until(() => printed.stdout.includes("frame 2"));
  const ranks = ranksOf(killed);
  expect(ranks).toHaveLength(3);
  process.kill(killed === "rank" ? Number(ranks[1]) : child.pid, "SIGKILL");
  expect(await ended).toBe(killed === "rank" ? 1 : "SIGKILL");
  await until(() => ranksOf(killed).length === 0);
  expect(existsSync(space.at(`${killed}/T.npy`))).toBe(false);
  const [left, whole] = [killed, "unbroken"].map(contents);
  for (const name of Object.keys(left))
    expect(left[name], name).toHaveLength(whole[name.replace(/\d+/, "000001")].length);
});

test("the program of --for mpi builds without a warning, runs alone, and names what is wrong with its words", () => {
  expect(space.run("cool.stc --for mpi -o .").status).toBe(0);
  expect(shell(`${MPICC} -Wall -Wextra -Werror -fopenmp cool.mpi.c -lm -o cool`)).toMatchObject({
    status: 0,
    stderr: "",
  });
  const run = (rest) => shell(`${MPIEXEC} -n 2 ./cool ${rest}`);
  expect(run(`T=T.npy ${LONG} -o alone`)).toMatchObject({ status: 0, stdout: unbroken.stdout });
  expect(contents("alone")).toEqual(contents("unbroken"));
  space.put("short.npy", readFileSync(space.at("T.npy")).subarray(0, 9000));
  const problems = {
    "": "is missing `T`",
    "T=short.npy": "it is cut off",
    "T=T.npy steps=1.5": "cannot hold 1.5",
    "T=T.npy k=1": "no parameter `k`",
  };
  for (const [rest, message] of Object.entries(problems)) {
    const { status, stderr } = run(rest);
    expect([status, stderr.split(message).length], stderr).toEqual([2, 2]);
  }
});

test("--ranks refuses another back end, and says how to get MPI", () => {
  expect(space.run(words("--on gpu --ranks 2"))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("only for --on native"),
  });
  expect(space.run(words("--ranks 2000")).stderr).toContain("at most 1024");
  const bare = Object.assign(new Workspace(), { folder: space.folder });
  bare.env.MPICC = "no-mpicc";
  expect(bare.run(words("--ranks 2"))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Install Open MPI or MPICH"),
  });
});

const grid = (...shape) =>
  encodeNpy(
    "Float32",
    field(shape, (i, j) => 0.1 + 0.01 * Math.sin(i + j)),
  );

test.each([
  ["examples/heat.stc", "T=A.npy steps=3"],
  ["examples/waves.stc", "P=cube.npy steps=3"],
  ["examples/stokes.stc", "ρg=A.npy η=A.npy limit=51"],
  ["examples/lattice-boltzmann.stc", "solid=solid.npy steps=3"],
  ["bench/workloads/shot.stc", "v=A.npy si=at.npy sj=at.npy ri=at.npy rj=at.npy steps=5"],
])("%s gathers no field", (path, given) => {
  space.put("A.npy", grid(100, 130));
  space.put("cube.npy", grid(20, 20, 50));
  space.put("solid.npy", encodeNpy("Bool", { data: new Uint8Array(13000).fill(1, 0, 100), shape: [100, 130] }));
  space.put("at.npy", encodeNpy("Int32", ints([5, 90])));
  const [one, four] = ["--on cpu", "--ranks 4"].map((where) => space.run(`run ${resolve(path)} ${given} ${where}`));
  expect([four.status, four.stdout, four.stderr]).toEqual([0, one.stdout, one.stderr]);
});

test("a read that is not local is gathered, with a warning at its line, and --emit mpi shows both kinds", () => {
  space.put("turn.stc", "@kernel function turn(A::Float[n, n])\n B = δʸ(A)\n C = A .+ transpose(A)\n return B, C\nend");
  space.put("square.npy", grid(80, 80));
  const [one, two] = ["--on cpu", "--ranks 2"].map((where) => space.run(`run turn.stc A=square.npy ${where}`));
  expect(two.stdout).toBe(one.stdout);
  expect(two.stderr).toMatch(/^warning: turn.stc:3: a rank must gather all 6400 elements of `A`[^\n]*\n$/);
  expect(space.run("turn.stc --emit mpi").stdout).toMatch(
    /cuts \S+ along axis 2[^]*exchanges a halo of A[^]*gathers A/,
  );
});
