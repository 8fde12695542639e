/**
 * Julia's white-space rules, applied to the token stream so that the grammar needs none of them. This pass drops the
 * line ends that do not count, tells `f(x)` from `[f (x)]` and `[a - b]` from `[a -b]`, marks products such as `2x`,
 * and matches brackets and blocks.
 */
import { createTokenInstance, type IToken, type TokenType } from "chevrotain";
import { LIMITS } from "../limits.js";
import { isWatchMacro } from "./ast.js";
import { FOREIGN_WORDS, foreignOperator, PACKAGES, strayCharacter, unsupported, type Complaint } from "./foreign.js";
import * as T from "./tokens.js";

export interface Problem extends Complaint {
  readonly token: IToken;
}

export interface Layout {
  /** Each token's payload is the number of brackets and blocks around it. */
  readonly tokens: IToken[];
  readonly problems: Problem[];
  /** Set where the structure is too broken to parse. */
  readonly fatal?: "unclosed" | "nesting";
}

/** Guesses at what a half-typed file will be. */
export interface Repairs {
  /** An operator at the end of a line does not take an assignment on the next one as its operand. */
  readonly endsUnfinishedLines?: boolean;
  /** A block closes where its indentation does. */
  readonly closesByIndent?: boolean;
}

interface Frame {
  readonly kind: "block" | "paren" | "bracket" | "brace";
  readonly opener?: IToken;
  /** Whether `end` means the last index here. */
  readonly inIndex: boolean;
  /** Whether spaces and line ends separate elements, as they do in brackets until a comma or `for`. */
  matrix: boolean;
  /** Whether spaces separate the arguments of a macro, as they do from `@show` to the end of its statement. */
  inMacro?: boolean;
  /** Each `?` that still waits for its `:`. */
  questions: number;
  generator: boolean;
}

const ENDS_OPERAND = new Set([
  ...[T.Identifier, T.Numeral, T.Text, T.Truth, T.Bound, T.Whole, T.Jump],
  ...[T.CloseParen, T.CloseBracket, T.End, T.Quote, T.Ellipsis, T.Invalid],
]);
const STARTS_OPERAND = new Set([
  T.Identifier,
  T.Numeral,
  T.Text,
  T.OpenParen,
  T.OpenBracket,
  T.Prefix,
  T.MacroName,
  T.Dollar,
]);
const OPERATORS = new Set([T.Plus, T.Times, T.Shift, T.Power, T.Compare, T.Prefix]);
const CONTINUES_LINE = new Set([
  ...OPERATORS,
  ...[T.And, T.Or, T.Equals, T.Update, T.Arrow, T.Comma, T.Question, T.Otherwise, T.DoubleColon, T.In, T.Pipe],
]);
const ENDS_EXPRESSION = new Set([T.Comma, T.CloseParen, T.CloseBracket, T.Semicolon, T.Newline]);
const OPENS_BLOCK = new Set([T.Function, T.Struct, T.If, T.For, T.While, T.Begin, T.Do, T.Let]);

export function endOf(token: IToken): number {
  return token.startOffset + token.image.length;
}

function touching(left: IToken | undefined, right: IToken | undefined): boolean {
  return (
    left !== undefined && right !== undefined && right.tokenType !== T.Newline && endOf(left) === right.startOffset
  );
}

class LayoutPass {
  readonly tokens: IToken[] = [];
  readonly problems: Problem[] = [];
  /** The bracket that turned out to have no partner. */
  unclosed?: IToken;
  private readonly frames: Frame[] = [{ kind: "block", inIndex: false, matrix: false, questions: 0, generator: false }];
  /** The first block whose `end` stands left of it: where an `end` is missing, it is most likely this one's. */
  private outdented?: IToken;
  private at = 0;
  private readonly input: readonly IToken[];
  private readonly text: string;
  /** Brackets that an earlier try found unclosed. They are dropped, so that the lines after them still parse. */
  private readonly dropped: ReadonlySet<IToken>;

  private readonly repairs: Repairs;

  constructor(input: readonly IToken[], text: string, dropped: ReadonlySet<IToken>, repairs: Repairs) {
    this.repairs = repairs;
    this.input = input;
    this.text = text;
    this.dropped = dropped;
  }

  run(): Layout {
    const { tokens, problems } = this;
    for (; this.at < this.input.length && !this.unclosed; this.at++) {
      const token = this.input[this.at];
      if (this.repairs.closesByIndent) this.closeOutdented(token);
      this.place(token);
      if (this.frames.length > LIMITS.nesting + 1) return { tokens, problems, fatal: "nesting" };
    }
    if (this.repairs.closesByIndent && !this.unclosed) this.closeOutdented(undefined);
    const { kind, opener } = this.frame;
    if (!opener || this.unclosed) return { tokens, problems };
    if (kind !== "block") this.unclosed = opener;
    const token = this.outdented ?? opener;
    problems.push({ code: "syntax", message: `this \`${token.image}\` has no \`end\``, token });
    return { tokens, problems, fatal: "unclosed" };
  }

  private get frame(): Frame {
    return this.frames[this.frames.length - 1];
  }

  private get previous(): IToken | undefined {
    return this.tokens.at(-1);
  }

  private get next(): IToken | undefined {
    return this.input[this.at + 1];
  }

  private get afterOperand(): boolean {
    return this.previous !== undefined && ENDS_OPERAND.has(this.previous.tokenType);
  }

  private emit(type: TokenType, token: IToken, image: string = token.image): void {
    const made = createTokenInstance(type, image, token.startOffset, NaN, NaN, NaN, NaN, NaN);
    made.payload = this.frames.length - 1;
    this.tokens.push(made);
  }

  private reject(token: IToken, complaint: Complaint): void {
    this.problems.push({ ...complaint, token });
    this.emit(T.Invalid, token);
  }

  private open(kind: Frame["kind"], opener: IToken, inIndex: boolean): void {
    this.frames.push({ kind, opener, inIndex, matrix: kind === "bracket", questions: 0, generator: false });
  }

  private place(token: IToken): void {
    const type = token.tokenType;
    if (type === T.Newline) return this.lineEnd(token);
    if (this.dropped.has(token)) {
      return this.reject(token, { code: "syntax", message: `this \`${token.image}\` is never closed` });
    }
    if (this.afterOperand) this.separate(token);
    if (type === T.Identifier) return this.word(token);
    if (type === T.Colon) return this.colon(token);
    if (type === T.OpenParen || type === T.OpenBracket) return this.opener(token);
    if (type === T.CloseParen) return this.closer(token, "paren");
    if (type === T.CloseBracket) return this.closer(token, "bracket");
    if (type === T.OpenBrace) return this.brace(token);
    if (type === T.CloseBrace) return this.closer(token, "brace");
    if (OPERATORS.has(type)) return this.operator(token);
    const complaint = this.complaintAbout(token);
    if (complaint) return this.reject(token, complaint);
    if (type === T.Comma) this.frame.matrix = false;
    if (type === T.Semicolon) this.frame.inMacro = false;
    if (type === T.MacroName && isWatchMacro(token.image.slice(1)) && !touching(token, this.next))
      this.frame.inMacro = true;
    if (type === T.Question) this.frame.questions++;
    this.emit(type, token);
  }

  private complaintAbout(token: IToken): Complaint | undefined {
    const { tokenType: type, image } = token;
    if (type === T.Invalid) return strayCharacter(image);
    if (type === T.Foreign) return foreignOperator(image);
    if (type === T.OpenText) return { code: "syntax", message: "this string is never closed" };
    if (type === T.OpenComment) return { code: "syntax", message: "this comment is never closed", help: "add `=#`" };
    if (type === T.Quote && !(this.afterOperand && touching(this.previous, token))) {
      return unsupported("a character literal", "a transpose, `A'`, takes no space before it");
    }
    if (type === T.Question && (touching(this.previous, token) || touching(token, this.next))) {
      return { code: "syntax", message: "`?` needs a space on each side", help: "write `condition ? a : b`" };
    }
    const next = touching(token, this.next) ? this.next : undefined;
    if (type !== T.Numeral || !next) return undefined;
    if (image.endsWith(".") && (OPERATORS.has(next.tokenType) || STARTS_OPERAND.has(next.tokenType))) {
      const help = `put a space before the dot of an operator, or write \`${image}0\``;
      return { code: "syntax", message: `\`${image}${next.image}\` is ambiguous`, help };
    }
    const malformed =
      next.tokenType === T.Numeral || (next.tokenType === T.Identifier && /^0[xbo]/.test(image + next.image));
    return malformed ? { code: "syntax", message: `\`${image}${next.image}\` is not a number` } : undefined;
  }

  private lineEnd(token: IToken): void {
    const { frame, previous, next } = this;
    const isUnfinished =
      this.repairs.endsUnfinishedLines &&
      frame.kind === "block" &&
      previous &&
      OPERATORS.has(previous.tokenType) &&
      this.isStatementNext();
    if (previous && CONTINUES_LINE.has(previous.tokenType) && !isUnfinished) return;
    if (frame.kind === "block") {
      frame.questions = 0;
      frame.inMacro = false;
      this.emit(T.Newline, token);
    } else if (frame.matrix && this.afterOperand && next && !ENDS_EXPRESSION.has(next.tokenType)) {
      if (next.image !== "for") this.emit(T.Semicolon, token);
    }
  }

  /** Whether the next line is a loop, a `return`, or an assignment outside any brackets. */
  private isStatementNext(): boolean {
    for (let [at, depth] = [this.at + 1, 0]; at < this.input.length && depth >= 0; at++) {
      const { tokenType: type, image } = this.input[at];
      if (type === T.Newline) break;
      depth += Number(/^[([{]$/.test(image)) - Number(/^[)\]}]$/.test(image));
      if (depth === 0 && (type === T.Equals || type === T.Update)) return true;
    }
    return /^(for|while|return)$/.test(this.next?.image ?? "");
  }

  /** Marks a product or a new matrix element where one operand follows another. */
  private separate(token: IToken): void {
    const { previous, frame } = this;
    const type = token.tokenType;
    if (["for", "do", "in", "isa", "if", "where"].includes(token.image)) return;
    if (touching(previous, token)) {
      const isName = (type === T.Identifier && !T.KEYWORDS.has(token.image)) || token.image === "√";
      const afterNumber = previous?.tokenType === T.Numeral;
      const afterCloser = [T.CloseParen, T.CloseBracket, T.Quote].some((closer) => closer === previous?.tokenType);
      const lastIndex = afterNumber && frame.inIndex && token.image === "end";
      if ((isName && (afterNumber || afterCloser)) || (afterNumber && type === T.OpenParen) || lastIndex) {
        this.emit(T.Juxtapose, token, "");
      }
    } else if ((frame.matrix || (frame.inMacro && !/^(end|else|elseif)$/.test(token.image))) && frame.questions === 0) {
      const signed = /^\.?[-+]$|^:$/.test(token.image) && touching(token, this.next);
      if (signed || STARTS_OPERAND.has(type)) this.emit(T.Gap, token, "");
    }
  }

  private word(token: IToken): void {
    const { frame, previous, afterOperand } = this;
    const word = token.image;
    if (previous?.tokenType === T.SymbolMark || previous?.tokenType === T.Dot) return this.emit(T.Identifier, token);
    if (afterOperand && word === "in") return this.emit(T.In, token);
    if (afterOperand && word === "isa") return this.emit(T.Compare, token);
    if (afterOperand && word === "where") return this.emit(T.Where, token);
    if (word === "using") return this.using(token);
    // `Base.@kwdef` is `@kwdef`, and `Printf.@printf` is `@printf`.
    if (
      (word === "Base" || word === "Printf") &&
      this.next?.tokenType === T.Dot &&
      this.input[this.at + 2]?.tokenType === T.MacroName
    )
      return void this.at++;
    const pair = `${word} ${this.next?.image}`;
    if (pair === "mutable struct") {
      const help = "use `struct`: its arrays can be updated, and a new number needs a new struct";
      return this.reject(token, unsupported("`mutable struct`", help));
    }
    if (pair === "abstract type") {
      this.at++;
      this.emit(T.Struct, token);
      return this.open("block", token, false);
    }
    const foreign = FOREIGN_WORDS.get(word);
    if (foreign || pair === "primitive type") {
      this.reject(token, unsupported(`\`${foreign ? word : pair}\``, foreign?.help));
      if (foreign?.opensBlock ?? true) this.open("block", token, false);
      return;
    }
    const type = T.KEYWORDS.get(word) ?? T.Identifier;
    if ((type === T.End || type === T.Begin) && frame.inIndex) return this.emit(T.Bound, token);
    if (type === T.End) return this.closer(token, "block");
    if (type === T.For && frame.kind !== "block" && afterOperand) {
      if (frame.generator) return this.reject(token, unsupported("a second `for`", "write `for i in a, j in b`"));
      [frame.matrix, frame.generator] = [false, true];
      return this.emit(T.Over, token);
    }
    if (type === T.If && frame.generator && afterOperand) return this.emit(T.Filter, token);
    this.emit(type, token);
    if (OPENS_BLOCK.has(type)) this.open("block", token, false);
  }

  /** Drops `using A, B` or `using A: f, g`. */
  private using(token: IToken): void {
    let listsPackages = true;
    for (let last = token; this.next; last = this.input[++this.at]) {
      const { tokenType: type, image } = this.next;
      if (type === T.Semicolon || (type === T.Newline && last.tokenType !== T.Comma)) return;
      if (type === T.Colon) listsPackages = false;
      if (listsPackages && type === T.Identifier && !PACKAGES.includes(image)) {
        const help = `\`using\` takes ${PACKAGES.join(", ")}; share your own code with \`include("file.stc")\``;
        this.problems.push({ ...unsupported(`the package \`${image}\``, help), token: this.next });
      }
    }
  }

  /** Reads what follows the colon in `Base.:+` or `Base.:(==)` as a name. */
  private quotedName(): void {
    const isBracketed = this.next?.tokenType === T.OpenParen;
    const name = this.input[this.at + (isBracketed ? 2 : 1)];
    this.at += isBracketed ? 3 : 1;
    // Its end is the bracket's, so that the parameters touch it.
    if (name) this.emit(T.Identifier, { ...name, startOffset: name.startOffset + Number(isBracketed) });
  }

  private brace(token: IToken): void {
    const follows = this.previous?.tokenType;
    const isApplied = touching(this.previous, token) && (this.afterOperand || follows === T.MacroName);
    if (isApplied || follows === T.Where) this.emit(T.TypeBrace, token);
    else this.reject(token, unsupported("a list in `{…}`", "an array takes `[…]`, and `end` closes a block"));
    this.open("brace", token, false);
  }

  private colon(token: IToken): void {
    const { frame, next } = this;
    if (this.previous?.tokenType === T.Dot) return this.quotedName();
    if (!this.afterOperand) {
      const isSymbol = next?.tokenType === T.Identifier && touching(token, next);
      return this.emit(isSymbol ? T.SymbolMark : T.Whole, token);
    }
    if (frame.questions === 0 || touching(this.previous, token)) return this.emit(T.Colon, token);
    frame.questions--;
    this.emit(T.Otherwise, token);
  }

  private operator(token: IToken): void {
    if (this.afterOperand) return this.emit(token.tokenType, token);
    const { next } = this;
    const isPrefix = token.tokenType === T.Prefix || /[-+]|<:/.test(token.image);
    const called = !isPrefix && next?.tokenType === T.OpenParen && touching(token, next);
    const isValue = !token.image.startsWith(".") && (called || !next || ENDS_EXPRESSION.has(next.tokenType));
    this.emit(isValue ? T.Identifier : isPrefix ? T.Prefix : token.tokenType, token);
  }

  private opener(token: IToken): void {
    const before = touching(this.previous, token) ? this.previous?.tokenType : undefined;
    const applied = before !== undefined && (this.afterOperand || before === T.Dot || before === T.MacroName);
    if (token.tokenType === T.OpenParen) {
      this.emit(applied ? T.CallParen : T.OpenParen, token);
      this.open("paren", token, this.frame.inIndex);
    } else {
      this.emit(applied ? T.IndexBracket : T.OpenBracket, token);
      this.open("bracket", token, applied || this.frame.inIndex);
    }
  }

  private closer(token: IToken, kind: Frame["kind"]): void {
    const { kind: open, opener } = this.frame;
    if (!opener || (open === "block" && kind !== "block")) {
      return this.reject(token, { code: "syntax", message: `this \`${token.image}\` closes nothing` });
    }
    if (open !== kind) {
      this.unclosed = opener;
      return;
    }
    if (kind === "block" && this.indentOf(token) < this.indentOf(opener)) this.outdented ??= opener;
    this.frames.pop();
    this.emit(kind === "block" ? T.End : kind === "bracket" ? T.CloseBracket : T.CloseParen, token);
  }

  /** Ends the blocks that `token` stands outside of, if it starts a line. The end of the text is outside all. */
  private closeOutdented(token: IToken | undefined): void {
    if (token && (token.tokenType === T.Newline || this.input[this.at - 1]?.tokenType !== T.Newline)) return;
    const indent = token ? this.indentOf(token) + Number(/^(end|else|elseif)$/.test(token.image)) : -1;
    const at = { startOffset: token ? token.startOffset - this.indentOf(token) : this.text.length } as IToken;
    while (this.frame.kind === "block" && this.frame.opener && indent <= this.indentOf(this.frame.opener)) {
      this.emit(T.Newline, at, "");
      this.frames.pop();
      this.emit(T.End, at, "");
      this.emit(T.Newline, at, "");
    }
  }

  private indentOf({ startOffset }: IToken): number {
    const before = this.text.slice(Math.max(0, startOffset - 200), startOffset);
    const line = before.slice(before.lastIndexOf("\n") + 1);
    return line.length - line.trimStart().length;
  }
}

export function layOut(input: readonly IToken[], text: string, repairs: Repairs = {}): Layout {
  const dropped = new Set<IToken>();
  for (;;) {
    const pass = new LayoutPass(input, text, dropped, repairs);
    const layout = pass.run();
    if (!pass.unclosed) return layout;
    if (dropped.size === LIMITS.errors) return { ...layout, fatal: "unclosed" };
    dropped.add(pass.unclosed);
  }
}
