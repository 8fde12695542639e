/** The WGSL functions that shaders call, as a library to link into each module. */
import { SUFFIX } from "../../ir/operations.js";
import { BINS } from "../../passes/exact-sums.js";
import { FLOAT_TYPES, type FloatType } from "../../runtime/numerics/formats.js";
import type { Arithmetic } from "../../runtime/host/manifest.js";
import { FUSED_PROBES, NO_RESULT, PROBES, type Probe } from "../../runtime/webgpu/probes.js";
import { identifiersIn, Library } from "../shared/link.js";
import everyFloatText from "./library/every-float.wgsl?raw";
import firstPassText from "./library/first-pass.wgsl?raw";
import float16Text from "./library/float16.wgsl?raw";
import float32Text from "./library/float32.wgsl?raw";
import float64Text from "./library/float64.wgsl?raw";
import fusedOnlyText from "./library/fused-only.wgsl?raw";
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

const REPLACEMENTS: Partial<Record<Arithmetic, string>> = {
  fused: fusedOnlyText,
  integer: integerOnlyText,
  relaxed: relaxedText,
};

let exact: readonly WgslDeclaration[] | undefined;

function exactDeclarations(): readonly WgslDeclaration[] {
  const texts = [
    float32Text,
    firstPassText,
    float16Text,
    float64Text,
    ...FLOAT_TYPES.map(forType),
    wideText,
    integersText,
  ];
  return (exact ??= texts.flatMap(parseWgsl));
}

/** `auto` and `guarded` are one text, and differ in whether the host sets its overrides. */
export function wgslLibrary(arithmetic: Arithmetic): Library {
  return new Library(exactDeclarations(), parseWgsl(REPLACEMENTS[arithmetic] ?? ""));
}

export function isOverride(name: string, arithmetic: Arithmetic): boolean {
  const declarations = [...parseWgsl(REPLACEMENTS[arithmetic] ?? ""), ...exactDeclarations()];
  return declarations.find((it) => it.name === name)?.keyword === "override";
}

function probeEntryPoint(name: string, probes: readonly Probe[], result: (code: string) => string): string {
  const lines = probes.map(([, code], k) => `  results[${probes.length}u * id.x + ${k}u] = ${result(code)};`);
  return `@compute @workgroup_size(64)
fn ${name}(@builtin(global_invocation_id) id: vec3u) {
  if 3u * id.x + 2u >= arrayLength(&operands) { return; }
  zero = given.zero;
  let u = given.shared_operand;
  let a = operands[3u * id.x];
  let b = operands[3u * id.x + 1u];
  let c = operands[3u * id.x + 2u];
${name === "fused_test" ? "  first_pass = true;\n" : ""}${lines.join("\n")}
}`;
}

/** The shader that runtime/webgpu/self-test.ts runs. It has the functions of kernels, and gets `zero` as they do. */
export function selfTestShader(): string {
  const main = `struct Given { zero: u32, shared_operand: u32 }
@group(0) @binding(0) var<storage, read> operands: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: array<u32>;
@group(0) @binding(2) var<uniform> given: Given;
fn unless_suspect(a: Float32) -> u32 {
  let result = select(bits_f32(a), ${NO_RESULT}u, is_suspect());
  suspect = false;
  greatest_radicand = 0u;
  least_small = vec3u(0xffffffffu);
  least_large = least_small;
  return result;
}

${probeEntryPoint("self_test", PROBES, (code) => `bits_f32(${code})`)}
${probeEntryPoint("fused_test", FUSED_PROBES, (code) => `unless_suspect(${code})`)}
`;
  return `${main}\n${wgslLibrary("auto").textFor(identifiersIn(main))}`;
}
