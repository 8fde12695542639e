/** What `verify`, `bench` and `tune` need of the back end that they compare with the reference. */
import type { Built } from "../../build.js";
import type { ScalarType } from "../../ir/nodes.js";
import type { ScheduleTarget } from "../../passes/choices.js";
import type { Arguments, Output, Runner } from "../run/runners.js";

/** Runs some work this many times, and waits for it. */
export type Work = (times: number) => Promise<unknown>;

/** A call that has been made once, and can be repeated with nothing else in its time. */
export interface Trial {
  readonly outputs: readonly Output[];
  /** The iterations of the last outermost loop. */
  readonly iterations?: number;
  readonly work: Work;
  destroy(): void;
}

/** A kernel's generated code, as text by which two schedules can be told apart, and a way to call it. */
export interface Candidate {
  readonly code: string;
  start(): Promise<Trial>;
}

export interface Executor {
  readonly kind: "gpu" | "native";
  /** The adapter or the processor. */
  readonly name: string;
  readonly target: ScheduleTarget;
  runner(built: Built): Promise<Runner<Promise<Output[]>>>;
  /** Throws if an array of this shape is too large for it. */
  expectFits(name: string, type: ScalarType, shape: readonly number[]): void;
  /** Returns a function that generates the first kernel of a build, to be called with these arguments. */
  withArguments(args: Arguments): (built: Built) => Candidate;
  /** Kernels that each read and write about `bytes` in all, and the exact number. */
  copies(bytes: number): Promise<[Work[], number]>;
  /** Throws if the device has been lost. */
  expectAlive(): void;
  destroy(): void;
}

/** How messages speak of each kind. */
export const WORDS = {
  gpu: { subject: "the GPU", place: "on the GPU" },
  native: { subject: "native code", place: "in native code" },
} as const;
