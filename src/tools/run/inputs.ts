/** A kernel's arguments from `NAME=VALUE` words. */
import { existsSync } from "node:fs";
import { didYouMean } from "../../diagnostics/diagnostic.js";
import { literalValue, toFloat } from "../../lower/values/literals.js";
import { canonicalName, fold, NUMBER_PATTERN } from "../../parser/tokens.js";
import { shapeOf, showShape, type HostArray } from "../../runtime/host/arguments.js";
import { isFloatType, valuesOf } from "../../runtime/numerics/formats.js";
import { convertArray, holds } from "../arrays/convert.js";
import type { Coordinate, FileArray } from "../arrays/file-array.js";
import { dtypeFor } from "../arrays/npy.js";
import { splitName, withArray } from "../arrays/open.js";
import { ToolError } from "../errors.js";
import { arrayInFile } from "./in-file.js";
import type { Argument, Arguments } from "./runners.js";
import type { ParameterSignature, Signature } from "./signature.js";

type OnNote = (note: string) => void;

/** The coordinates that the files of array arguments had. */
const COORDINATES = new WeakMap<HostArray, readonly Coordinate[]>();

const NUMBER = new RegExp(`^([-+]?)(?:(${NUMBER_PATTERN})|(inf(?:inity)?)|(nan))$`, "i");

function parseNumber(text: string): number | bigint | undefined {
  const [, sign, digits, infinite, nan] = NUMBER.exec(fold(text.trim())) ?? [];
  if (nan) return NaN;
  const value = infinite ? Infinity : digits ? literalValue(digits.toLowerCase()).value : undefined;
  return value !== undefined && sign === "-" ? (value === 0n ? -0 : -value) : value;
}

async function argumentFrom(
  array: FileArray,
  { name, type, rank }: ParameterSignature,
  path: string,
  onNote: OnNote,
): Promise<Argument> {
  if (rank > 0) shapeOf(name, array, rank);
  else if (array.shape.length > 0)
    throw new ToolError("fault", `\`${name}\` is a scalar, and ${path} has shape ${showShape(array.shape)}`);
  for (const note of array.notes ?? []) onNote(`${path}: ${note}`);
  const converted = await convertArray(array, { name, type, path }, onNote);
  if (rank > 0) {
    COORDINATES.set(converted, (await array.coordinates?.()) ?? []);
    return converted;
  }
  const [value] = valuesOf(converted.data);
  return type === "Bool" ? value === 1 : value;
}

async function fromFile(parameter: ParameterSignature, text: string, onNote: OnNote): Promise<Argument> {
  const { name, type, rank } = parameter;
  const use = (array: FileArray): Promise<Argument> => argumentFrom(array, parameter, text, onNote);
  try {
    return await withArray(text, { rank, dtype: dtypeFor(type) }, use, `${text} for \`${name}\``);
  } catch (error) {
    if (!(error instanceof ToolError) || rank > 0 || existsSync(splitName(text).path)) throw error;
    const scalar = type === "Bool" ? "true or false" : "a number, with a point for decimals";
    throw new ToolError(error.kind, error.message, `\`${name}\` takes ${scalar}, or a .npy file`);
  }
}

async function parseValue(parameter: ParameterSignature, text: string, onNote: OnNote): Promise<Argument> {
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

/** With `leavesInFiles`, a large array may be read only when its `data` is first used. */
export async function parseArguments(
  { name: kernelName, parameters, sizeNames }: Signature,
  words: readonly string[],
  onNote: OnNote,
  leavesInFiles: boolean = false,
): Promise<Map<string, Argument>> {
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
    const text = word.slice(split + 1);
    given.set(name, (leavesInFiles && arrayInFile(parameter, text)) || (await parseValue(parameter, text, onNote)));
  }
  return given;
}

/** The coordinates in the files that `parseArguments` read these arguments from, in the arguments' order. */
export function coordinatesOf(given: Arguments): Coordinate[] {
  return [...given.values()].flatMap((value) => (typeof value === "object" && COORDINATES.get(value)) || []);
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
