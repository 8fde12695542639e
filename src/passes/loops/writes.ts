/**
 * One iteration of a loop as a set of writes that happen all at once. Each write's value reads the carried arrays only
 * as they were before the iteration: a read of what the iteration itself has written is replaced by that value.
 */
import type { Graph } from "../../ir/graph.js";
import { constantCount, isUniform, sameNodes } from "../../ir/nodes.js";
import type { ArrayNode, Node, Scalar, Shape, Slot } from "../../ir/nodes.js";
import { fromLinear } from "../../ir/numerics-1/fold.js";
import { combine, linearAtom, linearOf } from "../../ir/numerics-1/linear.js";
import { atIndices, rewrite, type Mapping } from "../../ir/rewrite.js";
import { NodeTable } from "../../ir/table.js";
import { simplify, type Facts } from "../facts.js";
import { FEW } from "./sizes.js";

/** At each point of `domain`, the element at `indices`. */
export interface Region {
  readonly domain: Shape;
  readonly indices: readonly Scalar[];
}

export interface Write extends Region {
  readonly slot: Slot;
  readonly value: Scalar;
}

const MOST_WRITES = 64;

/** The point of a region that has the element `at`, and whether there is one. Undefined unless the region is a box. */
export function pointOf(
  graph: Graph,
  { domain, indices }: Region,
  at: readonly Scalar[],
): { point: Scalar[]; hits: Scalar } | undefined {
  const point: Scalar[] = [];
  const tests: Scalar[] = [];
  for (const [axis, index] of indices.entries()) {
    const [moving, ...others] = linearOf(index).terms.filter(([atom]) => !isUniform(atom));
    if (!moving) {
      tests.push(graph.apply("eq", index, at[axis]));
      continue;
    }
    const [atom, stride] = moving;
    if (others.length > 0 || atom.kind !== "index" || point[atom.axis]) return undefined;
    const first = combine(linearOf(index), 1, linearAtom(atom), -stride);
    const distance = fromLinear(graph, combine(linearOf(at[axis]), Math.sign(stride), first, -Math.sign(stride)));
    const step = graph.int(Math.abs(stride));
    const k = (point[atom.axis] = graph.apply("fld", distance, step));
    tests.push(
      graph.apply("eq", graph.apply("mod", distance, step), graph.int(0)),
      graph.apply("le", graph.int(0), k),
      graph.apply("lt", k, domain[atom.axis]),
    );
  }
  return domain.every((_, axis) => point[axis]) ? { point, hits: graph.all(tests) } : undefined;
}

/** Reads through the updates and branches of one loop's body. */
export class Forwarder {
  private readonly graph: Graph;
  private readonly isInside: (node: Node) => boolean;
  private readonly elements = new NodeTable<Scalar>();

  constructor(graph: Graph, isInside: (node: Node) => boolean) {
    this.graph = graph;
    this.isInside = isInside;
  }

  forwarded(roots: readonly Node[]): Mapping {
    const leave = (node: Node): Node | undefined =>
      node.kind === "read" ? this.element(node.array, node.indices) : undefined;
    return rewrite(this.graph, roots, {
      enter: (node) => this.isInside(node) && !(node.kind === "loop" && node.host),
      leave,
    });
  }

  /** `array` must have been forwarded. */
  element(array: ArrayNode, at: readonly Scalar[]): Scalar {
    const known = this.elements.find("", [array, ...at]);
    if (known) return known;
    const element = (this.isInside(array) ? this.written(array, at) : undefined) ?? this.graph.read(array, at);
    this.elements.add("", [array, ...at], element);
    return element;
  }

  private written(array: ArrayNode, at: readonly Scalar[]): Scalar | undefined {
    const { graph } = this;
    if (array.kind === "arrayResult" && array.of.kind === "branch") {
      const { condition, yes, no } = array.of;
      return graph.apply(
        "select",
        condition,
        this.element(yes[array.position], at),
        this.element(no[array.position], at),
      );
    }
    const found = array.kind === "update" && !array.adds && !array.previous ? pointOf(graph, array, at) : undefined;
    if (!found || array.kind !== "update") return undefined;
    const { point, hits } = found;
    const value = sameNodes(point, graph.indices(point.length))
      ? array.value
      : graph.read(graph.map(array.domain, array.value), point);
    return hits === graph.true ? value : graph.apply("select", hits, value, this.element(array.base, at));
  }
}

/** The regions by which `array` differs from `slot`, if updates are all that it takes. */
function regionsOf(slot: Slot, array: ArrayNode): Region[] | undefined {
  const regions = new Map<string, Region>();
  const pending = new Set([array]);
  for (const it of pending) {
    if (it.kind === "arrayResult" && it.of.kind === "branch")
      pending.add(it.of.yes[it.position]).add(it.of.no[it.position]);
    else if (it.kind === "update" && !it.adds && !it.previous) {
      regions.set([...it.domain, ...it.indices].map(({ id }) => id).join(), it);
      pending.add(it.base);
    } else if (it !== slot) return undefined;
  }
  return regions.size <= MOST_WRITES ? [...regions.values()].reverse() : undefined;
}

/** `next` must have been forwarded. Where `active` is false, each element keeps its value. */
export function writesOf(
  graph: Graph,
  forwarder: Forwarder,
  facts: Facts,
  slot: Slot,
  next: ArrayNode,
  active: Scalar,
): Write[] | undefined {
  const count = constantCount(slot.shape) ?? Infinity;
  const everyElement = (): Region[] =>
    Array.from({ length: count }, (_, k) => ({ domain: [], indices: graph.unflatten(slot.shape, graph.int(k)) }));
  const regions = regionsOf(slot, next) ?? (count <= FEW ? everyElement() : undefined);
  return regions?.map(({ domain, indices }) => {
    const written = next.kind === "map" ? atIndices(graph, [next.body], indices)[0] : forwarder.element(next, indices);
    const inDomain = facts.withDomain(graph, domain);
    // Reads are compared with these indices, so both must take the same form.
    const roots = [graph.apply("select", active, written, graph.read(slot, indices)), ...indices];
    const [value, ...simplified] = simplify(graph, roots, (sum) => inDomain.nonNegative(sum));
    return { slot, domain, indices: simplified, value };
  });
}
