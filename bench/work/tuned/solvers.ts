/** Time loops. Each step takes as many passes as in the plain baseline. */
import { buffer, inOnePass, pingPong } from "../../plain.js";
import { neighbours, perTile, repeated, rowsWithHalo, tilings, type Baselines, type Encode } from "./tiles.js";

export function heat(n: number): Baselines<{ T: GPUBuffer; steps: number }> {
  const row = (r: number): string => `${neighbours(r, `row${r}`)}
    dst[row${r} + i] = select(c${r} + 0.2 * (w${r} + e${r} + c${r - 1} + c${r + 1} - 4.0 * c${r}), c${r},
      edge | vec4(j + ${r} == 1 || j + ${r} == ny));`;
  return (device, { T, steps }, [to]) => {
    const spare = buffer(device, n * n);
    return tilings(2, 4, 8).map((tiling) => {
      const body = `let edge = vec4(i == 0, false, false, i == nx - 1);
        ${rowsWithHalo(tiling.rows)}
        ${repeated(tiling.rows, (r) => row(r + 1))}`;
      return pingPong(perTile(device, "src dst!", body, [n, n], tiling), steps, T, spare, to);
    });
  };
}

/** Rows of `Vx` and `Wx` are one longer and one shorter than the others, so those arrays cannot be vectors. */
const fourOf = (array: string, at: string): string =>
  `vec4f(${[0, 1, 2, 3].map((lane) => `${array}[${at} + ${lane}]`).join(", ")})`;

/** A row of `sxy` has one more vector than the others, and the array one more row. Its edges stay 0. */
function stressTile(rows: number): string {
  const row = (r: number): string => `{
    let y = j + ${r}; let at = y * nx + i; let x = 4 * at + y;
    let vx = ${fourOf("Vx", "x")}; let north = Vy[at + nx];
    let viscosity = eta[at]; let pair = viscosity + vec4f(eta[y * nx + west].w, viscosity.xyz);
    let ex = (vec4f(vx.yzw, Vx[x + 4]) - vx) * cells; let ey = (north - vy) * cells;
    let p = P[at] - 2.0 * h * viscosity * (ex + ey);
    P[at] = p;
    sxx[at] = 2.0 * viscosity * (ex - (ex + ey) / 3.0) - p;
    syy[at] = 2.0 * viscosity * (ey - (ex + ey) / 3.0) - p;
    let shear = 0.25 * (pair + pairSouth) * (vx - vxSouth + vy - vec4f(Vy[y * nx + west].w, vy.xyz)) * cells;
    sxy[at + y] = select(shear, vec4f(), vec4(i == 0, false, false, false) | vec4(y == 0));
    vy = north; vxSouth = vx; pairSouth = pair;
  }`;
  return `let cells = f32(4 * nx); let h = 1.0 / cells; let south = max(j - 1, 0);
    let etaSouth = eta[south * nx + i];
    var pairSouth = etaSouth + vec4f(eta[south * nx + west].w, etaSouth.xyz);
    var vxSouth = ${fourOf("Vx", "4 * (south * nx + i) + south")};
    var vy = Vy[j * nx + i];
    ${repeated(rows, row)}`;
}

function velocityTile(rows: number): string {
  const lane = (k: number): string => `if ${k > 0 ? "true" : "i > 0"} {
    let w = damping * Wx[4 * at - y + ${k} - 1] + force[${k}];
    Wx[4 * at - y + ${k} - 1] = w; Vx[4 * at + y + ${k}] += dt * w;
  }`;
  const row = (r: number): string => `{
    let y = j + ${r}; let at = y * nx + i;
    let xx = sxx[at]; let yy = syy[at]; let weight = rho[at]; let north = sxy[at + y + nx + 1];
    let force = (xx - vec4f(sxx[y * nx + west].w, xx.xyz) + north - shear) * cells;
    ${repeated(4, lane)}
    if y > 0 {
      let w = damping * Wy[at - nx] + (yy - yySouth + vec4f(shear.yzw, sxy[at + y + 1].x) - shear) * cells
        - 0.5 * (weight + weightSouth);
      Wy[at - nx] = w; Vy[at] += dt * w;
    }
    shear = north; yySouth = yy; weightSouth = weight;
  }`;
  return `let cells = f32(4 * nx); let h = 1.0 / cells; let damping = 1.0 - 4.0 * h; let dt = h * h / 12.0;
    let south = max(j - 1, 0) * nx + i;
    var yySouth = syy[south]; var weightSouth = rho[south]; var shear = sxy[j * nx + i + j];
    ${repeated(rows, row)}`;
}

type StokesArgs = Record<"P" | "Vx" | "Vy" | "Wx" | "Wy" | "ρg" | "η", GPUBuffer> & { steps: number };

export function stokes(n: number): Baselines<StokesArgs> {
  return (device, args, state) => {
    const [P, Vx, Vy, Wx, Wy] = state;
    const [sxx, syy, sxy] = [n * n, n * n, (n + 4) * (n + 1)].map((count) => buffer(device, count));
    return tilings(1, 2, 4).map((tiling): Encode => {
      const stresses = perTile(device, "Vx:f32 Vy eta P! sxx! syy! sxy!", stressTile(tiling.rows), [n, n], tiling);
      const velocities = perTile(
        device,
        "sxx syy sxy rho Wx!:f32 Wy! Vx!:f32 Vy!",
        velocityTile(tiling.rows),
        [n, n],
        tiling,
      );
      const step = [stresses(Vx, Vy, args.η, P, sxx, syy, sxy), velocities(sxx, syy, sxy, args.ρg, Wx, Wy, Vx, Vy)];
      const all = inOnePass(Array(args.steps).fill(step).flat());
      return (encoder) => {
        [args.P, args.Vx, args.Vy, args.Wx, args.Wy].forEach((from, k) =>
          encoder.copyBufferToBuffer(from, 0, state[k], 0, from.size),
        );
        all(encoder);
      };
    });
  };
}

const CX = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const CY = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const WEIGHTS = [16, 4, 4, 4, 4, 1, 1, 1, 1].map((weight) => weight / 36);
const OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6];

/** Only a vector beside a wall loads the populations that bounce back. */
function latticeTile(rows: number): string {
  const each = (code: (q: number) => string): string => repeated(9, code);
  const signed = (sign: number, term: string | number): string =>
    sign === 0 ? "" : ` ${sign > 0 ? "+" : "-"} ${term}`;
  const pulled = (array: string, plane: string, q: number): string => {
    const row = `${plane} + starts[${CY[q] + 1}]`;
    const own = `${array}[${row} + i]`;
    if (CX[q] === 0) return own;
    return CX[q] > 0 ? `vec4(${array}[${row} + before].w, ${own}.xyz)` : `vec4(${own}.yzw, ${array}[${row} + after].x)`;
  };
  const row = (r: number): string => `{
    let y = j + ${r}; let at = y * nx + i;
    let starts = array(select(y + 1, 0, y == ny - 1) * nx, y * nx, select(y - 1, ny - 1, y == 0) * nx);
    ${each((q) => `var f${q} = ${pulled("src", `${q} * plane`, q)}; let wall${q} = ${pulled("solid", "0", q)} > vec4(0);`)}
    if any(${CX.map((_, q) => `wall${q}`).join(" | ")}) {
      ${each((q) => `f${q} = select(f${q}, src[${OPPOSITE[q]} * plane + at], wall${q});`)}
    }
    let rho = vec4f() ${each((q) => `+ f${q}`)};
    let u = (vec4f() ${each((q) => signed(CX[q], `f${q}`))}) / rho;
    let v = (vec4f() ${each((q) => signed(CY[q], `f${q}`))}) / rho;
    let rest = 1.0 - 1.5 * (u * u + v * v);
    ${each((q) => `let cu${q} = 3.0 * (vec4f() ${signed(CX[q], "u")} ${signed(CY[q], "v")});`)}
    ${each((q) => `dst[${q} * plane + at] = f${q} + 1.25 * (${WEIGHTS[q]} * rho * (rest + cu${q} + 0.5 * cu${q} * cu${q}) - f${q}) ${signed(CX[q], 3e-5 * WEIGHTS[q])};`)}
  }`;
  return `let plane = nx * ny; let before = select(west, nx - 1, i == 0); let after = select(east, 0, i == nx - 1);
    ${repeated(rows, row)}`;
}

export function lattice(n: number): Baselines<{ f: GPUBuffer; solid: GPUBuffer; steps: number }> {
  return (device, { f, solid, steps }, [to]) => {
    const spare = buffer(device, 9 * n * n);
    return tilings(1, 2).map((tiling) => {
      const step = perTile(device, "src solid:vec4i dst!", latticeTile(tiling.rows), [n, n], tiling);
      return pingPong((src: GPUBuffer, dst: GPUBuffer) => step(src, solid, dst), steps, f, spare, to);
    });
  };
}
