// IEEE binary64 in 32-bit integers. Each function gives the bits of its namesake in runtime/numerics/floats.ts.

// The bits, low word first.
alias Float64 = vec2u;

const HIGH_INFINITE = 0x7ff00000u;

const THE_NAN_64 = vec2u(0u, 0x7ff80000u);

// A word that is 0 for a zero, HIGH_INFINITE for an infinity, and more than that for a NaN.
fn class_of(a: Float64) -> u32 { return (a.y & MAGNITUDE) | u32(a.x != 0u); }

fn is_nan_f64(a: Float64) -> bool { return class_of(a) > HIGH_INFINITE; }

fn is_ordinary_f64(a: Float64) -> bool { return class_of(a) - 1u < HIGH_INFINITE - 1u; }

fn stored_f64(a: Float64) -> Float64 { return select(a, THE_NAN_64, is_nan_f64(a)); }

fn low_f64(a: Float64) -> u32 { return stored_f64(a).x; }

fn high_f64(a: Float64) -> u32 { return stored_f64(a).y; }

fn fromwords_u32(low: u32, high: u32) -> Float64 { return vec2u(low, high); }

fn neg_f64(a: Float64) -> Float64 { return vec2u(a.x, a.y ^ SIGN); }

fn abs_f64(a: Float64) -> Float64 { return vec2u(a.x, a.y & MAGNITUDE); }

fn copysign_f64(a: Float64, b: Float64) -> Float64 { return vec2u(a.x, (a.y & MAGNITUDE) | (high_f64(b) & SIGN)); }

// A magnitude is digits × 2^(biased − 1075).
struct Parts { digits: vec2u, biased: i32 }

fn parts(a: Float64) -> Parts {
  let field = (a.y >> 20u) & 0x7ffu;
  return Parts(vec2u(a.x, (a.y & 0xfffffu) | select(0x100000u, 0u, field == 0u)), i32(max(field, 1u)));
}

// The digits of a subnormal are shifted up to bit 52 too.
fn normal_parts(a: Float64) -> Parts {
  var x = parts(a);
  if x.digits.y < 0x100000u {
    let normal = wide_normalised(x.digits);
    x = Parts(wide_down(normal.xy, 11u), 12 - i32(normal.z));
  }
  return x;
}

// ±digits × 2^(biased − 1085), rounded. Their top bit is bit 62, or lower if `biased` is 1.
fn packed_f64(negative: u32, biased: i32, digits: vec2u) -> Float64 {
  let kept = wide_down(wide_add(digits, vec2u(0x1ffu + ((digits.x >> 10u) & 1u), 0u)), 10u);
  let high = kept.y + (u32(min(biased, 2047) - 1) << 20u);
  return vec2u(select(kept.x, 0u, high >= HIGH_INFINITE), negative | min(high, HIGH_INFINITE));
}

// The same for any `biased`, and for digits whose top bit is bit 62 or 63.
fn fitted_f64(negative: u32, biased: i32, digits: vec2u) -> Float64 {
  let shift = max(i32(digits.y >> 31u), 1 - biased);
  return packed_f64(negative, biased + shift, wide_shifted_down(digits, u32(shift)));
}

// ±a × 2^exponent, rounded. `negative` is 0 or SIGN.
fn rounded_f64(negative: u32, exponent: i32, a: vec2u) -> Float64 {
  let normal = wide_normalised(a);
  return select(fitted_f64(negative, exponent + 1085 - i32(normal.z), normal.xy), vec2u(0u, negative), wide_is_zero(a));
}

// The larger term is set at bit 61. Bits are lost only from a term too small to cancel it.
fn add_f64(a: Float64, b: Float64) -> Float64 {
  let swapped = wide_less(abs_f64(a), abs_f64(b));
  let large = select(a, b, swapped);
  let x = parts(large);
  let y = parts(select(b, a, swapped));
  let aligned = wide_shifted_down(wide_up(y.digits, 9u), u32(x.biased - y.biased));
  let sum = wide_add(wide_up(x.digits, 9u), select(aligned, wide_negated(aligned), (a.y ^ b.y) >= SIGN));
  let zeros = leading_zeros(select(sum.y, sum.x, sum.y == 0u)) + select(0u, 32u, sum.y == 0u);
  let shift = min(zeros - 1u, u32(x.biased));
  let digits = wide_up(select(sum, vec2u(0u, sum.x), shift > 31u), shift & 31u);
  let finite = select(packed_f64(large.y & SIGN, x.biased + 1 - i32(shift), digits), vec2u(0u, a.y & b.y & SIGN), wide_is_zero(sum));
  return select(finite, select(large, THE_NAN_64, wide_is_zero(sum)), x.biased == 2047);
}

fn sub_f64(a: Float64, b: Float64) -> Float64 { return add_f64(a, neg_f64(b)); }

// A magnitude is digits × 2^(biased − 1147), with the top bit at 124 or 125.
struct Product { digits: vec4u, biased: i32 }

// Only the smaller factor is normalised. If both are subnormal, the product is too small for its digits to matter.
fn exact_product(a: Float64, b: Float64) -> Product {
  let swapped = (a.y & MAGNITUDE) < (b.y & MAGNITUDE);
  let x = parts(select(a, b, swapped));
  let y = normal_parts(select(b, a, swapped));
  return Product(long_product(x.digits | vec2u(0u, 0x100000u), y.digits), x.biased + y.biased - 1023);
}

// The product where a factor is zero, infinite or NaN.
fn special_product(a: Float64, b: Float64) -> Float64 {
  let large = max(class_of(a), class_of(b));
  let not_finite = select(large, THE_NAN_64.y, min(class_of(a), class_of(b)) == 0u);
  return vec2u(0u, ((a.y ^ b.y) & SIGN) | select(0u, not_finite, large >= HIGH_INFINITE));
}

fn mul_f64(a: Float64, b: Float64) -> Float64 {
  let product = exact_product(a, b);
  let digits = wide_up(product.digits.zw, 2u) | vec2u(u32(!wide_is_zero(product.digits.xy)), 0u);
  let ordinary = fitted_f64((a.y ^ b.y) & SIGN, product.biased, digits);
  return select(special_product(a, b), ordinary, is_ordinary_f64(a) & is_ordinary_f64(b));
}

// Both terms are set near bit 124 of 128. Bits are lost only from a term too small to cancel the other.
fn fma_f64(a: Float64, b: Float64, c: Float64) -> Float64 {
  let product = exact_product(a, b);
  let z = parts(c);
  let addend = vec4u(0u, 0u, wide_up(z.digits, 8u));
  let swapped = product.biased < z.biased;
  let aligned = long_shifted_down(select(addend, product.digits, swapped), u32(abs(product.biased - z.biased)));
  let total = long_add(select(product.digits, addend, swapped), select(aligned, long_negated(aligned), (a.y ^ b.y ^ c.y) >= SIGN));
  let normal = long_normalised(select(total, long_negated(total), total.w >= SIGN));
  let negative = (select(a.y ^ b.y, c.y, swapped) ^ total.w) & SIGN;
  let rounded = fitted_f64(negative, max(product.biased, z.biased) + 2 - i32(normal.z), normal.xy);
  let ordinary = select(select(rounded, vec2u(), normal.y == 0u), c, z.biased == 2047);
  let special = special_product(a, b);
  let with_zero = select(c, special & c, class_of(c) == 0u);
  let undefined = is_nan_f64(c) | ((z.biased == 2047) & ((special.y ^ c.y) >= SIGN));
  let sum = select(select(special, THE_NAN_64, undefined), with_zero, (special.y & MAGNITUDE) == 0u);
  return select(sum, ordinary, is_ordinary_f64(a) & is_ordinary_f64(b));
}

// A quotient or root so far, and what it leaves over.
struct Division { digits: vec2u, rest: vec2u }

// Adds `stride` to the digits if the remainder covers the `cost` of that.
fn raised(state: Division, stride: u32, cost: vec2u) -> Division {
  let rest = wide_sub(state.rest, cost);
  return Division(wide_add(state.digits, vec2u(select(0u, stride, rest.y < SIGN), 0u)), select(state.rest, rest, rest.y < SIGN));
}

// Takes up to 26 more bits of a quotient by a normal divisor. The remainder stays below twice the divisor.
fn divided_further(state: Division, divisor: vec2u, inverse: u32, bits: u32) -> Division {
  let digit = mulhi_u32(wide_down(state.rest, 22u).x, inverse) >> (30u - bits);
  return Division(wide_add(wide_up(state.digits, bits), vec2u(digit, 0u)), wide_sub(wide_up(state.rest, bits), wide_times(divisor, digit)));
}

fn div_f64(a: Float64, b: Float64) -> Float64 {
  let x = normal_parts(a);
  let y = normal_parts(b);
  let smaller = wide_less(x.digits, y.digits);
  let inverse = reciprocal(wide_down(y.digits, 21u).x);
  let start = Division(vec2u(), select(x.digits, wide_up(x.digits, 1u), smaller));
  let whole = raised(divided_further(divided_further(start, y.digits, inverse, 26u), y.digits, inverse, 26u), 1u, y.digits);
  let last = raised(Division(wide_up(whole.digits, 10u), wide_up(whole.rest, 1u)), 0x200u, y.digits);
  let negative = (a.y ^ b.y) & SIGN;
  let ordinary = fitted_f64(negative, x.biased - y.biased + 1023 - i32(smaller), last.digits | vec2u(u32(!wide_is_zero(last.rest)), 0u));
  let undefined = (class_of(a) == class_of(b)) | (max(class_of(a), class_of(b)) > HIGH_INFINITE);
  let special = select(negative | select(0u, HIGH_INFINITE, class_of(a) > class_of(b)), THE_NAN_64.y, undefined);
  return select(vec2u(0u, special), ordinary, is_ordinary_f64(a) & is_ordinary_f64(b));
}

// Tries to add 2^power to a root.
fn raised_root_f64(state: Division, power: u32) -> Division {
  return raised(state, 1u << power, wide_add(wide_up(state.digits, power + 1u), vec2u(1u << (2u * power), 0u)));
}

// 27 bits, one step of Newton's to within 7 below the root, and then bit by bit while the exact remainder allows.
fn sqrt_f64(a: Float64) -> Float64 {
  let x = normal_parts(a);
  let radicand = select(x.digits, wide_up(x.digits, 1u), (x.biased & 1) == 0);
  let upper = max(software_root(wide_down(radicand, 22u).x) - 1u, 0x4000000u);
  let lower = mulhi_u32(radicand.x - upper * upper, reciprocal(upper << 5u)) >> 1u;
  let low = wide_sub(wide_add(wide_up(vec2u(upper, 0u), 26u), vec2u(lower, 0u)), vec2u(3u, 0u));
  let square = vec2u(low.x * low.x, mulhi_u32(low.x, low.x) + 2u * low.x * low.y);
  let start = Division(low, wide_sub(vec2u(0u, radicand.x << 20u), square));
  let root = raised_root_f64(raised_root_f64(raised_root_f64(start, 2u), 1u), 0u);
  let digits = wide_add(root.digits, vec2u(u32(wide_less(root.digits, root.rest)), u32((x.biased + 1021) >> 1u) << 20u));
  return select(select(a, digits, is_ordinary_f64(a)), THE_NAN_64, (a.y >= SIGN) & (class_of(a) != 0u));
}

// The loop takes 26 bits of the gap between the exponents a trip, so at most 81 trips.
fn rem_f64(a: Float64, b: Float64) -> Float64 {
  let x = normal_parts(a);
  let y = normal_parts(b);
  let inverse = reciprocal(wide_down(y.digits, 21u).x);
  var state = Division(vec2u(), x.digits);
  for (var left = x.biased - y.biased; left > 0; left -= 26) {
    state = divided_further(state, y.digits, inverse, u32(min(left, 26)));
  }
  let ordinary = rounded_f64(a.y & SIGN, y.biased - 1075, raised(state, 1u, y.digits).rest);
  let undefined = (class_of(a) >= HIGH_INFINITE) | (class_of(b) == 0u) | is_nan_f64(b);
  return select(select(ordinary, a, wide_less(abs_f64(a), abs_f64(b))), THE_NAN_64, undefined);
}

fn exponent_f64(a: Float64) -> i32 { return select(normal_parts(a).biased - 1023, -1075, class_of(a) == 0u); }

fn ldexp_f64(a: Float64, n: i32) -> Float64 {
  let x = parts(a);
  return select(a, rounded_f64(a.y & SIGN, x.biased - 1075 + clamp(n, -2200, 2200), x.digits), x.biased < 2047);
}

// An integer that sorts as the float does, with −0 just below +0.
fn rank_f64(a: Float64) -> vec2u { return select(neg_f64(a), ~a, a.y >= SIGN); }

fn are_ordered_f64(a: Float64, b: Float64) -> bool { return max(class_of(a), class_of(b)) <= HIGH_INFINITE; }

fn are_zeros_f64(a: Float64, b: Float64) -> bool { return (class_of(a) | class_of(b)) == 0u; }

fn sorts_before(a: Float64, b: Float64) -> bool { return wide_less(rank_f64(a), rank_f64(b)); }

fn eq_f64(a: Float64, b: Float64) -> bool { return (wide_is_zero(a ^ b) & !is_nan_f64(a)) | are_zeros_f64(a, b); }

fn lt_f64(a: Float64, b: Float64) -> bool { return are_ordered_f64(a, b) & sorts_before(a, b) & !are_zeros_f64(a, b); }

fn le_f64(a: Float64, b: Float64) -> bool { return (are_ordered_f64(a, b) & !sorts_before(b, a)) | are_zeros_f64(a, b); }

fn min_f64(a: Float64, b: Float64) -> Float64 { return select(THE_NAN_64, select(a, b, sorts_before(b, a)), are_ordered_f64(a, b)); }

fn max_f64(a: Float64, b: Float64) -> Float64 { return select(THE_NAN_64, select(a, b, sorts_before(a, b)), are_ordered_f64(a, b)); }

// The bits of a that stand below its binary point, for a magnitude of 1 or more.
fn fraction_mask_f64(a: Float64) -> vec2u {
  let exponent = clamp(parts(a).biased - 1023, 0, 52);
  return vec2u(select(0xffffffffu, MAGNITUDE >> u32((exponent - 21) & 31), exponent > 20), 0xfffffu >> u32(min(exponent, 20)));
}

// Adds `carry` to the magnitude and cuts the fraction off. A magnitude below 1 becomes 1 or 0.
fn whole_number_f64(a: Float64, carry: vec2u, small_becomes_one: bool) -> Float64 {
  let small = vec2u(0u, (a.y & SIGN) | select(0u, 0x3ff00000u, small_becomes_one));
  return select(wide_add(a, carry) & ~fraction_mask_f64(a), small, class_of(a) < 0x3ff00000u);
}

fn trunc_f64(a: Float64) -> Float64 { return whole_number_f64(a, vec2u(), false); }

fn floor_f64(a: Float64) -> Float64 {
  let negative = (a.y >= SIGN) & (class_of(a) != 0u);
  return whole_number_f64(a, select(vec2u(), fraction_mask_f64(a), negative), negative);
}

fn ceil_f64(a: Float64) -> Float64 { return neg_f64(floor_f64(neg_f64(a))); }

fn round_f64(a: Float64) -> Float64 {
  let mask = fraction_mask_f64(a);
  let odd = u32(!wide_is_zero(parts(a).digits & wide_add(mask, vec2u(1u, 0u))));
  return whole_number_f64(a, wide_add(wide_down(mask, 1u), vec2u(odd, 0u)) & mask, class_of(a) > 0x3fe00000u);
}

fn uint_f64(a: Float64) -> u32 {
  let x = parts(a);
  let whole = select(wide_down(x.digits, 21u).x >> u32((1054 - x.biased) & 31), 0xffffffffu, x.biased > 1054);
  return select(whole, 0u, (x.biased < 1023) | (a.y >= SIGN) | is_nan_f64(a));
}

fn int_f64(a: Float64) -> i32 { return saturated(uint_f64(abs_f64(a)), a.y >= SIGN); }

// The bits of the infinity or NaN in Float32.
fn not_finite_f32(a: Float64) -> u32 { return select((a.y & SIGN) | INFINITE, THE_NAN, is_nan_f64(a)); }

fn float_f64(a: Float64) -> Float32 {
  let x = parts(a);
  let top = wide_down(x.digits, 21u).x | u32((a.x << 11u) != 0u);
  return literal(select(assemble(a.y & SIGN, x.biased - 1023, top_digits(top)), not_finite_f32(a), x.biased == 2047));
}

fn half_f64(a: Float64) -> Float16 {
  let x = parts(a);
  return literal(select(rounded_f16(a.y & SIGN, x.biased - 1075, x.digits), not_finite_f32(a), x.biased == 2047));
}

fn double_f32(a: Float32) -> Float64 {
  let bits = bits_f32(a);
  let size = bits & MAGNITUDE;
  let high = select((size >> 3u) + select(0x38000000u, 0x70000000u, size >= INFINITE), 0u, size == 0u);
  return vec2u(bits << 29u, (bits & SIGN) | high);
}

fn double_u32(a: u32) -> Float64 {
  let normal = normalised(a);
  return select(vec2u(normal.x << 21u, (normal.x >> 11u) + ((1053u - normal.y) << 20u)), vec2u(), a == 0u);
}

fn double_i32(a: i32) -> Float64 { return double_u32(magnitude_i32(a)) | vec2u(0u, bitcast<u32>(a) & SIGN); }

// The digits (xy), the worth of their last bit above that of the least subnormal (z), and the sign and class (w).
fn term_f64(a: Float64) -> vec4u {
  let x = parts(a);
  return vec4u(x.digits, u32(x.biased - 1), select(a.y & SIGN, not_finite_f32(a), x.biased == 2047));
}
