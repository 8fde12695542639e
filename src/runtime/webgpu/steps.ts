/** Goes through a manifest's steps, and turns them into dispatches and copies. */
import { bestFit, elementCount, type Progress } from "../host/arguments.js";
import { byteSize, fromWords } from "./device.js";
import { high_f64, low_f64 } from "../numerics/floats.js";
import { deviceBytes, valuesOf } from "../numerics/formats.js";
import type { HostValues, ScalarValue } from "../host/host-values.js";
import type { ArrayId, DispatchStep, KernelSpec, StepSpec } from "../host/manifest.js";
import { bits_f32 } from "../numerics/scalar.js";
import { Tape } from "../host/tape.js";

/** Steps run without pause until they yield something to wait for. The result tells whether a loop was left. */
export type Running<Result = void> = Generator<Promise<unknown>, Result, unknown>;

export type LoopState = readonly [arrays: readonly GPUBuffer[], scalars: readonly ScalarValue[]];

/** Where the work goes: to the queue, or into a recording. */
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

export class StepRunner {
  /** By array. The caller sets those of the inputs. */
  readonly buffers: GPUBuffer[] = [];
  /** The caller's buffers for outputs. An output that is made in a loop ends up elsewhere. */
  targets: ReadonlyMap<ArrayId, GPUBuffer> = new Map();
  /** Set once a loop has run. */
  progress?: Progress;
  private readonly device: GPUDevice;
  private readonly kernel: KernelSpec;
  private readonly values: HostValues;
  private readonly commands: Commands;
  private readonly spare: GPUBuffer[] = [];
  /** Scalars read back, for as long as nothing writes their buffer. */
  private readonly fetched = new Map<GPUBuffer, ScalarValue>();
  private readonly tapes: Tape<LoopState>[] = [];
  private loops = 0;

  constructor(device: GPUDevice, kernel: KernelSpec, values: HostValues, commands: Commands) {
    this.device = device;
    this.kernel = kernel;
    this.values = values;
    this.commands = commands;
  }

  shape(array: ArrayId): number[] {
    return this.kernel.arrays[array].shape.map((size) => this.values.number(size));
  }

  bytes(array: ArrayId): number {
    const { name, type } = this.kernel.arrays[array];
    return byteSize(this.device, name, type, this.shape(array));
  }

  *steps(steps: readonly StepSpec[]): Running<boolean> {
    const { values, buffers } = this;
    for (const step of steps) {
      switch (step.do) {
        case "dispatch":
          yield* this.dispatch(step);
          break;
        case "check":
          values.expectSuccess(values.number(step.failure));
          break;
        case "allocate":
          buffers[step.array] = this.take(step.array);
          break;
        case "release":
          this.spare.push(buffers[step.array]);
          break;
        case "copy":
          if (this.commands.full) yield* this.synchronise();
          buffers[step.to] = this.copied(step.to, buffers[step.from]);
          break;
        case "move":
          step.from.map((from) => buffers[from]).forEach((buffer, k) => (buffers[step.to[k]] = buffer));
          break;
        case "set":
          step.from.map((from) => values.get(from)).forEach((value, k) => values.set(step.to[k], value));
          break;
        case "fetch":
          values.set(step.to, yield* this.fetch(step.from));
          break;
        case "save":
        case "restore":
          if (this.commands.full) yield* this.synchronise();
          this.checkpoint(step);
          break;
        case "exit":
          if (!values.get(step.unless)) return true;
          break;
        case "if":
          yield* this.steps(values.get(step.condition) ? step.yes : step.no);
          break;
        case "loop":
          yield* this.loop(step);
      }
    }
    return false;
  }

  private checkpoint(step: StepSpec & { do: "save" | "restore" }): void {
    const { values, buffers, tapes } = this;
    const [tape, target] = [(tapes[step.tape] ??= new Tape()), values.number(step.target)];
    const copy = ([held, scalars]: LoopState): LoopState => [
      held.map((it, k) => this.copied(step.arrays[k], it)),
      scalars,
    ];
    if (step.do === "save") {
      const current = (): LoopState =>
        copy([step.arrays.map((id) => buffers[id]), step.variables.map((id) => values.get(id))]);
      return tape.offer(values.number(step.position), target, values.number(step.room), current);
    }
    const [position, [held, scalars]] = tape.resume(target, copy);
    values.set(step.position, position);
    step.arrays.forEach((id, k) => (buffers[id] = held[k]));
    step.variables.forEach((id, k) => values.set(id, scalars[k]));
  }

  private *loop({ counter, count, body }: StepSpec & { do: "loop" }): Running {
    const steps = count === undefined ? undefined : this.values.number(count);
    this.loops++;
    for (let step = 0; ; step++) {
      this.values.set(counter, step | 0);
      if (this.loops === 1) this.progress = { step, steps };
      if (yield* this.steps(body)) break;
      // A loop that gives the device nothing to do must still let an abort through.
      if (step % 65536 === 65535) yield* this.synchronise();
    }
    this.loops--;
  }

  private *dispatch(step: DispatchStep): Running {
    const { values, commands } = this;
    const domain = step.domain.map((size) => values.number(size));
    if (elementCount(step.entryPoint, domain) === 0) return;
    const [workgroups, work] = [values.number(step.workgroups), Math.max(1, values.number(step.work))];
    if (workgroups <= 0) return;
    const buffers = step.bindings.map(({ array }) =>
      array === "status" ? commands.statusBuffer() : this.buffers[array],
    );
    step.bindings.forEach(({ access }, k) => access === "read_write" && this.fetched.delete(buffers[k]));
    const words = this.uniformWords();
    for (let first = 0, count = 0; first < workgroups; first += count) {
      if (commands.full) yield* this.synchronise();
      count = Math.min(workgroups - first, commands.capacity(work));
      commands.dispatch(step, buffers, [0, first, ...words], count, work);
    }
  }

  private uniformWords(): number[] {
    return this.kernel.uniforms.flatMap(({ type, value }) => {
      const x = this.values.number(value);
      return type === "Float64" ? [low_f64(x), high_f64(x)] : type === "Float32" ? bits_f32(x) : x >>> 0;
    });
  }

  private *fetch(array: ArrayId): Running<ScalarValue> {
    const [buffer, { type }] = [this.buffers[array], this.kernel.arrays[array]];
    const known = this.fetched.get(buffer);
    if (known !== undefined) return known;
    const [number] = valuesOf(fromWords(type, yield* this.synchronise(buffer, deviceBytes(type, 1)), 2, 1));
    const value = type === "Bool" ? number !== 0 : number;
    this.fetched.set(buffer, value);
    return value;
  }

  private synchronise(scalar?: GPUBuffer, bytes?: number): Running<ArrayBuffer> {
    return this.commands.synchronise(this.progress, scalar, bytes);
  }

  /** A new buffer for `array`, with the contents of another. */
  private copied(array: ArrayId, from: GPUBuffer): GPUBuffer {
    const buffer = this.take(array);
    this.commands.copy(from, buffer, this.bytes(array));
    return buffer;
  }

  private take(array: ArrayId): GPUBuffer {
    const target = this.targets.get(array);
    if (target && this.loops === 0) return target;
    const bytes = this.bytes(array);
    // In a loop a loose fit could starve a later request, and an output should be no larger than its data.
    const exact = this.loops > 0 || this.kernel.outputs.some((output) => output.array === array);
    const sizes = this.spare.map(({ size }) => size);
    const found = bestFit(sizes, bytes, exact ? 0 : bytes);
    const buffer =
      found < 0 ? this.commands.newBuffer(this.kernel.arrays[array].name, bytes) : this.spare.splice(found, 1)[0];
    this.fetched.delete(buffer);
    return buffer;
  }
}
