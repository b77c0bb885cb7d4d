/** GFX8's binary encodings. The code size statistic is the length of the result of `encode`. */
import { assertDefined, IrError } from "../../../ir/errors.ts";
import { ops } from "./ops.ts";
import { Flag, type Instr, type Program } from "./program.ts";
import { FIRST_VGPR, isLiteral, UNDEF, type Value, VCC_REG } from "./value.ts";

/** Encodes a program that has no pseudo instructions left. */
export function encode(program: Program): Uint32Array {
  const words: number[] = [];
  const blockOffsets: number[] = [];
  const branches: { offset: number; target: number }[] = [];
  for (const block of program.blocks) {
    blockOffsets.push(words.length);
    for (let i = 0, instrs = block.instrs; i < instrs.length; i++) {
      const instr = instrs[i];
      if (instr.target !== null) branches.push({ offset: words.length, target: instr.target.index });
      encodeInstr(instr, words);
    }
  }
  for (const { offset, target } of branches) {
    const distance = blockOffsets[target] - (offset + 1);
    if (distance !== (distance << 16) >> 16) throw new IrError(`${program.name}: branch offset exceeds 16 bits`);
    words[offset] |= distance & 0xffff;
  }
  return new Uint32Array(words);
}

/** Whether a VALU instruction needs the 64-bit encoding, which allows modifiers and SGPRs in any operand. */
export function needsVop3(instr: Instr): boolean {
  const { op, srcs, defs } = instr;
  if (op.format === "vop3") return true;
  if (instr.flags & Flag.dpp) return false;
  if ((instr.neg | instr.abs | instr.omod | (instr.flags & Flag.clamp)) !== 0) return true;
  if (op.format === "vop1" || op === ops.v_madmk_f32) return false;
  if (srcs[1].kind !== "vgpr") return true;
  if (op.format === "vopc") return defs[0].reg !== VCC_REG;
  return (op.carry && defs[1].reg !== VCC_REG) || (op.sources[2] === "m" && srcs[2].reg !== VCC_REG);
}

const DPP_OPERAND = 250;
/** All rows and banks are written, and inactive lanes read as zero. */
const DPP_CONTROLS = 0xff080000;
const VOP3_BASE: Readonly<Record<string, number>> = { vopc: 0, vop2: 0x100, vop1: 0x140, vop3: 0 };

const getReg = (value: Value | undefined): number => (value === undefined || value === UNDEF ? 0 : value.reg & 0xff);
const getFlag = (instr: Instr, flag: number, shift: number): number => (instr.flags & flag ? 1 << shift : 0);

/** Appends the words of `instr`. A branch's offset is left zero for `encode` to patch. */
function encodeInstr(instr: Instr, words: number[]): void {
  const { op, defs, srcs, imm } = instr;
  switch (op.format) {
    case "sop1":
      words.push(0xbe800000 | (defs[0].reg << 16) | (op.opcode << 8) | srcs[0].reg);
      break;
    case "sop2":
      words.push(0x80000000 | (op.opcode << 23) | (defs[0].reg << 16) | (srcs[1].reg << 8) | srcs[0].reg);
      break;
    case "sopc":
      words.push(0xbf000000 | (op.opcode << 16) | (srcs[1].reg << 8) | srcs[0].reg);
      break;
    case "sopk":
      words.push(0xb0000000 | (op.opcode << 23) | (defs[0].reg << 16) | (srcs[srcs.length - 1].bits & 0xffff));
      return;
    case "sopp":
      words.push(0xbf800000 | (op.opcode << 16) | imm);
      return;
    case "vintrp": {
      const source = op === ops.v_interp_mov_f32 ? srcs[0].bits : getReg(srcs[0]);
      words.push(0xd4000000 | (getReg(defs[0]) << 18) | (op.opcode << 16) | (imm << 8) | source);
      return;
    }
    case "exp": {
      const enabledMask = srcs.reduce((mask, src, channel) => (src === UNDEF ? mask : mask | (1 << channel)), 0);
      words.push(0xc4000000 | getFlag(instr, Flag.vm, 12) | getFlag(instr, Flag.done, 11) | (imm << 4) | enabledMask);
      words.push(getReg(srcs[0]) | (getReg(srcs[1]) << 8) | (getReg(srcs[2]) << 16) | (getReg(srcs[3]) << 24));
      return;
    }
    case "pseudo":
      if (op !== ops.p_start && op !== ops.p_end) throw new IrError(`${op.name} has no encoding`);
      return;
    default:
      if (!op.isValu) {
        encodeMemory(instr, words);
        return;
      }
      if (needsVop3(instr)) encodeVop3(instr, words);
      else encodeShortValu(instr, words);
  }
  // The validator allows no literal in VOP3 or DPP.
  const literal = srcs.find(isLiteral);
  if (literal !== undefined) words.push(literal.bits);
}

function encodeShortValu(instr: Instr, words: number[]): void {
  const { op, defs, srcs, neg, abs } = instr;
  const src0 = instr.flags & Flag.dpp ? DPP_OPERAND : srcs[0].reg;
  const src1 = getReg(srcs[op === ops.v_madmk_f32 ? 2 : 1]) << 9;
  if (op.format === "vop1") words.push(0x7e000000 | (getReg(defs[0]) << 17) | (op.opcode << 9) | src0);
  else if (op.format === "vopc") words.push(0x7c000000 | (op.opcode << 17) | src1 | src0);
  else words.push((op.opcode << 25) | (getReg(defs[0]) << 17) | src1 | src0);
  if (src0 === DPP_OPERAND) {
    const modifiers = ((neg & 1) << 20) | ((abs & 1) << 21) | ((neg & 2) << 21) | ((abs & 2) << 22);
    words.push(DPP_CONTROLS | modifiers | (instr.imm << 8) | getReg(srcs[0]));
  }
}

function encodeVop3(instr: Instr, words: number[]): void {
  const { op, defs, srcs } = instr;
  const opcode = VOP3_BASE[op.format] + op.opcode;
  const absOrCarry = op.carry ? defs[1].reg : instr.abs;
  words.push(0xd0000000 | (opcode << 16) | getFlag(instr, Flag.clamp, 15) | (absOrCarry << 8) | getReg(defs[0]));
  let operands = (instr.neg << 29) | (instr.omod << 27);
  for (let i = 0; i < srcs.length; i++) operands |= srcs[i].reg << (9 * i);
  words.push(operands);
}

function encodeMemory(instr: Instr, words: number[]): void {
  const { op, defs, srcs, imm } = instr;
  const opcode = op.opcode << 18;
  if (op.format === "smem") {
    const isImmediate = srcs[1].kind === "constant";
    words.push(0xc0000000 | opcode | (isImmediate ? 1 << 17 : 0) | (defs[0].reg << 6) | (srcs[0].reg >> 1));
    words.push(isImmediate ? srcs[1].bits : srcs[1].reg);
    return;
  }
  const address = instr.addressSize > 0 ? getReg(srcs[2]) : 0;
  const data = srcs[2 + instr.addressSize];
  const vgprFields = address | (getReg(data ?? defs[0]) << 8);
  if (op.format === "mubuf") {
    const mode = getFlag(instr, Flag.offen, 12) | getFlag(instr, Flag.idxen, 13) | getFlag(instr, Flag.glc, 14);
    words.push(0xe0000000 | opcode | mode | imm);
    words.push(srcs.length === 0 ? 0 : vgprFields | ((srcs[0].reg >> 2) << 16) | (srcs[1].reg << 24));
  } else if (op.format === "mimg") {
    const unnormalized = op.effects ? 1 << 12 : getFlag(instr, Flag.unorm, 12);
    const sampler = srcs[1] === UNDEF ? 0 : srcs[1].reg >> 2;
    const mode = getFlag(instr, Flag.da, 14) | getFlag(instr, Flag.glc, 13) | unnormalized;
    words.push(0xf0000000 | opcode | mode | (imm << 8));
    words.push(vgprFields | ((srcs[0].reg >> 2) << 16) | (sampler << 21));
  } else {
    const data1 = op.atomic === "cmpxchg" ? assertDefined(srcs[4], "a second data operand").reg - FIRST_VGPR : 0;
    words.push(0xd8000000 | (op.opcode << 17) | imm);
    words.push(address | (getReg(data) << 8) | (data1 << 16) | (getReg(defs[0]) << 24));
  }
}
