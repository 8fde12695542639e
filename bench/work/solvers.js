// Time loops, each with the plain WGSL that a competent person would write for it.
import { example, noise } from "../measure.js";
import { buffer, inOnePass, perCell, pingPong, WORKGROUPS } from "../plain.js";

export const heat = (n, steps) => ({
  name: `heat ${n}², ${steps} steps`,
  source: example("heat"),
  args: () => ({ T: noise(n), steps }),
  plain(device, { T }, [to]) {
    const body = `let at = j * nx + i; let c = src[at];
      if i == 0 || j == 0 || i == nx - 1 || j == ny - 1 { dst[at] = c; return; }
      dst[at] = c + 0.2 * (src[at - 1] + src[at + 1] + src[at - nx] + src[at + nx] - 4.0 * c);`;
    const spare = buffer(device, n * n);
    return WORKGROUPS.map((group) => pingPong(perCell(device, "src dst!", body, [n, n], group), steps, T, spare, to));
  },
});

/** The loop of examples/stokes.stc, from a given state and without its convergence test. */
const STOKES = `@kernel function stokes(P::Float[nx, ny], Vx::Float[nx + 1, ny], Vy::Float[nx, ny + 1],
        Wx::Float[nx - 1, ny], Wy::Float[nx, ny - 1], ρg::Float[nx, ny], η::Float[nx, ny], steps::Int32)
    h, damping = 1 / nx, 1 - 4 / nx
    Δτ = h^2 / 12
    for _ in 1:steps
${/^ +∇V = [^]*Δτ \.\* Wy$/m.exec(example("stokes"))[0]}
    end
    return P, Vx, Vy, Wx, Wy
end`;

const STRESSES = `let h = 1.0 / f32(nx); let at = j * nx + i; let x = at + j; let viscosity = eta[at];
  let vx = Vx[x]; let vy = Vy[at]; let ex = (Vx[x + 1] - vx) / h; let ey = (Vy[at + nx] - vy) / h;
  let p = P[at] - 2.0 * h * viscosity * (ex + ey);
  P[at] = p;
  sxx[at] = 2.0 * viscosity * (ex - (ex + ey) / 3.0) - p;
  syy[at] = 2.0 * viscosity * (ey - (ex + ey) / 3.0) - p;
  if i > 0 && j > 0 {
    let corner = 0.25 * (viscosity + eta[at - 1] + eta[at - nx] + eta[at - nx - 1]);
    sxy[x] = corner * (vx - Vx[x - nx - 1] + vy - Vy[at - 1]) / h;
  }`;

const VELOCITIES = `let h = 1.0 / f32(nx); let at = j * nx + i; let x = at + j; let shear = sxy[x];
  let damping = 1.0 - 4.0 * h; let dt = h * h / 12.0;
  if i > 0 {
    let w = damping * Wx[at - j - 1] + (sxx[at] - sxx[at - 1] + sxy[x + nx + 1] - shear) / h;
    Wx[at - j - 1] = w; Vx[x] += dt * w;
  }
  if j > 0 {
    let w = damping * Wy[at - nx] + (syy[at] - syy[at - nx] + sxy[x + 1] - shear) / h - 0.5 * (rho[at] + rho[at - nx]);
    Wy[at - nx] = w; Vy[at] += dt * w;
  }`;

export const stokes = (n, steps) => ({
  name: `Stokes ${n}², ${steps} steps`,
  source: STOKES,
  args: () => ({
    ...{ P: noise(n), Vx: noise(n + 1, n), Vy: noise(n, n + 1), Wx: noise(n - 1, n), Wy: noise(n, n - 1) },
    ...{ ρg: noise(n), η: noise(n), steps },
  }),
  plain(device, args, state) {
    const [P, Vx, Vy, Wx, Wy] = state;
    const [sxx, syy, sxy] = [n, n, n + 1].map((size) => buffer(device, size * size));
    return WORKGROUPS.map((group) => {
      const stresses = perCell(device, "Vx Vy eta P! sxx! syy! sxy!", STRESSES, [n, n], group);
      const velocities = perCell(device, "sxx syy sxy rho Wx! Wy! Vx! Vy!", VELOCITIES, [n, n], group);
      const step = [stresses(Vx, Vy, args.η, P, sxx, syy, sxy), velocities(sxx, syy, sxy, args.ρg, Wx, Wy, Vx, Vy)];
      const all = inOnePass(Array(steps).fill(step).flat());
      return (encoder) => {
        state.forEach((to, k) => encoder.copyBufferToBuffer(Object.values(args)[k], 0, to, 0, to.size));
        all(encoder);
      };
    });
  },
});

/** Each cell pulls its nine populations and collides them, as the shader below does. */
const LATTICE = `${example("lattice-boltzmann").split('\n"Periodic')[0].replace("/ τ", "* (1 / τ)")}
@kernel function d2q9(f::Float[nx, ny, 9], solid::Int32[nx, ny], steps::Int32, τ::Float = 0.8, force::Float = 1e-5)
    for _ in 1:steps
        function stream(i, j, q)
            a, b = mod1(i - cx[q], nx), mod1(j - cy[q], ny)
            return solid[a, b] > 0 ? f[i, j, opposite[q]] : f[a, b, q]
        end
        g = [stream(i, j, q) for i in 1:nx, j in 1:ny, q in 1:9]
        f = [collide(g[i, j, :], q, τ, force) for i in 1:nx, j in 1:ny, q in 1:9]
    end
    return f
end`;

function latticeShader() {
  const [cx, cy] = [
    [0, 1, 0, -1, 0, 1, -1, -1, 1],
    [0, 0, 1, 0, -1, 1, 1, -1, -1],
  ];
  const [weights, opposite] = [[16, 4, 4, 4, 4, 1, 1, 1, 1].map((w) => w / 36), [0, 3, 4, 1, 2, 7, 8, 5, 6]];
  const each = (line) => cx.map((_, q) => line(q)).join("\n");
  const signed = (c, term) => (c === 0 ? "" : ` ${c > 0 ? "+" : "-"} ${term}`);
  return `let plane = nx * ny; let at = j * nx + i;
    let xs = array(select(i + 1, 0, i == nx - 1), i, select(i - 1, nx - 1, i == 0));
    let ys = array(select(j + 1, 0, j == ny - 1), j, select(j - 1, ny - 1, j == 0));
    ${each((q) => `let at${q} = ys[${cy[q] + 1}] * nx + xs[${cx[q] + 1}];`)}
    ${each((q) => `let f${q} = src[select(${q} * plane + at${q}, ${opposite[q]} * plane + at, bitcast<i32>(solid[at${q}]) > 0)];`)}
    let rho = 0.0 ${each((q) => `+ f${q}`)};
    let u = (0.0 ${each((q) => signed(cx[q], `f${q}`))}) / rho;
    let v = (0.0 ${each((q) => signed(cy[q], `f${q}`))}) / rho;
    let rest = 1.0 - 1.5 * (u * u + v * v);
    ${each((q) => `let cu${q} = 3.0 * (0.0 ${signed(cx[q], "u")} ${signed(cy[q], "v")});`)}
    ${each((q) => `dst[${q} * plane + at] = f${q} + 1.25 * (${weights[q]} * rho * (rest + cu${q} + 0.5 * cu${q} * cu${q}) - f${q}) ${signed(cx[q], 3e-5 * weights[q])};`)}`;
}

export const lattice = (n, steps) => ({
  name: `D2Q9 ${n}², ${steps} steps`,
  source: LATTICE,
  args() {
    const isSolid = (_, k) => Number(Math.hypot((k % n) - n / 4, k / n - n / 2) < n / 10);
    return { f: noise(n, n, 9), solid: { data: new Int32Array(n * n).map(isSolid), shape: [n, n] }, steps };
  },
  plain(device, { f, solid }, [to]) {
    const spare = buffer(device, 9 * n * n);
    return WORKGROUPS.map((group) => {
      const step = perCell(device, "src solid dst!", latticeShader(), [n, n], group);
      return pingPong((src, dst) => step(src, solid, dst), steps, f, spare, to);
    });
  },
});
