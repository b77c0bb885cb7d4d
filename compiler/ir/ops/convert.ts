import { bitsToHalf, halfToBitsRtz } from "../numbers.ts";
import { type Compute, family, float, int, lanewise, operand, type UnaryRow, uint } from "./row.ts";

const FLOAT_SIZES = [16, 32, 64] as const;
const INTEGER_SIZES = [8, 16, 32, 64] as const;
const bool = operand("bool");

const identity: Compute = (_, a) => a;

/** NIR leaves out-of-range results undefined. This saturates and converts NaN to 0, as both GPU families do. */
function floatToInt(kind: "int" | "uint", size: 8 | 16 | 32 | 64): UnaryRow {
  const [low, limit] = kind === "int" ? [-(2 ** (size - 1)), 2 ** (size - 1)] : [0, 2 ** size];
  const highest = limit > 2 ** 53 ? BigInt(limit) - 1n : limit - 1;
  return lanewise(operand(kind, size), [float], (_, a) => (a >= limit ? highest : Math.max(low, Math.trunc(a) || 0)));
}

/** Keeps a sticky bit below a double's precision, so that a narrower float is not rounded twice. */
function bigIntToFloat(size: number, value: bigint): number {
  const magnitude = value < 0n ? -value : value;
  if (size === 64 || magnitude < 2n ** 53n) return Number(value);
  const sticky = (magnitude & 0x7ffn) === 0n ? 0n : 0x800n;
  return Math.sign(Number(value)) * Number((magnitude & ~0x7ffn) | sticky);
}

const intToFloat = (size: 16 | 32 | 64, source: typeof int): UnaryRow =>
  lanewise(operand("float", size), [source], identity, { wide: (_, a) => bigIntToFloat(size, a) });

export const conversionOps = {
  ...family("f2f", FLOAT_SIZES, (size) => lanewise(operand("float", size), [float], identity)),
  f2f16_rtne: lanewise(operand("float", 16), [float], identity),
  f2f16_rtz: lanewise(operand("float", 16), [float], (_, a) => bitsToHalf(halfToBitsRtz(a))),
  ...family("f2i", INTEGER_SIZES, (size) => floatToInt("int", size)),
  ...family("f2u", INTEGER_SIZES, (size) => floatToInt("uint", size)),
  ...family("i2f", FLOAT_SIZES, (size) => intToFloat(size, int)),
  ...family("u2f", FLOAT_SIZES, (size) => intToFloat(size, uint)),
  ...family("i2i", INTEGER_SIZES, (size) => lanewise(operand("int", size), [int], identity)),
  ...family("u2u", INTEGER_SIZES, (size) => lanewise(operand("uint", size), [uint], identity)),
  ...family("b2f", FLOAT_SIZES, (size) => lanewise(operand("float", size), [bool], identity)),
  ...family("b2i", INTEGER_SIZES, (size) => lanewise(operand("int", size), [bool], identity)),
  ...family("b2b", [1, 32], (size) => lanewise(operand("bool", size), [bool], identity)),
};
