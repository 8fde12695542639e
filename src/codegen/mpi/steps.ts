/** Prints a kernel's steps for MPI ranks. They differ from one process's in how stages run and arrays are copied. */
import type { ArrayNode } from "../../ir/nodes.js";
import type { Call, Procedure } from "../../schedule/form.js";
import type { Sweep } from "../../schedule/native/form.js";
import type { Division } from "../../schedule/ranks/form.js";
import { HostCode } from "../c/host.js";
import { cString } from "../c/names.js";
import { StepPrinter } from "../c/steps.js";
import { placeOf } from "./tables.js";

export class RankCode extends HostCode {
  override take(array: ArrayNode, label?: string): void {
    super.take(array, label);
    this.add(`mark_unwritten(state, ${this.nameOf(array)});`);
  }

  /** The inputs have been flushed as they were read. */
  override copy(to: string, from: string, { shape }: ArrayNode): void {
    this.add(`copy_slabs(state, ${to}, ${from}, sizeof *${to}, ${this.shape(shape)});`);
  }

  override own(array: ArrayNode): void {
    const name = this.nameOf(array);
    this.add(
      `TRY(own_slabs(state, &${name}, ${cString(array.name ?? "temporary")}, sizeof *${name}, ${this.shape(array.shape)}));`,
    );
  }
}

export class RankStepPrinter extends StepPrinter {
  /** The name of each procedure's table. */
  readonly tables = new Map<Procedure<Sweep>, string>();

  protected override readonly printer = "print_on_ranks";

  protected override launch({ procedure, arrays, span }: Call<Sweep>, stage: string, given: string): void {
    const { out } = this;
    const [{ division, loops }] = procedure.parts;
    const site = out.namer.fresh("site");
    const described = procedure.arrays.map((parameter, k) => {
      const name = out.nameOf(arrays[k]);
      const label = cString(arrays[k].name ?? "");
      return `  {${label}, ${name}, sizeof *${name}, ${parameter.shape.length}, {${out.scalars(parameter.shape).join(", ") || 0}}},`;
    });
    const inputs = out.scalars((division as Division).inputs).join(", ") || 0;
    const list = out.namer.fresh("arrays");
    out.add(`static stage_site ${site} = {.table = &${this.tables.get(procedure)}, .place = ${placeOf(span)}};`);
    out.add(`const stage_array ${list}[] = {`, ...(described.length > 0 ? described : ["  {0}"]), "};");
    const run = `run_on_ranks(state, &${site}, &${stage}, &${given}, sizeof ${given}, ${list}, (int32_t[]){${inputs}}, element_count(${out.shape(procedure.domain)}))`;
    if (loops[0].stage.failure) this.failIf(run);
    else out.add(`${run};`);
  }
}
