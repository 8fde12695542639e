/* Reads at points from data, such as receivers. Every rank gets just those elements from their owners. */

NEVER_INLINE size_t point_count(const stage_work *work, const point_list *list) {
  const int *index = list->indices;
  while (*index < 0) index++;
  return element_count(work->arrays[*index].rank, work->arrays[*index].shape);
}

/* The address of a point's element, with its indices clamped as the stage's code clamps them. */
NEVER_INLINE char *point_address(const stage_work *work, const point_list *list, size_t point, bool *is_owned) {
  const stage_array *array = &work->arrays[list->array];
  const slabs *held = work->held[list->array];
  size_t offset = 0;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    const int source = list->indices[axis];
    const int32_t given = source < 0 ? work->inputs[-1 - source] : ((const int32_t *)work->arrays[source].data)[point];
    const int32_t index = clamped_index(given, (int32_t)array->shape[axis]);
    if (axis == held->axis) *is_owned = held->bounds[ranks.own] <= index && index < held->bounds[ranks.own + 1];
    offset = offset * (size_t)array->shape[axis] + (size_t)index;
  }
  return (char *)array->data + offset * array->each;
}

/* Sets `has_points`. An array with nearly as many points as elements is left to be gathered. */
NEVER_INLINE void fetch_points(call_state *state, const stage_work *work) {
  const point_list *lists = work->table->lists, *end = lists + work->table->list_count;
  for (const point_list *list = lists; list < end; list++) {
    for (int axis = 0; axis < work->arrays[list->array].rank; axis++)
      if (list->indices[axis] >= 0 && work->held[list->array]->axis >= 0) make_whole(state, &work->arrays[list->indices[axis]], &work->site->traffic);
  }
  size_t bytes = 0;
  for (int k = 0; k < work->table->array_count; k++) {
    size_t points = 0;
    for (const point_list *list = lists; list < end; list++) points += list->array == k ? point_count(work, list) : 0;
    const size_t elements = element_count(work->arrays[k].rank, work->arrays[k].shape);
    work->has_points[k] = work->held[k]->axis >= 0 && points > 0 && points < elements / 2 && points < 1 << 22;
    if (work->has_points[k]) bytes += points * work->arrays[k].each;
  }
  if (bytes == 0) return;
  run_queue(state);
  /* Each owner fills in its elements among zeros, and an OR gives all of them to all. */
  char *elements = zeroed_memory(bytes, 1);
  for (int pass = 0; pass < 2; pass++) {
    char *at = elements;
    for (const point_list *list = lists; list < end; list++) {
      const size_t each = work->arrays[list->array].each, count = work->has_points[list->array] ? point_count(work, list) : 0;
      for (size_t point = 0; point < count; point++, at += each) {
        bool is_owned = false;
        char *element = point_address(work, list, point, &is_owned);
        if (pass == 0 && is_owned) memcpy(at, element, each);
        if (pass == 1 && !is_owned) memcpy(element, at, each);
      }
    }
    if (pass == 0) combine_on_ranks(elements, (int)bytes, MPI_BYTE, MPI_BOR);
  }
  if (ranks.count > 1) work->site->traffic.messages++, work->site->traffic.bytes += (double)bytes;
  free(elements);
}
