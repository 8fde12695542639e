/** Reverse mode through reductions. It follows the tree, so an operator need not be associative. */
import type { Graph } from "../../ir/graph.js";
import {
  isOp,
  sameNodes,
  type Operation,
  type Reduce,
  type Scalar,
  type Tally,
  type Variable,
} from "../../ir/nodes.js";
import { combination, elementAt, substitute } from "../../ir/rewrite.js";
import { always, binderLike, dense, type Flow } from "../flows.js";
import { isSum } from "./prepare.js";
import { outflowAt, reversedStep } from "./recurrence.js";
import type { Sweep } from "./sweep.js";
import { dimsOver, lanesFor, tabulated, variablesOf, type Dim } from "../gather/terms.js";

/** Runs of this many elements are combined once, so that no thread goes through a whole long array. */
const BLOCK = 1024;

export function backTally(sweep: Sweep, tally: Tally): void {
  const { graph } = sweep;
  const { value, guard } = sweep.takeFlow(graph.result(tally, 0)) as Flow;
  const dims = dimsOver(graph, [tally.count]);
  const [element] = substitute(graph, [tally.element], [tally.counter], variablesOf(dims));
  sweep.over(dims, [[element, always(graph, value)]], guard);
}

/** Which element `maximum` or `minimum` follows: on a tie, the first. */
function winnerOf(graph: Graph, tree: Reduce, { op, args: [a, b] }: Operation): Scalar {
  const [first, second] = ["left_at", "right_at"].map((name) => graph.variable("Int32", "device", name));
  const winner = graph.apply("select", op === "max" ? graph.apply("lt", a, b) : graph.apply("lt", b, a), second, first);
  const parts = {
    element: [...tree.element, tree.counter],
    left: [a as Variable, first],
    right: [b as Variable, second],
  };
  return graph.result(graph.reduce({ ...tree, ...parts, combined: [...tree.combined, winner] }), 1);
}

type Table = (position: Scalar) => Scalar[];

/** Tabulates `compute` for the positions below `extent`, unless this is a cell in which no array can be made. */
function remembered(graph: Graph, lanes: readonly Dim[] | undefined, extent: Scalar, compute: Table): Table {
  if (!lanes) return compute;
  const [dim] = dimsOver(graph, [extent]);
  const arrays = compute(dim.variable).map((value) => tabulated(graph, [...lanes, dim], value));
  return (position) => arrays.map((array) => graph.read(array, [...variablesOf(lanes), position]));
}

/** The two operands of the one combination that joins element m to the element before it. */
function operandsOf(sweep: Sweep, tree: Reduce): Table {
  const { graph } = sweep;
  const lanes = sweep.around && tree.count.known === "call" ? lanesFor(sweep.around, [tree]) : undefined;
  const zero = graph.int(0);
  const block = graph.int(BLOCK);
  const total = (items: Table, end: Scalar, first: Scalar, most: Scalar): Scalar[] => {
    const count = graph.apply("min", graph.apply("sub", end, first), most);
    const counter = graph.counter("device", count);
    const part = graph.reduce({ ...tree, count, counter, element: items(graph.apply("add", first, counter)) });
    return tree.left.map((_, k) => graph.result(part, k));
  };
  const elements: Table = (position) => elementAt(graph, tree, position);
  const blocks = graph.blocks(tree.count, BLOCK);
  const totals = remembered(graph, lanes, blocks, (k) =>
    total(elements, tree.count, graph.apply("mul", block, k), block),
  );
  const run = (first: Scalar, size: Scalar): Scalar[] => {
    const isLong = lanes ? graph.apply("lt", block, size) : graph.false;
    const short = total(elements, tree.count, first, graph.apply("select", isLong, zero, size));
    const long = total(totals, blocks, graph.apply("div", first, block), graph.apply("div", size, block));
    return short.map((value, k) => graph.apply("select", isLong, long[k], value));
  };
  return remembered(graph, lanes, tree.count, (m) => {
    const size = lowestBit(graph, m);
    return [...run(graph.apply("sub", m, size), size), ...run(m, size)];
  });
}

function lowestBit(graph: Graph, m: Scalar): Scalar {
  return graph.apply("and", m, graph.apply("sub", graph.int(0), m));
}

/** Any operator. The cotangent of a subtree is found by walking down to it from the root. */
function backAnyTree(sweep: Sweep, tree: Reduce, root: (part: number) => Scalar, guard: Scalar): void {
  const { graph, activity } = sweep.reversal;
  const [left, right] = [tree.left, tree.right].map((side) => side.map((it) => binderLike(graph, it) as Variable));
  const both = [...left, ...right];
  activity.inherit(both, [...tree.left, ...tree.right]);
  const { varying, cotangents, body } = reversedStep(sweep, both, [], combination(graph, tree, left, right), left);
  const [toLeft, toRight] = [left, right].map((side) => varying.map((k) => body.takeScalar(side[k])));
  const operands = operandsOf(sweep, tree);
  const levels = graph.bitLength(tree.count);

  const walk = (position: Scalar, size: Scalar): Scalar[] => {
    const level = graph.counter("device", levels);
    const carried = cotangents.map((it) => binderLike(graph, it) as Variable);
    const half = graph.apply("shl", graph.int(1), graph.apply("sub", graph.plus(levels, -1), level));
    const middle = graph.apply("or", graph.apply("and", position, graph.apply("sub", graph.int(0), half)), half);
    const joins = graph.apply("and", graph.apply("le", size, half), graph.apply("lt", middle, tree.count));
    const sides = toLeft.map((value, k) =>
      graph.apply("select", graph.apply("lt", position, middle), value, toRight[k]),
    );
    const at = graph.apply("select", joins, middle, graph.int(0));
    const down = substitute(graph, sides, [...both, ...cotangents], [...operands(at), ...carried]);
    const next = down.map((value, k) => graph.apply("select", joins, value, carried[k]));
    const loop = graph.countedLoop(level, levels, carried, varying.map(root), next);
    return carried.map((_, k) => graph.result(loop, k));
  };
  const [element, joint] = dimsOver(graph, [tree.count, tree.count]);
  const items = elementAt(graph, tree, element.variable);
  const leaves = walk(element.variable, graph.int(1));
  sweep.over(
    [element],
    varying.map((k, n) => [items[k], always(graph, leaves[n])]),
    guard,
  );
  const m = joint.variable;
  const above = walk(m, graph.apply("mul", graph.int(2), lowestBit(graph, m)));
  const captured = outflowAt(
    body,
    [...both, ...cotangents],
    [...operands(m), ...above],
    graph.apply("lt", graph.int(0), m),
  );
  sweep.absorb(captured, [joint], guard);
}

export function backTree(sweep: Sweep, tree: Reduce): void {
  const { graph } = sweep;
  const flows = tree.left.map(
    ({ type }, k) => sweep.takeFlow(graph.result(tree, k)) ?? { value: graph.zero(type), guard: graph.false },
  );
  const guard = flows.reduce<Scalar>((any, flow) => graph.apply("or", any, flow.guard), graph.false);
  const own = flows.map((flow) => (flow.guard === guard ? always(graph, flow.value) : flow));
  const [joined] = tree.combined;
  const dims = dimsOver(graph, [tree.count]);
  const elements = elementAt(graph, tree, dims[0].variable);
  if (isSum(tree))
    return sweep.over(
      dims,
      elements.map((element, k) => [element, own[k]]),
      guard,
    );
  if ((isOp(joined, "max") || isOp(joined, "min")) && sameNodes(joined.args, [...tree.left, ...tree.right])) {
    const wins = graph.apply("eq", dims[0].variable, winnerOf(graph, tree, joined));
    return sweep.over(dims, [[elements[0], { value: own[0].value, guard: wins }]], guard);
  }
  backAnyTree(sweep, tree, (part) => dense(graph, own[part]), guard);
}
