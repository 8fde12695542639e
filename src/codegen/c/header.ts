/** Prints the header of a generated C file. */
import { declarationOf, type KernelInterface, type Member } from "./interface.js";
import { COMMON_HEADER } from "./library.js";
import { cComment, cIdentifier } from "./names.js";
import { givenType, TYPES } from "./syntax.js";

const HOW_TO_CALL = `/*
 * To call a kernel K: fill in a K_inputs, call K_shapes to learn the outputs' shapes, point each output array at memory
 * of that size, and call K_run. Start each structure from all zeros.
 *
 * Arrays have their first index fastest, and no padding. A Bool element is a byte, 0 or 1. A Float16 element is its 16
 * bits, and a Float16 scalar is a float. A scalar with a default takes it unless its \`has_\` field is true.
 * Inputs are never written, and an output may overlap no other array. Nothing is kept between calls.
 */`;

export function functionHead({ names }: KernelInterface, which: "shapes" | "run"): string {
  return `stencilc_status ${names[which]}(const ${names.inputs} *inputs, ${names.outputs} *outputs, stencilc_call *call)`;
}

function fieldsOf(member: Member, qualifier: string): string[] {
  const { type, sizes, field, shapeField, hasField } = member;
  const comment = `/* ${cComment(declarationOf(member))} */`;
  if (!shapeField) return [...(hasField ? [`bool ${hasField};`] : []), `${TYPES[type]} ${field}; ${comment}`];
  return [`${qualifier}${givenType(type)} *${field}; ${comment}`, `int64_t ${shapeField}[${sizes.length}];`];
}

function structure(name: string, fields: readonly string[]): string {
  const lines = fields.length > 0 ? fields : ["char nothing; /* C has no empty structures. */"];
  return ["typedef struct {", ...lines.map((line) => `  ${line}`), `} ${name};`].join("\n");
}

export function inputsStructure({ names, inputs }: KernelInterface): string {
  return structure(
    names.inputs,
    inputs.flatMap((member) => fieldsOf(member, "const ")),
  );
}

function declarations(kernel: KernelInterface): string[] {
  const { name, documentation, outputs, names } = kernel;
  const lines = (documentation ?? `Runs \`${name}\`.`).trim().split("\n");
  return [
    inputsStructure(kernel),
    structure(
      names.outputs,
      outputs.flatMap((member) => fieldsOf(member, "")),
    ),
    `/* Checks the inputs, and sets the shape of each output array. It reads no element. */\n${functionHead(kernel, "shapes")};`,
    `/* ${lines.map((line) => cComment(line.trim())).join("\n   ")} */\n${functionHead(kernel, "run")};`,
  ];
}

export function printHeader(title: string, stem: string, kernels: readonly KernelInterface[]): string {
  const guard = `STENCILC_${cIdentifier(stem)}_H`;
  const parts = [
    `${title}\n#ifndef ${guard}\n#define ${guard}`,
    HOW_TO_CALL,
    "#include <stdbool.h>\n#include <stdint.h>",
    '#ifdef __cplusplus\nextern "C" {\n#endif',
    COMMON_HEADER.trimEnd(),
    ...kernels.flatMap(declarations),
    "#ifdef __cplusplus\n}\n#endif",
    "#endif",
  ];
  return `${parts.join("\n\n")}\n`;
}
