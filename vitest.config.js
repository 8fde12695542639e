import { defineConfig } from "vitest/config";

// Dawn needs a process of its own, and software drivers compile slowly.
export default defineConfig({
  test: { include: ["test/**/*.test.ts"], pool: "forks", maxWorkers: 2, testTimeout: 180_000, hookTimeout: 180_000 },
});
