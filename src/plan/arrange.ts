/** Rearranges the ordered steps for the GPU: into columns, into buffers that are no longer needed, and into fewer passes. */
import type { Graph } from "../ir/graph.js";
import { sameNodes, type ArrayNode } from "../ir/nodes.js";
import { withCheapScaling } from "./cheapen.js";
import { inColumns } from "./columns.js";
import { arraysRead } from "../passes/cells.js";
import { definedBy, usedBy } from "./buffers.js";
import { merged, withReads, type Pass } from "./merge.js";
import { allSteps, readsIn, stageRoots, stageTargets, type Stage, type Step } from "./plan.js";
import type { Schedule } from "../passes/choices.js";

function inBlocks(
  steps: readonly Step[],
  change: (block: readonly Step[], isLoop: boolean) => Step[],
  isLoop: boolean = false,
): Step[] {
  const inner = steps.map((step) => {
    if (step.kind === "loop") return { ...step, body: inBlocks(step.body, change, true) };
    return step.kind === "if" ? { ...step, yes: inBlocks(step.yes, change), no: inBlocks(step.no, change) } : step;
  });
  return change(inner, isLoop);
}

/** Lets each map take over the buffer of an array that it reads only at the element that it writes, and that then dies. */
function reusing(graph: Graph, pass: Pass, dies: (array: ArrayNode) => boolean): Pass {
  let { stage } = pass;
  const buffers = pass.buffers.map((step): Pass["buffers"][number] => {
    if (step.kind !== "allocate" || step.array.kind !== "map") return step;
    const { array } = step;
    const [reads, own] = [readsIn(stage), stage.stores.filter((store) => store.array === array)];
    const isSpent = (old: ArrayNode): boolean =>
      old.type === array.type &&
      sameNodes(old.shape, array.shape) &&
      !stageTargets(stage).includes(old) &&
      dies(old) &&
      reads.every((read) => read.array !== old || own.some(({ indices }) => sameNodes(indices, read.indices)));
    const old = arraysRead(stageRoots(stage)).find(isSpent);
    if (!old) return step;
    stage = withReads(graph, stage, (read) => (read.array === old ? graph.read(array, read.indices) : undefined));
    return { kind: "move", to: [array], from: [old] };
  });
  return { buffers, stage };
}

function fewerPasses(
  graph: Graph,
  block: readonly Step[],
  isLoop: boolean,
  kept: readonly ArrayNode[],
  schedule: Schedule,
): Step[] {
  const last = block.at(-1);
  const carried = isLoop && last?.kind === "move" ? last.to : [];
  const lastUses = new Map(
    block.flatMap((step, k) =>
      allSteps([step])
        .flatMap(usedBy)
        .map((array) => [array, k] as const),
    ),
  );
  const done: (Step | Pass)[] = [];
  block.forEach((step, k) => {
    if (step.kind !== "stage") return void done.push(step);
    const [targets, buffers] = [stageTargets(step.stage), new Array<Pass["buffers"][number]>()];
    const isForStage = (it?: Step | Pass): boolean =>
      it !== undefined &&
      "kind" in it &&
      (it.kind === "allocate" || it.kind === "move") &&
      definedBy(it).every((array) => targets.includes(array));
    while (isForStage(done.at(-1))) buffers.unshift(done.pop() as Pass["buffers"][number]);
    const previous = done.at(-1);
    const own: Pass = { buffers, stage: step.stage };
    // Only what a loop carries is known to be needed by nobody outside this block.
    const inPlace = reusing(
      graph,
      own,
      (array) => carried.includes(array) && lastUses.get(array) === k && !kept.includes(array),
    );
    for (const pass of previous && !("kind" in previous) && schedule.merge ? new Set([inPlace, own]) : []) {
      const both = merged(graph, previous as Pass, pass, schedule);
      if (both) return void done.splice(-1, 1, both);
    }
    done.push(inPlace);
  });
  return done.flatMap((it) => ("kind" in it ? it : [...it.buffers, { kind: "stage", stage: it.stage }]));
}

/** Drops the maps that nothing reads any more. */
function withoutDead(steps: readonly Step[], kept: readonly ArrayNode[]): Step[] {
  const all = allSteps(steps);
  const needed = new Set([
    ...kept,
    ...all.flatMap((step) => (step.kind === "stage" ? arraysRead(stageRoots(step.stage)) : usedBy(step))),
  ]);
  const isDead = (array: ArrayNode): boolean => array.kind === "map" && !needed.has(array);
  const trimmed = (stage: Stage): Step[] => {
    const stores = stage.stores.filter(({ array }) => !isDead(array));
    return stores.length > 0 || stage.failure || stage.scan ? [{ kind: "stage", stage: { ...stage, stores } }] : [];
  };
  return inBlocks(steps, (block) =>
    block.flatMap((step) =>
      step.kind === "stage" ? trimmed(step.stage) : step.kind === "allocate" && isDead(step.array) ? [] : step,
    ),
  );
}

export function arrange(
  graph: Graph,
  steps: readonly Step[],
  outputs: readonly ArrayNode[],
  schedule: Schedule,
): Step[] {
  const columns = inBlocks(steps, (block) =>
    block.map((step) =>
      step.kind === "stage"
        ? (graph.renewBudget(), { ...step, stage: withCheapScaling(graph, inColumns(graph, step.stage, schedule)) })
        : step,
    ),
  );
  const passes = inBlocks(withoutDead(columns, outputs), (block, isLoop) =>
    fewerPasses(graph, block, isLoop, outputs, schedule),
  );
  return withoutDead(passes, outputs);
}
