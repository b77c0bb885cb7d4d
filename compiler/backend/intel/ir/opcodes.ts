/** The EU's instructions, one row each. The printers, validator, passes, cost model and simulator read them. */

import { roundHalfToEven } from "../../../ir/numbers.ts";
import { fusedMultiplyAdd } from "../../../ir/ops/float.ts";
import type { LatencyClass } from "../device-info.ts";

/** The part of the EU that executes the instruction. Pseudo-instructions are lowered before the code is final. */
export type OpUnit = "alu" | "math" | "send" | "flow" | "pseudo";

export interface Opcode {
  /** The mnemonic in Mesa's syntax. */
  readonly name: string;
  /** The mnemonic in iga64's syntax. */
  readonly igaName: string;
  /** The number of sources, or -1 if variable. */
  readonly sources: number;
  readonly unit: OpUnit;
  /** Whether the first two sources can be exchanged. MAD's are the last two. */
  readonly commutative: boolean;
  /** The supported source modifiers: negate and abs, negate as a bitwise not, or none. */
  readonly modifiers: "arithmetic" | "logic" | "none";
  /** Whether the instruction can clamp a float result to [0, 1]. */
  readonly saturates: boolean;
  /** Whether the instruction can set the flag from its result. */
  readonly setsFlag: boolean;
  readonly needs: "bitInstructions" | "hasCsel" | null;
  /** Whether a source's size does not follow from its region. */
  readonly irregular: boolean;
  /** Modeled: the execution unit's cycles for eight lanes, and the key in the device's `latencies`. */
  readonly cycles: number;
  readonly latency: LatencyClass;
  /**
   * Computes one lane's result from its typed source values. The destination's type then rounds or wraps it. Null if
   * the result depends on more than the sources.
   */
  readonly evaluate: ((a: number, b: number, c: number) => number) | null;
}

function op(name: string, sources: number, row: Partial<Opcode> = {}): Opcode {
  const features = { commutative: false, modifiers: "none", saturates: false, setsFlag: false, needs: null } as const;
  const execution = { unit: "alu", irregular: false, cycles: 2, latency: "arithmetic", evaluate: null } as const;
  return { name, igaName: name, sources, ...features, ...execution, ...row };
}

type Evaluate = NonNullable<Opcode["evaluate"]>;

function arithmetic(name: string, sources: number, evaluate: Evaluate | null, row: Partial<Opcode> = {}): Opcode {
  return op(name, sources, { modifiers: "arithmetic", saturates: true, setsFlag: true, evaluate, ...row });
}

function logic(name: string, sources: number, evaluate: Evaluate): Opcode {
  return op(name, sources, { modifiers: "logic", setsFlag: true, commutative: sources === 2, evaluate });
}

function bitwise(name: string, sources: number, evaluate: Evaluate | null): Opcode {
  return op(name, sources, { needs: "bitInstructions", evaluate });
}

function math(name: string, igaName: string, sources: number, evaluate: Evaluate, row: Partial<Opcode> = {}): Opcode {
  const base = { unit: "math", modifiers: "arithmetic", saturates: true, cycles: 4, latency: "math" } as const;
  return op(`math ${name}`, sources, { ...base, igaName: `math.${igaName}`, evaluate, ...row });
}

function flow(name: string, igaName = name): Opcode {
  return op(name, 0, { unit: "flow", igaName, cycles: 8, latency: "branch" });
}

function reverseBits(value: number): number {
  let result = 0;
  for (let bit = 0; bit < 32; bit++) result |= ((value >>> bit) & 1) << (31 - bit);
  return result;
}

function countBits(value: number): number {
  let count = 0;
  for (let bits = value | 0; bits !== 0; bits &= bits - 1) count++;
  return count;
}

function findLsb(value: number): number {
  return 31 - Math.clz32(value & -value);
}

function insertBits(mask: number, insert: number, base: number): number {
  return mask === 0 ? base : ((insert << findLsb(mask)) & mask) | (base & ~mask);
}

const integerDivision = { modifiers: "none", saturates: false, cycles: 26, latency: "integerDivide" } as const;

export const eu = {
  mov: arithmetic("mov", 1, (a) => a),
  /** With a predicate, selects by the flag. With a condition, computes a minimum or maximum and preserves the flag. */
  sel: arithmetic("sel", 2, null, { setsFlag: false }),
  /** `src2 cond 0 ? src0 : src1`. */
  csel: arithmetic("csel", 3, null, { setsFlag: false, needs: "hasCsel" }),
  cmp: arithmetic("cmp", 2, null, { saturates: false }),
  add: arithmetic("add", 2, (a, b) => a + b, { commutative: true }),
  mul: arithmetic("mul", 2, (a, b) => a * b, { commutative: true }),
  /** The high half of a product that a MUL into the accumulator began. */
  mach: op("mach", 2),
  mad: arithmetic("mad", 3, (a, b, c) => fusedMultiplyAdd(32, b, c, a)),
  lrp: arithmetic("lrp", 3, (a, b, c) => Math.fround(a * b) + Math.fround(Math.fround(1 - a) * c)),
  frc: arithmetic("frc", 1, (a) => a - Math.floor(a), { saturates: false }),
  rndd: arithmetic("rndd", 1, Math.floor),
  rndu: arithmetic("rndu", 1, Math.ceil),
  rnde: arithmetic("rnde", 1, roundHalfToEven),
  rndz: arithmetic("rndz", 1, Math.trunc),
  /** `p * x + q * y + r`, for a plane (p, q, _, r) in src0 and barycentrics in src1. */
  pln: arithmetic("pln", 2, null, { modifiers: "none", irregular: true, cycles: 4, latency: "plane" }),
  // Dot products over each four channels, in Align16 mode. DPH takes src0.w as 1.
  dp2: arithmetic("dp2", 2, null, { commutative: true }),
  dp3: arithmetic("dp3", 2, null, { commutative: true }),
  dp4: arithmetic("dp4", 2, null, { commutative: true }),
  dph: arithmetic("dph", 2, null),

  not: logic("not", 1, (a) => ~a),
  and: logic("and", 2, (a, b) => a & b),
  or: logic("or", 2, (a, b) => a | b),
  xor: logic("xor", 2, (a, b) => a ^ b),
  shl: op("shl", 2, { setsFlag: true, evaluate: (a, b) => a << b }),
  shr: op("shr", 2, { setsFlag: true, evaluate: (a, b) => a >>> b }),
  asr: op("asr", 2, { setsFlag: true, evaluate: (a, b) => a >> b }),
  lzd: op("lzd", 1, { evaluate: Math.clz32 }),
  bfrev: bitwise("bfrev", 1, reverseBits),
  cbit: bitwise("cbit", 1, countBits),
  fbl: bitwise("fbl", 1, findLsb),
  /** Counts from the top to the first bit that differs from the sign. */
  fbh: bitwise("fbh", 1, (a) => (a === 0 || a === -1 ? -1 : Math.clz32(a < 0 ? ~a : a))),
  /** Width, offset, value. */
  bfe: bitwise("bfe", 3, null),
  bfi1: bitwise("bfi1", 2, (width, offset) => ((1 << width) - 1) << offset),
  bfi2: bitwise("bfi2", 3, insertBits),
  f32to16: bitwise("f32to16", 1, null),
  f16to32: bitwise("f16to32", 1, null),

  inv: math("inv", "inv", 1, (a) => 1 / a),
  log: math("log", "log", 1, Math.log2),
  exp: math("exp", "exp", 1, (a) => 2 ** a),
  sqrt: math("sqrt", "sqt", 1, Math.sqrt),
  rsq: math("rsq", "rsqt", 1, (a) => 1 / Math.sqrt(a)),
  sin: math("sin", "sin", 1, Math.sin),
  cos: math("cos", "cos", 1, Math.cos),
  pow: math("pow", "pow", 2, (a, b) => (a === 1 ? 1 : a ** b), { cycles: 8, latency: "pow" }),
  intdiv: math("intdiv", "iqot", 2, (a, b) => (b === 0 ? 0 : Math.trunc(a / b)), integerDivision),
  intmod: math("intmod", "irem", 2, (a, b) => (b === 0 ? 0 : a % b), integerDivision),

  /** The sources are the payload and, in a split send, its second part. */
  send: op("send", -1, { unit: "send", irregular: true }),

  if: flow("if"),
  else: flow("else"),
  endif: flow("endif"),
  /** Marks the top of a loop. The hardware needs no instruction there. */
  do: flow("do"),
  while: flow("while"),
  break: flow("break"),
  continue: flow("cont"),
  /** Disables lanes until the `haltTarget`. */
  halt: op("halt", 0, { cycles: 8, latency: "branch" }),
  /** The final HALT, at which the lanes disabled by earlier HALTs resume. */
  haltTarget: op("halt", 0, { cycles: 8, latency: "branch" }),
  wait: op("wait", 0),
  nop: op("nop", 0),

  /** Gathers its sources into consecutive registers. The first `headerSize` take one register each. */
  loadPayload: op("load_payload", -1, { unit: "pseudo", modifiers: "arithmetic", irregular: true }),
  /** PLN with the barycentrics as all X, then all Y. */
  linterp: arithmetic("linterp", 2, null, { unit: "pseudo", modifiers: "none", irregular: true }),
  /** The element of src0 in lane src1. src0 has the shader's full width. */
  broadcast: op("broadcast", 2, { unit: "pseudo", irregular: true }),
  /** An instruction that a pass has deleted, until the program is swept. */
  removed: op("removed", 0, { unit: "pseudo" }),
} as const;

export const Cond = { None: 0, Z: 1, NZ: 2, G: 3, GE: 4, L: 5, LE: 6 } as const;
export type Cond = (typeof Cond)[keyof typeof Cond];

/** The condition that holds when the operands are exchanged. */
export const SWAPPED: readonly Cond[] = [Cond.None, Cond.Z, Cond.NZ, Cond.L, Cond.LE, Cond.G, Cond.GE];

/** The inverse condition. For floats this is valid only for Z and NZ, because of NaN. */
export const OPPOSITE: readonly Cond[] = [Cond.None, Cond.NZ, Cond.Z, Cond.LE, Cond.L, Cond.GE, Cond.G];

/** The predicate control. X to W exist in Align16 only, and replicate one channel's flag bit to all four. */
export const Predicate = { None: 0, Normal: 1, Any4: 2, All4: 3, X: 4, Y: 5, Z: 6, W: 7 } as const;
export type Predicate = (typeof Predicate)[keyof typeof Predicate];
