/** What reductions, folds and scans share: the axes that they run along, and operators as nodes. */
import type { Scalar, Shape, Variable } from "../../ir/nodes.js";
import { anyFailure, asConstant, gatherChecks, tabulate } from "../values/arrays.js";
import type { Context } from "../context.js";
import { countOf } from "../values/sizes.js";
import { isConstant, leavesOf, withLeaves, type ArrayValue, type CallSite, type Value } from "../values/values.js";
import { axesOf } from "./shapes.js";

/** The elements that one result combines, as a function of their position. */
export interface Line {
  readonly shape: Shape;
  readonly count: Scalar;
  readonly at: (position: Scalar) => Value;
}

export type Operator = (left: Value, right: Value) => Value;

/** A keyword, unless it is left out or is `nothing` or `:`. */
export function option({ keywords }: CallSite, name: string): Value | undefined {
  const value = keywords.get(name);
  return value?.kind === "nothing" || value?.kind === "colon" ? undefined : value;
}

/** The elements along some axes, first index fastest, at `indices` of the others. `mostOnRanks` is as for `countOf`. */
export function lineOf(
  ctx: Context,
  array: ArrayValue,
  axes: readonly number[],
  indices: readonly Scalar[],
  mostOnRanks?: number,
): Line {
  const shape = array.shape.filter((_, axis) => axes.includes(axis));
  const at = (position: Scalar): Value => {
    const along = ctx.graph.unflatten(shape, position);
    return array.at(array.shape.map((_, axis) => (axes.includes(axis) ? (along.shift() as Scalar) : indices[axis])));
  };
  return { shape, count: countOf(ctx, shape, mostOnRanks), at };
}

/** One value for all elements, or with `dims` an array that has size 1 along those axes. */
export function eachLine(
  ctx: Context,
  array: ArrayValue,
  site: CallSite,
  combine: (line: Line) => Value,
  mostOnRanks?: number,
): Value {
  const dims = option(site, "dims");
  const constant = array.constant && [...site.keywords.values()].every(isConstant);
  if (!dims) {
    const result = combine(
      lineOf(
        ctx,
        array,
        array.shape.map((_, axis) => axis),
        [],
        mostOnRanks,
      ),
    );
    return constant ? asConstant(ctx, result) : result;
  }
  const axes = axesOf(ctx, dims, array.shape, true);
  const shape = array.shape.map((size, axis) => (axes.includes(axis) ? ctx.graph.int(1) : size));
  return tabulate(ctx, shape, (indices) => combine(lineOf(ctx, array, axes, indices, mostOnRanks)), { constant });
}

export interface Applied {
  readonly left: Variable[];
  readonly right: Variable[];
  readonly result: Value;
  /** The number of a check that fails in the operator, or 0. */
  readonly failure: Scalar;
}

/** Evaluates an operator once, on fresh variables. Untyped parts of `leftForm` are passed as they are. */
export function applyToVariables(ctx: Context, op: Operator, leftForm: Value, rightForm: Value): Applied {
  const { graph, span } = ctx;
  const fresh = (form: Value, name: string): Variable[] =>
    leavesOf(form).map(({ type }) => graph.variable(type, "device", name));
  const left = fresh(leftForm, "left");
  const right = fresh(rightForm, "right");
  const [result, checks] = gatherChecks(ctx, "sealed", () =>
    op(withLeaves(leftForm, left), withLeaves(rightForm, right)),
  );
  ctx.span = span;
  return { left, right, result, failure: anyFailure(ctx, checks) };
}

/** Adds a last part to each operand that carries failures along, if the operator has any. */
export function withFailures(
  ctx: Context,
  { left, right, failure }: Applied,
  element: Scalar[],
  combined: Scalar[],
): boolean {
  const { graph } = ctx;
  if (failure === graph.int(0)) return false;
  const [a, b] = [0, 1].map(() => graph.failureVariable());
  left.push(a);
  right.push(b);
  element.push(graph.int(0));
  combined.push(graph.apply("max", graph.apply("max", a, b), failure));
  return true;
}
