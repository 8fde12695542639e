/** Writes a stage's index arithmetic as steps on intervals, and finds under which conditions each read matters. */
import { asQuotient, integerIn } from "../../ir/counts.js";
import { isCellLoop, isInCell, isOp, isScalar, type Node, type Scalar } from "../../ir/nodes.js";
import { ANY_INT32 } from "../../ir/numerics-1/linear.js";
import { stageNodes, type Stage } from "../../plan/plan.js";
import { SPAN_OPERATIONS, type SpanStep } from "./form.js";

const isWhole = ({ type }: Scalar): boolean => type === "Int32" || type === "Bool";

export class SpanCode {
  readonly inputs: Scalar[] = [];
  readonly steps: SpanStep[] = [];
  private readonly known = new Map<string, number>();
  readonly always = this.add({ op: "range", operands: [1, 1] });
  private readonly stage: Stage;
  private readonly divided?: number;
  private readonly positions = new Map<Node, number>();
  /** The steps that the row or the host's values might decide. */
  private readonly decidable = new Set<number>();
  private readonly counts = new Map<Node, Scalar | undefined>();

  constructor(stage: Stage, divided: number | undefined) {
    this.stage = stage;
    this.divided = divided;
    const loops = [...stageNodes(stage).filter(isCellLoop), ...(stage.scan ? [stage.scan.node] : [])];
    // Copies of a loop share a counter, and may differ in their counts.
    for (const { counter, count } of loops)
      this.counts.set(counter, this.counts.has(counter) && this.counts.get(counter) !== count ? undefined : count);
  }

  /** A position in `inputs`. */
  input(value: Scalar): number {
    return this.inputs.includes(value) ? this.inputs.indexOf(value) : this.inputs.push(value) - 1;
  }

  /** The position of the step that bounds an Int32 or a Bool. */
  of(node: Scalar): number {
    if (!this.positions.has(node)) {
      // A count that leads back to its own counter is unknown there.
      if (node.kind === "variable" && node.known === "device") this.positions.set(node, this.unknown(node));
      this.positions.set(node, this.make(node));
    }
    return this.positions.get(node) as number;
  }

  /** For each node of the stage, a step that is false where the node's value is not used. */
  guards(): Map<Node, number> {
    const { stores, failure, scan } = this.stage;
    const guards = new Map<Node, number>();
    const use = (node: Node, guard: number): void =>
      void guards.set(node, this.either(guards.get(node) ?? guard, guard));
    for (const root of [...(failure ? [failure] : []), ...(scan?.node.children ?? [])]) use(root, this.always);
    for (const { value, indices, when } of stores) {
      use(when, this.always);
      for (const root of [value, ...indices]) use(root, this.under(this.always, when, true));
    }
    for (const node of stageNodes(this.stage).toReversed()) {
      // A loop might not end on an element that its rank lacks, even if nothing uses its result.
      const guard = node.kind === "loop" ? this.always : (guards.get(node) ?? this.always);
      const condition = isScalar(node) && isOp(node, "select") ? node.args[0] : undefined;
      if (isInCell(node) && node.known === "device")
        node.children.forEach((child, k) =>
          use(child, condition && k > 0 && child.known === "device" ? this.under(guard, condition, k === 1) : guard),
        );
    }
    return guards;
  }

  private under(guard: number, condition: Scalar, truth: boolean): number {
    const position = this.of(condition);
    if (!this.decidable.has(position)) return guard;
    const holds = truth ? position : this.add({ op: "not", operands: [position] });
    return guard === this.always ? holds : this.add({ op: "and", operands: [guard, holds] });
  }

  private either(a: number, b: number): number {
    return a === b
      ? a
      : a === this.always || b === this.always
        ? this.always
        : this.add({ op: "or", operands: [a, b] });
  }

  private unknown({ type, range }: Scalar): number {
    return this.add({ op: "range", operands: type === "Bool" ? [0, 1] : type === "Int32" ? range : ANY_INT32 });
  }

  private make(node: Scalar): number {
    const decidable = (position: number): number => (this.decidable.add(position), position);
    if (!isWhole(node)) return this.unknown(node);
    if (node.kind === "constant") return this.add({ op: "range", operands: [Number(node.value), Number(node.value)] });
    if (node.known !== "device") return decidable(this.add({ op: "input", operands: [this.input(node)] }));
    if (node.kind === "index" && node.axis === this.divided) return decidable(this.add({ op: "rows", operands: [] }));
    const count = node.kind === "index" ? this.stage.domain[node.axis] : this.counts.get(node);
    if (count) return this.add({ op: "below", operands: [this.of(count)] });
    const start = isOp(node, "int") ? this.blockStart(node.args[0]) : undefined;
    if (start !== undefined) return decidable(this.add({ op: "max", operands: [start, start] }));
    const op = SPAN_OPERATIONS.find((it) => node.kind === "operation" && it === node.op);
    if (!op || node.kind !== "operation" || !node.args.every(isWhole)) return this.unknown(node);
    if (["and", "or", "not"].includes(op) && node.type !== "Bool") return this.unknown(node);
    const operands = node.args.map((arg) => this.of(arg));
    const position = this.add({ op, operands });
    const decides = (operand: number, k: number): boolean =>
      this.decidable.has(operand) &&
      ((node.type === "Bool" && node.args[k].type === "Bool") || node.args[k].known === "device");
    return operands.some(decides) ? decidable(position) : position;
  }

  /** The step for a Float64 that passes/long-trees.ts makes: an index times a block's size, over some sizes. */
  private blockStart(node: Scalar): number | undefined {
    const integer = (it?: Scalar | number): number | undefined =>
      typeof it === "number" ? this.add({ op: "range", operands: [it, it] }) : it && this.of(it);
    const step = (op: "long_mul" | "long_fld", a?: number, b?: number): number | undefined =>
      a === undefined || b === undefined ? undefined : this.add({ op, operands: [a, b] });
    if (node.type !== "Float64") return undefined;
    if (isOp(node, "mul")) return step("long_mul", ...node.args.map((arg) => integer(integerIn(arg))));
    if (!isOp(node, "floor")) return undefined;
    const quotient = asQuotient(node.args[0]);
    if (!quotient) return this.blockStart(node.args[0]);
    return step("long_fld", this.blockStart(quotient.dividend), integer(quotient.divisor));
  }

  private add(step: SpanStep): number {
    const { known } = this;
    const key = `${step.op} ${step.operands.join()}`;
    if (!known.has(key)) known.set(key, this.steps.push(step) - 1);
    return known.get(key) as number;
  }
}
