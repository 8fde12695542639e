/** Pictures of where an audit's outputs are wrong. */
import { FORMATS } from "../../lower/values/literals.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { drawPng } from "../arrays/picture.js";
import type { Audit } from "./audit.js";

/** Each array's errors by file name, from none in dark blue to no correct digit in yellow. */
export function errorMaps({ outputs }: Audit): Map<string, Uint8Array> {
  const drawn = outputs.filter(({ verdict, errors }) => verdict.shape.length > 0 && errors.length > 0);
  return new Map(
    drawn.map(({ verdict: { name, type, shape }, errors }) => {
      const bits = isFloatType(type) ? FORMATS[type].precision : 1;
      const lost = errors.map((error) => Math.max(0, bits + Math.log2(error)));
      return [`${name}.error.png`, drawPng({ data: lost, shape }, [0, bits])];
    }),
  );
}
