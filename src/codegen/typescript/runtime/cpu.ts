/** The part of the runtime that the CPU reference may use. */
export * from "../../../runtime/numerics/operations.js";
export * from "../../../runtime/numerics/formats.js";
export * from "../../../runtime/numerics/exact-sum.js";
export * from "../../../runtime/host/arguments.js";
export * from "../../../runtime/host/tape.js";
export * from "../../../runtime/host/reference.js";
export * from "../../../runtime/host/details.js";
export * from "../../../runtime/host/records.js";
export * from "../../../runtime/host/watcher.js";
