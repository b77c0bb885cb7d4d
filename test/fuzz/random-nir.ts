/**
 * Random valid, terminating NIR. It favors constructs that front ends rarely emit and passes often mishandle: single-
 * source phis, explicit continues, branches that both jump, dead values, undefined phi sources, swizzles, casts and
 * divergence.
 */
import { type Builder, buildShader } from "../../compiler/ir/builder.ts";
import type { Def, IntrinsicInstr, JumpOp } from "../../compiler/ir/instr.ts";
import { computeLayout } from "../../compiler/ir/layout.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import type { Shader } from "../../compiler/ir/shader.ts";
import { types } from "../../compiler/ir/types.ts";
import type { Variable } from "../../compiler/ir/variable.ts";
import { registersToSsa } from "../../compiler/passes/registers.ts";
import type { Choices } from "./choices.ts";
import { Memory } from "./nir-memory.ts";
import { Values } from "./nir-values.ts";

const MAX_DEPTH = 4;
const LANES = 4;

/** `unusual` adds features that only the interpreter runs: 16- and 64-bit values, long vectors, casts and memcpys. */
export function generateNir(c: Choices, unusual: boolean): Shader {
  const shader = buildShader(c.pick(["fragment", "vertex", "compute"] as const), (b) =>
    new Generator(b, c, unusual).emitShader(),
  );
  registersToSsa(shader.entry);
  return shader;
}

class Generator {
  private readonly values: Values;
  private readonly memory: Memory;
  private readonly results: Variable;
  private depth = 0;
  /** The jumps that the innermost loop can take and still terminate. */
  private jumps: JumpOp[] = [];
  private counter: Def | null = null;
  private readonly b: Builder;
  private readonly c: Choices;

  constructor(b: Builder, c: Choices, unusual: boolean) {
    this.b = b;
    this.c = c;
    this.values = new Values(b, c, unusual);
    this.memory = new Memory(b, c, this.values, unusual);
    const block = types.struct("Results", [{ name: "lanes", type: types.array(types.ivec4, LANES) }], {
      isBlock: true,
    });
    const isCompute = b.shader.stage === "compute";
    if (isCompute) b.shader.info.workgroupSize = [LANES, 1, 1];
    this.results = isCompute
      ? b.variable("ssbo", computeLayout(block, "std430").type, "results", { binding: 0 })
      : b.output(types.ivec4, "results");
  }

  emitShader(): void {
    const { b, values } = this;
    this.storeResults(b.immZero(4), 0xf);
    for (let count = 0; count < 8 && !this.c.isExhausted; count++) this.emitStatement();
    this.storeResults(b.padVector(b.vec(values.registers.map((register) => b.loadReg(register))), 4), 0x7);
  }

  private derefResults() {
    const { b } = this;
    const root = b.derefVar(this.results);
    return root.mode === "ssbo" ? b.derefArray(b.derefStruct(root, 0), this.values.integers[0]) : root;
  }

  private storeResults(value: Def, mask: number): void {
    this.b.storeDeref(this.derefResults(), value, mask);
  }

  private emitStatements(): void {
    for (let count = this.c.nextInt(3); count > 0 && !this.c.isExhausted; count--) this.emitStatement();
  }

  private emitStatement(): void {
    const { b, c, values } = this;
    const simple = [
      () => values.observe(values.emitInteger()),
      () => b.storeReg(values.emitInteger(), c.pick(values.registers)),
      () => values.integers.push(values.emitInteger()),
      () => this.memory.emitAccess(this.counter),
      () => this.memory.emitAccess(this.counter),
      () => this.emitSideEffect(),
    ];
    const nested = [
      () => this.emitIf(),
      () => this.emitIf(),
      () => this.emitIfWithJump(),
      () => this.emitLoop(),
      () => this.emitLoop(),
    ];
    this.depth++;
    c.run<unknown>(...simple, ...(this.depth <= MAX_DEPTH ? nested : []));
    this.depth--;
  }

  private emitSideEffect(): void {
    const { b, c, values } = this;
    if (b.shader.stage === "fragment" && c.oneIn(4)) {
      b.pushIf(b.iand(values.emitCondition(), values.emitCondition()));
      if (c.oneIn(2)) values.withScope(() => b.terminateIf(values.emitCondition(0)));
      else b.terminate();
      b.popIf();
      return;
    }
    const old = c.oneIn(2) ? b.channel(b.loadDeref(this.derefResults()), 3) : b.immInt(1);
    this.storeResults(b.swizzle(b.iadd(old, values.emitInteger(1)), "xxxx"), 0x8);
  }

  /** Emits an if. Each branch either ends in a jump or supplies a source to the following phi. */
  private emitIf(thenJump: JumpOp | null = null, elseJump: JumpOp | null = null): void {
    const { b, c, values } = this;
    const yielded: Def[] = [];
    const hasPhi = c.oneIn(2) && !(thenJump && elseJump);
    const emitBranch = (jump: JumpOp | null): void =>
      values.withScope(() => {
        this.emitStatements();
        if (hasPhi) yielded.push(c.oneIn(2) ? values.emitInteger(1) : c.pick(values.integers));
        if (jump !== null) b.jump(jump);
      });
    b.pushIf(values.emitCondition());
    emitBranch(thenJump);
    b.pushElse();
    emitBranch(elseJump);
    b.popIf();
    if (!hasPhi) return;
    const phi = b.ifPhi(yielded[0], yielded[1]);
    values.integers.push(phi);
    values.observe(phi);
  }

  private emitIfWithJump(): void {
    const { c } = this;
    const pickJump = (): JumpOp | null => (c.oneIn(30) ? "return" : this.jumps.length > 0 ? c.pick(this.jumps) : null);
    c.run(
      () => this.emitIf(pickJump(), null),
      () => this.emitIf(null, pickJump()),
      () => this.emitIf(pickJump(), c.oneIn(3) ? pickJump() : null),
    );
  }

  private emitLoop(): void {
    const { b, c, values } = this;
    const outer = [this.jumps, this.counter] as const;
    values.withScope(() =>
      c.run(
        () => this.emitCountedLoop(),
        () => this.emitCountedLoop(),
        () => this.emitGuardedLoop(),
        () => {
          b.pushLoop();
          this.emitBody(["break"], null);
          b.jump("break");
          b.popLoop();
        },
      ),
    );
    [this.jumps, this.counter] = outer;
  }

  private emitBody(jumps: JumpOp[], counter: Def | null): void {
    this.jumps = jumps;
    this.counter = counter;
    this.emitStatements();
    if (this.c.oneIn(3)) this.emitIfWithJump();
    this.emitStatements();
  }

  /** Creates an induction variable, with an exit condition that holds within a few iterations. */
  private createInduction(): { register: IntrinsicInstr; advance(): void; isDone(): Def; isIndex: boolean } {
    const { b, c, values } = this;
    const trips = c.nextInt(5);
    const unknown = (): Def => b.iandImm(values.integers[c.nextInt(6)], 3);
    const [first, op, step, isDone] = c.run<[Def, typeof ops.iadd, () => Def, (counter: Def) => Def]>(
      () => [b.immInt(0), ops.iadd, () => b.immInt(1), (i) => b.ige(i, b.immInt(trips))],
      () => [b.immInt(0), ops.iadd, () => b.immInt(1), (i) => b.uge(i, unknown())],
      () => [b.immInt(0), ops.iadd, () => b.immInt(1), (i) => b.inot(b.ilt(i, b.imin(unknown(), b.immInt(trips))))],
      () => [
        b.immInt(0),
        ops.iadd,
        () => b.immInt(1),
        (i) => b.ior(b.ilt(b.immInt(trips), i), values.emitCondition(0)),
      ],
      () => [b.immInt(trips * 2), ops.isub, () => b.immInt(2), (i) => b.ilt(i, b.immInt(1))],
      () => [b.immInt(1 << (31 - trips)), ops.ishl, () => b.immInt(1), (i) => b.ieq(i, b.immInt(0))],
      () => [b.immFloat(0), ops.fadd, () => b.immFloat(0.25), (i) => b.fge(i, b.immFloat(trips / 4 - 0.125))],
    );
    const register = values.createRegister(first);
    return {
      register,
      advance: () => b.storeReg(b.alu(op, b.loadReg(register), step()), register),
      isDone: () => isDone(b.loadReg(register)),
      isIndex: op === ops.iadd,
    };
  }

  private emitTerminator(isDone: Def): void {
    const { b, c, values } = this;
    const inElse = c.oneIn(2);
    b.pushIf(inElse ? b.inot(isDone) : isDone);
    if (inElse) b.pushElse();
    if (c.oneIn(3)) values.withScope(() => values.observe(values.emitInteger(1)));
    b.jump("break");
    b.popIf();
    if (c.oneIn(4)) values.integers.push(b.ifPhi(values.integers[0], values.integers[1]));
  }

  private emitCountedLoop(): void {
    const { b, c, values } = this;
    const { register, advance, isDone, isIndex } = this.createInduction();
    const testsFirst = !c.oneIn(3);
    const stepsFirst = testsFirst && c.oneIn(2);
    const flag = c.oneIn(6) ? values.createRegister(b.undef(1, 1)) : null;
    b.pushLoop();
    const counter = b.loadReg(register);
    // The flag's initial value is undefined, but the result of the `ior` is defined.
    if (flag !== null) values.conditions.push(b.ior(b.loadReg(flag), b.immBool(true)));
    if (isIndex) values.integers.push(counter, b.iaddImm(counter, 5));
    if (testsFirst) this.emitTerminator(isDone());
    if (stepsFirst) advance();
    this.emitBody(stepsFirst ? ["break", "continue"] : ["break"], isIndex ? counter : null);
    if (flag !== null) b.storeReg(values.emitCondition(0), flag);
    if (!stepsFirst) advance();
    if (!testsFirst) this.emitTerminator(isDone());
    if (c.oneIn(5)) b.jump("continue");
    b.popLoop();
    if (isIndex && c.oneIn(2)) values.observe(counter);
  }

  /** Emits the loop shape of SPIR-V: the increment is at the top, under "if not the first iteration". */
  private emitGuardedLoop(): void {
    const { b, c, values } = this;
    const { register, advance, isDone, isIndex } = this.createInduction();
    const stepsInThen = !c.oneIn(3);
    const testsInStep = c.oneIn(3);
    const guard = values.createRegister(b.immBool(!stepsInThen));
    const step = (): void => {
      advance();
      if (c.oneIn(3)) this.emitBody(["break"], null);
      if (testsInStep) this.emitTerminator(isDone());
      if (c.oneIn(20)) b.jump("break");
    };
    const entry = (): void => {
      if (c.oneIn(2)) this.emitBody(c.oneIn(4) ? ["break"] : [], null);
    };

    b.pushLoop();
    this.jumps = [];
    if (c.oneIn(2)) values.integers.push(values.emitInteger());
    const escaping = c.pick(values.integers.slice(-2));
    b.pushIf(b.loadReg(guard));
    values.withScope(stepsInThen ? step : entry);
    b.pushElse();
    values.withScope(stepsInThen ? entry : step);
    b.popIf();
    b.storeReg(b.immBool(stepsInThen), guard);
    if (!testsInStep) this.emitTerminator(isDone());
    this.emitBody(["break", "continue"], isIndex ? b.loadReg(register) : null);
    if (c.oneIn(4)) b.jump("continue");
    b.popLoop();
    values.observe(escaping);
  }
}
