/** A GPU schedule as text, for `--emit`. */
import type { Node, Scalar } from "../../ir/nodes.js";
import { indented, type PlanPrinter } from "../../plan/print.js";
import { printSchedule, showMargins } from "../print.js";
import { bindsStatus, type Binding, type GpuSchedule, type Shader } from "./form.js";
import type { Phase, Repeat } from "./phases.js";

function repeatLine(out: PlanPrinter, { counter, count }: Repeat): string {
  return `repeat for ${out.show(counter)} < ${out.show(count)}`;
}

function phaseLines(out: PlanPrinter, { fill, loop }: Phase, defined: Set<Node>): string[] {
  if (!loop) return [...out.cell(fill, defined), "barrier"];
  const { count, totals } = loop;
  const assignments = (word: string, values: readonly Scalar[] = []): string[] => [
    ...out.definitions(values, defined),
    ...(totals?.carried.map((variable, k) => `${word} ${out.show(variable)} = ${out.show(values[k])}`) ?? []),
  ];
  const head = [...out.definitions([count], defined), ...assignments("first", totals?.init), repeatLine(out, loop)];
  const stores = out.cell(fill, defined);
  if (!totals) return [...head, ...indented(stores), "barrier"];
  return [...head, ...indented([...stores, "barrier", ...assignments("next", totals.next), "barrier"])];
}

function codeLines(out: PlanPrinter, shader: Shader, defined: Set<Node>): string[] {
  const { stage, fill, march, origin, isActive, drain, phases = [] } = shader;
  const cell = [
    ...out.definitions(origin, defined),
    `start at [${out.list(origin)}]`,
    ...phases.flatMap((phase) => phaseLines(out, phase, defined)),
    ...(drain ? [repeatLine(out, drain), ...indented(out.cell(stage, defined))] : out.cell(stage, defined)),
    ...out.definitions(march?.next ?? [], defined),
    ...(march?.carried.map((variable, k) => `next ${out.show(variable)} = ${out.show(march.next[k])}`) ?? []),
  ];
  return [
    ...(fill ? [...out.cell(fill, defined), "barrier"] : []),
    ...(isActive ? [`return unless ${out.show(isActive)}`] : []),
    ...(march ? [`march along axis ${march.axis + 1} for ${out.show(march.counter)} < ${out.show(march.count)}`] : []),
    ...(march ? indented(cell) : cell),
  ];
}

function firstPassLines(out: PlanPrinter, { firstPass }: Shader): string[] {
  if (!firstPass) return [];
  const bounds = [...firstPass.checked, ...firstPass.quotients];
  const exponents = [...new Set(bounds.map(([, exponent]) => exponent))].sort((a, b) => a - b);
  const checkedAt = (exponent: number): Node[] => bounds.flatMap(([node, own]) => (own === exponent ? node : []));
  return [
    `first pass for ${firstPass.operations.join(", ")}`,
    ...indented(exponents.map((exponent) => `zero or at least 2^${exponent}: ${out.list(checkedAt(exponent))}`)),
  ];
}

function shaderLines(out: PlanPrinter, shader: Shader, defined: Set<Node>): string[] {
  const { part, cells, margins, workgroup, threads, bindings, uniforms, march, isActive } = shader;
  const binding = ({ array, isWritten, vectors }: Binding): string =>
    `${out.show(array)} ${isWritten ? "read_write" : "read"}${vectors ? " as vectors" : ""}`;
  const tile = margins || cells.some((n) => n > 1) ? `, tile [${cells.join(", ")}]` : "";
  const first = [threads, ...uniforms.keys(), ...(march ? [march.count] : []), ...(isActive ? [isActive] : [])];
  return [
    `shader ${part}${tile}${margins ? `, margins ${showMargins(margins)}` : ""}, workgroup ${workgroup}`,
    ...indented([
      ...out.definitions(first, defined),
      `threads ${out.show(threads)}`,
      `bindings ${[...(bindsStatus(shader) ? ["status"] : []), ...bindings.map(binding)].join(", ")}`,
      `uniforms ${out.list([...uniforms.keys()]) || "none"}`,
      ...codeLines(out, shader, defined),
      ...firstPassLines(out, shader),
    ]),
  ];
}

export function printGpuSchedule(form: GpuSchedule): string {
  return printSchedule(form, shaderLines);
}
