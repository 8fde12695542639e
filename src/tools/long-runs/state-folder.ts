/** The folder of `run --state`. docs/long-runs.md gives its format. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { HostArray } from "../../runtime/host/arguments.js";
import { typedValue, type TypedValue } from "../../runtime/host/watcher.js";
import { valuesOf, type ScalarType } from "../../runtime/numerics/formats.js";
import { npyPieces } from "../arrays/npy.js";
import { reasonOf, ToolError } from "../errors.js";
import { hashArray } from "../run/results.js";
import { flushToDisk, readOwnNpy, replaceFile } from "./disk.js";
import type { Identity } from "./identity.js";

const FORMAT = "stencilc-state";
const VERSION = 1;
const INDEX = "state.json";

/** The name of a folder of arrays is this and six random characters. */
const ARRAYS = "stencilc-arrays-";

export interface SavedState {
  readonly identity: Identity;
  /** How many snapshots of each name came before it. */
  readonly snapshots: Readonly<Record<string, number>>;
  readonly values: ReadonlyMap<string, TypedValue>;
}

type StoredValue = { readonly name: string; readonly type: ScalarType } & (
  { readonly number: string } | { readonly file: string; readonly shape: HostArray["shape"]; readonly sha256: string }
);

interface Contents extends Omit<SavedState, "values"> {
  readonly values: readonly StoredValue[];
}

interface Index {
  readonly format: string;
  readonly version: number;
  /** Of `state`, as JSON without white space. */
  readonly sha256: string;
  readonly state: Contents;
}

const hashOf = (contents: Contents): string => createHash("sha256").update(JSON.stringify(contents)).digest("hex");

function removeArraysBut(folder: string, kept?: string): void {
  for (const name of readdirSync(folder))
    if (name.startsWith(ARRAYS) && name !== kept) rmSync(join(folder, name), { recursive: true, force: true });
}

function refuse(
  folder: string,
  reason: string,
  help: string = `to start afresh, remove ${join(folder, INDEX)}`,
): never {
  throw new ToolError("fault", `cannot resume from ${folder}: ${reason}`, help);
}

function readIndex(folder: string): Contents {
  let index: Partial<Index> | null;
  try {
    index = JSON.parse(new TextDecoder().decode(readFileSync(join(folder, INDEX)))) as Partial<Index> | null;
  } catch (error) {
    refuse(folder, `${INDEX} is damaged: ${reasonOf(error)}`);
  }
  if (index?.format !== FORMAT)
    refuse(folder, `its ${INDEX} is not a state of stencilc`, "give --state a folder of its own");
  if (index.version !== VERSION)
    refuse(
      folder,
      `its state has version ${index.version}, and this stencilc reads version ${VERSION}`,
      "use a newer stencilc",
    );
  if (!index.state || hashOf(index.state) !== index.sha256) refuse(folder, `${INDEX} has been changed or damaged`);
  return index.state;
}

function readValue(folder: string, stored: StoredValue): TypedValue {
  if ("number" in stored) return typedValue(stored.type, [Number(stored.number)], []);
  try {
    const value = readOwnNpy(join(folder, stored.file));
    if (hashArray(value) !== stored.sha256) throw new Error("it has been changed or damaged");
    return value;
  } catch (error) {
    refuse(folder, `${stored.file}: ${reasonOf(error)}`);
  }
}

/** `accept` may refuse the state before its arrays are read. The folder is made if it is missing. */
export function readState(folder: string, accept: (identity: Identity) => void): SavedState | undefined {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    throw new ToolError("fault", `cannot keep a state in ${folder}: ${reasonOf(error)}`);
  }
  if (!existsSync(join(folder, INDEX))) return undefined;
  const { identity, snapshots, values } = readIndex(folder);
  accept(identity);
  return { identity, snapshots, values: new Map(values.map((it) => [it.name, readValue(folder, it)])) };
}

/** The new state takes effect when its index gets its name. Until then the earlier one is whole. */
export function writeState(folder: string, { identity, snapshots, values }: SavedState): void {
  const arrays = basename(mkdtempSync(join(folder, ARRAYS)));
  const store = ([name, value]: readonly [string, TypedValue], k: number): StoredValue => {
    const { type, shape, data } = value;
    if (shape.length === 0)
      return { name, type, number: Object.is(valuesOf(data)[0], -0) ? "-0" : String(valuesOf(data)[0]) };
    const file = `${arrays}/${k + 1}.npy`;
    replaceFile(join(folder, file), npyPieces(type, value), true);
    return { name, type, shape, file, sha256: hashArray(value) };
  };
  try {
    const state: Contents = { identity, snapshots, values: [...values].map(store) };
    const index: Index = { format: FORMAT, version: VERSION, sha256: hashOf(state), state };
    for (const path of [join(folder, arrays), folder]) flushToDisk(path);
    replaceFile(join(folder, INDEX), [Buffer.from(`${JSON.stringify(index, undefined, 2)}\n`)], true);
  } catch (error) {
    rmSync(join(folder, arrays), { recursive: true, force: true });
    throw error;
  }
  flushToDisk(folder);
  removeArraysBut(folder, arrays);
}

export function removeState(folder: string): void {
  rmSync(join(folder, INDEX), { force: true });
  removeArraysBut(folder);
}
