/* A program around one kernel, for the commands. It reads a call from stdin, and writes its reports to stdout. */
#include <signal.h>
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

/* Each report starts with three numbers. The first is one of these, or the status at the end of the call. */
enum { REPORT_PROGRESS = -1, REPORT_PRINT = -2, REPORT_SAVE = -3, REPORT_QUESTION = -4 };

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
  send_report(REPORT_PROGRESS, so_far->step, steps);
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

/* After the shape comes the length of a file's path, or 0 if the elements themselves follow. */
NEVER_INLINE void *receive_array(size_t each, int rank, int64_t *shape) {
  for (int axis = 0; axis < rank; axis++) shape[axis] = (int64_t)receive_number();
  void *data = program_memory(each, rank, shape);
  const size_t length = (size_t)receive_number();
  if (length == 0) return receive_bytes(data, each * element_count(rank, shape)), data;
  char *path = program_memory(length, 0, NULL);
  receive_bytes(path, length);
  path[length] = 0;
  const int64_t offset = (int64_t)receive_number();
  if (read_array_file(path, offset, receive_number() != 0, data, each, rank, shape)) return free(path), data;
  stencilc_call call = {0};
  snprintf(call.message, sizeof call.message, "cannot read %.900s: it has changed since it was opened", path);
  exit(send_error(STENCILC_BAD_ARGUMENT, &call));
}

NEVER_INLINE void send_array(const void *data, size_t each, int rank, const int64_t *shape) {
  for (int axis = 0; axis < rank; axis++) send_number((double)shape[axis]);
  send_bytes(data, each * element_count(rank, shape));
}

static bool send_print(void *user, const char *text) {
  (void)user;
  send_report(REPORT_PRINT, 0, (double)strlen(text));
  send_bytes(text, strlen(text));
  return fflush(stdout) != 0;
}

static bool send_save(void *user, const stencilc_value *values, int32_t count) {
  (void)user;
  send_report(REPORT_SAVE, count, 0);
  for (const stencilc_value *value = values; value < values + count; value++) {
    send_report(value->type, value->rank, (double)strlen(value->name));
    send_bytes(value->name, strlen(value->name));
    send_array(value->data, (size_t[]){2, 4, 8, 4, 4, 1}[value->type], value->rank, value->shape);
  }
  return fflush(stdout) != 0;
}

/* The seconds between two questions to the command about saving the state. */
static double state_patience, last_question;

/* A signal to the whole process group must leave this program running until the command has its state. */
static void receive_patience(void) {
  state_patience = receive_number();
  if (state_patience < 0) return;
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, SIG_IGN);
}

NEVER_INLINE bool is_state_due(void) {
  if (state_patience < 0 || fabs(seconds_now() - last_question) < state_patience) return false;
  send_report(REPORT_QUESTION, 0, 0);
  if (fflush(stdout) != 0) exit(1);
  const bool due = receive_number() != 0;
  last_question = seconds_now();
  return due;
}
