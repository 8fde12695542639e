/** The IR as text, for `--emit ir`: one node a line, each after the nodes that it uses. */
import type { Watch } from "../runtime/host/manifest.js";
import { lineOf, positionOf } from "../diagnostics/source.js";
import { f16 } from "../runtime/numerics/floats.js";
import { isFloatType, type FloatType } from "../runtime/numerics/formats.js";
import { isArray, isInCell, isScalar, reachable, rootsOf } from "./nodes.js";
import type { Check, Compound, Kernel, Node, Scalar, Sequence, Shape, Site } from "./nodes.js";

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

export const INFIX: Readonly<Record<string, readonly [string, number]>> = {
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

/** Numbers nodes in the order in which they are first shown, and prints their definitions. */
export class NodePrinter {
  private readonly names = new Map<Node, string>();

  show(node: Node): string {
    if (node.kind === "index") return `i${node.axis + 1}`;
    if (node.kind === "parameter" || node.kind === "input") return node.name;
    if (node.kind === "constant") {
      if (isFloatType(node.type)) return shortestFloat(node.type, Number(node.value)) + MARKS[node.type];
      return `${node.value}${node.type === "UInt32" ? "u" : ""}`;
    }
    if (!this.names.has(node)) this.names.set(node, `%${node.name ? `${node.name}.` : ""}${this.names.size + 1}`);
    return this.names.get(node) as string;
  }

  list(nodes: readonly Node[]): string {
    return nodes.map((node) => this.show(node)).join(", ");
  }

  sizes(shape: Shape): string {
    return `[${shape.map((size) => showSize(size)).join(", ")}]`;
  }

  /** The node with its type, as in `A: Float32[n]`. */
  typed(node: Node): string {
    const type = isArray(node) ? `: ${node.type}${this.sizes(node.shape)}` : isScalar(node) ? `: ${node.type}` : "";
    return this.show(node) + type;
  }

  check({ domain, failure }: Check): string {
    return `check ${this.sizes(domain)} ${this.show(failure)}`;
  }

  /** The line that defines a node. Constants, parameters and variables have none. */
  line(node: Node): string | undefined {
    const text = this.definition(node);
    return text && `${this.typed(node)} = ${text}${node.span ? `  # line ${lineOf(node.span)}` : ""}`;
  }

  private definition(node: Node): string | undefined {
    if (node.kind === "operation")
      return `${node.op}${node.contract ? ".contract" : node.fallback ? ".fallback" : ""} ${this.list(node.args)}`;
    if (node.kind === "read") return `${this.show(node.array)}[${this.list(node.indices)}]`;
    if (node.kind === "result" || node.kind === "arrayResult") return `${this.show(node.of)}.${node.position + 1}`;
    if (node.kind === "map") return `map ${this.show(node.body)}`;
    if (node.kind === "update") {
      const element = `${this.show(node.base)}[${this.list(node.indices)}]`;
      const order = node.previous ? ` in order after ${this.show(node.previous)}` : "";
      return `update ${element} ${node.adds ? "+=" : "="} ${this.show(node.value)} over ${this.sizes(node.domain)}${order}`;
    }
    return isScalar(node) || isArray(node) ? undefined : this.compound(node);
  }

  private sequence(node: Sequence): string {
    return (
      `(${this.list(node.element)}) for ${this.show(node.counter)} < ${this.show(node.count)} ` +
      `with (${this.list(node.left)}), (${this.list(node.right)}) -> (${this.list(node.combined)})`
    );
  }

  private compound(node: Compound): string {
    const show = (part: Node): string => this.show(part);
    if (node.kind === "branch")
      return `branch ${show(node.condition)} ? (${this.list(node.yes)}) : (${this.list(node.no)})`;
    if (node.kind === "reduce") return `reduce tree ${this.sequence(node)}`;
    if (node.kind === "tally") {
      const seed = node.seed.length > 0 ? ` from (${this.list(node.seed)})` : "";
      return `tally ${show(node.element)} for ${show(node.counter)} < ${show(node.count)}${seed}`;
    }
    if (node.kind === "scan") {
      const seed = node.seed ? ` from (${this.list(node.seed.values)}) if ${show(node.seed.when)}` : "";
      return `scan ${node.order} ${this.sizes(node.lanes)} at [${this.list(node.position)}] ${this.sequence(node)}${seed}`;
    }
    if (node.watch) return `${describeWatch(node.watch)} (${this.list(node.init)}) if ${show(node.condition)}`;
    const parts = [
      `${node.host ? "host " : ""}loop ${show(node.counter)}${node.count ? ` < ${show(node.count)}` : ""}`,
      `while ${show(node.condition)}`,
      ...node.carried.map((variable, k) => `${show(variable)} = ${show(node.init[k])} then ${show(node.next[k])}`),
      ...(node.replay ? [`replay ${this.list(node.replay.carried)} by ${show(node.replay.counter)}`] : []),
      ...node.checks.map((check) => this.check(check)),
      ...node.loops.map((loop) => `run ${show(loop)}`),
    ];
    return parts.join("; ");
  }
}

export function describeWatch(watch: Watch): string {
  if ("kept" in watch) return "keep state";
  return "names" in watch ? `hand over ${watch.names.join(", ")}` : `print ${JSON.stringify(watch.texts.join("…"))}`;
}

export function printKernel(kernel: Kernel): string {
  const out = new NodePrinter();
  const lines = [`kernel ${kernel.name}(${kernel.parameters.map(({ node }) => out.typed(node)).join(", ")})`];
  for (const node of reachable(rootsOf(kernel))) {
    const line = out.line(node);
    if (line) lines.push(`${isInCell(node) ? "    " : "  "}${line}`);
  }
  lines.push(
    ...kernel.checks.map((it) => `  ${out.check(it)}`),
    ...kernel.loops.map((loop) => `  run ${out.show(loop)}`),
  );
  lines.push(`  return ${kernel.outputs.map(({ name, array }) => `${name} = ${out.show(array)}`).join(", ")}`);
  return `${lines.join("\n")}\n`;
}

/** Where a call can fail, as `file:line:column`. */
export function placeName({ span }: Site): string {
  const { line, column } = positionOf(span);
  return `${span.source.name}:${line}:${column}`;
}
