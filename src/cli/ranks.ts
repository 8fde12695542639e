/** The call of `stencilc run --ranks`. The ranks themselves write the snapshots and keep the state. */
import type { CompiledKernel } from "../tools/cache/compiled-kernel.js";
import { Snapshots } from "../tools/long-runs/snapshots.js";
import { buildForRanks } from "../tools/native/compiler.js";
import { runOnRanks } from "../tools/native/ranks.js";
import type { Arguments, Output } from "../tools/run/runners.js";
import { withSource } from "../tools/run/signature.js";
import type { LongRunOptions } from "./long-run.js";

export interface RankOptions extends LongRunOptions {
  readonly ranks: number;
  readonly threads?: number;
}

export class RunOnRanks {
  readonly snapshots: Snapshots;
  private readonly options: RankOptions;

  constructor(options: RankOptions) {
    this.options = options;
    this.snapshots = new Snapshots(options.output);
  }

  async call(kernel: CompiledKernel, args: Arguments): Promise<Output[]> {
    const { ranks, threads, output, state, every, json } = this.options;
    const { source, failures } = await kernel.ranksProgram();
    const signature = { ...kernel.signature, failures };
    const program = await buildForRanks(source);
    const given = {
      "-o": output,
      "--state": state,
      "--every": every === undefined ? every : `${every}s`,
      "--threads": threads,
    };
    // The JSON has stdout to itself.
    const stream = json ? process.stderr : process.stdout;
    let isInLine = false;
    try {
      return await runOnRanks(program, signature, args, {
        ranks,
        words: Object.entries(given).flatMap(([option, value]) => (value === undefined ? [] : [option, String(value)])),
        savesState: state !== undefined,
        onPrint: (text) => {
          stream.write(text);
          isInLine = !text.endsWith("\n");
        },
        onEnd: (counts) => Object.entries(counts).forEach(([name, count]) => this.snapshots.counts.set(name, count)),
      });
    } catch (error) {
      throw withSource(error, signature);
    } finally {
      if (isInLine) stream.write("\n");
    }
  }
}
