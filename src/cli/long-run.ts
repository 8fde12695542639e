/** The call of `stencilc run`, with what goes on during it: printing, snapshots and saved states. */
import { Keeper } from "../tools/long-runs/keeper.js";
import type { Identity } from "../tools/long-runs/identity.js";
import { placeOfState, resumingArguments, stateFor } from "../tools/long-runs/resume.js";
import { Snapshots } from "../tools/long-runs/snapshots.js";
import type { Choice } from "../tools/run/choose.js";
import type { Arguments, Output } from "../tools/run/runners.js";
import type { Signature } from "../tools/run/signature.js";
import { withProgressBar } from "./progress.js";

export interface LongRunOptions {
  readonly output?: string;
  readonly state?: string;
  /** In seconds. */
  readonly every?: number;
  readonly json?: boolean;
}

const FIVE_MINUTES = 300;

export class LongRun {
  readonly snapshots: Snapshots;
  private readonly options: LongRunOptions;
  private readonly args: Arguments;
  private readonly keeper?: Keeper;

  /** It reads any state, and says so. */
  constructor(
    options: LongRunOptions,
    signature: Signature,
    args: Arguments,
    identify: () => Identity,
    onNote: (note: string) => void,
  ) {
    const { output, state: folder, every = FIVE_MINUTES } = options;
    this.options = options;
    this.args = args;
    this.snapshots = new Snapshots(output);
    if (folder === undefined) return;

    const identity = identify();
    const state = stateFor(folder, identity, signature);
    this.args = new Map([...args, ...resumingArguments(signature, state?.values)]);
    this.snapshots = new Snapshots(output, Object.entries(state?.snapshots ?? {}));
    if (state) onNote(`resuming from the state in ${folder}, at ${placeOfState(state.values)}`);
    const missing = this.snapshots.firstMissing();
    if (missing)
      onNote(`${missing} came before that state and is missing; this run writes only the snapshots after it`);
    if (signature.states.length === 0)
      onNote(`\`${signature.name}\` has no loop around whole arrays, so it has no state to save`);
    else this.keeper = new Keeper({ folder, every, identity, snapshots: this.snapshots, onNote });
  }

  async on({ run }: Choice): Promise<Output[]> {
    const { args, keeper: stateKeeper, options } = this;
    // The JSON has stdout to itself.
    const stream = options.json ? process.stderr : process.stdout;
    const onSave = options.output !== undefined || stateKeeper ? this.snapshots.onSave : undefined;
    let isInLine = false;
    const call = (): Promise<Output[]> =>
      withProgressBar((showProgress, hideProgress) => {
        const onPrint = (text: string): void => {
          hideProgress?.();
          stream.write(text);
          if (text) isInLine = !text.endsWith("\n");
        };
        const onProgress: typeof showProgress = showProgress && ((progress) => isInLine || showProgress(progress));
        return run(args, { onProgress, onPrint, onSave, stateKeeper });
      });
    try {
      return await (stateKeeper ? stateKeeper.during(call) : call());
    } finally {
      if (isInLine) stream.write("\n");
    }
  }
}
