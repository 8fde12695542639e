/* SHA-256, by which outputs and saved states are compared. */

typedef struct {
  uint32_t words[8];
  uint64_t length;
  uint8_t block[64];
} sha256_state;

typedef struct { char text[65]; } sha256_text;

/* The first 32 bits after the point of the square root or the cube root of the nth prime, from 0. */
NEVER_INLINE uint32_t prime_root_bits(int n, bool is_cube) {
  int prime = 1;
  for (int divisor; n >= 0; n -= divisor == prime) for (prime++, divisor = 2; prime % divisor; divisor++) {}
  double root = prime;
  for (int k = 0; k < 64; k++) root = is_cube ? (2 * root + prime / (root * root)) / 3 : (root + prime / root) / 2;
  return (uint32_t)((root - floor(root)) * 0x1p32);
}

static uint32_t sha256_constants[64], sha256_first_words[8];

NEVER_INLINE sha256_state start_sha256(void) {
  for (int k = 0; k < 64 && !sha256_constants[63]; k++) sha256_constants[k] = prime_root_bits(k, true), sha256_first_words[k % 8] = prime_root_bits(k % 8, false);
  sha256_state hash = {{0}, 0, {0}};
  return memcpy(hash.words, sha256_first_words, sizeof hash.words), hash;
}

ALWAYS_INLINE uint32_t turned_right(uint32_t x, int n) { return x >> n | x << (32 - n); }

NEVER_INLINE void hash_block(sha256_state *hash) {
  uint32_t w[64], v[8];
  for (int k = 0; k < 16; k++) w[k] = (uint32_t)hash->block[4 * k] << 24 | (uint32_t)hash->block[4 * k + 1] << 16 | (uint32_t)hash->block[4 * k + 2] << 8 | hash->block[4 * k + 3];
  for (int k = 16; k < 64; k++) {
    const uint32_t a = w[k - 15], b = w[k - 2];
    w[k] = w[k - 16] + (turned_right(a, 7) ^ turned_right(a, 18) ^ a >> 3) + w[k - 7] + (turned_right(b, 17) ^ turned_right(b, 19) ^ b >> 10);
  }
  memcpy(v, hash->words, sizeof v);
  for (int k = 0; k < 64; k++) {
    const uint32_t a = v[0], e = v[4];
    const uint32_t low = v[7] + (turned_right(e, 6) ^ turned_right(e, 11) ^ turned_right(e, 25)) + ((e & v[5]) ^ (~e & v[6])) + sha256_constants[k] + w[k];
    const uint32_t high = (turned_right(a, 2) ^ turned_right(a, 13) ^ turned_right(a, 22)) + ((a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]));
    v[7] = v[6], v[6] = v[5], v[5] = e, v[4] = v[3] + low, v[3] = v[2], v[2] = v[1], v[1] = a, v[0] = low + high;
  }
  for (int k = 0; k < 8; k++) hash->words[k] += v[k];
}

NEVER_INLINE void add_to_sha256(sha256_state *hash, const void *data, size_t bytes) {
  for (size_t done = 0, length; done < bytes; done += length) {
    const size_t used = hash->length % 64;
    length = bytes - done < 64 - used ? bytes - done : 64 - used;
    memcpy(hash->block + used, (const char *)data + done, length);
    if ((hash->length += length) % 64 == 0) hash_block(hash);
  }
}

NEVER_INLINE sha256_text finish_sha256(sha256_state *hash) {
  const uint64_t bits = 8 * hash->length;
  add_to_sha256(hash, "\x80", 1);
  while (hash->length % 64 != 56) add_to_sha256(hash, "", 1);
  for (int k = 7; k >= 0; k--) add_to_sha256(hash, &(uint8_t){(uint8_t)(bits >> 8 * k)}, 1);
  sha256_text shown;
  for (int k = 0; k < 8; k++) snprintf(shown.text + 8 * k, 9, "%08x", (unsigned)hash->words[k]);
  return shown;
}
