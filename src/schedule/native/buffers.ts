/** Follows a plan's moves and copies, to find which buffers become outputs and which a checkpoint holds. */
import type { ArrayNode } from "../../ir/nodes.js";
import { allSteps, reachingOutputs, stageTargets, type Plan } from "../../plan/plan.js";
import type { NativeSchedule } from "./form.js";

interface BufferRoles extends Pick<NativeSchedule, "destinations" | "uncleanOutputs" | "sharedWithTapes"> {
  /** The arrays that may become an output as they were stored. */
  readonly cleanedByStores: ReadonlySet<ArrayNode>;
}

function sharedWithTapes({ steps }: Plan): Set<ArrayNode> {
  const all = allSteps(steps);
  const shared = new Set(all.flatMap((step) => (step.kind === "save" || step.kind === "restore" ? step.arrays : [])));
  const moves = all.flatMap((step) => (step.kind === "move" ? step.to.map((to, k) => [step.from[k], to]) : []));
  // A set's iteration also visits what is added to it.
  for (const array of shared) for (const [from, to] of moves) if (from === array) shared.add(to);
  return shared;
}

export function bufferRoles(plan: Plan): BufferRoles {
  const inLoops = allSteps(plan.steps).flatMap((step) => (step.kind === "loop" ? allSteps(step.body) : []));
  const writtenInLoops = new Set(inLoops.flatMap((step) => (step.kind === "stage" ? stageTargets(step.stage) : [])));
  const sources = plan.outputs.map((output) => [...reachingOutputs({ ...plan, outputs: [output] })]);
  const uncleanOutputs = new Set(
    sources.flatMap((arrays, k) => (arrays.some((it) => writtenInLoops.has(it)) ? k : [])),
  );
  return {
    destinations: new Map(sources.flatMap((arrays, k) => arrays.map((array) => [array, k] as const))),
    uncleanOutputs,
    cleanedByStores: new Set(sources.filter((_, k) => !uncleanOutputs.has(k)).flat()),
    sharedWithTapes: sharedWithTapes(plan),
  };
}
