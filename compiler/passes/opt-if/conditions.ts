/**
 * Propagates the known value of an if's condition into its branches.
 *
 *   both = iand c, d                  both = iand c, d
 *   if c { use(c); use(both) }   =>   if c { use(true); use(iand true, d) }
 *
 * A use is in a branch if the branch's first block dominates it. That includes the code after an if whose other branch
 * ends in a jump.
 */

import { dominates, isReachable } from "../../analysis/dominance.ts";
import type { PassContext } from "../../driver/pass.ts";
import { Builder } from "../../ir/builder.ts";
import { cloneInstr } from "../../ir/clone.ts";
import type { Block, If } from "../../ir/control-flow.ts";
import { evaluateAlu } from "../../ir/evaluate.ts";
import type { AluInstr, Def } from "../../ir/instr.ts";
import { type AluOp, ops } from "../../ir/ops/index.ts";
import { hasOneUse, useBlock } from "../../ir/query.ts";
import type { Src } from "../../ir/src.ts";
import { visitAll } from "../define.ts";
import { beforeUse } from "../registers.ts";

/** The blocks that `entry` dominates, in which a condition has a known value. */
interface Region {
  readonly entry: Block;
  readonly value: boolean;
}

const PROPAGATED_OPS = new Set<AluOp>([ops.inot, ops.b2i8, ops.b2i16, ops.b2i32, ops.b2i64, ops.iand, ops.ior]);

/** Requires and preserves dominance. */
export function evaluateConditions(ifs: readonly If[], ctx: PassContext): boolean {
  const regionsByCondition = new Map<Def, Region[]>();
  for (const node of ifs) {
    const condition = node.condition.def;
    if (hasOneUse(condition) || condition.kind === "const" || !isReachable(node.thenList.first)) continue;
    const regions = regionsByCondition.getOrInsert(condition, []);
    regions.push({ entry: node.thenList.first, value: true }, { entry: node.elseList.first, value: false });
  }

  return visitAll([...regionsByCondition], ([condition, regions]) =>
    evaluateUses(condition, findOutermostRegions(regions), ctx),
  );
}

function evaluateUses(condition: Def, regions: Region[], ctx: PassContext): boolean {
  const b = new Builder(condition.block.impl);
  let progress = false;
  for (const use of condition.uses) {
    const value = findKnownValue(use, regions);
    const { user } = use;
    if (value !== null) {
      if (!ctx.fire("condition_uses", user)) continue;
      setCursorBeforeUse(b, use);
      use.set(b.immBool(value));
      progress = true;
    } else if (user.kind === "alu" && canPropagateThrough(user, use)) {
      if (evaluateThrough(b, user, condition, regions, ctx)) progress = true;
    } else if (user.kind !== "if") {
      ctx.reject(user, "the use of the condition is outside the branches that determine its value");
    }
  }
  return progress;
}

function canPropagateThrough(alu: AluInstr, use: Src): boolean {
  return alu.numComponents === 1 && (PROPAGATED_OPS.has(alu.op) || (alu.op === ops.bcsel && use === alu.srcs[0]));
}

/** Clones `alu` with a constant condition for each of its uses in `regions`. One run handles one level of ALU ops. */
function evaluateThrough(b: Builder, alu: AluInstr, condition: Def, regions: Region[], ctx: PassContext): boolean {
  let progress = false;
  for (const use of alu.uses) {
    const value = findKnownValue(use, regions);
    if (value === null) ctx.reject(use.user, "the use of a derived value is outside the branches on its condition");
    if (value === null || !ctx.fire("condition_alu", use.user)) continue;
    setCursorBeforeUse(b, use);
    if (alu.srcs.length === 1) {
      use.set(b.immBits(evaluateAlu(alu.op, 1, [[Number(value)]]), alu.bitSize));
    } else {
      const constant = b.immBool(value);
      const copy = b.insert(cloneInstr(alu));
      for (const src of copy.srcs) {
        if (src.def === condition) src.set(constant);
      }
      use.set(copy);
    }
    progress = true;
  }
  return progress;
}

function setCursorBeforeUse(b: Builder, use: Src): void {
  b.cursor = beforeUse(use);
  b.origin = use.user.origin;
}

/** Returns the regions that no other region contains, in dominator tree preorder. */
function findOutermostRegions(regions: Region[]): Region[] {
  const outermost: Region[] = [];
  for (const region of regions.sort((a, b) => a.entry.domPre - b.entry.domPre)) {
    const last = outermost.at(-1);
    if (last === undefined || !dominates(last.entry, region.entry)) outermost.push(region);
  }
  return outermost;
}

/** The condition's value at `use`, or null. Uses binary search, since hundreds of ifs may share one condition. */
function findKnownValue(use: Src, regions: readonly Region[]): boolean | null {
  const { domPre } = useBlock(use);
  let low = 0;
  let high = regions.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    const { entry, value } = regions[middle];
    if (domPre < entry.domPre) high = middle;
    else if (domPre >= entry.domPost) low = middle + 1;
    else return value;
  }
  return null;
}
