/** The one list of passes. It takes a kernel through IR, a plan and a schedule, and verifies what each pass makes. */
import { C } from "./codegen/c/backend.js";
import { TYPESCRIPT } from "./codegen/typescript/backend.js";
import { refuse } from "./diagnostics/diagnostic.js";
import { Graph } from "./ir/graph.js";
import { reachable, rootsOf, sameNodes, type Kernel } from "./ir/nodes.js";
import { verify } from "./ir/verify.js";
import { LIMITS } from "./limits.js";
import type { Backend, Settings } from "./passes/backend.js";
import { limitBindings } from "./passes/bindings.js";
import type { Schedule } from "./passes/choices.js";
import { contract } from "./passes/contract.js";
import { fuse } from "./passes/fuse.js";
import { gatherOnce } from "./passes/gather-once.js";
import { packHalves } from "./passes/halves.js";
import { hoist } from "./passes/hoist.js";
import { makeUpdatesSafe } from "./passes/in-place.js";
import { joinWatched } from "./passes/join-watched.js";
import { guardLargeFields } from "./passes/large-fields.js";
import { narrow } from "./passes/narrow.js";
import { parallelise } from "./passes/parallel.js";
import { prune, unmark, withoutFallbacks } from "./passes/prune.js";
import { replayInCells } from "./passes/replay.js";
import { carryDetails } from "./passes/details.js";
import { logElements } from "./passes/loops/element-logs.js";
import { narrowSparseMaps } from "./passes/loops/sparse-maps.js";
import { runLoopsInParallel } from "./passes/loops/parallel-loops.js";
import { readBeforeUpdates } from "./passes/read-first.js";
import { resumable } from "./passes/resume/resumable.js";
import { wholeArrayLoops } from "./passes/loops/slow-loops.js";
import { orderScatters } from "./passes/scatters/in-order.js";
import { sortScatters } from "./passes/scatters/sums.js";
import { shortenSparseSums } from "./passes/sparse-sums.js";
import { storePoints } from "./passes/store-points.js";
import { unroll } from "./passes/unroll.js";
import { mergeStages, unrollColumns } from "./plan/arrange.js";
import { assignBuffers } from "./plan/buffers.js";
import { orderKernel } from "./plan/order.js";
import type { Plan } from "./plan/plan.js";
import { verifyPlan } from "./plan/verify.js";
import type { CpuSchedule } from "./schedule/cpu/form.js";
import { scheduleForCpu } from "./schedule/cpu/schedule.js";
import { verifyCpuSchedule } from "./schedule/cpu/verify.js";
import type { Verified } from "./schedule/form.js";
import type { GpuBackend, GpuSchedule } from "./schedule/gpu/form.js";
import { scheduleForGpu } from "./schedule/gpu/schedule.js";
import { groupTimeSteps } from "./schedule/gpu/time-steps.js";
import { verifyGpuSchedule } from "./schedule/gpu/verify.js";
import type { NativeSchedule } from "./schedule/native/form.js";
import { scheduleForNative } from "./schedule/native/schedule.js";
import { verifyNativeSchedule } from "./schedule/native/verify.js";

/** What stands between two passes. */
export type State =
  | { readonly kind: "ir"; readonly kernel: Kernel }
  | { readonly kind: "plan"; readonly plan: Plan }
  | { readonly kind: "gpu"; readonly form: Verified<GpuSchedule> }
  | { readonly kind: "cpu"; readonly form: Verified<CpuSchedule> }
  | { readonly kind: "native"; readonly form: Verified<NativeSchedule> };

/** "mpi" is native code on ranks. */
export type BackendName = Backend["name"] | "mpi";

/** "compiled" is the GPU and native code, and not the reference. */
type Takers = BackendName | "compiled" | "all";

interface Pass {
  readonly name: string;
  readonly for: Takers;
  readonly run: (graph: Graph, state: State, settings: Settings) => State;
}

function expectState<Kind extends State["kind"]>(state: State, kind: Kind): State & { kind: Kind } {
  if (state.kind !== kind) throw new Error(`a pass that takes the state \`${kind}\` was given \`${state.kind}\``);
  return state as State & { kind: Kind };
}

function onIr(name: string, takers: Takers, pass: (graph: Graph, kernel: Kernel, settings: Settings) => Kernel): Pass {
  const run: Pass["run"] = (graph, state, settings) => {
    const before = expectState(state, "ir").kernel;
    const kernel = pass(graph, before, settings);
    // The first pass always has something new to verify: that no contraction flag remains.
    if (pass === contract || !sameNodes(rootsOf(kernel), rootsOf(before))) verify(kernel, name, true);
    return { kind: "ir", kernel };
  };
  return { name, for: takers, run };
}

function toPlan(
  name: string,
  takers: Takers,
  pass: (graph: Graph, state: State, settings: Settings) => Plan,
  hasBuffers: boolean = false,
): Pass {
  const run: Pass["run"] = (graph, state, settings) => {
    const plan = pass(graph, state, settings);
    verifyPlan(plan, name, hasBuffers);
    return { kind: "plan", plan };
  };
  return { name, for: takers, run };
}

function onPlan(name: string, takers: Takers, pass: (graph: Graph, plan: Plan, settings: Settings) => Plan): Pass {
  return toPlan(
    name,
    takers,
    (graph, state, settings) => pass(graph, expectState(state, "plan").plan, settings),
    pass === assignBuffers,
  );
}

function order(graph: Graph, state: State, { backend, bindings, chunk, checkpointMemory }: Settings): Plan {
  const limits = backend.name === "gpu" ? { buffers: bindings - 1, chunk } : { buffers: Infinity };
  return orderKernel(graph, expectState(state, "ir").kernel, { ...limits, backend, tapeMiB: checkpointMemory });
}

function scheduleShaders(graph: Graph, state: State, schedule: Settings): State {
  const settings = schedule as Settings<GpuBackend>;
  return {
    kind: "gpu",
    form: verifyGpuSchedule(scheduleForGpu(graph, expectState(state, "plan").plan, settings), settings),
  };
}

function scheduleNests(graph: Graph, state: State): State {
  return { kind: "cpu", form: verifyCpuSchedule(scheduleForCpu(graph, expectState(state, "plan").plan, TYPESCRIPT)) };
}

function scheduleSweeps(graph: Graph, state: State, schedule: Settings): State {
  const form = scheduleForNative(graph, expectState(state, "plan").plan, { ...schedule, backend: C });
  return { kind: "native", form: verifyNativeSchedule(form) };
}

const PASSES: readonly Pass[] = [
  onIr("contract", "all", contract),
  onIr("unmark", "all", unmark),
  onIr("joinWatched", "all", joinWatched),
  onIr("carryDetails", "all", carryDetails),
  onIr("prune", "all", prune),
  onIr("sparseSums", "all", shortenSparseSums),
  onIr("sortScatters", "all", sortScatters),
  onIr("replayInCells", "all", replayInCells),
  onIr("unroll", "all", unroll),
  onIr("hoist", "all", hoist),
  onIr("fuse", "all", fuse),
  onIr("narrow", "all", narrow),
  onIr("logElements", "all", logElements),
  onIr("sparseMaps", "all", narrowSparseMaps),
  onIr("parallelLoops", "compiled", runLoopsInParallel),
  onIr("orderScatters", "all", orderScatters),
  onIr("gatherOnce", "native", gatherOnce),
  onIr("packHalves", "gpu", packHalves),
  onIr("parallelise", "compiled", parallelise),
  onIr("makeUpdatesSafe", "all", makeUpdatesSafe),
  onIr("hoistAgain", "all", hoist),
  onIr("readBeforeUpdates", "all", readBeforeUpdates),
  onIr("storePoints", "mpi", storePoints),
  onIr("guardLargeFields", "mpi", guardLargeFields),
  onIr("groupTimeSteps", "gpu", groupTimeSteps),
  onIr("limitBindings", "gpu", limitBindings),
  toPlan("order", "all", order),
  onPlan("unrollColumns", "compiled", unrollColumns),
  onPlan("mergeStages", "compiled", mergeStages),
  onPlan("assignBuffers", "all", assignBuffers),
  { name: "schedule", for: "gpu", run: scheduleShaders },
  { name: "schedule", for: "cpu", run: scheduleNests },
  { name: "schedule", for: "native", run: scheduleSweeps },
];

/** The last passes that make the optimised IR, and the plan. */
export const LAST_PASS = {
  optimised: "parallelLoops",
  optimisedReference: "sparseMaps",
  plan: "assignBuffers",
} as const;

const passesFor = (backend: BackendName): Pass[] =>
  PASSES.filter(
    (pass) =>
      pass.for === "all" ||
      pass.for === backend ||
      (pass.for === "compiled" && backend !== "cpu") ||
      (pass.for === "native" && backend === "mpi"),
  );

export function passNames(backend: BackendName): string[] {
  return passesFor(backend).map(({ name }) => name);
}

/** Runs a back end's passes up to and including `last`. `kernel` is as lowered, or else as the pass `done` left it. */
export function runPasses(graph: Graph, kernel: Kernel, settings: Settings, last: string, done?: string): State {
  const backend = settings.onRanks ? "mpi" : settings.backend.name;
  const names = passNames(backend);
  const passes = passesFor(backend).slice(done ? names.indexOf(done) + 1 : 0, names.indexOf(last) + 1);
  if (!done) verify(kernel, "lowering", false);
  graph.span = kernel.span;
  return passes.reduce<State>(
    (state, { run }) => {
      graph.renewBudget();
      return run(graph, state, settings);
    },
    { kind: "ir", kernel },
  );
}

export function unrollAndFuse(graph: Graph, kernel: Kernel, settings: Settings<GpuBackend>): Kernel {
  return expectState(runPasses(graph, kernel, settings, LAST_PASS.optimised), "ir").kernel;
}

/** Unrolls and fuses a lowered kernel by the GPU's costs, and refuses it if it is then too large. */
export function optimise(graph: Graph, kernel: Kernel, settings: Settings<GpuBackend>): Kernel {
  const run = (lowered: Kernel): Kernel => unrollAndFuse(graph, lowered, settings);
  const isTooLarge = (it: Kernel): boolean => reachable(rootsOf(it)).length > LIMITS.operations;
  const optimised = run(kernel);
  if (isTooLarge(optimised) && isTooLarge(run(withoutFallbacks(graph, kernel)))) {
    const message = `\`${kernel.name}\` unrolls to more than ${LIMITS.operations} operations`;
    refuse("limit", message, kernel.span, "use a loop in place of recursion, or pass a large table as an argument");
  }
  return optimised;
}

/** A lowered kernel as one that can stop and go on. `optimised` is the result of `optimise`. */
export function asResumable(graph: Graph, kernel: Kernel, optimised: Kernel, settings: Settings): Kernel {
  const joined = expectState(runPasses(graph, kernel, settings, "joinWatched"), "ir").kernel;
  graph.renewBudget();
  return resumable(graph, joined, wholeArrayLoops(optimised));
}

/** Takes the result of `optimise`. */
export function gpuSchedule(graph: Graph, optimised: Kernel, settings: Settings<GpuBackend>): Verified<GpuSchedule> {
  return expectState(runPasses(graph, optimised, settings, "schedule", LAST_PASS.optimised), "gpu").form;
}

/** Takes a kernel as lowered. */
export function cpuPlan(graph: Graph, kernel: Kernel, schedule: Schedule): Plan {
  return expectState(runPasses(graph, kernel, { ...schedule, backend: TYPESCRIPT }, LAST_PASS.plan), "plan").plan;
}

/** Takes a kernel as lowered. */
export function cpuSchedule(graph: Graph, kernel: Kernel, schedule: Schedule): Verified<CpuSchedule> {
  return expectState(runPasses(graph, kernel, { ...schedule, backend: TYPESCRIPT }, "schedule"), "cpu").form;
}

/** Native code has no limit on bindings. */
export function nativeSettings(schedule: Schedule, onRanks: boolean = false): Settings {
  return { ...schedule, bindings: Infinity, backend: C, onRanks };
}

/** Takes a kernel as lowered. */
export function nativeSchedule(
  graph: Graph,
  kernel: Kernel,
  schedule: Schedule,
  onRanks?: boolean,
): Verified<NativeSchedule> {
  return expectState(runPasses(graph, kernel, nativeSettings(schedule, onRanks), "schedule"), "native").form;
}
