/** `println`, `print`, `@printf` and `@show`, whose arguments may be strings. */
import { textOf } from "../../diagnostics/source.js";
import type { Call, Expr, ExprOf } from "../../parser/ast.js";
import { stringParts } from "../../parser/interpolation.js";
import { CONVERSION } from "../../runtime/host/formatting.js";
import type { Context } from "../context.js";
import { evaluateArguments } from "../expressions/arguments.js";
import { evaluate } from "../expressions/evaluate.js";
import type { Env } from "../names/scope.js";
import { toCondition } from "../values/promote.js";
import { NOTHING, type Value } from "../values/values.js";
import { convertedPiece, piecesOf, printPieces, type Piece } from "./line.js";
import { forWatch, requireOutsideCells } from "./record.js";
import type { Scalar } from "../../ir/nodes.js";

/** A choice between texts, from `ok ? "yes" : "no"`. */
interface Choice {
  readonly condition: Scalar;
  readonly arms: readonly (readonly Part[])[];
}

type Part = Piece | Choice;

const isChoice = (part: Part): part is Choice => typeof part !== "string" && "arms" in part;

function isText(expr?: Expr): boolean {
  if (expr?.kind === "if") return isText(expr.consequent) || isText(expr.alternative);
  return expr?.kind === "string" || (expr?.kind === "watch" && expr.name === "sprintf");
}

/** One argument, under a conversion if it has one. */
function partsOf(ctx: Context, env: Env, expr: Expr, conversion: string = "%s"): Part[] {
  if (expr.kind === "if" && expr.alternative && isText(expr)) {
    const { node: condition } = toCondition(ctx, evaluate(ctx, expr.condition, env));
    const conditions = [condition, ctx.graph.apply("not", condition)];
    const arms = [expr.consequent, expr.alternative].map((arm, k) =>
      conditions[k] === ctx.graph.false ? [] : ctx.under(conditions[k], () => partsOf(ctx, env, arm, conversion)),
    );
    return [{ condition, arms }];
  }
  if (!isText(expr))
    return evaluateArguments(ctx, [expr], env).flatMap(
      (value) => ((ctx.span = expr.span), convertedPiece(ctx, conversion, value)),
    );
  const parts =
    expr.kind === "watch"
      ? formattedParts(ctx, env, expr)
      : stringParts(expr.span).flatMap((part) => (typeof part === "string" ? [part] : partsOf(ctx, env, part)));
  ctx.span = expr.span;
  if (conversion === "%s") return parts;
  if (parts.some((part) => typeof part !== "string"))
    ctx.refuse(
      "unsupported",
      `\`${conversion}\` cannot take a text with values in it`,
      "give each value its own conversion",
    );
  return convertedPiece(ctx, conversion, { kind: "text", text: parts.join("") });
}

const CONVERSION_OR_PERCENT = new RegExp(`${CONVERSION.source}|%%|%[^a-zA-Z]{0,9}[a-zA-Z]?`, "g");

function formattedParts(ctx: Context, env: Env, { name, args: [format, ...rest], span }: ExprOf<"watch">): Part[] {
  if (format.kind !== "string")
    ctx.refuse(
      "syntax",
      `\`@${name}\` takes its format first, as a string`,
      `write \`@${name}("%.3e\\n", x)\``,
      format.span,
    );
  const parts: Part[] = [];
  let wanted = 0;
  for (const text of stringParts(format.span)) {
    if (typeof text !== "string") {
      parts.push(...partsOf(ctx, env, text));
      continue;
    }
    let done = 0;
    for (const { 0: found, 4: letter, index } of text.matchAll(CONVERSION_OR_PERCENT)) {
      if (!letter && found !== "%%") {
        const help =
          "the letters are d i u x X o f e E g G s, with the flags - + 0 and space, and a width and precision up to 999; `%%` is a percent sign";
        ctx.refuse("unsupported", `\`${found.trim()}\` is not a conversion of the language`, help, format.span);
      }
      const argument = letter ? rest[wanted++] : undefined;
      if (argument?.kind === "splat")
        ctx.refuse("unsupported", `\`@${name}\` takes its values one by one`, undefined, argument.span);
      parts.push(text.slice(done, index), ...(argument ? partsOf(ctx, env, argument, found) : ["%"]));
      done = index + found.length;
    }
    parts.push(text.slice(done));
  }
  if (wanted !== rest.length)
    ctx.refuse(
      "syntax",
      `this format takes ${wanted} value${wanted === 1 ? "" : "s"}, and is given ${rest.length}`,
      undefined,
      span,
    );
  return parts;
}

/** Each way through the choices is a print of its own, under their conditions. */
function printParts(ctx: Context, parts: readonly Part[]): void {
  ctx.step();
  const at = parts.findIndex(isChoice);
  if (at < 0) return printPieces(ctx, parts as Piece[]);
  const { condition, arms } = parts[at] as Choice;
  [condition, ctx.graph.apply("not", condition)].forEach((taken, k) =>
    ctx.under(taken, () => printParts(ctx, parts.toSpliced(at, 1, ...arms[k]))),
  );
}

function printing(ctx: Context, what: string, parts: () => Part[]): Value {
  const { span } = ctx;
  requireOutsideCells(ctx, what);
  const made = forWatch(ctx, parts);
  ctx.span = span;
  printParts(ctx, made);
  return NOTHING;
}

export function printCall(ctx: Context, name: string, { args, keywords }: Call, env: Env): Value {
  if (keywords.length > 0) ctx.refuse("call", `\`${name}\` takes no keywords`);
  const plain = { ...env, dotted: false };
  return printing(ctx, `\`${name}\``, () => [
    ...args.flatMap((arg) => partsOf(ctx, plain, arg)),
    name === "println" ? "\n" : "",
  ]);
}

export function printMacro(ctx: Context, expr: ExprOf<"watch">, env: Env): Value {
  if (expr.name === "sprintf")
    ctx.refuse(
      "unsupported",
      "a string as a value is not part of the language",
      "use `@sprintf` directly inside `println`",
    );
  if (expr.name === "printf")
    return printing(ctx, "`@printf`", () => formattedParts(ctx, { ...env, dotted: false }, expr));
  // The program may use what `@show` gives, so its arguments are evaluated as any others are.
  return expr.args.reduce<Value>((_, arg) => {
    const value = evaluate(ctx, arg, env);
    ctx.span = expr.span;
    printing(ctx, "`@show`", () => [
      `${textOf(arg.span).replace(/\s*\n\s*/g, " ")} = `,
      ...piecesOf(ctx, value, "show"),
      "\n",
    ]);
    return value;
  }, NOTHING);
}
