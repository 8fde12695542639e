/** The controls and the frame loop. The address may set `size`, `steps` a frame, and the `frames` to pause after. */
import { Simulation, type Stroke } from "./simulation";
import { viewOn } from "./view";

const $ = <Found extends HTMLElement>(selector: string): Found => document.querySelector(selector) as Found;

const [canvas, form] = [$<HTMLCanvasElement>("canvas"), $<HTMLFormElement>("form")];
const input = (name: string): HTMLInputElement => form.elements.namedItem(name) as HTMLInputElement;

function setting(name: string, fallback: number, least: number, most: number): number {
  const text = new URLSearchParams(location.search).get(name);
  if (text === null) return fallback;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new Error(`In the address, ${name} must be a whole number from ${least} to ${most}.`);
}

const hasFailed = (): boolean => !$("#error").hidden;

/** The first error stays on show, since those that follow are its consequences. */
function showError({ message }: Pick<Error, "message">): void {
  if (hasFailed()) return;
  Object.assign($("#error"), { textContent: message, hidden: false });
  $("#error").scrollIntoView({ block: "nearest" });
  form.inert = true;
}

function showFailure({ message }: Pick<Error, "message">): void {
  showError({ message: `The simulation has stopped; reload the page. ${message}` });
}

/** Keeps the numbers beside the sliders, and the buttons of the patterns, in step with the sliders. */
function connectRates(onPattern: () => void): void {
  const rates = ["feed", "kill"];
  const presets = form.querySelectorAll<HTMLButtonElement>("[data-feed]");
  const show = (): void => {
    for (const output of form.querySelectorAll("output")) {
      const { valueAsNumber, step } = input(output.htmlFor.value);
      output.value = valueAsNumber.toFixed(Number(step) < 1 ? 4 : 0);
    }
    for (const it of presets) it.ariaPressed = String(rates.every((name) => it.dataset[name] === input(name).value));
  };
  for (const preset of presets) {
    preset.onclick = () => {
      for (const name of rates) input(name).value = preset.dataset[name] ?? "";
      show();
      onPattern();
    };
  }
  form.oninput = show;
  show();
}

/** Each move with a finger or the main button down becomes a stroke, in cells that count from 1 with y upward. */
function listenToPointers(size: number, onStroke: (stroke: Stroke) => void): void {
  const pressed = new Map<number, readonly [number, number]>();
  const extend = ({ pointerId, offsetX, offsetY, shiftKey }: PointerEvent): void => {
    const x1 = Math.ceil((size * offsetX) / canvas.clientWidth);
    const y1 = Math.ceil(size * (1 - offsetY / canvas.clientHeight));
    const [x0, y0] = pressed.get(pointerId) ?? [x1, y1];
    pressed.set(pointerId, [x1, y1]);
    onStroke({ x0, y0, x1, y1, radius: input("radius").valueAsNumber, wipe: shiftKey !== input("wipe").checked });
  };
  canvas.onpointerdown = (event) => {
    // On a Mac, a click with Control is a right click.
    if (event.button !== 0 || event.ctrlKey) return;
    canvas.setPointerCapture(event.pointerId);
    extend(event);
  };
  canvas.onpointermove = (event) => {
    // Letting go of the main button while another is held gives no `pointerup`.
    if ((event.buttons & 1) === 0) pressed.delete(event.pointerId);
    if (pressed.has(event.pointerId)) extend(event);
  };
  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pressed.delete(pointerId);
}

async function main(): Promise<void> {
  const size = setting("size", 256, 16, 2048);
  const lastFrame = setting("frames", Infinity, 0, 1e9);
  input("steps").valueAsNumber = setting("steps", 16, 1, 48);

  let [frame, seed, paused, version] = [0, 0, lastFrame === 0, 0];
  /** What the visitor has asked for since the last frame. */
  const edits: ((encoder: GPUCommandEncoder) => void)[] = [];
  const sow = (drops: number): void => {
    edits.push((encoder) => {
      simulation.sow(encoder, drops, ++seed);
      frame = 0;
    });
  };
  const resow = (): void => sow(Math.ceil(size / 12));
  // A grown pattern has used up most of U, and starves under another one's rates. So each starts from new drops.
  connectRates(resow);

  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("This page needs WebGPU, which this browser does not offer.");
  const device = await adapter.requestDevice();
  void device.lost.then(({ message }) => showError({ message: `The GPU was lost; reload the page. ${message}` }));
  device.addEventListener("uncapturederror", ({ error }) => showFailure(error));
  const simulation = await Simulation.start(device, size);
  const draw = viewOn(canvas, device, size);

  async function showStatus(): Promise<void> {
    const shown = ++version;
    $("#frame").textContent = `Frame ${frame.toLocaleString("en")}`;
    if (paused !== ($("#pause").textContent === "Resume")) $("#pause").textContent = paused ? "Resume" : "Pause";
    $("#hash").textContent = "";
    const hash = paused ? await simulation.hash() : "";
    if (shown === version) $("#hash").textContent = hash;
  }

  function advance(): void {
    const encoder = device.createCommandEncoder();
    for (const edit of edits.splice(0)) edit(encoder);
    if (!paused) {
      const [feed, kill, steps] = [input("feed"), input("kill"), input("steps")];
      simulation.react(encoder, { feed: feed.valueAsNumber, kill: kill.valueAsNumber, steps: steps.valueAsNumber });
      paused = ++frame === lastFrame;
    }
    draw(encoder, simulation.state.V.buffer);
    simulation.submit(encoder);
    showStatus().catch(showFailure);
  }

  function onFrame(): void {
    if (hasFailed()) return;
    try {
      if (!paused || edits.length > 0) advance();
      requestAnimationFrame(onFrame);
    } catch (error) {
      showFailure(error as Error);
    }
  }

  listenToPointers(size, (stroke) => edits.push((encoder) => simulation.paint(encoder, stroke)));
  $("#pause").onclick = () => {
    paused = !paused;
    showStatus().catch(showFailure);
  };
  $("#sow").onclick = resow;
  $("#clear").onclick = () => sow(0);
  resow();
  onFrame();
}

main().catch(showError);
