/** The text of one print: what is known at compile time as text, and the rest as values with their formats. */
import { isArray, type ArrayNode, type Scalar } from "../../ir/nodes.js";
import { convertedNumber, formattedValue, paddedText } from "../../runtime/host/formatting.js";
import { typedValue } from "../../runtime/host/watcher.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import type { Context } from "../context.js";
import { toArray } from "../values/arrays.js";
import { NOTHING, type Builtin, type Tuple, type Value } from "../values/values.js";
import { builtin } from "../builtins/define.js";
import { recordWatch, requireOutsideCells, watchedNode } from "./record.js";

export type Piece = string | { readonly format: string; readonly node: Scalar | ArrayNode };

function nodePiece(format: string, node: Scalar | ArrayNode): Piece {
  if (node.kind !== "constant") return { format, node };
  return formattedValue(format, node.type, typedValue(node.type, [Number(node.value)], []));
}

function tuplePieces(ctx: Context, value: Tuple): Piece[] {
  const { items, struct } = value;
  const named = struct?.declared && struct.name;
  const inside = items.flatMap((item, k) => [
    k > 0 ? ", " : "",
    struct?.fields && !named ? `${struct.fields[k]} = ` : "",
    ...piecesOf(ctx, item, "show"),
  ]);
  return [`${named ?? ""}(`, ...inside, items.length === 1 && !named ? ",)" : ")"];
}

/** As Julia's `print` or `show` gives a value. */
export function piecesOf(ctx: Context, given: Value, style: "print" | "show"): Piece[] {
  const value = given.kind === "generator" ? toArray(ctx, given, "printing") : given;
  if (value.kind === "text") return [value.text];
  if (value.kind === "nothing") return ["nothing"];
  if (value.kind === "symbol") return [style === "show" ? `:${value.name}` : value.name];
  if (value.kind === "type" || value.kind === "function" || value.kind === "builtin") return [value.name];
  if (value.kind === "tuple") return tuplePieces(ctx, value);
  if (value.kind === "untyped")
    return [
      typeof value.value === "bigint"
        ? String(value.value)
        : nodePiece(style, ctx.graph.constant("Float64", value.value)),
    ];
  if (value.kind === "array" && value.range) {
    const { start, step, stop } = value.range;
    const ends = step === ctx.graph.int(1) ? [start, stop] : [start, step, stop];
    return ends.flatMap((end, k) => [k > 0 ? ":" : "", nodePiece(style, end)]);
  }
  const node = watchedNode(ctx, value);
  if (!node)
    ctx.refuse(
      "type",
      `${ctx.describe(value)} cannot be printed`,
      "print its parts, each a number or an array of numbers",
    );
  return [nodePiece(style, node)];
}

/** A value under a conversion of `@printf`. */
export function convertedPiece(ctx: Context, conversion: string, value: Value): Piece[] {
  const mismatch = (wanted: string, help?: string): never =>
    ctx.refuse("type", `\`${conversion}\` takes ${wanted}, and this is ${ctx.describe(value)}`, help);
  if (conversion.endsWith("s")) {
    const pieces = piecesOf(ctx, value, "print");
    const [first] = pieces;
    if (pieces.every((piece) => typeof piece === "string")) return [paddedText(conversion, pieces.join(""))];
    if (conversion === "%s") return pieces;
    if (typeof first === "string" || pieces.length > 1 || isArray(first.node))
      return mismatch("text or one number", "use `%s`");
    return [{ ...first, format: conversion }];
  }
  if (value.kind !== "untyped" && value.kind !== "scalar") return mismatch("a number", "`%s` prints any value");
  const type = value.kind === "scalar" ? value.node.type : typeof value.value === "bigint" ? "Int32" : "Float64";
  if (/[xXo]$/.test(conversion) && isFloatType(type)) mismatch("an integer", "take a float's bits with `reinterpret`");
  return [
    value.kind === "scalar"
      ? nodePiece(conversion, value.node)
      : convertedNumber(conversion, type, Number(value.value)),
  ];
}

export function printPieces(ctx: Context, pieces: readonly Piece[]): void {
  const texts = [""];
  for (const piece of pieces) texts.push(typeof piece === "string" ? `${texts.pop()}${piece}` : "");
  if (texts.some((text) => text.includes("\0"))) ctx.refuse("syntax", "printed text cannot hold the character U+0000");
  const values = pieces.filter((piece) => typeof piece !== "string");
  recordWatch(
    ctx,
    { texts, formats: values.map(({ format }) => format) },
    values.map(({ node }) => node),
  );
}

/** For where they are passed as functions. A call that is written out may have strings, and watches/print.ts takes it. */
export const PRINTERS: readonly Builtin[] = ["print", "println"].map((name) =>
  builtin(name, [0, Infinity], (ctx, args) => {
    requireOutsideCells(ctx, `\`${name}\``);
    printPieces(ctx, [...args.flatMap((arg) => piecesOf(ctx, arg, "print")), name === "println" ? "\n" : ""]);
    return NOTHING;
  }),
);
