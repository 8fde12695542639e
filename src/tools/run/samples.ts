/** Draws the arguments that `verify` is not given. Early trials have moderate values, and later ones extreme values. */
import { Interpreter } from "../../ir/interpret.js";
import { linearOf } from "../../ir/numerics-1/linear.js";
import type { Kernel, Node, ScalarType, ScalarValue } from "../../ir/nodes.js";
import { FORMATS } from "../../lower/values/literals.js";
import { elementCount } from "../../runtime/host/arguments.js";
import { elementsOf, isFloatType, roundTo } from "../../runtime/numerics/formats.js";
import type { Argument } from "./runners.js";

const FLOATS = [0, -0, 1, -1, 0.5, 2.5, Infinity, -Infinity, NaN];
const INTEGERS = [0, 1, -1, 2, 31, 32, 33, -7, 2 ** 24 + 1, 2 ** 31 - 1, -(2 ** 31)];
const SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 17, 31, 33, 64, 65, 127, 257, 1025, 4099];

/** The most cells that the drawn sizes make together. */
const CELLS = 20_000;

/** Uniform numbers in [0, 1) from a seed. */
export function randomSource(seed: number): () => number {
  let state = Math.imul(seed, 0x2c1b3c6d);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((again ^ (again >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** 0: positive and near 1. 1: both signs. 2: all magnitudes, and special values. 3: next to underflow. */
export type Style = 0 | 1 | 2 | 3;

export function drawElement(random: () => number, type: ScalarType, style: Style, smallest: number = 4): number {
  const pick = (from: readonly number[]): number => from[Math.floor(random() * from.length)];
  if (type === "Bool") return Number(random() < 0.5);
  if (!isFloatType(type)) {
    // Tame integers are valid indices and divisors.
    if (style !== 2) return 1 + Math.floor(random() * Math.max(1, smallest));
    return random() < 0.5 ? pick(INTEGERS) : Math.floor(random() * 2 ** 32);
  }
  if (style === 0) return 0.25 + random();
  const { precision, least, greatest } = FORMATS[type];
  const exponents = [[], [-4, 8], [least, greatest + 1 - least], [random() < 0.5 ? least - 2 : least / 2 - 3, 6]];
  const [lowestExponent, exponentCount] = exponents[style];
  const largest = (2 - 2 ** (1 - precision)) * 2 ** greatest;
  const extremes = [largest, 2 ** least, -(2 ** least), 2 ** least / 100, 2 ** precision];
  // A Float64 needs more random bits than one draw gives.
  const fraction = (): number => random() + (type === "Float64" ? random() / 2 ** 32 : 0);
  return style === 2 && random() < 0.3
    ? pick([...FLOATS, ...extremes])
    : pick([-1, 1]) * (1 + fraction()) * 2 ** (lowestExponent + Math.floor(random() * exponentCount));
}

export function drawArguments(
  kernel: Kernel,
  given: ReadonlyMap<string, Argument>,
  seed: number,
  trial: number,
): Map<string, Argument> {
  const random = randomSource(seed * 7919 + trial);
  const style = (trial % 4) as Style;
  const known = new Map<Node, ScalarValue>();
  const args = new Map(given);
  const longest = CELLS ** (1 / Math.max(1, kernel.sizes.length)) * 2;
  for (const { node, offset } of kernel.sizes) {
    const fitting = SIZES.filter((size) => size <= Math.max(9, longest) && (trial > 1 || size >= 7));
    known.set(node, Math.max(-offset, trial % 16 === 11 ? 0 : fitting[Math.floor(random() * fitting.length)]));
    // Any given array with this name among its sizes fixes it.
    for (const { node: input } of kernel.parameters) {
      const value = given.get(input.name);
      if (input.kind !== "input" || typeof value !== "object") continue;
      input.shape.forEach((size, k) => {
        const { terms, constant } = linearOf(size);
        if (terms.length === 1 && terms[0][0] === node && terms[0][1] === 1) known.set(node, value.shape[k] - constant);
      });
    }
  }
  for (const parameter of kernel.parameters) {
    const { node } = parameter;
    if (node.kind === "input") continue;
    const fallback = "fallback" in parameter ? parameter.fallback : undefined;
    if (!fallback && !given.has(node.name)) {
      // Scalars are often step sizes and counts, which only tame values keep finite.
      const drawn = isFloatType(node.type)
        ? roundTo(node.type, drawElement(random, node.type, 0) / 5)
        : drawElement(random, node.type, 0, 9);
      args.set(node.name, node.type === "Bool" ? drawn === 1 : drawn);
    }
    known.set(
      node,
      (args.get(node.name) as ScalarValue | undefined) ?? new Interpreter(known).scalar(fallback ?? node),
    );
  }
  const sizes = new Interpreter(known);
  const smallest = Math.min(64, ...kernel.sizes.map(({ node }) => Number(known.get(node))));
  for (const { node } of kernel.parameters) {
    if (node.kind !== "input" || given.has(node.name)) continue;
    const shape = sizes.sizes(node.shape).map((size) => Math.max(0, size));
    const drawn = new Float64Array(elementCount(node.name, shape)).map(() =>
      drawElement(random, node.type, style, smallest),
    );
    args.set(node.name, { data: elementsOf(node.type, drawn), shape });
  }
  return args;
}
