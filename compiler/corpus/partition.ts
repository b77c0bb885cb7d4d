import { hashContent } from "../cache/hash.ts";
import type { PipelineNode } from "../driver/nodes.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import { containsLocalNode, hashNodes } from "./pipeline-spec.ts";

/**
 * A pipeline's NIR passes, split at the points where a file's state can be cached or passed to another thread. A point
 * is an index into `nodes`, and is the same on every thread.
 */
export interface PipelinePartition {
  readonly nodes: readonly PipelineNode[];
  /** Where the pipeline's checkpoint nodes were. */
  readonly checkpoints: readonly number[];
  /** The range that must run on the thread that holds the closures. Both are `nodes.length` if there is none. */
  readonly localStart: number;
  readonly localEnd: number;
  /** The back end has a closure, so everything from `localStart` on is local. */
  readonly isBackEndLocal: boolean;
  readonly hasClosure: boolean;
  /** The hash of the nodes before each checkpoint, `localStart` and the end; undefined if they are not cacheable. */
  readonly prefixHashes: ReadonlyMap<number, string | undefined>;
  readonly backEndHash: string | undefined;
  /** The hash of the whole pipeline. */
  readonly hash: string | undefined;
}

const partitions = new WeakMap<Pipeline, PipelinePartition>();

export function getPartition(pipeline: Pipeline): PipelinePartition {
  return partitions.getOrInsertComputed(pipeline, partitionPipeline);
}

function partitionPipeline(pipeline: Pipeline): PipelinePartition {
  const isLocal = (node: PipelineNode): boolean => containsLocalNode([node], pipeline);
  const nodes: PipelineNode[] = [];
  const checkpoints: number[] = [];
  for (const node of pipeline.optimizer) {
    if (node.kind === "checkpoint") checkpoints.push(nodes.length);
    else if (node.kind !== "eachStage" || !isLocal(node)) nodes.push(node);
    else {
      // Stages are independent, so the body can be split anywhere.
      const [start, end] = findRange(node.body, isLocal);
      const bodies = [node.body.slice(0, start), node.body.slice(start, end), node.body.slice(end)];
      nodes.push(...bodies.filter((body) => body.length > 0).map((body) => ({ ...node, body })));
    }
  }
  const [localStart, localEnd] = findRange(nodes, isLocal);
  const isBackEndLocal = pipeline.backEnd.some(isLocal);
  const points = [...new Set([...checkpoints, localStart, nodes.length])].sort((a, b) => a - b);
  const prefixHashes = new Map(points.map((index) => [index, hashNodes(nodes.slice(0, index), pipeline)]));
  const [optimizerHash, backEndHash] = [prefixHashes.get(nodes.length), hashNodes(pipeline.backEnd, pipeline)];
  const hasClosure = isBackEndLocal || localStart < localEnd;
  const hash = optimizerHash && backEndHash && hashContent(optimizerHash + backEndHash);
  return { nodes, checkpoints, localStart, localEnd, isBackEndLocal, hasClosure, prefixHashes, backEndHash, hash };
}

/** The half-open range from the first node that satisfies `predicate` to the last. */
function findRange(nodes: readonly PipelineNode[], predicate: (node: PipelineNode) => boolean): [number, number] {
  const first = nodes.findIndex(predicate);
  return first < 0 ? [nodes.length, nodes.length] : [first, nodes.findLastIndex(predicate) + 1];
}
