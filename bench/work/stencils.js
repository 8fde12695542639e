// Single stencils, each with the plain WGSL that a competent person would write for it.
import { example, noise } from "../measure.js";
import { inOnePass, perCell, WORKGROUPS } from "../plain.js";

const EDGES = `
  let west = max(i - 1, 0); let east = min(i + 1, nx - 1);
  let south = max(j - 1, 0) * nx; let row = j * nx; let north = min(j + 1, ny - 1) * nx;`;

export const WINDOW = `${EDGES}
  let sw = src[south + west]; let s = src[south + i]; let se = src[south + east];
  let w = src[row + west]; let c = src[row + i]; let e = src[row + east];
  let nw = src[north + west]; let n = src[north + i]; let ne = src[north + east];`;

const FLUX = `fn flux(a: f32, b: f32, across: f32) -> f32 {
  let slope = sqrt((b - a) * (b - a) + 0.0625 * across * across);
  return slope * slope * (b * b * b - a * a * a);
}`;

function stencil(name, source, input, shape, body, functions) {
  return {
    name,
    source,
    args: () => ({ [input]: noise(...shape) }),
    plain: (device, args, [to]) =>
      WORKGROUPS.map((group) =>
        inOnePass([perCell(device, "src dst!", body, shape, group, functions)(args[input], to)]),
      ),
  };
}

export const residual = (n) =>
  stencil(
    `residual ${n}²`,
    example("residual"),
    "H",
    [n, n],
    `${WINDOW}
    dst[row + i] = flux(c, e, n - s + ne - se) - flux(w, c, nw - sw + n - s) + flux(c, n, e - w + ne - nw) - flux(s, c, se - sw + e - w);`,
    FLUX,
  );

export const laplacian = (n) =>
  stencil(
    `Laplacian ${n}²`,
    example("laplacian"),
    "A",
    [n, n],
    `${EDGES}
    dst[row + i] = src[row + west] + src[row + east] + src[south + i] + src[north + i] - 4.0 * src[row + i];`,
  );

export const sevenPoint = (n) =>
  stencil(
    `7-point ${n}³`,
    `star(W) = W[1, 2, 2] + W[3, 2, 2] + W[2, 1, 2] + W[2, 3, 2] + W[2, 2, 1] + W[2, 2, 3] - 6W[2, 2, 2]
    @kernel function seven(A::Float[nx, ny, nz])
        L = [star(st3x3x3(A, i, j, k)) for i in 1:nx, j in 1:ny, k in 1:nz]
        return L
    end`,
    "A",
    [n, n, n],
    `${EDGES}
    let plane = k * nx * ny; let below = max(k - 1, 0) * nx * ny; let above = min(k + 1, nz - 1) * nx * ny;
    dst[plane + row + i] = src[plane + row + west] + src[plane + row + east] + src[plane + south + i]
      + src[plane + north + i] + src[below + row + i] + src[above + row + i] - 6.0 * src[plane + row + i];`,
  );

export const ADJOINT = `${example("residual")}
@kernel function adjoint(H::Float[nx, ny], seed::Float[nx, ny])
    slope = pullback(residual, H, seed)
    return slope
end`;

export const pullback = (n) => ({
  name: `the residual's pullback ${n}²`,
  source: ADJOINT,
  args: () => ({ H: noise(n), seed: { ...noise(n), data: noise(n).data.reverse() } }),
});
