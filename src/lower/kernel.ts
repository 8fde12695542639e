/** Lowers a kernel: its parameters become the IR's inputs, and the variables that it returns become outputs. */
import { didYouMean, refuse, type Diagnostic } from "../diagnostics/diagnostic.js";
import { excerpt } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import { reachable, type Input, type Kernel, type KernelParameter, type Output, type Parameter } from "../ir/nodes.js";
import type { Scalar } from "../ir/nodes.js";
import { LIMITS } from "../limits.js";
import type { Expr, FunctionExpr, Name, Parameter as Declared } from "../parser/ast.js";
import { canonicalName } from "../parser/tokens.js";
import { MAX_SIZE } from "../runtime/host/arguments.js";
import { elementForm, MAX_RANK, nodesOf, storedArray } from "./values/arrays.js";
import { functionEnv, runFunction } from "./expressions/calls.js";
import { Context, type UserTree } from "./context.js";
import { evaluate } from "./expressions/evaluate.js";
import { MustCarry } from "./control/loops.js";
import { visibleFrom, type Definition, type Program } from "./modules.js";
import { topLevelEnv } from "./names/look-up.js";
import { convertLike, settle, toInt } from "./values/promote.js";
import { SERVICES } from "./routines.js";
import type { Env } from "./names/scope.js";
import { arrayAnnotation, defaultEnv, sizeSources } from "./expressions/signature.js";
import { requireKnownSizes } from "./values/sizes.js";
import { toScalarType } from "./values/types.js";
import { leavesOf, TupleTooLarge, typed, type Method, type Value } from "./values/values.js";

export interface Lowered {
  readonly graph: Graph;
  readonly kernel: Kernel;
  readonly userTrees: readonly UserTree[];
  /** How many derivatives in the source it takes. */
  readonly derivatives: number;
  readonly warnings: readonly Diagnostic[];
}

/** The kernels to compile: the one named, or else the file's own, or else those that it includes. */
export function chooseKernels({ entry }: Program, wanted?: string): Definition[] {
  const all = visibleFrom(entry).flatMap((module) =>
    [...module.definitions.values()].flat().filter(({ isKernel }) => isKernel),
  );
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

function outputNames(ctx: Context, body: Expr): Name[] {
  if (body.kind === "macro") return outputNames(ctx, body.body);
  const last = body.kind === "block" ? body.statements.at(-1) : undefined;
  if (last) return outputNames(ctx, last);
  const help = "name each result, as in `r = …` and then `return r`";
  if (body.kind !== "return" || !body.value)
    ctx.refuse("kernel", "a kernel must end in `return` and its outputs", help, body.span);
  const items = body.value.kind === "tuple" && body.value.items.length > 0 ? body.value.items : [body.value];
  return items.map((item, k) => {
    if (item.kind !== "name")
      ctx.refuse("kernel", "an output must be a variable, which gives it its name", help, item.span);
    const twice = items.slice(0, k).some((other) => other.kind === "name" && other.name === item.name);
    return twice ? ctx.refuse("kernel", `two outputs are named \`${item.name}\``, undefined, item.span) : item;
  });
}

function output(ctx: Context, { name, span }: Name, given: Value): Output {
  ctx.span = span;
  const value = settle(ctx, given);
  if (value.kind === "scalar") return { name, array: ctx.graph.map([], value.node) };
  if (value.kind === "array" && elementForm(ctx, value).kind === "scalar" && value.shape.length <= MAX_RANK) {
    return { name, array: nodesOf(ctx, value)[0] };
  }
  const help = value.kind === "array" || value.kind === "tuple" ? "return its parts as separate outputs" : undefined;
  return ctx.refuse(
    "kernel",
    `an output must be a number or an array of numbers, and this is ${ctx.describe(value)}`,
    help,
  );
}

function declaredName(ctx: Context, parameter: Declared): string {
  const { pattern, type, rest, fallback, span } = parameter;
  ctx.span = span;
  if (pattern.kind !== "name" || rest) ctx.refuse("kernel", "a kernel's parameter must be one name");
  if (!type)
    ctx.refuse(
      "kernel",
      `the parameter \`${pattern.name}\` needs a type`,
      `write \`${pattern.name}::Float\` or \`${pattern.name}::Float[nx, ny]\``,
    );
  const rank = arrayAnnotation(parameter)?.indices.length;
  if (rank !== undefined && (rank < 1 || rank > MAX_RANK)) ctx.refuse("kernel", `an array has 1 to ${MAX_RANK} axes`);
  if (rank !== undefined && fallback) ctx.refuse("kernel", "only a scalar parameter can have a default");
  return pattern.name;
}

/** The host computes a default before anything else runs. */
function defaultOf(ctx: Context, node: Parameter, expr: Expr, env: Env, later: readonly Scalar[]): Scalar {
  const effects = { checks: [], loops: [] };
  const [value] = ctx.within({ effects }, () =>
    leavesOf(convertLike(ctx, evaluate(ctx, expr, env), typed(node), "the parameter is")),
  );
  const usesLater = reachable([value]).some((used) => later.includes(used as Scalar));
  if (value.known !== "call" || usesLater || effects.checks.length > 0) {
    ctx.refuse("kernel", "a default may use only constants, sizes and earlier scalars, in a way that cannot fail");
  }
  return value;
}

function declareParameters(ctx: Context, method: Method, env: Env): Pick<Kernel, "parameters" | "sizes"> {
  const { graph } = ctx;
  const { definition } = method;
  const declared = [...definition.parameters, ...definition.keywords];
  const names = new Map(declared.map((parameter) => [parameter, declaredName(ctx, parameter)]));
  const sources = sizeSources(ctx, definition, env).map((source) => {
    const node = graph.parameter(source.name, "Int32", [0, MAX_SIZE + Math.max(0, -source.offset)]);
    env.scope.declare(source.name, typed(node));
    return { ...source, node };
  });
  const scalars = new Map<Declared, Parameter>();
  for (const [parameter, name] of names) {
    if (arrayAnnotation(parameter)) continue;
    const node = graph.parameter(name, toScalarType(ctx, evaluate(ctx, parameter.type as Expr, env)));
    env.scope.declare(name, typed(node));
    scalars.set(parameter, node);
  }
  const inputs = new Map<Declared, Input>();
  for (const [parameter, name] of names) {
    const annotation = arrayAnnotation(parameter);
    if (!annotation) continue;
    const type = toScalarType(ctx, evaluate(ctx, annotation.target, env));
    const shape = annotation.indices.map((size) => toInt(ctx, evaluate(ctx, size, env), "a size"));
    requireKnownSizes(ctx, shape);
    const node = graph.input(name, type, shape);
    env.scope.declare(name, storedArray(ctx, shape, typed(graph.zero(type)), [node]));
    inputs.set(parameter, node);
    ctx.inputShapes.push(shape);
  }
  const parameters = declared.map((parameter, k): KernelParameter => {
    const node = scalars.get(parameter);
    if (!node) return { node: inputs.get(parameter) as Input, declared: excerpt((parameter.type as Expr).span) };
    const later = declared.slice(k).flatMap((other) => scalars.get(other) ?? []);
    if (!parameter.fallback) return { node };
    return { node, fallback: defaultOf(ctx, node, parameter.fallback, defaultEnv(ctx, method, parameter, env), later) };
  });
  const sizes = sources.map(({ node, parameter, axis, offset }) => ({
    node,
    array: inputs.get(parameter) as Input,
    axis,
    offset,
  }));
  return { parameters, sizes };
}

function lower(ctx: Context, source: Definition): Kernel {
  const method = { definition: source.expr as FunctionExpr, env: topLevelEnv(source) };
  const { name, span } = source.name;
  if (name === "then")
    ctx.refuse("kernel", "a kernel cannot be named `then`", "JavaScript would take the loaded module for a promise");
  const env = functionEnv(method);
  const signature = declareParameters(ctx, method, env);
  const names = outputNames(ctx, method.definition.body);
  const result = runFunction(ctx, method, env);
  const values = result.kind === "tuple" && !result.struct && names.length > 1 ? result.items : [result];
  if (values.length !== names.length) ctx.refuse("kernel", "every `return` in a kernel must give all its outputs");
  const outputs = names.map((it, k) => output(ctx, it, values[k]));
  return {
    name,
    span,
    documentation: source.documentation,
    ...signature,
    outputs,
    ...ctx.place.effects,
    sites: ctx.sites,
  };
}

export function lowerKernel(program: Program, source: Definition): Lowered {
  const firstAssigned = new Map<Expr, ReadonlySet<string>>();
  for (;;) {
    try {
      return lowerOnce(new Context(program, SERVICES, source.name.span, firstAssigned), source);
    } catch (error) {
      if (!(error instanceof MustCarry)) throw error;
      firstAssigned.set(error.body, new Set([...(firstAssigned.get(error.body) ?? []), error.variable]));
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
