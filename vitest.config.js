import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { declarationsForVite } from "./scripts/declarations.js";
import { HAS_KNOWN_DRIVERS } from "./scripts/stacks.js";

/** The longest files start first, so that no worker is left to finish one alone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLongest = ({ moduleId }) => Number(/(conformance|pins|random)\.test\.ts$/.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => isLongest(b) - isLongest(a));
  }
}

/** What `npm run test:quick` runs. These need no GPU driver and no build. */
const QUICK = [
  "test/language/!(examples).test.ts",
  "test/compiler/{link,pipeline}.test.ts",
  "test/{julia,pinned}/*.test.ts",
  "test/numerics/first-pass.test.ts",
  "test/tools/{audit,cache,shadow,wrap}.test.ts",
];

/** The browsers, and the devices that are simulated on lavapipe 26. */
const NEED_KNOWN_DRIVERS = [
  "test/numerics/fused.test.ts",
  "test/browser/firefox.test.ts",
  "test/packaging/browser.test.ts",
];

// Dawn needs a process of its own, and software drivers compile slowly.
export default defineConfig(({ mode }) => ({
  plugins: [declarationsForVite],
  test: {
    include: mode === "quick" ? QUICK : ["test/**/*.test.ts"],
    exclude: HAS_KNOWN_DRIVERS ? [] : NEED_KNOWN_DRIVERS,
    provide: { referenceOnly: mode === "quick" },
    globalSetup: ["test/support/own-cache.ts", "test/support/own-adapter.ts"],
    pool: "forks",
    // The compiler makes many short-lived nodes, and runs much code only briefly. These save it about a sixth of its time.
    execArgv: ["--max-semi-space-size=64", "--min-semi-space-size=64", "--max-inlined-bytecode-size-cumulative=200"],
    // A worker often waits for a driver or a command, so three keep two cores busy.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
}));
