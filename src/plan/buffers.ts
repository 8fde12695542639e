/**
 * Gives every buffer one owner at a time, by liveness analysis. It releases each array after its last use,
 * and turns a move into a copy where the source is still needed.
 */
import type { Graph } from "../ir/graph.js";
import { isArray, type ArrayNode } from "../ir/nodes.js";
import { allSteps, stageSources, stageTargets, type Plan, type Step } from "./plan.js";

type Live = ReadonlySet<ArrayNode>;

export function usedBy(step: Step): readonly ArrayNode[] {
  if (step.kind === "stage") return [...stageSources(step.stage), ...stageTargets(step.stage)];
  if (step.kind === "save") return step.arrays;
  if (step.kind === "emit") return step.values.filter(isArray);
  return step.kind === "move" ? step.from : step.kind === "fetch" ? [step.from] : [];
}

export function definedBy(step: Step): readonly ArrayNode[] {
  if (step.kind === "restore") return step.arrays;
  return step.kind === "allocate" ? [step.array] : step.kind === "move" ? step.to : [];
}

function releases(arrays: Iterable<ArrayNode>, kept: Live): Step[] {
  return [...new Set(arrays)]
    .filter((array) => array.kind !== "input" && !kept.has(array))
    .map((array) => ({ kind: "release", array }));
}

function transfer(graph: Graph, { to, from }: Step & { kind: "move" }, after: Live): Step[] {
  const steps: Step[] = [];
  const moves: [ArrayNode, ArrayNode][] = [];
  to.forEach((target, k) => {
    const source = from[k];
    if (target === source) return;
    const staysPut = to.some((other, n) => other === source && from[n] === source);
    const needed = staysPut || (after.has(source) && !to.includes(source)) || from.lastIndexOf(source) > k;
    if (!needed) return void moves.push([target, source]);
    const copy = from.includes(target) ? graph.slot(target.type, target.shape, target.name) : target;
    steps.push({ kind: "copy", to: copy, from: source });
    if (copy !== target) moves.push([target, copy]);
  });
  if (moves.length > 0)
    steps.push({ kind: "move", to: moves.map(([target]) => target), from: moves.map(([, source]) => source) });
  return [...steps, ...releases(to, after)];
}

interface Walked {
  readonly steps: Step[];
  readonly before: Live;
  /** What is live at the block's `exit`. */
  readonly atExit: Live;
}

function insertReleases(graph: Graph, steps: readonly Step[], after: Live, afterLoop: Live = new Set()): Walked {
  const reversed: Step[][] = [];
  let live = after;
  let atExit: Live = new Set();
  for (const step of steps.toReversed()) {
    if (step.kind === "loop") {
      const inner = allSteps(step.body);
      const last = step.body.at(-1);
      const carried = last?.kind === "move" ? last.to : [];
      const defined = new Set(inner.flatMap(definedBy));
      const atHead = new Set([...live, ...carried, ...inner.flatMap(usedBy).filter((array) => !defined.has(array))]);
      const body = insertReleases(graph, step.body, atHead, live);
      reversed.push([
        { ...step, body: [...releases(atHead, body.before), ...body.steps] },
        ...releases(body.atExit, live),
      ]);
      live = atHead;
    } else if (step.kind === "if") {
      const [yes, no] = [step.yes, step.no].map((arm) => insertReleases(graph, arm, live));
      live = new Set([...yes.before, ...no.before]);
      reversed.push([
        {
          ...step,
          yes: [...releases(live, yes.before), ...yes.steps],
          no: [...releases(live, no.before), ...no.steps],
        },
      ]);
    } else if (step.kind === "exit") {
      atExit = new Set([...live, ...afterLoop]);
      reversed.push([step, ...releases(atExit, live)]);
      live = atExit;
    } else {
      const used = usedBy(step);
      const defined = definedBy(step);
      reversed.push(
        step.kind === "move" ? transfer(graph, step, live) : [step, ...releases([...used, ...defined], live)],
      );
      live = new Set([...[...live].filter((array) => !defined.includes(array)), ...used]);
    }
  }
  return { steps: reversed.reverse().flat(), before: live, atExit };
}

export function assignBuffers(graph: Graph, plan: Plan): Plan {
  const { steps } = insertReleases(graph, plan.steps, new Set(plan.outputs.map(({ array }) => array)));
  // Whatever is left at the end is dropped with the call.
  while (steps.at(-1)?.kind === "release") steps.pop();
  return { ...plan, steps };
}
