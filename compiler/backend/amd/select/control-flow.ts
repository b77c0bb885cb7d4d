/**
 * Structured control flow on a wave. A uniform if or loop uses plain branches. A divergent one disables lanes in
 * exec, and saves masks of the lanes to restore:
 *
 *             s_and_saveexec_b64 $saved, condition
 *             s_cbranch_execz invert
 *             ...then...
 *     invert: s_andn2_b64 exec, $saved, exec
 *             s_cbranch_execz merge
 *             ...else...
 *     merge:  s_mov_b64 exec, $saved
 *
 * A lane that breaks, continues or is discarded is cleared from every saved mask that would restore it too early. No
 * code runs with an empty exec mask: wherever exec can be empty, a branch skips to the next reconvergence point.
 */
import type { If } from "../../../ir/control-flow.ts";
import { assertDefined } from "../../../ir/errors.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { type Block, Flag } from "../ir/program.ts";
import { ALL_ONES, type Value, ZERO } from "../ir/value.ts";
import type { Selector } from "./selector.ts";
import type { LoopDivergence } from "./usage-info.ts";

interface IfFrame {
  readonly kind: "if";
  /** Exec on entry, minus the lanes that have since jumped out. Null if the condition is uniform. */
  readonly saved: Value | null;
  readonly before: Block;
  readonly elseBlock: Block;
  readonly merge: Block;
  /** The branch target for when the current side has no active lanes. */
  resume: Block;
  hasExits: boolean;
  readonly scopeDepth: number;
}

interface LoopFrame {
  readonly kind: "loop";
  /** Exec on entry. Null if the loop has no divergent jump or discard. */
  readonly saved: Value | null;
  /** The lanes that run the next iteration. Null if the loop has no divergent continue. */
  readonly loopMask: Value | null;
  readonly info: LoopDivergence;
  readonly header: Block;
  readonly exit: Block;
  readonly resume: Block;
  readonly scopeDepth: number;
}

export class ControlFlow {
  /** The branch target for when all pixels of the wave are discarded. */
  earlyExit: Block | null = null;
  private readonly frames: (IfFrame | LoopFrame)[] = [];
  private loopDepth = 0;
  /** Whether the current block has ended in a jump. */
  private hasJumped = false;
  private readonly s: Selector;

  constructor(s: Selector) {
    this.s = s;
  }

  beginIf(node: If): void {
    const { s } = this;
    const { program, block: before } = s;
    const condition = s.read(node.condition);
    const saved = node.condition.def.divergent ? program.variable(s.lm.regClass) : null;
    const elseBlock = program.block();
    const merge = program.block();
    if (saved === null) s.emit(s.lm.cmp_lg, [], [s.andExec(condition), ZERO], Flag.blockEnd);
    else s.emit(s.lm.and_saveexec, [saved], [condition], Flag.blockEnd);
    if (saved !== null) merge.divergenceBlock = before;
    this.emitBranch(saved === null ? ops.s_cbranch_scc0 : ops.s_cbranch_execz, elseBlock);
    const { scopeDepth } = s;
    this.frames.push({ kind: "if", saved, before, elseBlock, merge, resume: elseBlock, hasExits: false, scopeDepth });
    this.splitBlock();
  }

  beginElse(): void {
    const { s } = this;
    const frame = this.findFrame("if");
    s.leaveScope(frame.scopeDepth);
    if (!this.hasJumped) frame.merge.logicalPreds.push(s.block);
    if (frame.saved === null && !this.hasJumped) this.emitJump(frame.merge);
    this.enterBlock(frame.elseBlock);
    if (frame.saved !== null) {
      s.emit(s.lm.andn2, [s.lm.exec], [frame.saved, s.lm.exec], Flag.blockEnd);
      this.emitBranch(ops.s_cbranch_execz, frame.merge);
      frame.resume = frame.merge;
      this.enterBlock(s.program.block());
    }
    s.block.logicalPreds.push(frame.before);
  }

  /** Enters the block after an if. The caller then emits its phis and calls `reconverge`. */
  endIf(): void {
    const frame = this.findFrame("if");
    if (!this.hasJumped) frame.merge.logicalPreds.push(this.s.block);
    this.enterBlock(frame.merge);
  }

  beginLoop(info: LoopDivergence): void {
    const { s } = this;
    const { program, block: before } = s;
    const saveExec = (): Value =>
      s.emit(s.lm.mov, [program.variable(s.lm.regClass)], [s.lm.exec], Flag.blockEnd).defs[0];
    const isDivergent = info.hasDivergentBreak || info.hasDivergentContinue;
    const saved = isDivergent || info.discards ? saveExec() : null;
    const loopMask = info.hasDivergentContinue ? saveExec() : null;
    const header = program.block();
    const exit = program.block();
    const resume = loopMask === null ? exit : program.block();
    if (loopMask !== null) header.divergenceBlock = before;
    program.hasDivergentLoop ||= isDivergent;
    if (isDivergent) exit.divergenceBlock = before;
    this.frames.push({ kind: "loop", saved, loopMask, info, header, exit, resume, scopeDepth: s.scopeDepth });
    this.loopDepth++;
    header.logicalPreds.push(before);
    this.enterBlock(header);
  }

  /** Enters the block after a loop and returns the loop header. The caller then emits phis and calls `reconverge`. */
  endLoop(): Block {
    const { s } = this;
    const frame = this.findFrame("loop");
    if (!this.hasJumped) this.emitLoopJump("continue");
    if (frame.loopMask !== null) {
      this.enterBlock(frame.resume);
      s.emit(s.lm.mov, [s.lm.exec], [frame.loopMask], Flag.blockEnd);
      if (frame.info.discards) this.emitBranch(ops.s_cbranch_execz, frame.exit);
      this.emitJump(frame.header);
    }
    this.loopDepth--;
    this.enterBlock(frame.exit);
    return frame.header;
  }

  /** Restores exec after the if or loop that has just ended. */
  reconverge(): void {
    const frame = assertDefined(this.frames.pop(), "an open if or loop");
    this.s.leaveScope(frame.scopeDepth);
    if (frame.saved === null) return;
    this.s.emit(this.s.lm.mov, [this.s.lm.exec], [frame.saved], Flag.blockStart);
    if (frame.kind === "if" ? frame.hasExits : frame.info.discards) this.branchIfExecEmpty();
  }

  /** Emits a break or continue for all active lanes. */
  emitLoopJump(jumpKind: "break" | "continue"): void {
    const { s, frames } = this;
    const loop = this.findFrame("loop");
    const ifs = frames.slice(frames.lastIndexOf(loop) + 1).reverse();
    const divergentIfs = ifs.filter((frame): frame is IfFrame => frame.saved !== null);
    const destination = jumpKind === "break" ? loop.exit : loop.header;
    destination.logicalPreds.push(s.block);
    if (divergentIfs.length === 0 && loop.loopMask === null) {
      this.emitJump(destination);
      return;
    }
    for (const frame of divergentIfs) {
      this.clearLanes(frame.saved, s.lm.exec);
      frame.hasExits = true;
    }
    if (jumpKind === "break") {
      // SCC comes from the outermost mask, which holds every lane that is still in the loop.
      this.clearLanes(loop.loopMask, s.lm.exec);
      this.emitBranch(ops.s_cbranch_scc0, loop.exit);
    }
    this.emitJump((divergentIfs[0] ?? loop).resume);
  }

  /** Discards the active lanes of `condition`. With `stayAsHelpers` they keep running, for derivatives. */
  emitDiscard(condition: Value, stayAsHelpers: boolean): void {
    const { s } = this;
    const masks = this.frames.flatMap((f) => (f.kind === "loop" ? [f.saved, f.loopMask] : [f.saved]));
    const savedMasks = masks.filter((mask) => mask !== null).reverse();
    const isTopLevel = savedMasks.length === 0;
    const lanes = condition === ALL_ONES ? s.lm.exec : isTopLevel ? condition : s.andExec(condition);
    this.earlyExit ??= s.program.block();
    const keepsRunning = stayAsHelpers && s.liveLanes !== null;
    if (!keepsRunning) for (const mask of savedMasks) this.clearLanes(mask, lanes);
    this.clearLanes(s.liveLanes ?? (isTopLevel ? s.lm.exec : null), lanes);
    this.emitBranch(ops.s_cbranch_scc0, this.earlyExit);
    this.splitBlock();
    if (keepsRunning || (isTopLevel && s.liveLanes === null)) return;
    s.emit(s.lm.andn2, [s.lm.exec], [s.lm.exec, lanes], Flag.blockStart);
    for (const frame of this.frames) if (frame.kind === "if") frame.hasExits = true;
    this.branchIfExecEmpty();
  }

  /** Appends a block that has no fall-through predecessor. */
  enterOutOfLine(block: Block): void {
    this.hasJumped = true;
    this.enterBlock(block);
  }

  emitJump(target: Block): void {
    this.emitBranch(ops.s_branch, target);
    this.hasJumped = true;
  }

  private branchIfExecEmpty(): void {
    const frame = this.frames.findLast(({ saved, kind }) => saved !== null || kind === "loop");
    // Without a divergent continue or a discard, exec is not empty here: the last lane's break branches to the exit.
    if (frame === undefined || (frame.kind === "loop" && frame.loopMask === null && !frame.info.discards)) return;
    this.emitBranch(ops.s_cbranch_execz, frame.resume);
    this.splitBlock();
  }

  private clearLanes(mask: Value | null, lanes: Value): void {
    if (mask !== null) this.s.emit(this.s.lm.andn2, [mask], [mask, lanes], Flag.blockEnd);
  }

  private findFrame<Kind extends "if" | "loop">(kind: Kind): Kind extends "if" ? IfFrame : LoopFrame {
    const frame = this.frames.findLast((frame) => frame.kind === kind);
    return assertDefined(frame, `an open ${kind}`) as Kind extends "if" ? IfFrame : LoopFrame;
  }

  private emitBranch(op: Op, target: Block): void {
    const { block } = this.s;
    this.s.emit(op, [], [], Flag.blockEnd).target = target;
    if (target.preds.at(-1) !== block) target.preds.push(block);
  }

  /** Continues in a new block that is both the linear and the logical successor of the current block. */
  private splitBlock(): void {
    const next = this.s.program.block();
    next.logicalPreds.push(this.s.block);
    this.enterBlock(next);
  }

  private enterBlock(block: Block): void {
    const { s } = this;
    if (!this.hasJumped && block.preds.at(-1) !== s.block) block.preds.push(s.block);
    this.hasJumped = false;
    block.loopDepth = this.loopDepth;
    s.program.append(block);
    s.block = block;
  }
}
