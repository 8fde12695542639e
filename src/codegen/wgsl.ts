/** Prints shaders: one entry point for each launch of each stage. */
import { lineOf } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import { cellNodes, type ArrayNode, type Constant, type Node, type Scalar, type ScalarType } from "../ir/nodes.js";
import { shortestFloat32, showSize } from "../ir/print.js";
import { arraysRead, isCellLoop } from "../passes/cells.js";
import { stageRoots, stageTargets } from "../passes/plan.js";
import { isInside } from "../passes/stages.js";
import type { Launch } from "../passes/tiles.js";
import type { Arithmetic, BindingSpec } from "../runtime/manifest.js";
import { bits_f32 } from "../runtime/scalar.js";
import { bare, CellPrinter, fillTemplate, INDEX_NAMES, type Access, type Syntax } from "./cell-printer.js";
import { EXACT_WGSL, RELAXED_WGSL } from "./libraries.js";
import type { Library } from "./link.js";
import { commentText, identifier, Namer } from "./names.js";

const TYPES: Readonly<Record<ScalarType, string>> = { Float32: "Float32", Int32: "i32", UInt32: "u32", Bool: "bool" };

const storedType = (type: ScalarType): string => (type === "Bool" ? "u32" : TYPES[type]);

export interface EntryPoint {
  readonly name: string;
  readonly bindings: readonly (Omit<BindingSpec, "array"> & { readonly array: ArrayNode | "status" })[];
}

interface Pending {
  readonly entry: EntryPoint;
  readonly launch: Launch;
  readonly arrays: ReadonlyMap<ArrayNode, string>;
}

function constantText({ type, value }: Constant, relaxed: boolean): string {
  if (type === "Bool") return String(value);
  if (type === "UInt32") return Number(value) > 0xffff ? `0x${value.toString(16)}u` : `${value}u`;
  if (type === "Int32")
    return value === -(2 ** 31) ? "i32(-2147483648)" : Number(value) < 0 ? `(${value}i)` : `${value}i`;
  const shown = shortestFloat32(Number(value));
  if (relaxed && Math.abs(Number(value)) < 1e38) return `(${/[.e]/.test(shown) ? shown : `${shown}.0`}f)`;
  return `literal(0x${bits_f32(Number(value)).toString(16).padStart(8, "0")}u /* ${shown} */)`;
}

/** The shaders of one kernel. Entry points are named first, since their variables must not hide one another's bindings. */
export class KernelShaders {
  /** The scalars in the uniform block, after its first two words. */
  readonly uniforms = new Map<Scalar, string>();
  private readonly graph: Graph;
  private readonly module: ShaderModule;
  private readonly name: string;
  private readonly fields = new Namer(["zero", "first_group"]);
  private readonly block: string;
  private readonly declared = new Map<string, string>();
  private readonly declarations: string[] = [];
  private readonly bodies: string[] = [];

  constructor(graph: Graph, module: ShaderModule, name: string) {
    this.graph = graph;
    this.module = module;
    this.name = identifier(name).replace(/\W/g, "") || "kernel";
    this.block = module.namer.fresh(`${this.name}_uniforms`);
  }

  add(launch: Launch, stageNumber: number): EntryPoint {
    const { stage } = launch;
    const [roots, written] = [stageRoots(stage), stageTargets(stage)];
    const arrays = new Map<ArrayNode, string>();
    const bindings = [...new Set([...arraysRead(roots), ...written])].map((array, k) => {
      const access = written.includes(array) ? ("read_write" as const) : ("read" as const);
      arrays.set(array, this.variableFor(array, k + 2, access));
      return { binding: k + 2, array, access };
    });
    const status =
      stage.failure || hasLoops(launch) ? [{ binding: 1, array: "status", access: "read_write" } as const] : [];
    const name = this.module.namer.fresh(
      `${/^[a-z]/i.test(this.name) ? this.name : "kernel"}_${stageNumber}_${launch.part}`,
    );
    const entry = { name, bindings: [...status, ...bindings] };
    this.bodies.push(this.print({ entry, launch, arrays }));
    return entry;
  }

  text(): string {
    const type = this.module.namer.fresh(`${this.name}_Uniforms`);
    const fields = [...this.uniforms].map(([node, name]) => `  ${name}: ${storedType(node.type)},`);
    const head = [
      `struct ${type} {`,
      "  zero: u32,",
      "  first_group: u32,",
      ...fields,
      "}",
      `@group(0) @binding(0) var<uniform> ${this.block}: ${type};`,
    ];
    return [[...head, ...this.declarations].join("\n"), ...this.bodies].join("\n\n");
  }

  private variableFor(array: ArrayNode, binding: number, access: string): string {
    const key = `${array.name} ${array.type} ${binding} ${access}`;
    if (!this.declared.has(key)) {
      const name = this.module.namer.fresh(array.name ?? "temporary");
      this.declared.set(key, name);
      this.declarations.push(
        `@group(0) @binding(${binding}) var<storage, ${access}> ${name}: array<${storedType(array.type)}>;`,
      );
    }
    return this.declared.get(key) as string;
  }

  private syntax({ launch, arrays }: Pending, namer: Namer, preamble: string[]): Syntax {
    const { graph } = this;
    const relaxed = this.module.arithmetic === "relaxed";
    const accesses = new Map<string, Access>();
    const element = (array: ArrayNode, indices: readonly Scalar[]): Access => {
      const name = arrays.get(array) as string;
      const offset = graph.offset(array.shape, indices);
      // An arm that is not taken may read out of range, and WGSL may end an invocation that does.
      if (launch.facts.proves(graph, isInside(graph, array.shape, indices)))
        return { operands: [offset], text: ([at]) => `${name}[${bare(at)}]` };
      return {
        operands: [offset],
        text: ([at]) => `${name}[min(bitcast<u32>(${bare(at)}), arrayLength(&${name}) - 1u)]`,
      };
    };
    return {
      counter: "var",
      lazyArms: false,
      constant: (node) => constantText(node, relaxed),
      operation: ({ definition }, operands) => {
        const template = (relaxed && definition.relaxed) || definition.wgsl;
        if (template?.startsWith("(")) return fillTemplate(template, operands);
        return template
          ? fillTemplate(template, operands.map(bare))
          : `${definition.name}(${operands.map(bare).join(", ")})`;
      },
      outer: (node) => {
        if (!this.uniforms.has(node)) this.uniforms.set(node, this.fields.fresh(node.name ?? "value"));
        const [name, field] = [namer.fresh(node.name ?? "value"), `${this.block}.${this.uniforms.get(node)}`];
        preamble.push(`let ${name} = ${node.type === "Bool" ? `${field} != 0u` : field};`);
        return name;
      },
      element: (array, indices) => {
        const key = [array, ...indices].map(({ id }) => id).join();
        if (!accesses.has(key)) accesses.set(key, element(array, indices));
        return accesses.get(key) as Access;
      },
      load: ({ kind, type }, at) =>
        type === "Bool" ? `(${at} != 0u)` : type === "Float32" && kind === "input" && !relaxed ? `flushed(${at})` : at,
      store: (type, at, value) =>
        `${at} = ${type === "Bool" ? `u32(${value})` : type === "Float32" && !relaxed ? `bits_f32(${value})` : value};`,
      declare: (name, _, value, mutable) => `${mutable ? "var" : "let"} ${name} = ${value};`,
      stack: (name, type, length) => `var ${name}: array<${TYPES[type]}, ${length}>;`,
    };
  }

  private print(pending: Pending): string {
    const { graph, module } = this;
    const { stage, thread, threads, origin, cells, part } = pending.launch;
    const namer = new Namer(["group", "local", "thread"], module.namer);
    const preamble: string[] = [];
    const syntax = this.syntax(pending, namer, preamble);
    const addresses = stage.stores.flatMap(({ array, indices }) => syntax.element(array, indices).operands);
    const values = stage.stores.flatMap(({ value, when }) => [value, when]);
    const roots: Node[] = [threads, ...origin, ...values, ...addresses, ...stageRoots({ ...stage, stores: [] })];
    const printer = new CellPrinter(graph, syntax, namer, roots);
    printer.bind(thread, "thread");
    printer.add(`if (thread >= ${printer.text(threads)}) { return; }`);
    // After a failure, the data may be such that a loop would never end.
    if (cellNodes(roots).some((node) => node.kind === "loop" && !node.host && node.condition !== graph.true))
      printer.add("if (atomicLoad(&status) != 0u) { return; }");
    origin.forEach((index, axis) =>
      printer.bind(graph.index(axis), printer.snapshot(index, INDEX_NAMES[axis] ?? "index")),
    );
    if (stage.failure) printer.add(`report(${bare(printer.text(stage.failure))});`);
    printer.stage(stage);
    if (hasLoops(pending.launch)) printer.add("report_cut_off();");

    const place = stage.span ? `${commentText(stage.span.source.name)}:${lineOf(stage.span)}: ` : "";
    const what = { cells: "all", interior: "the interior", rim: "the rim" }[part];
    const over =
      stage.domain.length > 0 ? `${what} of ${stage.domain.map((size) => showSize(size)).join(" × ")}` : "one cell";
    const tile = cells.some((n) => n > 1) ? `, ${cells.join(" × ")} cells a thread` : "";
    const start = [
      `zero = ${this.block}.zero;`,
      ...preamble,
      `let thread = i32((${this.block}.first_group + group.x) * ${module.workgroup}u + local);`,
    ];
    return [
      `// ${place}${over}${tile}.`,
      `@compute @workgroup_size(${module.workgroup})`,
      `fn ${pending.entry.name}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {`,
      ...[...start, ...printer.lines].map((line) => `  ${line}`),
      "}",
    ].join("\n");
  }
}

/** The loops inside single operations take at most 32 trips, so only many of them could spend a driver's budget. */
function hasLoops({ stage }: Launch): boolean {
  const nodes = cellNodes(stageRoots(stage));
  return (
    stage.scan !== undefined ||
    nodes.some(isCellLoop) ||
    nodes.filter((node) => node.kind === "operation" && node.definition.loops).length > 1000
  );
}

export class ShaderModule {
  readonly arithmetic: Arithmetic;
  readonly workgroup: number;
  readonly namer: Namer;
  private readonly library: Library;

  constructor(arithmetic: Arithmetic, workgroup: number) {
    this.arithmetic = arithmetic;
    this.workgroup = workgroup;
    this.library = arithmetic === "relaxed" ? RELAXED_WGSL : EXACT_WGSL;
    this.namer = new Namer([...this.library.names, "group", "local", "thread"]);
  }

  finish(header: string, kernels: readonly KernelShaders[]): { text: string; overrides: string[] } {
    const code = kernels.map((kernel) => kernel.text()).join("\n\n");
    const overrides = this.library.neededBy(code).filter((name) => name.startsWith("native_"));
    return { text: `${header}\n\n${code}\n\n${this.library.textFor(code)}`, overrides };
  }
}
