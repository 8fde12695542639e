/** The invariants of a GPU schedule. */
import { constantCount, isInCell, type ArrayNode } from "../../ir/nodes.js";
import { expect } from "../../ir/verify.js";
import type { Settings } from "../../passes/backend.js";
import { expectOnHost, verifyStage } from "../../plan/verify.js";
import { isHostLeaf, type Procedure, type Verified } from "../form.js";
import { verifyClosed, verifySchedule } from "../verify.js";
import { roomForBlocks, wordsOf } from "./cooperation.js";
import { bindsStatus, elementsWritten, fillsOf, operandsIn, threadRoots } from "./form.js";
import type { GpuBackend, GpuSchedule, Shader } from "./form.js";
import { verifyPhases } from "./verify-phases.js";

function verifyMemory(shader: Shader, { arrays, written }: Procedure<Shader>, settings: Settings<GpuBackend>): void {
  const { bindings, stage } = shader;
  const blocks = shader.blocks.map(({ array }) => array);
  expect(
    bindings.length + Number(bindsStatus(shader)) <= settings.bindings,
    "a shader must not have too many bindings",
  );
  for (const { array, isWritten } of bindings) {
    expect(arrays.includes(array), "a binding must be a parameter");
    expect(!isWritten || written.includes(array), "a shader may write only its procedure's targets");
  }
  for (const { array } of elementsWritten(shader)) {
    const isWritable = blocks.includes(array) || bindings.some((it) => it.array === array && it.isWritten);
    expect(isWritable, "a store needs a writable binding");
  }
  for (const { array, lanes } of [stage, ...fillsOf(shader)].flatMap(({ stores }) => stores)) {
    const isVectors = [...bindings, ...shader.blocks].some((it) => it.array === array && it.vectors);
    expect(isVectors === (lanes !== undefined), "an array that is bound as vectors must be stored in whole vectors");
  }
  const words = ({ shape, type }: ArrayNode): number => (constantCount(shape) ?? Infinity) * wordsOf(type);
  const total = blocks.reduce((sum, block) => sum + words(block), 0);
  const room = shader.phases ? roomForBlocks(settings.backend) : settings.backend.limits.workgroupWords;
  expect(total <= room, "the blocks must fit in workgroup memory");
}

/** Follows a thread's code as its printer will. */
function verifyCode(shader: Shader, form: GpuSchedule): void {
  const { bindings, blocks, uniforms, divisions } = shader;
  const readable = [...bindings, ...blocks].flatMap(({ array, vectors }) => [array, vectors]);
  const found = new Set(threadRoots(shader));
  for (const node of found) {
    const position = uniforms.get(node);
    if (position !== undefined) {
      const isListed = "type" in node && form.uniforms[position]?.type === node.type;
      expect(isListed && node.known !== "device", "a uniform must be a host value with a place in the block");
      continue;
    }
    expect(isInCell(node) && !isHostLeaf(node), "every host value of a shader must be a uniform");
    if (node.kind === "read") expect(readable.includes(node.array), "a load needs a binding");
    for (const operand of operandsIn(shader, node)) found.add(operand);
    const division = divisions.get(node);
    if (division?.kind === "inverse") expect(uniforms.has(division.inverse), "an inverse must be a uniform");
  }
}

export function verifyGpuSchedule(form: GpuSchedule, settings: Settings<GpuBackend>): Verified<GpuSchedule> {
  return verifySchedule<Shader, GpuSchedule>(form, (procedure) => {
    const { parts, domain } = procedure;
    const kinds = parts.map(({ part }) => part);
    expect(new Set(kinds).size === kinds.length, "a procedure has at most one shader of each kind");
    expect(kinds.length <= 1 || !kinds.includes("cells"), "a shader for all cells must be the only one");
    for (const shader of parts) {
      const { stage, thread, march, origin, cells, threads, workgroups, work, uniforms } = shader;
      expect(origin.length === domain.length && cells.length === domain.length, "a thread needs an index on each axis");
      expectOnHost([threads, workgroups, work]);
      verifyStage(stage, [thread, ...(march ? [march.counter, ...march.carried] : []), ...verifyPhases(shader)]);
      verifyClosed(procedure, [threads, work, ...uniforms.keys()]);
      verifyMemory(shader, procedure, settings);
      verifyCode(shader, form);
    }
  });
}
