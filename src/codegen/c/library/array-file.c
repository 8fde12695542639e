/* Reads the elements of an array from a file, where they lie side by side in either order. */

ALWAYS_INLINE bool read_at(FILE *file, int64_t position, void *data, size_t bytes) {
  return fseek(file, (long)position, SEEK_SET) == 0 && fread(data, 1, bytes, file) == bytes;
}

/* A tile of the file fits the cache. Its rows are padded, so that a column does not fall into one set of the cache. */
enum { TILE_ROWS = 1024, TILE_BYTES = 1 << 22, TILE_PADDING = 64 };

/* A column is a value of all indices but the first, with the last fastest. Gives where it starts with the first fastest. */
ALWAYS_INLINE size_t column_start(size_t column, int rank, const int64_t *shape) {
  size_t start = 0;
  for (int axis = rank - 1; axis > 1; column /= (size_t)shape[axis--]) start = (start + column % (size_t)shape[axis]) * (size_t)shape[axis - 1];
  return (start + column) * (size_t)shape[0];
}

#if HARDWARE_FLUSHES
/* Copies the columns that fit side by side in one vector. */
ALWAYS_INLINE void transpose_vectors(char *const *to, const char *from, size_t pitch, size_t rows, size_t each) {
  for (size_t row = 0; row < rows; row += 4, from += 4 * pitch) {
    __m128 a = _mm_loadu_ps((const float *)from), b = _mm_loadu_ps((const float *)(from + pitch));
    __m128 c = _mm_loadu_ps((const float *)(from + 2 * pitch)), d = _mm_loadu_ps((const float *)(from + 3 * pitch));
    if (each == 4) {
      _MM_TRANSPOSE4_PS(a, b, c, d);
      _mm_storeu_ps((float *)to[0] + row, a), _mm_storeu_ps((float *)to[1] + row, b);
      _mm_storeu_ps((float *)to[2] + row, c), _mm_storeu_ps((float *)to[3] + row, d);
    } else {
      _mm_storeu_ps((float *)to[0] + 2 * row, _mm_movelh_ps(a, b)), _mm_storeu_ps((float *)to[0] + 2 * row + 4, _mm_movelh_ps(c, d));
      _mm_storeu_ps((float *)to[1] + 2 * row, _mm_movehl_ps(b, a)), _mm_storeu_ps((float *)to[1] + 2 * row + 4, _mm_movehl_ps(d, c));
    }
  }
}
#endif

/* The file has the last index fastest. An element takes 4 or 8 bytes. */
NEVER_INLINE bool read_transposed(FILE *file, int64_t offset, char *data, size_t each, int rank, const int64_t *shape) {
  const size_t height = (size_t)shape[0], width = element_count(rank - 1, shape + 1);
  const size_t most = TILE_BYTES / each / (height < TILE_ROWS ? height : TILE_ROWS);
  /* Short rows are read many at a time. */
  const bool whole = width * each < 2048;
  const size_t across = width < most ? width : most, down = whole ? TILE_BYTES / each / width / 4 * 4 : TILE_ROWS;
  const size_t pitch = across * each + (whole ? 0 : TILE_PADDING);
  char *tile = malloc(TILE_BYTES + TILE_ROWS * TILE_PADDING);
  bool good = tile != NULL;
  for (size_t top = 0; good && top < height; top += down) {
    const size_t rows = height - top < down ? height - top : down;
    for (size_t left = 0; good && left < width; left += across) {
      const size_t columns = width - left < across ? width - left : across;
      for (size_t row = 0; good && row < (whole ? 1 : rows); row++)
        good = read_at(file, offset + (int64_t)(((top + row) * width + left) * each), tile + row * pitch, (whole ? rows : 1) * columns * each);
      size_t column = 0;
#if HARDWARE_FLUSHES
      for (; good && rows % 4 == 0 && column + 16 / each <= columns; column += 16 / each) {
        char *to[4];
        for (size_t k = 0; k < 16 / each; k++) to[k] = data + (column_start(left + column + k, rank, shape) + top) * each;
        transpose_vectors(to, tile + column * each, pitch, rows, each);
      }
#endif
      for (; good && column < columns; column++) {
        char *to = data + (column_start(left + column, rank, shape) + top) * each;
        const char *from = tile + column * each;
        if (each == 4) for (size_t row = 0; row < rows; row++) memcpy(to + 4 * row, from + row * pitch, 4);
        else for (size_t row = 0; row < rows; row++) memcpy(to + 8 * row, from + row * pitch, 8);
      }
    }
  }
  free(tile);
  return good;
}

NEVER_INLINE bool read_array_file(const char *path, int64_t offset, bool first_fastest, void *data, size_t each, int rank, const int64_t *shape) {
  FILE *file = fopen(path, "rb");
  if (!file) return false;
  setvbuf(file, NULL, _IONBF, 0);
  const bool good = first_fastest || rank < 2 ? read_at(file, offset, data, each * element_count(rank, shape)) : read_transposed(file, offset, data, each, rank, shape);
  fclose(file);
  return good;
}
