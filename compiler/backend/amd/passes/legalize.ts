import type { PassContext } from "../../../driver/pass.ts";
import { defineAmdPass } from "../ir/language.ts";
import { ops } from "../ir/ops.ts";
import { Flag, IMMOVABLE_FLAGS, type Instr, type Program, swapSources } from "../ir/program.ts";
import { FLOAT_ONE, isLiteral, isSameValue, type RegisterKind, s1, UNDEF, type Value, v1, ZERO } from "../ir/value.ts";
import { dropNegations } from "./modifiers.ts";

/**
 * Rewrites operands to satisfy the encodings. A VALU instruction can read one SGPR over the constant bus, so other
 * SGPRs are copied to VGPRs. Its literals are copied to registers, and `amd_shrink` folds back those that fit.
 *
 *     v_mul_f32 %v2, %s0, 0x40400000      =>      p_copy %v3, 0x40400000
 *                                                 v_mul_f32 %v2, %s0, %v3
 */
export const amdLegalize = defineAmdPass({
  name: "amd_legalize",
  summary: "Enforces the limits on constant bus reads and literals",
  parts: {
    inline_constants: "Leaves small integers and common floats in the operand field",
    share_copies: "Lets nearby instructions share a copy of a constant or an SGPR",
  },
  essential: true,
  run(program, ctx) {
    if (program.isLegal) return false;
    const legalizer = new Legalizer(program, ctx);
    for (const block of program.blocks) block.instrs = legalizer.legalizeBlock(block.instrs);
    program.isLegal = true;
    return true;
  },
});

/** The maximum distance in instructions between users of one copy. It is lower for VGPRs, which limit occupancy. */
const REUSE_DISTANCE = { vgpr: 24, sgpr: 160 };

type Copy = { readonly value: Value; lastUse: number };

class Legalizer {
  private code: Instr[] = [];
  /** The current instruction index, advanced by more than the reuse distance to invalidate copies. */
  private position = 0;
  private readonly constants = { vgpr: new Map<number, Copy>(), sgpr: new Map<number, Copy>() };
  private readonly scalars = new Map<number, Copy>();
  private readonly program: Program;
  private readonly ctx: PassContext;

  constructor(program: Program, ctx: PassContext) {
    this.program = program;
    this.ctx = ctx;
  }

  legalizeBlock(instrs: Instr[]): Instr[] {
    this.code = [];
    this.position += REUSE_DISTANCE.sgpr;
    for (let i = 0; i < instrs.length; i++) {
      const instr = instrs[i];
      if (instr.op === ops.p_fmov) expandFloatMove(instr);
      if (instr.op.isValu) this.legalizeVector(instr);
      else if (instr.op.isSalu || instr.op === ops.p_select) this.legalizeScalar(instr);
      this.code.push(instr);
      // A VGPR copy is incomplete under a wider exec mask, so a possible write of exec invalidates it.
      this.position += instr.flags & IMMOVABLE_FLAGS ? REUSE_DISTANCE.vgpr + 1 : 1;
    }
    return this.code;
  }

  private legalizeScalar(instr: Instr): void {
    const { srcs } = instr;
    for (let i = 0; i < srcs.length; i++) {
      if (srcs[i] === UNDEF) srcs[i] = ZERO;
      if (i % 2 === 1 && isLiteral(srcs[i]) && isLiteral(srcs[i - 1])) srcs[i] = this.getCopy(srcs[i], "sgpr", instr);
    }
  }

  private legalizeVector(instr: Instr): void {
    const { op, srcs } = instr;
    let busIndex = -1;
    for (let i = 0; i < srcs.length; i++) {
      if (srcs[i].kind === "vgpr") continue;
      if (srcs[i] === UNDEF) srcs[i] = ZERO;
      if (op.sources[i] === "m") busIndex = i;
      else if (instr.flags & Flag.dpp) srcs[i] = this.getCopy(srcs[i], "vgpr", instr);
      else if (this.needsBus(srcs[i], instr) && (busIndex < 0 || this.prefersBus(srcs[i], srcs[busIndex])))
        busIndex = i;
    }
    if (busIndex >= 0) this.keepOnBus(instr, busIndex);
    if (srcs.length < 2 || srcs[1].kind === "vgpr" || srcs[0].kind !== "vgpr") return;
    // The short encodings need a VGPR as source 1.
    if (op.swapped === null && op !== ops.v_mad_f32) return;
    instr.op = op.swapped ?? op;
    swapSources(instr, 0, 1);
  }

  private needsBus(value: Value, user: Instr): boolean {
    if (value.kind !== "constant") return value.kind === "sgpr";
    return isLiteral(value) || !this.ctx.fire("inline_constants", user);
  }

  /** Whether it is cheaper to copy `other` to a VGPR than `value`. */
  private prefersBus(value: Value, other: Value): boolean {
    return this.findCopy(value, "vgpr") === null && this.findCopy(other, "vgpr") !== null;
  }

  private keepOnBus(instr: Instr, busIndex: number): void {
    const { srcs } = instr;
    const { laneMask } = this.program.device;
    const busSource = srcs[busIndex];
    const isMask = instr.op.sources[busIndex] === "m";
    // A VALU instruction's lane mask cannot be a constant.
    if (isMask && busSource.kind === "constant") srcs[busIndex] = this.emitCopy(busSource, laneMask.regClass, instr);
    const register = busSource.kind === "constant" && !isMask ? this.getCopy(busSource, "sgpr", instr) : busSource;
    for (let i = 0; i < srcs.length; i++) {
      const src = srcs[i];
      if (src.kind === "vgpr" || instr.op.sources[i] === "m") continue;
      if (isSameValue(src, busSource) && !isMask) srcs[i] = register;
      else if (this.needsBus(src, instr)) srcs[i] = this.getCopy(src, "vgpr", instr);
    }
  }

  private emitCopy(value: Value, regClass: Value["regClass"], user: Instr): Value {
    const copy = this.program.temp(regClass);
    this.code.push(this.program.instr(ops.p_copy, [copy], [value], user.origin));
    return copy;
  }

  private findCopy(value: Value, kind: RegisterKind): Copy | null {
    const copy = value.kind === "constant" ? this.constants[kind].get(value.bits) : this.scalars.get(value.index);
    return copy !== undefined && this.position - copy.lastUse < REUSE_DISTANCE[kind] ? copy : null;
  }

  private getCopy(value: Value, kind: RegisterKind, user: Instr): Value {
    const cachedCopy = this.findCopy(value, kind);
    if (cachedCopy !== null && this.ctx.fire("share_copies", user)) {
      cachedCopy.lastUse = this.position;
      return cachedCopy.value;
    }
    const copy = { value: this.emitCopy(value, kind === "vgpr" ? v1 : s1, user), lastUse: this.position };
    if (value.kind === "constant") this.constants[kind].set(value.bits, copy);
    else if (value.index >= 0 && !value.isVariable) this.scalars.set(value.index, copy);
    return copy.value;
  }
}

/** Lowers a `p_fmov` that was not folded to a multiplication by 1.0. */
function expandFloatMove(instr: Instr): void {
  instr.op = ops.v_mul_f32;
  instr.srcs = [instr.srcs[0], FLOAT_ONE];
  dropNegations(instr);
}
