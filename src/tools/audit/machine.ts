/** Runs a kernel's plan on tracked numbers. It holds the arrays that the reference would, and nothing of past steps. */
import { reachable, type ArrayNode, type Kernel, type Node, type Scalar } from "../../ir/nodes.js";
import { interpreterFor } from "../../ir/run.js";
import type { Lowered } from "../../lower/kernel.js";
import { optimise, planForCpu } from "../../pipeline.js";
import { allSteps, stageRoots, type Checkpoint, type Plan, type Step } from "../../plan/plan.js";
import type { Schedule } from "../../passes/choices.js";
import { ArgumentError, elementCount, type CallOptions, type HostArray } from "../../runtime/host/arguments.js";
import { isFloatType, VALUES, valuesOf, type Elements, type ScalarType } from "../../runtime/numerics/formats.js";
import { Tape } from "../../runtime/host/tape.js";
import { withStepsKept } from "./steps.js";
import { CellCompiler, CheckFailed, spend, type State } from "./cells.js";
import type { Trip } from "./show.js";
import { Cursor, exactly, Field, type Site } from "./tracked.js";

export type Arguments = ReadonlyMap<string, HostArray | number | boolean>;

type Buffer = Field | Elements;

export interface TrackedOutput {
  readonly name: string;
  readonly type: ScalarType;
  readonly shape: readonly number[];
  readonly data: Buffer;
}

/** A tracked element takes about this many times the memory of a plain one. */
const BULK = 16;

export class Machine {
  readonly cursor = new Cursor();
  /** As it was lowered. */
  readonly kernel: Kernel;
  private readonly plan: Plan;
  private readonly compiler: CellCompiler;
  private readonly mostElements: number;
  /** The counters of the loops that a derivative runs forward again. */
  private readonly replayed: ReadonlySet<Node>;
  private readonly compiled = new Map<object, (state: State) => unknown>();
  private state: State = new Map();
  private tapes = new Map<string, Tape<unknown[]>>();
  private spare: Field[] = [];
  private elements = 0;
  private trips: readonly Trip[] = [];
  private onProgress?: CallOptions["onProgress"];

  /** It refuses to hold more than `mostElements` floats at once. */
  constructor(
    { graph, kernel }: Pick<Lowered, "graph" | "kernel">,
    schedule: Schedule,
    mostElements: number = Infinity,
  ) {
    const own = { ...schedule, checkpointMemory: Math.min(schedule.checkpointMemory / BULK, mostElements / 2 ** 20) };
    this.plan = planForCpu(graph, optimise(graph, withStepsKept(graph, kernel), own), own);
    this.kernel = kernel;
    this.compiler = new CellCompiler(graph, this.cursor);
    this.mostElements = mostElements;
    this.replayed = new Set(allSteps(this.plan.steps).flatMap((step) => (step.kind === "save" ? [step.tape] : [])));
    for (const step of allSteps(this.plan.steps)) {
      if (step.kind === "stage") this.compiled.set(step, this.compiler.stage(step.stage));
    }
  }

  /** The nodes that it runs. */
  nodes(): Node[] {
    const stages = allSteps(this.plan.steps).flatMap((step) => (step.kind === "stage" ? [step.stage] : []));
    return reachable(stages.flatMap((stage) => (stage.scan ? [stage.scan.node] : stageRoots(stage))));
  }

  /** Those of a host scalar exist once a run has come to it. */
  get sites(): readonly Site[] {
    return this.compiler.sites;
  }

  /** The arguments must fit the kernel. Throws `CheckFailed`, and `TooLong` after `workLimit` cells and trips. */
  run(args: Arguments, workLimit: number = Infinity, onProgress?: CallOptions["onProgress"]): TrackedOutput[] {
    const { kernel, steps, outputs } = this.plan;
    Object.assign(this.cursor, { events: 0, work: 0, workLimit });
    [this.state, this.tapes, this.spare, this.elements, this.trips] = [new Map(), new Map(), [], 0, []];
    this.onProgress = onProgress;
    const given = interpreterFor(kernel, args);
    for (const { node } of [...kernel.parameters, ...kernel.sizes]) {
      const value = node.kind === "input" ? valuesOf((args.get(node.name) as HostArray).data) : given.scalar(node);
      this.state.set(node, typeof value === "number" && isFloatType(node.type) ? exactly(value) : value);
    }
    this.steps(steps);
    return outputs.map(({ name, array }) => ({
      name,
      type: array.type,
      shape: this.shapeOf(array),
      data: this.buffer(array),
    }));
  }

  /** `key` stands for the scalars, which are compiled once. */
  private scalars<T = number>(key: object, nodes: readonly Scalar[]): T[] {
    if (!this.compiled.has(key)) this.compiled.set(key, this.compiler.scalars(nodes));
    this.cursor.moment = { targets: [], shape: [], trips: this.trips };
    return this.compiled.get(key)?.(this.state) as T[];
  }

  private scalar<T = number>(node: Scalar): T {
    return this.scalars<T>(node, [node])[0];
  }

  private shapeOf({ shape }: ArrayNode): number[] {
    return shape.map((size) => this.scalar(size));
  }

  private buffer(array: Node): Buffer {
    return this.state.get(array) as Buffer;
  }

  private take({ name, type }: ArrayNode, count: number): Buffer {
    if (!isFloatType(type)) return new VALUES[type](count);
    const found = this.spare.findIndex(({ length }) => length === count);
    if (found >= 0) return this.spare.splice(found, 1)[0];
    if ((this.elements += count) <= this.mostElements) return new Field(count);
    const what = `an audit has room for ${this.mostElements} floats, and \`${name ?? "an array"}\` takes it past that`;
    throw new ArgumentError(`${what}; use a smaller grid, or raise Node's --max-old-space-size`);
  }

  private give(buffer: unknown): void {
    if (buffer instanceof Field) this.spare.push(buffer);
  }

  private copyOf(array: ArrayNode, from: Buffer): Buffer {
    const copy = this.take(array, from.length);
    copy.set(from as Field & Elements);
    return copy;
  }

  private assign(to: readonly Node[], values: readonly unknown[]): void {
    to.forEach((node, k) => this.state.set(node, values[k]));
  }

  private checkpoint(step: Checkpoint & Step & { kind: "save" | "restore" }): void {
    const { tape: counter, arrays, variables } = step;
    const nodes = [...arrays, ...variables];
    const key = [counter, ...nodes].map(({ id }) => id).join();
    const tape = this.tapes.get(key) ?? new Tape<unknown[]>();
    this.tapes.set(key, tape);
    const copy = (values: unknown[]): unknown[] =>
      values.map((value, k) => (k < arrays.length ? this.copyOf(arrays[k], value as Buffer) : value));
    const target = this.scalar(step.target);
    if (step.kind === "save") {
      const now = (): unknown[] => copy(nodes.map((node) => this.state.get(node)));
      return tape.offer(this.scalar(step.position), target, this.scalar(step.room), now);
    }
    const [position, values] = tape.resume(target, copy);
    this.assign([step.position, ...nodes], [position, ...values]);
  }

  /** Only the source's loops count as time, and not those of a sort or a scan. */
  private loop({ counter, count, body }: Step & { kind: "loop" }): void {
    const outer = this.trips;
    const [backward, steps] = [counter.role === "reverseIteration", count && this.scalar(count)];
    for (let k = 0, goesOn = true; goesOn; k++) {
      spend(this.cursor, 1);
      this.state.set(counter, k);
      if (backward || counter.role === "iteration") {
        if (outer.length === 0) this.onProgress?.({ step: k, steps });
        this.trips = [...outer, { span: counter.span, step: backward ? (steps ?? 0) - k : k + 1, backward }];
      }
      goesOn = this.steps(body);
    }
    this.trips = outer;
  }

  /** Returns false at an `exit`. */
  private steps(steps: readonly Step[]): boolean {
    for (const step of steps) {
      if (step.kind !== "exit") this.step(step);
      else if (!this.scalar<boolean>(step.unless)) return false;
    }
    return true;
  }

  private step(step: Exclude<Step, { kind: "exit" }>): unknown {
    const { state } = this;
    switch (step.kind) {
      case "stage": {
        const { stores } = step.stage;
        const targets = stores.map(({ array, value }) => ({
          name: this.plan.outputs.find((output) => output.array === array)?.name ?? array.name,
          value,
        }));
        const shape = stores.length > 0 ? this.shapeOf(stores[0].array) : [];
        this.cursor.moment = { targets, shape, trips: this.trips };
        return this.compiled.get(step)?.(state);
      }
      case "check":
        if (this.scalar(step.failure) > 0) throw new CheckFailed();
        return undefined;
      case "allocate":
        return state.set(
          step.array,
          this.take(step.array, elementCount(step.array.name ?? "temporary", this.shapeOf(step.array))),
        );
      case "release":
        this.give(state.get(step.array));
        return state.delete(step.array);
      case "copy":
        return state.set(step.to, this.copyOf(step.to, this.buffer(step.from)));
      case "move":
        return this.assign(
          step.to,
          step.from.map((array) => state.get(array)),
        );
      case "set": {
        const values = this.scalars(step, step.from);
        if (this.replayed.has(step.to[0]))
          this.trips = [...this.trips.slice(0, -1), { span: step.to[0].span, step: values[0] + 1, backward: false }];
        return this.assign(step.to, values);
      }
      case "fetch": {
        const data = this.buffer(step.from);
        return state.set(
          step.to,
          data instanceof Field ? data.get(0) : step.from.type === "Bool" ? data[0] !== 0 : data[0],
        );
      }
      case "save":
      case "restore":
        return this.checkpoint(step);
      case "if":
        return this.steps(this.scalar<boolean>(step.condition) ? step.yes : step.no);
      case "loop":
        return this.loop(step);
    }
  }
}
