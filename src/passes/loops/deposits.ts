/** Recognises `G[cell] += x` in a loop: updates at any index, each of which reads only the element that it writes. */
import type { Graph } from "../../ir/graph.js";
import {
  cellNodes,
  constantCount,
  sameNodes,
  type ArrayNode,
  type Scalar,
  type Slot,
  type Update,
  type Variable,
} from "../../ir/nodes.js";
import { replaceInCell } from "../../ir/rewrite.js";
import { longAxes } from "./sizes.js";
import type { Region } from "./writes.js";

/** The most points of one iteration, unless they run over an array. */
const MOST_POINTS = 256;

/** One iteration's points, in their order. `value` is in terms of `previous`. */
export interface Deposit extends Region {
  readonly value: Scalar;
  readonly previous: Variable;
}

interface Guarded {
  readonly update: Update;
  readonly guard: Scalar;
}

/** The updates that lead from `slot` to `array`, each with the condition under which it happens. */
function updatesOf(
  graph: Graph,
  slot: Slot,
  array: ArrayNode,
  known: Map<ArrayNode, Guarded[] | undefined> = new Map(),
): Guarded[] | undefined {
  const find = (): Guarded[] | undefined => {
    if (array === slot) return [];
    if (array.kind === "update")
      return array.adds
        ? undefined
        : updatesOf(graph, slot, array.base, known)?.concat({ update: array, guard: graph.true });
    if (array.kind !== "arrayResult" || array.of.kind !== "branch") return undefined;
    const { condition } = array.of;
    const [yes, no] = [array.of.yes, array.of.no].map((arm) => updatesOf(graph, slot, arm[array.position], known));
    if (!yes || !no) return undefined;
    const common = yes.filter((it) => no.includes(it));
    const under = (holds: Scalar, arm: readonly Guarded[]): Guarded[] =>
      arm.slice(common.length).map(({ update, guard }) => ({ update, guard: graph.apply("and", holds, guard) }));
    return [...common, ...under(condition, yes), ...under(graph.apply("not", condition), no)];
  };
  if (!known.has(array)) known.set(array, find());
  return known.get(array);
}

/** Whether an inner loop and this one together run over an array, which then bounds the number of points. */
function runsOverArray(roots: readonly Scalar[], { domain }: Update, counter: Variable): boolean {
  const axes = longAxes(domain).length;
  return cellNodes(roots).some(
    (node) =>
      node.kind === "read" &&
      node.indices.length > axes &&
      node.free.includes(counter) &&
      node.free.filter(({ kind }) => kind === "index").length >= axes,
  );
}

export function depositOf(
  graph: Graph,
  slot: Slot,
  next: ArrayNode,
  counter: Variable,
  active: Scalar,
): Deposit | undefined {
  const updates = updatesOf(graph, slot, next);
  if (!updates?.length) return undefined;
  const [{ update: first }] = updates;
  const previous = graph.variable(slot.type, "device", "previous", undefined, "deposit");
  const rows = updates.map(({ update, guard }) => {
    const found = update.previous ?? graph.read(update.base, update.indices);
    const [value] = replaceInCell(graph, [update.value], new Map([[found, previous]]));
    const [index, ...others] = update.indices;
    return [value, graph.apply("select", graph.apply("and", active, guard), index, graph.int(-1)), ...others];
  });
  const isFew = (constantCount(first.domain) ?? Infinity) * updates.length <= MOST_POINTS;
  if (!isFew && !(first.previous && runsOverArray(rows.flat(), first, counter))) return undefined;
  if (
    rows.flat().some(({ free }) => free.includes(slot)) ||
    !updates.every(({ update }) => sameNodes(update.domain, first.domain))
  )
    return undefined;
  const turn = graph.index(first.domain.length);
  const [value, ...indices] = rows[0].map((_, k) =>
    graph.pick(
      turn,
      rows.map((row) => row[k]),
    ),
  );
  return {
    domain: updates.length > 1 ? [...first.domain, graph.int(updates.length)] : first.domain,
    indices,
    value,
    previous,
  };
}
