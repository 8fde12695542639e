/** Gathers one call's dispatches and copies into submissions that are long enough to be efficient, and too short for the GPU's watchdog. */
import { reportProgress, type CallOptions, type Progress } from "../host/arguments.js";
import type { Running } from "../host/steps.js";
import { encodeCommands, type Command, type Commands } from "./commands.js";
import { expectStatus } from "./device-steps.js";
import { mappedCopy, readbackBuffer, stateOf, storageBuffer } from "./device.js";
import type { HostValues } from "../host/host-values.js";
import type { DispatchStep } from "../host/manifest.js";
import { Bindings, UniformBlocks, type LoadedKernel } from "./pipelines.js";

export const SUBMISSION = { dispatches: 512, uniformBlocks: 128, workgroups: 65535, milliseconds: 100 } as const;

export class Submitter implements Commands {
  private readonly loaded: LoadedKernel;
  private readonly device: GPUDevice;
  private readonly values: HostValues;
  private readonly options: CallOptions;
  /** Every buffer that the call made and has not handed to the caller. */
  private readonly owned = new Set<GPUBuffer>();
  private readonly blocks: UniformBlocks;
  private bindings?: Bindings;
  private status?: GPUBuffer;
  private readback?: GPUBuffer;
  /** The next submission, and a rough count of its operations. */
  private commands: Command[] = [];
  private work = 0;
  /** Whether it may wait for pipelines before it submits. It always may once the call has waited for anything. */
  private mayWait: boolean;

  constructor(loaded: LoadedKernel, values: HostValues, options: CallOptions, mayWait: boolean) {
    this.loaded = loaded;
    this.device = loaded.device;
    this.values = values;
    this.options = options;
    this.mayWait = mayWait;
    this.blocks = new UniformBlocks(loaded.kernel);
  }

  get full(): boolean {
    const { words, stride } = this.blocks;
    return (
      this.work >= stateOf(this.device).budget ||
      words.length === stride * SUBMISSION.uniformBlocks ||
      this.commands.length >= SUBMISSION.dispatches
    );
  }

  /** Whether any shader so far could have failed. */
  get mayHaveFailed(): boolean {
    return this.status !== undefined;
  }

  capacity(work: number): number {
    return Math.min(SUBMISSION.workgroups, Math.max(64, Math.floor(stateOf(this.device).budget / work)));
  }

  statusBuffer(): GPUBuffer {
    return (this.status ??= this.newBuffer("status", 4));
  }

  newBuffer(label: string, bytes: number): GPUBuffer {
    return this.own(storageBuffer(this.device, label, bytes));
  }

  dispatch(step: DispatchStep, buffers: readonly GPUBuffer[], words: number[], workgroups: number, work: number): void {
    this.bindings ??= new Bindings(this.loaded, this.blocks, SUBMISSION.uniformBlocks);
    const group = this.bindings.group(step, buffers);
    this.commands.push({ step, buffers, group, offset: this.blocks.add(words), workgroups });
    this.work += workgroups * work;
  }

  copy(from: GPUBuffer, to: GPUBuffer, bytes: number, offset: number = 0): void {
    this.commands.push({ buffers: [from, to], offset, bytes });
    this.work += bytes;
  }

  *submit(): Running {
    const { device, pipelines } = this.loaded;
    if (this.commands.length === 0) return;
    const compiling = this.mayWait && pipelines.prepare(this.commands.flatMap(({ step }) => step ?? []));
    if (compiling) yield compiling;
    const encoder = device.createCommandEncoder();
    encodeCommands(encoder, this.commands, pipelines);
    this.bindings?.write(this.blocks);
    device.queue.submit([encoder.finish()]);
    this.commands = [];
    this.blocks.words = [];
    this.work = 0;
  }

  /** It also ends a call that was aborted. */
  *synchronise(progress?: Progress, scalar?: GPUBuffer, bytes: number = 4): Running<ArrayBuffer> {
    const { work } = this;
    this.readback ??= this.own(readbackBuffer(this.device, 16));
    this.copy(this.statusBuffer(), this.readback, 4);
    if (scalar) this.copy(scalar, this.readback, bytes, 8);
    yield* this.submit();
    const started = Date.now();
    const words = (yield mappedCopy(this.readback)) as ArrayBuffer;
    this.mayWait = true;
    const state = stateOf(this.device);
    const pace = SUBMISSION.milliseconds / Math.max(1, Date.now() - started);
    if (work >= state.budget / 2) state.budget = Math.max(2 ** 24, state.budget * Math.min(2, Math.max(0.5, pace)));
    expectStatus(this.values, new Uint32Array(words)[0]);
    reportProgress(this.options, progress);
    return words;
  }

  own(buffer: GPUBuffer): GPUBuffer {
    this.owned.add(buffer);
    return buffer;
  }

  handOver(buffer: GPUBuffer): GPUBuffer {
    this.owned.delete(buffer);
    return buffer;
  }

  destroy(): void {
    this.bindings?.uniforms.destroy();
    for (const buffer of this.owned) buffer.destroy();
  }
}
