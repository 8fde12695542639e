/** What the page and its workers say to each other. All that can take long, or never end, is done in a worker. */
import type { Argument, Output } from "../src/tools/run/runners.js";
import type { Hover } from "../src/tools/editor/hover.js";
import type { Position } from "../src/tools/editor/positions.js";
import type { Diagnostic } from "../src/diagnostics/diagnostic.js";
import type { HostArray, Progress } from "../src/runtime/host/arguments.js";
import type { ScalarType } from "../src/runtime/numerics/formats.js";
import type { Arithmetic, KernelSpec } from "../src/runtime/host/manifest.js";
import type { SelfTestReport } from "../src/runtime/webgpu/self-test.js";

export interface Source {
  readonly path: string;
  readonly text: string;
  readonly arithmetic: Arithmetic;
}

export interface Checked {
  readonly kernels: readonly KernelSpec[];
  readonly warnings: readonly Diagnostic[];
}

export type Listings = Readonly<Record<"ir" | "wgsl" | "reference", string>>;

/** A size or a scalar parameter. */
export interface NamedScalar {
  readonly name: string;
  readonly type: ScalarType;
  readonly value: number | boolean;
}

/** An array argument, given by an expression for its cells. */
export interface Formula {
  readonly name: string;
  readonly type: ScalarType;
  readonly shape: readonly number[];
  readonly text: string;
  /** Those that the text names. */
  readonly scalars: readonly NamedScalar[];
}

export type Arguments = ReadonlyMap<string, Argument>;

export interface Job {
  readonly source: Source;
  readonly kernel: string;
  readonly args: Arguments;
}

export interface HashedOutput extends Output {
  /** As `stencilc run` prints it. */
  readonly sha256: string;
}

export interface Outcome {
  readonly outputs: readonly HashedOutput[];
  readonly milliseconds: number;
}

/** A name that the editor can complete. */
export interface KnownName {
  readonly name: string;
  readonly documentation?: string;
}

/** Each request's argument and answer. */
export interface Requests {
  check: [Source, Checked];
  listings: [Source, Listings];
  hover: [{ readonly source: Source; readonly position: Position }, Hover | undefined];
  names: [undefined, readonly KnownName[]];
  tabulate: [Formula, HostArray];
  runOnCpu: [Job, Outcome];
  /** The adapter's name, or undefined without WebGPU. */
  adapter: [undefined, string | undefined];
  selfTest: [undefined, SelfTestReport];
  runOnGpu: [Job, Outcome];
}

/** A worker has one request at a time. */
export type ToWorker = { readonly name: keyof Requests; readonly argument: unknown } | "abort";

export type FromWorker =
  | { readonly progress: Progress }
  | { readonly answer: unknown }
  | { readonly diagnostics: readonly Diagnostic[] }
  /** What went wrong in the worker itself, whatever the program. */
  | { readonly fault: string };
