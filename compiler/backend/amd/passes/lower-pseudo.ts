import { assertDefined, IrError } from "../../../ir/errors.ts";
import { defineAmdPass } from "../ir/language.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import type { Instr, Program } from "../ir/program.ts";
import { constant, register, UNDEF, type Value } from "../ir/value.ts";

/** Replaces pseudo instructions by hardware instructions, and removes copies within one register. */
export const amdLowerPseudo = defineAmdPass({
  name: "amd_lower_pseudo",
  summary: "Expands pseudo instructions",
  essential: true,
  run(program) {
    for (const block of program.blocks) {
      const code: Instr[] = [];
      for (let i = 0, instrs = block.instrs; i < instrs.length; i++) {
        const instr = instrs[i];
        if (instr.op.format === "pseudo") lowerInstr(program, instr, code);
        else code.push(instr);
      }
      block.instrs = code;
    }
    program.phase = "hardware";
    return true;
  },
});

function getMoveOp({ kind, size }: Value): Op {
  return kind === "vgpr" ? ops.v_mov_b32 : size === 2 ? ops.s_mov_b64 : ops.s_mov_b32;
}

function lowerInstr(program: Program, instr: Instr, code: Instr[]): void {
  const { op, defs, srcs } = instr;
  const result = defs[0];
  if (op === ops.p_undef) return;
  if (op === ops.p_copy && result.size <= (result.kind === "sgpr" ? 2 : 1)) {
    if (srcs[0] === UNDEF || srcs[0].reg === result.reg) return;
    instr.op = getMoveOp(result);
    code.push(instr);
    return;
  }

  const emit = (hardwareOp: Op, results: Value[], sources: Value[]): Instr => {
    const emitted = program.instr(hardwareOp, results, sources, instr.origin);
    code.push(emitted);
    return emitted;
  };
  const emitMove = (to: Value, from: Value): void => {
    if (from.reg !== to.reg) emit(getMoveOp(to), [to], [from]);
  };
  switch (op) {
    case ops.p_start:
    case ops.p_end:
      code.push(instr);
      return;
    case ops.p_copy: {
      // VGPR tuples are unaligned and may overlap, so a move to higher registers starts with the last dword.
      const step = result.kind === "sgpr" ? 2 : 1;
      const isUpward = result.kind === "vgpr" && result.reg > srcs[0].reg;
      for (let i = 0; i < result.size && srcs[0] !== UNDEF; i += step) {
        const offset = isUpward ? result.size - 1 - i : i;
        emitMove(register(result.reg + offset, step), register(srcs[0].reg + offset, step));
      }
      return;
    }
    case ops.p_vector:
      for (const [i, src] of srcs.entries()) emitMove(register(result.reg + i), src);
      return;
    case ops.p_extract:
      emitMove(result, register(srcs[0].reg + instr.imm));
      return;
    case ops.p_select:
      emit(assertDefined(instr.test, "a select's test"), [], [srcs[0], srcs[1]]);
      emit(result.size === 2 ? ops.s_cselect_b64 : ops.s_cselect_b32, defs, [srcs[2], srcs[3]]);
      return;
    case ops.p_interp:
      emit(ops.v_interp_p1_f32, defs, [srcs[0]]).imm = instr.imm;
      emit(ops.v_interp_p2_f32, defs, [srcs[1], result]).imm = instr.imm;
      return;
    case ops.p_spill:
      for (let i = 0; i < srcs[0].size; i++) {
        emit(ops.v_writelane_b32, defs, [register(srcs[0].reg + i), constant(instr.imm + i)]);
      }
      return;
    case ops.p_reload:
      for (let i = 0; i < result.size; i++) {
        emit(ops.v_readlane_b32, [register(result.reg + i)], [srcs[0], constant(instr.imm + i)]);
      }
      return;
    default:
      throw new IrError(`${op.name} must be lowered before register allocation`);
  }
}
