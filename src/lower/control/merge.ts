/** Joins what the two arms of a run-time condition left. Both arms are evaluated; their checks hold the condition. */
import { CompileError } from "../../diagnostics/diagnostic.js";
import { isCellLoop, reachable, sameNodes, type ArrayNode, type Scalar } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { arrayFrom, elementForm, isSmall, nodesOf, storedArray, tabulate } from "../values/arrays.js";
import type { Context } from "../context.js";
import { oneOf } from "../names/references.js";
import { convertLike, unify } from "../values/promote.js";
import { agreeShapes, rangeWith } from "../values/sizes.js";
import { forced, isData, isNumeric, leavesOf, tuple, typed, typeName } from "../values/values.js";
import type { ArrayValue, Value } from "../values/values.js";

/** Chooses between two whole arrays on the host. */
type Chooser = (yes: ArrayNode, no: ArrayNode) => ArrayNode;

export function sameStatic(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (a.kind === "symbol") return b.kind === "symbol" && a.name === b.name;
  if (a.kind === "type") return b.kind === "type" && !a.declared && a.name === b.name;
  if (a.kind === "function") return b.kind === "function" && a.methods === b.methods;
  return (a.kind === "nothing" || a.kind === "colon") && a.kind === b.kind;
}

function disagree(ctx: Context, a: Value, b: Value): never {
  const help =
    a.kind === "nothing" || b.kind === "nothing"
      ? "one path has no value: add an `else` or a final `return`"
      : "a run-time condition chooses between numbers, or between tuples or arrays of one form";
  ctx.refuse("type", `one arm gives ${ctx.describe(a)} and the other ${ctx.describe(b)}`, help);
}

/** Whether a scalar needs a reduction or loop that the other arm does not. */
function hasOwnWork(node: Scalar, other: Scalar): boolean {
  if (node.known !== "device") return false;
  const shared = new Set(reachable([other]));
  return reachable([node], (inner) => !shared.has(inner) && inner.known === "device").some(
    (inner) => !shared.has(inner) && (inner.kind === "loop" || isCellLoop(inner)),
  );
}

function mergeArrays(ctx: Context, condition: Scalar, a: ArrayValue, b: ArrayValue, choose?: Chooser): Value {
  const { graph } = ctx;
  const select = (x: Scalar, y: Scalar): Scalar => graph.apply("select", condition, x, y);
  if (a.range && b.range) {
    const [start, step, stop] = (["start", "step", "stop"] as const).map((key) => select(a.range![key], b.range![key]));
    return rangeWith(graph, { start, step, stop }, select(a.shape[0], b.shape[0]), false);
  }
  const forms = [a, b].map((array) => elementForm(ctx, array));
  const [form] = unify(ctx, forms) ?? disagree(ctx, a, b);
  if (a.shape.length !== b.shape.length) disagree(ctx, a, b);
  const [yes, no] = [a, b].map((array, k) => {
    if (typeName(graph, forms[k]) === typeName(graph, form)) return array;
    return tabulate(ctx, array.shape, (indices) => convertLike(ctx, array.at(indices), form, "the arms give"));
  });
  const selected = (indices: readonly Scalar[]): Scalar[] => {
    const others = leavesOf(no.at(indices));
    return leavesOf(yes.at(indices)).map((leaf, k) => select(leaf, others[k]));
  };
  if (!sameNodes(a.shape, b.shape)) {
    if (condition.known === "call")
      return arrayFrom(
        ctx,
        a.shape.map((size, axis) => select(size, b.shape[axis])),
        form,
        selected,
      );
    const force = (): Value => {
      agreeShapes(ctx, a.shape, b.shape, "both arms of a condition on data must give one shape");
      return arrayFrom(ctx, a.shape, form, selected);
    };
    return { kind: "deferred", force };
  }
  if (!choose || isSmall(a.shape, THRESHOLDS.selectedArray)) return arrayFrom(ctx, a.shape, form, selected);
  const others = nodesOf(ctx, no);
  return storedArray(
    ctx,
    a.shape,
    form,
    nodesOf(ctx, yes).map((node, k) => choose(node, others[k])),
  );
}

function merge(ctx: Context, condition: Scalar, a: Value, b: Value, choose?: Chooser): Value {
  const { graph } = ctx;
  if (a.kind === "deferred" || b.kind === "deferred") {
    return a === b ? a : { kind: "deferred", force: () => merge(ctx, condition, forced(a), forced(b)) };
  }
  if (sameStatic(a, b)) return a;
  if (isNumeric(a) && isNumeric(b)) {
    // A loop's variable that has no type yet must not get one from being compared with itself.
    if (a.kind === "untyped" && b.kind === "untyped" && !(a.constant && b.constant)) {
      return { ...(typeof a.value === "number" ? a : b), constant: false };
    }
    const [yes, no] = (unify(ctx, [a, b]) ?? []).flatMap(leavesOf);
    const skippable = choose && condition.known !== "device" && (hasOwnWork(yes, no) || hasOwnWork(no, yes));
    return typed(
      skippable
        ? graph.read(choose(graph.map([], yes), graph.map([], no)), [])
        : graph.apply("select", condition, yes, no),
    );
  }
  if (a.kind === "array" && b.kind === "array") return oneOf([a, b], mergeArrays(ctx, condition, a, b, choose));
  if (a.kind !== "tuple" || b.kind !== "tuple" || a.struct !== b.struct || a.items.length !== b.items.length)
    disagree(ctx, a, b);
  return tuple(
    a.items.map((item, k) => forced(merge(ctx, condition, item, b.items[k], choose))),
    a.struct,
  );
}

/** `condition ? a : b` for values that are both wanted now. */
export function mergeValues(ctx: Context, condition: Scalar, a: Value, b: Value): Value {
  return forced(isData(a) && ctx.inCell ? merge(ctx, condition, a, b) : mergeAll(ctx, condition, [a], [b])[0]);
}

/** Merges many pairs under one condition. A pair that does not merge is an error only if it is used. */
export function mergeAll(ctx: Context, condition: Scalar, yes: readonly Value[], no: readonly Value[]): Value[] {
  const { graph } = ctx;
  const run = (choose?: Chooser): Value[] =>
    yes.map((a, k) => {
      try {
        return merge(ctx, condition, a, no[k], choose);
      } catch (error) {
        if (!(error instanceof CompileError) || error.diagnostics[0].code === "limit") throw error;
        return {
          kind: "deferred",
          force: () => {
            throw error;
          },
        };
      }
    });
  if (ctx.inCell) return run();

  // The first run finds the whole arrays that differ, so that one branch can choose them all.
  const [thens, elses]: ArrayNode[][] = [[], []];
  const positionOf = (a: ArrayNode, b: ArrayNode): number => thens.findIndex((node, k) => node === a && elses[k] === b);
  const merged = run((a, b) => {
    if (a !== b && positionOf(a, b) < 0) [thens[thens.length], elses[elses.length]] = [a, b];
    return a;
  });
  if (thens.length === 0) return merged;
  const branch = graph.branch(condition, thens, elses);
  return run((a, b) => (a === b ? a : graph.arrayResult(branch, positionOf(a, b))));
}
