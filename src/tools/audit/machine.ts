/** Runs a kernel's plan on tracked numbers. It holds the arrays that the reference would, and nothing of past steps. */
import { reachable, type Kernel, type Node } from "../../ir/nodes.js";
import { interpreterFor } from "../../ir/run.js";
import type { Lowered } from "../../lower/kernel.js";
import type { Schedule } from "../../passes/choices.js";
import { cpuPlan } from "../../pipeline.js";
import { allSteps, stageRoots, type Stage } from "../../plan/plan.js";
import type { CallOptions, HostArray } from "../../runtime/host/arguments.js";
import { StepRunner } from "../../runtime/host/steps.js";
import { isFloatType, valuesOf, type ScalarType } from "../../runtime/numerics/formats.js";
import type { Arguments } from "../run/runners.js";
import { CellCompiler, type State } from "./cells.js";
import { runnableSteps, type AuditStep } from "./plan-steps.js";
import { withStepsKept } from "./steps.js";
import { TrackedSteps, type Prepared, type TrackedBuffer, type TrackedStepTypes } from "./tracked-steps.js";
import { Cursor, exactly, type Site } from "./tracked.js";

export interface TrackedOutput {
  readonly name: string;
  readonly type: ScalarType;
  readonly shape: readonly number[];
  readonly data: TrackedBuffer;
}

/** A tracked element takes about this many times the memory of a plain one. */
const BULK = 16;

function initialState(kernel: Kernel, args: Arguments): State {
  const given = interpreterFor(kernel, args);
  return new Map(
    [...kernel.parameters, ...kernel.sizes].map(({ node }) => {
      const value = node.kind === "input" ? valuesOf((args.get(node.name) as HostArray).data) : given.scalar(node);
      return [node, typeof value === "number" && isFloatType(node.type) ? exactly(value) : value];
    }),
  );
}

export class Machine {
  readonly cursor = new Cursor();
  /** As it was lowered. */
  readonly kernel: Kernel;
  /** As it is run. It has a parameter for each constant loop count. */
  private readonly planned: Kernel;
  private readonly steps: readonly AuditStep[];
  private readonly stages: readonly Stage[];
  private readonly prepared: Prepared;

  /** It refuses to hold more than `mostElements` floats at once. */
  constructor(
    { graph, kernel }: Pick<Lowered, "graph" | "kernel">,
    schedule: Schedule,
    mostElements: number = Infinity,
  ) {
    const own = { ...schedule, checkpointMemory: Math.min(schedule.checkpointMemory / BULK, mostElements / 2 ** 20) };
    const plan = cpuPlan(graph, withStepsKept(graph, kernel), own);
    const everyStep = allSteps(plan.steps);
    const compiler = new CellCompiler(graph, this.cursor);
    const replayed = new Set(everyStep.flatMap((step) => (step.kind === "save" ? [step.tape] : [])));
    this.kernel = kernel;
    this.planned = plan.kernel;
    this.steps = runnableSteps(plan.steps);
    this.stages = everyStep.flatMap((step) => (step.kind === "stage" ? [step.stage] : []));
    this.prepared = { outputs: plan.outputs, compiler, cursor: this.cursor, replayed, mostElements };
    for (const stage of this.stages) compiler.stage(stage);
  }

  /** The nodes that it runs. */
  nodes(): Node[] {
    return reachable(this.stages.flatMap((stage) => (stage.scan ? [stage.scan.node] : stageRoots(stage))));
  }

  /** The float operations that it tracks. Those in a host scalar appear once a run has evaluated that scalar. */
  get sites(): readonly Site[] {
    return this.prepared.compiler.sites;
  }

  /** The arguments must fit the kernel. Throws `CheckFailed`, and `TooLong` after `workLimit` cells and iterations. */
  run(args: Arguments, workLimit: number = Infinity, onProgress?: CallOptions["onProgress"]): TrackedOutput[] {
    Object.assign(this.cursor, { events: 0, work: 0, workLimit });
    const host = new TrackedSteps(this.prepared, initialState(this.planned, args), onProgress);
    new StepRunner<TrackedStepTypes>(host).run(this.steps).next();
    return this.prepared.outputs.map(({ name, array }) => ({
      name,
      type: array.type,
      shape: host.shapeOf(array),
      data: host.buffer(array),
    }));
  }
}
