import { defineConfig } from "vitest/config";

const shared = { isolate: false, testTimeout: process.env.NIRLAB_SWEEP ? 0 : 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    globalSetup: ["test/build.ts"],
    projects: [
      { test: { ...shared, name: "unit", include: ["test/**/*.test.{ts,tsx}"], exclude: ["test/peers/**"] } },
      { test: { ...shared, name: "peers", include: ["test/peers/**/*.test.ts"] } },
    ],
  },
});
