/** A kernel's arguments from `NAME=VALUE` words. */
import { readFileSync } from "node:fs";
import { didYouMean } from "../../diagnostics/diagnostic.js";
import { literalValue, toFloat } from "../../lower/values/literals.js";
import { canonicalName, fold, NUMBER_PATTERN } from "../../parser/tokens.js";
import { shapeOf, showShape, type HostArray } from "../../runtime/host/arguments.js";
import {
  encodeFloat16,
  isFloatType,
  roundTo,
  VALUES,
  valuesOf,
  type ScalarType,
} from "../../runtime/numerics/formats.js";
import { reasonOf, ToolError } from "../errors.js";
import { decodeNpy, type Npy } from "../arrays/npy.js";
import type { Argument, Arguments } from "./runners.js";
import type { ParameterSignature, Signature } from "./signature.js";

type OnNote = (note: string) => void;

const NUMBER = new RegExp(`^([-+]?)(?:(${NUMBER_PATTERN})|(inf(?:inity)?)|(nan))$`, "i");

function parseNumber(text: string): number | bigint | undefined {
  const [, sign, digits, infinite, nan] = NUMBER.exec(fold(text.trim())) ?? [];
  if (nan) return NaN;
  const value = infinite ? Infinity : digits ? literalValue(digits.toLowerCase()).value : undefined;
  return value !== undefined && sign === "-" ? (value === 0n ? -0 : -value) : value;
}

/** Whether an element of `type` holds this number unchanged. */
function holds(type: ScalarType, value: number | bigint): boolean {
  const number = Number(value);
  if (isFloatType(type))
    return roundTo(type, number) === number && (typeof value === "number" || BigInt(number) === value);
  return type === "Bool" ? number === 0 || number === 1 : (type === "Int32" ? number | 0 : number >>> 0) === number;
}

function convertArray(name: string, path: string, npy: Npy, type: ScalarType, onNote: OnNote): HostArray {
  const data = new VALUES[type](npy.shape.reduce((a, b) => a * b, 1));
  const rounds = isFloatType(type) && npy.dtype.startsWith("float");
  let changed = 0;
  npy.forEach((value, position) => {
    data[position] = rounds ? roundTo(type, Number(value)) : Number(value);
    if (rounds) changed += Number(data[position] !== value && value === value);
    else if (!holds(type, value)) {
      const message = `${path} holds ${npy.dtype}, \`${name}\` takes ${type}, and no ${type} equals its element ${value}`;
      throw new ToolError("fault", message, "convert the array first, with `astype` in NumPy");
    }
  });
  if (rounds && npy.dtype > type.toLowerCase()) {
    onNote(
      `${path} holds ${npy.dtype}, which is rounded to ${type} for \`${name}\` (${changed} of ${data.length} elements change)`,
    );
  }
  return { data: type === "Float16" ? encodeFloat16(data) : data, shape: npy.shape };
}

function fromFile({ name, type, rank }: ParameterSignature, path: string, onNote: OnNote): Argument {
  let npy: Npy;
  try {
    npy = decodeNpy(readFileSync(path));
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code !== undefined;
    const help =
      missing && rank === 0
        ? `\`${name}\` takes ${type === "Bool" ? "true or false" : "a number, with a point for decimals"}, or a .npy file`
        : undefined;
    throw new ToolError(missing ? "usage" : "fault", `cannot read ${path} for \`${name}\`: ${reasonOf(error)}`, help);
  }
  if (rank > 0) {
    shapeOf(name, npy, rank);
    return convertArray(name, path, npy, type, onNote);
  }
  if (npy.shape.length > 0)
    throw new ToolError("fault", `\`${name}\` is a scalar, and ${path} has shape ${showShape(npy.shape)}`);
  const [value] = valuesOf(convertArray(name, path, npy, type, onNote).data);
  return type === "Bool" ? value === 1 : value;
}

function parseValue(parameter: ParameterSignature, text: string, onNote: OnNote): Argument {
  const { name, type, rank } = parameter;
  if (text === "") throw new ToolError("usage", `\`${name}=\` has no value`, "write NAME=VALUE without spaces");
  const truth = /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined;
  const number = truth === undefined ? parseNumber(text) : Number(truth);
  if (number === undefined) return fromFile(parameter, text, onNote);
  if (rank > 0) throw new ToolError("usage", `\`${name}\` is an array, so it takes a .npy file and not ${text}`);
  if (isFloatType(type) && truth === undefined) return toFloat(type, number);
  if (!holds(type, number) || (truth !== undefined && type !== "Bool"))
    throw new ToolError("usage", `\`${name}\` is of type ${type}, which cannot hold ${text}`);
  return type === "Bool" ? Number(number) === 1 : Number(number);
}

export function parseArguments(
  { name: kernelName, parameters, sizeNames }: Signature,
  words: readonly string[],
  onNote: OnNote,
): Map<string, Argument> {
  const given = new Map<string, Argument>();
  const names = parameters.map(({ name }) => name);
  for (const word of words) {
    const split = word.indexOf("=");
    if (split < 1)
      throw new ToolError(
        "usage",
        `expected NAME=VALUE, found \`${word}\``,
        `the parameters are ${names.join(", ") || "none"}`,
      );
    const name = canonicalName(word.slice(0, split));
    const parameter = parameters.find((it) => it.name === name);
    if (!parameter) {
      const help = sizeNames.includes(name) ? "it is a size, which the arrays fix" : didYouMean(name, names);
      throw new ToolError(
        "usage",
        `\`${kernelName}\` has no parameter \`${name}\``,
        help ?? `the parameters are ${names.join(", ") || "none"}; a \`const\` is set with -D`,
      );
    }
    if (given.has(name)) throw new ToolError("usage", `\`${name}\` is given twice`);
    given.set(name, parseValue(parameter, word.slice(split + 1), onNote));
  }
  return given;
}

/** The parameters that are not given and have no default. */
export function missingParameters({ parameters }: Signature, given: Arguments): ParameterSignature[] {
  return parameters.filter(({ name, hasDefault }) => !given.has(name) && !hasDefault);
}

export function requireArguments(signature: Signature, given: Arguments): void {
  const missing = missingParameters(signature, given);
  if (missing.length === 0) return;
  const words = missing.map(({ name, rank }) => `${name}=${rank > 0 ? "FILE.npy" : "VALUE"}`);
  throw new ToolError(
    "usage",
    `\`${signature.name}\` is missing ${missing.map(({ name }) => `\`${name}\``).join(", ")}`,
    `add ${words.join(" ")}`,
  );
}
