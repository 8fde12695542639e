/** The text of a printed value. codegen/c/library/printing.c gives the same in C. */
import { isFloatType, valuesOf, type ScalarType } from "../numerics/formats.js";
import type { HostArray } from "./arguments.js";
import { scaledDigits, showFloat, significantDigits, withPoint } from "./decimal.js";

/** A larger array is printed as its type and size alone. */
export const MOST_PRINTED = 1000;

/** The flags, width, precision and letter of a conversion of `@printf`. */
export const CONVERSION = /%([-+ 0]*)(\d{0,3})(?:\.(\d{0,3}))?([diuxXofFeEgGs])/;

/** `style` is Julia's `print`, its `show`, or the form of an element in an array whose type has been printed. */
export function showScalar(type: ScalarType, value: number, style: "print" | "show" | "element"): string {
  if (type === "Bool") return String(style === "element" ? value : value !== 0);
  if (type === "UInt32" && style !== "print") return `0x${value.toString(16).padStart(8, "0")}`;
  if (!isFloatType(type)) return String(value);
  const text = showFloat(value, type);
  if (style === "print" || type === "Float64") return text;
  if (!Number.isFinite(value)) return style === "show" ? text + type.slice(-2) : text;
  if (type === "Float16") return style === "show" ? `Float16(${text})` : text;
  return text.includes("e") ? text.replace("e", "f") : style === "show" ? `${text}f0` : text;
}

/** As a Julia literal: spaces along a row, and as many semicolons as the number of any other axis that advances. */
export function showElements(type: ScalarType, { data, shape }: HostArray): string {
  const rank = shape.length;
  const kind = rank === 1 ? `Vector{${type}}` : rank === 2 ? `Matrix{${type}}` : `Array{${type}, ${rank}}`;
  if (shape.reduce((a, b) => a * b) > MOST_PRINTED) return `${shape.join("×")}${rank === 1 ? "-element" : ""} ${kind}`;
  if (data.length === 0) return rank === 1 ? `${type}[]` : `${kind}(undef, ${shape.join(", ")})`;
  const [rows, columns = 1, planes = 1] = shape;
  const values = valuesOf(data);
  let text = type === "Float64" || type === "Int32" ? "[" : `${type}[`;
  for (let k = 0; k < values.length; k++) {
    const inPlane = k % (rows * columns);
    if (k > 0 && rank === 1) text += ", ";
    else if (inPlane > 0) text += inPlane % columns > 0 ? " " : "; ";
    else if (k > 0) text += k % (rows * columns * planes) > 0 ? ";;; " : ";;;; ";
    text += showScalar(
      type,
      values[k - inPlane + Math.floor(inPlane / columns) + rows * (inPlane % columns)],
      "element",
    );
  }
  return `${text}${rank > 1 && shape[rank - 1] === 1 ? ";".repeat(rank) : ""}]`;
}

/** The digits that C's `%f`, `%e` or `%g` gives. */
export function floatConversion(size: number, letter: string, precision: number): string {
  if (letter === "f") return withPoint(scaledDigits(size, precision), precision);
  const count = letter === "e" ? precision + 1 : Math.max(precision, 1);
  const [digits, power] = significantDigits(size, count);
  const hasExponent = letter === "e" || power < -4 || power >= count;
  const text = withPoint(digits, count - 1 - (hasExponent ? 0 : power));
  const exponent = hasExponent ? `e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}` : "";
  return (letter === "g" && text.includes(".") ? text.replace(/\.?0*$/, "") : text) + exponent;
}

/** Text under a `%s` conversion. */
export function paddedText(conversion: string, text: string): string {
  const [, flags, width, precision] = CONVERSION.exec(conversion) as string[];
  const shown = [...text].slice(0, precision === undefined ? undefined : Number(precision));
  const spaces = " ".repeat(Math.max(0, Number(width) - shown.length));
  return flags.includes("-") ? shown.join("") + spaces : spaces + shown.join("");
}

/** A number under any other conversion. As in Julia, `%d` rounds a float, and a negative number keeps its sign under `%x`. */
export function convertedNumber(conversion: string, type: ScalarType, value: number): string {
  const [, flags, width, precision, given] = CONVERSION.exec(conversion) as string[];
  const letter = given.toLowerCase();
  const size = Math.abs(value);
  const takesFloat = "feg".includes(letter);
  const isWhole = !takesFloat && !isFloatType(type);
  const sign = value < 0 || Object.is(value, -0) ? "-" : flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";
  let digits = Number.isNaN(size) ? "NaN" : "Inf";
  if (Number.isFinite(size)) {
    if (isWhole)
      digits = size.toString(letter === "x" ? 16 : letter === "o" ? 8 : 10).padStart(Number(precision ?? 0), "0");
    else digits = takesFloat ? floatConversion(size, letter, Number(precision ?? 6)) : scaledDigits(size, 0);
    if (given !== letter) digits = digits.toUpperCase();
  }
  if (flags.includes("-")) return (sign + digits).padEnd(Number(width));
  const padsWithZeros = flags.includes("0") && Number.isFinite(size) && !(isWhole && precision !== undefined);
  return (sign + digits.padStart(padsWithZeros ? Number(width) - sign.length : 0, "0")).padStart(Number(width));
}

/** `format` is "print", "show", or a conversion. A scalar has the shape []. */
export function formattedValue(format: string, type: ScalarType, value: HostArray): string {
  const isPlain = format === "print" || format === "show";
  if (!isPlain && !format.endsWith("s")) return convertedNumber(format, type, valuesOf(value.data)[0]);
  const text =
    value.shape.length > 0
      ? showElements(type, value)
      : showScalar(type, valuesOf(value.data)[0], isPlain ? format : "print");
  return isPlain ? text : paddedText(format, text);
}
