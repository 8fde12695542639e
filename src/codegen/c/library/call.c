/* One call: its state, its errors, and the processor's rounding mode. */

#define TRY(step) do { stencilc_status status_ = (step); if (status_) return status_; } while (0)

typedef struct memory_block {
  struct memory_block *next;
  void *data;
  size_t bytes;
  /* The variables and checkpoints that hold it. With none, it is free. */
  int32_t holders;
  /* The call's `stages_given` when it was last taken. Until that grows, nothing has been stored here. */
  int64_t taken_at;
  /* NULL for an output of the caller's, which may hold other arrays until the call ends. */
  void *allocation;
#ifdef STENCILC_MPI
  /* Which ranks hold which of its rows. */
  struct slabs *slabs;
  bool has_huge_pages;
#endif
} memory_block;

typedef struct {
  stencilc_call *options;
  int threads;
  /* The instructions up to which a stage starts no threads, and the cache that one thread may fill. */
  double serial_work;
  int64_t cache_bytes;
  /* Once `progress` has asked to end the call, no stage runs. */
  volatile bool is_aborted;
  /* How deep in OpenMP's parallel regions the caller is. */
  int callers_level;
  /* The tapes' entries never take an array's block, since a waiting stage may still use one that is free. */
  memory_block *blocks, *entries;
  /* Stages that are waiting to run together, and the memory for their windows. */
  struct stage_queue *queue;
  char *windows;
  int64_t window_bytes, stages_given;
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
#ifdef STENCILC_MPI
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] > 1 << 30) return refuse_shape(state, name, "would have", rank, shape, "and the limit is 2^30 along an axis");
  }
  return count <= 0x1p40 ? STENCILC_OK : refuse_shape(state, name, "would have", rank, shape, "and the limit is 2^40 elements");
#else
  return count <= 0x1p30 ? STENCILC_OK : refuse_shape(state, name, "would have", rank, shape, "and the limit is 2^30 elements");
#endif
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
  state->callers_level = omp_get_level();
#endif
  options->message[0] = 0;
  options->site = 0;
  take_float_mode(state);
  if (rounds_as_written()) return STENCILC_OK;
  say_text(state, "this build fuses or reorders float operations: compile with -ffp-contract=off, and without -ffast-math");
  return STENCILC_INEXACT_BUILD;
}

NEVER_INLINE void free_blocks(memory_block *block) {
  for (memory_block *next; block; block = next) {
    next = block->next;
    free(block->allocation);
    free(block);
  }
}

NEVER_INLINE stencilc_status end_call(call_state *state, stencilc_status status) {
  free_blocks(state->blocks);
  free_blocks(state->entries);
  free(state->queue);
  free(state->windows);
  return_float_mode(state);
  if (!state->is_aborted) return status;
  state->options->site = state->options->message[0] = 0;
  say_text(state, "the call was aborted");
  return STENCILC_ABORTED;
}
