/** Reverse mode. docs/derivatives.md gives the order in which it adds, which is part of the bits. */
import { derivativeOf } from "../../diagnostics/source.js";
import type { Graph } from "../../ir/graph.js";
import { coverOf } from "../../ir/covers.js";
import { isArray, isInside, reachable, type ArrayNode, type Branch, type Node } from "../../ir/nodes.js";
import type { Loop, MapNode, Operation, Scalar, Update } from "../../ir/nodes.js";
import { atIndices } from "../../ir/rewrite.js";
import { Activity } from "../activity.js";
import { plainlyReachable } from "../fallbacks.js";
import { always, dense, forked, madeAt, type Flow, type Part } from "../flows.js";
import { backCellLoop, backHostLoop, backScan } from "./loops.js";
import { negativePower, type NegativePower } from "../rules/negative-powers.js";
import { partsOfRule, pulledBack } from "../rules/own.js";
import { prepared } from "./prepare.js";
import { through } from "../rules/slopes.js";
import { Sweep, type Reversal } from "./sweep.js";
import { dimsOver, variablesOf, wholeTerm } from "../gather/terms.js";
import { backTally, backTree } from "./trees.js";

function backMap(sweep: Sweep, map: MapNode): void {
  const { graph } = sweep;
  const cotangent = sweep.takeArray(map);
  const dims = dimsOver(graph, map.shape);
  const [body] = atIndices(graph, [map.body], variablesOf(dims));
  sweep.over(dims, [[body, always(graph, graph.read(cotangent, variablesOf(dims)))]]);
}

/** For `A[K] = v`, where points write in order: whether no later point writes the element that this one does. */
function isLastWriter(graph: Graph, update: Update, point: readonly Scalar[], indices: readonly Scalar[]): Scalar {
  const { shape, domain } = update;
  const numbers = graph.offset(domain, graph.indices(domain.length));
  const previous = graph.variable("Int32", "device");
  const writers = graph.update(graph.map(shape, graph.int(0)), domain, update.indices, numbers, { previous });
  return graph.apply("eq", graph.read(writers, indices), graph.offset(domain, point));
}

function backRule(sweep: Sweep, rule: Loop): void {
  const { graph } = sweep;
  const { outputs } = partsOfRule(rule, graph.resultsOf(rule));
  const flows = outputs.map((output) => (isArray(output) ? undefined : sweep.takeFlow(output)));
  const guard = rule.host
    ? graph.true
    : flows.reduce<Scalar>((any, flow) => graph.apply("or", any, flow?.guard ?? graph.false), graph.false);
  const seeds = outputs.map((output, k) =>
    isArray(output) ? sweep.takeArray(output) : flows[k] ? dense(graph, flows[k]) : graph.zero(output.type),
  );
  const { inputs } = partsOfRule(rule, rule.next);
  pulledBack(graph, rule, seeds).forEach((value, k) =>
    isArray(value) ? sweep.addWhole(inputs[k], value) : sweep.add(inputs[k] as Scalar, { value, guard }),
  );
}

function backUpdate(sweep: Sweep, update: Update): void {
  const { graph } = sweep;
  const { base, shape, domain } = update;
  const cotangent = sweep.takeArray(update);
  const dims = dimsOver(graph, domain);
  const zero = graph.zero(update.type);
  // A single element is cheaper to clear in place.
  const cover = update.previous || domain.length === 0 ? undefined : coverOf(graph, update);
  const kept = update.adds
    ? cotangent
    : cover
      ? graph.map(shape, graph.apply("select", cover, zero, graph.read(cotangent, graph.indices(shape.length))))
      : graph.update(cotangent, domain, update.indices, zero, update);
  sweep.addTerms(base, [wholeTerm(graph, kept)]);
  const [value, ...indices] = atIndices(graph, [update.value, ...update.indices], variablesOf(dims));
  const lasts = update.previous ? isLastWriter(graph, update, variablesOf(dims), indices) : graph.true;
  const flow = {
    value: graph.read(cotangent, indices),
    guard: graph.apply("and", isInside(graph, shape, indices), lasts),
  };
  sweep.over(dims, [[value, flow]]);
}

/** Makes a new branch on the same condition, whose arms reverse the work that only the original's arms do. */
function backBranch(sweep: Sweep, branch: Branch): void {
  const { graph } = sweep;
  const results = branch.yes.map((_, k) => graph.arrayResult(branch, k));
  const reached = [...results.keys()].filter((k) => sweep.terms.has(results[k]));
  const cotangents = reached.map((k) => sweep.takeArray(results[k]));
  const outside = reachable([...sweep.roots, branch.condition], (node) => node !== branch);
  const arms = [
    [branch.yes, branch.no],
    [branch.no, branch.yes],
  ].map(([own, other]) => {
    const arm = sweep.without(new Set([...outside, ...reachable(other)]));
    reached.forEach((k, n) => arm.addTerms(own[k], [wholeTerm(graph, cotangents[n])]));
    arm.run(own);
    return arm;
  });
  const sources = [...new Set<Part>(arms.flatMap(({ flows, terms }) => [...flows.keys(), ...terms.keys()]))];
  const [yes, no] = arms.map((arm) => sources.map((source) => arm.takeAsArray(source)));
  sources.forEach((source, k) => sweep.addWhole(source, graph.arrayResult(graph.branch(branch.condition, yes, no), k)));
}

/** The plain formula has had its flows already. This sweeps the safe one, down to the nodes that the two share. */
function backFallback(sweep: Sweep, { args: [holds, plain, safe] }: Operation, flow: Flow): void {
  const { graph, activity } = sweep.reversal;
  const own = sweep.without(new Set(plainlyReachable([plain], (node) => activity.has(node) && sweep.owns(node))));
  own.add(safe, { ...flow, guard: graph.apply("and", flow.guard, graph.apply("not", holds)) });
  own.run([safe]);
  for (const [node, repair] of own.flows) sweep.addRepair(node, repair);
  for (const [array, terms] of own.terms)
    sweep.addTerms(
      array,
      terms.map((term) => ({ ...term, repair: true })),
    );
}

function backNegativePower(sweep: Sweep, node: Operation, power: NegativePower, flow: Flow): void {
  const { graph } = sweep;
  const chained = through(graph, node, 1, flow);
  const direct = power.direct(flow.value);
  const holds = power.keepsChainRule(direct, [chained.value]);
  const value = graph.fallback(holds, chained.value, graph.zero(node.type));
  sweep.add(node.args[1], { ...chained, value, forks: flow.forks });
  sweep.addRepair(power.base, { value: direct, guard: graph.apply("and", flow.guard, graph.apply("not", holds)) });
}

function backOperation(sweep: Sweep, node: Operation, flow: Flow): void {
  const { graph, activity } = sweep.reversal;
  if (node.fallback) return backFallback(sweep, node, flow);
  const power = negativePower(graph, node);
  const isFork = node.op === "sub" && node.args.every((arg) => activity.has(arg));
  node.args.forEach((arg, k) => {
    if (!activity.has(arg)) return;
    if (power && k === 1) return backNegativePower(sweep, node, power, flow);
    sweep.add(arg, { ...through(graph, node, k, flow), forks: isFork ? forked(flow, node, k) : flow.forks });
  });
}

function back(sweep: Sweep, node: Node): void {
  if (node.kind === "operation" || node.kind === "read") {
    const flow = sweep.takeFlow(node);
    if (!flow) return;
    if (node.kind === "operation") return backOperation(sweep, node, flow);
    return sweep.addTerms(node.array, [{ ...flow, dims: [], indices: node.indices }]);
  }
  if (node.kind === "map" || node.kind === "update") {
    if (sweep.terms.has(node)) return node.kind === "map" ? backMap(sweep, node) : backUpdate(sweep, node);
    return;
  }
  const isResult = (part: Part): boolean => (part.kind === "result" || part.kind === "arrayResult") && part.of === node;
  if ("type" in node || ![...sweep.flows.keys(), ...sweep.terms.keys()].some(isResult)) return;
  if (node.kind === "branch") backBranch(sweep, node);
  else if (node.kind === "scan") backScan(sweep, node);
  else if (node.kind === "tally") backTally(sweep, node);
  else if (node.kind === "reduce") backTree(sweep, node);
  else if (node.rule) backRule(sweep, node);
  else (node.host ? backHostLoop : backCellLoop)(sweep, node);
}

export interface ReverseOptions {
  /** Whether the outputs are the code of one cell, from which no array can be made. */
  readonly inCell: boolean;
  readonly warnOfQuadraticTime: Reversal["warnOfQuadraticTime"];
}

/** The cotangents of `inputs`, given those of `outputs`. `values` are the outputs, computed by the loops that the cotangents use. */
export function pullback(
  graph: Graph,
  inputs: readonly Part[],
  outputs: readonly Part[],
  seeds: readonly Part[],
  { inCell, warnOfQuadraticTime }: ReverseOptions,
): { cotangents: Part[]; values: Part[] } {
  const activity = new Activity(inputs);
  const roots = prepared(graph, activity, outputs);
  const reversal = { graph, activity, back, warnOfQuadraticTime };
  const sweep = new Sweep(reversal, inCell ? undefined : [], (node) => !activity.leaves.has(node));
  roots.forEach((root, k) =>
    isArray(root) ? sweep.addWhole(root, seeds[k] as ArrayNode) : sweep.add(root, always(graph, seeds[k] as Scalar)),
  );
  sweep.run(roots);
  const cotangents = madeAt(graph, derivativeOf(graph.span), () =>
    inputs.map((input) => (isArray(input) ? sweep.takeArray(input) : sweep.takeScalar(input))),
  );
  return { cotangents, values: roots };
}
