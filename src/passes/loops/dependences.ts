/** Finds which iteration of a loop wrote what a later one reads, and orders the writes by what they need. */
import type { Graph } from "../../ir/graph.js";
import {
  isArray,
  isOp,
  isUniform,
  reachable,
  sameNodes,
  type Node,
  type Scalar,
  type Slot,
  type Variable,
} from "../../ir/nodes.js";
import { combine, difference, linearOf } from "../../ir/numerics-1/linear.js";
import type { Facts } from "../facts.js";
import { pointOf, type Region, type Write } from "./writes.js";

/** A write that moves by `stride` along an axis in each iteration. `offset` is the constant in that index. */
export interface Motion {
  readonly axis: number;
  readonly stride: number;
  readonly offset: number;
}

/** The farthest back that a recurrence may read. */
const MOST_DISTANCE = 16;

export class Dependences {
  /** The arrays whose writes are all understood. */
  readonly writes = new Map<Slot, readonly Write[]>();
  private readonly graph: Graph;
  private readonly counter: Variable;
  private readonly isInside: (node: Node) => boolean;
  private readonly facts: Facts;
  /** The arrays that the loop indexes by a position in memory, as `A[k]` does. */
  private readonly flat = new Set<Slot>();
  private readonly needs = new Map<Node, ReadonlySet<Write> | undefined>();

  constructor(
    graph: Graph,
    counter: Variable,
    isInside: (node: Node) => boolean,
    facts: Facts,
    all: ReadonlyMap<Slot, readonly Write[]>,
  ) {
    this.graph = graph;
    this.counter = counter;
    this.isInside = isInside;
    this.facts = facts;
    for (const [slot, writes] of all) {
      const isFlat = ({ indices }: Write): boolean =>
        indices.length > 1 &&
        isOp(indices[0], "rem") &&
        sameNodes(graph.unflatten(slot.shape, indices[0].args[0]), indices);
      if (writes.some(isFlat)) this.flat.add(slot);
      const isOrdered = (a: Write, b: Write): boolean => {
        const [p, q] = [a, b].map((write) => this.motionOf(write));
        const distance = this.distance(a, b.indices);
        return distance === "never" || (distance !== undefined && p?.axis === q?.axis);
      };
      if (writes.every((a) => this.isRegular(a) && writes.every((b) => isOrdered(a, b)))) this.writes.set(slot, writes);
    }
  }

  coordinates(slot: Slot, indices: readonly Scalar[]): readonly Scalar[] {
    return this.flat.has(slot) ? [this.graph.offset(slot.shape, indices)] : indices;
  }

  regionOf({ slot, domain, indices }: Write): Region {
    return { domain, indices: this.coordinates(slot, indices) };
  }

  motionOf(write: Write): Motion | undefined {
    for (const [axis, index] of this.regionOf(write).indices.entries()) {
      const { terms, constant } = linearOf(index);
      const stride = terms.find(([atom]) => atom === this.counter)?.[1];
      if (stride && terms.every(([atom]) => atom === this.counter || this.isInvariant(atom)))
        return { axis, stride, offset: constant };
    }
    return undefined;
  }

  /** How many iterations before a read at these indices the write may have written that element. Undefined if that varies. */
  distance(write: Write, indices: readonly Scalar[]): number | "never" | undefined {
    const own = this.regionOf(write).indices;
    const at = this.coordinates(write.slot, indices);
    const gaps = own.map((index, axis) => combine(linearOf(index), 1, linearOf(at[axis]), -1));
    const facts = this.facts.withDomain(this.graph, write.domain);
    const isApart = (index: Scalar, axis: number): boolean => {
      if (this.isInvariant(index) && gaps[axis].terms.length === 0) return gaps[axis].constant !== 0;
      const known = this.isInvariant(at[axis]) ? facts : this.isInvariant(index) ? this.facts : undefined;
      return [difference(index, at[axis], -1), difference(at[axis], index, -1)].some((sum) => known?.nonNegative(sum));
    };
    if (own.some(isApart)) return "never";
    const motion = this.motionOf(write);
    if (!motion) return 1;
    const { terms, constant } = gaps[motion.axis];
    return terms.length > 0 ? undefined : constant % motion.stride === 0 ? constant / motion.stride : "never";
  }

  /** The writes of earlier iterations that a read can see, the oldest first. Undefined if they are not known. */
  sourcesOf(slot: Slot, indices: readonly Scalar[]): { write: Write; distance: number }[] | undefined {
    const found = this.writes.get(slot)?.map((write) => ({ write, distance: this.distance(write, indices) }));
    if (!found || found.some(({ distance }) => distance === undefined)) return undefined;
    return found
      .flatMap(({ write, distance }) => (typeof distance === "number" && distance > 0 ? { write, distance } : []))
      .sort((a, b) => b.distance - a.distance);
  }

  /** The writes that a scalar or a temporary needs. Undefined if it needs something that cannot run for all iterations at once. */
  needsOf(root: Node): ReadonlySet<Write> | undefined {
    if (!this.needs.has(root)) this.needs.set(root, this.collect(root));
    return this.needs.get(root);
  }

  /** The writes that depend on each other with this one. It is empty unless there is such a cycle. */
  cycleOf(write: Write): Write[] {
    return [...(this.allNeededBy(write.value) ?? [])].filter((other) => this.allNeededBy(other.value)?.has(write));
  }

  allNeededBy(root: Node): Set<Write> | undefined {
    const direct = this.needsOf(root);
    const all = new Set(direct);
    for (const { value } of all) {
      const more = this.needsOf(value);
      if (!more) return undefined;
      more.forEach((write) => all.add(write));
    }
    return direct && all;
  }

  /** Whether a read in a recurrence takes its own lane's value, from few iterations before. */
  staysInLane(write: Write, distance: number, indices: readonly Scalar[]): boolean {
    const found = pointOf(this.graph, this.regionOf(write), this.coordinates(write.slot, indices));
    return (
      distance <= MOST_DISTANCE &&
      found !== undefined &&
      sameNodes(found.point, this.graph.indices(write.domain.length))
    );
  }

  private isInvariant(node: Scalar): boolean {
    return !this.isInside(node) && isUniform(node);
  }

  /** Whether it is a box that depends on the counter alone, and either moves steadily or stays. */
  private isRegular(write: Write): boolean {
    const region = this.regionOf(write);
    const inner = reachable(region.indices, this.isInside).filter(this.isInside);
    if (inner.some(isArray) || !pointOf(this.graph, region, region.indices)) return false;
    return inner.length === 0 || this.motionOf(write) !== undefined;
  }

  private collect(root: Node): Set<Write> | undefined {
    const found = new Set<Write>();
    for (const node of reachable([root], this.isInside).filter(this.isInside)) {
      if (node.kind === "update" || node.kind === "branch" || (node.kind === "loop" && node.host)) return undefined;
      if (node.kind !== "read" || node.array.kind !== "slot" || !this.isInside(node.array)) continue;
      const sources = this.sourcesOf(node.array, node.indices);
      if (!sources) return undefined;
      for (const { write } of sources) found.add(write);
    }
    return found;
  }
}
