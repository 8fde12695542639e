/** Chooses the selections in an elementary function that become real branches, such as that for huge arguments of `sin`. */
import { isOp, isScalar, reachable, type Node, type Operation, type Scalar } from "../ir/nodes.js";
import { rewrite } from "../ir/rewrite.js";
import type { Routine } from "../ir/routine.js";
import { costOf, type Backend } from "../passes/backend.js";

/** For each selection that skips an arm, all those that share its `if`. */
export type Branches = ReadonlyMap<Node, readonly Operation[]>;

function findBranches({ graph, body }: Routine, backend: Backend): Branches {
  const selections = reachable([body])
    .filter(isScalar)
    .filter((node) => isOp(node, "select"));
  const whole = costOf([body], backend);
  const branches = new Map<Node, Operation[]>();
  for (const test of new Set(selections.map(({ args }) => args[0]))) {
    const costWhen = (truth: Scalar): number =>
      costOf([rewrite(graph, [body], { leave: (_, node) => (node === test ? truth : undefined) })(body)], backend);
    if (whole - Math.min(costWhen(graph.true), costWhen(graph.false)) < backend.limits.branchCost) continue;
    const alike: Operation[] = selections.filter(({ args }) => args[0] === test);
    const first = alike.filter(({ args }) => !reachable(args).some((node) => alike.includes(node as Operation)));
    for (const selection of first) branches.set(selection, first);
  }
  return branches;
}

const known = new WeakMap<Routine, Map<Backend, Branches>>();

export function branchesOf(routine: Routine, backend: Backend): Branches {
  const byBackend = known.get(routine) ?? new Map<Backend, Branches>();
  known.set(routine, byBackend);
  if (!byBackend.has(backend)) byBackend.set(backend, findBranches(routine, backend));
  return byBackend.get(backend) as Branches;
}
