/** How WGSL writes code that can run as a first pass. The functions are in library/first-pass.wgsl. */
import type { Node } from "../../ir/nodes.js";
import { isShortened, USUAL_EXPONENTS, type FirstPass } from "../../schedule/gpu/first-pass.js";
import { bare, type Doubts, type ScalarSyntax } from "../shared/syntax.js";

function above(text: string, exponent: number): string {
  return USUAL_EXPONENTS.includes(exponent) ? `above_${-exponent}(${text})` : `above(${text}, ${exponent})`;
}

function doubtsOf(
  { checked, unsure, tested }: FirstPass,
  flush: (node: Node, text: string) => string,
  isShared: boolean,
): Doubts {
  return {
    checked: (node, text) => {
      const bounded = checked.has(node) ? flush(node, above(bare(text), checked.get(node) as number)) : text;
      return tested.has(node) ? `not_nan(${bare(bounded)})` : bounded;
    },
    beforeStoring: (node, text, when) =>
      unsure.has(node) ? [`suspect |= ${when === "true" ? "" : `(${when}) & `}is_nan(${text});`] : [],
    stop: `if ${isShared ? "workgroup_must_restart" : "must_restart"}() { return; }`,
    isShared,
  };
}

/** `arithmeticInputs` are the loads that only sums and products use. `isShared` is for a shader with phases. */
export function firstPassSyntax<Own extends ScalarSyntax>(
  plain: Own,
  pass: FirstPass,
  arithmeticInputs: ReadonlySet<Node> = new Set(),
  isShared: boolean = false,
): Own {
  const isInput = (node?: Node): boolean =>
    node?.kind === "read" && node.array.kind === "input" && pass.checked.has(node);
  const flush = (node: Node, text: string): string =>
    isInput(node) ? `checked_${arithmeticInputs.has(node) ? "operand" : "input"}(${text})` : text;
  const own: Pick<ScalarSyntax, "doubts" | "load" | "operation"> = {
    doubts: doubtsOf(pass, flush, isShared),
    load: (array, element, read) => (isInput(read) ? element : plain.load(array, element, read)),
    operation: (node, operands, share) => {
      if (!isShortened(node)) return plain.operation(node, operands, share);
      const texts = operands.map(bare);
      if (!pass.quotients.has(node)) return `quick_${node.op}(${texts.join(", ")})`;
      const divisor = share(node.args[1], "divisor", (text) => `divisor_f32(${text})`);
      return `quick_${node.op}(${texts[0]}, ${divisor}, ${pass.quotients.get(node)})`;
    },
  };
  return { ...plain, ...own };
}
