/** Prints the start and the end of a kernel's main function: it takes the inputs, and delivers the outputs or a failure. */
import { isDetail } from "../../ir/failures.js";
import type { Detail } from "../../runtime/host/details.js";
import type { Kernel, Output, ScalarType } from "../../ir/nodes.js";
import { placeName } from "../../ir/print.js";
import type { NativeSchedule } from "../../schedule/native/form.js";
import { cleanCopyOf, type HostCode } from "./host.js";
import type { KernelInterface, Member } from "./interface.js";
import { cString } from "./names.js";
import { elementType, givenType, withOneNaN } from "./syntax.js";

const ROUNDED: Partial<Record<ScalarType, string>> = { Float16: "half_f64", Float32: "flushed_f32" };

const DETAIL_KINDS: Readonly<Record<Detail["as"], string>> = {
  position: "AS_POSITION",
  Int32: "AS_INT32",
  UInt32: "AS_UINT32",
  Bool: "AS_BOOL",
  Float32: "AS_FLOAT32",
  Float64: "AS_FLOAT64",
};

const shapeOf = (side: string, { sizes, shapeField }: Member): string =>
  shapeField ? `${sizes.length}, ${side}->${shapeField}` : "0, NULL";

const bytesOf = (side: string, member: Member): string =>
  `element_count(${shapeOf(side, member)}) * sizeof(${givenType(member.type)})`;

/** The caller's memory for an output, if the call can compute in it. */
export function outputMemory({ type, field, shapeField }: Member): string {
  return shapeField && type !== "Float16" ? `outputs->${field}` : "NULL";
}

export function printScalars(out: HostCode, { parameters, sizes }: Kernel, { inputs }: KernelInterface): void {
  const memberOf = (array: unknown): Member => inputs[parameters.findIndex(({ node }) => node === array)];
  const arrays = parameters.filter((parameter) => "declared" in parameter);
  const described = (member: Member): string => `state, ${cString(member.name)}, ${shapeOf("inputs", member)}`;
  for (const { node } of arrays) out.add(`TRY(expect_input(${described(memberOf(node))}));`);
  for (const { node, array, axis, offset } of sizes) {
    const member = memberOf(array);
    if (offset > 0) out.add(`TRY(expect_least(${described(member)}, ${axis}, ${offset}));`);
    out.add(
      `${out.nameOf(node)} = (int32_t)(inputs->${member.shapeField}[${axis}]${offset === 0 ? "" : ` - (${offset})`});`,
    );
  }
  for (const parameter of parameters) {
    if ("declared" in parameter) continue;
    const { node, fallback } = parameter;
    const { field, hasField } = memberOf(node);
    const given = ROUNDED[node.type] ? `${ROUNDED[node.type]}(inputs->${field})` : `inputs->${field}`;
    out.add(
      `${out.nameOf(node)} = ${fallback ? `inputs->${hasField} ? ${given} : ${out.scalars([fallback])[0]}` : given};`,
    );
  }
  for (const { node, declared } of arrays) {
    if (sizes.filter(({ array }) => array === node).length === node.shape.length) continue;
    out.add(
      `TRY(expect_shape(${described(memberOf(node))}, (int64_t[]){${out.scalars(node.shape).join(", ")}}, ${cString(declared)}));`,
    );
  }
}

/** With `shapes_only`, the printed code returns once it has set the outputs' shapes. */
export function printPrologue(out: HostCode, kernel: Kernel, results: readonly Output[], given: KernelInterface): void {
  printScalars(out, kernel, given);
  given.outputs.forEach((member, k) => {
    if (!member.shapeField) return;
    const shape = out.namer.fresh(`${member.field}_shape`);
    out.add(
      `const int64_t ${shape}[] = {${out.scalars(results[k].array.shape).join(", ")}};`,
      `TRY(expect_count(state, ${cString(member.name)}, ${member.sizes.length}, ${shape}));`,
      `if (shapes_only) memcpy(outputs->${member.shapeField}, ${shape}, sizeof ${shape});`,
      `TRY(expect_shape(state, ${cString(member.name)}, ${shapeOf("outputs", member)}, ${shape}, "that output"));`,
    );
  });
  out.add("if (shapes_only) return STENCILC_OK;", "");

  const [inputs, outputs] = [given.inputs, given.outputs].map((members) =>
    members.filter(({ shapeField }) => shapeField),
  );
  const entry =
    (side: string) =>
    (member: Member): string =>
      `  {${cString(member.name)}, ${side}->${member.field}, ${bytesOf(side, member)}},`;
  const entries = [...inputs.map(entry("inputs")), ...outputs.map(entry("outputs"))];
  if (entries.length > 0)
    out.add(
      "const given_array given[] = {",
      ...entries,
      "};",
      `TRY(expect_apart(state, given, ${inputs.length}, ${entries.length}));`,
    );
  outputs.forEach((member, k) => {
    if (member.type !== "Float16")
      out.add(
        `TRY(lend_output(state, ${cString(member.name)}, outputs->${member.field}, given[${inputs.length + k}].bytes));`,
      );
  });
  kernel.parameters.forEach(({ node }, k) => {
    if (node.kind !== "input") return;
    const member = given.inputs[k];
    const name = out.nameOf(node);
    if (node.type === "Float16") {
      out.take(node);
      return out.copy(name, `inputs->${member.field}`, node, "COPY_FROM_FLOAT16");
    }
    out.add(`${name} = (${elementType(node.type)} *)inputs->${member.field};`);
    out.block(`if (given[${inputs.indexOf(member)}].bytes == 0)`, () => out.take(node));
  });
  out.add("");
}

export function printOutputs(
  out: HostCode,
  { outputs: results, uncleanOutputs }: NativeSchedule,
  { outputs }: KernelInterface,
): void {
  const isUnclean = (k: number): boolean => uncleanOutputs.has(k) && outputs[k].shapeField !== undefined;
  const cleanCopy = (k: number): string | undefined => (isUnclean(k) ? cleanCopyOf(outputs[k].type) : undefined);
  out.add("");
  results.forEach(({ array }, k) => {
    const data = out.nameOf(array);
    if (cleanCopy(k))
      out.block(`if (${data} == outputs->${outputs[k].field})`, () => out.copy(data, data, array, cleanCopy(k)));
  });
  const kept = results.map(({ array }) => out.nameOf(array)).join(", ") || "NULL";
  out.add(`release_all_but(state, (const void *[]){${kept}}, ${results.length});`, "run_queue(state);");
  results.forEach(({ name, array }, k) => {
    if (results.length > 1)
      out.add(`TRY(vacate_output(state, &${out.nameOf(array)}, ${cString(name)}, ${outputMemory(outputs[k])}));`);
  });
  results.forEach(({ array }, k) => {
    const { type, field, shapeField } = outputs[k];
    const data = out.nameOf(array);
    if (!shapeField) return out.add(`outputs->${field} = ${withOneNaN(type, `${data}[0]`)};`);
    out.block(`if ((void *)${data} != outputs->${field})`, () => {
      out.copy(`outputs->${field}`, data, array, type === "Float16" ? "COPY_TO_FLOAT16" : cleanCopy(k));
      out.add("run_queue(state);");
    });
  });
  out.add("return STENCILC_OK;");
}

/** The label that the steps go to with the number of a check in `failure`. */
export function printFailures(out: HostCode, { sites }: Kernel): void {
  out.add("", "failed:", "state->options->site = failure;");
  sites.forEach((site, k) =>
    out.block(`if (failure == ${k + 1})`, () => {
      for (const part of [`${placeName(site)}: `, ...(site.detailed ?? site.message)]) {
        if (isDetail(part)) out.add(`say_detail(state, ${part.detail}, ${DETAIL_KINDS[part.as]});`);
        else if (typeof part !== "string") out.add(`say_text(state, "%d", ${out.scalars([part])[0]});`);
        else if (part) out.add(`say_text(state, "%s", ${cString(part)});`);
      }
    }),
  );
  out.add("return STENCILC_FAILED;");
}
