/** What the parts of a kernel's main function share: the names of host values, and a place to print statements. */
import type { Graph } from "../../ir/graph.js";
import { isArray, type ArrayNode, type Node, type Scalar, type ScalarType } from "../../ir/nodes.js";
import { CellPrinter } from "../shared/cell-printer.js";
import { Namer } from "../shared/names.js";
import { bare, type Syntax } from "../shared/syntax.js";
import { cString } from "./names.js";
import { cSyntax, elementType, TYPES } from "./syntax.js";

/** The kind of copy that flushes, and gives every NaN the same bits. Other types need none. */
export const cleanCopyOf = (type: ScalarType): string | undefined =>
  type === "Float32" || type === "Float64" ? `COPY_CLEAN_${type.toUpperCase()}` : undefined;

export class HostCode {
  readonly namer: Namer;
  readonly lines: string[] = [];
  private readonly graph: Graph;
  private readonly names = new Map<Node, string>();
  private readonly syntax: Syntax;
  private indent = "";

  constructor(graph: Graph, outer: Namer) {
    this.graph = graph;
    this.namer = new Namer([], outer);
    this.syntax = {
      ...cSyntax(false),
      outer: (node) => this.nameOf(node),
      element: () => {
        throw new Error("the host reads an array only by a fetch");
      },
    };
  }

  /** One for each value and array that has been named. They stand at the top of the function. */
  get declarations(): string[] {
    return [...this.names].map(([node, name]) =>
      isArray(node) ? `${elementType(node.type)} *${name} = NULL;` : `${TYPES[(node as Scalar).type]} ${name} = 0;`,
    );
  }

  nameOf(node: Node): string {
    if (!this.names.has(node))
      this.names.set(node, this.namer.fresh(node.name ?? (isArray(node) ? "temporary" : "value")));
    return this.names.get(node) as string;
  }

  add(...lines: string[]): void {
    for (const line of lines) this.lines.push(line && this.indent + line);
  }

  block(header: string, body: () => void): void {
    const { indent } = this;
    this.add(`${header} {`.trimStart());
    this.indent += "  ";
    body();
    this.indent = indent;
    this.add("}");
  }

  /** Expressions for host scalars. What they need is printed first. */
  scalars(nodes: readonly Scalar[]): string[] {
    const printer = new CellPrinter(this.graph, this.syntax, this.namer, nodes);
    const texts = nodes.map((node) => bare(printer.text(node)));
    this.add(...printer.lines);
    return texts;
  }

  /** The two arguments by which the runtime takes a shape. */
  shape(sizes: readonly Scalar[]): string {
    return sizes.length === 0 ? "0, NULL" : `${sizes.length}, (int64_t[]){${this.scalars(sizes).join(", ")}}`;
  }

  /** Gives an array memory, which is `wanted` if that is free. */
  take(array: ArrayNode, label: string = array.name ?? "temporary", wanted: string = "NULL"): void {
    const into = this.nameOf(array);
    this.add(
      `TRY(take_array(state, &${into}, ${cString(label)}, sizeof *${into}, ${this.shape(array.shape)}, ${wanted}));`,
    );
  }

  copy(to: string, from: string, { shape }: ArrayNode, kind: string = "COPY_AS_IS"): void {
    this.add(`copy_array(state, ${to}, ${from}, sizeof *${to}, ${this.shape(shape)}, ${kind});`);
  }

  /** Before a stage writes an array that a checkpoint may hold too. */
  own(array: ArrayNode): void {
    const name = this.nameOf(array);
    const label = cString(array.name ?? "temporary");
    this.add(`TRY(own_array(state, &${name}, ${label}, sizeof *${name}, ${this.shape(array.shape)}));`);
  }
}
