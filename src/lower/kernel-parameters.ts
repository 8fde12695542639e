/** Makes the IR's inputs of a kernel's parameters. A record becomes one input for each field, named as in `p.dx`. */
import { excerpt } from "../diagnostics/source.js";
import { reachable, type Input, type Kernel, type KernelParameter, type Parameter, type Scalar } from "../ir/nodes.js";
import type { Expr, Parameter as Declared } from "../parser/ast.js";
import { MAX_SIZE } from "../runtime/host/arguments.js";
import type { Context } from "./context.js";
import { evaluate } from "./expressions/evaluate.js";
import { nameOf } from "./expressions/parameters.js";
import { arrayAnnotation, defaultEnv, sizeSources, type Sized } from "./expressions/signature.js";
import { Scope, type Env } from "./names/scope.js";
import { MAX_RANK, storedArray } from "./values/arrays.js";
import { convertLike, toInt } from "./values/promote.js";
import { fieldEnv } from "./values/records.js";
import { requireKnownSizes } from "./values/sizes.js";
import { ARRAY, namedTupleType } from "./values/subtypes.js";
import { toScalarType, toType } from "./values/types.js";
import { leavesOf, tuple, typed, type Method, type Tuple, type TypeValue, type Value } from "./values/values.js";

/** A parameter, or a field of one. */
interface Entry extends Sized {
  readonly name: string;
  /** Unless it is written as `T[sizes]`, or must wait for the parameters before it. */
  readonly type?: TypeValue;
  /** For a record or a tuple. `struct` is the record's type. */
  readonly fields?: readonly Entry[];
  readonly struct?: TypeValue;
  value?: Value;
}

const leavesIn = (entry: Entry): Entry[] => entry.fields?.flatMap(leavesIn) ?? [entry];

function needsType(ctx: Context, name: string, { pattern }: Declared): never {
  const own = pattern.kind === "name" ? pattern.name : name;
  ctx.refuse(
    "kernel",
    `the parameter \`${name}\` needs a type`,
    `write \`${own}::Float\` or \`${own}::Float[nx, ny]\``,
  );
}

/** The fields of a record or tuple type, each in a scope that has its neighbours and the kernel's sizes. */
function fieldsOf(
  ctx: Context,
  { name, parameter, env }: Entry,
  type: TypeValue,
  kernel: Omit<Sized, "parameter">,
): Entry[] | undefined {
  const definition = (type.family ?? type).declared?.definition;
  const written = parameter.type?.kind === "recordType" ? parameter.type.fields : definition?.fields;
  const members = written ? undefined : type.members;
  const unnamed = (k: number): Declared => ({
    ...parameter,
    fallback: undefined,
    type: undefined,
    pattern: { kind: "name", name: type.fields?.[k] ?? `${k + 1}`, span: parameter.span },
  });
  // Two parameters of one struct need fields of their own.
  const fields = written?.map((field) => ({ ...field })) ?? members?.map((_, k) => unnamed(k));
  if (!fields) return undefined;
  const own = definition ? fieldEnv(type) : env;
  const scope = new Scope({}, kernel.env.scope);
  if (definition) for (const { name: key, value } of own.scope.own()) scope.declare(key, value);
  const open = definition?.typeParameters[type.parameters?.().length ?? 0];
  if (open)
    ctx.refuse(
      "kernel",
      `the types of \`${name}\`'s fields are not known`,
      `give \`${open.name.name}\`, as in \`${definition?.name.name}{Float}\``,
    );
  const neighbours = [...fields, ...kernel.neighbours];
  return fields.map((field, k) =>
    expanded(
      ctx,
      { name: `${name}.${nameOf(field)}`, parameter: field, env: { ...own, scope }, neighbours, type: members?.[k] },
      kernel,
    ),
  );
}

function expanded(ctx: Context, entry: Entry, kernel: Omit<Sized, "parameter">): Entry {
  const { name, parameter, env } = entry;
  const { type: written, fallback, span } = parameter;
  ctx.span = span;
  if (!written && !entry.type) needsType(ctx, name, parameter);
  const isPlain = written && ["name", "curly", "recordType"].includes(written.kind);
  const type = isPlain ? toType(ctx, evaluate(ctx, written, env)) : entry.type;
  const rank = arrayAnnotation(parameter)?.indices.length ?? rankOf(ctx, name, type);
  if (rank !== undefined && (rank < 1 || rank > MAX_RANK)) ctx.refuse("kernel", `an array has 1 to ${MAX_RANK} axes`);
  if (rank !== undefined && fallback && !name.includes("."))
    ctx.refuse("kernel", "an array parameter cannot have a default");
  const struct =
    type && ((type.family ?? type).declared ? (type.family ?? type) : type.fields && namedTupleType(type.fields));
  return { ...entry, type, struct, fields: type && fieldsOf(ctx, entry, type, kernel) };
}

/** The rank of a type such as `Matrix{Float}`. */
function rankOf(ctx: Context, name: string, type?: TypeValue): number | undefined {
  if (type !== ARRAY && type?.family !== ARRAY) return undefined;
  const [element, rank] = type.parameters?.() ?? [];
  if (element?.kind === "type" && element.scalar && rank?.kind === "untyped") return Number(rank.value);
  return ctx.refuse(
    "kernel",
    `the parameter \`${name}\` needs its element type and rank`,
    "write `Float[nx, ny]` or `Matrix{Float}`",
  );
}

/** Gives an entry its value, and a record its own once all of its fields have theirs. */
function define(entry: Entry, value?: Value): void {
  entry.fields?.forEach((field) => define(field));
  const items = entry.fields?.map((field) => field.value);
  const made = value ?? (items?.every((item) => item !== undefined) ? tuple(items, entry.struct) : undefined);
  if (!made || entry.value) return;
  entry.value = made;
  entry.env.scope.declare(nameOf(entry.parameter), made);
}

/** The host computes a default before anything else runs. */
function defaultOf(ctx: Context, node: Parameter, compute: () => Value, later: readonly Scalar[]): Scalar {
  const effects = { checks: [], loops: [] };
  const [value] = ctx.within({ effects }, () => leavesOf(convertLike(ctx, compute(), typed(node), "the parameter is")));
  const usesLater = reachable([value]).some((used) => later.includes(used as Scalar));
  if (value.known !== "call" || usesLater || effects.checks.length > 0) {
    ctx.refuse("kernel", "a default may use only constants, sizes and earlier scalars, in a way that cannot fail");
  }
  return value;
}

/** How to compute each scalar's default. That of a whole record wins over those of its fields. */
function defaultsIn(ctx: Context, entry: Entry, given?: () => Value): [Entry, () => Value][] {
  const { fallback } = entry.parameter;
  const compute = given ?? (fallback && ((): Value => evaluate(ctx, fallback, entry.env)));
  if (!entry.fields) return compute ? [[entry, compute]] : [];
  const item = (k: number): Value => {
    const whole = (compute as () => Value)();
    const fits = whole.kind === "tuple" && whole.struct === entry.struct && whole.items.length === entry.fields?.length;
    return fits
      ? (whole as Tuple).items[k]
      : ctx.refuse("type", `\`${entry.name}\` is a ${entry.type?.name}, and its default is ${ctx.describe(whole)}`);
  };
  return entry.fields.flatMap((field, k) => defaultsIn(ctx, field, compute && (() => item(k))));
}

export function declareParameters(ctx: Context, method: Method, env: Env): Pick<Kernel, "parameters" | "sizes"> {
  const { graph } = ctx;
  const { parameters: positional, keywords, typeParameters } = method.definition;
  const neighbours = [...positional, ...keywords];
  if (typeParameters?.length)
    ctx.refuse(
      "kernel",
      "a kernel cannot have a `where`",
      "write `Float`, which `-D Float=Float64` chooses",
      typeParameters[0].name.span,
    );
  const entries = neighbours.map((parameter) => {
    if (parameter.pattern.kind !== "name" || parameter.rest)
      ctx.refuse("kernel", "a kernel's parameter must be one name", undefined, parameter.span);
    return expanded(ctx, { name: parameter.pattern.name, parameter, env, neighbours }, { env, neighbours });
  });
  const leaves = entries.flatMap(leavesIn);
  const settle = (leaf: Entry, value: Value): void => {
    define(leaf, value);
    entries.forEach((entry) => define(entry));
  };
  const sizeNamed = (name: string, offset: number): Parameter =>
    graph.parameter(name, "Int32", [0, MAX_SIZE + Math.max(0, -offset)]);
  const sources = sizeSources(ctx, leaves).map(({ name, parameter, axis, offset }) => {
    const node = sizeNamed(name, offset);
    env.scope.declare(name, typed(node));
    return { node, parameter, axis, offset };
  });
  const isArray = ({ parameter, type }: Entry): boolean =>
    arrayAnnotation(parameter) !== undefined || type?.family === ARRAY;
  const nodes = new Map<Declared, Parameter | Input>();
  for (const leaf of leaves.filter((it) => !isArray(it))) {
    ctx.span = leaf.parameter.span;
    const node = graph.parameter(
      leaf.name,
      toScalarType(ctx, leaf.type ?? evaluate(ctx, leaf.parameter.type as Expr, leaf.env)),
    );
    settle(leaf, typed(node));
    nodes.set(leaf.parameter, node);
  }
  for (const leaf of leaves.filter(isArray)) {
    const { name, parameter } = leaf;
    const annotation = arrayAnnotation(parameter);
    const type = toScalarType(
      ctx,
      annotation ? evaluate(ctx, annotation.target, leaf.env) : (leaf.type?.parameters?.()[0] as Value),
    );
    const ownSize = (_: unknown, axis: number): Scalar => {
      sources.push({ node: sizeNamed(`size(${name}, ${axis + 1})`, 0), parameter, axis, offset: 0 });
      return sources[sources.length - 1].node;
    };
    const shape =
      annotation?.indices.map((size) => toInt(ctx, evaluate(ctx, size, leaf.env), "a size")) ??
      Array.from({ length: rankOf(ctx, name, leaf.type) as number }, ownSize);
    requireKnownSizes(ctx, shape);
    const node = graph.input(name, type, shape);
    settle(leaf, storedArray(ctx, shape, typed(graph.zero(type)), [node]));
    nodes.set(parameter, node);
    ctx.inputShapes.push(shape);
  }
  const defaults = new Map(
    entries.flatMap((entry) => {
      const { fallback } = entry.parameter;
      return defaultsIn(
        ctx,
        entry,
        fallback && (() => evaluate(ctx, fallback, defaultEnv(ctx, method, entry.parameter, env))),
      );
    }),
  );
  const parameters = leaves.map((leaf, k): KernelParameter => {
    const node = nodes.get(leaf.parameter) as Parameter | Input;
    if (node.kind === "input")
      return { node, declared: leaf.parameter.type ? excerpt(leaf.parameter.type.span) : (leaf.type?.name ?? "") };
    const compute = defaults.get(leaf);
    const later = leaves.slice(k).map(({ parameter }) => nodes.get(parameter) as Scalar);
    return compute ? { node, fallback: defaultOf(ctx, node, compute, later) } : { node };
  });
  const sizes = sources.map(({ parameter, ...source }) => ({ ...source, array: nodes.get(parameter) as Input }));
  return { parameters, sizes };
}
