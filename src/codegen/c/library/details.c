/* What a failure says besides its number: the values in its message, the cell and the step. */

typedef struct { int32_t words[23]; } failure_details;

/* Each thread leaves its own, and the caller's thread takes those of the failure that is reported. */
static _Thread_local failure_details last_details;

NEVER_INLINE int32_t failed_with(int32_t failure, failure_details details) {
  last_details = details;
  return failure;
}

ALWAYS_INLINE double rounded_to(stencilc_type type, double value) {
  return type == STENCILC_FLOAT64 ? value : type == STENCILC_FLOAT32 ? (double)(float)value : (double)half_f64(value);
}

typedef struct { char text[40]; } float_text;

/* As Julia prints a float: the fewest digits that give it back, with an exponent below 1e-4 and from 1e6 up, or 1e3 for a Float16. */
NEVER_INLINE float_text show_float(double value, stencilc_type type) {
  if (value != value) return (float_text){"NaN"};
  double size = fabs(value);
  if (size > DBL_MAX) return value < 0 ? (float_text){"-Inf"} : (float_text){"Inf"};
  char text[32], digits[32] = "000000000000000000000000";
  int count = 1;
  while (snprintf(text, sizeof text, "%.*e", count - 1, size), rounded_to(type, strtod(text, NULL)) != size) count++;
  /* The decimal point is skipped, since it depends on the locale. */
  const char *at = text;
  for (int k = 0; *at != 'e'; at++) if (*at >= '0' && *at <= '9') digits[k++] = *at;
  int power = atoi(at + 1);
  float_text shown = {"-"};
  char *to = shown.text + (signbit(value) != 0);
  if (power < -4 || power > (type == STENCILC_FLOAT16 ? 2 : 5)) snprintf(to, 39, "%c.%.*se%d", digits[0], max_i32(count - 1, 1), digits + 1, power);
  else if (power < 0) snprintf(to, 39, "0.%.*s%.*s", -power - 1, "000", count, digits);
  else snprintf(to, 39, "%.*s.%.*s", power + 1, digits, max_i32(count - power - 1, 1), digits + power + 1);
  return shown;
}

typedef enum { AS_POSITION, AS_INT32, AS_UINT32, AS_BOOL, AS_FLOAT32, AS_FLOAT64 } detail_kind;

NEVER_INLINE void say_detail(call_state *state, int position, detail_kind kind) {
  const int32_t *word = &last_details.words[position];
  if (kind == AS_FLOAT32) say_text(state, "%s", show_float(frombits_u32((uint32_t)*word), STENCILC_FLOAT32).text);
  else if (kind == AS_FLOAT64) say_text(state, "%s", show_float(fromwords_u32((uint32_t)word[0], (uint32_t)word[1]), STENCILC_FLOAT64).text);
  else if (kind == AS_BOOL) say_text(state, *word ? "true" : "false");
  else say_text(state, "%lld", kind == AS_UINT32 ? (long long)(uint32_t)*word : (long long)*word + (kind == AS_POSITION));
}
