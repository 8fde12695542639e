/** Pipelines, and the uniform blocks and bind groups that go with them. */
import type { Operations } from "../host/host-values.js";
import type { DispatchStep, KernelSpec } from "../host/manifest.js";
import { compileInBackground, USAGE } from "./device.js";

export interface LoadedKernel {
  readonly device: GPUDevice;
  readonly kernel: KernelSpec;
  readonly operations: Operations;
  readonly pipelines: Pipelines;
}

export interface EntryPoint {
  readonly code: string;
  layout?: GPUBindGroupLayout;
  pipeline?: GPUComputePipeline;
  /** Set while the driver compiles it in the background. */
  compiling?: Promise<unknown>;
}

/** Makes each pipeline when it is first needed: drivers compile slowly, and a call on a small array needs only some. */
export class Pipelines {
  private readonly device: GPUDevice;
  private readonly constants: Record<string, number>;
  private readonly entryPoints = new Map<string, EntryPoint>();
  /** The shader without its entry points. A driver reads a whole module for each pipeline, so each gets only its own. */
  private readonly common: string = "";

  constructor(device: GPUDevice, shader: string, constants: Record<string, number>) {
    this.device = device;
    this.constants = constants;
    for (const code of shader.split("\n\n")) {
      const name = /^@compute .*\nfn (\w+)/m.exec(code)?.[1];
      if (name) this.entryPoints.set(name, { code });
      else this.common += `\n\n${code}`;
    }
  }

  layout(step: DispatchStep): GPUBindGroupLayout {
    const visibility = 4;
    return (this.entryPoint(step).layout ??= this.device.createBindGroupLayout({
      entries: [
        { binding: 0, visibility, buffer: { type: "uniform", hasDynamicOffset: true } },
        ...step.bindings.map(({ binding, access }): GPUBindGroupLayoutEntry => {
          return { binding, visibility, buffer: { type: access === "read" ? "read-only-storage" : "storage" } };
        }),
      ],
    }));
  }

  /** Compiles the pipeline on the spot if it is not ready. */
  get(step: DispatchStep): GPUComputePipeline {
    return (this.entryPoint(step).pipeline ??= this.device.createComputePipeline(this.descriptor(step)));
  }

  /** Compiles side by side the pipelines that are not ready. Returns undefined if there are none. */
  prepare(steps: readonly DispatchStep[]): Promise<unknown> | undefined {
    const missing = steps.filter((step) => !this.entryPoint(step).pipeline);
    if (missing.length === 0) return undefined;
    // The longest go first, so that the driver's threads finish together.
    missing.sort((a, b) => this.entryPoint(b).code.length - this.entryPoint(a).code.length);
    const compiled = missing.map((step) => {
      const entry = this.entryPoint(step);
      return (entry.compiling ??= compileInBackground(this.device, this.descriptor(step))
        .then((pipeline) => (entry.pipeline = pipeline))
        .finally(() => (entry.compiling = undefined)));
    });
    return Promise.all(compiled);
  }

  private entryPoint({ entryPoint }: DispatchStep): EntryPoint {
    return this.entryPoints.get(entryPoint) as EntryPoint;
  }

  private descriptor(step: DispatchStep): GPUComputePipelineDescriptor {
    const { device, constants } = this;
    const { entryPoint } = step;
    const module = device.createShaderModule({ label: entryPoint, code: this.entryPoint(step).code + this.common });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [this.layout(step)] });
    return { label: entryPoint, layout, compute: { module, entryPoint, constants } };
  }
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
    const group = loaded.device.createBindGroup({ layout: loaded.pipelines.layout(step), entries });
    groups.set(key, group);
    return group;
  }
}
