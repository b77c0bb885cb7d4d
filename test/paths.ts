import { createRequire } from "node:module";
import { dirname, join } from "node:path";

export const ROOT = dirname(createRequire(import.meta.url).resolve("nirlab/package.json"));
export const NIRLAB = join(ROOT, "dist", "nirlab.js");
