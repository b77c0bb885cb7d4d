import type { Block } from "../ir/control-flow.ts";
import type { FunctionImpl } from "../ir/shader.ts";

export type MetadataName = "block_index" | "instr_index" | "dominance" | "live_defs" | "loop_analysis" | "divergence";

/** The metadata preserved by a pass that changes no blocks or jumps. */
export const CONTROL_FLOW: readonly MetadataName[] = ["block_index", "dominance"];

/** Invalidates all metadata of `impl` except `preserved`. */
export function preserveMetadata(impl: FunctionImpl, preserved: readonly string[]): void {
  for (const name of impl.metadata.keys()) if (!preserved.includes(name)) impl.metadata.delete(name);
}

export interface AnalysisDefinition<Result> {
  readonly name: MetadataName;
  compute(impl: FunctionImpl): Result;
  /** Formats `result` for the current state of `impl`. A result is stale if a recomputed one formats differently. */
  summarize(impl: FunctionImpl, result: Result): string;
}

interface Entry<Result> {
  readonly blocks: readonly Block[];
  readonly result: Result;
}

/** One kind of metadata, computed on demand and cached on the function until a pass invalidates it. */
export class Analysis<Result = unknown> {
  readonly name: MetadataName;
  private readonly definition: AnalysisDefinition<Result>;

  constructor(definition: AnalysisDefinition<Result>) {
    this.definition = definition;
    this.name = definition.name;
  }

  /** The result for `impl`. Control flow edits within a pass are detected; after other edits, call `drop` first. */
  of(impl: FunctionImpl): Result {
    const entry = this.getEntry(impl);
    const blocks = impl.blocks;
    if (entry?.blocks === blocks) return entry.result;
    const result = this.definition.compute(impl);
    impl.metadata.set(this.name, { blocks, result });
    return result;
  }

  isValid(impl: FunctionImpl): boolean {
    return impl.metadata.has(this.name);
  }

  drop(impl: FunctionImpl): void {
    impl.metadata.delete(this.name);
  }

  /** Whether the cached result is marked valid but out of date. Recomputes the analysis. */
  isStale(impl: FunctionImpl): boolean {
    const entry = this.getEntry(impl);
    if (entry === undefined) return false;
    const blocks = impl.blocks;
    if (blocks.length !== entry.blocks.length || blocks.some((block, i) => block !== entry.blocks[i])) return true;
    const cachedSummary = this.definition.summarize(impl, entry.result);
    this.drop(impl);
    return cachedSummary !== this.definition.summarize(impl, this.of(impl));
  }

  private getEntry(impl: FunctionImpl): Entry<Result> | undefined {
    return impl.metadata.get(this.name) as Entry<Result> | undefined;
  }
}

/** Computes each block's `index` in program order. */
export const blockIndex = new Analysis({ name: "block_index", compute: (impl) => impl.blocks, summarize: () => "" });

/** Computes each instruction's `index` in program order. The result is the instruction count. */
export const instrIndex = new Analysis({
  name: "instr_index",
  compute(impl): number {
    let count = 0;
    for (const block of impl.blocks) {
      for (let instr = block.first; instr !== null; instr = instr.next) instr.index = count++;
    }
    return count;
  },
  summarize: (impl) => String(impl.instrs.every((instr, i, instrs) => i === 0 || instrs[i - 1].index < instr.index)),
});
