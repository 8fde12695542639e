/** What must wait for what, so that printing and saving keep their order with each other and with failures. */
import type { Check, Effects, Loop } from "../ir/nodes.js";
import { isVisible, isWatched } from "../ir/watches.js";

export function effectOrder({ checks, loops }: Effects): Map<Check | Loop, (Check | Loop)[]> {
  const waits = new Map<Check | Loop, (Check | Loop)[]>();
  let lastWatched: Loop[] = [];
  let lastVisible: Loop[] = [];
  let since: (Check | Loop)[] = [];
  let unplaced = checks;
  const place = (effect: Check | Loop, more: readonly (Check | Loop)[] = []): void => {
    waits.set(effect, [...lastVisible, ...more]);
    since.push(effect);
  };
  for (const loop of loops) {
    if (isVisible(loop)) {
      const isEarlier = ({ order = Infinity }: Check): boolean => order <= loop.counter.id;
      for (const check of unplaced.filter(isEarlier)) place(check);
      unplaced = unplaced.filter((check) => !isEarlier(check));
      place(loop, [...since]);
      [lastVisible, since] = [[loop], []];
    } else place(loop, isWatched(loop) ? lastWatched : []);
    if (isWatched(loop)) lastWatched = [loop];
  }
  for (const check of unplaced) place(check);
  return waits;
}
