/** Unrolls parts of trees and scans, so that they need no stack in memory. */
import type { Graph } from "../ir/graph.js";
import { constantOf, type Compound, type Reduce, type Scalar } from "../ir/nodes.js";
import { combination, elementAt, replacingResults, substitute, tree, treePrefixes } from "../ir/rewrite.js";
import { costOf, type Backend } from "../passes/backend.js";
import { unrolledScanLength } from "../passes/parallel.js";
import type { Stage } from "../plan/plan.js";
import { rewriteStage } from "../plan/rewrite-stage.js";

/** The neighbours that a thread combines without a loop. */
const GROUP = 32;

/** The same where the last group may be incomplete, which takes a test for each element. */
const RAGGED_GROUP = 8;

/** The total of the group of `size` elements at `position`. */
function groupTotal(graph: Graph, node: Reduce, size: number, position: Scalar): Scalar[] {
  const isWhole = (constantOf(node.count) ?? 1) % size === 0;
  const members = Array.from({ length: size }, (_, k) => {
    const at = graph.plus(graph.apply("mul", position, graph.int(size)), k);
    return { exists: isWhole ? graph.true : graph.apply("lt", at, node.count), value: elementAt(graph, node, at) };
  });
  return tree(members, (left, right) => {
    const both = combination(graph, node, left.value, right.value);
    return { ...left, value: both.map((part, k) => graph.apply("select", right.exists, part, left.value[k])) };
  }).value;
}

/** The results of a tree of at most `length` elements, with no loop. */
export function unrolledTree(graph: Graph, node: Reduce, length: number): Scalar[] {
  return groupTotal(graph, node, length, graph.int(0));
}

function groupTree(graph: Graph, node: Reduce, most: number, backend: Backend): Scalar[] | undefined {
  const length = constantOf(node.count);
  const each = costOf([...node.element, ...node.combined], backend);
  let size = GROUP;
  while (
    size > 1 &&
    (size * each > most || size > node.count.range[1] || (size > RAGGED_GROUP && (length ?? 1) % size !== 0))
  )
    size /= 2;
  if (size === 1) return undefined;
  if (length === size) return unrolledTree(graph, node, size);
  const count = graph.blocks(node.count, size);
  const counter = graph.counter("device", count);
  const shorter = graph.reduce({ ...node, count, counter, element: groupTotal(graph, node, size, counter) });
  return node.element.map((_, part) => graph.result(shorter, part));
}

/** Makes each tree take its elements in groups whose code costs at most `most`, unless it `stays`. */
export function groupTrees(
  graph: Graph,
  stage: Stage,
  most: number,
  backend: Backend,
  stays?: (tree: Reduce) => boolean,
): Stage {
  const replace = (node: Compound): Scalar[] | undefined =>
    node.kind === "reduce" && !stays?.(node) ? groupTree(graph, node, most, backend) : undefined;
  const leave = replacingResults(replace);
  return rewriteStage(graph, stage, leave);
}

/** A stage's scan as one store for each prefix, if it is a short tree whose code costs at most `most`. */
export function unrolledScan(graph: Graph, stage: Stage, most: number, backend: Backend): Stage | undefined {
  if (!stage.scan) return undefined;
  const { node, targets } = stage.scan;
  const { seed, instead, count, counter, position } = node;
  const length = count.range[1];
  if (node.order !== "tree" || length > (unrolledScanLength(node, most, backend) ?? 0)) return undefined;
  const choose = (when: Scalar, yes: readonly Scalar[], no: readonly Scalar[]): Scalar[] =>
    yes.map((part, k) => graph.apply("select", when, part, no[k]));
  const join = (left: readonly Scalar[], right: readonly Scalar[]): readonly Scalar[] => {
    const both = combination(graph, node, left, right);
    return left === seed?.values ? choose(seed.when, both, right) : both;
  };
  const items = Array.from({ length }, (_, k) => elementAt(graph, node, graph.int(k)));
  const stores = treePrefixes<readonly Scalar[]>(items, join, seed?.values).flatMap((prefix, k) => {
    const at = (scalars: readonly Scalar[]): Scalar[] => substitute(graph, scalars, [counter], [graph.int(k)]);
    const values = instead ? choose(at([instead.when])[0], at(instead.values), prefix) : prefix;
    const indices = at(position);
    const when = graph.apply("lt", graph.int(k), count);
    return targets.flatMap((array, part) => (array ? { array, indices, value: values[part], when } : []));
  });
  return { domain: stage.domain, stores, span: stage.span };
}
