// What printing, snapshots and large inputs cost.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { DAWN_STACKS, environmentFor } from "../scripts/stacks.js";
import { RIVALS_PYTHON } from "../scripts/toolchains.js";
import { gpuProgram, nativeProgram, referenceCode } from "../src/build.js";
import { targetOf } from "../src/runtime/webgpu/device.js";
import { buildOneKernel } from "../src/tools/compile/one-kernel.js";
import { buildProgram } from "../src/tools/native/compiler.js";
import { runProgram } from "../src/tools/native/runner.js";
import { openGpu } from "../src/tools/run/gpu.js";
import { awaitedReferenceRunner, deviceRunner, type Output, type Runner } from "../src/tools/run/runners.js";
import { signatureOf } from "../src/tools/run/signature.js";
import { expectSameBits, medians, ms, noise, report } from "./measure.js";

const heat = (watch: string): string => `@kernel function heat(T::Float[nx, ny], κ::Float = 0.2, steps::Int32 = 100)
    for it in 1:steps
        T[2:end-1, 2:end-1] .+= κ .* (δˣₐ(δˣ(T)) .+ δʸₐ(δʸ(T)))
        ${watch}
    end
    return T
end`;

const PRINTS = {
  "the step and a cell": 'it % 100 == 0 && println("step $it: ", T[nx ÷ 2, ny ÷ 2])',
  "the maximum": 'it % 100 == 0 && println("step $it: ", maximum(T))',
};

const STEPS: Readonly<Record<string, number>> = { cpu: 100, gpu: 200, native: 2000 };

async function printingRows(on: string): Promise<void> {
  const gpu = on === "gpu" ? await openGpu() : undefined;
  const runnerFor = async (watch: string): Promise<Runner<Promise<Output[]>>> => {
    const { built, chosen } = buildOneKernel({ text: heat(watch), options: { path: "heat.stc" }, form: "watched" });
    const signature = signatureOf(chosen.kernel);
    if (gpu) return deviceRunner(gpu.device, gpuProgram(built, targetOf(gpu.device)));
    if (on === "cpu") return awaitedReferenceRunner(referenceCode(chosen, built.schedule), signature);
    const program = await buildProgram(nativeProgram(built));
    return (args, options) => runProgram([program], signature, args, options);
  };
  const args = new Map(Object.entries({ T: noise(1024), steps: STEPS[on] }));
  const runners = await Promise.all(["", ...Object.values(PRINTS)].map(runnerFor));
  const runs = runners.map((run) => () => run(args, { onPrint: () => {} }));
  for (const run of runs) expectSameBits("heat", (await run())[0].data, (await runs[0]())[0].data);
  const [plain, ...times] = await medians(runs, 15, false);
  console.log(`\nHeat 1024², ${STEPS[on]} steps, on ${gpu?.name ?? on}`);
  Object.keys(PRINTS).forEach((what, k) =>
    report(`printing ${what} every 100 / not`, `${ms(times[k])} and ${ms(plain)}`, times[k] / plain, 1.02),
  );
  gpu?.device.destroy();
}

/** Python's `wait4` gives the processor seconds of a command and its children, and the peak memory of the largest. */
const USAGE = `import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status != 0)`;

function usage(cwd: string, words: readonly string[]): { seconds: number; mebibytes: number } {
  const env = environmentFor(DAWN_STACKS[1]);
  const printed = execFileSync(RIVALS_PYTHON, ["-c", USAGE, ...words], { cwd, env, encoding: "utf8", stdio: "pipe" });
  const [seconds, mebibytes] = printed.split(" ").map(Number);
  return { seconds, mebibytes };
}

const running = (line: string): string[] => [process.execPath, resolve("bin/stencilc.js"), "run", ...line.split(" ")];

const python = (code: string): string[] => [RIVALS_PYTHON, "-c", `import numpy as np; ${code}`];

function snapshotRows(folder: string): void {
  console.log("\nPeak memory of `run`, saving heat at 512² in every step");
  writeFileSync(join(folder, "heat.stc"), heat("@save T"));
  usage(folder, python("np.save('T.npy', np.ones((512, 512), 'f'))"));
  for (const on of Object.keys(STEPS)) {
    const [, few, many] = [1, 300, 3000].map(
      (steps) => usage(folder, running(`heat.stc T=T.npy steps=${steps} --on ${on} -o out`)).mebibytes,
    );
    report(`3,000 snapshots / 300, on ${on}`, `${many.toFixed(0)} and ${few.toFixed(0)} MiB`, many / few, 1.1);
  }
  rmSync(join(folder, "out"), { recursive: true });
}

function loadingRows(folder: string): void {
  console.log("\nProcessor time to sum a .npy file of 1 GiB, over numpy.load and sum");
  writeFileSync(join(folder, "sum.stc"), "@kernel total(A::Float[nx, ny]) = sum(A)");
  for (const order of ["F", "C"]) {
    usage(folder, python(`np.save('A.npy', np.full((16384, 16384), 0.1, 'f', '${order}')); import os; os.sync()`));
    const commands = [running("sum.stc A=A.npy"), python("np.load('A.npy').sum()")];
    const rounds = Array.from({ length: 9 }, () => commands.map((words) => usage(folder, words).seconds));
    const [ours, numpy] = commands.map((_, k) => rounds.map((round) => round[k]).sort((a, b) => a - b)[4]);
    report(`in ${order} order`, `${ours.toFixed(2)} s and ${numpy.toFixed(2)} s`, ours / numpy, 3);
  }
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : ["cpu", "native", "stacks", "snapshots", "loading"];
const folder = mkdtempSync(join(tmpdir(), "stencilc-bench-"));
try {
  for (const group of chosen) {
    if (group in STEPS) await printingRows(group);
    else if (group === "snapshots") snapshotRows(folder);
    else if (group === "loading") loadingRows(folder);
    else
      for (const stack of DAWN_STACKS)
        spawnSync(process.execPath, ["scripts/run.js", "bench/long-runs.ts", "gpu"], {
          stdio: "inherit",
          env: environmentFor(stack),
        });
  }
} finally {
  rmSync(folder, { recursive: true });
}
