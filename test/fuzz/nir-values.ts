/** The values of a random shader: integer state in registers, and expressions over it. */
import type { Builder } from "../../compiler/ir/builder.ts";
import type { Def, IntrinsicInstr } from "../../compiler/ir/instr.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import { types } from "../../compiler/ir/types.ts";
import type { Choices } from "./choices.ts";

const EDGES = [0, 1, 2, 3, -1, 4, 7, 31, 32, 33, 255, 0x7fffffff, -0x80000000];
const BINARY = [
  ops.iadd,
  ops.isub,
  ops.imul,
  ops.iand,
  ops.ior,
  ops.ixor,
  ops.imin,
  ops.umax,
  ops.ishl,
  ops.ushr,
  ops.ishr,
];
const COMPARISONS = [ops.ilt, ops.ige, ops.ieq, ops.ine, ops.ult, ops.uge];

export class Values {
  /** SSA values that dominate the cursor. */
  readonly integers: Def[] = [];
  readonly conditions: Def[] = [];
  readonly registers: IntrinsicInstr[] = [];
  private readonly b: Builder;
  private readonly c: Choices;
  private readonly unusual: boolean;

  constructor(b: Builder, c: Choices, unusual: boolean) {
    this.b = b;
    this.c = c;
    this.unusual = unusual;
    const { stage } = b.shader;
    const perLane = stage === "compute" ? b.loadLocalInvocationId() : b.loadVar(b.input(types.ivec3, "lane"));
    const common = b.loadVar(b.uniform(types.ivec3, "common"));
    for (const component of [0, 1, 2]) {
      this.integers.push(b.channel(perLane, component), b.channel(common, component));
      this.registers.push(this.createRegister(c.oneIn(2) ? b.immInt(component) : c.pick(this.integers)));
    }
  }

  createRegister(initial: Def): IntrinsicInstr {
    const register = this.b.declReg(initial.numComponents, initial.bitSize);
    this.b.storeReg(initial, register);
    return register;
  }

  /** Runs `body`, then drops the values that it defined from scope. */
  withScope(body: () => void): void {
    const [integers, conditions] = [this.integers.length, this.conditions.length];
    body();
    this.integers.length = integers;
    this.conditions.length = conditions;
  }

  emitInteger(depth = 2): Def {
    const { b, c } = this;
    const leaves = [
      () => b.loadReg(c.pick(this.registers)),
      () => this.integers[this.integers.length - 1 - c.nextInt(this.integers.length)],
      () => b.immInt(c.pick(EDGES)),
    ];
    if (depth === 0) return c.run(...leaves);
    const operand = () => this.emitInteger(depth - 1);
    return c.run<Def>(
      ...leaves,
      () => b.alu(c.pick(BINARY), operand(), operand()),
      () => b.alu(c.pick(BINARY), operand(), b.immInt(c.pick(EDGES))),
      () =>
        c.run<Def>(
          () => b.bcsel(this.emitCondition(depth - 1), operand(), operand()),
          () => b.b2i32(this.emitCondition(depth - 1)),
          () => this.emitVectorOps(operand),
          () => b.alu(c.pick([ops.udiv, ops.umod, ops.idiv, ops.irem]), operand(), b.immInt(c.pick([3, 4, 7, 10]))),
        ),
    );
  }

  emitCondition(depth = 1): Def {
    const { b, c } = this;
    if (this.conditions.length > 0 && c.oneIn(3)) return c.pick(this.conditions);
    const bit = () => b.ine(b.iandImm(this.emitInteger(0), 1 << c.nextInt(3)), b.immInt(0));
    const result =
      depth === 0 || !c.oneIn(3)
        ? c.run<Def>(bit, () => b.alu(c.pick(COMPARISONS), this.emitInteger(0), this.emitInteger(depth)))
        : c.run<Def>(
            () => b.inot(this.emitCondition(0)),
            () => b.iand(this.emitCondition(0), this.emitCondition(0)),
            () => b.ior(this.emitCondition(0), this.emitCondition(0)),
            () => b.immBool(c.oneIn(2)),
          );
    this.conditions.push(result);
    return result;
  }

  /** A non-constant index below `count`. */
  emitIndex(count: number): Def {
    return this.b.umod(this.emitInteger(0), this.b.immInt(count));
  }

  /** Accumulates `value` into a register, so that both the value and the order of evaluation affect the results. */
  observe(value: Def): void {
    const register = this.c.pick(this.registers);
    this.b.storeReg(this.b.iadd(this.b.imulImm(this.b.loadReg(register), 3), value), register);
  }

  private emitVectorOps(operand: () => Def): Def {
    const { b, c } = this;
    const size = c.pick([2, 3, 4, this.unusual ? 8 : 4]);
    const [first, second] = [operand(), operand()];
    const vector = b.vec(Array.from({ length: size }, (_, i) => (i % 3 === 0 ? first : second)));
    const shuffled = b.swizzle(
      vector,
      Array.from({ length: size }, () => c.nextInt(size)),
    );
    const sum = b.iadd(shuffled, b.immIvec(...Array.from({ length: size }, (_, i) => i)));
    return b.ixor(b.channel(sum, c.nextInt(size)), b.channel(sum, c.nextInt(size)));
  }
}
