/** What a manifest's steps mean on a device: buffers, dispatches and copies. */
import { DETAILS } from "../host/details.js";
import { bestFit, elementCount, type Progress } from "../host/arguments.js";
import type { HostValues, ScalarValue } from "../host/host-values.js";
import { LOOP_CUT_OFF, type ArrayId, type DispatchStep, type KernelSpec, type ValueId } from "../host/manifest.js";
import type { EmittedOf, Watch } from "../host/manifest.js";
import { StepRunner, type Running, type StepHost } from "../host/steps.js";
import { deviceBytes, valuesOf } from "../numerics/formats.js";
import type { Commands, Readback } from "./commands.js";
import { byteSize, DeviceError, fromWords, regionOf, type Region } from "./device.js";
import type { DeviceWatcher } from "./device-watcher.js";

export interface DeviceStepTypes {
  readonly value: ValueId;
  readonly array: ArrayId;
  readonly dispatch: DispatchStep;
  readonly scalar: ScalarValue;
  readonly buffer: Region;
}

/** The status has the greatest failure number, a flag, and then the first failure's number and details. */
export const STATUS_BYTES = 4 * (3 + DETAILS.count);

/** Throws the failure that the shaders' status names, if any. */
export function expectStatus(values: HostValues, status: Uint32Array): void {
  if (status[0] === LOOP_CUT_OFF) throw new DeviceError("this GPU driver cut off a long loop inside a cell");
  values.expectSuccess(status[2], status.subarray(3));
  values.expectSuccess(status[0]);
}

export class DeviceSteps implements StepHost<DeviceStepTypes> {
  /** By array. The caller sets those of the inputs. */
  readonly buffers: Region[] = [];
  /** The caller's buffers for outputs. An output that is made in a loop ends up elsewhere. */
  readonly targets = new Map<ArrayId, Region>();
  /** Set once a loop has run. */
  progress?: Progress;
  readonly device: GPUDevice;
  readonly kernel: KernelSpec;
  readonly values: HostValues;
  readonly commands: Commands;
  private readonly watcher?: DeviceWatcher;
  private readonly spare: Region[] = [];
  /** Scalars read back, for as long as nothing writes their buffer. */
  private readonly fetched = new Map<Region, ScalarValue>();
  private loopDepth = 0;

  constructor(device: GPUDevice, kernel: KernelSpec, values: HostValues, commands: Commands, watcher?: DeviceWatcher) {
    this.watcher = watcher;
    this.device = device;
    this.kernel = kernel;
    this.values = values;
    this.commands = commands;
  }

  /** Runs all the kernel's steps. */
  run(): Running<boolean> {
    return new StepRunner<DeviceStepTypes>(this).run(this.kernel.steps);
  }

  /** The part of an application's buffer that holds this array. */
  regionIn(buffer: GPUBuffer, array: ArrayId): Region {
    return regionOf(buffer, this.bytes(array));
  }

  setTargets(targets: ReadonlyMap<ArrayId, GPUBuffer>): void {
    for (const [array, buffer] of targets) this.targets.set(array, this.regionIn(buffer, array));
  }

  shape(array: ArrayId): number[] {
    return this.kernel.arrays[array].shape.map((size) => this.values.number(size));
  }

  bytes(array: ArrayId): number {
    const { name, type } = this.kernel.arrays[array];
    return byteSize(this.device, name, type, this.shape(array));
  }

  get(value: ValueId): ScalarValue {
    return this.values.get(value);
  }

  set(variable: ValueId, scalar: ScalarValue): void {
    this.values.set(variable, scalar);
  }

  buffer(array: ArrayId): Region {
    return this.buffers[array];
  }

  setBuffer(array: ArrayId, buffer: Region): void {
    this.buffers[array] = buffer;
  }

  allocate(array: ArrayId): Region {
    const target = this.targets.get(array);
    if (target && this.loopDepth === 0) return target;
    const bytes = this.bytes(array);
    // In a loop, a buffer that is too large may be the one that a later request needs. An output must fit its data.
    const exact = this.loopDepth > 0 || this.kernel.outputs.some((output) => output.array === array);
    const sizes = this.spare.map(({ size }) => size);
    const found = bestFit(sizes, bytes, exact ? 0 : bytes);
    const buffer =
      found < 0 ? this.commands.newBuffer(this.kernel.arrays[array].name, bytes) : this.spare.splice(found, 1)[0];
    this.fetched.delete(buffer);
    return buffer;
  }

  release(array: ArrayId): void {
    this.spare.push(this.buffers[array]);
  }

  copy(array: ArrayId, from: Region): Region {
    const buffer = this.allocate(array);
    this.commands.copy(from, buffer, this.bytes(array));
    return buffer;
  }

  *beforeCopying(): Running {
    if (this.commands.isFull()) yield* this.commands.flush(this.progress);
  }

  *dispatch(step: DispatchStep): Running {
    const { values, commands } = this;
    const workgroups = values.number(step.workgroups);
    const domain = step.domain.map((size) => values.number(size));
    if (elementCount(step.entryPoint, domain) === 0 || workgroups <= 0) return;
    const work = Math.max(1, values.number(step.work));
    const buffers = step.bindings.map(({ array }) =>
      array === "status" ? commands.statusBuffer() : this.buffers[array],
    );
    step.bindings.forEach(({ access }, k) => access === "read_write" && this.fetched.delete(buffers[k]));
    for (let first = 0, count = 0; first < workgroups; first += count) {
      count = Math.min(workgroups - first, commands.capacity(step, work));
      if (commands.isFull(step, count * work)) yield* commands.flush(this.progress);
      commands.dispatch(step, buffers, first, count, count * work);
    }
  }

  *fetch(array: ArrayId): Running<ScalarValue> {
    const buffer = this.buffers[array];
    const known = this.fetched.get(buffer);
    if (known !== undefined) return known;
    const { type } = this.kernel.arrays[array];
    const [number] = valuesOf(
      fromWords(
        type,
        yield* this.synchronise([{ from: buffer, bytes: deviceBytes(type, 1), offset: STATUS_BYTES }]),
        STATUS_BYTES / 4,
        1,
      ),
    );
    const value = type === "Bool" ? number !== 0 : number;
    this.fetched.set(buffer, value);
    return value;
  }

  check(failure: number, details: Readonly<Record<number, number>>): void {
    this.values.expectSuccess(failure, details);
  }

  *emit(watch: Watch, values: readonly EmittedOf<ValueId, ArrayId>[]): Running {
    if (this.watcher) yield* this.watcher.emit(this, watch, values);
  }

  beginLoop(): void {
    this.loopDepth++;
  }

  *startIteration(counter: ValueId, iteration: number, count?: number): Running {
    // A loop that gives the device nothing to do must still let an abort through.
    if (iteration > 0 && iteration % 65536 === 0) yield* this.synchronise();
    this.values.set(counter, iteration | 0);
    if (this.loopDepth === 1) this.progress = { step: iteration, steps: count };
  }

  endLoop(): void {
    this.loopDepth--;
  }

  synchronise(reads?: readonly Readback[]): Running<ArrayBuffer> {
    return this.commands.synchronise(this.progress, reads);
  }
}
