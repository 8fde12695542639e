/** Sets a kernel up to be timed: made-up arguments, and times that are taken in turns. */
import { reachable, type Input, type Kernel } from "../../ir/nodes.js";
import { interpreterFor } from "../../ir/run.js";
import { elementCount, MAX_SIZE, type HostArray } from "../../runtime/host/arguments.js";
import { elementsOf } from "../../runtime/numerics/formats.js";
import { ToolError } from "../errors.js";
import type { Executor, Work } from "../executors/executor.js";
import type { Arguments } from "../run/runners.js";
import { sizesOf } from "../sizes.js";
import { drawArguments, drawElement, randomSource } from "../run/samples.js";

/** A made-up array has about two to this power elements. */
const POWERS = { gpu: 24, software: 20, native: 22 } as const;

/** Short work is repeated until a sample takes this long, so that waiting for the device counts for little. */
const SAMPLE_MS = 40;

export function inputsOf({ parameters }: Kernel): Input[] {
  return parameters.flatMap(({ node }) => (node.kind === "input" ? node : []));
}

/** The given arguments, with tame values for those that are missing and have no default. */
export function madeUpArguments(executor: Executor, kernel: Kernel, given: Arguments, size?: string): Arguments {
  const inputs = inputsOf(kernel);
  const args = drawArguments(kernel, given, 1, 0);
  const sizesIn = ({ shape }: Input): Kernel["sizes"] =>
    kernel.sizes.filter(({ node }) => reachable(shape).includes(node));
  const fixed = inputs.filter(({ name }) => given.has(name)).flatMap(sizesIn);
  const open = kernel.sizes.filter((it) => !fixed.includes(it));
  const rank = Math.max(1, ...inputs.map(({ shape }) => shape.filter(({ fixed }) => !fixed).length));
  const asked = size === undefined ? [2 ** Math.floor(POWERS[executor.target] / rank)] : sizesOf(size);
  if (size !== undefined && (open.length === 0 || ![1, open.length].includes(asked.length))) {
    const names = open.map(({ node }) => node.name).join(", ");
    throw new ToolError(
      "usage",
      `--size does not fit \`${kernel.name}\`, which has ${names ? `the open sizes ${names}` : "no open sizes"}`,
    );
  }
  if (!asked.every((n) => Number.isInteger(n) && n >= 1 && n <= MAX_SIZE))
    throw new ToolError("usage", `--size takes whole numbers from 1 to 2^28, as in 1024x512, and not \`${size}\``);
  open.forEach(({ array, axis, offset }, k) => {
    const { data, shape } = args.get(array.name) as HostArray;
    args.set(array.name, { data, shape: shape.with(axis, (asked[k] ?? asked[0]) + offset) });
  });
  const sizes = interpreterFor(kernel, args);
  const random = randomSource(1);
  for (const { name, type, shape: declared } of inputs.filter(({ name }) => !given.has(name))) {
    const shape = sizes.sizes(declared).map((n) => Math.max(0, n));
    executor.expectFits(name, type, shape);
    const drawn = new Float64Array(elementCount(name, shape)).map(() =>
      drawElement(random, type, 0, Math.min(...asked)),
    );
    args.set(name, { data: elementsOf(type, drawn), shape });
  }
  return args;
}

async function timeOf(work: Work, times: number): Promise<number> {
  const start = performance.now();
  await work(times);
  return (performance.now() - start) / times;
}

/** The median milliseconds of each. They take turns, so that a change in the machine's load falls on all alike. */
export async function medianTimes(works: readonly Work[], rounds: number): Promise<number[]> {
  const repeats: number[] = [];
  for (const work of works) {
    const fitting = async (times: number): Promise<number> =>
      Math.max(1, Math.min(1000, Math.floor(SAMPLE_MS / (await timeOf(work, times)))));
    const first = await fitting(1);
    repeats.push(first > 1 ? await fitting(first) : 1);
  }
  const samples = works.map((): number[] => []);
  for (let round = 0; round < rounds; round++)
    for (const [k, work] of works.entries()) samples[k].push(await timeOf(work, repeats[k]));
  return samples.map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
}

export function showTime(milliseconds: number): string {
  const [value, unit] =
    milliseconds >= 1000
      ? [milliseconds / 1000, "s"]
      : milliseconds >= 1
        ? [milliseconds, "ms"]
        : [1000 * milliseconds, "µs"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}
