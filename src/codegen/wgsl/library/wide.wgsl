// The integer arithmetic that software floats are made of. A 64-bit integer is a vec2u and a 128-bit one a vec4u, low word first.

fn mulhi_u32(a: u32, b: u32) -> u32 {
  let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}

// For a word that is not 0. Compilers expand `countLeadingZeros` at length, and 24 bits convert to a float exactly.
fn leading_zeros(a: u32) -> u32 {
  let exponent = bitcast<u32>(f32(bitcast<i32>(select(a >> 8u, a, a < 256u)))) >> 23u;
  return (select(150u, 158u, a < 256u) - exponent) & 31u;
}

// The word shifted up until its top bit is set (x), and by how much (y).
fn normalised(a: u32) -> vec2u {
  let n = leading_zeros(a);
  return vec2u(a << n, n);
}

// 2^63 / d for a d with its top bit set: never too large, and too small by less than one part in 2^27.
fn reciprocal(d: u32) -> u32 {
  let rough = 0xffffffffu / ((d >> 16u) + 1u);
  let error = 0u - rough * ((d >> 2u) + 1u);
  return (rough << 15u) + ((rough * (error >> 17u)) >> 14u);
}

// 2^11 √a for an a from 2^30 up: at most 1.1 too small and 0.2 too large. A line, and then three steps of Newton's.
fn software_root(a: u32) -> u32 {
  let line = (((a >> 16u) * 11u) >> 4u) + 22480u;
  let closer = (line + a / line) >> 1u;
  let below = ((closer + a / closer) >> 1u) - 1u;
  return (below << 11u) + ((a - below * below) << 10u) / below;
}

fn wide_add(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x + b.x, a.y + b.y + u32(a.x + b.x < a.x)); }

fn wide_sub(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }

fn wide_negated(a: vec2u) -> vec2u { return vec2u(0u - a.x, ~a.y + u32(a.x == 0u)); }

fn wide_less(a: vec2u, b: vec2u) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }

fn wide_is_zero(a: vec2u) -> bool { return (a.x | a.y) == 0u; }

// The low 64 bits of the product.
fn wide_times(a: vec2u, b: u32) -> vec2u { return vec2u(a.x * b, mulhi_u32(a.x, b) + a.y * b); }

// The high word of (low, high) shifted up by less than 32.
fn funnel_up(low: u32, high: u32, n: u32) -> u32 { return (high << n) | ((low >> 1u) >> (31u - n)); }

// The low word of (low, high) shifted down by less than 32.
fn funnel_down(low: u32, high: u32, n: u32) -> u32 { return (low >> n) | ((high << 1u) << (31u - n)); }

// For a shift of less than 32.
fn wide_up(a: vec2u, n: u32) -> vec2u { return vec2u(a.x << n, funnel_up(a.x, a.y, n)); }

// For a shift of less than 32.
fn wide_down(a: vec2u, n: u32) -> vec2u { return vec2u(funnel_down(a.x, a.y, n), a.y >> n); }

// Shifts down by any count, and sets the last bit if any bit was lost.
fn wide_shifted_down(a: vec2u, count: u32) -> vec2u {
  let words = select(a, vec2u(a.y | u32(a.x != 0u), 0u), count > 31u);
  let n = min(count, 63u) & 31u;
  return wide_down(words, n) | vec2u(u32(funnel_down(0u, words.x, n) != 0u), 0u);
}

// The number shifted up until its top bit is set (xy), and by how much (z).
fn wide_normalised(a: vec2u) -> vec3u {
  let words = select(a, vec2u(0u, a.x), a.y == 0u);
  let n = leading_zeros(words.y);
  return vec3u(wide_up(words, n), select(n, n + 32u, a.y == 0u));
}

fn limbs(a: vec2u) -> vec4u { return vec4u(a.x, a.x >> 14u, (a.x >> 28u) | (a.y << 4u), a.y >> 10u) & vec4u(0x3fffu); }

// 2^20 times the product of two numbers below 2^53. With limbs of 14 bits, no column overflows.
fn long_product(a: vec2u, b: vec2u) -> vec4u {
  let x = limbs(a);
  let y = limbs(b);
  let c0 = x.x * y.x;
  let c1 = x.x * y.y + x.y * y.x + (c0 >> 14u);
  let c2 = x.x * y.z + x.y * y.y + x.z * y.x + (c1 >> 14u);
  let c3 = x.x * y.w + x.y * y.z + x.z * y.y + x.w * y.x + (c2 >> 14u);
  let c4 = x.y * y.w + x.z * y.z + x.w * y.y + (c3 >> 14u);
  let c5 = x.z * y.w + x.w * y.z + (c4 >> 14u);
  let c6 = x.w * y.w + (c5 >> 14u);
  return vec4u(
    c0 << 20u,
    ((c0 >> 12u) & 3u) | ((c1 & 0x3fffu) << 2u) | ((c2 & 0x3fffu) << 16u) | (c3 << 30u),
    ((c3 >> 2u) & 0xfffu) | ((c4 & 0x3fffu) << 12u) | (c5 << 26u),
    ((c5 >> 6u) & 0xffu) | (c6 << 8u),
  );
}

fn long_add(a: vec4u, b: vec4u) -> vec4u {
  let low = wide_add(a.xy, b.xy);
  return vec4u(low, wide_add(wide_add(a.zw, b.zw), vec2u(u32(wide_less(low, a.xy)), 0u)));
}

fn long_negated(a: vec4u) -> vec4u { return vec4u(wide_negated(a.xy), select(~a.zw, wide_negated(a.zw), wide_is_zero(a.xy))); }

// Shifts down by any count, and sets the last bit if any bit was lost.
fn long_shifted_down(a: vec4u, count: u32) -> vec4u {
  let n = min(count, 127u);
  let halves = select(a, vec4u(a.z | u32(!wide_is_zero(a.xy)), a.w, 0u, 0u), n > 63u);
  let words = select(halves, vec4u(halves.y | u32(halves.x != 0u), halves.zw, 0u), (n & 32u) != 0u);
  let lost = u32(funnel_down(0u, words.x, n & 31u) != 0u);
  return vec4u(funnel_down(words.x, words.y, n & 31u) | lost, funnel_down(words.y, words.z, n & 31u), wide_down(words.zw, n & 31u));
}

// The top 64 bits from the first that is set, the last of them also set if any bit follows (xy), and the zeros before them (z).
fn long_normalised(a: vec4u) -> vec3u {
  let halves = select(a, vec4u(0u, 0u, a.xy), wide_is_zero(a.zw));
  let words = select(halves, vec4u(0u, halves.xyz), halves.w == 0u);
  let n = leading_zeros(words.w);
  let low = funnel_up(words.y, words.z, n) | u32((words.x | (words.y << n)) != 0u);
  return vec3u(low, funnel_up(words.z, words.w, n), n + select(0u, 32u, halves.w == 0u) + select(0u, 64u, wide_is_zero(a.zw)));
}

// Adds a word to a signed number, or takes it away if the top bit of `negative` is set.
fn deposited(a: vec2u, word: u32, negative: u32) -> vec2u {
  return wide_add(a, select(vec2u(word, 0u), wide_negated(vec2u(word, 0u)), negative >= SIGN));
}

// A signed number without its low word.
fn carried(a: vec2u) -> vec2u { return vec2u(a.y, select(0u, 0xffffffffu, a.y >= SIGN)); }
