/** Transcendental functions without a NIR op, built from polynomials and exponentials. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";

const HALF_PI = Math.PI / 2;

// Each polynomial interpolates at the Chebyshev-Lobatto points of its range, so it is exact at both ends.
/** acos(x) / sqrt(1 - x) on [0, 1]: the angle is within 1e-4. */
const ARC_COSINE = [HALF_PI, -0.21251113, 0.07438746, -0.0184591];
/** asin(x) / x in x², for x up to one half: within 2e-6. */
const SMALL_ARC_SINE = [1, 0.16680025, 0.07171635, 0.06497382];
/** atan(x) / x in x², for x up to 1: within 6e-6. */
const ARC_TANGENT = [1, -0.33312188, 0.19622847, -0.12210588, 0.05781964, -0.01342218];

export function exp(b: Builder, x: Def): Def {
  return b.fexp2(b.fmulImm(x, Math.LOG2E));
}

export function log(b: Builder, x: Def): Def {
  return b.fmulImm(b.flog2(x), Math.LN2);
}

export function acos(b: Builder, x: Def): Def {
  const angle = emitPositiveAcos(b, b.fabs(x));
  return b.bcsel(b.flt(x, b.immFloat(0)), b.fsub(b.immFloat(Math.PI), angle), angle);
}

/** Uses a separate polynomial near zero, where pi/2 - acos(x) loses all relative precision. */
export function asin(b: Builder, x: Def): Def {
  const magnitude = b.fabs(x);
  const smallResult = b.fmul(x, emitPolynomial(b, b.fmul(x, x), SMALL_ARC_SINE));
  const largeResult = b.fmul(b.fsign(x), b.fsub(b.immFloat(HALF_PI), emitPositiveAcos(b, magnitude)));
  return b.bcsel(b.flt(magnitude, b.immFloat(0.5)), smallResult, largeResult);
}

export function atan(b: Builder, x: Def): Def {
  return b.fmul(emitPositiveAtan2(b, b.fabs(x), b.immFloat(1)), b.fsign(x));
}

export function atan2(b: Builder, y: Def, x: Def): Def {
  const zero = b.immFloat(0);
  const acuteAngle = emitPositiveAtan2(b, b.fabs(y), b.fabs(x));
  const absAngle = b.bcsel(b.flt(x, zero), b.fsub(b.immFloat(Math.PI), acuteAngle), acuteAngle);
  return b.bcsel(b.flt(y, zero), b.fneg(absAngle), absAngle);
}

export function sinh(b: Builder, x: Def): Def {
  return b.fmulImm(b.fsub(exp(b, x), exp(b, b.fneg(x))), 0.5);
}

export function cosh(b: Builder, x: Def): Def {
  return b.fmulImm(b.fadd(exp(b, x), exp(b, b.fneg(x))), 0.5);
}

/** Clamps `x` to 10: above that the result rounds to 1, and the exponential would eventually overflow. */
export function tanh(b: Builder, x: Def): Def {
  const exp2x = exp(b, b.fmulImm(b.fmin(x, b.immFloat(10)), 2));
  return b.fdiv(b.faddImm(exp2x, -1), b.faddImm(exp2x, 1));
}

export function asinh(b: Builder, x: Def): Def {
  return b.fmul(b.fsign(x), log(b, b.fadd(b.fabs(x), b.fsqrt(b.faddImm(b.fmul(x, x), 1)))));
}

export function acosh(b: Builder, x: Def): Def {
  return log(b, b.fadd(x, b.fsqrt(b.faddImm(b.fmul(x, x), -1))));
}

export function atanh(b: Builder, x: Def): Def {
  return b.fmulImm(log(b, b.fdiv(b.faddImm(x, 1), b.fsub(b.immFloat(1), x))), 0.5);
}

function emitPositiveAcos(b: Builder, magnitude: Def): Def {
  return b.fmul(b.fsqrt(b.fsub(b.immFloat(1), magnitude)), emitPolynomial(b, magnitude, ARC_COSINE));
}

/** Emits atan2(y, x) for x, y >= 0. Equal operands, even infinite ones, give pi/4; (0, 0) gives 0. */
function emitPositiveAtan2(b: Builder, y: Def, x: Def): Def {
  const quotient = b.fdiv(b.fmin(y, x), b.fmax(y, x));
  const ratio = x.kind === "const" ? quotient : b.bcsel(b.feq(y, x), b.fsign(y), quotient);
  const angle = b.fmul(ratio, emitPolynomial(b, b.fmul(ratio, ratio), ARC_TANGENT));
  return b.bcsel(b.flt(x, y), b.fsub(b.immFloat(HALF_PI), angle), angle);
}

/** Evaluates a polynomial by Horner's rule. `coefficients` are in order of increasing degree. */
function emitPolynomial(b: Builder, x: Def, coefficients: readonly number[]): Def {
  let sum: Def = b.immFloat(coefficients[coefficients.length - 1]);
  for (let power = coefficients.length - 2; power >= 0; power--) sum = b.faddImm(b.fmul(sum, x), coefficients[power]);
  return sum;
}
