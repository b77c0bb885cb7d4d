/** The instructions for each ALU op that needs only its sources' values. */
import { type AluOpName, allOps } from "../../../ir/ops/index.ts";
import { type InstBuilder, setPredicate } from "../ir/builder.ts";
import { Cond, eu, type Opcode } from "../ir/opcodes.ts";
import type { Reg, RegType } from "../ir/reg.ts";
import { ACCUMULATOR, B, D, F, HF, immediate, immF, immUD, nullReg, register, UB, UD, UW, W } from "../ir/reg.ts";
import type { Selector } from "./selector.ts";

/** Sources are typed by kind and bit size, and may have modifiers. `type` is the result's. Null means unsupported. */
export type AluRule = (s: Selector, b: InstBuilder, x: Reg, y: Reg, z: Reg, type: RegType) => Reg | null;
type AluRules = Partial<Record<AluOpName, AluRule>>;

function nativeRule(op: Opcode): AluRule {
  const isBinary = op.sources === 2;
  if (op.modifiers === "arithmetic") return (_, b, x, y, __, type) => b.compute(op, type, x, isBinary ? y : undefined);
  return (s, b, x, y, _, type) => b.compute(op, type, s.resolve(x), isBinary ? s.resolve(y) : undefined);
}

export function emitMath(s: Selector, b: InstBuilder, op: Opcode, x: Reg, y?: Reg): Reg {
  const legalize = (value: Reg): Reg => {
    if (!s.device.mathRegions) return value.isPlain ? value : b.compute(eu.mov, value.type, value);
    return op.modifiers === "none" ? s.resolve(value) : value;
  };
  return b.compute(op, x.type, legalize(x), y && legalize(y));
}

function mathRule(op: Opcode): AluRule {
  return (s, b, x, y) => emitMath(s, b, op, x, op.sources === 2 ? y : undefined);
}

function minMaxRule(cond: Cond): AluRule {
  return (_, b, x, y) => b.extreme(cond, b.temp(x.type), x, y).dst;
}

function emitSaturate(_: Selector, b: InstBuilder, x: Reg): Reg {
  const mov = b.mov(b.temp(x.type), x);
  mov.saturate = true;
  return mov.dst;
}

/** The sign bit, with the bits of 1.0 where the value is not zero. */
function emitFsign(s: Selector, b: InstBuilder, x: Reg): Reg {
  const sign = b.compute(eu.and, UD, s.resolve(x).retype(UD), immUD(1 << 31));
  b.cmp(Cond.G, nullReg(x.type), x.absolute(), immF(0));
  setPredicate(b.binary(eu.or, sign, sign, immF(1).retype(UD)));
  return sign.retype(F);
}

/** One 16-bit half of each element. */
function extractWord(s: Selector, value: Reg, type: RegType, index: number): Reg {
  if (!value.isImmediate) return s.resolve(value).piece(type, index);
  const bits = value.bits << (16 - 16 * index);
  return immediate(type, type.isSigned ? bits >> 16 : bits >>> 16);
}

/** Generation 6 takes the 16-bit factor first, and later generations take it second. */
function emitWordMultiply(s: Selector, b: InstBuilder, x: Reg, word: Reg): Reg {
  const dst = b.temp(D);
  if (s.device.generation > 6) b.emit(eu.mul, dst, [x, word]);
  else b.emit(eu.mul, dst, [word.isImmediate ? b.compute(eu.mov, D, word).piece(word.type, 0) : word, x]);
  return dst;
}

export function emitMultiply(s: Selector, b: InstBuilder, first: Reg, second: Reg): Reg {
  const [x, y] = first.isImmediate ? [second, first] : [first, second];
  if (s.program.isVec4) return emitAlign16Multiply(s, b, x, y);
  if (y.isImmediate && y.bits >= -0x8000 && y.bits <= 0xffff) {
    return emitWordMultiply(s, b, x, extractWord(s, y, y.bits < 0 ? W : UW, 0));
  }
  if (s.device.dwordMultiply) return b.compute(eu.mul, D, x, y);
  const resolved = s.resolve(y);
  const low = emitWordMultiply(s, b, x, extractWord(s, resolved, UW, 0));
  const high = emitWordMultiply(s, b, x, extractWord(s, resolved, UW, 1));
  b.binary(eu.add, low.piece(UW, 1), low.piece(UW, 1), high.piece(UW, 0));
  return low;
}

/** Align16 cannot address half of a dword, but MUL implicitly reads only 16 bits of one factor. */
function emitAlign16Multiply(s: Selector, b: InstBuilder, x: Reg, y: Reg): Reg {
  if (y.isImmediate && y.bits >>> 16 === 0) {
    const factors = [x.isImmediate ? b.compute(eu.mov, D, x) : x, y.retype(UD)];
    return b.emit(eu.mul, b.temp(D), s.device.generation > 6 ? factors : factors.reverse()).dst;
  }
  const factors = [s.resolve(x), s.resolve(y)];
  b.emit(eu.mul, register(ACCUMULATOR, D), factors.slice());
  b.emit(eu.mach, nullReg(D), factors);
  return b.compute(eu.mov, D, register(ACCUMULATOR, D));
}

/** The accumulator holds eight integers. On generation 7 only lanes 0 to 7 can access it. */
function emitMulHigh(s: Selector, b: InstBuilder, first: Reg, second: Reg): Reg {
  const [x, y] = (first.isImmediate ? [second, first] : [first, second]).map((value) => s.resolve(value));
  const dst = b.temp(x.type);
  for (let lane = 0; lane < b.execSize; lane += 8) {
    const needsCopy = lane > 0 && s.device.generation === 7;
    const b8 = needsCopy ? b.allLanes(8) : b.lanes(8, lane);
    const high = needsCopy ? b8.temp(x.type) : dst.fromLane(lane);
    const factor = y.fromLane(lane);
    const lowFactor = s.device.dwordMultiply ? extractWord(s, factor, UW, 0) : factor;
    b8.emit(eu.mul, register(ACCUMULATOR, x.type), [x.fromLane(lane), lowFactor]);
    b8.emit(eu.mach, high, [x.fromLane(lane), factor]);
    if (needsCopy) b.lanes(8, lane).mov(dst.fromLane(lane), high);
  }
  return dst;
}

function extractRule(type: RegType): AluRule {
  return (s, b, x, index) => {
    if (!index.isImmediate) return null;
    const dword = x.isImmediate ? b.compute(eu.mov, UD, x.retype(UD)) : s.resolve(x);
    return b.compute(eu.mov, D, dword.piece(type, index.bits & (4 / type.size - 1)));
  };
}

function bitFieldRule(op: Opcode, orderSources: (x: Reg, y: Reg, z: Reg) => Reg[]): AluRule {
  return (s, b, x, y, z) => {
    const srcs = orderSources(x, y, z).map((value) => s.resolve(value).retype(x.type));
    return b.emit(op, b.temp(x.type), srcs).dst;
  };
}

function emitPackHalf(s: Selector, b: InstBuilder, x: Reg, y: Reg): Reg {
  if (s.program.isVec4) {
    const [low, high] = [x, y].map((value) => b.compute(eu.f32to16, UD, s.resolve(value)));
    return b.compute(eu.or, UD, low, b.compute(eu.shl, UD, high, immUD(16)));
  }
  const dst = b.compute(eu.mov, UD, immUD(0));
  for (const [index, value] of [x, y].entries()) {
    // A conversion can write only the low word of each dword.
    const converted = index === 0 ? dst : b.temp(UD);
    if (s.device.types.has(HF)) b.mov(converted.piece(HF, 0), value);
    else b.emit(eu.f32to16, converted.piece(W, 0), [s.resolve(value)]);
    if (index === 1) b.mov(dst.piece(UW, 1), converted.piece(UW, 0));
  }
  return dst;
}

function unpackHalfRule(index: number): AluRule {
  return (s, b, x) => {
    const dword = x.isImmediate ? b.compute(eu.mov, UD, x) : x;
    if (s.program.isVec4) return b.compute(eu.f16to32, F, index ? b.compute(eu.shr, UD, dword, immUD(16)) : dword);
    if (s.device.types.has(HF)) return b.compute(eu.mov, F, dword.piece(HF, index));
    return b.compute(eu.f16to32, F, dword.piece(W, index));
  };
}

const identityRule: AluRule = (_, __, x) => x;
const negateRule: AluRule = (_, __, x) => x.negated();
const absoluteRule: AluRule = (_, __, x) => x.absolute();

/** Ops that need no instruction: at most a source modifier. */
export const modifierRules: AluRules = {
  mov: identityRule,
  fneg: negateRule,
  fabs: absoluteRule,
  ineg: negateRule,
  iabs: absoluteRule,
  b2i32: negateRule,
  b2b1: identityRule,
  b2b32: identityRule,
  f2f32: identityRule,
  i2i32: identityRule,
  u2u32: identityRule,
};

export const bitRules: AluRules = {
  bit_count: nativeRule(eu.cbit),
  bitfield_reverse: nativeRule(eu.bfrev),
  find_lsb: (s, b, x) => b.compute(eu.fbl, UD, s.resolve(x).retype(UD)),
  ubfe: bitFieldRule(eu.bfe, (value, offset, width) => [width, offset, value]),
  ibfe: bitFieldRule(eu.bfe, (value, offset, width) => [width, offset, value]),
  bfm: nativeRule(eu.bfi1),
  bfi: bitFieldRule(eu.bfi2, (mask, insert, base) => [mask, insert, base]),
  pack_half_2x16_split: emitPackHalf,
  unpack_half_2x16_split_x: unpackHalfRule(0),
  unpack_half_2x16_split_y: unpackHalfRule(1),
};

const rules: AluRules = {
  fsat: emitSaturate,
  fsign: emitFsign,
  fadd: nativeRule(eu.add),
  fmul: nativeRule(eu.mul),
  ffma: (_, b, x, y, z) => b.emit(eu.mad, b.temp(x.type), [z, x, y]).dst,
  flrp: (_, b, x, y, z) => b.emit(eu.lrp, b.temp(x.type), [z, y, x]).dst,
  fmin: minMaxRule(Cond.L),
  fmax: minMaxRule(Cond.GE),
  ffloor: nativeRule(eu.rndd),
  fceil: nativeRule(eu.rndu),
  ftrunc: nativeRule(eu.rndz),
  fround_even: nativeRule(eu.rnde),
  ffract: nativeRule(eu.frc),
  frcp: mathRule(eu.inv),
  frsq: mathRule(eu.rsq),
  fsqrt: mathRule(eu.sqrt),
  fexp2: mathRule(eu.exp),
  flog2: mathRule(eu.log),
  fsin: mathRule(eu.sin),
  fcos: mathRule(eu.cos),
  fpow: mathRule(eu.pow),

  iadd: nativeRule(eu.add),
  isub: (_, b, x, y) => b.compute(eu.add, x.type, x, y.negated()),
  imul: emitMultiply,
  imul_high: emitMulHigh,
  umul_high: emitMulHigh,
  idiv: mathRule(eu.intdiv),
  udiv: mathRule(eu.intdiv),
  irem: mathRule(eu.intmod),
  umod: mathRule(eu.intmod),
  imin: minMaxRule(Cond.L),
  imax: minMaxRule(Cond.GE),
  umin: minMaxRule(Cond.L),
  umax: minMaxRule(Cond.GE),
  ishl: nativeRule(eu.shl),
  ishr: nativeRule(eu.asr),
  ushr: nativeRule(eu.shr),
  uclz: nativeRule(eu.lzd),
  extract_u8: extractRule(UB),
  extract_i8: extractRule(B),
  extract_u16: extractRule(UW),
  extract_i16: extractRule(W),

  f2i32: nativeRule(eu.mov),
  f2u32: nativeRule(eu.mov),
  i2f32: nativeRule(eu.mov),
  u2f32: nativeRule(eu.mov),
  ...modifierRules,
  ...bitRules,
};

/** By `op.index`. */
export const aluRules: readonly (AluRule | undefined)[] = allOps.map((op) => rules[op.name]);
