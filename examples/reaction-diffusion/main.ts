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

function showError({ message }: Pick<Error, "message">): void {
  Object.assign($("#error"), { textContent: message, hidden: false });
  form.inert = true;
}

/** Keeps the numbers beside the sliders, and the buttons of the patterns, in step with the sliders. */
function connectRates(): void {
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
    };
  }
  form.oninput = show;
  show();
}

/** Each move of a pressed pointer becomes a stroke, in cells that count from 1 with y upward. */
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
    canvas.setPointerCapture(event.pointerId);
    extend(event);
  };
  canvas.onpointermove = (event) => pressed.has(event.pointerId) && extend(event);
  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pressed.delete(pointerId);
}

async function main(): Promise<void> {
  const size = setting("size", 256, 16, 2048);
  const lastFrame = setting("frames", Infinity, 0, 1e9);
  input("steps").valueAsNumber = setting("steps", 16, 1, 48);
  connectRates();

  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("This page needs WebGPU, which this browser does not offer.");
  const device = await adapter.requestDevice();
  void device.lost.then(({ message }) => showError({ message: `The GPU was lost; reload the page. ${message}` }));
  const simulation = await Simulation.start(device, size);
  const draw = viewOn(canvas, device, size);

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

  async function showStatus(): Promise<void> {
    const shown = ++version;
    $("#frame").textContent = `Frame ${frame.toLocaleString("en")}`;
    if (paused !== ($("#pause").textContent === "Resume")) $("#pause").textContent = paused ? "Resume" : "Pause";
    $("#hash").textContent = "";
    const hash = paused ? await simulation.hash() : "";
    if (shown === version) $("#hash").textContent = hash;
  }

  function onFrame(): void {
    if (!paused || edits.length > 0) {
      const encoder = device.createCommandEncoder();
      for (const edit of edits.splice(0)) edit(encoder);
      if (!paused) {
        const [feed, kill, steps] = [input("feed"), input("kill"), input("steps")];
        simulation.react(encoder, { feed: feed.valueAsNumber, kill: kill.valueAsNumber, steps: steps.valueAsNumber });
        paused = ++frame === lastFrame;
      }
      draw(encoder, simulation.state.V.buffer);
      simulation.submit(encoder);
      showStatus().catch(showError);
    }
    requestAnimationFrame(onFrame);
  }

  listenToPointers(size, (stroke) => edits.push((encoder) => simulation.paint(encoder, stroke)));
  $("#pause").onclick = () => {
    paused = !paused;
    showStatus().catch(showError);
  };
  $("#sow").onclick = resow;
  $("#clear").onclick = () => sow(0);
  resow();
  onFrame();
}

main().catch(showError);
