/* Which rows each rank needs for its cells of a stage. schedule/ranks/form.ts describes the tables. */

typedef struct {
  bool is_written, covers;
  /* Where the stage's row j is written: row `stride` * j + inputs[offset] along `axis`. */
  int axis, stride, offset;
  /* A bit for each axis along which reads follow the stage's row, and the axis along which all uses stay within reach, or -1. */
  int follows, row_axis;
  /* The line of a read that may lie anywhere in the array, or an empty string. */
  const char *far_read;
} array_role;

typedef struct {
  enum { ACCESS_READ, ACCESS_OWN, ACCESS_POINT, ACCESS_STORE } kind;
  int array, guard, indices[8];
} array_access;

/* Each of `indices` is an array, or else -1 less a position in the inputs. */
typedef struct { int array, indices[8]; } point_list;

typedef struct {
  bool can_divide, can_fail;
  /* How far a cell reaches between rows, or -1 if the stage cannot wait in the queue. */
  int reach, input_count;
  int array_count;
  const array_role *roles;
  int step_count;
  const span_step *steps;
  int access_count;
  const array_access *accesses;
  int list_count;
  const point_list *lists;
} stage_table;

/* One place where a stage is called. It keeps the needs that it last found, since a time loop asks again and again. */
typedef struct stage_site {
  const stage_table *table;
  const char *place;
  struct stage_site *next;
  int32_t *question;
  /* For each array, and within that for each rank. */
  row_set *needs;
  /* Whether this rank has anything to do in a stage that is not divided. */
  bool takes_part, has_warned;
  double calls;
  traffic_count traffic;
} stage_site;

/* One call of a stage. */
typedef struct {
  stage_site *site;
  const stage_table *table;
  const stage_array *arrays;
  const int32_t *inputs;
  slabs **held;
  /* For each array, whether the elements that it reads at points have been fetched. */
  bool *has_points;
  int32_t rows;
  /* The rows of each rank, or NULL if each takes them all. */
  int32_t *bounds;
  span *values;
} stage_work;

/* The rows that an access touches, given the values, as the stage's code clamps them. False if it does not matter. */
NEVER_INLINE bool rows_of_access(const stage_work *work, const array_access *access, int32_t *first, int32_t *end) {
  const int axis = work->held[access->array]->axis;
  if (axis < 0 || work->values[access->guard].high == 0) return false;
  const int64_t last = work->arrays[access->array].shape[axis] - 1;
  const span index = work->values[access->indices[axis]];
  *first = (int32_t)greatest_of(least_of(index.low, last), 0);
  *end = (int32_t)least_of(greatest_of(index.high, 0), last) + 1;
  return *first < *end;
}

ALWAYS_INLINE bool is_needed(const stage_work *work, const array_access *access) {
  return access->kind == ACCESS_READ || (access->kind == ACCESS_POINT && !work->has_points[access->array]);
}

/*
 * Adds what rank r needs for some rows. An interval may be far too wide, as where a periodic index wraps. So the rows are
 * halved until each part needs nothing new, or no more rows than it has.
 */
NEVER_INLINE void add_needs(const stage_work *work, int r, int32_t first, int32_t end, int *halvings) {
  const stage_table *table = work->table;
  evaluate_spans(table->steps, table->step_count, work->inputs, (span){first, end - 1}, work->values);
  bool is_vague = false;
  for (int pass = 0; pass < 2 && !is_vague; pass++) {
    for (const array_access *access = table->accesses; access < table->accesses + table->access_count; access++) {
      int32_t from, to;
      if (!is_needed(work, access) || !rows_of_access(work, access, &from, &to)) continue;
      row_set *need = &work->site->needs[access->array * ranks.count + r];
      if (pass == 1) add_rows(need, from, to);
      else if (end - first > 1 && *halvings > 0 && !has_rows(need, from, to))
        is_vague |= to - from > end - first || work->values[access->guard].low == 0;
    }
  }
  if (!is_vague) return;
  --*halvings;
  add_needs(work, r, first, first + (end - first) / 2, halvings);
  add_needs(work, r, first + (end - first) / 2, end, halvings);
}

/* Whether a stage that is not divided could write any row that rank r holds. */
NEVER_INLINE bool writes_on(const stage_work *work, int r) {
  const stage_table *table = work->table;
  bool writes = table->can_fail;
  for (const array_access *access = table->accesses; access < table->accesses + table->access_count; access++) {
    if (access->kind != ACCESS_STORE) continue;
    const slabs *held = work->held[access->array];
    int32_t from, to;
    writes |= held->axis < 0 || (rows_of_access(work, access, &from, &to) && max_i32(from, held->bounds[r]) < min_i32(to, held->bounds[r + 1]));
  }
  return writes;
}

/* Whether this call asks what the last one at its site did. It keeps the question for the next. */
NEVER_INLINE bool is_repeated(const stage_work *work) {
  stage_site *site = work->site;
  const size_t edges = (size_t)ranks.count + 1;
  const size_t length = 2 + (size_t)work->table->input_count + edges + (size_t)work->table->array_count * (2 + edges);
  if (!site->question) site->question = zeroed_memory(2 * length, sizeof(int32_t));
  int32_t *now = site->question + length, *at = now;
  memset(now, 0, length * sizeof *now);
  *at++ = work->rows, *at++ = 1 + (work->bounds != NULL);
  for (int k = 0; k < work->table->input_count; k++) *at++ = work->inputs[k];
  if (work->bounds) memcpy(at, work->bounds, edges * sizeof *at);
  at += edges;
  for (int k = 0; k < work->table->array_count; k++, at += edges) {
    const int axis = work->held[k]->axis;
    *at++ = max_i32(axis, -1), *at++ = work->has_points[k];
    if (axis >= 0) memcpy(at, work->held[k]->bounds, edges * sizeof *at);
  }
  if (memcmp(site->question, now, length * sizeof *now) == 0) return true;
  memcpy(site->question, now, length * sizeof *now);
  return false;
}

/* Sets the site's `needs` and `takes_part`. A rank's needs include its own rows. */
NEVER_INLINE void find_needs(const stage_work *work) {
  stage_site *site = work->site;
  const stage_table *table = work->table;
  if (is_repeated(work)) return;
  if (!site->needs) site->needs = zeroed_memory((size_t)(table->array_count * ranks.count), sizeof(row_set));
  for (int r = 0; r < ranks.count; r++) {
    for (int k = 0; k < table->array_count; k++) {
      row_set *need = &site->needs[k * ranks.count + r];
      need->count = 0;
      if (work->held[k]->axis >= 0) add_rows(need, work->held[k]->bounds[r], work->held[k]->bounds[r + 1]);
    }
    const int32_t first = work->bounds ? work->bounds[r] : 0, end = work->bounds ? work->bounds[r + 1] : work->rows;
    if (!work->bounds) evaluate_spans(table->steps, table->step_count, work->inputs, (span){0, end - 1}, work->values);
    const bool takes_part = first < end && (work->bounds || writes_on(work, r));
    int halvings = 256;
    if (takes_part) add_needs(work, r, first, end, &halvings);
    if (r == ranks.own) site->takes_part = takes_part;
  }
}
