/** The scheduled form for the GPU. Each part of a procedure is a shader, with every choice made that its printer needs. */
import type { ArrayNode, Node, Read, Scalar, Variable } from "../../ir/nodes.js";
import type { NodeTable } from "../../ir/table.js";
import type { Backend } from "../../passes/backend.js";
import { stageRoots, stageTargets, type Stage } from "../../plan/plan.js";
import type { Margins } from "../edges.js";
import type { Scheduled } from "../form.js";
import type { March } from "../march.js";
import type { FirstPass } from "./first-pass.js";
import { phaseRoots, type Phase, type Repeat } from "./phases.js";

export interface GpuBackend extends Backend {
  readonly name: "gpu";
  /** Whether threads first try their cells with no guards. */
  readonly hasFirstPass: boolean;
  readonly limits: Backend["limits"] & {
    /** The cost from which the host computes an integer that is the same in all threads. */
    readonly uniformCost: number;
    /** The words of workgroup memory that every device has. */
    readonly workgroupWords: number;
    /** Those of them by which a workgroup with phases decides on a second pass. */
    readonly restartWords: number;
    /** The operations with a loop of their own that a shader may have before a driver might cut it off. */
    readonly loopingOperations: number;
    /** The iterations that a thread may take, in loops that no report covers. */
    readonly safeIterations: number;
    /** The cost of an elementary function's further copies from which its calls go into a loop. */
    readonly repeatedCallCost: number;
  };
}

/** Which cells each thread has, and its code for them. */
export interface Launch {
  /**
   * All cells one by one; tiles without vectors; tiles with them; one by one the cells that other parts leave; or with
   * phases, the runs of a tree or scan, or a loop in blocks of one of three sizes.
   */
  readonly part: "cells" | "interior" | "vectors" | "rim" | "runs" | "blocks" | "medium_blocks" | "large_blocks";
  /** Threads in a workgroup, where that is not the schedule's number. */
  readonly workgroup?: number;
  /** The work of one thread, in terms of the indices. */
  readonly stage: Stage;
  /** It is 0 in a call whose sizes this launch does not suit. */
  readonly threads: Scalar;
  /** The thread's number, and the indices that it starts from. */
  readonly thread: Variable;
  readonly origin: readonly Scalar[];
  /** The cells of one thread along each axis. */
  readonly cells: readonly number[];
  /** The cells at each edge that tiles stay out of. */
  readonly margins?: Margins;
  /** Set where some threads of a workgroup have no cells. */
  readonly isActive?: Scalar;
  /** Stores to workgroup memory, which every thread makes before a barrier. */
  readonly fill?: Stage;
  readonly march?: March;
  readonly phases?: readonly Phase[];
  /** A loop around a stage that only copies out what the phases have left in blocks. */
  readonly drain?: Repeat;
}

export interface Binding {
  readonly array: ArrayNode;
  readonly isWritten: boolean;
  /** Set where the array is bound as vectors of four. A read of this stand-in loads the vector at an element's offset. */
  readonly vectors?: ArrayNode;
}

/** Where an element is in its buffer. */
export interface Address {
  readonly offset: Scalar;
  /** Unless this is proved, the offset is clamped: WGSL may end a thread that reads out of range. */
  readonly isInRange: boolean;
  /** The load of its vector and its place there, if that place is the same in every thread. */
  readonly vector?: { readonly load: Read; readonly lane: number };
}

/** An integer division that needs no divide instruction. */
export type Division =
  /** A `mod` or `mod1` that adds or subtracts at most one period. */
  | { readonly kind: "wrap" }
  /** A product with an inverse that the host computes. */
  | { readonly kind: "inverse"; readonly inverse: Scalar };

export interface Shader extends Launch {
  readonly workgroup: number;
  readonly workgroups: Scalar;
  /** A rough count of one workgroup's operations. */
  readonly work: Scalar;
  /** Its storage buffers, apart from the status. */
  readonly bindings: readonly Binding[];
  /** Its arrays in workgroup memory. */
  readonly blocks: readonly Binding[];
  /** Each scalar that it takes from the host, with its position in the kernel's uniforms. */
  readonly uniforms: ReadonlyMap<Node, number>;
  /** By array and indices, for each load and store. Use `addressOf`. */
  readonly addresses: NodeTable<Address>;
  readonly divisions: ReadonlyMap<Node, Division>;
  /** The loads of Float32 inputs that only sums and products use. They need no flush on hardware that flushes operands. */
  readonly arithmeticInputs: ReadonlySet<Node>;
  readonly firstPass?: FirstPass;
  /** Whether what it stores may end up in an output, where every NaN must have the same bits. */
  readonly storesOutput: boolean;
  /** Whether it reports in the status a loop that the driver cut off. */
  readonly reportsCutOff: boolean;
  /** Whether it returns at once after an earlier failure, whose data could keep one of its loops from ending. */
  readonly stopsAfterFailure: boolean;
}

export interface GpuSchedule extends Scheduled<Shader> {
  readonly backend: GpuBackend;
  /** The kernel's one uniform block, after its first two words. */
  readonly uniforms: readonly Scalar[];
}

export function launchRoots({ stage, march, fill, phases = [] }: Launch): Node[] {
  return [
    ...phases.flatMap(phaseRoots),
    ...stageRoots(stage),
    ...(march?.next ?? []),
    ...(fill ? stageRoots(fill) : []),
  ];
}

/** The stages that store to workgroup memory. */
export function fillsOf({ fill, phases = [] }: Launch): Stage[] {
  return [...(fill ? [fill] : []), ...phases.map((phase) => phase.fill)];
}

/** The arrays in workgroup memory. */
export function blocksOf(launch: Launch): ArrayNode[] {
  return [...new Set(fillsOf(launch).flatMap(stageTargets))];
}

export function addressOf(
  { addresses }: Pick<Shader, "addresses">,
  array: ArrayNode,
  indices: readonly Scalar[],
): Address {
  const address = addresses.find("", [array, ...indices]);
  if (!address) throw new Error(`an access to ${array.name ?? "an array"} has no address`);
  return address;
}

export function bindsStatus({ stage, reportsCutOff }: Shader): boolean {
  return stage.failure !== undefined || reportsCutOff;
}

/** The elements that it writes, in storage buffers and in workgroup memory. */
export function elementsWritten(launch: Launch): { array: ArrayNode; indices: readonly Scalar[] }[] {
  const { stores, scan } = launch.stage;
  const scanned = scan?.targets.flatMap((array) => (array ? { array, indices: scan.node.position } : [])) ?? [];
  return [...stores, ...fillsOf(launch).flatMap((fill) => fill.stores), ...scanned];
}

/** All that a thread computes, each as often as it is used. A store's offset takes the place of its indices. */
export function threadRoots(shader: Launch & Pick<Shader, "addresses">): Node[] {
  const { stage, phases, march, origin, isActive, threads } = shader;
  const loops = phases?.flatMap(({ loop }) => loop ?? []) ?? [];
  const position: readonly Node[] = stage.scan?.node.position ?? [];
  const scanned = stage.scan?.node.children.slice() ?? [];
  for (const index of position) scanned.splice(scanned.indexOf(index), 1);
  return [
    ...(phases ? [] : [isActive ?? threads]),
    ...origin,
    ...loops.flatMap(({ count, totals }) => [count, ...(totals ? [...totals.init, ...totals.next] : [])]),
    ...[stage, ...fillsOf(shader)]
      .flatMap(({ stores }) => stores)
      .flatMap(({ value, when, lanes = [] }) => [value, when, ...lanes]),
    ...elementsWritten(shader).map(({ array, indices }) => addressOf(shader, array, indices).offset),
    ...(stage.failure ? [stage.failure] : []),
    ...scanned,
    ...(march ? [march.count, ...march.next] : []),
  ];
}

/** What a thread computes before a node that is not a uniform. */
export function operandsIn(shader: Pick<Shader, "addresses">, node: Node): readonly Node[] {
  if (node.kind === "loop") return node.children.slice(node.anchors.length);
  if (node.kind !== "read") return node.children;
  const { vector, offset } = addressOf(shader, node.array, node.indices);
  return [vector?.load ?? offset];
}
