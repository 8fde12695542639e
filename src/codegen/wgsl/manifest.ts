/** Turns a plan into the manifest's steps, and has its stages printed as shaders on the way. */
import { positionOf } from "../../diagnostics/source.js";
import type { Graph } from "../../ir/graph.js";
import { cellNodes, costOf, isCellLoop, isInCell, reachable } from "../../ir/nodes.js";
import type { ArrayNode, CellLoop, Node, Scalar, ScalarType, Scan, Site } from "../../ir/nodes.js";
import { inlined } from "../../ir/routine.js";
import { reachingOutputs, stageTargets, type Plan, type Stage, type Step } from "../../plan/plan.js";
import type { Schedule } from "../../passes/choices.js";
import { launchesOf, launchRoots, type Launch } from "../../schedule/gpu/launch.js";
import type { ArraySpec, HostValue, KernelSpec, StepSpec, ValueId } from "../../runtime/host/manifest.js";
import { high_f64, low_f64 } from "../../runtime/numerics/floats.js";
import { isFloatType } from "../../runtime/numerics/formats.js";
import { bits_f32 } from "../../runtime/numerics/scalar.js";
import type { KernelShaders } from "./shaders.js";

/** Trips assumed of a loop whose count the host does not know. */
const UNKNOWN_TRIPS = 256;

export function placeName({ span }: Site): string {
  const { line, column } = positionOf(span);
  return `${span.source.name}:${line}:${column}`;
}

/** The most trips that any of these loops takes, counting those of the loops that repeat inside it. */
function tripsOf(graph: Graph, loops: readonly (CellLoop | Scan)[]): Scalar {
  const trips = loops.map((loop) => {
    const { count, children, free } = loop;
    const most = count && count.range[1] < 2 ** 16 ? count.range[1] : UNKNOWN_TRIPS;
    const own = graph.apply("float", count && count.known !== "device" ? count : graph.int(most));
    const repeats = (inner: Node): boolean => inner.free.some((it) => it.kind === "variable" && !free.includes(it));
    const inner = reachable(children, (node) => isInCell(node) && !isCellLoop(node)).filter(isCellLoop);
    return graph.apply("mul", own, tripsOf(graph, inner.filter(repeats)));
  });
  return trips.reduce((a, b) => graph.apply("max", a, b), graph.constant("Float32", 1));
}

/** A rough count of one workgroup's operations. */
function workOf(graph: Graph, launch: Launch, workgroup: number): Scalar {
  const [{ stage, march, cells }, roots] = [launch, launchRoots(launch)];
  const loops = [...cellNodes(roots).filter(isCellLoop), ...(stage.scan ? [stage.scan.node] : [])];
  const once = graph.int(Math.min((costOf(roots) + 8) * workgroup * (march ? cells[march.axis] : 1), 2 ** 30));
  return loops.length === 0 ? once : graph.apply("mul", graph.apply("float", once), tripsOf(graph, loops));
}

/** Apart from arguments and outputs, a Float16 is on the device as the Float32 of the same value. */
function heldAs(type: ScalarType): ScalarType {
  return type === "Float16" ? "Float32" : type;
}

export function describeKernel(
  graph: Graph,
  { kernel, steps, outputs }: Plan,
  shaders: KernelShaders,
  schedule: Schedule,
): KernelSpec {
  const [values, arrays]: [HostValue[], ArraySpec[]] = [[], []];
  const [valueIds, arrayIds] = [new Map<Node, ValueId>(), new Map<ArrayNode, number>()];
  const specOf = (node: Node): HostValue => {
    if (node.kind === "operation")
      return { op: node.definition.name, args: node.args.map((arg) => valueIds.get(arg) as ValueId) };
    if (node.kind !== "constant") return { variable: node.name ?? "value" };
    if (!isFloatType(node.type)) return { constant: node.value };
    const [op, ...words] =
      node.type === "Float64" ? (["fromwords_u32", low_f64, high_f64] as const) : (["frombits_u32", bits_f32] as const);
    return { op, args: words.map((word) => values.push({ constant: word(Number(node.value)) }) - 1) };
  };
  const value = (root: Scalar): ValueId => {
    for (const node of reachable([root], (it) => it.kind === "operation" && !valueIds.has(it))) {
      if (valueIds.has(node)) continue;
      const body =
        node.kind === "operation" && node.definition.routine && inlined(graph, node.definition.routine, node.args);
      valueIds.set(node, body ? value(body) : values.push(specOf(node)) - 1);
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

  const seen = reachingOutputs({ kernel, steps, outputs });
  let stages = 0;
  const dispatches = (stage: Stage): StepSpec[] => {
    const number = ++stages;
    graph.renewBudget();
    return launchesOf(graph, stage, schedule)
      .filter(({ threads }) => threads !== graph.int(0))
      .map((launch) => {
        const { name, bindings } = shaders.add(
          launch,
          number,
          stageTargets(stage).some((target) => seen.has(target)),
        );
        return {
          do: "dispatch",
          entryPoint: name,
          bindings: bindings.map((it) => ({ ...it, array: it.array === "status" ? it.array : array(it.array) })),
          domain: stage.domain.map(value),
          workgroups: value(graph.blocks(launch.threads, schedule.workgroup)),
          work: value(workOf(graph, launch, schedule.workgroup)),
        };
      });
  };
  const describe = (step: Step): StepSpec | StepSpec[] => {
    switch (step.kind) {
      case "stage":
        return dispatches(step.stage);
      case "check":
        return { do: "check", failure: value(step.failure) };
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
      case "exit":
        return { do: "exit", unless: value(step.unless) };
      case "loop":
        return {
          do: "loop",
          counter: value(step.counter),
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
    uniforms: [...shaders.uniforms.keys()].map((node) => ({ type: heldAs(node.type), value: value(node) })),
    failures: kernel.sites.map((site) => ({
      place: placeName(site),
      message: site.message.map((part) => (typeof part === "string" ? part : value(part))),
    })),
    values,
    arrays,
    steps: described,
  };
}
