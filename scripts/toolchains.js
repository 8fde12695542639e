// Where the tests and the benchmark find Python and Julia. install-drivers.js puts conda-forge's builds there.
import { homedir } from "node:os";
import { join } from "node:path";

/** The folder of a conda environment of this project's. */
export const prefixOf = (name) => join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "stencilc", name);

/** It has NumPy, SciPy, xarray and netCDF4. */
export const PYTHON = process.env.STENCILC_PYTHON || join(prefixOf("python"), "bin/python");

export const JULIA = process.env.STENCILC_JULIA || join(prefixOf("julia"), "bin/julia");

/** It has Numba and JAX. */
export const RIVALS_PYTHON = process.env.STENCILC_PYTHON || join(prefixOf("rivals"), "bin/python");
