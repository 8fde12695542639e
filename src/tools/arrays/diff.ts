/** Compares two `.npy` files, or the arrays of the same name in two folders. */
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { reasonOf, ToolError } from "../errors.js";
import { readGolden } from "../golden/store.js";
import { compareArrays, comparisonLines, type Comparison } from "./compare.js";
import { decodeNpy, type Npy } from "./npy.js";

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
type Side = ReadonlyMap<string, () => Npy>;

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const kind = (error as NodeJS.ErrnoException).code === undefined ? "fault" : "usage";
    throw new ToolError(kind, `cannot read ${path}: ${reasonOf(error)}`);
  }
}

const arrayAt = (path: string) => (): Npy => reading(path, () => decodeNpy(readFileSync(path)));

const stemOf = (path: string): string =>
  basename(path)
    .replace(/(?<=.)\.npy$/is, "")
    .normalize("NFC");

function arraysIn(folder: string): Side {
  const golden = readGolden(folder);
  if (golden) return new Map(golden.outputs.map(({ name, array }) => [name, () => array]));
  const files = reading(folder, () => readdirSync(folder)).filter((file) => /^[^.].*\.npy$/is.test(file));
  return new Map(files.sort().map((file) => [stemOf(file), arrayAt(join(folder, file))]));
}

function sidesOf(paths: readonly string[]): Side[] {
  const areFolders = paths.map((path) => reading(path, () => statSync(path).isDirectory()));
  if (areFolders[0] !== areFolders[1])
    throw new ToolError(
      "usage",
      `${paths[areFolders.indexOf(true)]} is a folder, and ${paths[areFolders.indexOf(false)]} is not`,
      "give two .npy files, or two folders",
    );
  if (!areFolders[0]) return paths.map((path) => new Map([[stemOf(paths[0]), arrayAt(path)]]));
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
): Promise<Diff> {
  const sides = sidesOf(paths);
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
    const [comparison, gaps] = compareArrays(name, a(), b(), ulp);
    const [shape] = comparison.shapes;
    arrays.push(comparison);
    lines.push(...comparisonLines(comparison, [`in ${paths[0]}`, `in ${paths[1]}`], ulp));
    if (draw && gaps?.length && shape.length > 0) pictures.set(`${basename(name)}.diff.png`, await gapMap(gaps, shape));
  }
  return { ok: unpaired.length === 0 && arrays.every((it) => it.ok), arrays, unpaired, lines, pictures };
}
