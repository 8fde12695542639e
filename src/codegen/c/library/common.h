#ifndef STENCILC_COMMON_1
#define STENCILC_COMMON_1

/* What a call returns. After anything but STENCILC_OK, `message` says why, and the outputs' contents are unspecified. */
typedef enum {
  STENCILC_OK,
  STENCILC_FAILED,       /* The program failed: a bad index, a division by zero, an assertion. */
  STENCILC_BAD_ARGUMENT, /* A wrong shape, an array over a limit, or an output that overlaps another array. */
  STENCILC_NO_MEMORY,
  STENCILC_ABORTED,      /* `progress` asked for it. */
  STENCILC_INEXACT_BUILD /* The compiler's flags would change the results' bits. */
} stencilc_status;

/* The options of one call, and its error. All zeros are the defaults. Calls on several threads each need their own. */
typedef struct {
  /* The most threads to use, or 0 for OpenMP's default. The number changes no bit. */
  int32_t threads;
  /* If set, it is called on the caller's thread before each iteration of the outermost loop over whole arrays. `step`
     counts from 0, and `steps` is -1 for a `while`. During other long work it is called with a `step` of -1. Return true
     to end the call. */
  bool (*progress)(void *user, int32_t step, int32_t steps);
  void *user;
  /* For STENCILC_FAILED, the number of the check that failed, from 1. */
  int32_t site;
  /* UTF-8. For STENCILC_FAILED it starts with `file.stc:line:column: `. */
  char message[1024];
} stencilc_call;

#endif
