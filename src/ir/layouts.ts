/**
 * The object layouts of nodes. V8 reads a field several times more slowly once it has met more than four layouts at that
 * place. So there are four: operations, which `Graph.operation` writes out, and these three. A node has every field of its
 * layout, and those of other kinds are undefined. Test a node's `kind`, and not whether a field is `in` it.
 */
import type { Derived, Node } from "./nodes.js";

const none = undefined;

// prettier-ignore
function scalar({ id, children, free, fixed, known, span }: Derived): object {
  return {
    id, children, free, fixed, known, span, name: none, kind: none, type: none, range: none,
    array: none, indices: none, value: none, axis: none, role: none, of: none, position: none,
  };
}

// prettier-ignore
function array({ id, children, free, fixed, known, span }: Derived): object {
  return {
    id, children, free, fixed, known, span, name: none, kind: none, type: none, shape: none,
    body: none, base: none, domain: none, indices: none, value: none, adds: none, of: none, position: none,
    previous: none, history: none,
  };
}

// prettier-ignore
function compound({ id, children, free, fixed, known, span }: Derived): object {
  return {
    id, children, free, fixed, known, span, name: none, kind: none, counter: none, count: none, condition: none,
    host: none, carried: none, init: none, next: none, anchors: none, checks: none, loops: none, replay: none,
    element: none, left: none, right: none, combined: none, seed: none, rule: none, first: none, watch: none, silent: none,
    order: none, shape: none, lanes: none, position: none, instead: none, yes: none, no: none,
  };
}

// prettier-ignore
const LAYOUTS: Readonly<Record<Exclude<Node["kind"], "operation">, (derived: Derived) => object>> = {
  constant: scalar, parameter: scalar, index: scalar, variable: scalar, read: scalar, result: scalar,
  input: array, slot: array, map: array, update: array, arrayResult: array,
  loop: compound, reduce: compound, tally: compound, scan: compound, branch: compound,
};

/** A node of any kind but an operation. `fields` win over `derived`. */
export function newNode<N extends Node>(derived: Derived, fields: Pick<N, "kind">): N {
  return Object.assign(LAYOUTS[fields.kind as keyof typeof LAYOUTS](derived), fields) as N;
}
