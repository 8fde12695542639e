/** Hands what a call prints and saves to its caller. */
import { elementsOf, valuesOf, type ScalarType } from "../numerics/formats.js";
import type { CallOptions, HostArray } from "./arguments.js";
import { formattedValue } from "./formatting.js";
import type { Watch } from "./manifest.js";
import { finished } from "./reference.js";

/** A scalar has the shape []. */
export interface TypedValue extends HostArray {
  readonly type: ScalarType;
}

/** What `stencilc run --state` gives to a kernel that was built to be resumed. */
export interface StateKeeper {
  /** The most seconds that may pass between two questions. */
  readonly patience: number;
  /** Asked before every iteration. It gives a promise now and then, so that signals get through. */
  isDue(): boolean | Promise<boolean>;
  /** It throws to end the call. */
  keep(names: readonly string[], values: readonly TypedValue[]): Promise<void>;
}

export interface WatchOptions extends CallOptions {
  readonly stateKeeper?: StateKeeper;
}

/** A copy of numbers as a call holds them, in the form of an output. */
export function typedValue(type: ScalarType, numbers: ArrayLike<number>, shape: readonly number[]): TypedValue {
  return { type, data: finished(elementsOf(type, numbers)), shape };
}

/** It serves one call. */
export class Watcher {
  private readonly options: WatchOptions;
  /** The console takes whole lines. */
  private unfinishedLine = "";

  constructor(options: WatchOptions) {
    this.options = options;
  }

  wants(watch: Watch): boolean | Promise<boolean> {
    if ("kept" in watch) return this.options.stateKeeper?.isDue() ?? false;
    return "texts" in watch || this.options.onSave !== undefined;
  }

  /** Returns what the caller's function returns. */
  take(watch: Watch, values: readonly TypedValue[]): unknown {
    const { onPrint, onSave, stateKeeper } = this.options;
    if ("kept" in watch) return stateKeeper?.keep(watch.kept, values);
    if ("names" in watch) {
      const saved = values.map(({ type, data, shape }) =>
        shape.length > 0 ? { data, shape } : type === "Bool" ? data[0] !== 0 : valuesOf(data)[0],
      );
      const types = Object.fromEntries(watch.names.map((name, k) => [name, values[k].type]));
      return onSave?.(Object.fromEntries(watch.names.map((name, k) => [name, saved[k]])), types);
    }
    const shown = values.map((value, k) => formattedValue(watch.formats[k], value.type, value) + watch.texts[k + 1]);
    const text = watch.texts[0] + shown.join("");
    if (onPrint) return onPrint(text);
    const lines = (this.unfinishedLine + text).split("\n");
    this.unfinishedLine = lines.pop() ?? "";
    return lines.forEach((line) => console.log(line));
  }

  end(): void {
    if (this.unfinishedLine) console.log(this.unfinishedLine);
  }
}
