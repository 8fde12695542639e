/** Makes stages of maps, checks, updates and scans. Those over one domain share a stage, and so their subexpressions. */
import { splitFailure, withDetails } from "../ir/failures.js";
import type { Graph } from "../ir/graph.js";
import { cellNodes, isArray, isInCell, isInside } from "../ir/nodes.js";
import type { Check, MapNode, Node, Scalar, Scan, Shape, Update } from "../ir/nodes.js";
import { elementAt, rewrite, substitute } from "../ir/rewrite.js";
import { costOf, costOfNodes, type Backend } from "../passes/backend.js";
import { arraysRead } from "../passes/cells.js";
import { Facts, simplify } from "../passes/facts.js";
import type { Stage, Step } from "./plan.js";

/** Maps share a stage past its usual limit if together they cost at most this fraction of what they cost apart. */
const SHARED = 0.75;

export interface Limits {
  readonly backend: Backend;
  /** Storage buffers for one stage, that for failures aside. */
  readonly buffers: number;
  /** The longest run of a left scan in one stage. */
  readonly chunk?: number;
  /** Memory for the checkpoints of one loop. */
  readonly tapeMiB: number;
}

function simplified(graph: Graph, domain: Shape, roots: readonly Scalar[]): Scalar[] {
  const facts = new Facts().withDomain(graph, domain);
  return simplify(graph, roots, (sum) => facts.nonNegative(sum));
}

type Member = MapNode | Check;

const rootOf = (member: Member): Scalar => ("failure" in member ? member.failure : member.body);

function groupStage(graph: Graph, domain: Shape, members: readonly Member[]): Step[] {
  const maps = members.filter((member) => "body" in member);
  const failures = members.filter((member) => "failure" in member).map(rootOf);
  const any = failures.reduce((a, b) => graph.apply("max", a, b), failures[0] ?? graph.int(0));
  const [failure, ...values] = simplified(graph, domain, [
    withDetails(graph, splitFailure(graph, any)),
    ...maps.map(rootOf),
  ]);
  const stores = maps.map((array, k) => ({
    array,
    indices: graph.indices(domain.length),
    value: values[k],
    when: graph.true,
  }));
  const stage: Stage = {
    domain,
    stores,
    failure: failure === graph.int(0) ? undefined : failure,
    span: (maps[0] ?? any).span,
  };
  if (stores.length === 0 && !stage.failure) return [];
  return [...maps.map((array): Step => ({ kind: "allocate", array })), { kind: "stage", stage }];
}

/** Steps for maps and checks that do not depend on each other. */
export function groupedSteps(graph: Graph, members: readonly Member[], { buffers, backend }: Limits): Step[] {
  // `sources` counts the arrays that the first member reads.
  const groups = new Map<string, { domain: Shape; members: Member[]; sources: number }[]>();
  for (const member of members) {
    const domain = "failure" in member ? member.domain : member.shape;
    const key = domain.map(({ id }) => id).join();
    const alike = groups.get(key) ?? [];
    const fits = (group: (typeof alike)[number]): boolean => {
      const joined = [...group.members, member];
      const targets = joined.filter((it) => "body" in it).length;
      if (targets + group.sources > buffers) return false;
      const roots = joined.map(rootOf);
      const nodes = cellNodes(roots);
      if (targets + nodes.filter(isArray).length > buffers) return false;
      const cost = costOfNodes(nodes, backend);
      if (cost <= backend.limits.stageCost) return true;
      return cost <= SHARED * (costOf(roots.slice(0, -1), backend) + costOf(roots.slice(-1), backend));
    };
    const group = alike.slice(-4).find(fits);
    if (group) group.members.push(member);
    else groups.set(key, [...alike, { domain, members: [member], sources: arraysRead([rootOf(member)]).length }]);
  }
  return [...groups.values()].flat().flatMap(({ domain, members: inGroup }) => groupStage(graph, domain, inGroup));
}

/** The update takes over its base's buffer, so reads of the base become reads of itself. */
export function updateSteps(graph: Graph, update: Update): Step[] {
  const { base, domain, span, previous, history = [] } = update;
  const found = graph.read(update, update.indices);
  const [written] = previous ? substitute(graph, [update.value], [previous], [found]) : [update.value];
  const roots = [written, isInside(graph, update.shape, update.indices), ...update.indices];
  const leave = (node: Node): Node | undefined =>
    node.kind === "read" && node.array === base ? graph.read(update, node.indices) : undefined;
  const [value, when, ...indices] = simplified(
    graph,
    domain,
    roots.map(rewrite(graph, roots, { enter: isInCell, leave })),
  );
  const kept = history.length > 0 ? [{ array: update, indices: history, value: found, when }] : [];
  const stores = [{ array: update, indices, value, when }, ...kept];
  return [
    { kind: "move", to: [update], from: [base] },
    { kind: "stage", stage: { domain, stores, span, isSerial: previous && true } },
  ];
}

/** One chunk of a left scan, which takes its seed from what the chunk before wrote. */
function chunkOf(graph: Graph, scan: Scan, round: Scalar, chunk: number): Scan {
  const first = graph.apply("mul", round, graph.int(chunk));
  const count = graph.apply("min", graph.apply("sub", scan.count, first), graph.int(chunk));
  const counter = graph.counter("device", count);
  const at = (position: Scalar): Scalar[] => substitute(graph, scan.position, [scan.counter], [position]);
  const resumes = graph.apply("lt", graph.int(0), round);
  const values = scan.left.map((_, part) => {
    const written = graph.read(graph.arrayResult(scan, part), at(graph.plus(first, -1)));
    return scan.seed ? graph.apply("select", resumes, written, scan.seed.values[part]) : written;
  });
  const position = graph.apply("add", first, counter);
  return graph.scan({
    ...scan,
    count,
    counter,
    element: elementAt(graph, scan, position),
    position: at(position),
    seed: { when: scan.seed?.when ?? resumes, values },
  });
}

export function scanSteps(graph: Graph, scan: Scan, { buffers, chunk }: Limits): Step[] {
  const results = scan.left.map((_, part) => graph.arrayResult(scan, part));
  const allocations = results.map((array): Step => ({ kind: "allocate", array }));
  const room = Math.max(1, buffers - arraysRead(scan.children).length);
  const stages = (node: Scan): Step[] =>
    Array.from({ length: Math.ceil(results.length / Math.min(room, results.length)) }, (_, k) => {
      const targets = results.map((array, part) => (Math.floor(part / room) === k ? array : undefined));
      return { kind: "stage", stage: { domain: scan.lanes, stores: [], scan: { node, targets }, span: scan.span } };
    });
  if (scan.order === "tree" || !chunk || scan.count.range[1] <= chunk || results.length > room)
    return [...allocations, ...stages(scan)];
  const count = graph.blocks(scan.count, chunk);
  const counter = graph.counter("host", count, "chunk");
  const body: Step[] = [
    { kind: "exit", unless: graph.apply("lt", counter, count) },
    ...stages(chunkOf(graph, scan, counter, chunk)),
  ];
  return [...allocations, { kind: "loop", counter, count, body }];
}
