/* Sets of rows, and intervals of indices. */

enum { ROW_RANGES = 6 };

/* Ranges in order, each from `first` up to `end`, with gaps between them. */
typedef struct {
  int32_t count, first[ROW_RANGES + 1], end[ROW_RANGES + 1];
} row_set;

NEVER_INLINE void join_ranges(row_set *set, int k) {
  set->end[k] = max_i32(set->end[k], set->end[k + 1]);
  for (set->count--; ++k < set->count;) set->first[k] = set->first[k + 1], set->end[k] = set->end[k + 1];
}

/* A set with no room for another range closes its smallest gap, and this then returns false. */
NEVER_INLINE bool add_rows(row_set *set, int32_t first, int32_t end) {
  if (first >= end) return true;
  int at = set->count++, nearest = 0;
  for (; at > 0 && set->first[at - 1] > first; at--) set->first[at] = set->first[at - 1], set->end[at] = set->end[at - 1];
  set->first[at] = first, set->end[at] = end;
  for (int k = 0; k + 1 < set->count;) set->first[k + 1] <= set->end[k] ? join_ranges(set, k) : (void)k++;
  if (set->count <= ROW_RANGES) return true;
  for (int k = 1; k + 1 < set->count; k++) if (set->first[k + 1] - set->end[k] < set->first[nearest + 1] - set->end[nearest]) nearest = k;
  return join_ranges(set, nearest), false;
}

/* Finds the first range from `*first` on, and before `end`, that is not in the set. It returns where that ends. */
NEVER_INLINE int32_t next_missing(const row_set *set, int32_t *first, int32_t end) {
  for (int k = 0; k < set->count; k++) {
    if (set->first[k] > *first) return min_i32(set->first[k], end);
    *first = max_i32(*first, set->end[k]);
  }
  return end;
}

ALWAYS_INLINE bool has_rows(const row_set *set, int32_t first, int32_t end) { return next_missing(set, &first, end), first >= end; }

/* All that an Int32 or a Bool may be, from `low` to `high`. */
typedef struct { int64_t low, high; } span;

typedef enum {
  SPAN_RANGE, SPAN_INPUT, SPAN_ROWS, SPAN_BELOW, SPAN_ADD, SPAN_SUB, SPAN_MUL, SPAN_DIV, SPAN_FLD, SPAN_REM, SPAN_MOD, SPAN_MOD1,
  SPAN_MIN, SPAN_MAX, SPAN_LT, SPAN_LE, SPAN_EQ, SPAN_AND, SPAN_OR, SPAN_NOT, SPAN_SELECT, SPAN_LONG_MUL, SPAN_LONG_FLD
} span_operation;

/* schedule/ranks/form.ts says what the operands are. */
typedef struct {
  span_operation operation;
  int32_t operands[3];
} span_step;

ALWAYS_INLINE int64_t least_of(int64_t a, int64_t b) { return a < b ? a : b; }
ALWAYS_INLINE int64_t greatest_of(int64_t a, int64_t b) { return a < b ? b : a; }
ALWAYS_INLINE int64_t floor_quotient(int64_t a, int64_t b) { return a / b - (a % b < 0); }

NEVER_INLINE span span_of_corners(int64_t a, int64_t b, int64_t c, int64_t d) {
  return (span){least_of(least_of(a, b), least_of(c, d)), greatest_of(greatest_of(a, b), greatest_of(c, d))};
}

/* `a` modulo a positive `b`. */
NEVER_INLINE span span_modulo(span a, span b) {
  if (a.low >= 0 && a.high < b.low) return a;
  const int64_t turns = floor_quotient(a.low, b.low);
  if (b.low == b.high && turns == floor_quotient(a.high, b.low)) return (span){a.low - turns * b.low, a.high - turns * b.low};
  return (span){0, b.high - 1};
}

NEVER_INLINE span combine_spans(span_operation operation, span a, span b, span c) {
  const span any = {INT32_MIN, INT32_MAX}, beyond = {INT64_MIN, INT64_MAX};
  if (operation >= SPAN_DIV && operation <= SPAN_MOD1 && b.low < 1) return any;
  switch (operation) {
    case SPAN_BELOW: return (span){0, greatest_of(a.high - 1, 0)};
    case SPAN_ADD: return (span){a.low + b.low, a.high + b.high};
    case SPAN_SUB: return (span){a.low - b.high, a.high - b.low};
    case SPAN_MUL: return span_of_corners(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
    case SPAN_DIV: return span_of_corners(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high);
    case SPAN_FLD: return span_of_corners(floor_quotient(a.low, b.low), floor_quotient(a.low, b.high), floor_quotient(a.high, b.low), floor_quotient(a.high, b.high));
    case SPAN_REM: return a.low >= 0 ? span_modulo(a, b) : (span){1 - b.high, b.high - 1};
    case SPAN_MOD: return span_modulo(a, b);
    case SPAN_MOD1: return a = span_modulo((span){a.low - 1, a.high - 1}, b), (span){a.low + 1, a.high + 1};
    case SPAN_MIN: case SPAN_AND: return (span){least_of(a.low, b.low), least_of(a.high, b.high)};
    case SPAN_MAX: case SPAN_OR: return (span){greatest_of(a.low, b.low), greatest_of(a.high, b.high)};
    case SPAN_LT: return (span){a.high < b.low, a.low < b.high};
    case SPAN_LE: return (span){a.high <= b.low, a.low <= b.high};
    case SPAN_EQ: return (span){a.low == b.high && a.high == b.low, a.low <= b.high && b.low <= a.high};
    case SPAN_NOT: return (span){1 - a.high, 1 - a.low};
    case SPAN_SELECT: return a.low ? b : a.high ? (span){least_of(b.low, c.low), greatest_of(b.high, c.high)} : c;
    /* These are Float64s in the stage, so they are exact only up to 2^53. */
    case SPAN_LONG_MUL: return a.high * b.high >> 48 || a.low < 0 || b.low < 0 ? beyond : (span){a.low * b.low, a.high * b.high};
    case SPAN_LONG_FLD: return a.low < 0 || b.low < 1 ? beyond : (span){a.low / b.high, a.high / b.low};
    default: return any;
  }
}

/* Bounds each step's value for the cells in these rows. */
NEVER_INLINE void evaluate_spans(const span_step *steps, int count, const int32_t *inputs, span rows, span *values) {
  for (int k = 0; k < count; k++) {
    const int32_t *operands = steps[k].operands;
    const span_operation operation = steps[k].operation;
    span value = rows;
    if (operation == SPAN_RANGE) value = (span){operands[0], operands[1]};
    else if (operation == SPAN_INPUT) value = (span){inputs[operands[0]], inputs[operands[0]]};
    else if (operation != SPAN_ROWS) value = combine_spans(operation, values[operands[0]], values[operands[1]], values[operands[2]]);
    /* An Int32 that overflows wraps. */
    const bool overflows = operation < SPAN_LONG_MUL && (value.low < INT32_MIN || value.high > INT32_MAX);
    values[k] = overflows ? (span){INT32_MIN, INT32_MAX} : value;
  }
}
