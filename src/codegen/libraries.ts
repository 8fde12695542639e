/** The support code that is copied into generated files, so that each stands alone. */
import argumentsText from "../runtime/arguments.ts?raw";
import bindText from "../runtime/bind.ts?raw";
import callText from "../runtime/call.ts?raw";
import deviceText from "../runtime/device.ts?raw";
import hostValuesText from "../runtime/host-values.ts?raw";
import loadText from "../runtime/load.ts?raw";
import manifestText from "../runtime/manifest.ts?raw";
import referenceText from "../runtime/reference.ts?raw";
import scalarText from "../runtime/scalar.ts?raw";
import { PROBES } from "../runtime/self-test.js";
import selfTestText from "../runtime/self-test.ts?raw";
import submitterText from "../runtime/submitter.ts?raw";
import arithmeticText from "./arithmetic.wgsl?raw";
import integersText from "./integers.wgsl?raw";
import { Library } from "./link.js";
import relaxedText from "./relaxed.wgsl?raw";

export const CPU_LIBRARY = new Library(scalarText, argumentsText, referenceText);

export const GPU_LIBRARY = new Library(
  ...[scalarText, argumentsText, manifestText, deviceText, selfTestText],
  ...[submitterText, hostValuesText, bindText, callText, loadText],
);

export const EXACT_WGSL = new Library(arithmeticText, integersText);
export const RELAXED_WGSL = new Library(arithmeticText, integersText, relaxedText);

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
  return `${main}\n${EXACT_WGSL.textFor(main).replace(/^\/\/.*\n|^\n/gm, "")}`;
}
