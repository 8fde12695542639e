/** The matrix product, with a tile of totals in each thread's registers. */
import { inOnePass, shader } from "../../plain.js";
import { repeated, type Baselines } from "./tiles.js";

/** A thread has `vectors` vectors of four rows, in each of `columns` columns. */
interface Totals {
  readonly vectors: number;
  readonly columns: number;
}

/** A workgroup's rows and columns, and the terms that it loads at once. */
const BLOCK = 64;
const DEPTH = 16;

function eachTotal({ vectors, columns }: Totals, code: (v: number, c: number) => string): string {
  return repeated(columns, (c) => repeated(vectors, (v) => code(v, c)));
}

/** Adds four terms to each total. `a` is a vector of rows for one term, and `b` a vector of terms for one column. */
function fourTerms(totals: Totals, a: (v: number, term: number) => string, b: (c: number) => string): string {
  const term = (t: number): string => `{
    ${repeated(totals.vectors, (v) => `let a${v} = ${a(v, t)};`)}
    ${eachTotal(totals, (v, c) => `total${v}_${c} = fma(a${v}, vec4f(b${c}[${t}]), total${v}_${c});`)}
  }`;
  return `${repeated(totals.columns, (c) => `let b${c} = ${b(c)};`)}\n${repeated(4, term)}`;
}

/** Each workgroup computes a block of C. With `isStaged`, its blocks of A and B go through workgroup memory. */
function productShader(totals: Totals, isStaged: boolean): string {
  const across = BLOCK / 4 / totals.vectors;
  const down = BLOCK / totals.columns;
  const words = (BLOCK * DEPTH) / 4;
  const direct = `for (var p = 0; p < n; p++) {
    ${fourTerms(
      totals,
      (v, t) => `A[(4 * p + ${t}) * n + left + x + ${v * across}]`,
      (c) => `B[(top + y + ${c * down}) * n + p]`,
    )}
  }`;
  const staged = `for (var start = 0; start < n; start += ${DEPTH / 4}) {
    for (var t = y * ${across} + x; t < ${words}; t += ${across * down}) {
      blockA[t] = A[(4 * start + t / ${BLOCK / 4}) * n + left + t % ${BLOCK / 4}];
      blockB[t] = B[(top + t / ${DEPTH / 4}) * n + start + t % ${DEPTH / 4}];
    }
    workgroupBarrier();
    for (var p = 0; p < ${DEPTH / 4}; p++) {
      ${fourTerms(
        totals,
        (v, t) => `blockA[(4 * p + ${t}) * ${BLOCK / 4} + x + ${v * across}]`,
        (c) => `blockB[(y + ${c * down}) * ${DEPTH / 4} + p]`,
      )}
    }
    workgroupBarrier();
  }`;
  return `var<workgroup> blockA: array<vec4f, ${words}>; var<workgroup> blockB: array<vec4f, ${words}>;
    @compute @workgroup_size(${across}, ${down})
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
      let n = size.x; let x = i32(local.x); let y = i32(local.y);
      let left = i32(group.x) * ${BLOCK / 4}; let top = i32(group.y) * ${BLOCK};
      ${eachTotal(totals, (v, c) => `var total${v}_${c} = vec4f();`)}
      ${isStaged ? staged : direct}
      ${eachTotal(totals, (v, c) => `C[(top + y + ${c * down}) * n + left + x + ${v * across}] = total${v}_${c};`)}
    }`;
}

const TOTALS: readonly Totals[] = [
  { vectors: 1, columns: 4 },
  { vectors: 1, columns: 8 },
  { vectors: 2, columns: 8 },
];

export function matrixProduct(n: number): Baselines<{ A: GPUBuffer; B: GPUBuffer }> {
  return (device, { A, B }, [C]) =>
    TOTALS.flatMap((totals) =>
      [true, false].map((isStaged) => {
        const code = productShader(totals, isStaged);
        return inOnePass([shader(device, "A B C!", code, [n / 4], [n / BLOCK, n / BLOCK], "vec4f")(A, B, C)]);
      }),
    );
}
