// The language's arithmetic in WGSL. Each function gives the bits of its namesake in runtime/scalar.ts.
// A shader gets only the declarations that it uses, so each stands between blank lines.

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

const SIGN = 0x80000000u;

const MAGNITUDE = 0x7fffffffu;

const INFINITE = 0x7f800000u;

const THE_NAN = 0x7fc00000u;

// The barrier. Nothing can be reassociated, fused or folded across it.
fn pin(x: f32) -> Float32 { return bitcast<u32>(x) | zero; }

fn literal(bits: u32) -> Float32 { return bits | zero; }

// The same value under another expression, or `a - a` would fold to 0 for infinite a.
fn disguised(a: Float32) -> f32 { return bitcast<f32>(a ^ zero); }

fn flushed(a: u32) -> Float32 { return select(a, a & SIGN, (a & INFINITE) == 0u); }

fn is_nan(a: Float32) -> bool { return (a & MAGNITUDE) > INFINITE; }

// Neither zero, infinite nor NaN.
fn is_ordinary(a: Float32) -> bool { return (a & MAGNITUDE) - 1u < INFINITE - 1u; }

fn significand(a: Float32) -> u32 { return (a & 0x7fffffu) | 0x800000u; }

fn exponent_f32(a: Float32) -> i32 { return i32((a >> 23u) & 255u) - 127; }

// ±digits × 2^(exponent − 23), for rounded digits from 2^23 to 2^24.
fn assemble(negative: u32, exponent: i32, digits: u32) -> Float32 {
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

fn hardware_fma(a: f32, b: f32, c: f32) -> Float32 { return pin(fma(a, b, c)); }

fn add_f32(a: Float32, b: Float32) -> Float32 {
  let sum = hardware_add(bitcast<f32>(a), bitcast<f32>(b));
  return select(flushed(sum), sum, native_add);
}

fn sub_f32(a: Float32, b: Float32) -> Float32 { return add_f32(a, b ^ (zero | SIGN)); }

// Devices differ just below 2^-126. Twice the product is still normal there, so it decides.
fn mul_f32(a: Float32, b: Float32) -> Float32 {
  let x = bitcast<f32>(a);
  let product = hardware_mul(x, bitcast<f32>(b));
  let twice = hardware_mul(bitcast<f32>(pin(x + x)), bitcast<f32>(b)) & MAGNITUDE;
  let tiny = ((a ^ b) & SIGN) | select(0u, 0x00800000u, twice == 0x01000000u);
  return select(tiny, product, native_mul | (twice > 0x01000000u));
}

// The hardware's quotient, lowered past its error, then raised bit by bit while the exact remainder allows.
fn corrected_div(a: Float32, b: Float32) -> Float32 {
  let divisor = significand(b);
  let smaller = u32(significand(a) < divisor);
  let dividend = significand(a) << smaller;
  let estimate = hardware_div(f32(dividend), f32(divisor));
  var q = u32(bitcast<f32>(estimate + (23u << 23u))) - 16u;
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

fn corrected_sqrt(a: Float32) -> Float32 {
  let exponent = exponent_f32(a);
  let radicand = significand(a) << u32(exponent & 1);
  let estimate = hardware_sqrt(bitcast<f32>(bitcast<u32>(f32(radicand)) + (23u << 23u)));
  let low = u32(bitcast<f32>(estimate)) - 16u;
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

fn mulhi_u32(a: u32, b: u32) -> u32 {
  let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}

// A 64-bit integer is a vec2u, low word first.
fn wide_add(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x + b.x, a.y + b.y + u32(a.x + b.x < a.x)); }

fn wide_negated(a: vec2u) -> vec2u { return vec2u(0u - a.x, ~a.y + u32(a.x == 0u)); }

// Shifts right, and sets the last bit if any bit was lost.
fn wide_shifted_down(a: vec2u, count: u32) -> vec2u {
  let words = select(a, vec2u(a.y | u32(a.x != 0u), 0u), count > 31u);
  let n = min(count, 63u) & 31u;
  let lost = u32(((words.x << 1u) << (31u - n)) != 0u);
  return vec2u((words.x >> n) | ((words.y << 1u) << (31u - n)) | lost, words.y >> n);
}

// ±a × 2^exponent, rounded, for a that is not 0.
fn wide_rounded(negative: u32, exponent: i32, a: vec2u) -> Float32 {
  let words = select(a, vec2u(0u, a.x), a.y == 0u);
  let n = countLeadingZeros(words.y) & 31u;
  let top = (words.y << n) | ((words.x >> 1u) >> (31u - n)) | u32((words.x << n) != 0u);
  let digits = (top >> 8u) + u32((top & 255u) + ((top >> 8u) & 1u) > 128u);
  return assemble(negative, exponent + select(63, 31, a.y == 0u) - i32(n), digits);
}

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
  let rounded = wide_rounded((a ^ b ^ total.y) & SIGN, exponent - 60, magnitude);
  let ordinary = select(select(rounded, 0u, (total.x | total.y) == 0u), c, (c & INFINITE) == INFINITE);
  // With a zero, infinite or NaN factor the product is exact, so two roundings are one.
  return select(add_f32(mul_f32(a, b), c), ordinary, is_ordinary(a) & is_ordinary(b)) | zero;
}

fn fma_f32(a: Float32, b: Float32, c: Float32) -> Float32 {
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
  let ordinary = select(wide_rounded(a & SIGN, exponent_f32(b) - 23, vec2u(rest, 0u)), a & SIGN, rest == 0u);
  let undefined = ((a & INFINITE) == INFINITE) | ((b & MAGNITUDE) == 0u) | is_nan(b);
  return select(select(ordinary, a, (a & MAGNITUDE) < (b & MAGNITUDE)), THE_NAN, undefined) | zero;
}

fn quot_f32(a: Float32, b: Float32, away: bool) -> Float32 {
  let state = select(long_division(a, b), vec3u(0u, 0u, 1u), (a & MAGNITUDE) < (b & MAGNITUDE));
  let whole = wide_add(state.xy, vec2u(u32(away & (state.z != 0u)), 0u));
  let ordinary = select(wide_rounded(0u, 0, whole), 0u, (whole.x | whole.y) == 0u) | ((a ^ b) & SIGN);
  // From 2^50 on, no whole number that the fraction could reach is a tie.
  let cut = is_ordinary(a) & is_ordinary(b) & (exponent_f32(a) - exponent_f32(b) < 52);
  return select(div_f32(a, b), ordinary, cut) | zero;
}

fn pow_f32(a: Float32, n: u32) -> Float32 {
  var power = select(a, literal(0x3f800000u), n == 0u);
  for (var bit = 30 - i32(countLeadingZeros(n)); bit >= 0; bit--) {
    power = mul_f32(power, power);
    power = select(power, mul_f32(power, a), ((n >> u32(bit)) & 1u) == 1u);
  }
  return power;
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

fn int_f32(a: Float32) -> i32 {
  let magnitude = uint_f32(a & MAGNITUDE);
  return bitcast<i32>(select(min(magnitude, MAGNITUDE), 0u - min(magnitude, SIGN), a >= SIGN));
}

// Each half converts exactly, so the sum is the only rounding.
fn float_i32(a: i32) -> Float32 { return hardware_add(bitcast<f32>(pin(f32(a & -256))), bitcast<f32>(pin(f32(a & 255)))); }

fn float_u32(a: u32) -> Float32 { return hardware_add(bitcast<f32>(pin(f32(a & ~255u))), bitcast<f32>(pin(f32(a & 255u)))); }

// A positive binary64 of any exponent: 53 bits at the top of `digits`, worth digits × 2^(exponent − 63).
struct Unbounded { digits: vec2u, exponent: i32 }

// Rounds 64 bits, of which the first or second is set. `lost` says whether more followed.
fn unbounded_rounded(bits: vec2u, exponent: i32, lost: bool) -> Unbounded {
  let low = bits.y < SIGN;
  let top = select(bits, wide_add(bits, bits), low);
  let sum = wide_add(vec2u(top.x | u32(lost), top.y), vec2u(0x3ffu + ((top.x >> 11u) & 1u), 0u));
  return Unbounded(vec2u(sum.x & ~0x7ffu, sum.y | SIGN), clamp(exponent - i32(low) + i32(sum.y < SIGN), -4000, 4000));
}

fn unbounded_product(a: Unbounded, b: Unbounded) -> Unbounded {
  let x = a.digits;
  let y = b.digits;
  let middle = wide_add(wide_add(vec2u(x.x * y.y, 0u), vec2u(x.y * y.x, 0u)), vec2u(mulhi_u32(x.x, y.x), 0u));
  let carries = wide_add(wide_add(vec2u(mulhi_u32(x.x, y.y), 0u), vec2u(mulhi_u32(x.y, y.x), 0u)), vec2u(middle.y, 0u));
  let top = wide_add(vec2u(x.y * y.y, mulhi_u32(x.y, y.y)), carries);
  return unbounded_rounded(top, a.exponent + b.exponent + 1, ((x.x * y.x) | middle.x) != 0u);
}

fn unbounded_inverse(a: Unbounded) -> Unbounded {
  let divisor = wide_negated(wide_shifted_down(a.digits, 11u));
  var rest = vec2u(0u, 0x100000u);
  var quotient = vec2u(0u, 0u);
  for (var bit = 0; bit < 64; bit++) {
    let less = wide_add(rest, divisor);
    rest = select(rest, less, less.y < SIGN);
    rest = wide_add(rest, rest);
    quotient = wide_add(wide_add(quotient, quotient), vec2u(u32(less.y < SIGN), 0u));
  }
  return unbounded_rounded(quotient, -a.exponent, (rest.x | rest.y) != 0u);
}

// A normal binary64, given as two words, to the power n or −n in binary64, and then rounded to Float32.
fn widepow_u32(low: u32, high: u32, n: u32, negative: bool) -> Float32 {
  let base = Unbounded(vec2u(low << 11u, SIGN | (high << 11u) | (low >> 21u)), i32((high >> 20u) & 0x7ffu) - 1023);
  var power = Unbounded(vec2u(0u, SIGN), 0);
  for (var bit = 31 - i32(countLeadingZeros(n)); bit >= 0; bit--) {
    power = unbounded_product(power, power);
    if ((n >> u32(bit)) & 1u) == 1u { power = unbounded_product(power, base); }
  }
  if negative { power = unbounded_inverse(power); }
  return wide_rounded(high & (n << 31u), power.exponent - 63, power.digits) | zero;
}
