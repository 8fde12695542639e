/**
 * A golden on disk: a `.npy` file for each output, and an index that names each by its hash.
 *
 * Renaming the index into place is the one moment at which an update takes effect. Until then a spare of each old file
 * lies in a work folder under its hash, so a reader finds the old golden whole wherever the update has stopped.
 */
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { NUMERICS_VERSION } from "../../ir/numerics-1/thresholds.js";
import { reasonOf, ToolError } from "../errors.js";
import type { WholeArray } from "../arrays/gather.js";
import { decodeNpy } from "../arrays/npy.js";

export const INDEX = "golden.json";
const WORK = ".stencilc-update";
const FORMAT = "stencilc-golden";
const VERSION = 1;

interface Entry {
  readonly name: string;
  readonly file: string;
  /** Of the whole file. */
  readonly sha256: string;
  /** Set for a scalar that came as a JavaScript number, whose type in the kernel is not known. */
  readonly untyped?: boolean;
}

/** What a golden was made from, as far as its maker knew. It explains a mismatch, and never causes one. */
export interface Origin {
  readonly kernel?: string;
  /** Each argument that was given: a scalar's value, or an array's hash. */
  readonly arguments?: Readonly<Record<string, string>>;
}

interface Index extends Origin {
  /** The version of the rules that fixed the outputs' bits. An index without it has version 1. */
  readonly numerics?: number;
  readonly outputs: readonly Entry[];
}

/** An output as the bytes of its `.npy` file. */
export interface Stored {
  readonly name: string;
  readonly bytes: Buffer;
  readonly untyped?: boolean;
}

export interface Golden extends Omit<Index, "outputs"> {
  readonly outputs: readonly (Stored & { readonly array: WholeArray })[];
}

export const hashOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");

/** As a disk that ignores case and accents' encoding sees a name. */
const folded = (name: string): string => name.normalize("NFC").toLowerCase();

function readIfThere(path: string): Buffer | undefined {
  try {
    return fs.readFileSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new ToolError("fault", `cannot read ${path}: ${reasonOf(error)}`);
  }
}

function isEntry(entry: Partial<Record<keyof Entry, unknown>> | null): boolean {
  const { name, file, sha256 } = entry ?? {};
  return (
    typeof name === "string" &&
    typeof file === "string" &&
    /^[^/\\:\0]+\.npy$/.test(file) &&
    typeof sha256 === "string" &&
    /^[\da-f]{64}$/.test(sha256)
  );
}

function readIndex(folder: string): Index | undefined {
  const path = join(folder, INDEX);
  const bytes = readIfThere(path);
  if (!bytes) return undefined;
  const refuse = (reason: string, help: string): never => {
    throw new ToolError("fault", `${path} ${reason}`, help);
  };
  const restore = "restore it from version control, or delete the golden and write it again";
  let index: { format?: unknown; version?: unknown; outputs?: unknown } | null = null;
  try {
    index = JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    refuse("is not valid JSON", restore);
  }
  if (index?.format !== FORMAT) return refuse("is not the index of a golden", "choose another folder");
  if (typeof index.version === "number" && index.version > VERSION)
    refuse(`has version ${index.version}, and this stencilc knows only version ${VERSION}`, "upgrade stencilc");
  if (index.version !== VERSION || !Array.isArray(index.outputs) || !index.outputs.every(isEntry))
    refuse("is damaged", restore);
  return index as Index;
}

const sparePath = (folder: string, sha256: string): string => join(folder, WORK, sha256);

/** An entry's bytes, from its own file or else from its spare. */
function bytesFor(folder: string, { file, sha256 }: Entry): Buffer | undefined {
  for (const path of [join(folder, file), sparePath(folder, sha256)]) {
    const bytes = readIfThere(path);
    if (bytes && hashOf(bytes) === sha256) return bytes;
  }
  return undefined;
}

/** Undefined if the folder holds none. */
export function readGolden(folder: string): Golden | undefined {
  const index = readIndex(folder);
  const stored = (entry: Entry): Golden["outputs"][number] => {
    const bytes = bytesFor(folder, entry);
    const path = join(folder, entry.file);
    const damaged = (reason: string): ToolError =>
      new ToolError(
        "fault",
        `the golden is damaged: ${path} ${reason}`,
        "restore it from version control, or update the golden",
      );
    if (!bytes) throw damaged(fs.existsSync(path) ? `differs from what ${INDEX} says of it` : "is missing");
    try {
      return { ...entry, bytes, array: decodeNpy(bytes) };
    } catch (error) {
      throw damaged(`cannot be read, since ${reasonOf(error)}`);
    }
  };
  return index && { ...index, outputs: index.outputs.map(stored) };
}

/** A golden may be checked out on any disk, so no two of its files differ only in case. */
function entriesFor(outputs: readonly Stored[], old: readonly Entry[]): Entry[] {
  const taken = new Set<string>();
  return outputs.map(({ name, bytes, untyped }) => {
    const stem = [...name.replace(/^\.|[^\p{L}\p{M}\p{N}\p{S}\p{Pc}′″!.-]|[<>|]/gu, "_")].slice(0, 48).join("") || "_";
    let file = `${stem}.npy`;
    for (let k = 2; taken.has(folded(file)); k++) file = `${stem}-${k}.npy`;
    taken.add(folded(file));
    return {
      name,
      file: old.find((it) => folded(it.file) === folded(file))?.file ?? file,
      sha256: hashOf(bytes),
      ...(untyped && { untyped }),
    };
  });
}

/** The file is whole or absent, whenever the process or the machine stops. */
function place(folder: string, path: string, contents: Buffer | string): void {
  const draft = join(folder, WORK, `draft-${process.pid}`);
  fs.writeFileSync(draft, contents, { flush: true });
  fs.renameSync(draft, path);
}

/** Deletes the spares, and the files of outputs that are gone unless someone has changed them. */
function tidy(folder: string, gone: readonly Entry[]): void {
  try {
    for (const { file, sha256 } of gone) {
      const there = readIfThere(join(folder, file));
      if (there && hashOf(there) === sha256) fs.rmSync(join(folder, file));
    }
    fs.rmSync(join(folder, WORK), { recursive: true, force: true });
  } catch (error) {
    throw new ToolError(
      "fault",
      `the golden in ${folder} is written, but its old files cannot be deleted: ${reasonOf(error)}`,
    );
  }
}

/** Replaces and deletes only the files that the old index names, or that an unfinished update put there. */
export function writeGolden(folder: string, outputs: readonly Stored[], origin: Origin = {}): void {
  const old = readIndex(folder)?.outputs ?? [];
  const entries = entriesFor(outputs, old);
  const isListed = (file: string, among: readonly Entry[]): boolean => among.some((it) => it.file === file);
  for (const { file, sha256 } of entries) {
    const there = isListed(file, old) ? undefined : readIfThere(join(folder, file));
    if (there && hashOf(there) !== sha256 && !fs.existsSync(sparePath(folder, hashOf(there))))
      throw new ToolError(
        "fault",
        `${join(folder, file)} is in the way, and is not part of a golden`,
        "move it, or choose another folder",
      );
  }
  try {
    fs.mkdirSync(join(folder, WORK), { recursive: true });
    for (const entry of old) {
      const bytes = bytesFor(folder, entry);
      if (bytes) place(folder, sparePath(folder, entry.sha256), bytes);
    }
    entries.forEach(({ file, sha256 }, k) => {
      // The spare of a file that no index names yet tells a later update that it is ours.
      if (!isListed(file, old)) place(folder, sparePath(folder, sha256), outputs[k].bytes);
      place(folder, join(folder, file), outputs[k].bytes);
    });
    const index = { format: FORMAT, version: VERSION, numerics: NUMERICS_VERSION, ...origin, outputs: entries };
    place(folder, join(folder, INDEX), `${JSON.stringify(index, undefined, 2)}\n`);
  } catch (error) {
    throw new ToolError(
      "fault",
      `cannot write the golden in ${folder}: ${reasonOf(error)}`,
      old.length > 0 ? "the old golden still holds" : undefined,
    );
  }
  tidy(
    folder,
    old.filter(({ file }) => !isListed(file, entries)),
  );
}
