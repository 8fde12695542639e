/** The shaders and manifests as constants of the GPU module, which goes into bundles: no comments, and nothing twice. */
import type { GpuProgram } from "../../runtime/webgpu/load.js";

function escaped(text: string): string {
  return text.replace(/[\\`]|\$\{|<\//g, (mark) => (mark === "</" ? "<\\/" : `\\${mark}`));
}

function templateLiteral(text: string): string {
  return `\`${escaped(text)}\``;
}

/** A name, with the `let` or `var` that declares it or the dot that makes it a member. */
const NAME = /(let |var |\.)?([\w\u0080-\uffff]+)/g;

/** An entry point without indentation, and with short names for its variables. No other name starts with `_`. */
function minified(entryPoint: string): string {
  const names = new Map<string, string>();
  const renamed = entryPoint.replace(NAME, (whole, before: string | undefined, name: string) => {
    if (before === ".") return whole;
    if (before === undefined) return names.get(name) ?? whole;
    if (!names.has(name)) names.set(name, `_${names.size.toString(36)}`);
    return before + names.get(name);
  });
  return renamed.replace(/\n +/g, "\n").replaceAll(" = ", "=").replaceAll(", ", ",");
}

/** What stands between blank lines. A user's text is only ever in a comment that runs to the end of its line. */
function declarationsOf(shader: string): string[] {
  const code = shader.replace(/^\/\/.*\n| \/\/.*| \/\* [\w.+-]+ \*\//gm, "");
  return code
    .split(/\n\n+/)
    .map((part) => part.trim())
    .filter(Boolean);
}

/** Shaders longer than this, in characters, are abbreviated. */
const LONG_SHADERS = 50_000;

/** What stands between two variables of a minified entry point. */
const PHRASE = /(?<=\b_[0-9a-z]+\b)(?:(?!\b_[0-9a-z]).){4,}(?=\b_[0-9a-z])/gs;

/** The phrases that these entry points repeat, with the commonest first, since it gets the shortest number. */
function repeatedPhrases(entryPoints: readonly string[]): string[] {
  if (entryPoints.reduce((length, code) => length + code.length, 0) <= LONG_SHADERS) return [];
  const counts = new Map<string, number>();
  for (const code of entryPoints)
    for (const phrase of code.match(PHRASE) ?? []) counts.set(phrase, (counts.get(phrase) ?? 0) + 1);
  const repeated = [...counts].filter(([, count]) => count > 2);
  return repeated.sort((a, b) => b[1] - a[1]).map(([phrase]) => phrase);
}

/** In the module, this puts the phrases back. WGSL has no `#`. */
const EXPAND = `const expanded = (code: string): string => code.replace(/#([0-9a-z]+)/g, (_, k: string) => PHRASES[parseInt(k, 36)]);`;

/** A second program's constants start with `SOFTWARE_`. */
export function embeddedPrograms(programs: readonly Omit<GpuProgram, "operations">[]): string {
  const { selfTestShader, manifest } = programs[0];
  const shaders = programs.map(({ shader }) =>
    declarationsOf(shader).map((part) => (part.startsWith("@compute") ? minified(part) : part)),
  );
  const tested = selfTestShader ? declarationsOf(selfTestShader) : [];
  // The self-test's text is the same in every module, so that a device is tested once. Its library follows its entry point.
  const ownEnd = tested.findIndex((part) => part.startsWith("@compute")) + 1;
  // Under `fused` some declarations differ from the self-test's, so the two share none.
  const libraryStart = manifest.arithmetic === "fused" ? tested.length : ownEnd;
  const library = tested.slice(libraryStart);
  const common = shaders[0].filter((part) => !library.includes(part) && shaders.every((all) => all.includes(part)));
  const prefix = (k: number): string => (k > 0 ? "SOFTWARE_" : "");
  const own = shaders.map((all) => all.filter((part) => !library.includes(part) && !common.includes(part)));
  const phrases = repeatedPhrases([...common, ...own.flat()].filter((part) => part.startsWith("@compute")));
  const numbers = new Map(phrases.map((phrase, k) => [phrase, `#${k.toString(36)}`]));
  const text = (parts: readonly string[]): string => templateLiteral(parts.map((part) => `${part}\n\n`).join(""));
  const abbreviated = (part: string): string => part.replace(PHRASE, (phrase) => numbers.get(phrase) ?? phrase);
  const shortText = (parts: readonly string[]): string =>
    phrases.length > 0 ? `expanded(${text(parts.map(abbreviated))})` : text(parts);
  return [
    `const TESTED_SHADER = ${text(library)};`,
    ...(selfTestShader ? [`const SELF_TEST_SHADER = ${text(tested.slice(0, libraryStart))} + TESTED_SHADER;`] : []),
    ...(phrases.length > 0 ? [`const PHRASES = [${phrases.map(templateLiteral).join(",")}];`, EXPAND] : []),
    `const COMMON_SHADER = ${shortText(common)};`,
    ...own.map((parts, k) => `const ${prefix(k)}SHADER = ${shortText(parts)} + COMMON_SHADER + TESTED_SHADER;`),
    ...programs.map(
      ({ manifest }, k) =>
        `const ${prefix(k)}MANIFEST: Manifest = JSON.parse(${templateLiteral(JSON.stringify(manifest))});`,
    ),
  ].join("\n\n");
}
