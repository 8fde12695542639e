/** Keeps each open file's analysis up to date. Edits that come while one is under way are analysed once, after it. */
import { Worker } from "node:worker_threads";
import { TypeTable } from "../editor/hover.js";
import type { Types } from "../editor/types.js";
import type { Answer, Job, Problem } from "./analyse.js";

interface Analysis {
  readonly problems: readonly Problem[];
  readonly files: readonly string[];
  types?: Types;
}

export interface Listener {
  /** The text of each open file, by the key of its path. */
  openTexts(): ReadonlyMap<string, string>;
  /** These files' problems may have changed. */
  onProblems(files: readonly string[]): void;
  onSettled(): void;
  onCrash(error: unknown): void;
}

export class Analyses {
  private readonly listener: Listener;
  private readonly done = new Map<string, Analysis>();
  private waiting: string[] = [];
  private running?: Job;
  private worker = this.startWorker();
  private readonly whenSettled: (() => void)[] = [];

  constructor(listener: Listener) {
    this.listener = listener;
  }

  /** After a file has been opened, edited, closed, or changed on the disk. It goes first, and then those that include it. */
  changed(file: string): void {
    const includers = [...this.done].flatMap(([path, { files }]) => (files.includes(file) ? path : []));
    // What is under way may have read the old text.
    const stale = [...includers, ...(this.running ? [this.running.path] : [])];
    this.waiting = [...new Set([file, ...this.waiting, ...stale])];
    if (!this.running) this.next();
  }

  /** Those that any open file's program has in this file. */
  problemsIn(file: string): Problem[] {
    const all = [...this.done.values()].flatMap(({ problems }) => problems.filter((it) => it.file === file));
    // A name that is only a warning in a library is an error where a kernel reaches it.
    const bySeverity = all.sort((a, b) => Number(a.severity === "error") - Number(b.severity === "error"));
    return [...new Map(bySeverity.map((it) => [JSON.stringify([it.range, it.message]), it])).values()];
  }

  /** Waits until all edits so far have been analysed. A library has the types that its open users give it. */
  async typesIn(file: string): Promise<TypeTable> {
    if (this.running) await new Promise<void>((resolve) => this.whenSettled.push(resolve));
    return new TypeTable(...[...this.done.values()].map(({ types }) => types?.get(file) ?? []));
  }

  private startWorker(): Worker {
    const worker = new Worker(new URL("./lsp-worker.js", import.meta.url));
    worker.on("message", (answer: Answer) => this.take(answer));
    worker.on("error", (error) => {
      this.listener.onCrash(error);
      this.worker = this.startWorker();
      this.next();
    });
    return worker;
  }

  private next(): void {
    const open = this.listener.openTexts();
    for (const path of [...this.done.keys()]) if (!open.has(path)) this.record(path, undefined);
    this.waiting = this.waiting.filter((path) => open.has(path));
    const path = this.waiting.shift();
    this.running = path === undefined ? undefined : { path, open };
    if (this.running) return this.worker.postMessage(this.running);
    for (const resolve of this.whenSettled.splice(0)) resolve();
    this.listener.onSettled();
  }

  private take(answer: Answer): void {
    const { path } = this.running as Job;
    const isCurrent = !this.waiting.includes(path);
    if (answer.kind === "problems") return isCurrent ? this.record(path, answer) : undefined;
    const analysis = this.done.get(path);
    if (analysis && isCurrent) analysis.types = answer.types;
    this.next();
  }

  private record(path: string, analysis: Analysis | undefined): void {
    const problems = [this.done.get(path), analysis].flatMap((it) => it?.problems ?? []);
    if (analysis) this.done.set(path, analysis);
    else this.done.delete(path);
    this.listener.onProblems([...new Set([path, ...problems.map(({ file }) => file)])]);
  }
}
