/** `accumulate`, `cumsum` and `scanl`: every prefix, by the tree or from the left. */
import { constantOf, type Scalar, type ScanFields } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { substitute, treePrefixes } from "../../ir/rewrite.js";
import {
  arrayFrom,
  elementForm,
  freshIndices,
  indicesUsed,
  isSmall,
  literalArray,
  pointsOf,
  tabulate,
  toArray,
} from "../values/arrays.js";
import type { Context } from "../context.js";
import { requireHost } from "../control/iterate.js";
import { convertLike, fitsForm, settle } from "../values/promote.js";
import { positionsIn } from "../values/indexing.js";
import { requireKnownSizes } from "../values/sizes.js";
import { isSequence, leavesOf, mapParts, NOTHING, partsOf, tuple, typeName } from "../values/values.js";
import type { ArrayValue, Builtin, CallSite, Value } from "../values/values.js";
import { applyToVariables, lineOf, option, withFailures, type Operator } from "./combine.js";
import { builtin } from "./define.js";
import { closedUnder, isKnownOperator, operatorOf, sameTypeResult, typedInit } from "./reductions.js";
import { axisOf, mapped } from "./shapes.js";

type Order = ScanFields["order"];

function prefixes(order: Order, items: readonly Value[], op: Operator, init?: Value): Value[] {
  if (order === "tree") return treePrefixes(items, op).map((prefix) => (init ? op(init, prefix) : prefix));
  let state = init;
  return items.map((item) => (state = state ? op(state, item) : item));
}

function writtenOut(
  ctx: Context,
  order: Order,
  array: ArrayValue,
  axes: readonly number[],
  op: Operator,
  init?: Value,
): Value {
  const points = pointsOf(ctx, array.shape);
  const lines = new Map<string, number[]>();
  points.forEach((point, k) => {
    const key = point.map((index, axis) => (axes.includes(axis) ? 0 : constantOf(index))).join();
    lines.set(key, [...(lines.get(key) ?? []), k]);
  });
  const results: Value[] = [];
  for (const line of lines.values()) {
    prefixes(
      order,
      line.map((k) => array.at(points[k])),
      op,
      init,
    ).forEach((prefix, n) => (results[line[n]] = prefix));
  }
  return literalArray(ctx, array.shape, results);
}

/** The state of a `scanl`: `init`, with its untyped numbers given the types that a step makes of them. */
function stateForm(ctx: Context, op: Operator, init: Value, element: Value): Value {
  let form = init;
  for (let round = partsOf(init).length; round > 0; round--) {
    const effects = { checks: [], loops: [] };
    const next = partsOf(
      ctx.within({ effects, enclosures: [...ctx.place.enclosures, "sealed"] }, () =>
        op(
          mapParts(form, (part) => (part.kind === "untyped" ? { ...part, constant: false } : part)),
          element,
        ),
      ),
    );
    let k = 0;
    form = mapParts(form, (part) => {
      const made = next[k++];
      if (part.kind !== "untyped" || !made) return part;
      if (made.kind === "untyped")
        return typeof made.value === "number" ? { ...part, value: Number(part.value) } : part;
      return fitsForm(part, made) && typeName(ctx.graph, made) !== "Bool"
        ? convertLike(ctx, part, made, "a step gives")
        : part;
    });
  }
  return settle(ctx, form);
}

/** A scan node. In a cell, it gets one more lane for each index of the cell that it uses. */
function scanned(
  ctx: Context,
  order: Order,
  array: ArrayValue,
  axes: readonly number[],
  callee: Value,
  seed?: Value,
): ArrayValue {
  const { graph } = ctx;
  const own = freshIndices(ctx, array.shape.length);
  const line = lineOf(ctx, array, axes, own);
  const counter = graph.counter("device", line.count);
  const item = line.at(counter);
  const form = seed ?? item;
  const applied = applyToVariables(ctx, operatorOf(ctx, callee), form, item);
  const element = leavesOf(item);
  const combined = sameTypeResult(ctx, applied.result, form);
  const first = leavesOf(seed ?? NOTHING);
  const width = combined.length;
  const mayFail = withFailures(ctx, applied, element, combined);
  if (order === "tree" && !isKnownOperator(callee)) ctx.userTrees.push({ counter, span: ctx.span });

  const used = [...element, ...combined, ...first];
  const bound = [counter, ...applied.left, ...applied.right];
  if (
    used.some(({ free }) => free.some((it) => it.kind === "variable" && it.known === "device" && !bound.includes(it)))
  ) {
    requireHost(ctx, "a scan of run-time length");
  }
  const outer = indicesUsed(ctx, used, ctx.place.domain.length);
  const outerSizes = outer.map(({ axis }) => ctx.place.domain[axis]);
  if (outerSizes.some((size) => size.known !== "call")) requireHost(ctx, "a scan of run-time length");
  const lanes = [...outer, ...own.filter((_, axis) => !axes.includes(axis))];
  const close = (nodes: readonly Scalar[]): Scalar[] => substitute(graph, nodes, lanes, graph.indices(lanes.length));
  const node = graph.scan({
    order,
    shape: [...outerSizes, ...array.shape],
    lanes: [...outerSizes, ...array.shape.filter((_, axis) => !axes.includes(axis))],
    position: close([...outer, ...leavesOf(lineOf(ctx, positionsIn(array), axes, own).at(counter))]),
    seed: seed && { when: graph.true, values: close(mayFail ? [...first, graph.int(0)] : first) },
    count: line.count,
    counter,
    element: close(element),
    combined: close(combined),
    left: applied.left,
    right: applied.right,
  });
  const read = (part: number, indices: readonly Scalar[]): Scalar =>
    graph.read(graph.arrayResult(node, part), [...outer, ...indices]);
  if (mayFail) tabulate(ctx, array.shape, (indices) => (ctx.record(read(width, indices)), tuple([])));
  return arrayFrom(ctx, array.shape, form, (indices) =>
    Array.from({ length: width }, (_, part) => read(part, indices)),
  );
}

function scan(ctx: Context, order: Order, callee: Value, source: Value, site: CallSite): Value {
  const op = operatorOf(ctx, callee);
  const given = option(site, "init");
  const dims = option(site, "dims");
  if (isSequence(source)) return tuple(prefixes(order, source.items, op, given));
  const elements = toArray(ctx, source, "a scan");
  requireKnownSizes(ctx, elements.shape);
  const array = given && order === "left" ? elements : closedUnder(ctx, op, elements);
  const form = elementForm(ctx, array);
  const init = given && (order === "left" ? stateForm(ctx, op, given, form) : typedInit(ctx, given, form));
  const axes = dims ? [axisOf(ctx, dims, array.shape, true)] : array.shape.map((_, axis) => axis);
  if (isSmall(array.shape, THRESHOLDS.writtenOutScan) && !isSmall(array.shape, 0))
    return writtenOut(ctx, order, array, axes, op, init);
  if (order === "left") return scanned(ctx, order, array, axes, callee, init);
  const result = scanned(ctx, order, array, axes, callee);
  return init ? mapped(ctx, [result], ([prefix]) => op(init, prefix), false) : result;
}

const KEYWORDS = ["dims", "init"];

export const SCANS: readonly Builtin[] = [
  builtin("accumulate", 2, (ctx, [op, source], site) => scan(ctx, "tree", op, source, site), KEYWORDS),
  builtin("cumsum", 1, (ctx, [source], site) => scan(ctx, "tree", ctx.builtin("+"), source, site), KEYWORDS),
  builtin("scanl", 2, (ctx, [op, source], site) => scan(ctx, "left", op, source, site), KEYWORDS),
];
