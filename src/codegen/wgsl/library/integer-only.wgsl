// `--arithmetic integer`: these replace their namesakes, which leaves no float instruction.

fn add_f32(a: Float32, b: Float32) -> Float32 { return software_add(a, b); }

fn mul_f32(a: Float32, b: Float32) -> Float32 { return software_mul(a, b); }

fn div_f32(a: Float32, b: Float32) -> Float32 { return corrected_div(a, b); }

fn sqrt_f32(a: Float32) -> Float32 { return corrected_sqrt(a); }

fn fma_f32(a: Float32, b: Float32, c: Float32) -> Float32 { return software_fma(a, b, c); }

fn quotient_estimate(dividend: u32, divisor: u32) -> u32 { return software_quotient(dividend, divisor); }

fn root_estimate(radicand: u32) -> u32 { return software_root(radicand << 7u) >> 3u; }

fn float_u32(a: u32) -> Float32 { return rounded_f32(0u, 0, vec2u(a, 0u)); }

fn literal(bits: u32) -> Float32 { return bits; }

fn leading_zeros(a: u32) -> u32 { return countLeadingZeros(a) & 31u; }

fn half_f32(a: Float32) -> Float16 { return narrowed(a); }
