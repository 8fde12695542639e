/** Decides when a run saves its state: every so often, and when it is told to end. */
import { setImmediate as nextTurn } from "node:timers/promises";
import type { StateKeeper, TypedValue } from "../../runtime/host/watcher.js";
import { reasonOf, ToolError } from "../errors.js";
import type { Identity } from "./identity.js";
import { placeOfState } from "./resume.js";
import type { Snapshots } from "./snapshots.js";
import { writeState } from "./state-folder.js";

const SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM"];

/** In seconds: the longest that a signal waits to be seen, and how soon a second Ctrl+C counts as the same one. */
const SIGNAL_DELAY = 0.05;
const SAME_SIGNAL = 1;

const now = (): number => performance.now() / 1000;

/** The run has saved its state, and must now end as the signal asked. */
export class Stopped extends Error {
  readonly signal: NodeJS.Signals;

  constructor(signal: NodeJS.Signals, message: string) {
    super(message);
    this.signal = signal;
  }
}

export interface Keeping {
  readonly folder: string;
  /** The seconds from the end of one save to the next. */
  readonly every: number;
  readonly identity: Identity;
  readonly snapshots: Snapshots;
  readonly onNote: (note: string) => void;
}

export class Keeper implements StateKeeper {
  readonly patience: number;
  private readonly keeping: Keeping;
  private lastSave = now();
  private lastTurn = now();
  private stop?: { readonly signal: NodeJS.Signals; readonly at: number };
  private lastProblem?: string;

  constructor(keeping: Keeping) {
    this.keeping = keeping;
    this.patience = Math.min(keeping.every, SIGNAL_DELAY);
  }

  /** Holds the signals back until `run` has saved its state or ended. */
  async during<T>(run: () => Promise<T>): Promise<T> {
    const release = (): void => SIGNALS.forEach((signal) => process.off(signal, hold));
    const hold = (signal: NodeJS.Signals): void => {
      this.stop ??= { signal, at: now() };
      if (signal !== "SIGINT" || now() - this.stop.at < SAME_SIGNAL) return;
      release();
      process.kill(process.pid, signal);
    };
    for (const signal of SIGNALS) process.on(signal, hold);
    this.lastSave = now();
    return run().finally(release);
  }

  isDue(): boolean | Promise<boolean> {
    const time = now();
    if (time - this.lastTurn < SIGNAL_DELAY)
      return this.stop !== undefined || time - this.lastSave >= this.keeping.every;
    this.lastTurn = time;
    return nextTurn().then(() => this.stop !== undefined || time - this.lastSave >= this.keeping.every);
  }

  async keep(names: readonly string[], given: readonly TypedValue[]): Promise<void> {
    const { folder, identity, snapshots, onNote } = this.keeping;
    const values = new Map(names.map((name, k) => [name, given[k]]));
    let problem: string | undefined;
    try {
      snapshots.flush();
      writeState(folder, { identity, snapshots: Object.fromEntries(snapshots.counts), values });
    } catch (error) {
      problem = `cannot save the state in ${folder}: ${reasonOf(error)}`;
    }
    // A signal that came during the save is served by it.
    await nextTurn();
    this.lastSave = now();
    if (this.stop && problem) throw new ToolError("fault", problem, "any earlier state there is still whole");
    if (this.stop)
      throw new Stopped(
        this.stop.signal,
        `saved the state in ${folder}, before ${placeOfState(values)}; the same command resumes`,
      );
    if (problem && problem !== this.lastProblem)
      onNote(`${problem}; any earlier state there is still whole, and the run goes on`);
    this.lastProblem = problem;
  }
}
