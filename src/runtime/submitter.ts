/** Gathers one call's dispatches and copies into submissions that are long enough to pay and too short for a watchdog. */
import { mappedCopy, readbackBuffer, stateOf, storageBuffer, USAGE } from "./device.js";
import type { BindingSpec } from "./manifest.js";

export interface Pipeline {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

export const SUBMISSION = { dispatches: 512, uniformBlocks: 128, workgroups: 65535, milliseconds: 100 } as const;

export class Submitter {
  private readonly device: GPUDevice;
  private readonly owned: GPUBuffer[] = [];
  /** A uniform block for each different set of values in a submission, `stride` words apart. */
  private readonly blocks: Uint32Array<ArrayBuffer>;
  private readonly stride: number;
  private readonly blockBytes: number;
  private readonly uniforms: GPUBuffer;
  private readonly groups = new Map<Pipeline, Map<string, GPUBindGroup>>();
  private readonly ids = new Map<GPUBuffer, number>();
  private status?: GPUBuffer;
  private readback?: GPUBuffer;
  private encoder?: GPUCommandEncoder;
  private pass?: GPUComputePassEncoder;
  private used = { blocks: 0, dispatches: 0, work: 0 };

  constructor(device: GPUDevice, uniformWords: number) {
    this.device = device;
    this.blockBytes = 16 * Math.ceil(uniformWords / 4);
    this.stride = 64 * Math.ceil(uniformWords / 64);
    this.blocks = new Uint32Array(this.stride * SUBMISSION.uniformBlocks);
    const usage = USAGE.uniform | USAGE.copyTarget;
    this.uniforms = this.own(device.createBuffer({ label: "uniforms", size: this.blocks.byteLength, usage }));
  }

  /** Whether the submission should go before more is added. */
  get full(): boolean {
    const { blocks, dispatches, work } = this.used;
    const spent = work >= stateOf(this.device).budget;
    return spent || blocks === SUBMISSION.uniformBlocks || dispatches >= SUBMISSION.dispatches;
  }

  /** Whether any shader so far could have failed. */
  get mayHaveFailed(): boolean {
    return this.status !== undefined;
  }

  /** How many workgroups of this much work one dispatch may have. */
  capacity(work: number): number {
    return Math.min(SUBMISSION.workgroups, Math.max(64, Math.floor(stateOf(this.device).budget / work)));
  }

  statusBuffer(): GPUBuffer {
    return (this.status ??= this.own(storageBuffer(this.device, "status", 4)));
  }

  dispatch(
    pipeline: Pipeline,
    bindings: readonly BindingSpec[],
    buffers: readonly GPUBuffer[],
    words: readonly number[],
    workgroups: number,
    work: number,
  ): void {
    const last = this.stride * (this.used.blocks - 1);
    if (last < 0 || words.some((word, k) => word !== this.blocks[last + k])) {
      this.blocks.set(words, this.stride * this.used.blocks++);
    }
    this.pass ??= this.commands().beginComputePass();
    this.pass.setPipeline(pipeline.pipeline);
    this.pass.setBindGroup(0, this.bindGroup(pipeline, bindings, buffers), [4 * this.stride * (this.used.blocks - 1)]);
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
    this.device.queue.writeBuffer(this.uniforms, 0, this.blocks, 0, this.stride * this.used.blocks);
    this.device.queue.submit([this.encoder.finish()]);
    this.encoder = undefined;
    this.used = { blocks: 0, dispatches: 0, work: 0 };
  }

  /** Submits and waits. The result holds the status, and from its third word on the first `bytes` of `scalar`. */
  async synchronise(scalar?: GPUBuffer, bytes: number = 4): Promise<ArrayBuffer> {
    const [state, { work }, started] = [stateOf(this.device), this.used, Date.now()];
    this.readback ??= this.own(readbackBuffer(this.device, 16));
    this.copy(this.statusBuffer(), this.readback, 4);
    if (scalar) this.copy(scalar, this.readback, bytes, 8);
    this.submit();
    const words = await mappedCopy(this.readback);
    const pace = SUBMISSION.milliseconds / Math.max(1, Date.now() - started);
    if (work >= state.budget / 2) state.budget = Math.max(2 ** 24, state.budget * Math.min(2, Math.max(0.5, pace)));
    return words;
  }

  destroy(): void {
    this.endPass();
    for (const buffer of this.owned) buffer.destroy();
  }

  private own(buffer: GPUBuffer): GPUBuffer {
    this.owned.push(buffer);
    return buffer;
  }

  private commands(): GPUCommandEncoder {
    return (this.encoder ??= this.device.createCommandEncoder());
  }

  private endPass(): void {
    this.pass?.end();
    this.pass = undefined;
  }

  private bindGroup(pipeline: Pipeline, bindings: readonly BindingSpec[], buffers: readonly GPUBuffer[]): GPUBindGroup {
    for (const buffer of buffers) if (!this.ids.has(buffer)) this.ids.set(buffer, this.ids.size);
    const key = buffers.map((buffer) => this.ids.get(buffer)).join();
    const groups = this.groups.get(pipeline) ?? new Map<string, GPUBindGroup>();
    const group =
      groups.get(key) ??
      this.device.createBindGroup({
        layout: pipeline.layout,
        entries: [
          { binding: 0, resource: { buffer: this.uniforms, size: this.blockBytes } },
          ...bindings.map(({ binding }, k) => ({ binding, resource: { buffer: buffers[k] } })),
        ],
      });
    this.groups.set(pipeline, groups.set(key, group));
    return group;
  }
}
