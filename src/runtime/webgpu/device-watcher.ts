/** Reads what a call prints and saves back from its device. */
import { elementCount } from "../host/arguments.js";
import { MOST_PRINTED } from "../host/formatting.js";
import type { ArrayId, EmittedOf, ValueId, Watch } from "../host/manifest.js";
import type { Running } from "../host/steps.js";
import { typedValue, Watcher, type TypedValue } from "../host/watcher.js";
import { deviceBytes } from "../numerics/formats.js";
import type { Readback } from "./commands.js";
import { STATUS_BYTES, type DeviceSteps } from "./device-steps.js";
import { download, fromWords } from "./device.js";

export class DeviceWatcher extends Watcher {
  *emit(steps: DeviceSteps, watch: Watch, values: readonly EmittedOf<ValueId, ArrayId>[]): Running {
    if ("texts" in watch) return yield* this.print(steps, watch, values);
    const wanted = this.wants(watch);
    if (!(typeof wanted === "object" ? yield wanted : wanted)) return;
    // Nothing is handed over after a failure.
    yield* steps.synchronise();
    const read = async (emitted: EmittedOf<ValueId, ArrayId>): Promise<TypedValue> => {
      if ("value" in emitted) return typedValue(emitted.type, [steps.values.number(emitted.value)], []);
      const { array } = emitted;
      const held = {
        buffer: steps.buffers[array].buffer,
        type: steps.kernel.arrays[array].type,
        shape: steps.shape(array),
      };
      return typedValue(emitted.type, (await download(steps.device, held)).data, held.shape);
    };
    yield Promise.all(values.map(read)).then((given) => this.take(watch, given));
  }

  /** The values come back with the next submission's answer, so the device does not wait for the host. */
  private *print(steps: DeviceSteps, watch: Watch, values: readonly EmittedOf<ValueId, ArrayId>[]): Running {
    const reads: Readback[] = [];
    let end = STATUS_BYTES;
    const takers = values.map((emitted): ((words: ArrayBuffer) => TypedValue) => {
      if ("value" in emitted) {
        const value = typedValue(emitted.type, [steps.values.number(emitted.value)], []);
        return () => value;
      }
      const { name, type } = steps.kernel.arrays[emitted.array];
      const shape = steps.shape(emitted.array);
      const count = elementCount(name, shape) > MOST_PRINTED ? 0 : elementCount(name, shape);
      const read = { from: steps.buffers[emitted.array], bytes: deviceBytes(type, count), offset: end };
      reads.push(read);
      end += 8 * Math.ceil(read.bytes / 8);
      return (words) => typedValue(emitted.type, fromWords(type, words, read.offset / 4, count), shape);
    });
    yield* steps.commands.flush(steps.progress, reads, (words) =>
      this.take(
        watch,
        takers.map((take) => take(words)),
      ),
    );
  }
}
