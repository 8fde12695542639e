/** Gathers one call's dispatches and copies into submissions that are long enough to pay and too short for a watchdog. */
import { reportProgress, type CallOptions, type Progress } from "../host/arguments.js";
import { mappedCopy, readbackBuffer, stateOf, storageBuffer } from "./device.js";
import type { HostValues } from "../host/host-values.js";
import type { DispatchStep } from "../host/manifest.js";
import { Bindings, UniformBlocks, type LoadedKernel } from "./pipelines.js";
import type { Commands, Running } from "./steps.js";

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
  private encoder?: GPUCommandEncoder;
  private pass?: GPUComputePassEncoder;
  private used = { dispatches: 0, work: 0 };

  constructor(loaded: LoadedKernel, values: HostValues, options: CallOptions) {
    this.loaded = loaded;
    this.device = loaded.device;
    this.values = values;
    this.options = options;
    this.blocks = new UniformBlocks(loaded.kernel);
  }

  get full(): boolean {
    const [{ dispatches, work }, { words, stride }] = [this.used, this.blocks];
    const spent = work >= stateOf(this.device).budget;
    return spent || words.length === stride * SUBMISSION.uniformBlocks || dispatches >= SUBMISSION.dispatches;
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
    this.pass ??= this.commands().beginComputePass();
    this.pass.setPipeline(this.loaded.pipelineFor(step).pipeline);
    this.pass.setBindGroup(0, this.bindings.group(step, buffers), [this.blocks.add(words)]);
    this.pass.dispatchWorkgroups(workgroups);
    this.used.dispatches++;
    this.used.work += workgroups * work;
  }

  copy(from: GPUBuffer, to: GPUBuffer, bytes: number, offset: number = 0): void {
    this.endPass();
    this.commands().copyBufferToBuffer(from, 0, to, offset, bytes);
    this.used.dispatches++;
    this.used.work += bytes;
  }

  submit(): void {
    this.endPass();
    if (!this.encoder) return;
    this.bindings?.write(this.blocks);
    this.device.queue.submit([this.encoder.finish()]);
    this.encoder = undefined;
    this.blocks.words = [];
    this.used = { dispatches: 0, work: 0 };
  }

  /** It also ends a call that was aborted. */
  *synchronise(progress?: Progress, scalar?: GPUBuffer, bytes: number = 4): Running<ArrayBuffer> {
    const [state, { work }, started] = [stateOf(this.device), this.used, Date.now()];
    this.readback ??= this.own(readbackBuffer(this.device, 16));
    this.copy(this.statusBuffer(), this.readback, 4);
    if (scalar) this.copy(scalar, this.readback, bytes, 8);
    this.submit();
    const words = (yield mappedCopy(this.readback)) as ArrayBuffer;
    const pace = SUBMISSION.milliseconds / Math.max(1, Date.now() - started);
    if (work >= state.budget / 2) state.budget = Math.max(2 ** 24, state.budget * Math.min(2, Math.max(0.5, pace)));
    this.values.expectSuccess(new Uint32Array(words)[0]);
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
    this.endPass();
    this.bindings?.uniforms.destroy();
    for (const buffer of this.owned) buffer.destroy();
  }

  private commands(): GPUCommandEncoder {
    return (this.encoder ??= this.device.createCommandEncoder());
  }

  private endPass(): void {
    this.pass?.end();
    this.pass = undefined;
  }
}
