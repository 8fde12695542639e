/** Compares two array files, or the `.npy` files of the same name in two folders. */
import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { reasonOf, ToolError } from "../errors.js";
import { readGolden } from "../golden/store.js";
import { compareArrays, comparisonLines, type Comparison } from "./compare.js";
import type { Wanted } from "./file-array.js";
import { readWhole, type WholeArray } from "./gather.js";
import { isText, splitName, withArray, withoutExtension } from "./open.js";

export interface Diff {
  readonly ok: boolean;
  readonly arrays: readonly Comparison[];
  /** The arrays that only one folder has. */
  readonly unpaired: readonly { readonly name: string; readonly onlyIn: string }[];
  readonly lines: readonly string[];
  /** A map of each array's gaps by file name, if they were asked for. */
  readonly pictures: ReadonlyMap<string, Uint8Array>;
}

/** Arrays by name, each read when it is wanted. */
type Side = ReadonlyMap<string, () => Promise<WholeArray>>;

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const kind = (error as NodeJS.ErrnoException).code === undefined ? "fault" : "usage";
    throw new ToolError(kind, `cannot read ${path}: ${reasonOf(error)}`);
  }
}

const stemOf = (path: string): string => withoutExtension(basename(path)).normalize("NFC");

const arrayAt = (path: string) => (): Promise<WholeArray> => withArray(path, {}, readWhole);

function arraysIn(folder: string): Side {
  const golden = readGolden(folder);
  if (golden) return new Map(golden.outputs.map(({ name, array }) => [name, async () => array]));
  const files = reading(folder, () => readdirSync(folder)).filter((file) => /^[^.].*\.npy$/is.test(file));
  return new Map(files.sort().map((file) => [stemOf(file), arrayAt(join(folder, file))]));
}

/** Text has no type or rank of its own, so it is read last and takes those of the other side. */
async function sidesOfFiles(paths: readonly string[], onNote: (note: string) => void): Promise<Side[]> {
  const arrays: WholeArray[] = [];
  const names: (string | undefined)[] = [];
  let wanted: Wanted = {};
  for (const k of isText(paths[0]) && !isText(paths[1]) ? [1, 0] : [0, 1]) {
    arrays[k] = await withArray(paths[k], isText(paths[k]) ? wanted : {}, (array) => {
      names[k] = array.name;
      for (const note of array.notes ?? []) onNote(`${paths[k]}: ${note}`);
      return readWhole(array);
    });
    wanted = { dtype: arrays[k].dtype, rank: arrays[k].shape.length };
  }
  const name = names[0] ?? stemOf(splitName(paths[0]).path);
  return arrays.map((array) => new Map([[name, async () => array]]));
}

async function sidesOf(paths: readonly string[], onNote: (note: string) => void): Promise<Side[]> {
  const areFolders = paths.map((path) => reading(path, () => statSync(splitName(path).path).isDirectory()));
  if (areFolders[0] !== areFolders[1])
    throw new ToolError(
      "usage",
      `${paths[areFolders.indexOf(true)]} is a folder, and ${paths[areFolders.indexOf(false)]} is not`,
      "give two files, or two folders",
    );
  if (!areFolders[0]) return sidesOfFiles(paths, onNote);
  const sides = paths.map(arraysIn);
  if (sides.every(({ size }) => size === 0))
    throw new ToolError("usage", `neither ${paths.join(" nor ")} holds a .npy file`);
  return sides;
}

/** The gaps on a logarithmic scale: dark blue where the bits agree, and magenta for a NaN or an infinity. */
async function gapMap(gaps: Float64Array, shape: readonly number[]): Promise<Uint8Array> {
  const levels = gaps.map((gap) => (gap < 0 ? 0 : gap === Infinity ? NaN : 4 + Math.log2(1 + gap)));
  return (await import("./picture.js")).drawPng({ data: levels, shape }, [0, 8]);
}

/** Gaps of up to `ulp` are accepted. */
export async function diffPaths(
  paths: readonly [string, string],
  ulp: number | undefined,
  draw: boolean,
  onNote: (note: string) => void,
): Promise<Diff> {
  const sides = await sidesOf(paths, onNote);
  const arrays: Comparison[] = [];
  const lines: string[] = [];
  const pictures = new Map<string, Uint8Array>();
  const unpaired: { name: string; onlyIn: string }[] = [];
  for (const name of new Set(sides.flatMap((side) => [...side.keys()]))) {
    const [a, b] = sides.map((side) => side.get(name));
    if (!a || !b) {
      unpaired.push({ name, onlyIn: paths[a ? 0 : 1] });
      lines.push(`${name}: only in ${paths[a ? 0 : 1]}`);
      continue;
    }
    const [comparison, gaps] = compareArrays(name, await a(), await b(), ulp);
    const [shape] = comparison.shapes;
    arrays.push(comparison);
    lines.push(...comparisonLines(comparison, [`in ${paths[0]}`, `in ${paths[1]}`], ulp));
    if (draw && gaps?.length && shape.length > 0) pictures.set(`${basename(name)}.diff.png`, await gapMap(gaps, shape));
  }
  return { ok: unpaired.length === 0 && arrays.every((it) => it.ok), arrays, unpaired, lines, pictures };
}
