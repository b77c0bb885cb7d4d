import { type CapturedState, captureState } from "../driver/language.ts";
import type { PipelineNode } from "../driver/nodes.ts";
import type { Pass } from "../driver/pass.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import { type Observer, type Unit, validateAfter, verifyPassResult } from "../driver/step.ts";
import { assertDefined } from "../ir/errors.ts";

/**
 * Checks the passes added to a pipeline, so that an error names the pass that caused it. Their output is validated, and
 * a user-defined pass is also audited for its progress flag and preserved metadata.
 */
export class UserPassGuard implements Observer {
  /** True if an added pass has made progress. */
  changed = false;
  /** True while no user-defined pass has modified the IR, including ids and use order. */
  isIdle = true;
  /** The IR state before the currently running user-defined pass. */
  private before: CapturedState<unknown> | undefined;
  private readonly added: readonly PipelineNode[];

  constructor(added: readonly PipelineNode[]) {
    this.added = added;
  }

  /** Returns undefined for a standard pipeline, which needs no guard. */
  static create(pipeline: Pipeline): UserPassGuard | undefined {
    const { added } = pipeline;
    return added.length > 0 ? new UserPassGuard(added) : undefined;
  }

  enter(node: PipelineNode, unit: Unit): void {
    if (this.isUserPass(node)) this.before = captureState(unit.language, unit.ir);
  }

  leave(node: PipelineNode, unit: Unit, progress: boolean): void {
    if (this.isUserPass(node)) this.verifyPass(node, unit, progress);
    else if (progress && this.added.includes(node)) validateAfter(node.name, unit);
    else return;
    if (progress) this.changed = true;
  }

  private isUserPass(node: PipelineNode): node is Pass & { closure: true } {
    return node.kind === "pass" && node.closure && this.added.includes(node);
  }

  private verifyPass(pass: Pass, unit: Unit, progress: boolean): void {
    const before = assertDefined(this.before, `the state before ${pass.name}`);
    if (!progress && before.isIdentical(unit.ir)) return;
    this.isIdle = false;
    verifyPassResult(pass, unit, progress, before);
  }
}
