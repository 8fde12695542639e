// Float32 in WGSL. Each function gives the bits of its namesake in runtime/numerics/scalar.ts.
// A shader gets only the declarations that it uses.

// A Float32 travels as its bits, and is never subnormal. Only `+`, `*` and the estimates below use float hardware.
alias Float32 = u32;

// Always 0, but read from a buffer, so that no compiler can see through an OR with it.
var<private> zero: u32;

// Whether the device's own sum flushes by the language's rule.
override native_add: bool = false;

// Whether the device's own product flushes by the language's rule.
override native_mul: bool = false;

// Whether the device's own quotient is exact.
override native_div: bool = false;

// Whether the device's own root is exact.
override native_sqrt: bool = false;

// Whether the device's own fma rounds once.
override native_fma: bool = false;

// Whether the device's own sum and product are both used, and take a subnormal operand for a zero.
override native_operands: bool = false;

// Whether the device's own sum is wrong even when guarded.
override integer_add: bool = false;

// Whether the device's own product is wrong even when guarded.
override integer_mul: bool = false;

// Whether the device's own quotient is too far off to correct.
override integer_div: bool = false;

// Whether the device's own root is too far off to correct.
override integer_sqrt: bool = false;

const SIGN = 0x80000000u;

const MAGNITUDE = 0x7fffffffu;

const INFINITE = 0x7f800000u;

const THE_NAN = 0x7fc00000u;

// The barrier. Nothing can be reassociated, fused or folded across it.
fn pin(x: f32) -> Float32 { return bitcast<u32>(x) | zero; }

fn literal(bits: u32) -> Float32 { return bits | zero; }

// The same value under another expression, or `a - a` would fold to 0 for infinite a.
fn disguised(a: Float32) -> f32 { return bitcast<f32>(a ^ zero); }

fn flushed(a: u32) -> u32 { return select(a, a & SIGN, (a & INFINITE) == 0u); }

// An input that only sums and products take.
fn operand(a: u32) -> u32 { return select(flushed(a), a, native_operands); }

fn size_of(a: Float32) -> u32 { return bitcast<u32>(a) & MAGNITUDE; }

fn is_nan(a: u32) -> bool { return bitcast<i32>(a & MAGNITUDE) > i32(INFINITE); }

// Neither zero, infinite nor NaN.
fn is_ordinary(a: u32) -> bool { return (a & MAGNITUDE) - 1u < INFINITE - 1u; }

fn significand(a: u32) -> u32 { return (a & 0x7fffffu) | 0x800000u; }

fn exponent_f32(a: Float32) -> i32 { return i32((a >> 23u) & 255u) - 127; }

// ±digits × 2^(exponent − 23), for rounded digits from 2^23 to 2^24.
fn assemble(negative: u32, exponent: i32, digits: u32) -> u32 {
  let biased = exponent + 127 + i32(digits >> 24u);
  let finite = (u32(biased) << 23u) | (digits & 0x7fffffu);
  return negative | select(select(finite, INFINITE, biased > 254), 0u, biased < 1);
}

fn bits_f32(a: Float32) -> u32 { return select(a, THE_NAN, is_nan(a)); }

fn frombits_u32(a: u32) -> Float32 { return flushed(a) | zero; }

fn hardware_add(a: f32, b: f32) -> Float32 { return pin(a + b); }

fn hardware_mul(a: f32, b: f32) -> Float32 { return pin(a * b); }

fn hardware_div(a: f32, b: f32) -> Float32 { return pin(a / b); }

fn hardware_sqrt(a: f32) -> Float32 { return pin(sqrt(a)); }

// For a caller that makes its own barrier.
fn bare_fma(a: f32, b: f32, c: f32) -> u32 { return bitcast<u32>(fma(a, b, c)); }

fn hardware_fma(a: f32, b: f32, c: f32) -> Float32 { return bare_fma(a, b, c) | zero; }

fn add_f32(a: Float32, b: Float32) -> Float32 {
  if integer_add { return software_add(a, b); }
  let sum = hardware_add(bitcast<f32>(a), bitcast<f32>(b));
  return select(flushed(sum), sum, native_add);
}

fn sub_f32(a: Float32, b: Float32) -> Float32 { return add_f32(a, b ^ (zero | SIGN)); }

// Devices differ just below 2^-126. Twice the product is still normal there, so it decides.
fn mul_f32(a: Float32, b: Float32) -> Float32 {
  if integer_mul { return software_mul(a, b); }
  let x = bitcast<f32>(a);
  let product = hardware_mul(x, bitcast<f32>(b));
  let twice = hardware_mul(bitcast<f32>(pin(x + x)), bitcast<f32>(b)) & MAGNITUDE;
  let tiny = ((a ^ b) & SIGN) | select(0u, 0x00800000u, twice == 0x01000000u);
  return select(tiny, product, native_mul | (twice > 0x01000000u));
}

// A sum that is known not to underflow.
fn normal_add(a: Float32, b: Float32) -> Float32 {
  if integer_add { return software_add(a, b); }
  return hardware_add(bitcast<f32>(a), bitcast<f32>(b));
}

// A product that is known not to underflow.
fn normal_mul(a: Float32, b: Float32) -> Float32 {
  if integer_mul { return software_mul(a, b); }
  return hardware_mul(bitcast<f32>(a), bitcast<f32>(b));
}

// 2^23 × dividend / divisor, within 15.
fn quotient_estimate(dividend: u32, divisor: u32) -> u32 {
  if integer_div { return software_quotient(dividend, divisor); }
  return u32(bitcast<f32>(hardware_div(f32(dividend), f32(divisor)) + (23u << 23u)));
}

// An estimate, lowered past its error, then raised bit by bit while the exact remainder allows.
fn corrected_div(a: Float32, b: Float32) -> Float32 {
  let divisor = significand(b);
  let smaller = u32(significand(a) < divisor);
  let dividend = significand(a) << smaller;
  var q = quotient_estimate(dividend, divisor) - 16u;
  var rest = (dividend << 23u) - q * divisor;
  q += select(0u, 16u, rest >= 16u * divisor); rest = min(rest, rest - 16u * divisor);
  q += select(0u, 8u, rest >= 8u * divisor); rest = min(rest, rest - 8u * divisor);
  q += select(0u, 4u, rest >= 4u * divisor); rest = min(rest, rest - 4u * divisor);
  q += select(0u, 2u, rest >= 2u * divisor); rest = min(rest, rest - 2u * divisor);
  q += select(0u, 1u, rest >= divisor); rest = min(rest, rest - divisor);
  let negative = (a ^ b) & SIGN;
  let exponent = exponent_f32(a) - exponent_f32(b) - i32(smaller);
  let ordinary = assemble(negative, exponent, q + u32(2u * rest > divisor));
  let x = a & MAGNITUDE;
  let y = b & MAGNITUDE;
  let special = select(negative | select(0u, INFINITE, x > y), THE_NAN, (x == y) | (max(x, y) > INFINITE));
  return select(special, ordinary, is_ordinary(a) & is_ordinary(b)) | zero;
}

fn div_f32(a: Float32, b: Float32) -> Float32 {
  var quotient: Float32;
  if native_div { quotient = hardware_div(bitcast<f32>(a), disguised(b)); } else { quotient = corrected_div(a, b); }
  return quotient;
}

// Adds `stride` to a root (x) if its remainder (y) allows.
fn raised_root(root: vec2u, stride: u32) -> vec2u {
  let growth = stride * (2u * root.x + stride);
  return select(root, vec2u(root.x + stride, root.y - growth), root.y >= growth);
}

// The root of 2^23 × radicand, within 15.
fn root_estimate(radicand: u32) -> u32 {
  if integer_sqrt { return software_root(radicand << 7u) >> 3u; }
  return u32(bitcast<f32>(hardware_sqrt(bitcast<f32>(bitcast<u32>(f32(radicand)) + (23u << 23u)))));
}

fn corrected_sqrt(a: Float32) -> Float32 {
  let exponent = exponent_f32(a);
  let radicand = significand(a) << u32(exponent & 1);
  let low = root_estimate(radicand) - 16u;
  var root = vec2u(low, (radicand << 23u) - low * low);
  root = raised_root(raised_root(raised_root(raised_root(raised_root(root, 16u), 8u), 4u), 2u), 1u);
  let ordinary = assemble(0u, exponent >> 1u, root.x + u32(root.y > root.x));
  return select(select(a, ordinary, is_ordinary(a)), THE_NAN, a > SIGN) | zero;
}

fn sqrt_f32(a: Float32) -> Float32 {
  var root: Float32;
  if native_sqrt { root = hardware_sqrt(bitcast<f32>(a)); } else { root = corrected_sqrt(a); }
  return root;
}

// ±a × 2^exponent, rounded. `negative` is 0 or SIGN.
fn rounded_f32(negative: u32, exponent: i32, a: vec2u) -> u32 {
  let normal = wide_normalised(a);
  let top = normal.y | u32(normal.x != 0u);
  return select(assemble(negative, exponent + 63 - i32(normal.z), top_digits(top)), negative, top == 0u);
}

// The top 24 bits, rounded.
fn top_digits(top: u32) -> u32 { return (top >> 8u) + u32((top & 255u) + ((top >> 8u) & 1u) > 128u); }

// The larger term is set at bit 30. Bits are lost only from a term too small to cancel it.
fn software_add(a: u32, b: u32) -> u32 {
  let swapped = (a & MAGNITUDE) < (b & MAGNITUDE);
  let large = select(a, b, swapped);
  let small = select(b, a, swapped);
  let digits = select(significand(small) << 7u, 0u, (small & INFINITE) == 0u);
  let gap = min(((large & INFINITE) - (small & INFINITE)) >> 23u, 31u);
  let aligned = (digits >> gap) | u32(((digits >> gap) << gap) != digits);
  let sum = (significand(large) << 7u) + select(aligned, 0u - aligned, (a ^ b) >= SIGN);
  let normal = normalised(sum);
  let ordinary = assemble(large & SIGN, i32((large >> 23u) & 255u) - 126 - i32(normal.y), top_digits(normal.x));
  let special = select(select(large, THE_NAN, (a ^ b) == SIGN), a & b, (large & MAGNITUDE) == 0u);
  return select(special, select(ordinary, 0u, sum == 0u), is_ordinary(large));
}

fn software_mul(a: u32, b: u32) -> u32 {
  let x = significand(a);
  let y = significand(b);
  let low = (x & 0xffffu) * (y & 0xffffu);
  let upper = (x >> 16u) * y + (x & 0xffffu) * (y >> 16u) + (low >> 16u);
  let top = select(upper << 1u, upper, upper >= SIGN) | u32((low << 16u) != 0u);
  let exponent = i32(((a & INFINITE) + (b & INFINITE)) >> 23u) - 254 + i32(upper >> 31u);
  let negative = (a ^ b) & SIGN;
  let large = max(a & MAGNITUDE, b & MAGNITUDE);
  let small = min(a & MAGNITUDE, b & MAGNITUDE);
  let finite = select(assemble(negative, exponent, top_digits(top)), negative, small == 0u);
  return select(finite, select(negative | large, THE_NAN, small == 0u), large >= INFINITE);
}

fn software_quotient(dividend: u32, divisor: u32) -> u32 { return mulhi_u32(dividend << 7u, reciprocal(divisor << 8u)) >> 7u; }

// Both terms are set near bit 61 of 64. Bits are lost only from a term too small to cancel the other.
fn software_fma(a: Float32, b: Float32, c: Float32) -> Float32 {
  let x = significand(a) << 7u;
  let y = significand(b) << 7u;
  let product_exponent = exponent_f32(a) + exponent_f32(b);
  let addend_exponent = select(-999, exponent_f32(c), is_ordinary(c));
  let exponent = max(product_exponent, addend_exponent);
  let product = wide_shifted_down(vec2u(x * y, mulhi_u32(x, y)), u32(exponent - product_exponent));
  let digits = select(0u, significand(c) << 5u, is_ordinary(c));
  let addend = wide_shifted_down(vec2u(0u, digits), u32(exponent - addend_exponent));
  let total = wide_add(product, select(addend, wide_negated(addend), (a ^ b ^ c) >= SIGN));
  let magnitude = select(total, wide_negated(total), total.y >= SIGN);
  let rounded = rounded_f32((a ^ b ^ total.y) & SIGN, exponent - 60, magnitude);
  let ordinary = select(select(rounded, 0u, (total.x | total.y) == 0u), c, (c & INFINITE) == INFINITE);
  // With a zero, infinite or NaN factor the product is exact, so two roundings are one.
  return select(add_f32(mul_f32(a, b), c), ordinary, is_ordinary(a) & is_ordinary(b)) | zero;
}

fn fma_f32(a: Float32, b: Float32, c: Float32) -> Float32 {
  if fused_fma { return flushed_fma(a, b, c); }
  var sum: Float32;
  if native_fma { sum = hardware_fma(disguised(a), bitcast<f32>(b), bitcast<f32>(c)); } else { sum = software_fma(a, b, c); }
  return sum;
}

// Long division of a's significand, shifted up, by b's: the low 64 bits of the quotient, then the remainder.
fn long_division(a: Float32, b: Float32) -> vec3u {
  let divisor = significand(b);
  var state = vec3u(significand(a) / divisor, 0u, significand(a) % divisor);
  for (var left = exponent_f32(a) - exponent_f32(b); left > 0; left -= 8) {
    let n = u32(min(left, 8));
    let rest = state.z << n;
    state = vec3u((state.x << n) | (rest / divisor), (state.y << n) | (state.x >> (32u - n)), rest % divisor);
  }
  return state;
}

fn rem_f32(a: Float32, b: Float32) -> Float32 {
  let rest = long_division(a, b).z;
  let ordinary = rounded_f32(a & SIGN, exponent_f32(b) - 23, vec2u(rest, 0u));
  let undefined = ((a & INFINITE) == INFINITE) | ((b & MAGNITUDE) == 0u) | is_nan(b);
  return select(select(ordinary, a, (a & MAGNITUDE) < (b & MAGNITUDE)), THE_NAN, undefined) | zero;
}

fn quot_f32(a: Float32, b: Float32, away: bool) -> Float32 {
  let state = select(long_division(a, b), vec3u(0u, 0u, 1u), (a & MAGNITUDE) < (b & MAGNITUDE));
  let whole = wide_add(state.xy, vec2u(u32(away & (state.z != 0u)), 0u));
  let ordinary = rounded_f32((a ^ b) & SIGN, 0, whole);
  // From 2^50 on, no whole number that the fraction could reach is a tie.
  let cut = is_ordinary(a) & is_ordinary(b) & (exponent_f32(a) - exponent_f32(b) < 52);
  return select(div_f32(a, b), ordinary, cut) | zero;
}

fn neg_f32(a: Float32) -> Float32 { return (a ^ SIGN) | zero; }

fn abs_f32(a: Float32) -> Float32 { return (a & MAGNITUDE) | zero; }

fn copysign_f32(a: Float32, b: Float32) -> Float32 { return (a & MAGNITUDE) | (bits_f32(b) & SIGN) | zero; }

fn ldexp_f32(a: Float32, n: i32) -> Float32 {
  return select(a, assemble(a & SIGN, exponent_f32(a) + clamp(n, -300, 300), significand(a)), is_ordinary(a)) | zero;
}

// An integer that sorts as the float does, with −0 just below +0.
fn rank(a: Float32) -> i32 { return bitcast<i32>(select(a, a ^ MAGNITUDE, a >= SIGN)); }

fn are_ordered(a: Float32, b: Float32) -> bool { return max(a & MAGNITUDE, b & MAGNITUDE) <= INFINITE; }

fn are_zeros(a: Float32, b: Float32) -> bool { return ((a | b) & MAGNITUDE) == 0u; }

fn eq_f32(a: Float32, b: Float32) -> bool { return ((a == b) & !is_nan(a)) | are_zeros(a, b); }

fn lt_f32(a: Float32, b: Float32) -> bool { return are_ordered(a, b) & (rank(a) < rank(b)) & !are_zeros(a, b); }

fn le_f32(a: Float32, b: Float32) -> bool { return (are_ordered(a, b) & (rank(a) <= rank(b))) | are_zeros(a, b); }

fn min_f32(a: Float32, b: Float32) -> Float32 { return select(THE_NAN | zero, select(a, b, rank(b) < rank(a)), are_ordered(a, b)); }

fn max_f32(a: Float32, b: Float32) -> Float32 { return select(THE_NAN | zero, select(a, b, rank(a) < rank(b)), are_ordered(a, b)); }

// The bits of a that stand below its binary point, for a magnitude of 1 or more.
fn fraction_mask(a: Float32) -> u32 { return 0x7fffffu >> u32(clamp(exponent_f32(a), 0, 23)); }

// Adds `carry` to the magnitude and cuts the fraction off. A magnitude below 1 becomes 1 or 0.
fn whole_number(a: Float32, carry: u32, small_becomes_one: bool) -> Float32 {
  let small = (a & SIGN) | select(0u, 0x3f800000u, small_becomes_one);
  return select((a + carry) & ~fraction_mask(a), small, exponent_f32(a) < 0) | zero;
}

fn trunc_f32(a: Float32) -> Float32 { return whole_number(a, 0u, false); }

fn floor_f32(a: Float32) -> Float32 { return whole_number(a, select(0u, fraction_mask(a), a > SIGN), a > SIGN); }

fn ceil_f32(a: Float32) -> Float32 { return neg_f32(floor_f32(a ^ SIGN)); }

fn round_f32(a: Float32) -> Float32 {
  let mask = fraction_mask(a);
  let odd = u32((significand(a) & (mask + 1u)) != 0u);
  return whole_number(a, ((mask >> 1u) + odd) & mask, (a & MAGNITUDE) > 0x3f000000u);
}

fn uint_f32(a: Float32) -> u32 {
  let whole = (significand(a) << 8u) >> u32((31 - exponent_f32(a)) & 31);
  return select(select(whole, 0xffffffffu, exponent_f32(a) > 31), 0u, (a < 0x3f800000u) | (a > INFINITE));
}

fn int_f32(a: Float32) -> i32 { return saturated(uint_f32(a & MAGNITUDE), a >= SIGN); }

// Each half converts exactly, so the sum is the only rounding.
fn float_u32(a: u32) -> Float32 {
  if integer_add { return rounded_f32(0u, 0, vec2u(a, 0u)); }
  return hardware_add(bitcast<f32>(pin(f32(a & ~255u))), bitcast<f32>(pin(f32(a & 255u))));
}

fn float_i32(a: i32) -> Float32 { return float_u32(magnitude_i32(a)) | (bitcast<u32>(a) & SIGN); }

// The digits (xy), the worth of their last bit above 2^-149 (z), and the sign, with the bits of an infinity or NaN (w).
fn term_f32(a: Float32) -> vec4u {
  let bits = bits_f32(a);
  let field = (bits >> 23u) & 255u;
  return vec4u(select(significand(bits), 0u, field == 0u), 0u, max(field, 1u) - 1u, select(bits & SIGN, bits, field == 255u));
}

// Only for `--arithmetic relaxed`, since WGSL has no error function. This is within 4e-4 of it.
fn relaxed_erf(x: f32) -> f32 {
  let near = clamp(x, -4.0, 4.0);
  return tanh(1.1283792 * near + 0.1009 * near * near * near);
}
