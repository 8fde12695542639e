/** A plan as text, for `--emit`. The schedule's printer builds on it. */
import { lineOf, type Span } from "../diagnostics/source.js";
import { isInCell, isScalar, reachable, type Node, type Shape } from "../ir/nodes.js";
import { describeWatch, INFIX, NodePrinter } from "../ir/print.js";
import { stageRoots, type Plan, type Stage, type StageStep, type Step, type Work } from "./plan.js";

/** An expression with more nodes than this gets a line of its own. */
const INLINE_NODES = 8;

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

export const lineComment = (span: Span | undefined): string => (span ? `  # line ${lineOf(span)}` : "");

/** Short integer arithmetic and short host expressions are written where they are used, as in `A[i1 + 1]`. */
function isInline(node: Node): boolean {
  if (node.kind !== "operation" || (node.type !== "Int32" && node.known === "device")) return false;
  let budget = INLINE_NODES;
  const fits = (part: Node): boolean => budget-- > 0 && (part.kind !== "operation" || part.args.every(fits));
  return fits(node);
}

export class PlanPrinter extends NodePrinter {
  override show(node: Node, precedence: number = 0): string {
    if (node.kind !== "operation" || !isInline(node)) return super.show(node);
    const [sign, own] = (node.type === "Int32" && INFIX[node.op]) || [];
    if (!sign || !own) return `${node.op}(${this.list(node.args)})`;
    const text = `${this.show(node.args[0], own)} ${sign} ${this.show(node.args[1], own + 1)}`;
    return own < precedence ? `(${text})` : text;
  }

  override sizes(shape: Shape): string {
    return `[${this.list(shape)}]`;
  }

  /** The lines that define these nodes and their operands, apart from those in `defined`, to which they are added. */
  definitions(roots: readonly Node[], defined: Set<Node>): string[] {
    const isNew = (node: Node): boolean => !defined.has(node) && isInCell(node);
    const nodes = reachable(roots, isNew).filter(isNew);
    for (const node of nodes) defined.add(node);
    return nodes.flatMap((node) => (isInline(node) ? [] : (this.line(node) ?? [])));
  }

  /** The code of one cell. */
  cell(stage: Stage, defined: Set<Node>): string[] {
    const { stores, failure, scan } = stage;
    const lines = this.definitions(stageRoots(stage), defined);
    if (failure) lines.push(`fail with ${this.show(failure)}`);
    for (const { array, indices, value, when, lanes } of stores) {
      const condition = when.kind === "constant" && when.value ? "" : ` if ${this.show(when)}`;
      const stored = lanes ? `vector(${this.list([value, ...lanes])})` : this.show(value);
      lines.push(`${this.show(array)}[${this.list(indices)}] = ${stored}${condition}`);
    }
    if (scan) {
      lines.push(this.line(scan.node) as string);
      lines.push(`write ${this.show(scan.node)} to ${scan.targets.map((it) => (it ? this.show(it) : "_")).join(", ")}`);
    }
    return lines;
  }

  /** The whole plan, with each piece of work printed by `work`. `defined` holds the host values printed so far. */
  plan<Own extends Work>(
    { kernel, steps, outputs }: Plan<Own>,
    work: (step: Own, defined: Set<Node>) => string[],
  ): string[] {
    const block = (inner: readonly Step<Work>[], outer: ReadonlySet<Node>): string[] => {
      const defined = new Set(outer);
      const lines = inner.flatMap((step) => {
        if (step.kind === "stage" || step.kind === "call") return work(step as Own, defined);
        const before = this.definitions(hostValuesOf(step), defined);
        if (step.kind === "loop") return [...before, this.step(step), ...block(step.body, defined)];
        if (step.kind !== "if") return [...before, this.step(step)];
        return [...before, this.step(step), ...block(step.yes, defined), "else", ...block(step.no, defined)];
      });
      return indented(lines);
    };
    return [
      `kernel ${kernel.name}(${kernel.parameters.map(({ node }) => this.typed(node)).join(", ")})`,
      ...block(steps, new Set()),
      `  return ${outputs.map(({ name, array }) => `${name} = ${this.show(array)}`).join(", ")}`,
    ];
  }

  private step(step: Step<Work>): string {
    switch (step.kind) {
      case "check":
        return `fail with ${this.show(step.failure)}`;
      case "allocate":
        return `allocate ${this.typed(step.array)}`;
      case "release":
        return `release ${this.show(step.array)}`;
      case "copy":
      case "fetch":
      case "move":
      case "set":
        return `${step.kind} ${this.list([step.to].flat())} = ${this.list([step.from].flat())}`;
      case "save":
      case "restore": {
        const state = this.list([...step.arrays, ...step.variables]);
        const room = step.kind === "save" ? `, room ${this.show(step.room)}` : "";
        return `${step.kind} ${state} at ${this.show(step.position)}, tape ${this.show(step.tape)}, target ${this.show(step.target)}${room}`;
      }
      case "emit":
        return `${describeWatch(step.watch)} (${this.list(step.values)})`;
      case "exit":
        return `exit unless ${this.show(step.unless)}`;
      case "loop":
        return `loop ${this.show(step.counter)}`;
      case "if":
        return `if ${this.show(step.condition)}`;
      default:
        return step.kind;
    }
  }
}

/** The scalars that the host computes for a step. */
function hostValuesOf(step: Step<Work>): readonly Node[] {
  if (step.kind === "allocate") return step.array.shape;
  if (step.kind === "save") return [step.position, step.target, step.room];
  if (step.kind === "restore") return [step.target];
  if (step.kind === "set") return step.from;
  if (step.kind === "emit") return step.values.filter(isScalar);
  if (step.kind === "check") return [step.failure];
  return step.kind === "exit" ? [step.unless] : step.kind === "if" ? [step.condition] : [];
}

export function printPlan(plan: Plan): string {
  const out = new PlanPrinter();
  const lines = out.plan(plan, ({ stage }: StageStep, defined) => [
    ...out.definitions(stage.domain, defined),
    `stage over ${out.sizes(stage.domain)}${lineComment(stage.span)}`,
    ...indented(out.cell(stage, new Set(defined))),
  ]);
  return `${lines.join("\n")}\n`;
}
