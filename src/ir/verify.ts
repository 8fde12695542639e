/** The IR's invariants. They are checked after every pass, so that a fault is reported at the pass that made it. */
import { isArray, isInCell, isUniform, reachable, rootsOf, sameNodes } from "./nodes.js";
import type { ArrayNode, Effects, Kernel, Node, Scalar, Sequence, Shape } from "./nodes.js";

export function expect(holds: boolean, rule: string): void {
  if (!holds) throw new Error(rule);
}

function verifyShape(shape: Shape): void {
  expect(
    shape.every((size) => size.type === "Int32" && size.known === "call"),
    "a size must be an Int32 known at the call",
  );
}

function verifyIndices(indices: readonly Scalar[], shape: Shape): void {
  expect(indices.length === shape.length, "there must be one index for each axis");
  expect(
    indices.every((index) => index.type === "Int32"),
    "an index must be an Int32",
  );
}

function verifyDomain(domain: Shape, users: readonly Node[]): void {
  verifyShape(domain);
  const inside = users.every((user) => user.free.every((it) => it.kind !== "index" || it.axis < domain.length));
  expect(inside, "an index must belong to the domain around it");
}

function verifyAlike(a: readonly (Scalar | ArrayNode)[], b: readonly (Scalar | ArrayNode)[], what: string): void {
  const alike = (x: Scalar | ArrayNode, y: Scalar | ArrayNode): boolean =>
    x.type === y.type && (isArray(x) ? isArray(y) && sameNodes(x.shape, y.shape) : !isArray(y));
  expect(a.length === b.length && a.every((node, k) => alike(node, b[k])), `${what} must agree in type and shape`);
}

function verifyEffects({ checks, loops }: Effects): void {
  for (const { domain, failure } of checks) {
    verifyDomain(domain, [failure]);
    expect(failure.type === "Int32", "a failure must be an Int32");
  }
  expect(
    loops.every((loop) => loop.host),
    "only a host loop can be an effect",
  );
}

function verifySequence({ count, element, left, right, combined }: Sequence, closed: boolean): void {
  expect(count.type === "Int32", "a count must be an Int32");
  verifyAlike(element, right, "elements and right operands");
  verifyAlike(combined, left, "an operator's result and left operand");
  if (closed) verifyAlike(left, right, "an operator's operands");
}

function verifyNode(node: Node, contracted: boolean): void {
  expect(
    node.children.every((child) => child.id < node.id),
    "references must point backwards",
  );
  if (isArray(node)) verifyShape(node.shape);
  expect(node.kind === "read" || node.children.every(({ kind }) => kind !== "input"), "an input can only be read");
  if (!isInCell(node)) expect(isUniform(node), "an array or host step cannot depend on a cell");
  switch (node.kind) {
    case "operation":
      expect(
        node.args.every(({ type }, k) => type === node.definition.operands[k]),
        "operands must have their types",
      );
      return expect(!(node.contract && contracted), "no contraction flag may remain");
    case "read":
      return verifyIndices(node.indices, node.array.shape);
    case "map":
      return verifyDomain(node.shape, [node.body]);
    case "update":
      verifyIndices(node.indices, node.shape);
      verifyDomain(node.domain, node.children);
      return expect(node.value.type === node.type, "an update must keep the element type");
    case "branch":
      expect(node.condition.type === "Bool", "a condition must be a Bool");
      return verifyAlike(node.yes, node.no, "the arms");
    case "reduce":
      return verifySequence(node, true);
    case "scan":
      verifyIndices(node.position, node.shape);
      verifyDomain(node.lanes, node.children);
      if (node.seed) verifyAlike(node.seed.values, node.left, "a seed and the left operand");
      return verifySequence(node, node.order === "tree" || node.seed?.when.kind !== "constant");
    case "loop":
      expect(node.condition.type === "Bool", "a condition must be a Bool");
      verifyAlike(node.init, node.carried, "a loop's first values and variables");
      verifyAlike(node.next, node.carried, "a loop's next values and variables");
      verifyEffects(node);
      if (node.host) return;
      return expect(!node.carried.some(isArray) && node.checks.length === 0, "a loop in a cell holds only scalars");
  }
}

/** `contracted` says that the contraction pass has run. */
export function verify(kernel: Kernel, after: string, contracted: boolean): void {
  let culprit = "";
  try {
    for (const node of reachable(rootsOf(kernel))) {
      culprit = ` at the ${node.kind} %${node.id}`;
      verifyNode(node, contracted);
    }
    culprit = "";
    verifyEffects(kernel);
    const closed = rootsOf(kernel).every((root) => root.free.every((binder) => binder.kind === "index"));
    expect(closed, "every variable must be bound");
  } catch (error) {
    const message = `invalid IR for \`${kernel.name}\` after ${after}${culprit}: ${(error as Error).message}`;
    throw new Error(message, { cause: error });
  }
}
