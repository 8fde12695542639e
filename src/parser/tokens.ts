import { createToken, Lexer, type CustomPatternMatcherFunc, type TokenType } from "chevrotain";

/** Chevrotain cannot analyse patterns with the `u` flag, so every pattern runs as a sticky expression of ours. */
function sticky(pattern: RegExp): CustomPatternMatcherFunc {
  const anchored = new RegExp(pattern.source, "uy");
  return (text, offset) => {
    anchored.lastIndex = offset;
    return anchored.exec(text);
  };
}

/** Tokens that the lexer makes, in the order in which it tries them. */
export const LEXED: TokenType[] = [];
/** Tokens that layout.ts makes from those, once it knows their context. */
export const DERIVED: TokenType[] = [];

function lexed(name: string, label: string, pattern: RegExp | CustomPatternMatcherFunc, group?: string): TokenType {
  const exec = pattern instanceof RegExp ? sticky(pattern) : pattern;
  const type = createToken({ name, label, pattern: exec, line_breaks: false, ...(group && { group }) });
  LEXED.push(type);
  return type;
}

function derived(name: string, label: string): TokenType {
  const type = createToken({ name, label, pattern: Lexer.NA });
  DERIVED.push(type);
  return type;
}

/** `#= … =#`, which nests. */
function blockComment(text: string, offset: number): [string] | null {
  if (!text.startsWith("#=", offset)) return null;
  const marks = /#=|=#/g;
  marks.lastIndex = offset;
  let depth = 0;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === "#=" ? 1 : -1;
    if (depth === 0) return [text.slice(offset, marks.lastIndex)];
  }
  return null;
}

const NAME_START = String.raw`(?![$\uFFFC\uFFFD\u2190-\u21FF¦])[\p{L}\p{Nl}\p{Sc}\p{So}_∂∅∆∇∎∏∐∑∞∟∫-∳⊤⊥⁺-⁾₊-₎]`;
const NAME_PART = String.raw`${NAME_START}|(?![\^\x60])[\p{M}\p{Nd}\p{No}\p{Pc}\p{Sk}′-‷⁗]|!(?!=)`;
export const NAME = `${NAME_START}(?:${NAME_PART})*`;
const DIGITS = String.raw`\d+(?:_\d+)*`;
const HEX = String.raw`[\da-fA-F]+(?:_[\da-fA-F]+)*`;

export const NUMBER_PATTERN = [
  String.raw`0x${HEX}(?:(?:\.(?:${HEX})?)?[pP][+\-]?\d+)?`,
  "0b[01]+(?:_[01]+)*",
  "0o[0-7]+(?:_[0-7]+)*",
  String.raw`(?:${DIGITS}(?:\.(?!\.)(?:${DIGITS})?)?|\.${DIGITS})(?:[eEf][+\-]?\d+)?`,
].join("|");

lexed("Blank", "white space", /[\t\f\v\p{Zs}\uFEFF]+/u, Lexer.SKIPPED);
export const Newline = lexed("Newline", "the end of the line", /\n/);
lexed("BlockComment", "a comment", blockComment, Lexer.SKIPPED);
export const OpenComment = lexed("OpenComment", "a comment", /#=[^]*/);
lexed("Comment", "a comment", /#[^\n]*/, Lexer.SKIPPED);
export const Text = lexed("Text", "a string", /"""(?:[^\\]|\\[^])*?"""|"(?!"")(?:[^"\\]|\\[^])*"/);
export const OpenText = lexed("OpenText", "a string", /"[^\n]*/);
export const Numeral = lexed("Numeral", "a number", new RegExp(NUMBER_PATTERN));
export const Identifier = lexed("Identifier", "a name", new RegExp(NAME, "u"));
export const MacroName = lexed("MacroName", "a macro", new RegExp(`@(?:\\.|${NAME})`, "u"));
export const Ellipsis = lexed("Ellipsis", "`...`", /\.\.\./);
export const Foreign = lexed("Foreign", "an operator", /\.?(?:<\||\/\/|=>|>:|\*\*|\+\+|∘)|\.\./);
export const Pipe = lexed("Pipe", "`|>`", /\.?\|>/);
export const Arrow = lexed("Arrow", "`->`", /->/);
export const Equals = lexed("Equals", "`=`", /=(?!=)/);
export const Update = lexed("Update", "an assignment", /\.?(?:[-+*/^÷%&|⊻]|<<|>>>?)=|\.=(?!=)/);
export const Or = lexed("Or", "`||`", /\.?\|\|/);
export const And = lexed("And", "`&&`", /\.?&&/);
export const Shift = lexed("Shift", "an operator", /\.?(?:<<|>>>?)/);
export const Compare = lexed("Compare", "an operator", /<:|\.?(?:[=!]==|[=!<>]=|[<>≤≥≠])/);
export const Plus = lexed("Plus", "an operator", /\.?[-+|⊻]/);
export const Times = lexed("Times", "an operator", /\.?[*/÷%&\\]/);
export const Power = lexed("Power", "`^`", /\.?\^/);
export const Prefix = lexed("Prefix", "an operator", /\.?[!~√]/);
export const In = lexed("In", "`in`", /∈/);
export const DoubleColon = lexed("DoubleColon", "`::`", /::/);
export const Colon = lexed("Colon", "`:`", /:/);
export const Question = lexed("Question", "`?`", /\?/);
export const Quote = lexed("Quote", "`'`", /'/);
export const Dot = lexed("Dot", "`.`", /\./);
export const Comma = lexed("Comma", "`,`", /,/);
export const Semicolon = lexed("Semicolon", "`;`", /;/);
export const OpenParen = lexed("OpenParen", "`(`", /\(/);
export const CloseParen = lexed("CloseParen", "`)`", /\)/);
export const OpenBracket = lexed("OpenBracket", "`[`", /\[/);
export const CloseBracket = lexed("CloseBracket", "`]`", /\]/);
export const OpenBrace = lexed("OpenBrace", "`{`", /\{/);
export const CloseBrace = lexed("CloseBrace", "`}`", /\}/);
export const Dollar = lexed("Dollar", "`$`", /\$/);
/** Anything else, and any token that layout.ts has already reported. */
export const Invalid = lexed("Invalid", "a character", /[^]/);

export const CallParen = derived("CallParen", "`(`");
/** The `{` of `Vector{T}`. Its `}` becomes a `CloseParen`, so that one rule reads both kinds of list. */
export const TypeBrace = derived("TypeBrace", "`{`");
export const IndexBracket = derived("IndexBracket", "`[`");
/** Between the `2` and the `x` of `2x`. */
export const Juxtapose = derived("Juxtapose", "a product");
/** The space between two elements in a row of a matrix. */
export const Gap = derived("Gap", "a space");
/** The `:` of `? :`. */
export const Otherwise = derived("Otherwise", "`:`");
/** A `:` that stands for a whole axis. */
export const Whole = derived("Whole", "`:`");
export const SymbolMark = derived("SymbolMark", "`:`");
/** `end` or `begin` in an index. */
export const Bound = derived("Bound", "`end`");
export const Truth = derived("Truth", "`true` or `false`");
export const Jump = derived("Jump", "`break` or `continue`");
/** The `for` of a comprehension or generator, which no `end` closes. */
export const Over = derived("Over", "`for`");
/** The `if` of a generator. */
export const Filter = derived("Filter", "`if`");
export const Where = derived("Where", "`where`");
export const Let = derived("Let", "`let`");
export const Function = derived("Function", "`function`");
export const Struct = derived("Struct", "`struct`");
export const If = derived("If", "`if`");
export const ElseIf = derived("ElseIf", "`elseif`");
export const Else = derived("Else", "`else`");
export const For = derived("For", "`for`");
export const While = derived("While", "`while`");
export const Begin = derived("Begin", "`begin`");
export const Do = derived("Do", "`do`");
export const End = derived("End", "`end`");
export const Return = derived("Return", "`return`");
export const Const = derived("Const", "`const`");

export const KEYWORDS: ReadonlyMap<string, TokenType> = new Map(
  Object.entries({
    function: Function,
    struct: Struct,
    let: Let,
    if: If,
    elseif: ElseIf,
    else: Else,
    for: For,
    while: While,
    begin: Begin,
    do: Do,
    end: End,
    return: Return,
    const: Const,
    break: Jump,
    continue: Jump,
    true: Truth,
    false: Truth,
  }),
);

const FOLDED: Readonly<Record<string, string>> = { "\u00B5": "μ", "\u025B": "ε", "\u210F": "ħ", "\u2212": "-" };

/** Julia's foldings beyond NFC. Each swaps one UTF-16 unit for another, so offsets hold. */
export function fold(text: string): string {
  return text.replace(/[\u00B5\u025B\u210F\u2212]/g, (character) => FOLDED[character]);
}

/** A name from outside a source file, as the lexer would read it. */
export function canonicalName(name: string): string {
  return fold(name.normalize("NFC"));
}
