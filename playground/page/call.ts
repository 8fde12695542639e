/** A kernel's arguments, from what the visitor has typed and what its manifest says. */
import { refuse } from "../../src/diagnostics/diagnostic.js";
import { shortestFloat } from "../../src/ir/print.js";
import { canonicalName, NAME } from "../../src/parser/tokens.js";
import { numberArgument, showShape } from "../../src/runtime/host/arguments.js";
import { isFloatType, type ScalarType } from "../../src/runtime/numerics/formats.js";
import { HostValues } from "../../src/runtime/host/host-values.js";
import type { KernelSpec } from "../../src/runtime/host/manifest.js";
import * as operations from "../../src/runtime/numerics/operations.js";
import type { Formula, NamedScalar } from "../protocol.js";

/** The text of each control that was set, by the name of its size or parameter. */
export type Settings = Readonly<Record<string, string>>;

export interface Field {
  readonly kind: "size" | "scalar" | "array";
  readonly name: string;
  readonly type: ScalarType;
  readonly text: string;
  /** What is wrong with `text`. */
  readonly problem?: string;
}

export interface Call {
  readonly fields: readonly Field[];
  readonly scalars: ReadonlyMap<string, number | boolean>;
  readonly formulas: readonly Formula[];
  /** The parameters that have an output of their name, type and shape, which Play feeds back. */
  readonly carried: readonly string[];
  /** The shapes of all arrays that the kernel may make. */
  readonly shapes: readonly (readonly number[])[];
}

/** Elements in any one array. More could take the whole tab down. */
const LARGEST_ARRAY = 2048 ** 2;

/** The size along each axis at first, by the highest rank among the arguments. */
const FIRST_SIZES = [256, 96, 32, 12];

const FIRST_FORMULA = "exp(-30((x - 0.5)^2 + (y - 0.5)^2))";

export function showScalar(type: ScalarType, value: number | boolean): string {
  if (type === "Bool") return String(Boolean(value));
  return isFloatType(type) ? shortestFloat(type, Number(value)).replace("Infinity", "Inf") : String(value);
}

function parseScalar(name: string, type: ScalarType, text: string): number | boolean {
  if (type === "Bool") return text === "true";
  const number = Number(text.replace(/Inf$/, "Infinity").trim() || NaN);
  return numberArgument({ [name]: Number.isNaN(number) && text !== "NaN" ? text : number }, name, type);
}

/** Whether a formula has this name in it, as `2nx` has `nx` and `cos(x)` has no `c`. A record's field is not a name. */
function mentions(formula: string, name: string): boolean {
  return canonicalName(formula).match(new RegExp(NAME, "gu"))?.includes(name) ?? false;
}

export function callOf(spec: KernelSpec, settings: Settings): Call {
  const values = new HostValues(spec, operations);
  const setting = (name: string): string | undefined => (Object.hasOwn(settings, name) ? settings[name] : undefined);
  const shapeOf = (array: number): number[] => spec.arrays[array].shape.map((size) => Math.max(0, values.number(size)));
  const fields: Field[] = [];
  const formulas: Formula[] = [];
  const scalars: Map<string, number | boolean> = new Map();
  const named: NamedScalar[] = [];

  const rank = Math.max(...spec.sizes.map(({ array }) => spec.arrays[array].shape.length));
  for (const { value } of spec.sizes) {
    const { variable: name } = spec.values[value] as { variable: string };
    const text = setting(name) ?? String(FIRST_SIZES[rank - 1]);
    const problem = /^\s*\d{1,7}\s*$/.test(text) ? undefined : `\`${name}\` must be a whole number below ten million`;
    values.set(value, problem ? 0 : Number(text));
    named.push({ name, type: "Int32", value: values.get(value) });
    fields.push({ kind: "size", name, type: "Int32", text, problem });
  }
  for (const parameter of spec.parameters) {
    if ("array" in parameter) continue;
    const { name, type, value } = parameter;
    const first = parameter.default === undefined ? (isFloatType(type) ? 0.5 : 8) : values.get(parameter.default);
    const field: Field = { kind: "scalar", name, type, text: setting(name) ?? showScalar(type, first) };
    try {
      const scalar = parseScalar(name, type, field.text);
      values.set(value, scalar);
      scalars.set(name, scalar);
      named.push({ name, type, value: scalar });
      fields.push(field);
    } catch (error) {
      values.set(value, first);
      fields.push({ ...field, problem: (error as Error).message });
    }
  }
  for (const parameter of spec.parameters) {
    if (!("array" in parameter)) continue;
    const { name } = parameter;
    const { type } = spec.arrays[parameter.array];
    const text = setting(name) ?? (isFloatType(type) ? FIRST_FORMULA : type === "Bool" ? "x < y" : "1 + (i + j) % 7");
    fields.push({ kind: "array", name, type, text });
    const mentioned = named.filter((scalar) => mentions(text, scalar.name));
    formulas.push({ name, type, text, shape: shapeOf(parameter.array), scalars: mentioned });
  }
  const isOutput = ({ name, type }: Field): boolean => {
    const shape = formulas.find((formula) => formula.name === name)?.shape ?? [];
    return spec.outputs.some(
      (it) => it.name === name && spec.arrays[it.array].type === type && `${shapeOf(it.array)}` === `${shape}`,
    );
  };
  const carried = fields.filter((field) => field.kind !== "size" && isOutput(field)).map(({ name }) => name);
  return { fields, scalars, formulas, carried, shapes: spec.arrays.map((_, array) => shapeOf(array)) };
}

/** The text that each scalar starts with. */
export function defaultsOf(spec: KernelSpec): Settings {
  const scalars = callOf(spec, {}).fields.filter(({ kind }) => kind === "scalar");
  return Object.fromEntries(scalars.map(({ name, text }) => [name, text]));
}

/** A default that is edited in the source wins over its control. */
export function withoutOverruled(settings: Settings, before: Settings, now: Settings): Settings {
  const isEdited = (name: string): boolean =>
    Object.hasOwn(before, name) && Object.hasOwn(now, name) && before[name] !== now[name];
  return Object.fromEntries(Object.entries(settings).filter(([name]) => !isEdited(name)));
}

/** Throws a CompileError if the call should not be made. */
export function checkCall({ fields, shapes }: Call): void {
  for (const { problem } of fields) if (problem) refuse("call", problem);
  const large = shapes.find((shape) => shape.reduce((count, size) => count * size, 1) > LARGEST_ARRAY);
  if (!large) return;
  const message = `this needs an array of shape ${showShape(large)}, and the playground's limit is 2048² elements`;
  refuse("limit", message, undefined, "`stencilc run` takes up to 2³⁰");
}
