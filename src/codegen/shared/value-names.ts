/** Suggests a name for each value in generated code, such as `A_m1_0` for `A[i - 1, j]`. */
import { Interpreter } from "../../ir/interpret.js";
import { reachable, type Node, type Scalar } from "../../ir/nodes.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { INDEX_NAMES } from "./names.js";

const DEFAULT_NAMES: Readonly<Record<string, string>> = {
  add: "sum",
  sub: "difference",
  mul: "product",
  div: "quotient",
  sqrt: "root",
};

/** How far an index is from its cell's, away from the edges: `m1` for one less, `p2` for two more. */
function findOffsetName(index: Scalar): string | undefined {
  const [own] = index.free;
  const nodes = reachable([index], (node) => node.kind === "operation");
  if (nodes.length > 32 || nodes.some((node) => node.kind === "read" || node.kind === "result")) return undefined;
  const given = nodes
    .filter((node) => node.kind === "parameter")
    .map((node) => [node, node.type === "Bool" ? true : 100_000] as const);
  const offset = Number(new Interpreter(new Map<Node, number | boolean>([...given, [own, 1000]])).scalar(index)) - 1000;
  return Math.abs(offset) > 99 ? undefined : offset === 0 ? "0" : `${offset < 0 ? "m" : "p"}${Math.abs(offset)}`;
}

const offsetNames = new WeakMap<Scalar, string | undefined>();

function offsetName(index: Scalar, axis: number): string | undefined {
  const [own] = index.free;
  if (index.free.length !== 1 || own.kind !== "index" || own.axis !== axis) return undefined;
  if (!offsetNames.has(index)) offsetNames.set(index, findOffsetName(index));
  return offsetNames.get(index);
}

export function nameFor(node: Scalar): string {
  if (node.kind === "read") {
    const offsets = node.indices.map(offsetName);
    const place = offsets.includes(undefined) || offsets.length === 0 ? "at" : offsets.join("_");
    return `${node.array.name ?? "element"}_${place}`;
  }
  const [index] = node.free;
  if (node.type === "Int32" && index?.kind === "index") {
    const offset = offsetName(node, index.axis);
    if (offset && offset !== "0") return `${INDEX_NAMES[index.axis] ?? "index"}_${offset}`;
  }
  if (node.name !== undefined) return node.name;
  if (node.type === "Bool") return "test";
  return isFloatType(node.type) && node.kind === "operation" ? (DEFAULT_NAMES[node.op] ?? "x") : "n";
}
