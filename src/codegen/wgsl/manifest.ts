/** Writes a schedule as the manifest's description of a kernel. */
import { isDetail } from "../../ir/failures.js";
import { isArray, reachable, type ArrayNode, type Node, type Scalar, type ScalarType } from "../../ir/nodes.js";
import { placeName } from "../../ir/print.js";
import { inlined } from "../../ir/routine.js";
import type { Step } from "../../plan/plan.js";
import type { ArraySpec, BindingSpec, HostValue, KernelSpec, StepSpec, ValueId } from "../../runtime/host/manifest.js";
import { high_f64, low_f64 } from "../../runtime/numerics/floats.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { bits_f32 } from "../../runtime/numerics/scalar.js";
import type { Call, Verified } from "../../schedule/form.js";
import { bindsStatus, type GpuSchedule, type Shader } from "../../schedule/gpu/form.js";
import { FIRST_ARRAY_BINDING, STATUS_BINDING } from "./shaders.js";

/** Apart from arguments and outputs, a Float16 is on the device as the Float32 of the same value. */
function heldAs(type: ScalarType): ScalarType {
  return type === "Float16" ? "Float32" : type;
}

export function describeKernel(form: Verified<GpuSchedule>, entryPoints: ReadonlyMap<Shader, string>): KernelSpec {
  const { graph, kernel, steps, outputs, uniforms } = form;
  const values: HostValue[] = [];
  const arrays: ArraySpec[] = [];
  const valueIds = new Map<Node, ValueId>();
  const arrayIds = new Map<ArrayNode, number>();
  const idsByText = new Map<string, ValueId>();
  /** Equal constants and operations are listed once. */
  const listed = (spec: HostValue): ValueId => {
    if ("variable" in spec) return values.push(spec) - 1;
    const text = JSON.stringify(spec);
    if (!idsByText.has(text)) idsByText.set(text, values.push(spec) - 1);
    return idsByText.get(text) as ValueId;
  };
  const specOf = (node: Node): HostValue => {
    if (node.kind === "operation")
      return { op: node.definition.name, args: node.args.map((arg) => valueIds.get(arg) as ValueId) };
    if (node.kind !== "constant") return { variable: node.name ?? "value" };
    if (!isFloatType(node.type)) return { constant: node.value };
    const [op, ...words] =
      node.type === "Float64" ? (["fromwords_u32", low_f64, high_f64] as const) : (["frombits_u32", bits_f32] as const);
    return { op, args: words.map((word) => listed({ constant: word(Number(node.value)) })) };
  };
  const value = (root: Scalar): ValueId => {
    for (const node of reachable([root], (it) => it.kind === "operation" && !valueIds.has(it))) {
      if (valueIds.has(node)) continue;
      const body =
        node.kind === "operation" && node.definition.routine && inlined(graph, node.definition.routine, node.args);
      valueIds.set(node, body ? value(body) : listed(specOf(node)));
    }
    return valueIds.get(root) as ValueId;
  };
  const array = (node: ArrayNode): number => {
    const { name = node.name ?? "temporary", halves } = outputs.find((output) => output.array === node) ?? {};
    const type = halves ? "Float16" : node.kind === "input" ? node.type : heldAs(node.type);
    if (!arrayIds.has(node))
      arrayIds.set(node, arrays.push({ name, type, shape: (halves ?? node.shape).map(value) }) - 1);
    return arrayIds.get(node) as number;
  };

  /** The procedure's own parameters are host variables, which are set before its dispatches. */
  const describeCall = ({ procedure, arrays: given, scalars }: Call<Shader>): StepSpec[] => {
    const to = procedure.scalars.filter((parameter, k) => parameter !== scalars[k]);
    const from = scalars.filter((scalar, k) => scalar !== procedure.scalars[k]);
    const dispatches = procedure.parts.map((shader): StepSpec => {
      const bindings = shader.bindings.map(({ array: parameter, isWritten }, k): BindingSpec => ({
        binding: FIRST_ARRAY_BINDING + k,
        array: array(given[procedure.arrays.indexOf(parameter)]),
        access: isWritten ? "read_write" : "read",
      }));
      if (bindsStatus(shader)) bindings.unshift({ binding: STATUS_BINDING, array: "status", access: "read_write" });
      return {
        do: "dispatch",
        entryPoint: entryPoints.get(shader) as string,
        bindings,
        domain: procedure.domain.map(value),
        workgroups: value(shader.workgroups),
        work: value(shader.work),
      };
    });
    return to.length > 0 ? [{ do: "set", to: to.map(value), from: from.map(value) }, ...dispatches] : dispatches;
  };
  const describe = (step: Step<Call<Shader>>): StepSpec | StepSpec[] => {
    switch (step.kind) {
      case "call":
        return describeCall(step);
      case "check": {
        const details = Object.fromEntries([...step.details].map(([position, word]) => [position, value(word)]));
        return { do: "check", failure: value(step.failure), details: step.details.size > 0 ? details : undefined };
      }
      case "allocate":
      case "release":
        return { do: step.kind, array: array(step.array) };
      case "copy":
        return { do: "copy", to: array(step.to), from: array(step.from) };
      case "move":
        return { do: "move", to: step.to.map(array), from: step.from.map(array) };
      case "set":
        return { do: "set", to: step.to.map(value), from: step.from.map(value) };
      case "fetch":
        return { do: "fetch", to: value(step.to), from: array(step.from) };
      case "save":
      case "restore": {
        const [tape, position, target] = [step.tape, step.position, step.target].map(value);
        const state = { tape, position, target, arrays: step.arrays.map(array), variables: step.variables.map(value) };
        return step.kind === "save" ? { do: "save", ...state, room: value(step.room) } : { do: "restore", ...state };
      }
      case "emit": {
        const values = step.values.map((it) => ({
          type: it.type,
          ...(isArray(it) ? { array: array(it) } : { value: value(it) }),
        }));
        return { do: "emit", watch: step.watch, values };
      }
      case "exit":
        return { do: "exit", unless: value(step.unless) };
      case "loop":
        return {
          do: "loop",
          counter: value(step.counter),
          first: step.first && value(step.first),
          count: step.count && value(step.count),
          body: step.body.flatMap(describe),
        };
      case "if":
        return {
          do: "if",
          condition: value(step.condition),
          yes: step.yes.flatMap(describe),
          no: step.no.flatMap(describe),
        };
    }
  };

  const parameters = kernel.parameters.map((parameter) => {
    const { name, type } = parameter.node;
    if ("declared" in parameter) return { name, array: array(parameter.node), declared: parameter.declared };
    return { name, type, value: value(parameter.node), default: parameter.fallback && value(parameter.fallback) };
  });
  const described = steps.flatMap(describe);
  return {
    name: kernel.name,
    parameters,
    outputs: outputs.map(({ name, array: node }) => ({ name, array: array(node) })),
    sizes: kernel.sizes.map(({ node, array: from, axis, offset }) => ({
      value: value(node),
      array: array(from),
      axis,
      offset,
    })),
    uniforms: uniforms.map((node) => ({ type: heldAs(node.type), value: value(node) })),
    failures: kernel.sites.map((site) => ({
      place: placeName(site),
      message: site.message.map((part) => (typeof part === "string" ? part : value(part))),
      detailed: site.detailed?.map((part) => (typeof part === "string" || isDetail(part) ? part : value(part))),
    })),
    values,
    arrays,
    steps: described,
  };
}
