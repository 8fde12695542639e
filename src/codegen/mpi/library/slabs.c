/*
 * Which ranks hold which rows of an array. Every rank keeps the same record, so none needs to ask. Each has addresses for
 * the whole array, and touches only its own slab and its halos. So a stage's code is the same as in one process.
 */

enum { HELD_BY_ALL = -1, NOT_WRITTEN = -2 };

typedef struct slabs {
  /* The axis along which it is cut, or one of the two above. */
  int axis;
  /* Rank r owns the rows from bounds[r] up to bounds[r + 1]. */
  int32_t *bounds;
  /* For each rank, the rows that it has been sent since the last write. */
  row_set *copies;
} slabs;

typedef struct {
  const char *name;
  void *data;
  size_t each;
  int rank;
  int64_t shape[8];
} stage_array;

/* Rows of an array, in memory: `count` runs of `bytes`, each `stride` after the one before. */
typedef struct {
  char *start;
  size_t bytes, stride, count;
} row_runs;

NEVER_INLINE row_runs runs_of(const stage_array *array, int axis, int32_t first, int32_t end) {
  const size_t row = array->each * element_count(axis, array->shape);
  const size_t planes = element_count(array->rank - axis - 1, array->shape + axis + 1);
  return (row_runs){(char *)array->data + (size_t)first * row, (size_t)(end - first) * row, (size_t)array->shape[axis] * row, planes};
}

NEVER_INLINE void *allocate_block(size_t bytes) {
  if (bytes < 1 << 16) return calloc(bytes, 1);
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

NEVER_INLINE slabs *slabs_of(call_state *state, const void *data) {
  memory_block *block = block_of(state->blocks, data);
  if (!block->slabs) {
    block->slabs = zeroed_memory(1, sizeof(slabs));
    *block->slabs = (slabs){NOT_WRITTEN, zeroed_memory((size_t)ranks.count + 1, sizeof(int32_t)), zeroed_memory((size_t)ranks.count, sizeof(row_set))};
  }
  return block->slabs;
}

NEVER_INLINE void mark_unwritten(call_state *state, const void *data) { slabs_of(state, data)->axis = NOT_WRITTEN; }

NEVER_INLINE void forget_copies(slabs *held) { for (int r = 0; r < ranks.count; r++) held->copies[r].count = 0; }

/* Where a rank's slab starts. Axes of nearly one length, as on a staggered grid, are cut at the same rows. */
NEVER_INLINE void even_bounds(int32_t rows, int32_t *bounds) {
  static int32_t lengths[256];
  static int known;
  int k = 0;
  while (k < known && abs(lengths[k] - rows) > min_i32(16, rows / ranks.count / 8 + 1)) k++;
  const int32_t length = k < known ? lengths[k] : rows;
  if (k == known && known < 256) lengths[known++] = rows;
  for (int r = 0; r < ranks.count; r++) bounds[r] = min_i32(share_start(length, r, ranks.count), rows);
  bounds[ranks.count] = rows;
}

/* The elements of the largest array that has been cut. */
static size_t largest_field;

/* Records new owners, who must hold those rows or be about to write them. */
NEVER_INLINE void set_slabs(call_state *state, const stage_array *array, int axis, const int32_t *bounds) {
  memory_block *block = block_of(state->blocks, array->data);
  slabs *held = block->slabs;
  held->axis = axis;
  memmove(held->bounds, bounds, ((size_t)ranks.count + 1) * sizeof *bounds);
  forget_copies(held);
  if (element_count(array->rank, array->shape) > largest_field) largest_field = element_count(array->rank, array->shape);
  if (block->has_huge_pages) return;
  block->has_huge_pages = true;
  const row_runs own = runs_of(array, axis, bounds[ranks.own], bounds[ranks.own + 1]);
  for (size_t k = 0; k < own.count && own.bytes >= 4 << 20; k++) prefer_huge_pages(own.start + k * own.stride, own.bytes);
}

NEVER_INLINE stage_array described_array(const char *name, const void *data, size_t each, int rank, const int64_t *shape) {
  stage_array array = {name, (void *)data, each, rank, {0}};
  for (int axis = 0; axis < rank; axis++) array.shape[axis] = shape[axis];
  return array;
}

NEVER_INLINE void copy_slabs(call_state *state, void *to, const void *from, size_t each, int rank, const int64_t *shape) {
  run_queue(state);
  const slabs *held = slabs_of(state, from);
  if (held->axis < 0) {
    memcpy(to, from, each * element_count(rank, shape));
    slabs_of(state, to)->axis = HELD_BY_ALL;
    return;
  }
  const stage_array copy = described_array("", to, each, rank, shape);
  slabs_of(state, to);
  set_slabs(state, &copy, held->axis, held->bounds);
  const row_runs own = runs_of(&copy, held->axis, held->bounds[ranks.own], held->bounds[ranks.own + 1]);
  for (size_t k = 0; k < own.count; k++) memcpy(own.start + k * own.stride, (const char *)from + (own.start - (char *)to) + k * own.stride, own.bytes);
}

/* Replaces the pointer at `array` by one to a copy, if a checkpoint holds the array too. */
NEVER_INLINE stencilc_status own_slabs(call_state *state, void *array, const char *name, size_t each, int rank, const int64_t *shape) {
  void *shared, *own;
  memcpy(&shared, array, sizeof shared);
  memory_block *block = block_of(state->blocks, shared);
  if (block->holders < 2) return STENCILC_OK;
  TRY(take_array(state, &own, name, each, rank, shape, NULL));
  copy_slabs(state, own, shared, each, rank, shape);
  block->holders--;
  memcpy(array, &own, sizeof own);
  return STENCILC_OK;
}
