import { createRequire } from "node:module";
import { defineConfig } from "vitest/config";

const { currentBuild } = createRequire(import.meta.url)("./scripts/current-build.cjs");

const SLOW = ["test/**/*.slow.test.ts", "test/e2e/upgrade.test.ts"];

const project = (name: string, include: string[], exclude: string[], testTimeout: number) => ({
  extends: true as const,
  test: { name, include, exclude, testTimeout, hookTimeout: testTimeout },
});

export default defineConfig({
  // Code that tests import straight from the sources finds its bundles and threads in the current build.
  define: { BUILD_FOLDER: JSON.stringify(currentBuild()) },
  test: {
    setupFiles: ["test/harness/setup.ts"],
    // Most tests wait on other processes, so more files run at once than there are cores.
    maxWorkers: Number(process.env.TOWLINE_TEST_WORKERS) || 3,
    expect: { poll: { timeout: 20_000, interval: 25 }, requireAssertions: true },
    projects: [project("default", ["test/**/*.test.ts"], SLOW, 90_000), project("slow", SLOW, [], 600_000)],
  },
});
