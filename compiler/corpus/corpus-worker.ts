import { Console } from "node:console";
import { Writable } from "node:stream";
import { Store, type StoreLocation } from "../cache/store.ts";
import { skipRuleChecks } from "../session/define.ts";
import { setEngineFlags } from "./engine-flags.ts";
import { type FileResult, isCacheable } from "./file-state.ts";
import { type JobInput, type JobName, runJob } from "./jobs.ts";
import { deserializePipeline, type PipelineSpec } from "./pipeline-spec.ts";

export interface JobRequest {
  readonly name: JobName;
  readonly input: JobInput<JobName>;
  readonly pipeline: PipelineSpec;
  readonly store: StoreLocation | undefined;
  /** The key to store the output under. Only for jobs whose output is a `FileResult`. */
  readonly cacheKey: string | undefined;
}

export interface JobResponse {
  readonly output: unknown;
  /** The number of cache entries that the job used. */
  readonly hitCount: number;
}

export interface BatchResponse {
  readonly responses: readonly JobResponse[];
  /** What the passes wrote to the console. */
  readonly log: string;
}

// A worker's own streams stall while it waits for work, so console output is returned with the responses.
let log = "";
globalThis.console = new Console(
  new Writable({
    decodeStrings: false,
    write(text: string, _encoding, done): void {
      log += text;
      done();
    },
  }),
);

skipRuleChecks();
await setEngineFlags();

// The pool would wait forever for a worker that has exited.
process.exit = (): never => {
  throw new Error("it called process.exit");
};

/** The worker's entry point. New cache entries are committed before it responds. */
export default async function runBatch(batch: readonly JobRequest[]): Promise<BatchResponse> {
  log = "";
  using resources = new DisposableStack();
  const stores = new Map<string, Store>();
  const responses: JobResponse[] = [];
  for (const { name, input, pipeline: spec, store: location, cacheKey } of batch) {
    const store = location && stores.getOrInsertComputed(location.path, () => resources.use(new Store(location)));
    const earlierHits = store?.hitCount ?? 0;
    const pipeline = await deserializePipeline(spec);
    const output = runJob(name, input, { pipeline, store, isRecording: cacheKey !== undefined });
    if (cacheKey !== undefined && isCacheable(output as FileResult)) {
      store?.set(cacheKey, output, { isIntermediate: name !== "compile" });
    }
    responses.push({ output, hitCount: (store?.hitCount ?? 0) - earlierHits });
  }
  return { responses, log };
}
