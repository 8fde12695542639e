/** Array arguments from formulas. They are in the language, so every visitor's inputs have the same bits. */
import { cpuRunner } from "../../src/tools/run/execute.js";
import { CompileError, refuse } from "../../src/diagnostics/diagnostic.js";
import { KernelError, type HostArray } from "../../src/runtime/host/arguments.js";
import type { ScalarType } from "../../src/runtime/numerics/formats.js";
import type { Formula } from "../protocol.js";
import { buildSource } from "./compiling.js";

const INDICES = "ijkl";
const COORDINATES = "xyzw";

function conversionTo(type: ScalarType): string {
  if (type === "Bool") return "value != 0";
  return type.startsWith("Float") ? `${type}(value)` : `floor(${type}, Float64(value))`;
}

/**
 * What each name in a formula stands for. The array's own axes hide a scalar of their name, and a missing axis has
 * one cell.
 */
function meanings({ shape, scalars }: Formula): Map<string, string> {
  const axes = [...INDICES].map((index, axis): [string, string][] => [
    [index, axis < shape.length ? index : "1"],
    [COORDINATES[axis], axis < shape.length ? `(${index} - 0.5) / n${index}` : "0.5"],
  ]);
  const given = scalars.map(({ name }, k): [string, string] => [name, `scalar${k}`]);
  return new Map([...axes.slice(shape.length).flat(), ...given, ...axes.slice(0, shape.length).flat()]);
}

function programFor(formula: Formula): string {
  const { type, shape, text, scalars } = formula;
  const names = meanings(formula);
  const used = [...INDICES.slice(0, shape.length)];
  const parameters = [...used.map((index) => `n${index}::Int32`), ...scalars.map((it, k) => `scalar${k}::${it.type}`)];
  return `const Float = ${type === "Float64" ? type : "Float32"}
    function formula(${[...names.keys()].join(", ")})
      ${text}
    end
    converted(value) = ${conversionTo(type)}
    @kernel function table(${parameters.join(", ")})
      A = [converted(formula(${[...names.values()].join(", ")}))
           for ${used.map((index) => `${index} in 1:n${index}`).join(", ")}]
      return A
    end`;
}

export function tabulate(formula: Formula): HostArray {
  try {
    const built = buildSource({ path: "formula.stc", text: programFor(formula), arithmetic: "auto" }, "table");
    const args = new Map<string, number | boolean>(formula.shape.map((size, axis) => [`n${INDICES[axis]}`, size]));
    formula.scalars.forEach(({ value }, k) => args.set(`scalar${k}`, value));
    const [{ data, shape }] = cpuRunner(built, built.kernels[0])(args);
    return { data, shape };
  } catch (error) {
    // The places are in a program that the visitor never sees.
    const about = `in the formula for \`${formula.name}\`: `;
    if (error instanceof KernelError) refuse("failure", about + error.reason);
    if (!(error instanceof CompileError)) throw error;
    const [{ code, message, help }] = error.diagnostics;
    refuse(code, about + message, undefined, help);
  }
}
