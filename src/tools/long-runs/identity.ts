/** What a run's results depend on, as text that can be stored and compared. */
import { createHash } from "node:crypto";
import { basename } from "node:path";
import { showShape } from "../../runtime/host/arguments.js";
import type { CompileJob } from "../compile/job.js";
import { hashArray } from "../run/results.js";
import type { Argument, Arguments } from "../run/runners.js";
import type { Signature } from "../run/signature.js";
import { showNumber } from "../show.js";

type Texts = Readonly<Record<string, string>>;

export interface Identity {
  /** The SHA-256 of the source file, and then of each file that it includes. */
  readonly sources: readonly { readonly name: string; readonly sha256: string }[];
  readonly kernel: string;
  /** The options that change bits, as they are written on the command line. */
  readonly options: Texts;
  readonly arguments: Texts;
}

/** A byte-order mark and the kind of line end do not count. */
function sourceHash(text: string): string {
  return createHash("sha256")
    .update(text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n"))
    .digest("hex");
}

export function identityOf(
  { options }: CompileJob,
  texts: ReadonlyMap<string, string>,
  signature: Signature,
  args: Arguments,
): Identity {
  const sources = [...texts].map(([path, text]) => ({ name: basename(path), sha256: sourceHash(text) }));
  const given = signature.parameters.filter(({ name }) => args.has(name));
  const shown = given.map(({ name, type }) => {
    const value = args.get(name) as Argument;
    if (typeof value === "object") return [name, `${showShape(value.shape)} sha256 ${hashArray(value)}`];
    return [name, typeof value === "boolean" ? String(value) : showNumber(type, value)];
  });
  const chosen = [
    ...Object.entries(options.defines ?? {}).map(([name, text]) => [`-D ${name}`, text.trim()]),
    ...(options.fpContract ? [["--fp-contract", "on"]] : []),
    ...(options.arithmetic === "relaxed" ? [["--arithmetic", "relaxed"]] : []),
  ];
  return { sources, kernel: signature.name, options: Object.fromEntries(chosen), arguments: Object.fromEntries(shown) };
}

function changes(before: Texts, now: Texts): string[] {
  const [earlier, later] = [before, now].map((texts) => new Map(Object.entries(texts)));
  const show = (text: string = "not given"): string => text.replace(/(sha256 \w{8})\w+/, "$1…");
  return [...new Set([...earlier.keys(), ...later.keys()])]
    .filter((name) => earlier.get(name) !== later.get(name))
    .map((name) => `\`${name}\` was ${show(earlier.get(name))}, and is now ${show(later.get(name))}`);
}

/** Each way in which this run is not the one that saved a state. A source file may have been moved or renamed. */
export function differences(saved: Identity, now: Identity): string[] {
  const changed = now.sources.flatMap(({ name, sha256 }, k) => {
    const before = saved.sources.at(k);
    if (before?.sha256 === sha256) return [];
    return before?.name === name
      ? `the source of ${name} has changed`
      : `the program was ${before?.name ?? "without an include"}, and is now ${name}`;
  });
  if (changed.length > 0) return changed.slice(0, 1);
  if (saved.kernel !== now.kernel) return [`the kernel was \`${saved.kernel}\`, and is now \`${now.kernel}\``];
  return [...changes(saved.options, now.options), ...changes(saved.arguments, now.arguments)];
}
