/** Prints a procedure as C: its arguments, a function for each of its row loops, and one that takes a range of rows. */
import type { Graph } from "../../ir/graph.js";
import {
  constantOf,
  isArray,
  isCellLoop,
  sameNodes,
  type ArrayNode,
  type Node,
  type Read,
  type Scalar,
  type ScalarType,
} from "../../ir/nodes.js";
import { isInPlace, stageNodes } from "../../plan/plan.js";
import type { Procedure } from "../../schedule/form.js";
import { loopRoots, rowBuffers, type RowLoop, type Sweep } from "../../schedule/native/form.js";
import { CellPrinter } from "../shared/cell-printer.js";
import { INDEX_NAMES, Namer, placesComment } from "../shared/names.js";
import { bare, type Access, type Syntax } from "../shared/syntax.js";
import { C } from "./backend.js";
import { cComment } from "./names.js";
import { printPairwise } from "./pairwise.js";
import { levelOffset, printRowFold, type Chunk } from "./row-folds.js";
import { constantText, cSyntax, elementType, TYPES } from "./syntax.js";

/** The names at the top level of the file that belong to one procedure. */
export interface SweepNames {
  readonly sweep: string;
  readonly argumentsType: string;
  readonly loops: readonly string[];
}

export const printFunction = (head: string, lines: readonly string[]): string =>
  [`${head} {`, ...lines.map((line) => line && `  ${line}`), "}"].join("\n");

type Names = readonly (readonly [Node, string])[];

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
    const { hardwareFlushes, storesOutput } = this.sweep;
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
    const pointers = new Map(
      loop.pairwise
        .flatMap(({ runs }) => runs)
        .map((run) => [run, namer.fresh(`${this.names.get(run.read.array)}_run`)]),
    );
    const element = (array: ArrayNode, indices: readonly Scalar[]): Access => {
      if (rowBuffers(loop).includes(array))
        return { operands: indices, text: ([at]) => `${buffer(array)}[${at} - start]` };
      const run = [...pointers.keys()].find(({ read }) => read.array === array && sameNodes(read.indices, indices));
      const counter = run && loop.pairwise.find(({ runs }) => runs.includes(run))?.tree.counter;
      if (counter) return { operands: [counter], text: ([at]) => `${pointers.get(run)}[${at}]` };
      const clamps = loop.clamps.find("", [array, ...indices]) as readonly boolean[];
      const sizes = array.shape.filter((_, axis) => axis < indices.length - 1 || clamps[axis]);
      const text = (operands: readonly string[]): string => {
        const size = (axis: number): string => operands[indices.length + axis];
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
    const stored = (type: ScalarType, value: string): string =>
      storesOutput && (type === "Float32" || type === "Float64") ? `stored_f${type.slice(-2)}(${value})` : value;
    return {
      ...plain,
      outer,
      element,
      tree: (out, node) => {
        const found = loop.pairwise.find(({ tree }) => tree === node);
        return (
          found &&
          printPairwise(
            out,
            found,
            found.runs.map((run) => ({ array: outer(run.read.array), pointer: pointers.get(run) as string })),
          )
        );
      },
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
      store: (type, at, value) => `${at} = ${stored(type, value)};`,
    };
  }

  private rowLoop(loop: RowLoop, name: string): string {
    const { graph, indices } = this;
    const { stage, shared, folds, streaming, rows } = loop;
    const { axes, loops } = this.sweep;
    const [inner, ...outer] = axes;
    const namer = new Namer([], this.namer);
    const start: string[] = [];
    // The loop for any cell takes only the ends of rows, if there is another.
    const isHot = (loop.part !== "cells" || loops.length === 1) && !stage.failure;
    const targets =
      isHot && streaming ? stage.stores.map(({ array }) => namer.fresh(`${this.names.get(array)}_to`)) : [];
    const syntax = this.syntax(loop, namer, start);
    const inTargets: Syntax["element"] = (array, at) => {
      const target = targets[stage.stores.findIndex((store) => store.array === array && sameNodes(store.indices, at))];
      return target
        ? { operands: [at[0]], text: ([index]) => `${target}[${index} - start]` }
        : syntax.element(array, at);
    };
    const addresses = stage.stores.flatMap(({ array, indices: at }) => syntax.element(array, at).operands);
    const out = new CellPrinter(graph, { ...syntax, element: inTargets }, namer, [...loopRoots(loop), ...addresses]);
    indices.forEach((index, axis) => axis !== inner && out.bind(graph.index(axis), axes.includes(axis) ? index : "0"));
    const index = indices[inner];
    const along = (from: string, to: string, mayRepeat: boolean, body: () => void, names: Names = []): void => {
      if (inner === undefined) return body();
      const plain = `${isHot ? "INDEPENDENT " : ""}for (int32_t ${index} = ${from}; ${index} < ${to}; ${index}++)`;
      const header = isHot && mayRepeat ? `IN_WHOLE_VECTORS(${index}, ${from}, ${to})` : plain;
      out.block(header, [[graph.index(inner), index], ...names], body);
    };
    const cell = (): void => {
      if (stage.failure) {
        const failure = out.snapshot(stage.failure, "site");
        out.add(`if (${failure} != 0) return ${failure};`);
      }
      out.stage(stage);
    };
    const mayRepeat = !isInPlace(stage) && !stage.scan && !stageNodes(stage).some(isCellLoop);
    const places: Chunk["places"] = ({ buffers }, level) =>
      buffers.map((buffer) => syntax.element(buffer, []).text([levelOffset(level) + index]));
    /** The address of the chunk's first element in a row. */
    const rowAt = ({ array, indices: at }: Pick<Read, "array" | "indices">): string => {
      const { operands, text } = syntax.element(array, at);
      return `&${text(["start", ...operands.slice(1).map((operand) => out.text(operand))])}`;
    };
    const chunk = (): void => {
      const bytes = (pointer: string): string => `(size_t)(stop - start) * sizeof *${pointer}`;
      out.add(`stop = min_i32((start + ${C.limits.rowChunk}) & -VECTOR_CELLS, end);`);
      const stored = targets.map((target, k) => {
        const type = elementType(stage.stores[k].array.type);
        const [row, buffer] = [rowAt(stage.stores[k]), namer.fresh(`${target}_stream`)];
        out.add(`${type} ${buffer}[${C.limits.rowChunk}], *${target} = streams ? ${buffer} : ${row};`);
        return `stream_out(${row}, ${target}, ${bytes(target)});`;
      });
      const fetches = (targets.length > 0 ? (streaming?.ahead ?? []) : []).map((read) => {
        const array = this.names.get(read.array) as string;
        const offset = `(int64_t)sizeof *${array} * ${out.text(read.array.shape[0])} * ${rows}`;
        return `fetch_ahead(${rowAt(read)}, ${offset}, ${bytes(array)});`;
      });
      if (fetches.length > 0) out.block("if (streams)", [], () => out.add(...fetches));
      for (const extra of new Set(shared.map((it) => it.extra))) {
        along("start", `stop + ${extra}`, true, () => {
          for (const { buffer, value } of shared.filter((it) => it.extra === extra))
            out.add(`${out.element(buffer, [graph.index(inner)])} = ${bare(out.text(value))};`);
        });
      }
      for (const fold of folds)
        printRowFold({ out, eachCell: (...loop) => along("start", "stop", false, ...loop), places }, fold);
      along("start", "stop", mayRepeat, cell);
      if (stored.length > 0) out.block("if (streams)", [], () => out.add(...stored));
    };
    if (targets.length > 0) out.add("streams &= end - first >= STREAMED_ROW;");
    if (rowBuffers(loop).length + targets.length > 0)
      out.block("for (int32_t start = first, stop; start < end; start = stop)", [], chunk);
    else along("first", "end", mayRepeat, cell);
    const parameters = ["first", "end", ...outer.map((axis) => indices[axis])].map((it) => `int32_t ${it}`);
    const head = `NEVER_INLINE int32_t ${name}(const ${this.own.argumentsType} *given, bool streams, ${parameters.join(", ")})`;
    return printFunction(head, [...start, ...out.lines, "return 0;"]);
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
