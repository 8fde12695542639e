/** Wires the page together: an edit is compiled, and what compiles is run. */
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import type { Progress } from "../../src/runtime/host/arguments.js";
import type { Arithmetic, KernelSpec } from "../../src/runtime/host/manifest.js";
import type { Checked, Source } from "../protocol.js";
import { callOf, type Settings } from "./call.js";
import { CodePane } from "./code-pane.js";
import type { Side } from "./compare.js";
import { Controls } from "./controls.js";
import { byId, choice, element } from "./dom.js";
import { draftOf, keepDraft } from "./drafts.js";
import { EXAMPLES } from "./examples.js";
import { newWorkers } from "./remote.js";
import { showReport } from "./report.js";
import { Results } from "./results.js";
import { Session } from "./session.js";

/** How long typing must pause before the source is compiled. */
const PAUSE_MS = 250;

let example = EXAMPLES[0];
let settings: Settings = {};
const defaults = new Map<string, string>();
let arithmetic: Arithmetic = "auto";
let compiled: (Checked & { readonly source: Source }) | undefined;
let compiling = new AbortController();

const examples = byId<"select">("examples");
const kernels = byId<"select">("kernels");
const workers = newWorkers();
const adapter = workers.gpu.ask("adapter", undefined).catch(() => undefined);
const hasGpu = adapter.then((name) => name !== undefined);
const results = new Results();
const code = new CodePane(workers.compiler, () => {
  keepDraft(example, code.editor.text);
  void compile(PAUSE_MS);
});
const controls = new Controls((name, text) => {
  settings = { ...settings, [name]: text };
  run();
});
const session = new Session(workers, hasGpu, {
  activity: showActivity,
  playback: showPlayback,
  results(comparison, awaitsGpu, source) {
    if (byId("problems").querySelector(".error")) code.showProblems(compiled?.warnings ?? []);
    results.show(comparison, awaitsGpu, source.arithmetic);
  },
  failure(diagnostics) {
    code.showProblems([...diagnostics, ...(compiled?.warnings ?? [])]);
    results.markStale("The run failed", diagnostics[0].message.replaceAll("`", ""));
  },
});

function showActivity(side?: Side, progress?: Progress): void {
  const count = (n: number): string => n.toLocaleString("en");
  const total = progress?.steps === undefined ? "" : ` of ${count(progress.steps)}`;
  const step = progress ? `, step ${count(progress.step)}${total}` : "";
  byId("activity").hidden = !side;
  if (side) byId("activity-text").textContent = `Running on the ${side.toUpperCase()}${step}`;
  byId("results").ariaBusy = String(side !== undefined);
}

function showPlayback(playing: boolean, frame?: number): void {
  byId("playback").hidden = frame === undefined && !playing;
  byId("results").classList.toggle("playing", playing);
  if (byId("play").textContent !== (playing ? "Pause" : "Play")) byId("play").textContent = playing ? "Pause" : "Play";
  byId("frame").textContent = `call ${frame ?? 1}`;
  byId<"button">("rewind").disabled = (frame ?? 1) === 1;
}

/** A default that is edited in the source wins over its control. */
function followDefaults(spec: KernelSpec): void {
  for (const { kind, name, text } of callOf(spec, {}).fields) {
    if (kind !== "scalar") continue;
    if ((defaults.get(name) ?? text) !== text)
      settings = Object.fromEntries(Object.entries(settings).filter(([other]) => other !== name));
    defaults.set(name, text);
  }
}

function run(isNewSource: boolean = false): void {
  if (!compiled) return;
  const spec = compiled.kernels[kernels.selectedIndex];
  followDefaults(spec);
  const call = callOf(spec, settings);
  controls.show(example.name, call.fields);
  byId("again").hidden = true;
  if (isNewSource || results.isStale) results.markStale("Running", `${spec.name}, in ${compiled.source.path}`);
  session.run({ source: compiled.source, kernel: spec.name, call });
}

async function compile(pauseMs: number = 0): Promise<void> {
  compiling.abort();
  const { signal } = (compiling = new AbortController());
  const source = { path: `${example.name}.stc`, text: code.editor.text, arithmetic };
  byId("revert").hidden = source.text === example.text;
  byId("code").ariaBusy = "true";
  await new Promise((resolve) => setTimeout(resolve, pauseMs));
  try {
    const checking = workers.compiler.ask("check", source, { signal });
    if (!signal.aborted) code.setSource(source, signal);
    compiled = { source, ...(await checking) };
    const names = compiled.kernels.map(({ name }) => name);
    const chosen = kernels.value;
    kernels.replaceChildren(...names.map((name) => element("option", { selected: name === chosen }, name)));
    kernels.hidden = names.length === 1;
    code.showProblems(compiled.warnings);
    run(true);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof CompileError)) throw error;
    compiled = undefined;
    session.clear();
    code.showProblems(error.diagnostics);
    results.markStale("The source has an error", "Nothing runs until it compiles.");
  }
  byId("code").ariaBusy = "false";
}

/** The address names the example, so that it can be linked to. */
function openExample(): void {
  example = EXAMPLES.find(({ name }) => `#${name}` === location.hash) ?? EXAMPLES[0];
  settings = example.settings;
  results.preferred = example.output;
  examples.value = example.name;
  compiled = undefined;
  defaults.clear();
  session.clear();
  results.markStale("Compiling", `${example.name}.stc`);
  code.editor.open(draftOf(example));
  byId("file").textContent = `${example.name}.stc`;
  void compile();
}

examples.append(...EXAMPLES.map(({ name, title }) => element("option", { value: name }, title)));
examples.onchange = () => (location.hash = examples.value);
onhashchange = openExample;
kernels.onchange = byId("again").onclick = () => run();
choice(byId("arithmetic"), (value) => {
  arithmetic = value as Arithmetic;
  void compile();
});
byId("revert").onclick = () => code.editor.replace(example.text);
byId("play").onclick = () => session.togglePlay();
byId("rewind").onclick = () => session.rewind();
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
void adapter.then((name) => (byId("adapter").textContent = name ? `GPU: ${name}` : "No WebGPU"));
openExample();
