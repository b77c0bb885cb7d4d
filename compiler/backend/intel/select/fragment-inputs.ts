import type { IntrinsicInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { VaryingSlot } from "../../../ir/locations.ts";
import { componentsRead } from "../../../ir/query.ts";
import type { InstBuilder } from "../ir/builder.ts";
import type { BarycentricMode, PixelPayload } from "../ir/layout.ts";
import { messages, TARGET_PAYLOAD_BITS, TARGET_READ_SIMD8, TARGET_WRITE } from "../ir/messages.ts";
import { Cond, eu } from "../ir/opcodes.ts";
import { D, F, immediate, immF, immUD, immVF, type Reg, type RegType, register, UD, UW, V, W } from "../ir/reg.ts";
import { samplerMessages } from "../ir/sampler-messages.ts";
import { emitSend } from "../ir/send.ts";
import { emitMath } from "./alu-rules.ts";
import { emitTargetHeader } from "./fragment-outputs.ts";
import { type IntrinsicRule, type IntrinsicRules, perComponent, type Selector } from "./selector.ts";
import { bindSurface, splitMessage } from "./surfaces.ts";
import { emitSample } from "./texture.ts";
import { getBaryMode, getSlot } from "./usage.ts";

/** Each quad's origin is a pair of words, which its four lanes all read. */
const QUAD_ORIGINS = { vstride: 2, width: 4 };
const ROW_REGION = { vstride: 2, width: 2 };
const COLUMN_REGION = { vstride: 4, width: 2 };
const QUAD_REGION = { vstride: 4, width: 4 };

export const fragmentInputRules: IntrinsicRules = {
  load_interpolated_input: selectInterpolation,
  load_output: selectFramebufferRead,
  load_barycentric_pixel: selectBarycentrics,
  load_barycentric_centroid: selectBarycentrics,
  load_barycentric_sample: selectBarycentrics,
  load_barycentric_at_sample: selectBarycentrics,
  load_barycentric_at_offset: selectBarycentrics,
  ddx: derivativeRule("x", true),
  ddy: derivativeRule("y", true),
  ddx_coarse: derivativeRule("x", false),
  ddy_coarse: derivativeRule("y", false),
  ddx_fine: derivativeRule("x", true),
  ddy_fine: derivativeRule("y", true),
  load_frag_coord: selectFragCoord,
  load_front_face: perComponent(emitFrontFacing),
  load_primitive_id: perComponent((s) => getFlatInput(s, VaryingSlot.PRIMITIVE_ID, 0)),
  load_sample_mask_in: perComponent((s) => getPixelValue(s, "coverage", UD)),
};

function derivativeRule(axis: "x" | "y", fine: boolean): IntrinsicRule {
  return perComponent((s, c, instr) => emitDerivative(s, s.readAs(instr.srcs[0].def, c, F), axis, fine));
}

/** A component's plane equation: its change with each barycentric, an unused word, and its value at vertex 0. */
function getPlane(s: Selector, location: number, component: number): Reg {
  const { inputs, inputStart } = s.program.layout;
  return register(inputStart + inputs.indexOf(location) * 2, F).element(component * 4);
}

export function getFlatInput(s: Selector, location: number, component: number): Reg {
  return getPlane(s, location, component).retype(UD).element(3);
}

function selectInterpolation(s: Selector, load: IntrinsicInstr): void {
  const { b, program } = s;
  const [x, y] = [0, 1].map((c) => s.readAs(load.srcs[0].def, c, F));
  const isPair = x.isPlain && y.equals(b.component(x, 1)) && program.findVirtual(x.nr) === program.findVirtual(y.nr);
  const barycentrics = isPair ? x : b.loadPayload(b.temp(F, 2), [x, y]).dst;
  const readMask = componentsRead(load);
  for (let c = 0; readMask >> c; c++) {
    if (!(readMask & (1 << c))) continue;
    const equation = getPlane(s, getSlot(load), load.attrs.component + c);
    s.define(load, c, b.compute(b.execSize === 8 ? eu.pln : eu.linterp, F, equation, barycentrics));
  }
}

/** Deinterleaves the payload's barycentrics into all X, then all Y. The first call must precede any control flow. */
export function fetchBarycentrics(s: Selector, mode: BarycentricMode): Reg {
  return s.getCached(mode, () => {
    const { pixels } = s.program.layout;
    if (s.b.execSize === 8) return register(pixels[0][mode], F);
    const parts = [0, 1].flatMap((c) => pixels.flatMap((half) => [0, 2].map((i) => register(half[mode] + i + c, F))));
    return s.scalar.loadPayload(s.b.temp(F, 2), parts).dst;
  });
}

/**
 * With one sample per pixel, the centroid and every sample are at the center. An offset is applied with derivatives.
 */
function selectBarycentrics(s: Selector, load: IntrinsicInstr): void {
  const { b } = s;
  let pair = fetchBarycentrics(s, getBaryMode(load));
  if (load.op === intrinsics.load_barycentric_at_offset) {
    const [dx, dy] = [0, 1].map((c) => s.readAs(load.srcs[0].def, c, F));
    const centers = pair;
    pair = b.temp(F, 2);
    for (const axis of [0, 1]) {
      const center = b.component(centers, axis);
      const offsetByX = b.emit(eu.mad, b.temp(F), [center, emitDerivative(s, center, "x", true), dx]).dst;
      b.emit(eu.mad, b.component(pair, axis), [offsetByX, emitDerivative(s, center, "y", true), dy]);
    }
  }
  s.define(load, 0, pair);
  s.define(load, 1, b.component(pair, 1));
}

/** The difference between neighbors in a quad: in each row or column if `fine`, otherwise in the first. */
function emitDerivative(s: Selector, value: Reg, axis: "x" | "y", fine: boolean): Reg {
  const { b } = s;
  const packed = value.stride === 1 ? value : s.toPacked(value);
  if (axis === "y" && fine) return emitFineDdy(b, packed);
  const first = packed.withRegion(0, fine ? ROW_REGION : QUAD_REGION);
  return b.compute(eu.add, F, first.negated(), first.plusBytes(axis === "x" ? 4 : 8));
}

/** No single region reads a quad's top row twice, so the left and right columns are computed separately. */
function emitFineDdy(b: InstBuilder, value: Reg): Reg {
  const dst = b.temp(F);
  // Before generation 8 the source region is valid only with a destination of one register.
  const width = Math.min(b.program.device.generation < 8 ? 8 : 16, b.execSize);
  const half = b.allLanes(width / 2);
  for (let lane = 0; lane < b.execSize; lane += width) {
    for (const column of [0, 1]) {
      const top = value.fromLane(lane + column).withRegion(0, COLUMN_REGION);
      half.binary(eu.add, dst.fromLane(lane + column).withRegion(2), top.negated(), top.plusBytes(8));
    }
  }
  return dst;
}

/** Builds a value by calling `emit` for each 16-lane half of the payload. */
function emitPerHalf(s: Selector, type: RegType, emit: (b: InstBuilder, dst: Reg, half: PixelPayload) => void): Reg {
  const value = s.b.temp(type);
  for (const [index, half] of s.program.layout.pixels.entries()) {
    emit(s.b.lanes(Math.min(16, s.b.execSize), index * 16), value.fromLane(index * 16), half);
  }
  return value;
}

function getPixelValue(s: Selector, field: "depth" | "w" | "coverage", type: RegType): Reg {
  const { pixels } = s.program.layout;
  if (pixels.length === 1) return register(pixels[0][field], type);
  return emitPerHalf(s, type, (b, dst, half) => b.mov(dst, register(half[field], type)));
}

function getQuadOrigins(half: PixelPayload, axis: number): Reg {
  const origin = register(half.coordinates, UW).element(4 + axis);
  return origin.withRegion(0, QUAD_ORIGINS);
}

/** The X and Y offsets of a quad's pixels from its origin. */
const QUAD_OFFSETS = [0, 1].map((axis) => [0, 1, 2, 3].map((pixel) => (pixel >> axis) & 1));

function selectFragCoord(s: Selector, load: IntrinsicInstr): void {
  const readMask = componentsRead(load);
  const center = s.shader.info.pixelCenterInteger ? 0 : 0.5;
  for (const axis of [0, 1]) {
    if (!(readMask & (1 << axis))) continue;
    const origins = emitPerHalf(s, F, (b, dst, half) => b.mov(dst, getQuadOrigins(half, axis)));
    const centers = immVF(QUAD_OFFSETS[axis].map((step) => immF(step + center).bits));
    s.define(load, axis, s.b.compute(eu.add, F, origins, centers));
  }
  if (readMask & 4) s.define(load, 2, getPixelValue(s, "depth", F));
  if (readMask & 8) s.define(load, 3, emitMath(s, s.b, eu.inv, getPixelValue(s, "w", F)));
}

/** The top bit of g0's first word is set for a back face. */
function emitFrontFacing(s: Selector): Reg {
  return s.b.cmp(Cond.GE, s.b.temp(D), register(0, W).element(0), immediate(W, 0)).dst;
}

function emitTargetReadHeader(s: Selector, b: InstBuilder, location: number): Reg[] {
  const [first, coordinates] = emitTargetHeader(s, b, location, false);
  const header = s.scalar.compute(eu.mov, UD, first);
  b.allLanes(1).binary(eu.and, header, first.element(0), immUD(~TARGET_PAYLOAD_BITS));
  return [header, coordinates];
}

function selectFramebufferRead(s: Selector, load: IntrinsicInstr): void {
  const surface = bindSurface(s, "target", getSlot(load));
  let color: Reg[];
  if (s.device.targetRead) {
    color = splitMessage(s, 16, F, 4, (b, dst, responseLength) => {
      const mode = (b.execSize === 8 ? TARGET_READ_SIMD8 : 0) | (b.group >= 16 ? TARGET_WRITE.highSlots : 0);
      const header = emitTargetReadHeader(s, b, getSlot(load));
      emitSend(b, { message: messages.targetRead, control: surface | mode, header }, dst, responseLength);
    });
  } else {
    const [u, v] = QUAD_OFFSETS.map((steps, axis) => {
      const nibbles = [...steps, ...steps].reduce((packed, step, i) => packed | (step << (4 * i)), 0);
      return emitPerHalf(s, D, (b, dst, half) => {
        b.mov(dst, b.compute(eu.add, UW, getQuadOrigins(half, axis), immediate(V, nibbles)));
      });
    });
    const type = samplerMessages.fetch;
    color = emitSample(s, { control: surface, type, parameters: { u, v }, resultType: F, channelMask: 15 });
  }
  for (let c = 0; c < load.numComponents; c++) s.define(load, c, color[load.attrs.component + c]);
}
