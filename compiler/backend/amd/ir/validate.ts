/** Checks the invariants of a program's phase: SSA form first, later all encoding constraints. */
import { IrError } from "../../../ir/errors.ts";
import { needsVop3 } from "./encode.ts";
import { ops } from "./ops.ts";
import { formatInstr } from "./print.ts";
import { type Block, Flag, type Instr, type Program } from "./program.ts";
import { FIRST_VGPR, isContiguous, isLiteral, NO_REG, UNDEF, type Value, VCC_REG } from "./value.ts";

export function validateProgram(program: Program): void {
  const defined = new Uint8Array(program.values.length);
  for (const [index, block] of program.blocks.entries()) {
    if (block.index !== index) throw new IrError(`BB${block.index} is at block index ${index}`);
    for (const instr of block.instrs) {
      const error =
        checkRegClasses(instr) ??
        checkSignature(program, block, instr) ??
        (program.phase === "ssa" ? checkSsa(instr, defined) : null) ??
        (program.isLegal ? checkOperands(instr) : null) ??
        (program.hasRegisters ? checkRegisters(program, instr) : null) ??
        (program.phase === "hardware" ? checkEncoding(instr) : null);
      if (error !== null) throw new IrError(`In BB${index}, \`${formatInvalidInstr(program, instr)}\` ${error}`);
    }
  }
}

function formatInvalidInstr(program: Program, instr: Instr): string {
  const { op, defs, srcs } = instr;
  const isPrintable = op.sources === "" || (srcs.length === op.sources.length && defs.length > 0);
  return isPrintable ? formatInstr(program, instr) : op.name;
}

function checkRegClasses({ op, defs, srcs }: Instr): string | null {
  for (const { kind, regClass } of [...defs, ...srcs]) {
    if (regClass.bytes % 4 !== 0) return `has a value of class ${regClass.name}: sub-dword classes are not supported`;
    const isWideVgpr = kind === "vgpr" && regClass.size > 1;
    if (isWideVgpr && op.format !== "pseudo") return `has a value of class ${regClass.name}, but takes only v1`;
  }
  return null;
}

function checkSignature(program: Program, block: Block, instr: Instr): string | null {
  const { op, defs, srcs, target } = instr;
  if (target !== null && program.blocks[target.index] !== target) return "branches out of the program";
  if (op === ops.p_phi && srcs.length !== block.logicalPreds.length) return "needs one source for each predecessor";
  if (!op.isValu && !op.isSalu) return null;
  if (srcs.length !== op.sources.length) return `needs ${op.sources.length} sources`;
  const resultCount = (op.result === "" ? 0 : 1) + (op.carry ? 1 : 0);
  if (defs.length !== resultCount) return `needs ${resultCount} results`;
  const maskSize = op.isValu ? program.device.laneMask.regClass.size : 2;
  for (const [i, src] of srcs.entries()) {
    const isMask = op.sources[i] === "m";
    if (src.kind === "vgpr" && (op.isSalu || isMask)) return `cannot read a VGPR as source ${i}`;
    if (src.kind === "sgpr" && src.size !== (isMask ? maskSize : 1)) return `has a source ${i} of the wrong size`;
  }
  if ((instr.neg | instr.abs) & ~op.modifierSources) return "has a modifier on a source that is not a float";
  if ((instr.omod !== 0 || instr.flags & Flag.clamp) && op.result !== "f") return "scales or clamps a non-float result";
  if (op.result === "") return null;
  const isScalar = op.isSalu || op.result === "m" || op === ops.v_readfirstlane_b32 || op === ops.v_readlane_b32;
  if (defs[0].kind !== (isScalar ? "sgpr" : "vgpr")) return "writes the wrong kind of register";
  return defs[0].size === (op.result === "m" ? maskSize : 1) ? null : "has a result of the wrong size";
}

function checkSsa(instr: Instr, defined: Uint8Array): string | null {
  const isUndefined = (src: Value): boolean => src.index >= 0 && !defined[src.index];
  if (instr.op !== ops.p_phi && instr.srcs.some(isUndefined)) return "reads a value before its definition";
  for (const def of instr.defs) {
    if (def.index < 0) continue;
    if (!def.isVariable && (defined[def.index] || def.def !== instr)) return "redefines an SSA value";
    defined[def.index] = 1;
  }
  return null;
}

function checkOperands(instr: Instr): string | null {
  const { op, srcs } = instr;
  if (op.isValu || op.isSalu) {
    const literals = new Set(srcs.filter(isLiteral).map((src) => src.bits));
    if (srcs.includes(UNDEF)) return "has an undefined source";
    if (literals.size > 1) return "has two literals";
    if (op.isValu && srcs[op.sources.indexOf("m")]?.kind === "constant") return "has a constant for its lane mask";
    const sgprs = srcs.filter((src) => src.kind === "sgpr");
    const scalars = new Set(sgprs.map((src) => (src.reg === NO_REG ? src : src.reg)));
    return op.isValu && scalars.size + literals.size > 1 ? "reads the constant bus twice" : null;
  }
  if (op.format === "smem") return srcs.some((src) => src.kind === "vgpr") ? "cannot read a VGPR" : null;
  if (op === ops.exp) return srcs.every((src) => src.kind === "vgpr" || src === UNDEF) ? null : "exports only VGPRs";
  if (op.firstVectorSource < 0 || srcs.length === 0) return null;
  if (op.format === "mubuf" && instr.imm > 4095) return "has an offset above 4095";
  return srcs[0].kind === "vgpr" || srcs[1].kind === "vgpr" || isLiteral(srcs[1]) ? "needs scalar descriptors" : null;
}

function checkRegisters({ device }: Program, { op, defs, srcs, addressSize }: Instr): string | null {
  for (const value of [...defs, ...srcs]) {
    if (value.reg === NO_REG) return "has a value without a register";
    const end = value.reg + value.size;
    const isInVgprFile = value.reg >= FIRST_VGPR && end <= FIRST_VGPR + device.vgpr.count;
    if (value.kind === "vgpr" && !isInVgprFile) return "has an out-of-range VGPR";
    if (value.kind !== "sgpr") continue;
    if (value.reg % value.regClass.alignment !== 0) return "has misaligned SGPRs";
    if (value.reg < VCC_REG && end > device.sgpr.count) return "has an out-of-range SGPR";
  }
  if (op.format === "smem") {
    const isAligned = defs[0].reg % Math.min(op.bytes / 4, 4) === 0;
    return isAligned && defs[0].kind === "sgpr" && isContiguous(defs) ? null : "has misaligned results";
  }
  if (op.firstVectorSource < 0) return null;
  const data = srcs.slice(2 + addressSize);
  const vectors = [defs, srcs.slice(2, 2 + addressSize), data];
  const isInVgprs = vectors.flat().every(({ kind }) => kind === "vgpr");
  if (!isInVgprs || !vectors.every(isContiguous)) return "has a vector that is not in consecutive VGPRs";
  const returnsInPlace = op.access === "atomic" && op.format !== "ds" && defs.length > 0;
  return returnsInPlace && defs[0].reg !== data[0].reg ? "must return into its data's register" : null;
}

function checkEncoding(instr: Instr): string | null {
  const { op, defs, srcs } = instr;
  if (op.format === "pseudo" && op !== ops.p_start && op !== ops.p_end) return "has no encoding";
  if (op === ops.v_mac_f32 && defs[0].reg !== srcs[2].reg) return "must have source 2 in the result register";
  if (!op.isValu) return null;
  if (instr.flags & Flag.dpp && srcs.slice(0, 2).some((src) => src.kind !== "vgpr")) return "needs VGPRs for DPP";
  return needsVop3(instr) && srcs.some(isLiteral) ? "has a literal, which the 64-bit encoding cannot hold" : null;
}
