/* One call: its errors, its memory, and the processor's rounding mode. */

#define TRY(step) do { stencilc_status status_ = (step); if (status_) return status_; } while (0)

typedef struct memory_block {
  struct memory_block *next;
  void *data;
  size_t bytes;
  bool is_free;
  /* NULL for an output of the caller's, which may hold other arrays until the call ends. */
  void *allocation;
} memory_block;

typedef struct {
  stencilc_call *options;
  int threads;
  /* The instructions up to which a stage starts no threads, and the cache that one thread may fill. */
  double serial_work;
  int64_t cache_bytes;
  /* Once `progress` has asked to end the call, no stage runs. */
  bool is_aborted;
  memory_block *blocks;
  /* Stages that are waiting to run together. */
  struct stage_queue *queue;
  int32_t steps;
#if HARDWARE_FLUSHES
  unsigned callers_mode;
#else
  fenv_t callers_mode;
#endif
} call_state;

/* Rounding to nearest with no traps, and subnormals kept. */
#if HARDWARE_FLUSHES
ALWAYS_INLINE void take_float_mode(call_state *state) { state->callers_mode = _mm_getcsr(); _mm_setcsr(0x1f80); }
ALWAYS_INLINE void return_float_mode(call_state *state) { _mm_setcsr(state->callers_mode); }
#else
ALWAYS_INLINE void take_float_mode(call_state *state) { fegetenv(&state->callers_mode); fesetenv(FE_DFL_ENV); }
ALWAYS_INLINE void return_float_mode(call_state *state) { fesetenv(&state->callers_mode); }
#endif

/* Adds to the message. Users' text is only ever an argument, and never the format. */
NEVER_INLINE void say_text(call_state *state, const char *format, ...) {
  char *message = state->options->message;
  size_t used = strlen(message);
  va_list values;
  va_start(values, format);
  vsnprintf(message + used, sizeof state->options->message - used, format, values);
  va_end(values);
}

NEVER_INLINE void say_shape(call_state *state, int rank, const int64_t *shape) {
  for (int axis = 0; axis < rank; axis++) say_text(state, "%s%lld", axis ? ", " : "[", (long long)shape[axis]);
  say_text(state, rank ? "]" : "[]");
}

/* Starts the message about an array of the wrong shape. */
NEVER_INLINE stencilc_status refuse_shape(call_state *state, const char *name, const char *verb, int rank, const int64_t *shape, const char *why) {
  say_text(state, "`%s` %s shape ", name, verb);
  say_shape(state, rank, shape);
  say_text(state, ", %s", why);
  return STENCILC_BAD_ARGUMENT;
}

NEVER_INLINE stencilc_status expect_count(call_state *state, const char *name, int rank, const int64_t *shape) {
  double count = 1;
  for (int axis = 0; axis < rank; axis++) count *= (double)shape[axis];
  return count <= 0x1p30 ? STENCILC_OK : refuse_shape(state, name, "would have", rank, shape, "and the limit is 2^30 elements");
}

NEVER_INLINE stencilc_status expect_input(call_state *state, const char *name, int rank, const int64_t *shape) {
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] < 0 || shape[axis] > 1 << 28) return refuse_shape(state, name, "has", rank, shape, "and the limit is 2^28 along an axis");
  }
  return expect_count(state, name, rank, shape);
}

NEVER_INLINE stencilc_status expect_least(call_state *state, const char *name, int rank, const int64_t *shape, int axis, int least) {
  if (shape[axis] >= least) return STENCILC_OK;
  refuse_shape(state, name, "has", rank, shape, "and needs at least");
  say_text(state, " %d along axis %d", least, axis + 1);
  return STENCILC_BAD_ARGUMENT;
}

NEVER_INLINE stencilc_status expect_shape(call_state *state, const char *name, int rank, const int64_t *shape, const int64_t *wanted, const char *declared) {
  if (memcmp(shape, wanted, (size_t)rank * sizeof *shape) == 0) return STENCILC_OK;
  refuse_shape(state, name, "has", rank, shape, "but");
  say_text(state, " %s is ", declared);
  say_shape(state, rank, wanted);
  say_text(state, " here");
  return STENCILC_BAD_ARGUMENT;
}

ALWAYS_INLINE size_t element_count(int rank, const int64_t *shape) {
  size_t count = 1;
  for (int axis = 0; axis < rank; axis++) count *= (size_t)shape[axis];
  return count;
}

/* An array of the caller's. */
typedef struct {
  const char *name;
  const void *data;
  size_t bytes;
} given_array;

/* The first `inputs` of them are inputs, and the rest outputs. */
NEVER_INLINE stencilc_status expect_apart(call_state *state, const given_array *arrays, int inputs, int count) {
  for (int k = 0; k < count; k++) {
    const given_array own = arrays[k];
    if (own.bytes > 0 && !own.data) return say_text(state, "the data of `%s` is NULL", own.name), STENCILC_BAD_ARGUMENT;
    for (int other = 0; k >= inputs && own.bytes > 0 && other < k; other++) {
      uintptr_t a = (uintptr_t)own.data, b = (uintptr_t)arrays[other].data;
      if (arrays[other].bytes == 0 || a >= b + arrays[other].bytes || b >= a + own.bytes) continue;
      say_text(state, "the output `%s` overlaps `%s`", own.name, arrays[other].name);
      return STENCILC_BAD_ARGUMENT;
    }
  }
  return STENCILC_OK;
}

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

/* Lets the call compute in one of the caller's outputs, which often saves a copy at the end. */
NEVER_INLINE stencilc_status lend_output(call_state *state, const char *name, void *data, size_t bytes) {
  if (bytes == 0) return STENCILC_OK;
  memory_block *block = malloc(sizeof *block);
  if (!block) return out_of_memory(state, name, sizeof *block);
  *block = (memory_block){state->blocks, data, bytes, true, NULL};
  state->blocks = block;
  return STENCILC_OK;
}

/*
 * Sets the pointer at `array` to memory for that shape. It takes `wanted` if that is free, and else a block of the same
 * size, so a time loop allocates nothing after its first steps. An empty axis counts as 1, since a clamped index reads there.
 */
NEVER_INLINE stencilc_status take_array(call_state *state, void *array, const char *name, size_t each, int rank, const int64_t *shape, const void *wanted) {
  TRY(expect_count(state, name, rank, shape));
  double room = (double)each;
  for (int axis = 0; axis < rank; axis++) room *= shape[axis] > 0 ? (double)shape[axis] : 1;
  if (room > (double)(SIZE_MAX / 2)) return out_of_memory(state, name, room);
  size_t bytes = (size_t)room;
  memory_block *found = NULL;
  for (memory_block *block = state->blocks; block && !(found && (found->data == wanted || !wanted)); block = block->next) {
    if (block->is_free && block->bytes == bytes && (block->data == wanted || (block->allocation && !found))) found = block;
  }
  if (!found) {
    /* Large arrays start at different places in a page, so that their rows do not compete for the same cache sets. */
    size_t offset = 0;
    for (memory_block *block = state->blocks; block && bytes >= 1 << 16; block = block->next) offset = (offset + 320) % 4096;
    found = malloc(sizeof *found);
    char *allocation = found ? malloc(bytes + offset + 64) : NULL;
    if (!allocation) return free(found), out_of_memory(state, name, room);
    *found = (memory_block){state->blocks, allocation + offset + (64 - (uintptr_t)allocation % 64), bytes, false, allocation};
    state->blocks = found;
    prefer_huge_pages(found->data, bytes);
  }
  found->is_free = false;
  memcpy(array, &found->data, sizeof found->data);
  return STENCILC_OK;
}

NEVER_INLINE memory_block *block_of(call_state *state, const void *data) {
  memory_block *block = state->blocks;
  while (block && block->data != data) block = block->next;
  return block;
}

NEVER_INLINE void release_array(call_state *state, const void *data) {
  memory_block *block = block_of(state, data);
  if (block) block->is_free = true;
}

/* Replaces the pointer at `array` by one to a copy, if the result lies in an output other than its own. */
NEVER_INLINE stencilc_status vacate_output(call_state *state, void *array, const char *name, const void *own) {
  void *data;
  memcpy(&data, array, sizeof data);
  const memory_block *block = block_of(state, data);
  if (!block || block->allocation || data == own) return STENCILC_OK;
  TRY(take_array(state, array, name, block->bytes, 0, NULL, NULL));
  memcpy(&data, array, sizeof data);
  memcpy(data, block->data, block->bytes);
  return STENCILC_OK;
}

NEVER_INLINE stencilc_status report_progress(call_state *state, int32_t step) {
  stencilc_call *options = state->options;
  if (options->progress && !state->is_aborted) {
    return_float_mode(state);
    state->is_aborted = options->progress(options->user, step, state->steps);
    take_float_mode(state);
  }
  return state->is_aborted ? STENCILC_ABORTED : STENCILC_OK;
}

/* Some flags leave no macro to test, such as Clang's -ffp-contract=fast. */
NEVER_INLINE bool rounds_as_written(void) {
  volatile double given[] = {1 + 0x1p-30, -1 - 0x1p-29, 0x1p60, 0x1p-1074, 0.1};
  double a = given[0], large = given[2];
  return a * a + given[1] == 0 && (a + large) - large == 0 && given[3] * 0x1p100 != 0 && given[4] == 0x1.999999999999ap-4;
}

NEVER_INLINE stencilc_status start_call(call_state *state, stencilc_call *options, double serial_work, int64_t cache_bytes) {
  *state = (call_state){.options = options, .threads = 1, .serial_work = serial_work, .cache_bytes = cache_bytes};
#ifdef _OPENMP
  state->threads = options->threads > 0 ? options->threads : omp_get_max_threads();
#endif
  options->message[0] = 0;
  options->site = 0;
  take_float_mode(state);
  if (rounds_as_written()) return STENCILC_OK;
  say_text(state, "this build fuses or reorders float operations: compile with -ffp-contract=off, and without -ffast-math");
  return STENCILC_INEXACT_BUILD;
}

NEVER_INLINE stencilc_status end_call(call_state *state, stencilc_status status) {
  for (memory_block *block = state->blocks, *next; block; block = next) {
    next = block->next;
    free(block->allocation);
    free(block);
  }
  free(state->queue);
  return_float_mode(state);
  if (!state->is_aborted) return status;
  state->options->site = state->options->message[0] = 0;
  say_text(state, "the call was aborted");
  return STENCILC_ABORTED;
}
