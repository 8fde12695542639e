/**
 * A folder of JSON values by key. An entry is renamed into place whole and carries its own checksum, so processes need
 * no lock. A cache that cannot be read or written acts as an empty one.
 */
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../write-files.js";

export interface CacheLimits {
  readonly bytes: number;
  readonly entries: number;
}

const LIMITS: CacheLimits = { bytes: 256 * 2 ** 20, entries: 1000 };

/** Only files with such a name are ever deleted. */
const ENTRY_NAME = /^[\da-f]{64}\.stencilc-cache$/;

const CHECKSUM_LENGTH = 64;

export function digest(...texts: readonly string[]): string {
  return texts.reduce((hash, text) => hash.update(text), createHash("sha256")).digest("hex");
}

export class Cache {
  private readonly folder: string;
  private readonly build: string;
  private readonly limits: CacheLimits;

  /** `build` identifies the compiler. One build never sees the entries of another. */
  constructor(folder: string, build: string, limits: CacheLimits = LIMITS) {
    this.folder = folder;
    this.build = build;
    this.limits = limits;
  }

  /** The value last stored under `key`, which is any JSON. */
  get<Value>(key: unknown): Value | undefined {
    const name = this.nameOf(key);
    const path = join(this.folder, name);
    let value: Value | undefined;
    try {
      const text = readFileSync(path, "utf8");
      const json = text.slice(CHECKSUM_LENGTH);
      if (text.startsWith(digest(name, json))) value = JSON.parse(json) as Value;
      utimesSync(path, new Date(), new Date());
    } catch {
      // The entry is missing, or the folder is read-only and the time of use cannot be noted.
    }
    return value;
  }

  async set(key: unknown, value: unknown): Promise<void> {
    const name = this.nameOf(key);
    const json = JSON.stringify(value);
    try {
      // Entries hold code that is run, so other users must not be able to write them.
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      await writeFiles(this.folder, new Map([[name, digest(name, json) + json]]));
      this.removeLeastRecentlyUsed();
    } catch {
      // The next run compiles again.
    }
  }

  private nameOf(key: unknown): string {
    return `${digest(JSON.stringify([this.build, key]))}.stencilc-cache`;
  }

  private removeLeastRecentlyUsed(): void {
    const entries = readdirSync(this.folder).flatMap((name) => {
      const path = join(this.folder, name);
      const stats = ENTRY_NAME.test(name) ? statSync(path, { throwIfNoEntry: false }) : undefined;
      return stats ? [{ path, size: stats.size, used: stats.mtimeMs }] : [];
    });
    let bytes = 0;
    for (const [rank, { path, size }] of entries.sort((a, b) => b.used - a.used).entries()) {
      bytes += size;
      if (bytes > this.limits.bytes || rank >= this.limits.entries) rmSync(path, { force: true });
    }
  }
}
