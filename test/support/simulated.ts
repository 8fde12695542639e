// Devices that behave as graphics cards may, made by replacing the functions through which shaders reach the float hardware.
import { STACKS } from "./harness.js";

/** Its fma rounds once, its quotient and root are exact, and it flushes after rounding. */
export const WITH_FMA = STACKS[1];

/** Moves an ordinary estimate by `ulps`, a WGSL expression that may use the estimate `r`. */
const moved = (estimate, ulps) =>
  `let r = pin(${estimate}); return select(r, r + (${ulps}), (r & MAGNITUDE) - 0x00800010u < 0x7e000000u);`;

/** The exact inverse root is within 1.5 ULP of `1 / sqrt(a)`, and the exact reciprocal within 0.5 ULP of `1 / a`. */
export const estimatesOffBy = (ulps) => [
  ["return pin(a / b);", moved("a / b", ulps)],
  ["return pin(sqrt(a));", moved("sqrt(a)", ulps)],
  ["return pin(1.0 / a);", moved("1.0 / a", ulps)],
  ["return bitcast<u32>(inverseSqrt(a));", moved("1.0 / bitcast<f32>(pin(sqrt(a)))", ulps)],
];

const INEXACT = estimatesOffBy("((r * 2654435761u) >> 16u) % 5u - 2u");

/** `finish` gives the result of a × b + c, from the host's own result `r` and the result times 2^32, `s`. */
function underflowing(finish) {
  const simulate = `fn times_2_32(a: f32) -> f32 {
    let bits = bitcast<u32>(a);
    let subnormal = pin(f32(bits & 0x7fffffu) * 0x1p-117) | (bits & SIGN);
    return bitcast<f32>(select(pin(a * 0x1p32), subnormal, (bits & INFINITE) == 0u));
  }
  fn simulated(a: f32, b: f32, c: f32, r: u32) -> u32 {
    let swap = (bitcast<u32>(a) & MAGNITUDE) > (bitcast<u32>(b) & MAGNITUDE);
    let x = times_2_32(select(a, b, swap));
    let y = select(b, a, swap);
    let z = times_2_32(c);
    let s = pin(fma(x, y, z));
    ${finish}
  }`;
  return [
    ["fn pin(", `${simulate}\nfn pin(`],
    ["return pin(a + b);", "return simulated(a, 1.0, b, pin(a + b));"],
    ["return pin(a * b);", "return simulated(a, b, bitcast<f32>(zero | SIGN), pin(a * b));"],
    ["return bitcast<u32>(fma(a, b, c));", "return simulated(a, b, c, pin(fma(a, b, c)));"],
  ];
}

const FLUSHES_FIRST = underflowing(`
  let error = pin(fma(x, y, bitcast<f32>(pin(z - bitcast<f32>(s)))));
  let wasRoundedUp = ((r & MAGNITUDE) == 0x00800000u) & ((error & MAGNITUDE) != 0u) & ((error ^ r) >= SIGN);
  return select(r, r & SIGN, wasRoundedUp);`);

const KEEPS_SUBNORMALS = underflowing(`
  let size = s & MAGNITUDE;
  let subnormal = (s & SIGN) | u32(round(bitcast<f32>(min(size, 0x10800000u)) * 0x1p117));
  let normal = select(r, s - 0x10000000u, (size < 0x20000000u) & (size != 0u));
  return select(normal, subnormal, (size < 0x10800000u) & (size != 0u));`);

/** Each has inexact estimates. `lowerings` are those that `auto` must choose for + * / sqrt and fma. */
export const SIMULATED = [
  { name: "flushes after rounding", faults: INEXACT, lowerings: ["native", "native", "fused", "fused", "native"] },
  {
    name: "flushes before rounding",
    faults: [...INEXACT, ...FLUSHES_FIRST],
    lowerings: ["native", "fused", "fused", "fused", "fused"],
  },
  { name: "keeps subnormals", faults: [...INEXACT, ...KEEPS_SUBNORMALS], lowerings: Array(5).fill("fused") },
];

/** Makes every second pass store nothing, so that right results can come only from first passes. */
export const NO_SECOND_PASS = [["return !is_suspect();", "return true;"]];
