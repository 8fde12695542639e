/** Compares a back end's outputs with the reference's, bit for bit. */
import { showShape } from "../../runtime/host/arguments.js";
import { valuesOf, type Elements } from "../../runtime/numerics/formats.js";
import { WORDS, type Executor } from "../executors/executor.js";
import type { Output } from "../run/runners.js";
import { indicesAt, showElement, showNumber } from "../show.js";

function wordsOf({ data }: Output): Elements | BigUint64Array {
  if (data.BYTES_PER_ELEMENT < 4) return data;
  const Words = data.BYTES_PER_ELEMENT === 4 ? Uint32Array : BigUint64Array;
  return new Words(data.buffer as ArrayBuffer, data.byteOffset, data.length);
}

/** A line that says how the two differ, or undefined if they have the same bits. */
export function mismatchOf(cpu: Output, tested: Output, kind: Executor["kind"] = "gpu"): string | undefined {
  const { place } = WORDS[kind];
  const { name, type, shape } = cpu;
  if (showShape(shape) !== showShape(tested.shape))
    return `${name}: shape ${showShape(shape)} on the CPU, ${showShape(tested.shape)} ${place}`;
  const [wanted, got] = [cpu, tested].map(wordsOf);
  let count = 0;
  let first = -1;
  for (let at = wanted.length - 1; at >= 0; at--) {
    if (wanted[at] === got[at]) continue;
    count++;
    first = at;
  }
  if (count === 0) return undefined;
  const hex = (word: number | bigint): string => word.toString(16).padStart(2 * wanted.BYTES_PER_ELEMENT, "0");
  const show = (output: Output): string =>
    `${showNumber(type, valuesOf(output.data)[first])} (0x${hex(wordsOf(output)[first])})`;
  const element = showElement(name, indicesAt(shape, first));
  return `${name}: ${count} of ${wanted.length} elements differ; ${element} is ${show(cpu)} on the CPU and ${show(tested)} ${place}`;
}

/** One line for each output that differs. */
export function mismatchesOf(cpu: readonly Output[], tested: readonly Output[], kind: Executor["kind"]): string[] {
  return cpu.flatMap((output, k) => mismatchOf(output, tested[k], kind) ?? []);
}
