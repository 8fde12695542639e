/** Dispatches and copies as data. A call gathers them for its next submission, and a recording for any encoder. */
import type { Progress } from "../host/arguments.js";
import type { DispatchStep } from "../host/manifest.js";
import type { Running } from "../host/steps.js";
import type { Pipelines } from "./pipelines.js";

export interface DispatchCommand {
  readonly step: DispatchStep;
  buffers: readonly GPUBuffer[];
  /** Of its uniform block, in bytes. */
  readonly offset: number;
  readonly workgroups: number;
  /** Set before it is encoded. */
  group?: GPUBindGroup;
}

/** Copies the start of the first buffer to `offset` in the second. */
export interface CopyCommand {
  readonly step?: undefined;
  buffers: readonly GPUBuffer[];
  readonly offset: number;
  readonly bytes: number;
}

export type Command = DispatchCommand | CopyCommand;

/** Where a call's work goes: to the queue, or into a recording. */
export interface Commands {
  /** Whether to synchronise before more is added. */
  readonly full: boolean;
  /** How many workgroups of this much work one dispatch may have. */
  capacity(work: number): number;
  statusBuffer(): GPUBuffer;
  newBuffer(label: string, bytes: number): GPUBuffer;
  dispatch(step: DispatchStep, buffers: readonly GPUBuffer[], words: number[], workgroups: number, work: number): void;
  copy(from: GPUBuffer, to: GPUBuffer, bytes: number): void;
  /** Waits for all work so far, and throws if it failed. From its third word on, the result is the start of `scalar`. */
  synchronise(progress?: Progress, scalar?: GPUBuffer, bytes?: number): Running<ArrayBuffer>;
}

export function encodeCommands(encoder: GPUCommandEncoder, commands: readonly Command[], pipelines: Pipelines): void {
  let pass: GPUComputePassEncoder | undefined;
  for (const command of commands) {
    if (command.step) {
      pass ??= encoder.beginComputePass();
      pass.setPipeline(pipelines.get(command.step));
      pass.setBindGroup(0, command.group ?? null, [command.offset]);
      pass.dispatchWorkgroups(command.workgroups);
    } else {
      pass?.end();
      pass = undefined;
      encoder.copyBufferToBuffer(command.buffers[0], 0, command.buffers[1], command.offset, command.bytes);
    }
  }
  pass?.end();
}
