import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { NIRLAB } from "./paths.ts";

/** A directory that is removed when the test file ends. */
export function createTemporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "nirlab-"));
  afterAll(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Runs the built command line. */
export function nirlab(args, { env = {}, ...options } = {}) {
  const settings = { encoding: "utf8", input: "", maxBuffer: 1 << 28, env: { ...process.env, ...env }, ...options };
  const { status, stdout, stderr } = spawnSync(process.execPath, [NIRLAB, ...args], settings);
  return { status, stdout, stderr };
}
