/** Estimates the size and the running time of a stage's code for one thread. */
import { cellNodes, type Node, type Scalar } from "../ir/nodes.js";
import { costOfNodes, type Backend } from "../passes/backend.js";
import { stageNodes, stageRoots, type Stage } from "./plan.js";

/** The length of its code. */
export function codeCost(stage: Stage, backend: Backend): number {
  return costOfNodes(stageNodes(stage), backend) + backend.costs.access * stage.stores.length;
}

/** The time that these nodes and this many stores take to run. */
export function timeOfNodes(nodes: readonly Node[], stores: number, backend: Backend): number {
  const loads = nodes.filter((node) => node.kind === "read").length;
  const { access, memory } = backend.costs;
  return costOfNodes(nodes, backend) + memory * loads + (access + memory) * stores;
}

/** The time that a stage takes to run, along with the further scalars in `more`. */
export function timeCost(stage: Stage, more: readonly Scalar[], backend: Backend): number {
  const nodes = more.length > 0 ? cellNodes([...stageRoots(stage), ...more]) : stageNodes(stage);
  return timeOfNodes(nodes, stage.stores.length, backend);
}
