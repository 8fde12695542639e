/** `stencilc diff A B`. */
import { printable } from "../diagnostics/render.js";
import { diffPaths } from "../tools/arrays/diff.js";
import { writeFiles } from "../tools/write-files.js";
import { printNote, type Report } from "./report.js";

export interface DiffCommand {
  readonly ulp?: number;
  readonly png?: boolean;
  readonly output?: string;
}

export async function diffCommand(paths: [string, string], command: DiffCommand, report: Report): Promise<number> {
  const { ulp, png = false, output } = command;
  const { lines, pictures, ...data } = await diffPaths(paths, ulp, png, (note) => printNote(printable(note)));
  if (png && output !== undefined) await writeFiles(output, pictures);
  return report.result(data, lines.map(printable));
}
