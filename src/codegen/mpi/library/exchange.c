/* The rows that ranks send each other before one stage. All that goes to one rank is one message. */

typedef struct {
  int peer;
  bool is_sent;
  int32_t first, end;
  row_runs runs;
} row_transfer;

/* What this rank has sent for one line of the source. */
typedef struct { double messages, bytes; } traffic_count;

typedef struct exchange {
  row_transfer *transfers;
  int count, room, request_count;
  bool has_started;
  char *buffer;
  MPI_Request *requests;
  traffic_count *traffic;
} exchange;

/* MPI counts bytes in an int. */
enum { MESSAGE_BYTES = 1 << 30 };

/* Adds the rows that `taker` needs and lacks, and that `owner` has. */
NEVER_INLINE void add_transfers(exchange *all, const stage_array *array, const slabs *held, const row_set *need, int owner, int taker) {
  for (int k = 0; k < need->count; k++) {
    const int32_t end = min_i32(need->end[k], held->bounds[owner + 1]);
    for (int32_t first = max_i32(need->first[k], held->bounds[owner]), stop; (stop = next_missing(&held->copies[taker], &first, end)) > first; first = stop) {
      if (all->count == all->room && !(all->transfers = realloc(all->transfers, (size_t)(all->room = 2 * all->room + 8) * sizeof(row_transfer))))
        abort_ranks("there is not enough memory");
      all->transfers[all->count++] = (row_transfer){owner + taker - ranks.own, owner == ranks.own, first, stop, runs_of(array, held->axis, first, stop)};
    }
  }
}

/* Plans for each rank to get the rows in its entry of `needs`, and records that it has them. */
NEVER_INLINE void plan_transfers(exchange *all, const stage_array *array, slabs *held, const row_set *needs) {
  for (int r = 0; r < ranks.count; r++) {
    if (r == ranks.own) continue;
    add_transfers(all, array, held, &needs[r], ranks.own, r);
    add_transfers(all, array, held, &needs[ranks.own], r, ranks.own);
  }
  for (int r = 0; r < ranks.count; r++) {
    bool fits = true;
    for (int k = 0; k < needs[r].count; k++) fits &= add_rows(&held->copies[r], needs[r].first[k], needs[r].end[k]);
    if (!fits) held->copies[r] = needs[r];
  }
}

ALWAYS_INLINE int channel_of(const row_transfer *transfer) { return 2 * transfer->peer + transfer->is_sent; }

NEVER_INLINE char *pack_rows(const row_transfer *transfer, char *at) {
  const row_runs runs = transfer->runs;
  for (size_t k = 0; k < runs.count; k++, at += runs.bytes) {
    if (transfer->is_sent) memcpy(at, runs.start + k * runs.stride, runs.bytes);
    else memcpy(runs.start + k * runs.stride, at, runs.bytes);
  }
  return at;
}

/* It copies what it sends, so the arrays may be written at once. */
NEVER_INLINE void start_exchange(exchange *all) {
  if (all->has_started || all->count == 0) return;
  all->has_started = true;
  /* Both ends of a channel have listed its rows in the same order, so the sort must be stable. */
  size_t bytes = 0;
  for (int k = 0; k < all->count; k++) {
    const row_transfer moved = all->transfers[k];
    int at = k;
    for (; at > 0 && channel_of(&all->transfers[at - 1]) > channel_of(&moved); at--) all->transfers[at] = all->transfers[at - 1];
    all->transfers[at] = moved;
    bytes += moved.runs.bytes * moved.runs.count;
  }
  all->requests = zeroed_memory((size_t)all->count + bytes / MESSAGE_BYTES, sizeof(MPI_Request));
  if (!(all->buffer = malloc(bytes + 1))) abort_ranks("there is not enough memory for its messages");
  char *start = all->buffer, *end = start;
  for (const row_transfer *it = all->transfers; it < all->transfers + all->count; it++) {
    end = it->is_sent ? pack_rows(it, end) : end + it->runs.bytes * it->runs.count;
    if (it + 1 < all->transfers + all->count && channel_of(it + 1) == channel_of(it)) continue;
    for (int length; (length = (int)least_of(end - start, MESSAGE_BYTES)) > 0; start += length) {
      MPI_Request *request = &all->requests[all->request_count++];
      if (!it->is_sent) MPI_Irecv(start, length, MPI_BYTE, it->peer, 0, MPI_COMM_WORLD, request);
      else MPI_Isend(start, length, MPI_BYTE, it->peer, 0, MPI_COMM_WORLD, request), all->traffic->messages++, all->traffic->bytes += length;
    }
  }
}

/* Waits for the rows, puts them in place, and leaves the exchange empty. */
NEVER_INLINE void finish_exchange(exchange *all) {
  start_exchange(all);
  wait_for(all->requests, all->request_count);
  char *at = all->buffer;
  for (const row_transfer *it = all->transfers; it < all->transfers + all->count; it++) at = it->is_sent ? at + it->runs.bytes * it->runs.count : pack_rows(it, at);
  free(all->buffer), free(all->requests), free(all->transfers);
  *all = (exchange){.traffic = all->traffic};
}

/* Gives every rank all of an array. */
NEVER_INLINE void make_whole(call_state *state, const stage_array *array, traffic_count *traffic) {
  slabs *held = slabs_of(state, array->data);
  if (held->axis < 0) return;
  run_queue(state);
  exchange all = {.traffic = traffic};
  row_set *needs = zeroed_memory((size_t)ranks.count, sizeof(row_set));
  for (int r = 0; r < ranks.count; r++) add_rows(&needs[r], 0, (int32_t)array->shape[held->axis]);
  plan_transfers(&all, array, held, needs);
  finish_exchange(&all);
  free(needs);
  held->axis = HELD_BY_ALL;
}
