/** What the tools compile. */
import type { CompileOptions } from "../../build.js";

export interface CompileJob {
  readonly text: string;
  readonly options: CompileOptions & { readonly path: string };
}
