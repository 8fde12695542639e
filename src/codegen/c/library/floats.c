/* The operations on floats, named for the type of their first operand. A Float16 is held as the float of its value. */

ALWAYS_INLINE uint32_t raw_f32(float a) { uint32_t bits; memcpy(&bits, &a, 4); return bits; }
ALWAYS_INLINE uint64_t raw_f64(double a) { uint64_t bits; memcpy(&bits, &a, 8); return bits; }
ALWAYS_INLINE float from_raw_f32(uint32_t bits) { float a; memcpy(&a, &bits, 4); return a; }
ALWAYS_INLINE double from_raw_f64(uint64_t bits) { double a; memcpy(&a, &bits, 8); return a; }

ALWAYS_INLINE float select_f32(bool c, float a, float b) { return from_raw_f32(select_u32(c, raw_f32(a), raw_f32(b))); }
ALWAYS_INLINE double select_f64(bool c, double a, double b) { return from_raw_f64(raw_f64(b) ^ ((raw_f64(a) ^ raw_f64(b)) & -(uint64_t)c)); }

/* The language has one NaN. */
ALWAYS_INLINE float stored_f32(float a) { return select_f32(a != a, from_raw_f32(0x7fc00000u), a); }
ALWAYS_INLINE double stored_f64(double a) { return select_f64(a != a, from_raw_f64(0x7ff8000000000000u), a); }
ALWAYS_INLINE uint32_t bits_f32(float a) { return raw_f32(stored_f32(a)); }
ALWAYS_INLINE uint32_t low_f64(double a) { return (uint32_t)raw_f64(stored_f64(a)); }
ALWAYS_INLINE uint32_t high_f64(double a) { return (uint32_t)(raw_f64(stored_f64(a)) >> 32); }
ALWAYS_INLINE double fromwords_u32(uint32_t low, uint32_t high) { return from_raw_f64((uint64_t)high << 32 | low); }

/* Float32 has no subnormals. */
ALWAYS_INLINE float frombits_u32(uint32_t a) { return from_raw_f32(select_u32((a & 0x7f800000u) == 0, a & 0x80000000u, a)); }
ALWAYS_INLINE float flushed_f32(float a) { return frombits_u32(raw_f32(a)); }

/* Rounds to Float32. Below 2^-126 - 2^-151 the result is a zero. */
ALWAYS_INLINE float float_f64(double a) { return (float)select_f64(fabs(a) < 0x1.ffffffp-127, a * 0, a); }

/* A constant that the compiler cannot fold, since it would do so without flushing. */
ALWAYS_INLINE float opaque_f32(float a) { volatile float hidden = a; return hidden; }

/* These flush by themselves. A double has enough bits for the second rounding to be harmless. */
ALWAYS_INLINE float soft_add_f32(float a, float b) { return flushed_f32(a + b); }
ALWAYS_INLINE float soft_sub_f32(float a, float b) { return flushed_f32(a - b); }
ALWAYS_INLINE float soft_mul_f32(float a, float b) { return float_f64((double)a * b); }
ALWAYS_INLINE float soft_div_f32(float a, float b) { return float_f64((double)a / b); }

/* Just below 2^-126, twice the result is still normal, so it decides. */
ALWAYS_INLINE float soft_fma_f32(float a, float b, float c) {
  float twice = fmaf(a + a, b, c + c);
  return select_f32(fabsf(twice) < 0x1p-125f, twice * 0, fmaf(a, b, c));
}

/* These are for stages that run with the hardware's flush on, where there is one. */
#if HARDWARE_FLUSHES
ALWAYS_INLINE float add_f32(float a, float b) { return a + b; }
ALWAYS_INLINE float sub_f32(float a, float b) { return a - b; }
ALWAYS_INLINE float mul_f32(float a, float b) { return a * b; }
ALWAYS_INLINE float div_f32(float a, float b) { return a / b; }
ALWAYS_INLINE float operand_f32(float a) { return a; }
#else
#define add_f32 soft_add_f32
#define sub_f32 soft_sub_f32
#define mul_f32 soft_mul_f32
#define div_f32 soft_div_f32
#define operand_f32 flushed_f32
#endif
#if HARDWARE_FLUSHES && defined(__FMA__)
#define fma_f32 fmaf
#else
#define fma_f32 soft_fma_f32
#endif

/* Rounds to Float16, by adding a power of two whose last place in a double is that of `a` in Float16. */
ALWAYS_INLINE float half_f64(double a) {
  double size = fabs(a);
  double magic = from_raw_f64((raw_f64(select_f64(size < 0x1p-14, 0x1p-14, size)) & 0x7ff0000000000000u) + ((uint64_t)42 << 52));
  return (float)select_f64(size < 65520, copysign(size + magic - magic, a), a * HUGE_VAL);
}

ALWAYS_INLINE float mul_f16(float a, float b) { return half_f64((double)a * b); }
ALWAYS_INLINE float div_f16(float a, float b) { return half_f64((double)a / b); }
ALWAYS_INLINE double mul_f64(double a, double b) { return a * b; }
ALWAYS_INLINE double div_f64(double a, double b) { return a / b; }

ALWAYS_INLINE uint32_t bits_f16(float a) {
  uint32_t bits = bits_f32(a), size = bits & 0x7fffffffu;
  uint32_t subnormal = (uint32_t)(from_raw_f32(min_u32(size, 0x38800000u)) * 0x1p24f);
  uint32_t finite = size < 0x38800000u ? subnormal : (size - 0x38000000u) >> 13;
  return (bits >> 16 & 0x8000u) | (size < 0x7f800000u ? finite : size >> 13 & 0x7e00u);
}

/* Takes the low 16 bits. */
ALWAYS_INLINE float fromhalfbits_u32(uint32_t a) {
  uint32_t size = a & 0x7fffu;
  uint32_t normal = (size << 13) + (size >= 0x7c00u ? 0x70000000u : 0x38000000u);
  return from_raw_f32((a << 16 & 0x80000000u) | (size < 0x400u ? raw_f32((float)(int32_t)size * 0x1p-24f) : normal));
}

/* The product and quotient of the chain rule: +0 wherever a factor is zero, whatever the other is. */
#define DEFINE_CHAIN_RULE(chain, over, type, select, multiply, divide)                                 \
  ALWAYS_INLINE type chain(type a, type b) { return select((a != 0) & (b != 0), multiply(a, b), 0); } \
  ALWAYS_INLINE type over(type a, type b) { return select((a != 0) & (b != INFINITY) & (b != -INFINITY), divide(a, b), 0); }

DEFINE_CHAIN_RULE(chain_f16, over_f16, float, select_f32, mul_f16, div_f16)
DEFINE_CHAIN_RULE(chain_f32, over_f32, float, select_f32, mul_f32, div_f32)
DEFINE_CHAIN_RULE(soft_chain_f32, soft_over_f32, float, select_f32, soft_mul_f32, soft_div_f32)
DEFINE_CHAIN_RULE(chain_f64, over_f64, double, select_f64, mul_f64, div_f64)

DEFINE_POWER(pow_f16, float, mul_f16)
DEFINE_POWER(pow_f32, float, soft_mul_f32)
DEFINE_POWER(pow_f64, double, mul_f64)

/* Either operand's NaN wins, and -0 is below +0. Each selection is one instruction, and joining their bits does the rest. */
ALWAYS_INLINE float min_f32(float a, float b) { return from_raw_f32(raw_f32(a < b ? a : b) | raw_f32(b < a ? b : a)); }
ALWAYS_INLINE double min_f64(double a, double b) { return from_raw_f64(raw_f64(a < b ? a : b) | raw_f64(b < a ? b : a)); }
ALWAYS_INLINE float max_f32(float a, float b) { return -min_f32(-a, -b); }
ALWAYS_INLINE double max_f64(double a, double b) { return -min_f64(-a, -b); }

ALWAYS_INLINE float copysign_f32(float a, float b) { return copysignf(a, stored_f32(b)); }
ALWAYS_INLINE double copysign_f64(double a, double b) { return copysign(a, stored_f64(b)); }

/* Conversions to integers saturate, and give 0 for a NaN. */
ALWAYS_INLINE int32_t int_f32(float a) {
  int32_t whole = (int32_t)select_f32(fabsf(a) < 0x1p31f, a, 0);
  return select_i32(a >= 0x1p31f, INT32_MAX, select_i32(a <= -0x1p31f, INT32_MIN, whole));
}

ALWAYS_INLINE int32_t int_f64(double a) {
  return (int32_t)select_f64(a >= 2147483647.0, 2147483647.0, select_f64(a <= -0x1p31, -0x1p31, select_f64(a == a, a, 0)));
}

ALWAYS_INLINE uint32_t uint_f64(double a) { return (uint32_t)select_f64(a >= 4294967295.0, 4294967295.0, select_f64(a > 0, a, 0)); }

ALWAYS_INLINE int32_t exponent_f32(float a) { return (int32_t)(raw_f32(a) >> 23 & 255) - 127; }

ALWAYS_INLINE int32_t exponent_f64(double a) {
  bool is_tiny = fabs(a) < 0x1p-1022;
  return (int32_t)(raw_f64(select_f64(is_tiny, a * 0x1p52, a)) >> 52 & 0x7ff) - select_i32(is_tiny, 1075, 1023);
}

ALWAYS_INLINE double power_of_two(int32_t n) { return from_raw_f64((uint64_t)(1023 + n) << 52); }

/* Float32 has no subnormals, so nothing is rounded. */
ALWAYS_INLINE float ldexp_f32(float a, int32_t n) {
  uint32_t bits = raw_f32(a), sign = bits & 0x80000000u;
  int32_t old = (int32_t)(bits >> 23 & 255), scaled = old + max_i32(-300, min_i32(n, 300));
  uint32_t finite = sign | select_u32(scaled < 1, 0, select_u32(scaled > 254, 0x7f800000u, (uint32_t)scaled << 23 | (bits & 0x7fffffu)));
  return from_raw_f32(select_u32((old == 0) | (old == 255), bits, finite));
}

/* In three products. Steps down stop 53 places above the subnormals, so only the last can round a result that is not 0. */
ALWAYS_INLINE double ldexp_f64(double a, int32_t n) {
  int32_t first = select_i32(n > 1023, 1023, select_i32(n < -1022, -969, 0)), left = n - first;
  int32_t second = select_i32(left > 1023, 1023, select_i32(left < -1022, -969, 0));
  return a * power_of_two(first) * power_of_two(second) * power_of_two(max_i32(-1022, min_i32(left - second, 1023)));
}

/* The exact quotient cut to a whole number, toward zero or away from it, and then rounded. */
NEVER_INLINE float quot_f32(float a, float b, bool away) {
  double quotient = fabs((double)a / b), rest = fabs(fmod(a, b));
  if (quotient == 0 || !(quotient < 0x1p50)) return soft_div_f32(a, b);
  bool was_rounded_up = quotient == floor(quotient) && 2 * rest > fabsf(b);
  return (float)copysign(floor(quotient) - was_rounded_up + (away && rest > 0), (double)a / b);
}
