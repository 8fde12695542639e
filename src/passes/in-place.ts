/** Makes every update safe to do in place: afterwards none reads an element of its base that another point writes. */
import { Facts } from "./facts.js";
import type { Graph } from "../ir/graph.js";
import { combine, difference, exactLinear, linearAtom, linearOf, nominal } from "../ir/numerics-1/linear.js";
import {
  cellNodes,
  constantCount,
  sameNodes,
  type Kernel,
  type Node,
  type Read,
  type Scalar,
  type Update,
} from "../ir/nodes.js";
import { atIndices, rewriteKernel } from "../ir/rewrite.js";

/** An update that leaves no more than this along each axis may as well write the whole array. */
const RIM = 16;

function isHarmless({ indices: read }: Read, { indices: written }: Update, facts: Facts): boolean {
  if (sameNodes(read, written)) return true;
  return written.some((index, axis) => {
    const fixed = (node: Scalar): boolean => node.free.every((binder) => binder.kind !== "index");
    if (!fixed(index) && !fixed(read[axis])) return false;
    const gap = combine(linearOf(index), 1, linearOf(read[axis]), -1);
    if (gap.terms.length === 0) return gap.constant !== 0;
    return facts.nonNegative(difference(index, read[axis], -1)) || facts.nonNegative(difference(read[axis], index, -1));
  });
}

/** The update as a map, if it covers nearly all of its base. */
export function asWholeMap(graph: Graph, { base, shape, domain, indices, value }: Update): Node | undefined {
  if (domain.length !== shape.length) return undefined;
  const offsets = indices.map((index, axis) => combine(exactLinear(index), 1, linearAtom(graph.index(axis)), -1));
  const rims = shape.map((size, axis) => combine(nominal(size), 1, nominal(domain[axis]), -1));
  if (![...offsets, ...rims].every(({ terms, constant }) => terms.length === 0 && constant <= RIM)) return undefined;
  const inner = offsets.map(({ constant }, axis) => graph.plus(graph.index(axis), -constant));
  const inside = graph.all(
    inner.flatMap((k, axis) => [graph.apply("le", graph.int(0), k), graph.apply("lt", k, domain[axis])]),
  );
  return graph.map(
    shape,
    graph.apply("select", inside, atIndices(graph, [value], inner)[0], graph.read(base, graph.indices(shape.length))),
  );
}

export function makeUpdatesSafe(graph: Graph, kernel: Kernel): Kernel {
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "update" || node.previous || constantCount(node.domain) === 1) return undefined;
    const facts = new Facts().withDomain(graph, node.domain);
    const isRisky = (root: Scalar): boolean =>
      cellNodes([root]).some(
        (read) => read.kind === "read" && read.array === node.base && !isHarmless(read, node, facts),
      );
    if (![node.value, ...node.indices].some(isRisky)) return undefined;
    const own = graph.indices(node.domain.length);
    const staged = (root: Scalar): Scalar => (isRisky(root) ? graph.read(graph.map(node.domain, root), own) : root);
    return (
      asWholeMap(graph, node) ?? graph.update(node.base, node.domain, node.indices.map(staged), staged(node.value))
    );
  };
  return rewriteKernel(graph, kernel, { leave });
}
