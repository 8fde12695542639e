/** The WGSL functions that shaders call, as a library to link into each module. */
import { SUFFIX } from "../../ir/operations.js";
import { BINS } from "../../passes/exact-sums.js";
import { FLOAT_TYPES, type FloatType } from "../../runtime/numerics/formats.js";
import type { Arithmetic } from "../../runtime/host/manifest.js";
import { PROBES } from "../../runtime/webgpu/self-test.js";
import { identifiersIn, Library } from "../shared/link.js";
import everyFloatText from "./library/every-float.wgsl?raw";
import float16Text from "./library/float16.wgsl?raw";
import float32Text from "./library/float32.wgsl?raw";
import float64Text from "./library/float64.wgsl?raw";
import integerOnlyText from "./library/integer-only.wgsl?raw";
import integersText from "./library/integers.wgsl?raw";
import relaxedText from "./library/relaxed.wgsl?raw";
import wideText from "./library/wide.wgsl?raw";
import { parseWgsl, type WgslDeclaration } from "./parse.js";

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

const REPLACEMENTS: Partial<Record<Arithmetic, string>> = { integer: integerOnlyText, relaxed: relaxedText };

let exact: readonly WgslDeclaration[] | undefined;

function exactDeclarations(): readonly WgslDeclaration[] {
  const texts = [float32Text, float16Text, float64Text, ...FLOAT_TYPES.map(forType), wideText, integersText];
  return (exact ??= texts.flatMap(parseWgsl));
}

/** `auto` and `guarded` are one text, and differ in whether the host sets its overrides. */
export function wgslLibrary(arithmetic: Arithmetic): Library {
  return new Library(exactDeclarations(), parseWgsl(REPLACEMENTS[arithmetic] ?? ""));
}

export function isOverride(name: string): boolean {
  return exactDeclarations().some((it) => it.name === name && it.keyword === "override");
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
  return `${main}\n${wgslLibrary("auto").textFor(identifiersIn(main))}`;
}
