import type { Shader } from "../../../ir/shader.ts";
import type { IntelDeviceInfo } from "../device-info.ts";
import { InstBuilder } from "../ir/builder.ts";
import { IntelProgram } from "../ir/program.ts";
import { getRegType } from "../ir/reg.ts";
import { Align16Builder } from "../vec4/builder.ts";
import { computeAlu, selectAlu } from "./alu.ts";
import { type PhiCopy, selectBody } from "./control-flow.ts";
import { getScratchBytes } from "./memory.ts";
import { Selector } from "./selector.ts";
import { ShaderUsage } from "./usage.ts";

/** Selects instructions for lowered NIR. Null if the hardware cannot run this shader at this width. */
export function selectInstructions(shader: Shader, device: IntelDeviceInfo, width: number): IntelProgram | null {
  const program = new IntelProgram(shader.name, device, shader.stage, width);
  const { abi, isVec4 } = program;
  const usage = new ShaderUsage(shader, isVec4);
  const needsHelperMask = abi.hasHelperInvocations && usage.needsHelperMask;
  // Generation 6 has neither SIMD32 branches nor a second flag register.
  if (width > device.controlFlowWidth && (usage.hasControlFlow || needsHelperMask)) return null;

  program.scratchBytes = getScratchBytes(shader.info.scratchSize, width);
  const b = new (isVec4 ? Align16Builder : InstBuilder)(program, { insts: program.insts, origin: -1 });
  return abi.selectThread(new Selector(b, shader, usage, computeAlu)) ? program : null;
}

/** Selects a shader's body with separate registers for each component of a value. */
export function selectScalarBody(s: Selector): void {
  const { b } = s;
  selectBody(s, {
    selectAlu: (alu) => selectAlu(s, alu),
    getPhiCopies(phi, source) {
      const copies: PhiCopy[] = [];
      const isNew = !s.isDefined(phi);
      for (let c = 0; c < phi.numComponents; c++) {
        if (isNew) s.define(phi, c, b.temp(getRegType("uint", phi.bitSize)));
        copies.push({ b, dst: s.read(phi, c), src: s.read(source, c) });
      }
      return copies;
    },
  });
}
