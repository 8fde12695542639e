/** What each macro makes of its arguments. */
import { didYouMean, refuse } from "../diagnostics/diagnostic.js";
import { joinSpans, textOf, type Span } from "../diagnostics/source.js";
import { isWatchMacro, type Expr } from "./ast.js";
import { fields } from "./definitions.js";
import { outside } from "./forms.js";

/** The name of the definition that `@adjoint` makes starts with this. */
export const ADJOINT = "@adjoint ";

const WITHOUT_EFFECT = ["inline", "noinline", "inbounds", "propagate_inbounds", "simd"];

export const MACROS =
  "kernel fma nofma assert . views view inplace adjoint kwdef inline inbounds simd printf show save".split(" ");

const HELP: Readonly<Record<string, string>> = {
  fastmath: "it would change results from one device to the next; `@fma` asks for contraction, with fixed bits",
  threads: "loops whose iterations are independent run in parallel without it",
  info: "print with `println`, `@printf` or `@show`",
  warn: "print with `println`, `@printf` or `@show`",
  time: "`stencilc bench` times a kernel",
  unpack: "write `(; a, b) = p`",
};

/** Changes the definition under any other macros. */
function marked(expr: Expr, change: (definition: Expr) => Expr): Expr {
  return expr.kind === "macro" ? { ...expr, body: marked(expr.body, change) } : change(expr);
}

function applied(name: string, body: Expr, start: Span, span: Span): Expr {
  const misplaced = (what: string): never => refuse("syntax", `\`@${name}\` must stand before ${what}`, span);
  switch (name) {
    case "kernel":
    case "fma":
    case "nofma":
    case ".":
    case "views":
      return { kind: "macro", name, body, span };
    case "view":
      return body.kind === "index"
        ? { kind: "macro", name: "views", body, span }
        : misplaced("one slice, as in `@view(A[:, j])`");
    case "inplace":
      return marked(body, (it) => (it.kind === "function" ? { ...it, inPlace: true } : misplaced("a function")));
    case "adjoint":
      return marked(body, (it) =>
        it.kind === "function" && it.name
          ? { ...it, name: { ...it.name, name: ADJOINT + it.name.name } }
          : misplaced("a rule, as in `f(x) = (value, ȳ -> (x̄,))`"),
      );
    case "kwdef":
      return body.kind === "struct" && body.fields ? { ...body, takesKeywords: true } : misplaced("a struct");
    default:
      return WITHOUT_EFFECT.includes(name) ? body : unknown(name, start);
  }
}

function unknown(name: string, span: Span): never {
  const known = MACROS.map((it) => `@${it}`);
  const help = Object.hasOwn(HELP, name) ? HELP[name] : didYouMean(`@${name}`, known);
  outside(`the macro \`@${name}\``, span, help ?? `the macros are ${known.join(" ")}`);
}

export function macro(start: Span, args: readonly Expr[], end: Span): Expr {
  const name = textOf(start).slice(1);
  const span = joinSpans(start, end);
  if (name === "NamedTuple") return { kind: "recordType", fields: fields(args), span };
  if (isWatchMacro(name)) {
    if (args.length === 0)
      refuse("syntax", `\`@${name}\` needs something to ${name === "save" ? "save" : "print"}`, span);
    const [first] = args;
    return {
      kind: "watch",
      name,
      args: name === "save" && args.length === 1 && first.kind === "tuple" ? first.items : args,
      span,
    };
  }
  if (name === "assert") {
    const [condition, message] = args;
    if (!condition || args.length > 2 || (message && message.kind !== "string"))
      refuse("syntax", 'expected `@assert condition "text"`', span);
    return { kind: "assert", condition, message, span };
  }
  if (args.length === 1) return applied(name, args[0], start, span);
  return MACROS.includes(name) ? refuse("syntax", `\`@${name}\` takes one expression`, span) : unknown(name, start);
}
