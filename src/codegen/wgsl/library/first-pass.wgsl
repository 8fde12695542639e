// Float32 for devices whose fma rounds once, however they underflow. docs/numerics.md gives the method.
// A thread's first pass uses bare hardware, and checks that its values stay clear of underflow. If one does not, the thread
// stores nothing and starts again with the guarded operations.

// Whether sums take a first pass.
override fused_add: bool = false;

// Whether products take a first pass.
override fused_mul: bool = false;

// Whether quotients come from an estimate by fused steps.
override fused_div: bool = false;

// Whether roots come from an estimate by fused steps.
override fused_sqrt: bool = false;

// Whether the device's own fma rounds once, but does not flush by the language's rule.
override fused_fma: bool = false;

var<private> first_pass: bool;

// Set when a value of the first pass may be wrong.
var<private> suspect: bool;

// The least `size_key` among the values that must be zero or at least 2^-103, 2^-78 and 2^-63; and 2^-51, 2^-40 and 2^-34.
// A running minimum takes fewer instructions than a comparison for each.
var<private> least_small: vec3u = vec3u(0xffffffffu);

var<private> least_large: vec3u = vec3u(0xffffffffu);

var<private> greatest_radicand: u32;

// Sorts as the magnitude does, except that a zero comes last.
fn size_key(a: u32) -> u32 { return (a << 1u) - 1u; }

fn is_suspect() -> bool {
  return suspect | (greatest_radicand >= 0x7f000000u)
    | any(least_small < vec3u(0x17ffffffu, 0x30ffffffu, 0x3fffffffu))
    | any(least_large < vec3u(0x4bffffffu, 0x56ffffffu, 0x5cffffffu));
}

fn must_restart() -> bool { return first_pass & is_suspect(); }

// Whether the first pass can stand.
fn end_first_pass() -> bool {
  first_pass = false;
  return !is_suspect();
}

// Threads that share values through workgroup memory start again together, if any of them must.
var<workgroup> any_suspect: atomic<u32>;

var<workgroup> workgroup_restarts: u32;

fn workgroup_must_restart() -> bool {
  if must_restart() { atomicStore(&any_suspect, 1u); }
  workgroupBarrier();
  suspect = atomicLoad(&any_suspect) != 0u;
  return must_restart();
}

// The barriers of a second pass need a condition that WGSL knows to be the same in all threads.
fn workgroup_end_first_pass(local: u32) -> bool {
  first_pass = false;
  if local == 0u { workgroup_restarts = u32(suspect); }
  return workgroupUniformLoad(&workgroup_restarts) == 0u;
}

// The same value, which must be zero or at least 2^exponent in magnitude.
fn above(a: u32, exponent: i32) -> u32 {
  suspect |= size_key(a) < size_key(u32(exponent + 127) << 23u);
  return a;
}

// The same for the usual exponents: this one is for 2^-103.
fn above_103(a: u32) -> u32 { least_small.x = min(least_small.x, size_key(a)); return a; }

fn above_78(a: u32) -> u32 { least_small.y = min(least_small.y, size_key(a)); return a; }

fn above_63(a: u32) -> u32 { least_small.z = min(least_small.z, size_key(a)); return a; }

fn above_51(a: u32) -> u32 { least_large.x = min(least_large.x, size_key(a)); return a; }

fn above_40(a: u32) -> u32 { least_large.y = min(least_large.y, size_key(a)); return a; }

fn above_34(a: u32) -> u32 { least_large.z = min(least_large.z, size_key(a)); return a; }

// The same value, which must not be a NaN: a quotient that fused steps cannot find is one.
fn not_nan(a: Float32) -> Float32 {
  suspect |= is_nan(a);
  return a;
}

// An input that `above` has checked.
fn checked_input(a: u32) -> Float32 { return select(flushed(a), a, first_pass); }

fn checked_operand(a: u32) -> Float32 { return select(operand(a), a, first_pass); }

fn hardware_reciprocal(a: f32) -> Float32 { return pin(1.0 / a); }

fn hardware_inverse_root(a: f32) -> u32 { return bitcast<u32>(inverseSqrt(a)); }

fn as_float(a: Float32) -> f32 { return bitcast<f32>(a); }

// Once these are inlined, `first_pass` is a constant. Drivers fold a `select` on it sooner than an `if`.
fn quick_add(a: Float32, b: Float32) -> Float32 {
  return select(add_f32(a, b), hardware_add(as_float(a), as_float(b)), first_pass);
}

// The product with −1 is exact, and keeps `a - a` from being folded.
fn quick_sub(a: Float32, b: Float32) -> Float32 {
  return select(sub_f32(a, b), hardware_fma(as_float(b), as_float(literal(0xbf800000u)), as_float(a)), first_pass);
}

fn quick_mul(a: Float32, b: Float32) -> Float32 {
  return select(mul_f32(a, b), hardware_mul(as_float(a), as_float(b)), first_pass);
}

fn quick_chain(a: Float32, b: Float32) -> Float32 { return select(quick_mul(a, b), literal(0u), min(size_of(a), size_of(b)) == 0u); }

fn quick_fma(a: Float32, b: Float32, c: Float32) -> Float32 {
  if first_pass { return hardware_fma(disguised(a), as_float(b), as_float(c)); }
  return fma_f32(a, b, c);
}

// Devices differ just below 2^-126. Twice the result is still normal there, so it decides.
fn flushed_fma(a: Float32, b: Float32, c: Float32) -> Float32 {
  let sum = hardware_fma(disguised(a), as_float(b), as_float(c));
  let twice = hardware_fma(as_float(pin(as_float(a) + as_float(a))), as_float(b), as_float(pin(as_float(c) + as_float(c))));
  return select((twice & SIGN) | select(0u, 0x00800000u, size_of(twice) == 0x01000000u), sum, size_of(twice) > 0x01000000u);
}

// A divisor (x) and its reciprocal (y), which is NaN where the divisor is too large or too small. One Newton step may round
// the wrong way for a divisor k floats below a power of two, for small k. Its reciprocal is ⌈k / 2⌉ floats above one.
fn divisor_f32(b: Float32) -> vec2u {
  let estimate = hardware_reciprocal(as_float(b));
  let error = hardware_fma(-as_float(b), as_float(estimate), as_float(literal(0x3f800000u)));
  let inverse = hardware_fma(as_float(error), as_float(estimate), disguised(estimate));
  let k = (0u - b) & 0x7fffffu;
  let rounded = select(inverse, 0x7f000000u - b - (k >> 1u), k < 32u);
  return vec2u(b, select(THE_NAN, rounded, size_of(b) - 0x01000000u < 0x7d000000u));
}

// Markstein's correction by the exact remainder. The last OR gives a zero its sign, and is the barrier.
fn fused_quotient(a: Float32, b: vec2u) -> Float32 {
  let estimate = hardware_mul(as_float(a), as_float(b.y));
  let rest = hardware_fma(-as_float(b.x), as_float(estimate), as_float(a));
  return bare_fma(as_float(rest), as_float(b.y), as_float(estimate)) | (estimate & (zero | SIGN));
}

// The quotient must be zero or at least 2^exponent. The dividend must be zero or at least 2^-78, to keep the remainder normal.
fn quick_div(a: Float32, b: vec2u, exponent: i32) -> Float32 {
  suspect |= size_key(a) < max(b.x << 1u, u32(49 - exponent) << 24u) - (u32(-exponent) << 24u) - 1u;
  if fused_div & first_pass { return fused_quotient(a, b); }
  return div_f32(a, b.x);
}

fn quick_over(a: Float32, b: vec2u, exponent: i32) -> Float32 {
  return select(quick_div(a, b, exponent), literal(0u), (size_of(a) == 0u) | (size_of(b.x) == INFINITE));
}

// For zero, or from 2^-78 to 2^127. The estimate is lowered past its error, so one Newton step gives the root or the float
// below it. Tuckerman's test chooses: the root is the next float up if the product of the two is less than the radicand.
// For zero the estimate is infinite, and lowering it makes it finite.
fn fused_root(a: Float32) -> Float32 {
  let estimate = hardware_inverse_root(as_float(a));
  let rough = as_float(hardware_mul(as_float(a), as_float(estimate + (zero - 8u))));
  let rest = hardware_fma(-rough, rough, as_float(a));
  let low = hardware_fma(as_float(rest), as_float(estimate + (zero - 0x00800008u)), rough);
  return low + (bare_fma(as_float(low), as_float(low + 1u), -as_float(a)) >> (zero | 31u));
}

fn quick_sqrt(a: Float32) -> Float32 {
  greatest_radicand = max(greatest_radicand, a);
  if fused_sqrt & first_pass { return fused_root(a); }
  return sqrt_f32(a);
}
