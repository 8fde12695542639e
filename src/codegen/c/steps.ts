/** Prints a kernel's steps as the statements of its main function. */
import { isArray, type ArrayNode, type Node, type Scalar } from "../../ir/nodes.js";
import type { Checkpoint, Step } from "../../plan/plan.js";
import type { Call, Procedure } from "../../schedule/form.js";
import type { NativeSchedule, Sweep } from "../../schedule/native/form.js";
import { placesComment } from "../shared/names.js";
import { outputMemory } from "./arguments.js";
import { cleanCopyOf, type HostCode } from "./host.js";
import type { KernelInterface } from "./interface.js";
import { cComment, cString } from "./names.js";
import type { SweepNames } from "./sweeps.js";
import { elementType, failedWith, TYPES } from "./syntax.js";

type NativeStep = Step<Call<Sweep>>;

const typeOf = (node: ArrayNode | Scalar): string =>
  "shape" in node ? `${elementType(node.type)} *` : `${TYPES[node.type]} `;

export class StepPrinter {
  /** What the steps need at the top of the function. */
  readonly declarations: string[] = [];
  /** Whether any step goes to the label `failed`. */
  mayFail = false;
  /** The C function that prints. */
  protected readonly printer: string = "print_values";
  protected readonly out: HostCode;
  private readonly form: NativeSchedule;
  private readonly given: KernelInterface;
  private readonly sweeps: ReadonlyMap<Procedure<Sweep>, SweepNames>;
  private readonly tapes = new Map<string, { top: string; type: string }>();
  private loopDepth = 0;

  constructor(out: HostCode, form: NativeSchedule, given: KernelInterface, sweeps: StepPrinter["sweeps"]) {
    this.out = out;
    this.form = form;
    this.given = given;
    this.sweeps = sweeps;
  }

  steps(steps: readonly NativeStep[]): void {
    for (const step of steps) this.step(step);
  }

  private step(step: NativeStep): void {
    const { out } = this;
    switch (step.kind) {
      case "call":
        return out.block(step.span ? `/* ${cComment(placesComment([step.span]))} */` : "", () => this.call(step));
      case "check": {
        const [number] = out.scalars([step.failure]);
        return this.failIf(
          step.details.size > 0
            ? `(${number}) ? ${failedWith(number, step.details, (word) => out.scalars([word])[0])} : 0`
            : number,
        );
      }
      case "allocate":
        return this.allocate(step.array);
      case "release":
        return out.add(`release_array(state, ${out.nameOf(step.array)});`);
      case "copy": {
        const { kind, type } = step.from;
        this.allocate(step.to);
        return out.copy(
          out.nameOf(step.to),
          out.nameOf(step.from),
          step.to,
          kind === "input" ? cleanCopyOf(type) : undefined,
        );
      }
      case "move":
        return this.assign(
          step.to,
          step.from.map((array) => out.nameOf(array)),
        );
      case "set":
        return this.assign(step.to, out.scalars(step.from));
      case "fetch":
        return out.add("run_queue(state);", `${out.nameOf(step.to)} = ${out.nameOf(step.from)}[0];`);
      case "save":
        return this.save(step);
      case "restore":
        return this.restore(step);
      case "emit":
        return this.emit(step);
      case "exit":
        return out.add(`if (!(${out.scalars([step.unless])[0]})) break;`);
      case "if":
        out.block(`if (${out.scalars([step.condition])[0]})`, () => this.steps(step.yes));
        return step.no.length > 0 ? out.block("else", () => this.steps(step.no)) : undefined;
      case "loop":
        return this.loop(step);
    }
  }

  protected failIf(failure: string): void {
    this.mayFail = true;
    this.out.add(`if ((failure = ${failure})) goto failed;`);
  }

  private emit({ watch, values }: NativeStep & { kind: "emit" }): void {
    const { out } = this;
    const labels = "texts" in watch ? watch.formats : "names" in watch ? watch.names : watch.kept;
    const hand = (call: string): void => {
      const entries = values.map((value, k) => {
        const shape = isArray(value) ? value.shape : [];
        const data = isArray(value) ? out.nameOf(value) : `&(${elementType(value.type)}){${out.scalars([value])[0]}}`;
        return `  {${cString(labels[k])}, STENCILC_${value.type.toUpperCase()}, ${shape.length}, {${out.scalars(shape).join(", ") || 0}}, ${data}},`;
      });
      if (entries.length === 0) return out.add(`TRY(${call}, NULL, 0));`);
      const given = out.namer.fresh("values");
      out.add(`stencilc_value ${given}[] = {`, ...entries, "};", `TRY(${call}, ${given}, ${entries.length}));`);
    };
    if ("texts" in watch)
      out.block("", () => hand(`${this.printer}(state, (const char *[]){${watch.texts.map(cString).join(", ")}}`));
    else
      out.block("names" in watch ? "if (state->options->save)" : "if (is_state_due())", () =>
        hand("save_values(state"),
      );
  }

  protected allocate(array: ArrayNode): void {
    const { outputs } = this.given;
    const position = this.form.destinations.get(array);
    const label = this.form.outputs.find((output) => output.array === array)?.name;
    this.out.take(array, label, position === undefined ? undefined : outputMemory(outputs[position]));
  }

  /** Sets variables all at once. */
  private assign(to: readonly (ArrayNode | Scalar)[], from: readonly string[]): void {
    const { out } = this;
    if (to.length === 1) return out.add(`${out.nameOf(to[0])} = ${from[0]};`);
    const next = to.map((node) => out.namer.fresh(`next_${out.nameOf(node)}`));
    out.add(...to.map((node, k) => `${typeOf(node)}${next[k]} = ${from[k]};`));
    out.add(...to.map((node, k) => `${out.nameOf(node)} = ${next[k]};`));
  }

  private loop({ counter, first, count, body }: NativeStep & { kind: "loop" }): void {
    const { out } = this;
    const name = out.nameOf(counter);
    const isOutermost = this.loopDepth++ === 0;
    if (isOutermost) out.add(`state->steps = ${count ? out.scalars([count])[0] : "-1"};`);
    out.block(`for (${name} = ${first ? out.scalars([first])[0] : 0}; ; ${name} = add_i32(${name}, 1))`, () => {
      out.add(`TRY(report_progress(state, ${isOutermost ? name : -1}));`);
      this.steps(body);
    });
    this.loopDepth--;
  }

  /** The procedure's sizes are in terms of its own scalars, so those are set first, as a manifest does. */
  private call(call: Call<Sweep>): void {
    const { out } = this;
    const { procedure, arrays, scalars } = call;
    const { domain, parts, written } = procedure;
    const [{ divided, hardwareFlushes, cost, checksSize, polls }] = parts;
    const { sweep, argumentsType } = this.sweeps.get(procedure) as SweepNames;
    const differ = (_: Node, k: number): boolean => procedure.scalars[k] !== scalars[k];
    if (scalars.some(differ)) this.assign(procedure.scalars.filter(differ), out.scalars(scalars.filter(differ)));
    for (const [k, array] of arrays.entries())
      if (written.includes(procedure.arrays[k]) && this.form.sharedWithTapes.has(array)) out.own(array);
    const values = [...arrays, ...procedure.scalars].map((node) => out.nameOf(node));
    const [given, stage] = ["stage_arguments", "stage"].map((name) => out.namer.fresh(name));
    if (checksSize) out.add(`TRY(expect_count(state, "a check", ${out.shape(domain)}));`);
    const rows = divided === undefined ? "1" : out.scalars([domain[divided]])[0];
    out.add(
      `const ${argumentsType} ${given} = {${[...values, ...(polls ? ["state"] : [])].join(", ") || "0"}};`,
      `const stage_call ${stage} = {${sweep}, ${hardwareFlushes}, ${rows}, ${cost}.0 * (double)element_count(${out.shape(domain)}), false, NULL};`,
    );
    this.launch(call, stage, given);
  }

  /** `stage` and `given` name the stage's description and its arguments. */
  protected launch({ procedure, arrays }: Call<Sweep>, stage: string, given: string): void {
    const { out } = this;
    const { parts, written } = procedure;
    const [{ rowUse, loops }] = parts;
    const values = arrays.map((array) => out.nameOf(array));
    const run = `run_stage(state, &${stage}, &${given})`;
    if (!rowUse) return loops[0].stage.failure ? this.failIf(run) : out.add(`${run};`);
    const uses = procedure.arrays.map((array, k) => {
      const axis = rowUse.axes.get(array);
      const layout = axis === undefined ? "0, NULL, -1" : `${out.shape(array.shape)}, ${axis}`;
      return `  use_of(${values[k]}, sizeof *${values[k]}, ${layout}, ${written.includes(array)}),`;
    });
    out.add(
      `queue_stage(state, &${stage}, &${given}, sizeof ${given}, ${rowUse.reach}, (array_use[]){`,
      ...uses,
      `}, ${uses.length});`,
    );
  }

  /** Copies of one loop share a counter, and may have kept different parts of its state. */
  private tapeOf({ tape, arrays, variables }: Checkpoint): { top: string; type: string } {
    const state = [...arrays, ...variables];
    const key = [tape, ...state].map(({ id }) => id).join();
    if (!this.tapes.has(key)) {
      const [top, type] = ["tape", "tape_entry"].map((name) => this.out.namer.fresh(name));
      const fields = state.map((node) => `${typeOf(node)}${this.out.nameOf(node)};`);
      this.declarations.push(
        `typedef struct { checkpoint checkpoint; ${fields.join(" ")} } ${type};`,
        `checkpoint *${top} = NULL;`,
      );
      this.tapes.set(key, { top, type });
    }
    return this.tapes.get(key) as { top: string; type: string };
  }

  private save(step: NativeStep & { kind: "save" }): void {
    const { out } = this;
    const { top, type } = this.tapeOf(step);
    const [position, target, room] = out.scalars([step.position, step.target, step.room]);
    const entry = out.namer.fresh("entry");
    out.block(`if (should_keep(${top}, ${position}, ${target}, ${room}))`, () => {
      out.add(
        `TRY(push_checkpoint(state, &${top}, sizeof(${type}), ${position}));`,
        `${type} *${entry} = (${type} *)${top};`,
      );
      for (const name of step.variables.map((it) => out.nameOf(it))) out.add(`${entry}->${name} = ${name};`);
      for (const name of step.arrays.map((it) => out.nameOf(it)))
        out.add(`${entry}->${name} = share_array(state, ${name});`);
    });
  }

  /** The state at `target` is handed over, and an earlier one is shared with the tape. */
  private restore(step: NativeStep & { kind: "restore" }): void {
    const { out } = this;
    const { top, type } = this.tapeOf(step);
    const [target] = out.scalars([step.target]);
    const [entry, isLast] = ["entry", "is_last"].map((name) => out.namer.fresh(name));
    const [variables, arrays] = [step.variables, step.arrays].map((nodes) => nodes.map((it) => out.nameOf(it)));
    out.add(`${type} *${entry} = (${type} *)${top};`, `const bool ${isLast} = ${top}->position == (${target});`);
    out.add(`${out.nameOf(step.position)} = ${top}->position;`);
    out.add(...[...variables, ...arrays].map((name) => `${name} = ${entry}->${name};`));
    out.block(`if (${isLast})`, () => out.add(`pop_checkpoint(state, &${top});`));
    out.block("else", () => out.add(...arrays.map((name) => `share_array(state, ${name});`)));
  }
}
