import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { declarationsForVite } from "./scripts/declarations.js";
import { HAS_KNOWN_DRIVERS } from "./scripts/stacks.js";

/** These change their process, by mocks, a device of their own, or hooks in a module that they import. */
const NEED_OWN_PROCESS = [
  "test/browser/*.test.ts",
  "test/cli/doctor.test.ts",
  "test/long-runs/watching.test.ts",
  "test/packaging/{browser,released,vite}.test.ts",
  "test/runtime/*.test.ts",
  "test/tools/{cache,golden}.test.ts",
];

/**
 * A process is kept only while the next file may share it, so those that may not go first. Then come the longest, so that
 * no worker is left to finish one alone.
 */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId, project }) =>
      project.config.isolate ? 2 : Number(/(conformance|pins|random)\.test\.ts$/.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(b) - rank(a));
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

function project(name, include, exclude, isolate, mode) {
  return {
    plugins: [declarationsForVite],
    test: {
      name,
      include,
      exclude: [...exclude, ...(HAS_KNOWN_DRIVERS ? [] : NEED_KNOWN_DRIVERS)],
      isolate,
      provide: { referenceOnly: mode === "quick" },
      setupFiles: ["test/support/each-file.ts"],
      // Dawn needs a process, and not a thread.
      pool: "forks",
      // The compiler makes many short-lived nodes, and runs much code only briefly. These save it about a sixth of its time.
      execArgv: ["--max-semi-space-size=64", "--min-semi-space-size=64", "--max-inlined-bytecode-size-cumulative=200"],
      // Software drivers compile slowly.
      testTimeout: 300_000,
      hookTimeout: 300_000,
    },
  };
}

// Most files share a process with others, and so a warm compiler and devices that have been tested.
export default defineConfig(({ mode }) => ({
  test: {
    projects:
      mode === "quick"
        ? [project("quick", QUICK, [], true, mode)]
        : [
            project("shared", ["test/**/*.test.ts"], NEED_OWN_PROCESS, false, mode),
            project("alone", NEED_OWN_PROCESS, [], true, mode),
          ],
    globalSetup: ["test/support/own-cache.ts", "test/support/own-adapter.ts"],
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
  },
}));
