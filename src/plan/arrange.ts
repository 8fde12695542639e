/** The GPU's passes over a plan. They unroll short axes, write maps in place, and merge stages. */
import type { Graph } from "../ir/graph.js";
import { sameNodes, type ArrayNode } from "../ir/nodes.js";
import type { Settings } from "../passes/backend.js";
import { definedBy, usedBy } from "./buffers.js";
import { withCheapScaling } from "./cheapen.js";
import { inColumns } from "./columns.js";
import { mergePair, withReads, type BufferedStage } from "./merge.js";
import { allSteps, readsIn, replaceStages, stageSources, stageTargets } from "./plan.js";
import type { Plan, Stage, StageStep, Step } from "./plan.js";

function mapBlocks(
  steps: readonly Step[],
  change: (block: readonly Step[], isLoop: boolean) => Step[],
  isLoop: boolean = false,
): Step[] {
  const inner = steps.map((step) => {
    if (step.kind === "loop") return { ...step, body: mapBlocks(step.body, change, true) };
    return step.kind === "if" ? { ...step, yes: mapBlocks(step.yes, change), no: mapBlocks(step.no, change) } : step;
  });
  return change(inner, isLoop);
}

/** Lets each map take over the buffer of an array that it reads only at the element that it writes, and that then dies. */
function reuseDeadBuffers(graph: Graph, candidate: BufferedStage, dies: (array: ArrayNode) => boolean): BufferedStage {
  let { stage } = candidate;
  const buffers = candidate.buffers.map((step): BufferedStage["buffers"][number] => {
    if (step.kind !== "allocate" || step.array.kind !== "map") return step;
    const { array } = step;
    const reads = readsIn(stage);
    const own = stage.stores.filter((store) => store.array === array);
    const canOverwrite = (old: ArrayNode): boolean =>
      old.type === array.type &&
      sameNodes(old.shape, array.shape) &&
      !stageTargets(stage).includes(old) &&
      dies(old) &&
      reads.every((read) => read.array !== old || own.some(({ indices }) => sameNodes(indices, read.indices)));
    const old = stageSources(stage).find(canOverwrite);
    if (!old) return step;
    stage = withReads(graph, stage, (read) => (read.array === old ? graph.read(array, read.indices) : undefined));
    return { kind: "move", to: [array], from: [old] };
  });
  return { buffers, stage };
}

function mergeInBlock(
  graph: Graph,
  block: readonly Step[],
  isLoop: boolean,
  kept: readonly ArrayNode[],
  schedule: Settings,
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
  const done: (Step | BufferedStage)[] = [];
  block.forEach((step, k) => {
    if (step.kind !== "stage") return void done.push(step);
    const targets = stageTargets(step.stage);
    const buffers: BufferedStage["buffers"][number][] = [];
    const isForStage = (it?: Step | BufferedStage): boolean =>
      it !== undefined &&
      "kind" in it &&
      (it.kind === "allocate" || it.kind === "move") &&
      definedBy(it).every((array) => targets.includes(array));
    while (isForStage(done.at(-1))) buffers.unshift(done.pop() as BufferedStage["buffers"][number]);
    const previous = done.at(-1);
    const own: BufferedStage = { buffers, stage: step.stage };
    // Only an array that the loop carries is known to be dead outside this block.
    const inPlace = reuseDeadBuffers(
      graph,
      own,
      (array) => carried.includes(array) && lastUses.get(array) === k && !kept.includes(array),
    );
    for (const candidate of previous && !("kind" in previous) && schedule.merge ? new Set([inPlace, own]) : []) {
      const both = mergePair(graph, previous as BufferedStage, candidate, schedule);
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
    ...all.flatMap((step) => (step.kind === "stage" ? stageSources(step.stage) : usedBy(step))),
  ]);
  const isDead = (array: ArrayNode): boolean => array.kind === "map" && !needed.has(array);
  const trimmed = (stage: Stage): Step[] => {
    const stores = stage.stores.filter(({ array }) => !isDead(array));
    return stores.length > 0 || stage.failure || stage.scan ? [{ kind: "stage", stage: { ...stage, stores } }] : [];
  };
  return mapBlocks(steps, (block) =>
    block.flatMap((step) =>
      step.kind === "stage" ? trimmed(step.stage) : step.kind === "allocate" && isDead(step.array) ? [] : step,
    ),
  );
}

/** Unrolls short axes, and then drops the products with ±1 that this leaves. */
export function unrollColumns(graph: Graph, plan: Plan, schedule: Settings): Plan {
  const steps = replaceStages<StageStep>(plan.steps, (stage) => {
    graph.renewBudget();
    if (stage.isSerial) return [{ kind: "stage", stage }];
    return [{ kind: "stage", stage: withCheapScaling(graph, inColumns(graph, stage, schedule)) }];
  });
  const outputs = plan.outputs.map(({ array }) => array);
  return { ...plan, steps: withoutDead(steps, outputs) };
}

/** Lets maps overwrite the arrays that they replace, and joins stages over nearly the same cells. */
export function mergeStages(graph: Graph, plan: Plan, schedule: Settings): Plan {
  const outputs = plan.outputs.map(({ array }) => array);
  const steps = mapBlocks(plan.steps, (block, isLoop) => mergeInBlock(graph, block, isLoop, outputs, schedule));
  return { ...plan, steps: withoutDead(steps, outputs) };
}
