/**
 * Adds up the terms of an array's cotangent. Each element gathers from the cells that read it, axis by axis. Only a
 * term whose indices cannot be solved for is scattered, in an order that is as fixed as the rest.
 */
import { MAX_INT32 } from "../../ir/counts.js";
import type { Graph } from "../../ir/graph.js";
import {
  cellNodes,
  constantOf,
  isOp,
  isUniform,
  sameNodes,
  type ArrayNode,
  type Scalar,
  type Shape,
} from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { substitute } from "../../ir/rewrite.js";
import { solve, type Solution } from "./equations.js";
import { plainOf } from "../fallbacks.js";
import { dense, madeAt, meetingPlace, merged, plus, type Flow } from "../flows.js";
import { bounded, tidied } from "./normalise.js";
import { combined, dimsOver, extentsOf, fixing, guarded, isSized, onIndices, stored, tabulated } from "./terms.js";
import { usedBy, variablesOf, wholeTerm, type Dim, type Term } from "./terms.js";

/** Gathers the items that have one key, in the order of the first of each. */
function groups<T>(items: readonly T[], key: (item: T) => readonly Scalar[]): T[][] {
  const found = new Map<string, T[]>();
  for (const item of items) {
    const text = key(item)
      .map(({ id }) => id)
      .join();
    found.set(text, [...(found.get(text) ?? []), item]);
  }
  return [...found.values()];
}

function permutations(items: readonly number[]): number[][] {
  if (items.length === 0) return [[]];
  return items.flatMap((item, k) => permutations(items.toSpliced(k, 1)).map((rest) => [item, ...rest]));
}

function total(graph: Graph, flows: readonly Flow[]): Flow {
  return flows.reduce((a, b) => merged(graph, a, b));
}

/** Merges the terms that have the same points and indices. */
function joined(graph: Graph, terms: readonly Term[]): Term[] {
  const alike = groups(terms, ({ dims, indices }) => [...variablesOf(dims).sort((a, b) => a.id - b.id), ...indices]);
  return alike.map((group) => ({ ...group[0], ...total(graph, group) }));
}

/** A term with an extent that nothing bounds at the call. That dim becomes a loop of the host, as long as its longest run. */
function stepwise(graph: Graph, like: ArrayNode, term: Term): Term {
  const { variable, extent } = term.dims.findLast((dim) => !isSized(dim)) as Dim;
  const [count] = combined(graph, "max", usedBy(term.dims, [extent]), [extent]);
  const counter = graph.counter("host", count);
  const sum = graph.slot(like.type, like.shape, "sum");
  const step = guarded(graph, fixing(graph, term, [variable], [counter]), graph.apply("lt", counter, extent));
  const init = graph.map(like.shape, graph.zero(like.type));
  const next = sumOfTerms(graph, like, [step], sum);
  return wholeTerm(graph, graph.arrayResult(graph.countedLoop(counter, count, [sum], [init], [next]), 0));
}

/** A dim to take one point at a time, where that may make an index solvable: the taps of a filter, or the directions of a lattice. */
function shortDim(unknowns: readonly Dim[], index: Scalar, longest: number): Dim | undefined {
  if (cellNodes([index]).some(({ kind }) => kind === "read" || kind === "result")) return undefined;
  return usedBy(unknowns, [index]).find(({ extent }) => (constantOf(extent) ?? Infinity) <= longest);
}

/** Solves the axes whose indices vary. Returns the terms that that worked for, and adds the others to `scattered`. */
function solved(graph: Graph, targets: readonly Dim[], terms: readonly Term[], scattered: Term[]): Term[] {
  const shape = extentsOf(targets);
  const unknownsOf = ({ dims }: Term): Dim[] => dims.filter(({ variable }) => !variablesOf(targets).includes(variable));
  const settle = (term: Term, axes: readonly number[], solution: Solution | undefined): Term[] => {
    if (!solution || solution.unsolved) scattered.push(solution?.unsolved ?? term);
    return (solution?.solved ?? []).map((piece) => ({
      ...piece,
      dims: [...piece.dims, ...axes.map((axis) => targets[axis])],
      indices: piece.indices.map((index, axis) => (axes.includes(axis) ? targets[axis].variable : index)),
    }));
  };
  const attempt = (term: Term, axes: readonly number[], index: Scalar, target: Scalar, size: Scalar): Term[] => {
    const unknowns = unknownsOf(term);
    if (usedBy(unknowns, [index]).length === 0) return [term];
    const solution = solve(graph, { term, unknowns, index, target, size });
    const short =
      !solution || solution.unsolved
        ? shortDim(unknowns, index, solution ? THRESHOLDS.filterTaps : THRESHOLDS.tableEntries)
        : undefined;
    if (!short) return settle(term, axes, solution);
    return Array.from({ length: constantOf(short.extent) ?? 0 }, (_, k) => graph.int(k)).flatMap((k) => {
      const [indexThere] = substitute(graph, [index], [short.variable], [k]);
      return attempt(fixing(graph, term, [short.variable], [k]), axes, indexThere, target, size);
    });
  };
  // A reshape ties all axes together, through the position in memory.
  const flat = terms.flatMap((term) => {
    const isDivided = term.indices.some((index) => isOp(index, "rem"));
    for (const axes of isDivided && shape.length > 1 ? permutations([...shape.keys()]) : []) {
      const [sizes, indices, target] = [shape, term.indices, variablesOf(targets)].map((all) =>
        axes.map((axis) => all[axis]),
      );
      const position = graph.offset(sizes, indices);
      if (sameNodes(graph.unflatten(sizes, position), indices))
        return attempt(term, axes, position, graph.offset(sizes, target), graph.uncheckedCount(shape, MAX_INT32));
    }
    return [term];
  });
  return targets.reduce((pending, { variable, extent }, axis) => {
    const stays = pending.every((term) => term.indices[axis].kind === "variable" || isUniform(term.indices[axis]));
    const terms = stays ? pending : pending.map((term) => storable(graph, term, shape));
    return joined(
      graph,
      terms.flatMap((term) => attempt(term, [axis], term.indices[axis], variable, extent)),
    );
  }, flat);
}

/** A solved term's flow into the element at the targets, along the axes that are not in `apart`. */
function flowOf(graph: Graph, targets: readonly Dim[], term: Term, apart: readonly number[] = []): Flow {
  const others = term.dims.filter((dim) => !variablesOf(targets).includes(dim.variable));
  const tests = term.indices.map((index, axis) =>
    apart.includes(axis) ? graph.true : graph.apply("eq", index, targets[axis].variable),
  );
  const [inner, outer] = [true, false].map((moves) =>
    graph.all(tests.filter((test) => usedBy(others, [test]).length > 0 === moves)),
  );
  const flow = guarded(graph, term, inner);
  if (others.length === 0) return guarded(graph, flow, outer);
  const [value] = madeAt(graph, meetingPlace([term]), () => combined(graph, "add", others, [dense(graph, flow)]));
  return { value, guard: outer, forks: term.forks };
}

/** Adds a term that touches one slice, which moves from iteration to iteration, without a pass over the rest. */
function addedToSlice(graph: Graph, base: ArrayNode, targets: readonly Dim[], term: Term): ArrayNode {
  const apart = [...term.indices.keys()].filter((axis) => isUniform(term.indices[axis]));
  const dims = targets.filter((_, axis) => !apart.includes(axis));
  const at = targets.map(({ variable }, axis) => (apart.includes(axis) ? term.indices[axis] : variable));
  const sum = plus(graph, graph.read(base, at), dense(graph, flowOf(graph, targets, term, apart)));
  const [value, ...indices] = onIndices(graph, dims, [sum, ...at]);
  return graph.update(base, extentsOf(dims), indices, value);
}

/** Terms over the same dims are interleaved point by point, so that they share one sort. */
function scatteredInto(graph: Graph, base: ArrayNode, terms: readonly Term[]): ArrayNode {
  const [turn] = dimsOver(graph, [graph.int(terms.length)]);
  const dims = [turn, ...terms[0].dims];
  const rows = terms.map(({ value, guard, indices }) => [
    value,
    ...indices.map((index, axis) => (axis > 0 ? index : graph.apply("select", guard, index, graph.int(-1)))),
  ]);
  const columns = rows[0].map((_, k) =>
    graph.pick(
      turn.variable,
      rows.map((row) => row[k]),
    ),
  );
  const [value, ...indices] = onIndices(graph, dims, columns);
  return madeAt(graph, meetingPlace(terms), () => graph.update(base, extentsOf(dims), indices, value, { adds: true }));
}

/** Puts a term's value in an array, so that fusion can choose between storing it and recomputing it in each gather. */
function storable(graph: Graph, term: Term, shape: Shape): Term {
  const { dims, indices, value } = term;
  if (dims.length > shape.length || plainOf(value).kind !== "operation") return term;
  const axisOf = ({ variable }: Dim): number => indices.findIndex(({ free }) => free.includes(variable));
  const lanes = usedBy(dims, [value, term.guard]).sort((a, b) => axisOf(a) - axisOf(b));
  // Where an index comes from data, the guard also says whether it means anything.
  const guard = cellNodes(indices).some(({ kind }) => kind === "read") ? term.guard : graph.true;
  return { ...term, value: stored(graph, lanes, dense(graph, term)), guard };
}

/** The sum of `terms`, for an array like `like`. A loop's running total is given as `base`. */
export function gathered(graph: Graph, like: ArrayNode, terms: readonly Term[], base?: ArrayNode): ArrayNode {
  const sum = sumOfTerms(
    graph,
    like,
    terms.filter(({ repair }) => !repair),
    base,
  );
  const repairs = terms.filter(({ repair }) => repair);
  if (repairs.length === 0) return sum;
  const [plain, repair] = [sum, sumOfTerms(graph, like, repairs)].map((it) =>
    graph.read(it, graph.indices(like.shape.length)),
  );
  const isZero = graph.apply("eq", repair, graph.zero(like.type));
  return graph.map(like.shape, graph.fallback(isZero, plain, graph.apply("add", plain, repair)));
}

function sumOfTerms(graph: Graph, like: ArrayNode, terms: readonly Term[], base?: ArrayNode): ArrayNode {
  const targets = dimsOver(graph, like.shape);
  const sized = terms
    .filter(({ guard }) => guard !== graph.false)
    .map((term) => bounded(graph, term))
    .map((term) => (term.dims.every(isSized) ? tidied(graph, term) : stepwise(graph, like, term)));
  const scattered: Term[] = [];
  const done = solved(graph, targets, joined(graph, sized), scattered);
  const slices = base
    ? done.filter(({ indices }) => indices.some((index) => isUniform(index) && index.known !== "call"))
    : [];
  const flows = done.filter((term) => !slices.includes(term)).map((term) => flowOf(graph, targets, term));
  const sum = flows.length > 0 ? dense(graph, total(graph, flows)) : undefined;
  const old = base && graph.read(base, variablesOf(targets));
  const whole = tabulated(graph, targets, old && sum ? plus(graph, old, sum) : (old ?? sum ?? graph.zero(like.type)));
  const sliced = slices.reduce((array, term) => addedToSlice(graph, array, targets, term), whole);
  return groups(scattered, ({ dims }) => variablesOf(dims)).reduce(
    (array, group) => scatteredInto(graph, array, group),
    sliced,
  );
}
