import type { AluInstr, Def } from "../../../ir/instr.ts";
import { type AluOp, ops } from "../../../ir/ops/index.ts";
import { asAlu, componentsRead, hasOneUse } from "../../../ir/query.ts";
import type { Src } from "../../../ir/src.ts";
import { type InstBuilder, setPredicate } from "../ir/builder.ts";
import type { Inst } from "../ir/instruction.ts";
import { Cond, eu, type Opcode, Predicate } from "../ir/opcodes.ts";
import { D, F, getRegType, immD, immF, NULL_D, nullReg, type Reg, type RegType, UD, VF } from "../ir/reg.ts";
import { computeAlu, LOGIC_OPS, selectAlu } from "../select/alu.ts";
import { aluRules, modifierRules } from "../select/alu-rules.ts";
import { getCond, setFlag, shouldDefer, toTerm } from "../select/conditions.ts";
import { getSrcType, type Selector, UNDEFINED } from "../select/selector.ts";
import { Align16Builder } from "./builder.ts";
import { type Channels, gatherChannels, isOneOperand, splat } from "./operands.ts";
import type { RegisterHint, RegisterHints } from "./register-hints.ts";

export const DOT_PRODUCTS = new Map<AluOp, Opcode>([[ops.fdph, eu.dph]]);
/** The comparison of each channel, and the predicate that combines the four results. */
export const VECTOR_TESTS = new Map<AluOp, readonly [Cond, Predicate]>();
for (const size of [2, 3, 4] as const) {
  DOT_PRODUCTS.set(ops[`fdot${size}`], eu[`dp${size}`]);
  for (const kind of ["f", "i"] as const) {
    VECTOR_TESTS.set(ops[`ball_${kind}equal${size}`], [Cond.Z, Predicate.All4]);
    VECTOR_TESTS.set(ops[`bany_${kind}nequal${size}`], [Cond.NZ, Predicate.Any4]);
  }
}

/** A scalar is computed in all four channels by the scalar rules. A vector uses one channel per component. */
export function selectVectorAlu(s: Selector, hints: RegisterHints, alu: AluInstr): void {
  if (s.isDefined(alu)) return;
  if (alu.numComponents > 4) throw s.unsupported(`a vector of ${alu.numComponents} components in a vec4 shader`, alu);
  if (alu.op.isVec || alu.op.name in modifierRules) {
    selectAlu(s, alu);
    if (alu.op.isVec) completeVector(s, hints, alu);
    return;
  }
  if (shouldDefer(s, alu) || isBcselCondition(alu)) return;

  const clamp = findSoleFsat(alu);
  const hint = hints.byDef.get(clamp ?? alu);
  const readMask = componentsRead(alu) || 1;
  const components = hint?.components ?? [0, 1, 2, 3].map((c) => (readMask & (1 << c) ? c : -1));
  const mask = components.reduce((bits, component, channel) => (component < 0 ? bits : bits | (1 << channel)), 0);
  const { insts } = s.output;
  const startIp = insts.length;
  const isScalar = alu.numComponents === 1;
  let result = isScalar ? computeScalar(s, alu) : computeVector(s, alu, mask, components);

  const last = insts.length > startIp ? insts[insts.length - 1] : null;
  const isRetargetable = last?.dst.nr === result.nr && !last.isPartialWrite && last.flagsWritten() === 0;
  const foldsClamp = clamp !== null && isRetargetable && last.op.saturates && last.dst.type === F;
  if (foldsClamp) last.saturate = true;
  if (hint !== undefined && isRetargetable && foldsClamp === (clamp !== null) && canRetarget(last, hint)) {
    last.dst = hint.register.reg.retype(last.dst.type);
    last.writeMask = mask;
    last.startsValue = hint.register.markWritten(mask);
    result = result.at(last.dst.nr);
  } else if (isScalar) {
    for (const def of foldsClamp ? [alu, clamp] : [alu]) s.define(def, 0, result);
    return;
  }
  for (const def of foldsClamp ? [alu, clamp] : [alu]) {
    for (const [channel, component] of components.entries()) {
      if (component >= 0) s.define(def, component, splat(result, channel));
    }
  }
}

function canRetarget(inst: Inst, { register }: RegisterHint): boolean {
  return inst.align16 && !(register.reg.isMessage && inst.op.unit === "math");
}

/** The fsat that is the only user of `alu` and reads it without a swizzle, or null. */
function findSoleFsat(alu: AluInstr): AluInstr | null {
  const clamp = alu.firstUse !== null && hasOneUse(alu) ? asAlu(alu.firstUse.user, ops.fsat) : null;
  if (clamp === null || clamp.numComponents !== alu.numComponents || clamp.block !== alu.block) return null;
  return clamp.srcs[0].swizzle.every((component, c) => c >= alu.numComponents || component === c) ? clamp : null;
}

/** Whether `alu` is a vector comparison used only by one bcsel, which then computes it into the flag. */
function isBcselCondition(alu: AluInstr): boolean {
  const use = alu.firstUse;
  if (alu.numComponents === 1 || getCond(alu.op) === undefined || use === null || !hasOneUse(alu)) return false;
  const bcsel = asAlu(use.user, ops.bcsel);
  return bcsel?.srcs[0] === use && bcsel.numComponents === alu.numComponents && !isSplat(use, [0, 1]);
}

function completeVector(s: Selector, hints: RegisterHints, vec: AluInstr): void {
  const register = hints.vectors.get(vec);
  const channels = getChannels(s, vec);
  if (register === undefined || isOneOperand(channels)) return;
  register.copyMissing(s.b, channels);
  for (let c = 0; c < vec.numComponents; c++) s.define(vec, c, splat(register.reg.retype(channels[c]?.type ?? F), c));
}

/** A value's components, each in its own channel. */
export function getChannels(s: Selector, def: Def): Channels {
  return [0, 1, 2, 3].map((c) => {
    const value = c < def.numComponents ? s.read(def, c) : UNDEFINED;
    return value === UNDEFINED ? null : value;
  });
}

/** The operand that gives each channel the source's value for that channel's component. */
function readVector(s: Selector, src: Src, components: readonly number[], type: RegType): Reg {
  const { def, swizzle } = src;
  const channels = components.map((c) => {
    if (c < 0) return null;
    const value = s.read(def, swizzle[c]);
    return value.modifiers === 0 ? value.retype(type) : value;
  });
  const emitGather = (): Reg => gatherChannels(s.b, channels);
  const key = channels.every((value) => value?.isImmediate !== false) && channels.map((value) => value?.bits).join();
  const operand = key ? s.getCached(`${key} ${type.name}`, emitGather) : emitGather();
  return operand.type === type || (operand.type === VF && type === F) ? operand : s.resolve(operand).retype(type);
}

function isSplat({ swizzle }: Src, components: readonly number[]): boolean {
  return new Set(components.filter((c) => c >= 0).map((c) => swizzle[c])).size === 1;
}

function computeScalar(s: Selector, alu: AluInstr): Reg {
  const { op, srcs } = alu;
  if (op.inputs[0].components === 0) return computeAlu(s, alu, 0);
  const { b } = s;
  const dotOp = DOT_PRODUCTS.get(op);
  const [x, y] = srcs.map((src, index) => {
    const count = op.inputs[index].components;
    // The predicate tests all four channels, so unused channels repeat component 0.
    const components = [0, 1, 2, 3].map((c) => (c < count ? c : dotOp ? -1 : 0));
    return readVector(s, src, components, getSrcType(alu, index));
  });
  if (dotOp !== undefined) return b.compute(dotOp, F, x, y);
  const test = VECTOR_TESTS.get(op);
  if (test === undefined) throw s.unsupportedOp(alu);
  const [cond, predicate] = test;
  b.cmp(cond, nullReg(getSrcType(alu, 0)), x, y);
  const result = b.compute(eu.mov, D, immD(0));
  setPredicate(b.mov(result, immD(-1))).predicate = predicate;
  return result;
}

function computeVector(s: Selector, alu: AluInstr, mask: number, components: readonly number[]): Reg {
  const b = new Align16Builder(s.program, s.output, mask);
  const { op, srcs } = alu;
  if (op === ops.bcsel) return emitBcsel(s, b, alu, components);
  let [x, y = x, z = x] = srcs.map((src, index) => readVector(s, src, components, getSrcType(alu, index)));
  // Unary rules may inspect the bits of their source, which a VF immediate does not provide.
  if (srcs.length === 1 && x.type === VF) x = b.compute(eu.mov, F, x);
  const comparison = getCond(op);
  const logicOp = LOGIC_OPS.get(op);
  let result = aluRules[op.index]?.(s, b, x, y, z, getRegType(op.output.kind, alu.bitSize));
  if (comparison !== undefined) result = b.cmp(comparison, b.temp(getSrcType(alu, 0)), x, y).dst.retype(D);
  else if (logicOp !== undefined) result = b.compute(logicOp, UD, x, y);
  else if (op === ops.inot) result = b.compute(eu.not, D, s.resolve(x));
  else if (op === ops.b2f32) result = b.compute(eu.and, D, s.resolve(x), immF(1).retype(D)).retype(F);
  if (!result || op.output.components !== 0) throw s.unsupportedOp(alu);
  return result;
}

function emitBcsel(s: Selector, b: InstBuilder, alu: AluInstr, components: readonly number[]): Reg {
  const [condition, ...valueSrcs] = alu.srcs;
  const first = components.find((c) => c >= 0) ?? 0;
  const isInteger = valueSrcs.some(({ def, swizzle }) => s.isDeferred(def) || s.read(def, swizzle[first]).type === D);
  const type = isInteger ? D : F;
  const [x, y] = valueSrcs.map((src) => readVector(s, src, components, type));

  const { def, swizzle } = condition;
  const comparison = def.kind === "alu" && isBcselCondition(def) ? getCond(def.op) : undefined;
  let inverse = false;
  if (def.kind === "alu" && comparison !== undefined) {
    const comparedComponents = components.map((c) => (c < 0 ? c : swizzle[c]));
    const [left, right] = def.srcs.map((src) => readVector(s, src, comparedComponents, getSrcType(def, 0)));
    b.cmp(comparison, nullReg(getSrcType(def, 0)), left, right);
  } else if (isSplat(condition, components)) {
    inverse = setFlag(s, s.b, toTerm(condition, first));
  } else {
    b.cmp(Cond.NZ, NULL_D, readVector(s, condition, components, D), immD(0));
  }
  return b.select(b.temp(type), x, y, inverse).dst;
}
