/** Terms: the contributions of an array's reads to its cotangent, before they are turned into a gather. */
import type { Graph } from "../../ir/graph.js";
import { isUniform, type ArrayNode, type Node, type Scalar, type Shape, type Variable } from "../../ir/nodes.js";
import { substitute } from "../../ir/rewrite.js";
import type { Flow } from "../flows.js";

/** A variable that runs from 0 to below `extent`. In a list, the first is the fastest. */
export interface Dim {
  readonly variable: Variable;
  readonly extent: Scalar;
}

/** At each point of `dims`, a flow into the element at `indices`. An extent may depend on later dims, and on data. */
export interface Term extends Flow {
  readonly dims: readonly Dim[];
  readonly indices: readonly Scalar[];
  /** Whether it comes from the safe formula of a fallback. Such terms are added after all the others. */
  readonly repair?: boolean;
}

export const variablesOf = (dims: readonly Dim[]): Variable[] => dims.map(({ variable }) => variable);

export const extentsOf = (dims: readonly Dim[]): Scalar[] => dims.map(({ extent }) => extent);

export const isSized = ({ extent }: Dim): boolean => extent.known === "call";

export function dimsOver(graph: Graph, shape: Shape): Dim[] {
  return shape.map((extent) => ({ variable: graph.counter("device", extent), extent }));
}

export function usedBy(dims: readonly Dim[], nodes: readonly Node[]): Dim[] {
  return dims.filter(({ variable }) => nodes.some(({ free }) => free.includes(variable)));
}

/** The dims that `nodes` vary over, if an array over those can hold them. */
export function lanesFor(dims: readonly Dim[], nodes: readonly Node[]): Dim[] | undefined {
  const lanes = usedBy(dims, nodes);
  const variables: readonly Node[] = variablesOf(lanes);
  const closed = nodes.every(({ free }) => free.every((binder) => isUniform(binder) || variables.includes(binder)));
  return closed && lanes.every(isSized) ? lanes : undefined;
}

/** A term that gives each element that of `cotangent`. */
export function wholeTerm(graph: Graph, cotangent: ArrayNode): Term {
  const dims = dimsOver(graph, cotangent.shape);
  return { dims, indices: variablesOf(dims), value: graph.read(cotangent, variablesOf(dims)), guard: graph.true };
}

export function guarded(graph: Graph, term: Term, guard: Scalar): Term {
  const dims = term.dims.map((dim) =>
    isSized(dim) ? dim : { ...dim, extent: graph.apply("select", guard, dim.extent, graph.int(0)) },
  );
  return { ...term, dims, guard: graph.apply("and", guard, term.guard) };
}

/** The term with each of its scalars changed. */
export function mapTerm(term: Term, change: (scalars: readonly Scalar[]) => readonly Scalar[]): Term {
  const [value, guard, ...rest] = change([term.value, term.guard, ...extentsOf(term.dims), ...term.indices]);
  const dims = term.dims.map(({ variable }, k) => ({ variable, extent: rest[k] }));
  return { ...term, dims, value, guard, indices: rest.slice(dims.length) };
}

/** The term at given values of some variables. Those that are its dims are gone from it. */
export function fixing(graph: Graph, term: Term, variables: readonly Variable[], values: readonly Scalar[]): Term {
  const dims = term.dims.filter(({ variable }) => !variables.includes(variable));
  return mapTerm({ ...term, dims }, (scalars) => substitute(graph, scalars, variables, values));
}

/** Functions of `dims` as functions of the first indices. */
export function onIndices(graph: Graph, dims: readonly Dim[], values: readonly Scalar[]): Scalar[] {
  return substitute(graph, values, variablesOf(dims), graph.indices(dims.length));
}

export function tabulated(graph: Graph, dims: readonly Dim[], value: Scalar): ArrayNode {
  return graph.map(extentsOf(dims), onIndices(graph, dims, [value])[0]);
}

/** Stores `value` in an array over `dims`, and reads it back. */
export function stored(graph: Graph, dims: readonly Dim[], value: Scalar): Scalar {
  return graph.read(tabulated(graph, dims, value), variablesOf(dims));
}

/** Each value's tree over all points of `dims`, or 0 where there are none. */
export function combined(graph: Graph, op: "add" | "max", dims: readonly Dim[], values: readonly Scalar[]): Scalar[] {
  if (dims.length === 0 || values.length === 0) return [...values];
  const count = graph.uncheckedCount(extentsOf(dims));
  const counter = graph.counter("device", count);
  const [left, right] = ["left", "right"].map((name) => values.map(({ type }) => graph.variable(type, "device", name)));
  const element = substitute(graph, values, variablesOf(dims), graph.unflatten(extentsOf(dims), counter));
  const tree = graph.reduce({
    count,
    counter,
    element,
    left,
    right,
    combined: left.map((a, k) => graph.apply(op, a, right[k])),
  });
  const any = graph.apply("lt", graph.int(0), count);
  return values.map(({ type }, k) => graph.apply("select", any, graph.result(tree, k), graph.zero(type)));
}
