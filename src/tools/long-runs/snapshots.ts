/** The values of `@save`, as numbered files in the output folder. */
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { CallOptions } from "../../runtime/host/arguments.js";
import { elementsOf } from "../../runtime/numerics/formats.js";
import type { Series } from "../arrays/netcdf-layout.js";
import { npyPieces, readNpyHeader } from "../arrays/npy.js";
import { reasonOf, ToolError } from "../errors.js";
import { flushToDisk, readOwnNpy, replaceFile } from "./disk.js";

const NUMBERED = /^(.+)\.(\d{6,})\.(npy|png)$/;

function attempt<T>(verb: "read" | "write", path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw new ToolError("fault", `cannot ${verb} ${path}: ${reasonOf(error)}`);
  }
}

export class Snapshots {
  /** How many there are of each name. */
  readonly counts: Map<string, number>;
  /** Without one, snapshots are only counted. */
  private readonly folder?: string;
  /** How many of each name are surely on the disk. */
  private flushed: ReadonlyMap<string, number>;

  constructor(folder: string | undefined, counts: Iterable<readonly [string, number]> = []) {
    this.folder = folder;
    this.counts = new Map(counts);
    this.flushed = new Map(this.counts);
  }

  readonly onSave: NonNullable<CallOptions["onSave"]> = (values, types) => {
    for (const [name, value] of Object.entries(values)) {
      const number = (this.counts.get(name) ?? 0) + 1;
      const array = typeof value === "object" ? value : { data: elementsOf(types[name], [Number(value)]), shape: [] };
      this.write(this.pathOf(name, number), npyPieces(types[name], array));
      this.counts.set(name, number);
    }
  };

  /** A saved state counts the snapshots before it, so they must reach the disk first. */
  flush(): void {
    if (this.folder === undefined) return;
    for (const [name, count] of this.counts)
      for (const path of this.paths(name, count, this.flushed.get(name))) flushToDisk(path);
    if (existsSync(this.folder)) flushToDisk(this.folder);
    this.flushed = new Map(this.counts);
  }

  /** The first that is counted and that the folder lacks. */
  firstMissing(): string | undefined {
    if (this.folder === undefined) return undefined;
    for (const [name, count] of this.counts)
      for (let number = 1; number <= count; number++)
        if (!existsSync(this.pathOf(name, number))) return this.pathOf(name, number);
    return undefined;
  }

  /** The files that an earlier, longer run left after the last snapshot of each name. */
  leftovers(): string[] {
    const { folder, counts } = this;
    if (folder === undefined || counts.size === 0 || !existsSync(folder)) return [];
    const isLater = (file: string): boolean => {
      const [, name, number] = NUMBERED.exec(file) ?? [];
      return Number(number) > (counts.get(name) ?? Infinity);
    };
    return readdirSync(folder)
      .filter(isLater)
      .sort()
      .map((file) => join(folder, file));
  }

  /** Draws each array, with one colour scale for all snapshots of a name. */
  async draw(): Promise<void> {
    const { drawPng, drawnRange } = await import("../arrays/picture.js");
    for (const [name, count] of this.counts) {
      let range: readonly [number, number] | undefined;
      const drawn = (path: string): ReturnType<typeof readOwnNpy>[] =>
        [attempt("read", path, () => readOwnNpy(path))].filter(
          ({ shape, data }) => shape.length > 0 && data.length > 0,
        );
      for (const path of this.paths(name, count)) for (const array of drawn(path)) range = drawnRange(array, range);
      for (const path of range ? this.paths(name, count) : [])
        for (const array of drawn(path)) this.write(path.replace(/npy$/, "png"), [drawPng(array, range)]);
    }
  }

  /** The names whose snapshots are all there, with one type and shape. */
  series(): Series[] {
    return [...this.counts].flatMap(([name, count]) => {
      const forms = new Set<string>();
      let found = 0;
      for (const path of this.paths(name, count)) {
        const { dtype, shape } = attempt("read", path, () => readNpyHeader(path));
        forms.add(`${dtype} ${shape.join()}`);
        found++;
      }
      if (found < count || forms.size > 1) return [];
      const read: Series["read"] = (k) => readOwnNpy(this.pathOf(name, k + 1));
      const { type, shape } = readOwnNpy(this.pathOf(name, 1));
      return [{ name, type, shape, count, read }];
    });
  }

  remove({ name, count }: Series): void {
    for (const path of this.paths(name, count)) rmSync(path);
  }

  private pathOf(name: string, number: number): string {
    return join(this.folder ?? "", `${name}.${String(number).padStart(6, "0")}.npy`);
  }

  /** Those that exist, after the first `skipped`. A user may have moved some away. */
  private *paths(name: string, count: number, skipped: number = 0): Generator<string> {
    for (let number = skipped + 1; number <= count; number++)
      if (existsSync(this.pathOf(name, number))) yield this.pathOf(name, number);
  }

  private write(path: string, pieces: readonly Uint8Array[]): void {
    const { folder } = this;
    if (folder === undefined) return;
    attempt("write", path, () => {
      mkdirSync(folder, { recursive: true });
      replaceFile(path, pieces, false);
    });
  }
}
