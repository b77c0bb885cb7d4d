/**
 * Global code motion. An instruction that depends only on its sources can be scheduled anywhere between its sources and
 * its uses. It is hoisted out of every loop in which it is invariant, then sunk as close to its uses as possible
 * without entering a loop.
 *
 *   loop {                              k = fmul a, b
 *     k = fmul a, b               =>    loop {
 *     x = fadd x, k                       x = fadd x, k
 *   }                                   }
 */
import { commonDominator, dominates, isReachable } from "../analysis/dominance.ts";
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import type { Block, Loop } from "../ir/control-flow.ts";
import { afterBlockBeforeJump } from "../ir/cursor.ts";
import { moveInstr, replaceInstr } from "../ir/edit.ts";
import type { AluInstr, Instr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { canReorder, hasImplicitDerivatives } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { hashInstr, instrsEqual } from "./instr-equality.ts";
import { findRepeatingLoop, sinkInstrs } from "./opt-sink.ts";

export interface GcmOptions {
  /** Whether equal ALU instructions in different branches are merged into their common dominator. */
  readonly valueNumber: boolean;
  /** Nothing is hoisted from a loop with more instructions than this, since an extra live value may cause a spill. */
  readonly maxLoopSize: number;
}

export const optGcm = nirPass<GcmOptions>({
  name: "opt_gcm",
  summary: "Hoists loop-invariant instructions, and sinks instructions into the branch that uses them",
  options: { valueNumber: false, maxLoopSize: 100 },
  parts: {
    value_number: "With valueNumber, merges equal ALU instructions of which neither dominates the other",
    hoist: "Hoists an instruction out of the loops in which it is invariant",
    sink: "Moves an instruction down to the block that dominates its uses",
  },
  requires: CONTROL_FLOW,
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      if (impl.body.first.next === null) return false;
      const merged = ctx.options.valueNumber && mergeEqualAlu(impl, ctx);
      const hoisted = hoistInvariants(impl, ctx);
      return sinkInstrs(impl, ctx, (instr) => (isMovable(instr) ? "sink" : null), isMemoryAccess) || hoisted || merged;
    }),
});

/** Derivatives and subgroup operations depend on the active lanes, and most loads depend on memory ordering. */
function isMovable(instr: Instr): boolean {
  switch (instr.kind) {
    case "alu":
    case "const":
    case "undef":
      return true;
    case "tex":
      return !hasImplicitDerivatives(instr);
    case "intrinsic":
      return canReorder(instr) && instr.op !== intrinsics.load_helper_invocation;
    default:
      return false;
  }
}

function isMemoryAccess({ kind }: Instr): boolean {
  return kind === "tex" || kind === "intrinsic";
}

function mergeEqualAlu(impl: FunctionImpl, ctx: PassContext): boolean {
  const buckets = new Map<number, AluInstr[]>();
  let progress = false;
  for (const block of impl.blocks.filter(isReachable)) {
    for (const instr of block.instrs) {
      if (instr.kind !== "alu") continue;
      const bucket = buckets.getOrInsert(hashInstr(instr), []);
      const match = bucket.find((other) => instrsEqual(other, instr));
      if (match === undefined) bucket.push(instr);
      if (match === undefined || !ctx.fire("value_number", instr)) continue;
      const dominator = commonDominator(match.block, block);
      if (dominator !== null && !dominates(match.block, block)) moveInstr(afterBlockBeforeJump(dominator), match);
      match.exact ||= instr.exact;
      replaceInstr(instr, match);
      progress = true;
    }
  }
  return progress;
}

function hoistInvariants(impl: FunctionImpl, ctx: PassContext<GcmOptions>): boolean {
  // By block index: the number of instructions before the block.
  const blockStarts = [0];
  for (const block of impl.blocks) blockStarts.push(blockStarts[block.index] + block.instrs.length);
  const isSmall = (loop: Loop): boolean =>
    blockStarts[loop.next.index] - blockStarts[loop.body.first.index] <= ctx.options.maxLoopSize;

  let progress = false;
  for (const block of impl.blocks) {
    const innermost = isReachable(block) ? findRepeatingLoop(block) : null;
    if (innermost === null) continue;
    for (const instr of block.instrs) {
      if (instr.kind === "const" || instr.kind === "undef" || !isMovable(instr)) continue;
      let target: Block | null = null;
      for (let loop: Loop | null = innermost; loop && isInvariant(instr, loop); loop = findRepeatingLoop(loop)) {
        if (!isSmall(loop)) {
          ctx.reject(instr, "the loop is too large to keep another value live across it");
          break;
        }
        target = loop.prev;
      }
      if (target === null || !canSpeculate(instr, ctx) || !ctx.fire("hoist", instr)) continue;
      for (const { def } of instr.srcs) {
        if (def.block.index > target.index) moveInstr(afterBlockBeforeJump(target), def);
      }
      moveInstr(afterBlockBeforeJump(target), instr);
      progress = true;
    }
  }
  return progress;
}

/** A constant source inside the loop is hoisted with its user. */
function isInvariant(instr: Instr, loop: Loop): boolean {
  return instr.srcs.every(({ def }) => def.kind === "const" || def.block.index <= loop.prev.index);
}

/** A hoisted load runs speculatively, so its address must be known to be in bounds. */
function canSpeculate(instr: Instr, ctx: PassContext): boolean {
  if (instr.kind !== "intrinsic" || instr.srcs.every(({ def }) => def.kind === "const")) return true;
  return ctx.reject(instr, "the address may be in bounds only inside the loop");
}
