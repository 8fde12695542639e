/**
 * Reverses a loop inside a cell, where there is no memory for checkpoints. The loop becomes a nest of loops. Each level
 * cuts its range of iterations into pieces and visits them from last to first. It recomputes the state before a piece by
 * running forward from the start of its range.
 */
import type { Graph } from "../ir/graph.js";
import { replayedParts, type Compound, type Kernel, type Loop, type Scalar, type Variable } from "../ir/nodes.js";
import { replacingResults, rewriteKernel, substitute } from "../ir/rewrite.js";

/** Each level costs about PIECES / 2 forward runs, and a copy of the forward step. */
const PIECES = 8;
const LARGEST_PIECE = PIECES ** 5;

function nestedReplay(graph: Graph, loop: Loop, count: Scalar, counter: Variable): Scalar[] {
  const [own, replayed] = replayedParts(loop);
  const repeat = (
    iterations: Scalar,
    init: readonly Scalar[],
    step: (k: Scalar, state: readonly Scalar[]) => Scalar[],
  ): Scalar[] => {
    const k = graph.counter("device", iterations);
    const state = init.map(({ type }) => graph.variable(type, "device"));
    const made = graph.countedLoop(k, iterations, state, init, step(k, state));
    return state.map((_, part) => graph.result(made, part));
  };
  const rewind = (
    size: number,
    first: Scalar,
    length: Scalar,
    start: readonly Scalar[],
    last: readonly Scalar[],
  ): Scalar[] => {
    const pieces = graph.blocks(length, size);
    return repeat(pieces, last, (k, carried) => {
      const skipped = graph.apply("mul", graph.int(size), graph.apply("sub", graph.plus(pieces, -1), k));
      const state = repeat(skipped, start, (n, before) =>
        substitute(
          graph,
          replayed.next as Scalar[],
          [counter, ...replayed.carried],
          [graph.apply("add", first, n), ...before],
        ),
      );
      const iteration = graph.apply("add", first, skipped);
      if (size > 1)
        return rewind(
          size / PIECES,
          iteration,
          graph.apply("min", graph.apply("sub", length, skipped), graph.int(size)),
          state,
          carried,
        );
      const back = graph.apply("sub", graph.plus(count, -1), iteration);
      return substitute(
        graph,
        own.next as Scalar[],
        [loop.counter, ...replayed.carried, ...own.carried],
        [back, ...state, ...carried],
      );
    });
  };
  let size = 1;
  while (size < LARGEST_PIECE && size * PIECES < count.range[1]) size *= PIECES;
  const results = rewind(size, graph.int(0), count, replayed.init as Scalar[], own.init as Scalar[]);
  return loop.carried.map((variable) => results[own.carried.indexOf(variable)]);
}

export function replayInCells(graph: Graph, kernel: Kernel): Kernel {
  const replace = (node: Compound): Scalar[] | undefined =>
    node.kind === "loop" && !node.host && node.replay && node.count
      ? nestedReplay(graph, node, node.count, node.replay.counter)
      : undefined;
  return rewriteKernel(graph, kernel, { leave: replacingResults(replace) });
}
