/**
 * Plans a thread's first pass, which computes in Float32 with no guards. It chooses the few values to check, from which it
 * follows that nothing underflows. If loads are zero or at least 2⁻¹⁰³, for example, they are multiples of 2⁻¹²⁶, and so
 * is every sum of them: a whole Laplacian then needs no other check.
 */
import { isInCell, isOp, isScalar, reachable, type Node, type Operation, type Scalar } from "../../ir/nodes.js";
import type { Op } from "../../ir/operations.js";
import type { Routine } from "../../ir/routine.js";
import { stageRoots } from "../../plan/plan.js";
import type { Launch } from "./form.js";
import { boundOf, isSatisfied, leastExponent, NORMAL, operandBounds, stricter, type Bound } from "./magnitudes.js";
import { phaseRoots, sharedValues } from "./phases.js";

/** The operations whose lowering a first pass can shorten. */
export type Shortened = "add" | "mul" | "div" | "sqrt" | "fma";

export interface FirstPass {
  /** Those that it has. Where the device does all of them natively, the first pass is skipped. */
  readonly operations: readonly Shortened[];
  /** The values that must be zero or at least 2 to this power in magnitude. */
  readonly checked: ReadonlyMap<Node, number>;
  /** The same for each quotient, which checks its own operands. */
  readonly quotients: ReadonlyMap<Node, number>;
  /** The values that may be a NaN in place of a quotient that fused steps could not find. */
  readonly unsure: ReadonlySet<Node>;
  /** Those of `unsure` that are tested where they are computed, since something could hide their NaN. Stores test the rest. */
  readonly tested: ReadonlySet<Node>;
}

/** The code of a thread, or of an elementary function. */
interface Code {
  readonly roots: readonly Node[];
  /** The roots that are only stored, or kept for a march's next row. */
  readonly stored: readonly Node[];
  /** Whether the host computes a node. */
  readonly isGiven: (node: Node) => boolean;
  /** For each variable of a march or a scan, the values that it can hold. */
  readonly sources: ReadonlyMap<Node, readonly Node[]>;
  /** The same for each variable of a phase, and for each read of a block that a phase has filled. */
  readonly shared?: ReadonlyMap<Node, readonly Node[]>;
}

const SHORTENED: Partial<Record<Op, Shortened>> = {
  add: "add",
  sub: "add",
  mul: "mul",
  chain: "mul",
  div: "div",
  over: "div",
  sqrt: "sqrt",
  fma: "fma",
};

/** With a NaN in place of an operand, these give a NaN or the right result. */
const KEEPS_NAN: readonly Op[] = [...(Object.keys(SHORTENED) as Op[]), "neg", "abs", "min", "max", "select"];

/** A bound is passed on to operands only if they may still be as small as 2 to this power. Real data often is. */
const STRICTEST_PASSED_ON = -34;

/** Checks for one power of two share a running minimum, so each is rounded up to one of these where it can be. */
export const USUAL_EXPONENTS: readonly number[] = [-103, -78, -63, -51, -40, STRICTEST_PASSED_ON];

/** What keeps a running sum from underflowing, from one iteration to the next. */
const SUMMABLE: Bound = { least: -126, step: -126 };

const isSingle = (node: Node): node is Scalar => isScalar(node) && node.type === "Float32";

export const isShortened = (node: Operation): boolean => isSingle(node) && node.op in SHORTENED;

/** The variables that something adds to, each with the values that it can hold. */
function runningSums(
  nodes: readonly Node[],
  operations: readonly Operation[],
  { sources: given, shared }: Code,
): Map<Node, readonly Node[]> {
  const sources = new Map(given);
  for (const node of nodes) {
    if (node.kind === "loop") node.carried.forEach((it, k) => sources.set(it, [node.init[k], node.next[k]]));
    if (node.kind !== "reduce") continue;
    for (const side of [node.left, node.right])
      side.forEach((it, k) => sources.set(it, [node.element[k], node.combined[k]]));
  }
  const terms = new Set<Node>(
    operations.flatMap(({ op, args }) => (op === "add" || op === "sub" ? args : op === "fma" ? [args[2]] : [])),
  );
  const sums = new Map([...sources].filter(([variable]) => terms.has(variable)));
  // A sum that goes from one round of a phase to the next, and through the loops of each, needs no check on the way.
  for (const values of shared ? sums.values() : []) {
    for (const value of values) {
      const variable = value.kind === "result" && value.of.kind === "loop" ? value.of.carried[value.position] : value;
      const held = value.kind === "variable" ? shared?.get(value) : sources.get(variable);
      if (held && !sums.has(value)) sums.set(value, held);
    }
  }
  return sums;
}

/** Works back from each operation's need. A bound is passed on to the operands that imply it, or else it is checked. */
function chooseChecks(
  nodes: readonly Node[],
  operations: readonly Operation[],
  code: Code,
): Pick<FirstPass, "checked" | "quotients"> {
  const known = new Map<Node, Bound>();
  const knownOf = (node: Node): Bound => known.get(node) ?? NORMAL;
  const needs = new Map<Node, Bound>();
  const need = (node: Node, bound: Bound): unknown => needs.set(node, stricter(needs.get(node) ?? NORMAL, bound));
  const sums = runningSums(nodes, operations, code);
  for (const node of nodes) if (isSingle(node)) known.set(node, boundOf(node, knownOf));
  for (const values of sums.values()) for (const value of values) need(value, SUMMABLE);

  const checked = new Map<Node, number>();
  const quotients = new Map<Node, number>();
  const check = (node: Node, bound: Bound): unknown =>
    checked.set(node, USUAL_EXPONENTS.find((usual) => usual >= leastExponent(bound)) ?? leastExponent(bound));
  for (const node of nodes.filter(isSingle).reverse()) {
    const wanted = needs.get(node) ?? NORMAL;
    const isMet = isSatisfied(wanted, sums.has(node) ? SUMMABLE : knownOf(node));
    if (node.kind === "read" && code.shared?.has(node)) {
      // The thread that stores an element checks it, once for all that read it.
      for (const value of code.shared.get(node) ?? []) need(value, wanted);
    } else if (node.kind !== "operation" || code.isGiven(node)) {
      // The check of an input takes the place of its flush.
      if (!isMet || (node.kind === "read" && node.array.kind === "input")) check(node, wanted);
    } else if (SHORTENED[node.op] === "div") {
      quotients.set(node, Math.min(0, Math.max(-125, leastExponent(wanted))));
      if (leastExponent(wanted) > 0) check(node, wanted);
    } else {
      const passed = isMet ? undefined : operandBounds(node, wanted, knownOf);
      const isLenient = passed?.every(
        ([operand, bound]) =>
          isSatisfied(bound, knownOf(operand)) ||
          leastExponent(bound) * (isOp(operand, "sqrt") ? 2 : 1) <= STRICTEST_PASSED_ON,
      );
      if (!isMet && !isLenient) check(node, wanted);
      const bounds = isLenient ? passed : operandBounds(node, NORMAL, knownOf);
      for (const [operand, bound] of bounds ?? []) need(operand, bound);
    }
  }
  return { checked, quotients };
}

/** Follows each quotient to where a NaN in its place will be seen. */
function followQuotients(
  nodes: readonly Node[],
  operations: readonly Operation[],
  { roots, stored, sources }: Code,
): Pick<FirstPass, "unsure" | "tested"> {
  const unsure = new Set<Node>(operations.filter(({ op }) => SHORTENED[op] === "div"));
  const passing = new Set<Node>(operations.filter(({ op }) => KEEPS_NAN.includes(op)));
  for (let before = 0; unsure.size > before;) {
    before = unsure.size;
    // A root tests its own operand.
    for (const node of operations)
      if (passing.has(node) && node.op !== "sqrt" && node.args.some((arg) => unsure.has(arg))) unsure.add(node);
    for (const [variable, values] of sources) if (values.some((value) => unsure.has(value))) unsure.add(variable);
  }
  const otherRoots = [...roots];
  for (const node of stored) otherRoots.splice(otherRoots.indexOf(node), 1);
  const hidden = nodes.flatMap((node) => (isInCell(node) && !passing.has(node) ? node.children : []));
  return { unsure, tested: new Set([...hidden, ...otherRoots].filter((node) => unsure.has(node))) };
}

function planFirstPass(code: Code): FirstPass {
  const nodes = reachable(code.roots, (node) => isInCell(node) && !code.isGiven(node));
  const all = nodes.filter((node): node is Operation => node.kind === "operation" && !code.isGiven(node));
  const operations = all.filter(isSingle);
  const called = all.flatMap(({ definition }) => (definition.routine ? reachable([definition.routine.body]) : []));
  const shortened = [...operations, ...called].flatMap((node) =>
    node.kind === "operation" && isSingle(node) ? (SHORTENED[node.op] ?? []) : [],
  );
  return {
    operations: [...new Set(shortened)].sort(),
    ...chooseChecks(nodes, operations, code),
    ...followQuotients(nodes, operations, code),
  };
}

/** There is none for a thread with no Float32 arithmetic. `uniforms` are the values that the host computes. */
export function threadFirstPass(
  { stage, march, phases }: Launch,
  uniforms: ReadonlyMap<Node, number>,
): FirstPass | undefined {
  const next = march?.next ?? [];
  const sources = new Map<Node, readonly Node[]>(march?.carried.map((variable, k) => [variable, [next[k]]]));
  if (stage.scan) {
    const { left, right, element, combined, seed, instead } = stage.scan.node;
    const values = [element, combined, seed?.values, instead?.values];
    for (const side of [left, right])
      side.forEach((it, k) =>
        sources.set(
          it,
          values.flatMap((all) => all?.[k] ?? []),
        ),
      );
  }
  const pass = planFirstPass({
    roots: [...(phases?.flatMap(phaseRoots) ?? []), ...stageRoots(stage), ...next],
    stored: [...stage.stores.flatMap(({ value, lanes = [] }) => [value, ...lanes]), ...next],
    isGiven: (node) => uniforms.has(node),
    sources,
    shared: phases && sharedValues(phases, stage),
  });
  return pass.operations.length > 0 ? pass : undefined;
}

export function routineFirstPass({ body }: Routine): FirstPass {
  return planFirstPass({ roots: [body], stored: [], isGiven: () => false, sources: new Map() });
}
