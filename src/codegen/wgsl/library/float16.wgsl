// Float16 without `shader-f16`. Each function gives the bits of its namesake in runtime/numerics/floats.ts.

// It travels as the Float32 of the same value. 24 bits are enough for a result to be rounded twice without harm.
alias Float16 = Float32;

// Rounds the bits of a Float32 to 11 digits, and overflows.
fn shortened(a: u32) -> u32 {
  let size = a & MAGNITUDE;
  return select((a + 0xfffu + ((a >> 13u) & 1u)) & ~0x1fffu, (a & SIGN) | max(size, INFINITE), size >= 0x477ff000u);
}

// The same, and to a multiple of 2^-24.
fn narrowed(a: u32) -> u32 {
  let size = a & MAGNITUDE;
  let unit = 1u << u32(clamp(126 - i32(size >> 23u), 13, 23));
  let rounded = (size + (unit >> 1u) - u32((significand(a) & unit) == 0u)) & (0u - unit);
  let finite = select(rounded, select(0u, 0x33800000u, size > 0x33000000u), size < 0x33800000u);
  return (a & SIGN) | select(finite, max(size, INFINITE), size >= 0x477ff000u);
}

// The same by the adder, in fewer steps: the last place of `magic` in Float32 is that of a in Float16.
fn half_f32(a: Float32) -> Float16 {
  let size = a & MAGNITUDE;
  let magic = clamp(a & INFINITE, 0x38800000u, 0x47800000u) + 0x06c00000u;
  return (a & SIGN) | select(sub_f32(add_f32(a, magic), magic), max(size, INFINITE), size >= 0x477ff000u);
}

// A sum that is subnormal is exact.
fn add_f16(a: Float16, b: Float16) -> Float16 { return shortened(add_f32(a, b)) | zero; }

fn sub_f16(a: Float16, b: Float16) -> Float16 { return shortened(sub_f32(a, b)) | zero; }

fn mul_f16(a: Float16, b: Float16) -> Float16 { return half_f32(mul_f32(a, b)); }

fn div_f16(a: Float16, b: Float16) -> Float16 { return half_f32(div_f32(a, b)); }

fn sqrt_f16(a: Float16) -> Float16 { return shortened(sqrt_f32(a)) | zero; }

fn quot_f16(a: Float16, b: Float16, away: bool) -> Float16 { return half_f32(quot_f32(a, b, away)); }

fn ldexp_f16(a: Float16, n: i32) -> Float16 { return half_f32(ldexp_f32(a, n)); }

fn half_i32(a: i32) -> Float16 { return half_f32(float_i32(a)); }

fn half_u32(a: u32) -> Float16 { return half_f32(float_u32(a)); }

fn float_f16(a: Float16) -> Float32 { return a; }

// The product is exact in Float32. The sum is rounded to odd there, which makes the second rounding harmless.
fn fma_f16(a: Float16, b: Float16, c: Float16) -> Float16 {
  let product = mul_f32(a, b);
  let sum = add_f32(product, c);
  let part = sub_f32(sum, product);
  let error = add_f32(sub_f32(product, sub_f32(sum, part)), sub_f32(c, part));
  return half_f32(select(sum, (sum - ((sum ^ error) >> 31u)) | 1u, is_ordinary(error)));
}

// ±a × 2^exponent, rounded. `negative` is 0 or SIGN.
fn rounded_f16(negative: u32, exponent: i32, a: vec2u) -> u32 {
  let normal = wide_normalised(a);
  let odd = (normal.y >> 8u) | u32((normal.x | (normal.y << 24u)) != 0u);
  return select(narrowed(assemble(negative, exponent + 63 - i32(normal.z), odd)), negative, wide_is_zero(a));
}

fn bits_f16(a: Float16) -> u32 {
  let bits = bits_f32(a);
  let size = bits & MAGNITUDE;
  let subnormal = significand(bits) >> u32(clamp(126 - i32(size >> 23u), 0, 31));
  let finite = select((size - 0x38000000u) >> 13u, subnormal, size < 0x38800000u);
  return ((bits >> 16u) & 0x8000u) | select(finite, (size >> 13u) & 0x7e00u, size >= INFINITE);
}

// Takes the low 16 bits.
fn fromhalfbits_u32(a: u32) -> Float16 {
  let size = a & 0x7fffu;
  let normal = normalised(size);
  let subnormal = select((normal.x >> 8u) + ((133u - normal.y) << 23u), 0u, size == 0u);
  let other = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
  return literal(((a << 16u) & SIGN) | select(other, subnormal, size < 0x400u));
}

// The element at a position, from the word that holds it and its neighbour.
fn half_in(word: u32, position: i32) -> Float16 { return fromhalfbits_u32(select(word, word >> 16u, (position & 1) == 1)); }

fn term_f16(a: Float16) -> vec4u { return term_f32(a); }
