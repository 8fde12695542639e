/**
 * Counts the memory lines that a dispatch touches. A card runs 32 neighbouring threads together, and serves each of their
 * loads and stores in lines of 128 bytes. This evaluates the addresses of some such groups, and scales up to all.
 */
import type { Graph } from "../../ir/graph.js";
import { Interpreter } from "../../ir/interpret.js";
import { cellNodes, isCellLoop, type ArrayNode, type Node, type Scalar, type ScalarValue } from "../../ir/nodes.js";
import { addressOf, launchRoots, type Shader } from "../../schedule/gpu/form.js";

const GROUP_THREADS = 32;

const LINE_BYTES = 128;

const SAMPLES = 8;

/** Multiples of this, modulo 1, spread evenly and fall in step with no power of two. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

export type Values = ReadonlyMap<Node, ScalarValue>;

/** Both leave out an access whose address depends on data, and one for which a whole group has one address. */
export interface Traffic {
  /** The lines touched, counted again for each load and store of each group. */
  readonly lines: number;
  /** The bytes used in them. */
  readonly bytes: number;
}

/** One load or store in a shader's code. */
interface Access {
  readonly offset: Scalar;
  readonly when: Scalar;
  readonly elementBytes: number;
  /** 4 for a vector, and otherwise 1. */
  readonly elements: number;
  /** The counters of the loops that repeat it. */
  readonly counters: readonly Node[];
}

/** The iterations of each loop of a shader, by its counter. */
type Counts = ReadonlyMap<Node, Scalar>;

function elementBytesOf({ kind, type }: ArrayNode): number {
  return type === "Float64" ? 8 : type === "Float16" && kind === "input" ? 2 : 4;
}

/** Whether a scalar follows from the host's values, the thread's number and these loops' counters. */
function isStatic(scalar: Scalar, { thread }: Shader, counts: Counts): boolean {
  return cellNodes([scalar]).every((node) => {
    if (node.known !== "device") return true;
    return node.kind === "variable" ? node === thread || counts.has(node) : ["operation", "index"].includes(node.kind);
  });
}

/** Outer loops come first. A loop whose count depends on data is taken to run once. */
function countsOf(graph: Graph, shader: Shader, nodes: readonly Node[]): Counts {
  const { march, stage, drain, phases = [] } = shader;
  const loops = [
    ...phases.flatMap(({ loop }) => loop ?? []),
    ...(drain ? [drain] : []),
    ...(march ? [march] : []),
    ...(stage.scan ? [stage.scan.node] : []),
    ...nodes.filter(isCellLoop).reverse(),
  ];
  const counts = new Map<Node, Scalar>();
  for (const { counter, count } of loops)
    counts.set(counter, count && isStatic(count, shader, counts) ? count : graph.int(1));
  return counts;
}

function accessesOf(graph: Graph, shader: Shader, nodes: readonly Node[], counts: Counts): Access[] {
  const { stage, bindings, origin } = shader;
  const { scan } = stage;
  const access = (array: ArrayNode, indices: readonly Scalar[], when: Scalar): Access[] => {
    if (!bindings.some((binding) => binding.array === array)) return [];
    const address = addressOf(shader, array, indices);
    const offset = address.vector?.load.indices[0] ?? address.offset;
    if (!isStatic(offset, shader, counts)) return [];
    const binders = offset.free.flatMap((binder) => (binder.kind === "index" ? origin[binder.axis].free : [binder]));
    return [
      {
        offset,
        when: isStatic(when, shader, counts) ? when : graph.true,
        elementBytes: elementBytesOf(array),
        elements: address.vector ? 4 : 1,
        counters: [...new Set(binders)].filter((binder) => counts.has(binder)),
      },
    ];
  };
  const reads = nodes.filter((node) => node.kind === "read");
  const loads = new Map(reads.map((read) => [addressOf(shader, read.array, read.indices).vector?.load ?? read, read]));
  return [
    ...[...loads.values()].flatMap(({ array, indices }) => access(array, indices, graph.true)),
    ...stage.stores.flatMap(({ array, indices, when }) => access(array, indices, when)),
    ...(scan?.targets.flatMap((array) => (array ? access(array, scan.node.position, graph.true) : [])) ?? []),
  ];
}

/** One thread, at one iteration of each of its loops. */
interface Moment {
  readonly interpreter: Interpreter;
  readonly iterations: ReadonlyMap<Node, number>;
}

/** The threads of a group that have work, each `progress` of the way through the group's longest run of each loop. */
function momentsOf(
  graph: Graph,
  shader: Shader,
  host: Values,
  counts: Counts,
  threads: readonly number[],
  progress: number,
): Moment[] {
  const { thread, origin, isActive = graph.true, march } = shader;
  const states = threads
    .map((number) => ({ values: new Map(host).set(thread, number), iterations: new Map<Node, number>() }))
    .filter(({ values }) => new Interpreter(values).scalar(isActive));
  const setIndices = (): void => {
    for (const { values } of states)
      new Interpreter(values).sizes(origin).forEach((index, axis) => values.set(graph.index(axis), index));
  };
  if (!march) setIndices();
  for (const [counter, count] of counts) {
    const lengths = states.map(({ values }) => Number(new Interpreter(values).scalar(count)));
    states.forEach(({ values, iterations }, k) => {
      values.set(counter, Math.floor(progress * Math.max(...lengths)));
      iterations.set(counter, lengths[k]);
    });
    if (counter === march?.counter) setIndices();
  }
  return states.map(({ values, iterations }) => ({ interpreter: new Interpreter(values), iterations }));
}

function groupTraffic({ offset, when, elementBytes, elements, counters }: Access, moments: readonly Moment[]): Traffic {
  const active = moments.filter(({ interpreter, iterations }) => {
    const isInLoops = counters.every((it) => Number(interpreter.scalar(it as Scalar)) < (iterations.get(it) as number));
    return isInLoops && interpreter.scalar(when);
  });
  const addresses = new Set(active.map(({ interpreter }) => elementBytes * Number(interpreter.scalar(offset))));
  if (addresses.size < 2) return { lines: 0, bytes: 0 };
  const lines = new Set([...addresses].map((address) => Math.floor(address / LINE_BYTES)));
  const longest = (counter: Node): number =>
    Math.max(...active.map(({ iterations }) => iterations.get(counter) as number));
  const repeats = counters.reduce((product, counter) => product * longest(counter), 1);
  return { lines: repeats * lines.size, bytes: repeats * addresses.size * elements * elementBytes };
}

/** `host` has the values of the procedure's scalar parameters. */
export function trafficOf(graph: Graph, shader: Shader, host: Values, threads: number): Traffic {
  const nodes = cellNodes(launchRoots(shader));
  const counts = countsOf(graph, shader, nodes);
  const accesses = accessesOf(graph, shader, nodes, counts);
  const width = Math.min(GROUP_THREADS, shader.workgroup);
  const groups = Math.ceil(threads / width);
  const samples = Array.from({ length: SAMPLES }, (_, k) => {
    const first = width * Math.floor(groups * (((k + 1) * GOLDEN_RATIO) % 1));
    const numbers = Array.from({ length: Math.min(width, threads - first) }, (_, lane) => first + lane);
    const moments = momentsOf(graph, shader, host, counts, numbers, (k + 0.5) / SAMPLES);
    return accesses.map((access) => groupTraffic(access, moments));
  }).flat();
  const total = (key: keyof Traffic): number => (groups / SAMPLES) * samples.reduce((sum, it) => sum + it[key], 0);
  return { lines: total("lines"), bytes: total("bytes") };
}
