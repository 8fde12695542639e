import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { declarationsForVite } from "./scripts/declarations.js";

/** The conformance cases take longest by far, so the other files run beside them. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLongest = ({ moduleId }) => Number(moduleId.endsWith("conformance.test.ts"));
    return (await super.sort(files)).toSorted((a, b) => isLongest(b) - isLongest(a));
  }
}

// Dawn needs a process of its own, and software drivers compile slowly.
export default defineConfig({
  plugins: [declarationsForVite],
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/own-cache.ts",
    pool: "forks",
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
