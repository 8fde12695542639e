/** The part of the runtime that the GPU module may use, along with all that these files import. */
export * from "../../../runtime/numerics/operations.js";
export * from "../../../runtime/webgpu/arrays.js";
export * from "../../../runtime/webgpu/load.js";
export * from "../../../runtime/webgpu/records.js";
