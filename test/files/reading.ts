// Reads array files as the commands do.
import { readWhole } from "../../src/tools/arrays/gather.js";
import { withArray } from "../../src/tools/arrays/open.js";
import { parseArguments } from "../../src/tools/run/inputs.js";

export const DATA = "test/files/data/";

/** In the file's own type. */
export const read = (text, pieceSize?) => withArray(text, {}, (array) => readWhole(array, pieceSize));

/** The arguments of a kernel whose one parameter is `A`. */
export function argumentsFrom(text, type = "Float64", rank = 2, notes = []) {
  const signature = { name: "k", parameters: [{ name: "A", type, rank }], sizeNames: [] };
  return parseArguments(signature, [`A=${text}`], (note) => notes.push(note));
}

export const given = async (...args) => (await argumentsFrom(...args)).get("A");

/** The error's kind, message and help in one text. */
export const refusal = (reading) =>
  reading.then(
    () => "it was read",
    ({ kind, message, help = "" }) => `${kind}: ${message}\n${help}`,
  );
