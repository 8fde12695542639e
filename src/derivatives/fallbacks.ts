/**
 * A fallback is a selection between a plain formula and a safer one, which is taken where an intermediate of the plain
 * one leaves its type's range. Wherever the plain formula is taken, a derivative must have the bits that it would have
 * without the fallback. So the walks that decide an order, or count toward a threshold, see the plain formula alone.
 */
import { isFallback, type Node, type Scalar } from "../ir/nodes.js";

/** Like `reachable`, but it goes from a fallback to its plain formula only. */
export function plainlyReachable(roots: Iterable<Node>, enter: (node: Node) => boolean): Node[] {
  const seen = new Set<Node>();
  const order: Node[] = [];
  const stack: { node?: Node; rest: Iterator<Node> }[] = [{ rest: roots[Symbol.iterator]() }];
  while (stack.length > 0) {
    const { node, rest } = stack[stack.length - 1];
    const { done, value: child } = rest.next();
    if (done) {
      stack.pop();
      if (node) order.push(node);
    } else if (!seen.has(child)) {
      seen.add(child);
      if (!enter(child)) order.push(child);
      else stack.push({ node: child, rest: (isFallback(child) ? [child.args[1]] : child.children).values() });
    }
  }
  return order;
}

/** The node, or if it is a fallback, its plain formula. */
export function plainOf(node: Scalar): Scalar {
  return isFallback(node) ? plainOf(node.args[1]) : node;
}
