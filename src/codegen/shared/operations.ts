/** What the back ends' tables of operations have in common. */
import type { ScalarType } from "../../ir/nodes.js";
import type { Definition } from "../../ir/operations.js";

/** A template for each type of first operand. `$0` is that operand. For a type without one, a library function is called. */
export type Templates = Readonly<Partial<Record<ScalarType, string>>>;

/** One cost for all types, or one for each type of first operand. A cost that is left out is 1. */
export type Cost = number | readonly [float16: number, float32: number, float64: number, integer?: number];

export function costFor({ operands }: Definition, cost: Cost = 1): number {
  if (typeof cost === "number") return cost;
  return cost[{ Float16: 0, Float32: 1, Float64: 2, Int32: 3, UInt32: 3, Bool: 3 }[operands[0]]] ?? 1;
}

export const infix = (sign: string): string => `($0 ${sign} $1)`;

export const forFloats = (template: string): Templates => ({ Float16: template, Float32: template, Float64: template });

export const forIntegers = (template: string): Templates => ({ Int32: template, UInt32: template });

export function fillTemplate(template: string, operands: readonly string[]): string {
  return template.replace(/\$(\d)/g, (_, k: string) => operands[Number(k)]);
}

/** Works out each definition's entry once. */
export function tabulated<Entry>(entryFor: (definition: Definition) => Entry): (definition: Definition) => Entry {
  const entries = new Map<Definition, Entry>();
  return (definition) => {
    if (!entries.has(definition)) entries.set(definition, entryFor(definition));
    return entries.get(definition) as Entry;
  };
}
