/** Finds the costly values that neighbours in a row have in common, and gives each a buffer. */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isScalar, type Node, type Scalar } from "../../ir/nodes.js";
import { replaceInCell } from "../../ir/rewrite.js";
import { costOfNodes } from "../../passes/backend.js";
import type { Stage } from "../../plan/plan.js";
import { mapScalars, scalarsOf } from "../../plan/rewrite-stage.js";
import { valuesAhead } from "../march.js";
import type { NativeBackend, RowLoop, SharedValue } from "./form.js";

/** The most buffers of one loop. They lie on the stack, and should stay in the cache. */
const MOST_BUFFERS = 32;

/** One value as the cell computes it for neighbouring positions, in their order. */
type Chain = readonly Scalar[];

const isArithmetic = (node: Node): boolean => node.kind === "operation" && node.type !== "Int32";

/** Each value's chain, with users before what they use. A value with no neighbour is a chain of one. */
function chainsOf(graph: Graph, scalars: readonly Scalar[], axis: number): Chain[] {
  const ahead = valuesAhead(graph, scalars, graph.index(axis));
  const later = new Set<Node>(ahead.values());
  const heights = new Map<Node, number>();
  for (const node of cellNodes(scalars).filter(isArithmetic))
    heights.set(node, 1 + Math.max(0, ...node.children.map((child) => heights.get(child) ?? 0)));
  const chainFrom = (value?: Scalar): Scalar[] => (value ? [value, ...chainFrom(ahead.get(value))] : []);
  return [...heights]
    .sort((a, b) => b[1] - a[1])
    .flatMap(([node]) => (isScalar(node) && !later.has(node) ? [chainFrom(node)] : []));
}

/**
 * Chains of one length are computed in one loop, and the cells in another. Going down from the cell's results, a chain
 * gets a buffer if those loops would otherwise compute its values too often.
 */
function worthSharing(graph: Graph, scalars: readonly Scalar[], axis: number, backend: NativeBackend): Chain[] {
  const loopsOf = new Map<Node, Set<number>>(scalars.map((node) => [node, new Set([1])]));
  const computeIn = (node: Node, loops: Iterable<number>): void =>
    node.children.forEach((child) => loopsOf.set(child, new Set([...(loopsOf.get(child) ?? []), ...loops])));
  const chosen: Chain[] = [];
  for (const chain of chainsOf(graph, scalars, axis)) {
    const times = chain.reduce((sum, value) => sum + (loopsOf.get(value)?.size ?? 0), 0);
    const saving = (): number => (times - 1) * costOfNodes(cellNodes([chain[0]]).filter(isArithmetic), backend);
    const mayShare = times > 1 && chain.length > 1 && chain[0].type !== "Bool" && chosen.length < MOST_BUFFERS;
    if (mayShare && saving() >= backend.limits.sharedCost) {
      chosen.push(chain);
      computeIn(chain[0], [chain.length]);
    } else chain.forEach((value) => computeIn(value, loopsOf.get(value) ?? []));
  }
  return chosen;
}

/** The longest chains come first, since the others may read them. */
export function withSharedValues(
  graph: Graph,
  stage: Stage,
  axis: number,
  backend: NativeBackend,
): Pick<RowLoop, "stage" | "shared"> {
  const chains = worthSharing(graph, scalarsOf(stage, graph.int(0)), axis, backend).sort((a, b) => b.length - a.length);
  if (chains.length === 0) return { stage, shared: [] };
  const buffers = chains.map(([{ type, name }, ...others]) =>
    graph.slot(type, [graph.int(backend.limits.rowChunk + others.length)], `${name ?? "shared"}_row`),
  );
  /** For a loop that goes `extra` cells past the chunk. */
  const fromBuffers = (scalars: readonly Scalar[], extra: number): Scalar[] => {
    const reads = new Map<Node, Scalar>();
    chains.forEach((chain, k) => {
      const inReach = chain.length > extra + 1 ? chain.slice(0, chain.length - extra) : [];
      inReach.forEach((value, shift) =>
        reads.set(value, graph.read(buffers[k], [graph.plus(graph.index(axis), shift)])),
      );
    });
    return replaceInCell(graph, scalars, reads);
  };
  const shared = chains.map(([first, ...others], k): SharedValue => {
    const extra = others.length;
    return { buffer: buffers[k], value: fromBuffers([first], extra)[0], extra };
  });
  return { stage: mapScalars(graph, stage, (scalars) => fromBuffers(scalars, 0)), shared };
}
