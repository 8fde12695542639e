/** Floats as decimal text. Digits are exact and ties go to even, as in Julia and in C. JavaScript's own go up. */
import { f16 } from "../numerics/floats.js";
import type { FloatType } from "../numerics/formats.js";

/** The whole number nearest to `size` × 10^`power`. */
export function scaledDigits(size: number, power: number): string {
  let numerator = 10n ** BigInt(Math.max(power, 0));
  let denominator = 10n ** BigInt(Math.max(-power, 0));
  let whole = size;
  for (; !Number.isInteger(whole); whole *= 2) denominator *= 2n;
  numerator *= BigInt(whole);
  const below = numerator / denominator;
  const twiceRest = 2n * (numerator % denominator);
  return String(twiceRest > denominator || (twiceRest === denominator && below % 2n === 1n) ? below + 1n : below);
}

/** The first `count` significant digits, and the power of ten of the first. */
export function significantDigits(size: number, count: number): [digits: string, power: number] {
  if (size === 0) return ["0".repeat(count), 0];
  for (let power = Math.floor(Math.log10(size)) - 1; ; power++) {
    const digits = scaledDigits(size, count - 1 - power);
    if (digits.length === count) return [digits, power];
  }
}

/** Digits with a point before the last `places` of them. */
export function withPoint(digits: string, places: number): string {
  if (places <= 0) return digits + "0".repeat(-places);
  const padded = digits.padStart(places + 1, "0");
  return `${padded.slice(0, -places)}.${padded.slice(-places)}`;
}

/** As Julia prints a float: the fewest digits that give it back, with an exponent below 10⁻⁴ and from 10⁶ up, or 10³ for a Float16. */
export function showFloat(value: number, type: FloatType): string {
  if (!Number.isFinite(value)) return String(value).replace("inity", "");
  const size = Math.abs(value);
  const round = type === "Float64" ? Number : type === "Float32" ? Math.fround : f16;
  let [digits, power] = significantDigits(size, 1);
  while (round(Number(`0.${digits}e${power + 1}`)) !== size)
    [digits, power] = significantDigits(size, digits.length + 1);
  const hasExponent = power < -4 || power > (type === "Float16" ? 2 : 5);
  const places = digits.length - 1 - (hasExponent ? 0 : power);
  const text = `${withPoint(digits, places)}${places > 0 ? "" : ".0"}${hasExponent ? `e${power}` : ""}`;
  return value < 0 || Object.is(value, -0) ? `-${text}` : text;
}
