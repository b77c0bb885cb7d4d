/** Storage images. */
import { countCoordComponents } from "../../../ir/attributes.ts";
import type { IntrinsicInstr } from "../../../ir/instr.ts";
import { componentsRead } from "../../../ir/query.ts";
import { Sgpr, Table } from "../abi.ts";
import { countBits } from "../ir/arithmetic.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr } from "../ir/program.ts";
import { UNDEF, type Value, ZERO } from "../ir/value.ts";
import { querySampleCount } from "./descriptor-fields.ts";
import { expandChannels, getAccessFlags, getTableOffset, selectAtomicOp } from "./memory.ts";
import type { IntrinsicRule, IntrinsicRules, Selector } from "./selector.ts";
import { getTexelAddress, loadFromBuffer, querySize } from "./texture.ts";

function getSlotOffset(s: Selector, { srcs }: IntrinsicInstr): Value {
  return getTableOffset(s, "images", s.read(srcs[0]), Table.image);
}

/** The driver binds cubes and 3D images as 2D arrays. */
function isBoundAsArray({ attrs }: IntrinsicInstr): boolean {
  return attrs.imageArray || attrs.imageDim === "Cube" || attrs.imageDim === "3D";
}

/** Emits `op` as a buffer op for a buffer image, and otherwise as an image op on the channels of `dmask`. */
function emitAccess(s: Selector, instr: IntrinsicInstr, op: Op, defCount: number, dmask: number, data: Value[]): Instr {
  const { imageDim, imageArray } = instr.attrs;
  const isBuffer = imageDim === "Buf";
  // A cube's faces and layers share its third coordinate.
  const count = countCoordComponents(imageDim) + (imageArray && imageDim !== "Cube" ? 1 : 0);
  const address = getTexelAddress(s, imageDim, s.readAll(instr.srcs[1], count));
  if (imageDim === "MS" || imageDim === "SubpassMS") address.push(s.read(instr.srcs[2]));
  const descriptor = s.loadDescriptor(Sgpr.images, getSlotOffset(s, instr), isBuffer ? 4 : 8);
  const access = s.emitMemory(op, defCount, [descriptor, isBuffer ? ZERO : UNDEF], address, data);
  access.imm = isBuffer ? 0 : dmask;
  access.flags = getAccessFlags(instr) | (isBuffer ? Flag.idxen : isBoundAsArray(instr) ? Flag.da : 0);
  return access;
}

const selectAtomic: IntrinsicRule = (s, instr) => {
  const { op, data, returns } = selectAtomicOp(s, instr, instr.attrs.imageDim === "Buf" ? "mubuf" : "mimg");
  const access = s.withoutHelpers(() => emitAccess(s, instr, op, returns ? 1 : 0, (1 << data.length) - 1, data));
  // On an atomic, glc returns the old value.
  access.flags = (access.flags & ~Flag.glc) | (returns ? Flag.glc : 0);
  return access.defs;
};

export const imageRules: IntrinsicRules = {
  image_load: (s, instr) => {
    const channels = componentsRead(instr) || 1;
    if (instr.attrs.imageDim === "Buf") {
      return loadFromBuffer(s, getSlotOffset(s, instr), s.read(instr.srcs[1]), channels, getAccessFlags(instr));
    }
    return expandChannels(emitAccess(s, instr, ops.image_load, countBits(channels), channels, []).defs, channels);
  },
  image_store: (s, instr) => {
    const op = instr.attrs.imageDim === "Buf" ? ops.buffer_store_format_xyzw : ops.image_store;
    const texel = [...s.readAll(instr.srcs[3]), UNDEF, UNDEF, UNDEF].slice(0, 4);
    s.withoutHelpers(() => emitAccess(s, instr, op, 0, 0xf, texel));
    return [];
  },
  image_atomic: selectAtomic,
  image_atomic_swap: selectAtomic,
  image_size: (s, instr) => {
    const channels = componentsRead(instr) || 1;
    return querySize(s, getSlotOffset(s, instr), instr.attrs.imageDim, isBoundAsArray(instr), ZERO, channels);
  },
  image_samples: (s, instr) => [querySampleCount(s, getSlotOffset(s, instr))],
};
