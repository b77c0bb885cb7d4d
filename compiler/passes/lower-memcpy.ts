/**
 * Lowers each memcpy to loads and stores: chunks of up to 16 bytes for a small constant size, otherwise a byte loop.
 */

import type { Builder } from "../ir/builder.ts";
import { derefSource } from "../ir/deref.ts";
import { removeInstr } from "../ir/edit.ts";
import type { Def, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { getExplicitSize } from "../ir/layout.ts";
import { type Type, types } from "../ir/types.ts";
import { nirPass, rewriteOps } from "./define.ts";
import { getMemcpySize } from "./opt-memcpy.ts";
import { emitCountedLoop } from "./var-copies.ts";

const MAX_UNROLLED_BYTES = 4096;

/** Widest first, so that each chunk's offset is a multiple of its size. */
const CHUNK_TYPES: readonly Type[] = [types.uvec4, types.uvec2, types.uint, types.uint16, types.uint8];

export const lowerMemcpy = nirPass({
  name: "lower_memcpy",
  summary: "Turns each memcpy into loads and stores",
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteOps(shader, ctx, [intrinsics.memcpy_deref], (b, memcpy) => {
      if (!ctx.fire("lower", memcpy)) return false;
      const bytes = memcpy.srcs[2].def;
      const size = getMemcpySize(memcpy);
      if (size === null || size > MAX_UNROLLED_BYTES)
        emitCountedLoop(b, bytes, bytes.bitSize, (index) => copyElement(b, memcpy, types.uint8, index));
      else copyInChunks(b, memcpy, size);
      removeInstr(memcpy);
      return true;
    }),
});

function copyInChunks(b: Builder, memcpy: IntrinsicInstr, size: number): void {
  let offset = 0;
  for (const type of CHUNK_TYPES) {
    const bytes = getExplicitSize(type);
    for (; offset + bytes <= size; offset += bytes) copyElement(b, memcpy, type, offset / bytes);
  }
}

/** Copies one element, with both operands cast to arrays of `type`. */
function copyElement(b: Builder, memcpy: IntrinsicInstr, type: Type, index: Def | number): void {
  const [destination, source] = [0, 1].map((operand) => {
    const pointer = derefSource(memcpy, operand);
    const position = typeof index === "number" ? index : b.convert(index, "uint", "uint", pointer.bitSize);
    return b.derefPtrAsArray(b.derefCast(pointer, pointer.mode, type, { ptrStride: getExplicitSize(type) }), position);
  });
  b.storeDeref(destination, b.loadDeref(source, memcpy.attrs.srcAccess), 0xffff, memcpy.attrs.access);
}
