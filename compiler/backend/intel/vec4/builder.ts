import { InstBuilder, type Output } from "../ir/builder.ts";
import { ALL_CHANNELS, type Inst } from "../ir/instruction.ts";
import { eu, type Opcode } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { F, type Reg, type RegType, VF } from "../ir/reg.ts";
import { checkSource, encodesImmediate } from "../ir/restrictions.ts";

/**
 * Emits Align16 instructions for the `writeMask` channels of two vertices. A destination's other channels are treated
 * as undefined. A source that the instruction cannot encode is first copied to a register.
 */
export class Align16Builder extends InstBuilder {
  readonly writeMask: number;

  constructor(program: IntelProgram, output: Output, writeMask = ALL_CHANNELS) {
    super(program, output);
    this.writeMask = writeMask;
  }

  override temp(type: RegType, components = 1): Reg {
    return super.temp(type === VF ? F : type, components);
  }

  override emit(op: Opcode, dst: Reg, srcs: Reg[]): Inst {
    const { device } = this.program;
    const inst = super.emit(op, dst, srcs);
    // Generation 6 has math only in Align1 mode, where it works on every channel.
    if (op.unit === "math" && !device.mathRegions) return inst;
    inst.align16 = true;
    inst.writeMask = this.writeMask;
    inst.startsValue = true;
    for (let index = 0; index < srcs.length && !op.irregular; index++) {
      const src = srcs[index];
      const isVector = src.type === VF;
      if (isVector ? encodesImmediate(inst, index, device) : checkSource(inst, index, src, device) === null) continue;
      this.output.insts.pop();
      srcs[index] = this.compute(eu.mov, src.type, src);
      this.output.insts.push(inst);
    }
    return inst;
  }
}
