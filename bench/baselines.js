// What a competent person writes by hand: plain WGSL with one cell a thread, and loops with Math.fround.

const SHADERS = {
  copy: "dst[j * nx + i] = src[j * nx + i];",
  laplacian: `
    let west = max(i - 1, 0); let east = min(i + 1, nx - 1);
    let south = max(j - 1, 0) * nx; let row = j * nx; let north = min(j + 1, ny - 1) * nx;
    dst[row + i] = src[row + west] + src[row + east] + src[south + i] + src[north + i] - 4.0 * src[row + i];`,
  residual: `
    let west = max(i - 1, 0); let east = min(i + 1, nx - 1);
    let south = max(j - 1, 0) * nx; let row = j * nx; let north = min(j + 1, ny - 1) * nx;
    let sw = src[south + west]; let s = src[south + i]; let se = src[south + east];
    let w = src[row + west]; let c = src[row + i]; let e = src[row + east];
    let nw = src[north + west]; let n = src[north + i]; let ne = src[north + east];
    dst[row + i] = flux(c, e, n - s + ne - se) - flux(w, c, nw - sw + n - s) + flux(c, n, e - w + ne - nw) - flux(s, c, se - sw + e - w);`,
};

export const WORKGROUPS = [
  [8, 8],
  [16, 16],
  [64, 1],
];

/** Returns a function that runs the kernel from `src` to `dst` and waits for it. */
export function plainKernel(device, name, [x, y], size, src, dst) {
  const code = `
    @group(0) @binding(0) var<storage, read> src: array<f32>;
    @group(0) @binding(1) var<storage, read_write> dst: array<f32>;
    @group(0) @binding(2) var<uniform> sizes: vec2i;
    fn flux(a: f32, b: f32, across: f32) -> f32 {
      let slope = sqrt((b - a) * (b - a) + 0.0625 * across * across);
      return slope * slope * (b * b * b - a * a * a);
    }
    @compute @workgroup_size(${x}, ${y}) fn main(@builtin(global_invocation_id) id: vec3u) {
      let nx = sizes.x; let ny = sizes.y; let i = i32(id.x); let j = i32(id.y);
      if i >= nx || j >= ny { return; }
      ${SHADERS[name]}
    }`;
  const pipeline = device.createComputePipeline({
    layout: "auto",
    compute: { module: device.createShaderModule({ code }) },
  });
  const sizes = device.createBuffer({
    size: 8,
    usage: globalThis.GPUBufferUsage.UNIFORM | globalThis.GPUBufferUsage.COPY_DST,
  });
  device.queue.writeBuffer(sizes, 0, Int32Array.of(size, size));
  const entries = [src, dst, sizes].map((buffer, binding) => ({ binding, resource: { buffer } }));
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  return () => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(Math.ceil(size / x), Math.ceil(size / y));
    pass.end();
    device.queue.submit([encoder.finish()]);
    return device.queue.onSubmittedWorkDone();
  };
}

const f = Math.fround;

export function laplacianLoop({ data: A, shape: [nx, ny] }) {
  const L = new Float32Array(nx * ny);
  for (let j = 0; j < ny; j++) {
    const south = Math.max(j - 1, 0) * nx,
      row = j * nx,
      north = Math.min(j + 1, ny - 1) * nx;
    for (let i = 0; i < nx; i++) {
      const sides = f(A[row + Math.max(i - 1, 0)] + A[row + Math.min(i + 1, nx - 1)]);
      L[row + i] = f(f(sides + A[south + i]) + A[north + i]) - f(4 * A[row + i]);
    }
  }
  return L;
}

/** The same operations in the same order as the reference, but with no flushing, all written inline. */
export function residualLoop({ data: H, shape: [nx, ny] }) {
  const r = new Float32Array(nx * ny);
  for (let j = 0; j < ny; j++) {
    const south = Math.max(j - 1, 0) * nx,
      row = j * nx,
      north = Math.min(j + 1, ny - 1) * nx;
    for (let i = 0; i < nx; i++) {
      const west = Math.max(i - 1, 0),
        east = Math.min(i + 1, nx - 1);
      const sw = H[south + west],
        s = H[south + i],
        se = H[south + east];
      const w = H[row + west],
        c = H[row + i],
        e = H[row + east];
      const nw = H[north + west],
        n = H[north + i],
        ne = H[north + east];
      const xw = f(c - w),
        xe = f(e - c),
        ys = f(c - s),
        yn = f(n - c);
      const ae = f(0.25 * f(f(f(ys + yn) + f(e - se)) + f(ne - e)));
      const aw = f(0.25 * f(f(f(f(w - sw) + f(nw - w)) + ys) + yn));
      const an = f(0.25 * f(f(f(xw + xe) + f(n - nw)) + f(ne - n)));
      const as = f(0.25 * f(f(f(f(s - sw) + f(se - s)) + xw) + xe));
      const ge = f(Math.sqrt(f(f(xe * xe) + f(ae * ae)))),
        gw = f(Math.sqrt(f(f(xw * xw) + f(aw * aw))));
      const gn = f(Math.sqrt(f(f(an * an) + f(yn * yn)))),
        gs = f(Math.sqrt(f(f(as * as) + f(ys * ys))));
      const c3 = f(f(c * c) * c);
      const qe = f(f(ge * ge) * f(f(f(e * e) * e) - c3)),
        qw = f(f(gw * gw) * f(c3 - f(f(w * w) * w)));
      const qn = f(f(gn * gn) * f(f(f(n * n) * n) - c3)),
        qs = f(f(gs * gs) * f(c3 - f(f(s * s) * s)));
      r[row + i] = f(qe - qw) + f(qn - qs);
    }
  }
  return r;
}
