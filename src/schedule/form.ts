/**
 * The scheduled form, which is all that a printer sees. It is a plan whose stages have become calls of procedures. Stages
 * that differ only in their arrays, sizes and host values call one procedure, which is scheduled and printed once.
 */
import type { Span } from "../diagnostics/source.js";
import type { Graph } from "../ir/graph.js";
import type { ArrayNode, Node, Scalar, Shape } from "../ir/nodes.js";
import type { Plan } from "../plan/plan.js";
import type { Margins } from "./edges.js";

/** Which indices along one axis of an array a cell reads. */
export type Reach =
  /** From `low` to `high` past the cell's own index along `axis` of the domain. A halo is this wide. */
  | { readonly kind: "near"; readonly axis: number; readonly low: number; readonly high: number }
  /** One index, which the host knows. */
  | { readonly kind: "fixed" }
  /** Anything else, such as an index that is read from another array. */
  | { readonly kind: "any" };

/** What the cells of a stage read. */
export interface Footprint {
  /** `reads` holds for the cells within these margins. Nearer an edge, a boundary rule may read other elements. */
  readonly margins: Margins;
  readonly reads: ReadonlyMap<ArrayNode, readonly Reach[]>;
}

/** The code of one or more like stages. `Part` is a back end's way to cover some of the cells: a shader, or a loop nest. */
export interface Procedure<Part> {
  /** From 1, in the order of first calls. */
  readonly number: number;
  /** The parameters. The code refers to no other array, and to no other parameter or variable of the host. */
  readonly arrays: readonly ArrayNode[];
  readonly scalars: readonly Scalar[];
  readonly domain: Shape;
  readonly written: readonly ArrayNode[];
  readonly footprint: Footprint;
  /** Together they compute each cell once. */
  readonly parts: readonly Part[];
  /** The source of each stage that calls it. */
  readonly spans: readonly (Span | undefined)[];
}

export interface Call<Part> {
  readonly kind: "call";
  readonly procedure: Procedure<Part>;
  /** The arguments for the procedure's parameters. */
  readonly arrays: readonly ArrayNode[];
  readonly scalars: readonly Scalar[];
  readonly span?: Span;
}

export interface Scheduled<Part> extends Plan<Call<Part>> {
  readonly graph: Graph;
  readonly procedures: readonly Procedure<Part>[];
}

/** Whether a node is a scalar that the host is given or sets, as opposed to one that it computes. */
export function isHostLeaf(node: Node): boolean {
  return node.known !== "device" && (node.kind === "parameter" || node.kind === "variable" || node.kind === "result");
}

declare const VERIFIED: unique symbol;

/** Only a verifier makes this type, and printers take no other. */
export type Verified<Form> = Form & { readonly [VERIFIED]: true };
