/* Integers wrap, so they are computed unsigned. A divisor of 0, which a check refuses elsewhere, acts as 1. */

/* Selections are done on bits. A compiler makes branches of `?:`, and a loop with many of those does not become vector code. */
ALWAYS_INLINE uint32_t select_u32(bool c, uint32_t a, uint32_t b) { return b ^ ((a ^ b) & -(uint32_t)c); }
ALWAYS_INLINE int32_t select_i32(bool c, int32_t a, int32_t b) { return (int32_t)select_u32(c, (uint32_t)a, (uint32_t)b); }
ALWAYS_INLINE bool select_bool(bool c, bool a, bool b) { return (c & a) | ((!c) & b); }

ALWAYS_INLINE int32_t add_i32(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }
ALWAYS_INLINE int32_t sub_i32(int32_t a, int32_t b) { return (int32_t)((uint32_t)a - (uint32_t)b); }
ALWAYS_INLINE int32_t mul_i32(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }
ALWAYS_INLINE int32_t div_i32(int32_t a, int32_t b) { return b == 0 ? a : b == -1 ? sub_i32(0, a) : a / b; }
ALWAYS_INLINE int32_t rem_i32(int32_t a, int32_t b) { return b == 0 || b == -1 ? 0 : a % b; }
ALWAYS_INLINE int32_t min_i32(int32_t a, int32_t b) { return a < b ? a : b; }
ALWAYS_INLINE int32_t max_i32(int32_t a, int32_t b) { return a > b ? a : b; }
ALWAYS_INLINE uint32_t div_u32(uint32_t a, uint32_t b) { return b == 0 ? a : a / b; }
ALWAYS_INLINE uint32_t rem_u32(uint32_t a, uint32_t b) { return b == 0 ? 0 : a % b; }
ALWAYS_INLINE uint32_t min_u32(uint32_t a, uint32_t b) { return a < b ? a : b; }
ALWAYS_INLINE uint32_t max_u32(uint32_t a, uint32_t b) { return a > b ? a : b; }
ALWAYS_INLINE uint32_t mulhi_u32(uint32_t a, uint32_t b) { return (uint32_t)(((uint64_t)a * b) >> 32); }

ALWAYS_INLINE int32_t fld_i32(int32_t a, int32_t b) { return div_i32(a, b) - ((rem_i32(a, b) != 0) & ((a ^ b) < 0)); }

ALWAYS_INLINE int32_t mod_i32(int32_t a, int32_t b) {
  int32_t rest = rem_i32(a, b);
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

ALWAYS_INLINE int32_t mod1_i32(int32_t a, int32_t b) {
  int32_t rest = mod_i32(a, b);
  return rest != 0 ? rest : b;
}

/* Shifts take any count, and a negative one goes the other way. */
ALWAYS_INLINE uint32_t shl_u32(uint32_t a, int32_t n) { return n > 31 || n < -31 ? 0 : n < 0 ? a >> -n : a << n; }
ALWAYS_INLINE uint32_t shr_u32(uint32_t a, int32_t n) { return n > 31 || n < -31 ? 0 : n < 0 ? a << -n : a >> n; }
ALWAYS_INLINE int32_t shl_i32(int32_t a, int32_t n) { return n < 0 ? a >> -max_i32(n, -31) : (int32_t)shl_u32((uint32_t)a, n); }
ALWAYS_INLINE int32_t shr_i32(int32_t a, int32_t n) { return n > 0 ? a >> min_i32(n, 31) : (int32_t)shr_u32((uint32_t)a, n); }

/* Squares and multiplies from the top bit of n down. */
#define DEFINE_POWER(name, type, multiply)              \
  NEVER_INLINE type name(type a, uint32_t n) {          \
    if (n == 0) return 1;                               \
    int bit = 31;                                       \
    while (!(n >> bit)) bit--;                          \
    type power = a;                                     \
    while (bit-- > 0) {                                 \
      power = multiply(power, power);                   \
      if ((n >> bit) & 1) power = multiply(power, a);   \
    }                                                   \
    return power;                                       \
  }

DEFINE_POWER(pow_i32, int32_t, mul_i32)

/* The elements that an Int32 offset can reach, in an array that on ranks may have more. */
ALWAYS_INLINE int32_t capped_count(int64_t count) { return count < INT32_MAX ? (int32_t)count : INT32_MAX; }

/* An index that is not proved to be in range. An element read through a wrong one is never used. */
ALWAYS_INLINE int32_t clamped_index(int32_t index, int32_t size) { return (uint32_t)index < (uint32_t)size ? index : 0; }
