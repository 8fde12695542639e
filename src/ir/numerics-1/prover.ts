/**
 * Proves inequalities between Int32 expressions, to drop checks and boundary logic. It may fail to prove what is true,
 * but never proves what is false. Frozen: see thresholds.ts.
 */
import { decide, fromLinear } from "./fold.js";
import type { Graph } from "../graph.js";
import { ANY_INT32, combine, difference, exactLinear, intervalOf, linearAtom, linearConstant } from "./linear.js";
import { linearOf, MAX_EXTENT, unclamped } from "./linear.js";
import { constantOf, isInCell, isOp, type Linear, type Node, type Scalar, type Shape } from "../nodes.js";
import { rewrite } from "../rewrite.js";
import { THRESHOLDS } from "./thresholds.js";

/** Atoms are eliminated from the innermost outward, since a bound mentions only what is outside its atom. */
function depthOf(atom: Scalar): number {
  return atom.free.reduce((most, binder) => {
    if (binder.kind === "index") return Math.max(most, 2 + binder.axis);
    return Math.max(most, binder.known === "device" ? 1000 + binder.id : 1);
  }, 0);
}

function innermost({ terms }: Linear): readonly [Scalar, number] {
  return terms.reduce((best, term) => (depthOf(term[0]) >= depthOf(best[0]) ? term : best));
}

/** Sums that are not negative: every one of some alternative, whichever way the atom turns out. */
function structuralBounds(atom: Scalar, lower: boolean, holds: (sum: Linear) => boolean): Linear[][] {
  if (atom.kind !== "operation") return [];
  const self = linearAtom(atom);
  const sign = lower ? 1 : -1;
  const [a, b, c] = atom.args.map(exactLinear);
  const against = (bound: Linear, scale: number = 1, slack: number = 0): Linear =>
    combine(self, sign * scale, bound, -sign, slack);
  const positive = (sum: Linear): boolean => holds({ ...sum, constant: sum.constant - 1 });
  // A sum that could overflow is its own value wherever it does not.
  if (atom.linear) {
    const [least, most] = ANY_INT32.map((end) =>
      combine(atom.linear as Linear, -Math.sign(end), linearConstant(end), Math.sign(end)),
    );
    return holds(least) && holds(most) ? [[against(atom.linear)]] : [];
  }
  switch (atom.op) {
    case "min":
    case "max":
      return (atom.op === "max") === lower ? [[against(a)], [against(b)]] : [[against(a), against(b)]];
    case "select":
      return [[against(b), against(c)]];
    case "mod":
    case "mod1":
    case "rem": {
      if (!positive(b) || (lower && atom.op === "rem" && !holds(a))) return [];
      const first = Number(atom.op === "mod1");
      return [[lower ? against(linearConstant(first)) : against(b, 1, first - 1)]];
    }
    case "div":
    case "fld": {
      const divisor = constantOf(atom.args[1]) ?? 0;
      if (divisor <= 0 || (atom.op === "div" && !holds(a))) return [];
      return [[against(a, divisor, lower ? divisor - 1 : 0)]];
    }
    default:
      return [];
  }
}

/** A set of things known to hold. Adding to it makes a new one. */
export class FrozenFacts {
  /** Sums that are not negative, each with its innermost term. */
  private readonly sums: readonly (readonly [Linear, Scalar, number])[];
  private readonly truths: readonly Scalar[];

  constructor(sums: FrozenFacts["sums"] = [], truths: readonly Scalar[] = []) {
    this.sums = sums.slice(-THRESHOLDS.rememberedFacts);
    this.truths = truths.slice(-THRESHOLDS.rememberedFacts);
  }

  private extended(sums: FrozenFacts["sums"], truths: readonly Scalar[]): this {
    return Reflect.construct(this.constructor, [sums, truths]) as this;
  }

  withNonNegative(...sums: Linear[]): this {
    const useful = sums.filter((sum) => sum.terms.length > 0 && intervalOf(sum)[0] < 0);
    return this.extended([...this.sums, ...useful.map((sum) => [sum, ...innermost(sum)] as const)], this.truths);
  }

  /** `extent` is the length of an array's axis, and not 0. That bounds the parameters that it is made of. */
  withExtent(extent: Scalar): this {
    if (extent.range[1] <= MAX_EXTENT) return this;
    const end = unclamped(extent) ?? extent;
    const [low, high] = intervalOf(linearOf(end));
    // A sum that is this near to Int32 cannot wrap round to a length.
    const sums = [
      exactLinear(extent),
      exactLinear(end),
      ...(low > MAX_EXTENT - 2 ** 32 && high <= 2 ** 32 ? [linearOf(end)] : []),
    ];
    return this.withNonNegative(
      ...sums.flatMap((sum) => [
        combine(linearConstant(MAX_EXTENT), 1, sum, -1),
        combine(sum, 1, linearConstant(1), -1),
      ]),
    );
  }

  /** `position` runs from `before` to below `extent − after`, and that range is not empty. */
  withPosition(position: Scalar, extent: Scalar, before: number = 0, after: number = 0): this {
    const bounds = [...new Set([extent, unclamped(extent) ?? extent])].flatMap((end) => [
      difference(end, position, -1 - after),
      combine(exactLinear(end), 1, linearConstant(0), 0, -1 - after - before),
    ]);
    return (position.kind === "index" ? this.withExtent(extent) : this).withNonNegative(...bounds, {
      ...exactLinear(position),
      constant: -before,
    });
  }

  withDomain(graph: Graph, domain: Shape, first: number = 0): this {
    return domain.reduce<this>((facts, extent, axis) => facts.withPosition(graph.index(first + axis), extent), this);
  }

  assuming(condition: Scalar, truth: boolean = true, depth: number = 0): this {
    const base = truth ? this.extended(this.sums, [...this.truths, condition]) : this;
    if (condition.kind !== "operation" || depth > THRESHOLDS.conditionDepth) return base;
    const { op, args } = condition;
    const [a, b] = args;
    if (op === "not") return base.assuming(a, !truth, depth + 1);
    if (op === (truth ? "and" : "or")) return base.assuming(a, truth, depth + 1).assuming(b, truth, depth + 1);
    if (a.type !== "Int32") return base;
    if (op === "lt") return base.withNonNegative(truth ? difference(b, a, -1) : difference(a, b));
    if (op === "le") return base.withNonNegative(truth ? difference(b, a) : difference(a, b, -1));
    if (op !== "eq") return base;
    if (truth) return base.withNonNegative(difference(a, b), difference(b, a));
    if (this.nonNegative(difference(a, b))) return base.withNonNegative(difference(a, b, -1));
    return this.nonNegative(difference(b, a)) ? base.withNonNegative(difference(b, a, -1)) : base;
  }

  nonNegative(goal: Linear): boolean {
    let effort = THRESHOLDS.proofSteps;
    const holds = (sum: Linear): boolean => {
      const [low, high] = intervalOf(sum);
      // Past these magnitudes the arithmetic of the proof itself could round.
      if (!(Math.max(-low, high) < 2 ** 50) || high < 0) return false;
      if (low >= 0) return true;
      if (effort-- <= 0) return false;
      const [atom, coefficient] = innermost(sum);
      const lower = coefficient > 0;
      const holdsGiven = (fact: Linear): boolean => {
        const weight = fact.terms.find(([other]) => other === atom)?.[1] ?? 0;
        // Integers: |w|·sum > −|w| is enough.
        return holds(combine(sum, Math.abs(weight), fact, -Math.abs(coefficient), Math.abs(weight) - 1));
      };
      const fromRange = { terms: [[atom, lower ? 1 : -1]], constant: lower ? -atom.range[0] : atom.range[1] } as const;
      return (
        this.sums.some(([fact, top, weight]) => top === atom && weight > 0 === lower && holdsGiven(fact)) ||
        structuralBounds(atom, lower, holds).some((alternative) => alternative.every(holdsGiven)) ||
        holdsGiven(fromRange)
      );
    };
    return holds(goal);
  }

  proves(graph: Graph, condition: Scalar, truth: boolean = true, depth: number = 0): boolean {
    if (condition.kind === "constant") return condition.value === truth;
    if (truth && this.truths.includes(condition)) return true;
    if (condition.kind !== "operation" || depth > THRESHOLDS.conditionDepth) return false;
    const { op, args } = condition;
    const proves = (part: Scalar): boolean => this.proves(graph, part, truth, depth + 1);
    if (op === "not") return this.proves(graph, args[0], !truth, depth + 1);
    if (op === "and" || op === "or") return (op === "and") === truth ? args.every(proves) : args.some(proves);
    if (args[0].type !== "Int32") return false;
    if (op === "eq" && truth)
      return this.nonNegative(difference(args[0], args[1])) && this.nonNegative(difference(args[1], args[0]));
    return decide(graph, op, args, (sum) => this.nonNegative(sum)) === (truth ? graph.true : graph.false);
  }
}

/** `min(a, b) + c` as `min(a + c, b + c)`, which brings clamped indices into one form. */
function distributed(graph: Graph, node: Scalar): Scalar | undefined {
  const { terms, constant } = exactLinear(node);
  const [atom, coefficient] = terms[0] ?? [];
  if (terms.length !== 1 || coefficient !== 1 || constant === 0) return undefined;
  if (!isOp(atom, "min") && !isOp(atom, "max")) return undefined;
  const shifted = atom.args.map((arg) => combine(exactLinear(arg), 1, linearConstant(constant), 1));
  if (shifted.some((sum) => intervalOf(sum).some((bound) => Math.abs(bound) >= 2 ** 31))) return undefined;
  return graph.apply(atom.op, ...shifted.map((sum) => fromLinear(graph, sum)));
}

/** One cell's code without the comparisons, clamps and wraps that `holds` decides. */
export function simplify(graph: Graph, roots: readonly Scalar[], holds: (sum: Linear) => boolean): Scalar[] {
  const leave = (node: Node): Node | undefined => {
    if (node.kind !== "operation" || node.args[0].type !== "Int32") return undefined;
    return node.linear ? distributed(graph, node) : decide(graph, node.op, node.args, holds);
  };
  return roots.map(rewrite(graph, roots, { enter: isInCell, leave }));
}
