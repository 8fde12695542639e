/** What an expression evaluates to at compile time. Only the nodes inside scalars and arrays survive to run time. */
import type { Graph } from "../../ir/graph.js";
import type { Scalar, ScalarType, Shape } from "../../ir/nodes.js";
import { showSize } from "../../ir/print.js";
import { LIMITS } from "../../limits.js";
import type { FunctionExpr, Struct } from "../../parser/ast.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import type { Env } from "../names/scope.js";

/** `constant` is the language's notion, which decides types. It is narrower than having a constant node. */
export interface Typed {
  readonly kind: "scalar";
  readonly node: Scalar;
  readonly constant: boolean;
}

/** An exact integer or a binary64 float. It is not `constant` only while a loop's variable waits for its type. */
export interface Untyped {
  readonly kind: "untyped";
  readonly value: bigint | number;
  readonly constant: boolean;
}

export type Numeric = Typed | Untyped;

export interface Tuple {
  readonly kind: "tuple";
  readonly items: readonly Value[];
  /** The items in it at any depth, itself included. */
  readonly size: number;
  /** Set for a record: an instance of a struct, or a named tuple. */
  readonly struct?: TypeValue;
}

export interface Range {
  readonly start: Scalar;
  readonly step: Scalar;
  readonly stop: Scalar;
}

/** A shape and a function from indices, counted from 0, to a number, tuple or struct. It has no checks left to make. */
export interface ArrayValue {
  readonly kind: "array";
  readonly shape: Shape;
  readonly at: (indices: readonly Scalar[]) => Value;
  readonly constant: boolean;
  readonly range?: Range;
}

/** A value, and its two factors if it was written as a product. */
export interface Term {
  readonly value: Value;
  readonly factors?: readonly [Value, Value];
}

/** A comprehension whose body has yet to be evaluated. Its sizes may be any Int32. */
export interface GeneratorValue {
  readonly kind: "generator";
  readonly shape: Shape;
  readonly term: (indices: readonly Scalar[]) => Term;
  readonly constant: boolean;
  /** For `A[mask]` or a generator with `if`: which elements count. The others have unspecified values. */
  readonly mask?: ArrayValue;
}

export interface Method {
  readonly definition: FunctionExpr;
  readonly env: Env;
}

export interface Closure {
  readonly kind: "function";
  readonly name: string;
  readonly methods: readonly Method[];
}

/** An array that an `@inplace` function has updated: part of the argument at a position, or with a keyword. */
export interface UpdatedArgument {
  readonly argument: number | string;
  readonly path: readonly number[];
  readonly value: ArrayValue;
}

export interface CallSite {
  readonly keywords: ReadonlyMap<string, Value>;
  /** Whether contraction is on where the call is written. */
  readonly contract: boolean;
  /** Whether nothing uses the result. */
  readonly discarded?: boolean;
  /** Collects what an `@inplace` function updates, where the call is written out in the source. */
  readonly updated?: UpdatedArgument[];
}

export interface Builtin {
  readonly kind: "builtin";
  readonly name: string;
  readonly arity: readonly [least: number, most: number];
  readonly keywords: readonly string[];
  readonly run: (ctx: Context, args: readonly Value[], site: CallSite) => Value;
}

export interface TypeValue {
  readonly kind: "type";
  readonly name: string;
  readonly scalar?: ScalarType;
  /** The abstract type that it belongs to, if that is not `Any`. */
  readonly supertype?: TypeValue;
  /** The types in a tuple type, or in a named tuple's type that gives them. */
  readonly members?: readonly TypeValue[];
  /** A record's field names. */
  readonly fields?: readonly string[];
  /** For a type that the program declares. */
  readonly declared?: { readonly definition: Struct; readonly env: Env; readonly constructors: readonly Method[] };
  /** For `Vector{T}` or `Physics{T}`: the type before the braces, and what is in them. */
  readonly family?: TypeValue;
  readonly parameters?: () => readonly Value[];
  /** For a variable of a `where`, or `<:Real`: the widest type that it can stand for. */
  readonly bound?: TypeValue;
}

/** A value that raises an error or a check only when it is used, such as a variable that two arms give different types. */
export interface Deferred {
  readonly kind: "deferred";
  readonly force: () => Value;
}

export type Value =
  | Numeric
  | Tuple
  | ArrayValue
  | GeneratorValue
  | Closure
  | Builtin
  | TypeValue
  | Deferred
  | { readonly kind: "symbol"; readonly name: string }
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "nothing" | "colon" };

export const NOTHING: Value = { kind: "nothing" };

export function typed(node: Scalar, constant: boolean = false): Typed {
  return { kind: "scalar", node, constant: constant && node.kind === "constant" };
}

export function untyped(value: bigint | number, constant: boolean = true): Untyped {
  return { kind: "untyped", value, constant };
}

export function truth(graph: Graph, value: boolean): Typed {
  return typed(value ? graph.true : graph.false, true);
}

/** Tuples may share parts, so a few calls can make one that is too large to walk. */
export class TupleTooLarge extends Error {}

export function tuple(items: readonly Value[], struct?: TypeValue): Tuple {
  const size = items.reduce((sum, item) => sum + (item.kind === "tuple" ? item.size : 1), 1);
  if (size > LIMITS.tupleLength + 1) throw new TupleTooLarge();
  return { kind: "tuple", items, size, struct };
}

export function forced(value: Value): Value {
  return value.kind === "deferred" ? forced(value.force()) : value;
}

export function isNumeric(value: Value): value is Numeric {
  return value.kind === "scalar" || value.kind === "untyped";
}

export function isFloat(value: Numeric): boolean {
  return value.kind === "scalar" ? isFloatType(value.node.type) : typeof value.value === "number";
}

export function isBool(value: Value): value is Typed {
  return value.kind === "scalar" && value.node.type === "Bool";
}

/** A tuple that is not a struct. */
export function isSequence(value: Value): value is Tuple & { readonly struct: undefined } {
  return value.kind === "tuple" && !value.struct;
}

export function isStruct(value: Value): value is Tuple & { readonly struct: TypeValue } {
  return value.kind === "tuple" && value.struct?.declared !== undefined;
}

export function isMasked(value: Value): value is GeneratorValue & { readonly mask: ArrayValue } {
  return value.kind === "generator" && value.mask !== undefined;
}

/** Whether it is made of numbers alone, as an array's element must be. */
export function isData(value: Value): boolean {
  return isNumeric(value) || (value.kind === "tuple" && value.items.every(isData));
}

export function isConstant(value: Value): boolean {
  if (value.kind === "tuple") return value.items.every(isConstant);
  return "constant" in value ? value.constant : value.kind !== "deferred";
}

/** Applies `change` to all that is not a tuple, keeping the tuples and structs around it. */
export function mapParts(value: Value, change: (part: Value) => Value): Value {
  if (value.kind !== "tuple") return change(value);
  const items = value.items.map((item) => mapParts(item, change));
  return items.every((item, k) => item === value.items[k]) ? value : tuple(items, value.struct);
}

/** The variable of a loop or comprehension is never a constant, whatever is unrolled. */
export function notConstant(part: Value): Value {
  return part.kind === "scalar" ? typed(part.node) : part;
}

/** A named tuple as a plain one, and anything else as it is. */
export function withoutNames(value: Value): Value {
  return value.kind === "tuple" && value.struct && !isStruct(value) ? tuple(value.items) : value;
}

export function partsOf(value: Value): Value[] {
  return value.kind === "tuple" ? value.items.flatMap(partsOf) : [value];
}

/** Each part that is not a tuple, with the positions that lead to it. */
export function pathsIn(value: Value, path: readonly number[] = []): { part: Value; path: readonly number[] }[] {
  return value.kind === "tuple"
    ? value.items.flatMap((item, k) => pathsIn(item, [...path, k]))
    : [{ part: value, path }];
}

export function partAt(value: Value, path: readonly number[]): Value {
  return path.reduce((outer, k) => (outer as Tuple).items[k], value);
}

export function withPart(value: Value, [first, ...rest]: readonly number[], part: Value): Value {
  if (first === undefined || value.kind !== "tuple") return part;
  return tuple(value.items.with(first, withPart(value.items[first], rest, part)), value.struct);
}

/** The nodes of typed data, in order. */
export function leavesOf(value: Value): Scalar[] {
  return partsOf(value).flatMap((part) => (part.kind === "scalar" ? [part.node] : []));
}

/** Data of the same form with other nodes. */
export function withLeaves(form: Value, nodes: readonly Scalar[], constant: boolean = false): Value {
  let next = 0;
  return mapParts(form, () => typed(nodes[next++], constant));
}

/** Any element, to see its form and types. */
export function sampleOf(graph: Graph, array: ArrayValue): Value {
  return array.at(graph.indices(array.shape.length));
}

export function showSizes(shape: Shape): string {
  return `[${shape.map((size) => showSize(size)).join(", ")}]`;
}

function tupleTypeName(graph: Graph, { items, struct }: Tuple): string {
  const definition = struct?.declared?.definition;
  if (definition?.typeParameters.length === 0 && definition.fields?.every(({ type }) => type))
    return definition.name.name;
  const names = items.map((item, k) => (struct ? `${struct.fields?.[k]}::` : "") + typeName(graph, item));
  return `${definition?.name.name ?? ""}(${names.join(", ")})`;
}

export function typeName(graph: Graph, value: Value): string {
  switch (value.kind) {
    case "scalar":
      return value.node.type;
    case "untyped":
      return isFloat(value) ? "Float" : "Int32";
    case "tuple":
      return tupleTypeName(graph, value);
    case "array":
      return typeName(graph, sampleOf(graph, value)) + showSizes(value.shape);
    default:
      return value.kind === "builtin" ? "function" : value.kind;
  }
}

/** Whether a tuple has items, and all that are typed have one type. */
export function sharesType(graph: Graph, { items }: Tuple): boolean {
  const names = (list: readonly Value[]): number => new Set(list.map((item) => typeName(graph, item))).size;
  return (
    names(items) === 1 ||
    (items.length > 0 && items.every(isNumeric) && names(items.filter((item) => item.kind === "scalar")) <= 1)
  );
}

/** The value as a noun, for messages. */
export function describe(graph: Graph, value: Value): string {
  switch (value.kind) {
    case "scalar":
      return `${value.node.type === "Int32" ? "an" : "a"} ${value.node.type}`;
    case "untyped":
      return `the ${isFloat(value) ? "float" : "integer"} ${String(value.value).slice(0, 30)}`;
    case "tuple":
      return `a ${isStruct(value) ? "struct" : value.struct ? "named tuple" : "tuple"} ${typeName(graph, value).slice(0, 100)}`;
    case "array":
      return value.range ? "a range" : `an array ${typeName(graph, value).slice(0, 200)}`;
    case "function":
    case "builtin":
      return `the function \`${value.name}\``;
    case "type":
      return `the type ${value.name}`;
    case "symbol":
      return `the symbol :${value.name}`;
    case "text":
      return "a string";
    case "colon":
      return "`:`";
    default:
      return isMasked(value) ? "a selection by a mask" : value.kind === "generator" ? "a generator" : "nothing";
  }
}
