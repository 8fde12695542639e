/** The whole C program of `--for mpi`, around one kernel. */
import type { Graph } from "../../ir/graph.js";
import type { Kernel, ScalarType } from "../../ir/nodes.js";
import { watchesIn } from "../../ir/watches.js";
import type { Verified } from "../../schedule/form.js";
import type { NativeSchedule } from "../../schedule/native/form.js";
import { cutAxisOf } from "../../schedule/ranks/division.js";
import { WHOLE_BELOW } from "../../schedule/ranks/print.js";
import { printFailures, printScalars } from "../c/arguments.js";
import { inputsStructure } from "../c/header.js";
import { interfaceOf, type KernelInterface } from "../c/interface.js";
import { COMMON_HEADER, PREAMBLE, PRINTING, RUNTIME } from "../c/library.js";
import { namesFor, routinesFor } from "../c/module.js";
import { cComment, cNamer, cString } from "../c/names.js";
import { printFunction, printSweep } from "../c/sweeps.js";
import type { ProgramIdentity } from "../shared/identity.js";
import { identifiersIn } from "../shared/link.js";
import type { Namer } from "../shared/names.js";
import { RANKS_RUNTIME } from "./library.js";
import { RankCode, RankStepPrinter } from "./steps.js";
import { printTable } from "./tables.js";

const typeName = (type: ScalarType): string => `STENCILC_${type.toUpperCase()}`;

/** Every rank reads its own part of each input. */
function printInputs(out: RankCode, kernel: Kernel, given: KernelInterface): void {
  printScalars(out, kernel, given);
  kernel.parameters.forEach(({ node }, k) => {
    if (node.kind !== "input") return;
    out.take(node);
    out.add(`read_input(state, ${k}, ${out.nameOf(node)}, ${cutAxisOf(node)});`);
  });
  out.add("begin_run(state);", "");
}

function printOutputs(out: RankCode, { outputs }: NativeSchedule): void {
  const entries = outputs.map(({ name, array }) => {
    const sizes = out.scalars(array.shape).join(", ") || 0;
    return `  {${cString(name)}, ${typeName(array.type)}, ${array.shape.length}, {${sizes}}, ${out.nameOf(array)}},`;
  });
  out.add("", "write_outputs(state, (stencilc_value[]){", ...entries, `}, ${entries.length});`, "return STENCILC_OK;");
}

function printDescription(
  { name, parameters, checks, loops }: Kernel,
  given: KernelInterface,
  { sources, options }: ProgramIdentity,
): string {
  const place = (field?: string): string => (field ? `&inputs.${field}` : "NULL");
  const members = given.inputs.map(
    ({ name: own, type, sizes, field, shapeField, hasField }) =>
      `  {.name = ${cString(own)}, .type = ${typeName(type)}, .rank = ${sizes.length}, .value = ${place(field)}, .shape = ${shapeField ? `inputs.${shapeField}` : "NULL"}, .has = ${place(hasField)}},`,
  );
  const states = watchesIn({ checks, loops }).flatMap(({ watch }) => (watch && "kept" in watch ? [watch.kept] : []));
  const json = (value: unknown): string => cString(JSON.stringify(value));
  return [
    `static ${given.names.inputs} inputs;`,
    "static kernel_parameter kernel_parameters[] = {",
    ...members,
    "  {0},",
    "};",
    "",
    `static const kernel_description this_kernel = {`,
    `  ${cString(name)}, ${parameters.length}, kernel_parameters, ${WHOLE_BELOW},`,
    ...[sources, options, states].map((value) => `  ${json(value)},`),
    "};",
  ].join("\n");
}

function printKernel(graph: Graph, form: NativeSchedule, given: KernelInterface, namer: Namer): string[] {
  const { main, sweeps } = namesFor(form, namer);
  const tables = new Map([...sweeps].map(([procedure, { sweep }]) => [procedure, namer.fresh(`${sweep}_table`)]));
  const out = new RankCode(graph, namer);
  const steps = new RankStepPrinter(out, { ...form, destinations: new Map() }, given, sweeps);
  for (const [procedure, name] of tables) steps.tables.set(procedure, name);
  printInputs(out, form.kernel, given);
  steps.steps(form.steps);
  printOutputs(out, form);
  if (steps.mayFail) printFailures(out, form.kernel);
  const declarations = [...out.declarations, ...steps.declarations, ...(steps.mayFail ? ["int32_t failure;"] : [])];
  return [
    ...[...sweeps].flatMap(([procedure, names]) => [
      printSweep(graph, procedure, names, namer),
      printTable(tables.get(procedure) as string, procedure),
    ]),
    printFunction(`NEVER_INLINE stencilc_status ${main}(call_state *state, const ${given.names.inputs} *inputs)`, [
      ...declarations,
      "",
      "(void)inputs;",
      ...out.lines,
    ]),
    printFunction("int main(int count, char **words)", [
      "call_state state;",
      `start_program(count, words, &this_kernel, &state, ${form.serialWork}, ${form.cacheBytes});`,
      `end_program(&state, ${main}(&state, &inputs));`,
    ]),
  ];
}

export function mpiProgram(sourceName: string, form: Verified<NativeSchedule>, identity: ProgramIdentity): string {
  const namer = cNamer(
    [...identifiersIn(RANKS_RUNTIME)]
      .filter((name) => name.includes("_"))
      .concat("ranks", "span", "slabs", "exchange", "this_kernel", "kernel_parameters"),
  );
  const given = interfaceOf(form.kernel, namer);
  const code = printKernel(form.graph, form, given, namer).join("\n\n");
  const parts = [
    `/* Generated by stencilc from ${cComment(sourceName)}. Do not edit. */\n/* Build it with, for example: mpicc -O3 -march=native -fopenmp -fno-math-errno -fno-trapping-math FILE -lm */`,
    "#define STENCILC_MPI",
    PREAMBLE,
    "#include <stdbool.h>\n#include <stdint.h>",
    COMMON_HEADER,
    RUNTIME,
    PRINTING,
    RANKS_RUNTIME,
    ...routinesFor(code, namer),
    "/* The kernel. */",
    inputsStructure(given),
    printDescription(form.kernel, given, identity),
    code,
  ];
  return `${parts.map((part) => part.trimEnd()).join("\n\n")}\n`;
}
