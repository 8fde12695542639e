/** The plan's invariants. They are checked after every pass, so that a fault is reported at the pass that made it. */
import { isArray, isScalar, sameNodes, type ArrayNode, type Node, type Scalar } from "../ir/nodes.js";
import { expect } from "../ir/verify.js";
import { stageRoots, stageSources, stageTargets } from "./plan.js";
import type { Plan, Stage, StageStep, Step, Work } from "./plan.js";

/** Runs a verifier, and says in its error what was being verified. */
export function verifying(what: string, check: () => void): void {
  try {
    check();
  } catch (error) {
    throw new Error(`invalid ${what}: ${(error as Error).message}`, { cause: error });
  }
}

export function expectOnHost(scalars: readonly Scalar[]): void {
  const onHost = scalars.every(({ known }) => known !== "device");
  expect(onHost, "the host can compute only from sizes, parameters and its own variables");
}

/** `bound` are the variables that the loops around the cell set. */
export function verifyStage(stage: Stage, bound: readonly Node[] = []): void {
  expectOnHost(stage.domain);
  for (const { array, indices, value, when, lanes = [] } of stage.stores) {
    expect(array.kind !== "input", "an input can only be read");
    expect(indices.length === array.shape.length, "a store must have one index for each axis");
    expect(
      [value, ...lanes].every(({ type }) => type === array.type) && when.type === "Bool",
      "a store must keep its types",
    );
  }
  expect((stage.failure?.type ?? "Int32") === "Int32", "a failure must be an Int32");
  const { counter, left = [], right = [] } = stage.scan?.node ?? {};
  const variables = [...bound, counter, ...left, ...right];
  for (const binder of new Set(stageRoots(stage).flatMap(({ free }) => free))) {
    if (binder.kind === "index")
      expect(binder.axis < stage.domain.length, "an index must belong to its stage's domain");
    else if (binder.known === "device") expect(variables.includes(binder), "every variable of a cell must be bound");
  }
}

/** Follows which arrays hold a buffer, through steps whose work is checked by `arraysOf`. */
class BufferTracker<Own extends Work> {
  private readonly arraysOf: (work: Own) => readonly ArrayNode[];
  private readonly isAssigned: boolean;

  constructor(arraysOf: (work: Own) => readonly ArrayNode[], isAssigned: boolean) {
    this.arraysOf = arraysOf;
    this.isAssigned = isAssigned;
  }

  /** Changes `held` as the steps do. `exits` gets what is held at each `exit`, and is given only for a loop's body. */
  walk(steps: readonly Step<Work>[], held: Set<ArrayNode>, exits?: Set<ArrayNode>[]): void {
    for (const step of steps) {
      if (step.kind === "loop") this.loop(step.body, held);
      else if (step.kind === "if") {
        expectOnHost([step.condition]);
        const other = new Set(held);
        this.walk(step.yes, held);
        this.walk(step.no, other);
        for (const array of held) if (!other.has(array)) held.delete(array);
      } else if (step.kind === "exit") {
        expect(exits !== undefined, "an exit must stand directly in a loop");
        expectOnHost([step.unless]);
        exits?.push(new Set(held));
      } else this.simple(step, held);
    }
  }

  /** The second walk starts from what both the steps before the loop and its last iteration leave. */
  private loop(body: readonly Step<Work>[], held: Set<ArrayNode>): void {
    const atHead = new Set(held);
    const exits: Set<ArrayNode>[] = [];
    this.walk(body, held, exits);
    if ([...atHead].some((array) => !held.has(array)))
      this.walk(body, new Set([...atHead].filter((array) => held.has(array))), exits);
    expect(exits.length > 0, "a loop must have an exit");
    held.clear();
    for (const array of exits[0]) if (exits.every((other) => other.has(array))) held.add(array);
  }

  private simple(step: Exclude<Step<Work>, { kind: "loop" | "if" | "exit" }>, held: Set<ArrayNode>): void {
    const use = (arrays: readonly ArrayNode[]): void => expectHeld(arrays, held);
    switch (step.kind) {
      case "stage":
      case "call":
        return use(this.arraysOf(step as Own));
      case "check":
        return expectOnHost([step.failure, ...step.details.values()]);
      case "allocate":
        return void held.add(step.array);
      case "release":
        expect(step.array.kind !== "input", "an input can only be read");
        use([step.array]);
        return void held.delete(step.array);
      case "copy":
        expectAlike([step.to], [step.from]);
        use([step.from]);
        return void held.add(step.to);
      case "move":
        expectAlike(step.to, step.from);
        use(step.from);
        if (this.isAssigned) {
          expect(new Set(step.from).size === step.from.length, "a buffer must have one owner");
          for (const array of step.from) held.delete(array);
        }
        return step.to.forEach((array) => held.add(array));
      case "set":
        expectAlike(step.to, step.from);
        return expectOnHost(step.from);
      case "fetch":
        expect(step.from.shape.length === 0, "only an array of rank 0 can be fetched");
        return use([step.from]);
      case "emit":
        expectOnHost(step.values.filter(isScalar));
        return use(step.values.filter(isArray));
      case "save":
        return use(step.arrays);
      case "restore":
        return step.arrays.forEach((array) => held.add(array));
    }
  }
}

function expectHeld(arrays: readonly ArrayNode[], held: ReadonlySet<ArrayNode>): void {
  for (const array of arrays)
    expect(array.kind === "input" || held.has(array), `${array.name ?? "an array"} is used without a buffer`);
}

function expectAlike(to: readonly (Scalar | ArrayNode)[], from: readonly (Scalar | ArrayNode)[]): void {
  const shapeOf = (node: Scalar | ArrayNode): readonly Scalar[] => (isArray(node) ? node.shape : []);
  const alike =
    to.length === from.length &&
    to.every((it, k) => it.type === from[k].type && sameNodes(shapeOf(it), shapeOf(from[k])));
  expect(alike, "what is assigned must agree in type and shape");
}

/**
 * Checks the host's steps. `arraysOf` checks one piece of work, and returns the arrays that it touches. `isAssigned` says
 * that buffers have been assigned, so that a `move` takes its source's buffer away.
 */
export function verifySteps<Own extends Work>(
  { steps, outputs }: Plan<Own>,
  isAssigned: boolean,
  arraysOf: (work: Own) => readonly ArrayNode[],
): void {
  const held = new Set<ArrayNode>();
  new BufferTracker(arraysOf, isAssigned).walk(steps, held);
  const arrays = outputs.map(({ array }) => array);
  expectHeld(arrays, held);
  expect(new Set(arrays).size === arrays.length, "each output must have a buffer of its own");
}

export function verifyPlan(plan: Plan, after: string, isAssigned: boolean): void {
  verifying(`plan for \`${plan.kernel.name}\` after ${after}`, () =>
    verifySteps(plan, isAssigned, ({ stage }: StageStep) => {
      verifyStage(stage);
      return [...stageSources(stage), ...stageTargets(stage)];
    }),
  );
}
