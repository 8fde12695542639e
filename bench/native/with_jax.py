"""The kernels as array code in JAX, each under one `jit`. Arrays are transposed, so that the last index is the fastest."""
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)


def flux(a, b, across):
    return jnp.sqrt((b - a) ** 2 + 0.0625 * across**2) ** 2 * (b**3 - a**3)


def divergence(H):
    W = jnp.pad(H, 1, "edge")
    gx, gy = W[:, 2:] - W[:, :-2], W[2:] - W[:-2]
    qx = flux(W[1:-1, :-1], W[1:-1, 1:], gy[:, :-1] + gy[:, 1:])
    qy = flux(W[:-1, 1:-1], W[1:, 1:-1], gx[:-1] + gx[1:])
    return jnp.diff(qx, axis=1) + jnp.diff(qy, axis=0)


def residual(steps, H):
    return [divergence(H)]


def pullback(steps, H, seed):
    return jax.vjp(divergence, H)[1](seed)


def heat(steps, T):
    def step(_, T):
        return T + 0.2 * jnp.pad(T[:-2, 1:-1] + T[2:, 1:-1] + T[1:-1, :-2] + T[1:-1, 2:] - 4 * T[1:-1, 1:-1], 1)

    return [jax.lax.fori_loop(0, steps, step, T)]


def wave(steps, u, m):
    n = len(u)

    def step(_, fields):
        old, u = fields
        at = lambda j, i: u[4 + j : n - 4 + j, 4 + i : n - 4 + i]
        rings = sum(c * (at(0, d) + at(0, -d) + at(d, 0) + at(-d, 0)) for d, c in enumerate([8 / 5, -1 / 5, 8 / 315, -1 / 560], 1))
        return u, 2 * u - old + m * jnp.pad(-205 / 36 * at(0, 0) + rings, 4)

    return [jax.lax.fori_loop(0, steps, step, (u, u))[1]]


def stokes3d(steps, P, Vx, Vy, Vz, weight, eta):
    dz, dy, dx = [lambda A, axis=axis: jnp.diff(A, axis=axis) for axis in range(3)]
    sz, sy, sx = (lambda A: A[1:] + A[:-1]), (lambda A: A[:, 1:] + A[:, :-1]), (lambda A: A[:, :, 1:] + A[:, :, :-1])
    In = slice(1, -1)

    def step(_, fields):
        P, Vx, Vy, Vz = fields
        total = dx(Vx) + dy(Vy) + dz(Vz)
        P = P - 0.1 * eta * total
        xx, yy, zz = [2 * eta * (strain - (1 / 3) * total) - P for strain in (dx(Vx), dy(Vy), dz(Vz))]
        xy = 0.25 * sy(sx(eta[In])) * (dy(Vx[In, :, In]) + dx(Vy[In, In]))
        xz = 0.25 * sz(sx(eta[:, In])) * (dz(Vx[:, In, In]) + dx(Vz[In, In]))
        yz = 0.25 * sz(sy(eta[:, :, In])) * (dz(Vy[:, In, In]) + dy(Vz[In, :, In]))
        Vx += 0.02 * jnp.pad(dx(xx[In, In]) + dy(xy) + dz(xz), 1)
        Vy += 0.02 * jnp.pad(dy(yy[In, :, In]) + dx(xy) + dz(yz), 1)
        Vz += 0.02 * jnp.pad(dz(zz[:, In, In]) + dx(xz) + dy(yz) - 0.5 * sz(weight[:, In, In]), 1)
        return P, Vx, Vy, Vz

    return jax.lax.fori_loop(0, steps, step, (P, Vx, Vy, Vz))


CX, CY, OPPOSITE = [0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1], [0, 3, 4, 1, 2, 7, 8, 5, 6]
WEIGHTS = [weight / 36 for weight in [16, 4, 4, 4, 4, 1, 1, 1, 1]]


def d2q9(steps, f, solid):
    moved = lambda A, q: jnp.roll(A, (CY[q], CX[q]), (0, 1))

    def step(_, f):
        g = [jnp.where(moved(solid, q) > 0, f[OPPOSITE[q]], moved(f[q], q)) for q in range(9)]
        rho = sum(g)
        u, v = [sum(c * part for c, part in zip(along, g) if c) / rho for along in (CX, CY)]
        rest, cu = 1 - 1.5 * (u * u + v * v), [3 * (CX[q] * u + CY[q] * v) for q in range(9)]
        equilibrium = [WEIGHTS[q] * rho * (rest + cu[q] + 0.5 * cu[q] ** 2) for q in range(9)]
        return [g[q] + 1.25 * (equilibrium[q] - g[q]) + 3e-5 * WEIGHTS[q] * CX[q] for q in range(9)]

    return [jnp.stack(jax.lax.fori_loop(0, steps, step, list(f)))]


def prepared(name, steps, inputs):
    """A function that runs the kernel and waits for its results."""
    kernel, arrays = jax.jit(globals()[name], static_argnums=0), [jnp.asarray(array) for array in inputs]
    return lambda: jax.block_until_ready(kernel(steps, *arrays))
