/** The manifest: all that a host needs besides the WGSL. docs/manifest.md describes it. */
import type { ScalarType } from "../numerics/formats.js";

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

/** The state of a loop before its trip `position`, on the way to its trip `target`. See tape.ts. */
export interface CheckpointSpec {
  readonly tape: number;
  readonly position: ValueId;
  readonly target: ValueId;
  readonly arrays: readonly ArrayId[];
  readonly variables: readonly ValueId[];
}

export type StepSpec =
  | DispatchStep
  | { readonly do: "check"; readonly failure: ValueId }
  | { readonly do: "allocate" | "release"; readonly array: ArrayId }
  | { readonly do: "copy"; readonly to: ArrayId; readonly from: ArrayId }
  | { readonly do: "move"; readonly to: readonly ArrayId[]; readonly from: readonly ArrayId[] }
  | { readonly do: "set"; readonly to: readonly ValueId[]; readonly from: readonly ValueId[] }
  | { readonly do: "fetch"; readonly to: ValueId; readonly from: ArrayId }
  | ({ readonly do: "save"; readonly room: ValueId } & CheckpointSpec)
  | ({ readonly do: "restore" } & CheckpointSpec)
  | { readonly do: "exit"; readonly unless: ValueId }
  | { readonly do: "loop"; readonly counter: ValueId; readonly count?: ValueId; readonly body: readonly StepSpec[] }
  | {
      readonly do: "if";
      readonly condition: ValueId;
      readonly yes: readonly StepSpec[];
      readonly no: readonly StepSpec[];
    };

export interface FailureSpec {
  readonly place: string;
  /** Text, and values to print in it. */
  readonly message: readonly (string | ValueId)[];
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

export type Arithmetic = "auto" | "guarded" | "integer" | "relaxed";

export type Target = "gpu" | "software";

export interface Manifest {
  readonly format: "stencilc-manifest";
  readonly version: 1;
  readonly shader: string;
  readonly arithmetic: Arithmetic;
  /** The shader's Boolean overrides. Each is false unless a self-test shows that the device may or must use it. */
  readonly overrides: readonly string[];
  readonly kernels: readonly KernelSpec[];
}

/** The status that a shader leaves when its driver ended a loop early. */
export const LOOP_CUT_OFF = 0x7fffffff;
