/** The passes, in order. Each takes verified IR to verified IR. */
import { refuse } from "./diagnostics/diagnostic.js";
import type { Graph } from "./ir/graph.js";
import { reachable, rootsOf, type Kernel } from "./ir/nodes.js";
import { verify } from "./ir/verify.js";
import { LIMITS } from "./limits.js";
import { arrange } from "./plan/arrange.js";
import { limitBindings } from "./passes/bindings.js";
import { contract } from "./passes/contract.js";
import { fuse } from "./passes/fuse.js";
import { packHalves } from "./passes/halves.js";
import { hoist } from "./passes/hoist.js";
import { makeUpdatesSafe } from "./passes/in-place.js";
import { narrow } from "./passes/narrow.js";
import { planKernel } from "./plan/order.js";
import { parallelise } from "./passes/parallel.js";
import type { Plan } from "./plan/plan.js";
import { prune, unmark } from "./passes/prune.js";
import { replayInCells } from "./passes/replay.js";
import { sortScatters } from "./passes/scatter.js";
import type { Schedule } from "./passes/choices.js";
import { groupTimeSteps } from "./passes/time-steps.js";
import { unroll } from "./passes/unroll.js";

type Passes = Readonly<Record<string, (graph: Graph, kernel: Kernel, schedule: Schedule) => Kernel>>;

const SHARED: Passes = { contract, unmark, prune, sortScatters, replayInCells, unroll, hoist, fuse, narrow };
const FOR_CPU: Passes = { makeUpdatesSafe, hoist };
const FOR_GPU: Passes = { packHalves, parallelise, makeUpdatesSafe, hoist, groupTimeSteps, limitBindings };

/** Sees the IR after each pass. */
export type Observer = (pass: string, kernel: Kernel) => void;

function runPasses(graph: Graph, kernel: Kernel, passes: Passes, schedule: Schedule, observe?: Observer): Kernel {
  return Object.entries(passes).reduce((before, [name, pass]) => {
    graph.renewBudget();
    const after = pass(graph, before, schedule);
    verify(after, name, true);
    observe?.(name, after);
    return after;
  }, kernel);
}

export function optimise(graph: Graph, kernel: Kernel, schedule: Schedule, observe?: Observer): Kernel {
  verify(kernel, "lowering", false);
  graph.span = kernel.span;
  const optimised = runPasses(graph, kernel, SHARED, schedule, observe);
  if (reachable(rootsOf(optimised)).length > LIMITS.operations) {
    const message = `\`${kernel.name}\` unrolls to more than ${LIMITS.operations} operations`;
    refuse("limit", message, kernel.span, "use a loop in place of recursion, or pass a large table as an argument");
  }
  return optimised;
}

export function planForCpu(graph: Graph, kernel: Kernel, schedule: Schedule): Plan {
  return planKernel(graph, runPasses(graph, kernel, FOR_CPU, schedule), {
    buffers: Infinity,
    tapeMiB: schedule.checkpointMemory,
  });
}

export function planForGpu(graph: Graph, kernel: Kernel, schedule: Schedule, observe?: Observer): Plan {
  const limits = { buffers: schedule.bindings - 1, chunk: schedule.chunk, tapeMiB: schedule.checkpointMemory };
  return planKernel(graph, runPasses(graph, kernel, FOR_GPU, schedule, observe), limits, (steps, outputs) =>
    arrange(graph, steps, outputs, schedule),
  );
}
