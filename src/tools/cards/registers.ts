/** Estimates the registers of one thread, from the values that are live at once in the order of its code. */
import { isCellLoop, isOp, isScalar, stackLength, type Node } from "../../ir/nodes.js";
import { wordsOf } from "../../schedule/gpu/cooperation.js";
import { fillsOf, operandsIn, threadRoots, type Shader } from "../../schedule/gpu/form.js";

/** What Mesa's compiler for AMD's RDNA 2 typically needs beyond the live values, mostly for loads that it starts early. */
const SPARE_REGISTERS = 32;

interface Lifetime {
  readonly from: number;
  readonly to: number;
}

/** What a thread computes for itself, each after its operands. A card keeps the host's values in shared registers. */
function inOrder(shader: Shader): Node[] {
  const order = new Set<Node>();
  const isMissing = (node: Node): boolean => node.known === "device" && !order.has(node);
  for (const pending = threadRoots(shader).reverse(); pending.length > 0;) {
    const node = pending[pending.length - 1];
    const operand = isMissing(node) && operandsIn(shader, node).find(isMissing);
    if (operand) pending.push(operand);
    else if (isMissing(pending.pop() as Node)) order.add(node);
  }
  return [...order];
}

function isVector(node: Node, { bindings, blocks }: Shader): boolean {
  return node.kind === "read" && [...bindings, ...blocks].some(({ vectors }) => vectors === node.array);
}

/**
 * A condition is one bit of a shared register. An index plus a constant is added up where it is used. A vector's elements
 * are counted in place of the vector.
 */
function registersFor(node: Node, shader: Shader): number {
  if (!isScalar(node) || node.type === "Bool" || isVector(node, shader)) return 0;
  if (isOp(node, "add") && node.type === "Int32" && node.args[1].kind === "constant") return 0;
  return wordsOf(node.type);
}

/** The positions in `order` from which, and up to which, each value needs a register. */
function lifetimesOf(shader: Shader, order: readonly Node[]): Map<Node, Lifetime> {
  const lifetimes = new Map(order.map((node, position) => [node, { from: position, to: position }]));
  const startOf = (node: Node): number => lifetimes.get(node)?.from ?? 0;
  const keep = (node: Node, from: number, to: number): void => {
    const own = lifetimes.get(node);
    if (own) lifetimes.set(node, { from: Math.min(own.from, from), to: Math.max(own.to, to) });
  };
  order.forEach((node, position) => {
    // A loop's first and next values go straight into the registers of its variables.
    const operands = node.kind === "loop" ? [] : operandsIn(shader, node);
    for (const operand of operands) keep(operand, position, position);
    if (node.kind === "result" || (node.kind === "read" && isVector(operands[0], shader)))
      keep(node, startOf(operands[0]), position);
  });
  // What a loop takes from outside lives through all of it.
  for (const loop of order.filter(isCellLoop)) {
    const isInside = ({ free }: Node): boolean => free.includes(loop.counter);
    const body = order.filter(isInside);
    const start = Math.min(startOf(loop), ...body.map(startOf));
    for (const operand of body.flatMap((node) => operandsIn(shader, node)))
      if (!isInside(operand)) keep(operand, start, startOf(loop));
  }
  const { stage, march } = shader;
  for (const node of [...stage.stores.flatMap(({ value, lanes = [] }) => [value, ...lanes]), ...(march?.next ?? [])])
    keep(node, order.length, order.length);
  for (const { value } of fillsOf(shader).flatMap(({ stores }) => stores))
    keep(value, startOf(value), startOf(value) + 1);
  for (const variable of march?.carried ?? []) keep(variable, 0, 0);
  return lifetimes;
}

/** A tree or scan that stays a loop keeps a stack for each value, which a card holds in registers. */
function stackWords({ stage }: Shader, order: readonly Node[]): number {
  const trees = [
    ...order.filter((node) => node.kind === "reduce"),
    ...(stage.scan?.node.order === "tree" ? [stage.scan.node] : []),
  ];
  const words = trees.map((tree) => {
    const stacks = tree.kind === "scan" ? 2 : 1;
    return stacks * stackLength(tree) * tree.left.reduce((sum, { type }) => sum + wordsOf(type), 0);
  });
  return Math.max(0, ...words);
}

export function registersOf(shader: Shader): number {
  const order = inOrder(shader);
  const changes = new Int32Array(order.length + 1);
  for (const [node, { from, to }] of lifetimesOf(shader, order)) {
    changes[from] += registersFor(node, shader);
    changes[to] -= registersFor(node, shader);
  }
  let live = 0;
  const most = changes.reduce((peak, change) => Math.max(peak, (live += change)), 0);
  return SPARE_REGISTERS + most + stackWords(shader, order);
}
