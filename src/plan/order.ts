/**
 * Puts a kernel's graph in order. Work that does not depend on a loop goes before it. Work that only one arm of a branch
 * needs goes in that arm. Maps and scans go before updates and loops, so that those can often take a buffer without a copy.
 */
import { exactProduct } from "../ir/counts.js";
import { splitFailure } from "../ir/failures.js";
import type { Graph } from "../ir/graph.js";
import { effectRoots, isArray, isInCell, isScalar, reachable, replayedParts } from "../ir/nodes.js";
import type {
  ArrayNode,
  Branch,
  Check,
  Effects,
  Kernel,
  Loop,
  LoopState,
  MapNode,
  Node,
  Scalar,
  Scan,
  Update,
  Variable,
} from "../ir/nodes.js";
import { rewrite } from "../ir/rewrite.js";
import { isWatched } from "../ir/watches.js";
import type { Watch } from "../runtime/host/manifest.js";
import { effectOrder } from "./effect-order.js";
import type { Plan, Step } from "./plan.js";
import { groupedSteps, scanSteps, updateSteps, type Limits } from "./stages.js";

type Work = MapNode | Update | Scan | Branch | Loop;

const NO_EFFECTS: Effects = { checks: [], loops: [] };

/** With this many, no iteration of a loop of 20,000 is replayed more than twice. */
const MOST_CHECKPOINTS = 200;

function isWork(node: Node): node is Work {
  return node.kind === "loop" ? node.host : ["map", "update", "scan", "branch"].includes(node.kind);
}

/** What a block can use without computing it, and the loop variables that it can see. */
interface Surroundings {
  readonly done: Set<Node>;
  readonly binders: ReadonlySet<Node>;
  /** Conditions that are true in the block, since the host has tested them to enter the loops around it. */
  readonly tested: ReadonlySet<Node>;
}

function conjuncts(condition: Scalar): Scalar[] {
  const isAnd = condition.kind === "operation" && condition.op === "and";
  return [condition, ...(isAnd ? condition.args.flatMap(conjuncts) : [])];
}

/** What to do next. The next watch, and the loops that it waits for, go before other work that may be long. */
function nextBatch(waiting: ReadonlyMap<Work | Check, readonly (Work | Check)[]>, watched?: Loop): (Work | Check)[] {
  const ready = [...waiting].filter(([, before]) => !before.some((it) => waiting.has(it))).map(([item]) => item);
  if (watched?.watch && ready.includes(watched)) return [watched];
  const readers = ready.filter((item) => !("kind" in item) || item.kind === "map" || item.kind === "scan");
  if (readers.length > 0) return readers;
  const urgent = new Set<Work | Check>(watched && [watched]);
  for (const item of urgent) waiting.get(item)?.forEach((it) => urgent.add(it));
  return [ready.find((item) => urgent.has(item)) ?? ready[0]];
}

class Orderer {
  private readonly graph: Graph;
  private readonly limits: Limits;
  /** The last watch with a condition: its step, and what that has computed. */
  private lastWatch?: { step: Step; condition: Scalar; steps: Step[]; around: Surroundings };
  private readonly fetched = new Map<ArrayNode, Variable>();

  constructor(graph: Graph, limits: Limits) {
    this.graph = graph;
    this.limits = limits;
  }

  /** Steps that compute `roots` and make the checks. They add to `around.done`. */
  block(roots: readonly Node[], effects: Effects, around: Surroundings): Step[] {
    const { loops } = effects;
    const checks = effects.checks.map((check) => ({ ...check, failure: this.withoutTested(check.failure, around) }));
    const needs = this.dependencies([...roots, ...effectRoots({ checks, loops })], around);
    const waiting = new Map<Work | Check, readonly (Work | Check)[]>([
      ...checks.map((check) => [check, this.nearest([check.failure], around)] as const),
      ...[...needs].sort(([a], [b]) => a.id - b.id),
    ]);
    const watched = loops.filter(isWatched);
    for (const [effect, before] of watched.length > 0 ? effectOrder({ checks, loops }) : [])
      if (waiting.has(effect)) waiting.set(effect, [...(waiting.get(effect) ?? []), ...before]);
    const steps: Step[] = [];
    while (waiting.size > 0) {
      const batch = nextBatch(
        waiting,
        watched.find((loop) => waiting.has(loop)),
      );
      const members: (MapNode | Check)[] = [];
      for (const item of batch) {
        if ("kind" in item && item.kind === "loop" && item.watch) this.watch(item, item.watch, around, steps);
        else if ("kind" in item && item.kind !== "map") steps.push(...this.control(item, around));
        else if ("kind" in item || item.domain.length > 0) members.push(item);
        else {
          const { number, details } = splitFailure(this.graph, item.failure);
          if ([number, ...details.values()].some(({ known }) => known === "device")) members.push(item);
          else steps.push({ kind: "check", failure: number, details });
        }
      }
      steps.push(...groupedSteps(this.graph, members, this.limits));
      for (const item of batch) {
        waiting.delete(item);
        if ("kind" in item) around.done.add(item);
      }
    }
    return steps;
  }

  /** A check or a watch holds the conditions of the loops around it. Without them it may read no array, and be one for the host. */
  private withoutTested(condition: Scalar, { tested }: Surroundings): Scalar {
    const leave = (_: Node, original: Node): Node | undefined => (tested.has(original) ? this.graph.true : undefined);
    return rewrite(this.graph, [condition], { enter: isInCell, leave })(condition);
  }

  /** The outermost work under `roots` that belongs to this block and is not done yet. With `only`, other work is looked through. */
  private nearest(roots: readonly Node[], { done, binders }: Surroundings, only?: ReadonlyMap<Node, unknown>): Work[] {
    const isHere = (node: Node): node is Work =>
      isWork(node) && node.free.every((it) => binders.has(it)) && (!only || only.has(node));
    return reachable(roots, (node) => !done.has(node) && !isHere(node)).filter(
      (node): node is Work => isHere(node) && !done.has(node),
    );
  }

  /** All work that this block does, with what each must wait for. */
  private dependencies(roots: readonly Node[], around: Surroundings): Map<Work, readonly Work[]> {
    const needs = new Map<Work, readonly Work[]>();
    const pending = this.nearest(roots, around);
    for (let work = pending.pop(); work; work = pending.pop()) {
      if (needs.has(work)) continue;
      let inputs = work.children;
      if (work.kind === "loop" && work.watch && this.withoutTested(work.condition, around) !== this.graph.true)
        inputs = [work.condition];
      if (work.kind === "branch") {
        const [yes, no] = [work.yes, work.no].map((arm) => reachable(arm, (node) => !around.done.has(node)));
        const inYes = new Set(yes);
        const inBoth = new Set(no.filter((node) => isWork(node) && inYes.has(node)));
        inputs = [
          work.condition,
          ...reachable([...work.yes, ...work.no], (node) => !inBoth.has(node)).filter((node) => inBoth.has(node)),
        ];
      }
      needs.set(work, this.nearest(inputs, around));
      pending.push(...(needs.get(work) ?? []));
    }
    for (const work of needs.keys())
      if (work.kind === "branch" || (work.kind === "loop" && work.watch))
        needs.set(work, this.nearest(work.children, around, needs));
    return needs;
  }

  /** Scalars in terms of what the host holds, after the steps that read the rest back. */
  private onHost(scalars: readonly Scalar[]): [Step[], Scalar[]] {
    const steps: Step[] = [];
    const leave = (node: Node): Node | undefined => {
      if (node.kind !== "read") return undefined;
      const to = this.fetched.get(node.array) ?? this.graph.variable(node.type, "host", node.array.name);
      this.fetched.set(node.array, to);
      steps.push({ kind: "fetch", to, from: node.array });
      return to;
    };
    return [steps, scalars.map(rewrite(this.graph, scalars, { enter: isInCell, leave }))];
  }

  private assign(to: readonly Node[], from: readonly (Scalar | ArrayNode)[]): Step[] {
    const [fetches, values] = this.onHost(from.filter(isScalar));
    const variables = to.filter((node) => node.kind === "variable" || node.kind === "result");
    const arrays = to.filter(isArray);
    return [
      ...fetches,
      ...(variables.length > 0 ? [{ kind: "set", to: variables, from: values } as const] : []),
      ...(arrays.length > 0 ? [{ kind: "move", to: arrays, from: from.filter(isArray) } as const] : []),
    ];
  }

  private control(work: Exclude<Work, MapNode>, around: Surroundings): Step[] {
    const { graph } = this;
    if (work.kind === "update") return updateSteps(graph, work);
    if (work.kind === "scan") return scanSteps(graph, work, this.limits);
    if (work.kind === "branch") {
      const results = work.yes.map((_, k) => graph.arrayResult(work, k));
      const [yes, no] = [work.yes, work.no].map((arm) => [
        ...this.block(arm, NO_EFFECTS, within(around, [])),
        ...this.assign(results, arm),
      ]);
      const [fetches, [condition]] = this.onHost([work.condition]);
      return [...fetches, { kind: "if", condition, yes, no }];
    }
    return this.loop(work, around);
  }

  /** Adds a watch to `steps`. What only it needs is computed under its condition, along with the watches before it under the same. */
  private watch({ condition: given, init }: Loop, watch: Watch, around: Surroundings, steps: Step[]): void {
    const condition = this.withoutTested(given, around);
    const emit = (inside: Surroundings): Step[] => {
      const work = this.block(init, NO_EFFECTS, inside);
      const [fetches, scalars] = this.onHost(init.filter(isScalar));
      const values = init.map((value) => (isArray(value) ? value : (scalars.shift() as Scalar)));
      return [...work, ...fetches, { kind: "emit", watch, values }];
    };
    if (condition === this.graph.true) return void steps.push(...emit(around));
    let last = this.lastWatch;
    if (!last || last.step !== steps.at(-1) || last.condition !== condition) {
      const [fetches, [onHost]] = this.onHost([condition]);
      const yes: Step[] = [];
      last = {
        step: { kind: "if", condition: onHost, yes, no: [] },
        condition,
        steps: yes,
        around: within(around, []),
      };
      steps.push(...fetches, last.step);
    }
    last.steps.push(...emit(last.around));
    this.lastWatch = last;
  }

  private loop(work: Loop, around: Surroundings): Step[] {
    const { graph } = this;
    const { counter } = work;
    const [own, replayed] = replayedParts(work);
    const inside = within(around, [counter, ...work.carried]);
    const [countFetches, [count]] = this.onHost(work.count ? [work.count] : []);
    const test = this.block([work.condition], NO_EFFECTS, inside);
    const [testFetches, [condition]] = this.onHost([work.condition]);
    const exit: Step = {
      kind: "exit",
      unless: graph.apply("and", count ? graph.apply("lt", counter, count) : graph.true, condition),
    };
    const [start, seek] = work.replay ? this.replay(work.replay.counter, replayed, counter, count, around) : [[], []];
    const body = [
      ...test,
      ...testFetches,
      exit,
      ...seek,
      ...this.block(own.next, work, { ...inside, tested: new Set([...inside.tested, ...conjuncts(work.condition)]) }),
      ...this.assign(own.carried, own.next),
    ];
    // Later passes take a body's last move for that of its carried arrays.
    if (!own.carried.some(isArray) && body.at(-1)?.kind === "move") body.push({ kind: "move", to: [], from: [] });
    const results = own.carried.map((it) => {
      const position = work.carried.indexOf(it);
      return isArray(it) ? graph.arrayResult(work, position) : graph.result(work, position);
    });
    return [
      ...countFetches,
      ...start,
      ...this.assign(own.carried, own.init),
      { kind: "loop", counter, first: work.first, count, body },
      ...this.assign(results, own.carried),
    ];
  }

  /** The steps that start a tape, and those that bring the state to where iteration `back` of `count` needs it. */
  private replay(
    tape: Variable,
    { carried, init, next }: LoopState,
    back: Variable,
    count: Scalar,
    around: Surroundings,
  ): Step[][] {
    const { graph } = this;
    const state = {
      tape,
      arrays: carried.filter(isArray) as ArrayNode[],
      variables: carried.filter((it) => it.kind === "variable"),
    };
    const room = checkpointRoom(graph, state.arrays, this.limits.tapeMiB);
    const target = graph.apply("sub", graph.plus(count, -1), back);
    const [from, counter] = ["checkpoint", "ahead"].map((name) => graph.counter("host", undefined, name));
    const position = graph.apply("add", from, counter);
    const body: Step[] = [
      { kind: "exit", unless: graph.apply("lt", position, target) },
      { kind: "save", ...state, position, target, room },
      { kind: "set", to: [tape], from: [position] },
      ...this.block(next, NO_EFFECTS, within(around, [tape, ...carried])),
      ...this.assign(carried, next),
    ];
    return [
      [
        ...this.assign(carried, init),
        { kind: "save", ...state, position: graph.int(0), target: graph.plus(count, -1), room },
      ],
      [
        { kind: "restore", ...state, position: from, target },
        { kind: "loop", counter, body },
      ],
    ];
  }
}

function within({ done, binders, tested }: Surroundings, more: readonly Node[]): Surroundings {
  return { done: new Set(done), binders: new Set([...binders, ...more]), tested };
}

/** How many states of these arrays a tape may keep. */
function checkpointRoom(graph: Graph, arrays: readonly ArrayNode[], mebibytes: number): Scalar {
  const number = (x: number): Scalar => graph.constant("Float64", x);
  const sizes = arrays.map(({ type, shape }) =>
    graph.apply("mul", exactProduct(graph, shape), number(type === "Float64" ? 8 : 4)),
  );
  const bytes = sizes.reduce((a, b) => graph.apply("add", a, b), number(1));
  return graph.apply(
    "min",
    graph.apply("int", graph.apply("div", number(mebibytes * 2 ** 20), bytes)),
    graph.int(MOST_CHECKPOINTS),
  );
}

/** The first plan. In it, a `move` leaves its source usable and nothing is released: `assignBuffers` adds both. */
export function orderKernel(graph: Graph, kernel: Kernel, limits: Limits): Plan {
  const arrays = kernel.outputs.map(({ array }) => array);
  const steps = new Orderer(graph, limits).block(arrays, kernel, {
    done: new Set(),
    binders: new Set(),
    tested: new Set(),
  });
  const outputs = kernel.outputs.map((output, k) => {
    const { name, array } = output;
    if (arrays.indexOf(array) === k) return output;
    const own = graph.slot(array.type, array.shape, name);
    steps.push({ kind: "move", to: [own], from: [array] });
    return { ...output, array: own };
  });
  return { kernel, outputs, steps };
}
