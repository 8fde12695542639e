/* The text of a print. runtime/host/formatting.ts gives the same. Here a Float16 element is a float. */

typedef struct {
  char *text;
  size_t length, room;
  bool failed;
} printed_text;

NEVER_INLINE void add_text(printed_text *out, const char *format, ...) {
  va_list values;
  va_start(values, format);
  size_t needed = (size_t)vsnprintf(NULL, 0, format, values) + 1;
  va_end(values);
  if (out->length + needed > out->room) {
    char *larger = realloc(out->text, 2 * (out->length + needed));
    if (!larger) { out->failed = true; return; }
    out->text = larger;
    out->room = 2 * (out->length + needed);
  }
  va_start(values, format);
  out->length += (size_t)vsnprintf(out->text + out->length, needed, format, values);
  va_end(values);
}

NEVER_INLINE double element_of(const stencilc_value *value, size_t k) {
  if (value->type == STENCILC_FLOAT64) return ((const double *)value->data)[k];
  if (value->type == STENCILC_INT32) return ((const int32_t *)value->data)[k];
  if (value->type == STENCILC_UINT32) return ((const uint32_t *)value->data)[k];
  if (value->type == STENCILC_BOOL) return ((const uint8_t *)value->data)[k];
  return ((const float *)value->data)[k];
}

/* Julia's `print`, its `show`, and the form of an element in an array whose type has been printed. */
typedef enum { STYLE_PRINT, STYLE_SHOW, STYLE_ELEMENT } print_style;

NEVER_INLINE float_text show_scalar(stencilc_type type, double value, print_style style) {
  float_text shown = {""};
  if (type == STENCILC_BOOL && style != STYLE_ELEMENT) return value != 0 ? (float_text){"true"} : (float_text){"false"};
  if (type == STENCILC_UINT32 && style != STYLE_PRINT) return snprintf(shown.text, 40, "0x%08llx", (unsigned long long)value), shown;
  if (type > STENCILC_FLOAT64) return snprintf(shown.text, 40, "%lld", (long long)value), shown;
  float_text plain = show_float(value, type);
  char *exponent = strchr(plain.text, 'e');
  if (style == STYLE_PRINT || type == STENCILC_FLOAT64) return plain;
  if (type == STENCILC_FLOAT32 && exponent) return *exponent = 'f', plain;
  if (style == STYLE_ELEMENT) return plain;
  if (!(fabs(value) <= DBL_MAX)) snprintf(shown.text, 40, "%.30s%d", plain.text, type == STENCILC_FLOAT16 ? 16 : 32);
  else snprintf(shown.text, 40, type == STENCILC_FLOAT16 ? "Float16(%.30s)" : "%.30sf0", plain.text);
  return shown;
}

/* A larger array is printed as its type and size alone. */
enum { MOST_PRINTED = 1000 };

NEVER_INLINE void add_array_type(printed_text *out, const char *type, int rank) {
  if (rank <= 2) add_text(out, "%s{%s}", rank == 1 ? "Vector" : "Matrix", type);
  else add_text(out, "Array{%s, %d}", type, rank);
}

NEVER_INLINE void add_elements(printed_text *out, const stencilc_value *value) {
  const char *type = (const char *[]){"Float16", "Float32", "Float64", "Int32", "UInt32", "Bool"}[value->type];
  const int rank = value->rank;
  const size_t count = element_count(rank, value->shape);
  if (count > MOST_PRINTED) {
    for (int axis = 0; axis < rank; axis++) add_text(out, "%s%lld", axis ? "\303\227" : "", (long long)value->shape[axis]);
    add_text(out, rank == 1 ? "-element " : " ");
    add_array_type(out, type, rank);
  } else if (count == 0 && rank > 1) {
    add_array_type(out, type, rank);
    for (int axis = 0; axis < rank; axis++) add_text(out, "%s, %lld", axis ? "" : "(undef", (long long)value->shape[axis]);
    add_text(out, ")");
  } else {
    const size_t rows = (size_t)value->shape[0], columns = rank > 1 ? (size_t)value->shape[1] : 1, planes = rank > 2 ? (size_t)value->shape[2] : 1;
    add_text(out, "%s[", count > 0 && (value->type == STENCILC_FLOAT64 || value->type == STENCILC_INT32) ? "" : type);
    for (size_t k = 0; k < count; k++) {
      const size_t within = k % (rows * columns);
      if (k > 0 && rank == 1) add_text(out, ", ");
      else if (within > 0) add_text(out, within % columns > 0 ? " " : "; ");
      else if (k > 0) add_text(out, k % (rows * columns * planes) > 0 ? ";;; " : ";;;; ");
      add_text(out, "%s", show_scalar(value->type, element_of(value, k - within + within / columns + rows * (within % columns)), STYLE_ELEMENT).text);
    }
    add_text(out, "%.*s]", rank > 1 && value->shape[rank - 1] == 1 ? rank : 0, ";;;;");
  }
}

/* The locale's decimal point may be a comma, or several bytes. */
NEVER_INLINE void use_full_stop(char *digits) {
  char *point = digits + strspn(digits, "0123456789");
  const size_t length = strcspn(point, "0123456789e");
  if (length == 0) return;
  *point = '.';
  memmove(point + 1, point + length, strlen(point + length) + 1);
}

NEVER_INLINE void add_conversion(printed_text *out, const char *conversion, stencilc_type type, double value) {
  const size_t flags = 1 + strspn(conversion + 1, "-+ 0");
  const char given = conversion[strlen(conversion) - 1], letter = (char)(given | 32), *point = strchr(conversion, '.');
  const int width = atoi(conversion + flags), precision = point ? atoi(point + 1) : -1;
  const bool left = memchr(conversion, '-', flags), finite = fabs(value) <= DBL_MAX;
  if (letter == 's') { add_text(out, "%*.*s", left ? -width : width, precision, show_scalar(type, value, STYLE_PRINT).text); return; }

  const bool whole = !strchr("feg", letter) && type > STENCILC_FLOAT64;
  const char *sign = value == value && signbit(value) ? "-" : memchr(conversion, '+', flags) ? "+" : memchr(conversion, ' ', flags) ? " " : "";
  char digits[1400];
  if (!finite) strcpy(digits, value != value ? "NaN" : "Inf");
  else if (whole) snprintf(digits, sizeof digits, letter == 'x' ? "%.*llx" : letter == 'o' ? "%.*llo" : "%.*llu", max_i32(precision, 1), (unsigned long long)fabs(value));
  else {
    snprintf(digits, sizeof digits, letter == 'e' ? "%.*e" : letter == 'g' ? "%.*g" : "%.*f", strchr("feg", letter) ? precision : 0, fabs(value));
    use_full_stop(digits);
  }
  for (char *at = digits; finite && given != letter && *at; at++) if (*at >= 'a') *at = (char)(*at - 32);
  const int spare = max_i32(width - (int)(strlen(sign) + strlen(digits)), 0);
  if (left) add_text(out, "%s%s%*s", sign, digits, spare, "");
  else if (memchr(conversion, '0', flags) && finite && !(whole && point)) add_text(out, "%s%.*d%s", sign, spare, 0, digits);
  else add_text(out, "%*s%s%s", spare, "", sign, digits);
}

/* Each value's name is its format: "print", "show", or a conversion of `@printf`. */
NEVER_INLINE stencilc_status print_values(call_state *state, const char *const *texts, const stencilc_value *values, int count) {
  run_queue(state);
  if (state->is_aborted) return STENCILC_ABORTED;
  printed_text out = {0};
  add_text(&out, "%s", texts[0]);
  for (int k = 0; k < count; k++) {
    const stencilc_value *value = &values[k];
    if (value->rank > 0) add_elements(&out, value);
    else if (value->name[0] == '%') add_conversion(&out, value->name, value->type, element_of(value, 0));
    else add_text(&out, "%s", show_scalar(value->type, element_of(value, 0), value->name[0] == 's' ? STYLE_SHOW : STYLE_PRINT).text);
    add_text(&out, "%s", texts[k + 1]);
  }
  if (!out.failed) {
    return_float_mode(state);
    if (state->options->print) state->is_aborted = state->options->print(state->options->user, out.text);
    else fputs(out.text, stdout), fflush(stdout);
    take_float_mode(state);
  }
  free(out.text);
  return out.failed ? out_of_memory(state, "a print", (double)out.length) : state->is_aborted ? STENCILC_ABORTED : STENCILC_OK;
}
