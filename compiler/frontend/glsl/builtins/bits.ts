/** The built-in integer and packing functions. */
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { type AluOp, ops } from "../../../ir/ops/index.ts";
import { since } from "../language.ts";
import { alu, type Expander } from "../value.ts";
import type { Table } from "./overload.ts";

const BIT_FIELDS = { since: since.bitFields };
const PACK_16 = { since: "420 300es ARB_shading_language_packing" };
const PACK_UNORM_16 = { since: "400 300es ARB_shading_language_packing ARB_gpu_shader5" };
const PACK_8 = { since: `${since.bitFields} ARB_shading_language_packing` };

function createCarryOp(op: AluOp, carryOp: AluOp): Expander {
  return (b, x: Def, y: Def, carry: DerefInstr) => {
    b.storeDeref(carry, b.alu(carryOp, x, y));
    return b.alu(op, x, y);
  };
}

function createExtendedMul(highOp: AluOp): Expander {
  return (b, x: Def, y: Def, high: DerefInstr, low: DerefInstr) => {
    b.storeDeref(high, b.alu(highOp, x, y));
    return b.storeDeref(low, b.imul(x, y));
  };
}

export const bitFunctions: Table = {
  uaddCarry: [["U (U, U, out U)", createCarryOp(ops.iadd, ops.uadd_carry), BIT_FIELDS]],
  usubBorrow: [["U (U, U, out U)", createCarryOp(ops.isub, ops.usub_borrow), BIT_FIELDS]],
  umulExtended: [["void (U, U, out U, out U)", createExtendedMul(ops.umul_high), BIT_FIELDS]],
  imulExtended: [["void (I, I, out I, out I)", createExtendedMul(ops.imul_high), BIT_FIELDS]],
  bitfieldExtract: [
    ["I (I, int, int)", alu(ops.ibitfield_extract), BIT_FIELDS],
    ["U (U, int, int)", alu(ops.ubitfield_extract), BIT_FIELDS],
  ],
  bitfieldInsert: [["I (I, I, int, int); U (U, U, int, int)", alu(ops.bitfield_insert), BIT_FIELDS]],
  bitfieldReverse: [["I (I); U (U)", alu(ops.bitfield_reverse), BIT_FIELDS]],
  bitCount: [["I (I); I (U)", alu(ops.bit_count), BIT_FIELDS]],
  findLSB: [["I (I); I (U)", alu(ops.find_lsb), BIT_FIELDS]],
  findMSB: [
    ["I (I)", alu(ops.ifind_msb), BIT_FIELDS],
    ["I (U)", alu(ops.ufind_msb), BIT_FIELDS],
  ],
  packHalf2x16: [["uint (vec2)", alu(ops.pack_half_2x16), PACK_16]],
  packSnorm2x16: [["uint (vec2)", alu(ops.pack_snorm_2x16), PACK_16]],
  packUnorm2x16: [["uint (vec2)", alu(ops.pack_unorm_2x16), PACK_UNORM_16]],
  packSnorm4x8: [["uint (vec4)", alu(ops.pack_snorm_4x8), PACK_8]],
  packUnorm4x8: [["uint (vec4)", alu(ops.pack_unorm_4x8), PACK_8]],
  unpackHalf2x16: [["vec2 (uint)", alu(ops.unpack_half_2x16), PACK_16]],
  unpackSnorm2x16: [["vec2 (uint)", alu(ops.unpack_snorm_2x16), PACK_16]],
  unpackUnorm2x16: [["vec2 (uint)", alu(ops.unpack_unorm_2x16), PACK_UNORM_16]],
  unpackSnorm4x8: [["vec4 (uint)", alu(ops.unpack_snorm_4x8), PACK_8]],
  unpackUnorm4x8: [["vec4 (uint)", alu(ops.unpack_unorm_4x8), PACK_8]],
};
