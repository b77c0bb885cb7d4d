/**
 * Sinks instructions to the nearest block that dominates all their uses, so that they execute less often and have
 * shorter live ranges.
 *
 *   v = load_input                    if c {
 *   x = mov v.x                  =>     v = load_input
 *   if c { store_output x }             x = mov v.x
 *                                       store_output x
 *                                     }
 *
 * Iterating in reverse sinks a whole chain in one run: after the mov is sunk, the load can be sunk too.
 */

import { dominates, isReachable } from "../analysis/dominance.ts";
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { type Block, type CfNode, enclosingLoop, type Loop } from "../ir/control-flow.ts";
import { afterPhis } from "../ir/cursor.ts";
import { moveInstr } from "../ir/edit.ts";
import type { Instr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { useBlock } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { checkMoveOptions, getMovableKind, MOVE_ALL, type MoveOptions, moveKinds } from "./movable.ts";

export const optSink = nirPass<MoveOptions>({
  name: "opt_sink",
  summary: "Moves cheap instructions down to the block that dominates their uses, but never into a loop",
  options: MOVE_ALL,
  parts: moveKinds,
  requires: CONTROL_FLOW,
  preserves: CONTROL_FLOW,
  run(shader, ctx) {
    checkMoveOptions(ctx.options);
    const getPart = (instr: Instr): string | null => getMovableKind(instr, ctx);
    const sink = (impl: FunctionImpl): boolean => sinkInstrs(impl, ctx, getPart, isBufferLoad);
    return forEachFunction(shader, (impl) => impl.body.first.next !== null && sink(impl));
  },
});

/** Sinks each instruction for which `getPart` returns a part name, within its loop if `staysInLoop` holds. */
export function sinkInstrs(
  impl: FunctionImpl,
  ctx: PassContext,
  getPart: (instr: Instr) => string | null,
  staysInLoop: (instr: Instr) => boolean,
): boolean {
  let progress = false;
  for (const block of impl.blocks.toReversed()) {
    for (let instr = block.last, prev: Instr | null; instr !== null; instr = prev) {
      prev = instr.prev;
      const part = getPart(instr);
      if (part === null) continue;
      const target = findSinkTarget(instr, staysInLoop(instr), ctx);
      if (target === block || !ctx.fire(part, instr)) continue;
      moveInstr(afterPhis(target), instr);
      progress = true;
    }
  }
  return progress;
}

function isBufferLoad({ op }: Instr): boolean {
  return op === intrinsics.load_ubo || op === intrinsics.load_ssbo;
}

/** The latest block that dominates the uses of `instr` and enters no additional loop. May be `instr.block`. */
function findSinkTarget(instr: Instr, staysInLoop: boolean, ctx: PassContext): Block {
  const defBlock = instr.block;
  let target = findUseDominator(instr);
  if (target === null || target === defBlock) {
    ctx.reject(instr, target === null ? "the value has no reachable use" : "no later block dominates all uses");
    return defBlock;
  }

  // A buffer index that is uniform within an iteration is divergent after lanes exit in different iterations.
  const defLoop = staysInLoop ? findRepeatingLoop(defBlock) : null;
  if (defLoop !== null && !loopContains(defLoop, target)) {
    target = defLoop.next.idom ?? defBlock;
    if (target === defBlock) ctx.reject(instr, "a buffer load may not leave its loop");
  }

  for (let loop = findRepeatingLoop(target); loop && !loopContains(loop, defBlock); loop = findRepeatingLoop(loop)) {
    target = loop.prev;
    if (target === defBlock) ctx.reject(instr, "the uses are inside a loop");
  }
  return target;
}

/** The nearest block that dominates every reachable use, or null if there are none. Requires dominance. */
function findUseDominator(instr: Instr): Block | null {
  let first: Block | null = null;
  let last: Block | null = null;
  let firstUnreachable = Infinity;
  for (let use = instr.firstUse; use !== null; use = use.nextUse) {
    const block = useBlock(use);
    if (block === instr.block) return block;
    if (!isReachable(block)) {
      firstUnreachable = Math.min(firstUnreachable, block.index);
      continue;
    }
    if (first === null || block.domPre < first.domPre) first = block;
    if (last === null || block.domPre > last.domPre) last = block;
  }
  // A block that dominates the first and last use in dominator tree preorder dominates all uses between them.
  while (first !== null && last !== null && !dominates(first, last)) first = first.idom;
  // Even an unreachable use must follow its definition in program order.
  return first !== null && first.index > firstUnreachable ? instr.block : first;
}

/** The innermost loop that encloses `node` and has a back edge. */
export function findRepeatingLoop(node: CfNode): Loop | null {
  let loop = enclosingLoop(node);
  while (loop !== null && loop.body.first.predecessors.length < 2) loop = enclosingLoop(loop);
  return loop;
}

function loopContains(loop: Loop, block: Block): boolean {
  return loop.prev.index < block.index && block.index < loop.next.index;
}
