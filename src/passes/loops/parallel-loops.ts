/**
 * Runs loops over elements in parallel, from the innermost of a nest outward. Independent iterations become one update,
 * a recurrence along one axis becomes a scan, and `G[cell] += x` becomes an update whose points write in order.
 */
import { CompileError } from "../../diagnostics/diagnostic.js";
import type { Graph } from "../../ir/graph.js";
import { reachable, rootsOf, type Effects, type Kernel, type Loop, type Node, type Scalar } from "../../ir/nodes.js";
import { rewriteKernel } from "../../ir/rewrite.js";
import { isWatched } from "../../ir/watches.js";
import type { Settings } from "../backend.js";
import { Facts } from "../facts.js";
import { fuse } from "../fuse.js";
import { hoist } from "../hoist.js";
import { asWholeMap } from "../in-place.js";
import { prune } from "../prune.js";
import { distribute, type Distributed } from "./distribute.js";

/** What the loops around this one say of their counters. */
function factsAround(loop: Loop, counts: ReadonlyMap<Node, Scalar>): Facts {
  const counters = new Set<Node>(loop.free);
  for (const counter of counters) counts.get(counter)?.free.forEach((it) => counters.add(it));
  return [...counters].reduce(
    (facts, it) => (counts.has(it) ? facts.withPosition(it as Scalar, counts.get(it) as Scalar) : facts),
    new Facts(),
  );
}

function withinLimit(graph: Graph, make: () => Distributed | undefined): Distributed | undefined {
  graph.renewBudget();
  try {
    return make();
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    return undefined;
  } finally {
    graph.renewBudget();
  }
}

export function runLoopsInParallel(graph: Graph, kernel: Kernel, settings: Settings): Kernel {
  const given = new Set(reachable(rootsOf(kernel)));
  const loops = [...given].filter((node): node is Loop => node.kind === "loop" && node.host);
  const counts = new Map(loops.flatMap(({ counter, count }) => (count ? [[counter, count] as [Node, Scalar]] : [])));
  const done = new Map<Node, Distributed>();

  const withLiftedChecks = ({ checks, loops: inner }: Effects): Effects => ({
    checks: [
      ...checks,
      ...inner.flatMap((loop) => (done.get(loop)?.checks ?? []).map((check) => ({ ...check, order: loop.counter.id }))),
    ],
    loops: inner.filter((loop) => loop.watch || loop.checks.length + loop.loops.length > 0),
  });
  const leave = (node: Node): Node | undefined => {
    if (node.kind === "arrayResult") return done.get(node.of)?.results.get(node.position);
    if (node.kind !== "loop" || !node.host) return undefined;
    const loop = graph.loop({ ...node, ...withLiftedChecks(node) });
    const made =
      loop.counter.role && !isWatched(loop)
        ? withinLimit(graph, () => distribute(graph, loop, factsAround(loop, counts)))
        : undefined;
    if (made) done.set(made.loop, made);
    return made?.loop ?? loop;
  };
  const rewritten = rewriteKernel(graph, kernel, { leave });
  if (done.size === 0) return kernel;

  // A new array that is nearly all written is made in one pass.
  const asMap = (node: Node): Node | undefined =>
    node.kind === "update" && !given.has(node) && !node.previous && node.base.kind === "map"
      ? asWholeMap(graph, node)
      : undefined;
  const whole = rewriteKernel(graph, prune(graph, { ...rewritten, ...withLiftedChecks(rewritten) }), { leave: asMap });
  return fuse(graph, hoist(graph, whole), settings);
}
