/** Prints shaders: one entry point for each launch of each stage. */
import { lineOf } from "../../diagnostics/source.js";
import type { Graph } from "../../ir/graph.js";
import {
  cellNodes,
  constantCount,
  costOf,
  isCellLoop,
  type ArrayNode,
  type Node,
  type Scalar,
  type ScalarType,
} from "../../ir/nodes.js";
import { showSize } from "../../ir/print.js";
import { arithmeticInputs } from "../../ir/underflow.js";
import { arraysRead } from "../../passes/cells.js";
import { stageRoots, stageTargets } from "../../plan/plan.js";
import { launchRoots, type Launch } from "../../schedule/gpu/launch.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Arithmetic, BindingSpec } from "../../runtime/host/manifest.js";
import { bare, CellPrinter, INDEX_NAMES, type Syntax } from "../shared/cell-printer.js";
import { inverseOfDivisor, wrapsOnce } from "../../schedule/gpu/division.js";
import { isOverride, wgslLibrary } from "./library.js";
import { identifiersIn, type Library } from "../shared/link.js";
import { printMarch } from "../shared/loops.js";
import { commentText, identifier, Namer } from "../shared/names.js";
import { printRoutines, ROUTINE_NAMES } from "../shared/routines.js";
import { ShaderMemory } from "./memory.js";
import { isPacked, mayGuard, stored, storedType, TYPES, wgslSyntax } from "./syntax.js";

export interface EntryPoint {
  readonly name: string;
  readonly bindings: readonly (Omit<BindingSpec, "array"> & { readonly array: ArrayNode | "status" })[];
}

interface Pending {
  readonly entry: EntryPoint;
  readonly launch: Launch;
  readonly arrays: ReadonlyMap<ArrayNode, string>;
  readonly isSeen: boolean;
}

const costly = new WeakMap<Node, boolean>();

function isCostly(node: Node): boolean {
  if (!costly.has(node)) costly.set(node, costOf([node]) >= 6);
  return costly.get(node) as boolean;
}

/** The shaders of one kernel. Entry points are named first, since their variables must not hide one another's bindings. */
export class KernelShaders {
  /** The scalars in the uniform block, after its first two words, each with its fields. */
  readonly uniforms = new Map<Scalar, readonly string[]>();
  private readonly graph: Graph;
  private readonly module: ShaderModule;
  private readonly name: string;
  private readonly workgroup: number;
  private readonly fields = new Namer(["zero", "first_group"]);
  private readonly block: string;
  private readonly declared = new Map<string, string>();
  private readonly declarations: string[] = [];
  private readonly bodies: string[] = [];

  constructor(graph: Graph, module: ShaderModule, name: string, workgroup: number) {
    this.workgroup = workgroup;
    this.graph = graph;
    this.module = module;
    this.name = identifier(name).replace(/\W/g, "") || "kernel";
    this.block = module.namer.fresh(`${this.name}_uniforms`);
  }

  /** `isSeen` says that what it stores may end up in an output, where each NaN must be the one NaN. */
  add(launch: Launch, stageNumber: number, isSeen: boolean): EntryPoint {
    const { stage, fill, vectors } = launch;
    const written = stageTargets(stage);
    const arrays = new Map<ArrayNode, string>();
    for (const block of fill ? stageTargets(fill) : []) {
      const name = this.module.namer.fresh(block.name ?? "block");
      arrays.set(block, name);
      this.declarations.push(
        `var<workgroup> ${name}: array<${storedType(block.type)}, ${constantCount(block.shape)}>;`,
      );
    }
    const bound = [...new Set([...arraysRead(launchRoots(launch)), ...written])].filter((array) => !arrays.has(array));
    const bindings = bound.map((array, k) => {
      const access = written.includes(array) ? ("read_write" as const) : ("read" as const);
      arrays.set(array, this.variableFor(array, k + 2, access, vectors?.arrays.has(array)));
      return { binding: k + 2, array, access };
    });
    const status =
      stage.failure || hasLoops(launch) ? [{ binding: 1, array: "status", access: "read_write" } as const] : [];
    const name = this.module.namer.fresh(
      `${/^[a-z]/i.test(this.name) ? this.name : "kernel"}_${stageNumber}_${launch.part}`,
    );
    const entry = { name, bindings: [...status, ...bindings] };
    this.bodies.push(this.print({ entry, launch, arrays, isSeen }));
    return entry;
  }

  text(): string {
    const type = this.module.namer.fresh(`${this.name}_Uniforms`);
    const fields = [...this.uniforms].flatMap(([{ type }, names]) =>
      names.map((name) => `  ${name}: ${type === "Float64" ? "u32" : storedType(type)},`),
    );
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

  private variableFor(array: ArrayNode, binding: number, access: string, asVectors?: boolean): string {
    const element = isPacked(array) ? "u32" : storedType(array.type);
    const type = asVectors ? `vec4<${element}>` : element;
    const key = `${array.name} ${type} ${binding} ${access}`;
    if (!this.declared.has(key)) {
      const name = this.module.namer.fresh(`${array.name ?? "temporary"}${asVectors ? "_vectors" : ""}`);
      this.declared.set(key, name);
      this.declarations.push(`@group(0) @binding(${binding}) var<storage, ${access}> ${name}: array<${type}>;`);
    }
    return this.declared.get(key) as string;
  }

  private syntax({ launch, arrays, isSeen }: Pending, namer: Namer, preamble: string[]): Syntax {
    const [{ graph }, { arithmetic }] = [this, this.module];
    const [scalars, memory] = [wgslSyntax(arithmetic), new ShaderMemory(graph, launch, arrays)];
    const [hasThreads, names] = [launch.stage.domain.length > 0, new Map<Scalar, string>()];
    const outer = (node: Scalar): string => {
      if (!names.has(node)) {
        names.set(node, namer.fresh(node.name ?? "value"));
        preamble.push(`let ${names.get(node)} = ${this.uniform(node)};`);
      }
      return names.get(node) as string;
    };
    const operands = arithmeticInputs(launchRoots(launch));
    const written = (type: ScalarType, value: string): string =>
      isSeen || !isFloatType(type) ? stored(arithmetic, type, value) : value;
    return {
      ...scalars,
      outer,
      // What is the same in every cell may be as costly as a division, or as a Float64 `exp`.
      isOuter: (node) => node.known !== "device" && hasThreads && (isFloatType(node.type) || isCostly(node)),
      operation: (node, operands) => {
        if (wrapsOnce(node, launch.facts))
          return `once_round(${operands.map(bare).join(", ")}, ${Number(node.op === "mod1")}i)`;
        const inverse = hasThreads && inverseOfDivisor(graph, node);
        if (!inverse) return scalars.operation(node, operands);
        return `${node.op}_by(${operands.map(bare).join(", ")}, ${outer(inverse)})`;
      },
      load: (array, element, read) =>
        read && mayGuard(arithmetic) && operands.has(read) ? `operand(${element})` : scalars.load(array, element),
      element: (array, indices) => memory.element(array, indices),
      store: (type, element, value) => `${element} = ${written(type, value)};`,
      vectors: {
        at: (array, indices) => memory.vector(array, indices),
        store: (type, vector, values) => `${vector} = vec4(${values.map((it) => written(type, it)).join(", ")});`,
      },
    };
  }

  /** The expression for a scalar that the host computes. */
  private uniform(node: Scalar): string {
    const wanted = node.name ?? "value";
    const parts = node.type === "Float64" ? [`${wanted}_low`, `${wanted}_high`] : [wanted];
    const fields = this.uniforms.get(node) ?? parts.map((part) => this.fields.fresh(part));
    this.uniforms.set(node, fields);
    const words = fields.map((field) => `${this.block}.${field}`).join(", ");
    return node.type === "Bool" ? `${words} != 0u` : node.type === "Float64" ? `vec2u(${words})` : words;
  }

  private print(pending: Pending): string {
    const { graph, module, workgroup } = this;
    const { stage, thread, threads, origin, cells, part, march, fill, isActive } = pending.launch;
    const namer = new Namer(["group", "local", "thread"], module.namer);
    const preamble: string[] = [];
    const syntax = this.syntax(pending, namer, preamble);
    const stores = [...stage.stores, ...(fill?.stores ?? [])];
    const addresses = stores.map(({ array, indices }) => graph.offset(array.shape, indices));
    const values = stores.flatMap(({ value, when, lanes = [] }) => [value, when, ...lanes]);
    const roots: Node[] = [
      isActive ?? threads,
      ...origin,
      ...values,
      ...addresses,
      ...stageRoots({ ...stage, stores: [] }),
    ];
    if (march) roots.push(march.count, ...march.next);
    const printer = new CellPrinter(graph, syntax, namer, roots);
    printer.bind(thread, "thread");
    if (fill) {
      printer.stage(fill);
      printer.add("workgroupBarrier();");
    }
    printer.add(`if (${isActive ? `!${printer.text(isActive)}` : `thread >= ${printer.text(threads)}`}) { return; }`);
    // After a failure, the data may be such that a loop would never end.
    if (cellNodes(roots).some((node) => node.kind === "loop" && !node.host && node.condition !== graph.true))
      printer.add("if (atomicLoad(&status) != 0u) { return; }");
    origin.forEach(
      (index, axis) =>
        axis === march?.axis || printer.bind(graph.index(axis), printer.snapshot(index, INDEX_NAMES[axis] ?? "index")),
    );
    if (stage.failure) printer.add(`report(${bare(printer.text(stage.failure))});`);
    if (march) printMarch(printer, stage, march, origin[march.axis]);
    else printer.stage(stage);
    if (hasLoops(pending.launch)) printer.add("report_cut_off();");

    const place = stage.span ? `${commentText(stage.span.source.name)}:${lineOf(stage.span)}: ` : "";
    const what = { cells: "all", interior: "the interior", vectors: "the tiles", rim: "the rim" }[part];
    const over =
      stage.domain.length > 0 ? `${what} of ${stage.domain.map((size) => showSize(size)).join(" × ")}` : "one cell";
    const tile = cells.some((n) => n > 1)
      ? `, ${cells.join(" × ")} cells a thread${part === "vectors" ? ", in vectors" : ""}`
      : "";
    const start = [
      `zero = ${this.block}.zero;`,
      ...preamble,
      `let thread = i32((${this.block}.first_group + group.x) * ${workgroup}u + local);`,
    ];
    return [
      `// ${place}${over}${tile}.`,
      `@compute @workgroup_size(${workgroup})`,
      `fn ${pending.entry.name}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {`,
      ...[...start, ...printer.lines].map((line) => `  ${line}`),
      "}",
    ].join("\n");
  }
}

/** The loops inside single operations take at most 81 trips, so only many of them could spend a driver's budget. */
function hasLoops({ stage }: Launch): boolean {
  const nodes = cellNodes(stageRoots(stage));
  return (
    stage.scan !== undefined ||
    nodes.some(isCellLoop) ||
    nodes.filter((node) => node.kind === "operation" && node.definition.loops).length > 500
  );
}

export class ShaderModule {
  readonly arithmetic: Arithmetic;
  readonly namer: Namer;
  private readonly library: Library;

  constructor(arithmetic: Arithmetic) {
    this.arithmetic = arithmetic;
    this.library = wgslLibrary(arithmetic);
    this.namer = new Namer([...this.library.names, ...ROUTINE_NAMES, "group", "local", "thread"]);
  }

  finish(header: string, kernels: readonly KernelShaders[]): { text: string; overrides: string[] } {
    const entries = kernels.map((kernel) => kernel.text()).join("\n\n");
    const routines = printRoutines(entries, wgslSyntax(this.arithmetic), this.namer, ({ name, result }, parameters) => {
      return `fn ${name}(${parameters.map((parameter) => `${parameter}: ${TYPES[result]}`).join(", ")}) -> ${TYPES[result]}`;
    });
    const code = [entries, ...routines].join("\n\n");
    const used = identifiersIn(code);
    const overrides = this.library
      .neededBy(used)
      .map(({ name }) => name)
      .filter(isOverride);
    return { text: `${header}\n\n${code}\n\n${this.library.textFor(used)}`, overrides };
  }
}
