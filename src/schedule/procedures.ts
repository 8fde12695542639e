/** Groups a plan's like stages, and makes one procedure of each group. */
import type { Graph } from "../ir/graph.js";
import { isArray, isInCell, isScalar, reachable, type ArrayNode, type Node, type Scalar } from "../ir/nodes.js";
import { rewrite } from "../ir/rewrite.js";
import { replaceStages, stageNodes, stageRoots, stagesOf, stageTargets, type Plan, type Stage } from "../plan/plan.js";
import { withoutEdges, type Interior } from "./edges.js";
import { footprintOf } from "./footprint.js";
import { isHostLeaf, type Call, type Procedure, type Scheduled } from "./form.js";
import { signatureOf, type Signature } from "./signature.js";

interface Member extends Signature {
  readonly stage: Stage;
}

/** The first stage of a group, with a new parameter for each host value that differs among the group's stages. */
function generalised(graph: Graph, members: readonly Member[]): Omit<Member, "key"> {
  const [{ stage, arrays, values }] = members;
  const parameters = new Map<Node, Scalar>();
  values.forEach((value, k) => {
    const all = members.map((member) => member.values[k]);
    if (all.every((other) => other === value)) return;
    const range = [Math.min(...all.map((it) => it.range[0])), Math.max(...all.map((it) => it.range[1]))] as const;
    const isSize = [stage.domain, ...arrays.map(({ shape }) => shape)].some((shape) => shape.includes(value));
    parameters.set(
      value,
      graph.parameter(isSize ? `size${parameters.size + 1}` : `value${parameters.size + 1}`, value.type, range),
    );
  });
  if (parameters.size === 0) return members[0];

  const { domain, stores, failure, scan } = stage;
  // The sizes come first, so that they are rewritten before the arrays that have them.
  const roots = [
    ...domain,
    ...arrays.flatMap(({ shape }) => shape),
    ...arrays,
    ...stageRoots(stage),
    ...(scan ? [scan.node] : []),
  ];
  const get = rewrite(graph, roots, {
    enter: (node) => node === scan?.node || (isInCell(node) && !parameters.has(node)),
    leave: (node, original, get) => {
      if (!isArray(node)) return parameters.get(original);
      const shape = node.shape.map(get);
      return node.kind === "input" ? graph.input(node.name, node.type, shape) : graph.slot(node.type, shape, node.name);
    },
  });
  const general: Stage = {
    ...stage,
    domain: domain.map(get),
    stores: stores.map(({ array, indices, value, when }) => ({
      array: get(array),
      indices: indices.map(get),
      value: get(value),
      when: get(when),
    })),
    failure: failure && get(failure),
    scan: scan && { node: get(scan.node), targets: scan.targets.map((target) => target && get(target)) },
  };
  return { stage: general, arrays: arrays.map(get), values: values.map(get) };
}

function hostLeavesOf(stage: Stage, arrays: readonly ArrayNode[]): Scalar[] {
  const sizes = [...stage.domain, ...arrays.flatMap(({ shape }) => shape)];
  return [...new Set([...reachable(sizes, isInCell), ...stageNodes(stage)])].filter(isScalar).filter(isHostLeaf);
}

/** Makes the parts of a procedure. `stage` is its code, and `callers` are the stages of the plan that it stands for. */
export type Scheduler<Part> = (stage: Stage, interior: Interior, callers: readonly Stage[]) => Part[];

/** The plan with a call in the place of each stage. */
export function scheduleStages<Part>(graph: Graph, plan: Plan, partsOf: Scheduler<Part>): Scheduled<Part> {
  const groups = new Map<string, Member[]>();
  for (const stage of stagesOf(plan)) {
    const signature = signatureOf(stage);
    groups.set(signature.key, [...(groups.get(signature.key) ?? []), { ...signature, stage }]);
  }
  const calls = new Map<Stage, Call<Part>>();
  const procedures = [...groups.values()].map((members, position) => {
    graph.renewBudget();
    const { stage, arrays, values } = generalised(graph, members);
    const interior = withoutEdges(graph, stage);
    const procedure: Procedure<Part> = {
      number: position + 1,
      arrays,
      scalars: hostLeavesOf(stage, arrays),
      domain: stage.domain,
      written: stageTargets(stage),
      footprint: footprintOf(graph, interior),
      parts: partsOf(
        stage,
        interior,
        members.map((member) => member.stage),
      ),
      spans: members.map((member) => member.stage.span),
    };
    for (const member of members) {
      // A parameter that is not one of `values` lies inside a value that all the calls have in common.
      const scalars = procedure.scalars.map((parameter) => member.values[values.indexOf(parameter)] ?? parameter);
      calls.set(member.stage, { kind: "call", procedure, arrays: member.arrays, scalars, span: member.stage.span });
    }
    return procedure;
  });
  const steps = replaceStages<Call<Part>>(plan.steps, (stage) => [calls.get(stage) as Call<Part>]);
  return { ...plan, graph, steps, procedures };
}
