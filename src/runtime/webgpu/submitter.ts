/**
 * Gathers one call's dispatches and copies into submissions that are too short for the GPU's watchdog. Several are
 * queued at once, so the device works while the host encodes, and while an answer is on its way.
 */
import { reportProgress, type CallOptions, type Progress } from "../host/arguments.js";
import type { HostValues } from "../host/host-values.js";
import type { DispatchStep } from "../host/manifest.js";
import type { Running } from "../host/steps.js";
import { adjustBudgets, CEILINGS, type Budgeted, type Portion } from "./budget.js";
import { encodeCommands, MOST_WORKGROUPS, type Command, type Commands, type Readback } from "./commands.js";
import { expectStatus, STATUS_BYTES } from "./device-steps.js";
import { mappedCopy, regionOf, STORAGE_USAGE, targetOf, USAGE, type Region } from "./device.js";
import type { LoadedKernel } from "./pipelines.js";
import { keepBuffers, takeBuffer, type PooledBuffer } from "./pool.js";
import { UniformBlocks } from "./uniforms.js";

/** An idle device gets its `first` commands early, and each later submission may have twice as many. */
export const COMMANDS = { first: 64, most: 512 } as const;

/** The host waits while this much is queued. */
export const QUEUE = { shares: 4, submissions: 32 } as const;

/** What a dispatch costs apart from its workgroups, as work. */
export const DISPATCH_WORK = 2 ** 17;

/** A submission whose answer the call has not taken yet. */
export interface Queued {
  readonly share: number;
  readonly progress?: Progress;
  readonly readback: Region;
  readonly answer: Promise<ArrayBuffer>;
  readonly use?: (words: ArrayBuffer) => unknown;
}

export class Submitter implements Commands {
  private readonly loaded: LoadedKernel;
  private readonly values: HostValues;
  private readonly options: CallOptions;
  private readonly limits: (typeof CEILINGS)[keyof typeof CEILINGS];
  /** Every buffer that the call took and has not handed to the caller. */
  private readonly owned = new Map<GPUBuffer, PooledBuffer>();
  private readonly blocks: UniformBlocks;
  private readonly queued: Queued[] = [];
  private readonly spareReadbacks: Region[] = [];
  private uniforms?: Region;
  private status?: Region;
  /** The next submission. */
  private commands: Command[] = [];
  private portions = new Map<Budgeted, Portion>();
  private work = 0;
  private share = 0;
  /** Whether it may wait for pipelines before it submits. It always may once the call has waited for anything. */
  private mayWait: boolean;

  constructor(loaded: LoadedKernel, values: HostValues, options: CallOptions, mayWait: boolean) {
    this.loaded = loaded;
    this.values = values;
    this.options = options;
    this.mayWait = mayWait;
    this.limits = CEILINGS[targetOf(loaded.device)];
    this.blocks = new UniformBlocks(loaded.kernel, values);
  }

  /** Whether any shader so far could have failed, or any submission is to be answered. */
  get hasStatus(): boolean {
    return this.status !== undefined;
  }

  /** Whether something waits for an answer in order to be printed. */
  get hasPrints(): boolean {
    return this.queued.some(({ use }) => use);
  }

  capacity(step: DispatchStep, work: number): number {
    const { ceiling, workgroups } = this.limits;
    const budget = Math.min(ceiling, this.loaded.pipelines.entryPoint(step).budget);
    return Math.min(MOST_WORKGROUPS, Math.max(workgroups, Math.floor(budget / work)));
  }

  isFull(step?: DispatchStep, work: number = 0): boolean {
    const { length } = this.commands;
    const share = step ? work / this.loaded.pipelines.entryPoint(step).budget : 0;
    return (
      length >= Math.min(COMMANDS.most, COMMANDS.first * 2 ** this.queued.length) ||
      (length > 0 && (this.share + share > 1 || this.work + work > this.limits.ceiling))
    );
  }

  statusBuffer(): Region {
    if (!this.status) {
      this.status = this.newBuffer("status", STATUS_BYTES);
      this.loaded.device.queue.writeBuffer(this.status.buffer, 0, new Uint8Array(STATUS_BYTES));
    }
    return this.status;
  }

  newBuffer(label: string, bytes: number): Region {
    return regionOf(this.take(label, bytes, STORAGE_USAGE), bytes);
  }

  dispatch(step: DispatchStep, buffers: readonly Region[], first: number, workgroups: number, work: number): void {
    const { blocks, portions } = this;
    const { pipelines } = this.loaded;
    this.uniforms ??= regionOf(
      this.take("uniforms", blocks.stride * COMMANDS.most, USAGE.uniform | USAGE.copyTarget),
      blocks.stride,
    );
    const group = pipelines.group(step, this.uniforms, buffers);
    this.commands.push({ step, buffers, group, offset: blocks.offsetFor(first), workgroups });
    const entry = pipelines.entryPoint(step);
    const portion = portions.get(entry) ?? { budget: entry.budget, share: 0 };
    const share = Math.min(1, Math.min(work + DISPATCH_WORK, this.limits.ceiling) / entry.budget);
    portions.set(entry, portion);
    portion.share += share;
    this.share += share;
    this.work += work;
  }

  copy(from: Region, to: Region, bytes: number, offset: number = 0): void {
    this.commands.push({ buffers: [from, to], offset, bytes });
    this.work += bytes;
    this.share += bytes / this.limits.ceiling;
  }

  /** Submits, and asks for no answer. */
  *submit(): Running {
    const { device, pipelines } = this.loaded;
    if (this.commands.length === 0) return;
    const compiling = this.mayWait && pipelines.prepare(this.commands);
    if (compiling) yield compiling;
    const encoder = device.createCommandEncoder();
    encodeCommands(encoder, this.commands, pipelines);
    if (this.uniforms) this.blocks.writeTo(device, this.uniforms.buffer);
    device.queue.submit([encoder.finish()]);
    this.commands = [];
    this.portions = new Map();
    this.work = this.share = 0;
  }

  *flush(progress?: Progress, reads?: readonly Readback[], use?: Queued["use"]): Running {
    yield* this.enqueue(progress, reads, use);
    while (this.queuedShare() >= QUEUE.shares || this.queued.length >= QUEUE.submissions) yield* this.takeAnswer();
  }

  *synchronise(progress?: Progress, reads?: readonly Readback[]): Running<ArrayBuffer> {
    yield* this.enqueue(progress, reads);
    while (this.queued.length > 1) yield* this.takeAnswer();
    return yield* this.takeAnswer();
  }

  handOver({ buffer }: Region): GPUBuffer {
    this.owned.delete(buffer);
    return buffer;
  }

  /** Ends a call that succeeded. */
  keepBuffers(): void {
    keepBuffers(this.loaded.device, this.owned.values());
  }

  /** Ends a call that failed, whose buffers may be invalid or waiting to be mapped. */
  destroyBuffers(): void {
    for (const buffer of this.owned.keys()) buffer.destroy();
  }

  private take(label: string, bytes: number, usage: number): GPUBuffer {
    const taken = takeBuffer(this.loaded.device, label, bytes, usage);
    this.owned.set(taken.buffer, taken);
    return taken.buffer;
  }

  private queuedShare(): number {
    return this.queued.reduce((sum, { share }) => sum + share, 0);
  }

  /** Submits, and asks for the status and for `reads`. */
  private *enqueue(progress?: Progress, reads: readonly Readback[] = [], use?: Queued["use"]): Running {
    const { share, portions } = this;
    const size = Math.max(STATUS_BYTES + 8, ...reads.map(({ offset, bytes }) => offset + bytes));
    const spare = this.spareReadbacks.findIndex((it) => it.size >= size);
    const [readback] =
      spare < 0
        ? [regionOf(this.take("readback", size, USAGE.mapRead | USAGE.copyTarget), size)]
        : this.spareReadbacks.splice(spare, 1);
    this.copy(this.statusBuffer(), readback, STATUS_BYTES);
    for (const { from, bytes, offset } of reads) this.copy(from, readback, bytes, offset);
    yield* this.submit();
    const started = Date.now();
    const queued = this.queuedShare() + share;
    const answer = mappedCopy(readback.buffer);
    // A failure is thrown where the answer is taken, and a call that has ended takes no more.
    answer.then(
      () => adjustBudgets(portions, queued, Date.now() - started, this.limits.ceiling),
      () => {},
    );
    this.queued.push({ share, progress, readback, answer, use });
  }

  /** Waits for the oldest submission. It throws if that failed, or if the call was aborted. */
  private *takeAnswer(): Running<ArrayBuffer> {
    const [{ progress, readback, answer, use }] = this.queued.splice(0, 1);
    const words = (yield answer) as ArrayBuffer;
    this.mayWait = true;
    this.spareReadbacks.push(readback);
    expectStatus(this.values, new Uint32Array(words));
    reportProgress(this.options, progress);
    if (use) yield Promise.resolve(words).then(use);
    return words;
  }
}
