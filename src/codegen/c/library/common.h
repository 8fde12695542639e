#ifndef STENCILC_COMMON_1
#define STENCILC_COMMON_1

/* What a call returns. After anything but STENCILC_OK, `message` says why, and the outputs' contents are unspecified. */
typedef enum {
  STENCILC_OK,
  STENCILC_FAILED,       /* The program failed: a bad index, a division by zero, an assertion. */
  STENCILC_BAD_ARGUMENT, /* A wrong shape, an array over a limit, or an output that overlaps another array. */
  STENCILC_NO_MEMORY,
  STENCILC_ABORTED,      /* `progress`, `print` or `save` asked for it. */
  STENCILC_INEXACT_BUILD /* The compiler's flags would change the results' bits. */
} stencilc_status;

typedef enum { STENCILC_FLOAT16, STENCILC_FLOAT32, STENCILC_FLOAT64, STENCILC_INT32, STENCILC_UINT32, STENCILC_BOOL } stencilc_type;

/* A value of `@save`. It lies in memory as an output array does, and a scalar has the rank 0. */
typedef struct {
  const char *name;
  stencilc_type type;
  int32_t rank;
  int64_t shape[4];
  const void *data;
} stencilc_value;

/* The options of one call, and its error. All zeros are the defaults. Calls on several threads each need their own. */
typedef struct {
  /* The most threads to use, or 0 for OpenMP's default. The number changes no bit. */
  int32_t threads;
  /* If set, it is called on the caller's thread before each iteration of the outermost loop over whole arrays. `step`
     counts from 0, and `steps` is -1 for a `while`. During other long work it is called with a `step` of -1. Return true
     to end the call. */
  bool (*progress)(void *user, int32_t step, int32_t steps);
  void *user;
  /* If set, it takes the text of each `println`, `print`, `@printf` or `@show`, which otherwise goes to stdout. */
  bool (*print)(void *user, const char *text);
  /* If set, it takes the values of each `@save`, which last until it returns. Both are called on the caller's thread,
     and return true to end the call. */
  bool (*save)(void *user, const stencilc_value *values, int32_t count);
  /* For STENCILC_FAILED, the number of the check that failed, from 1. */
  int32_t site;
  /* UTF-8. For STENCILC_FAILED it starts with `file.stc:line:column: `. */
  char message[1024];
} stencilc_call;

#endif
