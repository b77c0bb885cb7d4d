/**
 * Flattens a small if, so that both sides run and a select picks the result:
 *
 *     if c { %1 = fadd ... } else { }        %1 = fadd ...
 *     %2 = phi %1, %0                   =>   %2 = bcsel c, %1, %0
 *
 * An if with no else that contains only another if is merged with the inner if by combining their conditions.
 */
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { extractCfList, reinsertCf, removeCfNode } from "../ir/cf-edit.ts";
import type { Block, If } from "../ir/control-flow.ts";
import { afterBlock, afterCfList } from "../ir/cursor.ts";
import { derefSource, isIndirect } from "../ir/deref.ts";
import { linkInstr, phiSource, replaceInstr, unlinkInstr } from "../ir/edit.ts";
import type { Def, Instr, IntrinsicInstr, PhiInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { type AluOp, ops } from "../ir/ops/index.ts";
import { canReorder, hasOneUse } from "../ir/query.ts";
import { forEachIf, nirPass } from "./define.ts";

const defaults = {
  /** The maximum number of ALU instructions in both branches combined. Copies and modifiers are not counted. */
  limit: 8,
  /** Whether divisions, roots and transcendental functions may run unconditionally. */
  expensiveAlu: true,
};

type Context = PassContext<typeof defaults>;

export const optPeepholeSelect = nirPass({
  name: "opt_peephole_select",
  summary: "Turns small ifs into selects, and merges directly nested ifs",
  options: defaults,
  parts: { flatten: "An if becomes selects", merge_nested: "Two nested ifs become one" },
  run: (shader, ctx) => forEachIf(shader, (node) => flattenIf(node, ctx) || mergeNested(node, ctx)),
});

const freeOps = new Set<AluOp>([ops.mov, ops.fneg, ops.fabs, ops.ineg, ops.iabs, ops.fsat]);
const expensiveOps = new Set<AluOp>([
  ...[ops.fsin, ops.fcos, ops.fdiv, ops.fexp2, ops.flog2, ops.fmod, ops.frem, ops.fpow, ops.frcp, ops.frsq, ops.fsqrt],
  ...[ops.idiv, ops.udiv, ops.irem, ops.imod, ops.umod],
]);

/** The cost of executing `instr` speculatively, or Infinity if that is not allowed. */
function getSpeculationCost(instr: Instr, ctx: Context): number {
  switch (instr.kind) {
    case "const":
    case "undef":
    case "deref":
      return 0;
    case "alu":
      if (instr.op.isVec || freeOps.has(instr.op)) return 0;
      return ctx.options.expensiveAlu || !expensiveOps.has(instr.op) ? 1 : Infinity;
    case "intrinsic":
      return isSafeLoad(instr) ? 0 : Infinity;
    default:
      return Infinity;
  }
}

/** The branch may be a bounds check, so only loads from a constant address can be speculated. */
function isSafeLoad(load: IntrinsicInstr): boolean {
  if (!canReorder(load)) return false;
  if (load.op === intrinsics.load_deref) return !isIndirect(derefSource(load));
  if (load.op === intrinsics.load_interpolated_input) return true;
  return load.srcs.every((src) => src.def.kind === "const");
}

function getBlockCost(block: Block, ctx: Context): number {
  let cost = 0;
  for (let instr = block.first; instr !== null && cost <= ctx.options.limit; instr = instr.next) {
    cost += getSpeculationCost(instr, ctx);
  }
  return cost;
}

function hoistInstrs(block: Block, target: Block): void {
  for (let instr = block.first; instr !== null; instr = block.first) {
    unlinkInstr(instr);
    linkInstr(target, target.last, instr);
  }
}

function getPhiValue(phi: PhiInstr, pred: Block): Def {
  return phiSource(phi, pred)?.def ?? phi;
}

function flattenIf(node: If, ctx: Context): boolean {
  const thenBlock = node.thenList.first;
  const elseBlock = node.elseList.first;
  if (thenBlock.next !== null || elseBlock.next !== null || node.prev.jump !== null) return false;
  const cost = getBlockCost(thenBlock, ctx) + getBlockCost(elseBlock, ctx);
  if (cost === Infinity) return ctx.reject(node, "a branch has an instruction that cannot run unconditionally");
  if (cost > ctx.options.limit) return ctx.reject(node, "the branches have more ALU instructions than the limit");
  if (!ctx.fire("flatten", node)) return false;

  hoistInstrs(thenBlock, node.prev);
  hoistInstrs(elseBlock, node.prev);
  const b = new Builder(node.prev.impl);
  b.cursor = afterBlock(node.prev);
  b.origin = node.origin;
  for (const phi of node.next.phis) {
    replaceInstr(phi, b.bcsel(node.condition.def, getPhiValue(phi, thenBlock), getPhiValue(phi, elseBlock)));
  }
  removeCfNode(node);
  return true;
}

/**
 *     if a { cheap; if b { body } }      =>      cheap; if (a && b) { body }
 *
 * Each phi must receive the same value whether the inner or the outer if is skipped.
 */
function mergeNested(outer: If, ctx: Context): boolean {
  const { first, last } = outer.thenList;
  const inner = first.next;
  if (inner?.kind !== "if" || inner.next !== last || !outer.elseList.isEmpty || !inner.elseList.isEmpty) return false;
  if (inner.thenList.last.jump !== null || outer.prev.jump !== null || (last.last !== null && last.last.kind !== "phi"))
    return false;
  if (getBlockCost(first, ctx) > ctx.options.limit) return false;

  const getSkippedValue = (phi: PhiInstr): Def => {
    const value = getPhiValue(phi, last);
    return value.kind === "phi" && value.block === last ? getPhiValue(value, inner.elseList.last) : value;
  };
  if (outer.next.phis.some((phi) => getSkippedValue(phi) !== getPhiValue(phi, outer.elseList.last))) return false;
  if (last.phis.some((phi) => !hasOneUse(phi)) || !ctx.fire("merge_nested", outer)) return false;

  hoistInstrs(first, outer.prev);
  const b = new Builder(outer.prev.impl);
  b.cursor = afterBlock(outer.prev);
  b.origin = outer.origin;
  outer.condition.set(b.iand(outer.condition.def, inner.condition.def));
  for (const phi of last.phis) replaceInstr(phi, getPhiValue(phi, inner.thenList.last));
  const body = extractCfList(inner.thenList);
  removeCfNode(inner);
  reinsertCf(body, afterCfList(outer.thenList));
  return true;
}
