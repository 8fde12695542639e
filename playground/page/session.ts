/** Keeps the results in step with the source and the controls. The latest wish wins, and nothing here blocks. */
import { CompileError } from "../../src/diagnostics/diagnostic.js";
import type { Progress } from "../../src/runtime/host/arguments.js";
import { valuesOf } from "../../src/runtime/numerics/formats.js";
import type { Argument } from "../../src/tools/run/runners.js";
import type { Arguments, Outcome, Source } from "../protocol.js";
import type { Call } from "./call.js";
import { arraysFor, compare, type Comparison, type Side, type Trial } from "./compare.js";
import { WorkerError, type Workers } from "./remote.js";

export interface Wish {
  readonly source: Source;
  readonly kernel: string;
  readonly call: Call;
}

export interface SessionView {
  /** What is at work, or undefined when nothing is. */
  activity(side?: Side, progress?: Progress): void;
  /** Without `isLatest`, a newer wish is waiting to run. */
  results(comparison: Comparison, awaitsGpu: boolean, source: Source, isLatest: boolean): void;
  failure(error: CompileError | WorkerError): void;
  /** `frame` is absent if no output can be fed back. */
  playback(playing: boolean, frame?: number): void;
}

/** A run of the same source that is younger than this may finish first, so that a dragged slider still gets pictures. */
const PATIENCE_MS = 300;

/** `args`, with the outputs that the call carries in place of their parameters. Undefined if it carries none. */
function fedBack(args: Arguments, { carried }: Call, { outputs }: Outcome): Arguments | undefined {
  const fed = outputs
    .filter(({ name }) => carried.includes(name))
    .map((output): [string, Argument] => {
      if (output.shape.length > 0) return [output.name, output];
      const value = valuesOf(output.data)[0];
      return [output.name, output.type === "Bool" ? value !== 0 : value];
    });
  return fed.length > 0 ? new Map([...args, ...fed]) : undefined;
}

/** All that the first call's state comes from. Any other parameter may change without a rewind. */
function startOf({ fields, formulas, carried }: Call): unknown {
  const names = [...carried, ...formulas.flatMap(({ scalars }) => scalars.map(({ name }) => name))];
  return [formulas, fields.filter(({ name }) => names.includes(name))];
}

export class Session {
  private readonly workers: Workers;
  private readonly hasGpu: () => Promise<boolean>;
  private readonly view: SessionView;
  private wish?: Wish;
  private running?: { readonly controller: AbortController; readonly started: number };
  private wanted = false;
  private playing = false;
  /** The arguments of the frame on show and of the next, for the program and the start in `key`. */
  private state?: { readonly key: string; frame: number; arrays: Trial["arrays"]; next?: Trial["arrays"] };

  constructor(workers: Workers, hasGpu: () => Promise<boolean>, view: SessionView) {
    this.workers = workers;
    this.hasGpu = hasGpu;
    this.view = view;
  }

  /** Runs `wish`, or the last one again. */
  run(wish: Wish | undefined = this.wish): void {
    const patience = wish?.source === this.wish?.source ? PATIENCE_MS : 0;
    this.wish = wish;
    this.wanted = true;
    if (!this.running) return void this.work();
    const { controller, started } = this.running;
    setTimeout(() => controller.abort(), started + patience - performance.now());
  }

  stop(): void {
    this.wanted = this.playing = false;
    this.running?.controller.abort();
    this.showPlayback();
  }

  /** Stops, with nothing to run again. */
  clear(): void {
    this.wish = this.state = undefined;
    this.stop();
  }

  togglePlay(): void {
    this.playing = !this.playing;
    this.showPlayback();
    if (this.playing && !this.running) void this.work();
  }

  rewind(): void {
    this.state = undefined;
    this.run();
  }

  private showPlayback(): void {
    this.view.playback(this.playing, this.state?.next && this.state.frame);
  }

  private async work(): Promise<void> {
    while (this.wish && (this.wanted || this.playing)) {
      const controller = new AbortController();
      this.running = { controller, started: performance.now() };
      this.wanted = false;
      try {
        await this.frame(this.wish, controller.signal);
        this.playing &&= this.state === undefined || this.state.next !== undefined;
      } catch (error) {
        if (error instanceof CompileError || error instanceof WorkerError) {
          this.playing = false;
          if (!this.wanted) this.view.failure(error);
        } else if (!controller.signal.aborted) reportError(error);
      }
      this.showPlayback();
      if (this.playing) await new Promise(requestAnimationFrame);
    }
    this.running = undefined;
    this.view.activity();
  }

  private async frame({ source, kernel, call }: Wish, signal: AbortSignal): Promise<void> {
    const { workers, view } = this;
    const key = JSON.stringify([source, kernel, startOf(call)]);
    view.activity("cpu");
    if (this.state?.key !== key) this.state = { key, frame: 1, arrays: await arraysFor(workers, call, signal) };
    const { state } = this;
    const advance = this.playing ? state.next : undefined;
    const arrays = advance ?? state.arrays;
    const trial = { source, kernel, call, arrays, hasGpu: await this.hasGpu() };
    const onCpu = advance ? undefined : (cpu: Outcome) => view.results({ cpu }, true, source, !this.wanted);
    const comparison = await compare(workers, trial, { signal, onCpu, onProgress: view.activity });
    const cpu = fedBack(arrays.cpu, call, comparison.cpu);
    const gpu = fedBack(arrays.gpu, call, comparison.gpu ?? comparison.cpu);
    Object.assign(state, { frame: state.frame + (advance ? 1 : 0), arrays, next: cpu && gpu && { cpu, gpu } });
    view.results(comparison, false, source, !this.wanted);
  }
}
