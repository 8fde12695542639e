/** Removes loop-carried variables and branch results that nothing reads. */
import { isRule } from "../derivatives/rules/own.js";
import type { Graph } from "../ir/graph.js";
import { isFallback, isArray, rootsOf, type Branch, type Kernel, type Loop, type Node } from "../ir/nodes.js";
import { rewriteKernel } from "../ir/rewrite.js";

/** For each loop and branch, the positions whose values something needs. */
function livePositions(kernel: Kernel): Map<Node, Set<number>> {
  const live = new Map<Node, Set<number>>();
  // Copies of one loop share their variables, and so keep the same positions.
  const binders = new Map<Node, [Loop, number][]>();
  const seen = new Set<Node>();
  const pending = rootsOf(kernel);
  const need = (of: Loop | Branch, position: number): void => {
    const positions = live.get(of) ?? new Set();
    if (positions.has(position)) return;
    live.set(of, positions.add(position));
    pending.push(
      ...(of.kind === "loop" ? [of.init[position], of.next[position]] : [of.yes[position], of.no[position]]),
    );
  };
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (seen.has(node)) continue;
    seen.add(node);
    for (const [loop, position] of binders.get(node) ?? []) need(loop, position);
    if (node.kind === "branch") pending.push(node.condition);
    else if (node.kind === "loop") {
      const loop = node;
      pending.push(
        ...[loop.first, loop.count].filter((it) => it !== undefined),
        loop.condition,
        ...loop.checks.map((check) => check.failure),
        ...loop.loops,
      );
      loop.carried.forEach((variable, position) => {
        binders.set(variable, [...(binders.get(variable) ?? []), [loop, position]]);
        if (seen.has(variable) || loop.watch) need(loop, position);
      });
    } else {
      pending.push(...node.children);
      const of = node.kind === "result" || node.kind === "arrayResult" ? node.of : undefined;
      if (of?.kind === "loop" || of?.kind === "branch") need(of, (node as { position: number }).position);
    }
  }
  return live;
}

export function prune(graph: Graph, kernel: Kernel): Kernel {
  const live = livePositions(kernel);
  const kept = (of: Node): number[] => [...(live.get(of) ?? [])].sort((a, b) => a - b);
  const leave = (node: Node, original: Node): Node | undefined => {
    const only = <T>(parts: readonly T[]): T[] => kept(original).map((position) => parts[position]);
    if (node.kind === "branch") return graph.branch(node.condition, only(node.yes), only(node.no));
    if (node.kind !== "loop") return undefined;
    const carried = only(node.carried);
    const replayed = carried.filter((binder) => node.replay?.carried.includes(binder));
    const replay = node.replay && replayed.length > 0 ? { ...node.replay, carried: replayed } : undefined;
    return graph.loop({ ...node, carried, init: only(node.init), next: only(node.next), replay });
  };
  // A result is rebuilt here and not by the rewriter, since its position may have moved or gone.
  return rewriteKernel(graph, kernel, {
    leave,
    instead: (node, get) => {
      if (
        (node.kind !== "result" && node.kind !== "arrayResult") ||
        (node.of.kind !== "loop" && node.of.kind !== "branch")
      )
        return undefined;
      const position = kept(node.of).indexOf(node.position);
      if (position < 0) return node;
      return isArray(node) ? graph.arrayResult(get(node.of), position) : graph.result(get(node.of as Loop), position);
    },
  });
}

/** Drops what only derivatives need: the marks on their arguments, what holds a value fixed, and rules. */
export function unmark(graph: Graph, kernel: Kernel): Kernel {
  return rewriteKernel(graph, kernel, {
    leave: (node) => {
      if ((node.kind === "result" || node.kind === "arrayResult") && isRule(node.of))
        return node.of.next[node.position];
      if (node.kind !== "operation") return undefined;
      return node.op === "mark" || node.op === "held"
        ? node.args[0]
        : node.fallback && graph.apply("select", ...node.args);
    },
  });
}

/** The kernel with plain formulas alone, which is what the limit on operations counts. */
export function withoutFallbacks(graph: Graph, kernel: Kernel): Kernel {
  return rewriteKernel(graph, kernel, { instead: (node, get) => (isFallback(node) ? get(node.args[1]) : undefined) });
}
