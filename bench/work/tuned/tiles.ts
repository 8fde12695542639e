/** What the tuned baselines share: a thread that takes one vector of four cells in each of some rows. */
import { shader } from "../../plain.js";

export type Dispatch = (pass: GPUComputePassEncoder) => void;

export type Encode = (encoder: GPUCommandEncoder) => void;

/** Makes the candidates for some work, of which the fastest is timed. `args` has a buffer for each array. */
export type Baselines<Args> = (device: GPUDevice, args: Args, outputs: readonly GPUBuffer[]) => Encode[];

export interface Tiling {
  readonly rows: number;
  readonly workgroup: readonly [across: number, down: number];
}

export function tilings(...rowCounts: number[]): Tiling[] {
  return rowCounts.flatMap((rows): Tiling[] => [
    { rows, workgroup: [64, 1] },
    { rows, workgroup: [32, 4] },
  ]);
}

/** One piece of code for each number from 0 to below `count`. */
export function repeated(count: number, code: (k: number) => string): string {
  return Array.from({ length: count }, (_, k) => code(k)).join("\n");
}

/**
 * A shader whose arrays are vectors. `body` sees `i`, its vector in a row of `nx` vectors; `west` and `east`, the vectors
 * beside it or else `i`; `j`, its first row of `ny`; and `k`, one of `nz`. `layers` is the number of values that `k` takes.
 */
export function perTile(
  device: GPUDevice,
  names: string,
  body: string,
  [nx, ny, nz = 1]: readonly number[],
  { rows, workgroup: [across, down] }: Tiling,
  functions: string = "",
  layers: number = nz,
): (...buffers: GPUBuffer[]) => Dispatch {
  const code = `${functions}
    @compute @workgroup_size(${across}, ${down}) fn main(@builtin(global_invocation_id) id: vec3u) {
      let nx = size.x; let ny = size.y; let nz = size.z;
      let i = i32(id.x); let j = ${rows} * i32(id.y); let k = i32(id.z);
      if i >= nx || j >= ny { return; }
      let west = max(i - 1, 0); let east = min(i + 1, nx - 1);
      ${body}
    }`;
  return shader(device, names, code, [nx / 4, ny, nz], [nx / 4 / across, ny / rows / down, layers], "vec4f");
}

/** Declares `w${name}` and `e${name}`: the cells west and east of those in `c${name}`. Cells past the edge repeat it. */
export function neighbours(name: string | number, row: string): string {
  return `let w${name} = vec4f(select(src[${row} + west].w, c${name}.x, i == 0), c${name}.xyz);
    let e${name} = vec4f(c${name}.yzw, select(src[${row} + east].x, c${name}.w, i == nx - 1));`;
}

/** Declares `row0`, `c0` and so on: the start and the vector of each row of the tile, and of one more at either end. */
export function rowsWithHalo(rows: number): string {
  return repeated(rows + 2, (r) => `let row${r} = clamp(j + ${r} - 1, 0, ny - 1) * nx; let c${r} = src[row${r} + i];`);
}
