/** Works out where each load and store of a launch goes, and proves which of them need no clamp. */
import type { Graph } from "../../ir/graph.js";
import { isCellLoop, isOp, type ArrayNode, type Node, type Read, type Scalar } from "../../ir/nodes.js";
import { NodeTable } from "../../ir/table.js";
import type { Facts } from "../../passes/facts.js";
import { blocksOf, elementsWritten, type Address, type Binding } from "./form.js";
import type { ProvedLaunch } from "./launch.js";

/** Indices that one test chooses among along several axes. It is cheaper to choose between their two offsets. */
function armsOf(indices: readonly Scalar[]): { test: Scalar; indices: Scalar[][] } | undefined {
  const choices = indices.filter((index) => isOp(index, "select"));
  const test = choices[0]?.args[0];
  if (choices.length < 2 || choices.some(({ args }) => args[0] !== test)) return undefined;
  return {
    test,
    indices: [1, 2].map((side) => indices.map((index) => (isOp(index, "select") ? index.args[side] : index))),
  };
}

/** What each loop's counter stays below, where that is one thing. */
function countsOf(nodes: readonly Node[]): Map<Node, Scalar | undefined> {
  const counts = new Map<Node, Scalar | undefined>();
  // A tally's counter also runs over its bins.
  for (const { kind, counter, count } of nodes.filter(isCellLoop))
    counts.set(counter, kind === "tally" || counts.has(counter) ? undefined : count);
  return counts;
}

type RangeTest = (array: ArrayNode, indices: readonly Scalar[]) => boolean;

function rangeTest(graph: Graph, launch: ProvedLaunch, nodes: readonly Node[]): RangeTest {
  const { fill, thread, facts } = launch;
  const counts = countsOf(nodes);
  const blocks = blocksOf(launch);
  const proved = new NodeTable<boolean>();
  const isWithin = (index: Scalar, size: Scalar): boolean => {
    const known = proved.find("", [index, size]);
    if (known !== undefined) return known;
    const inLoops = index.free.reduce<Facts>((outer, binder) => {
      const count = counts.get(binder);
      return count ? outer.withPosition(binder as Scalar, count) : outer;
    }, facts);
    const holds =
      !(fill && index.free.includes(thread)) &&
      inLoops.proves(graph, graph.apply("le", graph.int(0), index)) &&
      inLoops.proves(graph, graph.apply("lt", index, size));
    proved.add("", [index, size], holds);
    return holds;
  };
  // The cells of a workgroup's block are all in range, or else their stores are skipped.
  return (array, indices) =>
    blocks.includes(array) || indices.every((index, axis) => isWithin(index, array.shape[axis]));
}

/** `nodes` are those of the launch's code. */
export function addressesOf(
  graph: Graph,
  launch: ProvedLaunch,
  nodes: readonly Node[],
  bindings: readonly Binding[],
): NodeTable<Address> {
  const isInRange = rangeTest(graph, launch, nodes);
  const addresses = new NodeTable<Address>();
  const vectorsInRange = new Map<Read, boolean>();
  for (const { array, indices } of [...nodes.filter((node) => node.kind === "read"), ...elementsWritten(launch)]) {
    const key = [array, ...indices];
    if (addresses.find("", key)) continue;
    const arms = armsOf(indices);
    const offset = arms
      ? graph.apply("select", arms.test, ...arms.indices.map((arm) => graph.offset(array.shape, arm)))
      : graph.offset(array.shape, indices);
    const address = { offset, isInRange: (arms?.indices ?? [indices]).every((arm) => isInRange(array, arm)) };
    const vectors = bindings.find((binding) => binding.array === array)?.vectors;
    const lane = vectors && launch.vectors?.laneOf(array, indices);
    if (!vectors || lane === undefined) {
      addresses.add("", key, address);
      continue;
    }
    const load = graph.read(vectors, [graph.plus(offset, -lane)]) as Read;
    vectorsInRange.set(load, address.isInRange || (vectorsInRange.get(load) ?? false));
    addresses.add("", key, { ...address, vector: { load, lane } });
  }
  for (const [{ children, indices }, isInRange] of vectorsInRange)
    addresses.add("", children, { offset: indices[0], isInRange });
  return addresses;
}
