/** Finds what a name means: a variable, then a definition that the file can see, then the prelude. */
import { CompileError } from "../../diagnostics/diagnostic.js";
import { Failed } from "../../ir/interpret.js";
import { showSize } from "../../ir/print.js";
import type { Expr, ExprOf, Name } from "../../parser/ast.js";
import { isFloatType, type FloatType } from "../../runtime/numerics/formats.js";
import { asConstant } from "../values/arrays.js";
import { destructure } from "../expressions/assign.js";
import { outermostPlace, type Context } from "../context.js";
import { evaluate } from "../expressions/evaluate.js";
import { currentValue } from "./references.js";
import { requireOwnType } from "../expressions/dispatch.js";
import { declareStruct } from "../values/records.js";
import { SCALAR_TYPES } from "../values/subtypes.js";
import { PACKAGES } from "../../parser/foreign.js";
import { ADJOINT } from "../../parser/macros.js";
import { EXTENDS } from "../../parser/definitions.js";
import { conflictIn, definitionsSeenBy, preludeModule, type Definition, type Module } from "../modules.js";
import { Scope, type Env } from "./scope.js";
import { explainUnknown } from "./unknown.js";
import { toType } from "../values/types.js";
import { NOTHING, type Method, type Value } from "../values/values.js";

const visible = new WeakMap<Module, Map<string, readonly Definition[]>>();

/** The definitions of a name that a file sees, not counting the prelude's. */
function definitionsOf(module: Module, name: string): readonly Definition[] {
  const cache = visible.get(module) ?? new Map<string, readonly Definition[]>();
  if (!cache.has(name)) {
    const definitions = definitionsSeenBy(module, name);
    const conflict = conflictIn(definitions);
    if (conflict) throw new CompileError(conflict);
    visible.set(module, cache.set(name, definitions));
  }
  return cache.get(name) ?? [];
}

export function isConstantName(module: Module, name: string): boolean {
  return definitionsOf(module, name).some(({ expr }) => expr.kind === "const");
}

export function isDefinedName(module: Module, name: string): boolean {
  return definitionsOf(module, name).length > 0;
}

export function topLevelEnv({
  module,
  contract,
  dotted,
  views,
}: Pick<Definition, "module" | "contract" | "dotted" | "views">): Env {
  return { module, contract, dotted, views, scope: new Scope({}) };
}

/** Evaluates an expression away from all control flow, and makes its checks at once. */
function constantValue(ctx: Context, expr: Expr, env: Env): Value {
  const place = { ...outermostPlace(), depth: ctx.place.depth };
  env.scope.declareAssigned(expr);
  const value = ctx.within(place, () => asConstant(ctx, evaluate(ctx, expr, env), true));
  try {
    ctx.atCompileTime((interpreter) => interpreter.perform(place.effects));
  } catch (error) {
    if (!(error instanceof Failed)) throw error;
    const { message, span } = ctx.sites[error.site - 1];
    ctx.refuse(
      "failure",
      message.map((part) => (typeof part === "string" ? part : showSize(part))).join(""),
      undefined,
      span,
    );
  }
  return value;
}

function methodsIn(definitions: readonly Definition[]): Method[] {
  return definitions.flatMap((it) =>
    it.expr.kind === "function" ? { definition: it.expr, env: topLevelEnv(it) } : [],
  );
}

/** The definitions with a prefixed name, such as `Base.+`, in all of the program's files. */
export function extensionsOf(ctx: Context, name: string): Method[] {
  const methods = methodsIn(ctx.program.modules.flatMap(({ definitions }) => definitions.get(name) ?? []));
  if (name.startsWith(EXTENDS)) for (const method of methods) requireOwnType(ctx, method);
  return methods;
}

/** The rules that `@adjoint` gives a function: those in files where its name means that function. */
export function rulesFor(ctx: Context, callee: Value & { name: string }, prefixed: string): Method[] {
  const means = ({ env }: Method): Value | undefined =>
    globalValue(ctx, env.module, callee.name) ?? preludeValue(ctx, callee.name);
  const firstOf = (value?: Value): unknown => (value?.kind === "function" ? value.methods[0].definition : value);
  return extensionsOf(ctx, prefixed).filter((method) => firstOf(means(method)) === firstOf(callee));
}

/** Checks that each `Base.f(…) = …` and each `@adjoint` has a function to extend, whether or not it is reached. */
export function checkExtensions(ctx: Context): void {
  for (const module of ctx.program.modules)
    for (const [name, [{ name: written }]] of module.definitions) {
      const ruled = name.startsWith(ADJOINT) ? name.slice(ADJOINT.length) : undefined;
      if (ruled && !isDefinedName(module, ruled) && !preludeValue(ctx, ruled))
        ctx.refuse("name", `\`${ruled}\` is not defined`, "define the function as well as its rule", written.span);
      if (!name.startsWith(EXTENDS)) continue;
      const own = name.slice(EXTENDS.length);
      if (!preludeValue(ctx, own))
        ctx.refuse(
          "name",
          `the language has no \`${own}\` to extend`,
          "give the function a name of its own",
          written.span,
        );
      extensionsOf(ctx, name);
    }
}

function define(ctx: Context, definitions: readonly Definition[]): Value {
  const definition = definitions.find(({ expr }) => expr.kind === "struct") ?? definitions[0];
  const {
    expr,
    name: { name },
  } = definition;
  const env = topLevelEnv(definition);
  if (expr.kind === "function") return { kind: "function", name, methods: methodsIn(definitions) };
  if (expr.kind === "struct") return declareStruct(ctx, expr, env, methodsIn(definitions));
  const replacement = definition.module.source.builtin ? undefined : ctx.program.defines.get(name);
  if (replacement) return constantValue(ctx, replacement, env);
  let value = NOTHING;
  destructure(
    ctx,
    expr.target,
    constantValue(ctx, expr.value, env),
    (bound, part) => bound.name === name && (value = part),
  );
  return value;
}

function once(ctx: Context, key: object, name: string, make: () => Value): Value {
  const { span } = ctx;
  const known = ctx.globals.get(key);
  if (known === null) ctx.refuse("name", `\`${name}\` is defined in terms of itself`);
  if (known) return known;
  ctx.globals.set(key, null);
  const value = make();
  ctx.globals.set(key, value);
  ctx.span = span;
  return value;
}

export function globalValue(ctx: Context, module: Module, name: string): Value | undefined {
  const definitions = definitionsOf(module, name);
  // Files that see the same struct or single definition must get the same value: a struct's type is its identity.
  const shared = definitions.length === 1 ? definitions[0] : definitions.find(({ expr }) => expr.kind === "struct");
  return definitions.length === 0 ? undefined : once(ctx, shared ?? definitions, name, () => define(ctx, definitions));
}

/** `Float`: one choice for the whole program. */
export function workingPrecision(ctx: Context): FloatType {
  const { entry, defines, widensFloats } = ctx.program;
  if (widensFloats) return "Float64";
  const type = once(ctx, ctx.program, "Float", () => {
    const given = defines.get("Float");
    const chosen = given
      ? constantValue(ctx, given, topLevelEnv({ module: entry, contract: false, dotted: false }))
      : globalValue(ctx, entry, "Float");
    if (!chosen) return SCALAR_TYPES.Float32;
    if (chosen.kind === "type" && chosen.scalar && isFloatType(chosen.scalar)) return chosen;
    return ctx.refuse(
      "type",
      `\`Float\` must be a float type, and it is ${ctx.describe(chosen)}`,
      undefined,
      given?.span ?? definitionsOf(entry, "Float")[0].name.span,
    );
  });
  return toType(ctx, type).scalar as FloatType;
}

export function preludeValue(ctx: Context, name: string): Value | undefined {
  return ctx.builtins.get(name) ?? globalValue(ctx, preludeModule(), name);
}

function unknown(ctx: Context, name: string, { scope, module }: Env): never {
  const { modules } = ctx.program;
  const seen = { locals: scope.names(), body: scope.frame.body, module, modules, builtins: ctx.builtins };
  const { code, message, help } = explainUnknown(name, seen);
  ctx.refuse(code, message, help);
}

/** `Base.max` or `Statistics.mean`, unless the program has a name of its own for what stands before the dot. */
export function packageMember(ctx: Context, { target, field }: ExprOf<"field">, env: Env): Value | undefined {
  if (target.kind !== "name" || !["Base", ...PACKAGES].includes(target.name)) return undefined;
  if (env.scope.find(target.name) ?? isDefinedName(env.module, target.name)) return undefined;
  return (field.name.startsWith("_") ? undefined : preludeValue(ctx, field.name)) ?? unknown(ctx, field.name, env);
}

export function lookUp(ctx: Context, { name, span }: Name, env: Env): Value {
  const variable = env.scope.find(name);
  if (variable) {
    ctx.reads?.add(variable);
    const help = "a name that a function assigns is local to all of that function";
    return currentValue(variable) ?? ctx.refuse("name", `\`${name}\` is used before it is assigned`, help);
  }
  const isWidened = ctx.program.widensFloats && !span.source.builtin && (name === "Float16" || name === "Float32");
  if (name === "Float" || isWidened) return SCALAR_TYPES[ctx.float];
  const own = env.module === preludeModule() ? undefined : globalValue(ctx, env.module, name);
  const isPrivate = name.startsWith("_") && !span.source.builtin;
  return own ?? (isPrivate ? undefined : preludeValue(ctx, name)) ?? unknown(ctx, name, env);
}
