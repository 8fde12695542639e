/** Works out from a scheduled form alone how each of its dispatches would use a graphics card. It runs nothing. */
import { Interpreter } from "../../ir/interpret.js";
import type { Node, Scalar } from "../../ir/nodes.js";
import { allSteps } from "../../plan/plan.js";
import type { GpuSchedule, Shader } from "../../schedule/gpu/form.js";
import { trafficOf, type Traffic, type Values } from "./lines.js";
import { registersOf } from "./registers.js";

export interface DispatchFigures extends Traffic {
  /** The number of the shader's procedure. */
  readonly procedure: number;
  readonly shader: Shader;
  readonly threads: number;
  readonly workgroups: number;
  /** An estimate of the 32-bit registers of one thread. */
  readonly registers: number;
}

/** The kernel's size names and scalar parameters. A parameter that is not given has its default, or else 1. */
function argumentsOf({ kernel }: GpuSchedule, given: Readonly<Record<string, number>>): Map<Node, number | boolean> {
  const values = new Map<Node, number | boolean>();
  for (const { node } of kernel.sizes) {
    if (!Object.hasOwn(given, node.name)) throw new Error(`\`${kernel.name}\` needs the size \`${node.name}\``);
    values.set(node, given[node.name]);
  }
  for (const parameter of kernel.parameters) {
    if ("declared" in parameter) continue;
    const { node, fallback } = parameter;
    values.set(node, given[node.name] ?? (fallback ? new Interpreter(values).scalar(fallback) : 1));
  }
  return values;
}

function assigned(values: Values, to: readonly Scalar[], from: readonly Scalar[]): Values {
  const interpreter = new Interpreter(values);
  return new Map([...values, ...to.map((variable, k) => [variable, interpreter.scalar(from[k])] as const)]);
}

/**
 * The figures of each dispatch that has threads, in the order of the steps. It takes the first iteration of each host
 * loop, and both arms of each branch. `given` has the kernel's size names, and any of its scalar parameters.
 */
export function checkForCards(form: GpuSchedule, given: Readonly<Record<string, number>>): DispatchFigures[] {
  const figures: DispatchFigures[] = [];
  let values: Values = argumentsOf(form, given);
  const zero = (variable: Scalar): Values => assigned(values, [variable], [form.graph.zero(variable.type)]);
  for (const step of allSteps(form.steps)) {
    if (step.kind === "set") values = assigned(values, step.to, step.from);
    else if (step.kind === "loop") values = zero(step.counter);
    else if (step.kind === "fetch") values = zero(step.to);
    else if (step.kind === "restore") values = zero(step.position);
    if (step.kind !== "call") continue;
    const { procedure } = step;
    const inCall = assigned(values, procedure.scalars, step.scalars);
    for (const shader of procedure.parts) {
      const [threads, workgroups] = new Interpreter(inCall).sizes([shader.threads, shader.workgroups]);
      if (threads === 0) continue;
      const traffic = trafficOf(form.graph, shader, inCall, threads);
      figures.push({
        procedure: procedure.number,
        shader,
        threads,
        workgroups,
        registers: registersOf(shader),
        ...traffic,
      });
    }
  }
  return figures;
}

/** The mean of the bytes used in each 128-byte line that these dispatches touch. It is 128 if they touch none. */
export function bytesPerLine(dispatches: readonly Traffic[]): number {
  const lines = dispatches.reduce((sum, it) => sum + it.lines, 0);
  return lines === 0 ? 128 : dispatches.reduce((sum, it) => sum + it.bytes, 0) / lines;
}
