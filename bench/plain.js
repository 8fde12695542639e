// Runs hand-written WGSL, for the baselines.
const [STORAGE, UNIFORM, COPY_SRC, COPY_DST] = [128, 64, 4, 8];

export const WORKGROUPS = [
  [8, 8],
  [16, 16],
  [64, 1],
];

export const buffer = (device, count) => device.createBuffer({ size: 4 * count, usage: STORAGE | COPY_SRC | COPY_DST });

/**
 * `names` are the arrays in the order of their bindings, each with `!` after it if it is written, or `+` if by atomics. A name that ends in
 * `:f32` has that element type in place of `element`. The shader also sees `size`, four integers.
 * Returns a function from buffers to one that puts the dispatch in a pass.
 */
export function shader(device, names, code, size, workgroups, element = "f32") {
  const arrays = names.split(" ").map((word, k) => {
    const [name, own = element] = word.split(":");
    const [access, type] = [/[!+]/.test(name) ? "read_write" : "read", name.endsWith("+") ? "atomic<u32>" : own];
    return `@group(0) @binding(${k + 1}) var<storage, ${access}> ${name.replace(/[!+]/, "")}: array<${type}>;`;
  });
  const module = device.createShaderModule({
    code: `@group(0) @binding(0) var<uniform> size: vec4i;\n${arrays.join("\n")}\n${code}`,
  });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
  const sizes = device.createBuffer({ size: 16, usage: UNIFORM | COPY_DST });
  device.queue.writeBuffer(sizes, 0, Int32Array.from(size));
  return (...buffers) => {
    const entries = [sizes, ...buffers].map((it, binding) => ({ binding, resource: { buffer: it } }));
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    return (pass) => {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...workgroups.map(Math.ceil));
    };
  };
}

/** A shader with one cell a thread. `body` sees `i`, `j`, `k`, `nx`, `ny` and `nz`. */
export function perCell(device, names, body, [nx, ny, nz = 1], [x, y], functions = "") {
  const code = `${functions}
    @compute @workgroup_size(${x}, ${y}) fn main(@builtin(global_invocation_id) id: vec3u) {
      let nx = size.x; let ny = size.y; let nz = size.z; let i = i32(id.x); let j = i32(id.y); let k = i32(id.z);
      if i >= nx || j >= ny { return; }
      ${body}
    }`;
  return shader(device, names, code, [nx, ny, nz], [nx / x, ny / y, nz]);
}

/** A function that puts these dispatches in an encoder, as one pass. */
export const inOnePass = (dispatches) => (encoder) => {
  const pass = encoder.beginComputePass();
  for (const dispatch of dispatches) dispatch(pass);
  pass.end();
};

/** Steps from `first` to `last`, through a spare buffer. `step` takes a source and a target. */
export function pingPong(step, steps, first, spare, last) {
  const [there, back] = [step(spare, last), step(last, spare)];
  const rest = Array.from({ length: steps - 1 }, (_, k) => ((steps - k) % 2 === 0 ? there : back));
  return inOnePass([step(first, steps % 2 === 0 ? spare : last), ...rest]);
}

/** Copy kernels, from one word a thread to rows of vectors. */
export function copies(device, from, to) {
  const shapes = [
    ["f32", 1, 256],
    ["vec4f", 1, 256],
    ["vec4f", 4, 128],
    ["vec4f", 16, 64],
  ];
  return shapes.flatMap(([element, each, threads]) =>
    (each > 1 ? [1, threads] : [1]).map((stride) => {
      const count = from.size / (element === "f32" ? 4 : 16);
      const first = `(group.y * 1024u + group.x) * ${each * threads}u + local * ${stride > 1 ? 1 : each}u`;
      const moves = Array.from({ length: each }, (_, k) => `dst[at + ${k * stride}u] = src[at + ${k * stride}u];`);
      const code = `@compute @workgroup_size(${threads})
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
          let at = ${first};
          if at >= u32(size.x) { return; }
          ${moves.join("\n")}
        }`;
      const groups = count / each / threads;
      return inOnePass([
        shader(device, "src dst!", code, [count], [Math.min(groups, 1024), groups / 1024], element)(from, to),
      ]);
    }),
  );
}
