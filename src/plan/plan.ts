/** A kernel in the order in which it runs: what both back ends print. */
import type { Span } from "../diagnostics/source.js";
import { cellNodes, isCellLoop } from "../ir/nodes.js";
import type { ArrayNode, Kernel, Node, Output, Read, Result, Scalar, Scan, Shape, Variable } from "../ir/nodes.js";

export interface Store {
  readonly array: ArrayNode;
  readonly indices: readonly Scalar[];
  readonly value: Scalar;
  readonly when: Scalar;
  /** In a launch that stores vectors, the values of the three elements that follow. */
  readonly lanes?: readonly Scalar[];
}

/** One pass over a domain. Its points are independent of each other. */
export interface Stage {
  readonly domain: Shape;
  readonly stores: readonly Store[];
  /** The number of the check that fails at a point, or 0. */
  readonly failure?: Scalar;
  /** Run at each point, writing each part of its prefixes that has a target. */
  readonly scan?: { readonly node: Scan; readonly targets: readonly (ArrayNode | undefined)[] };
  readonly span?: Span;
}

/** A scalar that the host sets. */
export type HostVariable = Variable | Result;

export interface Checkpoint {
  /** The counter of the replayed loop stands for its tape. */
  readonly tape: Variable;
  /** The trip whose state is wanted next. */
  readonly target: Scalar;
  readonly arrays: readonly ArrayNode[];
  readonly variables: readonly Variable[];
}

export type Step =
  | { readonly kind: "stage"; readonly stage: Stage }
  | { readonly kind: "check"; readonly failure: Scalar }
  | { readonly kind: "allocate" | "release"; readonly array: ArrayNode }
  /** `to` gets a new buffer with the contents of `from`. */
  | { readonly kind: "copy"; readonly to: ArrayNode; readonly from: ArrayNode }
  /** Each `to` takes over the buffer of its `from`, all at once. */
  | { readonly kind: "move"; readonly to: readonly ArrayNode[]; readonly from: readonly ArrayNode[] }
  | { readonly kind: "set"; readonly to: readonly HostVariable[]; readonly from: readonly Scalar[] }
  | { readonly kind: "fetch"; readonly to: Variable; readonly from: ArrayNode }
  /** Offers a copy of a loop's state before trip `position` to its tape. See runtime/host/tape.ts. */
  | ({ readonly kind: "save"; readonly position: Scalar; readonly room: Scalar } & Checkpoint)
  /** Sets the state to the last that the tape has kept, and `position` to its trip. */
  | ({ readonly kind: "restore"; readonly position: Variable } & Checkpoint)
  /** Leaves the loop that it stands directly in. */
  | { readonly kind: "exit"; readonly unless: Scalar }
  | { readonly kind: "loop"; readonly counter: Variable; readonly count?: Scalar; readonly body: readonly Step[] }
  | { readonly kind: "if"; readonly condition: Scalar; readonly yes: readonly Step[]; readonly no: readonly Step[] };

export interface Plan {
  readonly kernel: Kernel;
  readonly steps: readonly Step[];
  /** Each has a buffer of its own. */
  readonly outputs: readonly Output[];
}

export function stageRoots({ stores, failure, scan }: Stage): Node[] {
  return [
    ...stores.flatMap(({ indices, value, when, lanes = [] }) => [value, ...lanes, ...indices, when]),
    ...(failure ? [failure] : []),
    ...(scan?.node.children ?? []),
  ];
}

export function stageTargets({ stores, scan }: Stage): ArrayNode[] {
  return [
    ...new Set([
      ...stores.map(({ array }) => array),
      ...(scan?.targets ?? []).filter((target) => target !== undefined),
    ]),
  ];
}

export function readsIn(stage: Stage): Read[] {
  return cellNodes(stageRoots(stage)).filter((node) => node.kind === "read");
}

/** Whether it reads an array that it writes. */
export function isInPlace(stage: Stage): boolean {
  const targets: readonly Node[] = stageTargets(stage);
  return cellNodes(stageRoots(stage)).some((node) => targets.includes(node));
}

/** Whether a driver could cut off a loop in the code for `roots`, which then needs a binding to say so. */
export function mayLoop(roots: readonly Node[]): boolean {
  return cellNodes(roots).some((node) => isCellLoop(node) || (node.kind === "operation" && node.definition.loops));
}

export function allSteps(steps: readonly Step[]): Step[] {
  return steps.flatMap((step) => [
    step,
    ...allSteps(step.kind === "loop" ? step.body : step.kind === "if" ? [...step.yes, ...step.no] : []),
  ]);
}

/** The arrays whose buffers, or copies of them, may end up as outputs. */
export function reachingOutputs({ steps, outputs }: Plan): Set<ArrayNode> {
  const sources = new Map<ArrayNode, ArrayNode[]>();
  for (const step of allSteps(steps)) {
    if (step.kind !== "move" && step.kind !== "copy") continue;
    [step.to].flat().forEach((to, k) => sources.set(to, [...(sources.get(to) ?? []), [step.from].flat()[k]]));
  }
  const found = new Set(outputs.map(({ array }) => array));
  for (const array of found) for (const source of sources.get(array) ?? []) found.add(source);
  return found;
}
