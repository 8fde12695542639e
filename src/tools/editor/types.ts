/** Turns the values that lowering saw into the types and shapes that an editor shows. The results are plain data. */
import { CompileError } from "../../diagnostics/diagnostic.js";
import type { Graph } from "../../ir/graph.js";
import { showSize } from "../../ir/print.js";
import type { Observation } from "../../lower/context.js";
import { chooseKernels, kernelsSeenBy, lowerKernel } from "../../lower/kernel.js";
import { definitionsIn, loadProgram, type Definition, type Program, type SourceOptions } from "../../lower/modules.js";
import { globalValue } from "../../lower/names/look-up.js";
import { showNominal } from "../../lower/values/sizes.js";
import { isFloat, sampleOf, TupleTooLarge, type Value } from "../../lower/values/values.js";
import { topLevelContext } from "../check.js";
import type { Extent } from "./positions.js";

export interface Typed extends Extent {
  /** As in `Float32[nx + 1, ny]`. Code that is called with several kinds of argument has several. */
  readonly types: readonly string[];
  /** Set where it is always the same number, known at compile time. */
  readonly constant?: string;
  /** Set for a literal or an expression of literals, which takes the type of what it meets. */
  readonly isUntyped?: boolean;
  /** For a record: each field's name and type. */
  readonly fields?: readonly (readonly [name: string, type: string])[];
}

/** For each file's path. */
export type Types = ReadonlyMap<string, readonly Typed[]>;

/** Of an expression that is evaluated many times, only this many values are looked at. */
const MOST_VALUES = 32;

const MOST_ITEMS = 12;

function typeOf(graph: Graph, value: Value): string | undefined {
  switch (value.kind) {
    case "scalar":
      return value.node.type;
    case "untyped":
      return isFloat(value) ? "Float" : "Int32";
    case "symbol":
      return "Symbol";
    case "array":
      return `${typeOf(graph, sampleOf(graph, value))}${showNominal(graph, value.shape)}`;
    case "generator":
      return value.mask ? "Selection" : `Generator${showNominal(graph, value.shape)}`;
    case "tuple": {
      const { items, struct } = value;
      const item = (it: Value, k: number): string =>
        `${struct ? `${struct.fields?.[k]}::` : ""}${typeOf(graph, it) ?? "Function"}`;
      const shown = [...items.slice(0, MOST_ITEMS).map(item), ...(items.length > MOST_ITEMS ? ["…"] : [])];
      return `${struct?.declared ? struct.declared.definition.name.name : ""}(${shown.join(", ")})`;
    }
    default:
      return undefined;
  }
}

function constantOf(value: Value): string | undefined {
  if (value.kind === "symbol") return `:${value.name}`;
  if (value.kind === "untyped")
    return value.constant ? String(value.value).replace("Infinity", "Inf").slice(0, 40) : undefined;
  return value.kind === "scalar" && value.constant && value.node.type !== "Float32" ? showSize(value.node) : undefined;
}

/** Runs a step of lowering for what it observes. Its errors are reported elsewhere, or are no fault of the program. */
function unlessRefused<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof CompileError || error instanceof TupleTooLarge || error instanceof RangeError)
      return undefined;
    throw error;
  }
}

function summary(seen: readonly Observation[]): Typed | undefined {
  const described = seen.flatMap(({ graph, value: given }) => {
    graph.renewBudget();
    const value = typeof given === "function" ? unlessRefused(given) : given;
    const type = value && unlessRefused(() => typeOf(graph, value));
    return value && type ? [{ graph, value, type }] : [];
  });
  if (described.length === 0) return undefined;
  const [{ graph, value }] = described;
  const constants = new Set(described.map((it) => constantOf(it.value)));
  const fields =
    value.kind === "tuple" &&
    value.struct?.fields?.map((name, k) => [name, typeOf(graph, value.items[k]) ?? "Function"] as const);
  return {
    start: seen[0].span.start,
    end: seen[0].span.end,
    types: [...new Set(described.map(({ type }) => type))],
    constant: constants.size === 1 && seen.length < MOST_VALUES ? [...constants][0] : undefined,
    isUntyped: described.every((it) => it.value.kind === "untyped"),
    fields: fields || undefined,
  };
}

/** A function whose parameters all have types can be lowered on its own, as a kernel is. */
function observeUnreached(program: Program, observations: readonly Observation[]): void {
  const reached = new Set(observations.map(({ span }) => span));
  const context = topLevelContext(program);
  for (const definition of definitionsIn(program.entry)) {
    const { expr, name, isKernel } = definition;
    if (expr.kind === "const") {
      const value = unlessRefused(() => globalValue(context, program.entry, name.name));
      if (value) context.observe(name.span, value);
      else context.globals.clear();
    }
    if (expr.kind !== "function" || isKernel || reached.has(expr.body.span)) continue;
    const asKernel: Definition = { ...definition, expr: { ...expr, inPlace: false } };
    if ([...expr.parameters, ...expr.keywords].every(({ type, pattern }) => type && pattern.kind === "name"))
      unlessRefused(() => lowerKernel(program, asKernel));
  }
}

/**
 * The types in a file and in those that it includes, as far as its errors allow. `checked` is the program with its
 * observations, if it has just been checked and has no error.
 */
export function inferTypes(text: string, options: SourceOptions, checked?: Program): Types {
  const observations = checked?.observations ?? [];
  const program = { ...(checked ?? loadProgram(text, options, true)), observations, skipsFaults: true };
  if (!checked && kernelsSeenBy(program.entry).length > 0)
    for (const kernel of chooseKernels(program)) unlessRefused(() => lowerKernel(program, kernel));
  observeUnreached(program, observations);

  const types = new Map(program.modules.map(({ source }) => [source, new Map<string, Observation[]>()]));
  for (const observation of observations) {
    const { source, start, end } = observation.span;
    const bySpan = types.get(source);
    const seen = bySpan?.get(`${start} ${end}`) ?? [];
    if (seen.length < MOST_VALUES) bySpan?.set(`${start} ${end}`, [...seen, observation]);
  }
  return new Map(
    [...types].map(([{ path }, bySpan]) => [path, [...bySpan.values()].flatMap((it) => summary(it) ?? [])]),
  );
}
