// What a competent person writes by hand: a scatter with atomics, and loops with Math.fround.
import { inOnePass, perCell } from "./plain.js";
import { WINDOW } from "./work/stencils.js";

/** The pullback of the residual as it is usually written: each cell adds to its neighbours, by compare-exchange. */
export function atomicPullback(device, group, size, src, seed, dst) {
  const functions = `
    fn add(at: i32, value: f32) {
      var old = atomicLoad(&dst[at]);
      loop {
        let tried = atomicCompareExchangeWeak(&dst[at], old, bitcast<u32>(bitcast<f32>(old) + value));
        if tried.exchanged { break; }
        old = tried.old_value;
      }
    }
    // The slopes of a flux along a, b and across.
    fn slopes(a: f32, b: f32, across: f32) -> vec3f {
      let steep = (b - a) * (b - a) + 0.0625 * across * across;
      let rise = b * b * b - a * a * a;
      return vec3f(-2.0 * (b - a) * rise - 3.0 * steep * a * a, 2.0 * (b - a) * rise + 3.0 * steep * b * b, 0.125 * across * rise);
    }`;
  const body = `
      ${WINDOW}
      let weight = seed[row + i];
      let fe = weight * slopes(c, e, n - s + ne - se); let fw = -weight * slopes(w, c, nw - sw + n - s);
      let fu = weight * slopes(c, n, e - w + ne - nw); let fd = -weight * slopes(s, c, se - sw + e - w);
      add(south + west, -fw.z - fd.z); add(south + i, fd.x - fe.z - fw.z); add(south + east, fd.z - fe.z);
      add(row + west, fw.x - fu.z - fd.z); add(row + i, fe.x + fw.y + fu.x + fd.y); add(row + east, fe.y + fu.z + fd.z);
      add(north + west, fw.z - fu.z); add(north + i, fu.y + fe.z + fw.z); add(north + east, fe.z + fu.z);`;
  const scatter = inOnePass([perCell(device, "src seed dst+", body, [size, size], group, functions)(src, seed, dst)]);
  return (encoder) => {
    encoder.clearBuffer(dst);
    scatter(encoder);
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
