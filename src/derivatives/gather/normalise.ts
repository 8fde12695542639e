/** Brings a term into the form that the equations expect: a box of points that is known at the call. */
import type { Graph } from "../../ir/graph.js";
import { exactLinear } from "../../ir/numerics-1/linear.js";
import {
  cellNodes,
  constantOf,
  isInCell,
  isOp,
  isUniform,
  type Node,
  type Operation,
  type Scalar,
} from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { rewrite } from "../../ir/rewrite.js";
import { dense } from "../flows.js";
import {
  combined,
  dimsOver,
  fixing,
  guarded,
  isSized,
  lanesFor,
  mapTerm,
  stored,
  tabulated,
  usedBy,
  variablesOf,
} from "./terms.js";
import type { Dim, Term } from "./terms.js";

/** An upper bound on `x` that the host knows when the kernel is called. */
function upperBound(graph: Graph, x: Scalar, dims: readonly Dim[]): Scalar | undefined {
  if (x.known === "call") return x;
  const dim = dims.find(({ variable }) => variable === x);
  if (dim && isSized(dim)) return graph.plus(dim.extent, -1);
  if (x.range[1] <= THRESHOLDS.boundedLength) return graph.int(x.range[1]);
  if (x.kind !== "operation") return undefined;
  if (x.linear && !x.wraps) {
    const { terms, constant } = exactLinear(x);
    const bounds = terms.map(([atom, weight]) => {
      const bound =
        weight > 0 || atom.known === "call"
          ? upperBound(graph, atom, dims)
          : atom.range[0] >= 0
            ? graph.int(0)
            : undefined;
      return bound && graph.apply("mul", graph.int(weight), bound);
    });
    return bounds.reduce((a, b) => a && b && graph.apply("add", a, b), graph.int(constant));
  }
  if (x.op !== "min" && x.op !== "max" && x.op !== "select") return undefined;
  const [a, b] = x.args.slice(-2).map((arg) => upperBound(graph, arg, dims));
  return a && b ? graph.apply(x.op === "min" ? "min" : "max", a, b) : x.op === "min" ? (a ?? b) : undefined;
}

/** Replaces extents that vary by bounds and guards, outermost first, as far as there are bounds. */
export function bounded(graph: Graph, term: Term): Term {
  const at = term.dims.findLastIndex((dim) => !isSized(dim));
  const bound = at < 0 ? undefined : upperBound(graph, term.dims[at].extent, term.dims);
  if (!bound) return term;
  const { variable, extent } = term.dims[at];
  const [dim] = dimsOver(graph, [graph.apply("max", bound, graph.int(0))]);
  const box = fixing(graph, { ...term, dims: term.dims.toSpliced(at, 0, dim) }, [variable], [dim.variable]);
  return bounded(graph, guarded(graph, box, graph.apply("lt", dim.variable, extent)));
}

/** `count / size`, where `count` was made as a product with `size` in it. */
function exactQuotient(graph: Graph, count: Scalar, size: Scalar): Scalar | undefined {
  if (count === size) return graph.int(1);
  const [whole, divisor] = [count, size].map(constantOf);
  if (whole !== undefined && divisor && whole % divisor === 0) return graph.int(whole / divisor);
  if (!isOp(count, "mul")) return undefined;
  const [a, b] = count.args.map((factor) => exactQuotient(graph, factor, size));
  return a ? graph.apply("mul", a, count.args[1]) : b && graph.apply("mul", count.args[0], b);
}

/** The dims that `unflatten` made out of one, as dims of their own again. */
function inDigits(graph: Graph, term: Term): Term {
  const isDigit = (node: Node): node is Operation =>
    node.kind === "operation" &&
    (node.op === "rem" || node.op === "div") &&
    node.args[1].known === "call" &&
    term.dims.some(({ variable, extent }) => variable === node.args[0] && exactQuotient(graph, extent, node.args[1]));
  const found = cellNodes(term.indices).find(isDigit);
  if (!found) return term;
  const [whole, size] = found.args;
  const at = term.dims.findIndex(({ variable }) => variable === whole);
  const digits = dimsOver(graph, [size, exactQuotient(graph, term.dims[at].extent, size) as Scalar]);
  const [low, high] = digits.map(({ variable }) => variable);
  const leave = (_: Node, node: Node): Scalar | undefined => {
    if (node === whole) return graph.apply("add", low, graph.apply("mul", size, high));
    return isDigit(node) && node.args[0] === whole && node.args[1] === size
      ? node.op === "rem"
        ? low
        : high
      : undefined;
  };
  const enter = (node: Node): boolean => node.free.some((binder) => binder === whole);
  const split = { ...term, dims: term.dims.toSpliced(at, 1, ...digits) };
  return inDigits(
    graph,
    mapTerm(split, (scalars) => scalars.map(rewrite(graph, scalars, { enter, leave }))),
  );
}

/** Stores each loop that is the same along some dim, which every element would otherwise run again. */
function withStoredLoops(graph: Graph, term: Term): Term {
  const leave = (node: Node): Scalar | undefined => {
    if (node.kind !== "result" || isUniform(node)) return undefined;
    const lanes = lanesFor(term.dims, [node]);
    return lanes && lanes.length < term.dims.length ? stored(graph, lanes, node) : undefined;
  };
  return mapTerm(term, (scalars) => scalars.map(rewrite(graph, scalars, { enter: isInCell, leave })));
}

/** Sums over the dims that no index uses, unless what is left would be larger than the array. */
function withoutBroadcast(graph: Graph, term: Term): Term {
  const dims = usedBy(term.dims, term.indices);
  const others = term.dims.filter((dim) => !dims.includes(dim));
  if (others.length === 0 || dims.length > term.indices.filter((index) => !isUniform(index)).length) return term;
  const [sum] = combined(graph, "add", others, [dense(graph, term)]);
  // With an axis of size 1, as `dims` leaves one, a long tree is spread over threads.
  const [one] = dimsOver(graph, [graph.int(1)]);
  const value = graph.read(tabulated(graph, [...dims, one], sum), [...variablesOf(dims), graph.int(0)]);
  return { ...term, dims, value, guard: reachedAnywhere(graph, term, dims) };
}

/** The guard of a summed term. It is needed only for an index from data, which is garbage where no point was reached. */
function reachedAnywhere(graph: Graph, term: Term, kept: readonly Dim[]): Scalar {
  if (!cellNodes(term.indices).some(({ kind }) => kind === "read")) return graph.true;
  const others = usedBy(term.dims, [term.guard]).filter((dim) => !kept.includes(dim));
  const [most] = combined(graph, "max", others, [graph.apply("select", term.guard, graph.int(1), graph.int(0))]);
  return graph.apply("lt", graph.int(0), most);
}

export function tidied(graph: Graph, term: Term): Term {
  return withoutBroadcast(graph, withStoredLoops(graph, inDigits(graph, term)));
}
