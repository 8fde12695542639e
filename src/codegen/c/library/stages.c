/* Runs stages on threads. A stage's cells are independent, so each thread takes a range of its rows. */

/* Computes the rows from `first` up to `end`. Returns the number of a check that fails, or 0. */
typedef int32_t (*stage_function)(const void *arguments, int32_t first, int32_t end, bool streams);

typedef struct {
  stage_function function;
  /* Whether its Float32 operations leave the flush to the hardware. */
  bool hardware_flushes;
  int32_t rows;
  /* A rough count of its instructions. */
  double work;
  /* Whether it may write past the cache, since its results would not stay there anyway. */
  bool streams;
  /* Set where MPI ranks divide the stage. `rows` is then where this rank's rows end. */
  struct rank_part *part;
} stage_call;

typedef struct rank_part {
  int32_t first;
  /* The rows that this rank also owns in all of the stage's arrays, and how far a cell reaches. */
  int32_t inner_first, inner_end, reach;
  /* The messages that must arrive before the other rows are computed. */
  struct exchange *exchange;
} rank_part;

ALWAYS_INLINE int32_t first_row(const stage_call *stage) { return stage->part ? stage->part->first : 0; }

/* The mode belongs to each thread, and OpenMP's threads are the application's too. */
NEVER_INLINE int32_t run_rows(const stage_call *stage, const void *arguments, int32_t first, int32_t end) {
  if (first >= end) return 0;
  call_state thread;
  take_float_mode(&thread);
#if HARDWARE_FLUSHES
  if (stage->hardware_flushes) _mm_setcsr(0x9fc0);
#endif
  int32_t failure = stage->function(arguments, first, end, stage->streams);
#if HARDWARE_FLUSHES
  if (stage->streams) _mm_sfence();
#endif
  return_float_mode(&thread);
  return failure;
}

enum { TRIPS_PER_POLL = 1 << 22 };

/* For a loop inside a cell. Only the caller's own thread calls `progress`, and the others see its answer. */
NEVER_INLINE bool is_asked_to_stop(call_state *state) {
#ifdef _OPENMP
  if (omp_get_level() > state->callers_level && omp_get_thread_num() != 0) return state->is_aborted;
#endif
  call_state thread;
  take_float_mode(&thread);
  report_progress(state, -1);
  return_float_mode(&thread);
  return state->is_aborted;
}

ALWAYS_INLINE int32_t share_start(int32_t rows, int share, int shares) { return (int32_t)((int64_t)rows * share / shares); }

/* Returns the failure of the earliest rows that have one. */
NEVER_INLINE int32_t run_on_threads(call_state *state, const stage_call *stage, const void *arguments, int32_t first, int32_t end) {
  int32_t rows = end - first;
  int shares = stage->work <= state->serial_work ? 1 : min_i32(state->threads, rows);
  if (shares <= 1) return run_rows(stage, arguments, first, end);
  int earliest = shares;
  int32_t reported = 0;
  failure_details details = {{0}};
#ifdef _OPENMP
#pragma omp parallel for num_threads(state->threads) schedule(static, 1)
#endif
  for (int share = 0; share < shares; share++) {
    int32_t failure = run_rows(stage, arguments, first + share_start(rows, share, shares), first + share_start(rows, share + 1, shares));
    if (!failure) continue;
#ifdef _OPENMP
#pragma omp critical(stencilc_failure)
#endif
    if (share < earliest) {
      earliest = share;
      reported = failure;
      details = last_details;
    }
  }
  return reported ? failed_with(reported, details) : 0;
}

#ifdef STENCILC_MPI
NEVER_INLINE int32_t run_part(call_state *state, const stage_call *stage, const void *arguments);
NEVER_INLINE void start_exchange(struct exchange *exchange);
NEVER_INLINE void run_ends(call_state *state, const stage_call *stage, const void *arguments, int32_t before, int32_t after);
#endif

/* A stage with much work goes in slices, so that the caller can end it. */
NEVER_INLINE int32_t run_now(call_state *state, const stage_call *stage, const void *arguments) {
#ifdef STENCILC_MPI
  if (stage->part) return run_part(state, stage, arguments);
#endif
  if (stage->work == 0 || state->is_aborted) return 0;
  double wanted = stage->work / (2e8 * state->threads);
  int slices = wanted < 2 ? 1 : (int)fmax(1, fmin(wanted, stage->rows / (4.0 * state->threads)));
  int32_t failure = 0;
  for (int slice = 0; slice < slices && !failure && !(slice > 0 && report_progress(state, -1)); slice++)
    failure = run_on_threads(state, stage, arguments, share_start(stage->rows, slice, slices), share_start(stage->rows, slice + 1, slices));
  return failure;
}
