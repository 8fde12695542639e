/** The IR as text, for `--emit ir`: one node a line, each after the nodes that it uses. */
import { lineOf } from "../diagnostics/source.js";
import { f16 } from "../runtime/numerics/floats.js";
import { isFloatType, type FloatType } from "../runtime/numerics/formats.js";
import { isArray, isInCell, isScalar, reachable, rootsOf } from "./nodes.js";
import type { Check, Compound, Kernel, Node, Scalar, Sequence, Shape } from "./nodes.js";

export function showConstant(value: number | boolean): string {
  return Object.is(value, -0) ? "-0" : String(value);
}

/** The fewest digits that round to this value in its type. */
export function shortestFloat(type: FloatType, value: number): string {
  for (let digits = 1; digits <= 9 && value !== 0 && type !== "Float64"; digits++) {
    const short = Number(value.toPrecision(digits));
    if ((type === "Float16" ? f16(short) : Math.fround(short)) === value) return String(short);
  }
  return showConstant(value);
}

const MARKS = { Float16: "h", Float32: "f", Float64: "d" } as const;

const INFIX: Readonly<Record<string, readonly [string, number]>> = {
  add: ["+", 1],
  sub: ["-", 1],
  mul: ["*", 2],
  div: ["÷", 2],
};

/** A size as a person would write it. */
export function showSize(size: Scalar, precedence: number = 0, depth: number = 0): string {
  if (size.kind === "constant") return showConstant(size.value);
  if (size.kind !== "operation" || depth > 6) return size.name ?? "…";
  const [sign, own] = INFIX[size.op] ?? [];
  if (!sign) return `${size.op}(${size.args.map((arg) => showSize(arg, 0, depth + 1)).join(", ")})`;
  const text = `${showSize(size.args[0], own, depth + 1)} ${sign} ${showSize(size.args[1], own + 1, depth + 1)}`;
  return own < precedence ? `(${text})` : text;
}

export function printKernel(kernel: Kernel): string {
  const names = new Map<Node, string>();
  const show = (node: Node): string => {
    if (node.kind === "index") return `i${node.axis + 1}`;
    if (node.kind === "parameter" || node.kind === "input") return node.name;
    if (node.kind === "constant") {
      if (isFloatType(node.type)) return shortestFloat(node.type, Number(node.value)) + MARKS[node.type];
      return `${node.value}${node.type === "UInt32" ? "u" : ""}`;
    }
    if (!names.has(node)) names.set(node, `%${node.name ? `${node.name}.` : ""}${names.size + 1}`);
    return names.get(node) as string;
  };
  const list = (nodes: readonly Node[]): string => nodes.map(show).join(", ");
  const sizes = (shape: Shape): string => `[${shape.map((size) => showSize(size)).join(", ")}]`;
  const check = ({ domain, failure }: Check): string => `check ${sizes(domain)} ${show(failure)}`;
  const sequence = (node: Sequence): string =>
    `(${list(node.element)}) for ${show(node.counter)} < ${show(node.count)} ` +
    `with (${list(node.left)}), (${list(node.right)}) -> (${list(node.combined)})`;

  const compound = (node: Compound): string => {
    if (node.kind === "branch") return `branch ${show(node.condition)} ? (${list(node.yes)}) : (${list(node.no)})`;
    if (node.kind === "reduce") return `reduce tree ${sequence(node)}`;
    if (node.kind === "tally") {
      const seed = node.seed.length > 0 ? ` from (${list(node.seed)})` : "";
      return `tally ${show(node.element)} for ${show(node.counter)} < ${show(node.count)}${seed}`;
    }
    if (node.kind === "scan") {
      const seed = node.seed ? ` from (${list(node.seed.values)}) if ${show(node.seed.when)}` : "";
      return `scan ${node.order} ${sizes(node.lanes)} at [${list(node.position)}] ${sequence(node)}${seed}`;
    }
    const parts = [
      `${node.host ? "host " : ""}loop ${show(node.counter)}${node.count ? ` < ${show(node.count)}` : ""}`,
      `while ${show(node.condition)}`,
      ...node.carried.map((variable, k) => `${show(variable)} = ${show(node.init[k])} then ${show(node.next[k])}`),
      ...(node.replay ? [`replay ${list(node.replay.carried)} by ${show(node.replay.counter)}`] : []),
      ...node.checks.map(check),
      ...node.loops.map((loop) => `run ${show(loop)}`),
    ];
    return parts.join("; ");
  };
  const definition = (node: Node): string | undefined => {
    if (node.kind === "operation") return `${node.op}${node.contract ? ".contract" : ""} ${list(node.args)}`;
    if (node.kind === "read") return `${show(node.array)}[${list(node.indices)}]`;
    if (node.kind === "result" || node.kind === "arrayResult") return `${show(node.of)}.${node.position + 1}`;
    if (node.kind === "map") return `map ${show(node.body)}`;
    if (node.kind === "update") {
      return `update ${show(node.base)}[${list(node.indices)}] ${node.adds ? "+=" : "="} ${show(node.value)} over ${sizes(node.domain)}`;
    }
    return isScalar(node) || isArray(node) ? undefined : compound(node);
  };
  const typeOf = (node: Node): string =>
    isArray(node) ? `: ${node.type}${sizes(node.shape)}` : isScalar(node) ? `: ${node.type}` : "";

  const parameters = kernel.parameters.map(({ node }) => `${node.name}${typeOf(node)}`);
  const lines = [`kernel ${kernel.name}(${parameters.join(", ")})`];
  for (const node of reachable(rootsOf(kernel))) {
    const text = definition(node);
    const place = node.span ? `  # line ${lineOf(node.span)}` : "";
    if (text) lines.push(`${isInCell(node) ? "    " : "  "}${show(node)}${typeOf(node)} = ${text}${place}`);
  }
  lines.push(...kernel.checks.map((it) => `  ${check(it)}`), ...kernel.loops.map((loop) => `  run ${show(loop)}`));
  lines.push(`  return ${kernel.outputs.map(({ name, array }) => `${name} = ${show(array)}`).join(", ")}`);
  return `${lines.join("\n")}\n`;
}
