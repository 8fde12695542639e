/** The support code that is copied into generated files, so that each stands alone. */
import { SUFFIX } from "../../ir/operations.js";
import { BINS } from "../../passes/exact-sums.js";
import argumentsText from "../../runtime/arguments.ts?raw";
import arraysText from "../../runtime/arrays.ts?raw";
import bindText from "../../runtime/bind.ts?raw";
import callText from "../../runtime/call.ts?raw";
import deviceText from "../../runtime/device.ts?raw";
import exactSumText from "../../runtime/exact-sum.ts?raw";
import floatsText from "../../runtime/floats.ts?raw";
import { FLOAT_TYPES, type FloatType } from "../../runtime/formats.js";
import formatsText from "../../runtime/formats.ts?raw";
import hostValuesText from "../../runtime/host-values.ts?raw";
import loadText from "../../runtime/load.ts?raw";
import type { Arithmetic } from "../../runtime/manifest.js";
import manifestText from "../../runtime/manifest.ts?raw";
import pipelinesText from "../../runtime/pipelines.ts?raw";
import recordText from "../../runtime/record.ts?raw";
import referenceText from "../../runtime/reference.ts?raw";
import roundingText from "../../runtime/rounding.ts?raw";
import scalarText from "../../runtime/scalar.ts?raw";
import scriptText from "../../runtime/script.ts?raw";
import { PROBES } from "../../runtime/self-test.js";
import selfTestText from "../../runtime/self-test.ts?raw";
import stepsText from "../../runtime/steps.ts?raw";
import submitterText from "../../runtime/submitter.ts?raw";
import tapeText from "../../runtime/tape.ts?raw";
import { Library } from "../shared/link.js";
import everyFloatText from "./library/every-float.wgsl?raw";
import float16Text from "./library/float16.wgsl?raw";
import float32Text from "./library/float32.wgsl?raw";
import float64Text from "./library/float64.wgsl?raw";
import integerOnlyText from "./library/integer-only.wgsl?raw";
import integersText from "./library/integers.wgsl?raw";
import relaxedText from "./library/relaxed.wgsl?raw";
import wideText from "./library/wide.wgsl?raw";

const SHARED = [scalarText, roundingText, floatsText, formatsText, argumentsText, tapeText];

export const CPU_LIBRARY = new Library(...SHARED, exactSumText, referenceText);

export const GPU_LIBRARY = new Library(
  ...SHARED,
  ...[manifestText, deviceText, selfTestText, hostValuesText, bindText, arraysText, pipelinesText, stepsText],
  ...[submitterText, callText, scriptText, recordText, loadText],
);

function forType(type: FloatType): string {
  const wide = type === "Float64";
  const blanks: Readonly<Record<string, string | number | boolean>> = {
    Float: type,
    f: SUFFIX[type],
    bins: BINS[type],
    wide,
    one: wide ? "vec2u(0u, 0x3ff00000u)" : "literal(0x3f800000u)",
    zero: wide ? "vec2u()" : "literal(0u)",
    size: wide ? "class_of" : "size_of",
    infinite: wide ? "HIGH_INFINITE" : "INFINITE",
    least: wide ? "- 1074" : "- 149",
    from_single: wide ? "double_f32" : "",
    from_bits: wide ? "" : "literal",
  };
  return everyFloatText.replace(/\$(\w+)/g, (_, name: string) => String(blanks[name]));
}

const EXACT = [float32Text, float16Text, float64Text, ...FLOAT_TYPES.map(forType), wideText, integersText];

/** `auto` and `guarded` are one text, and differ in whether the host sets its overrides. */
export function wgslLibrary(arithmetic: Arithmetic): Library {
  return new Library(...EXACT, { auto: "", guarded: "", integer: integerOnlyText, relaxed: relaxedText }[arithmetic]);
}

/** The shader that runtime/self-test.ts runs. It uses the same functions as kernels do. */
export function selfTestShader(): string {
  const probes = PROBES.map(([, code], k) => `  results[${PROBES.length}u * id.x + ${k}u] = bits_f32(${code});`);
  const main = `@group(0) @binding(0) var<storage, read> operands: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: array<u32>;

@compute @workgroup_size(64)
fn self_test(@builtin(global_invocation_id) id: vec3u) {
  if 3u * id.x + 4u >= arrayLength(&operands) { return; }
  zero = operands[0];
  let u = operands[1];
  let a = operands[3u * id.x + 2u];
  let b = operands[3u * id.x + 3u];
  let c = operands[3u * id.x + 4u];
${probes.join("\n")}
}
`;
  return `${main}\n${wgslLibrary("auto").textFor(main)}`;
}
