/* What a failure says besides its number: the values in its message, the cell and the step. */

typedef struct { int32_t words[23]; } failure_details;

/* Each thread leaves its own, and the caller's thread takes those of the failure that is reported. */
static _Thread_local failure_details last_details;

NEVER_INLINE int32_t failed_with(int32_t failure, failure_details details) {
  last_details = details;
  return failure;
}

/* As Julia prints a float: the fewest digits that give it back, with an exponent below 1e-4 and from 1e6 up. */
NEVER_INLINE void say_float(call_state *state, double value, bool is_single) {
  if (value != value) { say_text(state, "NaN"); return; }
  if (signbit(value)) say_text(state, "-");
  double size = fabs(value);
  if (size > DBL_MAX) { say_text(state, "Inf"); return; }
  char text[32], digits[32] = "000000000000000000000000";
  int count = 1;
  while (snprintf(text, sizeof text, "%.*e", count - 1, size), (is_single ? (double)(float)strtod(text, NULL) : strtod(text, NULL)) != size) count++;
  /* The decimal point is skipped, since it depends on the locale. */
  const char *at = text;
  for (int k = 0; *at != 'e'; at++) if (*at >= '0' && *at <= '9') digits[k++] = *at;
  int power = atoi(at + 1);
  if (power < -4 || power > 5) say_text(state, "%c.%.*se%d", digits[0], max_i32(count - 1, 1), digits + 1, power);
  else if (power < 0) say_text(state, "0.%.*s%.*s", -power - 1, "000", count, digits);
  else say_text(state, "%.*s.%.*s", power + 1, digits, max_i32(count - power - 1, 1), digits + power + 1);
}

typedef enum { AS_POSITION, AS_INT32, AS_UINT32, AS_BOOL, AS_FLOAT32, AS_FLOAT64 } detail_kind;

NEVER_INLINE void say_detail(call_state *state, int position, detail_kind kind) {
  const int32_t *word = &last_details.words[position];
  if (kind == AS_FLOAT32) say_float(state, frombits_u32((uint32_t)*word), true);
  else if (kind == AS_FLOAT64) say_float(state, fromwords_u32((uint32_t)word[0], (uint32_t)word[1]), false);
  else if (kind == AS_BOOL) say_text(state, *word ? "true" : "false");
  else say_text(state, "%lld", kind == AS_UINT32 ? (long long)(uint32_t)*word : (long long)*word + (kind == AS_POSITION));
}
