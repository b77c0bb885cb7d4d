import { type Bits, encodeFloat, encodeInt } from "./numbers.ts";
import type { AluOpName } from "./ops/index.ts";

const FLOAT_IDENTITIES: Partial<Record<AluOpName, number>> = { fadd: 0, fmul: 1, fmin: Infinity, fmax: -Infinity };

/** The identity element of a subgroup reduction or scan. */
export function getReductionIdentity(op: AluOpName, bitSize: number): Bits {
  const float = FLOAT_IDENTITIES[op];
  if (float !== undefined) return encodeFloat(float, bitSize);
  const sign = 1n << BigInt(bitSize - 1);
  const integers: Partial<Record<AluOpName, bigint>> = { imul: 1n, iand: -1n, umin: -1n, imin: sign - 1n, imax: sign };
  return encodeInt(integers[op] ?? 0n, bitSize);
}
