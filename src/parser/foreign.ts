/** Messages for text that is not in the language: other Julia, other languages' habits, and word processors' marks. */

export interface Complaint {
  readonly code: "syntax" | "unsupported";
  readonly message: string;
  readonly help?: string;
}

export function unsupported(construct: string, help?: string): Complaint {
  return { code: "unsupported", message: `${construct} is not part of the language`, help };
}

/** The packages that `using` accepts. It has no effect, since the prelude has all that the language takes from them. */
export const PACKAGES: readonly string[] = ["LinearAlgebra", "Statistics", "Printf", "SpecialFunctions"];

/** Julia's other reserved words. */
export const FOREIGN_WORDS: ReadonlyMap<string, { readonly opensBlock: boolean; readonly help?: string }> = new Map(
  Object.entries({
    try: { opensBlock: true, help: "a failure always ends the call" },
    quote: { opensBlock: true },
    macro: { opensBlock: true, help: "use a function: every call is inlined" },
    module: { opensBlock: true, help: 'share code with `include("file.stc")`' },
    baremodule: { opensBlock: true },
    import: {
      opensBlock: false,
      help: 'share code with `include("file.stc")`; define an operator as `Base.:+(a::T, b::T)`',
    },
    export: { opensBlock: false, help: "a file sees every name of the files that it includes" },
    global: { opensBlock: false, help: "pass the value as an argument, or make it a `const`" },
    local: { opensBlock: false, help: "a variable assigned in a function is local already" },
  }),
);

const OPERATOR_HELP: Readonly<Record<string, string>> = {
  "//": "divide with `/` or `÷`; a comment starts with `#`",
  "**": "a power is written `^`",
  "++": "write `x += 1`",
  "∘": "write `x -> f(g(x))`",
  "..": "a range is written `a:b`",
};

export function foreignOperator(text: string): Complaint {
  return unsupported(`the operator \`${text}\``, OPERATOR_HELP[text.replace(/^\.(?!\.)/, "")]);
}

const CHARACTER_HELP: readonly (readonly [RegExp, string])[] = [
  [/[\uFFFD\0]/, "the file is not UTF-8 text; save it as UTF-8"],
  [/[“”„]/, 'a string takes straight quotes, `"`'],
  [/[‘’]/, "a transpose takes the straight apostrophe, `'`"],
  [/[‐‑‒–—]/, "a minus sign is `-`"],
  [/×/, "a product is written `*`, and a cross product `cross(a, b)`"],
  [/[·⋅]/, "a product is written `*`, and a dot product `dot(a, b)`"],
  [/∗/, "a product is written `*`"],
  [/…/, "write three dots, `...`"],
  [/[\p{Cf}\p{Cc}\p{Zl}\p{Zp}]/u, "it is invisible; delete it"],
];

export function strayCharacter(character: string): Complaint {
  const number = `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
  const plain = character.normalize("NFKC");
  const help = CHARACTER_HELP.find(([pattern]) => pattern.test(character))?.[1];
  return {
    code: "syntax",
    message: `unexpected character ${/[\p{C}\p{Z}\uFFFD]/u.test(character) ? number : `\`${character}\` (${number})`}`,
    help: help ?? (plain === character ? undefined : `did you mean \`${plain}\`?`),
  };
}
