// What is written once for all float types. library.ts makes a copy for each, filling in what follows a `$`.

fn pow_$f(a: $Float, n: u32) -> $Float {
  var power = select(a, $one, n == 0u);
  for (var bit = 30 - i32(countLeadingZeros(n)); bit >= 0; bit--) {
    power = mul_$f(power, power);
    power = select(power, mul_$f(power, a), ((n >> u32(bit)) & 1u) == 1u);
  }
  return power;
}

fn chain_$f(a: $Float, b: $Float) -> $Float { return select(mul_$f(a, b), $zero, min($size(a), $size(b)) == 0u); }

fn over_$f(a: $Float, b: $Float) -> $Float { return select(div_$f(a, b), $zero, ($size(a) == 0u) | ($size(b) == $infinite)); }

// An exact sum. Bin k is a signed count of 2^(32k $least), wide enough never to carry.
// The last bin counts the terms that are +Inf or NaN (x), and −Inf or NaN (y).
alias Bins_$f = array<vec2u, $bins>;

fn deposit_$f(bins: ptr<function, Bins_$f>, a: $Float) {
  let term = term_$f(a);
  let shift = term.z & 31u;
  let words = vec3u(wide_up(term.xy, shift), funnel_up(term.y, 0u, shift));
  let first = term.z >> 5u;
  (*bins)[first] = deposited((*bins)[first], words.x, term.w);
  (*bins)[first + 1u] = deposited((*bins)[first + 1u], words.y, term.w);
  if $wide { (*bins)[first + 2u] = deposited((*bins)[first + 2u], words.z, term.w); }
  let special = (term.w & INFINITE) != 0u;
  (*bins)[$bins - 1] += vec2u(u32(special & (term.w != (SIGN | INFINITE))), u32(special & (term.w != INFINITE)));
}

// One pass finds the sign. Another takes the magnitude word by word, and keeps the top 128 bits.
fn total_$f(bins: ptr<function, Bins_$f>) -> $Float {
  var carry = vec2u();
  for (var k = 0; k < $bins - 1; k++) { carry = carried(wide_add(carry, (*bins)[k])); }
  let negative = carry.y & SIGN;
  var recent = vec4u();
  var top = vec4u();
  var exponent = 0;
  carry = vec2u();
  for (var k = 0; k < $bins; k++) {
    let bin = select((*bins)[k], vec2u(), k == $bins - 1);
    let sum = wide_add(carry, select(bin, wide_negated(bin), negative != 0u));
    carry = carried(sum);
    recent = vec4u(recent.y | u32(recent.x != 0u), recent.zw, sum.x);
    top = select(top, recent, sum.x != 0u);
    exponent = select(exponent, 32 * k - 32 $least, sum.x != 0u);
  }
  let normal = long_normalised(top);
  let special = (*bins)[$bins - 1];
  let infinite = select(select(INFINITE, THE_NAN, special.y != 0u), SIGN | INFINITE, special.x == 0u);
  return select($from_single(literal(infinite)), $from_bits(rounded_$f(negative, exponent - i32(normal.z), normal.xy)), wide_is_zero(special));
}
