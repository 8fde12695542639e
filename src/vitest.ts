/** `import "stencilc/vitest"` adds `expect(outputs).toMatchGolden(folder)`. */
import { dirname, resolve } from "node:path";
import { expect } from "vitest";
import { countOf } from "./tools/show.js";
import { ToolError } from "./tools/errors.js";
import type { Stored } from "./tools/golden/store.js";
import { checkGolden, type Updating } from "./tools/golden/check.js";
import { encodeNpy } from "./tools/arrays/npy.js";
import type { HostArray } from "./runtime/host/arguments.js";
import { ELEMENTS, type ScalarType } from "./runtime/numerics/formats.js";

declare module "vitest" {
  // Vitest's versions give it different type parameters. All have defaults, so a declaration with none fits each.
  interface Assertion {
    /**
     * Expects a kernel's outputs to have the bits of the golden in `folder`, which is relative to the test's file.
     * Outputs that are still on a device are read first, and the assertion must then be awaited.
     */
    toMatchGolden(folder: string): void | Promise<void>;
  }
}

interface Outcome {
  readonly pass: boolean;
  readonly message: () => string;
}

interface OnDevice {
  read(): Promise<unknown>;
}

const isOnDevice = (value: unknown): value is OnDevice => typeof Object(value).read === "function";

function stored(name: string, value: unknown): Stored {
  if (typeof value === "boolean")
    return { name, bytes: encodeNpy("Bool", { data: Uint8Array.of(Number(value)), shape: [] }) };
  if (typeof value === "number")
    return { name, bytes: encodeNpy("Float64", { data: Float64Array.of(value), shape: [] }), untyped: true };
  const { data, shape }: Partial<HostArray> = Object(value);
  const type = (Object.keys(ELEMENTS) as ScalarType[]).find((it) => ELEMENTS[it].name === data?.[Symbol.toStringTag]);
  if (!type || !data || !Array.isArray(shape) || countOf(shape) !== data.length)
    throw new TypeError(
      `toMatchGolden takes a kernel's outputs, and \`${name}\` is no number, boolean or { data, shape }`,
    );
  return { name, bytes: encodeNpy(type, { data, shape }) };
}

function matched(folder: string, outputs: readonly (readonly [string, unknown])[], updating: Updating): Outcome {
  try {
    const { ok, lines } = checkGolden(
      folder,
      outputs.map(([name, value]) => stored(name, value)),
      updating,
    );
    return { pass: ok, message: () => [...lines, "if these outputs are right, run vitest with -u"].join("\n") };
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return { pass: false, message: () => [error.message, error.help ?? []].flat().join("; ") };
  }
}

expect.extend({
  toMatchGolden(received: unknown, folder: unknown): Outcome | Promise<Outcome> {
    if (this.isNot) throw new TypeError("toMatchGolden cannot be used with `not`");
    if (typeof folder !== "string" || folder === "") throw new TypeError("toMatchGolden needs the golden's folder");
    if (received instanceof Promise) throw new TypeError("toMatchGolden is given a promise; await it first");
    const isOne = isOnDevice(received) || ArrayBuffer.isView(Object(received).data);
    const outputs =
      isOne || typeof received !== "object" ? [["value", received] as const] : Object.entries(received ?? {});
    if (outputs.length === 0) throw new TypeError("toMatchGolden takes a kernel's outputs, and is given none");
    const path = resolve(dirname(this.testPath ?? "."), folder);
    // Vitest 3 has this only as a private field, and later versions still keep that.
    const updating = Reflect.get(this.snapshotState, "_updateSnapshot") as Updating;
    if (!outputs.some(([, value]) => isOnDevice(value))) return matched(path, outputs, updating);
    const read = outputs.map(async ([name, value]) => [name, isOnDevice(value) ? await value.read() : value] as const);
    return Promise.all(read).then((values) => matched(path, values, updating));
  },
});
