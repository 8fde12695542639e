/** A control for each size and parameter. */
import { isFloatType } from "../../src/runtime/numerics/formats.js";
import type { Call, Field } from "./call.js";
import { symbolEnding } from "./completion.js";
import { byId, element } from "./dom.js";

interface Control {
  readonly row: HTMLElement;
  show(field: Field): void;
}

type OnChange = (name: string, text: string) => void;

/** A slider's ends and step: from zero to twice the value that it starts at, in round steps. */
function rangeAround(value: number, { type }: Field): { min: string; max: string; step: string } {
  const reach = Number.isFinite(value) && value !== 0 ? 2 * Math.abs(value) : 1;
  const fine = Number(`1e${Math.floor(Math.log10(reach)) - 2}`);
  const [end, step] = isFloatType(type) ? [reach, fine] : [Math.max(10, reach), 1];
  return { min: String(value < 0 ? -end : 0), max: String(value < 0 ? 0 : end), step: String(step) };
}

/** Tab after a backslash name gives its symbol, as in the editor. */
function completeSymbol(box: HTMLInputElement, event: KeyboardEvent): void {
  const end = box.selectionEnd ?? 0;
  const found = event.key === "Tab" && !event.shiftKey && symbolEnding(box.value.slice(0, end));
  if (!found || !found.symbol) return;
  event.preventDefault();
  box.setRangeText(found.symbol, end - found.typed.length, end, "end");
  box.dispatchEvent(new Event("input"));
}

function controlFor(field: Field, onChange: OnChange): Control {
  const { kind, name, type } = field;
  const id = `parameter-${name}`;
  const label = element("label", { htmlFor: id, title: type }, name);
  const row = (...parts: HTMLElement[]): HTMLElement =>
    element("div", { className: `control ${kind}` }, label, ...parts);
  if (kind === "scalar" && type === "Bool") {
    const box = element("input", { id, type: "checkbox", oninput: () => onChange(name, String(box.checked)) });
    return { row: row(box), show: ({ text }) => (box.checked = text === "true") };
  }
  const box = element("input", { id, type: "text", spellcheck: false, autocomplete: "off", autocapitalize: "off" });
  box.oninput = () => onChange(name, box.value);
  box.onkeydown = (event) => completeSymbol(box, event);
  const slider = element("input", { type: "range", ariaLabel: `${name}, as a slider`, min: "0", max: "0" });
  slider.oninput = () => onChange(name, slider.value);
  const show = ({ text, problem }: Field): void => {
    if (box.value !== text) box.value = text;
    box.ariaInvalid = String(problem !== undefined);
    if (kind !== "scalar" || problem) return;
    const value = Number(text);
    if (slider.min === slider.max || value < Number(slider.min) || value > Number(slider.max))
      Object.assign(slider, rangeAround(value, field));
    slider.value = text;
  };
  return { row: kind === "scalar" ? row(slider, box) : row(box), show };
}

export class Controls {
  private readonly onChange: OnChange;
  private controls: Control[] = [];
  private key = "";

  constructor(onChange: OnChange) {
    this.onChange = onChange;
  }

  /** Takes away the controls of a program that is no longer open. */
  clear(): void {
    this.key = "";
    for (const id of ["scalars", "sizes", "arrays"]) byId(id).replaceChildren();
    byId("parameters").hidden = true;
  }

  /** Elements are kept while the parameters are the same, so that the one in use keeps the focus. */
  show({ fields, carried }: Call): void {
    const key = JSON.stringify(fields.map(({ kind, name, type }) => [kind, name, type]));
    byId("carried").textContent = carried.join(", ");
    byId("play-help").hidden = carried.length === 0;
    if (key !== this.key) {
      this.key = key;
      this.controls = fields.map((field) => controlFor(field, this.onChange));
      const rows = (kind: Field["kind"]): HTMLElement[] =>
        this.controls.filter((_, k) => fields[k].kind === kind).map(({ row }) => row);
      byId("scalars").replaceChildren(...rows("scalar"));
      byId("sizes").replaceChildren(...rows("size"));
      byId("arrays").replaceChildren(...rows("array"));
      const longest = Math.max(...fields.map(({ name }) => name.length));
      byId("parameters").style.setProperty("--longest", `${Math.min(longest, 12) + 0.5}ch`);
      byId("formula-help").hidden = rows("array").length === 0;
      byId("parameters").hidden = fields.length === 0;
    }
    fields.forEach((field, k) => this.controls[k].show(field));
  }
}
