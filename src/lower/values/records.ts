/** Records: instances of structs, and named tuples. Both are tuples whose type names their fields. */
import { counted, didYouMean } from "../../diagnostics/diagnostic.js";
import type { Expr, ExprOf, FunctionExpr, Name, Parameter, RecordExpr, Struct } from "../../parser/ast.js";
import type { Context } from "../context.js";
import { annotatedType, declareTypeParameters, matchTypeParameters } from "../expressions/dispatch.js";
import { evaluate } from "../expressions/evaluate.js";
import { checkSizes, declareSizes, nameOf } from "../expressions/parameters.js";
import { arrayAnnotation } from "../expressions/signature.js";
import { Scope, type Env } from "../names/scope.js";
import { applied, namedTupleType } from "./subtypes.js";
import { conform, toType } from "./types.js";
import { tuple, type Method, type Tuple, type TypeValue, type Value } from "./values.js";

type Declared = NonNullable<TypeValue["declared"]>;

/** The constructor of `@kwdef`: `Name(; a = …, b = …) = Name(a, b)`. */
function keywordConstructor({ name, fields = [], span }: Struct, env: Env): Method {
  const args = fields.map(({ pattern }) => pattern);
  const body: Expr = { kind: "call", callee: name, args, keywords: [], dotted: false, span };
  const keywords = fields.map((field) => ({ ...field, type: undefined }));
  return { definition: { kind: "function", parameters: [], keywords, body, span }, env };
}

/** `constructors` are the functions that share its name. */
export function declareStruct(ctx: Context, definition: Struct, env: Env, constructors: readonly Method[]): TypeValue {
  const supertype = definition.supertype && toType(ctx, evaluate(ctx, withoutBraces(definition.supertype), env));
  if (supertype?.fields ?? supertype?.scalar)
    ctx.refuse("type", `${supertype?.name} is not abstract, so it has no subtypes`, "declare an `abstract type`");
  const fields = definition.fields?.map(nameOf);
  return { kind: "type", name: definition.name.name, fields, supertype, declared: { definition, env, constructors } };
}

const withoutBraces = (type: Expr): Expr => (type.kind === "curly" ? type.target : type);

/** A struct's fields, as the parameters of its default constructor. */
export function fieldSignature({ definition, env }: Declared): Method {
  const { fields = [], typeParameters, name, span } = definition;
  const parameters = fields.map((field) => ({ ...field, fallback: undefined }));
  return { definition: { kind: "function", parameters, keywords: [], typeParameters, body: name, span }, env };
}

/** A scope for the types of a struct's fields. It has the parameters that `type` gives in braces. */
export function fieldEnv(type: TypeValue): Env {
  const { definition, env } = (type.family ?? type).declared as Declared;
  const scope = new Scope({}, env.scope);
  type.parameters?.().forEach((value, k) => scope.declare(definition.typeParameters[k].name.name, value));
  return { ...env, scope };
}

/** The struct's type, with the parameters that this instance's fields give it. */
export function instanceType(ctx: Context, { struct, items }: Tuple): TypeValue {
  const { name, declared } = struct as TypeValue & { declared: Declared };
  if (declared.definition.typeParameters.length === 0) return struct as TypeValue;
  const signature = fieldSignature(declared);
  const given = new Map(signature.definition.parameters.map((field, k) => [field, items[k]]));
  const parameters = matchTypeParameters(ctx, signature, given);
  const names = parameters.map((it) => (it.kind === "type" ? it.name : it.kind === "untyped" ? it.value : ""));
  return applied(`${name}{${names.join(", ")}}`, struct as TypeValue, () => parameters);
}

function fieldValue(ctx: Context, struct: TypeValue, field: Parameter, value: Value, env: Env): Value {
  const type = annotatedType(ctx, field, env);
  const name = nameOf(field);
  const help =
    value.kind === "array" && type.scalar
      ? `to hold an array, declare it as \`${name}::Array{${type.name}, ${value.shape.length}}\``
      : undefined;
  const message = `the field \`${name}\` of ${struct.name} holds ${type.name}, and this is ${ctx.describe(value)}`;
  return conform(ctx, value, type, true) ?? ctx.refuse("type", message, help);
}

/** The default constructor. `type` is a struct, with or without braces. */
export function instantiate(ctx: Context, type: TypeValue, args: readonly Value[]): Tuple {
  const struct = type.family ?? type;
  const signature = fieldSignature(struct.declared as Declared);
  const { parameters } = signature.definition;
  if (!struct.fields) ctx.refuse("call", `the abstract type ${type.name} cannot be called`);
  if (args.length !== parameters.length)
    ctx.refuse("call", `\`${type.name}\` takes ${counted(parameters.length, "argument")}, and is given ${args.length}`);
  const env = fieldEnv(type);
  declareTypeParameters(ctx, signature, new Map(parameters.map((field, k) => [field, args[k]])), env);
  const items = parameters.map((field, k) => fieldValue(ctx, struct, field, args[k], env));
  if (parameters.some(arrayAnnotation)) {
    const given = new Map(parameters.map((field, k) => [field, items[k]]));
    for (const [field, item] of given) env.scope.declare(nameOf(field), item);
    declareSizes(ctx, signature.definition, given, env);
    checkSizes(ctx, given, env);
  }
  return tuple(items, struct);
}

/** The methods that a call of a struct's type tries before the default constructor. */
export function constructorsOf(type: TypeValue): Method[] {
  const { definition, constructors } = (type.family ?? type).declared as Declared;
  if (!definition.takesKeywords) return type.family ? [] : [...constructors];
  const env = fieldEnv(type);
  env.scope.declare(definition.name.name, type);
  const takesNothing = ({ parameters }: FunctionExpr): boolean => parameters.length === 0;
  const own = type.family ? [] : constructors;
  return own.some((it) => takesNothing(it.definition)) ? [...own] : [...own, keywordConstructor(definition, env)];
}

export function namedTuple(entries: ReadonlyMap<string, Value>): Tuple {
  return tuple([...entries.values()], namedTupleType([...entries.keys()]));
}

export function entriesOf(ctx: Context, value: Value, role: string): [string, Value][] {
  if (value.kind !== "tuple" || !value.struct?.fields)
    ctx.refuse("type", `${role} needs a named tuple or a struct, and this is ${ctx.describe(value)}`);
  return value.struct.fields.map((name, k) => [name, value.items[k]]);
}

/** As in Julia, a later entry replaces one from a splat, and keeps its place. */
export function evaluateRecord(ctx: Context, { entries }: RecordExpr, env: Env): Tuple {
  const all = new Map<string, Value>();
  entries.forEach(({ name, value }, k) => {
    if (name && entries.slice(0, k).some((other) => other.name?.name === name.name))
      ctx.refuse("syntax", `two fields are named \`${name.name}\``, undefined, name.span);
    const given = evaluate(ctx, value, env);
    for (const [key, item] of name ? [[name.name, given] as const] : entriesOf(ctx, given, "`...`")) all.set(key, item);
  });
  return namedTuple(all);
}

/** `@NamedTuple{a::Float, b::Int32}`. */
export function evaluateRecordType(ctx: Context, { fields }: ExprOf<"recordType">, env: Env): TypeValue {
  const record = namedTupleType(fields.map(nameOf));
  return { ...record, members: fields.map((field) => annotatedType(ctx, field, env)), supertype: record };
}

export function fieldPosition(ctx: Context, target: Value, { name, span }: Name): number {
  const fields = (target.kind === "tuple" && target.struct?.fields) || [];
  if (fields.includes(name)) return fields.indexOf(name);
  const listed = fields.length > 0 ? `its fields are ${fields.join(", ")}` : undefined;
  const help =
    target.kind === "array"
      ? `for each element's field, write \`map(p -> p.${name}, A)\``
      : (didYouMean(name, fields) ?? listed);
  return ctx.refuse("name", `${ctx.describe(target)} has no field \`${name}\``, help, span);
}
