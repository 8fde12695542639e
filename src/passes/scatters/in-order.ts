/**
 * Prepares updates whose points write one after another. All that does not depend on the element's value is computed
 * first, in parallel. A CPU then takes the points in order. A GPU sorts them by target, and each element folds its run.
 */
import type { Graph } from "../../ir/graph.js";
import { isInCell, isOp, isScalar, isUniform, reachable } from "../../ir/nodes.js";
import type { ArrayNode, Kernel, Node, Scalar, Update, Variable } from "../../ir/nodes.js";
import { atIndices, replaceInCell, rewriteKernel, substitute } from "../../ir/rewrite.js";
import { costOf, type Settings } from "../backend.js";
import { arraysRead } from "../cells.js";
import { sortedRuns } from "./radix-sort.js";

/** An operand that costs no more than this is cheaper to compute in the serial pass than to store. */
const CHEAP = 8;

/** The most points whose operands are stored at once, unless one position along the last axis has more. */
const MOST_POINTS = 2 ** 24;

type InOrder = Update & { readonly previous: Variable };

function withStoredOperands(graph: Graph, update: InOrder, { backend }: Settings): InOrder {
  const { base, domain, previous } = update;
  // Several updates in one iteration take turns along an axis, and a selection chooses among them.
  const isTurn = (node: Scalar): boolean =>
    isOp(node, "select") && node.args[0].fixed && node.args[0].free.length === 1;
  const stays = (node: Node): boolean =>
    isInCell(node) &&
    (!isScalar(node) || isTurn(node) || node.free.some((it) => it.kind !== "index" && !isUniform(it)));
  const roots = [update.value, ...update.indices];
  const operands = reachable(roots, stays).filter(
    (node): node is Scalar => isScalar(node) && !stays(node) && node !== previous,
  );
  const stored = operands
    .filter((node) => arraysRead([node]).includes(base) || (node.known === "device" && costOf([node], backend) > CHEAP))
    .map((node): [Scalar, Scalar] => {
      const used = node.free.filter((it) => it.kind === "index").sort((a, b) => a.axis - b.axis);
      const [body] = substitute(graph, [node], used, graph.indices(used.length));
      return [
        node,
        graph.read(
          graph.map(
            used.map(({ axis }) => domain[axis]),
            body,
          ),
          used,
        ),
      ];
    });
  const [value, ...indices] = replaceInCell(graph, roots, new Map(stored));
  return graph.update(base, domain, indices, value, update) as InOrder;
}

function onGpu(graph: Graph, update: InOrder, { chunk }: Settings): ArrayNode {
  const { base, shape, domain, previous } = update;
  const here = graph.index(0);
  const { keys, values: points, starts, ends } = sortedRuns(graph, update, here);
  const written = (position: Scalar, found: Scalar): Scalar => {
    const point = graph.unflatten(domain, graph.read(points, [position]));
    return substitute(graph, [update.value], [...graph.indices(domain.length), previous], [...point, found])[0];
  };
  const runOf = (target: Scalar): Scalar[] => [starts, ends].map((bounds) => graph.read(bounds, [target]));
  const folded = (first: Scalar, end: Scalar, found: Scalar): Scalar => {
    const count = graph.apply("min", graph.apply("sub", end, first), graph.int(chunk));
    const [counter, state] = [graph.counter("device", count), graph.variable(found.type, "device")];
    return graph.result(
      graph.countedLoop(counter, count, [state], [found], [written(graph.apply("add", first, counter), state)]),
      0,
    );
  };
  const own = graph.indices(shape.length);
  const [first, end] = runOf(graph.offset(shape, own));
  const old = graph.read(base, own);
  if (!update.value.free.includes(previous))
    return graph.map(
      shape,
      graph.apply("select", graph.apply("lt", first, end), written(graph.plus(end, -1), old), old),
    );
  const begun = graph.map(shape, folded(first, end, old));
  const [count] = keys.shape;
  if (count.range[1] <= chunk) return begun;

  // A longer run holds a multiple of `chunk`. The thread of its first such position takes one more chunk in each round.
  const rounds = graph.apply("max", graph.plus(graph.blocks(count, chunk), -1), graph.int(0));
  const round = graph.counter("host", rounds, "chunk");
  const slot = graph.slot(base.type, shape, base.name);
  const position = graph.apply("mul", here, graph.int(chunk));
  const key = graph.read(keys, [position]);
  const [start, stop] = runOf(key);
  const resumed = graph.apply("add", start, graph.apply("mul", graph.plus(round, 1), graph.int(chunk)));
  const isOwner = graph.all([
    graph.apply("lt", key, graph.product(shape)),
    graph.apply("lt", graph.plus(position, -chunk), start),
    graph.apply("lt", resumed, stop),
  ]);
  const threads = [graph.plus(rounds, 1)];
  const target = graph.unflatten(shape, key);
  const total = graph.map(
    threads,
    folded(resumed, graph.apply("select", isOwner, stop, resumed), graph.read(slot, target)),
  );
  const next = graph.update(
    slot,
    threads,
    target.with(0, graph.apply("select", isOwner, target[0], graph.int(-1))),
    graph.read(total, [here]),
  );
  return graph.arrayResult(graph.countedLoop(round, rounds, [slot], [begun], [next]), 0);
}

/** A loop over equal parts of the last axis, so that a deposit of very many points takes bounded memory. */
function inParts(graph: Graph, update: InOrder, lower: (part: InOrder) => ArrayNode): ArrayNode {
  const { base, shape, domain } = update;
  const last = domain.length - 1;
  if (domain.reduce((most, { range }) => most * range[1], 1) <= MOST_POINTS) return lower(update);
  const atLeastOne = (n: Scalar): Scalar => graph.apply("max", n, graph.int(1));
  const longest = atLeastOne(
    graph.apply("div", graph.int(MOST_POINTS), atLeastOne(graph.product(domain.slice(0, last)))),
  );
  const parts = graph.blocks(domain[last], longest);
  const length = graph.apply(
    "min",
    graph.apply("max", graph.blocks(domain[last], atLeastOne(parts)), graph.int(0)),
    graph.int(MOST_POINTS),
  );
  const part = graph.counter("host", parts, "part");
  const slot = graph.slot(base.type, shape, base.name);
  const position = graph.apply("add", graph.apply("mul", part, length), graph.index(last));
  const [value, first, ...others] = atIndices(
    graph,
    [update.value, ...update.indices],
    [...graph.indices(last), graph.apply("min", position, graph.plus(domain[last], -1))],
  );
  const indices = [graph.apply("select", graph.apply("lt", position, domain[last]), first, graph.int(-1)), ...others];
  const next = lower(graph.update(slot, domain.with(last, length), indices, value, update) as InOrder);
  return graph.arrayResult(graph.countedLoop(part, parts, [slot], [base], [next]), 0);
}

export function orderScatters(graph: Graph, kernel: Kernel, settings: Settings): Kernel {
  const lower = (update: InOrder): ArrayNode => {
    const prepared = withStoredOperands(graph, update, settings);
    return settings.backend.name === "gpu" ? onGpu(graph, prepared, settings) : prepared;
  };
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "update" || !node.previous || node.history) return undefined;
    return node.previous.role === "deposit" ? inParts(graph, node as InOrder, lower) : lower(node as InOrder);
  };
  return rewriteKernel(graph, kernel, { leave });
}
