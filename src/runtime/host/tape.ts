/** The checkpoints of a loop that is taken backward. Which states it keeps changes time and memory, and never a bit. */

/**
 * How far to run before the next checkpoint, for the least work in all (Griewank's binomial schedule). With c
 * checkpoints, and no step run more than t times, C(c + t, t) states can be visited backward.
 */
export function checkpointStride(states: number, checkpoints: number): number {
  let repeats = 1;
  let before = 1;
  let reach = checkpoints + 1;
  while (reach < states)
    [repeats, before, reach] = [repeats + 1, reach, (reach * (checkpoints + repeats + 1)) / (repeats + 1)];
  return Math.max(1, Math.round(Math.min(before, states - (before * checkpoints) / (checkpoints + repeats - 1))));
}

export class Tape<State> {
  private readonly kept: { position: number; state: State }[] = [];

  /** Keeps the state before iteration `position`, if that saves work on the way to the state before iteration `target`. */
  offer(position: number, target: number, room: number, copy: () => State): void {
    const top = this.kept[this.kept.length - 1];
    if (top) {
      const free = room - this.kept.length;
      if (free < 1 || position >= target) return;
      if (position !== top.position + checkpointStride(target - top.position + 1, free + 1)) return;
    }
    if (target >= 0) this.kept.push({ position, state: copy() });
  }

  /** The last state kept, and its position. If that is `target` it is handed over, and otherwise copied. */
  resume(target: number, copy: (state: State) => State): [position: number, state: State] {
    const { position, state } = this.kept[this.kept.length - 1];
    if (position === target) this.kept.pop();
    return [position, position === target ? state : copy(state)];
  }
}
