/** Warns of the loops over elements that no pass could make fast. */
import { diagnostic, type Diagnostic } from "../../diagnostics/diagnostic.js";
import { isArray, isCellLoop, reachable, replayedParts, rootsOf } from "../../ir/nodes.js";
import type { Kernel, Loop, LoopState, Node } from "../../ir/nodes.js";
import { FEW, longAxes } from "./sizes.js";

const ONE_BY_ONE = [
  "a GPU takes a dispatch for each iteration of this loop, since an iteration may need what an earlier one wrote",
  "write to one array and read from another, use `accumulate` or `scatter`, or run it with `--on native`",
] as const;

const QUADRATIC = [
  "reverse mode passes over a whole array for each iteration of this loop, which changes only a part of it",
  "build the array with a comprehension or a broadcast, keep the changing part in a variable of its own, or use `pushforward`",
] as const;

function longLoopsOf(kernel: Kernel): Loop[] {
  return reachable(rootsOf(kernel)).filter(
    (node): node is Loop =>
      node.kind === "loop" && node.host && node.counter.role !== undefined && (node.count?.range[1] ?? Infinity) > FEW,
  );
}

function bodyOf({ counter, carried, next, condition }: Loop): Node[] {
  const isInside = ({ free }: Node): boolean => free.includes(counter) || carried.some((it) => free.includes(it));
  return reachable([...next, condition], isInside).filter(isInside);
}

/** How many long axes the work of a node has. */
function extentOf(node: Node): number {
  if (node.kind === "map" || node.kind === "scan") return longAxes(node.shape).length;
  if (node.kind === "update") return longAxes(node.domain).length;
  return Number(isCellLoop(node) && (node.count?.range[1] ?? 0) > FEW);
}

const rankOf = (node: Node): number => (isArray(node) ? longAxes(node.shape).length : 0);

function goesOneByOne(loop: Loop): boolean {
  const body = bodyOf(loop);
  const isInnermost = !body.some((node) => node.kind === "loop" && node.host);
  const writes = body.some((node) => node.kind === "update" && rankOf(node) > 0);
  return isInnermost && writes && body.every((node) => extentOf(node) === 0);
}

/** Whether a loop has a long array, and updates only parts of each, in loops of its own or not. */
function changesParts({ carried, next }: LoopState): boolean {
  const isPartOf = (node: Node, slot: Node): boolean => {
    if (node.kind === "update") return extentOf(node) < rankOf(node) && isPartOf(node.base, slot);
    if (node.kind !== "arrayResult" || node.of.kind !== "loop") return node === slot;
    return changesParts(node.of) && isPartOf(node.of.init[node.position], slot);
  };
  const long = [...carried.keys()].filter((k) => rankOf(carried[k]) > 0);
  return long.length > 0 && long.every((k) => isPartOf(next[k], carried[k]));
}

/** The counters of the loops that are still around whole arrays after the passes that work on loops. */
export function wholeArrayLoops(optimised: Kernel): Set<Node> {
  const loops = reachable(rootsOf(optimised)).filter(
    (node): node is Loop => node.kind === "loop" && node.counter.role === "iteration",
  );
  return new Set(loops.filter((loop) => loop.host && !goesOneByOne(loop)).map(({ counter }) => counter));
}

/** `optimised` is `lowered`, after the passes that work on loops. */
export function slowLoops(lowered: Kernel, optimised: Kernel): Diagnostic[] {
  const ranks = new Map<Node, number>();
  for (const loop of longLoopsOf(lowered)) {
    const [, forward] = replayedParts(loop);
    if (changesParts(forward)) ranks.set(loop.counter, Math.max(...forward.carried.map(rankOf)));
  }
  const isQuadratic = (loop: Loop): boolean => {
    const rank = ranks.get(loop.counter) ?? Infinity;
    const saved = replayedParts(loop)[1].carried.map(rankOf);
    return [...saved, ...bodyOf(loop).filter(isArray).map(extentOf)].some((extent) => extent >= rank);
  };
  const loops = longLoopsOf(optimised);
  const found = [
    ...loops.filter(goesOneByOne).map((loop) => [loop, ONE_BY_ONE] as const),
    ...loops.filter(isQuadratic).map((loop) => [loop, QUADRATIC] as const),
  ];
  return found.map(([{ counter, span }, [message, help]]) => ({
    ...diagnostic("slow", message, counter.span ?? span, help),
    severity: "warning",
  }));
}
