/*
 * Runs a stage on the ranks. Either they divide its rows, and its results are cut to match. Or each takes all of its
 * cells, which suits small arrays and a few cells of a large one.
 */

/* The sites that have been reached, the last first. */
static stage_site *stage_sites;

/* A slab may lie this many rows from its even place, to match a staggered neighbour. */
enum { MOST_SHIFT = 8 };

NEVER_INLINE bool should_divide(const stage_work *work, size_t cells) {
  bool gains = cells >= ranks.whole_below;
  for (int k = 0; k < work->table->array_count; k++) {
    const array_role *role = &work->table->roles[k];
    const int axis = work->held[k]->axis;
    /* A boundary's cells do not decide how their array is cut. */
    if (role->is_written && axis != NOT_WRITTEN && axis != role->axis && !role->covers) return false;
    if (role->is_written) gains |= axis >= 0 || element_count(work->arrays[k].rank, work->arrays[k].shape) >= ranks.whole_below;
    gains |= axis >= 0 && (role->follows >> axis & 1);
  }
  return gains && work->table->can_divide;
}

/* Where each rank's rows of the stage start: at its slab of the first array that is written. They may lie outside the stage. */
NEVER_INLINE void divide_rows(const stage_work *work, int64_t *starts, int32_t *bounds) {
  int leader = -1;
  for (int k = work->table->array_count - 1; k >= 0; k--) {
    const array_role *role = &work->table->roles[k];
    if (role->is_written && (leader < 0 || work->held[k]->axis == role->axis || work->held[leader]->axis != work->table->roles[leader].axis)) leader = k;
  }
  const array_role role = leader < 0 ? (array_role){.stride = 1} : work->table->roles[leader];
  even_bounds(leader < 0 ? work->rows : (int32_t)work->arrays[leader].shape[role.axis], bounds);
  bool keeps_slabs = leader >= 0 && work->held[leader]->axis == role.axis;
  for (int r = 0; keeps_slabs && r < ranks.count; r++) keeps_slabs = abs(work->held[leader]->bounds[r] - bounds[r]) <= MOST_SHIFT;
  for (int r = 0; r < ranks.count; r++) {
    const int64_t row = (keeps_slabs ? work->held[leader]->bounds : bounds)[r] - (int64_t)(leader < 0 ? 0 : work->inputs[role.offset]);
    starts[r] = -floor_quotient(-row, role.stride);
  }
}

/* Bounds from 0 to `rows`, with `stride` * starts[r] + `offset` between them. */
NEVER_INLINE void bounds_from(const int64_t *starts, int64_t stride, int64_t offset, int64_t rows, int32_t *bounds) {
  for (int r = 1; r < ranks.count; r++) bounds[r] = (int32_t)greatest_of(0, least_of(stride * starts[r] + offset, rows));
  bounds[0] = 0, bounds[ranks.count] = (int32_t)rows;
}

NEVER_INLINE void warn_of_gathering(stage_site *site, const array_role *role, const stage_array *array) {
  const size_t elements = element_count(array->rank, array->shape);
  if (site->has_warned || ranks.count == 1 || elements < 4096 || elements < largest_field / 8) return;
  site->has_warned = true;
  print_note("warning", "%s: a rank must gather all %zu elements of %s%s%s here, since it reads beyond its slab and its halos",
             *role->far_read ? role->far_read : site->place, elements, *array->name ? "`" : "an array", array->name, *array->name ? "`" : "");
}

/* Plans one array's messages, and its owners after the stage. Returns false unless the stage keeps to its slab and its halos. */
NEVER_INLINE bool plan_array(call_state *state, const stage_work *work, int k, const int64_t *starts, exchange *all) {
  const array_role *role = &work->table->roles[k];
  const stage_array *array = &work->arrays[k];
  slabs *held = work->held[k];
  const bool is_cut_anew = role->is_written && work->bounds;
  int32_t bounds[ranks.count + 1];
  if (is_cut_anew) bounds_from(starts, role->stride, work->inputs[role->offset], array->shape[role->axis], bounds);
  bool is_local = true;
  if (held->axis >= 0) {
    const int32_t rows = (int32_t)array->shape[held->axis];
    const bool moves = is_cut_anew && (held->axis != role->axis || memcmp(bounds, held->bounds, sizeof bounds) != 0);
    row_set needs[ranks.count];
    int gatherers = 0;
    for (int r = 0; r < ranks.count; r++) {
      needs[r] = work->site->needs[k * ranks.count + r];
      if (moves) held->axis == role->axis ? add_rows(&needs[r], bounds[r], bounds[r + 1]) : add_rows(&needs[r], 0, rows);
      gatherers += has_rows(&needs[r], 0, rows) && held->bounds[r + 1] - held->bounds[r] < rows;
    }
    if (gatherers > 0 && rows > 16) warn_of_gathering(work->site, role, array);
    plan_transfers(all, array, held, needs);
    is_local = !moves && gatherers == 0 && role->row_axis == held->axis;
    if (gatherers == ranks.count) held->axis = HELD_BY_ALL;
  }
  if (is_cut_anew) set_slabs(state, array, role->axis, bounds);
  else if (role->is_written && held->axis == NOT_WRITTEN) held->axis = HELD_BY_ALL;
  else if (role->is_written) forget_copies(held);
  return is_local && (!is_cut_anew || role->row_axis == role->axis);
}

/* Takes the rows before `before` and from `after` on, once their halos have come. That ends the stage. */
NEVER_INLINE void run_ends(call_state *state, const stage_call *stage, const void *arguments, int32_t before, int32_t after) {
  finish_exchange(stage->part->exchange);
  stage_call ends = *stage;
  ends.work *= (double)(before - stage->part->first + stage->rows - after) / (stage->rows - stage->part->first);
  run_on_threads(state, &ends, arguments, stage->part->first, before);
  run_on_threads(state, &ends, arguments, after, stage->rows);
  free(stage->part->exchange), free(stage->part);
}

/* The rows that need no halo are computed while the messages travel. */
NEVER_INLINE int32_t run_part(call_state *state, const stage_call *stage, const void *arguments) {
  rank_part *part = stage->part;
  const int32_t before = part->inner_first + part->reach, after = part->inner_end - part->reach;
  if (part->reach >= 0 && before < after && part->exchange->count > 0) {
    start_exchange(part->exchange);
    run_on_threads(state, stage, arguments, before, after);
    return run_ends(state, stage, arguments, before, after), 0;
  }
  finish_exchange(part->exchange);
  const int32_t failure = stage->work > 0 ? run_on_threads(state, stage, arguments, part->first, stage->rows) : 0;
  return free(part->exchange), free(part), failure;
}

/* The failure of the earliest rows, on every rank. */
NEVER_INLINE int32_t shared_failure(int32_t failure) {
  struct { int32_t number; failure_details details; } told = {failure, last_details};
  return first_to_tell(failure != 0, &told, sizeof told) ? failed_with(told.number, told.details) : 0;
}

/* Lets the stage share a pass with its neighbours in time, if later stages cannot overwrite a row before it is sent. */
NEVER_INLINE void queue_part(call_state *state, const stage_work *work, const stage_call *stage, const void *arguments, size_t bytes) {
  rank_part *part = stage->part;
  array_use uses[work->table->array_count + 1];
  int32_t excess = 0;
  for (int k = 0; k < work->table->array_count; k++) {
    const stage_array *array = &work->arrays[k];
    const array_role *role = &work->table->roles[k];
    uses[k] = use_of(array->data, array->each, array->rank, array->shape, role->row_axis, role->is_written);
    if (role->row_axis >= 0) excess = max_i32(excess, work->rows - uses[k].rows);
    if (work->held[k]->axis < 0) continue;
    part->inner_first = max_i32(part->inner_first, work->held[k]->bounds[ranks.own]);
    part->inner_end = min_i32(part->inner_end, work->held[k]->bounds[ranks.own + 1]);
  }
  /* Rows past the end of an array may wrap that much further into its start. */
  part->reach = work->table->reach + excess;
  bool may_wait = part->inner_first < part->inner_end;
  for (const row_transfer *it = part->exchange->transfers; it < part->exchange->transfers + part->exchange->count; it++)
    may_wait &= !it->is_sent || it->end <= part->inner_first + part->reach || it->first >= part->inner_end - part->reach;
  if (may_wait) queue_stage(state, stage, arguments, bytes, part->reach, uses, work->table->array_count);
  else run_stage(state, stage, arguments);
}

/* Returns the number of a check that fails, which is the same on every rank. */
NEVER_INLINE int32_t run_on_ranks(call_state *state, stage_site *site, const stage_call *whole, const void *arguments, size_t bytes, const stage_array *arrays, const int32_t *inputs, size_t cells) {
  const stage_table *table = site->table;
  if (site->calls++ == 0) site->next = stage_sites, stage_sites = site;
  slabs *held[table->array_count + 1];
  bool has_points[table->array_count + 1];
  span values[table->step_count];
  for (int k = 0; k < table->array_count; k++) held[k] = slabs_of(state, arrays[k].data);
  stage_work work = {site, table, arrays, inputs, held, has_points, whole->rows, NULL, values};
  if (cells == 0) {
    for (int k = 0; k < table->array_count; k++) if (held[k]->axis == NOT_WRITTEN) held[k]->axis = HELD_BY_ALL;
    return 0;
  }
  fetch_points(state, &work);
  int64_t starts[ranks.count];
  int32_t bounds[ranks.count + 1];
  if (should_divide(&work, cells)) {
    divide_rows(&work, starts, bounds);
    bounds_from(starts, 1, 0, work.rows, work.bounds = bounds);
  }
  find_needs(&work);
  exchange *all = zeroed_memory(1, sizeof *all);
  all->traffic = &site->traffic;
  bool is_local = table->reach >= 0;
  for (int k = 0; k < table->array_count; k++) is_local &= plan_array(state, &work, k, starts, all);

  if (!work.bounds) {
    run_queue(state);
    finish_exchange(all);
    free(all);
    return site->takes_part ? run_stage(state, whole, arguments) : (state->stages_given++, 0);
  }
  const int32_t first = bounds[ranks.own], end = bounds[ranks.own + 1];
  stage_call stage = *whole;
  stage.rows = end, stage.work *= (double)(end - first) / work.rows;
  *(stage.part = zeroed_memory(1, sizeof(rank_part))) = (rank_part){first, first, end, -1, all};
  if (is_local) return queue_part(state, &work, &stage, arguments, bytes), 0;
  const int32_t failure = run_stage(state, &stage, arguments);
  return table->can_fail ? shared_failure(failure) : 0;
}

/* For `--report`: what each line sent, summed over the ranks. */
NEVER_INLINE void report_traffic(stage_site *site) {
  if (!site) return;
  report_traffic(site->next);
  double sums[] = {site->traffic.messages, site->traffic.bytes};
  combine_on_ranks(sums, 2, MPI_DOUBLE, MPI_SUM);
  if (sums[0] > 0) print_note("traffic", "%s: %.0f runs of a stage sent %.0f messages and %.0f bytes", site->place, site->calls, sums[0], sums[1]);
}
