/* The program's words: NAME=VALUE for each parameter, and its options. */

typedef struct {
  const char *name;
  stencilc_type type;
  int rank;
  /* Its fields in the kernel's inputs. A scalar with a default has `has`. */
  void *value;
  int64_t *shape;
  bool *has;
  bool is_given;
  /* For an array: its file, its elements once they are read, and for one from a saved state their hash. */
  npy_file file;
  void *data;
  const char *sha256;
} kernel_parameter;

typedef struct {
  const char *name;
  int parameter_count;
  kernel_parameter *parameters;
  size_t whole_below;
  /* As JSON: what a state records of the program, and the names in the state at each place where one is saved. */
  const char *sources, *options, *states;
} kernel_description;

static struct {
  const kernel_description *kernel;
  const char *output, *state;
  double every;
  int threads;
  bool reports;
} run_options = {.every = 300};

/* The parameters by which a run resumes start with this. */
ALWAYS_INLINE bool is_state_name(const char *name) { return name[0] == '@'; }

#define EACH_PARAMETER(it) for (kernel_parameter *it = run_options.kernel->parameters; it->name; it++)

NEVER_INLINE kernel_parameter *parameter_named(const char *name, size_t length) {
  EACH_PARAMETER(it) if (strlen(it->name) == length && memcmp(it->name, name, length) == 0) return it;
  return NULL;
}

/* Returns false if the type cannot hold the number. A float is rounded. */
NEVER_INLINE bool set_scalar(kernel_parameter *parameter, double number) {
  parameter->is_given = true;
  if (parameter->has) *parameter->has = true;
  return store_number(parameter->type, parameter->value, 0, number) == number || parameter->type <= STENCILC_FLOAT64;
}

NEVER_INLINE const char *set_file(kernel_parameter *parameter, const char *path) {
  const char *reason = open_npy(&parameter->file, path);
  if (reason) return reason;
  if (parameter->file.rank != parameter->rank) return new_text("it has shape [%s], and the kernel takes rank %d", sizes_text(parameter->file.rank, parameter->file.shape, ", "), parameter->rank);
  for (int axis = 0; axis < parameter->rank; axis++) parameter->shape[axis] = parameter->file.shape[axis];
  return parameter->is_given = true, NULL;
}

/* Takes Julia's forms too, as in 1_000 and 1f-3. */
NEVER_INLINE bool parse_number(const char *text, stencilc_type type, double *number) {
  if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) return *number = text[0] == 't', true;
  char *plain = new_text("%s", text), *to = plain, *end;
  for (const char *at = text; *at; at++) if (*at != '_') *to++ = *at == 'f' && at > text && strchr("0123456789.", at[-1]) && !strchr(text, 'x') ? 'e' : *at;
  *to = 0;
  *number = strtod(plain, &end);
  const bool is_number = end > plain && !*end;
  /* As in a source file, a whole number is rounded once, and a decimal is a Float64 first. */
  if (is_number && type == STENCILC_FLOAT32 && strspn(plain, "+-0123456789") == strlen(plain)) *number = strtof(plain, NULL);
  return free(plain), is_number;
}

NEVER_INLINE void parse_argument(const char *word, problem_text *problem) {
  const char *text = strchr(word, '=');
  if (!text) { set_problem(problem, "expected NAME=VALUE or an option, found `%s`; --help lists them", word); return; }
  kernel_parameter *parameter = is_state_name(word) ? NULL : parameter_named(word, (size_t)(text++ - word));
  double number;
  if (!parameter) set_problem(problem, "`%s` has no parameter `%.*s`; --help lists them", run_options.kernel->name, (int)strcspn(word, "="), word);
  else if (parameter->is_given) set_problem(problem, "`%s` is given twice", parameter->name);
  else if (!parse_number(text, parameter->type, &number)) {
    const char *reason = set_file(parameter, text);
    if (reason) set_problem(problem, "cannot read %s for `%s`: %s", text, parameter->name, reason);
    else if (parameter->rank == 0) read_npy(&parameter->file, &(stencilc_value){parameter->name, parameter->type, 0, {0}, parameter->value}, 0, 0, 1, problem);
    if (parameter->has) *parameter->has = true;
  }
  else if (parameter->rank > 0) set_problem(problem, "`%s` is an array, so it takes a .npy file and not %s", parameter->name, text);
  else if (!set_scalar(parameter, number) || (strchr("tf", text[0]) && parameter->type != STENCILC_BOOL))
    set_problem(problem, "`%s` is of type %s, which cannot hold %s", parameter->name, type_facts[parameter->type].name, text);
}

NEVER_INLINE void print_usage(const char *program) {
  printf("Usage: mpiexec -n RANKS %s NAME=VALUE... [options]\n\nRuns `%s`. A VALUE is a number, true, false or a .npy file.\n\n", program, run_options.kernel->name);
  EACH_PARAMETER(it) {
    if (is_state_name(it->name)) continue;
    printf("  %s: %s", it->name, type_facts[it->type].name);
    if (it->rank > 0) printf(", an array of rank %d", it->rank);
    puts(it->has ? ", with a default" : "");
  }
  puts("\n  -o DIR           write the outputs there, and each @save as it happens\n"
       "  --state DIR      save the run's state there, and resume from it\n"
       "  --every TIME     how often to save the state, such as 30s, 10m or 1h (default: 5m)\n"
       "  --threads N      threads in each rank (default: its share of the cores)\n"
       "  --whole-below N  every rank holds an array of fewer elements than this\n"
       "  --report         print the messages and bytes that each line sent, and the time and memory taken");
}

NEVER_INLINE void parse_option(const char *option, const char *text, problem_text *problem) {
  char *unit;
  const double number = strtod(text, &unit);
  const bool is_whole = unit > text && !*unit && number >= 0 && number <= 1e15 && number == floor(number);
  if (!*text) set_problem(problem, "%s needs a value", option);
  else if (strcmp(option, "-o") == 0 || strcmp(option, "--output") == 0) run_options.output = text;
  else if (strcmp(option, "--state") == 0) run_options.state = text;
  else if (strcmp(option, "--for-command") == 0) ranks.commands_folder = text;
  else if (strcmp(option, "--every") == 0) {
    const double seconds = strcmp(unit, "ms") == 0 ? 0.001 : strcmp(unit, "s") == 0 ? 1 : strcmp(unit, "m") == 0 || strcmp(unit, "min") == 0 ? 60 : strcmp(unit, "h") == 0 ? 3600 : 0;
    if (unit == text || seconds == 0 || !(number >= 0)) set_problem(problem, "--every takes a time with its unit, such as 500ms, 30s, 10m or 1.5h");
    run_options.every = number * seconds;
  }
  else if (strcmp(option, "--threads") == 0 && is_whole && number >= 1 && number <= 1024) run_options.threads = (int)number;
  else if (strcmp(option, "--whole-below") == 0 && is_whole) ranks.whole_below = (size_t)number;
  else set_problem(problem, "`%s %s` is not an option of this program; --help lists them", option, text);
}

NEVER_INLINE void parse_words(int count, char **words) {
  problem_text problem = {""};
  for (int k = 1; k < count; k++) {
    if (strcmp(words[k], "--help") == 0 || strcmp(words[k], "-h") == 0) {
      if (ranks.own == 0) print_usage(words[0]);
      end_ranks(0, 0, "");
    }
    if (strcmp(words[k], "--report") == 0) run_options.reports = true;
    else if (words[k][0] != '-') parse_argument(words[k], &problem);
    else parse_option(words[k], k + 1 < count ? words[k + 1] : "", &problem), k++;
  }
  EACH_PARAMETER(it) if (!it->is_given && !it->has && !is_state_name(it->name)) set_problem(&problem, "`%s` is missing `%s`; add %s=%s", run_options.kernel->name, it->name, it->name, it->rank > 0 ? "FILE.npy" : "VALUE");
  end_at_problem(2, &problem);
}

ALWAYS_INLINE stencilc_value parameter_value(const kernel_parameter *parameter) {
  stencilc_value value = {parameter->name, parameter->type, parameter->rank, {0}, parameter->rank > 0 ? parameter->data : parameter->value};
  for (int axis = 0; axis < parameter->rank; axis++) value.shape[axis] = parameter->shape[axis];
  return value;
}

/* All ranks call it. A large array is cut along `axis`, and each rank reads its own slab. */
NEVER_INLINE void read_input(call_state *state, int position, void *data, int axis) {
  kernel_parameter *parameter = &run_options.kernel->parameters[position];
  parameter->data = data;
  const stencilc_value value = parameter_value(parameter);
  const int32_t rows = (int32_t)value.shape[axis];
  slabs *held = slabs_of(state, data);
  held->axis = HELD_BY_ALL;
  if (!parameter->is_given) return;
  if (element_count(value.rank, value.shape) >= ranks.whole_below) {
    const stage_array array = described_array("", data, type_facts[value.type].in_memory, value.rank, value.shape);
    even_bounds(rows, held->bounds);
    set_slabs(state, &array, axis, held->bounds);
  }
  problem_text problem = {""};
  read_npy(&parameter->file, &value, axis, held->axis < 0 ? 0 : held->bounds[ranks.own], held->axis < 0 ? rows : held->bounds[ranks.own + 1], &problem);
  end_at_problem(1, &problem);
  if (parameter->file.kind == 'f' && (size_t)parameter->file.width > type_facts[value.type].in_file)
    print_note("note", "%s holds float%d, which is rounded to %s for `%s`", parameter->file.path, 8 * parameter->file.width, type_facts[value.type].name, value.name);
}
