/** Tells which iteration of a loop inside a cell an operation is in, and keeps the passes from erasing that. */
import type { Graph } from "../../ir/graph.js";
import { constantOf, replayedParts, type Kernel, type KernelParameter, type Loop, type Node } from "../../ir/nodes.js";
import { isCellLoop, type Scalar, type Scan } from "../../ir/nodes.js";
import { rewriteKernel, substitute } from "../../ir/rewrite.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { CellLoopInfo } from "./tracked.js";

export function isStamp(node: Node): boolean {
  return node.kind === "operation" && node.op === "stamp";
}

/** Labels each cotangent that a backward loop carries with the iteration of the forward loop that it belongs to. */
function stamped(graph: Graph, loop: Loop, count: Scalar): Loop {
  const cotangents = replayedParts(loop)[0].carried.filter(({ type }) => isFloatType(type));
  const iteration = graph.apply("sub", graph.plus(count, -1), loop.counter);
  const stamps = cotangents.map((it) => graph.apply("stamp", it as Scalar, iteration));
  return graph.loop({ ...loop, next: substitute(graph, loop.next, cotangents, stamps) });
}

/** Constant counts become parameters, so that nothing is unrolled, and backward loops stamp what they carry. */
export function withStepsKept(graph: Graph, kernel: Kernel): Kernel {
  const added = new Map<Scalar, KernelParameter>();
  const asParameter = (count: Scalar): Scalar => {
    // The space keeps the name apart from those of the kernel's own parameters.
    if (!added.has(count))
      added.set(count, { node: graph.parameter("loop count", "Int32", count.range), fallback: count });
    return added.get(count)?.node as Scalar;
  };
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "loop" || node.host || !node.count) return undefined;
    const { count, carried, counter, replay } = node;
    if (replay) return stamped(graph, node, count);
    if (counter.span?.derived || (constantOf(count) ?? 0) < 2 || !carried.some(({ type }) => isFloatType(type)))
      return undefined;
    return graph.loop({ ...node, count: asParameter(count) });
  };
  const rewritten = rewriteKernel(graph, kernel, { leave });
  return { ...rewritten, parameters: [...kernel.parameters, ...added.values()] };
}

/** The loops that the code of a cell can be in, each with its place in the cursor. */
export class CellLoops {
  /** The position in `cursor.counters` of each loop's counter. */
  readonly slots = new Map<Node, number>();
  /** The position in `cursor.counters` of the last stamp's iteration. */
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
