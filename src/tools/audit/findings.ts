/** Turns the errors that an expression is blamed for into a finding, with a message and plain data. */
import { counted, locate, placeOf, type Location } from "../../diagnostics/diagnostic.js";
import { excerpt, type Span } from "../../diagnostics/source.js";
import { cellNodes, type Node } from "../../ir/nodes.js";
import { indicesAt, showCall, showElement, showNumber, showIteration, type Iteration } from "../show.js";
import { isFloatType, type ScalarType } from "../../runtime/numerics/formats.js";
import { adviceFor } from "./advice.js";
import { exactAt, valueAt, type Judged } from "./outputs.js";
import type { Event, Kind } from "./tracked.js";
import { toNumber, type Wide } from "./wide.js";

/** An error that one expression is blamed for. */
export interface Charge {
  readonly event: Event;
  /** The output that it harms, and the worst element there. */
  readonly reach?: { readonly judged: Judged; readonly offset: number; readonly elements: number };
  /** The comparison or conversion that swallowed a NaN. */
  readonly swallowedBy?: Span;
  readonly weight: number;
}

/** Numbers are text, since JSON has no infinities. */
export interface Finding {
  readonly kind: Kind;
  /** `file.stc:line:column`. */
  readonly place?: string;
  readonly location?: Location;
  /** Whether it is in the derivative of that expression. */
  readonly derivative: boolean;
  readonly message: string;
  readonly operation: string;
  readonly operands: readonly string[];
  readonly result: string;
  readonly exact: string;
  /** The iteration of each loop around it, from 1 and the outermost first. */
  readonly steps: readonly number[];
  /** Each output that it harms, with its worst cell. */
  readonly reaches: readonly { readonly output: string; readonly elements: number; readonly cell: readonly number[] }[];
  readonly notes: readonly string[];
  readonly help?: string;
}

const operationOf = (node: Node): string =>
  node.kind === "operation" ? node.op : node.kind === "input" ? "read" : "exactsum";

const resultType = ({ site: { node, type } }: Event): ScalarType => (node.kind === "operation" ? node.type : type);

/** To a few more digits than `type` has, and at any exponent. */
function showExact(type: ScalarType, exact: Wide | number): string {
  if (typeof exact === "number" || !isFloatType(type))
    return showNumber(type, typeof exact === "number" ? exact : toNumber(exact));
  if (Math.abs(exact.scale) < 1022) {
    const digits = { Float16: 5, Float32: 9, Float64: 17 }[type];
    return showNumber("Float64", Number(toNumber(exact).toPrecision(digits)));
  }
  const power = Math.log10(Math.abs(exact.hi)) + exact.scale * Math.log10(2);
  return `${(Math.sign(exact.hi) * 10 ** (power - Math.floor(power))).toPrecision(4)}e${power > 0 ? "+" : ""}${Math.floor(power)}`;
}

function operandTexts({ site: { node, type }, operands }: Event): string[] {
  const types = node.kind === "operation" ? node.args.map((arg) => arg.type) : [];
  return operands.map((operand, k) => showNumber(types[k] ?? type, operand));
}

/** The operation with its operands' values. */
function showOperation(event: Event): string {
  const op = operationOf(event.site.node);
  const texts = operandTexts(event);
  if (op === "read") return texts[0];
  if (op === "pow") return `${texts[0]} ^ n`;
  if (op === "exactsum") return `the sum, whose worst term is ${texts[0]},`;
  return showCall(op, texts);
}

function tripsOf({ moment, site, counters = [] }: Event): Iteration[] {
  const inCell = site.loops.map(({ span, isSerial, backward }, k) => ({
    span,
    step: counters[k] + 1,
    backward,
    isTerm: !isSerial,
  }));
  const { trips: iterations = [], derived = false } = site.node.span ?? {};
  return [...moment.iterations, ...inCell, ...iterations.map((iteration) => ({ ...iteration, backward: derived }))];
}

/** Where and when it happened, ending in a comma if it says anything. */
function showOccasion(event: Event): string {
  const { moment, site, offset } = event;
  const parts = tripsOf(event).map(showIteration);
  const isPerCell = moment.shape.length > 0 && site.node.free.some((it) => it.kind === "index" && it.axis === 0);
  const target = moment.targets.find(({ value }) => cellNodes([value]).includes(site.node));
  const cell = isPerCell ? [`for ${showElement(target?.name ?? "the cell ", indicesAt(moment.shape, offset))}`] : [];
  return [...(parts.length > 0 ? [`in ${parts.join(", ")}`] : []), ...cell, ""].join(", ");
}

function subjectOf({ site: { node } }: Event): string {
  if (node.kind === "input") return `reading \`${node.name}\``;
  const text = node.span ? `\`${excerpt(node.span)}\`` : "an operation";
  return node.span?.derived ? `the derivative of ${text}` : text;
}

function predicateOf({ kind, value, exact, site, operands }: Event): string {
  switch (kind) {
    case "cancellation":
      return "cancels, and leaves the rounding errors of its operands";
    case "absorption":
      return "drops the low digits of what it adds";
    case "amplification":
      return "magnifies the rounding error of its argument";
    case "rounding":
      return "rounds so often that the errors add up";
    case "conversion":
      return "converts a value that a narrower type has already rounded";
    case "underflow":
      return site.type === "Float32" ? "flushes to zero" : "underflows";
    case "decision":
      return "goes another way than it would in exact arithmetic";
    default:
      if (Number.isNaN(value)) return operands.every(Number.isFinite) ? "makes a NaN" : "makes a NaN of an infinity";
      return Number.isFinite(exact.hi) && !operands.includes(0) ? `overflows ${site.type}` : "makes an infinity";
  }
}

function showEvent(event: Event): string {
  const type = resultType(event);
  const result = showNumber(type, event.value);
  const exact = showExact(type, event.exact);
  return `${showOccasion(event)}${showOperation(event)} gives ${result}${exact === result ? "" : ` in place of ${exact}`}`;
}

function showReach({ judged: { output, truth }, offset, elements }: NonNullable<Charge["reach"]>): string {
  const { name, type, shape, data } = output;
  const value = showNumber(type, valueAt(output, offset));
  const exact = showExact(type, exactAt(truth, offset));
  const cell = `${showElement(name, indicesAt(shape, offset))} is ${value}${value === exact ? "" : ` in place of ${exact}`}`;
  return shape.length === 0
    ? cell
    : `it reaches ${elements} of the ${counted(data.length, "element")} of ${name}; ${cell}`;
}

/** `charges` are against one expression, the gravest first. `nodes` gives those of the kernel. */
export function findingOf(charges: readonly Charge[], nodes: () => readonly Node[]): Finding {
  const [{ event, swallowedBy }] = charges;
  const { kind, source, site } = event;
  const { span } = site.node;
  const reaches = charges
    .flatMap(({ reach }) => reach ?? [])
    .filter(({ judged }, k, all) => all.findIndex((other) => other.judged === judged) === k);
  const sourceSpan = source?.site.node.span;
  const isNoise =
    kind === "cancellation" && reaches.length > 0 && reaches.every(({ judged }) => judged.verdict.exactlyZero);
  return {
    kind,
    ...(span && { place: placeOf(span), location: locate(span) }),
    derivative: span?.derived ?? false,
    message: `${subjectOf(event)} ${predicateOf(event)}`,
    operation: operationOf(site.node),
    operands: operandTexts(event),
    result: showNumber(resultType(event), event.value),
    exact: showExact(resultType(event), event.exact),
    steps: tripsOf(event).map(({ step }) => step),
    reaches: reaches.map(({ judged: { output }, offset, elements }) => ({
      output: output.name,
      elements,
      cell: indicesAt(output.shape, offset),
    })),
    notes: [
      showEvent(event),
      ...(source && sourceSpan
        ? [`before that, ${subjectOf(source)} at ${placeOf(sourceSpan)} ${predicateOf(source)}: ${showEvent(source)}`]
        : []),
      ...(swallowedBy ? [`the NaN decides \`${excerpt(swallowedBy)}\` at ${placeOf(swallowedBy)}`] : []),
      ...reaches.map(showReach),
    ],
    help: isNoise
      ? "the terms cancel to 30 digits, so a wider type would only shrink the noise; test it against an absolute tolerance"
      : adviceFor(event, nodes),
  };
}
