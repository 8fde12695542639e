// Plain WGSL floats, which promise nothing: the control for tests and benchmarks. These replace their namesakes.

alias Float32 = f32;

fn literal(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn bits_f32(a: f32) -> u32 { return bitcast<u32>(a); }

fn mul_f32(a: f32, b: f32) -> f32 { return a * b; }

fn mul_f16(a: Float16, b: Float16) -> Float16 { return quantizeToF16(a * b); }

fn half_f32(a: f32) -> Float16 { return quantizeToF16(a); }

fn copysign_f32(a: f32, b: f32) -> f32 { return select(abs(a), -abs(a), b < 0.0); }

fn quot_f32(a: f32, b: f32, away: bool) -> f32 { return select(trunc(a / b), sign(a / b) * ceil(abs(a / b)), away); }

fn div_f32(a: f32, b: f32) -> f32 { return a / b; }
