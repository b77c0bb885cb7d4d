import { getEnvironmentData, setEnvironmentData } from "node:worker_threads";

const OWNS_PROCESS = "nirlab.ownsProcess";

/**
 * A corpus run is too short to amortize aggressive inlining and loop peeling, and its scavenges copy too little to
 * profit from helper threads. One large shader would make V8 pretenure IR, whose dead objects then retain all later IR.
 */
const FLAGS = [
  "--max-inlined-bytecode-size-cumulative=150",
  "--min-inlining-frequency=0.6",
  "--no-turbo-inline-array-builtins",
  "--no-turbo-loop-peeling",
  "--no-parallel-scavenge",
  "--no-allocation-site-pretenuring",
];

/** Permits `setEngineFlags`. V8's flags are process-wide, so a program that imports the library keeps its own. */
export function allowEngineFlags(): void {
  setEnvironmentData(OWNS_PROCESS, true);
}

/** Call this after modules are loaded: cached bytecode is valid only under the default flags. */
export async function setEngineFlags(): Promise<void> {
  if (getEnvironmentData(OWNS_PROCESS) !== true) return;
  const { setFlagsFromString } = await import("node:v8");
  for (const flag of FLAGS) setFlagsFromString(flag);
}
