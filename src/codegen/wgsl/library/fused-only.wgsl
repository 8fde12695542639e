// `--arithmetic fused`: these replace their namesakes, so the file needs no host to set them.

const fused_add = true;

const fused_mul = true;

const fused_div = true;

const fused_sqrt = true;

const fused_fma = true;

fn fma_f32(a: Float32, b: Float32, c: Float32) -> Float32 { return flushed_fma(a, b, c); }
