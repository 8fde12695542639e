/**
 * Trees over neighbouring elements, as in a whole `sum`. A cell puts a block of its terms in a buffer, and adds neighbours
 * in pairs, level by level. That is the same tree, and the pairs of one level fill a vector.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isCellLoop, isOp, sameNodes } from "../../ir/nodes.js";
import type { Compound, Node, Read, Reduce, Scalar } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { replacingResults, substitute } from "../../ir/rewrite.js";
import { blockOf, totals, withElements } from "../../passes/parallel.js";
import { stageRoots, type Stage } from "../../plan/plan.js";
import { rewriteStage } from "../../plan/rewrite-stage.js";
import { loopRoots, type PairwiseTree, type RowCode, type Run } from "./form.js";

/** The most terms in a buffer, and the fewest that are worth one. */
const TERMS = { most: 1024, least: 33 } as const;

/** The most terms and runs of one tree, since each has a buffer on the stack. */
const MOST_BUFFERS = 8;

/** Set if each term's read takes the element after the last one's. That includes going on from one column to the next. */
function runOf(graph: Graph, read: Read, { counter }: Reduce): Run | undefined {
  const [first] = read.indices;
  const isFlat = isOp(first, "rem") && sameNodes(graph.unflatten(read.array.shape, first.args[0]), read.indices);
  const [along, ...others] = isFlat ? [first.args[0]] : read.indices;
  const moving = linearOf(along).terms.filter(([atom]) => atom.free.includes(counter));
  const isNext = moving.length === 1 && moving[0][0] === counter && moving[0][1] === 1;
  if (!isNext || others.some(({ free }) => free.includes(counter))) return undefined;
  const start = substitute(graph, [along, ...others], [counter], [graph.int(0)]);
  return cellNodes(start).some(({ kind }) => kind === "read") ? undefined : { read, start };
}

function runsOf(graph: Graph, tree: Reduce): Run[] {
  return cellNodes(tree.element).flatMap((node) =>
    node.kind === "read" && node.free.includes(tree.counter) ? (runOf(graph, node, tree) ?? []) : [],
  );
}

export function suitsPairs(graph: Graph, node: Node): node is Reduce {
  if (node.kind !== "reduce" || node.count.range[1] < TERMS.least) return false;
  const { length } = runsOf(graph, node);
  return (
    length > 0 &&
    length + node.left.length <= MOST_BUFFERS &&
    !cellNodes([...node.element, ...node.combined]).some(isCellLoop)
  );
}

/** Makes each such tree that is too long for a buffer a tree of blocks. */
export function inPairwiseBlocks(graph: Graph, stage: Stage): Stage {
  const replace = (node: Compound): Scalar[] | undefined => {
    if (!suitsPairs(graph, node) || node.count.range[1] <= TERMS.most) return undefined;
    const block = (position: Scalar): Scalar[] => totals(graph, blockOf(graph, node, position, graph.int(TERMS.most)));
    return totals(graph, withElements(graph, node, graph.blocks(node.count, TERMS.most), block));
  };
  return rewriteStage(graph, stage, replacingResults(replace));
}

/** Copies of a loop have one counter, and so may have a read in common. Such a read is no run. */
export function pairwiseTrees(graph: Graph, code: RowCode): PairwiseTree[] {
  const loops = cellNodes(loopRoots(code)).filter(isCellLoop);
  const hasOwnCounter = (tree: Reduce): boolean =>
    loops.every((other) => other === tree || other.counter !== tree.counter);
  return cellNodes(stageRoots(code.stage))
    .filter((node) => suitsPairs(graph, node))
    .filter(({ count }) => count.range[1] <= TERMS.most)
    .map((tree) => ({ tree, runs: hasOwnCounter(tree) ? runsOf(graph, tree) : [] }));
}
