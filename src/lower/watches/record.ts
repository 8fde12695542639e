/** What `println` and `@save` share: where they may stand, and how their values reach the IR. */
import type { ArrayNode, Scalar } from "../../ir/nodes.js";
import { watchLoop } from "../../ir/watches.js";
import type { Watch } from "../../runtime/host/manifest.js";
import type { Context } from "../context.js";
import { elementForm, MAX_RANK, nodesOf } from "../values/arrays.js";
import type { Value } from "../values/values.js";

export function requireOutsideCells(ctx: Context, what: string): void {
  if (ctx.place.enclosures.every((enclosure) => enclosure === "trial")) return;
  ctx.refuse(
    "unsupported",
    `${what} cannot stand inside a cell, such as a comprehension, a broadcast or a reduction, since cells run in no order`,
    "use it in the code around whole arrays, or in a `for` loop",
  );
}

/** Evaluates what only a watch needs. Its checks are made only where the watch is, and no later code relies on them. */
export function forWatch<T>(ctx: Context, evaluate: () => T): T {
  const { watched } = ctx.place.effects;
  return ctx.within({ inWatch: true, effects: { checks: [], loops: [], ...watched, watched } }, evaluate);
}

/** The node of a typed number, or of an array of numbers. */
export function watchedNode(ctx: Context, value: Value): Scalar | ArrayNode | undefined {
  if (value.kind === "scalar") return value.node;
  const isPlain = value.kind === "array" && elementForm(ctx, value).kind === "scalar" && value.shape.length <= MAX_RANK;
  return isPlain ? nodesOf(ctx, value)[0] : undefined;
}

export function recordWatch(ctx: Context, watch: Watch, values: readonly (Scalar | ArrayNode)[]): void {
  const { graph, place } = ctx;
  const condition = ctx.guard();
  if (condition !== graph.false)
    place.effects.watched?.loops.push(watchLoop(graph, watch, condition, values, place.counters.slice(-1)));
}
