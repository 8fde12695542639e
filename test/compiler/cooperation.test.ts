// Workgroups that share loads: the scheduled form of each kind, and the reference's bits at whole and ragged sizes.
import { describe, expect, test } from "vitest";
import { WGSL } from "../../src/codegen/wgsl/backend.js";
import { printAfter } from "../../src/emit.js";
import { build } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import { defaultSchedule } from "../../src/passes/choices.js";
import { elementsOf } from "../../src/runtime/numerics/formats.js";
import { verifyGpuSchedule } from "../../src/schedule/gpu/verify.js";
import { checkForCards } from "../../src/tools/cards/check.js";
import { drawElement, randomSource } from "../../src/tools/run/samples.js";
import { countLoops, gpuForm, lastShader, shadersOf } from "../support/forms.js";
import { compiled, HAS_KNOWN_DRIVERS, inTurn, mismatch, STACKS } from "../support/harness.js";
import { SIMULATED, WITH_FMA } from "../support/simulated.js";

const kernel = (parameters, body) => `@kernel function f(${parameters})\n${body}\nend`;
const MATRICES = "A::Float[m, k], B::Float[k, n]";
const PRODUCT = kernel(MATRICES, "C = A * B\nreturn C");

const random = randomSource(15);

function array(shape, type = "Float32", kind = 1) {
  const length = shape.reduce((a, b) => a * b);
  return {
    data: elementsOf(
      type,
      Array.from({ length }, () => drawElement(random, type, kind)),
    ),
    shape,
  };
}

let turn = 0;

/** Runs a call for each set of sizes. Returns the form, and the kinds of shader with phases that each call used. */
async function agrees(source, sizeSets, { stacks = inTurn(turn++), ...options } = {}) {
  const settings = { target: "gpu", ...options, schedule: { small: 0, ...options.schedule } };
  const [form, program] = [gpuForm(source, settings), await compiled(source, settings)];
  const calls = sizeSets.map((sizes) =>
    Object.fromEntries(
      form.kernel.parameters.map(({ node }) => [
        node.name,
        array(
          node.shape.map(({ name }) => sizes[name]),
          node.type,
        ),
      ]),
    ),
  );
  const expected = calls.map(program.cpu);
  expect(expected[0].error).toBeUndefined();
  for (const stack of new Set(stacks)) {
    const { outcomes } = await program.gpuCalls(stack, calls);
    expect(
      outcomes.map((outcome, k) => mismatch(outcome, expected[k])),
      stack.name,
    ).toEqual(calls.map(() => undefined));
  }
  const used = sizeSets.map((sizes) => checkForCards(form, sizes).filter(({ shader }) => shader.phases));
  return { form, parts: used.map((all) => [...new Set(all.map(({ shader }) => shader.part))].join()) };
}

const lengths = (...all) => all.map((n) => ({ n }));
const grids = (...all) => all.map(([m, k]) => ({ m, k }));
const products = (...all) => all.map(([m, k, n]) => ({ m, k, n }));

describe("runs", () => {
  test("a scan, with the sums of its blocks, on every stack", async () => {
    const source = kernel("x::Float[n]", "y = cumsum(x)\nreturn y");
    const { form, parts } = await agrees(source, lengths(4096, 70_001, 2049, 33, 7, 0), { stacks: STACKS });
    expect(parts).toEqual(["runs", "runs", "runs", "runs", "", ""]);
    const scan = lastShader(form, "runs");
    expect([scan.workgroup, scan.phases.length, scan.blocks.length, countLoops(scan)]).toEqual([64, 2, 1, 0]);
  });

  test("a dot product passes on its products, and not their factors", async () => {
    const source = kernel("x::Float[n], y::Float[n]", "d = dot(x, y)\nreturn d");
    const { form } = await agrees(source, lengths(5000, 64));
    const [{ part, phases, blocks }] = form.procedures[0].parts;
    expect([part, blocks.length, phases[0].fill.stores[0].value.op]).toEqual(["runs", 1, "mul"]);
  });

  test("several reductions of an interior take one pass, in smaller workgroups", async () => {
    const body =
      "D = A[2:end-1, 2:end] .- A[3:end, 1:end-1]\na, b, c = sum(D), maximum(abs, D), any(D .> 1)\nreturn a, b, c";
    const { form } = await agrees(kernel("A::Float[m, k]", body), grids([70, 61], [34, 2], [3, 300]));
    const { workgroup, blocks } = shadersOf(form).find(({ part }) => part === "runs");
    expect([workgroup, blocks.map(({ array }) => array.type).sort()]).toEqual([32, ["Bool", "Float32", "Float32"]]);
  });

  test("sums and scans down columns, with several columns in a workgroup or one column in several", async () => {
    const source = kernel("A::Float[m, k]", "S, C = sum(A; dims = 1), cumsum(A; dims = 1)\nreturn S, C");
    const { parts } = await agrees(source, grids([64, 64], [97, 45], [2500, 3], [2048, 2], [9, 200], [3, 70], [40, 0]));
    expect(parts).toEqual(["runs", "runs", "runs", "runs", "runs", "", ""]);
  });

  test("a workgroup's runs carry over two axes", async () => {
    const source = kernel("A::Int32[m, k, n]", "S, C = maximum(A; dims = 1), cumsum(A; dims = 1)\nreturn S, C");
    const { parts } = await agrees(source, products([70, 3, 31], [20, 1, 150], [33, 67, 2]));
    expect(parts).toEqual(["runs", "runs", "runs"]);
  });

  test.each(["Float16", "Float64"])("a scan of %s, in runs of 8", async (Float) => {
    const source = kernel("x::Float[n]", "y = cumsum(x)\nreturn y");
    const { parts } = await agrees(source, lengths(1001), {
      defines: { Float },
      schedule: { block: 8, tileCost: 20_000 },
    });
    expect(parts).toEqual(["runs"]);
  });

  test("a sum along rows, whose threads already load side by side, has none", () => {
    const form = gpuForm(kernel("A::Float[m, k]", "S = sum(A; dims = 2)\nreturn S"), { target: "gpu" });
    expect(shadersOf(form).filter(({ phases }) => phases)).toEqual([]);
  });
});

describe("blocks", () => {
  // With these, two workgroups are enough for each size of block.
  const schedule = { small: 256 };
  const SIZES = products(
    [130, 37, 33],
    [64, 16, 15],
    [33, 130, 17],
    [17, 65, 7],
    [1, 300, 1],
    [20, 3, 20],
    [20, 0, 20],
  );
  const PARTS = ["large_blocks", "medium_blocks", "medium_blocks", "blocks", "blocks", "", ""];

  test("A * B takes blocks of the size that suits the call, on every stack", async () => {
    const { form, parts } = await agrees(
      PRODUCT,
      [{ m: 256, k: 32, n: 32 }, ...SIZES.with(1, { m: 60, k: 16, n: 15 })],
      { schedule, stacks: STACKS },
    );
    expect(parts).toEqual(["large_blocks", ...PARTS]);
    const { cells, phases, blocks } = lastShader(form, "large_blocks");
    expect([cells, phases[0].loop.totals.carried.length]).toEqual([[4, 8], 32]);
    expect(blocks.map(({ array, vectors }) => [array.name, vectors !== undefined])).toEqual([
      ["A_block", true],
      ["B_block", true],
    ]);
  });

  test.runIf(HAS_KNOWN_DRIVERS)("@fma A * B checks each element once, where it enters workgroup memory", async () => {
    const options = { schedule, arithmetic: "fused", stacks: [WITH_FMA] };
    const { form } = await agrees(`@fma ${PRODUCT}`, SIZES, options);
    const { firstPass } = lastShader(form, "large_blocks");
    const checked = [...firstPass.checked.keys()].map((node) => node.array?.name);
    expect([firstPass.operations.includes("fma"), new Set(checked)]).toEqual([true, new Set(["A", "B"])]);
  });

  test("transposed factors, a third axis, the counter, and two totals", async () => {
    const body = `function cell(i, j, b)
        total, most = 0.0, A[1, i, b]
        for p in 1:k
            total += A[p, i, b] * B[j, p] - p
            most = max(most, total + j)
        end
        return total - most
      end
      C = [cell(i, j, b) for i in 1:m, j in 1:n, b in 1:l]\nreturn C`;
    const sizes = [
      { m: 70, k: 41, n: 19, l: 2 },
      { m: 5, k: 9, n: 3, l: 3 },
    ];
    const { parts } = await agrees(kernel("A::Float[k, m, l], B::Float[n, k]", body), sizes, {
      schedule: { small: 300 },
    });
    expect(parts).toEqual(["large_blocks", "blocks"]);
  });

  test.each([
    ["A * x", "A::Float[m, k]", "A * x"],
    ["a fold down columns", "A::Float[k, m]", "[foldl(+, A[p, i] * x[p] for p in 1:k) for i in 1:m]"],
  ])("in %s, threads without a row help to load, over several dispatches", async (_, matrix, value) => {
    const source = kernel(`${matrix}, x::Float[k]`, `y = ${value}\nreturn y`);
    const { form, parts } = await agrees(source, grids([64, 200], [45, 431], [3, 100]), {
      schedule: { small: 100, chunk: 150 },
    });
    expect(parts).toEqual(["blocks", "blocks", ""]);
    expect(checkForCards(form, { m: 64, k: 200 }).map(({ threads }) => threads)).toContain(256);
  });

  test.each([
    ["Float64", 64],
    ["Int32", 256],
  ])("a product of %s, in workgroups of %i", async (type, workgroup) => {
    const source = PRODUCT.replaceAll("Float", type);
    const { parts } = await agrees(source, products([70, 21, 40]), { schedule: { workgroup } });
    expect(parts[0]).toMatch(/blocks$/);
  });

  test("many products that are too small to fill a block take one cell a thread", () => {
    const body = "C = [foldl(+, A[i, p, b] * B[p, j, b] for p in 1:k) for i in 1:m, j in 1:m, b in 1:l]\nreturn C";
    const form = gpuForm(kernel("A::Float[m, k, l], B::Float[k, m, l]", body), { target: "gpu" });
    const parts = [3, 16].map((m) => checkForCards(form, { m, k: 20, l: 10_000 }).map(({ shader }) => shader.part));
    expect(parts).toEqual([["rim"], ["medium_blocks"]]);
  });

  test("a sliding window shares its loads in a tile, and has none", () => {
    const body = "C = [foldl(+, A[i+p-1, j] * w[p] for p in 1:k) for i in 1:m-k+1, j in 1:n]\nreturn C";
    const form = gpuForm(kernel("A::Float[m, n], w::Float[k]", body), { target: "gpu" });
    expect(shadersOf(form).filter(({ phases }) => phases)).toEqual([]);
  });
});

const NO_SECOND_PASS = [["return workgroupUniformLoad(&workgroup_restarts) == 0u;", "return true;"]];

test.runIf(HAS_KNOWN_DRIVERS).each(["cumsum(A; dims = 1)", "A * B"])(
  "one tiny element sends a whole workgroup of %s through a second pass",
  async (value) => {
    const options = { target: "gpu", arithmetic: "fused", schedule: { small: 0, accumulators: 4, block: 8 } };
    const program = await compiled(kernel(MATRICES, `C = ${value}\nreturn C`), options);
    const ordinary = { A: array([70, 20]), B: array([20, 9]) };
    const tiny = { ...ordinary, A: { ...ordinary.A, data: ordinary.A.data.with(5 * 70 + 37, 2 ** -120) } };
    const awkward = [2, 3].map((kind) => ({ A: array([70, 20], "Float32", kind), B: ordinary.B }));
    const matches = async (calls, faults) => {
      const { outcomes } = await program.gpuCalls(WITH_FMA, calls, faults);
      return calls.map((args, k) => mismatch(outcomes[k], program.cpu(args)) === undefined);
    };
    const keepsSubnormals = SIMULATED.find(({ name }) => name === "keeps subnormals").faults;
    expect(await matches([ordinary, tiny, ...awkward], keepsSubnormals)).toEqual([true, true, true, true]);
    expect(await matches([ordinary, tiny], NO_SECOND_PASS)).toEqual([true, false]);
  },
);

test("software adapters get no phases", () => {
  const body = "C, s, c = A * B, sum(A), cumsum(B; dims = 1)\nreturn C, s, c";
  expect(shadersOf(gpuForm(kernel(MATRICES, body))).filter(({ phases }) => phases)).toEqual([]);
});

test("--emit shows each loop and barrier of the phases", () => {
  const outline = (source) => {
    const [text] = printAfter(build(loadProgram(source, {}), { target: "gpu" }), "schedule");
    const shader = text.split(/^ {2}shader /m).findLast((it) => /^(blocks|runs)/.test(it));
    return shader.match(/^ +(repeat|barrier)/gm).map((line) => line.slice(4));
  };
  expect(outline(PRODUCT)).toEqual(["repeat", "  barrier", "  barrier"]);
  expect(outline(kernel("x::Float[n]", "y = cumsum(x)\nreturn y"))).toEqual(["repeat", "barrier", "barrier", "repeat"]);
});

describe("the verifier refuses", () => {
  const form = gpuForm(kernel("x::Float[n]", "y = cumsum(x)\nreturn y"), { target: "gpu" });
  const scan = lastShader(form, "runs");
  const [load, combine] = scan.phases;
  const doubled = ({ value, ...store }) => ({ ...store, value: form.graph.apply("add", value, value) });

  test.each([
    ["a read of a block before it is filled", { phases: [combine, load] }, /filled before it is read/],
    ["one read on both sides of a barrier", { phases: [load, combine, combine] }, /must belong to one phase/],
    ["a return before a barrier", { isActive: form.graph.true }, /no thread may return/],
    [
      "a barrier in a loop that threads count differently",
      { phases: [{ ...load, loop: { ...load.loop, count: scan.thread } }, combine] },
      /the host can compute only/,
    ],
    ["arithmetic in a drain", { stage: { ...scan.stage, stores: scan.stage.stores.map(doubled) } }, /may only copy/],
    ["too much workgroup memory", { blocks: [...scan.blocks, ...scan.blocks] }, /must fit in workgroup memory/],
  ])("%s", (_, change, rule) => {
    const procedure = { ...form.procedures.at(-1), parts: [{ ...scan, ...change }] };
    const broken = { ...form, procedures: [...form.procedures, procedure] };
    expect(() => verifyGpuSchedule(broken, { ...defaultSchedule("gpu"), backend: WGSL })).toThrow(rule);
  });
});
