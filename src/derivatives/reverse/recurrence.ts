/** One iteration of a loop or scan inside a cell, reversed. */
import type { Graph } from "../../ir/graph.js";
import { sameNodes, type Scalar, type Variable } from "../../ir/nodes.js";
import { substitute } from "../../ir/rewrite.js";
import { always, binderLike } from "../flows.js";
import type { Sweep } from "./sweep.js";
import { dimsOver, extentsOf, fixing, guarded, onIndices, variablesOf, type Dim, type Term } from "../gather/terms.js";

export interface Reversed {
  /** The positions of the results that have cotangents, and a variable for each of those. */
  readonly varying: readonly number[];
  readonly cotangents: readonly Variable[];
  /** The step's sweep, which holds the flows into the values that the step captures. */
  readonly body: Sweep;
}

export interface Recurrence extends Reversed {
  readonly dim: Dim;
  readonly state: readonly Variable[];
  readonly next: readonly Scalar[];
  /** The cotangents before the iteration, given those after it. */
  readonly earlier: readonly Scalar[];
  /** Whether an iteration only adds to the state, so that its cotangent never changes and its value is not needed. */
  readonly isAccumulation: boolean;
  /** Passes on what each iteration captures, given its state and cotangents, and where it and the whole loop ran. */
  release(state: readonly Scalar[], cotangents: readonly Scalar[], taken: Scalar, guard: Scalar): void;
}

/** Sweeps a step that computes `results` from the new variables `binders`. A result varies if its entry in `like` does. */
export function reversedStep(
  sweep: Sweep,
  binders: readonly Variable[],
  dims: readonly Dim[],
  results: readonly Scalar[],
  like: readonly Variable[],
): Reversed {
  const { graph, activity } = sweep.reversal;
  const varying = [...like.keys()].filter((k) => activity.varies(like[k]));
  const cotangents = varying.map((k) => binderLike(graph, like[k], `${like[k].name ?? "state"}_bar`) as Variable);
  const body = sweep.nested(binders, dims);
  varying.forEach((k, n) => body.add(results[k], always(graph, cotangents[n])));
  body.run(varying.map((k) => results[k]));
  return { varying, cotangents, body };
}

/** What leaves a sweep, with values for some variables, and only where `guard` holds. */
export function outflowAt(
  { graph, flows, terms }: Sweep,
  variables: readonly Variable[],
  values: readonly Scalar[],
  guard: Scalar,
): Pick<Sweep, "flows" | "terms"> {
  const at = (term: Term): Term => guarded(graph, fixing(graph, term, variables, values), guard);
  return {
    flows: new Map([...flows].map(([node, flow]) => [node, at({ ...flow, dims: [], indices: [] })])),
    terms: new Map([...terms].map(([array, all]) => [array, all.map(at)])),
  };
}

export function recurrence(
  sweep: Sweep,
  count: Scalar,
  carried: readonly Variable[],
  step: (trip: Variable, state: readonly Variable[]) => Scalar[],
): Recurrence {
  const { graph, activity } = sweep.reversal;
  const [dim] = dimsOver(graph, [count]);
  const state = carried.map((it) => binderLike(graph, it) as Variable);
  activity.inherit(state, carried);
  const next = step(dim.variable, state);
  const { varying, cotangents, body } = reversedStep(sweep, [dim.variable, ...state], [dim], next, state);
  const earlier = varying.map((k) => body.takeScalar(state[k]));
  const leaving = [
    ...[...body.flows.values()].flatMap(({ value, guard }) => [value, guard]),
    ...[...body.terms.values()]
      .flat()
      .flatMap(({ value, guard, indices, dims }) => [value, guard, ...indices, ...extentsOf(dims)]),
  ];
  const isAccumulation =
    sameNodes(earlier, cotangents) && !leaving.some(({ free }) => state.some((it) => free.includes(it)));
  const release: Recurrence["release"] = (states, given, taken, guard) =>
    sweep.absorb(outflowAt(body, [...state, ...cotangents], [...states, ...given], taken), [dim], guard);
  return { dim, state, next, varying, cotangents, body, earlier, isAccumulation, release };
}

/** Runs a recurrence in each lane and stores every state. Returns the state before the dim's iteration, and after all. */
export function scanned(
  graph: Graph,
  lanes: readonly Dim[],
  { variable, extent: count }: Dim,
  state: readonly Variable[],
  init: readonly Scalar[],
  next: readonly Scalar[],
  backward: boolean,
): { before: Scalar[]; final: Scalar[] } {
  const counter = graph.counter("device", count);
  const left = state.map((it) => binderLike(graph, it) as Variable);
  const right = binderLike(graph, variable) as Variable;
  const mirrored = (k: Scalar): Scalar => (backward ? graph.apply("sub", graph.plus(count, -1), k) : k);
  const scan = graph.scan({
    order: "left",
    lanes: extentsOf(lanes),
    shape: [...extentsOf(lanes), count],
    position: [...graph.indices(lanes.length), counter],
    seed: { when: graph.true, values: onIndices(graph, lanes, init) },
    count,
    counter,
    element: [mirrored(counter)],
    left,
    right: [right],
    combined: onIndices(graph, lanes, substitute(graph, next, [variable, ...state], [right, ...left])),
  });
  const after = (steps: Scalar): Scalar[] =>
    init.map((first, k) => {
      const written = graph.read(graph.arrayResult(scan, k), [...variablesOf(lanes), graph.plus(steps, -1)]);
      return graph.apply("select", graph.apply("lt", graph.int(0), steps), written, first);
    });
  return { before: after(mirrored(variable)), final: after(count) };
}
