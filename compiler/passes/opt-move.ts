/**
 * Moves instructions within their block to just before their first use. A comparison is then adjacent to the select or
 * if that reads its flag, and constants and loads have minimal live ranges.
 *
 *   c = flt a, b                      x = fmul a, b
 *   x = fmul a, b               =>    c = flt a, b
 *   y = bcsel c, x, a                 y = bcsel c, x, a
 *
 * Instructions that share a user keep their order. Instructions with no user in the block move to its end, and the
 * condition of the following if is last.
 */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import type { Block } from "../ir/control-flow.ts";
import { linkInstr, unlinkInstr } from "../ir/edit.ts";
import type { Instr } from "../ir/instr.ts";
import { SideTable } from "../ir/side-table.ts";
import { forEachFunction, nirPass, visitAll } from "./define.ts";
import { checkMoveOptions, getMovableKind, MOVE_ALL, type MoveOptions, moveKinds } from "./movable.ts";

export const optMove = nirPass<MoveOptions>({
  name: "opt_move",
  summary: "Moves cheap instructions down their block to just before their first use",
  options: MOVE_ALL,
  parts: moveKinds,
  preserves: [...CONTROL_FLOW, "live_defs"],
  run(shader, ctx) {
    checkMoveOptions(ctx.options);
    const groups = groupTable.reserve(shader.nextId);
    return forEachFunction(shader, (impl) =>
      visitAll(impl.blocks, (block) => block.first !== block.last && moveInBlock(block, groups, ctx)),
    );
  },
});

/**
 * Maps each instruction id to its group. A group is a stationary instruction plus the instructions moved directly
 * before it. Groups are numbered from the end of the block; the first two have no stationary instruction.
 */
const groupTable = new SideTable();
const CONDITION_GROUP = 0;
const END_GROUP = 1;

function moveInBlock(block: Block, groups: Int32Array, ctx: PassContext<MoveOptions>): boolean {
  const jump = block.jump;
  const groupStarts: (Instr | null)[] = [null, null];
  let progress = false;
  for (let instr = jump ? jump.prev : block.last, prev: Instr | null; instr !== null; instr = prev) {
    prev = instr.prev;
    const kind = getMovableKind(instr, ctx);
    if (kind !== null) {
      const group = getFirstUseGroup(instr, groups);
      const nextInstr = groupStarts[group] ?? groupStarts[CONDITION_GROUP] ?? jump;
      const isAdjacent = instr.next === nextInstr;
      if (isAdjacent) ctx.reject(instr, "the instruction is already next to its first use");
      if (isAdjacent || ctx.fire(kind, instr)) {
        if (!isAdjacent) {
          unlinkInstr(instr);
          linkInstr(block, nextInstr === null ? block.last : nextInstr.prev, instr);
          progress = true;
        }
        groups[instr.id] = group;
        groupStarts[group] = instr;
        continue;
      }
    }
    groups[instr.id] = groupStarts.push(instr) - 1;
  }
  return progress;
}

function getFirstUseGroup(instr: Instr, groups: Int32Array): number {
  let group = -1;
  for (let use = instr.firstUse; use !== null; use = use.nextUse) {
    const { user } = use;
    if (user.kind === "if") {
      if (user.prev === instr.block) group = Math.max(group, CONDITION_GROUP);
    } else if (user.block === instr.block && user.kind !== "phi") {
      group = Math.max(group, groups[user.id]);
    }
  }
  return group < 0 ? END_GROUP : group;
}
