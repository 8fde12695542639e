// Float32 arithmetic by numerics.md in exact integers, sharing nothing with the compiler. For finite, nonzero operands.

const UNIT = 149n;

/** x as a multiple of 2^-149. */
const scaled = (x) => BigInt(x * 2 ** 149);
const abs = (n) => (n < 0n ? -n : n);

/** top / bottom, rounded to 24 bits and then flushed. */
function rounded(top, bottom) {
  if (top === 0n) return 0;
  const [sign, n, d] = [top < 0n !== bottom < 0n ? -1 : 1, abs(top) << 700n, abs(bottom)];
  const drop = BigInt((n / d).toString(2).length - 24);
  const [digits, twiceRest] = [n / (d << drop), 2n * (n % (d << drop))];
  const nearest = twiceRest > d << drop || (twiceRest === d << drop && digits % 2n === 1n) ? digits + 1n : digits;
  const value = Number(nearest << drop) / Number(1n << 700n);
  return sign * (value < 2 ** -126 ? 0 : value >= 2 ** 128 ? Infinity : value);
}

function root(n) {
  let x = 1n << BigInt(n.toString(2).length);
  for (let next = (x + n / x) / 2n; next < x; next = (x + n / x) / 2n) x = next;
  return x;
}

const signedZero = (result, like) => (result === 0 && like < 0 ? -0 : result);

export const EXACT = {
  "a + c": (a, b, c) => rounded(scaled(a) + scaled(c), 1n << UNIT),
  "a - b": (a, b) => rounded(scaled(a) - scaled(b), 1n << UNIT),
  "a * b": (a, b) => rounded(scaled(a) * scaled(b), 1n << (2n * UNIT)),
  "a / b": (a, b) => rounded(scaled(a), scaled(b)),
  "fma(a, b, c)": (a, b, c) => rounded(scaled(a) * scaled(b) + (scaled(c) << UNIT), 1n << (2n * UNIT)),
  "sqrt(abs(c))": (a, b, c) => {
    const n = abs(scaled(c)) << 251n;
    return rounded(2n * root(n) + BigInt(root(n) ** 2n !== n), 1n << 201n);
  },
  "a % b": (a, b) => signedZero(rounded(scaled(a) % scaled(b), 1n << UNIT), a),
  "a ÷ b": (a, b) => signedZero(rounded(scaled(a) / scaled(b), 1n), a * b),
  "fld(a, b)": (a, b) => rounded(scaled(a) / scaled(b) - BigInt(a * b < 0 && scaled(a) % scaled(b) !== 0n), 1n),
};
