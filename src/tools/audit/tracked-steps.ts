/** What a plan's steps mean in one run of the audit: arrays of tracked numbers, and stages compiled to compute them. */
import type { ArrayNode, Node, Scalar, Variable } from "../../ir/nodes.js";
import type { Plan } from "../../plan/plan.js";
import { ArgumentError, elementCount, type CallOptions } from "../../runtime/host/arguments.js";
import type { Running, StepHost } from "../../runtime/host/steps.js";
import { isFloatType, VALUES, type Elements } from "../../runtime/numerics/formats.js";
import { CheckFailed, spend, type CellCompiler, type State } from "./cells.js";
import type { StageStep } from "./plan-steps.js";
import type { Iteration } from "../show.js";
import { Field, type Cursor } from "./tracked.js";

export type TrackedBuffer = Field | Elements;

export interface TrackedStepTypes {
  readonly value: Scalar;
  readonly array: ArrayNode;
  readonly dispatch: StageStep;
  /** A float is a `Tracked`, and anything else a number or a Boolean. */
  readonly scalar: unknown;
  readonly buffer: TrackedBuffer;
}

/** What all runs of one kernel share. */
export interface Prepared {
  readonly outputs: Plan["outputs"];
  readonly compiler: CellCompiler;
  readonly cursor: Cursor;
  /** The counters of the loops that a derivative runs forward again. */
  readonly replayed: ReadonlySet<Node>;
  /** The most floats that a run may hold at once. */
  readonly mostElements: number;
}

/** Steps that end at once, with this result. The audit never has anything to wait for. */
function* finishedWith<Result>(result: Result): Running<Result> {
  yield* [];
  return result;
}

export class TrackedSteps implements StepHost<TrackedStepTypes> {
  private readonly prepared: Prepared;
  private readonly state: State;
  private readonly onProgress: CallOptions["onProgress"];
  private readonly spare: Field[] = [];
  private elements = 0;
  /** The iteration that each of the program's running loops is in, the outermost first. */
  private iterations: readonly Iteration[] = [];
  /** What `iterations` was outside each running loop. */
  private readonly outside: (readonly Iteration[])[] = [];

  /** `state` holds the arguments. */
  constructor(prepared: Prepared, state: State, onProgress: CallOptions["onProgress"]) {
    this.prepared = prepared;
    this.state = state;
    this.onProgress = onProgress;
  }

  shapeOf({ shape }: ArrayNode): number[] {
    return shape.map((size) => this.get(size) as number);
  }

  get(value: Scalar): unknown {
    this.prepared.cursor.moment = { targets: [], shape: [], iterations: this.iterations };
    return this.prepared.compiler.scalar(value)(this.state);
  }

  set(variable: Scalar, scalar: unknown): void {
    if (this.prepared.replayed.has(variable))
      this.iterations = [
        ...this.iterations.slice(0, -1),
        { span: variable.span, step: Number(scalar) + 1, backward: false },
      ];
    this.state.set(variable, scalar);
  }

  buffer(array: ArrayNode): TrackedBuffer {
    return this.state.get(array) as TrackedBuffer;
  }

  setBuffer(array: ArrayNode, buffer: TrackedBuffer): void {
    this.state.set(array, buffer);
  }

  allocate(array: ArrayNode): TrackedBuffer {
    return this.newBuffer(array, elementCount(array.name ?? "temporary", this.shapeOf(array)));
  }

  release(array: ArrayNode): void {
    const buffer = this.buffer(array);
    if (buffer instanceof Field) this.spare.push(buffer);
    this.state.delete(array);
  }

  copy(array: ArrayNode, from: TrackedBuffer): TrackedBuffer {
    const copy = this.newBuffer(array, from.length);
    copy.set(from as Field & Elements);
    return copy;
  }

  beforeCopying(): Running {
    return finishedWith(undefined);
  }

  dispatch({ stage }: StageStep): Running {
    const { outputs, compiler, cursor } = this.prepared;
    const targets = stage.stores.map(({ array, value }) => ({
      name: outputs.find((output) => output.array === array)?.name ?? array.name,
      value,
    }));
    const shape = stage.stores.length > 0 ? this.shapeOf(stage.stores[0].array) : [];
    cursor.moment = { targets, shape, iterations: this.iterations };
    return finishedWith(compiler.stage(stage)(this.state));
  }

  fetch(array: ArrayNode): Running<unknown> {
    const data = this.buffer(array);
    return finishedWith(data instanceof Field ? data.get(0) : array.type === "Bool" ? data[0] !== 0 : data[0]);
  }

  check(failure: number): void {
    if (failure > 0) throw new CheckFailed();
  }

  /** Only the program's own loops count as time, and not those of a sort or a scan. */
  /** An audit lowers the program without its printing and saving. */
  emit(): Running {
    throw new Error("an audited plan cannot emit");
  }

  beginLoop(): void {
    this.outside.push(this.iterations);
  }

  startIteration(counter: Scalar, iteration: number, count?: number): Running {
    spend(this.prepared.cursor, 1);
    this.state.set(counter, iteration);
    const { role, span } = counter as Variable;
    if (role === "iteration" || role === "reverseIteration") {
      const outer = this.outside[this.outside.length - 1];
      const backward = role === "reverseIteration";
      if (outer.length === 0) this.onProgress?.({ step: iteration, steps: count });
      this.iterations = [...outer, { span, step: backward ? (count ?? 0) - iteration : iteration + 1, backward }];
    }
    return finishedWith(undefined);
  }

  endLoop(): void {
    this.iterations = this.outside.pop() ?? [];
  }

  private newBuffer({ name, type }: ArrayNode, count: number): TrackedBuffer {
    if (!isFloatType(type)) return new VALUES[type](count);
    const found = this.spare.findIndex(({ length }) => length === count);
    if (found >= 0) return this.spare.splice(found, 1)[0];
    const { mostElements } = this.prepared;
    if ((this.elements += count) <= mostElements) return new Field(count);
    const what = `an audit has room for ${mostElements} floats, and \`${name ?? "an array"}\` takes it past that`;
    throw new ArgumentError(`${what}; use a smaller grid, or raise Node's --max-old-space-size`);
  }
}
