/** The picture, the table of hashes and the verdict. */
import { valuesOf } from "../../src/runtime/numerics/formats.js";
import type { Arithmetic } from "../../src/runtime/host/manifest.js";
import type { HashedOutput, Outcome } from "../protocol.js";
import { showScalar } from "./call.js";
import { differenceOf, gapBetween, type Comparison } from "./compare.js";
import { byId, choice, element } from "./dom.js";
import { drawPicture, offsetAt, pointOf, sliceCount, type Drawable, type Point } from "./picture.js";

function duration({ milliseconds }: Outcome): string {
  return milliseconds < 1000 ? `${Math.max(1, Math.round(milliseconds))} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

function isDrawable({ shape, data }: HashedOutput): boolean {
  return shape.length > 0 && data.length > 0;
}

/** Indices that count from 1, as the language has them. */
function indicesOf(offset: number, shape: readonly number[]): number[] {
  let rest = offset;
  return shape.map((size) => {
    const index = rest % size;
    rest = Math.floor(rest / size);
    return index + 1;
  });
}

export class Results {
  /** The output to draw, where the kernel has one of this name. */
  preferred?: string;
  private shown?: Comparison;
  private showsGap = false;
  private drawn?: Drawable & { readonly output: HashedOutput; readonly isGap: boolean };
  private readonly slice = byId<"input">("slice");
  private rowsKey = "";
  /** Where the mouse is, or the last tap was. */
  private point?: Point;

  constructor() {
    choice(byId("view"), (value) => {
      this.showsGap = value === "gap";
      const { cpu, gpu } = this.shown ?? {};
      const differing = gpu?.outputs.filter((it, k) => isDrawable(it) && it.sha256 !== cpu?.outputs[k].sha256) ?? [];
      if (this.showsGap && !differing.some(({ name }) => name === this.drawn?.output.name))
        this.preferred = differing.at(0)?.name ?? this.preferred;
      this.draw();
    });
    this.slice.oninput = () => this.draw();
    const picture = byId("picture");
    picture.onpointermove = picture.onpointerdown = (event) => this.pointAt(event);
    // A finger leaves as it is lifted, and its reading should stay.
    picture.onpointerleave = ({ pointerType }) => pointerType === "mouse" && this.pointAt();
    picture.onpointercancel = () => this.pointAt();
    new ResizeObserver(() => this.draw()).observe(byId("stage"));
  }

  /** Forgets the results of a program that is no longer open. */
  clear(): void {
    this.shown = this.drawn = this.point = undefined;
    this.rowsKey = "";
    this.slice.max = "0";
    for (const id of ["figure", "view", "slicer"]) byId(id).hidden = true;
    for (const id of ["hashes", "caption", "cpu-time", "gpu-time"]) byId(id).replaceChildren();
  }

  /** Results that are not `isCurrent` are drawn, so that a dragged slider gets pictures, and stay marked as stale. */
  show(comparison: Comparison, awaitsGpu: boolean, arithmetic: Arithmetic, isCurrent: boolean): void {
    this.shown = comparison;
    byId("results").classList.toggle("stale", !isCurrent);
    for (const fading of byId("figure").getAnimations()) fading.currentTime = 0;
    this.tabulate(comparison, awaitsGpu);
    const { cpu, gpu } = comparison;
    const difference = gpu && differenceOf(cpu, gpu);
    // While the GPU is awaited the switch stays as it was, so that nothing jumps under a dragged slider.
    if (!awaitsGpu) byId("view").hidden = difference === undefined;
    this.draw();
    if (!isCurrent) return;
    const relaxed = arithmetic === "relaxed";
    if (awaitsGpu) this.verdict("waiting", "Waiting for the GPU", "The picture is the CPU's.");
    else if (!gpu) this.verdict("cpu", "CPU only", "This browser offers no WebGPU, so kernels run on the CPU alone.");
    else if (difference && relaxed) this.verdict("different", "Different bits", difference);
    else if (difference) this.verdict("wrong", "Different bits", `${difference} That is a bug in stencilc.`);
    else if (relaxed)
      this.verdict("same", "Same bits, by luck", "Plain WGSL rounds alike here. In other programs it does not.");
    else this.verdict("same", "Same bits", "CPU and GPU agree on every output.");
  }

  /** Says why what is on show no longer belongs to the source and the parameters. */
  markStale(title: string, detail: string, kind: "stale" | "broken" = "stale"): void {
    byId("results").classList.add("stale");
    this.verdict(kind, title, detail);
    this.probe();
  }

  private verdict(kind: string, title: string, detail: string): void {
    const verdict = byId("verdict");
    if (verdict.dataset.kind === kind && verdict.textContent === title + detail) return;
    verdict.dataset.kind = kind;
    verdict.replaceChildren(element("strong", {}, title), element("span", {}, detail));
  }

  /** Rows are kept while the outputs' names are, so that they can be clicked during an animation. */
  private tabulate({ cpu, gpu }: Comparison, awaitsGpu: boolean): void {
    const body = byId<"tbody">("hashes");
    const key = JSON.stringify(cpu.outputs.map((output) => [output.name, isDrawable(output)]));
    if (key !== this.rowsKey) body.replaceChildren(...cpu.outputs.map((output) => this.rowFor(output)));
    this.rowsKey = key;
    cpu.outputs.forEach(({ type, shape, data, sha256 }, k) => {
      const [about, ...hashes] = body.rows[k].querySelectorAll<HTMLElement>("small, code");
      const theirs = gpu?.outputs[k].sha256;
      about.textContent = shape.length > 0 ? shape.join("×") : `= ${showScalar(type, valuesOf(data)[0])}`;
      about.title = type;
      [sha256, theirs ?? (awaitsGpu ? "…" : "none")].forEach((text, side) => {
        Object.assign(hashes[side], { textContent: text, title: text });
      });
      body.rows[k].className = theirs === undefined ? "" : theirs === sha256 ? "same" : "different";
    });
    byId("cpu-time").textContent = duration(cpu);
    byId("gpu-time").textContent = gpu ? duration(gpu) : "";
  }

  private rowFor(output: HashedOutput): HTMLElement {
    const onclick = (): void => {
      this.preferred = output.name;
      this.draw();
    };
    const name = element("button", { value: output.name, disabled: !isDrawable(output), onclick }, output.name);
    const hash = (): HTMLElement => element("td", {}, element("code"));
    return element("tr", {}, element("th", { scope: "row" }, name, element("small")), hash(), hash());
  }

  private draw(): void {
    if (!this.shown) return;
    const { cpu, gpu } = this.shown;
    const drawable = (gpu ?? cpu).outputs.filter(isDrawable);
    const output = drawable.find(({ name }) => name === this.preferred) ?? drawable.at(0);
    byId("figure").hidden = !output;
    byId("caption").textContent = output ? "" : "There is no array to draw.";
    for (const button of byId("hashes").querySelectorAll("button"))
      button.ariaPressed = String(button.value === output?.name);
    const slices = output ? sliceCount(output.shape) : 1;
    byId("slicer").hidden = slices === 1;
    if (!output) {
      this.drawn = undefined;
      return this.probe();
    }
    if (Number(this.slice.max) !== slices - 1) Object.assign(this.slice, { max: slices - 1, value: slices >> 1 });

    const isGap = gpu !== undefined && this.showsGap && !byId("view").hidden;
    const values = gpu && isGap ? gapBetween(cpu.outputs[gpu.outputs.indexOf(output)], output) : valuesOf(output.data);
    this.drawn = { values, shape: output.shape, output, isGap };
    drawPicture(this.drawn, this.slice.valueAsNumber, isGap);
    const later = indicesOf(this.slice.valueAsNumber, output.shape.slice(2));
    const name = later.length > 0 ? `${output.name}[:, :, ${later.join(", ")}]` : output.name;
    byId("caption").replaceChildren(
      element("code", {}, name),
      isGap ? " GPU − CPU" : gpu ? " on the GPU" : " on the CPU",
    );
    this.probe();
  }

  private pointAt(event?: PointerEvent): void {
    this.point = event && pointOf(event);
    byId("figure").classList.toggle("tapped", event?.pointerType !== "mouse");
    this.probe();
  }

  /** Reads the cell at the point again, whenever either changes. */
  private probe(): void {
    const { drawn, point } = this;
    const isReadable = drawn && point && !byId("results").classList.contains("stale");
    byId("marker").hidden = !isReadable;
    byId("probe").textContent = "";
    if (!isReadable) return;
    const { values, shape, output, isGap } = drawn;
    const offset = offsetAt(point, drawn, this.slice.valueAsNumber);
    const value = isGap ? values[offset].toExponential(2) : showScalar(output.type, values[offset]);
    byId("probe").textContent = `[${indicesOf(offset, shape).join(", ")}] = ${value}`;
    byId("marker").style.setProperty("--x", String(point.x));
    byId("marker").style.setProperty("--y", String(point.y));
  }
}
