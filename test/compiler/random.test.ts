import { expect, test } from "vitest";
import { build, referenceFunction } from "../../src/build.js";
import { randomSource } from "../../src/tools/run/samples.js";
import { loadProgram } from "../../src/lower/modules.js";
import { randomDraft } from "../julia/drafts.js";
import { compiled, HAS_KNOWN_DRIVERS, mismatch, STACKS } from "../support/harness.js";
import { loopArguments, randomLoops } from "../support/loop-nests.js";
import { randomProgram } from "../support/programs.js";
import { argumentsFor, SEEDS } from "../support/seeds.js";
import { SIMULATED, WITH_FMA } from "../support/simulated.js";
import { fieldShapes, randomSchedule, randomSolver } from "../support/solvers.js";

/** Between them, they turn every strategy on and off. */
const SCHEDULES = [
  { cells: [4, 2], small: 0, tileCost: 700 },
  {
    cells: [1],
    interior: false,
    vectors: "none",
    merge: false,
    steps: 1,
    recompute: -1,
    workgroup: 256,
    block: 2,
    chunk: 3,
  },
  {
    cells: [2, 3],
    small: 0,
    tileCost: 700,
    recompute: 2000,
    march: 3,
    workgroup: 6,
    rows: 2,
    workgroupMemory: true,
    block: 8,
    chunk: 16,
    bindings: 6,
  },
];

test.each(SEEDS)("program %i agrees between interpreter, reference and GPU under every schedule", async (seed) => {
  const source = randomProgram(seed);
  const Float = { 4: "Float16", 7: "Float64" }[seed % 8] ?? "Float32";
  const calls = [0, 1, 2, 3].map((call) => argumentsFor(seed, call, Float));
  const kernels = await Promise.all(
    SCHEDULES.map((schedule, k) =>
      compiled(source, { schedule, defines: { Float }, arithmetic: (seed + k) % 2 ? "auto" : "guarded" }),
    ),
  );
  const expected = calls.map(kernels[0].interpret);
  expect(expected[0].error, source).toBeUndefined();
  const agree = (outcomes, who) =>
    outcomes.forEach((outcome, call) =>
      expect(
        mismatch(outcome, expected[call]),
        `${who}, call ${call}\n${source.slice(source.indexOf("@kernel"))}`,
      ).toBeUndefined(),
    );
  kernels.forEach((kernel, k) => agree(calls.map(kernel.cpu), `the reference under schedule ${k}`));
  // Each schedule meets each stack in every third program.
  const stacks = SCHEDULES.map((_, k) => STACKS[(seed + k) % STACKS.length]);
  const replies = await Promise.all(kernels.map((kernel, k) => kernel.gpuCalls(stacks[k], calls)));
  replies.forEach(({ outcomes }, k) => agree(outcomes, `${stacks[k].name} under schedule ${k}`));
});

test.each(SEEDS)("program %i keeps its bits with a first pass, on ordinary and on tiny data", async (seed) => {
  const source = randomProgram(seed);
  const shrunk = (args, factor) =>
    Object.fromEntries(
      Object.entries(args).map(([name, it]) => [
        name,
        it.data instanceof Float32Array ? { ...it, data: it.data.map((x) => x * factor) } : it,
      ]),
    );
  const drawn = [0, 1, 2, 3].map((call) => argumentsFor(seed, call, "Float32"));
  const calls = [...drawn, ...[1e-12, 1e-19, 1e-30, 1e-37].map((factor) => shrunk(drawn[0], factor))];
  const schedule = { ...SCHEDULES[seed % 3], tileCost: 200 };
  const kernel = await compiled(source, { schedule, target: "gpu" });
  const faults = HAS_KNOWN_DRIVERS ? SIMULATED[Math.floor(seed / 3) % 3].faults : [];
  (await kernel.gpuCalls(WITH_FMA, calls, faults)).outcomes.forEach((outcome, call) =>
    expect(mismatch(outcome, kernel.cpu(calls[call])), `call ${call}\n${source}`).toBeUndefined(),
  );
});

test.each(SEEDS)("solver %i has the interpreter's bits under a random schedule", async (seed) => {
  const [source, schedule, random] = [randomSolver(seed), randomSchedule(seed), randomSource(seed)];
  const calls = [
    [20, 12, 4],
    [13, 14, 3],
    [4, 3, 2],
  ].map(([nx, ny, steps]) => {
    const field = (shape) => ({ data: new Float32Array(shape[0] * shape[1]).map(() => random() - 0.5), shape });
    return { ...Object.fromEntries(fieldShapes(nx, ny).map(([name, shape]) => [name, field(shape)])), s: 0.3, steps };
  });
  const kernel = await compiled(source, { schedule });
  const expected = calls.map(kernel.interpret);
  const faults = [calls.map(kernel.cpu), (await kernel.gpuCalls(STACKS[seed % 3], calls)).outcomes].flatMap(
    (outcomes) => outcomes.map((outcome, call) => expected[call].error ?? mismatch(outcome, expected[call])),
  );
  expect(faults.join(""), `${source}\n${JSON.stringify(schedule)}`).toBe("");
});

test.each(SEEDS.slice(0, Math.ceil(SEEDS.length / 4)))(
  "the derivatives of program %i agree between back ends and schedules",
  async (seed) => {
    const source = randomProgram(seed, true);
    const calls = [0, 1, 2].map((call) => argumentsFor(seed, call, "Float32"));
    const kernels = await Promise.all(
      SCHEDULES.map((schedule, k) => compiled(source, { schedule: { ...schedule, checkpointMemory: k ? 0 : 64 } })),
    );
    const expected = calls.map(kernels[0].interpret);
    const onGpu = (await kernels[seed % 3].gpuCalls(STACKS[0], calls)).outcomes;
    for (const outcomes of [...kernels.map((kernel) => calls.map(kernel.cpu)), onGpu])
      outcomes.forEach((outcome, call) =>
        expect(mismatch(outcome, expected[call]), `call ${call}\n${source}`).toBeUndefined(),
      );
  },
);

test("the derivatives of random programs pass the dot-product test", () => {
  let telling = 0;
  for (let seed = SEEDS[0]; seed <= SEEDS.at(-1) + 40; seed++) {
    const options = { defines: { Float: "Float64" } };
    const built = build(loadProgram(randomProgram(seed, true), options), options);
    const { forward, backward, scale } = referenceFunction(
      built.kernels[0],
      built.schedule,
    )(argumentsFor(seed, 0, "Float64"));
    if (!(scale > 0 && scale < Infinity)) continue;
    expect(Math.abs(forward - backward) / scale, `program ${seed}`).toBeLessThan(1e-12);
    telling++;
  }
  expect(telling).toBeGreaterThan(0.9 * (SEEDS.length + 39));
});

async function expectInterpretersBits(source, seed, calls) {
  const kernel = await compiled(source, { schedule: SCHEDULES[seed % 3] });
  const expected = calls.map(kernel.interpret);
  for (const outcomes of [calls.map(kernel.cpu), (await kernel.gpuCalls(STACKS[seed % STACKS.length], calls)).outcomes])
    outcomes.forEach((outcome, call) =>
      expect(expected[call].error ?? mismatch(outcome, expected[call]), `call ${call}\n${source}`).toBeUndefined(),
    );
}

test.each(SEEDS)("loop nest %i, and every other one's gradient, has the bits of one iteration after another", (seed) =>
  expectInterpretersBits(randomLoops(seed, seed % 2 === 0), seed, [
    loopArguments(seed, 9, 7),
    loopArguments(seed, 2, 3),
  ]),
);

test.each(SEEDS.slice(0, Math.ceil(SEEDS.length / 3)))(
  "draft %i and its derivatives have the interpreter's bits",
  (seed) => expectInterpretersBits(randomDraft(seed), seed, [{ n: 7 }]),
);
