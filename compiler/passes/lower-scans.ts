/**
 * Lowers subgroup reductions and scans to a loop over the active lanes, lowest first:
 *
 *   y = inclusive_scan iadd x      =>      y = 0
 *                                          for each active lane l { if l <= subgroup_invocation { y += x of lane l } }
 *
 * This takes one iteration per active lane, but never writes the registers of inactive lanes.
 */
import type { Builder } from "../ir/builder.ts";
import { addPhiSource } from "../ir/edit.ts";
import type { Def, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { ops } from "../ir/ops/index.ts";
import { getReductionIdentity } from "../ir/reduction.ts";
import { nirPass, rewriteOps } from "./define.ts";

const SCANS = [intrinsics.reduce, intrinsics.inclusive_scan, intrinsics.exclusive_scan];

export const lowerScans = nirPass({
  name: "lower_scans",
  summary: "Lowers subgroup reductions and scans to a loop over the lanes",
  /** A multiple of 32. */
  options: { subgroupSize: 64 },
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteOps(shader, ctx, SCANS, (b, instr) => {
      if (!ctx.fire("scan", instr)) return false;
      const activeMask = b.ballot(b.immBool(true), { components: 4, bits: 32 });
      const identity = getReductionIdentity(instr.attrs.reductionOp, instr.bitSize);
      let totals: Def[] = new Array(instr.numComponents).fill(b.immBits([identity], instr.bitSize));
      for (let firstLane = 0; firstLane < ctx.options.subgroupSize; firstLane += 32) {
        totals = emitScanLoop(b, instr, totals, b.channel(activeMask, firstLane / 32), firstLane);
      }
      return b.vec(totals);
    }),
});

/** Emits a loop that accumulates the values of the lanes in `laneMask`, one 32-bit word of a ballot. */
function emitScanLoop(b: Builder, scan: IntrinsicInstr, initialTotals: Def[], laneMask: Def, firstLane: number): Def[] {
  const loop = b.pushLoop();
  const initialValues = [laneMask, ...initialTotals];
  const phis = initialValues.map((start) => b.phi(1, start.bitSize));
  const [remainingMask, ...totals] = phis;
  b.breakIf(b.ieq(remainingMask, b.immInt(0)));
  const lane = b.iaddImm(b.findLsb(remainingMask), firstLane);
  const contributes = emitLaneCondition(b, scan, lane);
  const nextTotals = totals.map((total, component) => {
    const value = b.readInvocation(b.channel(scan.srcs[0].def, component), lane);
    return b.bcsel(contributes, b.alu(ops[scan.attrs.reductionOp], total, value), total);
  });
  const nextValues = [b.iand(remainingMask, b.iaddImm(remainingMask, -1)), ...nextTotals];
  b.popLoop();
  for (const [index, phi] of phis.entries()) {
    addPhiSource(phi, loop.prev, initialValues[index]);
    addPhiSource(phi, loop.body.last, nextValues[index]);
  }
  return totals;
}

/** Emits a test of whether `lane` contributes to the current lane's result. */
function emitLaneCondition(b: Builder, { op, attrs }: IntrinsicInstr, lane: Def): Def {
  if (op === intrinsics.reduce && attrs.clusterSize === 0) return b.immBool(true);
  const invocation = b.loadSubgroupInvocation();
  if (op === intrinsics.reduce) return b.ult(b.ixor(invocation, lane), b.immInt(attrs.clusterSize));
  return op === intrinsics.inclusive_scan ? b.uge(invocation, lane) : b.ult(lane, invocation);
}
