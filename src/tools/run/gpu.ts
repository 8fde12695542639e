/** A GPU for a command, or the advice on how to get one. */
import { adapterNames, DawnLoadError, wantedAdapter } from "./adapters.js";
import { adviceFor } from "./advice.js";
import { openDevice } from "./dawn.js";
import { reasonOf, ToolError } from "../errors.js";

export interface OpenGpu {
  readonly device: GPUDevice;
  readonly name: string;
  /** The names of all the machine's adapters. */
  readonly adapters: readonly string[];
}

export class NoAdapter extends ToolError {
  constructor(reason: string, help?: string) {
    super("noGpu", reason, help);
  }
}

/**
 * Starts to look for an adapter in another process, so that the caller can compile meanwhile. The function that it
 * returns opens the device. `given` is a part of the adapter's name.
 */
export function lookForGpu(given?: string): () => Promise<OpenGpu> {
  const wanted = wantedAdapter(given);
  const listing = adapterNames().catch((error: unknown) => {
    throw new NoAdapter(
      reasonOf(error),
      adviceFor(error instanceof DawnLoadError ? "dawn" : "driver", process.platform),
    );
  });
  // A failure is reported when the device is opened, and not at all if it never is.
  listing.catch(() => {});
  return async () => {
    const adapters = await listing;
    const device = await openDevice(adapters, wanted).catch((error: unknown) => {
      // Where a name was asked for, the message lists the adapters that work.
      const needsAdvice = wanted === undefined || adapters.length === 0;
      throw new NoAdapter(reasonOf(error), needsAdvice ? adviceFor("driver", process.platform) : undefined);
    });
    const { device: name, description } = device.adapterInfo;
    return { device, name: [name, description].filter(Boolean).join(", "), adapters };
  };
}

export function openGpu(wanted?: string): Promise<OpenGpu> {
  return lookForGpu(wanted)();
}

/** Frees the device when the work is done, so that nothing that is still queued holds the command up. */
export async function destroyAfter<T>({ device }: OpenGpu, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } finally {
    device.destroy();
  }
}
