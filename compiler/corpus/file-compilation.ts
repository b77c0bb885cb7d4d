import { DependencyRecorder } from "../cache/dependency-set.ts";
import type { Store } from "../cache/store.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import { UserPassGuard } from "../session/guard.ts";
import { getStandardPipeline } from "../session/pipelines.ts";
import { optimize } from "../targets/compile.ts";
import {
  deserializeFile,
  type FileState,
  isCacheable,
  mapPrograms,
  readFileState,
  type SerializedFile,
  type SourceFile,
  serializeFile,
} from "./file-state.ts";
import { getPartition } from "./partition.ts";

export interface CompileContext {
  readonly pipeline: Pipeline;
  readonly store?: Store;
  /** The result will be cached, so dependencies are recorded. */
  readonly isRecording?: boolean;
}

export interface CompileRange {
  readonly source: SourceFile;
  /** The default is the latest cached state, or else the source. */
  readonly start?: { readonly index: number; readonly state: SerializedFile };
  /** An index into the partition's nodes. The default is the end of the NIR passes. */
  readonly end?: number;
}

export interface CompiledRange {
  readonly state: FileState;
  /** No user's function altered the NIR in this range, and no program failed. */
  readonly isIdle: boolean;
}

/** The cache key of a file's state before the partition's node `index`, if that state is cacheable. */
export function getStateKey(source: SourceFile, pipeline: Pipeline, index: number): string | undefined {
  const prefixHash = getPartition(pipeline).prefixHashes.get(index);
  return prefixHash && source.hash && `state ${prefixHash} ${source.hash}`;
}

/** Runs a range of a pipeline's NIR passes on a file. */
export function compileRange(range: CompileRange, { pipeline, store, isRecording }: CompileContext): CompiledRange {
  const { nodes, checkpoints } = getPartition(pipeline);
  const { source, end = nodes.length } = range;
  const start = range.start ?? findCachedState(source, end, { pipeline, store });
  let index = start?.index ?? 0;
  let state = start ? deserializeFile(start.state) : readFileState(source);
  let isIdle = true;
  // Every compile stops at each checkpoint, so its result does not depend on where it started.
  for (const stop of [...checkpoints.filter((checkpoint) => checkpoint < end), end]) {
    if (stop <= index) continue;
    const segment = nodes.slice(index, stop);
    const failureCount = state.failures.length;
    state = mapPrograms(state, (program) => {
      const guard = UserPassGuard.create(pipeline);
      const recorder = isRecording ? new DependencyRecorder(guard, program.dependencies) : undefined;
      optimize(program, pipeline, { observer: recorder ?? guard, nodes: segment });
      if (guard?.isIdle === false) isIdle = false;
      return {
        ...program,
        isChanged: program.isChanged || guard?.changed === true,
        dependencies: recorder?.dependencies,
      };
    });
    if (state.failures.length > failureCount) isIdle = false;
    index = stop;

    // Only the standard pipeline's checkpoints are shared by enough compiles to be worth their size.
    const key = isRecording && stop < end && isCacheable(state) ? getStateKey(source, pipeline, stop) : undefined;
    if (key && key === getStateKey(source, getStandardPipeline(pipeline), stop)) {
      store?.set(key, serializeFile(state), { isIntermediate: true });
    }
  }
  return { state, isIdle };
}

function findCachedState(source: SourceFile, end: number, { pipeline, store }: CompileContext): CompileRange["start"] {
  for (const index of [...getPartition(pipeline).prefixHashes.keys()].reverse()) {
    const key = index <= end ? getStateKey(source, pipeline, index) : undefined;
    const state = key ? store?.get<SerializedFile>(key) : undefined;
    if (state !== undefined) return { index, state };
  }
  return undefined;
}
