/** Waits for a change to the files that a compilation has read. */
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 150;

/** Text that changes whenever the file is saved, replaced, created or removed. */
function versionOf(path: string): string {
  try {
    const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    return [ino, size, mtimeNs, ctimeNs].join();
  } catch (error) {
    return (error as Error).message;
  }
}

/** It polls, since that also follows editors that save by replacing the file, and files that do not exist yet. */
export class WatchedFiles {
  private readonly versions = new Map<string, string>();

  /** Call this before the file is read, so that a save during the compilation counts as a change. */
  add(path: string): void {
    if (!this.versions.has(path)) this.versions.set(path, versionOf(path));
  }

  async changed(): Promise<void> {
    do await sleep(POLL_MS);
    while ([...this.versions].every(([path, version]) => versionOf(path) === version));
  }
}
