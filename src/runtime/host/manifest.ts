/** The manifest: all that a host needs besides the WGSL. docs/manifest.md describes it. */
import type { ScalarType } from "../numerics/formats.js";
import type { Detail } from "./details.js";

/** A position in a kernel's `values`. */
export type ValueId = number;

/** A position in a kernel's `arrays`. */
export type ArrayId = number;

/** A scalar that the host computes. Operands come before their uses, and floats are built from their bits. */
export type HostValue =
  | { readonly constant: number | boolean }
  | { readonly variable: string }
  | { readonly op: string; readonly args: readonly ValueId[] };

export interface ArraySpec {
  readonly name: string;
  readonly type: ScalarType;
  readonly shape: readonly ValueId[];
}

export type ParameterSpec =
  | { readonly name: string; readonly array: ArrayId; readonly declared: string }
  | { readonly name: string; readonly type: ScalarType; readonly value: ValueId; readonly default?: ValueId };

/** `value` is the size of `array` along `axis`, less `offset`. */
export interface SizeSpec {
  readonly value: ValueId;
  readonly array: ArrayId;
  readonly axis: number;
  readonly offset: number;
}

export interface BindingSpec {
  readonly binding: number;
  readonly array: ArrayId | "status";
  readonly access: "read" | "read_write";
}

export interface DispatchStep {
  readonly do: "dispatch";
  readonly entryPoint: string;
  readonly bindings: readonly BindingSpec[];
  /** The cells that the stage covers. */
  readonly domain: readonly ValueId[];
  readonly workgroups: ValueId;
  /** A rough count of the operations in one workgroup, by which a host can keep its submissions short. */
  readonly work: ValueId;
}

/** The state of a loop before its iteration `position`, on the way to its iteration `target`. See tape.ts. */
export interface CheckpointOf<Value, Data> {
  readonly tape: number;
  readonly position: Value;
  readonly target: Value;
  readonly arrays: readonly Data[];
  readonly variables: readonly Value[];
}

/** What the host does with the values of an `emit` step. */
export type Watch =
  /** Prints them between these texts. A format is "print", "show", or a conversion of `@printf`. */
  | { readonly texts: readonly string[]; readonly formats: readonly string[] }
  /** Saves them under these names. */
  | { readonly names: readonly string[] }
  /** Keeps them as the arguments, of these names, with which a call resumes from here. */
  | { readonly kept: readonly string[] };

/** A Float16 array is held as Float32 elements. */
export type EmittedOf<Value, Data> = { readonly type: ScalarType } & (
  { readonly value: Value } | { readonly array: Data }
);

/** A step that names scalars by a `Value` and arrays by a `Data`. In a manifest, both are positions in its lists. */
export type StepOf<Value, Data, Dispatch> =
  | Dispatch
  | { readonly do: "check"; readonly failure: Value; readonly details?: Readonly<Record<number, Value>> }
  | { readonly do: "allocate" | "release"; readonly array: Data }
  | { readonly do: "copy"; readonly to: Data; readonly from: Data }
  | { readonly do: "move"; readonly to: readonly Data[]; readonly from: readonly Data[] }
  | { readonly do: "set"; readonly to: readonly Value[]; readonly from: readonly Value[] }
  | { readonly do: "fetch"; readonly to: Value; readonly from: Data }
  | ({ readonly do: "save"; readonly room: Value } & CheckpointOf<Value, Data>)
  | ({ readonly do: "restore" } & CheckpointOf<Value, Data>)
  | { readonly do: "emit"; readonly watch: Watch; readonly values: readonly EmittedOf<Value, Data>[] }
  | { readonly do: "exit"; readonly unless: Value }
  | {
      readonly do: "loop";
      readonly counter: Value;
      /** The first iteration, in a run that resumes. */
      readonly first?: Value;
      readonly count?: Value;
      readonly body: readonly StepOf<Value, Data, Dispatch>[];
    }
  | {
      readonly do: "if";
      readonly condition: Value;
      readonly yes: readonly StepOf<Value, Data, Dispatch>[];
      readonly no: readonly StepOf<Value, Data, Dispatch>[];
    };

export type StepSpec = StepOf<ValueId, ArrayId, DispatchStep>;

export interface FailureSpec {
  readonly place: string;
  /** Text, and values to print in it. */
  readonly message: readonly (string | ValueId)[];
  /** The same with the failure's details, for a host that reads them. */
  readonly detailed?: readonly (string | ValueId | Detail)[];
}

export interface KernelSpec {
  readonly name: string;
  readonly parameters: readonly ParameterSpec[];
  readonly outputs: readonly { readonly name: string; readonly array: ArrayId }[];
  readonly sizes: readonly SizeSpec[];
  readonly values: readonly HostValue[];
  readonly arrays: readonly ArraySpec[];
  /** The words of the uniform block that follow its first two, which are 0 and the first workgroup. A Float64 is two. */
  readonly uniforms: readonly { readonly type: ScalarType; readonly value: ValueId }[];
  readonly steps: readonly StepSpec[];
  /** Failure number n is `failures[n - 1]`. */
  readonly failures: readonly FailureSpec[];
}

export type Arithmetic = "auto" | "fused" | "guarded" | "integer" | "relaxed";

export type Target = "gpu" | "software";

export interface Manifest {
  readonly format: "stencilc-manifest";
  /** Version 2 adds the `emit` step. A manifest without one has version 1. */
  readonly version: 1 | 2;
  /** The version of the rules that fix every result's bits. A manifest without it has version 1. */
  readonly numerics?: number;
  readonly shader: string;
  readonly arithmetic: Arithmetic;
  /** The shader's Boolean overrides. Each is false unless a self-test shows that the device may or must use it. */
  readonly overrides: readonly string[];
  readonly kernels: readonly KernelSpec[];
}

/** The status that a shader leaves when its driver ended a loop early. */
export const LOOP_CUT_OFF = 0x7fffffff;
