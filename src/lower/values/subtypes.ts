/** The hierarchy of types. One relation, `isSubtype`, serves `isa`, a parameter's annotation and the choice of a method. */
import type { ScalarType } from "../../ir/nodes.js";
import { untyped, type TypeValue, type Value } from "./values.js";

const abstract = (name: string, supertype?: TypeValue): TypeValue => ({ kind: "type", name, supertype });

export const ANY = abstract("Any");
const NUMBER = abstract("Number");
const REAL = abstract("Real", NUMBER);
const FLOAT = abstract("AbstractFloat", REAL);
const INTEGER = abstract("Integer", REAL);
const SIGNED = abstract("Signed", INTEGER);
const UNSIGNED = abstract("Unsigned", INTEGER);

const scalar = (name: ScalarType, supertype: TypeValue): TypeValue => ({ ...abstract(name, supertype), scalar: name });

export const SCALAR_TYPES: Readonly<Record<ScalarType, TypeValue>> = {
  Float16: scalar("Float16", FLOAT),
  Float64: scalar("Float64", FLOAT),
  Float32: scalar("Float32", FLOAT),
  Int32: scalar("Int32", SIGNED),
  UInt32: scalar("UInt32", UNSIGNED),
  Bool: scalar("Bool", INTEGER),
};

/** The families whose braces have a meaning of their own. An array's parameters are its element type and its rank. */
export const ARRAY = abstract("AbstractArray");
export const TUPLE = abstract("Tuple");
export const NTUPLE = abstract("NTuple");
export const NAMED_TUPLE = abstract("NamedTuple");
export const UNION = abstract("Union");
export const TYPE = abstract("Type");

export const FUNCTION = abstract("Function");
export const SYMBOL = abstract("Symbol");
export const NOTHING_TYPE = abstract("Nothing");

export function applied(name: string, family: TypeValue, parameters: () => readonly Value[]): TypeValue {
  return { kind: "type", name, family, parameters, supertype: family };
}

export function arrayType(name: string, element: () => Value, rank?: number): TypeValue {
  return applied(name, ARRAY, () => [element(), rank === undefined ? ANY : untyped(BigInt(rank))]);
}

const VECTOR = arrayType("AbstractVector", () => ANY, 1);
const MATRIX = arrayType("AbstractMatrix", () => ANY, 2);
export const RANGE = abstract(
  "AbstractRange",
  arrayType("AbstractRange", () => SCALAR_TYPES.Int32, 1),
);

const VECTOR_OR_MATRIX = applied("AbstractVecOrMat", UNION, () => [VECTOR, MATRIX]);

/** By each name that the language has for them. */
export const TYPES: ReadonlyMap<string, TypeValue> = new Map([
  ...[
    ...Object.values(SCALAR_TYPES),
    ...[ANY, NUMBER, REAL, FLOAT, INTEGER, SIGNED, UNSIGNED, FUNCTION, SYMBOL, NOTHING_TYPE],
    ...[ARRAY, VECTOR, MATRIX, VECTOR_OR_MATRIX, RANGE, TUPLE, NTUPLE, NAMED_TUPLE, UNION, TYPE],
  ].map((type) => [type.name, type] as const),
  ...Object.entries({
    Int: SCALAR_TYPES.Int32,
    Array: ARRAY,
    Vector: VECTOR,
    Matrix: MATRIX,
    VecOrMat: VECTOR_OR_MATRIX,
  }),
  ...Object.entries({ UnitRange: RANGE, AbstractUnitRange: RANGE }),
]);

export function tupleType(members: readonly TypeValue[]): TypeValue {
  return { kind: "type", name: `Tuple{${members.map(({ name }) => name).join(", ")}}`, members, supertype: TUPLE };
}

const recordTypes = new Map<string, TypeValue>();

/** Named tuples with the same fields have one type, so that they can meet in a loop or a condition. */
export function namedTupleType(fields: readonly string[]): TypeValue {
  const name = `@NamedTuple{${fields.join(", ")}}`;
  if (!recordTypes.has(name)) recordTypes.set(name, { kind: "type", name, fields, supertype: NAMED_TUPLE });
  return recordTypes.get(name) as TypeValue;
}

/** What each variable of a `where` has matched: a type, or a number such as a rank. */
export type Bindings = Map<TypeValue, Value>;

/** Whether one parameter in braces fits another. */
function fits(given: Value, wanted: Value, bindings: Bindings): boolean {
  if (wanted.kind !== "type")
    return given.kind === "untyped" && wanted.kind === "untyped" && given.value === wanted.value;
  if (given.kind === "type") return isSubtype(given, wanted, bindings);
  if (wanted.bound && !bindings.has(wanted)) bindings.set(wanted, given);
  return wanted === ANY || (wanted.bound === ANY && fits(given, bindings.get(wanted) as Value, bindings));
}

function binds(given: TypeValue, variable: TypeValue, bindings: Bindings): boolean {
  const known = bindings.get(variable);
  if (!isSubtype(given, variable.bound as TypeValue, bindings)) return false;
  if (!known) return Boolean(bindings.set(variable, given));
  // Two arguments of one abstract type need not have the same type.
  const isOneType = given.bound ?? given.scalar ?? given.fields ?? given.members ?? given.family;
  return known.kind === "type" && known.name === given.name && isOneType !== undefined;
}

export function isSubtype(given: TypeValue, wanted: TypeValue, bindings: Bindings = new Map()): boolean {
  if (wanted === ANY || given === wanted) return true;
  if (wanted.bound) return binds(given, wanted, bindings);
  if (given.bound) return isSubtype(given.bound, wanted, bindings);
  const parametersOf = (type: TypeValue): readonly Value[] => type.parameters?.() ?? [];
  if (given.family === UNION) return parametersOf(given).every((it) => fits(it, wanted, bindings));
  if (wanted.family === UNION) return parametersOf(wanted).some((it) => fits(given, it, bindings));
  const members = given.fields ? undefined : given.members;
  if (wanted === NTUPLE || wanted.family === NTUPLE) {
    const [length = ANY, element = ANY] = parametersOf(wanted);
    if (members)
      return (
        fits(untyped(BigInt(members.length)), length, bindings) && members.every((it) => fits(it, element, bindings))
      );
  }
  if (wanted.members) {
    const { length } = wanted.members;
    if (given.members?.length !== length || given.fields !== wanted.fields) return false;
    return given.members.every((it, k) => fits(it, (wanted.members as TypeValue[])[k], bindings));
  }
  if (wanted.family && given.family === wanted.family) {
    const own = parametersOf(given);
    return parametersOf(wanted).every((it, k) => fits(own[k] ?? ANY, it, bindings));
  }
  return given.supertype !== undefined && isSubtype(given.supertype, wanted, bindings);
}
