/** Puts a plan's steps in the form that the step runner takes. */
import type { ArrayNode, Scalar } from "../../ir/nodes.js";
import type { Checkpoint, Stage, Step } from "../../plan/plan.js";
import type { CheckpointOf, StepOf } from "../../runtime/host/manifest.js";

export interface StageStep {
  readonly do: "dispatch";
  readonly stage: Stage;
}

export type AuditStep = StepOf<Scalar, ArrayNode, StageStep>;

export function runnableSteps(steps: readonly Step[]): AuditStep[] {
  const tapes = new Map<string, number>();
  // Copies of one loop share a counter, and may keep different parts of its state. Each has a tape of its own.
  const checkpoint = (step: Checkpoint & { position: Scalar }): CheckpointOf<Scalar, ArrayNode> => {
    const { tape, position, target, arrays, variables } = step;
    const key = [tape, ...arrays, ...variables].map(({ id }) => id).join();
    if (!tapes.has(key)) tapes.set(key, tapes.size);
    return { tape: tapes.get(key) as number, position, target, arrays, variables };
  };
  const convert = (step: Step): AuditStep => {
    switch (step.kind) {
      case "stage":
        return { do: "dispatch", stage: step.stage };
      case "save":
        return { do: "save", ...checkpoint(step), room: step.room };
      case "restore":
        return { do: "restore", ...checkpoint(step) };
      case "loop":
        return { do: "loop", counter: step.counter, count: step.count, body: step.body.map(convert) };
      case "if":
        return { do: "if", condition: step.condition, yes: step.yes.map(convert), no: step.no.map(convert) };
      default: {
        // The other steps have the same fields in both forms.
        const { kind, ...fields } = step;
        return { do: kind, ...fields } as AuditStep;
      }
    }
  };
  return steps.map(convert);
}
