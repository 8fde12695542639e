/** Forward mode: gives each active node a tangent of the same form. */
import { derivativeOf } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import { isArray, reachable, type ArrayNode, type CellLoop, type Compound, type Node } from "../ir/nodes.js";
import type { Branch, Loop, Operation, Scalar, Scan, Sequence } from "../ir/nodes.js";
import { isFloatType } from "../runtime/numerics/formats.js";
import { Activity } from "./activity.js";
import { always, binderLike, dense, merged, unchecked, zeroLike, type Part } from "./flows.js";
import { negativePower } from "./rules/negative-powers.js";
import { isRule, partsOfRule, pushedForward } from "./rules/own.js";
import { through } from "./rules/slopes.js";

/** The tangents of `outputs`, given those of `inputs`. */
export function pushforward(
  graph: Graph,
  inputs: readonly Part[],
  outputs: readonly Part[],
  seeds: readonly Part[],
): Part[] {
  const activity = new Activity(inputs);
  const tangents = new Map<Node, Node>(inputs.map((input, k) => [input, seeds[k]]));
  const tangent = <P extends Part>(node: P): P => {
    const isBinder = node.kind === "variable" || node.kind === "slot";
    if (isBinder && activity.varies(node) && !tangents.has(node))
      tangents.set(node, binderLike(graph, node, `d_${node.name ?? "state"}`));
    return (tangents.get(node) ?? zeroLike(graph, node)) as P;
  };
  /** `parts`, and then the tangents of those at whose positions `like` varies. */
  const extended = <P extends Part>(parts: readonly P[], like: readonly Part[] = parts): P[] => [
    ...parts,
    ...parts.filter((_, k) => activity.varies(like[k])).map(tangent),
  ];
  const sequence = ({ count, counter, element, left, right, combined }: Sequence): Sequence => ({
    count,
    counter,
    element: extended(element, right),
    left: extended(left),
    right: extended(right),
    combined: extended(combined, left),
  });

  const compound = (node: Compound): Compound => {
    switch (node.kind) {
      case "tally":
        return graph.tally({ ...node, element: tangent(node.element) });
      case "branch":
        return graph.branch(node.condition, floatsOf(node.yes).map(tangent), floatsOf(node.no).map(tangent));
      case "reduce":
        return graph.reduce(sequence(node));
      case "scan":
        return graph.scan({
          ...node,
          ...sequence(node),
          seed: node.seed && { ...node.seed, values: extended(node.seed.values, node.left) },
        });
      case "loop": {
        const { carried, init, next, replay } = node;
        const parts = { carried: extended(carried), init: extended(init, carried), next: extended(next, carried) };
        const replayed = replay && { ...replay, carried: extended(replay.carried) };
        return unchecked(graph, { ...node, ...parts, replay: replayed });
      }
    }
  };
  const positionIn = (of: Compound, position: number): number => {
    if (of.kind === "tally") return 0;
    if (of.kind === "branch") return floatsOf(of.yes.slice(0, position)).length;
    const parts: readonly Part[] = of.kind === "loop" ? of.carried : of.left;
    return parts.length + parts.slice(0, position).filter((part) => activity.varies(part)).length;
  };
  const compounds = new Map<Compound, Compound>();
  const operation = (node: Operation): Scalar => {
    if (node.fallback) {
      const [plain, safe] = node.args.slice(1).map(tangent);
      // A linear function's tangent overflows by its own size, whatever the value does.
      const isFinite = (): Scalar => graph.apply("lt", graph.apply("abs", plain), graph.constant(node.type, Infinity));
      return graph.fallback(node.fallback === "linear" ? isFinite() : node.args[0], plain, safe, node.fallback);
    }
    const power = negativePower(graph, node);
    const flows = node.args.flatMap((arg, k) => {
      if (!activity.has(arg)) return [];
      const flow = through(graph, node, k, always(graph, tangent(arg)));
      if (!power || k === 0) return flow;
      const direct = power.direct(tangent(power.base));
      const holds = power.keepsChainRule(direct, [tangent(arg), flow.value]);
      return { ...flow, value: graph.fallback(holds, flow.value, direct) };
    });
    return dense(
      graph,
      flows.reduce((a, b) => merged(graph, a, b)),
    );
  };
  const derive = (node: Part): Part => {
    switch (node.kind) {
      case "operation":
        return operation(node);
      case "read":
        return graph.read(tangent(node.array), node.indices);
      case "map":
        return graph.map(node.shape, tangent(node.body));
      case "update":
        return graph.update(tangent(node.base), node.domain, node.indices, tangent(node.value), node);
      case "result":
      case "arrayResult": {
        if (isRule(node.of)) return byRule(node.of)[node.position];
        const of = compounds.get(node.of) ?? compound(node.of);
        compounds.set(node.of, of);
        const position = positionIn(node.of, node.position);
        return isArray(node)
          ? graph.arrayResult(of as Loop | Scan | Branch, position)
          : graph.result(of as CellLoop, position);
      }
      default:
        return tangent(node);
    }
  };

  const { span } = graph;
  const enter = (node: Node): boolean => activity.has(node) && !activity.leaves.has(node);
  // Only a rule's inputs get tangents. Its value may be computed in a way that has none.
  const visit = (roots: readonly Part[]): void => {
    for (const node of reachable(roots, (it) => enter(it) && !isRule(it) && !tangents.has(it))) {
      graph.span = derivativeOf(node.span ?? span);
      if ("type" in node && enter(node) && activity.varies(node) && !tangents.has(node))
        tangents.set(node, derive(node));
    }
  };
  const byRule = (rule: Loop): Part[] => {
    const { inputs: given } = partsOfRule(rule, rule.next);
    visit(given);
    return pushedForward(graph, rule, given.map(tangent));
  };
  visit(outputs);
  graph.span = span;
  return outputs.map(tangent);
}

function floatsOf(arrays: readonly ArrayNode[]): ArrayNode[] {
  return arrays.filter(({ type }) => isFloatType(type));
}
