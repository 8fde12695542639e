/** How a shader reaches the elements of its arrays. */
import type { Facts } from "../../passes/facts.js";
import type { Graph } from "../../ir/graph.js";
import {
  cellNodes,
  constantCount,
  isCellLoop,
  isInside,
  isOp,
  type ArrayNode,
  type Node,
  type Scalar,
} from "../../ir/nodes.js";
import { launchRoots, type Launch } from "../../schedule/gpu/launch.js";
import { stageTargets } from "../../plan/plan.js";
import { bare, type Access } from "../shared/cell-printer.js";
import { isPacked } from "./syntax.js";

/** Indices that one test chooses among along several axes. It is cheaper to choose between their two offsets. */
function armsOf(indices: readonly Scalar[]): { test: Scalar; indices: Scalar[][] } | undefined {
  const choices = indices.filter((index) => isOp(index, "select"));
  const test = choices[0]?.args[0];
  if (choices.length < 2 || choices.some(({ args }) => args[0] !== test)) return undefined;
  return {
    test,
    indices: [1, 2].map((side) => indices.map((index) => (isOp(index, "select") ? index.args[side] : index))),
  };
}

export class ShaderMemory {
  private readonly graph: Graph;
  private readonly launch: Launch;
  private readonly names: Map<ArrayNode, string>;
  private readonly accesses = new Map<string, Access>();
  /** For each array that is bound as vectors, one that stands for them. Its index is that of a vector's first element. */
  private readonly views = new Map<ArrayNode, ArrayNode>();
  /** The vectors that are known to be in range. */
  private readonly safe = new Set<Node>();
  /** What each counter stays below, where that is one thing. */
  private readonly counts = new Map<Node, Scalar | undefined>();

  constructor(graph: Graph, launch: Launch, names: ReadonlyMap<ArrayNode, string>) {
    this.graph = graph;
    this.launch = launch;
    this.names = new Map(names);
    for (const array of launch.vectors?.arrays ?? []) {
      const view = graph.slot("UInt32", [graph.product(array.shape)], `${array.name ?? "temporary"}_vector`);
      this.views.set(array, view);
      this.names.set(view, names.get(array) as string);
    }
    for (const { kind, counter, count } of cellNodes(launchRoots(launch)).filter(isCellLoop)) {
      // A tally's counter also runs over its bins.
      const bound = kind === "tally" || this.counts.has(counter) ? undefined : count;
      this.counts.set(counter, bound);
    }
  }

  element(array: ArrayNode, indices: readonly Scalar[]): Access {
    const key = [array, ...indices].map(({ id }) => id).join();
    if (!this.accesses.has(key)) this.accesses.set(key, this.access(array, indices));
    return this.accesses.get(key) as Access;
  }

  /** The vector that starts at an element. */
  vector(array: ArrayNode, indices: readonly Scalar[]): Access {
    const isSafe = this.isInRange(array, indices);
    return {
      operands: [this.graph.offset(array.shape, indices)],
      text: ([at]) => this.word(array, `${at} >> 2u`, isSafe),
    };
  }

  /** An arm that is not taken may read out of range, and WGSL may end an invocation that does. */
  private word(array: ArrayNode, at: string, isSafe: boolean): string {
    const name = this.names.get(array) as string;
    return `${name}[${isSafe ? at : `min(bitcast<u32>(${at}), arrayLength(&${name}) - 1u)`}]`;
  }

  private isInRange(array: ArrayNode, indices: readonly Scalar[]): boolean {
    const { graph, launch } = this;
    // The cells of a workgroup's block are all in range, or else their stores are skipped.
    if (launch.fill && constantCount(array.shape) && stageTargets(launch.fill).includes(array)) return true;
    const counters = new Set(indices.flatMap(({ free }) => free.filter((it) => this.counts.get(it))));
    const facts = [...counters].reduce<Facts>(
      (known, counter) => known.withPosition(counter as Scalar, this.counts.get(counter) as Scalar),
      launch.facts,
    );
    return (
      !indices.some(({ free }) => launch.fill && free.includes(launch.thread)) &&
      facts.proves(graph, isInside(graph, array.shape, indices))
    );
  }

  private access(array: ArrayNode, indices: readonly Scalar[]): Access {
    const { graph } = this;
    const arms = armsOf(indices);
    const offset = arms
      ? graph.apply("select", arms.test, ...arms.indices.map((arm) => graph.offset(array.shape, arm)))
      : graph.offset(array.shape, indices);
    if ([...this.views.values()].includes(array))
      return {
        operands: [offset],
        text: ([at]) => this.word(array, `${at} >> 2u`, this.safe.has(graph.read(array, indices))),
      };
    const isSafe = (arms?.indices ?? [indices]).every((arm) => this.isInRange(array, arm));
    const view = this.views.get(array);
    const twice = [offset, offset];
    if (isPacked(array))
      return { operands: twice, text: ([at]) => `half_in(${this.word(array, `${at} >> 1u`, isSafe)}, ${bare(at)})` };
    if (!view) return { operands: [offset], text: ([at]) => this.word(array, bare(at), isSafe) };
    const lane = this.launch.vectors?.laneOf(array, indices);
    if (lane === undefined)
      return { operands: twice, text: ([at]) => `${this.word(array, `${at} >> 2u`, isSafe)}[${at} & 3i]` };
    const vector = graph.read(view, [graph.plus(offset, -lane)]);
    if (isSafe) this.safe.add(vector);
    return { operands: [vector], text: ([loaded]) => `${loaded}.${"xyzw"[lane]}` };
  }
}
