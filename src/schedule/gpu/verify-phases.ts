/** The invariants of a shader's phases. They let every thread reach each barrier, and put each read of a block after one. */
import { cellNodes, isArray, isCellLoop, type ArrayNode, type Node, type Variable } from "../../ir/nodes.js";
import { expect } from "../../ir/verify.js";
import { stageRoots, stageTargets } from "../../plan/plan.js";
import { expectOnHost, verifyStage } from "../../plan/verify.js";
import { blocksOf, launchRoots, type Shader } from "./form.js";

/** Returns the variables that are bound in the shader's stage. */
export function verifyPhases(shader: Shader): Variable[] {
  const { phases, stage, thread, fill, march, isActive, drain } = shader;
  if (!phases) return [];
  expect(!fill && !march && !stage.scan, "a shader with phases has no other fill, march or scan");
  expect(!isActive && !stage.failure && !shader.stopsAfterFailure, "no thread may return before a barrier");
  const loops = cellNodes(launchRoots(shader)).filter(isCellLoop);
  const isCounted = loops.every(({ count }) => count && !cellNodes([count]).some(isArray));
  expect(isCounted, "a loop's count must not depend on data, since a first pass cannot leave it early");

  const blocks = blocksOf(shader);
  const filled = new Set<ArrayNode>();
  const earlierReads = new Set<Node>();
  const expectReadable = (roots: readonly Node[]): void => {
    for (const node of cellNodes(roots)) {
      if (node.kind !== "read" || !blocks.includes(node.array)) continue;
      expect(filled.has(node.array), "a block must be filled before it is read");
      expect(!earlierReads.has(node), "a read of a block must belong to one phase");
      earlierReads.add(node);
    }
  };
  const kept: Variable[] = [];
  for (const phase of phases) {
    const { loop } = phase;
    if (loop) expectOnHost([loop.count]);
    verifyStage({ ...phase.fill, domain: stage.domain }, [thread, ...kept, ...(loop ? [loop.counter] : [])]);
    expectReadable([...(loop?.totals?.init ?? []), ...stageRoots(phase.fill)]);
    for (const block of stageTargets(phase.fill)) filled.add(block);
    if (!loop?.totals) continue;
    const { carried, init, next } = loop.totals;
    const agree = [init, next].every(
      (all) => all.length === carried.length && all.every(({ type }, k) => type === carried[k].type),
    );
    expect(agree, "a phase's totals must keep their types");
    expectReadable(next);
    kept.push(...carried);
  }
  expectReadable(stageRoots(stage));
  if (!drain) return kept;
  expectOnHost([drain.count]);
  const onlyCopies = stage.stores.every(({ value }) => value.kind === "read" && blocks.includes(value.array));
  expect(onlyCopies, "a drain may only copy from blocks, since it comes after the last check of a first pass");
  return [...kept, drain.counter];
}
