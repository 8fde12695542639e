/** Brings a failure's details out of the loops and trees that it arises in, and adds each loop's step to them. */
import { splitFailure, withDetails } from "../ir/failures.js";
import type { Graph } from "../ir/graph.js";
import type { Kernel, Loop, Node, Reduce, Scalar, Scan, Variable } from "../ir/nodes.js";
import { rewrite, rewriteKernel, substitute } from "../ir/rewrite.js";
import { DETAILS } from "../runtime/host/details.js";

/** A loop or tree carries the words with these positions, after its own results from `first` on. */
interface Carried {
  readonly failure: number;
  readonly first: number;
  readonly positions: readonly number[];
}

const failureIn = (binders: readonly Node[]): number =>
  binders.findIndex((it) => it.kind === "variable" && it.role === "failure");

function withStep(graph: Graph, { loopDepths }: Kernel, loop: Loop, failure: Scalar): Scalar {
  const depth = loopDepths.get(loop.counter) ?? Infinity;
  if (DETAILS.steps + depth >= DETAILS.cell) return failure;
  return graph.apply("detail", failure, graph.int(DETAILS.steps + depth), loop.counter);
}

/** A loop inside this one that depends on nothing of it is left alone. It runs once, before the first step. */
function hostLoop(graph: Graph, kernel: Kernel, loop: Loop): Loop {
  const binders: readonly Node[] = [loop.counter, ...loop.carried];
  const enter = (node: Node): boolean => node === loop || node.free.some((binder) => binders.includes(binder));
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "loop" || node.checks.length === 0 || !(node.counter === loop.counter || enter(node)))
      return undefined;
    return graph.loop({
      ...node,
      checks: node.checks.map((check) => ({ ...check, failure: withStep(graph, kernel, loop, check.failure) })),
    });
  };
  return loop.checks.length + loop.loops.length > 0 ? rewrite(graph, [loop], { enter, leave })(loop) : loop;
}

export function carryDetails(graph: Graph, kernel: Kernel): Kernel {
  if (!kernel.sites.some(({ detailed }) => detailed)) return kernel;
  const zero = graph.int(0);
  const carried = new Map<Node, Carried>();
  const variables = (positions: readonly number[]): Variable[] =>
    positions.map(() => graph.variable("Int32", "device", "detail"));

  // The loop ends at its first failure, so each iteration can overwrite the words.
  const cellLoop = (loop: Loop, failure: number): Loop => {
    const { number, details } = splitFailure(graph, withStep(graph, kernel, loop, loop.next[failure] as Scalar));
    const positions = [...details.keys()];
    const made = graph.loop({
      ...loop,
      carried: [...loop.carried, ...variables(positions)],
      init: [...loop.init, ...positions.map(() => zero)],
      next: [...loop.next.with(failure, number), ...details.values()],
    });
    carried.set(made, { failure, first: loop.carried.length, positions });
    return made;
  };

  const sequence = (node: Reduce | Scan, failure: number): Node => {
    const own = failureIn(node.right);
    const element = splitFailure(graph, node.element[own]);
    const positions = [
      ...new Set([...element.details.keys(), ...splitFailure(graph, node.combined[failure]).details.keys()]),
    ];
    const [left, right] = [variables(positions), variables(positions)];
    const binders = [node.left[failure], node.right[own]];
    const operands = [left, right].map((words, k) =>
      withDetails(graph, {
        number: binders[k],
        details: new Map(positions.map((position, n) => [position, words[n]])),
      }),
    );
    const combined = splitFailure(graph, substitute(graph, [node.combined[failure]], binders, operands)[0]);
    const words = ({ details }: typeof element): Scalar[] => positions.map((position) => details.get(position) ?? zero);
    const parts = {
      left: [...node.left, ...left],
      right: [...node.right, ...right],
      element: [...node.element.with(own, element.number), ...words(element)],
      combined: [...node.combined.with(failure, combined.number), ...words(combined)],
    };
    const seed =
      node.kind === "scan" && node.seed
        ? { ...node.seed, values: [...node.seed.values, ...positions.map(() => zero)] }
        : undefined;
    const made = node.kind === "scan" ? graph.scan({ ...node, ...parts, seed }) : graph.reduce({ ...node, ...parts });
    carried.set(made, { failure, first: node.left.length, positions });
    return made;
  };

  const described = (
    number: Scalar,
    of: Node,
    position: number,
    word: (position: number) => Scalar,
  ): Scalar | undefined => {
    const known = carried.get(of);
    if (known?.failure !== position) return undefined;
    return withDetails(graph, {
      number,
      details: new Map(known.positions.map((it, k) => [it, word(known.first + k)])),
    });
  };

  const leave = (node: Node): Node | undefined => {
    if (node.kind === "loop" && node.host) return hostLoop(graph, kernel, node);
    if (node.kind === "loop" || node.kind === "reduce" || node.kind === "scan") {
      const failure = failureIn(node.kind === "loop" ? node.carried : node.left);
      return failure < 0 ? undefined : node.kind === "loop" ? cellLoop(node, failure) : sequence(node, failure);
    }
    if (node.kind === "result") return described(node, node.of, node.position, (k) => graph.result(node.of, k));
    if (node.kind === "read" && node.array.kind === "arrayResult") {
      const { of, position } = node.array;
      return described(node, of, position, (k) => graph.read(graph.arrayResult(of, k), node.indices));
    }
    // A loop that must not start after a failure tests its number alone.
    const isTest = node.kind === "operation" && node.op === "eq" && node.args[1] === zero;
    return isTest ? graph.apply("eq", splitFailure(graph, node.args[0]).number, zero) : undefined;
  };
  return rewriteKernel(graph, kernel, { leave });
}
