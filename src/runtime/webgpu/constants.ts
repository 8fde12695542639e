/** WebKit refuses a pipeline constant that the entry point does not use, so each pipeline gets only its own. */

/** Those of `constants` that the entry point names, itself or through any function that it calls. */
export function usedConstants(
  shader: string,
  entryPoint: string,
  constants: Readonly<Record<string, number>>,
): Record<string, number> {
  const declarations = shader.replace(/\/\/.*/g, "").split(/\b(?:fn|override) /);
  const byName = new Map(declarations.map((text) => [/\w*/.exec(text)?.[0], text]));
  const used = new Set([entryPoint]);
  for (const name of used) {
    // A name after a dot or before a colon is that of a member or a parameter.
    for (const word of byName.get(name)?.match(/(?<!\.)\b\w+\b(?!:)/g) ?? []) used.add(word);
  }
  return Object.fromEntries(Object.entries(constants).filter(([name]) => used.has(name)));
}
