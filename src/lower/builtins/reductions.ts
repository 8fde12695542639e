/** `reduce`, `sum`, `maximum` and the other reductions, which follow the tree of numerics.md, and `exactsum`. */
import type { Scalar } from "../../ir/nodes.js";
import { tree } from "../../ir/rewrite.js";
import { elementForm, noteParallelWork, toArray } from "../values/arrays.js";
import type { Context } from "../context.js";
import { branch } from "../control/branches.js";
import { convertLike, fitsForm, settle } from "../values/promote.js";
import { isNonEmpty } from "../values/sizes.js";
import {
  isBool,
  isFloat,
  isMasked,
  isNumeric,
  isStruct,
  mapParts,
  notConstant,
  withoutNames,
  isSequence,
  leavesOf,
  partsOf,
  truth,
  tuple,
  typed,
  typeName,
  untyped,
  withLeaves,
} from "../values/values.js";
import type { ArrayValue, Builtin, CallSite, Term, Value } from "../values/values.js";
import { applyToVariables, eachLine, option, withFailures, type Line, type Operator } from "./combine.js";
import { orArrayTerms, reduceArrays } from "./array-terms.js";
import { filledWith, reduceMasked } from "./masked.js";
import { underMask } from "../values/masks.js";
import { builtin } from "./define.js";
import { mapped } from "./shapes.js";

/** Built-in operators that need no test of associativity, each with its result for no elements. */
const NEUTRAL: ReadonlyMap<string, bigint | boolean | undefined> = new Map<string, bigint | boolean | undefined>([
  ["+", 0n],
  ["*", 1n],
  ["&", true],
  ["|", false],
  ["min", undefined],
  ["max", undefined],
]);

export function isKnownOperator(op: Value): boolean {
  return op.kind === "builtin" && NEUTRAL.has(op.name);
}

export function operatorOf(ctx: Context, op: Value): Operator {
  return (left, right) => ctx.call(op, [left, right]);
}

/** The elements, with Bools made Int32 where the operator makes integers of them, as `+` does. */
export function closedUnder(ctx: Context, op: Operator, array: ArrayValue): ArrayValue {
  const form = elementForm(ctx, array);
  if (!partsOf(form).some(isBool)) return array;
  const result = settle(ctx, applyToVariables(ctx, op, form, form).result);
  if (typeName(ctx.graph, result) === typeName(ctx.graph, form) || !fitsForm(form, result)) return array;
  return { ...array, at: (indices) => convertLike(ctx, array.at(indices), result, "the operator gives") };
}

/** What a tree's operator gives, as nodes of the elements' types. */
export function sameTypeResult(ctx: Context, result: Value, form: Value): Scalar[] {
  const types = leavesOf(form).map(({ type }) => type);
  if (
    !fitsForm(result, form) ||
    partsOf(result).some((part, k) => part.kind === "scalar" && part.node.type !== types[k])
  ) {
    const help = "convert the elements first, or use `foldl` or `scanl` with `init`";
    ctx.refuse("type", `the operator takes ${typeName(ctx.graph, form)} and gives ${ctx.describe(result)}`, help);
  }
  return leavesOf(convertLike(ctx, result, form, "the operator takes"));
}

/** An untyped `init` takes the type of the elements. */
export function typedInit(ctx: Context, init: Value, form: Value): Value {
  const onlyUntyped = partsOf(init).some((part) => part.kind === "untyped");
  return onlyUntyped && fitsForm(init, form) && !partsOf(form).some(isBool)
    ? convertLike(ctx, init, form, "the elements are")
    : settle(ctx, init);
}

/** Gives `init` or the operator's neutral value for an empty input. Where there is neither, an empty input fails. */
export function orEmpty(
  ctx: Context,
  op: Value,
  count: Scalar,
  form: Value,
  init: Value | undefined,
  full: () => Value,
): Value {
  const { graph } = ctx;
  const neutral = op.kind === "builtin" ? NEUTRAL.get(op.name) : undefined;
  const given =
    typeof neutral === "boolean"
      ? isBool(form)
        ? truth(graph, neutral)
        : undefined
      : neutral === undefined
        ? undefined
        : untyped(neutral);
  const empty =
    init ?? (given && fitsForm(given, form) ? convertLike(ctx, given, form, "the elements are") : undefined);
  const nonEmpty = isNonEmpty(graph, [count]);
  if (!empty) ctx.check(nonEmpty, "there are no elements to combine, and no `init`");
  if (!empty || nonEmpty === graph.true) return full();
  // Lowering this as if in a cell makes it a selection, and spares the host a branch.
  return ctx.within({ enclosures: [...ctx.place.enclosures, "array"] }, () =>
    branch(ctx, typed(nonEmpty), full, () => empty),
  );
}

function reduceLine(ctx: Context, op: Value, { shape, count, at }: Line, given: Value | undefined): Value {
  const { graph } = ctx;
  const counter = graph.counter("device", count);
  const form = at(counter);
  const element = leavesOf(form);
  noteParallelWork(ctx, shape, leavesOf(at(graph.int(0))), []);
  const applied = applyToVariables(ctx, operatorOf(ctx, op), form, form);
  const combined = sameTypeResult(ctx, applied.result, form);
  const mayFail = withFailures(ctx, applied, element, combined);
  const node = graph.reduce({ count, counter, element, combined, left: applied.left, right: applied.right });
  if ((!isKnownOperator(op) || isStruct(form)) && !ctx.place.quiet) ctx.userTrees.push({ counter, span: ctx.span });
  const results = element.map((_, k) => graph.result(node, k));
  if (mayFail) ctx.record(graph.apply("select", isNonEmpty(graph, [count]), results[results.length - 1], graph.int(0)));
  const init = given && typedInit(ctx, given, form);
  const total = withLeaves(form, results);
  return orEmpty(ctx, op, count, form, init, () => (init ? ctx.call(op, [init, total]) : total));
}

function reduce(ctx: Context, name: string, op: Value, given: Value, site: CallSite, f?: Value): Value {
  const source = withoutNames(given);
  const init = option(site, "init");
  const apply = (element: Value): Value => {
    const value = f ? ctx.call(f, [element]) : element;
    const counts = name === "any" || name === "all" || name === "count";
    if (counts && !isBool(value))
      ctx.refuse(
        "type",
        `\`${name}\` needs Bools, and this is ${ctx.describe(value)}`,
        "compare first, as in `A .> 0`",
      );
    return op.kind === "builtin" && op.name === "+" && isBool(value) ? ctx.invoke("+", value) : value;
  };
  if (isMasked(source))
    return reduceMasked(
      ctx,
      "reduce",
      op,
      underMask(ctx, source, (indices) => apply(source.term(indices).value)),
      site,
    );
  if (isSequence(source) && source.items.length > 0 && !option(site, "dims")) {
    const total = tree(source.items.map(apply), operatorOf(ctx, op));
    return init ? ctx.call(op, [init, total]) : total;
  }
  if (isSequence(source) && init && source.items.length === 0) return init;
  const ofNumbers = (): Value => {
    const array = isNumeric(source) ? toArray(ctx, tuple([source]), name) : toArray(ctx, source, `\`${name}\``);
    const elements = closedUnder(
      ctx,
      operatorOf(ctx, op),
      mapped(ctx, [array], ([element]) => apply(element), true),
    );
    return eachLine(ctx, elements, site, (line) => reduceLine(ctx, op, line, init), Infinity);
  };
  if ((source.kind !== "generator" && source.kind !== "array") || option(site, "dims")) return ofNumbers();
  const term = (indices: readonly Scalar[]): Term => ({
    value: apply(source.kind === "array" ? mapParts(source.at(indices), notConstant) : source.term(indices).value),
  });
  const terms = { kind: "generator", shape: source.shape, term, constant: false } as const;
  return orArrayTerms(ctx, ofNumbers, () =>
    reduceArrays(ctx, op, terms, init, (line) => reduceLine(ctx, op, line, undefined)),
  );
}

/** `init` is one more term. */
function exactLine(ctx: Context, { shape, count, at }: Line, init: Value | undefined): Value {
  const { graph } = ctx;
  const terms = graph.plus(count, Number(init !== undefined));
  const counter = graph.counter("device", terms);
  const form = at(counter);
  let [element] = leavesOf(form);
  if (init) {
    const [last] = leavesOf(convertLike(ctx, init, form, "the elements are"));
    element = graph.apply("select", graph.apply("lt", counter, count), element, last);
  }
  noteParallelWork(ctx, shape, leavesOf(at(graph.int(0))), []);
  return typed(graph.result(graph.tally({ count: terms, counter, element, seed: [] }), 0));
}

function exactsum(ctx: Context, args: readonly Value[], site: CallSite): Value {
  const [source, f] = args.toReversed();
  const apply = (element: Value): Value => (f ? ctx.call(f, [element]) : element);
  const given = isMasked(source)
    ? filledWith(
        ctx,
        underMask(ctx, source, (indices) => apply(source.term(indices).value)),
        ({ type }) => ctx.graph.zero(type),
      )
    : toArray(ctx, isNumeric(source) ? tuple([source]) : source, "`exactsum`");
  const array = f && !isMasked(source) ? mapped(ctx, [given], ([element]) => apply(element), true) : given;
  const form = elementForm(ctx, array);
  if (!isNumeric(form)) ctx.refuse("type", `\`exactsum\` adds numbers, and this is ${ctx.describe(form)}`);
  // A sum of integers is exact in any order, apart from wrapping.
  if (!isFloat(form)) return reduce(ctx, "exactsum", ctx.builtin("+"), array, site);
  return eachLine(ctx, array, site, (line) => exactLine(ctx, line, option(site, "init")));
}

const KEYWORDS = ["dims", "init"];

export const REDUCTIONS: readonly Builtin[] = [
  builtin("reduce", 2, (ctx, [op, source], site) => reduce(ctx, "reduce", op, source, site), KEYWORDS),
  builtin("exactsum", [1, 2], exactsum, KEYWORDS),
  ...Object.entries({ sum: "+", prod: "*", maximum: "max", minimum: "min", any: "|", all: "&", count: "+" }).map(
    ([name, op]) =>
      builtin(
        name,
        [1, 2],
        (ctx, args, site) => reduce(ctx, name, ctx.builtin(op), args[args.length - 1], site, args.at(-2)),
        KEYWORDS,
      ),
  ),
];
