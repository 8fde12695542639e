/** Takes from a library the top-level declarations that some code uses. It serves TypeScript and WGSL alike. */

const DECLARED =
  /^(?:export )?(?:async )?(?:@.*\) )?(?:function|const|class|interface|type|fn|alias|struct|override|var(?:<[^>]*>)?) (\w+)/;

interface Declaration {
  readonly text: string;
  readonly uses: readonly string[];
}

export function wordsIn(code: string): string[] {
  return code.replace(/\/\*[^]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"/g, "").match(/(?<!\w|[^.]\.)[A-Za-z_]\w*/g) ?? [];
}

export class Library {
  private readonly declarations = new Map<string, Declaration>();

  /** A later source replaces what an earlier one declares. */
  constructor(...sources: string[]) {
    for (const source of sources) {
      const text = source.replaceAll("\r\n", "\n").replace(/^import [^;]*;\n/gm, "");
      // A declaration starts in the first column, and takes the comment directly above it.
      for (const [, comment, code] of text.matchAll(
        /^((?:(?:\/\/|\/\*\*| \*).*\n)*)([@a-z].*\n(?:\n*[ })\]>].*\n)*)/gm,
      )) {
        const name = DECLARED.exec(code)?.[1];
        if (name) this.declarations.set(name, { text: comment + code.replace(/^export /, ""), uses: wordsIn(code) });
      }
    }
  }

  get names(): string[] {
    return [...this.declarations.keys()];
  }

  /** The names that `code` needs, directly or not, in the library's order. */
  neededBy(code: string): string[] {
    const needed = new Set(wordsIn(code).filter((word) => this.declarations.has(word)));
    for (const name of needed)
      for (const word of this.declarations.get(name)?.uses ?? []) if (this.declarations.has(word)) needed.add(word);
    return this.names.filter((name) => needed.has(name));
  }

  textFor(code: string): string {
    return this.neededBy(code)
      .map((name) => this.declarations.get(name)?.text)
      .join("\n");
  }
}
