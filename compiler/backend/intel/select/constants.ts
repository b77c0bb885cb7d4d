/** Loads from the default block, uniform buffers and the shader's constant data. */
import type { Def, IntrinsicInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { componentsRead } from "../../../ir/query.ts";
import { messages } from "../ir/messages.ts";
import { eu } from "../ir/opcodes.ts";
import { D, F, immD, immUD, type Reg, UD } from "../ir/reg.ts";
import { samplerMessages } from "../ir/sampler-messages.ts";
import { emitSend } from "../ir/send.ts";
import type { Selector } from "./selector.ts";
import { bindSurface, indexSurface } from "./surfaces.ts";
import { emitSample } from "./texture.ts";
import { getConstOffset } from "./usage.ts";

const BLOCK_BYTES = 64;
const FOUR_OWORDS = 3 << 8;

/** A constant-offset load is pushed, or pulled with its 64-byte block. Other loads use the sampler. */
export function selectConstantLoad(s: Selector, load: IntrinsicInstr): void {
  const isBuffer = load.op === intrinsics.load_ubo;
  const isData = load.op === intrinsics.load_constant;
  const buffer = isBuffer ? s.read(load.srcs[0].def) : null;
  const offset = getConstOffset(load, load.srcs.length - 1);
  const readMask = componentsRead(load);
  const type = load.attrs.valueType === "float32" ? F : UD;
  const kind = isData ? "constants" : "uniforms";
  const bind = () => (isBuffer ? indexSurface(s, "ubo", 0, load.srcs[0].def) : { control: bindSurface(s, kind, 0) });

  if (offset >= 0 && buffer?.isImmediate !== false) {
    for (let c = 0; readMask >> c; c++) {
      if (!(readMask & (1 << c))) continue;
      const address = offset + c * 4;
      const pushed = buffer ? s.push.getBufferWord(buffer.bits, address) : isData ? null : s.push.getUniform(address);
      s.define(load, c, (pushed ?? emitPullLoad(s, bind().control, address)).retype(type));
    }
    return;
  }

  const surface = bind();
  for (let first = 0; first < load.numComponents; first += 4) {
    const channels = (readMask >> first) & 15;
    if (channels === 0) continue;
    const u = emitAddress(s, load.srcs[load.srcs.length - 1].def, load.attrs.base + first * 4);
    const message = s.device.shortSamples ? samplerMessages.fetchLevelZero : samplerMessages.fetch;
    const words = emitSample(s, {
      ...surface,
      type: message,
      parameters: { u },
      resultType: type,
      channelMask: channels,
    });
    for (let c = 0; channels >> c; c++) s.define(load, first + c, words[c]);
  }
}

export function emitAddress(s: Selector, offset: Def, bytes: number): Reg {
  const value = s.readAs(offset, 0, D);
  if (value.isImmediate) return immD(value.bits + bytes);
  return bytes === 0 ? value : s.b.compute(eu.add, D, value, immD(bytes));
}

function emitPullLoad(s: Selector, surface: number, offset: number): Reg {
  const start = offset - (offset % BLOCK_BYTES);
  const block = s.getCached(start * 4 + surface, () => {
    // The constant cache reads only the header's third field, which is the offset in 16-byte units.
    const header = [s.scalar.compute(eu.mov, UD, immUD(start / 16))];
    const b = s.b.allLanes(16);
    const dst = b.temp(UD);
    emitSend(b, { message: messages.constantRead, control: surface | FOUR_OWORDS, header }, dst, 2);
    return dst;
  });
  return block.element((offset - start) / 4);
}
