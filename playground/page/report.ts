/** "Test this GPU": the self-test and every example on the visitor's device, as text to copy. */
import packageText from "../../package.json?raw";
import { selfTestLines } from "../../src/tools/self-test-report.js";
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import { callOf } from "./call.js";
import { arraysFor, compare, differenceOf } from "./compare.js";
import { byId, copyFrom } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { newWorkers, type Workers } from "./remote.js";
import type { Work } from "./work.js";

/** Whether each kernel of an example has the same bits on both, and its line of the report. */
async function tryExample(workers: Workers, example: Work, signal: AbortSignal): Promise<[boolean, string]> {
  const source = { path: `${example.name}.stc`, text: example.source, arithmetic: "auto" } as const;
  try {
    const lines: string[] = [];
    const { kernels } = await workers.compiler.ask("check", source, { signal });
    for (const spec of kernels) {
      const call = callOf(spec, example.parameters);
      const trial = { source, kernel: spec.name, call, arrays: await arraysFor(workers, call, signal), hasGpu: true };
      const { cpu, gpu = cpu } = await compare(workers, trial, { signal });
      const hashes = [cpu, gpu].map(({ outputs }) => outputs[0].sha256.slice(0, 8)).join("  ");
      const difference = differenceOf(cpu, gpu);
      if (difference) return [false, `${hashes}  DIFFERENT in ${spec.name}: ${difference}`];
      lines.push(`${hashes}  same bits`);
    }
    return [true, lines[0]];
  } catch (error) {
    if (error instanceof CompileError) return [false, `FAILED: ${error.message}`];
    throw error;
  }
}

async function* reportLines(workers: Workers, signal: AbortSignal): AsyncGenerator<string> {
  yield `stencilc ${(JSON.parse(packageText) as { version: string }).version}`;
  yield `browser: ${navigator.userAgent}`;
  const adapter = await workers.gpu.ask("adapter", undefined, { signal });
  if (adapter === undefined) return yield "This browser offers no WebGPU, so there is no GPU to test.";
  yield `adapter: ${adapter}\n`;
  const tested = await workers.gpu.ask("selfTest", undefined, { signal });
  yield* selfTestLines(tested);
  if (tested.failures.length > 0) return;
  yield `\n${"example".padEnd(19)}CPU       GPU       all outputs`;
  let same = 0;
  for (const [done, { work }] of EXAMPLES.entries()) {
    byId("report-progress").textContent = `Example ${done + 1} of ${EXAMPLES.length}`;
    try {
      const [ok, line] = await tryExample(workers, work, signal);
      same += Number(ok);
      yield work.name.padEnd(19) + line;
    } catch (error) {
      yield `\n${done} of ${EXAMPLES.length} examples were tried, and ${same} had the same bits.`;
      throw error;
    }
  }
  yield `\n${same} of ${EXAMPLES.length} examples have the same bits on this GPU as on the CPU.`;
}

/** Opens the dialog and fills it. Resolves when it is closed. */
export async function showReport(): Promise<void> {
  const dialog = byId<"dialog">("report");
  const text = byId<"pre">("report-text");
  const stop = byId<"button">("report-stop");
  const copy = byId<"button">("report-copy");
  const controller = new AbortController();
  const workers = newWorkers();
  const closed = new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  void closed.then(() => controller.abort());
  stop.onclick = () => controller.abort();
  copy.onclick = () => copyFrom(text, copy);
  // What was copied is no longer the whole report once a line is added.
  const append = (line: string): void => {
    text.append(`${line}\n`);
    text.scrollTop = text.scrollHeight;
    copy.textContent = "Copy";
  };
  text.textContent = "";
  byId("report-progress").textContent = "Testing arithmetic";
  dialog.ariaBusy = "true";
  dialog.showModal();
  try {
    for await (const line of reportLines(workers, controller.signal)) append(line);
  } catch (error) {
    append(controller.signal.aborted ? "Stopped before the end." : `FAILED: ${(error as Error).message}`);
  }
  for (const worker of Object.values(workers)) worker.close();
  dialog.ariaBusy = "false";
  await closed;
}
