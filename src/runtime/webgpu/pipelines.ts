/** Pipelines, and the uniform blocks and bind groups that go with them. */
import { USAGE } from "./device.js";
import type { Operations } from "../host/host-values.js";
import type { DispatchStep, KernelSpec } from "../host/manifest.js";

export interface Pipeline {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

export interface LoadedKernel {
  readonly device: GPUDevice;
  readonly kernel: KernelSpec;
  readonly operations: Operations;
  readonly pipelineFor: (step: DispatchStep) => Pipeline;
}

/** Makes each pipeline on first use: drivers compile slowly, and a call on a small array needs only some. */
export function lazyPipelines(
  device: GPUDevice,
  shader: string,
  constants: Record<string, number>,
): LoadedKernel["pipelineFor"] {
  // A driver goes through a whole module for each pipeline, so each gets one without the other entry points.
  const parts = shader.split("\n\n");
  const common = parts.filter((part) => !/^@compute /m.test(part)).join("\n\n");
  const pipelines = new Map<string, Pipeline>();
  return ({ entryPoint, bindings }: DispatchStep): Pipeline => {
    const known = pipelines.get(entryPoint);
    if (known) return known;
    const own = parts.find((part) => part.includes(`\nfn ${entryPoint}(`));
    const module = device.createShaderModule({ label: entryPoint, code: `${own}\n\n${common}` });
    const visibility = 4;
    const entries = bindings.map(({ binding, access }): GPUBindGroupLayoutEntry => {
      return { binding, visibility, buffer: { type: access === "read" ? "read-only-storage" : "storage" } };
    });
    entries.push({ binding: 0, visibility, buffer: { type: "uniform", hasDynamicOffset: true } });
    const layout = device.createBindGroupLayout({ entries });
    const pipeline = device.createComputePipeline({
      label: entryPoint,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module, entryPoint, constants },
    });
    const made = { pipeline, layout };
    pipelines.set(entryPoint, made);
    return made;
  };
}

/** Uniform blocks as they lie in their buffer. Dispatches in a row that have the same words share one. */
export class UniformBlocks {
  readonly blockBytes: number;
  /** The words from one block to the next. */
  readonly stride: number;
  words: number[] = [];

  constructor({ uniforms }: KernelSpec) {
    const length = 2 + uniforms.length + uniforms.filter(({ type }) => type === "Float64").length;
    this.blockBytes = 16 * Math.ceil(length / 4);
    this.stride = 64 * Math.ceil(length / 64);
  }

  /** Returns the block's offset in bytes. */
  add(block: readonly number[]): number {
    const { words, stride } = this;
    const last = words.length - stride;
    if (last < 0 || block.some((word, k) => word !== words[last + k])) {
      for (let k = 0; k < stride; k++) words.push(block[k] ?? 0);
    }
    return 4 * (words.length - stride);
  }
}

/** A buffer for uniform blocks, and the bind groups that hold it. */
export class Bindings {
  readonly uniforms: GPUBuffer;
  private readonly loaded: LoadedKernel;
  private readonly blockBytes: number;
  private readonly groups = new Map<string, GPUBindGroup>();
  private readonly ids = new WeakMap<GPUBuffer, number>();
  private buffersSeen = 0;

  constructor(loaded: LoadedKernel, { blockBytes, stride }: UniformBlocks, blocks: number) {
    this.loaded = loaded;
    this.blockBytes = blockBytes;
    const usage = USAGE.uniform | USAGE.copyTarget;
    this.uniforms = loaded.device.createBuffer({ label: "uniforms", size: 4 * stride * blocks, usage });
  }

  write({ words }: UniformBlocks): void {
    if (words.length > 0) this.loaded.device.queue.writeBuffer(this.uniforms, 0, new Uint32Array(words));
  }

  group(step: DispatchStep, buffers: readonly GPUBuffer[]): GPUBindGroup {
    const { ids, groups, loaded } = this;
    for (const buffer of buffers) if (!ids.has(buffer)) ids.set(buffer, this.buffersSeen++);
    const key = [step.entryPoint, ...buffers.map((buffer) => ids.get(buffer))].join();
    const known = groups.get(key);
    if (known) return known;
    // An application that keeps bringing new buffers must not find them all kept alive here.
    if (groups.size >= 4096) groups.clear();
    const entries = [
      { binding: 0, resource: { buffer: this.uniforms, size: this.blockBytes } },
      ...step.bindings.map(({ binding }, k) => ({ binding, resource: { buffer: buffers[k] } })),
    ];
    const group = loaded.device.createBindGroup({ layout: loaded.pipelineFor(step).layout, entries });
    groups.set(key, group);
    return group;
  }
}
