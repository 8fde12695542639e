/** Which loops of a block a run can resume in, in what order they run, and what it needs of the block at each. */
import { effectRoots, isScalar, reachable, rootsOf, type Kernel, type Loop, type Node } from "../../ir/nodes.js";
import { inProgramOrder } from "../../ir/watches.js";

/** The kernel's own code, or one iteration of a loop. */
export type Block = Kernel | Loop;

export const isLoop = (block: Block): block is Loop => "kind" in block;

function rootsIn(block: Block): Node[] {
  return isLoop(block) ? [block.condition, ...effectRoots(block), ...block.next] : rootsOf(block);
}

/** The loops that run once in each pass through the block. `own` are its variables, and `binders` those of the loops around too. */
export function loopsIn(block: Block, own: readonly Node[], binders: readonly Node[]): Loop[] {
  const isInside = ({ free }: Node): boolean => !isLoop(block) || free.some((binder) => own.includes(binder));
  return reachable(rootsIn(block), isInside).filter(
    (node): node is Loop =>
      node.kind === "loop" && isInside(node) && node.free.every((binder) => binders.includes(binder)),
  );
}

/** In the program's order, except that each follows those that it needs. */
export function inRunningOrder(loops: readonly Loop[]): Loop[] {
  const sorted = inProgramOrder(new Set(loops));
  const ordered = new Set<Loop>();
  const add = (loop: Loop): void => {
    if (ordered.has(loop)) return;
    const needed = new Set(reachable(loop.children));
    sorted.filter((other) => needed.has(other)).forEach(add);
    ordered.add(loop);
  };
  sorted.forEach(add);
  return [...ordered];
}

/** What the rest of the block uses, if these loops take their arrays from a saved state. */
export function neededWith(block: Block, restored: readonly Loop[]): Set<Node> {
  const rest = restored.flatMap((loop) => [
    ...rootsIn(loop),
    ...loop.init.filter(isScalar),
    ...[loop.count ?? []].flat(),
  ]);
  return new Set(reachable([...rootsIn(block), ...rest], (node) => !restored.includes(node as Loop)));
}
