/** Runs pieces of a kernel on both back ends, each as a kernel of its own with the same arguments. */
import type { BuiltKernel } from "../../build.js";
import type { Part } from "../../derivatives/flows.js";
import type { Graph } from "../../ir/graph.js";
import {
  isArray,
  type ArrayNode,
  type Kernel,
  type KernelParameter,
  type Parameter,
  type Shape,
} from "../../ir/nodes.js";
import type { HostArray } from "../../runtime/host/arguments.js";
import { valuesOf, type Elements } from "../../runtime/numerics/formats.js";
import type { Arguments } from "../run/runners.js";

/** Compiles a kernel for one back end. */
export type BackEnd = (kernel: BuiltKernel) => Promise<(args: Arguments) => HostArray[] | Promise<HostArray[]>>;

/** An array as each back end computes it. */
export interface Observed {
  readonly shape: readonly number[];
  readonly cpu: Elements;
  readonly gpu: Elements;
}

export class OutOfTime extends Error {}

export function differsAt({ cpu, gpu }: Observed, offset: number): boolean {
  return !Object.is(cpu[offset], gpu[offset]);
}

/** The offset of the first element that differs, or −1. */
export function firstDifference(observed: Observed): number {
  return observed.cpu.findIndex((_, offset) => differsAt(observed, offset));
}

export class Probes {
  readonly graph: Graph;
  /** A number that a probe may depend on, and that is set without compiling again. */
  readonly limit: Parameter;
  private readonly built: BuiltKernel;
  private readonly parameters: KernelParameter[];
  private readonly args: Map<string, HostArray | number | boolean>;
  private readonly backEnds: readonly [cpu: BackEnd, gpu: BackEnd];
  private readonly deadline: number;
  private readonly seen = new Map<ArrayNode, Observed>();

  constructor(built: BuiltKernel, args: Arguments, backEnds: Probes["backEnds"], milliseconds: number) {
    this.graph = built.graph;
    this.limit = built.graph.parameter("probe limit", "Int32", [0, 2 ** 31 - 1]);
    this.built = built;
    this.parameters = [...built.optimised.parameters, { node: this.limit }];
    this.args = new Map(args);
    this.backEnds = backEnds;
    this.deadline = Date.now() + milliseconds;
  }

  /** The arrays are the only outputs, so a driver is as free to rewrite what they come from as it was in the whole. */
  async compile(arrays: readonly ArrayNode[]): Promise<(limit: number) => Promise<Observed[]>> {
    const kernel = this.kernelOf(arrays);
    const given = new Map(this.args);
    const [cpu, gpu] = [await this.backEnds[0](kernel), await this.backEnds[1](kernel)];
    return async (limit) => {
      const args = this.argumentsAt(limit, given);
      const [onCpu, onGpu] = [await cpu(args), await gpu(args)];
      return onCpu.map(({ shape, data }, k) => ({ shape, cpu: valuesOf(data), gpu: valuesOf(onGpu[k].data) }));
    };
  }

  async observe(array: ArrayNode): Promise<Observed> {
    const observed = this.seen.get(array) ?? (await (await this.compile([array]))(0))[0];
    this.seen.set(array, observed);
    return observed;
  }

  async onCpu(arrays: readonly ArrayNode[]): Promise<HostArray[]> {
    return (await this.backEnds[0](this.kernelOf(arrays)))(this.argumentsAt(0));
  }

  /** Makes arguments of values that both back ends agree on, so that later probes need not compute them again. */
  async asArguments(parts: readonly Part[], domain: Shape): Promise<Part[]> {
    const { graph } = this;
    const arrays = parts.map((part) => (isArray(part) ? part : graph.map(domain, part)));
    return (arrays.length > 0 ? await this.onCpu(arrays) : []).map((value, k) => {
      const { type, shape } = arrays[k];
      const name = `probe state ${this.parameters.length}`;
      const node = shape.length === 0 ? graph.parameter(name, type) : graph.input(name, type, shape);
      const [first] = valuesOf(value.data);
      this.parameters.push(node.kind === "input" ? { node, declared: name } : { node });
      this.args.set(name, shape.length > 0 ? value : type === "Bool" ? first !== 0 : first);
      const element = node.kind === "input" ? graph.read(node, graph.indices(shape.length)) : node;
      return isArray(parts[k]) ? graph.map(shape, element) : element;
    });
  }

  private argumentsAt(limit: number, given: Arguments = this.args): Arguments {
    if (Date.now() > this.deadline) throw new OutOfTime();
    return new Map([...given, [this.limit.name, limit]]);
  }

  private kernelOf(arrays: readonly ArrayNode[]): BuiltKernel {
    const { optimised } = this.built;
    const kernel: Kernel = {
      ...optimised,
      parameters: [...this.parameters],
      outputs: arrays.map((array, k) => ({ name: `probe${k}`, array })),
      checks: [],
      loops: [],
    };
    return { ...this.built, kernel, optimised: kernel };
  }
}
