// The seeds of the random programs, and arguments for them.
import { elementsOf } from "../../src/runtime/numerics/formats.js";
import { drawElement, randomSource } from "../../src/tools/run/samples.js";

const SHAPES = [
  [13, 11],
  [1, 1],
  [2, 9],
  [19, 3],
  [7, 1],
  [12, 10],
  [16, 12],
  [3, 2],
  [0, 4],
];

export function argumentsFor(seed, call, Float, given) {
  const random = randomSource(1000 * seed + call);
  const shape = given ?? SHAPES[call < 2 ? 6 * call : Math.floor(random() * SHAPES.length)];
  const array = (type, sizes) => {
    const drawn = Array.from({ length: sizes.reduce((a, b) => a * b) }, () => drawElement(random, type, call % 4));
    return { data: elementsOf(type, drawn), shape: sizes };
  };
  const [A, B, K, M] = [Float, Float, "Int32", "Bool"].map((type) => array(type, shape));
  return { A, B, K, M, v: array(Float, [shape[0]]), s: random() - 0.3, n: Math.floor(5 * random()) };
}

/** `SEEDS=100-400 npx vitest run random` searches further. */
const [first, last] = (process.env.SEEDS ?? "1-8").split("-").map(Number);
export const SEEDS = Array.from({ length: last - first + 1 }, (_, k) => first + k);
