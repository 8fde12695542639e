/** `ignore_derivatives`, `@adjoint`, and the values with derivatives of their own that `fixedpoint` is built on. */
import { zeroLike, type Part } from "../../derivatives/flows.js";
import { placeholderFor, withRule } from "../../derivatives/rules/own.js";
import { isArray, type Node, type Scalar } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { ADJOINT } from "../../parser/macros.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context, Gathered } from "../context.js";
import { requireHost } from "../control/iterate.js";
import { callMethod } from "../expressions/calls.js";
import { mostSpecific, takingCount } from "../expressions/dispatch.js";
import { rulesFor } from "../names/look-up.js";
import { isSmall, NeedsHost, toArray } from "../values/arrays.js";
import { fieldsLike, fieldsOf, fieldValue, withFields, type Field } from "../values/fields.js";
import { toNode } from "../values/promote.js";
import { isNumeric, isSequence, mapParts, partsOf, tuple, typed, untyped } from "../values/values.js";
import type { Builtin, CallSite, Closure, Numeric, Tuple, Value } from "../values/values.js";
import { builtin } from "./define.js";
import { cellLayout, rebuilt, wholeLayout, type Layout } from "./layouts.js";

function held(ctx: Context, value: Value): Value {
  return mapParts(value, (part) => {
    if (part.kind === "scalar")
      return isFloatType(part.node.type) ? typed(ctx.graph.apply("held", part.node), part.constant) : part;
    if (part.kind !== "generator" && (part.kind !== "array" || part.range)) return part;
    const array = toArray(ctx, part, "`ignore_derivatives`");
    return { ...array, at: (indices) => held(ctx, array.at(indices)) };
  });
}

/** How a value depends on `input`, in each mode. Only the floats in either count. */
interface Rule {
  readonly value: Value;
  readonly input: Value;
  readonly reverse: (seed: Value) => Value;
  readonly forward: (direction: Value) => Value;
}

const floatsOf = (ctx: Context, value: Value): Field[] => fieldsOf(ctx, value, "a value", true);

function attachedIn(ctx: Context, layout: Layout, { value, input, reverse, forward }: Rule): Value {
  const { graph, place } = ctx;
  const pack = (fields: readonly Field[]): Part[] =>
    fields.flatMap(layout.pack).map((part) => (layout.inCell || isArray(part) ? part : graph.map([], part)));
  const [outputs, inputs] = [value, input].map((it) => pack(floatsOf(ctx, it)));
  if (outputs.length === 0) return value;
  const [seeds, directions] = [outputs, inputs].map((parts) => parts.map((part) => placeholderFor(graph, part)));
  const effects: Gathered = { checks: [], loops: [] };
  const enclosure = place.enclosures.every((it) => it === "trial") ? "trial" : "loop";
  // A rule is differentiated only by the derivatives around the one that uses it.
  const inside = {
    effects,
    modes: place.modes.slice(0, -1),
    enclosures: layout.inCell ? ([...place.enclosures, enclosure] as const) : place.enclosures,
  };
  const applied = (
    mode: "forward" | "reverse",
    rule: Rule["reverse"],
    from: [Value, Part[]],
    [to, like]: [Value, Part[]],
  ): Part[] => {
    if (!place.modes.includes(mode)) return like.map((part) => zeroLike(graph, part));
    return ctx.within(inside, () =>
      pack(fieldsLike(ctx, rule(rebuilt(ctx, layout, ...from, "zero", true)), to, "what the rule gives", true)),
    );
  };
  const cotangents = applied("reverse", reverse, [value, seeds], [input, inputs]);
  const tangents = applied("forward", forward, [input, directions], [value, outputs]);
  // A check of a seed cannot be made here. One inside a loop of the host stays in that loop.
  const placeholders: readonly Node[] = [...seeds, ...directions];
  for (const { failure, domain } of effects.checks)
    if (!failure.free.some((it) => placeholders.includes(it))) ctx.record(failure, domain);
  return rebuilt(
    ctx,
    layout,
    value,
    withRule(graph, { outputs, inputs, seeds, cotangents, directions, tangents }),
    "kept",
    true,
  );
}

/** The rule's value, with its derivatives for the derivatives that are being taken. */
function attached(ctx: Context, rule: Rule): Value {
  if (ctx.place.modes.length === 0) return rule.value;
  const most = ctx.inCell ? THRESHOLDS.cellArray : THRESHOLDS.loopArray;
  if (floatsOf(ctx, tuple([rule.value, rule.input])).every(({ shape }) => isSmall(shape, most))) {
    try {
      return attachedIn(ctx, cellLayout(ctx), rule);
    } catch (error) {
      if (!(error instanceof NeedsHost)) throw error;
    }
  }
  requireHost(ctx, "a rule that involves an array of run-time size");
  return attachedIn(ctx, wholeLayout(ctx), rule);
}

/** A call under reverse mode, if `@adjoint` gives the function a rule for these arguments. */
export function withOwnRule(
  ctx: Context,
  callee: Closure | Builtin,
  args: readonly Value[],
  site: CallSite,
): Value | undefined {
  const { modes, inRules } = ctx.place;
  if (!modes.includes("reverse") || inRules.includes(callee)) return undefined;
  const name = ADJOINT + callee.name;
  const rules = takingCount(rulesFor(ctx, callee, name), args.length);
  const method =
    rules.length === 1 && !rules[0].definition.parameters.some(({ type }) => type)
      ? rules[0]
      : mostSpecific(ctx, name, rules, args);
  if (!method) return undefined;
  ctx.ownRules++;
  const inRule = <T>(body: () => T): T => ctx.within({ inRules: [...inRules, callee] }, body);
  const given = { ...site, discarded: false, updated: undefined };
  const made = inRule(() => callMethod(ctx, name, method, args, given));
  const form = `\`(value, ȳ -> (${args.map((_, k) => `x̄${k + 1}`).join(", ")}${args.length === 1 ? "," : ""}))\``;
  if (!isSequence(made) || made.items.length !== 2)
    ctx.refuse(
      "derivative",
      `a rule must give ${form}, and this gives ${ctx.describe(made)}`,
      undefined,
      method.definition.span,
    );
  const input = tuple(args);
  const reverse = (seed: Value): Value => {
    const cotangents = inRule(() => ctx.call(made.items[1], [seed]));
    if (isSequence(cotangents) && cotangents.items.length === args.length) return cotangents;
    const message = `this rule must give a tuple with one cotangent for each argument, and it gives ${ctx.describe(cotangents)}`;
    return ctx.refuse(
      "derivative",
      message,
      `write ${form}, with \`nothing\` for an argument that has none`,
      method.definition.span,
    );
  };
  const body = builtin("f", 1, (_, [floats]) => {
    const own = unflattened(ctx, input, floats) as Tuple;
    return flattened(
      ctx,
      inRule(() => ctx.call(callee, own.items, given)),
    );
  });
  const value = made.items[0];
  const forward = (direction: Value): Value =>
    unflattened(ctx, value, ctx.invoke("_pushforward", body, flattened(ctx, input), flattened(ctx, direction)));
  return attached(ctx, { value, input, reverse, forward });
}

/** A tuple of a value's floats and arrays of floats. */
const flattened = (ctx: Context, value: Value): Value => tuple(floatsOf(ctx, value).map(fieldValue));

const unflattened = (ctx: Context, form: Value, floats: Value): Value =>
  withFields(ctx, form, floatsOf(ctx, floats), "kept", true);

export const RULES: readonly Builtin[] = [
  builtin("ignore_derivatives", 1, (ctx, [value]) =>
    held(ctx, value.kind === "function" ? ctx.call(value, []) : value),
  ),
  builtin("_with_rule", 4, (ctx, [value, input, reverse, forward]) =>
    attached(ctx, {
      value,
      input,
      reverse: (seed) => ctx.call(reverse, [seed]),
      forward: (direction) => ctx.call(forward, [direction]),
    }),
  ),
  builtin("_silently", 1, (ctx, [f]) =>
    ctx.within({ effects: { ...ctx.place.effects, watched: undefined } }, () => ctx.call(f, [])),
  ),
  builtin("_floats", 1, (ctx, [value]) => flattened(ctx, value)),
  builtin("_with_floats", 2, (ctx, [form, floats]) => unflattened(ctx, form, floats)),
  builtin("_parts", 1, (_, [value]) =>
    tuple(partsOf(value).filter((part) => isNumeric(part) || part.kind === "array")),
  ),
  builtin("_derivative_order", 0, (ctx) => untyped(BigInt(ctx.place.modes.length))),
  builtin("_note_tolerance", 1, (ctx, [tolerance]) => {
    const node: Scalar = tolerance.kind === "scalar" ? tolerance.node : toNode(ctx, tolerance as Numeric, "Float64");
    ctx.tolerances.push(node);
    return tolerance;
  }),
];
