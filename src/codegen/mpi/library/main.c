/* The start and the end of the program. */
#include <sys/resource.h>

static double run_started;

/* The generated code saves only if the call has a function for it. Here `save_values` does the work. */
static bool accept_save(void *user, const stencilc_value *values, int32_t count) { return (void)user, (void)values, (void)count, false; }

/* `stencilc run` writes a byte to rank 0 to have the state saved. When the command is gone, so is its end of the pipe. */
static bool heed_command(void *user, int32_t step, int32_t steps) {
  static double last_look;
  (void)user, (void)step, (void)steps;
  if (MPI_Wtime() - last_look < 0.05) return false;
  last_look = MPI_Wtime();
  char byte;
  if (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 0) < 1) return false;
  if (read(0, &byte, 1) == 1) signal_received = byte;
  else MPI_Abort(MPI_COMM_WORLD, 1);
  return false;
}

/* Three lines for `stencilc run`: the status and the failed check, the counts of the snapshots, and the message. */
static void write_ending(int status, int site, const char *message) {
  printed_text counts = {0};
  add_counts(&counts);
  FILE *file = fopen(new_text("%s/ending", ranks.commands_folder), "w");
  if (!file || fprintf(file, "%d %d\n%s\n%s", status, site, counts.text, message) < 0 || fclose(file)) abort_ranks(system_reason());
}

/* Unless OpenMP or the launcher has chosen, the ranks on a machine share its cores. */
NEVER_INLINE int default_threads(void) {
  MPI_Comm machine;
  int neighbours;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &neighbours);
  MPI_Comm_free(&machine);
#ifdef _OPENMP
  if (!getenv("OMP_NUM_THREADS")) return max_i32(1, min_i32(omp_get_num_procs(), (int)sysconf(_SC_NPROCESSORS_ONLN) / neighbours));
#endif
  return 0;
}

NEVER_INLINE void start_program(int count, char **words, const kernel_description *kernel, call_state *state, double serial_work, int64_t cache_bytes) {
  static stencilc_call call;
  int provided;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.own);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
  /* A file that passes a limit on its size must give an error, as a full disk does. */
  signal(SIGXFSZ, SIG_IGN);
  run_options.kernel = kernel;
  ranks.whole_below = kernel->whole_below;
  run_options.threads = default_threads();
  parse_words(count, words);
  call.threads = provided < MPI_THREAD_FUNNELED ? 1 : run_options.threads;
  if (run_options.output || run_options.state) call.save = accept_save;
  if (ranks.commands_folder && ranks.own == 0) call.progress = heed_command;
  problem_text problem = {""};
  if (start_call(state, &call, serial_work, cache_bytes)) set_problem(&problem, "%s", call.message);
  end_at_problem(1, &problem);
  if (run_options.state) read_state();
}

/* Comes after the inputs are read. */
NEVER_INLINE void begin_run(call_state *state) {
  if (run_options.state) accept_state(state);
  run_started = MPI_Wtime();
}

NEVER_INLINE void write_outputs(call_state *state, const stencilc_value *values, int count) {
  run_queue(state);
  if (run_options.reports) {
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    double most[] = {MPI_Wtime() - run_started, (double)used.ru_maxrss / 1024};
    combine_on_ranks(most, 2, MPI_DOUBLE, MPI_MAX);
    report_traffic(stage_sites);
    print_note("taken", "%.4f s to compute, and at most %.0f MiB on one rank", most[0], most[1]);
  }
  const char *folder = ranks.commands_folder ? ranks.commands_folder : run_options.output;
  if (folder) write_values(state, folder, values, count, false);
  if (ranks.commands_folder) return;
  if (ranks.own == 0 && run_options.output) remove_leftovers();
  if (ranks.own == 0 && run_options.state) remove_state();
  for (int k = 0; k < count; k++) print_summary(state, &values[k]);
}

/* A lack of memory is one rank's own. Any other status is the same on all. */
NEVER_INLINE void end_program(call_state *state, stencilc_status status) {
  if (status == STENCILC_NO_MEMORY) abort_ranks(state->options->message);
  run_queue(state);
  end_ranks(status == STENCILC_BAD_ARGUMENT ? 2 : status != STENCILC_OK, state->options->site, state->options->message);
}
