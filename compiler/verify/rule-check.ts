/**
 * Tests one algebraic rule in isolation. The search pattern is built as IR, the rule engine builds the replacement, and
 * both are evaluated on edge values. An inexact rule (`~`) is tested on ordinary values, to about three digits.
 */
import { Builder } from "../ir/builder.ts";
import type { AluSource } from "../ir/builder-values.ts";
import { assertDefined, IrError } from "../ir/errors.ts";
import { evaluateAlu } from "../ir/evaluate.ts";
import type { Def } from "../ir/instr.ts";
import { type Bits, decodeFloat, decodeInt, encodeFloat, encodeInt } from "../ir/numbers.ts";
import { countAluSrcComponents, getAluBitSize } from "../ir/query.ts";
import { Shader } from "../ir/shader.ts";
import { IDENTITY } from "../ir/src.ts";
import type { BitSize } from "../ir/types.ts";
import { type CompiledRule, compileRule } from "../rules/engine.ts";
import { Matcher } from "../rules/match.ts";
import type { PatternNode, Rule } from "../rules/pattern.ts";

/** Values on which a rule's two sides differ. */
export interface RuleProblem {
  readonly rule: string;
  readonly message: string;
}

type ValueSource = (slot: number, isFloat: boolean, bitSize: BitSize) => Bits;

const BIT_SIZES: readonly BitSize[] = [32, 1, 64, 16, 8];
const ORDINARY_FLOATS = [1, 2, -1, 0.5, 0, -2.75, 3, 0.25, 7.125, -0.375];
const EDGE_FLOATS = [-0, Number.NaN, Infinity, -Infinity, 1 / 3, 3e38, 2 ** 24 + 2, 1e-30];
const MAX_TRIALS = 1500;
const TOLERANCE = 1e-3;

/** Returns the first values found on which `rule` changes a result, at any bit size that it matches. */
export function checkRule(name: string, rule: Rule): RuleProblem | undefined {
  const compiled = compileRule(name, rule);
  for (const bitSize of BIT_SIZES) {
    const message = compiled.search.isInexact && bitSize === 16 ? undefined : checkBitSize(compiled, bitSize);
    if (message !== undefined) return { rule: name, message: `Rule ${name} ${message}` };
  }
  return undefined;
}

function checkBitSize(rule: CompiledRule, bitSize: BitSize): string | undefined {
  const { variables, isInexact } = rule.search;
  const floats = isInexact ? ORDINARY_FLOATS : [...ORDINARY_FLOATS, ...EDGE_FLOATS];
  const choiceCount = ORDINARY_FLOATS.length + EDGE_FLOATS.length;
  const combinationCount = choiceCount ** variables.length;
  for (let trialIndex = 0; trialIndex < Math.min(combinationCount, MAX_TRIALS); trialIndex++) {
    // A prime stride samples evenly when there are too many combinations to enumerate.
    const combinationIndex = combinationCount <= MAX_TRIALS ? trialIndex : (trialIndex * 1_000_003) % combinationCount;
    const trial = new RuleTrial(rule, bitSize, (slot, isFloat, size) => {
      const choice = Math.floor(combinationIndex / choiceCount ** slot) % choiceCount;
      return isFloat ? encodeFloat(floats[choice % floats.length], size) : getEdgeInteger(choice, size);
    });
    if (!trial.buildSearch()) return undefined;
    const message = trial.compare();
    if (message !== undefined) return message;
  }
  return undefined;
}

function getEdgeInteger(choice: number, bitSize: number): Bits {
  const msb = 1n << BigInt(bitSize - 1);
  const values = [1, 2, -1, 0, 3, 4, -2, 7, 8, -8, 31, 32, 255, 0x5a5a1234, bitSize - 1, msb, msb - 1n, msb + 1n];
  return encodeInt(values[choice], bitSize);
}

/** A test of one rule on one set of values. */
class RuleTrial {
  private readonly b = new Builder(new Shader("fragment").addFunction("main", { isEntry: true }));
  private readonly variables: Def[] = [];
  private readonly values = new Map<Def, Bits>();
  private readonly floatSlots = new Set<number>();
  private search: Def | undefined;
  private readonly rule: CompiledRule;
  private readonly bitSize: BitSize;
  private readonly getValue: ValueSource;

  constructor(rule: CompiledRule, bitSize: BitSize, getValue: ValueSource) {
    this.rule = rule;
    this.bitSize = bitSize;
    this.getValue = getValue;
    for (const root of [rule.search.root, rule.replace]) this.markFloatSlots(root, this.isFloatResult);
  }

  /** False if the pattern cannot occur at this bit size. */
  buildSearch(): boolean {
    try {
      this.search = this.build(this.rule.search.root, this.bitSize);
      this.b.mov(this.search);
      return true;
    } catch (error) {
      if (error instanceof IrError) return false;
      throw error;
    }
  }

  compare(): string | undefined {
    const { search, rule } = this;
    const matcher = new Matcher();
    if (search?.kind !== "alu" || !matcher.match(rule.search, search)) return undefined;
    const replacement = matcher.build(this.b, rule.replace, search.numComponents, search.bitSize);
    if (replacement.def.bitSize !== search.bitSize) {
      return `replaces a ${search.bitSize}-bit value with a ${replacement.def.bitSize}-bit value`;
    }
    const expected = this.evaluate({ def: search, swizzle: IDENTITY }, search.numComponents);
    const actual = this.evaluate(replacement, search.numComponents);
    const mismatch = expected.findIndex((bits, lane) => !this.isEqual(bits, actual[lane], search.bitSize));
    if (mismatch < 0) return undefined;

    const inputs = rule.search.variables.map((name, slot) => {
      const def = this.variables[slot];
      return `${name} = ${formatBits(assertDefined(this.values.get(def), "a value"), def.bitSize, this.floatSlots.has(slot))}`;
    });
    const before = formatBits(expected[mismatch], search.bitSize, this.isFloatResult);
    const after = formatBits(actual[mismatch], search.bitSize, this.isFloatResult);
    const size = this.bitSize === 32 || this.bitSize === 1 ? "" : ` at ${this.bitSize} bits`;
    return `is wrong${size} for ${inputs.join(", ") || "its constants"}: the search gives ${before}, the replacement ${after}`;
  }

  private get isFloatResult(): boolean {
    return yieldsFloat(this.rule.search.root) || yieldsFloat(this.rule.replace);
  }

  private markFloatSlots(node: PatternNode, isFloat: boolean): void {
    if (node.kind === "variable" && isFloat) this.floatSlots.add(node.slot);
    node.op?.inputs.forEach(({ kind }, index) => {
      this.markFloatSlots(node.children[index], kind === "float" || (forwardsType(node) && kind !== "bool" && isFloat));
    });
  }

  private build(node: PatternNode, defaultSize: BitSize): Def {
    const size = (node.bitSize || defaultSize) as BitSize;
    if (node.kind === "variable") return this.buildVariable(node, size);
    if (node.op === null) return node.isFloat ? this.buildFloat(node.value, size) : this.b.immInt(node.value, size);
    const opBitSize = (getFixedOperandSize(node) || (node.op.output.bitSize === 0 ? size : this.bitSize)) as BitSize;
    const sources = node.op.inputs.map((input, index) => this.build(node.children[index], input.bitSize || opBitSize));
    return this.b.alu(node.op, ...sources);
  }

  private buildFloat(value: number, size: BitSize): Def {
    if (size < 16) throw new IrError(`Invalid float bitSize=${size}: expected 16, 32 or 64`);
    return this.b.immBits([encodeFloat(value, size)], size);
  }

  /** Builds a constant, so that conditions can query its range, or an undef if a condition rejects the constant. */
  private buildVariable(node: PatternNode, size: BitSize): Def {
    if (this.variables[node.slot] !== undefined) return this.variables[node.slot];
    const isFloat = this.floatSlots.has(node.slot) && size >= 16;
    const bits = this.getValue(node.slot, isFloat, size);
    const constant = this.b.immBits([bits], size);
    const def =
      node.mustBeConstant || (node.condition?.(constant, IDENTITY, 1) ?? true) ? constant : this.b.undef(1, size);
    this.variables[node.slot] = def;
    this.values.set(def, bits);
    return def;
  }

  private evaluate({ def, swizzle }: AluSource, width: number): Bits[] {
    let lanes: readonly Bits[];
    if (def.kind === "alu") {
      const sources = def.srcs.map((src, index) => this.evaluate(src, countAluSrcComponents(def, index)));
      lanes = evaluateAlu(def.op, getAluBitSize(def), sources);
    } else {
      lanes = def.kind === "const" ? def.values : [assertDefined(this.values.get(def), "a value")];
    }
    return swizzle.slice(0, width).map((component) => lanes[component]);
  }

  private isEqual(expected: Bits, actual: Bits, size: number): boolean {
    if (expected === actual) return true;
    if (!this.isFloatResult || size < 16) return false;
    const [a, b] = [decodeFloat(expected, size), decodeFloat(actual, size)];
    if (!this.rule.search.isInexact) return Number.isNaN(a) && Number.isNaN(b);
    return !Number.isFinite(a) || Math.abs(a - b) <= TOLERANCE * Math.max(1, Math.abs(a));
  }
}

function forwardsType({ op }: PatternNode): boolean {
  return op !== null && (op.name === "bcsel" || op.name === "mov" || op.isVec);
}

function yieldsFloat(node: PatternNode): boolean {
  if (forwardsType(node)) return node.children.some(yieldsFloat);
  return node.op ? node.op.output.kind === "float" : node.kind === "constant" && node.isFloat;
}

/** The bit size that the pattern fixes for an expression's unsized operands, or 0. */
function getFixedOperandSize({ op, children }: PatternNode): number {
  const sizes = children.map((child, index) =>
    op?.inputs[index].bitSize ? 0 : child.bitSize || child.op?.output.bitSize || getFixedOperandSize(child),
  );
  return sizes.find(Boolean) ?? 0;
}

function formatBits(bits: Bits, bitSize: number, isFloat: boolean): string {
  if (bitSize === 1) return String(bits !== 0);
  if (!isFloat || bitSize < 16) return String(decodeInt(bits, bitSize));
  const value = decodeFloat(bits, bitSize);
  return Object.is(value, -0) ? "-0" : String(Number(value.toPrecision(bitSize === 64 ? 17 : 9)));
}
