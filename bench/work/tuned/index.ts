/** Hand-written WGSL with tiles and vectors, for the same work as the plain baselines. Sizes are multiples of 64. */
export { matrixProduct } from "./product.js";
export { heat, lattice, stokes } from "./solvers.js";
export { laplacian, residual, sevenPoint } from "./stencils.js";
