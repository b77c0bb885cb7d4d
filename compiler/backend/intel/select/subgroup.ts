/** Operations across the lanes of a thread, which is a subgroup. */

import { intrinsics } from "../../../ir/intrinsics.ts";
import type { Src } from "../../../ir/src.ts";
import { Cond, eu } from "../ir/opcodes.ts";
import { D, flagReg, immD, immUD, NULL_D, type Reg, UD, UW } from "../ir/reg.ts";
import { getLaneIndex } from "./compute.ts";
import { type IntrinsicRule, type IntrinsicRules, perComponent, type Selector } from "./selector.ts";

/** The scalar mask of the active lanes in which `value` satisfies `cond` against zero. */
function emitBallot(s: Selector, cond: Cond, value: Reg): Reg {
  const flags = flagReg(0, s.b.execSize === 32 ? UD : UW);
  s.b.allLanes(1).mov(flags.withRegion(1), immUD(0).retype(flags.type));
  s.b.mov(NULL_D, value).cond = cond;
  return s.scalar.compute(eu.mov, UD, flags).element(0);
}

function findLiveLane(s: Selector): Reg {
  const { scalar } = s;
  const activeMask = emitBallot(s, Cond.Z, immD(0));
  if (s.device.bitInstructions) return scalar.compute(eu.fbl, UD, activeMask).element(0);
  const bits = activeMask.retype(D);
  const lowestBit = scalar.compute(eu.and, D, bits, scalar.compute(eu.mov, D, bits.negated()));
  return scalar.compute(eu.xor, UD, scalar.compute(eu.lzd, UD, lowestBit.retype(UD)), immUD(31)).element(0);
}

function emitBroadcast(s: Selector, value: Reg, lane: Reg): Reg {
  const packed = s.toPacked(value);
  const result = s.scalar.temp(value.type);
  s.b.allLanes(1).emit(eu.broadcast, result, [packed, lane]).headerSize = s.b.execSize >> 3;
  return result.element(0);
}

/** The value in the first active lane, as a scalar. */
export function readFirstLane(s: Selector, value: Reg): Reg {
  return value.isUniform ? value : emitBroadcast(s, value, findLiveLane(s));
}

function emitCmp({ b }: Selector, cond: Cond, x: Reg, y: Reg): Reg {
  return b.cmp(cond, b.temp(D), x, y).dst;
}

function subgroupRule(emit: (s: Selector, srcs: readonly Src[], component: number) => Reg): IntrinsicRule {
  return perComponent((s, component, instr) => {
    if (s.program.isVec4 && instr.op !== intrinsics.read_first_invocation) {
      throw s.unsupported(`${instr.op.name} in a vec4 shader`, instr);
    }
    const result = emit(s, instr.srcs, component);
    // A scalar is written with NoMask, so a later iteration would change it for lanes that have left the loop.
    return s.loopDepth > 0 && result.isUniform && !result.isImmediate ? s.toPacked(result) : result;
  });
}

export const subgroupRules: IntrinsicRules = {
  first_invocation: subgroupRule(findLiveLane),
  elect: subgroupRule((s) => emitCmp(s, Cond.Z, findLiveLane(s), getLaneIndex(s))),
  ballot: subgroupRule((s, [x], c) => (c > 0 ? immUD(0) : emitBallot(s, Cond.NZ, s.readAs(x.def, 0, D)))),
  vote_any: subgroupRule((s, [x]) => emitCmp(s, Cond.NZ, emitBallot(s, Cond.NZ, s.readAs(x.def, 0, D)), immUD(0))),
  vote_all: subgroupRule((s, [x]) => emitCmp(s, Cond.Z, emitBallot(s, Cond.Z, s.readAs(x.def, 0, D)), immUD(0))),
  read_first_invocation: subgroupRule((s, [x], c) => readFirstLane(s, s.read(x.def, c))),
  read_invocation: subgroupRule((s, [x, index], c) => {
    const lane = s.scalar.compute(eu.and, UD, readFirstLane(s, s.readAs(index.def, 0, UD)), immUD(s.b.execSize - 1));
    return emitBroadcast(s, s.read(x.def, c), lane.element(0));
  }),
};
