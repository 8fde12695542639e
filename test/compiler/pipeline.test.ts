// The list of passes: what each verifier refuses, and what `--emit` prints.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { build, type Built } from "../../src/build.js";
import { WGSL } from "../../src/codegen/wgsl/backend.js";
import { canEmit, emitChoices, printAfter } from "../../src/emit.js";
import { NodeTable } from "../../src/ir/table.js";
import { verify } from "../../src/ir/verify.js";
import { loadProgram } from "../../src/lower/modules.js";
import { defaultSchedule } from "../../src/passes/choices.js";
import { cpuPlan } from "../../src/pipeline.js";
import { replaceStages, type Plan, type StageStep } from "../../src/plan/plan.js";
import { verifyPlan } from "../../src/plan/verify.js";
import { verifyCpuSchedule } from "../../src/schedule/cpu/verify.js";
import type { Call, Procedure, Scheduled } from "../../src/schedule/form.js";
import type { Shader } from "../../src/schedule/gpu/form.js";
import { verifyGpuSchedule } from "../../src/schedule/gpu/verify.js";
import { cpuForm, gpuForm } from "../support/forms.js";

const example = (name: string): string => readFileSync(`examples/${name}.stc`, "utf8");

const built = (source: string, options = {}): Built => build(loadProgram(source, options), options);

/** A schedule of one procedure, with that changed. */
function withProcedure<Part, Form extends Scheduled<Part>>(form: Form, change: Partial<Procedure<Part>>): Form {
  const procedure = { ...form.procedures[0], ...change };
  const steps = form.steps.map((step) => (step.kind === "call" ? { ...step, procedure } : step));
  return { ...form, steps, procedures: [procedure] };
}

test("the verifier names the pass that broke the IR", () => {
  const [{ graph, kernel }] = built("@kernel function k(A::Float[n])\n return A\nend").kernels;
  const outputs = [{ name: "A", array: graph.map([graph.int(2)], graph.index(1)) }];
  expect(() => verify({ ...kernel, outputs }, "fusion", true)).toThrow(/after fusion.*must belong to the domain/);
});

describe("the plan's verifier refuses", () => {
  const { kernels, schedule } = built(example("heat"));
  const plan = cpuPlan(kernels[0].graph, kernels[0].kernel, schedule);
  const without = (kind: string): Plan["steps"] =>
    plan.steps.map((step) =>
      step.kind === "loop" ? { ...step, body: step.body.filter((it) => it.kind !== kind) } : step,
    );

  test.each<[string, Plan["steps"], RegExp]>([
    ["a store without a buffer", without("allocate"), /is used without a buffer/],
    ["a buffer that the iteration before released", without("move"), /is used without a buffer/],
    ["a loop that never ends", without("exit"), /must have an exit/],
    ["an output that nothing computes", [], /is used without a buffer/],
    [
      "an index outside its stage",
      replaceStages<StageStep>(plan.steps, (stage) => [{ kind: "stage", stage: { ...stage, domain: [] } }]),
      /must belong to its stage's domain/,
    ],
  ])("%s", (_, steps, rule) => {
    expect(() => verifyPlan({ ...plan, steps }, "merging", true)).toThrow(/plan for `heat` after merging/);
    expect(() => verifyPlan({ ...plan, steps }, "merging", true)).toThrow(rule);
  });
});

describe("the verifier of a GPU schedule refuses", () => {
  const form = gpuForm(example("laplacian"));
  const settings = { ...defaultSchedule("software"), backend: WGSL };
  const [{ parts }] = form.procedures;
  const rim = parts[parts.length - 1];

  test.each<[string, Partial<Shader>, RegExp]>([
    ["a load without a binding", { bindings: rim.bindings.filter((it) => it.isWritten) }, /a load needs a binding/],
    ["a store to a read-only binding", { bindings: rim.bindings.filter((it) => !it.isWritten) }, /writable binding/],
    ["too many bindings", { bindings: Array(9).fill(rim.bindings[0]) }, /too many bindings/],
    ["a host value that is not a uniform", { uniforms: new Map() }, /must be a uniform/],
    ["an access without an address", { addresses: new NodeTable() }, /has no address/],
    ["a launch that only a shader could size", { threads: rim.thread }, /the host can compute only/],
  ])("%s", (_, change, rule) => {
    const broken = withProcedure(form, { parts: [{ ...rim, ...change }] });
    expect(() => verifyGpuSchedule(broken, settings)).toThrow(rule);
  });

  test("a call that passes one array twice", () => {
    const aliased = (call: Call<Shader>): Call<Shader> => ({ ...call, arrays: call.arrays.map(() => call.arrays[0]) });
    const steps = form.steps.map((step) => (step.kind === "call" ? aliased(step) : step));
    expect(() => verifyGpuSchedule({ ...form, steps }, settings)).toThrow(/must not pass one array twice/);
  });
});

test("the verifier of a CPU schedule refuses an interior without its rim", () => {
  const form = cpuForm(example("residual"));
  const broken = withProcedure(form, { parts: form.procedures[0].parts.slice(0, 1) });
  expect(() => verifyCpuSchedule(broken)).toThrow(/in procedure 1: the nests must cover each cell once/);
});

test.each([...emitChoices("gpu"), ...emitChoices("cpu").map((pass) => `cpu:${pass}`)])(
  "--emit %s prints the kernel",
  (what) => {
    expect(canEmit(what)).toBe(true);
    const [text] = printAfter(built(example("stokes")), what);
    expect(text).toMatch(/^kernel stokes\([^]*\n {2}return \w+ = /);
    expect(text).not.toMatch(/undefined|\[object/);
  },
);

test("--emit takes only the passes that a back end has", () => {
  expect(["packHalves", "cpu:packHalves", "cpu:", "toString"].map(canEmit)).toEqual([true, false, false, false]);
});

test.each([
  ["plan", "heat.plan"],
  ["schedule", "heat.schedule"],
  ["cpu:schedule", "heat.cpu-schedule"],
])("the %s of heat", async (what, file) => {
  const options = { target: "software", schedule: { cells: [2, 1], vectors: "none", steps: 1 } };
  await expect(printAfter(built(example("heat"), options), what)[0]).toMatchFileSnapshot(`../snapshots/${file}`);
});
