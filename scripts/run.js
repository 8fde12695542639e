// Runs a TypeScript script, from the project's root: node scripts/run.js FILE.ts [ARGUMENTS]
import { importTypeScript } from "./bundle.js";

process.argv.splice(1, 1);
await importTypeScript(process.argv[1]);
