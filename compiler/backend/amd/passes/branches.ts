import type { PassContext } from "../../../driver/pass.ts";
import type { LaneMask } from "../ir/lane-mask.ts";
import { defineAmdPass } from "../ir/language.ts";
import { rebuildLinearCfg } from "../ir/linear-graph.ts";
import { ops } from "../ir/ops.ts";
import type { Block, Instr, Program } from "../ir/program.ts";

/**
 * Simplifies control flow after copy coalescing has left many blocks empty. Blocks are visited in reverse order, so the
 * code after a block is final when the block is visited.
 */
export const amdBranches = defineAmdPass({
  name: "amd_branches",
  summary: "Removes redundant branches and changes of exec",
  parts: {
    thread: "Threads chains of branches, and removes branches to the next instruction",
    exec: "Removes a write of exec that the next instruction overwrites",
    skip: "Runs a short block with an empty exec mask, which is faster than branching over it",
  },
  run(program, ctx) {
    if (program.blocks.length === 1) return false;
    const optimizer = new BranchOptimizer(program, ctx);
    for (let index = program.blocks.length - 1; index >= 0; index--) optimizer.optimizeBlock(program.blocks[index]);
    rebuildLinearCfg(program, (block) => {
      if (block.index === 0 || block.preds.length > 0) return true;
      optimizer.progress ||= block.instrs.length > 0;
      block.instrs = [];
      return false;
    });
    return optimizer.progress;
  },
});

class BranchOptimizer {
  progress = false;
  /** By block: the first non-empty block at or after it, or the last block. */
  private readonly nonEmpty: Block[];
  private readonly program: Program;
  private readonly ctx: PassContext;

  constructor(program: Program, ctx: PassContext) {
    this.program = program;
    this.ctx = ctx;
    this.nonEmpty = [...program.blocks];
  }

  optimizeBlock(block: Block): void {
    const next: Block | undefined = this.nonEmpty[block.index + 1];
    if (next === undefined) return;
    const { instrs } = block;
    for (let i = instrs.length - 1; i >= 0 && instrs[i].target !== null; i--) this.threadBranch(block, instrs[i]);
    while (this.removeLastInstr(block, next));
    if (block.instrs.length === 0) this.nonEmpty[block.index] = next;
  }

  private fire(part: string, instr: Instr): boolean {
    const isAllowed = this.ctx.fire(part, instr);
    this.progress ||= isAllowed;
    return isAllowed;
  }

  /** The block that execution reaches from `block`, past empty blocks and one unconditional branch. */
  private resolveTarget(block: Block): Block {
    const next = this.nonEmpty[block.index];
    const [first] = next.instrs;
    return first?.op === ops.s_branch && first.target !== null ? first.target : next;
  }

  private threadBranch(block: Block, branch: Instr): void {
    const { target } = branch;
    if (target === null || target.index <= block.index) return;
    const destination = this.resolveTarget(target);
    if (destination !== target && this.fire("thread", branch)) branch.target = destination;
  }

  private removeLastInstr(block: Block, next: Block): boolean {
    const { instrs } = block;
    const lm = this.program.device.laneMask;
    const last = instrs.at(-1);
    if (last === undefined) return false;
    let part: string | null = null;
    if (last.target === null) {
      if (last.op.format === "sopc") part = "thread";
      else if (last.defs[0] === lm.exec && ignoresExec(lm, this.resolveTarget(next))) part = "exec";
    } else if (last.target === next || last.target === this.resolveTarget(next)) part = "thread";
    else if (last.op === ops.s_cbranch_execz && this.isCheapToRun(block, last.target)) part = "skip";
    else return this.invertOverJump(block, last, next);
    if (part === null || !this.fire(part, last)) return false;
    instrs.pop();
    return true;
  }

  /** `s_cbranch_scc0 A; s_branch B; A:` becomes `s_cbranch_scc1 B`. */
  private invertOverJump(block: Block, branch: Instr, next: Block): boolean {
    const [jump] = next.instrs;
    const { inverse } = branch.op;
    if (jump?.op !== ops.s_branch || inverse === null || branch.target !== this.nonEmpty[next.index + 1]) return false;
    for (let index = block.index + 1; index <= next.index; index++) {
      const { preds } = this.program.blocks[index];
      if (preds.some((pred) => pred.index >= index || pred.index < block.index)) return false;
    }
    if (!this.fire("thread", branch)) return false;
    this.nonEmpty.fill(branch.target, block.index + 1, next.index + 1);
    branch.op = inverse;
    branch.target = jump.target;
    next.instrs = [];
    return false;
  }

  /** Whether the code between `block` and a later `target` is short and safe to run with an empty exec mask. */
  private isCheapToRun(block: Block, target: Block): boolean {
    const { laneMask: lm, latencies } = this.program.device;
    let count = 0;
    for (let next = this.nonEmpty[block.index + 1]; next.index < target.index; next = this.nonEmpty[next.index + 1]) {
      const { instrs } = next;
      count += instrs.length;
      if (count > latencies.takenBranch || !instrs.every((_, i) => isSafeWithEmptyExec(lm, instrs, i))) return false;
    }
    return target.index > block.index;
  }
}

function ignoresExec(lm: LaneMask, { instrs }: Block): boolean {
  const [first] = instrs;
  return first?.op === ops.s_endpgm || (first?.op === lm.mov && first.defs[0] === lm.exec);
}

function isSafeWithEmptyExec(lm: LaneMask, instrs: Instr[], index: number): boolean {
  const { op, defs } = instrs[index];
  if (op.isValu || op.isSalu || op.format === "vintrp") return op !== ops.v_readfirstlane_b32 && defs[0] !== lm.exec;
  // With an empty exec mask, `mask & ~exec` leaves the mask non-zero, so the branch is not taken.
  const previous = instrs[index - 1];
  return op === ops.s_cbranch_scc0 && previous?.op === lm.andn2 && previous.srcs[1] === lm.exec;
}
