/** What the reader of each format gives: an array whose header has been read, and whose elements have not. */
import { didYouMean } from "../../diagnostics/diagnostic.js";
import type { ToolErrorKind } from "../errors.js";
import type { Dtype, Numbers } from "./numbers.js";

/** Why a file cannot be read. The message follows the words "cannot read FILE:". */
export class FileError extends Error {
  readonly help?: string;
  readonly kind: ToolErrorKind;

  constructor(reason: string, help?: string, kind: ToolErrorKind = "fault") {
    super(reason);
    this.help = help;
    this.kind = kind;
  }
}

/** The positions of the cells along one axis of an input. */
export interface Coordinate {
  readonly name: string;
  /** From 0: x in `A[x, y]` is axis 0. */
  readonly axis: number;
  readonly values: Float64Array;
  /** Such as `units`. */
  readonly attributes: Readonly<Record<string, string>>;
}

/** Consecutive elements. Where some are missing, a piece of an integer array is a Float64Array with NaN in it. */
export interface Piece {
  readonly start: number;
  readonly data: Numbers;
}

export interface FileArray {
  /** In a file that can hold several. */
  readonly name?: string;
  readonly dtype: Dtype;
  readonly shape: readonly number[];
  /** Whether the pieces are in C order. Otherwise the first index is the fastest. */
  readonly lastIndexFastest?: boolean;
  /** What was left out of the file, to tell the user. */
  readonly notes?: readonly string[];
  /**
   * All the elements, about `size` at a time. A piece may be overwritten once the next is asked for. Where `whole` is
   * given, it has the array's type and length, and a reader may put each piece straight into its place there.
   */
  readonly pieces: (size: number, whole?: Numbers) => Iterable<Piece> | AsyncIterable<Piece>;
  readonly coordinates?: () => Promise<Coordinate[]>;
}

/** What the array is read for. A CSV file takes its type and rank from this, since it states neither. */
export interface Wanted {
  /** The text after the colon in `file:name`. */
  readonly name?: string;
  readonly rank?: number;
  readonly dtype?: Dtype;
}

const MOST_LISTED = 40;

function listed(names: readonly string[]): string {
  const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : "";
  return names.slice(0, MOST_LISTED).join(", ") + more;
}

/** The wanted one of `names`, or without a name the only one of the `likely`. */
export function chooseName(
  path: string,
  wanted: string | undefined,
  names: readonly string[],
  likely: readonly string[] = names,
): string {
  if (names.length === 0) throw new FileError("it holds no array of numbers");
  if (wanted === undefined) {
    if (likely.length === 1) return likely[0];
    const help = `name one, as in ${path}:${likely[0]}`;
    throw new FileError(`it holds ${likely.length} arrays: ${listed(likely)}`, help, "usage");
  }
  const found = names.find((name) => name === wanted) ?? names.find((name) => name.normalize() === wanted.normalize());
  if (found !== undefined) return found;
  throw new FileError(`it has no array \`${wanted}\`; it holds ${listed(names)}`, didYouMean(wanted, names), "usage");
}
