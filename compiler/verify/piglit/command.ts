/** Parses one line of a `[test]` section, and defines the errors that end a test. */
import { bitsToFloat, floatToBits } from "../../device/memory.ts";
import type { Session } from "./session.ts";

/** A result differs from the expected value. */
export class TestFailure extends Error {}

/** The test needs an unsupported feature. */
export class TestSkip extends Error {}

/** Handlers by command name, which may be several words. */
export type Commands = Readonly<Record<string, (session: Session, args: Arguments) => void>>;

/** Splits a command into words. Parentheses, commas and semicolons are only separators. */
export function splitWords(line: string): string[] {
  return line.replace(/#.*/, "").match(/[^\s(),;]+/g) ?? [];
}

/** A reader of the words after a command's name. As in piglit, extra words are ignored. */
export class Arguments {
  private readonly words: readonly string[];
  private position: number;

  constructor(words: readonly string[], position = 0) {
    this.words = words;
    this.position = position;
  }

  get remaining(): number {
    return this.words.length - this.position;
  }

  readWord(): string {
    if (this.remaining === 0) throw new TestFailure("too few arguments");
    return this.words[this.position++];
  }

  /** Consumes the next word if it equals `word`. */
  accept(word: string): boolean {
    if (this.words[this.position] !== word) return false;
    this.position++;
    return true;
  }

  /** Looks up the next word in `choices`. An unknown word skips the test. */
  readChoice<T>(choices: Readonly<Record<string, T>>): T {
    const word = this.readWord();
    if (!Object.hasOwn(choices, word)) throw new TestSkip(`${word} is not supported`);
    return choices[word];
  }

  /** Reads one of `names`. Any other word skips the test. */
  readOneOf<T extends string>(names: readonly T[]): T {
    return this.readChoice(Object.fromEntries(names.map((name) => [name, name])));
  }

  /** A decimal number, or a float's bits in hexadecimal. */
  readFloat(): number {
    const word = this.readWord();
    if (word.startsWith("0x")) return bitsToFloat(Number.parseInt(word, 16));
    if (/^[-+]?nan$/i.test(word)) return Number.NaN;
    return checkNumber(word, Number.parseFloat(word.replace(/inf$/i, "Infinity")));
  }

  readFloats(count: number): number[] {
    return Array.from({ length: count }, () => this.readFloat());
  }

  readInt(): number {
    const word = this.readWord();
    return checkNumber(word, Number.parseInt(word, /^[-+]?0x/i.test(word) ? 16 : 10));
  }

  /** The bits of a 64-bit integer. */
  readBigInt(): bigint {
    const word = this.readWord();
    if (!/^(-?\d+|0x[\da-f]+)$/i.test(word)) throw new TestFailure(`"${word}" is not a number`);
    return BigInt.asUintN(64, BigInt(word));
  }

  readInts(count: number): number[] {
    return Array.from({ length: count }, () => this.readInt());
  }

  /** The 32 bits of a float or an integer. */
  readBits(type: "float" | "int"): number {
    if (type === "float" && !this.words[this.position]?.startsWith("0x")) return floatToBits(this.readFloat());
    return this.readInt() >>> 0;
  }
}

function checkNumber(word: string, value: number): number {
  if (Number.isNaN(value)) throw new TestFailure(`"${word}" is not a number`);
  return value;
}
