/** Single stencils. A tile loads each row once, and the residual computes each flux of its tile once. */
import { inOnePass } from "../../plain.js";
import { neighbours, perTile, repeated, rowsWithHalo, tilings, type Baselines } from "./tiles.js";

export function laplacian(n: number): Baselines<{ A: GPUBuffer }> {
  const row = (r: number): string =>
    `${neighbours(r, `row${r}`)} dst[row${r} + i] = w${r} + e${r} + c${r - 1} + c${r + 1} - 4.0 * c${r};`;
  return (device, { A }, [to]) =>
    tilings(2, 4, 8).map((tiling) => {
      const body = `${rowsWithHalo(tiling.rows)}\n${repeated(tiling.rows, (r) => row(r + 1))}`;
      return inOnePass([perTile(device, "src dst!", body, [n, n], tiling)(A, to)]);
    });
}

const FLUXES = ["f32", "vec4f"]
  .map(
    (type) => `fn flux_${type}(a: ${type}, b: ${type}, across: ${type}) -> ${type} {
      let slope = sqrt((b - a) * (b - a) + 0.0625 * across * across);
      return slope * slope * (b * b * b - a * a * a);
    }`,
  )
  .join("\n");

function residualTile(rows: number): string {
  const northFlux = (r: number): string =>
    `let north${r} = flux_vec4f(c${r}, c${r + 1}, e${r} - w${r} + e${r + 1} - w${r + 1});`;
  const row = (r: number): string => `{
    let rise = c${r + 1} - c${r - 1};
    let westward = flux_vec4f(w${r}, c${r}, w${r + 1} - w${r - 1} + rise);
    let last = flux_f32(c${r}.w, e${r}.w, rise.w + e${r + 1}.w - e${r - 1}.w);
    dst[row${r} + i] = vec4f(westward.yzw, last) - westward + north${r} - north${r - 1};
  }`;
  return [
    rowsWithHalo(rows),
    repeated(rows + 2, (r) => neighbours(r, `row${r}`)),
    repeated(rows + 1, northFlux),
    repeated(rows, (r) => row(r + 1)),
  ].join("\n");
}

export function residual(n: number): Baselines<{ H: GPUBuffer }> {
  return (device, { H }, [to]) =>
    tilings(2, 4, 8).map((tiling) =>
      inOnePass([perTile(device, "src dst!", residualTile(tiling.rows), [n, n], tiling, FLUXES)(H, to)]),
    );
}

/** The planes that a thread of the 7-point stencil walks through. */
const PLANES = 16;

function sevenPointTile(rows: number): string {
  const row = (r: number): string => `{
    let row = plane + ${r} * nx;
    ${neighbours(r, "row")}
    dst[row + i] = w${r} + e${r} + ${r > 0 ? `c${r - 1}` : "south"} + ${r < rows - 1 ? `c${r + 1}` : "north"}
      + below${r} + above${r} - 6.0 * c${r};
  }`;
  const load = (z: string, r: number): string => `src[(${z} * ny + j + ${r}) * nx + i]`;
  return `let first = ${PLANES} * k;
    ${repeated(rows, (r) => `var below${r} = ${load("max(first - 1, 0)", r)}; var c${r} = ${load("first", r)};`)}
    for (var z = first; z < first + ${PLANES}; z++) {
      let plane = (z * ny + j) * nx;
      let south = src[(z * ny + max(j - 1, 0)) * nx + i];
      let north = src[(z * ny + min(j + ${rows}, ny - 1)) * nx + i];
      ${repeated(rows, (r) => `let above${r} = ${load("min(z + 1, nz - 1)", r)};`)}
      ${repeated(rows, row)}
      ${repeated(rows, (r) => `below${r} = c${r}; c${r} = above${r};`)}
    }`;
}

export function sevenPoint(n: number): Baselines<{ A: GPUBuffer }> {
  return (device, { A }, [to]) =>
    tilings(1, 2, 4).map((tiling) =>
      inOnePass([perTile(device, "src dst!", sevenPointTile(tiling.rows), [n, n, n], tiling, "", n / PLANES)(A, to)]),
    );
}
