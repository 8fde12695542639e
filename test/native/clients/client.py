"""Uses the generated module as an application would."""
import contextlib
import io
import multiprocessing
import os
import pickle
import signal
import symtable
import threading
import tracemalloc
import types
import unittest
import warnings

import numpy as np

import kernels
from kernels import busy, every_type, heat, pick

T = np.asfortranarray(np.random.default_rng(1).random((5, 7)), np.float32)
LARGE = np.ones((1000, 1000), np.float32, "F")


def heat_in_numpy(T, κ, steps):
    T = T.copy()
    for _ in range(steps):
        T[1:-1, 1:-1] += np.float32(κ) * (np.diff(T[:, 1:-1], 2, 0) + np.diff(T[1:-1], 2, 1))
    return T


def in_a_child(steps):
    return heat(LARGE, steps=steps).sum()


class Calls(unittest.TestCase):
    def same(self, got, wanted):
        np.testing.assert_array_equal(got, wanted, strict=True)

    def test_arguments_by_position_name_and_default(self):
        self.same(heat(T), heat_in_numpy(T, 0.25, 1))
        self.same(heat(T, 0.1, 3), heat_in_numpy(T, 0.1, 3))
        self.same(heat(steps=np.int64(3), T=T, κ=np.float64(0.1), threads=3), heat_in_numpy(T, 0.1, 3))
        self.same(heat(T, steps=2.0), heat(T, steps=2))
        self.assertIn('It\'s "quoted", and costs $5 \\ cell.', heat.__doc__)

    def test_any_layout_gives_the_same(self):
        wide = np.zeros((10, 14), np.float32)
        wide[::2, ::-2] = T
        for given in [np.ascontiguousarray(T), wide[::2, ::-2], T.astype(">f4"), T.astype(float), T.tolist(), np.ma.array(T)]:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                self.same(heat(given), heat(T))
        self.same(heat(np.zeros((0, 4), np.float32), steps=0), np.zeros((0, 4), np.float32))

    def test_conversions_follow_the_command(self):
        self.same(heat(np.arange(9).reshape(3, 3)), heat(np.arange(9, dtype=np.float32).reshape(3, 3)))
        with self.assertWarnsRegex(UserWarning, "`T` holds float64, which is rounded to Float32") as caught:
            self.same(heat(np.full((3, 3), 0.1)), np.full((3, 3), 0.1, np.float32))
            self.same(heat(np.full((3, 3), 2.0**-126 * (1 - 1.5 * 2**-25))), np.zeros((3, 3), np.float32))
        self.assertEqual(caught.filename, __file__)
        self.assertTrue(np.isinf(heat(T, 1e300)[2, 2]))
        for error, text, call in [
            (ValueError, "no Float32 equals 16777217", lambda: heat(np.full((3, 3), 2**24 + 1))),
            (ValueError, "no Int32 equals 1.5", lambda: heat(T, steps=1.5)),
            (ValueError, "no Int32 equals 2147483648", lambda: heat(T, steps=2**31)),
            (ValueError, "rank 2", lambda: heat(T[0])),
            (ValueError, "masked", lambda: heat(np.ma.masked_less(T, 0.5))),
            (ValueError, "limit", lambda: heat(np.broadcast_to(0, (2**16, 2**16)))),
            (ValueError, "threads", lambda: heat(T, threads=0)),
            (TypeError, "complex", lambda: heat(T + 1j)),
            (TypeError, "takes one Float32", lambda: heat(T, [1, 2])),
            (TypeError, "takes Float32", lambda: heat(T, "0.1")),
            (TypeError, "missing", lambda: every_type(True, [1], 1, [True])),
            (ValueError, "`m` has shape", lambda: every_type(True, [1], 1, [True, False], k=[1])),
        ]:
            self.assertRaisesRegex(error, text, call)

    def test_every_type_and_several_outputs(self):
        results = every_type(True, np.float16([0.1, 6e-8]), 2**32 - 1, [True, True], x=0.1, k=[-7, 2])
        wanted = dict(flipped=np.False_, doubled=2 * np.float16([0.1, 6e-8]), next=np.uint32(0), masked=np.array([False, True]))
        wanted.update(y=3 * np.float16(0.1), e=np.float64(0.5), total=np.int32(-5))
        self.assertEqual(results._fields, tuple(wanted))
        for got, value in zip(pickle.loads(pickle.dumps(results)), wanted.values()):
            self.same(got, value)

    def test_names_that_python_folds_or_keeps_for_itself(self):
        self.assertEqual(kernels.filter(1, 2, 3, 4, 5)._asdict(), {"x1": 321, "from_": 54})
        self.assertEqual(kernels.filter(δx_=1, δx=2, lambda_=3, nabla_p=4, out=5), (321, 54))
        self.assertEqual(kernels.filter(**{"δˣ": 1, "δx": 2, "lambda": 3, "∇p": 4, "out": 5}), (321, 54))
        self.assertRaisesRegex(TypeError, "unexpected", lambda: kernels.filter(1, 2, 3, 4, 5, other=1))

    def test_out(self):
        for out in [np.empty_like(T), np.empty(T.shape, np.float32)]:
            self.assertIs(heat(T, steps=2, out=out), out)
            self.same(out, heat(T, steps=2))
        both = T.copy("F")
        self.same(heat(both, out=both), heat(T))
        doubled = np.empty(1, np.float16)
        self.assertIs(every_type(True, [1], 1, [True], k=[1], out={"doubled": doubled}).doubled, doubled)
        self.assertRaisesRegex(ValueError, "has shape", lambda: heat(T, out=np.empty((7, 5), np.float32)))
        self.assertRaisesRegex(TypeError, "float32", lambda: heat(T, out=np.empty((5, 7))))
        self.assertRaisesRegex(ValueError, "outputs: T", lambda: heat(T, out={"U": T}))

    def test_arrays_in_fortran_order_are_not_copied(self):
        out = heat(LARGE)
        tracemalloc.start()
        heat(LARGE, out=out)
        self.assertLess(tracemalloc.get_traced_memory()[1], LARGE.nbytes / 10)
        tracemalloc.stop()

    def test_a_failure_names_its_line(self):
        self.assertEqual(pick([5, 6], 2), 6)
        self.assertRaisesRegex(kernels.KernelError, r"^kernels\.stc:10:\d+: ", lambda: pick([5, 6], 3))

    def test_progress_and_its_exceptions(self):
        seen = []
        heat(T, steps=2, progress=lambda *report: seen.append(report))
        self.assertEqual(seen[:2], [(0, 2), (1, 2)])
        self.assertRaises(ZeroDivisionError, lambda: heat(T, steps=2**31 - 1, progress=lambda step, _: 1 / (step - 5)))

    def test_another_thread_runs_meanwhile_and_ctrl_c_ends_the_call(self):
        heat(T)
        in_cells = [lambda: kernels.doubled_until(0, 1), lambda: kernels.doubled_until(0, 5000), lambda: kernels.spins(10**9)]
        for call in [lambda: heat(LARGE, steps=2**31 - 1), lambda: busy(400_000), *in_cells]:
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            self.assertRaises(KeyboardInterrupt, call)
        self.assertNotEqual(np.float32(1e-38) / 64, 0)

    def test_a_record_is_a_dict_or_an_object(self):
        self.assertEqual(kernels.conducted({"T": [1, 2]}).tolist(), [2, 4])
        self.assertEqual(kernels.conducted(types.SimpleNamespace(κ=3, T=[1]), scale=2).tolist(), [6])
        self.assertRaisesRegex(Exception, "rod.T", kernels.conducted, {})

    def test_printing_and_saving_go_to_callbacks(self):
        printed, saved = [], []
        A = kernels.watched(1, on_print=printed.append, on_save=saved.append)
        self.assertEqual(printed, ["δ1 2.0\n", "δ2 4.0\n", "δ3 8.0\n"])
        self.assertEqual([(it["A"].tolist(), it["k"]) for it in saved], [([[2, 2]], 1), ([[4, 4]], 2), ([[8, 8]], 3)])
        self.assertEqual(saved[2]["A"].dtype, A.dtype)
        with contextlib.redirect_stdout(io.StringIO()) as out:
            self.assertRaises(ZeroDivisionError, kernels.watched, 1, on_save=lambda _: 1 / 0)
        self.assertEqual(out.getvalue(), printed[0])

    def test_a_forked_child_does_not_wait_for_its_parents_threads(self):
        wanted = in_a_child(2)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.assertEqual(pool.apply_async(in_a_child, [2]).get(60), wanted)

    def test_no_kernel_can_hide_a_name_that_the_runtime_uses(self):
        def globals_in(table):
            own = {it.get_name() for it in table.get_symbols() if it.is_global() and it.is_referenced()}
            return own.union(*map(globals_in, table.get_children()))

        with open(kernels.__file__, encoding="utf-8") as file:
            used = {name for name in globals_in(symtable.symtable(file.read(), "", "exec")) if name[0] != "_"}
        self.assertEqual(sorted(used), sorted(os.environ["RESERVED"].split()))


unittest.main()
