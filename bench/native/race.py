"""
Times one group of rows in this process, and prints the seconds as JSON: race.py FOLDER TYPE GROUP [WITHOUT...]
The folder has the generated modules, and by-hand.c built as fast.so and exact.so.
"""
import ctypes
import importlib
import json
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np

folder, type_name, group, *without = sys.argv[1:]
sys.path.insert(0, folder)
R = np.dtype(type_name.lower()).type
random = np.random.default_rng(1)


def generated(name):
    return getattr(importlib.import_module(f"bench_{name}"), name)


def noise(*shape, scale=1):
    return (scale * (1 + random.random(shape[::-1]))).astype(R).T


def medians(runs, rounds=7):
    """They take turns, after a round to warm up. The pause lets the threads of the one before go to sleep."""
    times = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            if len(times[name]) < 4 or times[name][-1] < 1:
                time.sleep(0.02)
                start = time.perf_counter()
                run()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(all[1:]) for name, all in times.items()}


def by_hand(library, name, n, steps, arrays):
    function = ctypes.CDLL(f"{folder}/{library}.so")[name]
    pointers = (ctypes.c_void_p * len(arrays))(*[array.ctypes.data for array in arrays])
    return lambda: function(ctypes.c_long(n), ctypes.c_long(steps), pointers)


def disc(n):
    return np.asfortranarray(np.hypot(*np.ogrid[-n / 4 : 3 * n / 4, -n / 2 : n / 2]) < n / 10, np.int32)


def staggered(n):
    return [noise(n, n, n), noise(n + 1, n, n), noise(n, n + 1, n), noise(n, n, n + 1), noise(n, n, n), noise(n, n, n)]


# For each: its size, its steps, its inputs, and how many work arrays the hand-written code needs.
WORKS = {
    "residual": (4096, 0, lambda n: [noise(n, n)], 0),
    "pullback": (4096, 0, lambda n: [noise(n, n), noise(n, n)], 2),
    "heat": (4096, 100, lambda n: [noise(n, n)], 1),
    "wave": (4096, 20, lambda n: [noise(n, n), noise(n, n, scale=0.05)], 1),
    "stokes3d": (160, 10, staggered, 6),
    "d2q9": (1000, 20, lambda n: [noise(n, n, 9), disc(n)], 1),
}


def race(name):
    n, steps, make_inputs, work_count = WORKS[name]
    inputs, kernel = make_inputs(n), generated({"pullback": "adjoint"}.get(name, name))
    scalars = {{"wave": "nt"}.get(name, "steps"): steps} if steps else {}
    results = kernel(*inputs, **scalars)
    ours = list(results) if isinstance(results, tuple) else [results]
    theirs = [np.zeros_like(array) for array in ours]
    arrays = [*inputs, *theirs, *[np.zeros_like(inputs[0]) for _ in range(work_count)]]
    runs = {library: by_hand(library, name, n, steps, arrays) for library in ["fast", "exact"]}
    if "numba" not in without:
        in_numba = importlib.import_module("with_numba").kernels(R)[name]
        runs["numba"] = lambda: in_numba(n, steps, *[array.T for array in arrays])
    if "jax" not in without:
        runs["jax"] = importlib.import_module("with_jax").prepared(name, steps, [array.T for array in inputs])
    for who, run in runs.items():
        for array in theirs:
            array.fill(0)
        returned = run()
        for got, wanted in zip([np.asarray(array).T for array in returned] if who == "jax" else theirs, ours):
            assert np.abs(got - wanted).max() <= 1e-4 * np.abs(wanted).max(), f"{who} solves another problem than {name}"
    size = f"{n}{'³' if name == 'stokes3d' else '²'}{f', {steps} steps' if steps else ''}"
    # The threads of Numba and JAX stay busy for a while after a call, and would slow whatever came next. So each is timed by itself.
    times = {}
    for rival in [name for name in ["numba", "jax"] if name in runs]:
        times.update(medians({rival: runs.pop(rival)}))
        time.sleep(1)
    return {"size": size, **times, **medians({"ours": lambda: kernel(*inputs, **scalars, out=ours), **runs})}


def bandwidth():
    A, L, kernel = noise(4096, 4096), noise(4096, 4096), generated("laplacian")
    copies = {name: by_hand("fast", name, 4096, 0, [A, L]) for name in ["copy_by_memcpy", "copy_by_loop"]}
    times = medians({"ours": lambda: kernel(A, out=L), **copies}, 21)
    return {"ours": times.pop("ours"), "copy": min(times.values())}


def gradient():
    u, m = noise(512, 512), noise(512, 512, scale=0.05)
    return medians({name: lambda name=name: generated(name)(u, m, 1000) for name in ["wave", "wave_gradient"]}, 3)


def elements():
    def call(name, *args):
        kernel = getattr(importlib.import_module(f"bench_element_{name}"), name)
        out = kernel(*args)
        return lambda: kernel(*args, out=[out])

    A = noise(4096, 4096)
    times = medians({name: call(name, A) for name in ["double_loop", "comprehension"]}, 21)
    for name in ["flux", "adjoint", "flux_adjoint", "deposit"]:
        times.update(medians({name: call(name, noise(400_000)), f"{name} large": call(name, noise(4_000_000))}))
    cells, weights, grid = random.integers(1, 256 * 256 + 1, 10**6, np.int32), noise(10**6), np.zeros((256, 256), R, "F")
    runs = {"particles": call("particles", cells, weights), "atomic": by_hand("fast", "particles", 10**6, 0, [cells, weights, grid])}
    times.update(medians(runs, 21))
    assert np.allclose(runs["particles"](), grid, rtol=1e-4), "the C code solves another problem than particles"
    spread = lambda count, stride: 1 + stride * np.arange(1, count + 1, dtype=np.int32)
    shots = noise(1000, scale=0.1), spread(8, 111), spread(20, 47), 300
    return {**times, **medians({name: call(name, *shots) for name in ["shots_summed", "shots_looped"]})}


def overhead():
    """A call on 3² has next to no work, so its time is what a call costs."""
    kernel, times = generated("heat"), {}
    for n in [3, 64]:
        T = noise(n, n)
        times[n] = medians({n: lambda: [kernel(T, κ=0.1, steps=1) for _ in range(2000)]})[n] / 2000
    return times


def first_use():
    start = time.perf_counter()
    generated("stokes")(noise(8, 8), noise(8, 8), limit=1)
    return {"ours": time.perf_counter() - start}


def scaling():
    kernel, figures = generated("heat"), {}
    kernel(noise(3, 3))
    peak = lambda: int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    before = peak()
    for name, n in [("small", 2000), ("large", 6325)]:
        T = np.ones((n, n), R, "F")
        figures[name] = {"seconds": medians({n: lambda: kernel(T, steps=20)}, 5)[n], "memory": peak() - before}
    return figures


print(json.dumps(race(group) if group in WORKS else globals()[group]()))
