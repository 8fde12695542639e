// Where the tests use the machine's own adapter, this finds it and says what they leave out.
import { existsSync } from "node:fs";
import type { TestProject } from "vitest/node";
import { HAS_KNOWN_DRIVERS } from "../../scripts/stacks.js";
import { JULIA, PYTHON } from "../../scripts/toolchains.js";
import { adapterNames, chooseAdapter, wantedAdapter } from "../../src/tools/run/adapters.js";

const LEFT_OUT = [
  "SwiftShader, lavapipe 22 and lavapipe 26, and the tests of what those drivers do",
  "the faulty devices and the cards that are simulated on those drivers",
  "Chromium and Firefox",
  "C compilers other than cc, the sanitizers, and AArch64 under qemu",
  ...(existsSync(PYTHON) ? [] : ["the Python module: STENCILC_PYTHON names a Python with NumPy and SciPy"]),
  ...(existsSync(JULIA) ? [] : ["the Julia module: STENCILC_JULIA names a Julia"]),
  ...(process.platform === "linux" ? [] : ["a machine with no GPU, which only Linux can feign"]),
];

export default async function setup(project: TestProject): Promise<void> {
  if (HAS_KNOWN_DRIVERS || project.getProvidedContext().referenceOnly) return;
  // With no adapter at all this throws, and so fails the run.
  const names = await adapterNames();
  const chosen = chooseAdapter(names, wantedAdapter());
  // Dawn itself takes only a name in the right case.
  if (chosen !== undefined) process.env.STENCILC_ADAPTER = chosen;
  console.log(`The GPU tests run Dawn on ${chosen ?? `the fastest of: ${names.join("; ")}`}.`);
  console.log("Deno takes the adapter that it holds to be fastest. STENCILC_ADAPTER=TEXT chooses Dawn's by its name.");
  console.log(
    `Left out, since they need Debian 12 with no adapter named:\n${LEFT_OUT.map((it) => `  - ${it}`).join("\n")}`,
  );
}
