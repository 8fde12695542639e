// Sets up one piece of work for timing: stencilc's builds of it, and its baselines, each checked against the reference.
import { expectSameBits, modulesOf } from "./measure.js";

const typeOf = ({ data }) => data.constructor.name.replace("Array", "");
const mapValues = (object, f) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, f(value)]));
const elements = (value) => value.data ?? Float32Array.of(value);

/** Submits what `encode` records, some times over, and waits. `encode` may return a recorded call. */
export async function submit(device, encode, times = 1) {
  const encoder = device.createCommandEncoder();
  const calls = Array.from({ length: times }, () => encode(encoder));
  device.queue.submit([encoder.finish()]);
  for (const call of calls) call?.release();
  await device.queue.onSubmittedWorkDone();
}

/** A baseline has other bits, but must solve the same problem. */
export function expectNear(what, got, expected) {
  const largest = expected.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  if (got.length !== expected.length || got.some((x, k) => !(Math.abs(x - expected[k]) <= 1e-3 * largest)))
    throw new Error(`${what}: a baseline is wrong`);
}

export async function contest(device, work) {
  const [{ cpu, gpu }, host] = [await modulesOf(work.source), work.args()];
  const name = Object.keys(await gpu.load(device)).at(-1);
  const expected = cpu[name](host);
  const args = mapValues(host, (value) => (value.data ? gpu.upload(device, typeOf(value), value) : value));
  const into = mapValues(expected, ({ shape = [] }) => gpu.allocate(device, "Float32", shape));
  const checked = async (encode, expect) => {
    await submit(device, (encoder) => Object.values(into).forEach(({ buffer }) => encoder.clearBuffer(buffer)));
    await submit(device, encode);
    for (const [output, array] of Object.entries(into))
      expect(`${work.name}, ${output}`, elements(await array.read()), elements(expected[output]));
    return encode;
  };
  return {
    host,
    args,
    into,
    expected,
    /** A function that records a call of the build with these options. */
    async build(options) {
      const kernel = (await (options ? (await modulesOf(work.source, options)).gpu : gpu).load(device))[name];
      const expect = options?.arithmetic === "relaxed" ? expectNear : expectSameBits;
      return checked((encoder) => kernel.record(encoder, args, { into }), expect);
    },
    /** `written` makes the hand-written candidates. */
    async baselines(written = work.plain) {
      const buffers = [args, into].map((arrays) => mapValues(arrays, (value) => value.buffer ?? value));
      const all = written(device, buffers[0], Object.values(buffers[1]));
      for (const encode of all) await checked(encode, expectNear);
      return all;
    },
    destroy: () => [...Object.values(args), ...Object.values(into)].forEach((array) => array.destroy?.()),
  };
}
