// The kernels as a competent person writes them with OpenMP: one sweep for each pass, with a vector loop along each row.
// Each takes a grid of n cells a side, its steps, and its inputs, outputs and work arrays in one list. REAL is the type.
#include <string.h>
#include <tgmath.h>

#define ROWS _Pragma("omp parallel for")
#define LANES _Pragma("GCC ivdep")
#define R(x) ((REAL)(x))
#define INLINE static inline __attribute__((always_inline))

static void copy_of(REAL *to, const REAL *from, long count) {
  ROWS for (long k = 0; k < count; k += 65536) memcpy(to + k, from + k, sizeof(REAL) * (count - k < 65536 ? count - k : 65536));
}

void copy_by_memcpy(long n, long steps, REAL **arrays) { copy_of(arrays[1], arrays[0], n * n); }

void copy_by_loop(long n, long steps, REAL **arrays) {
  const REAL *from = arrays[0];
  REAL *to = arrays[1];
  ROWS for (long j = 0; j < n; j++) { LANES for (long i = 0; i < n; i++) to[i + n * j] = -from[i + n * j]; }
}

// Runs `cell` with the rows s, c and t below, at and above row j, and the columns w, i and e. Past an edge, those repeat it.
#define WINDOWS(field, cell)                                                                      \
  ROWS for (long j = 0; j < n; j++) {                                                             \
    const REAL *c = field + n * j, *s = j > 0 ? c - n : c, *t = j < n - 1 ? c + n : c;            \
    { long w = 0, i = 0, e = 1; cell; }                                                           \
    LANES for (long i = 1; i < n - 1; i++) { long w = i - 1, e = i + 1; cell; }                   \
    { long w = n - 2, i = n - 1, e = n - 1; cell; }                                               \
  }

INLINE REAL flux(REAL a, REAL b, REAL across) {
  REAL slope = sqrt((b - a) * (b - a) + R(0.0625) * across * across);
  return slope * slope * (b * b * b - a * a * a);
}

void residual(long n, long steps, REAL **arrays) {
  const REAL *H = arrays[0];
  REAL *r = arrays[1];
  WINDOWS(H, r[i + n * j] = flux(c[i], c[e], t[i] - s[i] + t[e] - s[e]) - flux(c[w], c[i], t[w] - s[w] + t[i] - s[i]) +
                            flux(c[i], t[i], c[e] - c[w] + t[e] - t[w]) - flux(s[i], c[i], s[e] - s[w] + c[e] - c[w]))
}

// What the flux from a to b, with this weight, gives to the slopes in a and in `across`. The root cancels.
INLINE void face(REAL a, REAL b, REAL across, REAL weight, REAL *own, REAL *side) {
  REAL cubes = b * b * b - a * a * a, square = (b - a) * (b - a) + R(0.0625) * across * across;
  *own -= weight * (2 * (b - a) * cubes + 3 * a * a * square);
  *side += weight * R(0.125) * across * cubes;
}

void pullback(long n, long steps, REAL **arrays) {
  const REAL *H = arrays[0], *seed = arrays[1];
  REAL *slope = arrays[2], *X = arrays[3], *Y = arrays[4];
  WINDOWS(H, {
    const REAL *g = seed + n * j;
    REAL own = 0; REAL x = 0; REAL y = 0;
    face(c[i], c[e], t[i] - s[i] + t[e] - s[e], g[i] - g[e], &own, &x);
    face(c[i], c[w], t[w] - s[w] + t[i] - s[i], g[i] - g[w], &own, &x);
    face(c[i], t[i], c[e] - c[w] + t[e] - t[w], g[i] - g[i + (t - c)], &own, &y);
    face(c[i], s[i], s[e] - s[w] + c[e] - c[w], g[i] - g[i + (s - c)], &own, &y);
    slope[i + n * j] = own; X[i + n * j] = x; Y[i + n * j] = y;
  })
  WINDOWS(X, slope[i + n * j] += (s == c ? -1 : 1) * s[i] - (t == c ? -1 : 1) * t[i] +
                                 (w == i ? -1 : 1) * Y[w + n * j] - (e == i ? -1 : 1) * Y[e + n * j])
}

// `steps` is even, so that the last one writes the output.
void heat(long n, long steps, REAL **arrays) {
  const REAL *from = arrays[0];
  for (long step = 0; step < steps; step++) {
    REAL *to = arrays[2 - step % 2];
    ROWS for (long j = 0; j < n; j++) {
      const REAL *c = from + n * j;
      REAL *row = to + n * j;
      if (j == 0 || j == n - 1) { memcpy(row, c, sizeof(REAL) * n); continue; }
      row[0] = c[0], row[n - 1] = c[n - 1];
      LANES for (long i = 1; i < n - 1; i++) row[i] = c[i] + R(0.2) * (c[i - 1] + c[i + 1] + c[i - n] + c[i + n] - 4 * c[i]);
    }
    from = to;
  }
}

// The new field replaces the old one in place. `steps` is even.
void wave(long n, long steps, REAL **arrays) {
  const REAL *m = arrays[1];
  copy_of(arrays[2], arrays[0], n * n);
  copy_of(arrays[3], arrays[0], n * n);
  for (long step = 0; step < steps; step++) {
    const REAL *u = arrays[2 + step % 2];
    REAL *old = arrays[3 - step % 2];
#define RING(d) (u[k + d] + u[k - d] + u[k + d * n] + u[k - d * n])
    ROWS for (long j = 4; j < n - 4; j++) {
      LANES for (long k = 4 + n * j; k < n - 4 + n * j; k++)
        old[k] = 2 * u[k] - old[k] + m[k] * (R(-205.0 / 36) * u[k] + R(1.6) * RING(1) - R(0.2) * RING(2) + R(8.0 / 315) * RING(3) - R(1.0 / 560) * RING(4));
    }
  }
}

void stokes3d(long n, long steps, REAL **arrays) {
  const REAL *weight = arrays[4], *eta = arrays[5];
  REAL *P = arrays[6], *Vx = arrays[7], *Vy = arrays[8], *Vz = arrays[9];
  REAL *xx = arrays[10], *yy = arrays[11], *zz = arrays[12], *xy = arrays[13], *xz = arrays[14], *yz = arrays[15];
  const long plane = n * n, xRow = n + 1, wide = n * (n + 1);
  for (int k = 0; k < 4; k++) copy_of(arrays[6 + k], arrays[k], n * (k ? wide : plane));
#define ROW for (long j = 0, c = plane * k, x = wide * k, y = x; j < n; j++, c += n, x += xRow, y += n)
  for (long step = 0; step < steps; step++) {
    ROWS for (long k = 0; k < n; k++) ROW {
      LANES for (long i = 0; i < n; i++) {
        REAL ex = Vx[x + i + 1] - Vx[x + i], ey = Vy[y + i + n] - Vy[y + i], ez = Vz[c + i + plane] - Vz[c + i];
        REAL divergence = ex + ey + ez, e = eta[c + i], p = P[c + i] -= R(0.1) * e * divergence;
        xx[c + i] = 2 * e * (ex - R(1.0 / 3) * divergence) - p;
        yy[c + i] = 2 * e * (ey - R(1.0 / 3) * divergence) - p;
        zz[c + i] = 2 * e * (ez - R(1.0 / 3) * divergence) - p;
      }
#define ETA(a, b) (R(0.25) * (eta[c + i] + eta[c + i - a] + eta[c + i - b] + eta[c + i - a - b]))
      if (j > 0) LANES for (long i = 1; i < n; i++) xy[c + i] = ETA(1, n) * (Vx[x + i] - Vx[x + i - xRow] + Vy[y + i] - Vy[y + i - 1]);
      if (k > 0) LANES for (long i = 1; i < n; i++) xz[c + i] = ETA(1, plane) * (Vx[x + i] - Vx[x + i - wide] + Vz[c + i] - Vz[c + i - 1]);
      if (j > 0 && k > 0) LANES for (long i = 0; i < n; i++) yz[c + i] = ETA(n, plane) * (Vy[y + i] - Vy[y + i - wide] + Vz[c + i] - Vz[c + i - n]);
    }
    ROWS for (long k = 1; k < n; k++) ROW {
      if (j > 0 && j < n - 1 && k < n - 1) LANES for (long i = 1; i < n; i++)
        Vx[x + i] += R(0.02) * (xx[c + i] - xx[c + i - 1] + xy[c + i + n] - xy[c + i] + xz[c + i + plane] - xz[c + i]);
      if (j > 0 && k < n - 1) LANES for (long i = 1; i < n - 1; i++)
        Vy[y + i] += R(0.02) * (yy[c + i] - yy[c + i - n] + xy[c + i + 1] - xy[c + i] + yz[c + i + plane] - yz[c + i]);
      if (j > 0 && j < n - 1) LANES for (long i = 1; i < n - 1; i++)
        Vz[c + i] += R(0.02) * (zz[c + i] - zz[c + i - plane] + xz[c + i + 1] - xz[c + i] + yz[c + i + n] - yz[c + i] -
                                R(0.5) * (weight[c + i] + weight[c + i - plane]));
    }
  }
}

static const int CX[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, CY[] = {0, 0, 1, 0, -1, 1, 1, -1, -1}, OPPOSITE[] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const REAL WEIGHTS[] = {4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};

// Pulls a cell's populations from the columns and rows around it, and collides them.
INLINE void lattice_cell(const REAL *from, const int *solid, REAL *to, long plane, long w, long i, long e, const long *rows) {
  REAL f[9];
#pragma GCC unroll 9
  for (int q = 0; q < 9; q++) {
    long at = (CX[q] > 0 ? w : CX[q] < 0 ? e : i) + rows[1 - CY[q]];
    REAL bounced = from[OPPOSITE[q] * plane + rows[1] + i], pulled = from[q * plane + at];
    f[q] = solid[at] > 0 ? bounced : pulled;
  }
  REAL rho = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
  REAL u = (f[1] - f[3] + f[5] - f[6] - f[7] + f[8]) / rho, v = (f[2] - f[4] + f[5] + f[6] - f[7] - f[8]) / rho;
  REAL rest = 1 - R(1.5) * (u * u + v * v), along[] = {0, u, v, -u, -v, u + v, v - u, -u - v, u - v};
#pragma GCC unroll 9
  for (int q = 0; q < 9; q++) {
    REAL cu = 3 * along[q];
    to[q * plane + rows[1] + i] = f[q] + R(1.25) * (WEIGHTS[q] * rho * (rest + cu + R(0.5) * cu * cu) - f[q]) + R(3e-5) * WEIGHTS[q] * CX[q];
  }
}

// `steps` is even.
void d2q9(long n, long steps, REAL **arrays) {
  const REAL *from = arrays[0];
  const int *solid = (const int *)arrays[1];
  for (long step = 0; step < steps; step++) {
    REAL *to = arrays[3 - step % 2];
    ROWS for (long j = 0; j < n; j++) {
      const long rows[] = {n * ((j + n - 1) % n), n * j, n * ((j + 1) % n)};
      lattice_cell(from, solid, to, n * n, n - 1, 0, 1, rows);
      LANES for (long i = 1; i < n - 1; i++) lattice_cell(from, solid, to, n * n, i - 1, i, i + 1, rows);
      lattice_cell(from, solid, to, n * n, n - 2, n - 1, 0, rows);
    }
    from = to;
  }
}

// Here n is the number of particles, and the first array holds integers.
void particles(long n, long steps, REAL **arrays) {
  const int *cells = (const int *)arrays[0];
  REAL *weights = arrays[1], *grid = arrays[2];
  memset(grid, 0, sizeof(REAL) * 256 * 256);
  ROWS for (long p = 0; p < n; p++) {
    _Pragma("omp atomic") grid[cells[p] - 1] += weights[p];
  }
}
