import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { HAS_KNOWN_DRIVERS } from "../../scripts/stacks.js";
import { hashOfOutputs } from "../pinned/pin.js";
import { PINS } from "../pinned/pins.js";
import { native } from "../support/native.js";

const RELEASED = JSON.parse(readFileSync("test/pinned/released.json", "utf8"));

// Optimising takes a C compiler most of its time, so only some pins get that, unless THOROUGH is set.
// Clang builds the others in half of GCC's time.
const QUICK = { CC: HAS_KNOWN_DRIVERS ? "clang" : undefined, CFLAGS: "-O0" };

test.for(PINS)("$name has its released bits on 1, 2 and 3 threads", async (pin) => {
  const toolchain = process.env.THOROUGH || PINS.indexOf(pin) % 12 === 0 ? {} : QUICK;
  const kernel = await native(pin.source, { defines: pin.defines }, toolchain);
  for (const threads of [1, 2, 3]) {
    const outcome = await kernel.run(pin.args, { threads });
    const fails = String(outcome.error).startsWith("KernelError");
    expect(fails ? "fails" : hashOfOutputs(outcome), `${threads} threads`).toBe(RELEASED.outputs[pin.name]);
  }
});
