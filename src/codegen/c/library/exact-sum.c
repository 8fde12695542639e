/* An exact sum. Digit k is a signed count of 2^(32k - 1074), wide enough never to carry. */
enum { SUM_DIGITS = 68 };

typedef struct {
  int64_t digits[SUM_DIGITS];
  /* The sum of the infinities and NaNs. */
  double special;
} exact_sum;

ALWAYS_INLINE void exact_add(exact_sum *sum, double term) {
  uint64_t bits = raw_f64(term);
  int biased = (int)(bits >> 52 & 0x7ff);
  if (biased == 0x7ff) {
    sum->special += term;
    return;
  }
  uint64_t significand = (bits & 0xfffffffffffffu) | (uint64_t)(biased > 0) << 52;
  int place = biased > 0 ? biased - 1 : 0, shift = place & 31;
  uint64_t upper = significand >> (32 - shift);
  int64_t sign = bits >> 63 ? -1 : 1, *digits = sum->digits + (place >> 5);
  digits[0] += sign * (int64_t)(uint32_t)(significand << shift);
  digits[1] += sign * (int64_t)(uint32_t)upper;
  digits[2] += sign * (int64_t)(upper >> 32);
}

/* Carries the sum times `sign` into words. Returns whether that is negative. */
NEVER_INLINE bool carry_digits(const exact_sum *sum, int sign, uint32_t *words) {
  int64_t carry = 0;
  for (int k = 0; k < SUM_DIGITS; k++) {
    carry += sign * sum->digits[k];
    words[k] = (uint32_t)carry;
    carry >>= 32;
  }
  return carry < 0;
}

/* The sum, rounded to `precision` bits. */
NEVER_INLINE double exact_total(const exact_sum *sum, int precision) {
  if (sum->special != 0) return sum->special;
  uint32_t words[SUM_DIGITS];
  bool is_negative = carry_digits(sum, 1, words);
  if (is_negative) carry_digits(sum, -1, words);
  int length = 32 * SUM_DIGITS;
  while (length > 0 && words[(length - 1) >> 5] == 0) length -= 32;
  while (length > 0 && !(words[(length - 1) >> 5] >> ((length - 1) & 31))) length--;
  int dropped = length > precision ? length - precision : 0;
  uint64_t kept = 0;
  for (int bit = length - 1; bit >= dropped; bit--) kept = kept << 1 | (words[bit >> 5] >> (bit & 31) & 1);
  if (dropped > 0) {
    int half = dropped - 1;
    bool is_above_half = (words[half >> 5] & ((1u << (half & 31)) - 1)) != 0;
    for (int k = 0; k < half >> 5; k++) is_above_half |= words[k] != 0;
    kept += (words[half >> 5] >> (half & 31) & 1) & (is_above_half | kept);
  }
  double size = ldexp_f64((double)kept, dropped - 1074);
  return is_negative ? -size : size;
}
