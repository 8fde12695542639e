/* Copies of arrays. One to or from the caller may also flush, and give every NaN the same bits. */

typedef enum { COPY_AS_IS, COPY_CLEAN_FLOAT32, COPY_CLEAN_FLOAT64, COPY_FROM_FLOAT16, COPY_TO_FLOAT16 } copy_kind;

typedef struct {
  void *to;
  const void *from;
  /* The elements in all and in a row, and the bytes of each. */
  size_t count, row, each;
  copy_kind kind;
} copy_arguments;

ALWAYS_INLINE bool has_nan(const void *data, size_t each, size_t first, size_t end) {
  uint32_t narrow = 0;
  uint64_t wide = 0;
  if (each == 4) for (size_t k = first; k < end; k++) narrow |= -(uint32_t)(((const float *)data)[k] != ((const float *)data)[k]);
  else for (size_t k = first; k < end; k++) wide |= -(uint64_t)(((const double *)data)[k] != ((const double *)data)[k]);
  return narrow || wide;
}

static int32_t copy_rows(const void *arguments, int32_t first_row, int32_t end_row, bool streams) {
  const copy_arguments copy = *(const copy_arguments *)arguments;
  size_t first = (size_t)first_row * copy.row, end = (size_t)end_row * copy.row < copy.count ? (size_t)end_row * copy.row : copy.count;
  if (copy.to == copy.from && !has_nan(copy.from, copy.each, first, end)) return 0;
  if (copy.kind == COPY_AS_IS) memcpy((char *)copy.to + first * copy.each, (const char *)copy.from + first * copy.each, (end - first) * copy.each);
  else if (copy.kind == COPY_CLEAN_FLOAT32) for (size_t k = first; k < end; k++) ((float *)copy.to)[k] = stored_f32(flushed_f32(((const float *)copy.from)[k]));
  else if (copy.kind == COPY_CLEAN_FLOAT64) for (size_t k = first; k < end; k++) ((double *)copy.to)[k] = stored_f64(((const double *)copy.from)[k]);
  else if (copy.kind == COPY_FROM_FLOAT16) for (size_t k = first; k < end; k++) ((float *)copy.to)[k] = fromhalfbits_u32(((const uint16_t *)copy.from)[k]);
  else for (size_t k = first; k < end; k++) ((uint16_t *)copy.to)[k] = (uint16_t)bits_f16(((const float *)copy.from)[k]);
  return 0;
}

/* It may wait in the queue, as a stencil that reaches no other row. A clean copy of an array onto itself changes only its NaNs. */
NEVER_INLINE void copy_array(call_state *state, void *to, const void *from, size_t each, int rank, const int64_t *shape, copy_kind kind) {
  size_t count = element_count(rank, shape);
  if (count == 0) return;
  bool may_wait = rank > 0 && shape[rank - 1] > 16 && kind != COPY_FROM_FLOAT16 && kind != COPY_TO_FLOAT16;
  const copy_arguments copy = {to, from, count, may_wait ? element_count(rank - 1, shape) : 4096, each, kind};
  const stage_call stage = {copy_rows, false, (int32_t)((count + copy.row - 1) / copy.row), (double)count, false, NULL};
  if (!may_wait) run_stage(state, &stage, &copy);
  else queue_stage(state, &stage, &copy, sizeof copy, 0, (array_use[]){use_of(to, each, rank, shape, rank - 1, true), use_of(from, each, rank, shape, rank - 1, false)}, 2);
}

/* Replaces the pointer at `array` by one to a copy, if a checkpoint holds the array too. */
NEVER_INLINE stencilc_status own_array(call_state *state, void *array, const char *name, size_t each, int rank, const int64_t *shape) {
  void *shared, *own;
  memcpy(&shared, array, sizeof shared);
  memory_block *block = block_of(state->blocks, shared);
  if (!block || block->holders < 2) return STENCILC_OK;
  TRY(take_array(state, &own, name, each, rank, shape, NULL));
  copy_array(state, own, shared, each, rank, shape, COPY_AS_IS);
  block->holders--;
  memcpy(array, &own, sizeof own);
  return STENCILC_OK;
}
