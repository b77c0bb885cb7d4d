import type { Subject } from "../../driver/language.ts";
import type { Checkpoint, Lowering, PipelineNode } from "../../driver/nodes.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Pipeline } from "../../driver/pipeline.ts";
import { type Observer, type Unit, validateAfter } from "../../driver/step.ts";
import type { Program, Shader } from "../../ir/shader.ts";
import { nirLanguage, programLanguage } from "../../passes/language.ts";
import { getBackEnd } from "../../targets/compile.ts";
import type { Firing } from "./rewrites.ts";
import { MachineSnapshot, ProgramSnapshot, ShaderSnapshot, type Snapshot } from "./snapshot.ts";

/** One run of a pass or a lowering. */
export interface RecordedStep {
  readonly node: Pass | Lowering;
  /** The names of the enclosing pipeline nodes, outermost first. */
  readonly path: readonly string[];
  /** Set on the first standard step after a checkpoint. */
  readonly checkpoint: Checkpoint | undefined;
  readonly stage: string | null;
  readonly variant: string | null;
  readonly before: Snapshot;
  readonly after: Snapshot;
  readonly progress: boolean;
  readonly firings: readonly Firing[];
  /** The number of non-essential rewrites before this step. */
  readonly firstRewrite: number;
  readonly milliseconds: number;
  /** The disabled switches. */
  readonly off: readonly string[];
}

/** Captures the state of `unit`, in any of the pipeline's IRs. */
export function createSnapshot(unit: Unit, pipeline: Pipeline): Snapshot {
  if (unit.language === nirLanguage) return new ShaderSnapshot(unit.ir as Shader);
  if (unit.language !== programLanguage) return new MachineSnapshot(unit, getBackEnd(pipeline, unit.language));
  return new ProgramSnapshot((unit.ir as Program).shaders.map((shader) => new ShaderSnapshot(shader)));
}

/** Observes a compile, validates each change, and records the IR before and after each step. */
export class Recorder implements Observer {
  readonly steps: RecordedStep[] = [];
  private readonly nodeStack: PipelineNode[] = [];
  private readonly states = new WeakMap<object, Snapshot>();
  private before: Snapshot | undefined;
  private checkpoint: Checkpoint | undefined;
  private firings: Firing[] = [];
  private rewriteCount = 0;
  private readonly pipeline: Pipeline;
  private readonly validates: boolean;

  /** Pass `validates = false` for a compile that is known to succeed. */
  constructor(pipeline: Pipeline, validates = true) {
    this.pipeline = pipeline;
    this.validates = validates;
  }

  enter(node: PipelineNode, unit: Unit): void {
    const parent = this.nodeStack.at(-1);
    // A failed attempt may have been rolled back in place, which makes the cached snapshot stale.
    if (parent?.kind === "firstThatFits" && parent.attempts.some(([first]) => first === node))
      this.invalidateSnapshot(unit);
    this.nodeStack.push(node);
    this.firings = [];
    if (node.kind === "pass" || node.kind === "lowering") this.before = this.getSnapshot(unit);
  }

  fire(_pass: Pass, part: string, subject: Subject | null): boolean {
    this.firings.push({ part, id: subject?.id });
    return true;
  }

  leave(node: PipelineNode, unit: Unit, progress: boolean, milliseconds: number): void {
    this.nodeStack.pop();
    if (node.kind === "checkpoint") this.checkpoint = node;
    if ((node.kind !== "pass" && node.kind !== "lowering") || this.before === undefined) return;
    if (progress) {
      if (this.validates) validateAfter(node.name, unit);
      this.invalidateSnapshot(unit);
    }
    const { before, firings, rewriteCount: firstRewrite } = this;
    const after = progress ? this.getSnapshot(unit) : before;
    const path = this.nodeStack.map((ancestor) => ancestor.name);
    const { stage, variant } = unit;
    const { added, off } = this.pipeline;
    // A user pass inserted directly after a checkpoint counts as preceding the checkpoint.
    const checkpoint = added.includes(node as Pass) ? undefined : this.checkpoint;
    if (checkpoint !== undefined) this.checkpoint = undefined;
    const position = { node, checkpoint, path, stage, variant };
    this.steps.push({ ...position, before, after, progress, firings, firstRewrite, milliseconds, off });
    if (node.kind === "pass" && !node.essential) this.rewriteCount += firings.length;
  }

  private getSnapshot(unit: Unit): Snapshot {
    if (unit.language === programLanguage) {
      const stages = (unit.ir as Program).shaders.map((ir) => this.getSnapshot({ ...unit, ir, language: nirLanguage }));
      return new ProgramSnapshot(stages as ShaderSnapshot[]);
    }
    return this.states.getOrInsertComputed(unit.ir as object, () => createSnapshot(unit, this.pipeline));
  }

  private invalidateSnapshot({ ir, language }: Unit): void {
    for (const unit of language === programLanguage ? (ir as Program).shaders : [ir])
      this.states.delete(unit as object);
  }
}
