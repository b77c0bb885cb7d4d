/** The entry point for hosts that describe passes, targets and traces. Like index.ts, it loads the whole compiler. */
export { createPassView } from "./session/catalog.ts";
export { Trace } from "./session/live/trace.ts";
export { mapModuleLocations } from "./session/modules.ts";
export { targets } from "./targets/index.ts";
