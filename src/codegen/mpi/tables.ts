/** Prints a procedure's division as the tables that library/needs.c reads. */
import { positionOf, type Span } from "../../diagnostics/source.js";
import type { ArrayNode } from "../../ir/nodes.js";
import type { Procedure } from "../../schedule/form.js";
import type { Sweep } from "../../schedule/native/form.js";
import type { Division } from "../../schedule/ranks/form.js";
import { cString } from "../c/names.js";

/** C writes the least int32_t as a difference. */
const literal = (n: number): string => (n === -(2 ** 31) ? "INT32_MIN" : String(n));

/** As in "heat.stc:4", or an empty string. */
export const placeOf = (span?: Span): string => cString(span ? `${span.source.name}:${positionOf(span).line}` : "");

function listOf(type: string, entries: readonly string[]): string {
  if (entries.length === 0) return "0, NULL";
  const lines = Array.from(
    { length: Math.ceil(entries.length / 4) },
    (_, k) => `    ${entries.slice(4 * k, 4 * k + 4).join(", ")},`,
  );
  return [`${entries.length}, (const ${type}[]){`, ...lines, "  }"].join("\n");
}

export function printTable(name: string, { arrays, written, parts }: Procedure<Sweep>): string {
  const [{ division, rowUse, loops }] = parts;
  const { targets, inputs, code, accesses, points, follows, farReads } = division as Division;
  const at = (array: ArrayNode): number => arrays.indexOf(array);
  const roles = arrays.map((array) => {
    const { axis = -1, stride = 0, offset = 0, covers = false } = targets?.get(array) ?? {};
    const followed = [...(follows.get(array) ?? [])].reduce((mask, it) => mask | (1 << it), 0);
    return `{${written.includes(array)}, ${covers}, ${axis}, ${stride}, ${offset}, ${followed}, ${rowUse?.axes.get(array) ?? -1}, ${placeOf(farReads.get(array))}}`;
  });
  const fields = [
    `${targets !== undefined}, ${loops[0].stage.failure !== undefined}, ${rowUse?.reach ?? -1}, ${inputs.length}`,
    listOf("array_role", roles),
    listOf(
      "span_step",
      code.map(({ op, operands }) => `{SPAN_${op.toUpperCase()}, {${operands.map(literal).join(", ") || 0}}}`),
    ),
    listOf(
      "array_access",
      accesses.map(
        ({ array, kind, guard, indices }) =>
          `{ACCESS_${kind.toUpperCase()}, ${at(array)}, ${guard}, {${indices.join(", ") || 0}}}`,
      ),
    ),
    listOf(
      "point_list",
      points.map(
        ({ array, indices }) =>
          `{${at(array)}, {${indices.map((it) => (typeof it === "number" ? -1 - it : at(it))).join(", ")}}}`,
      ),
    ),
  ];
  return [`static const stage_table ${name} = {`, ...fields.map((field) => `  ${field},`), "};"].join("\n");
}
