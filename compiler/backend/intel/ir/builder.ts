import { Inst } from "./instruction.ts";
import { type Cond, eu, type Opcode, Predicate, SWAPPED } from "./opcodes.ts";
import type { IntelProgram } from "./program.ts";
import { NULL, REG_BYTES, type Reg, type RegType } from "./reg.ts";

/** The instruction list that related builders share, and the id of the NIR instruction being selected. */
export interface Output {
  insts: Inst[];
  origin: number;
}

/** Appends instructions for one set of lanes. `lanes` and `allLanes` derive builders that share its output. */
export class InstBuilder {
  readonly program: IntelProgram;
  readonly output: Output;
  readonly execSize: number;
  readonly group: number;
  readonly noMask: boolean;

  constructor(program: IntelProgram, output: Output, execSize: number = program.width, group = 0, noMask = false) {
    this.program = program;
    this.output = output;
    this.execSize = execSize;
    this.group = group;
    this.noMask = noMask;
  }

  /** A builder for the same lanes as `inst`, and with its origin. */
  static like(program: IntelProgram, insts: Inst[], inst: Inst): InstBuilder {
    return new InstBuilder(program, { insts, origin: inst.origin }, inst.execSize, inst.group, inst.noMask);
  }

  /** A builder for `execSize` of this builder's lanes, starting at lane `first`. */
  lanes(execSize: number, first = 0): InstBuilder {
    if (execSize === this.execSize && first === 0) return this;
    return new InstBuilder(this.program, this.output, execSize, this.group + first, this.noMask);
  }

  /** A builder for instructions that ignore the execution mask. */
  allLanes(execSize: number): InstBuilder {
    return new InstBuilder(this.program, this.output, execSize, 0, true);
  }

  /** A new virtual register with `components` values for each of these lanes. */
  temp(type: RegType, components = 1): Reg {
    const { bytes } = this.program.device.grf;
    const grfCount = Math.ceil((components * this.execSize * type.size) / bytes);
    return this.program.allocate((grfCount * bytes) / REG_BYTES, type);
  }

  /** Component `index` of a register created by `temp`. */
  component(reg: Reg, index: number): Reg {
    return reg.plusBytes(index * this.execSize * reg.type.size);
  }

  emit(op: Opcode, dst: Reg, srcs: Reg[]): Inst {
    const inst = new Inst(this.program.nextId++, this.output.origin, op, this.execSize, dst, srcs);
    inst.group = this.group;
    inst.noMask = this.noMask;
    this.output.insts.push(inst);
    return inst;
  }

  mov(dst: Reg, src: Reg): Inst {
    return this.emit(eu.mov, dst, [src]);
  }

  /** A two-source instruction. Only the second source can be an immediate, so a commutative op may swap them. */
  binary(op: Opcode, dst: Reg, a: Reg, b: Reg): Inst {
    return this.emit(op, dst, a.isImmediate && op.commutative ? [b, a] : [a, b]);
  }

  /** Emits `op` into a new register, and returns the register. */
  compute(op: Opcode, type: RegType, a: Reg, b?: Reg): Reg {
    return (b === undefined ? this.emit(op, this.temp(type), [a]) : this.binary(op, this.temp(type), a, b)).dst;
  }

  cmp(cond: Cond, dst: Reg, a: Reg, b: Reg): Inst {
    const inst = this.emit(eu.cmp, dst, a.isImmediate ? [b, a] : [a, b]);
    inst.cond = a.isImmediate ? SWAPPED[cond] : cond;
    return inst;
  }

  /** `flag ? a : b`, or the reverse when `inverse`. */
  select(dst: Reg, a: Reg, b: Reg, inverse = false): Inst {
    const swap = a.isImmediate && !b.isImmediate;
    return setPredicate(this.emit(eu.sel, dst, swap ? [b, a] : [a, b]), inverse !== swap);
  }

  /** The minimum for Cond.L, the maximum for Cond.GE. */
  extreme(cond: Cond, dst: Reg, a: Reg, b: Reg): Inst {
    const inst = this.emit(eu.sel, dst, a.isImmediate ? [b, a] : [a, b]);
    inst.cond = cond;
    return inst;
  }

  /** An instruction without operands, such as ELSE. */
  control(op: Opcode): Inst {
    return this.emit(op, NULL, []);
  }

  /** A null source leaves its registers unwritten. */
  loadPayload(dst: Reg, srcs: Reg[], headerSize = 0): Inst {
    const inst = this.emit(eu.loadPayload, dst, srcs);
    inst.headerSize = headerSize;
    return inst;
  }
}

/** Predicates `inst` on f0.0, inverted if `inverse`. */
export function setPredicate(inst: Inst, inverse = false): Inst {
  inst.predicate = Predicate.Normal;
  inst.predicateInverse = inverse;
  return inst;
}
