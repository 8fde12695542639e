/** Finds what a name means: a variable, then a definition that the file can see, then the prelude. */
import { CompileError, didYouMean } from "../../diagnostics/diagnostic.js";
import { Failed } from "../../ir/interpret.js";
import { showSize } from "../../ir/print.js";
import type { Expr, Name } from "../../parser/ast.js";
import { isFloatType, type FloatType } from "../../runtime/numerics/formats.js";
import { asConstant } from "../values/arrays.js";
import { destructure } from "../expressions/assign.js";
import { BUILTINS } from "../builtins/index.js";
import { outermostPlace, type Context } from "../context.js";
import { evaluate } from "../expressions/evaluate.js";
import { HABITS } from "./foreign-names.js";
import { conflictIn, preludeModule, visibleFrom, type Definition, type Module } from "../modules.js";
import { assignedIn, Scope, type Env } from "./scope.js";
import { SCALAR_TYPES, toType } from "../values/types.js";
import { NOTHING, type Method, type Value } from "../values/values.js";

const visible = new WeakMap<Module, Map<string, readonly Definition[]>>();

/** The definitions of a name that a file sees, not counting the prelude's. */
function definitionsOf(module: Module, name: string): readonly Definition[] {
  const cache = visible.get(module) ?? new Map<string, readonly Definition[]>();
  if (!cache.has(name)) {
    const definitions = visibleFrom(module).flatMap((other) => other.definitions.get(name) ?? []);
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

export function topLevelEnv({ module, contract, dotted }: Pick<Definition, "module" | "contract" | "dotted">): Env {
  return { module, contract, dotted, scope: new Scope({}) };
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

function define(ctx: Context, definitions: readonly Definition[]): Value {
  const [definition] = definitions;
  const {
    expr,
    name: { name },
  } = definition;
  const env = topLevelEnv(definition);
  if (expr.kind === "function") {
    return {
      kind: "function",
      name,
      methods: definitions.map((it) => ({ definition: it.expr, env: topLevelEnv(it) }) as Method),
    };
  }
  if (expr.kind === "struct") {
    const members = expr.fields.map(({ type }) => toType(ctx, evaluate(ctx, type, env)));
    return { kind: "type", name, fields: expr.fields.map((field) => field.name.name), members };
  }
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
  // Files that see the same single definition must get the same value: a struct's type is its identity.
  return definitions.length === 0
    ? undefined
    : once(ctx, definitions.length === 1 ? definitions[0] : definitions, name, () => define(ctx, definitions));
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
  return BUILTINS.get(name) ?? globalValue(ctx, preludeModule(), name);
}

function unknown(ctx: Context, name: string, env: Env): never {
  if (name === "_") ctx.refuse("name", "`_` can only be assigned");
  const { body } = env.scope.frame;
  const inLoop = body && assignedIn(body, true).some((assigned) => assigned.name === name);
  const hidden = ctx.program.modules.find((module) => module.definitions.has(name));
  const names = [
    ...env.scope.names(),
    ...visibleFrom(env.module).flatMap((module) => [...module.definitions.keys()]),
    ...[...preludeModule().definitions.keys(), ...BUILTINS.keys(), "Float"].filter((known) =>
      /^[^\W_]|^\p{L}/u.test(known),
    ),
  ];
  const power = /^(.+?)([²³⁴])$/.exec(name);
  const help =
    (inLoop ? "it is assigned only inside a loop; give it a value before the loop" : undefined) ??
    (hidden && `it is defined in ${hidden.source.path}, which this file does not include`) ??
    HABITS.get(name) ??
    (power ? `a power is written \`${power[1]}^${power[2].normalize("NFKD")}\`` : didYouMean(name, names));
  ctx.refuse("name", `\`${name}\` is not defined`, help);
}

export function lookUp(ctx: Context, { name, span }: Name, env: Env): Value {
  const variable = env.scope.find(name);
  if (variable) {
    ctx.reads?.add(variable);
    const help = "a name that a function assigns is local to all of that function";
    return variable.value ?? ctx.refuse("name", `\`${name}\` is used before it is assigned`, help);
  }
  const isWidened = ctx.program.widensFloats && !span.source.builtin && (name === "Float16" || name === "Float32");
  if (name === "Float" || isWidened) return SCALAR_TYPES[ctx.float];
  const own = env.module === preludeModule() ? undefined : globalValue(ctx, env.module, name);
  const isPrivate = name.startsWith("_") && !span.source.builtin;
  return own ?? (isPrivate ? undefined : preludeValue(ctx, name)) ?? unknown(ctx, name, env);
}
