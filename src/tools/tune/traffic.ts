/** The bytes that a kernel must move, however it is scheduled. */
import { isArray, reachable, rootsOf, type ArrayNode, type Kernel, type Loop, type Node } from "../../ir/nodes.js";
import { interpreterFor } from "../../ir/run.js";
import { deviceBytes } from "../../runtime/numerics/formats.js";
import type { Argument } from "../run/runners.js";
import { inputsOf } from "./trial.js";

export interface Traffic {
  /** Set for a kernel with one time loop. `bytes` is then for one step. */
  readonly steps?: number;
  readonly bytes: number;
}

const isTimeLoop = (node: Node): node is Loop => node.kind === "loop" && node.host;

/** `iterations` are those that a call took, for a loop whose count depends on data. */
export function trafficOf(kernel: Kernel, args: ReadonlyMap<string, Argument>, iterations?: number): Traffic {
  const interpreter = interpreterFor(kernel, args);
  const total = (arrays: readonly ArrayNode[]): number =>
    arrays.reduce(
      (sum, { type, shape }) =>
        sum +
        deviceBytes(
          type,
          interpreter.sizes(shape).reduce((a, b) => a * b, 1),
        ),
      0,
    );
  const loops = reachable(rootsOf(kernel))
    .filter(isTimeLoop)
    .filter(({ free }) => free.length === 0);
  const [loop] = loops;
  const isCounted = loop?.count?.known === "call" && loop.condition.kind === "constant";
  const steps =
    loops.length !== 1 ? undefined : isCounted && loop.count ? Number(interpreter.scalar(loop.count)) : iterations;
  const read = (roots: readonly Node[]): ArrayNode[] =>
    inputsOf(kernel).filter((input) => reachable(roots).includes(input));
  if (!steps || steps < 0)
    return { bytes: total([...read(rootsOf(kernel)), ...kernel.outputs.map(({ array }) => array)]) };
  return { steps, bytes: 2 * total(loop.carried.filter(isArray) as ArrayNode[]) + total(read(loop.next)) };
}
