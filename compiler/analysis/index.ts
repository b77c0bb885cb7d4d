import { divergence } from "./divergence.ts";
import { dominance } from "./dominance.ts";
import { liveDefs } from "./liveness.ts";
import { loopAnalysis } from "./loops.ts";
import { type Analysis, blockIndex, instrIndex } from "./metadata.ts";

/** Every kind of metadata that a pass can require or preserve by name. */
export const analyses: readonly Analysis[] = [blockIndex, instrIndex, dominance, liveDefs, loopAnalysis, divergence];
