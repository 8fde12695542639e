/** Runs a kernel beside its shadow, and ranks what is to blame for the outputs that fall short. */
import type { Built } from "../../build.js";
import type { Program } from "../../lower/modules.js";
import { ArgumentError, KernelError } from "../../runtime/host/arguments.js";
import type { Arguments } from "../run/runners.js";
import { CheckFailed, TooLong } from "./cells.js";
import { findingOf, type Charge, type Finding } from "./findings.js";
import { firstRun, type RunOptions } from "./first-run.js";
import type { Machine, TrackedOutput } from "./machine.js";
import { isChanged, judge, valueAt, type Harm, type Judged } from "./outputs.js";
import type { Decider, Event, Site } from "./tracked.js";
import { wrapNotes } from "./wrap.js";

export interface AuditOptions extends RunOptions {
  /** The correct digits that each float output should have. */
  readonly digits?: number;
}

export interface Audit {
  /** Set if the program failed. There are then no outputs, and a finding names the NaN or infinity that it had met. */
  readonly failure?: KernelError;
  readonly outputs: readonly Judged[];
  /** The most harmful first. */
  readonly findings: readonly Finding[];
  readonly notes: readonly string[];
}

/** Runs spent on telling which of several decisions matter. */
const MOST_TRIALS = 12;

/** An expression is reported if it causes this share of the sum of an output's errors. */
const SHARE_OF_ALL = 0.1;

/** It is also reported if it causes an error that is this share of the output's largest. */
const SHARE_OF_WORST = 0.25;

/** Operations that come from one expression are one finding. */
function placeKey({ node: { span, id } }: Site): string {
  return span ? [span.source.path, span.start, span.end, span.derived].join() : String(id);
}

function groupedBy<T>(items: Iterable<T>, key: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item))?.push(item);
  }
  return [...groups.values()];
}

/** The decisions of one expression that went wrong in the first run. */
interface Suspect {
  readonly sites: readonly Site[];
  readonly events: readonly Event[];
}

function suspectsAmong(sites: readonly Site[], eventsOf: (site: Site) => readonly Event[]): Suspect[] {
  return groupedBy(sites, placeKey)
    .map((group) => ({ sites: group, events: group.flatMap(eventsOf).sort((a, b) => a.serial - b.serial) }))
    .filter(({ events }) => events.length > 0)
    .sort((a, b) => a.events[0].serial - b.events[0].serial);
}

/** Runs the program again with other answers at some decisions. */
class Experiments {
  private readonly machine: Machine;
  private readonly args: Arguments;
  private readonly first: readonly TrackedOutput[];
  /** Another path may never end. */
  private readonly workLimit: number;
  private readonly trials = new Map<string, TrackedOutput[] | undefined>();

  constructor(machine: Machine, args: Arguments, first: readonly TrackedOutput[]) {
    this.machine = machine;
    this.args = args;
    this.first = first;
    this.workLimit = 3 * machine.cursor.work + 1e6;
  }

  /** Follows the decider at `sites`, or at every site. Undefined if the run fails, takes too long, or gives other shapes. */
  run(follows: Decider, sites?: readonly Site[]): TrackedOutput[] | undefined {
    const chosen = sites && new Set(sites);
    this.machine.cursor.follows = (site) => ((chosen?.has(site) ?? true) ? follows : "program");
    try {
      const outputs = this.machine.run(this.args, this.workLimit);
      return outputs.every(({ shape }, k) => shape.join() === this.first[k].shape.join()) ? outputs : undefined;
    } catch (error) {
      if (error instanceof CheckFailed || error instanceof TooLong || error instanceof ArgumentError) return undefined;
      throw error;
    }
  }

  /** Bisects suspects that change an output together, to find those that change it on their own. */
  culprits(suspects: readonly Suspect[], harms: (outputs: readonly TrackedOutput[]) => boolean): readonly Suspect[] {
    const isHarmful = (some: readonly Suspect[]): boolean => {
      const key = some.map(({ events }) => events[0].serial).join();
      if (!this.trials.has(key) && this.trials.size >= MOST_TRIALS) return true;
      if (!this.trials.has(key))
        this.trials.set(
          key,
          this.run(
            "shadow",
            some.flatMap(({ sites }) => sites),
          ),
        );
      const outputs = this.trials.get(key);
      return !outputs || harms(outputs);
    };
    if (suspects.length <= 1) return suspects;
    const halves = [suspects.slice(0, suspects.length >> 1), suspects.slice(suspects.length >> 1)].filter(isHarmful);
    return halves.length === 0 ? suspects : halves.flatMap((half) => this.culprits(half, harms));
  }
}

/** Adds up one output's errors by the expression that caused them, and keeps the large ones. */
function charges(judged: Judged, harms: Iterable<Harm>): Charge[] {
  const sums = new Map<string, { worst: Harm; event: Event; total: number; elements: number; last: number }>();
  const keys = new Map<Site, string>();
  const weightOf = ({ error, share }: Harm): number => error * share;
  let all = 0;
  let most = 0;
  for (const harm of harms) {
    const { event, offset } = harm;
    if (!event || event.kind === "given") continue;
    if (!keys.has(event.site)) keys.set(event.site, placeKey(event.site));
    const key = event.kind + keys.get(event.site);
    const sum = sums.get(key) ?? { worst: harm, event, total: 0, elements: 0, last: -1 };
    const isWorse = event.kind === "nonfinite" ? event.serial < sum.event.serial : weightOf(harm) > weightOf(sum.worst);
    if (isWorse) {
      sum.worst = harm;
      sum.event = event;
    }
    sum.total += weightOf(harm);
    sum.elements += Number(offset !== sum.last);
    sum.last = offset;
    sums.set(key, sum);
    if (event.kind !== "nonfinite") {
      all += weightOf(harm);
      most = Math.max(most, weightOf(harm));
    }
  }
  return [...sums.values()]
    .filter(
      ({ event, total, worst }) =>
        event.kind === "nonfinite" ||
        total >= SHARE_OF_ALL * all ||
        (worst.share > 0.5 && weightOf(worst) >= SHARE_OF_WORST * most),
    )
    .map(({ event, worst, total, elements }) => ({
      event,
      reach: { judged, offset: worst.offset, elements },
      weight: event.kind === "nonfinite" ? 1 : (most * total) / all,
    }));
}

/** The charges against the decisions that change elements of the outputs. */
function decisionCharges(judged: readonly Judged[], suspects: readonly Suspect[], experiments: Experiments): Charge[] {
  return judged.flatMap((it, k) => {
    const harms = it.verdict.ok || it.verdict.decided === 0 ? [] : [...it.harms()].filter(({ event }) => !event);
    if (harms.length === 0) return [];
    const worst = harms.reduce((a, b) => (b.error > a.error ? b : a));
    const isThere = ({ moment, offset }: Event): boolean =>
      offset === worst.offset && moment.shape.join() === it.output.shape.join();
    const reach = { judged: it, offset: worst.offset, elements: harms.length };
    return experiments
      .culprits(suspects, (outputs) => harms.some(({ offset }) => isChanged(it.output, outputs[k], offset)))
      .map(({ events }) => ({ event: events.find(isThere) ?? events[0], reach, weight: worst.error }));
  });
}

/** A NaN that a comparison or a conversion swallows reaches an output if another answer there changes it. */
function swallowedCharges(judged: readonly Judged[], suspects: readonly Suspect[], experiments: Experiments): Charge[] {
  return suspects.slice(0, MOST_TRIALS / 2).flatMap(({ sites, events: [event] }) => {
    const swallowedBy = sites[0].node.span;
    const outputs = experiments.run("notNaN", sites);
    if (!outputs) return [{ event, swallowedBy, weight: 1 }];
    return judged.flatMap((it, k) => {
      const offsets = [...it.errors.keys()].filter((at) => !Object.is(valueAt(it.output, at), valueAt(outputs[k], at)));
      const reach = { judged: it, offset: offsets[0], elements: offsets.length };
      return offsets.length > 0 ? [{ event, swallowedBy, reach, weight: 1 }] : [];
    });
  });
}

/** NaNs and infinities come first, in the order in which they were made. */
function ranked(all: readonly Charge[], machine: Machine): Finding[] {
  const isNonfinite = ({ event }: Charge): boolean => event.kind === "nonfinite";
  const order = (a: Charge, b: Charge): number =>
    isNonfinite(a) && isNonfinite(b)
      ? a.event.serial - b.event.serial
      : Number(isNonfinite(b)) - Number(isNonfinite(a)) || b.weight - a.weight;
  return groupedBy(all.toSorted(order), ({ event }) => event.kind + placeKey(event.site)).map((group) =>
    findingOf(group, () => machine.nodes()),
  );
}

function givenNotes(judged: readonly Judged[]): string[] {
  return judged.flatMap(({ verdict, harms }) => {
    const names = new Set<string | undefined>();
    for (const { event } of verdict.nonfinite > 0 ? harms() : [])
      if (event?.kind === "given") names.add(event.site.node.name);
    return [...names].map(
      (name) => `the argument \`${name}\` holds a NaN or an infinity, which reaches \`${verdict.name}\``,
    );
  });
}

/** `built` holds one kernel of the program. Throws an ArgumentError as its reference does. */
export function audit(program: Program, built: Built, args: Arguments, options: AuditOptions = {}): Audit {
  const [machine, outputs] = firstRun(program, built, args, options);
  if (outputs instanceof KernelError) {
    const met = suspectsAmong(machine.sites, ({ metNonfinite }) => (metNonfinite ? [metNonfinite] : []));
    const findings = ranked(
      met.slice(0, 1).map(({ events: [event] }) => ({ event, weight: 1 })),
      machine,
    );
    return { failure: outputs, outputs: [], findings, notes: [] };
  }
  const flipped = suspectsAmong(machine.sites, ({ flips }) => flips);
  const swallowing = suspectsAmong(machine.sites, ({ metNaN }) => (metNaN ? [metNaN] : []));
  const experiments = new Experiments(machine, args, outputs);
  const truths = flipped.length > 0 ? experiments.run("shadow") : outputs;
  const judged = outputs.map((output, k) =>
    judge(machine.kernel.outputs[k].array, output, (truths ?? outputs)[k], options.digits),
  );

  const all = [
    ...judged.flatMap((it) => (it.verdict.ok ? [] : charges(it, it.harms()))),
    ...decisionCharges(judged, flipped, experiments),
  ];
  const notes = [...givenNotes(judged), ...wrapNotes(built, args)];
  if (!all.some(({ event }) => event.kind === "nonfinite")) {
    all.push(...swallowedCharges(judged, swallowing, experiments));
    if (!truths) {
      all.push(...experiments.culprits(flipped, () => false).map(({ events: [event] }) => ({ event, weight: 1 })));
      notes.push(
        "with the shadow's own decisions the run fails, does not end, or has other sizes, so the digits are those of the program's path",
      );
    }
  }
  return { outputs: judged, findings: ranked(all, machine), notes };
}
