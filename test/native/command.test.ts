// `--on native` in the commands, the choice that `run` makes, and the cache of programs.
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { environmentFor, HAS_KNOWN_DRIVERS, STACKS } from "../../scripts/stacks.js";
import { chooseBackEnd } from "../../src/tools/run/choose.js";
import { Workspace } from "../support/command.js";
import { CAN_HIDE_GPU } from "../support/harness.js";

const PROGRAM = `@kernel function k(n::Int32 = 40, steps::Int32 = 3, at::Int32 = 1)
    T = [Float(i * j) / 7 for i in 1:n, j in 1:n]
    for _ in 1:steps
        T[2:end-1, 2:end-1] .+= 0.2 .* (δˣₐ(δˣ(T)) .+ δʸₐ(δʸ(T))) .+ 0.3 .* T[1:end-2, 2:end-1]
    end
    corner = T[at, 1]
    return T, corner
end`;

function workspace(env = {}) {
  const space = new Workspace();
  space.put("k.stc", PROGRAM);
  space.put("heat.stc", readFileSync("examples/heat.stc"));
  Object.assign(space.env, env);
  return space;
}

/** A compiler that first runs these lines of shell, when it is to build. */
function withCompiler(space, lines) {
  space.put("compiler", `#!/bin/sh\ncase "$*" in *kernel.c*)\n${lines}\nesac\nexec cc "$@"\n`);
  chmodSync(space.at("compiler"), 0o755);
  space.env.CC = space.at("compiler");
}

const resultOf = (space, line) => JSON.parse(space.run(`${line} --json`).stdout);
const programsIn = (space) => readdirSync(space.at("cache/native"));

test("run --on native gives the reference's hashes, and its failure with the source's line", () => {
  const space = workspace();
  const { outputs } = resultOf(space, "run k.stc --on cpu");
  expect(resultOf(space, "run k.stc --on native --threads 3")).toMatchObject({ on: "native", outputs });
  const [cpu, native] = ["cpu", "native"].map((on) => space.run(`run k.stc at=41 --on ${on}`));
  expect([native.status, native.stderr]).toEqual([1, cpu.stderr]);
  expect(native.stderr).toContain("k.stc:6:");
  expect(space.run("run k.stc --threads 0").status).toBe(2);
});

test("with no --on, run takes native code over a software adapter, unless an option concerns the GPU", () => {
  const space = workspace({ VK_ICD_FILENAMES: environmentFor(STACKS[1]).VK_ICD_FILENAMES });
  expect(space.run("run k.stc -D Float=Float64").stderr).toContain(
    "the kernel has Float64, so this runs as native code",
  );
  for (const option of ["--arithmetic auto", "--target gpu", "--cells 2x2"])
    expect(resultOf(space, `run k.stc ${option}`).on, option).toBe("gpu");
  expect(resultOf(space, "run k.stc --threads 2").on).toBe("native");
  if (HAS_KNOWN_DRIVERS)
    expect(space.run("run k.stc").stderr).toContain("no graphics card, so this runs as native code");
});

test("it takes a graphics card, but not for Float64", async () => {
  const card = { name: "a card", device: { adapterInfo: { isFallbackAdapter: false }, destroy() {} } };
  const choice = (hasFloat64) =>
    chooseBackEnd(
      { hasFloat64, nativeProgram: async () => "int main(void) { return 0; }" },
      { on: "any", openGpu: async () => card, onNote() {} },
    );
  expect([(await choice(false)).on, (await choice(true)).on]).toEqual(["gpu", "native"]);
});

test("with no compiler, --on native says how to get one, and run falls back", () => {
  const space = workspace({ CC: "no-such-cc" });
  const { status, stderr } = space.run("run k.stc --on native");
  expect([status, stderr]).toEqual([1, expect.stringMatching(/no C compiler `no-such-cc`[^]*apt-get install gcc/)]);
  if (CAN_HIDE_GPU) expect(space.run("run k.stc").stderr).toContain("so this runs on the CPU");
  expect(resultOf(space, "run k.stc").on).toBe(CAN_HIDE_GPU ? "cpu" : "gpu");
});

test("a build that fails leaves nothing in the cache, and run falls back", () => {
  const space = workspace();
  withCompiler(
    space,
    `for word; do case "$word" in */kernel) echo half > "$word";; esac; done; echo "error: no" >&2; exit 1`,
  );
  expect(space.run("run k.stc --on native").stderr).toContain("could not build the kernel: error: no");
  expect(space.run("run k.stc")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("does not run as native code"),
  });
  expect(programsIn(space)).toEqual([]);
});

test("so does one that is interrupted", async () => {
  const space = workspace();
  withCompiler(space, "touch started; exec sleep 100");
  const { child, ended } = space.start("run k.stc --on native");
  await vi.waitUntil(() => existsSync(space.at("started")), 60_000);
  child.kill("SIGINT");
  expect([await ended, programsIn(space)]).toEqual(["SIGINT", []]);
});

test("runs at once share the cache, a later one builds nothing, and other flags build again", async () => {
  const space = workspace();
  withCompiler(space, "echo >> builds");
  const builds = () => readFileSync(space.at("builds")).length;
  const runs = [1, 2, 3].map(() => space.start("run k.stc --on native"));
  expect(await Promise.all(runs.map(({ ended }) => ended))).toEqual([0, 0, 0]);
  const before = builds();
  expect(space.run("run k.stc --on native").stdout).toBe(runs[0].printed.stdout);
  expect([builds(), programsIn(space).length]).toEqual([before, 1]);
  space.env.CFLAGS = "-O0";
  space.run("run k.stc --on native");
  space.env.STENCILC_CACHE = "off";
  expect(space.run("run k.stc --on native").stdout).toBe(runs[0].printed.stdout);
  expect([builds(), programsIn(space).length]).toEqual([before + 2, 2]);
});

test("verify --on native agrees, and names the operation that a faulty compiler gets wrong", () => {
  const space = workspace();
  expect(space.run("verify heat.stc steps=5 --on native").stdout).toMatch(
    /the CPU and native code on .* same bits in 12 runs/,
  );
  const fault = "s/mul_f32(float a, float b) { return /&0x1.000002p0f * /";
  withCompiler(space, `for word; do case "$word" in *.c) sed -i.old '${fault}' "$word";; esac; done`);
  space.env.CFLAGS = "-O0";
  const { status, stdout } = space.run("verify heat.stc steps=1 --on native");
  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(/in native code[^]*first operation to differ[^]*native code gives/),
  ]);
});

test("bench and tune take --on native, and run takes the schedule that tune saves", () => {
  const space = workspace();
  const timing = resultOf(space, "bench heat.stc steps=4 --size 64 --on native");
  expect(timing).toMatchObject({ ok: true, steps: 4, bytes: 2 * 4 * 64 * 64 });
  expect(timing.share).toBeGreaterThan(0);
  const tuned = resultOf(space, "tune heat.stc steps=4 --size 64 --on native --seconds 2");
  expect([tuned.wrong, tuned.candidates > 1]).toEqual([[], true]);
  expect(JSON.parse(readFileSync(space.at(tuned.file), "utf8"))).toMatchObject({ version: 1, target: "native" });
  expect(resultOf(space, `run k.stc --schedule ${tuned.file}`).on).toBe("native");
  expect(space.run(`heat.stc --schedule ${tuned.file} --for web,c -o out`).status).toBe(0);
});
