/* Heat on an n × n grid with MPI, as one would write it: slabs, one halo row, and the exchange overlapped with the interior. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void step_rows(float *restrict to, const float *restrict from, long n, long first, long end) {
  for (long j = first; j < end; j++)
    for (long i = j * n + 1; i < j * n + n - 1; i++) to[i] = from[i] + 0.2f * (from[i - 1] + from[i + 1] + from[i - n] + from[i + n] - 4 * from[i]);
}

/* Its words are n and the steps. It prints the seconds that they took, and the sum of the field. */
int main(int count, char **words) {
  int rank, ranks;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long n = atol(words[1]), start = n * rank / ranks, rows = n * (rank + 1) / ranks - start;
  const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  float *now = calloc((rows + 2) * n, sizeof *now), *next = calloc((rows + 2) * n, sizeof *next);
  for (long k = 0; k < rows * n; k++) now[n + k] = next[n + k] = (float)((start * n + k) % 7);
  MPI_Barrier(MPI_COMM_WORLD);
  const double began = MPI_Wtime();
  for (int step = atoi(words[2]); step > 0; step--) {
    MPI_Request requests[4];
    MPI_Irecv(now, (int)n, MPI_FLOAT, below, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(now + (rows + 1) * n, (int)n, MPI_FLOAT, above, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(now + n, (int)n, MPI_FLOAT, below, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(now + rows * n, (int)n, MPI_FLOAT, above, 0, MPI_COMM_WORLD, &requests[3]);
    step_rows(next, now, n, 2, rows);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
    if (rank > 0) step_rows(next, now, n, 1, 2);
    if (rank + 1 < ranks) step_rows(next, now, n, rows, rows + 1);
    float *earlier = now;
    now = next, next = earlier;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - began;
  double sum = 0;
  for (long k = 0; k < rows * n; k++) sum += now[n + k];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%.6f %.9g\n", seconds, sum);
  return MPI_Finalize();
}
