/* Saved states, in the format of docs/long-runs.md, which every back end shares. */
#include <dirent.h>

#define ARRAYS_FOLDER "stencilc-arrays-"

static struct {
  call_state *call;
  /* The state that this run resumes from, and this run's identity, as JSON. */
  const char *saved, *identity;
  double last_save, last_vote;
  /* The ranks vote on saving once in so many iterations. */
  int interval, until_vote;
  /* The signal that the ranks have agreed to end by. */
  int ending;
  problem_text last_problem;
} state_keeping = {.interval = 1};

static volatile sig_atomic_t signal_received;

static void hold_signal(int number) { signal_received = number; }

/* As in "step 3 of the loop at line 5". */
NEVER_INLINE char *place_of_state(const char *values) {
  printed_text out = {0};
  add_text(&out, "%s", "");
  for (const char *it = json_first(values); it; it = json_next(it)) {
    const char *name = json_text(JSON_FIELD(it, "name"));
    if (!strchr(name, ' ')) add_text(&out, "%sstep %lld of the loop at line %d", out.length ? ", " : "", atoll(json_text(JSON_FIELD(it, "number"))) + 1, atoi(name + 1));
  }
  return out.text;
}

/* Whether the values hold these names, and no other loop's iteration. */
NEVER_INLINE bool fits_names(const char *values, const char *names) {
  int unmatched = 0;
  for (const char *name = json_first(names); name; name = json_next(name)) unmatched++;
  for (const char *it = json_first(values); it; it = json_next(it)) {
    const char *own = JSON_FIELD(it, "name"), *name = json_first(names);
    while (name && !json_equal(name, own)) name = json_next(name);
    if (!name && !strchr(json_text(own), ' ')) return false;
    unmatched -= name != NULL;
  }
  return unmatched == 0;
}

/* Gives the kernel's extra parameters the state's values. */
NEVER_INLINE void take_values(const char *values, problem_text *problem) {
  const char *names = json_first(run_options.kernel->states);
  while (names && !fits_names(values, names)) names = json_next(names);
  if (!names) set_problem(problem, "it does not fit this program's loops; resume it with the stencilc that saved it");
  for (const char *it = json_first(values); it && names; it = json_next(it)) {
    const char *name = json_text(JSON_FIELD(it, "name")), *file = json_text(JSON_FIELD(it, "file"));
    kernel_parameter *parameter = parameter_named(name, strlen(name)), *is_given = parameter_named(new_text("%s?", name), strlen(name) + 1);
    if (is_given) set_scalar(is_given, 1);
    if (!parameter) continue;
    parameter->sha256 = json_text(JSON_FIELD(it, "sha256"));
    const char *reason = *file ? set_file(parameter, new_text("%s/%s", run_options.state, file)) : NULL;
    if (reason) set_problem(problem, "%s: %s", file, reason);
    if (!*file) set_scalar(parameter, strtod(json_text(JSON_FIELD(it, "number")), NULL));
  }
}

NEVER_INLINE void refuse_state(const char *form, problem_text *reason) {
  if (any_problem(reason)) end_ranks(1, 0, new_text(form, run_options.state, reason->text));
}

#define ANOTHER_RUN "the state in %s is from another run: %s"
#define CANNOT_RESUME "cannot resume from %s: %s"

/* All ranks call it, before the inputs are read. */
NEVER_INLINE void read_state(void) {
  problem_text problem = {""};
  char *text = NULL;
  int64_t length = -1;
  if (ranks.own == 0) {
    struct stat status;
    const int descriptor = make_folder(run_options.state) ? open(new_text("%s/state.json", run_options.state), O_RDONLY) : -1;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0) length = read(descriptor, text = zeroed_memory((size_t)status.st_size, 1), (size_t)status.st_size);
    if (length < 0 && errno != ENOENT) set_problem(&problem, "%s", system_reason());
    if (descriptor >= 0) close(descriptor);
  }
  refuse_state("cannot keep a state in %s: %s", &problem);
  tell_ranks(&length, sizeof length, 0);
  if (length < 0) return;
  tell_ranks(text ? text : (text = zeroed_memory((size_t)length, 1)), (size_t)length, 0);
  compact_json(text);
  const char *index = text + (strncmp(text, "\357\273\277", 3) == 0 ? 3 : 0), *saved = JSON_FIELD(index, "state");
  if (!json_equal(JSON_FIELD(index, "format"), "\"stencilc-state\"")) set_problem(&problem, "its state.json is not a state of stencilc");
  if (!json_equal(JSON_FIELD(index, "version"), "1")) set_problem(&problem, "its state has version %d, and this program reads version 1", atoi(JSON_FIELD(index, "version")));
  if (strcmp(hash_json(saved).text, json_text(JSON_FIELD(index, "sha256"))) != 0) set_problem(&problem, "state.json has been changed or damaged");
  refuse_state(CANNOT_RESUME, &problem);
  compare_programs(JSON_FIELD(saved, "identity"), &problem);
  /* Other arguments may give the state's arrays other shapes, so what can be compared now is. */
  const char *arguments = JSON_FIELD(JSON_FIELD(saved, "identity"), "arguments");
  find_change(arguments, JSON_FIELD(identity_json(NULL, arguments), "arguments"), &problem);
  refuse_state(ANOTHER_RUN, &problem);
  take_values(JSON_FIELD(saved, "values"), &problem);
  refuse_state(CANNOT_RESUME, &problem);
  const char *counts = JSON_FIELD(saved, "snapshots");
  for (const char *key = json_first(counts); key; key = json_next(key)) count_of(json_text(key))->count = atoll(json_value(key));
  state_keeping.saved = saved;
}

/* All ranks call it, once the inputs are read. */
NEVER_INLINE void accept_state(call_state *state) {
  state_keeping.call = state;
  state_keeping.identity = identity_json(state, NULL);
  const char *saved = state_keeping.saved;
  problem_text problem = {""};
  if (saved) find_change(JSON_FIELD(JSON_FIELD(saved, "identity"), "arguments"), JSON_FIELD(state_keeping.identity, "arguments"), &problem);
  refuse_state(ANOTHER_RUN, &problem);
  EACH_PARAMETER(it) {
    const stencilc_value value = parameter_value(it);
    if (it->rank > 0 && it->sha256 && strcmp(hash_value(state, &value).text, it->sha256) != 0) set_problem(&problem, "%s has been changed or damaged", it->file.path);
  }
  refuse_state(CANNOT_RESUME, &problem);
  if (saved) print_note("note", "resuming from the state in %s, at %s", run_options.state, place_of_state(JSON_FIELD(saved, "values")));
  state_keeping.last_save = state_keeping.last_vote = MPI_Wtime();
  signal(SIGINT, hold_signal), signal(SIGTERM, hold_signal), signal(SIGUSR1, hold_signal);
}

/* All ranks call it before every iteration, and get the same answer. Quick iterations share a vote, which ends a group of time steps. */
NEVER_INLINE bool is_state_due(void) {
  if (!run_options.state || --state_keeping.until_vote > 0) return false;
  run_queue(state_keeping.call);
  const double now = MPI_Wtime();
  const bool is_late = now - state_keeping.last_vote > fmin(0.1, run_options.every);
  int votes[] = {signal_received, now - state_keeping.last_save >= run_options.every, is_late};
  combine_on_ranks(votes, 3, MPI_INT, MPI_MAX);
  state_keeping.until_vote = state_keeping.interval = votes[2] ? max_i32(state_keeping.interval / 2, 1) : min_i32(2 * state_keeping.interval, 32);
  state_keeping.last_vote = now;
  state_keeping.ending = votes[0];
  return votes[0] || votes[1];
}

/* Removes each folder of arrays but `kept`, or with `only` that one alone. */
NEVER_INLINE void remove_arrays(const char *kept, bool only) {
  DIR *folders = opendir(run_options.state);
  for (const struct dirent *folder; folders && (folder = readdir(folders));) {
    if (strncmp(folder->d_name, ARRAYS_FOLDER, strlen(ARRAYS_FOLDER)) != 0 || (strcmp(folder->d_name, kept) == 0) != only) continue;
    char *path = new_text("%s/%s", run_options.state, folder->d_name);
    DIR *files = opendir(path);
    for (const struct dirent *file; files && (file = readdir(files));) unlinkat(dirfd(files), file->d_name, 0);
    if (files) closedir(files);
    rmdir(path), free(path);
  }
  if (folders) closedir(folders);
}

/* The state takes effect when this file gets its name. */
NEVER_INLINE bool write_index(const char *arrays, const char *saved) {
  char *text = new_text("{\"format\":\"stencilc-state\",\"version\":1,\"sha256\":\"%s\",\"state\":%s}\n", hash_json(saved).text, saved);
  char *folder = new_text("%s/%s", run_options.state, arrays), *partial = new_text("%s/state.json", folder), *final = new_text("%s/state.json", run_options.state);
  const int descriptor = open(partial, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  bool good = descriptor >= 0 && write_at(descriptor, text, strlen(text), 0) && fsync(descriptor) == 0;
  if (descriptor >= 0) good &= close(descriptor) == 0;
  good = good && (!run_options.output || !snapshot_counts || flush_folder(run_options.output) || errno == ENOENT);
  good = good && flush_folder(folder) && flush_folder(run_options.state) && rename(partial, final) == 0;
  if (good) flush_folder(run_options.state);
  return free(text), free(folder), free(partial), free(final), good;
}

NEVER_INLINE void add_stored_value(call_state *state, printed_text *out, const stencilc_value *value, const char *arrays, int number, problem_text *problem) {
  add_text(out, "%s{\"name\":\"%s\",\"type\":\"%s\",", number > 1 ? "," : "", value->name, type_facts[value->type].name);
  if (value->rank == 0) {
    const float_text shown = show_scalar(value->type > STENCILC_FLOAT64 ? STENCILC_INT32 : STENCILC_FLOAT64, element_of(value, 0), STYLE_PRINT);
    add_text(out, "\"number\":\"%s%s\"}", shown.text, strstr(shown.text, "Inf") ? "inity" : "");
    return;
  }
  char *path = new_text("%s/%s/%d.npy", run_options.state, arrays, number), *sizes = sizes_text(value->rank, value->shape, ",");
  if (write_npy(state, path, path, value, true, problem)) add_text(out, "\"shape\":[%s],\"file\":\"%s/%d.npy\",\"sha256\":\"%s\"}", sizes, arrays, number, hash_value(state, value).text);
  free(path), free(sizes);
}

static void save_state(call_state *state, const stencilc_value *values, int count) {
  problem_text problem = {""};
  char arrays[] = ARRAYS_FOLDER "XXXXXX";
  if (ranks.own == 0) {
    char *path = new_text("%s/%s", run_options.state, arrays);
    if (mkdtemp(path)) strcpy(arrays, strrchr(path, '/') + 1);
    else set_problem(&problem, "%s", system_reason());
    free(path);
  }
  any_problem(&problem);
  tell_ranks(arrays, sizeof arrays, 0);
  printed_text out = {0};
  add_text(&out, "{\"identity\":%s,\"snapshots\":", state_keeping.identity);
  add_counts(&out);
  add_text(&out, ",\"values\":[");
  for (int k = 0; k < count && !problem.text[0]; k++) add_stored_value(state, &out, &values[k], arrays, k + 1, &problem);
  add_text(&out, "]}");
  if (out.failed) abort_ranks("there is not enough memory");
  if (ranks.own == 0 && !problem.text[0] && !write_index(arrays, out.text)) set_problem(&problem, "%s", system_reason());
  const bool has_failed = any_problem(&problem);
  if (ranks.own == 0) remove_arrays(arrays, has_failed);
  state_keeping.last_save = MPI_Wtime();

  if (state_keeping.ending && has_failed) end_ranks(1, 0, new_text("cannot save the state in %s: %s; any earlier state there is still whole", run_options.state, problem.text));
  if (state_keeping.ending)
    end_ranks(128 + state_keeping.ending, 0, new_text("saved the state in %s, before %s; the same command resumes", run_options.state, place_of_state(JSON_FIELD(out.text, "values"))));
  if (has_failed && !state_keeping.last_problem.text[0]) print_note("note", "cannot save the state in %s: %s; any earlier state there is still whole, and the run goes on", run_options.state, problem.text);
  state_keeping.last_problem = problem;
  free(out.text);
}

NEVER_INLINE void remove_state(void) {
  unlink(new_text("%s/state.json", run_options.state));
  remove_arrays("", false);
}
