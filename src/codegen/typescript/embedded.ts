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

/** Entry points for the two kinds of adapter share their ending if it is at least this long. */
const LONG_ENDING = 1000;

/** Where two programs have an entry point of one name, most of its code is often the same, after a different start. */
function sharedEndings([first, second = []]: readonly (readonly string[])[]): Map<string, string> {
  const nameOf = (part: string): string | undefined => /^@compute .*\nfn (\w+)/.exec(part)?.[1];
  const others = new Map(second.map((part) => [nameOf(part), part]));
  const endings = new Map<string, string>();
  for (const part of first) {
    const other = nameOf(part) && others.get(nameOf(part));
    if (!other) continue;
    let length = 0;
    while (length < part.length && part[part.length - 1 - length] === other[other.length - 1 - length]) length++;
    if (length < LONG_ENDING) continue;
    const ending = part.slice(part.indexOf("\n", part.length - length));
    endings.set(part, ending).set(other, ending);
  }
  return endings;
}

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
  const endings = sharedEndings(own);
  const listed = [...new Set(endings.values())];
  const partText = (part: string): string => {
    const ending = endings.get(part);
    return ending ? `${escaped(part.slice(0, -ending.length))}\${ENDINGS[${listed.indexOf(ending)}]}` : escaped(part);
  };
  const text = (parts: readonly string[]): string => `\`${parts.map((part) => `${partText(part)}\n\n`).join("")}\``;
  return [
    `const TESTED_SHADER = ${text(library)};`,
    ...(selfTestShader ? [`const SELF_TEST_SHADER = ${text(tested.slice(0, libraryStart))} + TESTED_SHADER;`] : []),
    `const COMMON_SHADER = ${text(common)};`,
    ...(listed.length > 0 ? [`const ENDINGS = [${listed.map(templateLiteral).join(", ")}];`] : []),
    ...own.map((parts, k) => `const ${prefix(k)}SHADER = ${text(parts)} + COMMON_SHADER + TESTED_SHADER;`),
    ...programs.map(
      ({ manifest }, k) =>
        `const ${prefix(k)}MANIFEST: Manifest = JSON.parse(${templateLiteral(JSON.stringify(manifest))});`,
    ),
  ].join("\n\n");
}
