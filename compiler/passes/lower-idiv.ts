/** Lowers integer division: to a multiplication for a constant divisor, and otherwise to a float reciprocal. */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { Builder } from "../ir/builder.ts";
import type { AluInstr, Def } from "../ir/instr.ts";
import { type AluOp, ops } from "../ir/ops/index.ts";
import { constInt, constUint } from "../ir/query.ts";
import { nirPass, rewriteOps } from "./define.ts";

const DIVISIONS = [ops.idiv, ops.irem, ops.imod, ops.udiv, ops.umod];

export const optIdivConst = nirPass({
  name: "opt_idiv_const",
  summary: "Turns 32-bit division and remainder by a constant into a multiplication and shifts",
  preserves: CONTROL_FLOW,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteOps(shader, ctx, DIVISIONS, (b, alu) => {
      if (alu.bitSize !== 32 || alu.numComponents !== 1) return false;
      const { def, swizzle } = alu.srcs[1];
      if (def.kind !== "const") return false;
      const magnitude = isSigned(alu.op) ? Math.abs(constInt(def, swizzle[0])) : constUint(def, swizzle[0]);
      if (magnitude === 0 || !ctx.fire("constant", alu)) return false;
      return lowerDivision(b, alu, (dividend) =>
        divideByConstant(b, dividend, magnitude, isSigned(alu.op) ? 2 ** 31 : 2 ** 32 - 1),
      );
    }),
});

export const lowerIdiv = nirPass({
  name: "lower_idiv",
  summary: "Computes 32-bit division and remainder from a floating-point reciprocal",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteOps(shader, ctx, DIVISIONS, (b, alu) => {
      if (alu.bitSize !== 32 || !ctx.fire("lower", alu)) return false;
      return lowerDivision(b, alu, (dividend, divisor) => divideByReciprocal(b, dividend, divisor));
    }),
});

function isSigned(op: AluOp): boolean {
  return op === ops.idiv || op === ops.irem || op === ops.imod;
}

/** Emits any of the `DIVISIONS` ops in terms of `divide`, which emits an unsigned quotient. */
function lowerDivision(b: Builder, alu: AluInstr, divide: (dividend: Def, divisor: Def) => Def): Def {
  const [dividend, divisor] = alu.srcs.map((src) => b.movAlu(src, alu.numComponents));
  const zero = b.immInt(0);
  let quotient: Def;
  if (isSigned(alu.op)) {
    const magnitude = divide(b.iabs(dividend), b.iabs(divisor));
    quotient = b.bcsel(b.ixor(b.ilt(dividend, zero), b.ilt(divisor, zero)), b.ineg(magnitude), magnitude);
  } else {
    quotient = divide(dividend, divisor);
  }
  if (alu.op === ops.idiv || alu.op === ops.udiv) return quotient;

  const remainder = b.iadd(dividend, b.ineg(b.imul(quotient, divisor)));
  if (alu.op !== ops.imod) return remainder;
  const hasOtherSign = b.iand(b.ine(remainder, zero), b.ilt(b.ixor(remainder, divisor), zero));
  return b.bcsel(hasOtherSign, b.iadd(remainder, divisor), remainder);
}

/** Multiplies by ceil(2^(32 + shift) / divisor), for the smallest shift whose error stays below 1. */
function divideByConstant(b: Builder, dividend: Def, divisor: number, maxDividend: number): Def {
  const ceilLog2 = 32 - Math.clz32(divisor - 1);
  if ((divisor & (divisor - 1)) === 0) return b.ushr(dividend, b.immInt(ceilLog2));
  const getFactor = (shift: number): bigint => (1n << BigInt(32 + shift)) / BigInt(divisor) + 1n;
  for (let shift = 0; shift < ceilLog2; shift++) {
    const power = 1n << BigInt(32 + shift);
    const factor = getFactor(shift);
    if ((factor * BigInt(divisor) - power) * BigInt(maxDividend) >= power) continue;
    return b.ushr(b.umulHigh(dividend, b.immInt(factor)), b.immInt(shift));
  }
  // The factor needs 33 bits. Its top bit contributes the dividend, which is halved first to avoid overflow.
  const high = b.umulHigh(dividend, b.immInt(getFactor(ceilLog2)));
  const halfDifference = b.ushr(b.iadd(dividend, b.ineg(high)), b.immInt(1));
  return b.ushr(b.iadd(halfDifference, high), b.immInt(ceilLog2 - 1));
}

/** A float reciprocal, scaled to just under 2^32 / divisor, and one Newton step give a quotient at most 2 too small. */
function divideByReciprocal(b: Builder, dividend: Def, divisor: Def): Def {
  const estimate = b.f2u32(b.fmulImm(b.frcp(b.u2f32(divisor)), 2 ** 32 - 512));
  const inverse = b.iadd(estimate, b.umulHigh(estimate, b.imul(estimate, b.ineg(divisor))));
  let quotient: Def = b.umulHigh(dividend, inverse);
  let remainder: Def = b.iadd(dividend, b.ineg(b.imul(quotient, divisor)));
  for (let correction = 0; correction < 2; correction++) {
    const needsCorrection = b.uge(remainder, divisor);
    quotient = b.bcsel(needsCorrection, b.iaddImm(quotient, 1), quotient);
    remainder = b.bcsel(needsCorrection, b.iadd(remainder, b.ineg(divisor)), remainder);
  }
  return quotient;
}
