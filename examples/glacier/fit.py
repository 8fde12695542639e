"""
Finds a glacier's sliding field from its speeds, with SciPy's L-BFGS. In this folder:

    stencilc glacier.stc --for python -o out/
    python fit.py
"""
import numpy as np
from scipy.optimize import minimize

from out.glacier import flow, misfit

n = 32
thickness = np.asfortranarray(np.outer(1 - 0.25 * np.arange(1, n + 1) / n, np.ones(n)))

# The observations come from a made-up field, with one patch that slides and one that sticks.
x, y = np.ogrid[1:n, 1:n]
truth = np.exp(-((x - 11) ** 2 + (y - 19) ** 2) / 20) - np.exp(-((x - 21) ** 2 + (y - 11) ** 2) / 20)
observed = flow(thickness, truth)


def value_and_slope(unknowns):
    value, slope = misfit(thickness, unknowns.reshape(truth.shape, order="F"), observed)
    return value, slope.ravel(order="F")


fit = minimize(value_and_slope, np.zeros(truth.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-14, "gtol": 1e-9})
worst = np.abs(fit.x.reshape(truth.shape, order="F") - truth).max()
print(f"after {fit.nit} iterations the misfit is {fit.fun:.1e}, and the largest error in β is {worst:.1e}")
