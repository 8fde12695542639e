// A pin is a program with its arguments. test/pinned/released.json holds the hash of its outputs.
import { createHash } from "node:crypto";
import { randomSource } from "../../src/tools/run/samples.js";
import { field } from "../support/examples.js";

const digest = (parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");

/** Draws floats from 0.25 to 1.25, whose sums round differently in every order. */
export function drawer(seed, Floats = Float32Array) {
  const random = randomSource(seed);
  return {
    floats: (...shape) => field(shape, () => 0.25 + random(), Floats),
    integers: (most, ...shape) => field(shape, () => 1 + most * random(), Int32Array),
    bools: (...shape) => field(shape, () => 2 * random(), Uint8Array),
  };
}

/** Tells a changed generator from a changed compiler. */
export const sourcesHash = (pins) => digest(pins.map(({ source }) => source)).slice(0, 16);

export const hashOfOutputs = (outputs) =>
  digest(Object.values(outputs).map((output) => output.data ?? Float64Array.of(output))).slice(0, 16);

/** Runs a pin on the reference of `compiler`, which has `build`, `loadProgram` and `referenceFunction`. */
export function outputHash(compiler, { source, args, defines }) {
  const built = compiler.build(compiler.loadProgram(source, { defines }), { defines });
  const reference = compiler.referenceFunction(built.kernels[0], built.schedule);
  try {
    return hashOfOutputs(reference(args));
  } catch (error) {
    if (error.name !== "KernelError") throw error;
    return "fails";
  }
}
