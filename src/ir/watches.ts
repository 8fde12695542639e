/**
 * Printing and saving in the IR. A watch is a host loop of one iteration that carries its values, so every pass rewrites
 * those as it does any loop's, and it has a place among the effects of the loop around it.
 */
import type { Watch } from "../runtime/host/manifest.js";
import type { Graph } from "./graph.js";
import { isArray, type ArrayNode, type Effects, type Loop, type Scalar } from "./nodes.js";

/** `anchors` is the counter of the loop around it, if there is one. */
export function watchLoop(
  graph: Graph,
  watch: Watch,
  condition: Scalar,
  values: readonly (Scalar | ArrayNode)[],
  anchors: readonly Scalar[],
): Loop {
  const init = values.map((value) => (!isArray(value) && value.known === "device" ? graph.map([], value) : value));
  const carried = init.map((it) => (isArray(it) ? graph.slot(it.type, it.shape) : graph.variable(it.type, "host")));
  const count = graph.int(1);
  const counter = graph.counter("host", count);
  return graph.loop({
    host: true,
    counter,
    count,
    condition,
    carried,
    init,
    next: carried,
    anchors,
    checks: [],
    loops: [],
    watch,
  });
}

/** Every watch in these effects, or in their loops. */
export function watchesIn({ loops }: Effects): Loop[] {
  return loops.flatMap((loop) => (loop.watch ? [loop] : watchesIn(loop)));
}

/** Whether a loop is a watch, or holds one. */
export function isWatched(loop: Loop): boolean {
  return loop.watch !== undefined || loop.loops.some(isWatched);
}

/** Whether the program itself prints or saves there, as opposed to a run that keeps its state. */
export function isVisible(loop: Loop): boolean {
  return loop.watch ? !("kept" in loop.watch) : loop.loops.some(isVisible);
}

export function keepsState(effects: Effects): boolean {
  return !watchesIn(effects).every(isVisible);
}

export function inProgramOrder(loops: Iterable<Loop>): Loop[] {
  return [...loops].sort((a, b) => a.counter.id - b.counter.id);
}
