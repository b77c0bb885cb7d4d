/** Tries a rule on edge values, at every bit size at which its pattern can be built and the engine applies it. */

import { runPass } from "../../compiler/driver/step.ts";
import { type Builder, buildShader } from "../../compiler/ir/builder.ts";
import { IrError } from "../../compiler/ir/errors.ts";
import { evaluateAlu } from "../../compiler/ir/evaluate.ts";
import type { Def, Instr } from "../../compiler/ir/instr.ts";
import { type Bits, decodeFloat, encode, encodeFloat, encodeInt } from "../../compiler/ir/numbers.ts";
import { type AluOp, ops } from "../../compiler/ir/ops/index.ts";
import { printShader } from "../../compiler/ir/print.ts";
import { countAluSrcComponents, getAluBitSize } from "../../compiler/ir/query.ts";
import type { BitSize, NumberKind } from "../../compiler/ir/types.ts";
import { validateShader } from "../../compiler/ir/validate.ts";
import { algebraicRules } from "../../compiler/passes/opt-algebraic.ts";
import { rulePass } from "../../compiler/passes/rule-pass.ts";
import { lateRules } from "../../compiler/passes/rules/late.ts";
import { loweringRules } from "../../compiler/passes/rules/lowering.ts";
import { compileRule } from "../../compiler/rules/engine.ts";
import type { PatternNode, Rule } from "../../compiler/rules/pattern.ts";
import { Choices } from "./choices.ts";

export interface RuleCase {
  readonly name: string;
  readonly rule: Rule;
  /** A float result need only be close, and only for ordinary operands. */
  readonly isApproximate: boolean;
}

/** A lowering defines a GPU's float op, so its result is only required to be close. */
export const ruleCases: readonly RuleCase[] = [algebraicRules, lateRules, loweringRules].flatMap((rules) =>
  Object.entries<Rule>(rules).map(([name, rule]) => {
    const { isInexact, root } = compileRule(name, rule).search;
    const isFloatLowering = rules === loweringRules && root.op?.inputs[0].kind === "float";
    return { name, rule, isApproximate: isInexact || isFloatLowering };
  }),
);

const SIZES: readonly BitSize[] = [32, 64, 16, 8, 1];
const ORDINARY = [1, 2, 0.5, -1, 0, 4, -2, 0.25, -0.5, 1.5, 0.75, -2.5];
const FLOAT_EDGES = [...ORDINARY, -0, Infinity, -Infinity, Number.NaN, 1 / 3, 65504, -3e38, 1e-3, 2 ** 24 - 1, 2 ** 31];
const SMALL_INTEGERS = [0, 1, -1, 2, -2, 3, 4, -4, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 255, 0xffff, 0x12345678];
/** Ops that give range analysis known facts, for a variable with a condition. */
const RANGE_OPS = [
  ops.fabs,
  ops.fsat,
  ops.ffloor,
  ops.fsign,
  ops.ffract,
  ops.fexp2,
  ops.fneg,
  ops.fmul,
  ops.fmax,
  ops.fmin,
  ops.fadd,
];
const INPUTS_PER_INSTANCE = 24;

/** Returns the bit sizes at which the rule fired, and throws at the first wrong result. */
export function tryRule(test: RuleCase, tapes: readonly (readonly number[])[]): Set<number> {
  const pass = rulePass({ name: "rule", summary: "", rules: { [test.name]: test.rule } });
  const sizes = new Set<number>();
  for (const [index, tape] of tapes.entries()) {
    const c = new Choices(tape);
    const instance = instantiate(test, SIZES[index % SIZES.length], c);
    if (instance === null) continue;
    const { shader, root, result, inputs } = instance;
    const samples = Array.from({ length: INPUTS_PER_INSTANCE }, () => {
      const values = new Map<Instr, Bits[]>();
      for (const [input, kind] of inputs) values.set(input, pickEdgeValues(c, kind, input, test.isApproximate));
      const known = new Map(values);
      const expected = evaluate(root, known);
      const isValid = isInDomain(root, known) && (!test.isApproximate || [...known].every(isFiniteValue));
      return { values, expected, isValid };
    });
    const before = shader.entry.instrs.length < 40 ? printShader(shader) : "";
    const size = root.kind === "alu" ? getAluBitSize(root) : root.bitSize;
    if (!runPass(pass, shader)) continue;
    validateShader(shader);
    sizes.add(size);

    const isFloat = inputs.size === 0 || isFloatValue(root, inputs);
    for (const { values, expected } of samples.filter(({ isValid }) => isValid)) {
      const actual = evaluate(result.srcs[0].def, new Map(values));
      if (expected.every((bits, i) => isEqual(bits, actual[i], root.bitSize, isFloat, test.isApproximate))) continue;
      const formatHex = (list: readonly Bits[]): string => list.map((bits) => `0x${bits.toString(16)}`).join(" ");
      const operands = [...values.values()].map(formatHex).join(", ");
      throw new Error(
        `${test.name} at ${size} bits turns ${formatHex(expected)} into ${formatHex(actual)} for ${operands} in\n${before}`,
      );
    }
  }
  return sizes;
}

/** Returns null if the pattern cannot be built at the chosen bit sizes. */
function instantiate({ name, rule, isApproximate }: RuleCase, bitSize: BitSize, c: Choices) {
  const inputs = new Map<Def, NumberKind>();
  const bound: Def[] = [];

  function buildInput(b: Builder, kind: NumberKind, bits: BitSize, components: number): Def {
    const def = b.loadUniform(b.immInt(inputs.size), { bits, components });
    inputs.set(def, kind);
    return def;
  }

  function buildVariable(b: Builder, node: PatternNode, kind: NumberKind, bits: BitSize, components: number): Def {
    if (node.mustBeConstant)
      return b.immBits(pickEdgeValues(c, kind, { bitSize: bits, numComponents: components }, isApproximate), bits);
    let def = buildInput(b, kind, bits, components);
    for (let count = node.condition !== null && kind === "float" ? c.nextInt(4) : 0; count > 0; count--) {
      const op = c.pick(RANGE_OPS);
      const other = (): Def => (c.oneIn(2) ? def : b.immFloat(c.pick(ORDINARY), bits as 32));
      def = op.inputs.length === 1 ? b.alu(op, def) : b.alu(op, def, other());
    }
    return def;
  }

  function build(b: Builder, node: PatternNode, kind: NumberKind, defaultSize: BitSize, components: number): Def {
    const bits = (node.bitSize || defaultSize) as BitSize;
    if (kind === "float" && bits < 16) throw new IrError(`Invalid float bitSize=${bits}`);
    if (node.kind === "constant") return b.immBits([encode(node.isFloat ? "float" : "int", node.value, bits)], bits);
    if (node.op === null) {
      bound[node.slot] ??= buildVariable(b, node, kind, bits, components);
      return bound[node.slot];
    }

    const op: AluOp = node.op;
    const opBitSize = op.output.bitSize === 0 ? bits : node === search ? bitSize : c.pick(SIZES);
    const sources = op.inputs.map((type, i) => {
      const passesKind = op === ops.bcsel && i > 0;
      const size =
        type.bitSize || ((node.children.find((child) => child.bitSize > 1)?.bitSize ?? opBitSize) as BitSize);
      return build(b, node.children[i], passesKind ? kind : type.kind, size, type.components || components);
    });
    return b.alu(op, ...sources);
  }

  const search = compileRule(name, rule).search.root;
  try {
    let root: Def | undefined;
    let result: Instr | undefined;
    const shader = buildShader("vertex", (b) => {
      const kind = search.op === ops.bcsel && bitSize >= 16 && c.oneIn(2) ? "float" : "int";
      root = build(b, search, kind, bitSize, 1);
      result = b.storeScratch(root, b.immInt(0));
      if (root.bitSize === 1 && root.numComponents === 1 && c.oneIn(2)) {
        b.pushIf(root);
        b.popIf();
      }
    });
    return { shader, root: root as Def, result: result as Instr, inputs };
  } catch (error) {
    if (error instanceof IrError) return null;
    throw error;
  }
}

function pickEdgeValues(
  c: Choices,
  kind: NumberKind,
  shape: { bitSize: number; numComponents: number },
  ordinary: boolean,
): Bits[] {
  const { bitSize, numComponents } = shape;
  const top = 1n << BigInt(bitSize - 1);
  const integers = ordinary
    ? SMALL_INTEGERS.slice(0, 9)
    : [...SMALL_INTEGERS, top, top - 1n, top + 1n, top >> 1n, (top >> 3n) | 5n];
  return Array.from({ length: numComponents }, () => {
    if (kind === "float") return encodeFloat(c.pick(ordinary ? ORDINARY : FLOAT_EDGES), bitSize);
    return kind === "bool" ? encode("bool", c.oneIn(2), bitSize) : encodeInt(c.pick(integers), bitSize);
  });
}

function evaluate(def: Def, known: Map<Instr, readonly Bits[]>): readonly Bits[] {
  if (def.kind === "const") return def.values;
  const value = known.get(def);
  if (value !== undefined || def.kind !== "alu") return value ?? [];
  const sources = def.srcs.map(({ def: source, swizzle }, i) => {
    const all = evaluate(source, known);
    return swizzle.slice(0, countAluSrcComponents(def, i)).map((component) => all[component]);
  });
  const result = evaluateAlu(def.op, getAluBitSize(def), sources);
  known.set(def, result);
  return result;
}

/** GLSL and NIR leave these ops undefined outside their domains. A 1-bit isign cannot represent +1. */
function isInDomain(root: Def, known: Map<Instr, readonly Bits[]>): boolean {
  if (root.kind !== "alu") return true;
  const operands = root.srcs.map(({ def }) => evaluate(def, known)[0]);
  const { name } = root.op;
  if (name === "fpow") return decodeFloat(operands[0], root.bitSize) > 0;
  if (name.startsWith("extract_")) return Number(operands[1]) * (name.endsWith("8") ? 8 : 16) < root.bitSize;
  if (/bitfield_(extract|insert)/.test(name)) return Number(operands.at(-1)) + Number(operands.at(-2)) <= 32;
  return name !== "isign" || root.bitSize > 1;
}

function isFiniteValue([def, values]: [Instr, readonly Bits[]]): boolean {
  if (def.kind !== "alu" || def.op.output.kind !== "float") return true;
  return values.every((bits) => Number.isFinite(decodeFloat(bits, def.bitSize)));
}

function isFloatValue(def: Def, inputs: ReadonlyMap<Def, NumberKind>): boolean {
  if (def.kind !== "alu") return inputs.get(def) === "float";
  return def.op === ops.bcsel
    ? def.srcs.slice(1).some((src) => isFloatValue(src.def, inputs))
    : def.op.output.kind === "float";
}

/** All NaNs compare equal. */
function isEqual(expected: Bits, actual: Bits, bitSize: number, isFloat: boolean, isApproximate: boolean): boolean {
  if (expected === actual) return true;
  if (!isFloat || bitSize < 16) return false;
  const [a, b] = [decodeFloat(expected, bitSize), decodeFloat(actual, bitSize)];
  if (Number.isNaN(a)) return Number.isNaN(b);
  return isApproximate && Math.abs(a - b) <= (bitSize === 16 ? 2 ** -6 : 2 ** -18) * Math.max(1, Math.abs(a));
}
