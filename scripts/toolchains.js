// Where the tests and the benchmark find Python, Julia and Neovim. install-drivers.js puts conda-forge's builds there.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** The folder of a conda environment of this project's. */
export const prefixOf = (name) => join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "stencilc", name);

/** It has NumPy, SciPy, xarray and netCDF4. */
export const PYTHON = process.env.STENCILC_PYTHON || join(prefixOf("python"), "bin/python");

export const JULIA = process.env.STENCILC_JULIA || join(prefixOf("julia"), "bin/julia");

export const NEOVIM = process.env.STENCILC_NEOVIM || join(prefixOf("neovim"), "bin/nvim");

/** It has Numba and JAX. */
export const RIVALS_PYTHON = process.env.STENCILC_PYTHON || join(prefixOf("rivals"), "bin/python");

/** Debian's MPICH, which unlike Open MPI runs as root and on too few cores without being told to. Elsewhere it is the machine's own MPI. */
export const MPI = existsSync("/usr/bin/mpicc.mpich") ? { MPICC: "mpicc.mpich", MPIEXEC: "mpiexec.mpich" } : {};
