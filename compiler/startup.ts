/** Entry point for process setup, which a host runs before loading other modules. */
export { enableCompileCache } from "./cache/directory.ts";
export { allowEngineFlags } from "./corpus/engine-flags.ts";
