// Plain WGSL floats, which promise nothing: the control for tests and benchmarks. These replace their namesakes.

alias Float32 = f32;

fn literal(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn copysign_f32(a: f32, b: f32) -> f32 { return select(abs(a), -abs(a), b < 0.0); }

fn quot_f32(a: f32, b: f32, away: bool) -> f32 { return select(trunc(a / b), sign(a / b) * ceil(abs(a / b)), away); }

fn pow_f32(a: f32, n: u32) -> f32 {
  var power = 1.0;
  for (var bit = 31 - i32(countLeadingZeros(n)); bit >= 0; bit--) {
    power = power * power * select(1.0, a, ((n >> u32(bit)) & 1u) == 1u);
  }
  return power;
}

fn widepow_u32(low: u32, high: u32, n: u32, negative: bool) -> f32 {
  let digits = 1.0 + f32(((high & 0xfffffu) << 3u) | (low >> 29u)) * 0x1p-23f;
  let power = pow_f32(ldexp(select(digits, -digits, high >= SIGN), i32((high >> 20u) & 0x7ffu) - 1023), n);
  return select(power, 1.0 / power, negative);
}
