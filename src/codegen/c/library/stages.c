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
} stage_call;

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

ALWAYS_INLINE int32_t share_start(int32_t rows, int share, int shares) { return (int32_t)((int64_t)rows * share / shares); }

/* Returns the failure of the earliest rows that have one. */
NEVER_INLINE int32_t run_on_threads(call_state *state, const stage_call *stage, const void *arguments, int32_t first, int32_t end) {
  int32_t rows = end - first;
  int shares = stage->work <= state->serial_work ? 1 : min_i32(state->threads, rows);
  if (shares <= 1) return run_rows(stage, arguments, first, end);
  int64_t earliest = INT64_MAX;
#ifdef _OPENMP
#pragma omp parallel for num_threads(state->threads) schedule(static, 1) reduction(min : earliest)
#endif
  for (int share = 0; share < shares; share++) {
    int32_t failure = run_rows(stage, arguments, first + share_start(rows, share, shares), first + share_start(rows, share + 1, shares));
    int64_t ranked = (int64_t)share << 32 | failure;
    if (failure && ranked < earliest) earliest = ranked;
  }
  return earliest == INT64_MAX ? 0 : (int32_t)(earliest & INT32_MAX);
}

/* A stage with much work goes in slices, so that the caller can end it. */
NEVER_INLINE int32_t run_now(call_state *state, const stage_call *stage, const void *arguments) {
  if (stage->work == 0 || state->is_aborted) return 0;
  double wanted = stage->work / (2e8 * state->threads);
  int slices = wanted < 2 ? 1 : (int)fmax(1, fmin(wanted, stage->rows / (4.0 * state->threads)));
  int32_t failure = 0;
  for (int slice = 0; slice < slices && !failure && !(slice > 0 && report_progress(state, -1)); slice++)
    failure = run_on_threads(state, stage, arguments, share_start(stage->rows, slice, slices), share_start(stage->rows, slice + 1, slices));
  return failure;
}

/*
 * Time skewing. Stencils over large arrays wait in a queue, often for several time steps. They then go through the rows
 * together, each lagging behind the one before by as far as the two reach, so a row is still in the cache when the next
 * stage needs it. Each thread takes a trapezoid of its own rows. The triangles left between them, and at the ends, come second.
 */

/* How a stage uses an array. */
typedef struct {
  const void *data;
  /* The bytes from one row to the next, and the number of rows. A stride of 0 means that it may use any element. */
  int64_t stride;
  int32_t rows;
  /* The bytes of one row, in all its planes. */
  int64_t row_bytes;
  bool is_written;
} array_use;

/* `axis` is that of the rows, or -1. */
ALWAYS_INLINE array_use use_of(const void *data, size_t each, int rank, const int64_t *shape, int axis, bool is_written) {
  if (axis < 0) return (array_use){data, 0, 0, 0, is_written};
  int64_t stride = (int64_t)(each * element_count(axis, shape));
  return (array_use){data, stride, (int32_t)shape[axis], stride * (int64_t)element_count(rank - axis - 1, shape + axis + 1), is_written};
}

enum { QUEUE_STAGES = 64, QUEUE_ARRAYS = 64, ARGUMENT_BYTES = 384 };

typedef struct stage_queue {
  int stage_count, array_count;
  /* The fewest rows of any stage or array, the bytes of a row of all the arrays, and how far the last stage reaches. */
  int32_t rows, reach;
  int64_t row_bytes;
  array_use arrays[QUEUE_ARRAYS];
  struct {
    stage_call stage;
    int32_t lag;
    _Alignas(16) char arguments[ARGUMENT_BYTES];
  } entries[QUEUE_STAGES];
} stage_queue;

/* A thread takes about `band_bytes` through all the stages at a time. */
NEVER_INLINE void run_trapezoid(const stage_queue *queue, int64_t band_bytes, int32_t first, int32_t end) {
  int32_t band = max_i32((int32_t)(band_bytes / queue->row_bytes) / 4 * 4, queue->row_bytes > band_bytes ? 1 : 4);
  for (int32_t front = first; front < end; front += band) {
    for (int k = 0; k < queue->stage_count; k++) {
      int32_t lag = queue->entries[k].lag;
      run_rows(&queue->entries[k].stage, queue->entries[k].arguments, max_i32(front - lag, first + lag), min_i32(front + band, end) - lag);
    }
  }
}

/* The two ends of the axis are one triangle, since a periodic stencil joins them. */
NEVER_INLINE void run_triangle(const stage_queue *queue, int32_t middle) {
  for (int k = 0; k < queue->stage_count; k++) {
    const stage_call *stage = &queue->entries[k].stage;
    int32_t lag = queue->entries[k].lag;
    run_rows(stage, queue->entries[k].arguments, max_i32(middle - lag, 0), middle + lag);
    if (middle == 0) run_rows(stage, queue->entries[k].arguments, queue->rows - lag, stage->rows);
  }
}

/* Whatever else touches an array must come after this. */
NEVER_INLINE void run_queue(call_state *state) {
  stage_queue *queue = state->queue;
  if (!queue || queue->stage_count == 0) return;
  int shares = state->threads;
  if (queue->stage_count == 1) {
    queue->entries[0].stage.streams = HARDWARE_FLUSHES && queue->row_bytes * queue->rows > 8 * state->cache_bytes * shares;
    run_now(state, &queue->entries[0].stage, queue->entries[0].arguments);
  } else if (!state->is_aborted) {
#ifdef _OPENMP
#pragma omp parallel num_threads(shares)
#endif
    for (int phase = 0; phase < 2; phase++) {
#ifdef _OPENMP
#pragma omp for schedule(static, 1)
#endif
      for (int share = 0; share < shares; share++) {
        int32_t first = share_start(queue->rows, share, shares);
        if (phase == 0) run_trapezoid(queue, state->cache_bytes / 16, first, share_start(queue->rows, share + 1, shares));
        else run_triangle(queue, first);
      }
    }
  }
  queue->stage_count = queue->array_count = 0;
}

NEVER_INLINE int32_t run_stage(call_state *state, const stage_call *stage, const void *arguments) {
  run_queue(state);
  return run_now(state, stage, arguments);
}

/* Adds a stage if its arrays agree with the queue's on what a row is, and the rows in flight still fit the cache. */
NEVER_INLINE bool join_queue(call_state *state, const stage_call *stage, int32_t reach, const array_use *uses, int count) {
  stage_queue *queue = state->queue;
  bool is_first = queue->stage_count == 0;
  int32_t lag = is_first ? reach : queue->entries[queue->stage_count - 1].lag + queue->reach + reach;
  int32_t rows = is_first ? stage->rows : min_i32(queue->rows, stage->rows);
  int64_t row_bytes = is_first ? 0 : queue->row_bytes;
  int array_count = queue->array_count;
  if (queue->stage_count == QUEUE_STAGES || array_count + count > QUEUE_ARRAYS) return false;
  if (!is_first && abs(stage->rows - queue->rows) > 16) return false;
  for (int k = 0; k < count; k++) {
    array_use *known = queue->arrays;
    while (known < queue->arrays + array_count && known->data != uses[k].data) known++;
    if (uses[k].stride) rows = min_i32(rows, uses[k].rows);
    if (known == queue->arrays + array_count) {
      queue->arrays[array_count++] = uses[k];
      row_bytes += uses[k].row_bytes;
      continue;
    }
    bool agree = uses[k].stride && known->stride == uses[k].stride && known->rows == uses[k].rows;
    known->is_written |= uses[k].is_written;
    if (!agree && known->is_written) return false;
    if (!agree) known->stride = 0;
  }
  if (rows / state->threads < 4 * (lag + reach) + 1 || row_bytes * (lag + 1) > state->cache_bytes) return false;
  queue->entries[queue->stage_count].stage = *stage;
  queue->entries[queue->stage_count++].lag = lag;
  queue->array_count = array_count;
  queue->rows = rows;
  queue->reach = reach;
  queue->row_bytes = row_bytes;
  return true;
}

/* For a stage that cannot fail, and whose cells use only the rows within `reach` of their own, or of the ends. */
NEVER_INLINE void queue_stage(call_state *state, const stage_call *stage, const void *arguments, size_t bytes, int32_t reach, const array_use *uses, int count) {
  int64_t total = 0;
  int32_t excess = 0;
  for (int k = 0; k < count; k++) {
    total += uses[k].row_bytes * uses[k].rows;
    if (uses[k].stride) excess = max_i32(excess, stage->rows - uses[k].rows);
  }
  /* Rows past the end of an array may wrap that much further into its start. */
  reach += min_i32(excess, 1 << 20);
  bool is_large = stage->work > 0 && total > state->cache_bytes / 4 && reach < 32 && bytes <= ARGUMENT_BYTES;
  if (is_large && !state->queue && (state->queue = malloc(sizeof *state->queue))) state->queue->stage_count = state->queue->array_count = 0;
  for (int attempt = 0; is_large && state->queue && attempt < 2; attempt++) {
    if (join_queue(state, stage, reach, uses, count)) {
      memcpy(state->queue->entries[state->queue->stage_count - 1].arguments, arguments, bytes);
      return;
    }
    run_queue(state);
  }
  run_stage(state, stage, arguments);
}

/* Copies, in rows of 4,096 elements. What comes from an input is flushed, and gets the one NaN. */

typedef enum { COPY_AS_IS, COPY_FLOAT32_INPUT, COPY_FLOAT64_INPUT, COPY_FROM_FLOAT16, COPY_TO_FLOAT16 } copy_kind;

typedef struct {
  void *to;
  const void *from;
  size_t count, each;
  copy_kind kind;
} copy_arguments;

static int32_t copy_rows(const void *arguments, int32_t first_row, int32_t end_row, bool streams) {
  const copy_arguments copy = *(const copy_arguments *)arguments;
  size_t first = (size_t)first_row * 4096, end = (size_t)end_row * 4096 < copy.count ? (size_t)end_row * 4096 : copy.count;
  if (copy.kind == COPY_AS_IS) memcpy((char *)copy.to + first * copy.each, (const char *)copy.from + first * copy.each, (end - first) * copy.each);
  else if (copy.kind == COPY_FLOAT32_INPUT) for (size_t k = first; k < end; k++) ((float *)copy.to)[k] = stored_f32(flushed_f32(((const float *)copy.from)[k]));
  else if (copy.kind == COPY_FLOAT64_INPUT) for (size_t k = first; k < end; k++) ((double *)copy.to)[k] = stored_f64(((const double *)copy.from)[k]);
  else if (copy.kind == COPY_FROM_FLOAT16) for (size_t k = first; k < end; k++) ((float *)copy.to)[k] = fromhalfbits_u32(((const uint16_t *)copy.from)[k]);
  else for (size_t k = first; k < end; k++) ((uint16_t *)copy.to)[k] = (uint16_t)bits_f16(((const float *)copy.from)[k]);
  return 0;
}

NEVER_INLINE void copy_array(call_state *state, void *to, const void *from, size_t count, size_t each, copy_kind kind) {
  const copy_arguments copy = {to, from, count, each, kind};
  run_stage(state, &(stage_call){copy_rows, false, (int32_t)((count + 4095) / 4096), to == from ? 0 : (double)count, false}, &copy);
}
