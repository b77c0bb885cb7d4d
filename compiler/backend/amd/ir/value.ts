import { floatToBits } from "../../../device/memory.ts";
import type { Instr } from "./program.ts";

/** Registers are numbered as source operands are encoded. */
export const VCC_REG = 106;
export const M0_REG = 124;
export const EXEC_REG = 126;
export const FIRST_VGPR = 256;
export const REG_COUNT = 512;
export const NO_REG = -1;
/** The operand code for a literal dword that follows the instruction. */
export const LITERAL = 255;

export type RegisterKind = "sgpr" | "vgpr";

/** A register file and a size, named as in ACO: `s2` is two SGPRs, `v1` one VGPR and `v2b` two bytes of one. */
export interface RegClass {
  readonly name: string;
  readonly kind: RegisterKind;
  readonly bytes: number;
  /** The register count. The first register's number is a multiple of `alignment`. */
  readonly size: number;
  readonly alignment: number;
}

const regClasses: Record<RegisterKind, RegClass[]> = { sgpr: [], vgpr: [] };

/** Classes are interned, so they can be compared by identity. */
export function getRegClass(kind: RegisterKind, bytes: number): RegClass {
  if (regClasses[kind][bytes] !== undefined) return regClasses[kind][bytes];
  const size = Math.ceil(bytes / 4);
  const name = `${kind[0]}${bytes % 4 === 0 ? size : `${bytes}b`}`;
  regClasses[kind][bytes] = { name, kind, bytes, size, alignment: kind === "sgpr" ? Math.min(size, 4) : 1 };
  return regClasses[kind][bytes];
}

export const s1 = getRegClass("sgpr", 4);
export const v1 = getRegClass("vgpr", 4);

/** An operand or result. A temporary has an index and, once allocated, one register for its whole live range. */
export class Value {
  readonly regClass: RegClass;
  readonly kind: RegisterKind | "constant" | "undef";
  /** Dense among a program's temporaries; -1 for constants and named registers. */
  readonly index: number;
  /** Caches `regClass.size` for the allocator's loops. */
  readonly size: number;
  /** A constant's value, as a signed 32-bit integer. */
  readonly bits: number;
  /** The register, or a constant's operand code. Before allocation, only precolored values have a register. */
  reg: number;
  /** The defining instruction. Null for a variable, which any number of instructions may write. */
  def: Instr | null = null;
  isVariable = false;
  /** The number of uses by live instructions; valid in a pass that requires "uses". */
  uses = 0;

  constructor(kind: Value["kind"], index: number, regClass: RegClass, bits: number, reg: number) {
    this.regClass = regClass;
    this.kind = kind;
    this.index = index;
    this.size = regClass.size;
    this.bits = bits;
    this.reg = reg;
  }
}

/** The inline float constants, in order of operand code from `FIRST_INLINE_FLOAT`. */
const INLINE_FLOATS = [0.5, -0.5, 1, -1, 2, -2, 4, -4, 1 / (2 * Math.PI)];
export const FIRST_INLINE_FLOAT = 240;

const inlineIntegers = Array.from({ length: 81 }, (_, index) => {
  const bits = index - 16;
  return new Value("constant", -1, s1, bits, bits < 0 ? 192 - bits : 128 + bits);
});
const inlineFloats = new Map(
  INLINE_FLOATS.map((value, index) => {
    const bits = floatToBits(value) | 0;
    return [bits, new Value("constant", -1, s1, bits, FIRST_INLINE_FLOAT + index)];
  }),
);

/** A 32-bit constant operand. Inline constants are interned, so they can be compared by identity. */
export function constant(value: number): Value {
  const bits = value | 0;
  if (bits >= -16 && bits <= 64) return inlineIntegers[bits + 16];
  return inlineFloats.get(bits) ?? new Value("constant", -1, s1, bits, LITERAL);
}

export function floatConstant(value: number): Value {
  return constant(floatToBits(value));
}

/** A physical register that the allocator does not manage. */
export function register(reg: number, size = 1): Value {
  const kind = reg >= FIRST_VGPR ? "vgpr" : "sgpr";
  return new Value(kind, -1, getRegClass(kind, 4 * size), 0, reg);
}

export const ZERO = constant(0);
/** Also the lane mask with all lanes set. */
export const ALL_ONES = constant(-1);
export const FLOAT_ONE = floatConstant(1);
export const UNDEF = new Value("undef", -1, s1, 0, ZERO.reg);
export const M0 = register(M0_REG);

export function formatRegister(reg: number, size = 1): string {
  if (reg === M0_REG) return "m0";
  if (reg >= VCC_REG && reg < FIRST_VGPR) {
    const name = reg < EXEC_REG ? "vcc" : "exec";
    return size === 2 ? name : `${name}_${reg & 1 ? "hi" : "lo"}`;
  }
  const [file, first] = reg >= FIRST_VGPR ? ["v", reg - FIRST_VGPR] : ["s", reg];
  return size === 1 ? `${file}${first}` : `${file}[${first}:${first + size - 1}]`;
}

export function isLiteral(value: Value): boolean {
  return value.reg === LITERAL;
}

export function isRegister(value: Value): boolean {
  return value.kind === "vgpr" || value.kind === "sgpr";
}

/** Whether `value` is an SSA value or a constant, so that its readers can be moved or combined. */
export function isImmutable(value: Value): boolean {
  return value.index >= 0 ? !value.isVariable : !isRegister(value);
}

export function isSameValue(a: Value, b: Value): boolean {
  return a === b || (isLiteral(a) && isLiteral(b) && a.bits === b.bits);
}

/** Whether two lists of allocated values have a register in common. */
export function sharesRegisters(left: Value[], right: Value[]): boolean {
  return left.some((a) => right.some((b) => a.reg < b.reg + b.size && b.reg < a.reg + a.size));
}

/** Whether allocated values occupy consecutive registers. */
export function isContiguous(values: Value[]): boolean {
  return values.every(({ reg }, i) => reg !== NO_REG && (i === 0 || reg === values[i - 1].reg + values[i - 1].size));
}
