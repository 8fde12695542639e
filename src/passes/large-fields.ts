/**
 * Makes a kernel safe for fields of more than 2³⁰ elements, which only MPI ranks hold. A count that is only compared or made
 * a float becomes exact. A call fails at its start if any other arithmetic on such a field's sizes would overflow.
 */
import type { Span } from "../diagnostics/source.js";
import {
  exactProduct,
  isSumOrProduct,
  MAX_INT32,
  showLimit,
  withoutWrapping,
  type UncheckedCount,
} from "../ir/counts.js";
import type { Graph } from "../ir/graph.js";
import { isScalar, reachable, rootsOf } from "../ir/nodes.js";
import type { Check, Kernel, Node, Operation, Scalar, Site } from "../ir/nodes.js";
import { rewriteKernel } from "../ir/rewrite.js";
import { shapeParts } from "../lower/values/sizes.js";
import { MAX_ELEMENTS } from "../runtime/host/arguments.js";

interface Limit {
  readonly isPassed: Scalar;
  readonly site: Site;
}

const exceeds = (graph: Graph, exact: Scalar, most: number): Scalar =>
  graph.apply("lt", graph.constant("Float64", most), exact);

const parametersOf = (roots: readonly Node[]): Node[] => reachable(roots).filter(({ kind }) => kind === "parameter");

/** The sizes that a node refers to, which are not among its children. */
function extentsOf(node: Node): readonly Scalar[] {
  const own = node as Partial<Record<"shape" | "domain" | "lanes", readonly Scalar[]>>;
  const checks = node.kind === "loop" ? node.checks : [];
  return [own.shape, own.domain, own.lanes, ...checks.map(({ domain }) => domain)].flatMap((sizes) => sizes ?? []);
}

function limitsOf(graph: Graph, { shape, most, span }: UncheckedCount): Limit[] {
  const shown = ["the shape ", ...shapeParts(shape)];
  const limit = (exact: Scalar, bound: number, why: string): Limit => ({
    isPassed: exceeds(graph, exact, bound),
    site: { span, message: [...shown, ` is past the limit of ${showLimit(bound)} elements${why}`] },
  });
  if (most !== undefined) return [limit(exactProduct(graph, shape), most, " for what this line does with it")];
  // The compiler bounds the last index by dividing the largest Int32 by the other sizes, where it knows those.
  const known = shape.map((size, axis) => (axis < shape.length - 1 ? graph.int(Math.max(size.range[0], 1)) : size));
  return [limit(exactProduct(graph, known), MAX_INT32, ", because its sizes are constants; take them from arguments")];
}

export function guardLargeFields(graph: Graph, kernel: Kernel): Kernel {
  const counts = graph.uncheckedCounts.filter(({ most }) => most === undefined);
  const isLarge = counts.reduce<Scalar>(
    (any, { shape }) => graph.apply("or", any, exceeds(graph, exactProduct(graph, shape), MAX_ELEMENTS)),
    graph.false,
  );
  const sizes = new Set(parametersOf(counts.flatMap(({ shape }) => shape)));
  const isOfSizes = (node: Node): node is Operation =>
    node.kind === "operation" && node.known === "call" && parametersOf([node]).every((it) => sizes.has(it));
  const mayOverflow = (node: Node): node is Operation => node.kind === "operation" && node.wraps && isOfSizes(node);
  const holdsOverflow = (node: Node): boolean => reachable([node]).some(mayOverflow);
  const canBeExact = (node: Node): node is Operation =>
    node.kind === "operation" &&
    ["lt", "le", "eq", "half", "float", "double"].includes(node.op) &&
    node.args[0].type === "Int32" &&
    node.known === "call" &&
    node.args.some(holdsOverflow) &&
    reachable(node.args).every((it) => isSumOrProduct(it) || !holdsOverflow(it));

  const needsInt32 = (node: Node): boolean => !canBeExact(node);
  const used = reachable(rootsOf(kernel), needsInt32);
  const extents = [...used.flatMap(extentsOf), ...kernel.checks.flatMap(({ domain }) => domain)];
  const overflows = [...new Set([...used, ...reachable(extents, needsInt32)])].filter(mayOverflow).map((node) => ({
    isPassed: graph.apply("and", isLarge, exceeds(graph, graph.apply("abs", withoutWrapping(graph, node)), MAX_INT32)),
    site: {
      span: spanOfUse(node, used) ?? kernel.span,
      message: ["this needs the number of elements of a field as an Int32, and it does not fit one"],
    },
  }));

  const exact = rewriteKernel(graph, kernel, {
    leave: (node) => {
      if (!canBeExact(node)) return undefined;
      const args = node.args.map((arg) => withoutWrapping(graph, arg));
      const value = node.op === "double" ? args[0] : graph.apply(node.op, ...args);
      return graph.apply("select", isLarge, value, node);
    },
  });
  const limits = [...graph.uncheckedCounts.flatMap((it) => limitsOf(graph, it)), ...overflows].filter(
    ({ isPassed }) => isPassed !== graph.false,
  );
  const failure = limits.reduceRight<Scalar>(
    (later, { isPassed }, k) => graph.apply("select", isPassed, graph.int(kernel.sites.length + k + 1), later),
    graph.int(0),
  );
  const first: Check[] = limits.length > 0 ? [{ domain: [], failure, order: 0 }] : [];
  return { ...exact, checks: [...first, ...exact.checks], sites: [...kernel.sites, ...limits.map(({ site }) => site)] };
}

/** The line of what uses a count. The count's own may be that of a sum, which made the same node earlier. */
function spanOfUse(count: Scalar, nodes: readonly Node[]): Span | undefined {
  const user = nodes.find(
    (it) => (it.children.includes(count) || extentsOf(it).includes(count)) && !(isScalar(it) && it.known === "call"),
  );
  return (user ?? count).span;
}
