/** The geometric functions, for floats of any size. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";

/** Emits a float constant with the bit size of `reference`. */
export function immFloatLike(b: Builder, reference: Def, value: number): Def {
  return b.immFloat(value, reference.bitSize as 16 | 32 | 64);
}

export function length(b: Builder, x: Def): Def {
  return x.numComponents === 1 ? b.fabs(x) : b.fsqrt(b.fdot(x, x));
}

export function distance(b: Builder, x: Def, y: Def): Def {
  return length(b, b.fsub(x, y));
}

export function normalize(b: Builder, x: Def): Def {
  return x.numComponents === 1 ? b.fsign(x) : b.fmul(x, b.frsq(b.fdot(x, x)));
}

export function smoothstep(b: Builder, low: Def, high: Def, x: Def): Def {
  const t = b.fsat(b.fdiv(b.fsub(x, low), b.fsub(high, low)));
  return b.fmul(t, b.fmul(t, b.fsub(immFloatLike(b, t, 3), b.fmulImm(t, 2))));
}

export function cross(b: Builder, x: Def, y: Def): Def {
  const rotate = (value: Def, amount: number): Def => b.swizzle(value, [amount, (amount + 1) % 3, (amount + 2) % 3]);
  return b.fsub(b.fmul(rotate(x, 1), rotate(y, 2)), b.fmul(rotate(x, 2), rotate(y, 1)));
}

export function faceForward(b: Builder, normal: Def, incident: Def, reference: Def): Def {
  return b.bcsel(b.flt(b.fdot(reference, incident), immFloatLike(b, normal, 0)), normal, b.fneg(normal));
}

export function reflect(b: Builder, incident: Def, normal: Def): Def {
  return b.fsub(incident, b.fmul(b.fmulImm(b.fdot(normal, incident), 2), normal));
}

export function refract(b: Builder, incident: Def, normal: Def, eta: Def): Def {
  const one = immFloatLike(b, normal, 1);
  const zero = immFloatLike(b, normal, 0);
  const cosine = b.fdot(normal, incident);
  const k = b.fsub(one, b.fmul(eta, b.fmul(eta, b.fsub(one, b.fmul(cosine, cosine)))));
  const refracted = b.fsub(b.fmul(eta, incident), b.fmul(b.fadd(b.fmul(eta, cosine), b.fsqrt(k)), normal));
  return b.bcsel(b.flt(k, zero), zero, refracted);
}
