// Seeded operands that are rich in ties, cancellation, overflow and underflow.
import { randomSource } from "../../src/tools/run/samples.js";
import { roundTo } from "../../src/runtime/numerics/formats.js";
import { FORMATS, twoTo } from "./exact.js";

export function hardOperands(type, count) {
  const { precision, least, greatest } = FORMATS[type];
  const random = randomSource(precision);
  const between = (low, high) => low + Math.floor(random() * (high - low + 1));
  const pick = (...choices) => choices[between(0, choices.length - 1)];
  const fit = (x) => roundTo(type, x);
  const power = (n) => twoTo(Math.max(-1074, Math.min(1023, n)));
  const unit = power(1 - precision);
  const cut = (x, bits) => Math.floor(x * power(bits)) / power(bits);
  const dense = () => 1 + random() + random() / 2 ** 32;
  // Few bits make exact results and ties, and long runs of ones make long carries.
  const digits = (kind = between(0, 5)) =>
    kind < 2
      ? dense()
      : kind < 4
        ? cut(dense(), between(0, precision - 1))
        : kind < 5
          ? 2 - power(-between(0, precision - 1))
          : 1 + unit * between(0, 3);
  const at = (exponent) => fit(pick(1, -1) * digits() * power(exponent));
  const anywhere = () => between(least - precision, greatest);
  const nudged = (x) => fit(x * (1 + between(-2, 2) * unit));
  const special = () =>
    pick(1, -1) * pick(0, 1, 0.5, Infinity, NaN, power(least), fit(power(least) * unit), (2 - unit) * power(greatest));
  const short = (bits) => fit(pick(1, -1) * (cut(dense(), bits - 1) + power(-bits)));

  const kinds = [
    () => [at(anywhere()), at(anywhere()), at(anywhere())],
    () => [at(between(-3, 3)), at(between(-3, 3)), at(between(-6, 6))],
    () => [at(between(-2, Math.min(greatest, precision + 12))), special(), special()],
    () => [0, 0, 0].map(() => (random() < 0.7 ? special() : at(anywhere()))),
    // Sums that cancel, and sums whose smaller term lies about the last place of the larger.
    (a = at(anywhere())) => [a, nudged(a), nudged(-a)],
    (e = anywhere()) => [at(e), at(e - between(0, precision + 3)), at(e - precision + between(-2, 2))],
    // Products and quotients at either end of the range.
    (e = between(least, 0), end = between(least - precision - 1, least + 1)) => [
      at(e),
      at(pick(end - e, e - end)),
      at(end),
    ],
    (e = between(0, greatest)) => [at(e), at(pick(1, -1) * (greatest - e - between(-1, 1))), at(greatest)],
    (a = at(least >> 1)) => [a, nudged(power(least) / a), pick(0, -0, at(least))],
    // Products that are ties, with an addend that breaks them; fused sums that cancel.
    (bits = between(1, precision - 1)) => [
      short(bits),
      short(precision - bits),
      pick(0, at(-between(precision, 3 * precision))),
    ],
    (a = at(between(least >> 1, 3)), b = at(between(least >> 1, 3))) => [a, b, nudged(-a * b)],
    // Quotients and roots that are nearly exact or nearly ties.
    (b = at(between(-3, 3)), q = at(0)) => [nudged(b * q + (pick(0, 1) * b * unit) / 2), b, q],
    (r = at(between(least >> 1, 6))) => [nudged(r * r * pick(1, 1 + unit)), r, r],
    // Ties of the narrower types, and of integers.
    (bits = pick(11, 24), e = pick(between(-26, 16), between(-128, -124), 127)) => [
      nudged(short(bits) * power(e)),
      at(0),
      at(0),
    ],
    () => [nudged(pick(1, -1) * (Math.floor(dense() * power(between(-1, 32))) + pick(0, 0.5))), at(1), at(1)],
  ];
  const [a, b, c] = [0, 1, 2].map(() => new Float64Array(count));
  for (let k = 0; k < count; k++) [a[k], b[k], c[k]] = kinds[k % kinds.length]().map(fit);
  const integer = () =>
    pick(1, -1) * Math.floor(cut(dense(), pick(11, 24, 31)) * power(between(0, 31))) + pick(0, 0, 1, -1);
  return { a, b, c, n: new Int32Array(count).map(integer) };
}

/** A kernel with one output for each expression of the operands `a`, `b`, `c` and `n`. */
export function elementwiseKernel(expressions) {
  const outputs = expressions.map((_, k) => `y${k}`);
  return `${expressions.map((code, k) => `f${k}(a, b, c, n) = ${code}`).join("\n")}
    @kernel function k(a::Float[m], b::Float[m], c::Float[m], n::Int32[m])
      ${outputs.map((name, k) => `${name} = f${k}.(a, b, c, n)`).join("\n")}
      return ${outputs.join(", ")}
    end`;
}
