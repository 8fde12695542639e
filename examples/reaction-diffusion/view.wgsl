// Draws V as a lit relief, from the buffer that the kernels write: x fastest, with no padding.
override size: i32;

@group(0) @binding(0) var<storage, read> V: array<f32>;

struct Corner {
  @builtin(position) position: vec4f,
  @location(0) cell: vec2f,
}

// One triangle that covers the canvas.
@vertex
fn corner(@builtin(vertex_index) k: u32) -> Corner {
  let part = vec2f(vec2u(k & 1u, k >> 1u)) * 2.0;
  return Corner(vec4f(2.0 * part - 1.0, 0.0, 1.0), part * f32(size) - 0.5);
}

// The value of a cell, and its slopes along x and y.
fn relief(cell: vec2i) -> vec3f {
  let at = (cell + size) % size;
  let next = (at + 1) % size;
  let last = (at + size - 1) % size;
  let row = size * at.y;
  return vec3f(V[at.x + row], V[next.x + row] - V[last.x + row], V[at.x + size * next.y] - V[at.x + size * last.y]);
}

@fragment
fn colour(@location(0) cell: vec2f) -> @location(0) vec4f {
  let low = vec2i(floor(cell));
  let t = fract(cell);
  let below = mix(relief(low), relief(low + vec2i(1, 0)), t.x);
  let here = mix(below, mix(relief(low + vec2i(0, 1)), relief(low + 1), t.x), t.y);

  var base = mix(vec3f(0.03, 0.06, 0.11), vec3f(0.05, 0.33, 0.45), smoothstep(0.02, 0.17, here.x));
  base = mix(base, vec3f(0.2, 0.78, 0.7), smoothstep(0.15, 0.25, here.x));
  base = mix(base, vec3f(1.0, 0.88, 0.55), smoothstep(0.24, 0.38, here.x));
  let light = dot(normalize(vec3f(-5.0 * here.yz, 1.0)), normalize(vec3f(-0.5, 0.6, 0.8)));
  return vec4f(base * (0.5 + 0.65 * light) + 0.25 * pow(max(light, 0.0), 40.0), 1.0);
}
