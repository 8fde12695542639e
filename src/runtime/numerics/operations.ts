/** Every operation of the IR, by name. */
export * from "./floats.js";
export * from "./scalar.js";
