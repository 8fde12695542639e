/** What the passes, the plan and the schedule need to know about a back end. Each states it in `codegen/NAME/backend.ts`. */
import { cellNodes, isCellLoop, type Node } from "../ir/nodes.js";
import type { Definition } from "../ir/operations.js";
import type { Schedule } from "./choices.js";

/** All costs are rough numbers of instructions. They decide what is recomputed and unrolled, and never change a bit. */
export interface Backend {
  readonly name: "gpu" | "cpu" | "native";
  /** For a primitive operation: its cost, and whether its code has a loop that a driver could cut off. */
  readonly operation: (definition: Definition) => { readonly cost: number; readonly loops: boolean };
  readonly costs: {
    /** The instructions of a load or a store. */
    readonly access: number;
    /** The further time for which a load or a store waits on memory. */
    readonly memory: number;
    /** A loop, tree or exact sum inside a cell, apart from its body. */
    readonly loop: number;
  };
  readonly limits: {
    /** The cost up to which a loop or tree of constant length is unrolled. */
    readonly unrolledCost: number;
    /** The cost up to which independent maps are gathered into one stage. */
    readonly stageCost: number;
    /** The cost that a selection in an elementary function must be able to skip, to become a branch. */
    readonly branchCost: number;
  };
}

/** A schedule's choices, with the back end that they are applied to. */
export interface Settings<Own extends Backend = Backend> extends Schedule {
  readonly backend: Own;
  /** Set for native code whose arrays are cut into slabs, one for each MPI rank. */
  readonly onRanks?: boolean;
}

const knownCosts = new WeakMap<Backend, Map<Definition, number>>();

/** An elementary function costs what its body does. */
export function operationCost(definition: Definition, backend: Backend): number {
  let costs = knownCosts.get(backend);
  if (!costs) knownCosts.set(backend, (costs = new Map()));
  let cost = costs.get(definition);
  if (cost === undefined) {
    cost = definition.routine ? costOf([definition.routine.body], backend) : backend.operation(definition).cost;
    costs.set(definition, cost);
  }
  return cost;
}

/** The cost of these nodes themselves, without their children. Index arithmetic is free. */
export function costOfNodes(nodes: Iterable<Node>, backend: Backend): number {
  let cost = 0;
  for (const node of nodes) {
    if (node.kind === "operation") cost += node.linear ? 0 : operationCost(node.definition, backend);
    else if (node.kind === "read") cost += backend.costs.access;
    else if (isCellLoop(node)) cost += backend.costs.loop;
  }
  return cost;
}

/** The cost of one cell's code for `roots`. */
export function costOf(roots: Iterable<Node>, backend: Backend): number {
  return costOfNodes(cellNodes(roots), backend);
}

export function isLoopingOperation(node: Node, backend: Backend): boolean {
  return node.kind === "operation" && !node.definition.routine && backend.operation(node.definition).loops;
}

/** Whether the code for `roots` has a loop. A shader then needs a binding to report that a driver cut it off. */
export function mayLoop(roots: readonly Node[], backend: Backend): boolean {
  return cellNodes(roots).some((node) => isCellLoop(node) || isLoopingOperation(node, backend));
}
