import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "./paths.ts";

/** Vitest's global set-up. Tests that start workers run the built files, and none may touch the user's cache. */
export default function setup() {
  execFileSync(process.execPath, [join(ROOT, "scripts", "build.ts")], { stdio: "inherit" });
  const cache = mkdtempSync(join(tmpdir(), "nirlab-cache-"));
  process.env.NIRLAB_CACHE = cache;
  return () => rmSync(cache, { recursive: true, force: true });
}
