import { expect, test } from "vitest";
import { encode } from "../../compiler/backend/amd/ir/encode.ts";
import type { Op } from "../../compiler/backend/amd/ir/op.ts";
import { allOps, ops } from "../../compiler/backend/amd/ir/ops.ts";
import { formatInstr } from "../../compiler/backend/amd/ir/print.ts";
import { Flag, type Instr, Program } from "../../compiler/backend/amd/ir/program.ts";
import { constant, floatConstant, register, UNDEF, VCC_REG } from "../../compiler/backend/amd/ir/value.ts";
import { polaris10 } from "../../compiler/backend/amd/polaris10.ts";
import { stageAbis } from "../../compiler/backend/amd/stage-abis.ts";
import { assemble } from "./llvm-mc.ts";

const program = new Program("ops", "compute", polaris10, stageAbis.compute, {} as Program["io"]);
program.phase = "hardware";
program.append(program.block());

const vgpr = (n: number) => register(256 + n);
const vgprRange = (first: number, count: number) => Array.from({ length: count }, (_, i) => vgpr(first + i));
const vcc = register(VCC_REG, 2);
const literal = floatConstant(3.25);
const createInstr = (op: Op, defs: Instr["defs"], srcs: Instr["srcs"], fields: Partial<Instr> = {}) =>
  Object.assign(program.instr(op, defs, srcs), fields);

function listScalarForms(op: Op): Instr[] {
  const createOperand = (type: string, index: number) => register(10 + 2 * index, type === "m" ? 2 : 1);
  const defs = op.result === "" ? [] : [createOperand(op.result, 0)];
  const srcs = [...op.sources].map((type, index) => createOperand(type, index + 1));
  if (op.format === "sopk") return [createInstr(op, defs, [...defs.slice(0, srcs.length - 1), constant(-300)])];
  const last = op.sources.endsWith("m") ? constant(-1) : literal;
  return [createInstr(op, defs, srcs), createInstr(op, defs, [...srcs.slice(0, -1), last])];
}

function listVectorForms(op: Op): Instr[] {
  if (op === ops.v_readfirstlane_b32) return [createInstr(op, [register(5)], [vgpr(2)])];
  if (op === ops.v_readlane_b32) return [createInstr(op, [register(5)], [vgpr(2), constant(63)])];
  if (op === ops.v_writelane_b32) return [createInstr(op, [vgpr(2)], [register(5), constant(7)])];
  if (op === ops.v_cvt_f32_f16) return [createInstr(op, [vgpr(1)], [vgpr(2)])];
  if (op === ops.v_madmk_f32) return [createInstr(op, [vgpr(1)], [vgpr(2), literal, vgpr(3)])];
  if (op === ops.v_madak_f32) return [createInstr(op, [vgpr(1)], [floatConstant(-4), vgpr(3), literal])];
  if (op === ops.v_mac_f32) return [createInstr(op, [vgpr(1)], [register(9), vgpr(3), vgpr(1)])];
  return [vcc, register(20, 2)].flatMap((mask) => {
    const defs = op.result === "m" ? [mask] : op.carry ? [vgpr(200), mask] : [vgpr(200)];
    const srcs = [...op.sources].map((type, index) => (type === "m" ? mask : vgpr(index + 2)));
    const modifiers = { neg: op.modifierSources & 5, abs: op.modifierSources & 3 };
    const output = op.result === "f" ? { flags: Flag.clamp, omod: 3 } : {};
    const forms = [
      createInstr(op, defs, srcs),
      createInstr(op, defs, [floatConstant(0.5), ...srcs.slice(1)], { ...modifiers, ...output }),
    ];
    if (op.format === "vop3" || mask !== vcc || op.sources.includes("m")) return forms;
    const permuted =
      op.format === "vopc" ? [] : [createInstr(op, defs, srcs, { ...modifiers, flags: Flag.dpp, imm: 0xb1 })];
    return [...forms, ...permuted, createInstr(op, defs, [literal, ...srcs.slice(1)])];
  });
}

function listMemoryForms(op: Op): Instr[] {
  const dwords = op.atomic === "cmpxchg" ? 2 : Math.ceil(op.bytes / 4);
  if (op === ops.buffer_wbinvl1_vol) return [createInstr(op, [], [])];
  if (op.format === "smem") {
    const base = register(4, op.name.includes("buffer") ? 4 : 2);
    return [constant(0x450), register(9)].map((offset) => createInstr(op, [register(16, dwords)], [base, offset]));
  }
  if (op.format === "mimg") {
    const { offset, bias, compare, gradients, level, clamp } = op.address;
    const addressSize =
      2 + [offset, bias, compare, level === "explicit", clamp].filter(Boolean).length + (gradients ? 4 : 0);
    const sampler = ["sample", "gather", "lod"].includes(op.access ?? "") ? register(16, 4) : UNDEF;
    const texel = vgprRange(40, op.access === "gather" ? 4 : op.atomic ? dwords : 2);
    const srcs = [register(8, 8), sampler, ...vgprRange(1, addressSize), ...(op.effects ? texel : [])];
    const imm = op.access === "gather" ? 2 : (1 << texel.length) - 1;
    return [Flag.da, Flag.unorm].map((flags) =>
      createInstr(op, op.effects ? [] : texel, srcs, { addressSize, imm, flags }),
    );
  }
  const returns = !op.effects || op.name.includes("_rtn");
  const data = op.effects || op.access === "permute" ? vgprRange(8, dwords) : [];
  const srcs = [register(8, 4), register(3), vgpr(1), ...data];
  const flags = op.format === "ds" ? 0 : Flag.glc | (op.name.includes("format") ? Flag.idxen : Flag.offen);
  return [
    createInstr(op, returns ? vgprRange(20, op.atomic ? 1 : dwords) : [], srcs, { addressSize: 1, imm: 48, flags }),
  ];
}

function listForms(op: Op): Instr[] {
  if (op.isSalu) return listScalarForms(op);
  if (op.isValu) return listVectorForms(op);
  if (op === ops.exp) return [createInstr(op, [], [vgpr(1), UNDEF, vgpr(3), vgpr(4)], { imm: 13, flags: Flag.done })];
  if (op.format === "vintrp")
    return [createInstr(op, [vgpr(3)], [op === ops.v_interp_mov_f32 ? constant(2) : vgpr(1)], { imm: 23 })];
  if (op.format !== "sopp") return listMemoryForms(op);
  if (op.name.includes("branch")) return [createInstr(op, [], [], { target: program.blocks[0] })];
  return [createInstr(op, [], [], { imm: op === ops.s_waitcnt ? 0x073 : op === ops.s_nop ? 2 : 0 })];
}

test("LLVM assembles every op of the table, in each of its forms, to our bytes", () => {
  const instrs = allOps.filter((op) => op.format !== "pseudo").flatMap(listForms);
  const lines = instrs.map((instr) => formatInstr(program, instr));
  const expected = assemble(lines.map((line, index) => `L${index}: ${line.replace("BB0", `L${index}`)}\n`).join(""));
  let offset = 0;
  for (const [index, instr] of instrs.entries()) {
    program.blocks[0].instrs = [instr];
    const actual = encode(program);
    expect([...actual], lines[index]).toEqual([...expected.subarray(offset, offset + actual.length)]);
    offset += actual.length;
  }
  expect(offset).toBe(expected.length);
  expect(instrs.length).toBeGreaterThan(700);
});
