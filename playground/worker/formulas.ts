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

/** A missing axis has one cell. */
function programFor({ type, shape, text }: Formula): string {
  const axes = [...INDICES].map((index, axis) => ({
    index: axis < shape.length ? index : "1",
    centre: axis < shape.length ? `(${index} - 0.5) / n${index}` : "0.5",
  }));
  const used = [...INDICES.slice(0, shape.length)];
  return `function formula(${[...INDICES, ...COORDINATES].join(", ")})
      ${text}
    end
    converted(value) = ${conversionTo(type)}
    @kernel function table(${used.map((index) => `n${index}::Int32`).join(", ")})
      A = [converted(formula(${axes.map(({ index }) => index).join(", ")}, ${axes.map(({ centre }) => centre).join(", ")}))
           for ${used.map((index) => `${index} in 1:n${index}`).join(", ")}]
      return A
    end`;
}

export function tabulate(formula: Formula): HostArray {
  try {
    const built = buildSource({ path: "formula.stc", text: programFor(formula), arithmetic: "auto" }, "table");
    const sizes = new Map(formula.shape.map((size, axis) => [`n${INDICES[axis]}`, size]));
    const [{ data, shape }] = cpuRunner(built, built.kernels[0])(sizes);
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
