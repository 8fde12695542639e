/** Wires the page together: an edit is compiled, and what compiles is run. */
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import type { Progress } from "../../src/runtime/host/arguments.js";
import type { KernelSpec } from "../../src/runtime/host/manifest.js";
import type { Checked, Source } from "../protocol.js";
import { callOf, defaultsOf, withoutOverruled, type Settings } from "./call.js";
import { CodePane } from "./code-pane.js";
import type { Side } from "./compare.js";
import { Controls } from "./controls.js";
import { Desk } from "./desk.js";
import { byId, choice, element, showNotice } from "./dom.js";
import { startDrafts } from "./drafts.js";
import { newWorkers, WorkerError } from "./remote.js";
import { showReport } from "./report.js";
import { Results } from "./results.js";
import { Session } from "./session.js";
import { listenForFiles, showSharing } from "./sharing.js";
import { isSameWork, type Mode, type Work } from "./work.js";

/** How long typing must pause before the source is compiled. */
const PAUSE_MS = 250;

let compiled: (Checked & { readonly source: Source }) | undefined;
/** The compilation that is under way. Until it ends, all that is on show belongs to an older source. */
let compiling: Promise<void> | undefined;
let lastCompilation = new AbortController();
let adapter: Promise<string | undefined> | undefined;

const kernels = byId<"select">("kernels");
const workers = newWorkers();
const results = new Results();
const desk = new Desk(showWork);
const code = new CodePane(workers.compiler, () => {
  desk.change({ source: code.editor.text });
  compile(PAUSE_MS);
});
const controls = new Controls((name, text) => {
  desk.change({ parameters: { ...desk.work.parameters, [name]: text } });
  run();
});
const markMode = choice(byId("arithmetic"), (value) => {
  desk.change({ mode: value === "relaxed" ? "relaxed" : "exact" });
  compile();
});
const session = new Session(workers, hasGpu, {
  activity: showActivity,
  playback: showPlayback,
  results(comparison, awaitsGpu, source, isLatest) {
    if (byId("problems").querySelector(".error")) code.showProblems(compiled?.warnings ?? []);
    byId("again").hidden = true;
    results.show(comparison, awaitsGpu, source.arithmetic, isLatest && !compiling);
  },
  failure(error) {
    if (compiling) return;
    if (error instanceof WorkerError) return showBroken(error);
    code.showProblems([...error.diagnostics, ...(compiled?.warnings ?? [])]);
    results.markStale("The run failed", error.message.replaceAll("`", ""));
  },
});

/** A browser that refuses a device has no GPU. A worker that fails says nothing of that, and is asked again. */
async function hasGpu(): Promise<boolean> {
  const name = await (adapter ??= workers.gpu.ask("adapter", undefined).catch((error: unknown) => {
    if (error instanceof CompileError) return undefined;
    adapter = undefined;
    throw error;
  }));
  byId("adapter").textContent = name ? `GPU: ${name}` : "No WebGPU";
  return name !== undefined;
}

function showBroken({ message }: WorkerError): void {
  code.showProblems([]);
  results.markStale("The playground cannot run", `${message} This is not an error in your source.`, "broken");
  byId("again").hidden = false;
}

function showActivity(side?: Side, progress?: Progress): void {
  const count = (n: number): string => n.toLocaleString("en");
  const total = progress?.steps === undefined ? "" : ` of ${count(progress.steps)}`;
  const name = side?.toUpperCase();
  const doing = byId("results").classList.contains("playing") ? "Playing" : `Running on the ${name}`;
  byId("activity").hidden = !side;
  if (side) byId("activity-text").textContent = progress ? `${name}, step ${count(progress.step)}${total}` : doing;
  byId("results").ariaBusy = String(side !== undefined);
}

function showPlayback(playing: boolean, frame?: number): void {
  byId("playback").hidden = frame === undefined && !playing;
  byId("results").classList.toggle("playing", playing);
  if (byId("play").textContent !== (playing ? "Pause" : "Play")) byId("play").textContent = playing ? "Pause" : "Play";
  byId("frame").textContent = `call ${frame ?? 1}`;
  byId<"button">("rewind").disabled = (frame ?? 1) === 1;
}

function sourceOf({ name, source, mode }: Work): Source {
  return { path: `${name}.stc`, text: source, arithmetic: arithmeticOf(mode) };
}

function arithmeticOf(mode: Mode): Source["arithmetic"] {
  return mode === "relaxed" ? "relaxed" : "auto";
}

function chosenKernel({ kernels }: Checked, { kernel }: Work): KernelSpec {
  return kernels.find(({ name }) => name === kernel) ?? kernels[0];
}

/** Says that the results are out of date from now on, before anything slow starts. */
function markWaiting(title: string, detail: string): void {
  results.markStale(title, detail);
  byId("again").hidden = true;
  byId("revert").hidden = isSameWork(desk.work, desk.origin);
}

function run(): void {
  byId("revert").hidden = isSameWork(desk.work, desk.origin);
  if (!compiled || compiling) return;
  const spec = chosenKernel(compiled, desk.work);
  const defaults = defaultsOf(spec);
  const parameters = withoutOverruled(desk.work.parameters, desk.defaults ?? {}, defaults);
  desk.change({ parameters }, { ...desk.defaults, ...defaults });
  const call = callOf(spec, parameters);
  controls.show(call);
  markWaiting("Running", `${spec.name}, in ${compiled.source.path}`);
  session.run({ source: compiled.source, kernel: spec.name, call });
}

/** The defaults that the parameters were set against, for a source that was edited before it ever compiled. */
async function originalDefaults(signal: AbortSignal): Promise<Settings> {
  const { origin, work } = desk;
  try {
    return defaultsOf(chosenKernel(await workers.compiler.ask("check", sourceOf(origin), { signal }), work));
  } catch (error) {
    if (error instanceof CompileError) return {};
    throw error;
  }
}

async function compileAndRun(pauseMs: number, signal: AbortSignal): Promise<void> {
  const source = sourceOf(desk.work);
  await new Promise((resolve) => setTimeout(resolve, pauseMs));
  try {
    if (!desk.defaults && source.text !== desk.origin.source) desk.defaults = await originalDefaults(signal);
    const checking = workers.compiler.ask("check", source, { signal });
    if (!signal.aborted) code.setSource(source, signal);
    compiled = { source, ...(await checking) };
    const chosen = chosenKernel(compiled, desk.work);
    kernels.replaceChildren(...compiled.kernels.map((it) => element("option", { selected: it === chosen }, it.name)));
    kernels.hidden = compiled.kernels.length === 1;
    code.showProblems(compiled.warnings);
  } catch (error) {
    if (signal.aborted) return;
    compiled = undefined;
    session.clear();
    if (error instanceof WorkerError) showBroken(error);
    else if (error instanceof CompileError) {
      code.showProblems(error.diagnostics);
      results.markStale("The source has an error", "Nothing runs until it compiles.");
    } else throw error;
  }
  compiling = undefined;
  byId("code").ariaBusy = "false";
  run();
}

function compile(pauseMs: number = 0): void {
  lastCompilation.abort();
  lastCompilation = new AbortController();
  byId("code").ariaBusy = "true";
  markWaiting("Compiling", `${desk.work.name}.stc`);
  compiling = compileAndRun(pauseMs, lastCompilation.signal);
}

/** Starts on the work that was opened, with nothing left of the last one. */
function showWork(): void {
  const { name, source, mode } = desk.work;
  compiled = undefined;
  session.clear();
  controls.clear();
  results.clear();
  results.preferred = desk.origin.output;
  kernels.hidden = true;
  markMode(arithmeticOf(mode));
  code.editor.open(source);
  code.showProblems([]);
  byId("file").textContent = `${name}.stc`;
  compile();
}

/** Every control's text goes in, so that nothing depends on what another release would start it at. */
async function workToShare(): Promise<Work> {
  while (compiling) await compiling;
  const work = { ...desk.work, output: results.preferred };
  if (!compiled) return work;
  const spec = chosenKernel(compiled, work);
  const textsOf = (kernel: KernelSpec): string[][] =>
    callOf(kernel, work.parameters).fields.map(({ name, text }) => [name, text]);
  // What was set for the file's other kernels goes too, and what no kernel takes any more does not.
  const others = compiled.kernels.flatMap(textsOf).filter(([name]) => Object.hasOwn(work.parameters, name));
  return { ...work, kernel: spec.name, parameters: Object.fromEntries([...others, ...textsOf(spec)]) };
}

kernels.onchange = () => {
  desk.change({ kernel: kernels.selectedIndex === 0 && !desk.origin.kernel ? undefined : kernels.value });
  run();
};
byId("again").onclick = () => (compiled ? run() : compile());
byId("revert").onclick = () => {
  desk.revert();
  session.clear();
  markMode(arithmeticOf(desk.work.mode));
  code.editor.replace(desk.work.source);
  compile();
};
byId("play").onclick = () => session.togglePlay();
byId("rewind").onclick = () => {
  markWaiting("Running", "The first call");
  session.rewind();
};
byId("stop").onclick = () => {
  session.stop();
  results.markStale("Stopped", "An edit or a change of parameters starts a new run.");
  byId("again").hidden = false;
};
byId("test").onclick = async () => {
  session.stop();
  await showReport();
  run();
};
byId("share").onclick = async () => showSharing(await workToShare());
byId("notice-close").onclick = () => showNotice();
listenForFiles((file) => void desk.openFile(file));
startDrafts();
// The GPU's worker starts while the first source compiles. If it fails, the first run asks again and reports that.
hasGpu().catch(() => undefined);
void desk.openAddress();
