/* The memory of a call's arrays. */

NEVER_INLINE stencilc_status out_of_memory(call_state *state, const char *name, double bytes) {
  say_text(state, "there is not enough memory for `%s`, which takes %.0f bytes", name, bytes);
  return STENCILC_NO_MEMORY;
}

/* Touching new memory costs a fault for each page, which can take longer than a stage does. */
NEVER_INLINE void prefer_huge_pages(void *data, size_t bytes) {
#ifdef MADV_HUGEPAGE
  size_t skipped = -(uintptr_t)data % 65536;
  if (bytes >= 4 << 20) madvise((char *)data + skipped, bytes - skipped, MADV_HUGEPAGE);
#else
  (void)data, (void)bytes;
#endif
}

#ifdef STENCILC_MPI
/* A rank has addresses for a whole array, and touches only its own rows. */
NEVER_INLINE void *allocate_block(size_t bytes);
#else
NEVER_INLINE void *allocate_block(size_t bytes) {
  void *allocation = malloc(bytes);
  if (allocation) prefer_huge_pages(allocation, bytes);
  return allocation;
}
#endif

/* Lets the call compute in one of the caller's outputs, which often saves a copy at the end. */
NEVER_INLINE stencilc_status lend_output(call_state *state, const char *name, void *data, size_t bytes) {
  if (bytes == 0) return STENCILC_OK;
  memory_block *block = malloc(sizeof *block);
  if (!block) return out_of_memory(state, name, sizeof *block);
  *block = (memory_block){.next = state->blocks, .data = data, .bytes = bytes};
  state->blocks = block;
  return STENCILC_OK;
}

/* Takes `wanted` if that is free, and else a block of the same size, so a time loop allocates nothing after its first steps. */
NEVER_INLINE memory_block *take_block(memory_block **blocks, size_t bytes, const void *wanted) {
  memory_block *found = NULL;
  for (memory_block *block = *blocks; block && !(found && (found->data == wanted || !wanted)); block = block->next) {
    if (block->holders == 0 && block->bytes == bytes && (block->data == wanted || (block->allocation && !found))) found = block;
  }
  if (!found) {
    /* Large arrays start at different places in a page, so that their rows do not compete for the same cache sets. */
    size_t offset = 0;
    for (memory_block *block = *blocks; block && bytes >= 1 << 16; block = block->next) offset = (offset + 320) % 4096;
    found = malloc(sizeof *found);
    char *allocation = found ? allocate_block(bytes + offset + 64) : NULL;
    if (!allocation) return free(found), NULL;
    char *data = allocation + offset + (64 - (uintptr_t)allocation % 64);
    *found = (memory_block){.next = *blocks, .data = data, .bytes = bytes, .allocation = allocation};
    *blocks = found;
  }
  found->holders = 1;
  return found;
}

/* Sets the pointer at `array` to memory for that shape. An empty axis counts as 1, since a clamped index reads there. */
NEVER_INLINE stencilc_status take_array(call_state *state, void *array, const char *name, size_t each, int rank, const int64_t *shape, const void *wanted) {
  TRY(expect_count(state, name, rank, shape));
  double room = (double)each;
  for (int axis = 0; axis < rank; axis++) room *= shape[axis] > 0 ? (double)shape[axis] : 1;
  memory_block *block = room > (double)(SIZE_MAX / 2) ? NULL : take_block(&state->blocks, (size_t)room, wanted);
  if (!block) return out_of_memory(state, name, room);
  block->taken_at = state->stages_given;
  memcpy(array, &block->data, sizeof block->data);
  return STENCILC_OK;
}

NEVER_INLINE memory_block *block_of(memory_block *block, const void *data) {
  while (block && block->data != data) block = block->next;
  return block;
}

NEVER_INLINE void release_array(call_state *state, const void *data) {
  memory_block *block = block_of(state->blocks, data);
  if (block) block->holders--;
}

/* Adds a holder. A stage may write an array only after `own_array`. */
NEVER_INLINE void *share_array(call_state *state, void *data) {
  memory_block *block = block_of(state->blocks, data);
  if (block) block->holders++;
  return data;
}

NEVER_INLINE void release_all_but(call_state *state, const void *const *results, int count) {
  for (memory_block *block = state->blocks; block; block = block->next) {
    block->holders = 0;
    for (int k = 0; k < count; k++) block->holders += block->data == results[k];
  }
}

/* Whether nothing will read what a block holds now, apart from stages that were given earlier. */
ALWAYS_INLINE bool is_unused(const call_state *state, const memory_block *block) {
  return block && (block->holders == 0 || block->taken_at == state->stages_given);
}

/* Replaces the pointer at `array` by one to a copy, if the result lies in an output other than its own. */
NEVER_INLINE stencilc_status vacate_output(call_state *state, void *array, const char *name, const void *own) {
  void *data;
  memcpy(&data, array, sizeof data);
  const memory_block *block = block_of(state->blocks, data);
  if (!block || block->allocation || data == own) return STENCILC_OK;
  TRY(take_array(state, array, name, block->bytes, 0, NULL, NULL));
  memcpy(&data, array, sizeof data);
  memcpy(data, block->data, block->bytes);
  return STENCILC_OK;
}
