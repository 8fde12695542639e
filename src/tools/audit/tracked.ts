/** What an audit computes with: the program's float, the shadow's, and what is to blame for the gap. */
import type { Span } from "../../diagnostics/source.js";
import type { Node } from "../../ir/nodes.js";
import { FORMATS } from "../../lower/values/literals.js";
import type { FloatType } from "../../runtime/numerics/formats.js";
import type { Iteration } from "../show.js";
import { relativeError, wide, Wide } from "./wide.js";

export type Kind =
  /** A sum or difference is far smaller than its operands, so their errors weigh more. */
  | "cancellation"
  /** A sum drops the low digits of a small term. */
  | "absorption"
  /** A function is steep enough to magnify the error of its argument. */
  | "amplification"
  /** Many roundings add up. */
  | "rounding"
  /** A value was rounded to a narrower type. */
  | "conversion"
  | "underflow"
  /** A NaN or an infinity is made. */
  | "nonfinite"
  /** A NaN or an infinity is read from an argument. */
  | "given"
  /** The shadow would compare, or round to a whole number, the other way. */
  | "decision";

/** One run of a stage: the arrays that it writes, which have one shape, and the loops around it. */
export interface Moment {
  readonly targets: readonly { readonly name?: string; readonly value: Node }[];
  readonly shape: readonly number[];
  readonly iterations: readonly Iteration[];
}

/** Whose answer counts at a decision. With `notNaN`, it is the program's, or whatever a NaN would not give. */
export type Decider = "program" | "shadow" | "notNaN";

/** Where a run has come to. The generated code keeps it up to date. */
export class Cursor {
  moment: Moment = { targets: [], shape: [], iterations: [] };
  /** Of the element that is being computed. */
  offset = 0;
  /** The counter of each loop inside a cell. */
  readonly counters: number[] = [];
  events = 0;
  /** The cells and iterations so far, and how many there may be. */
  work = 0;
  workLimit = Infinity;
  follows: (site: Site) => Decider = () => "program";
}

export interface CellLoopInfo {
  /** Its place in `cursor.counters`. */
  readonly slot: number;
  readonly span?: Span;
  /** Whether it takes its terms one by one, as opposed to by a tree. */
  readonly isSerial: boolean;
  readonly backward: boolean;
}

/** One operation of the program. */
export class Site {
  /** An operation, an exact sum, or the argument that is read. */
  readonly node: Node;
  readonly type: FloatType;
  readonly cursor: Cursor;
  /** The loops around it in its cell, the outermost first. */
  readonly loops: readonly CellLoopInfo[];
  readonly bits: number;
  /** The largest relative error of one rounding. */
  readonly unit: number;
  readonly floatmin: number;
  /** The operation as the program has it, on floats as numbers. */
  readonly evaluate: (...operands: number[]) => number;

  /** For a decision: the first times that the shadow answered otherwise. */
  readonly flips: Event[] = [];
  /** What made the first NaN that it had to decide on, and the first infinity or NaN. */
  metNaN?: Event;
  metNonfinite?: Event;

  constructor(node: Node, type: FloatType, cursor: Cursor, loops: Site["loops"], evaluate: Site["evaluate"]) {
    this.node = node;
    this.type = type;
    this.cursor = cursor;
    this.loops = loops;
    this.evaluate = evaluate;
    this.bits = FORMATS[type].precision;
    this.unit = 2 ** -this.bits;
    this.floatmin = 2 ** FORMATS[type].least;
  }
}

/** One evaluation of a site that did harm. */
export interface Event {
  readonly site: Site;
  readonly kind: Kind;
  /** Events are numbered in the order in which they happen. */
  readonly serial: number;
  readonly moment: Moment;
  readonly offset: number;
  readonly counters?: readonly number[];
  readonly operands: readonly number[];
  readonly value: number;
  readonly exact: Wide;
  /** The relative error that it magnified. Once the error has shrunk back to that, the event is forgiven. */
  readonly before: number;
  /** What gave its operand that error. */
  readonly source?: Event;
  /** Whether no operand had more error than its own last rounding gave it. */
  readonly fresh: boolean;
}

/** The events behind an error, largest share first. The shares add up to 1. */
export type Blame = readonly { readonly event: Event; readonly share: number }[];

export class Tracked {
  declare readonly value: number;
  declare readonly exact: Wide;
  /** See `relativeError`. */
  declare readonly error: number;
  declare readonly blame: Blame | undefined;
  /** The part of the error that `blame` accounts for. At 0, `blame` only remembers an absorption, as a later source. */
  declare readonly explained: number;

  constructor(value: number, exact: Wide, error: number, blame: Blame | undefined, explained: number) {
    this.value = value;
    this.exact = exact;
    this.error = error;
    this.blame = blame;
    this.explained = explained;
  }
}

export function exactly(value: number): Tracked {
  return new Tracked(value, wide(value), 0, undefined, 0);
}

export const NOTHING = exactly(0);

export function eventAt(
  site: Site,
  kind: Kind,
  operands: readonly Tracked[],
  value: number,
  exact: Wide,
  before: number = 0,
  source?: Event,
): Event {
  const { cursor, loops, unit } = site;
  const values = new Array<number>(operands.length);
  let fresh = true;
  for (let k = 0; k < operands.length; k++) {
    values[k] = operands[k].value;
    fresh &&= operands[k].error <= unit;
  }
  return {
    site,
    kind,
    serial: cursor.events++,
    moment: cursor.moment,
    offset: cursor.offset,
    counters: loops.length > 0 ? loops.map(({ slot }) => cursor.counters[slot]) : undefined,
    operands: values,
    value,
    exact,
    before,
    source,
    fresh,
  };
}

/** A value whose error is all the doing of one event. */
export function blamedOn(event: Event): Tracked {
  return new Tracked(event.value, event.exact, relativeError(event.value, event.exact), [{ event, share: 1 }], 1);
}

const WORDS = 6;

/** An array of tracked floats. Its numbers stay out of the collected heap. */
export class Field {
  readonly length: number;
  private readonly words: Float64Array;
  private readonly blames: (Blame | undefined)[];

  constructor(length: number) {
    this.length = length;
    this.words = new Float64Array(WORDS * length);
    this.blames = new Array<Blame | undefined>(length).fill(undefined);
  }

  get(offset: number): Tracked {
    if (!(offset >= 0 && offset < this.length)) return NOTHING;
    const { words } = this;
    const at = WORDS * offset;
    const exact = new Wide(words[at + 1], words[at + 2], words[at + 3] | 0);
    return new Tracked(words[at], exact, words[at + 4], this.blames[offset], words[at + 5]);
  }

  put(offset: number, { value, exact, error, blame, explained }: Tracked): void {
    const { words } = this;
    const at = WORDS * offset;
    words[at] = value;
    words[at + 1] = exact.hi;
    words[at + 2] = exact.lo;
    words[at + 3] = exact.scale;
    words[at + 4] = error;
    words[at + 5] = explained;
    this.blames[offset] = blame;
  }

  set(from: Field): void {
    this.words.set(from.words);
    for (let offset = 0; offset < this.length; offset++) this.blames[offset] = from.blames[offset];
  }
}
