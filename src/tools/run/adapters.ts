/** Finds the machine's GPU adapters, and chooses among them. */
import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { DeviceError } from "../../runtime/webgpu/device.js";

/** Dawn's binary does not run on this system, so no driver or adapter would help. */
export class DawnLoadError extends DeviceError {
  constructor(cause: string) {
    super(`Dawn, which gives Node its WebGPU, could not be loaded: ${cause}`);
  }
}

/** Dawn lists its adapters only in its error for a name that none has. */
const LIST_ADAPTERS = `
  const dawn = await import(process.argv[1]).catch((error) => {
    console.log(error.message);
    process.exit(1);
  });
  try {
    await (globalThis.gpu = dawn.create(["adapter=(no such adapter)"])).requestAdapter();
  } catch (error) {
    console.log(error.message);
  }
  process.exit(0);`;

/** Dawn writes its own traces to stderr where it finds no driver, and a broken driver can crash it. So another process looks. */
export async function adapterNames(): Promise<string[]> {
  const dawn = pathToFileURL(createRequire(import.meta.url).resolve("webgpu")).href;
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--input-type=module",
    "-e",
    LIST_ADAPTERS,
    dawn,
  ]).catch(({ stdout, signal, code }: { stdout?: string; signal?: string; code?: number | string }) => {
    if (code === 1 && stdout) throw new DawnLoadError(stdout.trim().split("\n")[0]);
    throw new DeviceError(`Dawn or a GPU driver crashed while looking for adapters (${signal ?? code})`);
  });
  // The null back end computes nothing.
  return [...new Set([...stdout.matchAll(/backend: '(?!null')\w+', name: '(.*)'/g)].map(([, name]) => name))];
}

/** The text that `STENCILC_ADAPTER` holds serves where none is given. */
export function wantedAdapter(given?: string): string | undefined {
  return given ?? (process.env.STENCILC_ADAPTER || undefined);
}

/** WebGPU shows "Radeon RX 6800" as "radeon-rx-6800", and a user may type either. */
const plain = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");

/** The first of `names` with the wanted text in it. With nothing wanted, it leaves the choice to Dawn. */
export function chooseAdapter(names: readonly string[], wanted?: string): string | undefined {
  if (names.length === 0) throw new DeviceError("there is no GPU adapter");
  if (wanted === undefined) return undefined;
  const chosen = names.find((name) => plain(name).includes(plain(wanted)));
  if (chosen !== undefined) return chosen;
  const listed = names.map((name) => `"${name}"`).join(", ");
  throw new DeviceError(`no GPU adapter's name has "${wanted}" in it; this machine has ${listed}`);
}
