import type { Pass } from "../../driver/pass.ts";
import { runStep, verifyPassResult } from "../../driver/step.ts";
import { Builder } from "../../ir/builder.ts";
import { afterCfList } from "../../ir/cursor.ts";
import { IrError } from "../../ir/errors.ts";
import type { Shader } from "../../ir/shader.ts";
import { validateShader } from "../../ir/validate.ts";
import { passCatalog } from "../../passes/index.ts";
import { nirLanguage } from "../../passes/language.ts";
import { getErrorMessage } from "../errors.ts";
import type { StepRecord } from "./history.ts";
import { IdentityTracker } from "./identity.ts";
import { getValidMetadata, restoreMetadata } from "./metadata.ts";
import { collectFirings, type Firing } from "./rewrites.ts";
import { ShaderSnapshot } from "./snapshot.ts";

/** A shader and its step history. Detects manual edits, and rolls back failed passes. */
export class Timeline {
  private readonly recorded: StepRecord[] = [];
  private readonly identities: IdentityTracker;
  private activeBuilder: Builder | undefined;
  /** True once user code has had access to IR objects. Before that, undo need not preserve their identity. */
  private isExposed = false;
  /** Stays set if a pass was interrupted, because termination skips `finally` blocks. */
  private isPassRunning = false;
  private readonly current: Shader;

  constructor(current: Shader, startLabel: string) {
    this.current = current;
    this.identities = new IdentityTracker(current);
    const state = new ShaderSnapshot(current);
    this.addStep({ name: startLabel, kind: "start", before: state, after: state });
  }

  /** The current IR, which may be in the middle of an edit. */
  get shader(): Shader {
    if (this.isPassRunning) this.rollBack();
    return this.current;
  }

  /** Starts tracking object identity. Call it before returning any IR object to user code. */
  exposeIr(): this {
    void this.shader;
    if (!this.isExposed) this.identities.trackObjects();
    this.isExposed = true;
    return this;
  }

  /** The validated IR. Any pending edit is first recorded as a step. */
  get validated(): Shader {
    const shader = this.shader;
    this.activeBuilder?.finish();
    // An edit invalidates metadata only when recorded, so the valid analyses still describe the last state.
    this.last.validMetadata = getValidMetadata(shader);
    if (!this.isEdited()) return shader;
    try {
      validateShader(shader);
    } catch (error) {
      throw new IrError(`The manual edit left the shader invalid; undo() reverts it. ${getErrorMessage(error)}`);
    }
    const dropped = getValidMetadata(shader);
    for (const impl of shader.functions) impl.metadata.clear();
    this.addStep({ name: "edit", kind: "edit", before: this.last.after, after: new ShaderSnapshot(shader), dropped });
    return shader;
  }

  get steps(): readonly StepRecord[] {
    void this.validated;
    return this.recorded;
  }

  get builder(): Builder {
    this.activeBuilder ??= new Builder(this.exposeIr().shader.entry);
    return this.activeBuilder;
  }

  run(pass: Pass<Shader>): StepRecord {
    if (!passCatalog.some((entry) => entry.pass.run === pass.run)) this.exposeIr();
    const shader = this.validated;
    const validBefore = [...new Set([...getValidMetadata(shader), ...pass.requires])];
    const firings: Firing[] = [];
    const before = this.last.after;
    let progress = false;
    let milliseconds = 0;
    const timedPass: Pass<Shader> = {
      ...pass,
      // Timed here to exclude the analyses that the pass requires.
      run(ir, ctx) {
        const start = performance.now();
        progress = pass.run(ir, ctx);
        milliseconds = performance.now() - start;
        return progress;
      },
    };
    this.isPassRunning = true;
    try {
      const unit = { ir: shader, language: nirLanguage, stage: null, variant: null };
      verifyPassResult(pass, unit, runStep(timedPass, unit, { observer: collectFirings(firings) }), before);
    } catch (error) {
      this.rollBack();
      throw error;
    }
    this.isPassRunning = false;
    if (progress) this.moveBuilderToEnd();

    const after = progress ? new ShaderSnapshot(shader) : before;
    // A pass that changes nothing may still have reordered uses, which would look like an edit.
    if (!progress && this.isEdited()) this.rollBack(getValidMetadata(shader));
    const dropped = validBefore.filter((name) => !getValidMetadata(shader).includes(name));
    return this.addStep({ name: pass.name, kind: "pass", before, after, firings, dropped, milliseconds, pass });
  }

  /** Undoes the last `steps` steps. A pending edit counts as one step. */
  undo(steps: number): void {
    if (!Number.isInteger(steps) || steps < 0) throw new IrError(`undo expected a number of steps, not ${steps}`);
    void this.shader;
    if (steps === 0) return;
    const maxSteps = this.recorded.length - (this.isEdited() ? 0 : 1);
    if (maxSteps === 0) throw new IrError("There is no step to undo");
    if (steps > maxSteps)
      throw new IrError(`Cannot undo ${steps} steps: there ${maxSteps === 1 ? "is" : "are"} only ${maxSteps}`);
    this.last.validMetadata = getValidMetadata(this.current);
    this.recorded.length = maxSteps - steps + 1;
    this.rollBack();
  }

  private get last(): StepRecord {
    return this.recorded[this.recorded.length - 1];
  }

  private addStep(step: Pick<StepRecord, "name" | "kind" | "before" | "after"> & Partial<StepRecord>): StepRecord {
    if (this.isExposed) this.identities.trackObjects();
    const kept = getValidMetadata(this.current);
    this.recorded.push({ firings: [], dropped: [], milliseconds: 0, kept, validMetadata: kept, ...step });
    return this.last;
  }

  private isEdited(): boolean {
    try {
      return !this.last.after.matchesIgnoringNextId(this.current);
    } catch {
      // Serialization fails only on IR that an edit has corrupted.
      return true;
    }
  }

  private rollBack(metadata = this.last.validMetadata): void {
    // A failed pass may leave IR that cannot be traversed, and user code has no references to its new instructions.
    const untracked = this.isPassRunning ? [] : this.current.functions.flatMap((impl) => impl.instrs);
    this.isPassRunning = false;
    this.identities.restoreInPlace(this.last.after.restore(), untracked);
    restoreMetadata(this.current, metadata);
    this.moveBuilderToEnd();
  }

  /** Resets the cursor, whose position may have been removed. The builder is reused because a cell may reference it. */
  private moveBuilderToEnd(): void {
    if (this.activeBuilder === undefined) return;
    const entry = this.current.entry;
    Object.assign(this.activeBuilder, new Builder(entry));
    this.activeBuilder.cursor = afterCfList(entry.body);
  }
}
