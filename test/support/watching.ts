// Runs one build on each back end in this process, and records what it prints, saves and keeps.
import { build, gpuProgram, nativeProgram, referenceCode, resumableBuild } from "../../src/build.js";
import { loadProgram } from "../../src/lower/modules.js";
import { resumingArguments } from "../../src/tools/long-runs/resume.js";
import { buildProgram } from "../../src/tools/native/compiler.js";
import { runProgram } from "../../src/tools/native/runner.js";
import { hashArray } from "../../src/tools/run/results.js";
import { awaitedReferenceRunner, deviceRunner } from "../../src/tools/run/runners.js";
import { signatureOf } from "../../src/tools/run/signature.js";
import { device } from "./device.js";
import { scratch } from "./harness.js";
import { EAGER } from "./native.js";

export const BACK_ENDS = ["cpu", "gpu", "native"];

const described = (value) =>
  typeof value === "object" ? `${value.data.constructor.name}[${value.shape}] ${hashArray(value).slice(0, 12)}` : value;

/** `resumes` builds it to keep its state before every iteration, and `silent` without printing and saving. */
export function watchable(source, { resumes = false, silent = false, ...options } = {}) {
  const settings = { target: "software", ...options, schedule: { ...EAGER, ...options.schedule } };
  const plain = build({ ...loadProgram(source, settings), isSilent: silent }, settings);
  const built = resumes ? resumableBuild(plain) : plain;
  const signature = signatureOf(built.kernels[0].kernel);
  const make = {
    cpu: async () => awaitedReferenceRunner(referenceCode(built.kernels[0], built.schedule), signature),
    gpu: () => deviceRunner(device, gpuProgram(built, "software")),
    native: async () => {
      const program = await buildProgram(nativeProgram(built), { CFLAGS: "-O0", STENCILC_CACHE: scratch() });
      return (args, call) => runProgram([program], signature, args, call);
    },
  };
  const runners = {};

  /** `events` has each print as its text, and each save as a line. A state's `after` counts the events before it. */
  async function run(on, args = {}, from = undefined) {
    const events = [];
    const states = [];
    const keep = async (names, values) =>
      void states.push({ after: events.length, values: new Map(names.map((name, k) => [name, values[k]])) });
    const call = {
      onPrint: (text) => events.push(text),
      onSave: (values) =>
        events.push(`saved ${Object.entries(values).map(([name, it]) => `${name}=${described(it)}`)}\n`),
      stateKeeper: resumes ? { patience: 0, isDue: () => true, keep } : undefined,
    };
    const given = new Map([...Object.entries(args), ...resumingArguments(signature, from?.values)]);
    const outputs = await (
      await (runners[on] ??= make[on]())
    )(given, call).then(
      (results) => results.map((it) => `${it.name}=${described(it)}`).join(),
      (error) => (error.name === "KernelError" ? error.message : Promise.reject(error)),
    );
    return { events, states, outputs };
  }
  return { built, run };
}
