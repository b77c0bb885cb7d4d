/** Image loads, stores, atomics and queries, by deref or by index. */
import { Memory } from "../device/memory.ts";
import { type Image, NO_IMAGE } from "../device/texture.ts";
import { countCoordComponents } from "../ir/attributes.ts";
import type { IntrinsicInstr } from "../ir/instr.ts";
import { type IntrinsicOp, indexedImageOps, intrinsics } from "../ir/intrinsics.ts";
import type { AddressMap } from "./addresses.ts";
import type { ExecState, Step } from "./state.ts";
import { getHandleIndex } from "./textures.ts";
import { getAtomicOperands } from "./transfers.ts";

const texel = Memory.allocateWords(4);

/** One lane's image access. `word` is the word offset of the texel, or -1. */
type Access = (image: Image, word: number, lane: number) => void;

export function prepareImage(state: ExecState, addresses: AddressMap, instr: IntrinsicInstr): Step {
  const indexedOp = indexedImageOps.get(instr.op) ?? instr.op;
  const byDeref = instr.op.storage === "deref";
  const [handle] = state.getSrc(instr, 0);
  const hasCoord = indexedOp !== intrinsics.image_size && indexedOp !== intrinsics.image_samples;
  const { imageDim, imageArray } = instr.attrs;
  const coordCount = Math.min(3, countCoordComponents(imageDim) + Number(imageArray));
  const coord = hasCoord ? state.getSrc(instr, 1).slice(0, coordCount) : [];
  const [u = state.getConstant(0), v = state.getConstant(0), r = state.getConstant(0)] = coord;
  const writesMemory = instr.op.purity === "effect";
  const access = createAccess(state, instr, indexedOp);
  const results = state.getRows(instr);

  return (lanes) => {
    const { i32, tracker } = state;
    for (const lane of lanes) {
      const index = byDeref ? getHandleIndex(state, addresses, handle, lane) : i32[handle + lane];
      const image = state.bindings.images[index] ?? NO_IMAGE;
      const isHelperWrite = writesMemory && state.helper[lane] !== 0;
      access(image, isHelperWrite ? -1 : image.locateTexel(i32[u + lane], i32[v + lane], i32[r + lane]), lane);
      if (tracker === null) continue;
      const isUnbound = tracker.rounding && image === NO_IMAGE;
      if (!isUnbound && ![handle, ...coord].some((row) => state.isUnknown(row, lane))) continue;
      if (writesMemory) tracker.indeterminateLanes.add(lane);
      for (const row of results) state.bounds[row + lane] = Infinity;
    }
  };
}

function createAccess(state: ExecState, instr: IntrinsicInstr, indexedOp: IntrinsicOp): Access {
  const results = state.getRows(instr);
  const { tracker } = state;
  if ((indexedOp === intrinsics.image_store ? instr.srcs[3].def : instr).bitSize !== 32) {
    throw state.createUnsupported("image data of other than 32 bits", instr);
  }
  switch (indexedOp) {
    case intrinsics.image_size:
      return (image, _word, lane) => {
        image.querySize(texel);
        for (const [c, row] of results.entries()) state.u32[row + lane] = texel.u32[c];
      };
    case intrinsics.image_samples:
      return (_image, _word, lane) => state.write(results[0], lane, 32, 1);
    case intrinsics.image_load:
      return ({ texels }, word, lane) => {
        for (const [c, row] of results.entries()) {
          state.u32[row + lane] = word < 0 ? 0 : texels.u32[word + c];
          if (tracker === null) continue;
          const isUnknown = word < 0 || tracker.recordRead(texels, word, lane);
          state.bounds[row + lane] = isUnknown ? Infinity : tracker.getBounds(texels)[word + c];
        }
      };
    case intrinsics.image_store: {
      const data = state.getSrc(instr, 3);
      return (image, word, lane) => {
        if (word < 0) return;
        for (let c = 0; c < 4; c++) texel.u32[c] = c < data.length ? state.u32[data[c] + lane] : 0;
        image.write(word, texel, 0);
        if (tracker === null) return;
        const hasRace = tracker.recordWrite(image.texels, word, lane);
        const bounds = tracker.getBounds(image.texels);
        for (let c = 0; c < 4; c++)
          bounds[word + c] = hasRace || c >= data.length ? Infinity : state.bounds[data[c] + lane];
      };
    }
    default: {
      const { op, data, compare } = getAtomicOperands(state, instr, 3);
      return ({ texels }, word, lane) => {
        const { u32 } = state;
        u32[results[0] + lane] = texels.atomic(op, word * 4, u32[data + lane], u32[compare + lane]);
        if (tracker === null) return;
        const isUnknown = state.isUnknown(data, lane) || state.isUnknown(compare, lane);
        state.bounds[results[0] + lane] = tracker.recordAtomic(texels, word, lane, op, isUnknown);
      };
    }
  }
}
