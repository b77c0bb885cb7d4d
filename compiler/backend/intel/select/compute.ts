import type { IntrinsicInstr } from "../../../ir/instr.ts";
import type { Inst } from "../ir/instruction.ts";
import { type Message, messages } from "../ir/messages.ts";
import { eu } from "../ir/opcodes.ts";
import { immediate, immUD, type Reg, register, UD, UW, V } from "../ir/reg.ts";
import { emitSend } from "../ir/send.ts";
import type { Selector } from "./selector.ts";

const G0 = register(0, UD);
const BARRIER_ID_MASK = { 6: 0, 7: 0x0f000000, 9: 0x8f000000 };
const GATEWAY_BARRIER = 4;
const FENCE_COMMIT = 1 << 13;
const END_WITHOUT_URB = 1 << 4;

/** Each lane's index, as words, or as dwords in a vec4 shader. */
export function getLaneIndex(s: Selector): Reg {
  return s.getCached("lane index", () => {
    const lanes = s.b.temp(UW);
    s.scalar.mov(lanes, immediate(V, 0x76543210));
    for (let count = 8; count < s.b.execSize; count *= 2) {
      s.b.allLanes(count).binary(eu.add, lanes.fromLane(count), lanes, immediate(UW, count));
    }
    return s.program.isVec4 ? s.scalar.compute(eu.mov, UD, lanes) : lanes;
  });
}

/** The driver pushes each thread's invocation ids after the constants that all threads share. */
export function getLocalId(s: Selector, axis: number): Reg {
  return s.b.component(register(s.program.layout.inputStart, UD), axis);
}

export function selectBarrier(s: Selector, { attrs }: IntrinsicInstr): void {
  const { scalar } = s;
  const header = scalar.temp(UD);
  const emitFence = (message: Message, dst: Reg): Inst =>
    emitSend(scalar, { message, control: FENCE_COMMIT, header: [G0] }, dst, 1);
  if (attrs.memoryModes.length > 0) emitFence(messages.fence, header);
  if (attrs.memoryModes.includes("image")) {
    s.program.layout.hasImageBarrier = true;
    if (s.device.typedRenderCache) emitFence(messages.renderFence, scalar.temp(UD));
  }
  const isOneThread = s.program.layout.workgroupSize <= s.b.execSize;
  if (attrs.executionScope !== "WORKGROUP" || !s.program.abi.hasWorkgroups || isOneThread) return;
  // Building the header in the fence's response register stalls until the fence completes.
  scalar.mov(header, immUD(0));
  s.b.allLanes(1).binary(eu.and, header.plusBytes(8), G0.element(2), immUD(BARRIER_ID_MASK[s.device.generation]));
  emitSend(scalar, { message: messages.barrier, control: GATEWAY_BARRIER, data: [header] });
  s.b.allLanes(1).control(eu.wait);
}

export function endComputeThread(s: Selector): void {
  emitSend(s.scalar, { message: messages.endThread, control: END_WITHOUT_URB, data: [G0], endOfThread: true });
}
