/** The support code that is copied into generated files, so that each stands alone. */
import { SUFFIX } from "../../ir/operations.js";
import { BINS } from "../../passes/exact-sums.js";
import argumentsText from "../../runtime/host/arguments.ts?raw";
import arraysText from "../../runtime/webgpu/arrays.ts?raw";
import bindText from "../../runtime/webgpu/bind.ts?raw";
import callText from "../../runtime/webgpu/call.ts?raw";
import deviceText from "../../runtime/webgpu/device.ts?raw";
import exactSumText from "../../runtime/numerics/exact-sum.ts?raw";
import floatsText from "../../runtime/numerics/floats.ts?raw";
import { FLOAT_TYPES, type FloatType } from "../../runtime/numerics/formats.js";
import formatsText from "../../runtime/numerics/formats.ts?raw";
import hostValuesText from "../../runtime/host/host-values.ts?raw";
import loadText from "../../runtime/webgpu/load.ts?raw";
import type { Arithmetic } from "../../runtime/host/manifest.js";
import manifestText from "../../runtime/host/manifest.ts?raw";
import pipelinesText from "../../runtime/webgpu/pipelines.ts?raw";
import recordText from "../../runtime/webgpu/record.ts?raw";
import referenceText from "../../runtime/host/reference.ts?raw";
import roundingText from "../../runtime/numerics/rounding.ts?raw";
import scalarText from "../../runtime/numerics/scalar.ts?raw";
import scriptText from "../../runtime/webgpu/script.ts?raw";
import { PROBES } from "../../runtime/webgpu/self-test.js";
import selfTestText from "../../runtime/webgpu/self-test.ts?raw";
import stepsText from "../../runtime/webgpu/steps.ts?raw";
import submitterText from "../../runtime/webgpu/submitter.ts?raw";
import tapeText from "../../runtime/host/tape.ts?raw";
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

/** The shader that runtime/webgpu/self-test.ts runs. It uses the same functions as kernels do. */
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
