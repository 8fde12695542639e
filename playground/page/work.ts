/**
 * A program with all that fixes its hashes. Links, files and drafts each hold one, and docs/playground.md has the
 * fields.
 */
import type { Settings } from "./call.js";

export type Mode = "exact" | "relaxed";

export interface Work {
  /** The file's name, without `.stc`. */
  readonly name: string;
  readonly source: string;
  /** The kernel to run, if not the first. */
  readonly kernel?: string;
  readonly mode: Mode;
  readonly parameters: Settings;
  /** The output to draw, if not the first. */
  readonly output?: string;
}

/** The version of links and files that this page writes, and the newest that it reads. */
export const VERSION = 1;

/** The most bytes in a file, or in a link once it is unpacked. */
export const LARGEST_WORK = 2 ** 20;

/** Why a link or a file cannot be made or opened, as the rest of a sentence that starts with it. */
export class FormatError extends Error {}

export function expectVersion(version: number): void {
  if (version < 1) throw new FormatError("is damaged: there is no version 0.");
  if (version <= VERSION) return;
  const advice = "Open it in a newer stencilc.";
  throw new FormatError(`has version ${version} of the format, and this playground reads up to ${VERSION}. ${advice}`);
}

export function expectSize(bytes: number): void {
  if (bytes > LARGEST_WORK) throw new FormatError("holds more than 1 MiB, which is the playground's limit.");
}

/** The name goes into the compiler's paths and a download's name, so it keeps only plain characters. */
export function plainName(name: string): string {
  const plain = name.replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-").replace(/^[.-]+|[.-]+$/g, "");
  return [...plain].slice(0, 60).join("") || "program";
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A control shows one line, so a second would be run and never seen. */
function isLine(value: unknown): value is string {
  return typeof value === "string" && !/[\n\r]/.test(value);
}

export function isSettings(value: unknown): value is Settings {
  return isRecord(value) && Object.values(value).every(isLine);
}

export function parseRecord(json: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw new FormatError("is damaged: its settings are not valid JSON.");
  }
  if (isRecord(value)) return value;
  throw new FormatError("is damaged: its settings are not a JSON object.");
}

/** Checks data from outside, and takes only the fields that it knows. */
export function expectWork(value: unknown): Work {
  const { name, source, kernel, mode = "exact", parameters = {}, output } = isRecord(value) ? value : {};
  const damaged = (what: string): FormatError => new FormatError(`is damaged: ${what}.`);
  if (typeof source !== "string") throw damaged("it has no source");
  if (typeof name !== "string") throw damaged("it has no name");
  if (kernel !== undefined && !isLine(kernel)) throw damaged("its kernel is not a name");
  if (output !== undefined && !isLine(output)) throw damaged("its output is not a name");
  if (mode !== "exact" && mode !== "relaxed") throw damaged("its mode is neither exact nor relaxed");
  if (!isSettings(parameters)) throw damaged("its parameters are not each one line of text");
  return { name: plainName(name), source: source.replace(/\r\n?/g, "\n"), kernel, mode, parameters, output };
}

/** Whether two would run alike. */
export function isSameWork(a: Work, b: Work): boolean {
  const rest = ({ kernel, mode, parameters }: Work): string =>
    JSON.stringify([kernel, mode, Object.entries(parameters).sort()]);
  return a.source === b.source && rest(a) === rest(b);
}
