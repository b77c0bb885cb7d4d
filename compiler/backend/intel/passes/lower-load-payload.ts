import { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { register } from "../ir/reg.ts";

export const intelLowerLoadPayload = defineIntelPass({
  name: "intel_lower_load_payload",
  summary: "Turns each LOAD_PAYLOAD into MOVs",
  essential: true,
  idempotent: true,
  run: (program, ctx) => expandPayloads(program, (inst) => ctx.fire("payload", inst)),
});

/** Replaces each LOAD_PAYLOAD that `shouldExpand` accepts with MOVs. Returns whether there was one. */
export function expandPayloads(program: IntelProgram, shouldExpand: (payload: Inst) => boolean): boolean {
  const lowered: Inst[] = [];
  let progress = false;
  for (let i = 0, insts = program.insts; i < insts.length; i++) {
    const inst = insts[i];
    if (inst.op === eu.loadPayload && shouldExpand(inst)) {
      expandPayload(program, inst, lowered);
      progress = true;
    } else lowered.push(inst);
  }
  program.insts = lowered;
  return progress;
}

function expandPayload(program: IntelProgram, payload: Inst, output: Inst[]): void {
  const { srcs, headerSize } = payload;
  for (let index = 0; index < srcs.length; index++) {
    const src = srcs[index];
    if (src.isNull) continue;
    const dst = register(payload.dst.nr + payload.payloadOffset(index), src.type);
    const mov = new Inst(program.nextId++, payload.origin, eu.mov, payload.execSize, dst, [src]);
    if (index < headerSize || (payload.noMask && payload.execSize === 8 && src.isFixed && src.isPlain)) {
      const next = srcs[index + 1];
      const areOneRegisterEach = payload.payloadOffset(index + 2) === payload.payloadOffset(index) + 2;
      const isPair = src.isFixed && areOneRegisterEach && next?.equals(src.at(src.nr + 1));
      mov.execSize = isPair ? 16 : 8;
      mov.noMask = true;
      if (isPair) index++;
    } else {
      mov.group = payload.group;
      mov.noMask = payload.noMask;
      mov.align16 = payload.align16;
    }
    output.push(mov);
  }
}
