/**
 * Booleans used only as conditions. A comparison that feeds an IF, a SEL or a discard is emitted at its use, and writes
 * only the flag. AND and OR of comparisons become predicated comparisons:
 *
 *     cmp.l.f0.0 null, a, b
 *     (+f0.0) cmp.l.f0.0 null, c, d        a < b && c < d
 */
import type { AluInstr, Def } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { type AluOp, ops } from "../../../ir/ops/index.ts";
import { useBlock } from "../../../ir/query.ts";
import type { Src } from "../../../ir/src.ts";
import { type InstBuilder, setPredicate } from "../ir/builder.ts";
import type { Inst } from "../ir/instruction.ts";
import { Cond, eu, OPPOSITE } from "../ir/opcodes.ts";
import { D, getRegType, immD, NEGATE, NULL_D, nullReg, type Reg } from "../ir/reg.ts";
import { getSrcType, type Selector } from "./selector.ts";

const { L, GE, Z, NZ } = Cond;
const CONDITIONS = { flt: L, fge: GE, feq: Z, fneu: NZ, ilt: L, ige: GE, ieq: Z, ine: NZ, ult: L, uge: GE };
const COMPARISONS = new Map<AluOp, Cond>();
for (const name of Object.keys(CONDITIONS) as (keyof typeof CONDITIONS)[]) {
  COMPARISONS.set(ops[name], CONDITIONS[name]).set(ops[`${name}32`], CONDITIONS[name]);
}

export function getCond(op: AluOp): Cond | undefined {
  return COMPARISONS.get(op);
}

/** A boolean with any NOTs folded into `inverse`. */
export interface Term {
  readonly def: Def;
  readonly component: number;
  readonly inverse: boolean;
}

export function toTerm(src: Src, component = 0): Term {
  let { def } = src;
  let channel = src.swizzle[component];
  let inverse = false;
  while (def.kind === "alu" && def.op === ops.inot) {
    channel = def.srcs[0].swizzle[channel];
    def = def.srcs[0].def;
    inverse = !inverse;
  }
  return { def, component: channel, inverse };
}

function isAndOr(op: unknown): boolean {
  return op === ops.iand || op === ops.ior;
}

function isFlagUse(use: Src): boolean {
  const { user } = use;
  if (user.kind === "if") return true;
  if (user.kind === "alu") return user.op === ops.bcsel && user.srcs[0] === use;
  return user.op === intrinsics.terminate_if || user.op === intrinsics.demote_if;
}

/** Deeper AND/OR trees are not deferred, which bounds the recursion below. */
const MAX_DEPTH = 6;

function getDepth(s: Selector, def: Def): number {
  return s.isDeferred(def) ? 1 + Math.max(...def.srcs.map((src) => getDepth(s, src.def))) : 0;
}

/** Whether to compute `alu` at each use instead of at its definition. */
export function shouldDefer(s: Selector, alu: AluInstr): boolean {
  const { op } = alu;
  const isNot = op === ops.inot;
  if (alu.numComponents > 1 || !(isNot || (alu.bitSize === 1 && (isAndOr(op) || COMPARISONS.has(op))))) return false;
  let useCount = 0;
  let logicUseCount = 0;
  let leavesBlock = false;
  for (let use = alu.firstUse; use !== null; use = use.nextUse, useCount++) {
    leavesBlock ||= useBlock(use) !== alu.block;
    if (isFlagUse(use)) continue;
    const user = use.user.kind === "alu" ? use.user.op : null;
    if (!(isAndOr(user) || user === ops.inot || (isNot && (user === ops.b2f32 || user === ops.ixor)))) return false;
    logicUseCount++;
  }
  const depth = getDepth(s, alu);
  if (depth > MAX_DEPTH) return false;
  if (useCount <= 1) return logicUseCount === 0 || !leavesBlock;
  if (isNot) return logicUseCount === 0 ? depth <= 2 : s.device.logicNot && depth === 1;
  return logicUseCount === 0 && (!isAndOr(op) || (!leavesBlock && depth <= 2));
}

/** Records that the last instruction left this boolean in f0. */
export function recordFlag(s: Selector, def: Def, component: number, inverse: boolean, lanes: InstBuilder): void {
  s.flag = { value: s.getValueIndex(def, component), inverse, lanes, checkedUpTo: s.output.insts.length };
}

export function isInFlag(s: Selector, { def, component }: Term, lanes: InstBuilder): boolean {
  const { flag } = s;
  if (flag === null || flag.value !== s.getValueIndex(def, component) || flag.lanes !== lanes) return false;
  const { insts } = s.output;
  for (; flag.checkedUpTo < insts.length; flag.checkedUpTo++) {
    const inst = insts[flag.checkedUpTo];
    if (inst.op.unit === "flow" || inst.flagsWritten() & ~s.program.persistentFlags) return false;
  }
  return true;
}

/** Computes `term` into f0 for the lanes of `b`. Returns whether the flag holds its inverse. */
export function setFlag(s: Selector, b: InstBuilder, term: Term): boolean {
  const { def, component } = term;
  if (!isInFlag(s, term, b)) {
    let inverse = false;
    if (s.isDeferred(def) && isAndOr(def.op)) inverse = setFlagToAndOr(s, b, def);
    else prepareTest(s, { def, component, inverse: false })(b);
    recordFlag(s, def, component, inverse, b);
  }
  return s.flag?.inverse !== term.inverse;
}

/** Reads the operands of `term` now, and returns a function that emits one CMP equivalent to `term`. */
export function prepareTest(s: Selector, term: Term): (b: InstBuilder) => Inst {
  const { def, inverse } = term;
  const cond = s.isDeferred(def) ? COMPARISONS.get(def.op) : undefined;
  if (def.kind === "alu" && cond !== undefined && (!inverse || canInvert(def.op))) {
    const type = getSrcType(def, 0);
    const x = s.readSrc(def.srcs[0], 0, type);
    const y = s.readSrc(def.srcs[1], 0, type);
    return (b) => b.cmp(inverse ? OPPOSITE[cond] : cond, nullReg(type), x, y);
  }
  const value = s.readAs(def, term.component, D);
  return (b) => b.cmp(inverse ? Cond.Z : Cond.NZ, NULL_D, value, immD(0));
}

/** Whether `op` is a comparison with an inverse. Ordered float comparisons have none: both are false for NaN. */
export function canInvert(op: AluOp): boolean {
  const cond = COMPARISONS.get(op);
  return cond !== undefined && (op.inputs[0].kind !== "float" || cond === Z || cond === NZ);
}

/** The benefit of testing a term first. The second term's polarity is fixed by the first, so it may need inverting. */
function getPriority(s: Selector, { def }: Term): number {
  if (!s.isDeferred(def)) return 0;
  return canInvert(def.op) ? 1 : COMPARISONS.has(def.op) ? 2 : 3;
}

function orderTerms(s: Selector, andOr: AluInstr): [Term, Term] {
  const a = toTerm(andOr.srcs[0]);
  const b = toTerm(andOr.srcs[1]);
  return getPriority(s, a) >= getPriority(s, b) ? [a, b] : [b, a];
}

/** Predicts the return value of `setFlag` for `term`. */
function isFlagInverted(s: Selector, term: Term): boolean {
  const { def } = term;
  if (!s.isDeferred(def) || !isAndOr(def.op)) return term.inverse;
  const [first] = orderTerms(s, def);
  return term.inverse !== (s.isDeferred(first.def) && isFlagInverted(s, first));
}

function setFlagToAndOr(s: Selector, b: InstBuilder, andOr: AluInstr): boolean {
  const [first, second] = orderTerms(s, andOr);
  if (!s.isDeferred(first.def)) {
    const op = andOr.op === ops.iand ? eu.and : eu.or;
    b.binary(op, NULL_D, getLogicSrc(s, andOr.srcs[0], 0), getLogicSrc(s, andOr.srcs[1], 0)).cond = Cond.NZ;
    return false;
  }
  const inverse = isFlagInverted(s, first);
  const testSecond = prepareTest(s, { ...second, inverse: second.inverse !== inverse });
  setFlag(s, b, first);
  // The second term is evaluated only in lanes where the first does not determine the result.
  setPredicate(testSecond(b), inverse !== (andOr.op === ops.ior));
  return inverse;
}

/** A source of AND, OR or XOR, with a NOT folded in where the hardware can. */
export function getLogicSrc(s: Selector, src: Src, component: number): Reg {
  const { def } = src;
  const type = getRegType("int", def.bitSize);
  const foldsNot = s.device.logicNot && s.isDeferred(def) && def.op === ops.inot;
  const value = s.resolve(foldsNot ? s.readSrc(def.srcs[0], 0, type) : s.readSrc(src, component, type));
  if (!foldsNot) return value;
  return value.isImmediate ? immD(~value.bits) : value.withModifiers(NEGATE);
}

/** Whether the value is the same in every lane. Does not emit a deferred value. */
export function isUniformValue(s: Selector, def: Def, component: number): boolean {
  if (!s.isDeferred(def)) return s.read(def, component).isUniform;
  return def.srcs.every((src) => isUniformValue(s, src.def, src.swizzle[0]));
}
