/** Chooses what the host computes for a shader, and lays out a kernel's uniform block. */
import type { Graph } from "../../ir/graph.js";
import { reachable, type Node, type Scalar } from "../../ir/nodes.js";
import { NodeTable } from "../../ir/table.js";
import { costOf } from "../../passes/backend.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { isHostLeaf } from "../form.js";
import { inverseOfDivisor, wrapsOnce } from "./division.js";
import { operandsIn, threadRoots, type Division, type GpuBackend, type Shader } from "./form.js";
import type { ProvedLaunch } from "./launch.js";

/** Equal expressions get one position, even where they are different objects. See `Graph.temporarily`. */
export class UniformBlock {
  private readonly positions = new Map<Node, number>();
  private readonly firstEqual = new Map<Node, Node>();
  private readonly operations = new NodeTable();

  get scalars(): Scalar[] {
    return [...this.positions.keys()] as Scalar[];
  }

  positionOf(scalar: Scalar): number {
    const { positions, firstEqual, operations } = this;
    const equalTo = (node: Node): Node => firstEqual.get(node) ?? node;
    for (const node of reachable([scalar], (it) => it.kind === "operation" && !firstEqual.has(it))) {
      if (node.kind !== "operation" || firstEqual.has(node)) continue;
      const args = node.args.map(equalTo);
      if (!operations.find(node.op, args)) operations.add(node.op, args, node);
      firstEqual.set(node, operations.find(node.op, args) as Node);
    }
    if (!positions.has(equalTo(scalar))) positions.set(equalTo(scalar), positions.size);
    return positions.get(equalTo(scalar)) as number;
  }
}

/** Walks a thread's code down to the host's values, and adds those to `block`. */
export function chooseUniforms(
  graph: Graph,
  launch: ProvedLaunch & Pick<Shader, "addresses">,
  block: UniformBlock,
  backend: GpuBackend,
): Pick<Shader, "uniforms" | "divisions"> {
  const hasManyThreads = launch.stage.domain.length > 0;
  // What is the same in every cell may be as costly as a division, or as a Float64 `exp`.
  const isForHost = (node: Node): boolean =>
    node.kind === "operation" &&
    node.known !== "device" &&
    hasManyThreads &&
    (isFloatType(node.type) || costOf([node], backend) >= backend.limits.uniformCost);
  const uniforms = new Map<Node, number>();
  const divisions = new Map<Node, Division>();
  const found = new Set(threadRoots(launch));
  for (const node of found) {
    if (isHostLeaf(node) || isForHost(node)) {
      uniforms.set(node, block.positionOf(node as Scalar));
      continue;
    }
    for (const operand of operandsIn(launch, node)) found.add(operand);
    if (node.kind !== "operation" || node.type !== "Int32") continue;
    if (wrapsOnce(node, launch.facts)) {
      divisions.set(node, { kind: "wrap" });
      continue;
    }
    const inverse = hasManyThreads && inverseOfDivisor(graph, node);
    if (!inverse) continue;
    divisions.set(node, { kind: "inverse", inverse });
    uniforms.set(inverse, block.positionOf(inverse));
  }
  return { uniforms, divisions };
}
