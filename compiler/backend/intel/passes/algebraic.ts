import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { Cond, eu, type Opcode, Predicate } from "../ir/opcodes.ts";
import { F, immediate, immF, type Reg } from "../ir/reg.ts";
import { moveImmediateLast } from "../ir/restrictions.ts";

/** Simplifies the constant or equal sources that selection and copy propagation leave. All rules are exact. */
export const intelAlgebraic = defineIntelPass({
  name: "intel_algebraic",
  summary: "Simplifies instructions with constant or equal sources",
  parts: {
    identity: "x * 1, x * -1, and integer x + 0, x | 0, x ^ 0 and shifts by 0",
    fold: "Integer arithmetic on two immediates",
    mad: "MAD by 1 or -1 is an ADD",
    select: "SEL between equal sources",
    broadcast: "A broadcast of a scalar",
  },
  run(program, ctx) {
    let progress = false;
    for (let i = 0, insts = program.insts; i < insts.length; i++) {
      const inst = insts[i];
      const rewrite = inst.srcs.length < 2 ? null : findRewrite(inst);
      if (rewrite === null || !ctx.fire(rewrite.part, inst)) continue;
      if (inst.op === eu.sel) {
        inst.predicate = Predicate.None;
        inst.predicateInverse = false;
        inst.cond = Cond.None;
      }
      inst.op = rewrite.op;
      inst.srcs = rewrite.srcs;
      moveImmediateLast(inst);
      progress = true;
    }
    return progress;
  },
});

type Rewrite = Readonly<{ part: string; op: Opcode; srcs: Reg[] }>;

const ONE = immF(1).bits;

function createMov(part: string, src: Reg): Rewrite {
  return { part, op: eu.mov, srcs: [src] };
}

/** `value` times `factor`, if that is 1.0 or -1.0. */
function foldUnitFactor(value: Reg, factor: Reg): Reg | null {
  if (!factor.isImmediate || factor.type !== F || (factor.bits & 0x7fffffff) !== ONE) return null;
  return factor.bits === ONE ? value : value.negated();
}

function findRewrite({ op, srcs, dst, cond }: Inst): Rewrite | null {
  const a = srcs[0];
  const b = srcs[1];
  if (op === eu.mad) {
    const product = foldUnitFactor(b, srcs[2]) ?? foldUnitFactor(srcs[2], b);
    return product && { part: "mad", op: eu.add, srcs: [a, product] };
  }
  if (op === eu.sel) return a.equals(b) ? createMov("select", a) : null;
  if (op === eu.broadcast) return a.isUniform ? createMov("broadcast", a) : null;
  if (!b.isImmediate || op.evaluate === null || op.unit !== "alu" || op.sources !== 2) return null;
  if (b.type.isFloat) {
    const product = op === eu.mul ? foldUnitFactor(a, b) : null;
    return product && createMov("identity", product);
  }

  if (b.type.size !== 4 || dst.type.size !== 4 || dst.type.isFloat || cond !== Cond.None) return null;
  if (a.isImmediate) {
    const value = op === eu.mul ? Math.imul(a.bits, b.bits) : op.evaluate(a.bits, b.bits, 0);
    return createMov("fold", immediate(dst.type, value));
  }
  const isIdentity = b.bits === 0 && op !== eu.mul && op !== eu.and && op !== eu.bfi1;
  return isIdentity && a.modifiers === 0 ? createMov("identity", a) : null;
}
