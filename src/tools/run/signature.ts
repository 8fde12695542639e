/** What a caller must know of a kernel, as plain data that can be cached. */
import { CompileError, diagnostic, locate, type Location } from "../../diagnostics/diagnostic.js";
import type { Kernel, ScalarType } from "../../ir/nodes.js";
import { watchesIn } from "../../ir/watches.js";
import { KernelError } from "../../runtime/host/arguments.js";

export interface ParameterSignature {
  readonly name: string;
  readonly type: ScalarType;
  /** 0 for a scalar. */
  readonly rank: number;
  readonly hasDefault: boolean;
}

export interface Signature {
  readonly name: string;
  readonly parameters: readonly ParameterSignature[];
  readonly sizeNames: readonly string[];
  readonly outputs: readonly { readonly name: string; readonly type: ScalarType; readonly rank: number }[];
  /** Failure number n is raised at `failures[n - 1]`. */
  readonly failures: readonly Location[];
  /** For a kernel that resumes: the names in the state at each place where it saves one. */
  readonly states: readonly (readonly string[])[];
}

export function signatureOf({ name, parameters, sizes, outputs, sites, checks, loops }: Kernel): Signature {
  return {
    name,
    parameters: parameters.map((parameter) => ({
      name: parameter.node.name,
      type: parameter.node.type,
      rank: parameter.node.kind === "input" ? parameter.node.shape.length : 0,
      hasDefault: "fallback" in parameter && parameter.fallback !== undefined,
    })),
    sizeNames: sizes.map(({ node }) => node.name),
    outputs: outputs.map(({ name, array }) => ({ name, type: array.type, rank: array.shape.length })),
    failures: sites.map(({ span }) => locate(span)),
    states: watchesIn({ checks, loops }).flatMap(({ watch }) => (watch && "kept" in watch ? [watch.kept] : [])),
  };
}

/** A failure of the program, as a diagnostic that shows its source line. Any other error is returned as it is. */
export function withSource(error: unknown, { failures }: Signature): unknown {
  if (!(error instanceof KernelError)) return error;
  const location = error.site === undefined ? undefined : failures[error.site - 1];
  return new CompileError({ ...diagnostic("failure", error.reason), location });
}
