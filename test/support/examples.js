// Inputs for the examples. The tests check known answers on them, and scripts/pictures.js draws them.

/** An array from a function of indices that count from 1. */
export function field(shape, f, Elements = Float32Array) {
  const data = new Elements(shape.reduce((a, b) => a * b, 1));
  const index = shape.map(() => 1);
  for (let k = 0; k < data.length; k++) {
    data[k] = f(...index);
    for (let axis = 0; axis < shape.length && ++index[axis] > shape[axis]; axis++) index[axis] = 1;
  }
  return { data, shape };
}

/** Halfar's dome for ∂H/∂t = ∇·(H⁵|∇H|²∇H): of height and radius 1 at the time `HALFAR_START`, on a square 3 wide. */
export const HALFAR_START = (7 / 4) ** 3 / 18;

export function halfarDome(n, time) {
  const age = time / HALFAR_START;
  const radius = (i, j) => (3 * Math.hypot(i - (n + 1) / 2, j - (n + 1) / 2)) / n / age ** (1 / 18);
  return field([n, n], (i, j) => age ** (-1 / 9) * Math.max(0, 1 - radius(i, j) ** (4 / 3)) ** (3 / 7));
}

export const codes = (text) => ({
  data: Int32Array.from(text, (character) => character.codePointAt(0)),
  shape: [text.length],
});
