/**
 * Trees over neighbouring elements, as in a whole `sum`. A cell puts a block of its terms in a buffer, and adds neighbours
 * in pairs, level by level. That is the same tree, and the pairs of one level fill a vector.
 */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isCellLoop, isInCell, isOp, isScalar, reachable } from "../../ir/nodes.js";
import type { Compound, Node, Read, Reduce, Scalar } from "../../ir/nodes.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import { replacingResults } from "../../ir/rewrite.js";
import { blockOf, totals, withElements } from "../../passes/parallel.js";
import { stageRoots, type Stage } from "../../plan/plan.js";
import { rewriteStage } from "../../plan/rewrite-stage.js";
import { flatOffset, loopRoots, type PairwiseTree, type RowCode, type Run, type TermRows } from "./form.js";

/** The most terms in a buffer, and the fewest that are worth one. */
const TERMS = { most: 1024, least: 33 } as const;

/** The most terms and runs of one tree, since each has a buffer on the stack. */
const MOST_BUFFERS = 24;

/** Whether an index grows by one with `mover`, and depends on the counter in no other way. */
function movesWith(index: Scalar, mover: Scalar, { counter }: Reduce): boolean {
  const moving = linearOf(index).terms.filter(([atom]) => atom.free.includes(counter));
  return moving.length === 1 && moving[0][0] === mover && moving[0][1] === 1;
}

/** Set if each term's read takes the element after the last one's. For a flat offset, that holds from one column to the next too. */
function runOf(graph: Graph, read: Read, tree: Reduce, rows?: TermRows): Run | undefined {
  const offset = flatOffset(graph, read.array, read.indices);
  const at = offset ? [offset] : read.indices;
  const [along, ...others] = at;
  const staysInRow = !reachable(others, (node) => node !== rows?.row && isInCell(node)).includes(tree.counter);
  const isNext = movesWith(along, tree.counter, tree) || (rows && movesWith(along, rows.column, tree));
  return isNext && staysInRow && !cellNodes(at).some(({ kind }) => kind === "read") ? { read, at } : undefined;
}

/** The rows of the terms, as for a whole `sum` of a slice or a stencil. */
function rowsOf(graph: Graph, tree: Reduce): TermRows | undefined {
  for (const column of cellNodes(tree.element).filter(isScalar)) {
    if (!isOp(column, "rem") || column.type !== "Int32") continue;
    const [position, length] = column.args;
    if (movesWith(position, tree.counter, tree) && !length.free.includes(tree.counter))
      return { position, length, column, row: graph.apply("div", position, length) };
  }
  return undefined;
}

function pairwiseTree(graph: Graph, tree: Reduce): PairwiseTree {
  const reads = cellNodes(tree.element).filter(
    (it): it is Read => it.kind === "read" && it.free.includes(tree.counter),
  );
  const runsIn = (rows?: TermRows): Run[] => reads.flatMap((read) => runOf(graph, read, tree, rows) ?? []);
  const rows = reads.length > 0 && runsIn().length === reads.length ? undefined : rowsOf(graph, tree);
  return { tree, runs: runsIn(rows), rows };
}

export function suitsPairs(graph: Graph, node: Node): node is Reduce {
  if (node.kind !== "reduce" || node.count.range[1] < TERMS.least) return false;
  const { runs, rows } = pairwiseTree(graph, node);
  return (
    (runs.length > 0 || rows !== undefined) &&
    runs.length + node.left.length <= MOST_BUFFERS &&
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
    .map((tree) => ({ ...pairwiseTree(graph, tree), ...(hasOwnCounter(tree) ? {} : { runs: [] }) }));
}
