import { type Bits, encodeFloat, encodeInt } from "../../ir/numbers.ts";
import { baseTypes, getChildType, isScalarOrVector, type Type } from "../../ir/types.ts";
import type { Constant } from "../../ir/variable.ts";
import type { Scanner } from "./scanner.ts";

const NUMBER = /true|false|-?(?:0x[\da-f]{1,16}|nan|inf|\d{1,400}(?:\.\d*)?(?:e[-+]?\d+)?)/iy;

/** Reads the text of one component. */
export function readNumber(line: Scanner): string {
  return line.expectMatch(NUMBER, "a number")[0].toLowerCase();
}

/** A hexadecimal literal is the raw bits. A decimal is a float if it has a point or an exponent, or if `isFloat`. */
export function encodeLiteral(line: Scanner, text: string, bitSize: number, isFloat = false): Bits {
  if (text === "true" || text === "false") return encodeInt(text === "true" ? -1 : 0, bitSize);
  const isNegative = text.startsWith("-");
  const digits = isNegative ? text.slice(1) : text;
  if (digits.startsWith("0x") || (!isFloat && /^\d+$/.test(digits))) {
    const magnitude = BigInt(digits);
    if (magnitude >> BigInt(bitSize) !== 0n) line.fail(`${text} does not fit in ${bitSize} bits`);
    return encodeInt(isNegative ? -magnitude : magnitude, bitSize);
  }
  if (bitSize < 16) line.fail(`invalid float bit size ${bitSize}: expected 16, 32 or 64`);
  const magnitude = digits === "inf" ? Infinity : Number(digits);
  return encodeFloat(isNegative ? -magnitude : magnitude, bitSize);
}

/** Reads an initializer. `type` determines its structure, so braces are ignored: Mesa prints them differently. */
export function parseInitializer(line: Scanner, type: Type): Constant {
  const isZero = line.accept("null");
  const skipPunctuation = (): unknown => line.match(/[{},\s]*/y);
  const readConstant = (type: Type): Constant => {
    if (!isScalarOrVector(type)) {
      const elements = Array.from({ length: type.length }, (_, index) => readConstant(getChildType(type, index)));
      return { values: [], elements };
    }
    const readComponent = (): Bits => {
      skipPunctuation();
      return encodeLiteral(line, isZero ? "0" : readNumber(line), type.bitSize, baseTypes[type.base].kind === "float");
    };
    return { values: Array.from({ length: type.components }, readComponent), elements: [] };
  };
  const constant = readConstant(type);
  skipPunctuation();
  return constant;
}
