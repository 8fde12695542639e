/** Runs a kernel's steps in order: its loops, branches and checkpoints. The device and the audit both use it. */
import type { EmittedOf, StepOf, Watch } from "./manifest.js";
import { Tape } from "./tape.js";

/** Steps run without pause until they yield something to wait for. */
export type Running<Result = void> = Generator<Promise<unknown>, Result, unknown>;

/** The types with which a host runs steps. */
export interface StepTypes {
  /** How a step names a scalar, and how it names an array. */
  readonly value: unknown;
  readonly array: unknown;
  /** The step that computes cells. */
  readonly dispatch: { readonly do: "dispatch" };
  /** What a scalar holds, and what an array holds. */
  readonly scalar: unknown;
  readonly buffer: unknown;
}

export type StepFor<T extends StepTypes> = StepOf<T["value"], T["array"], T["dispatch"]>;

/** What differs between the places where steps run: how scalars and arrays are held, and how cells are computed. */
export interface StepHost<T extends StepTypes> {
  get(value: T["value"]): T["scalar"];
  set(variable: T["value"], scalar: T["scalar"] | number): void;
  buffer(array: T["array"]): T["buffer"];
  setBuffer(array: T["array"], buffer: T["buffer"]): void;
  /** A buffer of the array's size, with any contents. */
  allocate(array: T["array"]): T["buffer"];
  release(array: T["array"]): void;
  /** A new buffer for `array`, with the contents of `from`. */
  copy(array: T["array"], from: T["buffer"]): T["buffer"];
  /** Comes before each step that copies buffers, so that the host can wait for earlier work. */
  beforeCopying(): Running;
  dispatch(step: T["dispatch"]): Running;
  /** Reads an array of one element. */
  fetch(array: T["array"]): Running<T["scalar"]>;
  /** Throws the failure with this number. */
  check(failure: number, details: Readonly<Record<number, number>>): void;
  emit(watch: Watch, values: readonly EmittedOf<T["value"], T["array"]>[]): Running;
  beginLoop(): void;
  /** Sets a loop's counter. Iterations count from 0, and `count` is their greatest number, where that is known. */
  startIteration(counter: T["value"], iteration: number, count?: number): Running;
  endLoop(counter: T["value"]): void;
}

export type LoopState<T extends StepTypes> = readonly [buffers: T["buffer"][], scalars: T["scalar"][]];

/** It serves one call, whose checkpoints it keeps. */
export class StepRunner<T extends StepTypes> {
  private readonly host: StepHost<T>;
  private readonly tapes: Tape<LoopState<T>>[] = [];

  constructor(host: StepHost<T>) {
    this.host = host;
  }

  /** Returns true if an `exit` step has ended the loop whose body these steps are. */
  *run(steps: readonly StepFor<T>[]): Running<boolean> {
    const { host } = this;
    for (const step of steps as readonly StepOf<T["value"], T["array"], { readonly do: "dispatch" }>[]) {
      switch (step.do) {
        case "dispatch":
          yield* host.dispatch(step);
          break;
        case "check":
          if (this.number(step.failure) !== 0) {
            const words = Object.entries(step.details ?? {}).map(([position, word]) => [position, this.number(word)]);
            host.check(this.number(step.failure), Object.fromEntries(words));
          }
          break;
        case "allocate":
          host.setBuffer(step.array, host.allocate(step.array));
          break;
        case "release":
          host.release(step.array);
          break;
        case "copy":
          yield* host.beforeCopying();
          host.setBuffer(step.to, host.copy(step.to, host.buffer(step.from)));
          break;
        case "move":
          step.from.map((from) => host.buffer(from)).forEach((buffer, k) => host.setBuffer(step.to[k], buffer));
          break;
        case "set":
          step.from.map((from) => host.get(from)).forEach((scalar, k) => host.set(step.to[k], scalar));
          break;
        case "fetch":
          host.set(step.to, yield* host.fetch(step.from));
          break;
        case "save":
        case "restore":
          yield* host.beforeCopying();
          this.checkpoint(step);
          break;
        case "emit":
          yield* host.emit(step.watch, step.values);
          break;
        case "exit":
          if (!host.get(step.unless)) return true;
          break;
        case "if":
          yield* this.run(host.get(step.condition) ? step.yes : step.no);
          break;
        case "loop": {
          const count = step.count === undefined ? undefined : this.number(step.count);
          let iteration = step.first === undefined ? 0 : this.number(step.first);
          host.beginLoop();
          do yield* host.startIteration(step.counter, iteration++, count);
          while (!(yield* this.run(step.body)));
          host.endLoop(step.counter);
        }
      }
    }
    return false;
  }

  private number(value: T["value"]): number {
    return Number(this.host.get(value));
  }

  private checkpoint(step: StepOf<T["value"], T["array"], never> & { do: "save" | "restore" }): void {
    const { host } = this;
    const tape = (this.tapes[step.tape] ??= new Tape());
    const target = this.number(step.target);
    const copy = ([buffers, scalars]: LoopState<T>): LoopState<T> => [
      buffers.map((buffer, k) => host.copy(step.arrays[k], buffer)),
      scalars,
    ];
    if (step.do === "save") {
      const current = (): LoopState<T> =>
        copy([step.arrays.map((array) => host.buffer(array)), step.variables.map((variable) => host.get(variable))]);
      return tape.offer(this.number(step.position), target, this.number(step.room), current);
    }
    const [position, [buffers, scalars]] = tape.resume(target, copy);
    host.set(step.position, position);
    step.arrays.forEach((array, k) => host.setBuffer(array, buffers[k]));
    step.variables.forEach((variable, k) => host.set(variable, scalars[k]));
  }
}
