/**
 * Loops that print or save. Each is lowered as it would be without that, and gets a twin on the host that watches. So no
 * watch can change where a loop runs, or what its derivative adds first.
 */
import {
  effectRoots,
  isArray,
  type Effects,
  type Loop,
  type LoopFields,
  type Node,
  type Scalar,
} from "../../ir/nodes.js";
import { mapEffects, rewrite, type Mapping } from "../../ir/rewrite.js";
import { inProgramOrder } from "../../ir/watches.js";
import type { Context, Gathered } from "../context.js";

/** All effects, with each twin that watches in the place of its silent one. */
export function withWatched({ checks, loops, watched }: Gathered): Effects {
  if (!watched?.loops.length) return { checks, loops };
  const twins = new Set(watched.loops.map(({ silent }) => silent));
  return {
    checks: [...checks, ...watched.checks],
    loops: inProgramOrder([...loops, ...watched.loops].filter((loop) => !twins.has(loop))),
  };
}

export function noteWatchedHostLoop(ctx: Context, silent: Loop, effects: Gathered): void {
  if (!effects.watched?.loops.length) return;
  const { counters, effects: outer } = ctx.place;
  const anchors = [...silent.anchors, ...counters.slice(-1)];
  outer.watched?.loops.push(ctx.graph.loop({ ...silent, ...withWatched(effects), anchors, silent }));
}

function replacing(ctx: Context, roots: readonly Node[], binders: readonly Node[], values: readonly Node[]): Mapping {
  return rewrite(ctx.graph, roots, {
    enter: ({ free }) => free.some((binder) => binders.includes(binder)),
    leave: (_, original) => values[binders.indexOf(original)],
  });
}

/** A loop of scalars outside any cell. Its twin repeats its work, with the scalars that the host cannot compute in arrays. */
export function noteWatchedCellLoop(ctx: Context, loop: Omit<LoopFields, keyof Effects>, effects: Gathered): void {
  if (!effects.watched?.loops.length) return;
  const { graph, place } = ctx;
  const all = withWatched(effects);
  const counter = graph.counter("host", loop.count, "trip", "iteration");
  const depth = ctx.loopDepths.get(loop.counter);
  if (depth !== undefined) ctx.loopDepths.set(counter, depth);
  const roots = [loop.condition, ...loop.next, ...all.loops, ...all.checks.map(({ failure }) => failure)];
  for (let onDevice = loop.init.map(({ known }) => known === "device"); ;) {
    const carried = loop.carried.map(({ type, name }, k) =>
      onDevice[k] ? graph.slot(type, [], name) : graph.variable(type, "host", name),
    );
    const values = carried.map((it) => (isArray(it) ? graph.read(it, []) : it));
    const get = replacing(ctx, roots, [loop.counter, ...loop.carried], [counter, ...values]);
    const needsDevice = loop.next.map((value, k) => onDevice[k] || get(value).known === "device");
    if (needsDevice.some((needs, k) => needs !== onDevice[k])) {
      onDevice = needsDevice;
      continue;
    }
    const [init, next] = [loop.init, loop.next.map(get)].map((parts) =>
      parts.map((it, k) => (onDevice[k] ? graph.map([], it as Scalar) : it)),
    );
    const fields = {
      host: true,
      counter,
      carried,
      init,
      next,
      condition: get(loop.condition),
      anchors: place.counters.slice(-1),
    };
    return void place.effects.watched?.loops.push(graph.loop({ ...loop, ...fields, ...mapEffects(all, get) }));
  }
}

/** Runs `body`, and replaces variables in the watches that it adds. */
export function substitutingInWatches<T>(
  ctx: Context,
  binders: readonly Node[],
  values: readonly Node[],
  body: () => T,
): T {
  const { watched } = ctx.place.effects;
  if (!watched) return body();
  const [checks, loops] = [watched.checks.length, watched.loops.length];
  const takeAdded = (): Effects => ({ checks: watched.checks.splice(checks), loops: watched.loops.splice(loops) });
  try {
    const result = body();
    const added = takeAdded();
    const changed = mapEffects(added, replacing(ctx, effectRoots(added), binders, values));
    watched.checks.push(...changed.checks);
    watched.loops.push(...changed.loops);
    return result;
  } catch (error) {
    takeAdded();
    throw error;
  }
}
