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
  /* The rows from `first` up to `rows` are in every stage and array. Then how far the last stage reaches, and the bytes of a row of all the arrays. */
  int32_t first, rows, reach;
  int64_t row_bytes;
  array_use arrays[QUEUE_ARRAYS];
  /* An array's block, if it held nothing before these stages. */
  const memory_block *created[QUEUE_ARRAYS];
  struct {
    stage_call stage;
    int32_t lag;
    /* The arguments start with a pointer for each of these arrays. */
    uint8_t array_count, arrays[QUEUE_ARRAYS];
    _Alignas(16) char arguments[ARGUMENT_BYTES];
  } entries[QUEUE_STAGES];
} stage_queue;

ALWAYS_INLINE int32_t thread_start(const call_state *state, int share) {
  return state->queue->first + share_start(state->queue->rows - state->queue->first, share, state->threads);
}

/* The rows that a thread takes through all the stages at a time. */
ALWAYS_INLINE int32_t band_of(const call_state *state) {
  int64_t rows = state->cache_bytes / 16 / state->queue->row_bytes;
  return rows < 1 ? 1 : max_i32((int32_t)rows / 4 * 4, 4);
}

/* How far behind the first stage's rows the last one reads. */
ALWAYS_INLINE int32_t depth_of(const stage_queue *queue) { return queue->entries[queue->stage_count - 1].lag + queue->reach; }

/*
 * An array that the stages both create and use up need never be whole. A thread keeps only its rows in flight, in a
 * window that slides along, and so touches no new memory. Just the rows that the triangles need go to the array itself.
 */
typedef struct {
  int32_t rows;
  /* The bytes of one thread's windows, and where each array's starts among them, or -1. */
  int64_t bytes, starts[QUEUE_ARRAYS];
} window_layout;

NEVER_INLINE void lay_out_windows(call_state *state, window_layout *layout) {
  const stage_queue *queue = state->queue;
  int32_t depth = depth_of(queue), band = band_of(state);
  layout->rows = depth + (4 * depth + band) / band * band;
  layout->bytes = 0;
  for (int k = 0; k < queue->array_count; k++) {
    const array_use *array = &queue->arrays[k];
    bool suits = is_unused(state, queue->created[k]) && array->stride > 0 && array->stride == array->row_bytes;
    layout->starts[k] = suits ? layout->bytes : -1;
    /* Each starts on a cache line, after a gap that keeps their rows out of the same cache sets. */
    if (suits) layout->bytes += (layout->rows * array->stride + 63) / 64 * 64 + 320;
  }
  if (layout->bytes > state->cache_bytes || (queue->rows - queue->first) / state->threads < 4 * layout->rows) layout->bytes = 0;
  if (layout->bytes * state->threads <= state->window_bytes) return;
  free(state->windows);
  state->windows = malloc((size_t)(layout->bytes * state->threads) + 64);
  if (!state->windows) layout->bytes = 0;
  state->window_bytes = layout->bytes * state->threads;
}

typedef struct {
  const window_layout *layout;
  char *memory;
  /* The row at which the windows start. */
  int32_t top;
} thread_windows;

/* Copies rows from the windows to their arrays. */
NEVER_INLINE void store_windows(const stage_queue *queue, const thread_windows *own, int32_t first, int32_t end) {
  for (int k = 0; k < queue->array_count && first < end; k++) {
    int64_t stride = queue->arrays[k].stride, start = own->layout->starts[k];
    if (start >= 0) memcpy((char *)queue->arrays[k].data + first * stride, own->memory + start + (first - own->top) * stride, (size_t)((end - first) * stride));
  }
}

/* Moves the rows from `top` up to `end` to the start of the windows. */
NEVER_INLINE void slide_windows(const stage_queue *queue, thread_windows *own, int32_t top, int32_t end) {
  for (int k = 0; k < queue->array_count; k++) {
    int64_t stride = queue->arrays[k].stride, start = own->layout->starts[k];
    if (start >= 0) memmove(own->memory + start, own->memory + start + (top - own->top) * stride, (size_t)((end - top) * stride));
  }
  own->top = top;
}

/* A stage gets the address that each window's array would have, if the window were a part of it. */
NEVER_INLINE void run_in_windows(const stage_queue *queue, const thread_windows *own, int entry, int32_t first, int32_t end) {
  _Alignas(16) char arguments[ARGUMENT_BYTES];
  memcpy(arguments, queue->entries[entry].arguments, ARGUMENT_BYTES);
  for (int position = 0; position < queue->entries[entry].array_count; position++) {
    int k = queue->entries[entry].arrays[position];
    if (own->layout->starts[k] < 0) continue;
    void *data = (void *)((uintptr_t)(own->memory + own->layout->starts[k]) - (uintptr_t)(own->top * queue->arrays[k].stride));
    memcpy(arguments + position * sizeof data, &data, sizeof data);
  }
  run_rows(&queue->entries[entry].stage, arguments, first, end);
}

NEVER_INLINE void run_trapezoid(const call_state *state, const window_layout *layout, int share) {
  const stage_queue *queue = state->queue;
  int32_t first = thread_start(state, share), end = thread_start(state, share + 1);
  int32_t band = band_of(state), depth = depth_of(queue);
  thread_windows own = {layout, NULL, first};
  if (layout->bytes > 0) own.memory = state->windows + -(uintptr_t)state->windows % 64 + share * layout->bytes;
  for (int32_t front = first, stop; front < end; front = stop) {
    stop = min_i32(front + band, end);
    if (own.memory && stop - own.top > layout->rows) {
      if (own.top == first) store_windows(queue, &own, first, first + depth);
      slide_windows(queue, &own, front - depth, front);
    }
    for (int k = 0; k < queue->stage_count; k++) {
      int32_t lag = queue->entries[k].lag, from = max_i32(front - lag, first + lag);
      if (own.memory) run_in_windows(queue, &own, k, from, stop - lag);
      else run_rows(&queue->entries[k].stage, queue->entries[k].arguments, from, stop - lag);
    }
  }
  if (own.memory) store_windows(queue, &own, end - depth, end);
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
    queue->entries[0].stage.streams = HARDWARE_FLUSHES && queue->row_bytes * (queue->rows - queue->first) > 8 * state->cache_bytes * shares;
    run_now(state, &queue->entries[0].stage, queue->entries[0].arguments);
  } else if (!state->is_aborted) {
    window_layout layout;
    lay_out_windows(state, &layout);
    const bool has_neighbours = queue->entries[0].stage.part != NULL;
#ifdef STENCILC_MPI
    if (has_neighbours) start_exchange(queue->entries[0].stage.part->exchange);
#endif
#ifdef _OPENMP
#pragma omp parallel num_threads(shares)
#endif
    for (int phase = 0; phase < 2; phase++) {
#ifdef _OPENMP
#pragma omp for schedule(static, 1)
#endif
      for (int share = 0; share < shares; share++) {
        if (phase == 0) run_trapezoid(state, &layout, share);
        else if (share > 0 || !has_neighbours) run_triangle(queue, thread_start(state, share));
      }
    }
#ifdef STENCILC_MPI
    /* A triangle between two ranks is half on each, so every stage of it waits for its halos. */
    for (int k = 0; has_neighbours && k < queue->stage_count; k++)
      run_ends(state, &queue->entries[k].stage, queue->entries[k].arguments, queue->first + queue->entries[k].lag, queue->rows - queue->entries[k].lag);
#endif
  }
  queue->stage_count = queue->array_count = 0;
}

NEVER_INLINE int32_t run_stage(call_state *state, const stage_call *stage, const void *arguments) {
  run_queue(state);
  state->stages_given++;
  return run_now(state, stage, arguments);
}

/* Adds a stage if its arrays agree with the queue's on what a row is, and the rows in flight still fit the cache. */
NEVER_INLINE bool join_queue(call_state *state, const stage_call *stage, int32_t reach, const array_use *uses, int count) {
  stage_queue *queue = state->queue;
  bool is_first = queue->stage_count == 0;
  int32_t lag = is_first ? reach : queue->entries[queue->stage_count - 1].lag + queue->reach + reach;
  int32_t first = stage->part ? stage->part->inner_first : 0, rows = stage->part ? stage->part->inner_end : stage->rows;
  if (!is_first) first = max_i32(queue->first, first), rows = min_i32(queue->rows, rows);
  int64_t row_bytes = is_first ? 0 : queue->row_bytes;
  int array_count = queue->array_count;
  if (queue->stage_count == QUEUE_STAGES || array_count + count > QUEUE_ARRAYS) return false;
  if (!is_first && (abs(stage->rows - queue->rows) > 16 || abs(first_row(stage) - queue->first) > 16)) return false;
  if (!is_first && !stage->part != !queue->entries[0].stage.part) return false;
  for (int k = 0; k < count; k++) {
    array_use *known = queue->arrays;
    while (known < queue->arrays + array_count && known->data != uses[k].data) known++;
    if (uses[k].stride) rows = min_i32(rows, uses[k].rows);
    queue->entries[queue->stage_count].arrays[k] = (uint8_t)(known - queue->arrays);
    if (known == queue->arrays + array_count) {
      const memory_block *block = uses[k].is_written ? block_of(state->blocks, uses[k].data) : NULL;
      queue->created[array_count] = is_unused(state, block) ? block : NULL;
      queue->arrays[array_count++] = uses[k];
      row_bytes += uses[k].row_bytes;
      continue;
    }
    bool agree = uses[k].stride && known->stride == uses[k].stride && known->rows == uses[k].rows;
    known->is_written |= uses[k].is_written;
    if (!agree && known->is_written) return false;
    if (!agree) known->stride = 0;
  }
  if ((rows - first) / state->threads < 4 * (lag + reach) + 1 || row_bytes * (lag + 1) > state->cache_bytes) return false;
  queue->entries[queue->stage_count].stage = *stage;
  queue->entries[queue->stage_count].array_count = (uint8_t)count;
  queue->entries[queue->stage_count++].lag = lag;
  queue->array_count = array_count;
  queue->first = first;
  queue->rows = rows;
  queue->reach = reach;
  queue->row_bytes = row_bytes;
  return true;
}

/* For a stage that cannot fail, and whose cells use only the rows within `reach` of their own, or of the ends. `uses` is in the order of its arguments. */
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
      state->stages_given++;
      return;
    }
    run_queue(state);
  }
  run_stage(state, stage, arguments);
}
