/** What the tools compile. */
import type { CompileOptions } from "../../build.js";

export interface CompileJob {
  readonly text: string;
  readonly options: CompileOptions & { readonly path: string };
  /** Only `stencilc run` lets a kernel print and save. To keep its state, the kernel must be resumable as well. */
  readonly form?: "watched" | "resumable";
}
