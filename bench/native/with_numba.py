"""The kernels of by-hand.c in Numba. Each takes the same arrays, transposed so that the last index is the fastest."""
import numpy as np
from numba import njit, prange

parallel = njit(parallel=True, fastmath=True, error_model="numpy")
inline = njit(inline="always", fastmath=True, error_model="numpy")


def kernels(R):
    """R is the float type. Constants are made in it, or Numba would compute in Float64."""
    sixteenth, eighth, fifth, quarter, half, one, two, three, four = map(R, [0.0625, 0.125, 0.2, 0.25, 0.5, 1, 2, 3, 4])

    @inline
    def flux(a, b, across):
        slope = np.sqrt((b - a) * (b - a) + sixteenth * across * across)
        return slope * slope * (b * b * b - a * a * a)

    @inline
    def divergence(s, c, t, w, i, e):
        x = flux(c[i], c[e], t[i] - s[i] + t[e] - s[e]) - flux(c[w], c[i], t[w] - s[w] + t[i] - s[i])
        return x + flux(c[i], t[i], c[e] - c[w] + t[e] - t[w]) - flux(s[i], c[i], s[e] - s[w] + c[e] - c[w])

    @parallel
    def residual(n, steps, H, r):
        for row in prange(n):
            j = np.int64(row)
            s, c, t = H[max(j - 1, 0)], H[j], H[min(j + 1, n - 1)]
            r[j, 0], r[j, n - 1] = divergence(s, c, t, 0, 0, 1), divergence(s, c, t, n - 2, n - 1, n - 1)
            for i in range(n - 2):
                r[j, i + 1] = divergence(s, c, t, i, i + 1, i + 2)

    @inline
    def face(a, b, across, weight):
        cubes, square = b * b * b - a * a * a, (b - a) * (b - a) + sixteenth * across * across
        return -weight * (two * (b - a) * cubes + three * a * a * square), weight * eighth * across * cubes

    @inline
    def faces(s, c, t, gs, g, gt, w, i, e):
        east, west = face(c[i], c[e], t[i] - s[i] + t[e] - s[e], g[i] - g[e]), face(c[i], c[w], t[w] - s[w] + t[i] - s[i], g[i] - g[w])
        north, south = face(c[i], t[i], c[e] - c[w] + t[e] - t[w], g[i] - gt[i]), face(c[i], s[i], s[e] - s[w] + c[e] - c[w], g[i] - gs[i])
        return east[0] + west[0] + north[0] + south[0], east[1] + west[1], north[1] + south[1]

    @parallel
    def pullback(n, steps, H, seed, slope, X, Y):
        for row in prange(n):
            j = np.int64(row)
            below, above = max(j - 1, 0), min(j + 1, n - 1)
            s, c, t, gs, g, gt = H[below], H[j], H[above], seed[below], seed[j], seed[above]
            slope[j, 0], X[j, 0], Y[j, 0] = faces(s, c, t, gs, g, gt, 0, 0, 1)
            slope[j, n - 1], X[j, n - 1], Y[j, n - 1] = faces(s, c, t, gs, g, gt, n - 2, n - 1, n - 1)
            for i in range(n - 2):
                slope[j, i + 1], X[j, i + 1], Y[j, i + 1] = faces(s, c, t, gs, g, gt, i, i + 1, i + 2)
        for row in prange(n):
            j = np.int64(row)
            s, t, low, high = X[max(j - 1, 0)], X[min(j + 1, n - 1)], one if j > 0 else -one, one if j < n - 1 else -one
            slope[j, 0] += low * s[0] - high * t[0] - Y[j, 0] - Y[j, 1]
            slope[j, n - 1] += low * s[n - 1] - high * t[n - 1] + Y[j, n - 2] + Y[j, n - 1]
            for i in range(n - 2):
                slope[j, i + 1] += low * s[i + 1] - high * t[i + 1] + Y[j, i] - Y[j, i + 2]

    @parallel
    def heat_step(n, T, to):
        to[0], to[n - 1] = T[0], T[n - 1]
        for j in prange(n - 2):
            s, c, t, row = T[j], T[j + 1], T[j + 2], to[j + 1]
            row[0], row[n - 1] = c[0], c[n - 1]
            for i in range(n - 2):
                row[i + 1] = c[i + 1] + fifth * (c[i] + c[i + 2] + s[i + 1] + t[i + 1] - four * c[i + 1])

    def alternating(step_once, n, steps, start, to, spare):
        for step in range(steps):
            step_once(n, start, to if step % 2 else spare)
            start = to if step % 2 else spare

    c0, c1, c2, c3, c4 = map(R, [-205 / 36, 8 / 5, -1 / 5, 8 / 315, -1 / 560])

    @inline
    def ring(u, j, i, d):
        return u[j + 4, i + (4 + d)] + u[j + 4, i + (4 - d)] + u[j + (4 + d), i + 4] + u[j + (4 - d), i + 4]

    @parallel
    def wave_step(n, u, old, m):
        for j in prange(n - 8):
            for i in range(n - 8):
                rings = c1 * ring(u, j, i, 1) + c2 * ring(u, j, i, 2) + c3 * ring(u, j, i, 3) + c4 * ring(u, j, i, 4)
                old[j + 4, i + 4] = two * u[j + 4, i + 4] - old[j + 4, i + 4] + m[j + 4, i + 4] * (c0 * u[j + 4, i + 4] + rings)

    def wave(n, steps, start, m, u, old):
        u[:] = old[:] = start
        for _ in range(steps):
            wave_step(n, u, old, m)
            u, old = old, u

    tenth, third, pace = map(R, [0.1, 1 / 3, 0.02])

    @parallel
    def stokes_step(n, weight, eta, P, Vx, Vy, Vz, xx, yy, zz, xy, xz, yz):
        for k in prange(n):
            for j in range(n):
                for i in range(n):
                    ex, ey, ez = Vx[k, j, i + 1] - Vx[k, j, i], Vy[k, j + 1, i] - Vy[k, j, i], Vz[k + 1, j, i] - Vz[k, j, i]
                    total, e = ex + ey + ez, eta[k, j, i]
                    p = P[k, j, i] = P[k, j, i] - tenth * e * total
                    xx[k, j, i] = two * e * (ex - third * total) - p
                    yy[k, j, i] = two * e * (ey - third * total) - p
                    zz[k, j, i] = two * e * (ez - third * total) - p
                for i in range(n - 1 if j < n - 1 else 0):
                    e = quarter * (eta[k, j, i] + eta[k, j, i + 1] + eta[k, j + 1, i] + eta[k, j + 1, i + 1])
                    xy[k, j, i] = e * (Vx[k, j + 1, i + 1] - Vx[k, j, i + 1] + Vy[k, j + 1, i + 1] - Vy[k, j + 1, i])
                for i in range(n - 1 if k < n - 1 else 0):
                    e = quarter * (eta[k, j, i] + eta[k, j, i + 1] + eta[k + 1, j, i] + eta[k + 1, j, i + 1])
                    xz[k, j, i] = e * (Vx[k + 1, j, i + 1] - Vx[k, j, i + 1] + Vz[k + 1, j, i + 1] - Vz[k + 1, j, i])
                for i in range(n if j < n - 1 and k < n - 1 else 0):
                    e = quarter * (eta[k, j, i] + eta[k, j + 1, i] + eta[k + 1, j, i] + eta[k + 1, j + 1, i])
                    yz[k, j, i] = e * (Vy[k + 1, j + 1, i] - Vy[k, j + 1, i] + Vz[k + 1, j + 1, i] - Vz[k + 1, j, i])
        for k in prange(n - 1):
            for j in range(n - 1):
                K, J = k + 1, j + 1
                for i in range(n - 1 if J < n - 1 and K < n - 1 else 0):
                    Vx[K, J, i + 1] += pace * (xx[K, J, i + 1] - xx[K, J, i] + xy[K, J, i] - xy[K, j, i] + xz[K, J, i] - xz[k, J, i])
                for i in range(n - 2 if K < n - 1 else 0):
                    I = i + 1
                    Vy[K, J, I] += pace * (yy[K, J, I] - yy[K, j, I] + xy[K, j, I] - xy[K, j, i] + yz[K, j, I] - yz[k, j, I])
                for i in range(n - 2 if J < n - 1 else 0):
                    I = i + 1
                    stress = zz[K, J, I] - zz[k, J, I] + xz[k, J, I] - xz[k, J, i] + yz[k, J, I] - yz[k, j, I]
                    Vz[K, J, I] += pace * (stress - half * (weight[K, J, I] + weight[k, J, I]))

    def stokes3d(n, steps, *arrays):
        for k in range(4):
            arrays[6 + k][:] = arrays[k]
        for _ in range(steps):
            stokes_step(n, *arrays[4:])

    rest_weight, near, far, rate, push, three_halves = map(R, [4 / 9, 1 / 9, 1 / 36, 1.25, 3e-5, 1.5])

    @inline
    def pulled(f, solid, q, opposite, j, i, b, a):
        bounced, moved = f[opposite, j, i], f[q, b, a]
        return bounced if solid[b, a] > 0 else moved

    @inline
    def collided(f, weight, rho, rest, along):
        return f + rate * (weight * rho * (rest + three * along + half * (three * along) * (three * along)) - f)

    @inline
    def lattice_cell(f, solid, to, s, j, t, w, i, e):
        f0, f1, f2 = f[0, j, i], pulled(f, solid, 1, 3, j, i, j, w), pulled(f, solid, 2, 4, j, i, s, i)
        f3, f4, f5 = pulled(f, solid, 3, 1, j, i, j, e), pulled(f, solid, 4, 2, j, i, t, i), pulled(f, solid, 5, 7, j, i, s, w)
        f6, f7, f8 = pulled(f, solid, 6, 8, j, i, s, e), pulled(f, solid, 7, 5, j, i, t, e), pulled(f, solid, 8, 6, j, i, t, w)
        rho = f0 + f1 + f2 + f3 + f4 + f5 + f6 + f7 + f8
        u, v = (f1 - f3 + f5 - f6 - f7 + f8) / rho, (f2 - f4 + f5 + f6 - f7 - f8) / rho
        rest = one - three_halves * (u * u + v * v)
        to[0, j, i] = f0 + rate * (rest_weight * rho * rest - f0)
        to[1, j, i], to[3, j, i] = collided(f1, near, rho, rest, u) + push * near, collided(f3, near, rho, rest, -u) - push * near
        to[2, j, i], to[4, j, i] = collided(f2, near, rho, rest, v), collided(f4, near, rho, rest, -v)
        to[5, j, i], to[7, j, i] = collided(f5, far, rho, rest, u + v) + push * far, collided(f7, far, rho, rest, -u - v) - push * far
        to[8, j, i], to[6, j, i] = collided(f8, far, rho, rest, u - v) + push * far, collided(f6, far, rho, rest, v - u) - push * far

    @parallel
    def lattice_step(n, f, solid, to):
        for row in prange(n):
            j = np.int64(row)
            s, t = (j + n - 1) % n, (j + 1) % n
            lattice_cell(f, solid, to, s, j, t, n - 1, 0, 1)
            lattice_cell(f, solid, to, s, j, t, n - 2, n - 1, 0)
            for i in range(n - 2):
                lattice_cell(f, solid, to, s, j, t, i, i + 1, i + 2)

    def heat(n, steps, *arrays):
        alternating(heat_step, n, steps, *arrays)

    def d2q9(n, steps, f, solid, to, spare):
        alternating(lambda n, f, to: lattice_step(n, f, solid, to), n, steps, f, to, spare)

    return dict(residual=residual, pullback=pullback, heat=heat, wave=wave, stokes3d=stokes3d, d2q9=d2q9)
