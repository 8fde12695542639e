/** Rebuilds graphs. Nothing here recurses, because a graph can be far deeper than the stack. */
import type { Graph } from "./graph.js";
import { isArray, isInCell, isScalar, reachable, rootsOf } from "./nodes.js";
import type { ArrayNode, Binder, Check, Compound, Effects, Kernel, Loop, Node, Scalar, Sequence } from "./nodes.js";

/** A scalar may become any scalar, and an array any array. */
type Like<N extends Node> = N extends Scalar ? Scalar : N extends ArrayNode ? ArrayNode : N;
export type Mapping = <N extends Node>(node: N) => Like<N>;

export function mapEffects({ checks, loops }: Effects, get: Mapping): Effects {
  const mapped = checks.map((check): Check => ({ ...check, failure: get(check.failure) }));
  return {
    checks: mapped.filter(({ failure }) => failure.kind !== "constant" || failure.value !== 0),
    loops: loops.map<Loop>(get),
  };
}

function mapSequence(node: Sequence, get: Mapping): Sequence {
  return { ...node, count: get(node.count), element: node.element.map(get), combined: node.combined.map(get) };
}

/** The node with each child replaced. */
export function withChildren(graph: Graph, node: Node, get: Mapping): Node {
  if (node.kind === "operation") {
    const args = node.args.map(get);
    if (node.fallback) return graph.fallback(args[0], args[1], args[2], node.fallback);
    return node.contract ? graph.operation(node.op, args, true) : graph.applied(node.op, args);
  }
  const scalars = (nodes: readonly Scalar[]): Scalar[] => nodes.map(get);
  switch (node.kind) {
    case "read":
      return graph.read(get(node.array), scalars(node.indices));
    case "result":
      return graph.result(get(node.of), node.position);
    case "arrayResult":
      return graph.arrayResult(get(node.of), node.position);
    case "map":
      return graph.map(node.shape, get(node.body));
    case "update":
      return graph.update(get(node.base), node.domain, scalars(node.indices), get(node.value), {
        ...node,
        history: node.history?.map(get),
      });
    case "branch":
      return graph.branch(get(node.condition), node.yes.map(get), node.no.map(get));
    case "reduce":
      return graph.reduce(mapSequence(node, get));
    case "tally":
      return graph.tally({ ...node, count: get(node.count), element: get(node.element), seed: scalars(node.seed) });
    case "scan": {
      const [seed, instead] = [node.seed, node.instead].map(
        (it) => it && { when: get(it.when), values: scalars(it.values) },
      );
      return graph.scan({ ...node, ...mapSequence(node, get), position: scalars(node.position), seed, instead });
    }
    case "loop":
      return graph.loop({
        ...node,
        ...mapEffects(node, get),
        silent: node.silent && get(node.silent),
        first: node.first && get(node.first),
        count: node.count && get(node.count),
        condition: get(node.condition),
        init: node.init.map(get),
        next: node.next.map(get),
        anchors: scalars(node.anchors),
      });
    default:
      return node;
  }
}

export interface Rule {
  /** Whether to look inside a node. */
  readonly enter?: (node: Node) => boolean;
  /** Takes the place of rebuilding a node from its rewritten children. */
  readonly instead?: (node: Node, get: Mapping) => Node | undefined;
  /** Replaces a node whose children are already rewritten. */
  readonly leave?: (node: Node, original: Node, get: Mapping) => Node | undefined;
}

/** Rewrites all that `roots` reach, children first, and returns the mapping from old nodes to new. */
export function rewrite(graph: Graph, roots: Iterable<Node>, rule: Rule): Mapping {
  return rewriteInOrder(graph, reachable(roots, rule.enter), rule);
}

/** The same for nodes that `reachable` has already listed, where one graph is rewritten many times. */
export function rewriteInOrder(graph: Graph, nodes: readonly Node[], { enter, instead, leave }: Rule): Mapping {
  // Ids are quicker to look up than objects.
  const done = new Map<number, Node>();
  const get = ((node: Node) => done.get(node.id) ?? node) as Mapping;
  const isDone = (node: Node): boolean => done.has(node.id);
  const outer = graph.span;
  for (const node of nodes) {
    graph.span = node.span ?? outer;
    const changed = done.size > 0 && node.children.some(isDone) && (!enter || enter(node));
    const rebuilt = instead?.(node, get) ?? (changed ? withChildren(graph, node, get) : node);
    const result = leave?.(rebuilt, node, get) ?? rebuilt;
    if (result === node) continue;
    if (node.children.length > 0) label(result, node.name);
    done.set(node.id, result);
  }
  graph.span = outer;
  return get;
}

/** Names a computed value after a source variable, unless it has a name already. */
export function label(node: Node, name: string | undefined): void {
  if (node.children.length > 0 && (isScalar(node) || isArray(node))) node.name ??= name;
}

export function rewriteKernel(graph: Graph, kernel: Kernel, rule: Rule): Kernel {
  return withKernelNodes(kernel, rewrite(graph, rootsOf(kernel), rule));
}

export function withKernelNodes(kernel: Kernel, get: Mapping): Kernel {
  const outputs = kernel.outputs.map((output) => ({ ...output, array: get(output.array) }));
  return { ...kernel, ...mapEffects(kernel, get), outputs };
}

/** Replaces these nodes wherever a cell's code for `roots` has them. */
export function replaceInCell(graph: Graph, roots: readonly Scalar[], values: ReadonlyMap<Node, Scalar>): Scalar[] {
  const enter = (node: Node): boolean => isInCell(node) && !values.has(node);
  return roots.map(rewrite(graph, roots, { enter, leave: (_, original) => values.get(original) }));
}

/** Replaces each binder by its value, all at once. */
export function substitute<N extends Scalar | ArrayNode>(
  graph: Graph,
  roots: readonly N[],
  binders: readonly Binder[],
  values: readonly (Scalar | ArrayNode)[],
): Like<N>[] {
  const replaced = new Map<Node, Node>(binders.map((binder, k) => [binder, values[k]] as const));
  for (const [binder, value] of replaced) if (binder === value) replaced.delete(binder);
  const get = rewrite(graph, roots, {
    enter: (node) => node.free.some((binder) => replaced.has(binder)),
    leave: (_, original) => (original.children.length === 0 ? replaced.get(original) : undefined),
  });
  return roots.map(get);
}

/** A function of the indices, at other indices. */
export function atIndices(graph: Graph, bodies: readonly Scalar[], indices: readonly Scalar[]): Scalar[] {
  return substitute(graph, bodies, graph.indices(indices.length), indices);
}

export function elementAt(graph: Graph, { element, counter }: Sequence, position: Scalar): Scalar[] {
  return substitute(graph, element, [counter], [position]);
}

export function combination(graph: Graph, of: Sequence, left: readonly Scalar[], right: readonly Scalar[]): Scalar[] {
  return substitute(graph, of.combined, [...of.left, ...of.right], [...left, ...right]);
}

/** The tree of numerics.md: neighbours combine, and an odd last one is carried up unchanged. */
export function tree<T>(items: readonly T[], join: (left: T, right: T) => T): T {
  let level = items;
  while (level.length > 1) {
    const below = level;
    level = Array.from({ length: Math.ceil(below.length / 2) }, (_, k) =>
      2 * k + 1 < below.length ? join(below[2 * k], below[2 * k + 1]) : below[2 * k],
    );
  }
  return level[0];
}

/** Every prefix, in the order that numerics.md gives `accumulate`. `seed` is the prefix before the first item. */
export function treePrefixes<T>(items: readonly T[], join: (left: T, right: T) => T, seed?: T): T[] {
  const runs: { total: T; prefix: T }[] = [];
  return items.map((item, k) => {
    let total = item;
    for (let bits = k; bits & 1; bits >>= 1) total = join((runs.pop() as { total: T }).total, total);
    const before = runs.length > 0 ? runs[runs.length - 1].prefix : seed;
    const prefix = before === undefined ? total : join(before, total);
    runs.push({ total, prefix });
    return prefix;
  });
}

/** A rule that replaces whole loops, reductions, scans or branches by the values of their results. */
export function replacingResults(
  replace: (node: Compound, original: Compound) => readonly (Scalar | ArrayNode)[] | undefined,
): NonNullable<Rule["leave"]> {
  const replaced = new Map<Node, ReturnType<typeof replace>>();
  return (node, original) => {
    if (node.kind !== "result" && node.kind !== "arrayResult") return undefined;
    if (!replaced.has(node.of)) replaced.set(node.of, replace(node.of, (original as typeof node).of));
    return replaced.get(node.of)?.[node.position];
  };
}
