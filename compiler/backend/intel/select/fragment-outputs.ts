import { DUAL_SOURCE_SLOT } from "../../../device/stage.ts";
import { FragResult } from "../../../ir/locations.ts";
import type { InstBuilder } from "../ir/builder.ts";
import { messages, PIXEL_MASK_WORD, TARGET_WRITE } from "../ir/messages.ts";
import { eu } from "../ir/opcodes.ts";
import { flagReg, immUD, NULL, type Reg, register, UD, UW } from "../ir/reg.ts";
import { emitSend, setField } from "../ir/send.ts";
import { skipHelpers } from "./discard.ts";
import type { Selector } from "./selector.ts";
import { bindSurface, sliceLanes } from "./surfaces.ts";

/** The render target location of a shader without color outputs. */
const NULL_TARGET = -1;

const COLOR_LOCATIONS = [FragResult.COLOR, ...Array.from({ length: 8 }, (_, index) => FragResult.DATA0 + index)];

/** Writes each color to its render target, and ends the thread. Returns false if that is impossible at this width. */
export function writeRenderTargets(s: Selector): boolean {
  const { outputs, device, b } = s;
  const { resultMasks } = s.program.layout;
  for (const word of outputs.keys()) resultMasks[word >> 2] |= 1 << (word & 3);
  if (resultMasks[FragResult.STENCIL]) throw s.unsupported("writing the stencil reference");
  const depth = resultMasks[FragResult.DEPTH] ? [outputs.get(FragResult.DEPTH * 4) ?? NULL] : [];
  const isDual = resultMasks[DUAL_SOURCE_SLOT] !== 0;
  // Generation 6 takes depth only in SIMD8 messages, and those cannot address a thread's upper lanes.
  if ((depth.length > 0 && device.generation === 6 && b.execSize > 8) || (isDual && b.execSize > 16)) return false;
  if (s.usesHalt) b.control(eu.haltTarget);

  const getColor = (location: number): Reg[] => [0, 1, 2, 3].map((c) => outputs.get(location * 4 + c) ?? NULL);
  const writtenLocations = COLOR_LOCATIONS.filter((location) => resultMasks[location]);
  const targets = writtenLocations.length > 0 ? writtenLocations : [NULL_TARGET];
  const width = isDual ? 8 : Math.min(16, b.execSize);
  const hasHeaderMask = s.usage.discards && !device.predicatedTargetWrite;
  for (const location of targets) {
    const values = [...getColor(location), ...(isDual ? getColor(DUAL_SOURCE_SLOT) : []), ...depth];
    const isLast = location === targets.at(-1);
    for (let lane = 0; lane < b.execSize; lane += width) {
      const lanes = b.lanes(width, lane);
      const hasHeader = location > FragResult.DATA0 || hasHeaderMask || isDual;
      const header = hasHeader ? emitTargetHeader(s, lanes, location, hasHeaderMask) : [];
      const send = emitSend(lanes, {
        message: messages.targetWrite,
        control: bindSurface(s, "target", location) | getWriteMode(lanes, isDual) | (isLast ? TARGET_WRITE.last : 0),
        header,
        wholeRegisters: resultMasks[FragResult.SAMPLE_MASK] ? [emitSampleMask(s, lanes)] : [],
        data: sliceLanes(lanes, values),
        endOfThread: isLast && lane + width === b.execSize,
      });
      if (s.usage.discards && device.predicatedTargetWrite) skipHelpers(s, send);
    }
  }
  return true;
}

function getWriteMode({ execSize, group }: InstBuilder, isDual: boolean): number {
  if (isDual) return group === 0 ? TARGET_WRITE.dualSourceLow : TARGET_WRITE.dualSourceHigh;
  return (execSize === 8 ? TARGET_WRITE.simd8 : TARGET_WRITE.simd16) | (group >= 16 ? TARGET_WRITE.highSlots : 0);
}

/** The header: g0 and the pixel coordinates, with the target index (it selects the blend state) and the pixel mask. */
export function emitTargetHeader(s: Selector, b: InstBuilder, location: number, withMask: boolean): Reg[] {
  const half = b.group >> 4;
  const payloadRegs = [register(0, UD), register(s.program.layout.pixels[half].coordinates, UD)];
  if (location <= FragResult.DATA0 && !withMask) return payloadRegs;
  const header = s.scalar.loadPayload(s.scalar.temp(UD, 2), payloadRegs, 2).dst;
  if (location > FragResult.DATA0) setField(b, header, 2, immUD(location - FragResult.DATA0));
  if (withMask) {
    const mask = header.retype(UW).plusBytes(32 + PIXEL_MASK_WORD * 2);
    b.allLanes(1).emit(eu.not, mask, [flagReg(s.device.discardFlag + half)]);
  }
  return [header, header.plusBytes(32)];
}

/** One word per pixel, for sixteen pixels. */
function emitSampleMask(s: Selector, b: InstBuilder): Reg {
  const mask = s.program.allocate(1, UW);
  const words = s.toPacked(s.outputs.get(FragResult.SAMPLE_MASK * 4) ?? NULL).piece(UW, 0);
  b.allLanes(b.execSize).mov(mask.fromLane(b.group % 16), words.fromLane(b.group));
  return mask.retype(UD);
}
