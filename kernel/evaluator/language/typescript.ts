// Cells need three things from TypeScript 6.0 that 7.1's `typescript/sync` lacks: `getSignatureHelpItems`, custom
// transformers in `transpileModule`, with their source map, and `getParseTreeNode` inside those. The rest of the
// evaluator uses 6.0 too, because signature help needs a checked program, and two checkers would check each cell twice.
import { createRequire } from "node:module";
import type * as TS from "@typescript/typescript6";

export type { TS };

/** Loaded with `require`, because `import` would first scan its megabytes for export names. */
export const ts: typeof TS = createRequire(import.meta.url)("@typescript/typescript6");
