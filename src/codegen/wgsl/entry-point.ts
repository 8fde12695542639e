/** Prints one shader of a schedule as a WGSL entry point. */
import type { Graph } from "../../ir/graph.js";
import type { ArrayNode, Node, Scalar, ScalarType } from "../../ir/nodes.js";
import type { Arithmetic } from "../../runtime/host/manifest.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { threadRoots, type Shader } from "../../schedule/gpu/form.js";
import { CellPrinter } from "../shared/cell-printer.js";
import { printMarch } from "../shared/loops.js";
import { INDEX_NAMES, Namer } from "../shared/names.js";
import { bare, type Syntax } from "../shared/syntax.js";
import { ShaderMemory } from "./memory.js";
import { mayGuard, stored, wgslSyntax } from "./syntax.js";

/** The names that every entry point declares. */
export const THREAD_NAMES = ["group", "local", "thread"];

/** What the module has declared for an entry point. */
export interface Declared {
  readonly name: string;
  readonly arithmetic: Arithmetic;
  readonly namer: Namer;
  readonly arrays: ReadonlyMap<ArrayNode, string>;
  /** The variable of the uniform block, and the expression for each of its scalars. */
  readonly block: string;
  readonly uniforms: readonly string[];
}

/** `outer` names a uniform. */
function shaderSyntax(shader: Shader, { arithmetic, arrays }: Declared, outer: (node: Scalar) => string): Syntax {
  const scalars = wgslSyntax(arithmetic);
  const memory = new ShaderMemory(shader, arrays);
  const written = (type: ScalarType, value: string): string =>
    shader.storesOutput || !isFloatType(type) ? stored(arithmetic, type, value) : value;
  return {
    ...scalars,
    outer,
    isOuter: (node) => shader.uniforms.has(node),
    operation: (node, operands) => {
      const division = shader.divisions.get(node);
      if (!division) return scalars.operation(node, operands);
      const both = operands.map(bare).join(", ");
      if (division.kind === "wrap") return `once_round(${both}, ${Number(node.op === "mod1")}i)`;
      return `${node.op}_by(${both}, ${outer(division.inverse)})`;
    },
    load: (array, element, read) =>
      read && mayGuard(arithmetic) && shader.arithmeticInputs.has(read)
        ? `operand(${element})`
        : scalars.load(array, element),
    element: (array, indices) => memory.element(array, indices),
    store: (type, element, value) => `${element} = ${written(type, value)};`,
    vectors: {
      at: (array, indices) => memory.vector(array, indices),
      store: (type, vector, values) => `${vector} = vec4(${values.map((it) => written(type, it)).join(", ")});`,
    },
  };
}

function printThread(out: CellPrinter, shader: Shader): void {
  const { stage, thread, threads, origin, march, fill, isActive } = shader;
  out.bind(thread, "thread");
  if (fill) {
    out.stage(fill);
    out.add("workgroupBarrier();");
  }
  out.add(`if (${isActive ? `!${out.text(isActive)}` : `thread >= ${out.text(threads)}`}) { return; }`);
  if (shader.stopsAfterFailure) out.add("if (atomicLoad(&status) != 0u) { return; }");
  origin.forEach((index, axis) => {
    if (axis !== march?.axis) out.bind(out.graph.index(axis), out.snapshot(index, INDEX_NAMES[axis] ?? "index"));
  });
  if (stage.failure) out.add(`report(${bare(out.text(stage.failure))});`);
  if (march) printMarch(out, stage, march, origin[march.axis]);
  else out.stage(stage);
  if (shader.reportsCutOff) out.add("report_cut_off();");
}

export function printEntryPoint(graph: Graph, shader: Shader, declared: Declared): string {
  const { name, block } = declared;
  const namer = new Namer([], declared.namer);
  const names = new Map<Node, string>();
  const start = [`zero = ${block}.zero;`];
  const outer = (node: Scalar): string => {
    if (!names.has(node)) {
      names.set(node, namer.fresh(node.name ?? "value"));
      start.push(`let ${names.get(node)} = ${declared.uniforms[shader.uniforms.get(node) as number]};`);
    }
    return names.get(node) as string;
  };
  const out = new CellPrinter(graph, shaderSyntax(shader, declared, outer), namer, threadRoots(shader));
  printThread(out, shader);
  start.push(`let thread = i32((${block}.first_group + group.x) * ${shader.workgroup}u + local);`);
  return [
    `@compute @workgroup_size(${shader.workgroup})`,
    `fn ${name}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {`,
    `  ${[...start, ...out.lines].join("\n  ")}`,
    "}",
  ].join("\n");
}
