/** What the syntax of a file shows, however much of it is broken: its names, their scopes, and what each means. */
import type { IToken } from "chevrotain";
import type { Span } from "../../diagnostics/source.js";
import {
  definitionsIn,
  definitionsSeenBy,
  loadProgram,
  visibleFrom,
  type Definition,
  type Module,
  type SourceOptions,
} from "../../lower/modules.js";
import { resolveNames } from "../../lower/names/resolve.js";
import type { Binding, Region, Resolution, Use } from "../../lower/names/resolve.js";
import { endOf } from "../../parser/layout.js";
import { tokensOf } from "../../parser/parse.js";
import * as T from "../../parser/tokens.js";
import { libraryDefinitions } from "./library.js";
import { SavedText, type Extent } from "./positions.js";

/** A local variable, or else the definitions at the top level of the program or of the prelude. There may be neither. */
export interface Meaning {
  readonly binding?: Binding;
  readonly definitions: readonly Definition[];
}

/** Whether a cursor is in an extent, or at either end. */
export const touches = ({ start, end }: Extent, offset: number): boolean => start <= offset && offset <= end;

export class Outline {
  readonly text: SavedText;
  readonly module: Module;
  readonly names: Resolution;
  readonly tokens: readonly IToken[];
  private readonly included = new Map<string, string | undefined>();

  constructor(saved: string, options: SourceOptions) {
    const read = (path: string): string | undefined => this.included.set(path, options.read?.(path)).get(path);
    this.text = new SavedText(saved);
    this.module = loadProgram(saved, { ...options, read }, true).entry;
    this.names = resolveNames(this.module);
    this.tokens = tokensOf(this.module.source.text);
  }

  /** This file or an included one, as it is saved. */
  textOf({ source }: Span): SavedText {
    return source === this.module.source ? this.text : new SavedText(this.included.get(source.path) ?? "");
  }

  regionAt(offset: number): Region {
    const around = this.names.regions.filter(({ span }) => touches(span, offset));
    const length = ({ span }: Region): number => span.end - span.start;
    return around.reduce((inner, region) => (length(region) <= length(inner) ? region : inner));
  }

  /** The position in `tokens` of the word at a cursor, or -1. */
  wordAt(offset: number): number {
    return this.tokens.findIndex(
      (token) => token.tokenType === T.Identifier && touches({ start: token.startOffset, end: endOf(token) }, offset),
    );
  }

  /** The name at a cursor. In a statement that does not parse, it is taken to be a variable of the block around it. */
  useAt(offset: number): Use | undefined {
    const { source } = this.module;
    const parsed = this.names.uses.filter(({ name }) => touches(name.span, offset));
    if (parsed.length > 0) return parsed.find(({ name }) => offset < name.span.end) ?? parsed[0];
    const at = this.wordAt(offset);
    if (at < 0 || this.tokens[at - 1]?.tokenType === T.Dot || this.isKeywordArgument(offset)) return undefined;
    const token = this.tokens[at];
    const span = { source, start: token.startOffset, end: endOf(token) };
    return { name: { kind: "name", name: token.image, span }, region: this.regionAt(offset) };
  }

  meaningOf(name: string, region?: Region): Meaning {
    const binding = region?.find(name);
    if (binding) return { binding, definitions: [] };
    const own = region ? definitionsSeenBy(this.module, name) : [];
    return { definitions: own.length > 0 ? own : libraryDefinitions(name) };
  }

  /** Those that this file sees. */
  structs(): Definition[] {
    return visibleFrom(this.module)
      .flatMap(definitionsIn)
      .filter(({ expr }) => expr.kind === "struct");
  }

  meaningOfUse({ name, region, isQualified }: Use): Meaning {
    return this.meaningOf(name.name, isQualified ? undefined : region);
  }

  /** Whether the cursor is on the `a` of `f(a = 1)` or of `(a = 1, b = 2)`. */
  private isKeywordArgument(offset: number): boolean {
    return this.names.expressions.some((expr) =>
      expr.kind === "call"
        ? expr.keywords.some((it) => it.kind === "assignment" && touches(it.target.span, offset))
        : expr.kind === "record" && expr.entries.some(({ name }) => name && touches(name.span, offset)),
    );
  }
}
