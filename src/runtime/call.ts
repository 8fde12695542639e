/** One call of a kernel on the GPU: runs the manifest's steps. */
import { bestFit, elementCount, reportProgress, type CallOptions, type Progress } from "./arguments.js";
import { bindArguments, bindTargets } from "./bind.js";
import { byteSize, DeviceError, deviceValue, fromWords, storageBuffer, uploaded, watched } from "./device.js";
import type { DeviceData } from "./device.js";
import { high_f64, low_f64 } from "./floats.js";
import { deviceBytes, valuesOf } from "./formats.js";
import { HostValues, type Operations, type ScalarValue } from "./host-values.js";
import { LOOP_CUT_OFF, type ArrayId, type DispatchStep, type KernelSpec, type StepSpec } from "./manifest.js";
import { bits_f32 } from "./scalar.js";
import { Submitter, type Pipeline } from "./submitter.js";
import { Tape } from "./tape.js";

export interface GpuCallOptions<Outputs = Record<string, DeviceData>> extends CallOptions {
  /** Device arrays to write outputs into, instead of new ones. After a failure their contents are unspecified. */
  readonly into?: { readonly [Name in keyof Outputs]?: Pick<Outputs[Name] & DeviceData, keyof DeviceData> };
}

/** Steps run without pause until they yield something to wait for. The result tells whether a loop was left. */
export type Running<Result = void> = Generator<Promise<unknown>, Result, unknown>;

export type LoopState = readonly [arrays: readonly GPUBuffer[], scalars: readonly ScalarValue[]];

export class KernelCall {
  private readonly device: GPUDevice;
  private readonly kernel: KernelSpec;
  private readonly pipelineFor: (step: DispatchStep) => Pipeline;
  private readonly options: GpuCallOptions;
  private readonly values: HostValues;
  private readonly buffers: GPUBuffer[] = [];
  /** Every buffer that this call made and has not handed to the caller. */
  private readonly made = new Set<GPUBuffer>();
  private readonly spare: GPUBuffer[] = [];
  /** Scalars read back, for as long as nothing writes their buffer. */
  private readonly fetched = new Map<GPUBuffer, ScalarValue>();
  private readonly tapes: Tape<LoopState>[] = [];
  private targets = new Map<ArrayId, GPUBuffer>();
  private submitter!: Submitter;
  private loops = 0;
  private progress?: Progress;

  constructor(
    device: GPUDevice,
    kernel: KernelSpec,
    operations: Operations,
    pipelineFor: (step: DispatchStep) => Pipeline,
    options: GpuCallOptions,
  ) {
    this.device = device;
    this.kernel = kernel;
    this.pipelineFor = pipelineFor;
    this.options = options;
    this.values = new HostValues(kernel, operations);
  }

  async run(args: object): Promise<Record<string, DeviceData>> {
    const { device, kernel } = this;
    const running = this.whole(args);
    try {
      // Error scopes form a stack that other calls share, so none stays open across a wait.
      for (let done: boolean | undefined, answer: unknown; !done;) {
        answer = await watched(device, () => {
          const next = running.next(answer);
          done = next.done;
          return next.value as unknown;
        });
      }
      const outputs = kernel.outputs.map(({ name, array }) => {
        const buffer = this.targets.get(array) ?? this.buffers[array];
        this.made.delete(buffer);
        return [name, deviceValue(device, { buffer, type: kernel.arrays[array].type, shape: this.shape(array) })];
      });
      return Object.fromEntries(outputs);
    } finally {
      this.submitter?.destroy();
      for (const buffer of this.made) buffer.destroy();
    }
  }

  private *whole(args: object): Running {
    const { device, kernel, values } = this;
    reportProgress(this.options);
    for (const [id, array] of bindArguments(kernel, args, values)) {
      const { name, type } = kernel.arrays[id];
      this.buffers[id] = "buffer" in array ? array.buffer : this.keep(uploaded(device, name, type, array));
    }
    this.targets = bindTargets(kernel, this.options.into ?? {}, values, new Set(this.buffers));
    this.submitter = new Submitter(device, 2 + this.uniformWords().length);
    yield* this.steps(kernel.steps);
    for (const [array, target] of this.targets) {
      if (this.buffers[array] !== target) this.submitter.copy(this.buffers[array], target, this.bytes(array));
    }
    if (this.submitter.mayHaveFailed || this.progress) yield* this.synchronise();
    else this.submitter.submit();
  }

  private *steps(steps: readonly StepSpec[]): Running<boolean> {
    const { values, buffers } = this;
    for (const step of steps) {
      switch (step.do) {
        case "dispatch":
          yield* this.dispatch(step);
          break;
        case "check":
          if (values.number(step.failure) !== 0) throw values.failure(values.number(step.failure));
          break;
        case "allocate":
          buffers[step.array] = this.take(step.array);
          break;
        case "release":
          this.spare.push(buffers[step.array]);
          break;
        case "copy":
          if (this.submitter.full) yield* this.synchronise();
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
          if (this.submitter.full) yield* this.synchronise();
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
    const { values, submitter } = this;
    const domain = step.domain.map((size) => values.number(size));
    if (elementCount(step.entryPoint, domain) === 0) return;
    const [workgroups, work] = [values.number(step.workgroups), Math.max(1, values.number(step.work))];
    const buffers = step.bindings.map(({ array }) =>
      array === "status" ? submitter.statusBuffer() : this.buffers[array],
    );
    step.bindings.forEach(({ access }, k) => access === "read_write" && this.fetched.delete(buffers[k]));
    const words = this.uniformWords();
    for (let first = 0, count = 0; first < workgroups; first += count) {
      if (submitter.full) yield* this.synchronise();
      count = Math.min(workgroups - first, submitter.capacity(work));
      submitter.dispatch(this.pipelineFor(step), step.bindings, buffers, [0, first, ...words], count, work);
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

  /** Waits for all work so far, and ends the call if it failed or was aborted. */
  private *synchronise(scalar?: GPUBuffer, bytes?: number): Running<ArrayBuffer> {
    const words = (yield this.submitter.synchronise(scalar, bytes)) as ArrayBuffer;
    const [status] = new Uint32Array(words);
    if (status === LOOP_CUT_OFF) throw new DeviceError("this GPU driver cut off a long loop inside a cell");
    if (status !== 0) throw this.values.failure(status);
    reportProgress(this.options, this.progress);
    return words;
  }

  private shape(array: ArrayId): number[] {
    return this.kernel.arrays[array].shape.map((size) => this.values.number(size));
  }

  private bytes(array: ArrayId): number {
    const { name, type } = this.kernel.arrays[array];
    return byteSize(this.device, name, type, this.shape(array));
  }

  private keep(buffer: GPUBuffer): GPUBuffer {
    this.made.add(buffer);
    return buffer;
  }

  /** A new buffer for `array`, with the contents of another. */
  private copied(array: ArrayId, from: GPUBuffer): GPUBuffer {
    const buffer = this.take(array);
    this.submitter.copy(from, buffer, this.bytes(array));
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
      found < 0
        ? this.keep(storageBuffer(this.device, this.kernel.arrays[array].name, bytes))
        : this.spare.splice(found, 1)[0];
    this.fetched.delete(buffer);
    return buffer;
  }
}
