import type { AluInstr, Def } from "../../../ir/instr.ts";
import { type AluOp, ops } from "../../../ir/ops/index.ts";
import { componentsRead, hasOneUse } from "../../../ir/query.ts";
import type { InstBuilder } from "../ir/builder.ts";
import { Cond, eu, OPPOSITE, type Opcode, SWAPPED } from "../ir/opcodes.ts";
import { D, F, getRegType, immD, immF, type Reg } from "../ir/reg.ts";
import { aluRules } from "./alu-rules.ts";
import {
  canInvert,
  getCond,
  getLogicSrc,
  isInFlag,
  isUniformValue,
  recordFlag,
  setFlag,
  shouldDefer,
  type Term,
  toTerm,
} from "./conditions.ts";
import { getSrcType, type Selector } from "./selector.ts";

export function selectAlu(s: Selector, alu: AluInstr): void {
  const { op, srcs, numComponents } = alu;
  if (op.isVec || op === ops.mov) {
    for (let c = 0; c < numComponents; c++) {
      const src = op.isVec ? srcs[c] : srcs[0];
      s.define(alu, c, s.read(src.def, src.swizzle[op.isVec ? 0 : c]));
    }
  } else if (numComponents === 1) {
    if (!shouldDefer(s, alu)) s.define(alu, 0, computeAlu(s, alu, 0));
  } else {
    const readMask = componentsRead(alu) | 1;
    for (let c = 0; c < numComponents; c++) if (readMask & (1 << c)) s.define(alu, c, computeAlu(s, alu, c));
  }
}

/** Emits one component of `alu` at the current position, and returns the operand that holds it. */
export function computeAlu(s: Selector, alu: AluInstr, component: number): Reg {
  const b = chooseBuilder(s, alu, component);
  const result = emitAlu(s, b, alu, component);
  return b === s.scalar && !result.isUniform ? result.element(0) : result;
}

/** Uniform values use the scalar builder, unless a copy would then have to broadcast the result to all lanes. */
function chooseBuilder(s: Selector, alu: AluInstr, component: number): InstBuilder {
  if (s.b.execSize === 8) return s.b;
  for (let i = 0, srcs = alu.srcs; i < srcs.length; i++) {
    const src = srcs[i];
    if (!isUniformValue(s, src.def, src.swizzle[component])) return s.b;
  }
  return s.b.execSize === 16 && needsAllLanes(alu) ? s.b : s.scalar;
}

function needsAllLanes(def: Def): boolean {
  for (let use = def.firstUse; use !== null; use = use.nextUse) {
    if (use.user.kind !== "alu" || use.user.op.isVec) return true;
  }
  return false;
}

function emitAlu(s: Selector, b: InstBuilder, alu: AluInstr, c: number): Reg {
  const { op, srcs } = alu;
  const rule = aluRules[op.index];
  let result: Reg | null | undefined;
  if (rule === undefined) {
    result = getCond(op) === undefined ? instrRules.get(op)?.(s, b, alu, c) : emitCompare(s, b, alu, c, false);
  } else {
    const x = s.readSrc(srcs[0], c, getSrcType(alu, 0));
    const y = srcs.length > 1 ? s.readSrc(srcs[1], c, getSrcType(alu, 1)) : x;
    const z = srcs.length > 2 ? s.readSrc(srcs[2], c, getSrcType(alu, 2)) : x;
    result = rule(s, b, x, y, z, getRegType(op.output.kind, alu.bitSize));
  }
  if (!result) throw s.unsupportedOp(alu);
  return result;
}

export const LOGIC_OPS = new Map<AluOp, Opcode>().set(ops.iand, eu.and).set(ops.ior, eu.or).set(ops.ixor, eu.xor);

/** The rules that inspect the instructions that define their sources. */
export const instrRules = new Map<AluOp, (s: Selector, b: InstBuilder, alu: AluInstr, component: number) => Reg>();
instrRules.set(ops.bcsel, emitBcsel).set(ops.b32csel, emitBcsel).set(ops.inot, emitNot).set(ops.b2f32, emitB2f);
for (const [op, logicOp] of LOGIC_OPS) {
  instrRules.set(op, (s, b, { srcs }, c) => {
    const x = getLogicSrc(s, srcs[0], c);
    return b.compute(logicOp, x.type, x, getLogicSrc(s, srcs[1], c));
  });
}

function emitNot(s: Selector, b: InstBuilder, alu: AluInstr, c: number): Reg {
  const { def } = alu.srcs[0];
  if (s.isDeferred(def) && canInvert(def.op)) return emitCompare(s, b, def, 0, true);
  const type = getRegType("int", alu.bitSize);
  return b.compute(eu.not, type, s.resolve(s.readSrc(alu.srcs[0], c, type)));
}

function emitCompare(s: Selector, b: InstBuilder, alu: AluInstr, c: number, inverse: boolean): Reg {
  const cond = getCond(alu.op) ?? Cond.NZ;
  const type = getSrcType(alu, 0);
  const dst = b.temp(type);
  b.cmp(inverse ? OPPOSITE[cond] : cond, dst, s.readSrc(alu.srcs[0], c, type), s.readSrc(alu.srcs[1], c, type));
  if (!inverse) recordFlag(s, alu, c, false, b);
  return dst.retype(D);
}

function emitB2f(s: Selector, b: InstBuilder, alu: AluInstr, c: number): Reg {
  const { def } = alu.srcs[0];
  if (!s.device.logicNot && s.isDeferred(def) && def.op === ops.inot) {
    return b.compute(eu.add, F, s.readSrc(def.srcs[0], 0, D), immD(1));
  }
  return b.compute(eu.and, D, getLogicSrc(s, alu.srcs[0], c), immF(1).retype(D)).retype(F);
}

function emitBcsel(s: Selector, b: InstBuilder, alu: AluInstr, c: number): Reg {
  const [condition, first, second] = alu.srcs;
  const types = [first, second].map(({ def, swizzle }) => (s.isDeferred(def) ? D : s.read(def, swizzle[c]).type));
  const type = getRegType(types.includes(D) ? "int" : types.includes(F) ? "float" : "uint", alu.bitSize);
  const x = s.readSrc(first, c, type);
  const y = s.readSrc(second, c, type);
  const term = toTerm(condition, c);
  const dst = b.temp(type);
  if (type !== F || !tryEmitCsel(s, b, term, dst, x, y)) b.select(dst, x, y, setFlag(s, b, term));
  return dst;
}

/** CSEL combines a float's comparison with zero and the selection. Returns false if it does not apply. */
function tryEmitCsel(s: Selector, b: InstBuilder, term: Term, dst: Reg, x: Reg, y: Reg): boolean {
  const { def } = term;
  if (!s.device.hasCsel || !s.isDeferred(def) || isInFlag(s, term, b)) return false;
  const cond = getCond(def.op);
  if (!cond || getSrcType(def, 0) !== F || !def.srcs.some((src) => src.def.kind === "const")) return false;
  if (!hasOneUse(def) && (x.isImmediate || y.isImmediate)) return false;
  const [left, right] = def.srcs.map((src) => s.readSrc(src, 0, F));
  const isZero = (value: Reg): boolean => value.isImmediate && value.bits << 1 === 0;
  if (!isZero(left) && !isZero(right)) return false;
  const testedValue = isZero(right) ? left : right;
  const csel = b.emit(eu.csel, dst, term.inverse ? [y, x, testedValue] : [x, y, testedValue]);
  csel.cond = isZero(right) ? cond : SWAPPED[cond];
  return true;
}
