/** Schedules a plan for the GPU: finds each procedure's launches, and completes each launch to a shader. */
import type { Graph } from "../../ir/graph.js";
import { cellNodes, isArray, isCellLoop, type ArrayNode, type Node, type Scalar } from "../../ir/nodes.js";
import { isLoopingOperation, type Settings } from "../../passes/backend.js";
import { reachingOutputs, stageTargets, type Plan } from "../../plan/plan.js";
import { scheduleStages } from "../procedures.js";
import { arithmeticInputs } from "../underflow.js";
import { addressesOf } from "./addresses.js";
import { withCallsInLoops } from "./call-loops.js";
import { threadFirstPass } from "./first-pass.js";
import { blocksOf, launchRoots, type Binding, type GpuBackend, type GpuSchedule, type Shader } from "./form.js";
import { launchesOf, type ProvedLaunch } from "./launch.js";
import { chooseUniforms, UniformBlock } from "./uniforms.js";
import { workOf } from "./work.js";

function memoryOf(graph: Graph, launch: ProvedLaunch, nodes: readonly Node[]): Pick<Shader, "bindings" | "blocks"> {
  const { stage, vectors } = launch;
  const blocks = blocksOf(launch);
  const written = [...stageTargets(stage), ...blocks];
  const arrays = [...new Set([...nodes.filter(isArray), ...written])].filter((array) => !blocks.includes(array));
  const bindingOf = (array: ArrayNode): Binding => ({
    array,
    isWritten: written.includes(array),
    vectors: vectors?.arrays.has(array)
      ? graph.slot("UInt32", [graph.product(array.shape)], `${array.name ?? "temporary"}_vector`)
      : undefined,
  });
  return { bindings: arrays.map(bindingOf), blocks: blocks.map(bindingOf) };
}

/** `work` counts the code of each phase once. */
function withRounds(graph: Graph, { phases = [] }: ProvedLaunch, work: Scalar): Scalar {
  const counts = phases.flatMap(({ loop }) => loop?.count ?? []);
  return counts.reduce(
    (total, count) => graph.apply("mul", graph.converted(total, "Float32"), graph.apply("float", count)),
    work,
  );
}

function shaderOf(
  graph: Graph,
  tiled: ProvedLaunch,
  storesOutput: boolean,
  block: UniformBlock,
  settings: Settings<GpuBackend>,
): Shader {
  const { backend } = settings;
  const { workgroup = settings.workgroup } = tiled;
  // The loops around calls are short, and add neither work nor a reason to report.
  const work = cellNodes(launchRoots(tiled));
  const launch = withCallsInLoops(graph, tiled, backend);
  const { part, stage, threads, thread, origin, cells, margins, isActive, fill, march, phases, drain } = launch;
  const roots = launchRoots(launch);
  const nodes = launch === tiled ? work : cellNodes(roots);
  const { bindings, blocks } = memoryOf(graph, launch, nodes);
  const addresses = addressesOf(graph, launch, nodes, [...bindings, ...blocks]);
  const loops = work.filter(isCellLoop);
  const loopingOperations = work.filter((node) => isLoopingOperation(node, backend)).length;
  const { uniforms, divisions } = chooseUniforms(graph, { ...launch, addresses }, block, backend);
  return {
    ...{ part, stage, threads, thread, origin, cells, margins, isActive, fill, march, phases, drain },
    uniforms,
    divisions,
    workgroup,
    workgroups: graph.blocks(threads, workgroup),
    work: withRounds(graph, tiled, workOf(graph, tiled, work, { ...settings, workgroup })),
    bindings,
    blocks,
    addresses,
    arithmeticInputs: arithmeticInputs(roots, nodes),
    firstPass: backend.hasFirstPass ? threadFirstPass(launch, uniforms) : undefined,
    storesOutput,
    reportsCutOff:
      stage.scan !== undefined ||
      loops.length > 0 ||
      loopingOperations > (phases ? 0 : backend.limits.loopingOperations),
    stopsAfterFailure: loops.some((loop) => loop.kind === "loop" && loop.condition !== graph.true),
  };
}

export function scheduleForGpu(graph: Graph, plan: Plan, settings: Settings<GpuBackend>): GpuSchedule {
  const outputs = reachingOutputs(plan);
  const block = new UniformBlock();
  const scheduled = scheduleStages(graph, plan, (stage, interior, callers) => {
    const storesOutput = callers.flatMap(stageTargets).some((array) => outputs.has(array));
    return graph.temporarily(() =>
      launchesOf(graph, stage, interior, settings)
        .filter(({ threads }) => threads !== graph.int(0))
        .map((launch) => shaderOf(graph, launch, storesOutput, block, settings)),
    );
  });
  return { ...scheduled, backend: settings.backend, uniforms: block.scalars };
}
