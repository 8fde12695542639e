// A matrix product and a convolution layer with both its gradients, each against tiles in workgroup memory.
import { noise } from "../measure.js";
import { buffer, inOnePass, shader } from "../plain.js";

const TILES = [8, 16];

const head = (tile) => `@compute @workgroup_size(${tile}, ${tile})
  fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let x = i32(local.x); let y = i32(local.y); let i = i32(group.x) * ${tile} + x; let j = i32(group.y) * ${tile} + y;`;

export const matrixProduct = (n) => ({
  name: `matrix product ${n}²`,
  source: "@kernel function product(A::Float[m, k], B::Float[k, n])\n C = A * B\n return C\nend",
  args: () => ({ A: noise(n), B: { ...noise(n), data: noise(n).data.reverse() } }),
  plain: (device, { A, B }, [C]) =>
    TILES.map((tile) => {
      const code = `var<workgroup> a: array<f32, ${tile * tile}>; var<workgroup> b: array<f32, ${tile * tile}>;
        ${head(tile)}
        let n = size.x; var total = 0.0;
        for (var start = 0; start < n; start += ${tile}) {
          a[y * ${tile} + x] = A[(start + y) * n + i]; b[y * ${tile} + x] = B[j * n + start + x];
          workgroupBarrier();
          for (var k = 0; k < ${tile}; k++) { total += a[k * ${tile} + x] * b[y * ${tile} + k]; }
          workgroupBarrier();
        }
        C[j * n + i] = total;
      }`;
      return inOnePass([shader(device, "A B C!", code, [n], [n / tile, n / tile])(A, B, C)]);
    }),
});

const LAYER = `layer(X, W) = [sum(X[i+p-1, j+q-1, c] * W[p, q, c, f] for p in 1:3, q in 1:3, c in axes(W, 3))
               for i in 1:size(X, 1)-2, j in 1:size(X, 2)-2, f in axes(W, 4)]`;

const layerKernel = (result) => `${LAYER}
@kernel function k(X::Float[nx + 2, ny + 2, nc], W::Float[3, 3, nc, nf], G::Float[nx, ny, nf])
    result = ${result}
    return result
end`;

const taps = (term) => [0, 1, 2].flatMap((q) => [0, 1, 2].map((p) => term(p, q))).join("\n");

/** Loads a tile of one channel with its halo, from `shift` cells before the workgroup's corner. */
const halo = (tile, shift) => `
  for (var t = y * ${tile} + x; t < ${(tile + 2) ** 2}; t += ${tile * tile}) {
    let a = i - x + t % ${tile + 2} - ${shift}; let b = j - y + t / ${tile + 2} - ${shift};
    field[t] = select(0.0, src[(c * side + b) * side + a], a >= 0 && b >= 0 && a < side && b < side);
  }
  workgroupBarrier();`;

/** The layer, or with `back` its transpose. */
function correlation(device, tile, n, channels, back) {
  const [side, out] = back ? [n, n + 2] : [n + 2, n];
  const code = `var<workgroup> field: array<f32, ${(tile + 2) ** 2}>;
    ${head(tile)}
    let side = size.x; let out = size.y; let channels = size.z; let f = i32(group.z); var total = 0.0;
    for (var c = 0; c < channels; c++) {
      ${halo(tile, back ? 2 : 0)}
      let w = 9 * (${back ? "c * channels + f" : "f * channels + c"});
      ${taps((p, q) => `total += field[(y + ${q}) * ${tile + 2} + x + ${p}] * W[w + ${back ? 8 - 3 * q - p : 3 * q + p}];`)}
      workgroupBarrier();
    }
    if i < out && j < out { dst[(f * out + j) * out + i] = total; }
  }`;
  return shader(device, "src W dst!", code, [side, out, channels], [out / tile, out / tile, channels]);
}

/** A workgroup walks a row of tiles for one pair of channels, and a second dispatch adds up the rows. */
function weightGradient(device, tile, n, channels, { X, G }, to) {
  const [rows, weights, threads] = [n / tile, 9 * channels ** 2, tile * tile];
  const partials = buffer(device, rows * weights);
  const walk = `var<workgroup> field: array<f32, ${(tile + 2) ** 2}>; var<workgroup> sums: array<f32, ${9 * threads}>;
    ${head(tile)}
    let side = size.x + 2; let c = i32(group.x); let f = i32(group.z); let own = y * ${tile} + x;
    ${taps((p, q) => `var total${p}${q} = 0.0;`)}
    for (var start = 0; start < size.x; start += ${tile}) {
      let i = start + x;
      ${halo(tile, 0)}
      let g = G[(f * size.x + j) * size.x + i];
      ${taps((p, q) => `total${p}${q} += field[(y + ${q}) * ${tile + 2} + x + ${p}] * g;`)}
      workgroupBarrier();
    }
    ${taps((p, q) => `sums[${(3 * q + p) * threads} + own] = total${p}${q};`)}
    for (var stride = ${threads / 2}; stride > 0; stride >>= 1) {
      workgroupBarrier();
      if own < stride { for (var k = 0; k < 9; k++) { sums[k * ${threads} + own] += sums[k * ${threads} + own + stride]; } }
    }
    workgroupBarrier();
    if own < 9 { dst[i32(group.y) * ${weights} + 9 * (f * size.y + c) + own] = sums[own * ${threads}]; }
  }`;
  const finish = `@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= ${weights}u { return; }
    var total = 0.0;
    for (var row = 0; row < size.x; row++) { total += src[row * ${weights} + i32(id.x)]; }
    dst[id.x] = total;
  }`;
  return [
    shader(device, "src G dst!", walk, [n, channels], [channels, rows, channels])(X, G, partials),
    shader(device, "src dst!", finish, [rows], [weights / 64])(partials, to),
  ];
}

const layerWork = (name, result, dispatches) => (n, channels) => ({
  name: `${name} ${n}² × ${channels}`,
  source: layerKernel(result),
  args: () => ({ X: noise(n + 2, n + 2, channels), W: noise(3, 3, channels, channels), G: noise(n, n, channels) }),
  plain: (device, args, [to]) => TILES.map((tile) => inOnePass(dispatches(device, tile, n, channels, args, to))),
});

export const convolution = layerWork("convolution", "layer(X, W)", (device, tile, n, channels, { X, W }, to) => [
  correlation(device, tile, n, channels, false)(X, W, to),
]);

export const imageGradient = layerWork(
  "its gradient in X,",
  "pullback(A -> layer(A, W), X, G)",
  (device, tile, n, channels, { G, W }, to) => [correlation(device, tile, n, channels, true)(G, W, to)],
);

export const filterGradient = layerWork("its gradient in W,", "pullback(A -> layer(X, A), W, G)", weightGradient);
