/** A work as a `.stc` file: a comment with the settings, and then the source. The compiler takes it as any other. */
import { expectSize, expectVersion, expectWork, FormatError, parseRecord, VERSION, type Work } from "./work.js";

const SETTINGS_LINE = /(?<=^|\n)# stencilc-playground (\d{1,9})([^\n]*)\n?/;

export function fileOf({ name, source, kernel, mode, parameters, output }: Work): File {
  const line = `# stencilc-playground ${VERSION} ${JSON.stringify({ kernel, mode, parameters, output })}\n`;
  return new File([line, source], `${name}.stc`);
}

async function textOf(file: File): Promise<string> {
  const bytes = await file.arrayBuffer().catch(() => Promise.reject(new FormatError("cannot be read.")));
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new FormatError("is not UTF-8 text.");
  }
}

/** Throws a FormatError. A file with no settings opens too. */
export async function workInFile(file: File): Promise<Work> {
  expectSize(file.size);
  const text = await textOf(file);
  const [, version = VERSION, json = "{}"] = SETTINGS_LINE.exec(text) ?? [];
  expectVersion(Number(version));
  const name = file.name.replace(/\.[^.]*$/, "");
  return expectWork({ ...parseRecord(json), name, source: text.replace(SETTINGS_LINE, "") });
}
