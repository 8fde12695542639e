/**
 * Makes a loop in the IR from a function that evaluates one iteration. The iteration is evaluated again until the types of the
 * state, and where the loop runs, have settled:
 *
 * - in a cell, with scalars for its state, small arrays being written out;
 * - on the host, with whole arrays for its state. A loop in a cell goes there if it carries an array of run-time size:
 *   its state then gets one more axis for each index of the cell that it uses, and all cells run their iterations together.
 */
import {
  constantCount,
  isArray,
  isUniform,
  type ArrayNode,
  type Index,
  type Loop,
  type Scalar,
  type Shape,
} from "../../ir/nodes.js";
import type { Slot, Variable } from "../../ir/nodes.js";
import { THRESHOLDS } from "../../ir/numerics-1/thresholds.js";
import { substitute } from "../../ir/rewrite.js";
import {
  anyFailure,
  arrayFrom,
  elementForm,
  freshIndices,
  indicesUsed,
  isSmall,
  NeedsHost,
  pointsOf,
  renumbered,
} from "../values/arrays.js";
import { effectsInside, type Context, type Gathered } from "../context.js";
import { noteWatchedCellLoop, noteWatchedHostLoop } from "./watched-loops.js";
import { sameStatic } from "./merge.js";
import { converts, settle, toNode } from "../values/promote.js";
import { agreeShapes, isNonEmpty, requireKnownSizes } from "../values/sizes.js";
import {
  forced,
  isFloat,
  isNumeric,
  leavesOf,
  mapParts,
  partsOf,
  tuple,
  typed,
  typeName,
  withLeaves,
} from "../values/values.js";
import type { ArrayValue, Tuple, Value } from "../values/values.js";

export interface Carried {
  readonly name: string;
  /** Undefined for a value that only an iteration gives, such as what it returns. */
  readonly init?: Value;
  /** The host needs it for control flow in any case. */
  readonly onHost?: boolean;
}

export interface Trip {
  /** Whether to take this iteration, in terms of the state before it. */
  readonly condition: Scalar;
  readonly next: readonly (Value | undefined)[];
}

export interface LoopSpec {
  /** Whether the program has it as a `for` or `while`, so that a failure inside it names the step. */
  readonly isWritten?: boolean;
  readonly count?: Scalar;
  readonly carried: readonly Carried[];
  readonly trip: (counter: Scalar, state: readonly (Value | undefined)[]) => Trip;
}

type Part = Scalar | ArrayNode;

/** The types of the loop's state and where it runs, as far as known. Each attempt either succeeds or refines it. */
interface Layout {
  host: boolean;
  state: (Value | undefined)[];
  /** For a host loop: the scalars that live on the device, as `variable.part`. */
  readonly onDevice: Set<string>;
  /** For a host loop in a cell: the indices that it uses. */
  lanes: readonly Index[];
}

function zeroLike(ctx: Context, value: Value): Value {
  return mapParts(settle(ctx, value), (part) => {
    if (part.kind === "scalar") return typed(ctx.graph.zero(part.node.type));
    if (part.kind !== "array") return part;
    const zero = zeroLike(ctx, elementForm(ctx, part));
    return { kind: "array", shape: part.shape, at: () => zero, constant: false };
  });
}

/** `init`, with its untyped numbers given the types that an iteration assigns. Anything else must keep its type. */
function widened(ctx: Context, name: string, init: Value, next: Value, written: Value = init): Value {
  if (
    init.kind === "tuple" &&
    next.kind === "tuple" &&
    init.struct === next.struct &&
    init.items.length === next.items.length
  ) {
    const items = init.items.map((item, k) => widened(ctx, name, item, next.items[k], (written as Tuple).items[k]));
    return items.every((item, k) => item === init.items[k]) ? init : tuple(items, init.struct);
  }
  if (init.kind === "untyped" && isNumeric(next)) {
    if (next.kind === "untyped") return isFloat(next) && !isFloat(init) ? { ...init, value: Number(init.value) } : init;
    const type = next.node.type === "Bool" ? "Int32" : next.node.type;
    return typed(toNode(ctx, init, converts(init, type) ? type : ctx.float));
  }
  // It may have been taken for an integer on an earlier attempt, while other variables still had no type.
  if (written.kind === "untyped" && isNumeric(init) && isNumeric(next) && isFloat(next) && !isFloat(init))
    return widened(ctx, name, written, settle(ctx, next));
  const types = (array: ArrayValue): string => `${typeName(ctx.graph, elementForm(ctx, array))} ${array.shape.length}`;
  const kept =
    init.kind === "scalar"
      ? isNumeric(next) && (next.kind === "scalar" ? next.node.type === init.node.type : converts(next, init.node.type))
      : init.kind === "array"
        ? next.kind === "array" && types(next) === types(init)
        : sameStatic(init, next);
  if (kept) return init;
  const help = "a variable keeps its type and shape around a loop; convert its first value";
  return ctx.refuse(
    "type",
    `${name} starts as ${ctx.describe(init)}, and an iteration makes it ${ctx.describe(next)}`,
    help,
  );
}

/** Converts between the language's values and the flat list of scalars and arrays that a loop carries. */
class Packing {
  private readonly ctx: Context;
  private readonly layout: Layout;
  private readonly laneSizes: Shape;

  constructor(ctx: Context, layout: Layout) {
    this.ctx = ctx;
    this.layout = layout;
    this.laneSizes = layout.lanes.map(({ axis }) => ctx.place.domain[axis]);
  }

  /** One entry for each carried node: its cell's value, and for an array the shape and indices beyond the lanes. */
  cells(values: readonly (Value | undefined)[]): { key: string; node: Scalar; shape?: Shape; own: readonly Index[] }[] {
    const { ctx, layout } = this;
    return layout.state.flatMap((form, variable) => {
      const given = form ? partsOf(values[variable] ?? form) : [];
      return (form ? partsOf(form) : []).flatMap((part, k) => {
        const key = `${variable}.${k}`;
        const value = given[k];
        if (part.kind === "scalar" && isNumeric(value)) {
          const stored = layout.host && (layout.lanes.length > 0 || layout.onDevice.has(key));
          return [{ key, node: toNode(ctx, value, part.node.type), shape: stored ? [] : undefined, own: [] }];
        }
        if (part.kind !== "array" || value.kind !== "array") return [];
        const own = layout.host ? freshIndices(ctx, part.shape.length) : [];
        const nodes = layout.host
          ? leavesOf(value.at(own))
          : pointsOf(ctx, part.shape).flatMap((point) => leavesOf(value.at(point)));
        return nodes.map((node) => ({ key, node, shape: layout.host ? part.shape : undefined, own }));
      });
    });
  }

  wholeShape(shape: Shape): Shape {
    return [...this.laneSizes, ...shape];
  }

  pack({ node, shape, own }: ReturnType<Packing["cells"]>[number]): Part {
    if (!shape) return node;
    return this.ctx.graph.map(this.wholeShape(shape), renumbered(this.ctx, [node], [...this.layout.lanes, ...own])[0]);
  }

  unpack(parts: readonly Part[]): (Value | undefined)[] {
    const { ctx, layout } = this;
    const rest = [...parts];
    const cell = (part: Part, indices: readonly Scalar[]): Scalar =>
      isArray(part) ? ctx.graph.read(part, [...layout.lanes, ...indices]) : part;
    const unpackPart = (part: Value): Value => {
      if (part.kind === "untyped") return { ...part, constant: false };
      if (part.kind === "scalar") return typed(cell(rest.shift() as Part, []));
      if (part.kind !== "array") return part;
      const form = elementForm(ctx, part);
      const width = leavesOf(form).length;
      const mine = rest.splice(0, width * (layout.host ? 1 : (constantCount(part.shape) ?? 0)));
      if (mine.length === 0) return part;
      if (layout.host) return arrayFrom(ctx, part.shape, form, (indices) => mine.map((node) => cell(node, indices)));
      const columns = Array.from({ length: width }, (_, leaf) => mine.filter((_, k) => k % width === leaf) as Scalar[]);
      const pick = (indices: readonly Scalar[]): Scalar[] =>
        columns.map((column) => ctx.graph.pick(ctx.graph.offset(part.shape, indices), column));
      return arrayFrom(ctx, part.shape, withLeaves(form, leavesOf(form)), pick);
    };
    return layout.state.map((form) => form && mapParts(form, unpackPart));
  }
}

/** Whether `condition` holds in any lane. */
function inAnyLane(ctx: Context, lanes: readonly Index[], condition: Scalar): Scalar {
  const { graph } = ctx;
  if (isUniform(condition)) return condition;
  const sizes = lanes.map(({ axis }) => ctx.place.domain[axis]);
  const count = graph.uncheckedCount(sizes);
  const [counter, left, right] = [
    graph.counter("device", count),
    ...[0, 1].map(() => graph.variable("Bool", "device")),
  ];
  const element = substitute(graph, [condition], lanes, graph.unflatten(sizes, counter));
  return graph.result(
    graph.reduce({ count, counter, element, left: [left], right: [right], combined: [graph.apply("or", left, right)] }),
    0,
  );
}

interface Attempt {
  readonly counter: Variable;
  readonly carried: readonly (Variable | Slot)[];
  readonly first: ReturnType<Packing["cells"]>;
  readonly current: ReturnType<Packing["cells"]>;
  readonly next: ReturnType<Packing["cells"]>;
  readonly condition: Scalar;
  readonly effects: Gathered;
}

/** Evaluates one iteration. Returns undefined if that changed the types of the state. */
function attempt(ctx: Context, spec: LoopSpec, layout: Layout, packing: Packing): Attempt | undefined {
  const { graph, span, place } = ctx;
  const known = layout.host ? "host" : "device";
  const counter = layout.host
    ? graph.counter(known, spec.count, "trip", "iteration")
    : graph.counter(known, spec.count);
  if (spec.isWritten) ctx.loopDepths.set(counter, place.counters.filter((it) => ctx.loopDepths.has(it)).length);
  const first = packing.cells(layout.state);
  const carried = first.map(({ key, node, shape }) => {
    const name = spec.carried[parseInt(key)].name.replaceAll("`", "");
    return shape ? graph.slot(node.type, packing.wholeShape(shape), name) : graph.variable(node.type, known, name);
  });
  const state = packing.unpack(carried);
  const effects = effectsInside(place.effects);
  const onTrial = place.enclosures.every((enclosure) => enclosure === "trial");
  const enclosures = layout.host
    ? place.enclosures
    : [...place.enclosures, onTrial ? ("trial" as const) : ("loop" as const)];
  const facts = spec.count ? place.facts.withPosition(counter, spec.count) : place.facts;
  // A host loop runs only where the path holds, so its body need not test that again.
  const path = layout.host && !ctx.inCell ? [] : place.path;
  return ctx.within({ effects, enclosures, facts, path, counters: [...place.counters, counter] }, () => {
    const inRange =
      spec.count && layout.host && !isUniform(spec.count) ? graph.apply("lt", counter, spec.count) : graph.true;
    const trip = ctx.under(inRange, () => spec.trip(counter, state));
    ctx.span = span;
    const next = trip.next.map((value) => value && forced(value));
    const before = layout.state;
    layout.state = before.map((form, k) => {
      const value = next[k];
      return !value
        ? form
        : form
          ? widened(ctx, spec.carried[k].name, form, value, spec.carried[k].init)
          : zeroLike(ctx, value);
    });
    if (layout.state.every((form, k) => form === before[k]))
      layout.state = before.map((form) => form && settle(ctx, form));
    if (layout.state.some((form, k) => form !== before[k])) return undefined;

    const condition = graph.apply("and", inRange, trip.condition);
    before.forEach((form, k) => {
      const given = partsOf(next[k] ?? tuple([]));
      partsOf(form ?? tuple([])).forEach((part, n) => {
        const value = given[n];
        if (part.kind !== "array" || value?.kind !== "array") return;
        ctx.under(condition, () =>
          agreeShapes(ctx, part.shape, value.shape, `${spec.carried[k].name} must keep its shape around the loop`),
        );
      });
    });
    const current = packing.cells(state);
    const after = packing.cells(next.map((value, k) => value ?? state[k]));
    return { counter, carried, first, current, next: after, condition, effects };
  });
}

/** A loop that may never end must not start in an arm that is not taken, or after a check has failed. */
function mayStart(ctx: Context, spec: LoopSpec): Scalar {
  const { graph, place } = ctx;
  if (spec.count?.known === "call" && ctx.inCell) return graph.true;
  const earlier = ctx.inCell && !spec.count ? anyFailure(ctx, place.effects.checks) : graph.int(0);
  return graph.apply("and", ctx.guard(), graph.apply("eq", earlier, graph.int(0)));
}

function cellLoop(ctx: Context, spec: LoopSpec, { counter, carried, first, next, condition, effects }: Attempt): Loop {
  const { graph } = ctx;
  if (effects.loops.length > 0) throw new NeedsHost();
  const zero = graph.int(0);
  const failure = anyFailure(ctx, effects.checks);
  const failed = failure === zero ? [] : [graph.failureVariable()];
  const starts = mayStart(ctx, spec);
  const [init, after] = [first, next].map((cells) => cells.map(({ node }) => node));
  const own = { host: false, counter, count: spec.count, carried, init, next: after, anchors: [] };
  noteWatchedCellLoop(ctx, { ...own, condition: graph.apply("and", ctx.guard(), condition) }, effects);
  const loop = graph.loop({
    ...own,
    condition: graph.all([starts, ...failed.map((it) => graph.apply("eq", it, zero)), condition]),
    carried: [...carried, ...failed],
    init: [...init, ...failed.map(() => zero)],
    next: [...after, ...failed.map(() => failure)],
    anchors: spec.count ? [] : ctx.place.counters,
    checks: [],
    loops: [],
  });
  if (failed.length > 0) ctx.record(graph.result(loop, carried.length));
  return loop;
}

/** Returns undefined if it finds more state that must live on the device. The loop is then lowered again. */
function hostLoop(ctx: Context, spec: LoopSpec, layout: Layout, packing: Packing, made: Attempt): Loop | undefined {
  const { graph, place } = ctx;
  const { counter, carried, first, current, next, effects } = made;
  const active = graph.all([ctx.guard(), made.condition]);
  const cells = [...first, ...next];
  const used = [
    active,
    ...cells.map(({ node }) => node),
    ...(ctx.inCell ? effects.checks.map(({ failure }) => failure) : []),
  ];
  const lanes = indicesUsed(ctx, [...used, ...layout.lanes], place.domain.length);
  const stray = cells.filter(
    ({ key, node, shape }) => !shape && node.known === "device" && !spec.carried[parseInt(key)].onHost,
  );
  if (lanes.length > layout.lanes.length || stray.length > 0) {
    layout.lanes = lanes;
    for (const { key } of stray) layout.onDevice.add(key);
    return undefined;
  }
  const laneSizes = packing.wholeShape([]);
  const kept = (cell: (typeof next)[number], k: number): typeof cell =>
    isUniform(active) ? cell : { ...cell, node: graph.apply("select", active, cell.node, current[k].node) };
  const loop = graph.loop({
    host: true,
    counter,
    count: spec.count && isUniform(spec.count) ? spec.count : undefined,
    condition: graph.all([isNonEmpty(graph, place.domain), inAnyLane(ctx, lanes, active)]),
    carried,
    init: first.map((cell) => packing.pack(cell)),
    next: next.map((cell, k) => packing.pack(kept(cell, k))),
    anchors: spec.count ? [] : place.counters,
    checks: ctx.inCell
      ? effects.checks.map(({ failure }) => ({ domain: laneSizes, failure: renumbered(ctx, [failure], lanes)[0] }))
      : effects.checks,
    loops: effects.loops,
  });
  if (loop.checks.length + loop.loops.length > 0) place.effects.loops.push(loop);
  if (!ctx.inCell) noteWatchedHostLoop(ctx, loop, effects);
  return loop;
}

/** Requires that whole arrays can be computed here: in a cell, only if nothing but array indices make the cell. */
export function requireHost(ctx: Context, what: string): void {
  const { enclosures } = ctx.place;
  if (enclosures.includes("sealed")) {
    const message = `${what} cannot stand in a reduction's operator, or in a generator whose bounds vary`;
    ctx.refuse("unsupported", message, "give the array a constant size of at most 256 elements");
  }
  if (enclosures.some((enclosure) => enclosure !== "array")) throw new NeedsHost();
}

/** The state after the last iteration. */
export function iterate(ctx: Context, spec: LoopSpec): (Value | undefined)[] {
  const { graph, span } = ctx;
  const layout: Layout = { host: false, state: spec.carried.map(({ init }) => init), onDevice: new Set(), lanes: [] };
  const most = ctx.place.enclosures.every((enclosure) => enclosure === "trial")
    ? THRESHOLDS.loopArray
    : THRESHOLDS.cellArray;
  const observed = ctx.program.observations?.length ?? 0;
  for (;;) {
    ctx.span = span;
    // An earlier attempt saw types that have changed since.
    ctx.program.observations?.splice(observed);
    const arrays = layout.state.flatMap((form) => (form ? partsOf(form) : [])).filter((part) => part.kind === "array");
    for (const { shape } of arrays) requireKnownSizes(ctx, shape);
    layout.host ||= arrays.some(({ shape }) => !isSmall(shape, most));
    if (layout.host) requireHost(ctx, "a loop that carries an array of run-time size");
    const packing = new Packing(ctx, layout);
    try {
      const made = attempt(ctx, spec, layout, packing);
      const loop = made && (layout.host ? hostLoop(ctx, spec, layout, packing, made) : cellLoop(ctx, spec, made));
      if (!loop) continue;
      return packing.unpack(graph.resultsOf(loop));
    } catch (error) {
      if (!(error instanceof NeedsHost) || layout.host) throw error;
      layout.host = true;
    }
  }
}
