/** Describes a stage without naming its arrays and host values, so that like stages get equal descriptions. */
import { isArray, isInCell, reachable, type ArrayNode, type Node, type Scalar } from "../ir/nodes.js";
import { stageNodes, stageRoots, stageTargets, type Stage, type Store } from "../plan/plan.js";

/** A size that is known to be at most this is scheduled by its bounds, so they are part of the description. */
const SMALL = 2 ** 16;

export interface Signature {
  readonly key: string;
  /** What the key leaves out. Stages with equal keys have these lists in matching order. */
  readonly arrays: readonly ArrayNode[];
  readonly values: readonly Scalar[];
}

/** Only Int32 arithmetic is looked into, since the prover needs to know that `nx - 1` is less than `nx`. */
const isIndexArithmetic = (node: Node): boolean => node.kind === "operation" && node.type === "Int32";

function countUses(roots: readonly Node[], nodes: readonly Node[]): Map<Node, number> {
  const uses = new Map<Node, number>();
  for (const used of [...roots, ...nodes.filter(isIndexArithmetic).flatMap(({ children }) => children)])
    uses.set(used, (uses.get(used) ?? 0) + 1);
  return uses;
}

/**
 * The largest host expressions whose form the stage does not depend on. `nx + 1` is one if nothing else in the stage uses
 * `nx`. Otherwise `nx` is one, and the sum is part of the description.
 */
function opaqueValues(roots: readonly Node[]): Set<Node> {
  const uses = countUses(roots, reachable(roots, isIndexArithmetic));
  const opaque = new Set<Node>();
  const pending = new Set(roots);
  for (const node of pending) {
    if (node.kind === "constant") continue;
    const below = reachable([node], isIndexArithmetic);
    const usesBelow = countUses([], below);
    if (below.every((it) => it === node || it.kind === "constant" || usesBelow.get(it) === uses.get(it)))
      opaque.add(node);
    else for (const child of node.children) pending.add(child);
  }
  return opaque;
}

function describe(node: Node, isOpaque: boolean, number: (nodes: readonly Node[]) => string): string {
  if (isArray(node)) return `${node.kind === "input" ? "input" : "array"} ${node.type} ${number(node.shape)}`;
  if (isOpaque && "range" in node) return `value ${node.type} ${node.range[1] <= SMALL ? node.range : ""}`;
  const children = number(node.children);
  switch (node.kind) {
    case "constant":
      return `${node.type} ${Object.is(node.value, -0) ? "-0" : node.value}`;
    case "index":
      return `index ${node.axis}`;
    case "variable":
      return `variable ${node.type} ${node.range}`;
    case "operation":
      return `${node.op} ${children}`;
    case "result":
      return `result ${node.position} ${children}`;
    case "loop":
      return `loop ${node.anchors.length} ${number([node.counter, ...node.carried])} ${children}`;
    case "tally":
      return `tally ${number([node.counter])} ${children}`;
    case "reduce":
      return `reduce ${number([node.counter, ...node.left, ...node.right])} ${children}`;
    case "scan":
      return `scan ${node.order} ${!node.seed} ${!node.instead} ${number([node.counter, ...node.left, ...node.right])} ${children}`;
    default:
      return `${node.kind} ${children}`;
  }
}

/** A stage's stores may be made in any order. This puts those of like stages in the same one, by a hash of their code. */
function sortedStores(stage: Stage): readonly Store[] {
  if (stage.stores.length < 2) return stage.stores;
  const hashes = new Map<Node, number>();
  const mix = (hash: number, part: number): number => Math.imul(hash ^ (hash >>> 15) ^ part, 0x2c1b3c6d);
  const hashOf = (nodes: readonly Node[], seed: number): number =>
    nodes.reduce((hash, node) => mix(hash, hashes.get(node) ?? 0), seed);
  for (const node of stageNodes(stage)) {
    if (node.kind !== "constant" && (node.known !== "device" || !isInCell(node))) continue;
    const label = String(node.kind === "operation" ? node.op : node.kind === "constant" ? node.value : node.kind);
    let seed = node.kind === "index" ? node.axis : 0;
    for (let k = 0; k < label.length; k++) seed = mix(seed, label.charCodeAt(k));
    hashes.set(node, hashOf(node.children, seed));
  }
  const keyOf = ({ value, indices }: Store): number => hashOf([value, ...indices], 1);
  return stage.stores.toSorted((a, b) => keyOf(a) - keyOf(b));
}

export function signatureOf(given: Stage): Signature {
  const stage = { ...given, stores: sortedStores(given) };
  const { domain, stores, failure, scan } = stage;
  const isCellCode = (node: Node): boolean => node === scan?.node || (isInCell(node) && node.known === "device");
  const roots = [...stageTargets(stage), ...stageRoots(stage), ...(scan ? [scan.node] : [])];
  const nodes = reachable(roots, isCellCode);
  const arrays = nodes.filter(isArray);
  const hostRoots = [
    ...domain,
    ...arrays.flatMap(({ shape }) => shape),
    ...nodes.filter((node) => !isCellCode(node) && !isArray(node)),
  ];
  const opaque = opaqueValues(hostRoots);
  const hostNodes = reachable(hostRoots, (node) => !opaque.has(node));

  const numbers = new Map<Node, number>();
  const number = (list: readonly Node[]): string =>
    list.map((node) => numbers.get(node) ?? numbers.set(node, numbers.size).size - 1).join();
  const lines = [...hostNodes, ...arrays, ...nodes.filter(isCellCode)].map(
    (node) => `${number([node])} ${describe(node, opaque.has(node), number)}`,
  );
  lines.push(
    `over ${number(domain)} failing ${number(failure ? [failure] : [])} ${stage.isSerial ?? ""}`,
    ...stores.map(({ array, indices, value, when }) => `${array.kind} ${number([array, value, when, ...indices])}`),
    ...(scan?.targets ?? []).map((target) => `scanned ${number(target ? [target] : [])}`),
  );
  return { key: lines.join("\n"), arrays, values: hostNodes.filter((node) => opaque.has(node)) as Scalar[] };
}
