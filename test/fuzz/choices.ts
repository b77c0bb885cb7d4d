import * as fc from "fast-check";

/**
 * A generator's decisions, read from a list of numbers. Past its end, every decision is the first and simplest option,
 * so fast-check shrinks the program by shrinking the list.
 */
export class Choices {
  private position = 0;
  private readonly tape: readonly number[];

  constructor(tape: readonly number[]) {
    this.tape = tape;
  }

  get isExhausted(): boolean {
    return this.position >= this.tape.length;
  }

  nextInt(count: number): number {
    return (this.tape[this.position++] ?? 0) % count;
  }

  oneIn(count: number): boolean {
    return this.nextInt(count) === count - 1;
  }

  pick<T>(options: readonly T[]): T {
    return options[this.nextInt(options.length)];
  }

  run<T>(...options: (() => T)[]): T {
    return this.pick(options)();
  }
}

export const tapes = fc.noBias(fc.array(fc.nat(5039), { maxLength: 600, size: "max" }));

/** Fixed-length tapes, for tests that need no shrinking and should not exhaust a tape. */
export function createFullTapes(count: number, seed: number, length = 150): Promise<number[][]> {
  return fc.sample(fc.noBias(fc.array(fc.nat(5039), { minLength: length, maxLength: length })), {
    numRuns: count,
    seed,
  });
}
