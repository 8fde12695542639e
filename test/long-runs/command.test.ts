// Snapshots, saved states and NetCDF output, through `stencilc run`.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { decode } from "fast-png";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { environmentFor, HAS_KNOWN_DRIVERS, STACKS } from "../../scripts/stacks.js";
import { PYTHON } from "../../scripts/toolchains.js";
import { encodeNpy } from "../../src/tools/arrays/npy.js";
import { randomSource } from "../../src/tools/run/samples.js";
import { BIN, Workspace } from "../support/command.js";
import { floats } from "../support/harness.js";

const SOURCE = `@kernel function cool(T::Float[nx, ny], frames::Int32 = 3, steps::Int32 = 2, bad::Int32 = 0)
    for frame in 1:frames
        for _ in 1:steps
            T = (circshift(T, (1, 0)) .+ circshift(T, (0, 1))) ./ 2.5
        end
        @assert frame != bad
        top = maximum(T)
        println("frame $frame")
        @save T top
    end
    return T
end
`;

const field = (nx, ny, scale = 1) =>
  floats(
    Array.from({ length: nx * ny }, (_, k) => scale * (1 + ((k * k) % 7))),
    [nx, ny],
  );

let space;

beforeEach(() => {
  space = new Workspace();
  space.put("cool.stc", SOURCE);
  space.put("T.npy", encodeNpy("Float32", field(32, 24)));
});

const run = (words, on = "cpu") => space.run(`run cool.stc T=T.npy --on ${on} ${words}`.trim());
const listed = (folder) => readdirSync(space.at(folder)).filter((name) => !name.startsWith("."));
const contents = (folder) =>
  Object.fromEntries(listed(folder).map((name) => [name, readFileSync(space.at(`${folder}/${name}`), "latin1")]));
const withGpu = () => Object.assign(space.env, environmentFor(STACKS[1]), { STENCILC_CACHE: space.at("cache") });

/** Later commands send themselves the signal at their nth change to the disk, outside the cache. */
function signalAt(n, signal, changes = ["writeFileSync", "renameSync", "fsyncSync", "rmSync"]) {
  space.preload(`const fs = require("node:fs"); let left = ${n};
    for (const name of ${JSON.stringify(changes)}) {
      const change = fs[name];
      fs[name] = (...args) => {
        if (!/cache|dawn/i.test(String(args[0])) && --left === 0) process.kill(process.pid, "${signal}");
        return change(...args);
      };
    }`);
}

/** Leaves a state in st, from the middle of the run. */
function interrupt(words = "") {
  signalAt(14, "SIGKILL", ["renameSync"]);
  expect(run(`--state st --every 0s ${words}`).signal).toBe("SIGKILL");
  space.flags = [];
}

describe("snapshots", () => {
  test("are numbered, stay after a failure, and are drawn with one colour scale", () => {
    const { status, stdout, stderr } = run("frames=5 bad=4 -o out --png");
    expect([status, stdout]).toEqual([1, "frame 1\nframe 2\nframe 3\n"]);
    expect(stderr).toContain("step 4 of the loop at line 2");
    const numbers = ["000001", "000002", "000003"];
    expect(listed("out")).toEqual([
      ...numbers.flatMap((n) => [`T.${n}.npy`, `T.${n}.png`]),
      ...numbers.map((n) => `top.${n}.npy`),
    ]);
    const greenest = (n) =>
      decode(readFileSync(space.at(`out/T.${n}.png`))).data.reduce(
        (most, it, k) => (k % 3 === 1 ? Math.max(most, it) : most),
        0,
      );
    expect(numbers.map(greenest)).toEqual([
      231,
      expect.toSatisfy((it) => it < 190),
      expect.toSatisfy((it) => it < 100),
    ]);
    run("frames=3 -o last");
    expect(contents("last")["T.npy"]).toBe(contents("out")["T.000003.npy"]);
  });

  test("of an earlier, longer run are removed only by a run that succeeds", () => {
    run("frames=4 -o out");
    space.put("out/other.000009.npy", "");
    expect(run("bad=2 -o out").stderr).toContain("still there: out/T.000002.npy and 5 more");
    expect(run("frames=2 -o out").stderr).toContain("now removed: out/T.000003.npy and 3 more");
    expect(listed("out").join()).toBe("T.000001.npy,T.000002.npy,T.npy,other.000009.npy,top.000001.npy,top.000002.npy");
  });

  test("leave stdout to --json, and the other commands print none of the program's text", () => {
    const { stdout, stderr } = run("frames=1 --json");
    expect([JSON.parse(stdout).ok, stderr]).toEqual([true, "frame 1\n"]);
    for (const line of ["audit cool.stc T=T.npy", "verify cool.stc T=T.npy --on native"]) {
      const outcome = space.run(line);
      expect([outcome.status, /frame \d/.test(outcome.stdout + outcome.stderr)]).toEqual([0, false]);
    }
  });

  test.runIf(HAS_KNOWN_DRIVERS)("go into one NetCDF file with the outputs, from before a resumed state too", () => {
    run("-o plain");
    interrupt("-o out --format nc");
    expect(run("--state st -o out --format nc").status).toBe(0);
    expect(listed("out")).toEqual(["cool.nc"]);
    const script = `import hashlib, numpy, xarray
data = xarray.open_dataset("out/cool.nc")
assert data.T_snapshots.dims == ("time", "y", "x") and data.attrs["stencilc_version"]
assert all((data.T_snapshots[k].values.T == numpy.load(f"plain/T.00000{k + 1}.npy")).all() for k in range(3))
assert (data["T"].values.T == numpy.load("plain/T.npy")).all() and data.top[2] == data["T"].max()
assert data.attrs["source_sha256"] == hashlib.sha256(open("cool.stc", "rb").read()).hexdigest()
print(data.attrs["arguments"])`;
    const { stdout, stderr } = spawnSync(PYTHON, ["-c", script], { cwd: space.folder, encoding: "utf8" });
    expect(stdout, stderr).toMatch(/^T=\[32, 24\] sha256 \w{64}\n$/);
  });
});

describe("a run with --state", () => {
  test("that is killed at 20 moments, and resumed on each back end in turn, gives an unbroken run's files", () => {
    withGpu();
    const words = "frames=40 --state st --every 0s -o out";
    const { stdout } = run("frames=40 -o whole");
    const random = randomSource(18);
    const resumed = [];
    for (let k = 0; k < 20; k++) {
      signalAt(12 + Math.floor(40 * random()), "SIGKILL");
      const { signal, stderr } = run(words, ["cpu", "native", "gpu"][k % 3]);
      expect(signal, stderr).toBe("SIGKILL");
      resumed.push(/resuming from the state in st, at (.*)/.exec(stderr)?.[1]);
    }
    expect(new Set(resumed).size).toBeGreaterThan(15);
    space.flags = [];
    const last = run(words, "gpu");
    expect([last.status, stdout.endsWith(last.stdout), last.stdout.includes("frame 1\n")]).toEqual([0, true, false]);
    expect(contents("out")).toEqual(contents("whole"));
    expect(readdirSync(space.at("st"))).toEqual([]);
  });

  test("saves on SIGINT and SIGTERM, and prints no line twice", async () => {
    withGpu();
    const words = "frames=2000000000 steps=300 --state st";
    let printed = "";
    for (const [on, signal] of [
      ["cpu", "SIGINT"],
      ["native", "SIGTERM"],
      ["gpu", "SIGINT"],
      ["cpu", "SIGTERM"],
    ]) {
      const started = space.start(`run cool.stc T=T.npy --on ${on} ${words}`);
      await vi.waitFor(() => expect(started.printed.stdout).toContain("frame"), 100_000);
      started.child.kill(signal);
      expect(await started.ended).toBe(signal);
      expect(started.printed.stderr).toMatch(/saved the state in st, before step \d+ of the loop at line 2/);
      printed += started.printed.stdout;
    }
    const lines = printed.trimEnd().split("\n");
    expect(lines).toEqual(lines.map((_, k) => `frame ${k + 1}`));
  });

  test("keeps its earlier state when the disk is full, and goes on", () => {
    const { stdout } = run("");
    interrupt();
    const before = [readdirSync(space.at("st"), { recursive: true }), readFileSync(space.at("st/state.json"), "utf8")];
    cpSync(space.at("st"), space.at("full"), { recursive: true });
    // No file may grow past 1 KiB, which fails as a full disk does, in the middle of a write.
    const limited = (flags) =>
      spawnSync(
        "sh",
        [
          "-c",
          'ulimit -f 2; exec "$@"',
          "sh",
          process.execPath,
          ...flags,
          BIN,
          ..."run cool.stc T=T.npy --on cpu --state full --every 0s".split(" "),
        ],
        { cwd: space.folder, env: space.env, encoding: "utf8" },
      );
    signalAt(2, "SIGTERM");
    const stopped = limited(space.flags);
    expect([stopped.status, stopped.stderr]).toEqual([
      1,
      expect.stringMatching(/error: cannot save the state in full/),
    ]);
    expect([
      readdirSync(space.at("full"), { recursive: true }),
      readFileSync(space.at("full/state.json"), "utf8"),
    ]).toEqual(before);
    const finished = limited([]);
    expect([finished.status, finished.stdout.split("\n").at(-2)]).toEqual([0, stdout.split("\n").at(-2)]);
    expect(finished.stderr.match(/cannot save the state .* the run goes on/g)).toHaveLength(1);
  });

  test("refuses the state of another run, names the difference, and leaves it whole", () => {
    interrupt();
    const refusal = (line) => {
      const { status, stderr } = space.run(`run ${line} --on cpu --state st`);
      expect(status, stderr).toBe(1);
      return stderr;
    };
    space.put("U.npy", encodeNpy("Float32", field(32, 24, 2)));
    space.put("other/cool.stc", SOURCE.replace("2.5", "2.6"));
    space.put("warm.stc", SOURCE.replace("2.5", "2.6"));
    expect(refusal("cool.stc T=T.npy steps=7")).toContain("`steps` was not given, and is now 7");
    expect(refusal("cool.stc T=U.npy")).toMatch(/`T` was \[32, 24\] sha256 \w{8}…, and is now \[32, 24\] sha256/);
    expect(refusal("cool.stc T=T.npy -D Float=Float64")).toContain("`-D Float` was not given, and is now Float64");
    expect(refusal("other/cool.stc T=T.npy")).toContain("the source of cool.stc has changed");
    expect(refusal("warm.stc T=T.npy")).toContain("the program was cool.stc, and is now warm.stc");
    space.put("moved.stc", `\uFEFF${SOURCE.replaceAll("\n", "\r\n")}`);
    const { status, stderr } = space.run("run moved.stc T=T.npy --on cpu --state st -o new");
    expect([status, stderr]).toEqual([
      0,
      expect.stringMatching(/resuming from[^]*T\.000001\.npy came before that state and is missing/),
    ]);
  });

  test("says what is wrong with a damaged or foreign state", () => {
    interrupt();
    const index = readFileSync(space.at("st/state.json"), "utf8");
    const array = JSON.parse(index).state.values.find(({ file }) => file).file;
    const withIndex = (text) => (space.put("st/state.json", text), run("--state st").stderr);
    expect(withIndex(index.slice(0, 200))).toContain("state.json is damaged");
    expect(withIndex(index.replace(/"number": "\d+"/, '"number": "77"'))).toContain("has been changed or damaged");
    expect(withIndex(index.replace('"version": 1', '"version": 2'))).toContain("has version 2");
    expect(withIndex("{}")).toContain("is not a state of stencilc");
    space.put(`st/${array}`, encodeNpy("Float32", field(32, 24)));
    expect(withIndex(index)).toContain(`${array}: it has been changed or damaged`);
    rmSync(space.at(`st/${array}`));
    expect(withIndex(index)).toContain("there is no such file");
  });

  test("resumes a state of version 1", () => {
    cpSync("test/long-runs/version-1", space.folder, { recursive: true });
    const whole = space.run("run relax.stc --on cpu").stdout;
    const { stdout, stderr } = space.run("run relax.stc --on cpu --state state");
    expect(stderr).toContain("at step 3 of the loop at line 13, step 2 of the loop at line 3");
    expect(stdout).toBe(whole.slice(whole.indexOf("frame 3")));
  });

  test.each([
    ["--every 30s", "--every needs --state"],
    ["--state st --every 30", "a time with its unit"],
    ["--format nc", "--format nc needs -o"],
  ])("`%s` is a wrong call", (words, message) => {
    expect(run(words)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    expect(existsSync(space.at("st"))).toBe(false);
  });
});

test("a native program reads a large .npy file itself, in either order", () => {
  const sources = [2, 3, 4].map(
    (rank) =>
      `@kernel function k${rank}(A::Float[${["a", "b", "c", "d"].slice(0, rank)}])\n B = 1 .* A\n return B\nend`,
  );
  space.put("same.stc", sources.join("\n"));
  for (const [type, shape] of [
    ["Float32", [1028, 1101]],
    ["Float32", [3, 360001]],
    ["Float32", [160001, 7]],
    ["Float64", [52, 5, 521]],
    ["Float64", [1, 7, 301, 67]],
  ]) {
    const count = shape.reduce((a, b) => a * b);
    const data = globalThis[`${type}Array`].from({ length: count }, (_, k) => k);
    const strides = shape.map((_, axis) => shape.slice(0, axis).reduce((a, b) => a * b, 1));
    const position = (k) =>
      shape.reduceRight(
        ([at, rest], size, axis) => [at + (rest % size) * strides[axis], Math.floor(rest / size)],
        [0, k],
      )[0];
    const expected = encodeNpy(type, { data, shape });
    const reordered = encodeNpy(type, { data: data.map((_, k) => position(k)), shape });
    reordered.write("False,", reordered.indexOf("True, "));
    for (const [file, on] of [
      [expected, "native"],
      [reordered, "native"],
      [reordered, "cpu"],
    ]) {
      space.put("A.npy", file);
      expect(
        space.run(`run same.stc --kernel k${shape.length} -D Float=${type} A=A.npy --on ${on} -o out`).stderr,
      ).toBe("");
      expect(readFileSync(space.at("out/B.npy")).equals(expected), `${shape} on ${on}`).toBe(true);
    }
  }
});
