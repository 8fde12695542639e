/** A kernel that is ready to run. The compiler is loaded only for the parts that the cache lacks. */
import type { RanksProgram } from "../../build.js";
import type { Diagnostic } from "../../diagnostics/diagnostic.js";
import { reachable, rootsOf, type Kernel } from "../../ir/nodes.js";
import type { Target } from "../../runtime/host/manifest.js";
import * as operations from "../../runtime/numerics/operations.js";
import type { GpuProgram } from "../../runtime/webgpu/load.js";
import type { CompileJob } from "../compile/job.js";
import type { OneKernel } from "../compile/one-kernel.js";
import { signatureOf, type Signature } from "../run/signature.js";
import { digest, type Cache } from "./store.js";

export interface CompiledKernel {
  readonly signature: Signature;
  readonly warnings: readonly Diagnostic[];
  readonly hasFloat64: boolean;
  /** The text of the source file and of each that it includes, by path. */
  readonly texts: ReadonlyMap<string, string>;
  referenceCode(): Promise<string>;
  nativeProgram(): Promise<string>;
  /** Only for a resumable job. */
  ranksProgram(): Promise<RanksProgram>;
  gpuProgram(adapter: Target): Promise<GpuProgram>;
}

/** The entry for a file's text and options. The entries that hold code are keyed on `includes` as well. */
interface Summary extends Pick<CompiledKernel, "signature" | "warnings" | "hasFloat64"> {
  /** The path of each included file, and the digest of its text. */
  readonly includes: readonly (readonly [string, string])[];
}

type Compiler = typeof import("../../build.js");

function hasFloat64(kernel: Kernel): boolean {
  return reachable(rootsOf(kernel)).some((node) => "type" in node && node.type === "Float64");
}

export async function compiledKernel({ text, options, form }: CompileJob, cache?: Cache): Promise<CompiledKernel> {
  // Each file is read once, so a save during the run cannot put new code under the key of the old text.
  const texts = new Map<string, string | undefined>();
  const read = (path: string): string | undefined => {
    if (!texts.has(path)) texts.set(path, options.read?.(path));
    return texts.get(path);
  };
  const digestOf = (path: string): string => digest(JSON.stringify([read(path)]));

  let building: Promise<OneKernel> | undefined;
  const buildOnce = (): Promise<OneKernel> =>
    (building ??= import("../compile/one-kernel.js").then((it) =>
      it.buildOneKernel({ text, options: { ...options, read }, form }),
    ));

  const key = { text, options, form };
  let summary = cache?.get<Summary>(key);
  if (!summary?.includes.every(([path, known]) => digestOf(path) === known)) {
    const { program, built, chosen } = await buildOnce();
    const included = program.modules.filter((module) => module !== program.entry);
    summary = {
      signature: signatureOf(chosen.kernel),
      warnings: built.warnings,
      hasFloat64: hasFloat64(chosen.optimised),
      includes: included.map(({ source }) => [source.path, digestOf(source.path)]),
    };
    await cache?.set(key, summary);
  }
  const { signature, warnings, includes } = summary;

  async function code<Code>(part: string, generate: (compiler: Compiler, kernel: OneKernel) => Code): Promise<Code> {
    const partKey = { ...key, includes, part };
    const known = cache?.get<Code>(partKey);
    if (known !== undefined) return known;
    const generated = generate(await import("../../build.js"), await buildOnce());
    await cache?.set(partKey, generated);
    return generated;
  }

  return {
    signature,
    warnings,
    hasFloat64: summary.hasFloat64,
    texts: new Map([[options.path, text], ...includes.map(([path]) => [path, read(path) ?? ""] as const)]),
    nativeProgram: () => code("native", (compiler, { built }) => compiler.nativeProgram(built)),
    ranksProgram: () =>
      code("mpi", (compiler, { program }) => {
        const built = compiler.ranksBuild(program, options);
        return compiler.ranksProgram(built, built.kernels[0], program, options);
      }),
    referenceCode: () => code("cpu", (compiler, { built, chosen }) => compiler.referenceCode(chosen, built.schedule)),
    gpuProgram: async (adapter) => {
      const stored = await code(adapter, (compiler, { built }) => {
        const { manifest, shader, selfTestShader } = compiler.gpuProgram(built, adapter);
        return { manifest, shader, selfTestShader };
      });
      return { ...stored, operations };
    },
  };
}
