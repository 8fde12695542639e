/** Pipelines, and the bind groups that go with them. */
import type { Operations } from "../host/host-values.js";
import type { DispatchStep, KernelSpec } from "../host/manifest.js";
import { BUDGET, type Budgeted } from "./budget.js";
import { usedConstants } from "./constants.js";
import { compileInBackground, type Region } from "./device.js";

export interface LoadedKernel {
  readonly device: GPUDevice;
  readonly kernel: KernelSpec;
  readonly operations: Operations;
  readonly pipelines: Pipelines;
}

/** Bind groups, by each of their buffers in turn. It keeps no buffer alive that the application has dropped. */
export interface GroupTree {
  next?: WeakMap<Region, GroupTree>;
  group?: GPUBindGroup;
}

/** After making this many bind groups, an entry point forgets them all. */
export const MOST_GROUPS = 4096;

export interface EntryPoint extends Budgeted {
  readonly code: string;
  groups: GroupTree;
  groupsMade: number;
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
      if (name) this.entryPoints.set(name, { code, budget: BUDGET.first, groups: {}, groupsMade: 0 });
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

  group(step: DispatchStep, uniforms: Region, buffers: readonly Region[]): GPUBindGroup {
    const entry = this.entryPoint(step);
    let tree = entry.groups;
    for (const region of [uniforms, ...buffers]) {
      const next = (tree.next ??= new WeakMap<Region, GroupTree>());
      const known = next.get(region);
      tree = known ?? {};
      if (!known) next.set(region, tree);
    }
    if (tree.group) return tree.group;
    if (++entry.groupsMade % MOST_GROUPS === 0) entry.groups = {};
    const entries = [
      { binding: 0, resource: uniforms },
      ...step.bindings.map(({ binding }, k) => ({ binding, resource: buffers[k] })),
    ];
    return (tree.group = this.device.createBindGroup({ layout: this.layout(step), entries }));
  }

  /** Compiles the pipeline on the spot if it is not ready. */
  get(step: DispatchStep): GPUComputePipeline {
    return (this.entryPoint(step).pipeline ??= this.device.createComputePipeline(this.descriptor(step)));
  }

  /** Compiles side by side the pipelines that are not ready. Returns undefined if there are none. */
  prepare(commands: readonly { readonly step?: DispatchStep }[]): Promise<unknown> | undefined {
    const missing: DispatchStep[] = [];
    for (const { step } of commands) if (step && !this.entryPoint(step).pipeline) missing.push(step);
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

  entryPoint({ entryPoint }: DispatchStep): EntryPoint {
    return this.entryPoints.get(entryPoint) as EntryPoint;
  }

  private descriptor(step: DispatchStep): GPUComputePipelineDescriptor {
    const { device } = this;
    const { entryPoint } = step;
    const code = this.entryPoint(step).code + this.common;
    const module = device.createShaderModule({ label: entryPoint, code });
    const constants = usedConstants(code, entryPoint, this.constants);
    const layout = device.createPipelineLayout({ bindGroupLayouts: [this.layout(step)] });
    return { label: entryPoint, layout, compute: { module, entryPoint, constants } };
  }
}
