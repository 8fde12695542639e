// The conformance cases, as compiler options and arguments.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { parseArguments } from "../../src/cli/inputs.js";
import { decodeNpy } from "../../src/cli/npy.js";
import { chooseKernels, lowerKernel } from "../../src/lower/kernel.js";
import { loadProgram } from "../../src/lower/modules.js";

const FOLDER = "test/conformance/";
const ARRAYS = { float32: Float32Array, int32: Int32Array, uint32: Uint32Array, bool: Uint8Array };

export function readArray(path) {
  const npy = decodeNpy(readFileSync(path));
  const data = new ARRAYS[npy.dtype](npy.shape.reduce((a, b) => a * b, 1));
  npy.forEach((value, position) => (data[position] = value));
  if (npy.shape.length > 0) return { data, shape: npy.shape };
  return npy.dtype === "bool" ? data[0] === 1 : data[0];
}

export const CASES = JSON.parse(readFileSync(`${FOLDER}cases.json`, "utf8")).map(
  ({ name, program, words, expected, fails }) => {
    const { values, positionals } = parseArgs({
      args: words,
      allowPositionals: true,
      options: {
        kernel: { type: "string" },
        "fp-contract": { type: "string" },
        define: { type: "string", short: "D", multiple: true },
      },
    });
    const path = FOLDER + program;
    const defines = Object.fromEntries((values.define ?? []).map((word) => word.split("=")));
    const options = { path, kernel: values.kernel, defines, fpContract: values["fp-contract"] === "on" };
    const source = readFileSync(path, "utf8");
    const args = () => {
      const loaded = loadProgram(source, options);
      const { kernel } = lowerKernel(loaded, chooseKernels(loaded, values.kernel)[0]);
      return Object.fromEntries(
        parseArguments(
          kernel,
          positionals.map((word) => word.replace("=data/", `=${FOLDER}data/`)),
        ),
      );
    };
    return {
      name,
      source,
      options,
      fails,
      args,
      expected: () => Object.fromEntries(expected.map(({ output, file }) => [output, readArray(FOLDER + file)])),
    };
  },
);
