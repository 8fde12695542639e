// Derives prelude/coefficients.stc: `node scripts/coefficients.js > prelude/coefficients.stc`.
// Each polynomial is a Taylor series, economised by Chebyshev polynomials for as long as its error bound allows.
import { abs, fixed, growth, lengthOf, ln10, ln2, pi, root, scaledErf } from "./fixed-point.js";

const BITS = 1400n;
const ONE = 1n << BITS;
const TERMS = 60;

const ratio = (top, bottom) => (BigInt(top) << BITS) / BigInt(bottom);
const times = (a, b) => (a * b) >> BITS;
const factorial = (n) => (n < 2 ? 1n : BigInt(n) * factorial(n - 1));
const series = (term) => Array.from({ length: TERMS }, (_, n) => term(n));
const alternating = (n) => (n % 2 ? -1 : 1);

/** p(a + b x). Coefficients run from the constant up. */
function composed(p, a, b) {
  return p.reduceRight((q, c) => [...q, 0n].map((_, n) => times(a, q[n] ?? 0n) + (n > 0 ? times(b, q[n - 1]) : c)), []);
}

const CHEBYSHEV = [[1n], [0n, 1n]];
while (CHEBYSHEV.length < TERMS)
  CHEBYSHEV.push([0n, ...CHEBYSHEV.at(-1)].map((c, n) => 2n * c - (CHEBYSHEV.at(-2)[n] ?? 0n)));

/** The shortest economisation of p that stays within 2^-accuracy of it from `low` to `high`. */
function economised(p, low, high, accuracy) {
  const [middle, half] = [(high + low) / 2n, (high - low) / 2n];
  let [q, allowed] = [composed(p, middle, half), ONE >> BigInt(accuracy)];
  for (;;) {
    const chebyshev = CHEBYSHEV[q.length - 1];
    const weight = q.at(-1) / chebyshev.at(-1);
    if ((allowed -= abs(weight)) < 0n) return composed(q, -ratio(middle, half), ratio(ONE, half));
    q = q.slice(0, -1).map((c, n) => c - weight * chebyshev[n]);
  }
}

function rounded(x, precision) {
  const drop = BigInt(lengthOf(x) - precision);
  return ((x + (1n << (drop - 1n))) >> drop) << drop;
}

function hex(x) {
  const length = lengthOf(x);
  const digits = (abs(x) >> BigInt(length - 53)).toString(16).slice(1).replace(/0+$/, "");
  return `${x < 0n ? "-" : ""}0x1${digits && "."}${digits}p${length - 1 - Number(BITS)}`;
}

/** Floats that add up to x, each as near as can be to what those before it leave. */
function pieces(x, count, precision) {
  return count === 0 ? [] : [rounded(x, precision), ...pieces(x - rounded(x, precision), count - 1, precision)];
}

function listed(items, perLine) {
  const lines = Array.from({ length: Math.ceil(items.length / perLine) }, (_, k) =>
    items.slice(k * perLine, (k + 1) * perLine),
  );
  return `(${lines.map((line) => line.join(", ")).join(",\n     ")})`;
}

function table(name, comment, floats) {
  const [single, double] = [24, 53].map((precision) =>
    listed(
      floats(precision).map((x) => hex(rounded(x, precision))),
      4,
    ),
  );
  return `# ${comment}\nconst ${name} = Float == Float32 ?\n    ${single} :\n    ${double}\n`;
}

const constant = (name, comment, x, count = 2) => table(name, comment, (precision) => pieces(x, count, precision));

/** `extra` is the bits of accuracy beyond those of the type. */
const polynomial = (name, comment, term, [low, high], extra) =>
  table(name, comment, (precision) => economised(series(term), ratio(low, 1000), ratio(high, 1000), precision + extra));

/** The binomial series about c = (9/8)³. */
function cubeRoot() {
  const terms = [ratio(9, 8)];
  for (let n = 1; n < TERMS; n++) terms.push((terms.at(-1) * BigInt(4 - 3 * n)) / BigInt(3 * n));
  return economised(composed(terms, -ONE, ratio(512, 729)), ONE, 2n * ONE, 17);
}

/** The polynomial through f at TERMS Chebyshev points from `low` to `high`, by Newton's divided differences. */
function interpolated(f, low, high) {
  const unit = (n) => fixed(Math.round(2 ** 20 * Math.cos((Math.PI * (n + 0.5)) / TERMS)) / 2 ** 20, BITS);
  const points = series((n) => (high + low) / 2n + times((high - low) / 2n, unit(n)));
  const differences = points.map(f);
  for (let order = 1; order < TERMS; order++)
    for (let n = TERMS - 1; n >= order; n--)
      differences[n] = ratio(differences[n] - differences[n - 1], points[n] - points[n - order]);
  return differences.reduceRight(
    (q, c, k) => [...q, 0n].map((it, n) => (n > 0 ? q[n - 1] : c) - times(points[k], it)),
    [],
  );
}

/** Its first `paired` coefficients get two floats each. */
function pairPolynomial(name, comment, p, [low, high], paired) {
  const short = (precision) => economised(p, ratio(low, 1000), ratio(high, 1000), precision + 5);
  const head = (precision) =>
    short(precision)
      .slice(0, paired)
      .flatMap((c) => pieces(c, 2, precision));
  const tail = (precision) => short(precision).slice(paired);
  return `${table(`${name}_HEAD`, `${comment}: its first coefficients, as pairs`, head)}\n${table(`${name}_TAIL`, "Its other coefficients", tail)}`;
}

const rootOfPi = root(pi(BITS) << BITS);
const erfTerm = (n) => ratio(2n * ONE * BigInt(alternating(n)), rootOfPi * factorial(n) * BigInt(2 * n + 1));

function scaledErfc(t) {
  const x = ratio(4n * (ONE + t), ONE - t);
  return times(ONE + 2n * x, growth(times(x, x), BITS) - scaledErf(x, BITS));
}

const twoOverPi = ratio(2n * ONE, pi(BITS));
const words = Array.from({ length: 40 }, (_, k) => BigInt.asUintN(32, twoOverPi >> (BITS - BigInt(32 * k - 32))));
const logTerm = (n) => ratio(1, BigInt(2 * n + 3) * 4n ** BigInt(n + 1));

process.stdout.write(
  [
    "# Generated by scripts/coefficients.js. Do not edit: these fix the bits of the elementary functions.",
    "# A constant is a sum of floats, largest first. A polynomial's coefficients run from the constant up.\n",
    constant("_LN2", "log(2)", ln2(BITS)),
    constant("_LOG2E", "1 / log(2)", ratio(ONE, ln2(BITS))),
    constant("_LOG10E", "1 / log(10)", ratio(ONE, ln10(BITS))),
    constant("_PI", "π", pi(BITS), 3),
    constant("_TWELFTH", "1 / 12", ratio(1, 12)),
    constant("_EIGHTIETH", "1 / 80", ratio(1, 80)),
    constant("_MINUS_SIXTH", "-1 / 6", ratio(-1, 6)),
    polynomial(
      "_EXP",
      "exp(r) = 1 + r + r²/2 + r³ p(r), for |r| ≤ 0.35",
      (n) => ratio(1, factorial(n + 3)),
      [-350, 350],
      2,
    ),
    polynomial("_LOG", "2atanh(t/2) = t + t³ p(t²), for t² ≤ 0.118", logTerm, [0, 118], 1),
    polynomial("_FINE_LOG", "2atanh(t/2) = t + t³/12 + t⁵/80 + t⁷ p(t²)", (n) => logTerm(n + 2), [0, 118], 6),
    polynomial(
      "_SIN",
      "sin(r) = r - r³/6 + r⁵ p(r²), for r² ≤ 0.63",
      (n) => ratio(alternating(n), factorial(2 * n + 5)),
      [0, 630],
      4,
    ),
    polynomial("_COS", "cos(r) = 1 - r²/2 + r⁴ p(r²)", (n) => ratio(alternating(n), factorial(2 * n + 4)), [0, 630], 4),
    polynomial(
      "_ATAN",
      "atan(t) = t + t³ p(t²), for t² ≤ 0.172",
      (n) => ratio(-alternating(n), 2 * n + 3),
      [0, 172],
      2,
    ),
    constant("_DEGREE", "π / 180", pi(BITS) / 180n),
    constant("_RADIAN", "180 / π", ratio(180n * ONE, pi(BITS))),
    pairPolynomial("_ERF", "erf(x) = x p(x²), for x² ≤ 0.25", series(erfTerm), [0, 250], 2),
    pairPolynomial(
      "_ERFC",
      "erfc(x) = exp(-x²) p(t) / (1 + 2x), for t = (x - 4) / (x + 4) from -0.78 to 0.75",
      interpolated(scaledErfc, ratio(-78, 100), ratio(75, 100)),
      [-780, 750],
      5,
    ),
    `# cbrt(m) = p(m) to 17 bits, for m from 1 to 2\nconst _CBRT =\n    ${listed(
      cubeRoot().map((x) => hex(rounded(x, 24))),
      6,
    )}\n`,
    "# The bits of 2/π, starting 64 places before the binary point",
    `const _TWO_OVER_PI =\n    ${listed(
      words.map((word) => `0x${word.toString(16).padStart(8, "0")}`),
      8,
    )}\n`,
  ].join("\n"),
);
