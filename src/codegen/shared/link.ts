/** Copies into a generated file the library declarations that its code uses, so that the file stands alone. */

/** One top-level declaration, as a parser found it. */
export interface Declaration {
  readonly name: string;
  /** Its source, with the comment above it. */
  readonly text: string;
  /** The identifiers that it refers to. */
  readonly uses: readonly string[];
}

/** A comment, a string, a member such as `.length`, or a word. Only the word is captured. */
const TOKEN = /\/\*[^]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"|\.{3}|\.\w+|(\w+)/g;

/** The identifiers in code that a printer of ours wrote. Such code has no other kind of string or comment. */
export function identifiersIn(code: string): Set<string> {
  const found = new Set<string>();
  for (let match; (match = TOKEN.exec(code));) if (match[1]) found.add(match[1]);
  return found;
}

export class Library {
  private readonly declarations = new Map<string, Declaration>();

  /** Each of `replacements` takes the place of the declaration with its name. Any other repeated name is refused. */
  constructor(declarations: readonly Declaration[], replacements: readonly Declaration[] = []) {
    for (const declaration of declarations) {
      if (this.declarations.has(declaration.name)) throw new Error(`the library declares ${declaration.name} twice`);
      this.declarations.set(declaration.name, declaration);
    }
    const replaceable = new Set(this.declarations.keys());
    for (const replacement of replacements) {
      if (!replaceable.delete(replacement.name)) throw new Error(`the library has no ${replacement.name} to replace`);
      this.declarations.set(replacement.name, replacement);
    }
  }

  get names(): string[] {
    return [...this.declarations.keys()];
  }

  /** The declarations that these identifiers need, directly or not, in the library's order. */
  neededBy(identifiers: Iterable<string>): Declaration[] {
    const needed = new Set(identifiers);
    for (const name of needed) for (const used of this.declarations.get(name)?.uses ?? []) needed.add(used);
    return [...this.declarations.values()].filter(({ name }) => needed.has(name));
  }

  textFor(identifiers: Iterable<string>): string {
    return this.neededBy(identifiers)
      .map(({ text }) => text)
      .join("\n");
  }
}
