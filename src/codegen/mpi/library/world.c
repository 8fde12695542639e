/* The ranks of a run: waiting for each other, agreeing on a problem, and ending together. */
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
  int own, count;
  /* Every rank holds an array of fewer elements. */
  size_t whole_below;
  /* Set if `stencilc run` started this program. It takes the outputs, or the error, from this folder. */
  const char *commands_folder;
} ranks;

typedef struct { char text[2048]; } problem_text;

/* For what one rank cannot tell the others of. */
NEVER_INLINE void abort_ranks(const char *message) {
  fprintf(stderr, "error: on rank %d, %s\n", ranks.own, message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

NEVER_INLINE void *zeroed_memory(size_t count, size_t each) {
  void *memory = calloc(count + 1, each);
  if (!memory) abort_ranks("there is not enough memory");
  return memory;
}

/* The result is for the caller to free. */
NEVER_INLINE char *new_text(const char *format, ...) {
  va_list values;
  va_start(values, format);
  const size_t bytes = (size_t)vsnprintf(NULL, 0, format, values) + 1;
  va_end(values);
  char *text = zeroed_memory(bytes, 1);
  va_start(values, format);
  vsnprintf(text, bytes, format, values);
  va_end(values);
  return text;
}

/* Some MPI libraries spin while they wait, which starves the other ranks where there are more of them than cores. */
NEVER_INLINE void wait_for(MPI_Request *requests, int count) {
  for (int k = 0, tries = 0; k < count; k++) {
    for (int done = 0; MPI_Test(&requests[k], &done, MPI_STATUS_IGNORE), !done;) if (++tries > 16) sched_yield();
  }
}

NEVER_INLINE void combine_on_ranks(void *data, int count, MPI_Datatype type, MPI_Op operation) {
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, data, count, type, operation, MPI_COMM_WORLD, &request);
  wait_for(&request, 1);
}

NEVER_INLINE void tell_ranks(void *data, size_t bytes, int from) {
  MPI_Request request;
  MPI_Ibcast(data, (int)bytes, MPI_BYTE, from, MPI_COMM_WORLD, &request);
  wait_for(&request, 1);
}

/* Whether any rank has something to tell. If so, all get the data of the first that does. */
NEVER_INLINE bool first_to_tell(bool has_news, void *data, size_t bytes) {
  int first = has_news ? ranks.own : ranks.count;
  combine_on_ranks(&first, 1, MPI_INT, MPI_MIN);
  if (first < ranks.count) tell_ranks(data, bytes, first);
  return first < ranks.count;
}

/* Keeps the first problem that it is given. */
NEVER_INLINE void set_problem(problem_text *problem, const char *format, ...) {
  if (problem->text[0]) return;
  va_list values;
  va_start(values, format);
  vsnprintf(problem->text, sizeof problem->text, format, values);
  va_end(values);
}

/* Whether any rank has a problem. If so, all get the same one. */
NEVER_INLINE bool any_problem(problem_text *problem) { return first_to_tell(problem->text[0] != 0, problem, sizeof *problem); }

NEVER_INLINE const char *system_reason(void) {
  return errno == ENOENT ? "there is no such file" : errno == ENOSPC ? "the disk is full" : errno == EISDIR ? "it is a folder" : strerror(errno);
}

NEVER_INLINE void print_note(const char *kind, const char *format, ...) {
  if (ranks.own != 0) return;
  problem_text note;
  va_list values;
  va_start(values, format);
  vsnprintf(note.text, sizeof note.text, format, values);
  va_end(values);
  fprintf(stderr, "%s: %s\n", kind, note.text);
}

static void write_ending(int status, int site, const char *message);

/* All ranks call it. `site` is the number of a check that failed, or 0. */
NEVER_INLINE void end_ranks(int status, int site, const char *message) {
  if (ranks.own == 0 && ranks.commands_folder) write_ending(status, site, message);
  else if (*message) print_note(status > 128 ? "note" : "error", "%s", message);
  fflush(stdout);
  MPI_Finalize();
  exit(ranks.commands_folder ? 0 : status);
}

/* All ranks call it. It ends the run with this status if any has a problem. */
NEVER_INLINE void end_at_problem(int status, problem_text *problem) {
  if (any_problem(problem)) end_ranks(status, 0, problem->text);
}
