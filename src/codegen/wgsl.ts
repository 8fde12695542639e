/** Prints shaders: one entry point for each launch of each stage. */
import { lineOf } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import { cellNodes, isCellLoop, isInside, type ArrayNode, type Node, type Scalar } from "../ir/nodes.js";
import { showSize } from "../ir/print.js";
import { arraysRead } from "../passes/cells.js";
import { stageRoots, stageTargets } from "../passes/plan.js";
import type { Launch } from "../passes/tiles.js";
import { isFloatType } from "../runtime/formats.js";
import type { Arithmetic, BindingSpec } from "../runtime/manifest.js";
import { bare, CellPrinter, INDEX_NAMES, type Access, type Syntax } from "./cell-printer.js";
import { wgslLibrary } from "./libraries.js";
import type { Library } from "./link.js";
import { printMarch } from "./loops.js";
import { commentText, identifier, Namer } from "./names.js";
import { printRoutines, ROUTINE_NAMES } from "./routines.js";
import { isPacked, storedType, TYPES, wgslSyntax } from "./wgsl-syntax.js";

export interface EntryPoint {
  readonly name: string;
  readonly bindings: readonly (Omit<BindingSpec, "array"> & { readonly array: ArrayNode | "status" })[];
}

interface Pending {
  readonly entry: EntryPoint;
  readonly launch: Launch;
  readonly arrays: ReadonlyMap<ArrayNode, string>;
}

/** The shaders of one kernel. Entry points are named first, since their variables must not hide one another's bindings. */
export class KernelShaders {
  /** The scalars in the uniform block, after its first two words, each with its fields. */
  readonly uniforms = new Map<Scalar, readonly string[]>();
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
    const [roots, written] = [[...stageRoots(stage), ...(launch.march?.next ?? [])], stageTargets(stage)];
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

  private variableFor(array: ArrayNode, binding: number, access: string): string {
    const type = isPacked(array) ? "u32" : storedType(array.type);
    const key = `${array.name} ${type} ${binding} ${access}`;
    if (!this.declared.has(key)) {
      const name = this.module.namer.fresh(array.name ?? "temporary");
      this.declared.set(key, name);
      this.declarations.push(`@group(0) @binding(${binding}) var<storage, ${access}> ${name}: array<${type}>;`);
    }
    return this.declared.get(key) as string;
  }

  private syntax({ launch, arrays }: Pending, namer: Namer, preamble: string[]): Syntax {
    const { graph } = this;
    const accesses = new Map<string, Access>();
    const element = (array: ArrayNode, indices: readonly Scalar[]): Access => {
      const name = arrays.get(array) as string;
      const offset = graph.offset(array.shape, indices);
      // An arm that is not taken may read out of range, and WGSL may end an invocation that does.
      const isSafe = launch.facts.proves(graph, isInside(graph, array.shape, indices));
      const word = (at: string): string =>
        `${name}[${isSafe ? at : `min(bitcast<u32>(${at}), arrayLength(&${name}) - 1u)`}]`;
      if (!isPacked(array)) return { operands: [offset], text: ([at]) => word(bare(at)) };
      return { operands: [offset, offset], text: ([at]) => `half_in(${word(`${at} >> 1u`)}, ${bare(at)})` };
    };
    return {
      ...wgslSyntax(this.module.arithmetic),
      // A float that is the same in every cell may be as costly as a Float64 `exp`.
      isOuter: ({ type, known }) => isFloatType(type) && known !== "device" && launch.stage.domain.length > 0,
      outer: (node) => {
        const wanted = node.name ?? "value";
        const parts = node.type === "Float64" ? [`${wanted}_low`, `${wanted}_high`] : [wanted];
        if (!this.uniforms.has(node))
          this.uniforms.set(
            node,
            parts.map((part) => this.fields.fresh(part)),
          );
        const name = namer.fresh(wanted);
        const words = this.uniforms
          .get(node)
          ?.map((field) => `${this.block}.${field}`)
          .join(", ");
        const value = node.type === "Bool" ? `${words} != 0u` : node.type === "Float64" ? `vec2u(${words})` : words;
        preamble.push(`let ${name} = ${value};`);
        return name;
      },
      element: (array, indices) => {
        const key = [array, ...indices].map(({ id }) => id).join();
        if (!accesses.has(key)) accesses.set(key, element(array, indices));
        return accesses.get(key) as Access;
      },
    };
  }

  private print(pending: Pending): string {
    const { graph, module } = this;
    const { stage, thread, threads, origin, cells, part, march } = pending.launch;
    const namer = new Namer(["group", "local", "thread"], module.namer);
    const preamble: string[] = [];
    const syntax = this.syntax(pending, namer, preamble);
    const addresses = stage.stores.flatMap(({ array, indices }) => syntax.element(array, indices).operands);
    const values = stage.stores.flatMap(({ value, when }) => [value, when]);
    const roots: Node[] = [threads, ...origin, ...values, ...addresses, ...stageRoots({ ...stage, stores: [] })];
    if (march) roots.push(march.count, ...march.next);
    const printer = new CellPrinter(graph, syntax, namer, roots);
    printer.bind(thread, "thread");
    printer.add(`if (thread >= ${printer.text(threads)}) { return; }`);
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
  readonly workgroup: number;
  readonly namer: Namer;
  private readonly library: Library;

  constructor(arithmetic: Arithmetic, workgroup: number) {
    this.arithmetic = arithmetic;
    this.workgroup = workgroup;
    this.library = wgslLibrary(arithmetic);
    this.namer = new Namer([...this.library.names, ...ROUTINE_NAMES, "group", "local", "thread"]);
  }

  finish(header: string, kernels: readonly KernelShaders[]): { text: string; overrides: string[] } {
    const entries = kernels.map((kernel) => kernel.text()).join("\n\n");
    const routines = printRoutines(entries, wgslSyntax(this.arithmetic), this.namer, ({ name, result }, parameters) => {
      return `fn ${name}(${parameters.map((parameter) => `${parameter}: ${TYPES[result]}`).join(", ")}) -> ${TYPES[result]}`;
    });
    const code = [entries, ...routines].join("\n\n");
    const overrides = this.library.neededBy(code).filter((name) => /^(native|integer)_/.test(name));
    return { text: `${header}\n\n${code}\n\n${this.library.textFor(code)}`, overrides };
  }
}
