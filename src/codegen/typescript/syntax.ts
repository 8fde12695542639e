/** How the reference writes values, operations and variables. */
import type { Constant, ScalarType } from "../../ir/nodes.js";
import { SUFFIX } from "../../ir/operations.js";
import { shortestFloat, showConstant } from "../../ir/print.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { mayUnderflow } from "../../schedule/underflow.js";
import { fillTemplate } from "../shared/operations.js";
import type { ScalarSyntax } from "../shared/syntax.js";
import { TYPESCRIPT } from "./backend.js";

const SIGNS: Readonly<Record<string, string>> = { add: "+", sub: "-", mul: "*" };

const ROUNDED_IN_PLACE = `((exact = $0), exact * exact < 1.381786886454191e-76 ? exact * 0 : Math.fround(exact))`;

export const scalarTypeName = (type: ScalarType): string => (type === "Bool" ? "boolean" : "number");

function constantText({ type, value }: Constant): string {
  const short = isFloatType(type) ? shortestFloat(type, Number(value)) : showConstant(value);
  if (Number.isFinite(value) && Number(short) !== value) return `${SUFFIX[type]}(${short})`;
  return short.startsWith("-") ? `(${short})` : short;
}

/** Without `typed` the text is JavaScript. With `roundsInPlace` it needs a variable `exact`, and never calls `f32`. */
export function typescriptSyntax(typed: boolean, roundsInPlace: boolean): ScalarSyntax {
  const annotated = (text: string): string => (typed ? `: ${text}` : "");
  return {
    counter: "let",
    // V8 slows a whole loop down once it has read past the end of an array.
    lazyArms: true,
    constant: constantText,
    operation: (node, operands) => {
      const { op, definition, linear, wraps } = node;
      if (linear && !wraps) return `(${operands[0]} ${SIGNS[op]} ${operands[1]})`;
      const { template } = TYPESCRIPT.operation(definition);
      if (!template) return `${definition.name}(${operands.join(", ")})`;
      const text = fillTemplate(template, operands);
      if (!mayUnderflow(node)) return text.replace(/^f32/, "Math.fround");
      return roundsInPlace ? fillTemplate(ROUNDED_IN_PLACE, [text.slice("f32(".length, -1)]) : text;
    },
    load: ({ type }, at) => (type === "Bool" ? `(${at} !== 0)` : at),
    store: (type, at, value) => `${at} = ${type === "Bool" ? `Number(${value})` : value};`,
    // Without annotations, TypeScript would narrow a Bool, and find cycles among those of a loop.
    declare: (name, type, value, mutable) =>
      `${mutable ? "let" : "const"} ${name}${type === "Bool" || mutable ? annotated(scalarTypeName(type)) : ""}${value === undefined ? "" : ` = ${value}`};`,
    stack: (name, type) =>
      `const ${name}${annotated(`${scalarTypeName(type)}[]`)} = [${type === "Bool" ? "false" : "0"}];`,
    tally: (name, type) => ({
      start: `const ${name} = new ExactSum();`,
      add: (term) => `${name}.add(${term});`,
      total: `${name}.total("${type}")`,
      words: [],
    }),
  };
}
