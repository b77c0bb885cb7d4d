/** One set of seeded inputs. Values are generated on demand, by name, so that two programs get the same values. */
import type { NumberKind } from "../../ir/types.ts";

/** A small seeded generator (an additive sequence through an integer hash). */
export class Random {
  private state: number;

  constructor(state: number) {
    this.state = state;
  }

  /** In [0, 1). */
  next(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  nextInt(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.nextInt(choices.length)];
  }
}

export function hashName(name: string): number {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return hash;
}

/** The constants that a program compares with, which make good inputs. */
export interface Dictionary {
  floats: number[];
  ints: number[];
}

/** The distribution of one trial's values. */
interface Distribution {
  /** The range of ordinary floats. */
  low: number;
  high: number;
  /** The exclusive upper bound of ordinary integers. */
  intLimit: number;
  /** The probabilities of edge values such as 0 and 1, and of extremes such as NaN and the largest integer. */
  edges: number;
  extremes: number;
  /** The probability of an integer with random bits, as packed fields need. */
  bits: number;
  /** Whether matrices are near the identity, so that transformed values keep their range. */
  nearIdentity: boolean;
}

const DISTRIBUTIONS: readonly Distribution[] = [
  { low: 0, high: 1, intLimit: 4, edges: 0, extremes: 0, bits: 0, nearIdentity: true },
  { low: -1, high: 1, intLimit: 8, edges: 0.1, extremes: 0, bits: 0.5, nearIdentity: false },
  { low: 0, high: 2, intLimit: 2, edges: 0.4, extremes: 0, bits: 0, nearIdentity: true },
  { low: -4, high: 4, intLimit: 40, edges: 0.1, extremes: 0.08, bits: 0.1, nearIdentity: false },
  { low: 0, high: 0.3, intLimit: 4, edges: 0.15, extremes: 0, bits: 1, nearIdentity: true },
  { low: -1, high: 1, intLimit: 4, edges: 0.85, extremes: 0.02, bits: 0, nearIdentity: false },
  { low: -10, high: 40, intLimit: 300, edges: 0.2, extremes: 0, bits: 0.05, nearIdentity: false },
  { low: 0, high: 1, intLimit: 16, edges: 0.2, extremes: 0.25, bits: 0.2, nearIdentity: true },
];

const FLOAT_EDGES = [0, 0, 0, -0, 1, 1, 1, -1, 0.5, 0.5, 2, 0.25, -0.5, 1.5, 3];
const FLOAT_EXTREMES = [Number.NaN, Number.NaN, Number.NaN, Infinity, -Infinity, 1e20, -1e20, 1e-20, 2 ** 24, -300];
const INT_EDGES = [0, 0, 1, 1, 2, 3, -1];
const INT_EXTREMES = [-1, -2, -7, 16, 31, 32, 33, 63, 255, 256, 65535, 2 ** 31 - 1, -(2 ** 31)];

export interface Input {
  /** A "choice" is a non-negative integer that selects a texture or a screen position. */
  readonly kind: NumberKind | "choice";
  readonly values: readonly number[];
}

export class Trial {
  private readonly dist: Distribution;
  readonly seed: number;
  private readonly dictionary: Dictionary;
  /** The inputs generated so far. */
  readonly inputs: Map<string, Input>;

  constructor(seed: number, dictionary: Dictionary, inputs = new Map<string, Input>()) {
    this.seed = seed;
    this.dictionary = dictionary;
    this.inputs = inputs;
    this.dist = DISTRIBUTIONS[seed % DISTRIBUTIONS.length];
  }

  /** Returns input `name`, generating it on first use. `rows` is nonzero for a matrix. */
  getValues(name: string, kind: Input["kind"], count: number, rows = 0): readonly number[] {
    const cached = this.inputs.get(name);
    if (cached !== undefined && cached.values.length >= count) return cached.values;
    const random = new Random(Math.imul(this.seed + 1, 0x632be5ab) ^ hashName(name));
    const values: number[] = [];
    for (let i = 0; i < count; i++) values.push(this.generateValue(kind, random, this.dist));
    if (rows > 0 && this.dist.nearIdentity) {
      for (let i = 0; i < count; i++) values[i] = Math.fround(values[i] / 4 + (i % (rows + 1) === 0 ? 0.75 : 0));
    }
    this.inputs.set(name, { kind, values });
    return values;
  }

  /** Returns a copy with each value replaced by the result of `change`. */
  map(change: (value: number, name: string, input: Input, index: number) => number): Trial {
    const inputs = new Map<string, Input>();
    for (const [name, input] of this.inputs) {
      inputs.set(name, { kind: input.kind, values: input.values.map((value, i) => change(value, name, input, i)) });
    }
    return new Trial(this.seed, this.dictionary, inputs);
  }

  /** Returns a copy in which each input is regenerated with the given `probability`. */
  mutate(random: Random, probability: number): Trial {
    const dist = random.pick(DISTRIBUTIONS);
    const mutated = new Set([...this.inputs.keys()].filter(() => random.next() < probability));
    return this.map((value, name, { kind }) => (mutated.has(name) ? this.generateValue(kind, random, dist) : value));
  }

  private generateValue(kind: Input["kind"], random: Random, dist: Distribution): number {
    if (kind === "bool") return random.nextInt(2);
    if (kind === "choice") return random.nextInt(2 ** 16);
    const sample = random.next();
    const constants = kind === "float" ? this.dictionary.floats : this.dictionary.ints;
    const usesDictionary = constants.length > 0 && random.next() < 0.4;
    if (kind === "float") {
      if (sample < dist.extremes) return random.pick(FLOAT_EXTREMES);
      if (sample < dist.extremes + dist.edges) return random.pick(usesDictionary ? constants : FLOAT_EDGES);
      return Math.fround(dist.low + random.next() * (dist.high - dist.low));
    }
    if (sample < dist.extremes) return random.pick(INT_EXTREMES);
    if (random.next() < dist.bits) return random.nextInt(2 ** 32) & random.pick([-1, -1, random.nextInt(2 ** 32)]);
    if (usesDictionary) return random.pick(constants) + random.pick([0, 0, 0, 1, -1]);
    return sample < dist.edges ? random.pick(INT_EDGES) : random.nextInt(dist.intLimit);
  }
}
