/** Prints one shader of a schedule as a WGSL entry point. */
import { splitFailure } from "../../ir/failures.js";
import type { Graph } from "../../ir/graph.js";
import type { ArrayNode, Node, Scalar, ScalarType } from "../../ir/nodes.js";
import type { Arithmetic } from "../../runtime/host/manifest.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { FirstPass } from "../../schedule/gpu/first-pass.js";
import { threadRoots, type Shader } from "../../schedule/gpu/form.js";
import { CellPrinter } from "../shared/cell-printer.js";
import { printMarch } from "../shared/loops.js";
import { INDEX_NAMES, Namer } from "../shared/names.js";
import { bare, type Syntax } from "../shared/syntax.js";
import { firstPassSyntax } from "./first-pass.js";
import { ShaderMemory } from "./memory.js";
import { printDrain, printPhase } from "./phases.js";
import { mayGuard, stored, wgslSyntax } from "./syntax.js";

/** The names that every entry point declares. */
export const THREAD_NAMES = ["group", "local", "thread"];

/** What the module has declared for an entry point. */
export interface Declared {
  readonly name: string;
  /** For the function that holds its cells' code, if it has a first pass. */
  readonly cellsName?: string;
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
    operation: (node, operands, share) => {
      const division = shader.divisions.get(node);
      if (!division) return scalars.operation(node, operands, share);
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

/** Prints the statements of one function, after those that fetch the uniforms which they use. */
function printBody(
  shader: Shader,
  graph: Graph,
  declared: Declared,
  pass: FirstPass | undefined,
  print: (out: CellPrinter) => void,
): string[] {
  const namer = new Namer([], declared.namer);
  const names = new Map<Node, string>();
  const fetches: string[] = [];
  const outer = (node: Scalar): string => {
    if (!names.has(node)) {
      names.set(node, namer.fresh(node.name ?? "value"));
      fetches.push(`let ${names.get(node)} = ${declared.uniforms[shader.uniforms.get(node) as number]};`);
    }
    return names.get(node) as string;
  };
  const plain = shaderSyntax(shader, declared, outer);
  const syntax = pass ? firstPassSyntax(plain, pass, shader.arithmeticInputs, shader.phases !== undefined) : plain;
  const out = new CellPrinter(graph, syntax, namer, threadRoots(shader));
  out.bind(shader.thread, "thread");
  print(out);
  return [...fetches, ...out.lines];
}

/** What a thread does before it reaches its cells. */
function printStart(out: CellPrinter, { threads, fill, isActive, stopsAfterFailure }: Shader): void {
  if (fill) {
    out.stage(fill);
    out.add("workgroupBarrier();");
  }
  out.add(`if (${isActive ? `!${out.text(isActive)}` : `thread >= ${out.text(threads)}`}) { return; }`);
  if (stopsAfterFailure) out.add("if (atomicLoad(&status[0]) != 0u) { return; }");
}

function printFailure(out: CellPrinter, failure: Scalar): void {
  const { doubts } = out.syntax;
  const { number, details } = splitFailure(out.graph, failure);
  const text = (node: Scalar, name: string): string => (doubts ? out.snapshot(node, name) : bare(out.text(node)));
  const report = `report(${text(number, "failure")})`;
  const notes = [...details].map(([position, word]) => `report_detail(${position}u, ${text(word, "detail")});`);
  out.add(...(doubts ? [doubts.stop] : []), notes.length > 0 ? `if ${report} { ${notes.join(" ")} }` : `${report};`);
}

function printCells(out: CellPrinter, { stage, origin, march, phases = [], drain, reportsCutOff }: Shader): void {
  origin.forEach((index, axis) => {
    if (axis !== march?.axis) out.bind(out.graph.index(axis), out.snapshot(index, INDEX_NAMES[axis] ?? "index"));
  });
  for (const phase of phases) printPhase(out, phase);
  if (stage.failure) printFailure(out, stage.failure);
  if (march) printMarch(out, stage, march, origin[march.axis]);
  else if (drain) printDrain(out, stage, drain);
  else out.stage(stage);
  if (reportsCutOff) out.add("report_cut_off();");
}

const printFunction = (head: string, lines: readonly string[]): string => `${head} {\n  ${lines.join("\n  ")}\n}`;

/** With a first pass, the code for the cells is a function of its own. No blank line comes before it: see `Pipelines`. */
export function printEntryPoint(graph: Graph, shader: Shader, declared: Declared): string {
  const { name, cellsName, block } = declared;
  const { firstPass, workgroup, phases } = shader;
  const main = printBody(shader, graph, declared, undefined, (out) => {
    out.add(`let thread = i32((${block}.first_group + group.x) * ${workgroup}u + local);`);
    if (!phases) printStart(out, shader);
    if (!firstPass) return printCells(out, shader);
    const wanted = firstPass.operations.map((operation) => `fused_${operation}`).join(" | ");
    const call = `${cellsName}(thread);`;
    const stands = phases ? "workgroup_end_first_pass(local)" : "end_first_pass()";
    out.add(`if ${wanted} { first_pass = true; ${call} if ${stands} { return; } }`);
    // A driver that saw the same thread twice would keep the first pass's loads and addresses in registers for the second.
    out.add(`${cellsName}(thread | i32(zero));`);
  });
  const builtins = "@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32";
  const entry = printFunction(`@compute @workgroup_size(${workgroup})\nfn ${name}(${builtins})`, [
    `zero = ${block}.zero;`,
    ...main,
  ]);
  if (!firstPass) return entry;
  const cells = printBody(shader, graph, declared, firstPass, (out) => printCells(out, shader));
  return `${entry}\n${printFunction(`fn ${cellsName}(thread: i32)`, cells)}`;
}
