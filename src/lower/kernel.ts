/** Lowers a kernel: its parameters become the IR's inputs, and what it returns becomes outputs. */
import { didYouMean, refuse, type Diagnostic } from "../diagnostics/diagnostic.js";
import type { Span } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import type { Kernel, Output } from "../ir/nodes.js";
import { LIMITS } from "../limits.js";
import type { Expr, FunctionExpr, Name } from "../parser/ast.js";
import { canonicalName } from "../parser/tokens.js";
import { Context, type UserTree } from "./context.js";
import { withWatched } from "./control/watched-loops.js";
import { functionEnv, runFunction } from "./expressions/calls.js";
import { declareParameters } from "./kernel-parameters.js";
import { definitionsIn, visibleFrom, type Definition, type Module, type Program } from "./modules.js";
import { Discoveries } from "./names/discoveries.js";
import { checkExtensions, topLevelEnv } from "./names/look-up.js";
import { SERVICES } from "./routines.js";
import { elementForm, MAX_RANK, nodesOf } from "./values/arrays.js";
import { settle } from "./values/promote.js";
import { isSequence, TupleTooLarge, type Value } from "./values/values.js";

export interface Lowered {
  readonly graph: Graph;
  readonly kernel: Kernel;
  readonly userTrees: readonly UserTree[];
  /** How many derivatives in the source it takes. */
  readonly derivatives: number;
  readonly warnings: readonly Diagnostic[];
}

export function kernelsSeenBy(entry: Module): Definition[] {
  return visibleFrom(entry)
    .flatMap(definitionsIn)
    .filter(({ isKernel }) => isKernel);
}

/** The kernels to compile: the one named, or else the file's own, or else those that it includes. */
export function chooseKernels({ entry }: Program, wanted?: string): Definition[] {
  const all = kernelsSeenBy(entry);
  if (all.length === 0) {
    const help = "mark an entry point, as in `@kernel function step(A::Float[nx, ny]) … end`";
    refuse("kernel", `${entry.source.path} has no kernel`, undefined, help);
  }
  const own = all.filter(({ module }) => module === entry);
  const byName = new Map((own.length > 0 && wanted === undefined ? own : all).map((it) => [it.name.name, it]));
  if (wanted === undefined) return [...byName.values()];
  const help = didYouMean(wanted, byName.keys()) ?? `the kernels are ${[...byName.keys()].join(", ")}`;
  return [byName.get(canonicalName(wanted)) ?? refuse("option", `there is no kernel \`${wanted}\``, undefined, help)];
}

/** What the body ends in, with or without `return`. */
function lastExpression(body: Expr): Expr {
  const inner =
    body.kind === "macro" && body.name !== "." ? body.body : body.kind === "block" ? body.statements.at(-1) : undefined;
  return inner ? lastExpression(inner) : body.kind === "return" && body.value ? body.value : body;
}

/** The variables of `return a, b`. */
function outputNames(ctx: Context, items: readonly Expr[]): Name[] {
  return items.map((item, k) => {
    const help = "name each result, as in `return (; a, r = 2b)`";
    if (item.kind !== "name") ctx.refuse("kernel", "each of several outputs needs a name", help, item.span);
    const twice = items.slice(0, k).some((other) => other.kind === "name" && other.name === item.name);
    return twice ? ctx.refuse("kernel", `two outputs are named \`${item.name}\``, undefined, item.span) : item;
  });
}

/** One output, or for a record one for each field, named as in `s.T`. `inRecord` allows a tuple, whose items count from 1. */
function outputsOf(ctx: Context, name: string, span: Span, given: Value, inRecord: boolean = false): Output[] {
  ctx.span = span;
  const value = settle(ctx, given);
  if (value.kind === "scalar") return [{ name, array: ctx.graph.map([], value.node) }];
  if (value.kind === "array" && elementForm(ctx, value).kind === "scalar" && value.shape.length <= MAX_RANK)
    return [{ name, array: nodesOf(ctx, value)[0] }];
  if (value.kind === "tuple" && (value.struct || inRecord) && value.items.length > 0) {
    const field = (k: number): string => `${name && `${name}.`}${value.struct?.fields?.[k] ?? k + 1}`;
    return value.items.flatMap((item, k) => outputsOf(ctx, field(k), span, item, true));
  }
  const help =
    value.kind === "array" || value.kind === "tuple"
      ? "return its parts as separate outputs"
      : value.kind === "nothing"
        ? "end the kernel in `return` and its outputs"
        : undefined;
  const which = inRecord ? `\`${name}\`` : "this";
  return ctx.refuse(
    "kernel",
    `an output must be a number or an array of numbers, and ${which} is ${ctx.describe(value)}`,
    help,
  );
}

/** The fields of a lone record are the outputs. Any other lone value is named after its variable, or else the kernel. */
function outputs(ctx: Context, kernel: string, last: Expr, result: Value): Output[] {
  if (last.kind !== "tuple" || last.items.length === 0) {
    const name = result.kind === "tuple" && result.struct ? "" : last.kind === "name" ? last.name : kernel;
    return outputsOf(ctx, name, last.span, result);
  }
  const names = outputNames(ctx, last.items);
  const values = isSequence(result) ? result.items : [];
  if (values.length !== names.length) ctx.refuse("kernel", "every `return` in a kernel must give all its outputs");
  return names.flatMap(({ name, span }, k) => outputsOf(ctx, name, span, values[k]));
}

function lower(ctx: Context, source: Definition): Kernel {
  const method = { definition: source.expr as FunctionExpr, env: topLevelEnv(source) };
  const { name, span } = source.name;
  if (name === "then")
    ctx.refuse("kernel", "a kernel cannot be named `then`", "JavaScript would take the loaded module for a promise");
  if (method.definition.inPlace)
    ctx.refuse("kernel", "a kernel never changes its arguments", "drop `@inplace`, and return the arrays");
  const env = functionEnv(method);
  const signature = declareParameters(ctx, method, env);
  for (const { pattern } of [...method.definition.parameters, ...method.definition.keywords])
    ctx.observe(pattern.span, env.scope.find((pattern as Name).name)?.value as Value);
  checkExtensions(ctx);
  const result = runFunction(ctx, method, env);
  return {
    name,
    span,
    documentation: source.documentation,
    ...signature,
    outputs: outputs(ctx, name, lastExpression(method.definition.body), result),
    ...withWatched(ctx.place.effects),
    sites: ctx.sites,
    loopDepths: ctx.loopDepths,
  };
}

/** An attempt that has made a discovery counts for nothing, whether it ended in a kernel or in an error. */
export function lowerKernel(program: Program, source: Definition): Lowered {
  const discoveries = new Discoveries();
  const observed = program.observations?.length ?? 0;
  for (;;) {
    program.observations?.splice(observed);
    const known = discoveries.count;
    try {
      const lowered = lowerOnce(new Context(program, SERVICES, source.name.span, discoveries), source);
      if (discoveries.count === known) return lowered;
    } catch (error) {
      if (discoveries.count === known) throw error;
    }
  }
}

function lowerOnce(ctx: Context, source: Definition): Lowered {
  try {
    return {
      graph: ctx.graph,
      kernel: lower(ctx, source),
      userTrees: ctx.userTrees,
      derivatives: ctx.derivatives.size,
      warnings: [...ctx.warnings.values()],
    };
  } catch (error) {
    if (error instanceof TupleTooLarge)
      throw ctx.error("limit", `this tuple holds more than ${LIMITS.tupleLength} items`);
    if (!(error instanceof RangeError)) throw error;
    throw ctx.error(
      "limit",
      "this is nested too deeply to evaluate",
      "recursion must end at compile time, on constants",
    );
  }
}
