/* Loops along a row. */

/* The cells that a vector holds, at most, and the fewest of a row that is worth writing past the cache. */
enum { VECTOR_CELLS = 16, STREAMED_ROW = 1000 };

/* The end of the run that starts at `from`. In a long row, the second run starts on a whole vector. */
ALWAYS_INLINE int32_t run_end(int32_t from, int32_t end) {
  int32_t count = end - from;
  return count < VECTOR_CELLS ? end : from + (count >= 256 && from % VECTOR_CELLS ? VECTOR_CELLS : count & -VECTOR_CELLS);
}

ALWAYS_INLINE int32_t next_run(int32_t to, int32_t end) {
  return to == end ? end : end - to < VECTOR_CELLS ? end - VECTOR_CELLS : end - to >= 240 ? to & -VECTOR_CELLS : to;
}

/* A loop for cells that may be computed twice. It takes up to three runs of whole vectors, which overlap, and so leaves no scalar work. */
#define IN_WHOLE_VECTORS(i, first, end)                                                                     \
  for (int32_t from_ = (first), end_ = (end), to_; from_ < end_ && (to_ = run_end(from_, end_), true); from_ = next_run(to_, end_)) \
    INDEPENDENT for (int32_t i = from_; i < to_; i++)

/* Asks for memory that a later row needs. `offset` may lead past the array. */
ALWAYS_INLINE void fetch_ahead(const void *row, int64_t offset, size_t bytes) {
#if defined(__GNUC__)
  for (size_t k = 0; k < bytes; k += 64) __builtin_prefetch((const void *)((uintptr_t)row + (uintptr_t)offset + k), 0, 2);
#endif
}

/* Copies past the cache, which saves reading the memory that is to be replaced. */
NEVER_INLINE void stream_out(void *to, const void *from, size_t bytes) {
  size_t done = 0;
#if HARDWARE_FLUSHES
  done = -(uintptr_t)to % 16 < bytes ? -(uintptr_t)to % 16 : bytes;
  if (done > 0) memcpy(to, from, done);
  for (; done + 16 <= bytes; done += 16) _mm_stream_si128((void *)((char *)to + done), _mm_loadu_si128((const void *)((const char *)from + done)));
#endif
  if (done < bytes) memcpy((char *)to + done, (const char *)from + done, bytes - done);
}

/* A pointer to `count` neighbours from `offset` on. If some lie outside the array, it is to a copy with zeros for those. */
NEVER_INLINE const void *run_of(const void *array, size_t each, int64_t total, int64_t offset, int32_t count, void *spare) {
  if (count > 0 && offset >= 0 && offset + count <= total) return (const char *)array + offset * (int64_t)each;
  for (int32_t k = 0; k < count; k++) {
    if (offset + k >= 0 && offset + k < total) memcpy((char *)spare + k * each, (const char *)array + (offset + k) * (int64_t)each, each);
    else memset((char *)spare + k * each, 0, each);
  }
  return spare;
}

/* How many of `count` positions, from this one on, have the same quotient by `length` and consecutive remainders. */
ALWAYS_INLINE int32_t terms_in_row(int32_t position, int32_t length, int32_t count) {
  return position < 0 || position > INT32_MAX - count || length < 1 ? 1 : min_i32(count, length - position % length);
}
