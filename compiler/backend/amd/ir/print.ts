/** Prints machine code in llvm-mc syntax. Before register allocation, temporaries are printed by index. */
import type { InstructionInfo, Line, Span } from "../../../ir/listing.ts";
import { NO_WAIT, unpackCounts } from "./counters.ts";
import { needsVop3 } from "./encode.ts";
import { ops } from "./ops.ts";
import { type Block, Flag, type Instr, type Program } from "./program.ts";
import { FIRST_INLINE_FLOAT, formatRegister, isContiguous, isLiteral, NO_REG, UNDEF, type Value } from "./value.ts";

export function printProgram(program: Program): Line[] {
  const isAllocated = program.hasRegisters;
  const lines: Line[] = [];
  const targets = new Set(program.blocks.flatMap((block) => block.instrs.map((instr) => instr.target)));
  for (const block of program.blocks) {
    if (isAllocated && block.instrs.length === 0 && !targets.has(block)) continue;
    lines.push({ id: block.id, spans: [label(block), plain(":"), ...(isAllocated ? [] : printPredecessors(block))] });
    for (const instr of block.instrs) {
      const spans = [plain("\t"), ...printInstr(instr, isAllocated)];
      lines.push(instr.origin < 0 ? { id: instr.id, spans } : { id: instr.id, origin: instr.origin, spans });
    }
  }
  return lines;
}

/** The instructions of a listing, without the markers that print as comments. */
export function listInstructions({ blocks, hasRegisters }: Program): Instr[] {
  return blocks.flatMap((block) => block.instrs).filter((instr) => !isMarker(instr, hasRegisters));
}

export function describeInstructions(program: Program): InstructionInfo[] {
  return listInstructions(program).map((instr) => {
    // A literal takes a dword of its own. SMEM's offset and SOPK's constant are fields of the instruction.
    const hasLiteral = instr.op.format !== "smem" && instr.op.format !== "sopk" && instr.srcs.some(isLiteral);
    const encoding = getMnemonic(instr, true) + (hasLiteral ? " with a literal" : "");
    return { id: instr.id, op: getMnemonic(instr, false), encoding, isFoldableCopy: instr.op === ops.p_copy };
  });
}

export function formatInstr(program: Program, instr: Instr): string {
  return joinSpans(printInstr(instr, program.hasRegisters));
}

function isMarker({ op }: Instr, isAllocated: boolean): boolean {
  return isAllocated && (op === ops.p_start || op === ops.p_end);
}

type Operand = Span[];

const plain = (text: string): Span => ({ text, role: "plain" });
const keyword = (text: string): Span => ({ text, role: "keyword" });
const label = (block: Block): Span => ({ text: `BB${block.index}`, role: "label", id: block.id });
const printRegister = (reg: number, size: number): Span => ({ text: formatRegister(reg, size), role: "value" });
const formatAttribute = (imm: number): string => `attr${imm >> 2}.${"xyzw"[imm & 3]}`;
const toHex = (bits: number): string => `0x${(bits >>> 0).toString(16)}`;
const joinSpans = (spans: Span[]): string => spans.map((span) => span.text).join("");

function printPredecessors({ preds, logicalPreds }: Block): Span[] {
  if (preds.length === 0) return [];
  const formatBlocks = (blocks: Block[]): string => blocks.map((block) => label(block).text).join(" ") || "none";
  const [linear, logical] = [formatBlocks(preds), formatBlocks(logicalPreds)];
  return [{ text: ` ; from ${linear}${logical === linear ? "" : `; lanes from ${logical}`}`, role: "comment" }];
}

function printInstr(instr: Instr, isAllocated: boolean): Span[] {
  const spans: Span[] = [{ text: getMnemonic(instr, isAllocated), role: "op" }];
  if (instr.op === ops.exp) spans.push(plain(" "), keyword(formatExportTarget(instr.imm)));
  for (const [i, operand] of printOperands(instr).entries()) spans.push(plain(i === 0 ? " " : ", "), ...operand);
  for (const suffix of listSuffixes(instr)) spans.push(plain(" "), keyword(suffix));
  return isMarker(instr, isAllocated) ? [{ text: `; ${joinSpans(spans)}`, role: "comment" }] : spans;
}

function getMnemonic(instr: Instr, isAllocated: boolean): string {
  const { op } = instr;
  if (instr.flags & Flag.dpp) return `${op.name}_dpp`;
  const hasOneEncoding = op === ops.v_madmk_f32 || op === ops.v_madak_f32 || op === ops.v_readfirstlane_b32;
  if (!isAllocated || !op.isValu || op.format === "vop3" || hasOneEncoding) return op.name;
  return `${op.name}${needsVop3(instr) ? "_e64" : "_e32"}`;
}

function printOperands(instr: Instr): Operand[] {
  const { op, defs, srcs } = instr;
  if (op.firstVectorSource >= 0) return printMemoryOperands(instr);
  const results = defs.map((def) => [printValue(def)]);
  switch (op.format) {
    case "sopp":
      if (instr.target !== null) return [[label(instr.target)]];
      return op === ops.s_nop || op === ops.s_setprio ? [[{ text: `${instr.imm}`, role: "number" }]] : [];
    case "sopk":
      return [results[0], [{ text: toHex(srcs[srcs.length - 1].bits & 0xffff), role: "number" }]];
    case "smem":
      return [printVector(defs), [printValue(srcs[0])], [printValue(srcs[1])]];
    case "vintrp": {
      const source = op === ops.v_interp_mov_f32 ? keyword(["p10", "p20", "p0"][srcs[0].bits]) : printValue(srcs[0]);
      return [results[0], [source], [keyword(formatAttribute(instr.imm))]];
    }
    case "exp":
      return srcs.map((src) => [src === UNDEF ? keyword("off") : printValue(src)]);
    default: {
      const explicitSrcs = op === ops.v_mac_f32 ? srcs.slice(0, 2) : srcs;
      return [...results, ...explicitSrcs.map((_, i) => printSource(instr, i))];
    }
  }
}

function printMemoryOperands({ op, defs, srcs, addressSize }: Instr): Operand[] {
  if (srcs.length === 0) return [];
  let address = addressSize === 0 ? [keyword("off")] : printVector(srcs.slice(2, 2 + addressSize));
  // Only the first address register is encoded, and llvm-mc accepts no size between 8 and 16.
  if (addressSize > 8 && srcs[2].reg !== NO_REG) address = [printRegister(srcs[2].reg, 16)];
  const data = srcs.slice(2 + addressSize);
  const result = defs.length > 0 ? [printVector(defs)] : [];
  if (op.format === "ds") {
    const parts = op.atomic === "cmpxchg" ? data.map((dword) => [dword]) : data.length > 0 ? [data] : [];
    return [...result, address, ...parts.map(printVector)];
  }
  // An atomic returns its result in the data register, so the assembly names only the data.
  const registers = data.length === 0 || defs[0]?.reg === NO_REG ? result : [];
  if (data.length > 0) registers.push(printVector(data));
  return [...registers, address, [printValue(srcs[0])], ...(srcs[1] === UNDEF ? [] : [[printValue(srcs[1])]])];
}

function printSource(instr: Instr, i: number): Operand {
  const value = instr.srcs[i];
  const spans = (instr.abs >> i) & 1 ? [plain("|"), printValue(value), plain("|")] : [printValue(value)];
  if (((instr.neg >> i) & 1) === 0) return spans;
  return value.kind === "constant" ? [plain("neg("), ...spans, plain(")")] : [plain("-"), ...spans];
}

function printVector(values: Value[]): Operand {
  if (values.length === 1) return [printValue(values[0])];
  if (isContiguous(values)) return [printRegister(values[0].reg, values.length * values[0].size)];
  return [...values.flatMap((value, i) => [plain(i === 0 ? "[" : ", "), printValue(value)]), plain("]")];
}

const INLINE_FLOAT_NAMES = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];

function printValue(value: Value): Span {
  if (value.kind === "undef") return keyword("undef");
  if (value.kind === "constant") {
    const inline = INLINE_FLOAT_NAMES[value.reg - FIRST_INLINE_FLOAT] ?? `${value.bits}`;
    return { text: isLiteral(value) ? toHex(value.bits) : inline, role: "number" };
  }
  if (value.reg !== NO_REG) return printRegister(value.reg, value.size);
  const name = `${value.isVariable ? "$" : "%"}${value.kind[0]}${value.index}${value.size > 1 ? `x${value.size}` : ""}`;
  return { text: name, role: value.isVariable ? "variable" : "value", id: value.def?.id };
}

function formatExportTarget(target: number): string {
  if (target >= 32) return `param${target - 32}`;
  if (target >= 12) return `pos${target - 12}`;
  return target < 8 ? `mrt${target}` : target === 8 ? "mrtz" : "null";
}

function listSuffixes(instr: Instr): string[] {
  const { op, imm } = instr;
  const listFlags = (...names: (keyof typeof Flag)[]): string[] => names.filter((name) => instr.flags & Flag[name]);
  const offset = imm === 0 ? [] : [`offset:${imm}`];
  switch (op.format) {
    case "sopp": {
      if (op !== ops.s_waitcnt) return [];
      const counts = unpackCounts(imm);
      const activeCounters = (["vm", "exp", "lgkm"] as const).filter((counter) => counts[counter] !== NO_WAIT[counter]);
      return activeCounters.map((counter) => `${counter}cnt(${counts[counter]})`);
    }
    case "exp":
      return listFlags("done", "vm");
    case "ds":
      return offset;
    case "mubuf":
      return [...listFlags("idxen", "offen"), ...offset, ...listFlags("glc")];
    case "mimg":
      return [`dmask:${toHex(imm)}`, ...(op.effects ? ["unorm"] : listFlags("unorm")), ...listFlags("glc", "da")];
    default:
      if (op === ops.p_interp) return [formatAttribute(imm)];
      if (op === ops.p_spill || op === ops.p_reload) return [`lane:${imm}`];
      if (op === ops.p_extract) return [`dword:${imm}`];
      if (instr.test !== null) return [instr.test.name];
      if (instr.flags & Flag.dpp) {
        const lanes = [0, 2, 4, 6].map((shift) => (imm >> shift) & 3);
        return [`quad_perm:[${lanes}]`, "row_mask:0xf", "bank_mask:0xf", "bound_ctrl:1"];
      }
      return [...listFlags("clamp"), ...(instr.omod === 0 ? [] : [["mul:2", "mul:4", "div:2"][instr.omod - 1]])];
  }
}
