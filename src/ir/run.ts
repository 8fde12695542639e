/** Gives the interpreter a call's arguments. */
import type { HostArray } from "../runtime/host/arguments.js";
import { isFloatType, roundTo, valuesOf } from "../runtime/numerics/formats.js";
import { Interpreter, type Cells } from "./interpret.js";
import type { Kernel, Node, ScalarValue } from "./nodes.js";

/** The arguments must fit the kernel. */
export function interpreterFor(
  kernel: Kernel,
  args: ReadonlyMap<string, HostArray | ScalarValue>,
  steps?: number,
): Interpreter {
  const given = new Map<Node, ScalarValue | Cells>();
  const array = (name: string): HostArray => args.get(name) as HostArray;
  for (const { node, array: from, axis, offset } of kernel.sizes)
    given.set(node, array(from.name).shape[axis] - offset);
  for (const parameter of kernel.parameters) {
    const { node } = parameter;
    if ("declared" in parameter) {
      const data = valuesOf(array(node.name).data);
      given.set(node, node.type === "Bool" ? (offset) => data[offset] !== 0 : (offset) => data[offset]);
    } else {
      const value =
        (args.get(node.name) as ScalarValue | undefined) ??
        new Interpreter(given).scalar(parameter.fallback ?? parameter.node);
      given.set(node, isFloatType(node.type) ? roundTo(node.type, Number(value)) : value);
    }
  }
  return new Interpreter(given, steps);
}
