/** Tells which step of a loop inside a cell an operation is in, and keeps the passes from erasing that. */
import type { Graph } from "../../ir/graph.js";
import {
  constantOf,
  isOp,
  reachable,
  replayedParts,
  type Kernel,
  type KernelParameter,
  type Loop,
  type Node,
} from "../../ir/nodes.js";
import { isCellLoop, type Scalar, type Scan } from "../../ir/nodes.js";
import { rewriteKernel, substitute } from "../../ir/rewrite.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { CellLoopInfo } from "./tracked.js";

/** No parameter of a kernel has a space in its name. */
const [COUNT, STAMP] = ["trip count", "trip stamp"];

/**
 * Whether a node stands for its first operand, and has the trip that a backward loop is at as its second. It has the
 * form of an `ldexp`, which no pass looks into.
 */
export function isStamp(node: Node): boolean {
  if (node.kind !== "operation" || !isOp(node, "ldexp")) return false;
  const terms = reachable([node.args[1]], (it) => it.kind === "operation" && (it.op === "add" || it.op === "sub"));
  return terms.some((it) => it.kind === "parameter" && it.name === STAMP);
}

function stamped(graph: Graph, loop: Loop, count: Scalar, zero: Scalar): Loop {
  const cotangents = replayedParts(loop)[0].carried.filter(({ type }) => isFloatType(type));
  const trip = graph.apply("add", graph.apply("sub", graph.plus(count, -1), loop.counter), zero);
  const stamps = cotangents.map((it) => graph.apply("ldexp", it as Scalar, trip));
  return graph.loop({ ...loop, next: substitute(graph, loop.next, cotangents, stamps) });
}

/** Constant counts become parameters, so that nothing is unrolled, and backward loops stamp what they carry. */
export function withStepsKept(graph: Graph, kernel: Kernel): Kernel {
  const added = new Map<Scalar, KernelParameter>();
  const opaque = (name: string, fallback: Scalar): Scalar => {
    if (!added.has(fallback))
      added.set(fallback, { node: graph.parameter(name, "Int32", name === COUNT ? fallback.range : [0, 1]), fallback });
    return added.get(fallback)?.node as Scalar;
  };
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "loop" || node.host || !node.count) return undefined;
    const { count, carried, counter, replay } = node;
    if (replay) return stamped(graph, node, count, opaque(STAMP, graph.int(0)));
    if (counter.span?.derived || (constantOf(count) ?? 0) < 2 || !carried.some(({ type }) => isFloatType(type)))
      return undefined;
    return graph.loop({ ...node, count: opaque(COUNT, count) });
  };
  const rewritten = rewriteKernel(graph, kernel, { leave });
  return { ...rewritten, parameters: [...kernel.parameters, ...added.values()] };
}

/** The loops that the code of a cell can be in, each with its place in the cursor. */
export class CellLoops {
  /** That of each loop's counter. */
  readonly slots = new Map<Node, number>();
  /** That of the last stamp. */
  readonly stampSlot: number;
  private readonly shown: { readonly binders: readonly Node[]; readonly info: CellLoopInfo }[] = [];
  /** The stamp that each operation follows from. */
  private readonly stamps = new Map<Node, Node>();

  /** `nodes` are those of the cell, each after its children. */
  constructor(nodes: readonly Node[], scan: Scan | undefined, newSlot: () => number) {
    this.stampSlot = newSlot();
    for (const loop of [...(scan ? [scan] : []), ...nodes.filter(isCellLoop).reverse()]) {
      if (this.slots.has(loop.counter)) continue;
      const slot = newSlot();
      const isSerial = loop.kind === "loop" || (loop.kind === "scan" && loop.order === "left");
      const binders = [loop.counter, ...(loop.kind === "loop" ? loop.carried : loop.kind === "tally" ? [] : loop.left)];
      this.slots.set(loop.counter, slot);
      // The counters of a derivative's own loops mean nothing in the source.
      if (!loop.counter.span?.derived)
        this.shown.push({ binders, info: { slot, span: loop.span, isSerial, backward: false } });
    }
    for (const node of nodes) {
      const stamp = isStamp(node)
        ? node
        : node.kind === "operation" && node.args.map((arg) => this.stamps.get(arg)).find(Boolean);
      if (stamp) this.stamps.set(node, stamp);
    }
  }

  around(node: Node): CellLoopInfo[] {
    const stamp = this.stamps.get(node);
    return [
      ...this.shown.filter(({ binders }) => node.free.some((it) => binders.includes(it))).map(({ info }) => info),
      ...(stamp ? [{ slot: this.stampSlot, span: stamp.span, isSerial: true, backward: true }] : []),
    ];
  }
}
