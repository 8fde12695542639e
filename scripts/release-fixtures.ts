/** Has the released commit write test/released/made: node scripts/run.js scripts/release-fixtures.ts */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { clientResults, RELEASED } from "../test/support/released-client.js";
import { encodeNpy } from "../src/tools/arrays/npy.js";
import { buildRelease } from "./release.js";
import { environmentFor, STACKS } from "./stacks.js";

const release = buildRelease();
const made = join(RELEASED, "made");
const modules = join(release, "client");
rmSync(made, { recursive: true, force: true });
for (const folder of [made, modules]) mkdirSync(folder);

writeFileSync(join(made, "client.json"), clientResults(release, modules));
for (const name of ["relax.json", "relax.wgsl"]) cpSync(join(modules, name), join(made, name));

const data = Float32Array.from({ length: 21 * 9 }, (_, k) => ((k * k) % 23) / 11);
writeFileSync(join(made, "T.npy"), encodeNpy("Float32", { data, shape: [21, 9] }));
for (const words of [
  ["run", "../relax.stc", "T=T.npy", "--on", "cpu", "--golden", "golden", "--update"],
  ["tune", "../relax.stc", "--size", "256", "--cells", "2x2", "--seconds", "0"],
]) {
  const options = { cwd: made, env: environmentFor(STACKS[1]), stdio: "inherit" } as const;
  execFileSync(process.execPath, [join(release, "bin/stencilc.js"), ...words], options);
}
