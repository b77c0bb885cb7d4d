import { InstBuilder } from "../ir/builder.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu } from "../ir/opcodes.ts";
import { type IntelProgram, Phase } from "../ir/program.ts";
import { bitsToVf, F, immediate, immUD, immVF, NEGATE, type Reg, UD, UQ } from "../ir/reg.ts";
import { encodesImmediate } from "../ir/restrictions.ts";

interface Constant {
  readonly bits: number;
  /** The index of the top-level statement that contains the first use. The load is inserted before it. */
  readonly loadIp: number;
  readonly origin: number;
  reg: Reg | null;
}

type Use = Readonly<{ inst: Inst; index: number; constant: Constant }>;

const SIGN = 1 << 31;

/**
 * Three-source instructions take no immediates, and others only as their last source. Each such constant is loaded
 * once, eight per register, and shared with its negation. One MOV loads four that fit VF, or two as a 64-bit value.
 */
export const intelCombineConstants = defineIntelPass({
  name: "intel_combine_constants",
  summary: "Loads the immediates that cannot be encoded into shared registers",
  essential: true,
  idempotent: true,
  run(program, ctx) {
    if (program.phase !== Phase.Selected) return false;
    program.phase = Phase.ConstantsCombined;
    const { constants, uses } = collectConstants(program);
    if (constants.length === 0) return true;
    program.promotedConstants = constants.length;

    const loads = new Map<number, Inst[]>();
    for (let first = 0; first < constants.length; first += 8) {
      loads.getOrInsert(constants[first].loadIp, []).push(...fillRegister(program, constants.slice(first, first + 8)));
    }
    for (const { inst, index, constant } of uses) {
      if (constant.reg === null || !ctx.fire("promote", inst)) continue;
      const { type, bits } = inst.srcs[index];
      inst.srcs[index] = constant.reg.retype(type).withModifiers(bits === constant.bits ? 0 : NEGATE);
    }

    const newInsts: Inst[] = [];
    for (let ip = 0; ip < program.insts.length; ip++) {
      const movs = loads.get(ip);
      if (movs) newInsts.push(...movs);
      newInsts.push(program.insts[ip]);
    }
    program.insts = newInsts;
    return true;
  },
});

function collectConstants({ insts, device }: IntelProgram): { constants: Constant[]; uses: Use[] } {
  const constantsByBits = new Map<number, Constant>();
  const uses: Use[] = [];
  let depth = 0;
  let statementIp = 0;
  for (let ip = 0; ip < insts.length; ip++) {
    const inst = insts[ip];
    if (depth === 0) statementIp = ip;
    if (inst.op === eu.if || inst.op === eu.do) depth++;
    else if (inst.op === eu.endif || inst.op === eu.while) depth--;

    for (let index = 0; index < inst.srcs.length; index++) {
      const src = inst.srcs[index];
      if (!src.isImmediate || encodesImmediate(inst, index, device)) continue;
      const canNegate = src.type === F && inst.op.modifiers === "arithmetic";
      let constant = constantsByBits.get(src.bits) ?? (canNegate ? constantsByBits.get(src.bits ^ SIGN) : undefined);
      if (constant === undefined) {
        constant = { bits: src.bits, loadIp: statementIp, origin: inst.origin, reg: null };
        constantsByBits.set(src.bits, constant);
      }
      uses.push({ inst, index, constant });
    }
  }
  return { constants: [...constantsByBits.values()], uses };
}

/** Assigns up to eight constants to the elements of a new register, and returns the MOVs that load them. */
function fillRegister(program: IntelProgram, constants: Constant[]): Inst[] {
  const output = { insts: [], origin: constants[0].origin };
  const b = new InstBuilder(program, output);
  const target = program.allocate(1, UD);
  const fitsVf = (constant: Constant): boolean => bitsToVf(constant.bits) >= 0;
  const ordered = [...constants.filter(fitsVf), ...constants.filter((constant) => !fitsVf(constant))];
  const vfCount = constants.filter(fitsVf).length;

  for (let index = 0; index < ordered.length;) {
    const dst = target.plusBytes(index * 4);
    let loadedCount = 1;
    if (index % 4 === 0 && vfCount - index >= 2) {
      loadedCount = Math.min(4, vfCount - index);
      b.allLanes(4).mov(dst.retype(F), immVF(ordered.slice(index, index + loadedCount).map(({ bits }) => bits)));
    } else if (index % 2 === 0 && index + 1 < ordered.length && program.device.types.has(UQ)) {
      loadedCount = 2;
      b.allLanes(1).mov(dst.retype(UQ), immediate(UQ, ordered[index].bits, ordered[index + 1].bits));
    } else {
      b.allLanes(1).mov(dst, immUD(ordered[index].bits));
    }
    for (; loadedCount > 0; loadedCount--, index++) ordered[index].reg = target.element(index);
  }
  return output.insts;
}
