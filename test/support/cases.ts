// The conformance cases, as compiler options and arguments.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { readIncluded } from "../../src/tools/files.js";
import { parseArguments } from "../../src/tools/run/inputs.js";
import { signatureOf } from "../../src/tools/run/signature.js";
import { decodeNpy } from "../../src/tools/arrays/npy.js";
import { chooseKernels, lowerKernel } from "../../src/lower/kernel.js";
import { loadProgram } from "../../src/lower/modules.js";
import { ELEMENTS, elementsOf } from "../../src/runtime/numerics/formats.js";

const FOLDER = "test/conformance/";
const TYPES = Object.fromEntries(Object.keys(ELEMENTS).map((type) => [type.toLowerCase(), type]));

export function readArray(path) {
  const { dtype, shape, data } = decodeNpy(readFileSync(path));
  if (shape.length > 0) return { data: elementsOf(TYPES[dtype], data), shape };
  return dtype === "bool" ? data[0] === 1 : data[0];
}

export const CASES = JSON.parse(readFileSync(`${FOLDER}cases.json`, "utf8")).map(
  ({ name, part, program, words, expected, fails, ulp, relative }) => {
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
    const options = {
      path,
      read: readIncluded,
      kernel: values.kernel,
      defines,
      fpContract: values["fp-contract"] === "on",
    };
    const source = readFileSync(path, "utf8");
    const args = async () => {
      const loaded = loadProgram(source, options);
      const { kernel } = lowerKernel(loaded, chooseKernels(loaded, values.kernel)[0]);
      return Object.fromEntries(
        await parseArguments(
          signatureOf(kernel),
          positionals.map((word) => word.replace("=data/", `=${FOLDER}data/`)),
          console.error,
        ),
      );
    };
    return {
      name,
      part,
      tolerance: { ulp, relative },
      source,
      options,
      fails,
      args,
      expected: () => Object.fromEntries(expected.map(({ output, file }) => [output, readArray(FOLDER + file)])),
    };
  },
);

/** Its position among the floats of its width. */
function rank({ data }, k) {
  const bits = BigInt(new (data instanceof Float32Array ? Int32Array : BigInt64Array)(data.buffer)[k]);
  return bits < 0n ? -(bits + (1n << BigInt(8 * data.BYTES_PER_ELEMENT - 1))) : bits;
}

/** The first element that is further from the expected one than a case allows, or undefined. */
export function outsideTolerance(outputs, expected, { ulp, relative }) {
  for (const name of Object.keys(expected)) {
    const [got, wanted] = [outputs[name], expected[name]].map((it) => (it.data ? it : { data: [it], shape: [] }));
    if (`${got.shape}` !== `${wanted.shape}`) return `${name} has shape [${got.shape}]`;
    const scale = Math.max(...[...wanted.data].filter(Number.isFinite).map(Math.abs));
    const isNear = (x, k, y = got.data[k]) =>
      relative
        ? Math.abs(x - y) <= relative * scale
        : Number.isFinite(x + y) && x !== y && (rank(got, k) - rank(wanted, k)) ** 2n <= ulp ** 2;
    const at = wanted.data.findIndex((x, k) => !Object.is(x, got.data[k]) && !isNear(x, k));
    if (at >= 0) return `${name}[${at}] is ${got.data[at]}, expected ${wanted.data[at]}`;
  }
  return undefined;
}
