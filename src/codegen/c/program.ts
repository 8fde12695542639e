/** A whole C program around one kernel. tools/native/runner.ts is the other end of its stdin and stdout. */
import type { Member } from "./interface.js";
import arrayFileText from "./library/array-file.c?raw";
import programText from "./library/program.c?raw";
import type { CModule } from "./module.js";
import { printFunction } from "./sweeps.js";
import { TYPES } from "./syntax.js";

const layoutOf = (side: string, { field, sizes, shapeField }: Member): string =>
  `sizeof *${side}.${field}, ${sizes.length}, ${side}.${shapeField}`;

function receiving(member: Member): string[] {
  const { type, field, shapeField, hasField } = member;
  if (shapeField) return [`inputs.${field} = receive_array(${layoutOf("inputs", member)});`];
  const value = `inputs.${field} = (${TYPES[type]})receive_number();`;
  return hasField ? [`inputs.${hasField} = receive_number();`, value] : [value];
}

export function programSource({ source, kernels: [{ inputs, outputs, names }] }: CModule): string {
  const arrays = outputs.filter(({ shapeField }) => shapeField);
  const main = printFunction("int main(void)", [
    `static ${names.inputs} inputs;`,
    `static ${names.outputs} outputs;`,
    "progress_so_far so_far = {0, -1};",
    "stencilc_call call = {.threads = (int32_t)receive_number(), .progress = send_progress, .user = &so_far};",
    "call.print = send_print;",
    "call.save = receive_number() != 0 ? send_save : NULL;",
    "receive_patience();",
    ...inputs.flatMap(receiving),
    `stencilc_status status = ${names.shapes}(&inputs, &outputs, &call);`,
    "if (status) return send_error(status, &call);",
    ...arrays.map((member) => `outputs.${member.field} = program_memory(${layoutOf("outputs", member)});`),
    `if ((status = ${names.run}(&inputs, &outputs, &call))) return send_error(status, &call);`,
    "send_report(STENCILC_OK, so_far.step, 0);",
    ...outputs.map((member) =>
      member.shapeField
        ? `send_array(outputs.${member.field}, ${layoutOf("outputs", member)});`
        : `send_number(outputs.${member.field});`,
    ),
    "/* To time the call, the command then asks for it again, so many times. */",
    "for (double times; fflush(stdout) == 0 && fread(&times, sizeof times, 1, stdin) == 1;) {",
    `  while (times-- > 0) if ((status = ${names.run}(&inputs, &outputs, &call))) return send_error(status, &call);`,
    "  send_report(STENCILC_OK, so_far.step, 0);",
    "}",
    "return 0;",
  ]);
  return `${source}\n${arrayFileText}\n${programText}\n${main}\n`;
}
