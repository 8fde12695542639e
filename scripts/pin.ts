/** Writes test/pinned/released.json with the released commit's compiler. Run it after adding or changing a pin. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { outputHash, sourcesHash } from "../test/pinned/pin.js";
import { PINS } from "../test/pinned/pins.js";
import { importTypeScript } from "./bundle.js";
import { buildRelease, RELEASE } from "./release.js";

const entry = join(buildRelease(), "compiler.ts");
writeFileSync(entry, `export * from "./src/build.js";\nexport { loadProgram } from "./src/lower/modules.js";`);
const compiler = await importTypeScript(entry);
const outputs = Object.fromEntries(PINS.map((pin) => [pin.name, outputHash(compiler, pin)]));
const pinned = { commit: RELEASE, sources: sourcesHash(PINS), outputs };
writeFileSync("test/pinned/released.json", `${JSON.stringify(pinned, null, 2)}\n`);
