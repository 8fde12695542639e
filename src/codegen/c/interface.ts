/** A kernel's C interface as data. The header, the Python and Julia modules and the command's program all come from it. */
import type { Kernel, ScalarType } from "../../ir/nodes.js";
import { showSize } from "../../ir/print.js";
import { isWatched } from "../../ir/watches.js";
import type { Namer } from "../shared/names.js";
import { cNamer } from "./names.js";

/** A parameter or an output. An array is the fields `field` and `shapeField`, and a scalar with a default has `hasField` first. */
export interface Member {
  readonly name: string;
  readonly type: ScalarType;
  /** As the source would write them. A scalar has none. */
  readonly sizes: readonly string[];
  readonly field: string;
  readonly shapeField?: string;
  readonly hasField?: string;
}

export interface KernelInterface {
  readonly name: string;
  readonly documentation?: string;
  readonly inputs: readonly Member[];
  readonly outputs: readonly Member[];
  /** Whether it prints or saves. */
  readonly isWatched: boolean;
  /** The C names of its two structures and two functions. */
  readonly names: Readonly<Record<"inputs" | "outputs" | "shapes" | "run", string>>;
}

function membersOf(
  parts: readonly { name: string; type: ScalarType; sizes: string[]; isOptional?: boolean }[],
): Member[] {
  const namer = cNamer();
  const fields = parts.map(({ name }) => namer.fresh(name.replaceAll(".", "_")));
  return parts.map(({ name, type, sizes, isOptional }, k) => ({
    ...{ name, type, sizes, field: fields[k] },
    shapeField: sizes.length > 0 ? namer.fresh(`${fields[k]}_shape`) : undefined,
    hasField: isOptional ? namer.fresh(`has_${fields[k]}`) : undefined,
  }));
}

/** `namer` is the file's. */
export function interfaceOf(
  { name, documentation, parameters, outputs, loops }: Kernel,
  namer: Namer,
): KernelInterface {
  const given = parameters.map((parameter) => {
    const { node } = parameter;
    const sizes = node.kind === "input" ? node.shape.map((size) => showSize(size)) : [];
    return {
      name: node.name,
      type: node.type,
      sizes,
      isOptional: "fallback" in parameter && parameter.fallback !== undefined,
    };
  });
  const results = outputs.map(({ name, array }) => ({
    name,
    type: array.type,
    sizes: array.shape.map((size) => showSize(size)),
  }));
  const named = (part: string): string => namer.fresh(`${name}_${part}`);
  return {
    name,
    documentation,
    isWatched: loops.some(isWatched),
    inputs: membersOf(given),
    outputs: membersOf(results),
    names: { inputs: named("inputs"), outputs: named("outputs"), shapes: named("shapes"), run: named("run") },
  };
}

export function declarationOf({ name, type, sizes }: Member): string {
  return `${name}::${type}${sizes.length > 0 ? `[${sizes.join(", ")}]` : ""}`;
}

/** A line of the C file. A Python or Julia module looks for it, so that it never calls a file with other structures. */
export function interfaceComment({ names, inputs, outputs, isWatched: watched }: KernelInterface): string {
  const list = (members: readonly Member[]): string =>
    members
      .map(({ field, type, sizes, hasField }) => `${field}${hasField ? "?" : ""} ${type} ${sizes.length}`)
      .join(", ");
  return `/* The types and ranks of ${names.run}: (${list(inputs)}) to (${list(outputs)})${watched ? ", with printing or saving" : ""} */`;
}

/** The parameters or outputs as the source has them, where a record is one name. */
export function outerNames(members: readonly Member[]): string[] {
  return [...new Set(members.map(({ name }) => name.split(".")[0]))];
}
