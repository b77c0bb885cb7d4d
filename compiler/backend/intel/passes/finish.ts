import { InstBuilder } from "../ir/builder.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { messages } from "../ir/messages.ts";
import { eu } from "../ir/opcodes.ts";
import { ADDRESS, D, flagReg, INDIRECT, immUD, NULL, NULL_D, REG_BYTES, register, UD } from "../ir/reg.ts";
import { needsThreadSwitch } from "../ir/restrictions.ts";

/**
 * The steps that need final registers and a final order. BROADCAST becomes an indirect MOV through a0. On generation 9,
 * an instruction that writes two registers cannot follow POW directly, and a thread must not end with a flag written
 * and never read. On generation 7, a SIMD16 CMP to the null register needs type D, and the fences of the two caches
 * complete in any order, so the thread reads both responses before it continues.
 */
export const intelFinish = defineIntelPass({
  name: "intel_finish",
  summary: "Lowers BROADCAST, and applies the hardware's workarounds",
  essential: true,
  idempotent: true,
  run(program, ctx) {
    const isGen9 = program.device.generation === 9;
    const newInsts: Inst[] = [];
    let unreadFlags = 0;
    let dataFence: Inst | null = null;
    let progress = false;
    for (let i = 0, insts = program.insts; i < insts.length; i++) {
      const inst = insts[i];
      const needsNop = isGen9 && newInsts.at(-1)?.op === eu.pow && inst.writeCount() > 1;
      if (needsNop && ctx.fire("pow_nop", inst)) InstBuilder.like(program, newInsts, inst).allLanes(1).control(eu.nop);
      unreadFlags = (unreadFlags & ~inst.flagsRead()) | inst.flagsWritten();
      if (isGen9 && unreadFlags !== 0 && inst.send?.endOfThread && ctx.fire("flag_read", inst)) {
        const b = InstBuilder.like(program, newInsts, inst).allLanes(1);
        if (unreadFlags & 0x0f) b.mov(NULL, flagReg(0, UD));
        if (unreadFlags & 0xf0) b.mov(NULL, flagReg(2, UD));
      }
      const needsIntegerNull = needsThreadSwitch(inst, program.device) && inst.execSize === 16 && inst.dst.type !== D;
      if (needsIntegerNull && ctx.fire("cmp_null_type", inst)) {
        inst.dst = NULL_D;
        progress = true;
      }
      if (inst.op === eu.broadcast && ctx.fire("broadcast", inst)) {
        lowerBroadcast(InstBuilder.like(program, newInsts, inst), inst);
        progress = true;
      } else {
        newInsts.push(inst);
      }
      if (inst.send?.message === messages.fence) dataFence = inst;
      if (inst.send?.message === messages.renderFence && dataFence !== null && ctx.fire("fence_stall", inst)) {
        for (const fence of [dataFence, inst]) InstBuilder.like(program, newInsts, inst).mov(NULL, fence.dst);
        dataFence = null;
      }
    }
    progress ||= newInsts.length > program.insts.length;
    program.insts = newInsts;
    return progress;
  },
});

function lowerBroadcast(b: InstBuilder, { dst, srcs: [value, lane] }: Inst): Inst {
  if (lane.isImmediate) return b.mov(dst, value.element(lane.bits));
  const address = register(ADDRESS, UD);
  b.binary(eu.shl, address, lane, immUD(2));
  b.binary(eu.add, address, address.element(0), immUD(value.nr * REG_BYTES));
  return b.mov(dst, value.element(0).at(INDIRECT, 0));
}
