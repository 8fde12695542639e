/** Reverse mode through loops and scans. */
import type { Graph } from "../../ir/graph.js";
import {
  isArray,
  type ArrayNode,
  type Loop,
  type LoopState,
  type Scalar,
  type Scan,
  type Slot,
  type Variable,
} from "../../ir/nodes.js";
import { atIndices, combination, elementAt, substitute } from "../../ir/rewrite.js";
import { always, binderLike, dense, plus, type Part } from "../flows.js";
import { isSum, tripsOf } from "./prepare.js";
import { recurrence, scanned, type Recurrence } from "./recurrence.js";
import type { Sweep } from "./sweep.js";
import { dimsOver, lanesFor, variablesOf } from "../gather/terms.js";

const cotangentName = ({ name }: Part): string => `${name ?? "value"}_bar`;

/** A loop that takes the iterations of another from last to first. `next` is in terms of that one's counter and state. */
function reversed(
  graph: Graph,
  trips: Scalar,
  forward: LoopState & Pick<Loop, "counter">,
  backward: LoopState,
): Part[] {
  const counter = graph.counter(forward.counter.known as "host" | "device", trips, "back", "reverseIteration");
  const trip = graph.apply("sub", graph.plus(trips, -1), counter);
  const loop = graph.countedLoop(
    counter,
    trips,
    [...backward.carried, ...forward.carried],
    [...backward.init, ...forward.init],
    [...substitute(graph, backward.next, [forward.counter], [trip]), ...forward.next],
    { counter: forward.counter, carried: forward.carried },
  );
  return graph.resultsOf(loop).slice(0, backward.carried.length);
}

export function backHostLoop(sweep: Sweep, loop: Loop): void {
  const { graph, activity } = sweep.reversal;
  const trips = tripsOf(graph, loop);
  const counter = graph.counter("host", trips, "trip", "iteration");
  const carried = loop.carried.map((it) => binderLike(graph, it));
  activity.inherit(carried, loop.carried);
  const next = substitute(graph, loop.next, [loop.counter, ...loop.carried], [counter, ...carried]);
  const slotFor = (part: Part): Slot => graph.slot(part.type, isArray(part) ? part.shape : [], cotangentName(part));
  const varying = [...carried.keys()].filter((k) => activity.varies(carried[k]));
  const cotangents = varying.map((k) => slotFor(carried[k]));
  const last = varying.map((k) =>
    sweep.takeAsArray(isArray(carried[k]) ? graph.arrayResult(loop, k) : graph.result(loop, k)),
  );

  const body = sweep.nested([counter, ...carried]);
  varying.forEach((k, n) => body.addWhole(next[k], cotangents[n]));
  body.run(varying.map((k) => next[k]));
  const earlier = varying.map((k) => body.takeAsArray(carried[k]));
  const captured: Part[] = [...body.flows.keys(), ...body.terms.keys()];
  const sums = captured.map(slotFor);
  const results = reversed(
    graph,
    trips,
    { counter, carried, init: loop.init, next },
    {
      carried: [...cotangents, ...sums],
      init: [...last, ...sums.map(({ type, shape }) => graph.map(shape, graph.zero(type)))],
      next: [...earlier, ...captured.map((part, n) => body.takeAsArray(part, sums[n]))],
    },
  );
  [...varying.map((k) => loop.init[k]), ...captured].forEach((part, n) =>
    sweep.addWhole(part, results[n] as ArrayNode),
  );
}

/** The state after the first `trips` iterations. */
function advanced(graph: Graph, { dim, state, next }: Recurrence, init: readonly Scalar[], trips: Scalar): Scalar[] {
  const counter = graph.counter("device", trips);
  const carried = state.map((it) => binderLike(graph, it));
  const loop = graph.countedLoop(
    counter,
    trips,
    carried,
    init,
    substitute(graph, next, [dim.variable, ...state], [counter, ...carried]),
  );
  return carried.map((_, k) => graph.result(loop, k));
}

/** Takes iterations `first` up to `end` backward, from the state `init` before them. `sums` are added up on the way. */
function rewound(
  graph: Graph,
  of: Recurrence,
  [first, end]: readonly Scalar[],
  init: readonly Scalar[],
  last: readonly Scalar[],
  sums: readonly Scalar[] = [],
): Scalar[] {
  const trips = graph.apply("max", graph.apply("sub", end, first), graph.int(0));
  const counter = graph.counter("device", trips);
  const [state, cotangents] = [of.state, of.cotangents].map((all) =>
    all.map((it) => binderLike(graph, it) as Variable),
  );
  const renamed = (scalars: readonly Scalar[]): Scalar[] =>
    substitute(
      graph,
      scalars,
      [of.dim.variable, ...of.state, ...of.cotangents],
      [graph.apply("add", first, counter), ...state, ...cotangents],
    );
  const totals = sums.map(({ type }) => graph.variable(type, "device", "sum"));
  const backward = {
    carried: [...cotangents, ...totals],
    init: [...last, ...sums.map(({ type }) => graph.zero(type))],
    next: [...renamed(of.earlier), ...renamed(sums).map((term, k) => plus(graph, totals[k], term))],
  };
  return reversed(graph, trips, { counter, carried: state, init, next: renamed(of.next) }, backward) as Scalar[];
}

export function backCellLoop(sweep: Sweep, loop: Loop): void {
  const { graph } = sweep;
  const trips = tripsOf(graph, loop);
  const init = loop.init as Scalar[];
  const zero = graph.int(0);
  const of = recurrence(sweep, loop.count ?? trips, loop.carried as Variable[], (k, state) =>
    substitute(graph, loop.next as Scalar[], [loop.counter, ...loop.carried], [k, ...state]),
  );
  const { dim, body, varying } = of;
  const flows = varying.map(
    (k) => sweep.takeFlow(graph.result(loop, k)) ?? { value: graph.zero(init[k].type), guard: graph.false },
  );
  const guard = flows.reduce<Scalar>((any, flow) => graph.apply("or", any, flow.guard), graph.false);
  const last = flows.map((flow) => (flow.guard === guard ? flow.value : dense(graph, flow)));
  const taken = trips === dim.extent ? graph.true : graph.apply("lt", dim.variable, trips);
  const finish = (first: readonly Scalar[]): void =>
    varying.forEach((k, n) => sweep.add(init[k], { value: first[n], guard }));

  if (of.isAccumulation) {
    of.release(of.state, last, taken, guard);
    return finish(last);
  }
  if (body.terms.size === 0) {
    const sums = [...body.flows.values()].map((flow) => dense(graph, flow));
    const results = rewound(graph, of, [zero, trips], init, last, sums);
    [...body.flows.keys()].forEach((node, n) => sweep.add(node, { value: results[last.length + n], guard }));
    return finish(results);
  }
  // Each element that an iteration reads needs that iteration's state and cotangent. They are stored where arrays can hold them.
  const lanes = dim.extent.known === "call" ? lanesFor(sweep.around ?? [], [loop, ...last]) : undefined;
  if (lanes) {
    const next = of.next.map((value, k) => graph.apply("select", taken, value, of.state[k]));
    const before = scanned(graph, lanes, dim, of.state, init, next, false).before;
    const earlier = of.earlier.map((value, k) => graph.apply("select", taken, value, of.cotangents[k]));
    const backward = scanned(
      graph,
      lanes,
      dim,
      of.cotangents,
      last,
      substitute(graph, earlier, of.state, before),
      true,
    );
    of.release(before, backward.before, taken, guard);
    return finish(backward.final);
  }
  sweep.reversal.warnOfQuadraticTime(loop);
  const after = graph.plus(dim.variable, 1);
  const later = rewound(graph, of, [after, trips], advanced(graph, of, init, graph.apply("min", after, trips)), last);
  of.release(advanced(graph, of, init, graph.apply("min", dim.variable, trips)), later, taken, guard);
  finish(rewound(graph, of, [zero, trips], init, last));
}

/** The adjoint of a running sum is a running sum from the other end. */
function backCumulativeSum(sweep: Sweep, scan: Scan, cotangents: ReadonlyMap<number, ArrayNode>): void {
  const { graph } = sweep;
  const parts = [...cotangents.keys()];
  const only = <T>(all: readonly T[]): T[] => parts.map((k) => all[k]);
  const position = substitute(
    graph,
    scan.position,
    [scan.counter],
    [graph.apply("sub", graph.plus(scan.count, -1), scan.counter)],
  );
  const element = [...cotangents.values()].map((cotangent) => graph.read(cotangent, position));
  const sums = graph.scan({
    ...scan,
    position,
    element,
    left: only(scan.left),
    right: only(scan.right),
    combined: only(scan.combined),
  });
  const dims = dimsOver(graph, [...scan.lanes, scan.count]);
  const binders = [...graph.indices(scan.lanes.length), scan.counter];
  const at = substitute(graph, scan.position, binders, variablesOf(dims));
  const elements = substitute(graph, only(scan.element), binders, variablesOf(dims));
  sweep.over(
    dims,
    elements.map((root, k) => [root, always(graph, graph.read(graph.arrayResult(sums, k), at))]),
  );
}

/** A scan from the left, or a running sum. `prepared` has made a loop of any other. */
export function backScan(sweep: Sweep, scan: Scan): void {
  const { graph } = sweep;
  const results = scan.left.map((_, k) => graph.arrayResult(scan, k));
  const reached = [...results.keys()].filter((k) => sweep.terms.has(results[k]));
  const cotangents = new Map(reached.map((k) => [k, sweep.takeArray(results[k])]));
  if (scan.order === "tree" && isSum(scan)) return backCumulativeSum(sweep, scan, cotangents);

  const lanes = dimsOver(graph, scan.lanes);
  const opened = (scalars: readonly Scalar[]): Scalar[] => atIndices(graph, scalars, variablesOf(lanes));
  const lane = sweep.nested(variablesOf(lanes), lanes);
  const of = recurrence(lane, scan.count, scan.left, (k, state) => {
    const element = elementAt(graph, scan, k);
    const isJoined = scan.seed ? graph.true : graph.apply("lt", graph.int(0), k);
    return opened(
      combination(graph, scan, state, element).map((value, n) =>
        scan.seed ? value : graph.apply("select", isJoined, value, element[n]),
      ),
    );
  });
  const k = of.dim.variable;
  const at = (position: Scalar): Scalar[] => opened(substitute(graph, scan.position, [scan.counter], [position]));
  const seed = opened(scan.seed?.values ?? scan.left.map(({ type }) => graph.zero(type)));
  const state = results.map((result, n) =>
    graph.apply("select", graph.apply("lt", graph.int(0), k), graph.read(result, at(graph.plus(k, -1))), seed[n]),
  );
  const withOwn = (carried: readonly Scalar[]): Scalar[] =>
    of.varying.map((part, n) => {
      const own = cotangents.get(part);
      return own ? plus(graph, graph.read(own, at(k)), carried[n]) : carried[n];
    });
  const earlier = substitute(graph, of.earlier, [...of.state, ...of.cotangents], [...state, ...withOwn(of.cotangents)]);
  const backward = scanned(
    graph,
    lanes,
    of.dim,
    of.cotangents,
    of.cotangents.map(({ type }) => graph.zero(type)),
    earlier,
    true,
  );
  of.release(state, withOwn(backward.before), graph.true, graph.true);
  of.varying.forEach((part, n) => lane.add(seed[part], always(graph, backward.final[n])));
  lane.run([...seed, ...of.next]);
  sweep.absorb(lane, lanes, graph.true);
}
