/* NumPy's .npy files, of which each rank reads and writes its own part. In memory, a Float16 element is a float. */

static const struct { const char *name, *descr; size_t in_file, in_memory; } type_facts[] = {
  {"Float16", "<f2", 2, 4}, {"Float32", "<f4", 4, 4}, {"Float64", "<f8", 8, 8}, {"Int32", "<i4", 4, 4}, {"UInt32", "<u4", 4, 4}, {"Bool", "|b1", 1, 1},
};

typedef struct {
  const char *path;
  /* NumPy's letter for the kind of number, and its bytes. */
  char kind;
  int width, rank;
  bool is_big_endian, is_first_fastest;
  int64_t offset, shape[8];
} npy_file;

enum { PIECE_ELEMENTS = 1 << 16 };

NEVER_INLINE const char *header_field(const char *header, const char *name) {
  const char *at = strstr(header, name);
  at = at ? strchr(at, ':') : NULL;
  return at ? at + 1 + strspn(at + 1, " ") : "";
}

/* Returns what is wrong with the file, or NULL. */
NEVER_INLINE const char *open_npy(npy_file *file, const char *path) {
  static char start[4096];
  struct stat status;
  const int descriptor = open(path, O_RDONLY);
  const ssize_t length = descriptor < 0 || fstat(descriptor, &status) ? -1 : read(descriptor, start, sizeof start - 1);
  if (length < 0) return system_reason();
  close(descriptor);
  if (length < 12 || memcmp(start, "\x93NUMPY", 6) != 0) return "it is not a .npy file, and this program reads no other; `stencilc run --ranks` does";
  start[length] = 0;
  const uint8_t *size = (const uint8_t *)start + 8;
  const int before = start[6] == 1 ? 10 : 12;
  *file = (npy_file){.path = path, .offset = before + size[0] + 256 * size[1] + (before == 12 ? 65536 * (size[2] + 256 * (int64_t)size[3]) : 0)};
  const char *descr = header_field(start + before, "descr"), *shape = header_field(start + before, "shape");
  if (!*descr || *shape != '(') return "its header is damaged";
  file->is_big_endian = descr[1] == '>';
  descr += 1 + strspn(descr + 1, "<>|=");
  file->kind = *descr, file->width = *descr ? atoi(descr + 1) : 0;
  const char *widths = file->kind == 'f' ? "248" : file->kind == 'i' || file->kind == 'u' ? "1248" : file->kind == 'b' ? "1" : "";
  if (file->width < 1 || file->width > 8 || !strchr(widths, '0' + file->width)) return "its dtype is not a real number or bool";
  file->is_first_fastest = *header_field(start + before, "fortran_order") == 'T';
  double bytes = file->width;
  for (char *end; (shape += strspn(shape, "(, L")), *shape >= '0' && *shape <= '9' && file->rank < 8; shape = end) bytes *= (double)(file->shape[file->rank++] = strtoll(shape, &end, 10));
  return bytes == (double)(status.st_size - file->offset) ? NULL : "it is cut off, or its size is not what its header says";
}

/* One element of a file. `is_exact` is set to false for an integer that no double equals. */
NEVER_INLINE double decode_element(const npy_file *file, const uint8_t *bytes, bool *is_exact) {
  uint64_t bits = 0;
  for (int k = 0; k < file->width; k++) bits |= (uint64_t)bytes[file->is_big_endian ? file->width - 1 - k : k] << 8 * k;
  if (file->kind == 'f') return file->width == 8 ? from_raw_f64(bits) : file->width == 4 ? from_raw_f32((uint32_t)bits) : fromhalfbits_u32((uint32_t)bits);
  if (file->kind == 'b') return bits != 0;
  const bool is_negative = file->kind == 'i' && bits >> (8 * file->width - 1);
  const uint64_t size = is_negative ? (~bits & UINT64_MAX >> (64 - 8 * file->width)) + 1 : bits;
  if ((double)size >= 0x1p64 || (uint64_t)(double)size != size) *is_exact = false;
  return is_negative ? -(double)size : (double)size;
}

/* Stores a number as the type, and returns the number that was stored. */
NEVER_INLINE double store_number(stencilc_type type, void *data, size_t k, double number) {
  if (type == STENCILC_FLOAT64) return ((double *)data)[k] = stored_f64(number);
  if (type < STENCILC_FLOAT64) return ((float *)data)[k] = stored_f32(type == STENCILC_FLOAT16 ? half_f64(number) : float_f64(number));
  if (type == STENCILC_BOOL) return ((uint8_t *)data)[k] = number != 0;
  const bool fits = type == STENCILC_INT32 ? number >= INT32_MIN && number <= INT32_MAX : number >= 0 && number <= UINT32_MAX;
  if (type == STENCILC_INT32) return ((int32_t *)data)[k] = fits ? (int32_t)number : 0;
  return ((uint32_t *)data)[k] = fits ? (uint32_t)number : 0;
}

/* Reads the rows from `first` up to `end` along `axis`. A float may be rounded, and any other change of a value is a problem. */
NEVER_INLINE void read_npy(const npy_file *file, const stencilc_value *to, int axis, int32_t first, int32_t end, problem_text *problem) {
  /* The axes in the file's order, and the step of each in memory. */
  int64_t sizes[8] = {1}, steps[8] = {0}, at[8] = {0};
  const int rank = file->rank, cut = file->is_first_fastest || rank == 0 ? axis : rank - 1 - axis;
  for (int k = 0; k < rank; k++) {
    const int own = file->is_first_fastest ? k : rank - 1 - k;
    sizes[k] = file->shape[own], steps[k] = (int64_t)element_count(own, file->shape);
  }
  const int64_t row = (int64_t)element_count(cut, sizes), planes = rank > 0 ? (int64_t)element_count(rank - cut - 1, sizes + cut + 1) : 1;
  const int descriptor = open(file->path, O_RDONLY);
  uint8_t *piece = zeroed_memory(PIECE_ELEMENTS, 8);
  for (int64_t plane = 0; plane < planes && !problem->text[0]; plane++) {
    for (int64_t next = (plane * sizes[cut] + first) * row, stop = (plane * sizes[cut] + end) * row, count; next < stop && !problem->text[0]; next += count) {
      count = least_of(stop - next, PIECE_ELEMENTS);
      if (pread(descriptor, piece, (size_t)(count * file->width), file->offset + next * file->width) != count * file->width)
        set_problem(problem, "cannot read %s: it has changed since it was opened", file->path);
      int64_t place = 0, rest = next;
      for (int k = 0; k < rank; rest /= sizes[k++]) place += (at[k] = rest % sizes[k]) * steps[k];
      for (int64_t n = 0; n < count; n++) {
        bool is_exact = true;
        const double number = decode_element(file, piece + n * file->width, &is_exact);
        const bool changes = store_number(to->type, (void *)to->data, (size_t)place, number) != number || !is_exact;
        if (changes && (file->kind != 'f' || to->type > STENCILC_FLOAT64))
          set_problem(problem, "`%s` takes %s, and no %s equals the element %.17g of %s", to->name, type_facts[to->type].name, type_facts[to->type].name, number, file->path);
        for (int k = 0; k < rank && (place += steps[k], ++at[k] == sizes[k]); k++) place -= sizes[k] * steps[k], at[k] = 0;
      }
    }
  }
  free(piece);
  close(descriptor);
}

/* The elements that this rank answers for: `count` runs of `length`, from `first` on, each `stride` after the one before. */
typedef struct { size_t first, length, stride, count; } own_elements;

/* Rank 0 answers for a scalar, and for an array that all hold. */
NEVER_INLINE own_elements own_elements_of(call_state *state, const stencilc_value *value) {
  const slabs *held = value->rank > 0 ? slabs_of(state, value->data) : NULL;
  if (!held || held->axis < 0) return (own_elements){0, ranks.own == 0 ? element_count(value->rank, value->shape) : 0, 0, 1};
  const stage_array array = described_array("", value->data, 1, value->rank, value->shape);
  const row_runs runs = runs_of(&array, held->axis, held->bounds[ranks.own], held->bounds[ranks.own + 1]);
  return (own_elements){(size_t)(runs.start - (const char *)value->data), runs.bytes, runs.stride, runs.count};
}

/* Up to PIECE_ELEMENTS elements as a file has them, with one pattern for NaNs. They last until the next call. */
NEVER_INLINE const void *encoded_elements(const stencilc_value *value, size_t first, size_t count) {
  static union { uint16_t halves[PIECE_ELEMENTS]; float singles[PIECE_ELEMENTS]; double doubles[PIECE_ELEMENTS]; } piece;
  const float *singles = value->data;
  if (value->type == STENCILC_FLOAT16) for (size_t k = 0; k < count; k++) piece.halves[k] = (uint16_t)bits_f16(singles[first + k]);
  else if (value->type == STENCILC_FLOAT32) for (size_t k = 0; k < count; k++) piece.singles[k] = stored_f32(singles[first + k]);
  else if (value->type == STENCILC_FLOAT64) for (size_t k = 0; k < count; k++) piece.doubles[k] = stored_f64(((const double *)value->data)[first + k]);
  else return (const char *)value->data + first * type_facts[value->type].in_file;
  return &piece;
}

/* All ranks call it. The hash goes from rank to rank, and the elements stay where they are. */
NEVER_INLINE sha256_text hash_value(call_state *state, const stencilc_value *value) {
  const own_elements own = own_elements_of(state, value);
  const int next = (ranks.own + 1) % ranks.count, before = (ranks.own + ranks.count - 1) % ranks.count;
  sha256_state hash = start_sha256();
  MPI_Request request;
  for (size_t run = 0; run < own.count; run++) {
    if (ranks.own > 0) MPI_Irecv(&hash, sizeof hash, MPI_BYTE, before, 1, MPI_COMM_WORLD, &request), wait_for(&request, 1);
    for (size_t done = 0, count; (count = (size_t)least_of((int64_t)(own.length - done), PIECE_ELEMENTS)) > 0; done += count)
      add_to_sha256(&hash, encoded_elements(value, own.first + run * own.stride + done, count), count * type_facts[value->type].in_file);
    if (ranks.count > 1) MPI_Isend(&hash, sizeof hash, MPI_BYTE, next, 1, MPI_COMM_WORLD, &request), wait_for(&request, 1);
    if (ranks.count > 1 && ranks.own == 0) MPI_Irecv(&hash, sizeof hash, MPI_BYTE, before, 1, MPI_COMM_WORLD, &request), wait_for(&request, 1);
  }
  sha256_text shown = finish_sha256(&hash);
  return tell_ranks(&shown, sizeof shown, 0), shown;
}

NEVER_INLINE bool write_at(int descriptor, const void *data, size_t bytes, size_t position) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t length = pwrite(descriptor, (const char *)data + done, bytes - done, (off_t)(position + done));
    if (length < 0 && errno != EINTR) return false;
    done += length < 0 ? 0 : (size_t)length;
  }
  return true;
}

/* As in "3, 4". The result is for the caller to free. */
NEVER_INLINE char *sizes_text(int rank, const int64_t *shape, const char *separator) {
  printed_text out = {0};
  add_text(&out, "%s", "");
  for (int axis = 0; axis < rank; axis++) add_text(&out, "%s%lld", axis ? separator : "", (long long)shape[axis]);
  return out.text;
}

/* All ranks call it, and get the same answer. The caller gives the file its final name, which `shown` is. */
NEVER_INLINE bool write_npy(call_state *state, const char *path, const char *shown, const stencilc_value *value, bool flushes, problem_text *problem) {
  char *sizes = sizes_text(value->rank, value->shape, ", ");
  char *fields = new_text("{'descr': '%s', 'fortran_order': %s, 'shape': (%s%s), }", type_facts[value->type].descr, value->rank > 1 ? "True" : "False", sizes, value->rank == 1 ? "," : "");
  const size_t start = (strlen(fields) + 11 + 63) / 64 * 64, each = type_facts[value->type].in_file;
  char *header = new_text("\x93NUMPY\1%c%c%c%-*s\n", 0, (int)(start - 10), 0, (int)(start - 11), fields);
  int descriptor = ranks.own == 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL, 0666) : -1;
  if (ranks.own == 0 && descriptor < 0 && errno == EEXIST && unlink(path) == 0) descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (ranks.own == 0 && (descriptor < 0 || !write_at(descriptor, header, start, 0))) set_problem(problem, "cannot write %s: %s", shown, system_reason());
  free(sizes), free(fields), free(header);
  const own_elements own = own_elements_of(state, value);
  if (!any_problem(problem) && (ranks.own == 0 || own.length > 0)) {
    bool good = ranks.own == 0 || (descriptor = open(path, O_WRONLY)) >= 0;
    for (size_t run = 0; run < own.count; run++) {
      for (size_t done = 0, count; good && (count = (size_t)least_of((int64_t)(own.length - done), PIECE_ELEMENTS)) > 0; done += count) {
        const size_t first = own.first + run * own.stride + done;
        good = write_at(descriptor, encoded_elements(value, first, count), count * each, start + first * each);
      }
    }
    if (!good || (flushes && fsync(descriptor))) set_problem(problem, "cannot write %s: %s", shown, system_reason());
  }
  if (descriptor >= 0 && close(descriptor)) set_problem(problem, "cannot write %s: %s", shown, system_reason());
  if (!any_problem(problem)) return true;
  if (ranks.own == 0) unlink(path);
  return false;
}

/* Makes a folder and those above it. */
NEVER_INLINE bool make_folder(const char *folder) {
  char *path = new_text("%s/", folder);
  bool good = true;
  for (char *slash = path; good && (slash = strchr(slash + 1, '/')); *slash = '/') *slash = 0, good = mkdir(path, 0777) == 0 || errno == EEXIST;
  return free(path), good;
}

/* Waits until a folder's names are on the disk. */
NEVER_INLINE bool flush_folder(const char *folder) {
  const int descriptor = open(folder, O_RDONLY);
  return descriptor >= 0 && (fsync(descriptor) | close(descriptor)) == 0;
}
