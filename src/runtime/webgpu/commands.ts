/** Dispatches and copies as data. A call gathers them for its next submission, and a recording for any encoder. */
import type { Progress } from "../host/arguments.js";
import type { DispatchStep } from "../host/manifest.js";
import type { Running } from "../host/steps.js";
import type { Region } from "./device.js";
import type { Pipelines } from "./pipelines.js";

/** The most in one dispatch, under WebGPU's default limits. */
export const MOST_WORKGROUPS = 65535;

export interface DispatchCommand {
  readonly step: DispatchStep;
  buffers: readonly Region[];
  /** Of its uniform block, in bytes. */
  readonly offset: number;
  readonly workgroups: number;
  /** Set before it is encoded. */
  group?: GPUBindGroup;
}

/** Copies the start of the first buffer to `offset` in the second. */
export interface CopyCommand {
  readonly step?: undefined;
  buffers: readonly Region[];
  readonly offset: number;
  readonly bytes: number;
}

export type Command = DispatchCommand | CopyCommand;

/** The start of a buffer, to be read back at `offset` in a submission's answer, after the status. */
export interface Readback {
  readonly from: Region;
  readonly bytes: number;
  readonly offset: number;
}

/** Where a call's work goes: to the queue, or into a recording. */
export interface Commands {
  /** Whether to flush before this dispatch of this much work is added, or before a copy. */
  isFull(step?: DispatchStep, work?: number): boolean;
  /** How many workgroups one dispatch may have, if each has this much work. */
  capacity(step: DispatchStep, work: number): number;
  statusBuffer(): Region;
  newBuffer(label: string, bytes: number): Region;
  /** `work` is that of all the workgroups. The uniforms are the call's present values. */
  dispatch(step: DispatchStep, buffers: readonly Region[], first: number, workgroups: number, work: number): void;
  copy(from: Region, to: Region, bytes: number): void;
  /** Submits the work so far. It waits only if the device is far behind. `use` gets the answer later, unless the work fails. */
  flush(progress?: Progress, reads?: readonly Readback[], use?: (words: ArrayBuffer) => unknown): Running<unknown>;
  /** Waits for all work so far, and throws if it failed. It gives the answer. */
  synchronise(progress?: Progress, reads?: readonly Readback[]): Running<ArrayBuffer>;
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
      encoder.copyBufferToBuffer(
        command.buffers[0].buffer,
        0,
        command.buffers[1].buffer,
        command.offset,
        command.bytes,
      );
    }
  }
  pass?.end();
}
