/* The checkpoints of a loop that is taken backward. Which states it keeps changes time and memory, and never a bit. */

typedef struct checkpoint {
  struct checkpoint *below;
  int32_t position, depth;
} checkpoint;

/* How far to run before the next checkpoint, for the least work in all: Griewank's binomial schedule. */
NEVER_INLINE double checkpoint_stride(double states, double checkpoints) {
  double repeats = 1, before = 1, reach = checkpoints + 1;
  for (; reach < states; repeats++) {
    before = reach;
    reach = reach * (checkpoints + repeats + 1) / (repeats + 1);
  }
  return fmax(1, floor(0.5 + fmin(before, states - before * checkpoints / (checkpoints + repeats - 1))));
}

/* Whether to keep the state before iteration `position`, on the way to the state before iteration `target`. */
NEVER_INLINE bool should_keep(const checkpoint *top, int32_t position, int32_t target, int32_t room) {
  if (!top) return target >= 0;
  double spare = (double)room - top->depth;
  return spare >= 1 && position < target && position == top->position + checkpoint_stride((double)target - top->position + 1, spare + 1);
}

/* Pushes an entry of this size. Its first member is a `checkpoint`. */
NEVER_INLINE stencilc_status push_checkpoint(call_state *state, checkpoint **top, size_t bytes, int32_t position) {
  const memory_block *block = take_block(&state->entries, bytes, NULL);
  if (!block) return out_of_memory(state, "a checkpoint", (double)bytes);
  checkpoint *entry = block->data;
  *entry = (checkpoint){*top, position, *top ? (*top)->depth + 1 : 1};
  *top = entry;
  return STENCILC_OK;
}

/* The entry can be read until the next push. */
NEVER_INLINE void pop_checkpoint(call_state *state, checkpoint **top) {
  block_of(state->entries, *top)->holders = 0;
  *top = (*top)->below;
}
