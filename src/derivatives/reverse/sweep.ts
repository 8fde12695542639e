/** The backward sweep over one scope: a function, a cell, a loop's body or an arm. */
import { derivativeOf } from "../../diagnostics/source.js";
import type { Graph } from "../../ir/graph.js";
import { isArray, isFallback, type ArrayNode, type Node, type Scalar } from "../../ir/nodes.js";
import type { Activity } from "../activity.js";
import { plainlyReachable } from "../fallbacks.js";
import { always, dense, merged, plus, repaired, type Flow, type Part } from "../flows.js";
import { gathered } from "../gather/gather.js";
import { combined, guarded, wholeTerm, type Dim, type Term } from "../gather/terms.js";

export interface Reversal {
  readonly graph: Graph;
  readonly activity: Activity;
  /** Passes a node's cotangent on to what it is made of. */
  readonly back: (sweep: Sweep, node: Node) => void;
  /** For a loop in a cell whose every iteration must be recomputed from the start. */
  readonly warnOfQuadraticTime: (loop: Node) => void;
}

export class Sweep {
  readonly reversal: Reversal;
  readonly graph: Graph;
  /** The dims of the cells and loops around. Undefined where no array can be made: in a derivative inside a cell. */
  readonly around?: readonly Dim[];
  /** What has reached each node and has not been passed on. After `run`, that is what leaves the scope. */
  readonly flows = new Map<Scalar, Flow>();
  readonly terms = new Map<ArrayNode, Term[]>();
  roots: readonly Node[] = [];
  private readonly repairs = new Map<Scalar, Flow>();
  readonly owns: (node: Node) => boolean;

  constructor(reversal: Reversal, around: readonly Dim[] | undefined, owns: (node: Node) => boolean) {
    this.reversal = reversal;
    this.graph = reversal.graph;
    this.around = around;
    this.owns = owns;
  }

  /** A scope for what depends on `binders`, which must be new. */
  nested(binders: readonly Node[], dims: readonly Dim[] = []): Sweep {
    const owns = (node: Node): boolean => !binders.includes(node) && node.free.some((it) => binders.includes(it));
    return new Sweep(this.reversal, this.around && [...dims, ...this.around], owns);
  }

  /** A scope for those of this one's nodes that are not in `shared`. */
  without(shared: ReadonlySet<Node>): Sweep {
    return new Sweep(this.reversal, this.around, (node) => this.owns(node) && !shared.has(node));
  }

  add(node: Scalar, flow: Flow): void {
    if (!this.reversal.activity.varies(node) || flow.guard === this.graph.false) return;
    if (isFallback(node) && this.owns(node)) {
      // Each flow goes straight on to the plain formula, so that it meets the other flows there in the same order.
      const [holds, plain] = node.args;
      if (node.fallback === "linear") return this.add(plain, flow);
      this.add(plain, { ...flow, value: this.graph.fallback(holds, flow.value, this.graph.zero(node.type)) });
    }
    const earlier = this.flows.get(node);
    this.flows.set(node, earlier ? merged(this.graph, earlier, flow) : flow);
  }

  /** Adds a flow from the safe formula of a fallback. It joins the node's other flows once they have all arrived. */
  addRepair(node: Scalar, repair: Flow): void {
    const { graph } = this;
    if (!this.reversal.activity.varies(node) || repair.guard === graph.false) return;
    if (isFallback(node) && this.owns(node)) {
      const [holds, plain] = node.args;
      if (node.fallback === "linear") return this.addRepair(plain, repair);
      this.addRepair(plain, { ...repair, guard: graph.apply("and", repair.guard, holds) });
    }
    const earlier = this.repairs.get(node);
    this.repairs.set(node, earlier ? merged(graph, earlier, repair) : repair);
    if (!this.flows.has(node)) this.flows.set(node, { value: graph.zero(node.type), guard: graph.false });
  }

  addTerms(array: ArrayNode, terms: readonly Term[]): void {
    if (this.reversal.activity.varies(array)) this.terms.set(array, [...(this.terms.get(array) ?? []), ...terms]);
  }

  /** Adds a whole cotangent. That of a scalar is an array of rank 0. */
  addWhole(part: Part, cotangent: ArrayNode): void {
    const { graph } = this;
    if (isArray(part)) this.addTerms(part, [wholeTerm(graph, cotangent)]);
    else this.add(part, always(graph, graph.read(cotangent, [])));
  }

  takeFlow(node: Scalar): Flow | undefined {
    this.joinRepair(node);
    const flow = this.flows.get(node);
    this.flows.delete(node);
    return flow;
  }

  private joinRepair(node: Scalar): void {
    const repair = this.repairs.get(node);
    if (repair) this.flows.set(node, repaired(this.graph, this.flows.get(node) as Flow, repair));
    this.repairs.delete(node);
  }

  /** The cotangent of a scalar, which is 0 if nothing has reached it. */
  takeScalar(node: Scalar): Scalar {
    const flow = this.takeFlow(node);
    return flow ? dense(this.graph, flow) : this.graph.zero(node.type);
  }

  takeArray(array: ArrayNode, base?: ArrayNode): ArrayNode {
    const terms = this.terms.get(array) ?? [];
    this.terms.delete(array);
    return gathered(this.graph, array, terms, base);
  }

  /** The reverse of `addWhole`. The cotangent is added to `base`, if that is given. */
  takeAsArray(part: Part, base?: ArrayNode): ArrayNode {
    const { graph } = this;
    if (isArray(part)) return this.takeArray(part, base);
    return graph.map([], base ? plus(graph, graph.read(base, []), this.takeScalar(part)) : this.takeScalar(part));
  }

  /** Visits the nodes under `roots`, in the reverse of the order in which a depth-first walk finishes them. */
  run(roots: readonly Node[]): void {
    const { graph, activity, back } = this.reversal;
    const { span } = graph;
    const isOwn = (node: Node): boolean => activity.has(node) && this.owns(node);
    this.roots = roots;
    for (const node of plainlyReachable(roots, isOwn).filter(isOwn).reverse()) {
      graph.span = derivativeOf(node.span ?? span);
      back(this, node);
    }
    graph.span = span;
    for (const node of this.repairs.keys()) this.joinRepair(node);
  }

  /** Takes what leaves `inner`, which ran at each point of `dims` where `guard` holds. */
  absorb(inner: Pick<Sweep, "flows" | "terms">, dims: readonly Dim[], guard: Scalar): void {
    const { graph } = this;
    const sums = combined(
      graph,
      "add",
      dims,
      [...inner.flows.values()].map((flow) => dense(graph, flow)),
    );
    [...inner.flows.keys()].forEach((node, k) => this.add(node, { value: sums[k], guard }));
    for (const [array, terms] of inner.terms)
      this.addTerms(
        array,
        terms.map((term) => guarded(graph, { ...term, dims: [...term.dims, ...dims] }, guard)),
      );
  }

  /** Sweeps a scope at each point of `dims`, from the given flows into its roots. */
  over(dims: readonly Dim[], seeds: readonly (readonly [Scalar, Flow])[], guard: Scalar = this.graph.true): void {
    const inner = this.nested(
      dims.map(({ variable }) => variable),
      dims,
    );
    for (const [root, flow] of seeds) inner.add(root, flow);
    inner.run(seeds.map(([root]) => root));
    this.absorb(inner, dims, guard);
  }
}
