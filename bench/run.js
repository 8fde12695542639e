// Runs the CPU rows, the GPU rows on both Dawn software stacks, and then those for AMD's compiler, the host and the release.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { compile } from "../dist/index.js";
import { DAWN_STACKS, environmentFor, HAS_KNOWN_DRIVERS } from "../scripts/stacks.js";
import { auditRows } from "./audit.js";
import { laplacianLoop, residualLoop } from "./baselines.js";
import { referenceElementRows } from "./elements.js";
import { example, expectSameBits, medians, modulesOf, ms, noise, report } from "./measure.js";

console.log(`${cpus()[0].model}, ${cpus().length} cores, Node ${process.version}`);

for (const [name, input, output, byHand] of [
  ["residual", "H", "r", residualLoop],
  ["laplacian", "A", "L", laplacianLoop],
]) {
  const [{ cpu }, field] = [await modulesOf(example(name)), noise(2048)];
  const reference = () => cpu[name]({ [input]: field })[output].data;
  expectSameBits(name, reference(), byHand(field));
  const [generated, loop] = await medians([reference, () => byHand(field)], 9);
  report(`${name} 2048², reference / loop`, `reference ${ms(generated)}, by hand ${ms(loop)}`, generated / loop, 3);
}

const folder = mkdtempSync(join(tmpdir(), "stencilc-bench-"));
const [command] = await medians([
  () => execFileSync(process.execPath, ["bin/stencilc.js", "examples/residual.stc", "-o", folder]),
]);
rmSync(folder, { recursive: true });
report("compiling the residual, seconds", "the whole command", command / 1000, 1);

const link = "P = pad(A, 1); A = A .+ 0.1 .* (δˣₐ(δˣ(P)) .+ δʸₐ(δʸ(P)))\n";
const chain = (length) => () =>
  compile(`@kernel function chain(A::Float[nx, ny])\n${link.repeat(length)}return A\nend`);
const [short, long] = await medians([chain(10), chain(50)], 3);
report("compiling 50 stencils / 10", `${ms(short)} to ${ms(long)}`, long / short, 6.5);

await referenceElementRows();
await auditRows();

for (const stack of DAWN_STACKS) {
  execFileSync(process.execPath, ["bench/gpu.js"], { stdio: "inherit", env: environmentFor(stack) });
}

const runScript = (script) => execFileSync(process.execPath, ["scripts/run.js", script], { stdio: "inherit" });

if (HAS_KNOWN_DRIVERS) runScript("bench/amd/main.ts");
else console.log("\nThe rows for AMD's compiler are left out, since they need Debian 12's drivers.");
runScript("bench/native/main.ts");
runScript("bench/editor.ts");
runScript("bench/long-runs.ts");
runScript("bench/ranks/main.ts");
runScript("bench/release/main.ts");
