/** Prints a procedure as C: its arguments, a function for each of its row loops, and one that takes a range of rows. */
import type { Graph } from "../../ir/graph.js";
import { constantOf, isArray, type ArrayNode, type Node, type Scalar } from "../../ir/nodes.js";
import type { Procedure } from "../../schedule/form.js";
import { flatOffset, rowBuffers, type RowLoop, type Sweep } from "../../schedule/native/form.js";
import { CellPrinter } from "../shared/cell-printer.js";
import { INDEX_NAMES, Namer, placesComment } from "../shared/names.js";
import { bare, type Access, type Syntax } from "../shared/syntax.js";
import { cComment } from "./names.js";
import { pairwiseSyntax } from "./pairwise.js";
import { printRowLoop } from "./row-loop.js";
import { constantText, cSyntax, elementType, TYPES, withOneNaN } from "./syntax.js";

/** The names at the top level of the file that belong to one procedure. */
export interface SweepNames {
  readonly sweep: string;
  readonly argumentsType: string;
  readonly loops: readonly string[];
}

export const printFunction = (head: string, lines: readonly string[]): string =>
  [`${head} {`, ...lines.map((line) => line && `  ${line}`), "}"].join("\n");

class SweepPrinter {
  private readonly graph: Graph;
  private readonly procedure: Procedure<Sweep>;
  private readonly sweep: Sweep;
  private readonly own: SweepNames;
  private readonly namer: Namer;
  private readonly names = new Map<Node, string>();
  /** By axis. */
  private readonly indices: readonly string[];

  constructor(graph: Graph, procedure: Procedure<Sweep>, own: SweepNames, outer: Namer) {
    this.graph = graph;
    this.procedure = procedure;
    this.sweep = procedure.parts[0];
    this.own = own;
    this.namer = new Namer([], outer);
    this.indices = procedure.domain.map((_, axis) => this.namer.fresh(INDEX_NAMES[axis] ?? "index"));
    for (const node of [...procedure.arrays, ...procedure.scalars])
      this.names.set(node, this.namer.fresh(node.name ?? (isArray(node) ? "temporary" : "value")));
  }

  print(): string {
    const { arrays, scalars, spans } = this.procedure;
    const fields = [...arrays, ...scalars].map((node) => `  ${this.declaration(node)};`);
    if (this.sweep.polls) fields.push("  call_state *state;");
    const places = placesComment(spans);
    return [
      [
        ...(places ? [`/* ${cComment(places)} */`] : []),
        "typedef struct {",
        ...(fields.length > 0 ? fields : ["  char nothing;"]),
        `} ${this.own.argumentsType};`,
      ].join("\n"),
      ...this.sweep.loops.map((loop, k) => this.rowLoop(loop, this.own.loops[k])),
      this.rows(),
    ].join("\n\n");
  }

  private declaration(node: ArrayNode | Scalar): string {
    if (!isArray(node)) return `${TYPES[node.type]} ${this.names.get(node)}`;
    return `${this.procedure.written.includes(node) ? "" : "const "}${elementType(node.type)} *${this.names.get(node)}`;
  }

  /** `start` gets a statement for each argument and Float32 constant that the code turns out to use. */
  private syntax(loop: RowLoop, namer: Namer, start: string[]): Syntax {
    const { hardwareFlushes, cleansNaNs } = this.sweep;
    const plain = cSyntax(hardwareFlushes);
    const declared = new Map<Node, string>();
    const once = (node: Node, name: () => string, statement: (name: string) => string): string => {
      if (!declared.has(node)) start.push(statement(declared.set(node, name()).get(node) as string));
      return declared.get(node) as string;
    };
    const outer = (node: ArrayNode | Scalar): string =>
      once(
        node,
        () => this.names.get(node) as string,
        (name) => `${this.declaration(node)} = given->${name};`,
      );
    const buffer = (array: ArrayNode): string =>
      once(
        array,
        () => namer.fresh(array.name ?? "shared"),
        (name) => `${elementType(array.type)} ${name}[${constantOf(array.shape[0])}];`,
      );
    const pairwise = pairwiseSyntax(loop.pairwise, namer, this.names, outer);
    const element = (array: ArrayNode, given: readonly Scalar[]): Access => {
      if (rowBuffers(loop).includes(array))
        return { operands: given, text: ([at]) => `${buffer(array)}[${at} - start]` };
      const inRun = pairwise.element(array, given);
      if (inRun) return inRun;
      const clamps = loop.clamps.find("", [array, ...given]) as readonly boolean[];
      const flat = flatOffset(this.graph, array, given);
      const indices = flat ? [flat] : given;
      const sizes = array.shape.filter((_, axis) => axis < indices.length - 1 || clamps[flat ? 0 : axis]);
      const text = (operands: readonly string[]): string => {
        const size = (axis: number): string =>
          flat ? `capped_count((int64_t)${operands.slice(1).join(" * ")})` : operands[indices.length + axis];
        const at = indices.map((_, axis) =>
          clamps[axis] ? `clamped_index(${bare(operands[axis])}, ${bare(size(axis))})` : operands[axis],
        );
        const offset = at.reduceRight(
          (later, index, axis) =>
            later ? `${index} + (int64_t)${size(axis)} * ${axis < at.length - 2 ? `(${later})` : later}` : index,
          "",
        );
        return `${outer(array)}[${bare(offset) || "0"}]`;
      };
      return { operands: [...indices, ...sizes], text };
    };
    return {
      ...plain,
      outer,
      element,
      lazyArms: loop.lazyArms ?? false,
      tree: pairwise.tree,
      constant: (node) =>
        node.type === "Float32" && node.value !== 0 && Number.isFinite(node.value)
          ? once(
              node,
              () => namer.fresh("constant"),
              (name) => `const float ${name} = opaque_f32(${bare(constantText(node))});`,
            )
          : plain.constant(node),
      load: (array, at, read) =>
        hardwareFlushes && read && loop.arithmeticInputs.has(read) ? `operand_f32(${at})` : plain.load(array, at),
      store: (type, at, value) => `${at} = ${cleansNaNs ? withOneNaN(type, value) : value};`,
    };
  }

  private rowLoop(loop: RowLoop, name: string): string {
    const { graph, sweep, indices, names } = this;
    const namer = new Namer([], this.namer);
    const trips = sweep.polls && namer.fresh("trips");
    const start = trips ? ["if (given->state->is_aborted) return 0;", `uint32_t ${trips} = 0;`] : [];
    const poll = trips
      ? `if (++${trips} % TRIPS_PER_POLL == 0 && is_asked_to_stop(given->state)) return 0;`
      : undefined;
    const lines = printRowLoop({ graph, sweep, indices, names }, loop, namer, {
      ...this.syntax(loop, namer, start),
      poll,
    });
    const parameters = ["first", "end", ...sweep.axes.slice(1).map((axis) => indices[axis])].map(
      (it) => `int32_t ${it}`,
    );
    const head = `NEVER_INLINE int32_t ${name}(const ${this.own.argumentsType} *given, bool streams, ${parameters.join(", ")})`;
    return printFunction(head, [...start, ...lines, "return 0;"]);
  }

  private rows(): string {
    const { graph, indices, own } = this;
    const { domain } = this.procedure;
    const { axes, divided, margins, loops } = this.sweep;
    const [inner, ...outer] = axes;
    const namer = new Namer([], this.namer);
    const start = [`const ${own.argumentsType} *given = call;`];
    const out = new CellPrinter(graph, this.syntax(loops[0], namer, start), namer, [...domain, ...domain]);
    const sizes = domain.map((size, axis) =>
      axes.includes(axis) && (axis !== divided || loops.length > 1) ? out.text(size) : "",
    );
    const range = (axis?: number): string[] => (axis === divided ? ["first", "end"] : ["0", sizes[axis as number]]);
    const [from, to] = range(inner);
    const row = indices[outer[0]];
    const run = (loop: number, first: string, end: string, at: string = row): string => {
      const given = ["given", "streams", first, end, ...outer.map((axis, k) => (k === 0 ? at : indices[axis]))];
      const call = `${own.loops[loop]}(${given.join(", ")})`;
      return loops[0].stage.failure ? `if ((failure = ${call})) return failure;` : `${call};`;
    };
    const before = (axis: number): string =>
      margins[axis][1] > 0 ? `${sizes[axis]} - ${margins[axis][1]}` : sizes[axis];
    const [left, right] = ["left", "right"].map((it) => namer.fresh(it));
    const withInterior = (): void => {
      const edges = (at?: string): string[] => [
        ...(margins[inner][0] > 0 ? [run(0, from, left, at)] : []),
        ...(margins[inner][1] > 0 ? [run(0, right, to, at)] : []),
      ];
      out.block(`if (${left} >= ${right})`, [], () => out.add(run(0, from, to)));
      if (loops.length > 2) {
        const { rows } = loops[2];
        const tests = outer.flatMap((axis) => [
          ...(margins[axis][0] > 0 ? [`${indices[axis]} >= ${margins[axis][0]}`] : []),
          ...(axis === outer[0] ? [`${row} + ${rows} <= min_i32(${range(axis)[1]}, ${before(axis)})`] : []),
          ...(axis !== outer[0] && margins[axis][1] > 0 ? [`${indices[axis]} < ${before(axis)}`] : []),
        ]);
        out.block(`else if (${tests.join(" && ")})`, [], () => {
          out.add(run(2, left, right));
          for (let k = 0; k < rows; k++) out.add(...edges(k > 0 ? `${row} + ${k}` : row));
          if (rows > 1) out.add(`${row} += ${rows - 1};`);
        });
      }
      out.block("else", [], () => out.add(run(1, left, right), ...edges()));
    };
    if (loops[0].stage.failure) out.add("int32_t failure;");
    if (loops.length > 1) {
      out.add(`const int32_t ${left} = max_i32(${from}, ${margins[inner][0]});`);
      out.add(`const int32_t ${right} = min_i32(${to}, ${before(inner)});`);
    }
    const nest = ([axis, ...rest]: readonly number[]): void => {
      if (axis === undefined) return loops.length > 1 ? withInterior() : out.add(run(0, from, to));
      const [first, end] = range(axis);
      out.block(`for (int32_t ${indices[axis]} = ${first}; ${indices[axis]} < ${end}; ${indices[axis]}++)`, [], () =>
        nest(rest),
      );
    };
    nest(outer.toReversed());
    return printFunction(`static int32_t ${own.sweep}(const void *call, int32_t first, int32_t end, bool streams)`, [
      ...start,
      ...out.lines,
      "return 0;",
    ]);
  }
}

export function printSweep(graph: Graph, procedure: Procedure<Sweep>, names: SweepNames, outer: Namer): string {
  return new SweepPrinter(graph, procedure, names, outer).print();
}
