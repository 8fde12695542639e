/** Chooses among the definitions of one name, and finds what the variables of a `where` stand for. */
import { placeOf } from "../../diagnostics/diagnostic.js";
import type { Parameter } from "../../parser/ast.js";
import { EXTENDS } from "../../parser/definitions.js";
import type { Context } from "../context.js";
import { arityOf } from "../modules.js";
import { extensionsOf } from "../names/look-up.js";
import { Scope, type Env } from "../names/scope.js";
import { ANY, arrayType, isSubtype, type Bindings } from "../values/subtypes.js";
import { conform, toType, typeOf } from "../values/types.js";
import { isFloat, isStruct, type Method, type TypeValue, type Value } from "../values/values.js";
import { evaluate } from "./evaluate.js";
import { arrayAnnotation } from "./signature.js";

/** The type that a parameter is declared with. That of `Float[nx, ny]` ignores the sizes. */
export function annotatedType(ctx: Context, parameter: Parameter, env: Env): TypeValue {
  if (!parameter.type) return ANY;
  const { span } = ctx;
  const array = arrayAnnotation(parameter);
  const type = toType(ctx, evaluate(ctx, array?.target ?? parameter.type, { ...env, dotted: false }));
  ctx.span = span;
  return array ? arrayType(`Array{${type.name}, ${array.indices.length}}`, () => type, array.indices.length) : type;
}

/** A scope in which each variable of the method's `where` is a pattern. */
function patternEnv(ctx: Context, { definition, env }: Method): [Env, TypeValue[]] {
  const inner = { ...env, scope: new Scope({}, env.scope) };
  const variables = (definition.typeParameters ?? []).map(({ name, bound }): TypeValue => {
    const variable = {
      kind: "type",
      name: name.name,
      bound: annotatedType(ctx, { pattern: name, type: bound, rest: false, span: name.span }, inner),
    } as const;
    inner.scope.declare(name.name, variable);
    return variable;
  });
  return [inner, variables];
}

/** What each variable of a `where` stands for. Typed arguments decide first, so that an untyped number can follow them. */
export function matchTypeParameters(ctx: Context, method: Method, given: ReadonlyMap<Parameter, Value>): Value[] {
  const [env, variables] = patternEnv(ctx, method);
  const bindings: Bindings = new Map();
  const turn = (value: Value): number => (value.kind !== "untyped" ? 0 : isFloat(value) ? 1 : 2);
  const pairs = [...given].flatMap(([parameter, value]) =>
    (parameter.rest && value.kind === "tuple" ? value.items : [value]).map((item) => ({ parameter, item })),
  );
  for (const { parameter, item } of pairs.sort((a, b) => turn(a.item) - turn(b.item)))
    isSubtype(typeOf(ctx, item), annotatedType(ctx, parameter, env), bindings);
  // Where nothing fits, the bound makes the parameter's own check say so.
  return variables.map((variable) => bindings.get(variable) ?? (variable.bound as TypeValue));
}

/** Declares those that `env` does not have yet. */
export function declareTypeParameters(
  ctx: Context,
  method: Method,
  given: ReadonlyMap<Parameter, Value>,
  env: Env,
): void {
  const { typeParameters = [] } = method.definition;
  if (typeParameters.length === 0) return;
  const known = env.scope.own().map(({ name }) => name);
  matchTypeParameters(ctx, method, given).forEach((value, k) => {
    const { name } = typeParameters[k].name;
    if (!known.includes(name)) env.scope.declare(name, value);
  });
}

/** The declared type of each of `count` arguments. */
function signatureOf(ctx: Context, method: Method, count: number): TypeValue[] {
  const { parameters } = method.definition;
  const [env] = patternEnv(ctx, method);
  return Array.from({ length: count }, (_, k) =>
    annotatedType(ctx, parameters[Math.min(k, parameters.length - 1)], env),
  );
}

function allSubtypes(given: readonly TypeValue[], wanted: readonly TypeValue[]): boolean {
  const bindings: Bindings = new Map();
  return given.every((type, k) => isSubtype(type, wanted[k], bindings));
}

const isVariadic = ({ definition }: Method): boolean => arityOf(definition)[1] === Infinity;

export function takingCount(methods: readonly Method[], count: number): Method[] {
  return methods.filter(({ definition }) => arityOf(definition)[0] <= count && count <= arityOf(definition)[1]);
}

/** The most specific of the methods that take the arguments' types, if any does. An untyped 2 counts as an Int32. */
export function mostSpecific(
  ctx: Context,
  name: string,
  methods: readonly Method[],
  args: readonly Value[],
): Method | undefined {
  const types = args.map((arg) => typeOf(ctx, arg));
  const fitting = takingCount(methods, args.length)
    .map((method) => ({ method, signature: signatureOf(ctx, method, args.length) }))
    .filter(({ signature }) => allSubtypes(types, signature));
  const beats = (a: (typeof fitting)[number], b: typeof a): boolean =>
    allSubtypes(a.signature, b.signature) &&
    (!allSubtypes(b.signature, a.signature) || (isVariadic(b.method) && !isVariadic(a.method)));
  const best = fitting.filter((it) => !fitting.some((other) => beats(other, it)));
  if (best.length < 2) return best[0]?.method;
  const places = best.map(({ method }) => placeOf(method.definition.span)).join(" and ");
  const help = `the definitions at ${places} fit equally well; add one for (${types.map((it) => it.name).join(", ")})`;
  return ctx.refuse("call", `this call of \`${name}\` is ambiguous`, help);
}

/**
 * The method for a call, or undefined if none takes that many arguments. Where only one does, its types are checks, and
 * an untyped number takes the declared type. One with `xs...` counts only if that one does not fit.
 */
export function methodFor(
  ctx: Context,
  name: string,
  methods: readonly Method[],
  args: readonly Value[],
): Method | undefined {
  const candidates = takingCount(methods, args.length);
  if (candidates.length < 2) return candidates[0];
  const [fixed, another] = candidates.filter((method) => !isVariadic(method));
  const fits = (type: TypeValue, k: number): boolean => conform(ctx, args[k], type, false) !== undefined;
  if (fixed && !another && !fixed.definition.typeParameters?.length && signatureOf(ctx, fixed, args.length).every(fits))
    return fixed;
  const chosen = mostSpecific(ctx, name, candidates, args);
  if (chosen) return chosen;
  const list = (types: readonly TypeValue[]): string => `(${types.map((it) => it.name).join(", ")})`;
  const defined = candidates.map((method) => list(signatureOf(ctx, method, args.length))).join(", ");
  const given = list(args.map((arg) => typeOf(ctx, arg)));
  return ctx.refuse("type", `no definition of \`${name}\` takes ${given}`, `it is defined for ${defined}`);
}

/** Whether a type is one that the program declares, or is built of one, as `Type{Phasor}` is. */
function isOwnType(type: Value): boolean {
  if (type.kind !== "type") return false;
  const inner = [type.bound, type.family, ...(type.parameters?.() ?? [])];
  return type.declared !== undefined || inner.some((it) => it && isOwnType(it));
}

/** The method that `Base.name(…) = …` defines for these arguments, if one of them is a struct or a struct's type. */
export function extensionFor(ctx: Context, name: string, args: readonly Value[]): Method | undefined {
  if (!args.some((arg) => isStruct(arg) || (arg.kind === "type" && isOwnType(arg)))) return undefined;
  return mostSpecific(ctx, name, extensionsOf(ctx, EXTENDS + name), args);
}

/** Otherwise a definition such as `Base.:+(a::Float, b::Float)` would be silently ignored. */
export function requireOwnType(ctx: Context, method: Method): void {
  const { parameters, name, span } = method.definition;
  if (signatureOf(ctx, method, parameters.length).some(isOwnType)) return;
  const help = "give one of its parameters the type of a struct of yours, or define a function with a name of its own";
  ctx.refuse("type", `\`${name?.name}\` can be defined only for the program's own types`, help, span);
}
