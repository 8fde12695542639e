/* Uses the header as an application would. It is built as C and as C++, and linked with the kernels. */
#undef NDEBUG
#include <assert.h>
#include <fenv.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "kernels.h"

static bool stop_at_three(void *user, int32_t step, int32_t steps) {
  assert(steps == 10 && fegetround() == FE_UPWARD);
  *(int32_t *)user = step;
  return step == 3;
}

static bool keep_text(void *user, const char *text) { return strcat((char *)user, text), false; }

static bool stop_at_second(void *user, const stencilc_value *values, int32_t count) {
  assert(user && count == 2 && strcmp(values[0].name, "A") == 0 && values[0].type == STENCILC_FLOAT16);
  assert(values[0].rank == 2 && values[0].shape[1] == 2 && values[1].rank == 0);
  const int32_t k = *(const int32_t *)values[1].data;
  assert(((const uint16_t *)values[0].data)[1] == 0x3c00 + 0x400 * k);
  return k == 2;
}

static watched_inputs size;
static watched_outputs doubled;
static heat_inputs inputs;
static heat_outputs outputs;
static pick_inputs chosen;
static pick_outputs picked;
static hungry_inputs many;
static hungry_outputs total;
static stencilc_call call;

int main(void) {
  float T[12] = {0, 0, 0, 0, 0.7f, 0, 0, 0.1f, 0, 0, 0, 0}, result[12], again[12];
  inputs.T = T, inputs.T_shape[0] = 3, inputs.T_shape[1] = 4;
  assert(heat_shapes(&inputs, &outputs, &call) == STENCILC_OK && outputs.T_shape[0] == 3 && outputs.T_shape[1] == 4);
  assert(heat_run(&inputs, &outputs, &call) == STENCILC_BAD_ARGUMENT && strstr(call.message, "NULL"));
  outputs.T = T;
  assert(heat_run(&inputs, &outputs, &call) == STENCILC_BAD_ARGUMENT && strstr(call.message, "overlaps"));
  outputs.T = result;
  assert(heat_run(&inputs, &outputs, &call) == STENCILC_OK && result[7] > 0.17f && result[7] < 0.18f && T[4] == 0.7f);

  /* The caller's rounding mode changes no bit, and is given back with its subnormals. */
  fesetround(FE_UPWARD);
  outputs.T = again;
  assert(heat_run(&inputs, &outputs, &call) == STENCILC_OK && memcmp(result, again, sizeof result) == 0);
  volatile float small = 1e-38f;
  assert(fegetround() == FE_UPWARD && small / 64 != 0);

  int32_t reached = -1;
  inputs.has_steps = true, inputs.steps = 10, call.progress = stop_at_three, call.user = &reached;
  assert(heat_run(&inputs, &outputs, &call) == STENCILC_ABORTED && reached == 3);
  call.progress = NULL;

  char text[64] = "";
  uint16_t halves[2];
  size.n = 1, doubled.A = halves, doubled.A_shape[0] = 1, doubled.A_shape[1] = 2;
  call.print = keep_text, call.save = stop_at_second, call.user = text;
  assert(watched_run(&size, &doubled, &call) == STENCILC_ABORTED && strcmp(text, "\316\2641 2.0\n\316\2642 4.0\n") == 0);

  double v[] = {5, 6};
  chosen.v = v, chosen.v_shape[0] = 2, chosen.at = 2;
  assert(pick_run(&chosen, &picked, &call) == STENCILC_OK && picked.value == 6);
  chosen.at = 3;
  assert(pick_run(&chosen, &picked, &call) == STENCILC_FAILED && strstr(call.message, "kernels.stc:10:") == call.message);

#ifdef __linux__
  struct rlimit limit = {1 << 30, 1 << 30};
  assert(setrlimit(RLIMIT_AS, &limit) == 0);
  call.threads = 1, many.n = 1 << 28;
  assert(hungry_run(&many, &total, &call) == STENCILC_NO_MEMORY && strstr(call.message, "not enough memory"));
#endif
  many.n = 4;
  assert(hungry_run(&many, &total, &call) == STENCILC_OK && total.total == 10);
  puts("passed");
}
