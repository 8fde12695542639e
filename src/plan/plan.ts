/** A kernel in the order in which it runs: steps of the host, and stages that compute arrays. */
import type { Span } from "../diagnostics/source.js";
import { cellNodes, isArray } from "../ir/nodes.js";
import type { ArrayNode, Kernel, Node, Output, Read, Result, Scalar, Scan, Shape, Variable } from "../ir/nodes.js";
import type { Watch } from "../runtime/host/manifest.js";

export interface Store {
  readonly array: ArrayNode;
  readonly indices: readonly Scalar[];
  readonly value: Scalar;
  readonly when: Scalar;
  /** In a launch that stores vectors, the values of the three elements that follow. */
  readonly lanes?: readonly Scalar[];
}

export interface StageScan {
  readonly node: Scan;
  readonly targets: readonly (ArrayNode | undefined)[];
}

/** One pass over a domain. */
export interface Stage {
  /** Its points run one after another, on a CPU. Otherwise they are independent of each other. */
  readonly isSerial?: boolean;
  readonly domain: Shape;
  readonly stores: readonly Store[];
  /** The number of the check that fails at a point, or 0. */
  readonly failure?: Scalar;
  /** Run at each point, writing each part of its prefixes that has a target. */
  readonly scan?: StageScan;
  readonly span?: Span;
}

/** A scalar that the host sets. */
export type HostVariable = Variable | Result;

export interface Checkpoint {
  /** The counter of the replayed loop stands for its tape. */
  readonly tape: Variable;
  /** The iteration whose state is wanted next. */
  readonly target: Scalar;
  readonly arrays: readonly ArrayNode[];
  readonly variables: readonly Variable[];
}

export interface StageStep {
  readonly kind: "stage";
  readonly stage: Stage;
}

/** A step of the host. In a plan the work is stages, and in a schedule it is calls of procedures. */
export type Step<Work = StageStep> =
  | Work
  | { readonly kind: "check"; readonly failure: Scalar; readonly details: ReadonlyMap<number, Scalar> }
  | { readonly kind: "allocate" | "release"; readonly array: ArrayNode }
  /** `to` gets a new buffer with the contents of `from`. */
  | { readonly kind: "copy"; readonly to: ArrayNode; readonly from: ArrayNode }
  /** Each `to` takes over the buffer of its `from`, all at once. */
  | { readonly kind: "move"; readonly to: readonly ArrayNode[]; readonly from: readonly ArrayNode[] }
  | { readonly kind: "set"; readonly to: readonly HostVariable[]; readonly from: readonly Scalar[] }
  | { readonly kind: "fetch"; readonly to: Variable; readonly from: ArrayNode }
  /** Offers a copy of a loop's state before iteration `position` to its tape. See runtime/host/tape.ts. */
  | ({ readonly kind: "save"; readonly position: Scalar; readonly room: Scalar } & Checkpoint)
  /** Sets the state to the last that the tape has kept, and `position` to its iteration. */
  | ({ readonly kind: "restore"; readonly position: Variable } & Checkpoint)
  | { readonly kind: "emit"; readonly watch: Watch; readonly values: readonly (Scalar | ArrayNode)[] }
  /** Leaves the loop that it stands directly in. */
  | { readonly kind: "exit"; readonly unless: Scalar }
  | {
      readonly kind: "loop";
      readonly counter: Variable;
      readonly first?: Scalar;
      readonly count?: Scalar;
      readonly body: readonly Step<Work>[];
    }
  | {
      readonly kind: "if";
      readonly condition: Scalar;
      readonly yes: readonly Step<Work>[];
      readonly no: readonly Step<Work>[];
    };

export interface Plan<Work = StageStep> {
  readonly kernel: Kernel;
  readonly steps: readonly Step<Work>[];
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

const knownNodes = new WeakMap<Stage, readonly Node[]>();

/** What one cell evaluates, down to the arrays and host values that it uses, each after its children. */
export function stageNodes(stage: Stage): readonly Node[] {
  if (!knownNodes.has(stage)) knownNodes.set(stage, cellNodes(stageRoots(stage)));
  return knownNodes.get(stage) as readonly Node[];
}

/** The arrays that it reads. */
export function stageSources(stage: Stage): ArrayNode[] {
  return stageNodes(stage).filter(isArray);
}

export function readsIn(stage: Stage): Read[] {
  return stageNodes(stage).filter((node) => node.kind === "read");
}

/** Whether it reads an array that it writes. */
export function isInPlace(stage: Stage): boolean {
  const targets = stageTargets(stage);
  return stageSources(stage).some((array) => targets.includes(array));
}

/** The kinds of step that do the work. */
export interface Work {
  readonly kind: "stage" | "call";
}

/** The steps with those inside their loops and branches. */
export function allSteps<Own extends Work = StageStep>(steps: readonly Step<Own>[]): Step<Own>[] {
  return steps.flatMap((step) => {
    const known: Step<Work> = step;
    const inner = known.kind === "loop" ? known.body : known.kind === "if" ? [...known.yes, ...known.no] : [];
    return [step, ...allSteps(inner as Step<Own>[])];
  });
}

export function stagesOf({ steps }: Plan): Stage[] {
  return allSteps(steps).flatMap((step) => (step.kind === "stage" ? [step.stage] : []));
}

/** The steps with each stage replaced, inside loops and branches too. */
export function replaceStages<Own>(steps: readonly Step[], replace: (stage: Stage) => Step<Own>[]): Step<Own>[] {
  return steps.flatMap((step): Step<Own>[] => {
    if (step.kind === "stage") return replace(step.stage);
    if (step.kind === "loop") return [{ ...step, body: replaceStages(step.body, replace) }];
    if (step.kind !== "if") return [step];
    return [{ ...step, yes: replaceStages(step.yes, replace), no: replaceStages(step.no, replace) }];
  });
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
