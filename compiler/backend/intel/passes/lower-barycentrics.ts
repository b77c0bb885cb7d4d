import { log } from "../analysis/write-log.ts";
import { InstBuilder } from "../ir/builder.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu } from "../ir/opcodes.ts";
import { F, type Reg } from "../ir/reg.ts";

/**
 * Before this pass, barycentrics are an ordinary two-component value: all X, then all Y. A SIMD16 PLN requires X0-7,
 * Y0-7, X8-15, Y8-15, so a LOAD_PAYLOAD shuffles them. For barycentrics from the thread payload, this inverts the
 * shuffle that selection emitted, and copy propagation removes both.
 */
export const intelLowerBarycentrics = defineIntelPass({
  name: "intel_lower_barycentrics",
  summary: "Turns LINTERP into PLN, with the barycentrics interleaved",
  essential: true,
  idempotent: true,
  run(program, ctx) {
    const { insts } = program;
    if (!insts.some((inst) => inst.op === eu.linterp)) return false;
    log.start(program);
    const lowered: Inst[] = [];
    const shuffles = new Map<number, { ip: number; halves: Reg[] }>();
    for (let ip = 0; ip < insts.length; ip++) {
      const inst = insts[ip];
      if (inst.op !== eu.linterp || !ctx.fire("linterp", inst)) {
        log.record(inst, ip);
        lowered.push(inst);
        continue;
      }
      const { dst, execSize } = inst;
      const [plane, barycentrics] = inst.srcs;
      let shuffle = shuffles.get(barycentrics.nr);
      if (!shuffle || !log.dominates(shuffle.ip) || !log.isUnchanged(shuffle.ip, barycentrics.nr, execSize >> 2)) {
        shuffle = { ip, halves: emitInterleave(InstBuilder.like(program, lowered, inst), barycentrics) };
        shuffles.set(barycentrics.nr, shuffle);
      }
      log.record(inst, ip);
      inst.op = eu.pln;
      inst.execSize = Math.min(16, execSize);
      for (let half = 0; half < shuffle.halves.length; half++) {
        const pln = half === 0 ? inst : inst.clone(program.nextId++);
        pln.group += half * 16;
        pln.dst = dst.fromLane(half * 16);
        pln.srcs = [plane, shuffle.halves[half]];
        lowered.push(pln);
      }
    }
    program.insts = lowered;
    return true;
  },
});

/** Returns PLN's operand for each group of sixteen lanes. */
function emitInterleave(b: InstBuilder, x: Reg): Reg[] {
  if (b.execSize === 8) return [x];
  const y = b.component(x, 1);
  return (b.execSize === 16 ? [0] : [0, 16]).map((lane) => {
    const pairs = b.program.allocate(4, F);
    b.allLanes(8).loadPayload(pairs, [x.fromLane(lane), y.fromLane(lane), x.fromLane(lane + 8), y.fromLane(lane + 8)]);
    return pairs;
  });
}
