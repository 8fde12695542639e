/* Printing, snapshots and outputs. Rank 0 prints, and gives each file its name once all ranks have written their parts. */

typedef struct snapshot_count {
  struct snapshot_count *next;
  const char *name;
  long long count;
} snapshot_count;

static snapshot_count *snapshot_counts;

NEVER_INLINE snapshot_count *count_of(const char *name) {
  snapshot_count **at = &snapshot_counts;
  while (*at && strcmp((*at)->name, name) != 0) at = &(*at)->next;
  if (!*at) (*at = zeroed_memory(1, sizeof **at))->name = name;
  return *at;
}

NEVER_INLINE void add_counts(printed_text *out) {
  add_text(out, "{");
  for (const snapshot_count *it = snapshot_counts; it; it = it->next) add_text(out, "\"%s\":%lld%s", it->name, it->count, it->next ? "," : "");
  add_text(out, "}");
}

NEVER_INLINE stencilc_status print_on_ranks(call_state *state, const char *const *texts, const stencilc_value *values, int count) {
  static traffic_count uncounted;
  run_queue(state);
  for (const stencilc_value *it = values; it < values + count; it++) {
    const stage_array array = described_array("", it->data, type_facts[it->type].in_memory, it->rank, it->shape);
    if (it->rank > 0 && element_count(it->rank, it->shape) <= MOST_PRINTED) make_whole(state, &array, &uncounted);
  }
  return ranks.own == 0 ? print_values(state, texts, values, count) : STENCILC_OK;
}

/* Writes each value under a name of its own, and only then renames them all. `numbered` is for snapshots. */
NEVER_INLINE void write_values(call_state *state, const char *folder, const stencilc_value *values, int count, bool numbered) {
  problem_text problem = {""};
  char *partial[count + 1], *final[count + 1];
  if (ranks.own == 0 && !make_folder(folder)) set_problem(&problem, "cannot write %s: %s", folder, system_reason());
  end_at_problem(1, &problem);
  for (int k = 0; k < count; k++) {
    partial[k] = new_text("%s/.stencilc-partial-%d", folder, k + 1);
    final[k] = numbered ? new_text("%s/%s.%06lld.npy", folder, values[k].name, count_of(values[k].name)->count) : new_text("%s/%s.npy", folder, values[k].name);
    if (write_npy(state, partial[k], final[k], &values[k], run_options.state != NULL, &problem)) continue;
    while (ranks.own == 0 && k-- > 0) unlink(partial[k]);
    end_ranks(1, 0, problem.text);
  }
  for (int k = 0; k < count; k++) {
    if (ranks.own == 0 && rename(partial[k], final[k])) set_problem(&problem, "cannot write %s: %s", final[k], system_reason()), unlink(partial[k]);
    free(partial[k]), free(final[k]);
  }
  end_at_problem(1, &problem);
}

static void save_state(call_state *state, const stencilc_value *values, int count);

NEVER_INLINE stencilc_status save_values(call_state *state, const stencilc_value *values, int count) {
  run_queue(state);
  if (is_state_name(values[0].name)) return save_state(state, values, count), STENCILC_OK;
  for (int k = 0; k < count; k++) count_of(values[k].name)->count++;
  if (run_options.output) write_values(state, run_options.output, values, count, true);
  return STENCILC_OK;
}

/* Removes what an earlier, longer run left after the last snapshot of each name. */
NEVER_INLINE void remove_leftovers(void) {
  long long removed = 0;
  for (const snapshot_count *it = snapshot_counts; it; it = it->next) {
    for (long long number = it->count + 1, found = true; found; number++, removed += found) {
      char *path = new_text("%s/%s.%06lld.npy", run_options.output, it->name, number);
      found = unlink(path) == 0;
      free(path);
    }
  }
  if (removed > 0) print_note("note", "an earlier run had saved %lld further snapshots, which are now removed", removed);
}

/* All ranks call it. The line is that of `stencilc run`. */
NEVER_INLINE void print_summary(call_state *state, const stencilc_value *value) {
  const own_elements own = own_elements_of(state, value);
  double extremes[] = {-INFINITY, -INFINITY}, nans = 0;
  for (size_t run = 0; run < own.count; run++) {
    for (size_t k = 0; k < own.length; k++) {
      const double element = element_of(value, own.first + run * own.stride + k);
      nans += element != element;
      if (-element > extremes[0]) extremes[0] = -element;
      if (element > extremes[1]) extremes[1] = element;
    }
  }
  combine_on_ranks(extremes, 2, MPI_DOUBLE, MPI_MAX);
  combine_on_ranks(&nans, 1, MPI_DOUBLE, MPI_SUM);
  const sha256_text hash = hash_value(state, value);
  if (ranks.own != 0) return;
  const double count = (double)element_count(value->rank, value->shape);
  printf("%s  %s", value->name, type_facts[value->type].name);
  if (value->rank == 0) printf("  %s", show_scalar(value->type, element_of(value, 0), STYLE_PRINT).text);
  else printf("[%s]  %s", sizes_text(value->rank, value->shape, ", "), count == 0 ? "empty" : "");
  if (value->rank > 0 && nans < count) printf("%s to %s%s", show_scalar(value->type, -extremes[0], STYLE_PRINT).text, show_scalar(value->type, extremes[1], STYLE_PRINT).text, nans > 0 ? ", " : "");
  if (value->rank > 0 && nans > 0) printf("%.0f NaN", nans);
  printf("  sha256 %s\n", hash.text);
}
