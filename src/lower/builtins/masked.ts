/** Reductions of `A[mask]` and of generators with `if`. Elements keep their places in the tree. */
import type { Scalar } from "../../ir/nodes.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import { branch } from "../control/branches.js";
import { mergeValues } from "../control/merge.js";
import { elementForm, tabulate } from "../values/arrays.js";
import { keptAt, type Masked } from "../values/masks.js";
import { INTEGER_RANGES } from "../values/promote.js";
import {
  leavesOf,
  tuple,
  typed,
  withLeaves,
  type ArrayValue,
  type CallSite,
  type Tuple,
  type Typed,
  type Value,
} from "../values/values.js";
import { option } from "./combine.js";
import { builtin } from "./define.js";
import { isKnownOperator, orEmpty, typedInit } from "./reductions.js";

/** A value that leaves every operand as it is, bit for bit: −0 for a sum, since +0 would change −0. */
function identityOf(ctx: Context, name: string, { type }: Scalar): Scalar {
  const [least, most] = isFloatType(type) ? [-Infinity, Infinity] : INTEGER_RANGES[type].map(Number);
  const value = {
    "+": isFloatType(type) ? -0 : 0,
    "*": 1,
    "&": type === "Int32" ? -1 : most,
    "|": 0,
    max: least,
    min: most,
  }[name];
  return ctx.graph.constant(type, type === "Bool" ? value === 1 : (value as number));
}

function allOf(ctx: Context, { shape, term }: Masked): ArrayValue {
  return tabulate(ctx, shape, (indices) => term(indices).value, { anySize: true });
}

/** The elements, with `fill` in the places that the mask leaves out. */
export function filledWith(ctx: Context, source: Masked, fill: (sample: Scalar) => Scalar): ArrayValue {
  const { graph } = ctx;
  const all = allOf(ctx, source);
  const at = (indices: readonly Scalar[]): Value => {
    const element = all.at(indices);
    return withLeaves(
      element,
      leavesOf(element).map((leaf) => graph.apply("select", keptAt(source.mask, indices), leaf, fill(leaf))),
    );
  };
  return { ...all, at };
}

/** `combine` is `reduce` or `foldl`. A node of the tree that has one child passes it up. */
export function reduceMasked(
  ctx: Context,
  combine: "reduce" | "foldl",
  op: Value,
  source: Masked,
  site: CallSite,
): Value {
  const { graph } = ctx;
  if (option(site, "dims"))
    ctx.refuse("call", "a selection by a mask has no axes, so it takes no `dims`", "write `ifelse.(mask, A, 0)`");
  const run = (operator: Value, elements: Value, init: Value): Value =>
    ctx.call(ctx.builtin(combine), [operator, elements], { keywords: new Map([["init", init]]), contract: false });
  const all = allOf(ctx, source);
  const form = elementForm(ctx, all);
  const pairs = { ...all, at: (indices: readonly Scalar[]) => tuple([source.mask.at(indices), all.at(indices)]) };
  const parts = (pair: Value): [Typed, Value] => (pair as Tuple).items as [Typed, Value];
  const given = option(site, "init");
  if (combine === "foldl" && given) {
    const step = (state: Value, [isKept, x]: [Typed, Value]): Value =>
      branch(
        ctx,
        isKept,
        () => ctx.call(op, [state, x]),
        () => state,
      );
    return run(
      builtin("op", 2, (_, [state, pair]) => step(state, parts(pair))),
      pairs,
      given,
    );
  }
  const join = ([hasLeft, a]: [Typed, Value], [hasRight, b]: [Typed, Value]): Value => {
    const both = typed(graph.apply("and", hasLeft.node, hasRight.node));
    const value = branch(
      ctx,
      both,
      () => ctx.call(op, [a, b]),
      () => mergeValues(ctx, hasLeft.node, a, b),
    );
    return tuple([typed(graph.apply("or", hasLeft.node, hasRight.node)), value]);
  };
  const inPairs = (): [Typed, Value] => {
    const none = tuple([
      typed(graph.false),
      withLeaves(
        form,
        leavesOf(form).map(({ type }) => graph.zero(type)),
      ),
    ]);
    return parts(
      run(
        builtin("op", 2, (_, [a, b]) => join(parts(a), parts(b))),
        pairs,
        none,
      ),
    );
  };
  // With an identity in the gaps it is a plain sum or maximum, whose derivatives cost far less.
  const withIdentity = (name: string, sample: Scalar): [Typed, Value] => {
    const filled = filledWith(ctx, source, (leaf) => identityOf(ctx, name, leaf));
    return [ctx.invoke("any", source.mask) as Typed, run(op, filled, typed(identityOf(ctx, name, sample)))];
  };
  const [hasAny, total] =
    op.kind === "builtin" && isKnownOperator(op) && form.kind === "scalar"
      ? withIdentity(op.name, form.node)
      : inPairs();
  const init = given && typedInit(ctx, given, form);
  const count = graph.apply("select", hasAny.node, graph.int(1), graph.int(0));
  return orEmpty(ctx, op, count, form, init, () => (init ? ctx.call(op, [init, total]) : total));
}
