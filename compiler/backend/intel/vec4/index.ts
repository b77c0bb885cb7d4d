/**
 * Selects a vertex shader in SIMD4x2 form, in which a register holds a vec4 for each of two vertices. Only vector ALU
 * instructions, phis and outputs are selected here. All else, and every pass, is shared with the scalar back end.
 */
import type { Instr } from "../../../ir/instr.ts";
import { chaseScalar } from "../../../ir/query.ts";
import { getRegType, UD, XYZW } from "../ir/reg.ts";
import { selectBody } from "../select/control-flow.ts";
import type { Selector } from "../select/selector.ts";
import { getChannels, selectVectorAlu } from "./alu.ts";
import { Align16Builder } from "./builder.ts";
import { gatherChannels, getChannelMask, splat, VectorRegister } from "./operands.ts";
import { isOnlyStored, RegisterHints } from "./register-hints.ts";
import { UrbEntry } from "./urb.ts";

export function selectVec4Thread(s: Selector): boolean {
  const { b, program, shader } = s;
  const hints = new RegisterHints();
  const entry = new UrbEntry(s, hints);
  for (const block of shader.entry.blocks) {
    for (let instr: Instr | null = block.first; instr !== null; instr = instr.next) {
      if (instr.kind !== "alu" || !instr.op.isVec || instr.numComponents > 4 || isOnlyStored(instr)) continue;
      const register = new VectorRegister(b.temp(UD));
      const scalars = instr.srcs.map((_, c) => chaseScalar(instr, c));
      hints.vectors.set(instr, register);
      hints.addHints(register, scalars);
    }
  }

  selectBody(s, {
    selectAlu: (alu) => selectVectorAlu(s, hints, alu),
    getPhiCopies(phi, source) {
      const isScalar = phi.numComponents === 1;
      if (!s.isDefined(phi)) {
        const register = b.temp(getRegType("uint", phi.bitSize));
        for (let c = 0; c < phi.numComponents; c++) s.define(phi, c, isScalar ? register : splat(register, c));
      }
      const dst = s.read(phi).withSwizzle(XYZW);
      if (isScalar) return [{ b, dst, src: s.read(source) }];
      const channels = getChannels(s, source);
      const mask = getChannelMask(channels);
      if (mask === 0) return [];
      return [{ b: new Align16Builder(program, b.output, mask), dst, src: gatherChannels(b, channels) }];
    },
  });
  entry.write();
  return true;
}
