/**
 * Parses the module scope of a WGSL file. The inside of a declaration is read only for its brackets and identifiers.
 *
 *     module      = declaration*
 *     declaration = attribute* keyword template? name tokens (";" | "}")
 *     attribute   = "@" name ("(" tokens ")")?
 */
import { createToken, Lexer, type IToken } from "chevrotain";
import type { Declaration } from "../shared/link.js";

const Space = createToken({ name: "Space", pattern: /\s+/, group: Lexer.SKIPPED });
const Comment = createToken({ name: "Comment", pattern: /\/\/.*|\/\*[^]*?\*\//, group: Lexer.SKIPPED });
const Name = createToken({ name: "Name", pattern: /[A-Za-z_]\w*/ });
const NumberOrMember = createToken({ name: "NumberOrMember", pattern: /[\d.]\w*/ });
const Punctuation = createToken({ name: "Punctuation", pattern: /[-+*/%&|^~!=<>,:;@()[\]{}]/ });

const lexer = new Lexer([Space, Comment, Name, NumberOrMember, Punctuation], { positionTracking: "onlyOffset" });

/** The token that ends each kind of declaration. */
const ENDS: Readonly<Record<string, string>> = {
  fn: "}",
  struct: "}",
  alias: ";",
  const: ";",
  override: ";",
  var: ";",
};

const CLOSING: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}" };

export interface WgslDeclaration extends Declaration {
  readonly keyword: string;
}

class Parser {
  private readonly source: string;
  private readonly tokens: readonly IToken[];
  private position = 0;

  constructor(source: string) {
    const { tokens, errors } = lexer.tokenize(source);
    if (errors.length > 0) throw new Error(`invalid WGSL: ${errors[0].message}`);
    this.source = source;
    this.tokens = tokens;
  }

  module(): WgslDeclaration[] {
    const declarations: WgslDeclaration[] = [];
    while (this.position < this.tokens.length) declarations.push(this.declaration());
    return declarations;
  }

  private declaration(): WgslDeclaration {
    const first = this.position;
    const previousEnd = this.endOfLastToken();
    while (this.accept("@")) {
      this.take();
      if (this.accept("(")) this.skipPast(")");
    }
    const keyword = this.take().image;
    if (!Object.hasOwn(ENDS, keyword)) throw new Error(`invalid WGSL: no declaration starts with \`${keyword}\``);
    if (this.accept("<")) this.skipPast(">");
    const name = this.take().image;
    this.skipPast(ENDS[keyword]);

    const start = this.tokens[first].startOffset;
    // It takes the comments directly above it, and not those that a blank line sets apart.
    const comments = this.source.slice(previousEnd, start).split("\n\n").at(-1)?.trimStart();
    const names = this.tokens.slice(first, this.position).filter(({ tokenType }) => tokenType === Name);
    const text = `${comments}${this.source.slice(start, this.endOfLastToken())}\n`;
    return { keyword, name, text, uses: [...new Set(names.map(({ image }) => image))] };
  }

  /** Moves past the next `end` that is outside all brackets, or that closes the outermost. */
  private skipPast(end: string): void {
    const open: string[] = [];
    for (;;) {
      const { image } = this.take();
      if (Object.hasOwn(CLOSING, image)) open.push(CLOSING[image]);
      else if (image === open.at(-1)) open.pop();
      else if (")]}".includes(image) && (image !== end || open.length > 0))
        throw new Error(`invalid WGSL: \`${image}\` closes no bracket`);
      if (image === end && open.length === 0) return;
    }
  }

  private take(): IToken {
    if (this.position === this.tokens.length) throw new Error("invalid WGSL: the text ends inside a declaration");
    return this.tokens[this.position++];
  }

  private accept(image: string): boolean {
    const isNext = this.tokens[this.position]?.image === image;
    if (isNext) this.position++;
    return isNext;
  }

  private endOfLastToken(): number {
    const token = this.tokens[this.position - 1];
    return token ? token.startOffset + token.image.length : 0;
  }
}

export function parseWgsl(source: string): WgslDeclaration[] {
  return new Parser(source.replaceAll("\r\n", "\n")).module();
}
