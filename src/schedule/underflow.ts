/** Finds the Float32 values that need no flush. */
import { constantOf, isInCell, isOp, type Node, type Scalar } from "../ir/nodes.js";
import type { Op } from "../ir/operations.js";

const ARITHMETIC: readonly Op[] = ["add", "sub", "mul", "div", "rem"];

function isSquare(node: Scalar): boolean {
  return isOp(node, "mul") && node.args[0] === node.args[1];
}

/**
 * Whether a result may have to be flushed. A sum of squares cannot underflow, nor can a product of roots, which are 0 or
 * at least 2⁻⁶³, nor a product with a constant from 1 up.
 */
export function mayUnderflow(node: Node): boolean {
  if (node.kind !== "operation" || node.type !== "Float32" || !ARITHMETIC.includes(node.op)) return false;
  if (node.op === "add") return !node.args.every(isSquare);
  if (node.op !== "mul") return true;
  return !node.args.every((arg) => isOp(arg, "sqrt")) && !node.args.some((arg) => Math.abs(constantOf(arg) ?? 0) >= 1);
}

/** The reads of Float32 inputs that nothing but sums and products use. `nodes` are all that `roots` reach in a cell. */
export function arithmeticInputs(roots: readonly Node[], nodes: readonly Node[]): Set<Node> {
  const found = new Set(nodes.filter((it) => it.kind === "read" && it.type === "Float32" && it.array.kind === "input"));
  const others = nodes.filter(
    (it) => isInCell(it) && !(it.kind === "operation" && ["add", "sub", "mul"].includes(it.op)),
  );
  for (const used of [...roots, ...others.flatMap(({ children }) => children)]) found.delete(used);
  return found;
}
