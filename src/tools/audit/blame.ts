/**
 * Passes blame from operands to results. It travels with the error: an operand's blame is weighted by what its
 * error adds to the result's, and an accurate result has no blame at all. So only what reaches an output is left there.
 */
import { blamedOn, eventAt, Tracked, type Blame, type Event, type Kind, type Site } from "./tracked.js";
import { relativeError, type Wide } from "./wide.js";

/** An error of up to this many roundings is normal, and no operation is blamed for it. */
export const TOLERATED = 8;

/** An operation that magnifies an error this much takes its share at once. */
const STEEP = 4;

/** An error of fewer roundings than this is not worth naming beside what magnified it. */
const NEGLIGIBLE = 32;

/** The part of an error that may go unexplained before the operation at hand takes it. */
const UNCLAIMED = 0.2;

/** Blame drops the events with a smaller share than this, and keeps at most `MOST_SHARES`. */
const SMALLEST_SHARE = 0.03;
const MOST_SHARES = 4;

interface Share {
  event: Event;
  share: number;
}

const isSameFault = (a: Event, b: Event): boolean => a.site === b.site && a.kind === b.kind;

/** Whether `a` should stand for both of two events of one site. Roundings that add up show best at their end. */
function isClearer(a: Event, aShare: number, b: Event, bShare: number): boolean {
  return a.kind === "absorption" || a.kind === "rounding" ? a.serial > b.serial : aShare > bShare;
}

/** Two blames in the proportion p to q. Most operations of a stencil come here, so it makes only what it returns. */
function mixed(a: Blame, p: number, b: Blame, q: number): Blame {
  if (a === b || q <= SMALLEST_SHARE * p) return a;
  if (p <= SMALLEST_SHARE * q) return b;
  if (a.length === 1 && b.length === 1 && isSameFault(a[0].event, b[0].event))
    return isClearer(a[0].event, p, b[0].event, q) ? a : b;
  const all: Share[] = [];
  for (let k = 0; k < a.length; k++) all.push({ event: a[k].event, share: a[k].share * p });
  for (let k = 0; k < b.length; k++) {
    const { event } = b[k];
    const share = b[k].share * q;
    let at = 0;
    while (at < all.length && !isSameFault(all[at].event, event)) at++;
    const entry = at < all.length ? all[at] : { event, share: 0 };
    if (isClearer(event, share, entry.event, entry.share)) entry.event = event;
    entry.share += share;
    for (; at > 0 && all[at - 1].share < entry.share; at--) all[at] = all[at - 1];
    all[at] = entry;
  }
  while (all.length > MOST_SHARES || all[all.length - 1].share < SMALLEST_SHARE * all[0].share) all.pop();
  return normalised(all);
}

function normalised(shares: Share[]): Blame {
  let total = 0;
  for (let k = 0; k < shares.length; k++) total += shares[k].share;
  for (let k = 0; k < shares.length; k++) shares[k].share /= total;
  return shares;
}

/** An operand's blame where its error has become `error`, less the events whose magnification that undoes. */
function remaining(blame: Blame, error: number): Blame | undefined {
  let kept = 0;
  for (let k = 0; k < blame.length; k++) if (error > 2 * blame[k].event.before) kept++;
  if (kept === blame.length || kept === 0) return kept > 0 ? blame : undefined;
  return normalised(
    blame.filter(({ event }) => error > 2 * event.before).map(({ event, share }) => ({ event, share })),
  );
}

function kindOf({ node }: Site, gain: number): Kind {
  switch (node.kind === "operation" ? node.op : "add") {
    case "add":
    case "sub":
    case "fma":
    case "rem":
      return gain >= 2 ? "cancellation" : "absorption";
    case "half":
    case "float":
    case "double":
      return "conversion";
    case "mul":
    case "div":
    case "chain":
    case "over":
      return "rounding";
    default:
      return gain >= 2 ? "amplification" : "rounding";
  }
}

/** The event that made an operand's NaN or infinity. */
export function originOf({ value, blame }: Tracked): Event | undefined {
  return Number.isFinite(value) ? undefined : blame?.[0].event;
}

/** The chief cause of the largest error among some operands. */
export function sourceAmong(operands: readonly Tracked[]): Event | undefined {
  const blamed = operands.filter(({ blame }) => blame);
  return blamed.sort((a, b) => b.error - a.error)[0]?.blame?.[0].event;
}

/** A NaN or an infinity keeps the blame of the earliest that led to it. Where an infinity turns to NaN, that is added. */
function nonfinite(site: Site, value: number, exact: Wide, operands: readonly Tracked[]): Tracked {
  let first: Tracked | undefined;
  let order = Infinity;
  let hasNaN = false;
  let hasNonfinite = false;
  for (const operand of operands) {
    const origin = originOf(operand);
    const rank = origin && origin.serial + (origin.kind === "given" ? 2 ** 52 : 0);
    if (rank !== undefined && rank < order) {
      first = operand;
      order = rank;
    }
    hasNaN ||= Number.isNaN(operand.value);
    hasNonfinite ||= !Number.isFinite(operand.value);
  }
  const isNew = !hasNonfinite || (Number.isNaN(value) && !hasNaN);
  if (!isNew) return new Tracked(value, exact, relativeError(value, exact), first?.blame, Number(first !== undefined));
  const event = eventAt(site, "nonfinite", operands, value, exact, 0, first ? undefined : sourceAmong(operands));
  if (!first?.blame || first.blame[0].event.kind === "given") return blamedOn(event);
  const shares = [first.blame[0].event, event].map((it) => ({ event: it, share: 0.5 }));
  return new Tracked(value, exact, relativeError(value, exact), shares, 1);
}

/**
 * The result of an operation that may be inaccurate. `effects` holds the relative error that each operand's error
 * gives it, and `own` that of its own rounding.
 */
export function blamed(
  site: Site,
  value: number,
  exact: Wide,
  error: number,
  operands: readonly Tracked[],
  effects: readonly number[],
  own: number,
): Tracked {
  if (!Number.isFinite(value)) return nonfinite(site, value, exact, operands);
  const { unit } = site;
  let total = own;
  let chief = 0;
  for (let k = 0; k < operands.length; k++) {
    total += effects[k];
    if (effects[k] > effects[chief]) chief = k;
  }
  if (own > TOLERATED * unit && 2 * own >= total) return blamedOn(eventAt(site, "underflow", operands, value, exact));

  // What is magnified is shared by the digits that each event cost.
  const before = Math.max(operands[chief].error, unit);
  const gain = error / before;
  const inherited = gain <= 1.5 ? 1 : before < NEGLIGIBLE * unit ? 0 : Math.log(before / unit) / Math.log(error / unit);
  let blame: Blame | undefined;
  let explained = 0;
  for (let k = 0; k < operands.length && inherited > 0; k++) {
    const part = effects[k] / total;
    const weight = part * operands[k].explained * inherited;
    const more = weight > 0 ? remaining(operands[k].blame as Blame, error * part) : undefined;
    if (!more) continue;
    blame = blame ? mixed(blame, explained, more, weight) : more;
    explained += weight;
  }
  if (blame && gain < STEEP && (1 - explained <= UNCLAIMED || (1 - explained) * error <= TOLERATED * unit))
    return new Tracked(value, exact, error, blame, explained);

  const kind = kindOf(site, gain);
  const magnifies = kind === "cancellation" || kind === "amplification";
  const source = magnifies && operands[chief].explained === 0 ? operands[chief].blame?.[0].event : undefined;
  const claim = [{ event: eventAt(site, kind, operands, value, exact, magnifies ? before : 0, source), share: 1 }];
  return new Tracked(value, exact, error, blame ? mixed(blame, explained, claim, 1 - explained) : claim, 1);
}
