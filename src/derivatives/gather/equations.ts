/** Solves `index = target` for the points of a term, which finds the cells that read an element. */
import { MAX_INT32 } from "../../ir/counts.js";
import { FrozenFacts, simplify } from "../../ir/numerics-1/prover.js";
import { fromLinear } from "../../ir/numerics-1/fold.js";
import type { Graph } from "../../ir/graph.js";
import { combine, exactLinear, linearAtom, linearOf, nominal } from "../../ir/numerics-1/linear.js";
import { constantOf, type Scalar } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { substitute } from "../../ir/rewrite.js";
import { dimsOver, extentsOf, fixing, guarded, usedBy, variablesOf, type Dim, type Term } from "./terms.js";

export interface Equation {
  readonly term: Term;
  /** The dims of the term that may be solved for. */
  readonly unknowns: readonly Dim[];
  readonly index: Scalar;
  readonly target: Scalar;
  /** The length of the axis. */
  readonly size: Scalar;
}

/** The term in pieces. Those that are solved hold just the points that meet the equation, in terms of its target. */
export interface Solution {
  readonly solved: readonly Term[];
  readonly unsolved?: Term;
}

/** What holds at each point of `dims` that reads an axis of this size. */
function factsOf(dims: readonly Dim[], size: Scalar): FrozenFacts {
  return dims.reduce(
    (facts, { variable, extent }) => facts.withPosition(variable, extent),
    new FrozenFacts().withExtent(size),
  );
}

function within(graph: Graph, x: Scalar, low: number, end: Scalar): Scalar {
  return graph.apply("and", graph.apply("le", graph.int(low), x), graph.apply("lt", x, end));
}

/** The dim whose extent is most like the axis's length. Solving for it leaves the short dims to be summed over. */
function principalDim(dims: readonly Dim[], size: Scalar): Dim {
  const rank = ({ extent }: Dim): number => {
    const along = nominal(extent).terms.some(
      ([atom, weight]) => weight > 0 && nominal(size).terms.some(([it]) => it === atom),
    );
    return constantOf(extent) ?? (along ? 2 ** 32 : 2 ** 31);
  };
  return dims.reduce((best, dim) => (rank(dim) >= rank(best) ? dim : best));
}

/** The atoms of a sum that depend on the unknowns. */
function movingAtoms(index: Scalar, unknowns: readonly Dim[]): (readonly [Scalar, number])[] {
  return linearOf(index).terms.filter(([atom]) => usedBy(unknowns, [atom]).length > 0);
}

function isAffine(index: Scalar, unknowns: readonly Dim[]): boolean {
  return movingAtoms(index, unknowns).every(([atom]) => atom.kind === "variable");
}

/** What `weight × atom` must be, times the sign of the weight. */
function requiredValue(graph: Graph, { index, target }: Equation, [atom, weight]: readonly [Scalar, number]): Scalar {
  const rest = combine(linearOf(index), 1, linearAtom(atom), -weight);
  return fromLinear(graph, combine(linearOf(target), Math.sign(weight), rest, -Math.sign(weight)));
}

/** Shifts, strides and reversals. Only points from `before` to `after` short of the end count. */
function solveAffineIndex(graph: Graph, equation: Equation, dim: Dim, before: number = 0, after: number = 0): Term {
  const moving = movingAtoms(equation.index, [dim])[0];
  const scaled = requiredValue(graph, equation, moving);
  const stride = graph.int(Math.abs(moving[1]));
  const point = graph.apply("fld", scaled, stride);
  const hit = graph.apply("eq", graph.apply("mod", scaled, stride), graph.int(0));
  const inside = graph.apply("and", hit, within(graph, point, before, graph.plus(dim.extent, -after)));
  const isSure = factsOf(dimsOfTarget(equation), equation.size).proves(graph, inside);
  return guarded(graph, fixing(graph, equation.term, [dim.variable], [point]), isSure ? graph.true : inside);
}

function dimsOfTarget({ target, size }: Equation): Dim[] {
  return target.kind === "variable" ? [{ variable: target, extent: size }] : [];
}

/** A position in memory, as `reshape` makes. */
function solveFlattenedIndex(graph: Graph, { term, unknowns, index, target }: Equation): Solution | undefined {
  const dims = usedBy(unknowns, [index]);
  if (dims.length < 2 || graph.offset(extentsOf(dims), variablesOf(dims)) !== index) return undefined;
  const point = fixing(graph, term, variablesOf(dims), graph.unflatten(extentsOf(dims), target));
  return {
    solved: [guarded(graph, point, within(graph, target, 0, graph.uncheckedCount(extentsOf(dims), MAX_INT32)))],
  };
}

/** A quotient, as from a coarser grid, or a remainder that goes round at most once. */
function solveDividedIndex(graph: Graph, equation: Equation): Solution | undefined {
  const { term, unknowns } = equation;
  const [moving, ...others] = movingAtoms(equation.index, unknowns);
  const [atom, weight] = moving;
  if (others.length > 0 || Math.abs(weight) !== 1 || atom.kind !== "operation" || atom.args.length !== 2)
    return undefined;
  const [top, bottom] = atom.args;
  const wanted = requiredValue(graph, equation, moving);
  const facts = factsOf(term.dims, equation.size);
  if (usedBy(unknowns, [bottom]).length > 0 || (top.kind === "operation" && top.wraps)) return undefined;
  const isFloor = atom.op === "fld" || (atom.op === "div" && facts.nonNegative(exactLinear(top)));
  const factor = constantOf(bottom) ?? 0;
  if (isFloor && factor > 0 && factor <= THRESHOLDS.gatheredDivisor && isAffine(top, unknowns)) {
    const [rest] = dimsOver(graph, [bottom]);
    const target = graph.apply("add", graph.apply("mul", bottom, wanted), rest.variable);
    // No Int32 has a quotient past these, and the product would wrap.
    const most = Math.floor((2 ** 31 - 1) / factor);
    const fine = guarded(graph, { ...term, dims: [rest, ...term.dims] }, within(graph, wanted, -most, graph.int(most)));
    return solve(graph, { ...equation, term: fine, index: top, target });
  }
  const [turning, ...more] = movingAtoms(top, unknowns);
  const dim = unknowns.find(({ variable }) => variable === turning[0]);
  if ((atom.op !== "mod" && atom.op !== "mod1") || !dim || more.length > 0) return undefined;
  const last = graph.plus(dim.extent, -1);
  const stride = Math.abs(turning[1]);
  if (!facts.nonNegative(combine(exactLinear(bottom), 1, exactLinear(dim.extent), -stride, stride - 1)))
    return undefined;
  const [lowest] = substitute(graph, [top], [dim.variable], [turning[1] > 0 ? graph.int(0) : last]);
  const target = graph.apply("add", lowest, graph.apply("mod", graph.apply("sub", wanted, lowest), bottom));
  const first = Number(atom.op === "mod1");
  const inRange = guarded(graph, term, within(graph, wanted, first, graph.plus(bottom, first)));
  return { solved: [solveAffineIndex(graph, { ...equation, term: inRange, index: top, target }, dim)] };
}

/** An index that is affine away from the edges, whatever its boundary rule. The points at the edges are tested one by one. */
function solveBoundaryIndex(graph: Graph, equation: Equation): Solution | undefined {
  const { term, unknowns, index, target, size } = equation;
  const used = usedBy(unknowns, [index]);
  const dim = principalDim(used, size);
  const interior = (before: number, after: number): Scalar | undefined => {
    const facts = factsOf(
      term.dims.filter(({ variable }) => variable !== dim.variable),
      size,
    ).withPosition(dim.variable, dim.extent, before, after);
    const [plain] = simplify(graph, [index], (sum) => facts.nonNegative(sum));
    return isAffine(plain, unknowns) && plain.free.includes(dim.variable) ? plain : undefined;
  };
  const most = Math.min(
    THRESHOLDS.searchedMargin,
    Math.max(0, Math.floor(((constantOf(dim.extent) ?? Infinity) - 1) / 2)),
  );
  if (!interior(most, most)) return undefined;
  let before = 0;
  let after = 0;
  while (!interior(before, most)) before++;
  while (!interior(before, after)) after++;
  const middle = solveAffineIndex(graph, { ...equation, index: interior(before, after) as Scalar }, dim, before, after);

  const edge = (of: Term, k: Scalar): Term => {
    const isLow = graph.apply("lt", k, graph.int(before));
    const point = graph.apply("select", isLow, k, graph.apply("add", graph.plus(dim.extent, -before - after), k));
    const exists = graph.apply(
      "select",
      isLow,
      graph.apply("lt", k, dim.extent),
      graph.apply("le", graph.int(before), point),
    );
    return guarded(graph, fixing(graph, of, [dim.variable], [point]), exists);
  };
  if (Math.max(before, after) > THRESHOLDS.gatheredMargin || used.length > 1) {
    const [margin] = dimsOver(graph, [graph.int(before + after)]);
    return { solved: [middle], unsolved: edge({ ...term, dims: [margin, ...term.dims] }, margin.variable) };
  }
  const hits = guarded(graph, term, graph.apply("eq", index, target));
  const edges = Array.from({ length: before + after }, (_, k) => edge(hits, graph.int(k)));
  return { solved: edges.toSpliced(before, 0, middle) };
}

/** Undefined where the index depends on data, or is of no known form. It must depend on an unknown. */
export function solve(graph: Graph, equation: Equation): Solution | undefined {
  const { unknowns, index, size } = equation;
  if (isAffine(index, unknowns))
    return { solved: [solveAffineIndex(graph, equation, principalDim(usedBy(unknowns, [index]), size))] };
  return (
    solveFlattenedIndex(graph, equation) ?? solveDividedIndex(graph, equation) ?? solveBoundaryIndex(graph, equation)
  );
}
