/* A program around one kernel, for the commands. It reads a call from stdin, and writes its reports to stdout. */
#include <time.h>

static void receive_bytes(void *data, size_t bytes) {
  if (bytes > 0 && fread(data, bytes, 1, stdin) != 1) exit(1);
}

static double receive_number(void) {
  double number;
  receive_bytes(&number, sizeof number);
  return number;
}

static void send_bytes(const void *data, size_t bytes) {
  if (bytes > 0 && fwrite(data, bytes, 1, stdout) != 1) exit(1);
}

static void send_number(double number) { send_bytes(&number, sizeof number); }

/* Each report starts with three numbers. */
static void send_report(double kind, double first, double second) { send_bytes((double[]){kind, first, second}, 24); }

static double seconds_now(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

typedef struct {
  double last_report;
  int32_t step;
} progress_so_far;

/* At most ten reports a second. Writing one also ends this program if the command has gone. */
static bool send_progress(void *user, int32_t step, int32_t steps) {
  progress_so_far *so_far = user;
  if (step >= 0) so_far->step = step;
  if (seconds_now() - so_far->last_report < 0.1) return false;
  so_far->last_report = seconds_now();
  send_report(-1, so_far->step, steps);
  return fflush(stdout) != 0;
}

static int send_error(stencilc_status status, const stencilc_call *call) {
  send_report(status, call->site, (double)strlen(call->message));
  send_bytes(call->message, strlen(call->message));
  return 0;
}

NEVER_INLINE void *program_memory(size_t each, int rank, const int64_t *shape) {
  void *data = malloc(each * element_count(rank, shape) + 1);
  if (!data) exit(send_error(STENCILC_NO_MEMORY, &(stencilc_call){.message = "there is not enough memory for the inputs and outputs"}));
  prefer_huge_pages(data, each * element_count(rank, shape));
  return data;
}

NEVER_INLINE void *receive_array(size_t each, int rank, int64_t *shape) {
  for (int axis = 0; axis < rank; axis++) shape[axis] = (int64_t)receive_number();
  void *data = program_memory(each, rank, shape);
  receive_bytes(data, each * element_count(rank, shape));
  return data;
}

NEVER_INLINE void send_array(const void *data, size_t each, int rank, const int64_t *shape) {
  for (int axis = 0; axis < rank; axis++) send_number((double)shape[axis]);
  send_bytes(data, each * element_count(rank, shape));
}
