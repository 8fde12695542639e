/**
 * Makes arrays. An element is evaluated once, at symbolic indices. If it depends on nothing from a cell around it, the
 * array becomes a map in the IR; otherwise each use substitutes its own indices, which is all the unrolling there is.
 */
import { CompileError } from "../../diagnostics/diagnostic.js";
import {
  constantCount,
  isUniform,
  type ArrayNode,
  type Check,
  type Index,
  type Scalar,
  type Shape,
} from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { label, substitute } from "../../ir/rewrite.js";
import { LIMITS } from "../../limits.js";
import type { Context, Enclosure, Gathered } from "../context.js";
import { settle, unify } from "./promote.js";
import { countOf, isNonEmpty, limitExtent, requireKnownSizes } from "./sizes.js";
import {
  isConstant,
  isData,
  isNumeric,
  isSequence,
  isStruct,
  leavesOf,
  mapParts,
  sampleOf,
  typed,
  withLeaves,
} from "./values.js";
import type { ArrayValue, Value } from "./values.js";

export const MAX_RANK = 4;

export function isSmall(shape: Shape, most: number): boolean {
  return (constantCount(shape) ?? Infinity) <= most;
}

/** Every point of a constant shape, first index fastest. */
export function pointsOf(ctx: Context, shape: Shape): Scalar[][] {
  return Array.from({ length: constantCount(shape) ?? 0 }, (_, k) => ctx.graph.unflatten(shape, ctx.graph.int(k)));
}

/** Indices that nothing in scope uses. */
export function freshIndices(ctx: Context, rank: number): Index[] {
  return ctx.graph.indices(rank, ctx.place.domain.length);
}

/** Whether the nodes use no index or cell variable other than the indices `own`. */
export function isClosed(nodes: readonly Scalar[], own: readonly Index[]): boolean {
  return nodes.every(({ free }) => free.every((it) => (it.kind === "index" ? own.includes(it) : isUniform(it))));
}

/** The nodes with `own` renumbered from the first axis. */
export function renumbered(ctx: Context, nodes: readonly Scalar[], own: readonly Index[]): Scalar[] {
  return substitute(ctx.graph, nodes, own, ctx.graph.indices(own.length));
}

/** The indices below `before` that any of the nodes uses. */
export function indicesUsed(ctx: Context, nodes: readonly Scalar[], before: number): Index[] {
  return ctx.graph.indices(before).filter((index) => nodes.some(({ free }) => free.includes(index)));
}

/** An array whose element is `form` with one node from `leaves` for each number. */
export function arrayFrom(
  ctx: Context,
  shape: Shape,
  form: Value,
  leaves: (indices: readonly Scalar[]) => readonly Scalar[],
  constant: boolean = false,
): ArrayValue {
  const at = (indices: readonly Scalar[]): Value => {
    const nodes = leaves(indices);
    const known = constant && indices.every((index) => index.kind === "constant");
    return withLeaves(form, known ? nodes.map((node) => ctx.folded(node)) : nodes, known);
  };
  return { kind: "array", shape, at, constant };
}

export function storedArray(
  ctx: Context,
  shape: Shape,
  form: Value,
  nodes: readonly ArrayNode[],
  constant: boolean = false,
): ArrayValue {
  const fixed = constant && nodes.every((node) => node.fixed && node.free.length === 0);
  return arrayFrom(ctx, shape, form, (indices) => nodes.map((node) => ctx.graph.read(node, indices)), fixed);
}

/** The IR arrays that hold a value which depends on no cell: one for each number in an element. */
export function nodesOf(ctx: Context, array: ArrayValue): ArrayNode[] {
  requireKnownSizes(ctx, array.shape);
  const own = freshIndices(ctx, array.shape.length);
  return renumbered(ctx, leavesOf(array.at(own)), own).map((body) => ctx.graph.map(array.shape, body));
}

/** The same elements under other indices. */
export function view(
  of: ArrayValue,
  shape: Shape,
  source: (indices: readonly Scalar[]) => readonly Scalar[],
): ArrayValue {
  return { kind: "array", shape, at: (indices) => of.at(source(indices)), constant: of.constant };
}

/** The number of one of the checks that fail, or 0 if all hold. */
export function anyFailure(ctx: Context, checks: readonly Check[]): Scalar {
  const failures = [...new Set(checks.map(({ failure }) => failure))];
  return failures.length === 0 ? ctx.graph.int(0) : failures.reduce((a, b) => ctx.graph.apply("max", a, b));
}

/** Thrown where code in a scalar loop needs whole arrays, so that the loop is lowered again, to run on the host. */
export class NeedsHost {}

/** Notes work that should be spread over the GPU. A loop outside any cell then runs on the host. */
export function noteParallelWork(ctx: Context, shape: Shape, nodes: readonly Scalar[], own: readonly Index[]): void {
  const onTrial = ctx.inCell && ctx.place.enclosures.every((enclosure) => enclosure === "trial");
  const sized = shape.every((size) => size.known === "call");
  if (onTrial && !ctx.place.inWatch && sized && !isSmall(shape, THRESHOLDS.serialWork) && !isClosed(nodes, own))
    throw new NeedsHost();
}

/** Records the checks of one symbolic element as checks over every element of the shape. */
function quantify(ctx: Context, shape: Shape, own: readonly Index[], checks: readonly Check[]): void {
  const { graph } = ctx;
  const byIndices = new Map<string, Check[]>();
  for (const check of checks) {
    const key = own.map((index) => check.failure.free.includes(index)).join();
    byIndices.set(key, [...(byIndices.get(key) ?? []), check]);
  }
  for (const group of byIndices.values()) {
    const used = own.map((index) => group[0].failure.free.includes(index));
    const indices = own.filter((_, axis) => used[axis]);
    const domain = shape.filter((_, axis) => used[axis]);
    const others = shape.filter(
      (size, axis) => !used[axis] && !ctx.place.facts.proves(graph, isNonEmpty(graph, [size])),
    );
    const failure = graph.apply("select", isNonEmpty(graph, others), anyFailure(ctx, group), graph.int(0));
    if (domain.length === 0) ctx.record(failure);
    else if (!ctx.inCell && domain.every((size) => size.known === "call")) {
      ctx.record(renumbered(ctx, [failure], indices)[0], domain);
    } else {
      noteParallelWork(ctx, domain, [failure], indices);
      const count = countOf(ctx, domain, Infinity);
      const [counter, left, right] = [graph.counter("device", count), ...[0, 1].map(() => graph.failureVariable())];
      const element = substitute(graph, [failure], indices, graph.unflatten(domain, counter));
      const all = graph.reduce({
        count,
        counter,
        element,
        left: [left],
        right: [right],
        combined: [graph.apply("max", left, right)],
      });
      ctx.record(graph.apply("select", isNonEmpty(graph, [count]), graph.result(all, 0), graph.int(0)));
    }
  }
}

/** Runs `body` inside a cell, and returns its checks instead of recording them. */
export function gatherChecks<T>(ctx: Context, enclosure: Enclosure, body: () => T): [T, Check[]] {
  const { enclosures, effects: outer } = ctx.place;
  const effects: Gathered = { ...outer, checks: [] };
  return [ctx.within({ effects, enclosures: [...enclosures, enclosure] }, body), effects.checks];
}

/** A reduction catches this, since its terms may be arrays. */
export class ElementIsNotData extends CompileError {}

export function refuseMasked(ctx: Context): never {
  const message = "the length of `A[mask]`, or of a generator with `if`, depends on data";
  const help = "use it directly inside a reduction such as `sum`, or keep the shape with `ifelse.(mask, A, 0)`";
  ctx.refuse("shape", message, help);
}

export interface TabulateOptions {
  readonly constant?: boolean;
  /** For a generator, whose sizes may be any Int32. */
  readonly anySize?: boolean;
}

export function tabulate(
  ctx: Context,
  shape: Shape,
  element: (indices: readonly Scalar[]) => Value,
  { constant = false, anySize = false }: TabulateOptions = {},
): ArrayValue {
  const { graph, span } = ctx;
  if (!anySize) requireKnownSizes(ctx, shape);
  if (shape.length > MAX_RANK && !anySize) ctx.refuse("shape", `an array has at most ${MAX_RANK} axes`);
  for (const size of shape) limitExtent(ctx, size);
  const sized = shape.every((size) => size.known === "call");
  const own = freshIndices(ctx, shape.length);
  const { domain, facts } = ctx.place;
  const inside = { domain: [...domain, ...shape], facts: facts.withDomain(graph, shape, domain.length) };
  const [value, checks] = gatherChecks(ctx, sized ? "array" : "sealed", () => ctx.within(inside, () => element(own)));
  ctx.span = span;
  if (!isData(value)) {
    const help = value.kind === "array" ? "add an axis instead, as in `[f(i)[k] for k in 1:3, i in 1:n]`" : undefined;
    const error = ctx.error(
      "type",
      `an element must be a number, tuple or struct, and this is ${ctx.describe(value)}`,
      help,
    );
    throw new ElementIsNotData(...error.diagnostics);
  }
  quantify(ctx, shape, own, checks);
  const form = settle(ctx, value);
  const leaves = leavesOf(form);
  if (!sized || !isClosed(leaves, own))
    return arrayFrom(ctx, shape, form, (indices) => substitute(graph, leaves, own, indices));
  const nodes = renumbered(ctx, leaves, own).map((body) => graph.map(shape, body));
  return storedArray(ctx, shape, form, nodes, constant);
}

/** An array of given elements, first index fastest. */
export function literalArray(ctx: Context, shape: Shape, items: readonly Value[]): ArrayValue {
  const joined = items.find((item) => item.kind === "array");
  if (joined)
    ctx.refuse(
      "unsupported",
      "an array of arrays is not part of the language",
      "`[a; b]` and `[a b]` join arrays, and `(a, b)` holds them apart",
    );
  if (items.length === 0) ctx.refuse("type", "`[]` has no element type", "write `zeros(0)`");
  const elements =
    unify(ctx, items) ?? ctx.refuse("type", "an array's elements must be numbers, or tuples or structs of one form");
  const rows = elements.map(leavesOf);
  const columns = rows[0].map((_, leaf) => rows.map((row) => row[leaf]));
  const leaves = (indices: readonly Scalar[]): Scalar[] =>
    columns.map((column) => ctx.graph.pick(ctx.graph.offset(shape, indices), column));
  return arrayFrom(ctx, shape, elements[0], leaves, items.every(isConstant));
}

/** An array, generator or tuple as an array. `role` names what wants it. */
export function toArray(ctx: Context, value: Value, role: string): ArrayValue {
  if (value.kind === "array") return value;
  if (value.kind === "generator") {
    if (value.mask) refuseMasked(ctx);
    return tabulate(ctx, value.shape, (indices) => value.term(indices).value, {
      constant: value.constant,
      anySize: true,
    });
  }
  if (isSequence(value) && isData(value) && value.items.length > 0) {
    return literalArray(ctx, [ctx.graph.int(value.items.length)], value.items);
  }
  return ctx.refuse("type", `${role} needs an array, and this is ${ctx.describe(value)}`);
}

/** The items of a tuple or of an array of constant size. As in Julia, a number is its own only item. */
export function itemsOf(ctx: Context, value: Value, role: string): readonly Value[] {
  if (value.kind === "tuple" && !isStruct(value)) return value.items;
  if (isNumeric(value)) return [value];
  if (value.kind === "array" && isSmall(value.shape, LIMITS.tupleLength))
    return pointsOf(ctx, value.shape).map(value.at);
  return ctx.refuse("type", `${role} needs a tuple or an array of constant size, and this is ${ctx.describe(value)}`);
}

export function elementForm(ctx: Context, array: ArrayValue): Value {
  return sampleOf(ctx.graph, array);
}

/** Turns what depends on no argument into the language's constants. */
export function asConstant(ctx: Context, value: Value, required: boolean = false): Value {
  return mapParts(value, (part) => {
    if (part.kind === "scalar") return part.constant ? part : typed(ctx.folded(part.node, required), true);
    if (part.kind !== "array" || part.constant || part.range) return part;
    const own = freshIndices(ctx, part.shape.length);
    const leaves = leavesOf(part.at(own));
    const fixed = [...leaves, ...part.shape].every(
      ({ fixed, free }) => fixed && free.every((it) => own.includes(it as Index)),
    );
    return fixed ? arrayFrom(ctx, part.shape, part.at(own), (indices) => leavesOf(part.at(indices)), true) : part;
  });
}

/** Passes a variable's name on to the nodes that it holds, so that generated code can use it. */
export function named(value: Value, name: string): Value {
  return mapParts(value, (part) => {
    if (part.kind === "scalar") label(part.node.kind === "read" ? part.node.array : part.node, name);
    return part.kind === "array" && !part.range ? { ...part, at: (indices) => named(part.at(indices), name) } : part;
  });
}
