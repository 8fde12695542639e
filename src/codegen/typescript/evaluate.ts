/** Turns the JavaScript of a reference into a function. It needs the runtime, and nothing of the compiler. */
import type { CallOptions, HostArray } from "../../runtime/host/arguments.js";
import * as support from "./runtime/cpu.js";

export type Results = Record<string, HostArray | number | boolean>;

export type Reference = (args: object, options?: CallOptions) => Results;

/** `code` is what `referenceCode` gives. */
export function evaluateReference(code: string): Reference {
  const body = `"use strict"; const { ${Object.keys(support).join(", ")} } = support; ${code}`;
  return new Function("support", body)(support) as Reference;
}
