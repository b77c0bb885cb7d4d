/** Matches a pattern at an instruction, and builds a replacement from the bound variables. */

import type { Builder } from "../ir/builder.ts";
import type { AluSource } from "../ir/builder-values.ts";
import { replaceInstr } from "../ir/edit.ts";
import { foldAlu, hasConstantSources } from "../ir/evaluate.ts";
import type { AluInstr, Def, Instr } from "../ir/instr.ts";
import { decodeFloat } from "../ir/numbers.ts";
import { composeSwizzles, IDENTITY, isIdentitySwizzle, SPLAT, type Swizzle } from "../ir/src.ts";
import type { BitSize } from "../ir/types.ts";
import { type CompiledPattern, compilePattern, type Pattern, type PatternNode } from "./pattern.ts";
import { meetsRequirement } from "./prefilter.ts";

export class Matcher {
  /** The value and swizzle bound to each variable by the last match. */
  readonly defs: Def[] = [];
  readonly swizzles: Swizzle[] = [];
  /** Whether any instruction of the last match is exact. */
  hasExact = false;
  private boundMask = 0;
  private swapMask = 0;
  private visitedCommutativeMask = 0;
  private isInexact = false;

  /** Tries both source orders of each commutative op. */
  match(pattern: CompiledPattern, instr: AluInstr): boolean {
    if (!meetsRequirement(pattern.requirement, instr)) return false;
    this.isInexact = pattern.isInexact;
    let visitedMask = 0;
    for (let swapMask = 0; swapMask < 1 << pattern.commutativeCount; swapMask++) {
      // Swapping the sources of an op that no attempt has reached cannot change the result.
      if ((swapMask & ~visitedMask) !== 0) continue;
      this.swapMask = swapMask;
      this.boundMask = 0;
      this.visitedCommutativeMask = 0;
      this.hasExact = false;
      if (this.matchExpression(pattern.root, instr, IDENTITY, instr.numComponents)) return true;
      visitedMask |= this.visitedCommutativeMask;
    }
    return false;
  }

  private matchExpression(node: PatternNode, def: Def, swizzle: Swizzle, width: number): boolean {
    if (def.kind !== "alu" || def.op !== node.op || !meetsConstraints(node, def, swizzle, width)) return false;
    if (def.exact && this.isInexact) return false;
    this.hasExact ||= def.exact;
    const { inputs, output } = def.op;
    if (output.components !== 0 && !isIdentity(swizzle, width, output.components)) return false;

    let swapBit = 0;
    if (node.slot >= 0) {
      this.visitedCommutativeMask |= 1 << node.slot;
      swapBit = (this.swapMask >> node.slot) & 1;
    }
    for (let i = 0; i < inputs.length; i++) {
      const src = def.srcs[i < 2 ? i ^ swapBit : i];
      const inputSize = inputs[i].components;
      const srcSwizzle = inputSize === 0 ? composeSwizzles(src.swizzle, swizzle, width) : src.swizzle;
      if (!this.matchValue(node.children[i], src.def, srcSwizzle, inputSize || width)) return false;
    }
    return true;
  }

  private matchValue(node: PatternNode, def: Def, swizzle: Swizzle, width: number): boolean {
    if (node.kind === "expression") return this.matchExpression(node, def, swizzle, width);
    if (node.kind === "constant") return this.matchConstant(node, def, swizzle, width);

    const slot = node.slot;
    if ((node.mustBeConstant && def.kind !== "const") || !meetsConstraints(node, def, swizzle, width)) return false;
    if ((this.boundMask & (1 << slot)) === 0) {
      this.boundMask |= 1 << slot;
      this.defs[slot] = def;
      this.swizzles[slot] = swizzle;
      return true;
    }
    return isSameSource(this.defs[slot], this.swizzles[slot], def, swizzle, width);
  }

  /** An inexact rule treats -0 as 0. */
  private matchConstant(node: PatternNode, def: Def, swizzle: Swizzle, width: number): boolean {
    if (def.kind !== "const" || (node.isFloat && def.bitSize < 16)) return false;
    if (node.bitSize !== 0 && node.bitSize !== def.bitSize) return false;
    const expected = node.encode(def.bitSize);
    const ignoresZeroSign = node.isFloat && node.value === 0 && this.isInexact;
    for (let i = 0; i < width; i++) {
      const bits = def.values[swizzle[i]];
      if (bits !== expected && !(ignoresZeroSign && decodeFloat(bits, def.bitSize) === 0)) return false;
    }
    return true;
  }

  /** Builds a replacement for the last match. Constant subexpressions are folded immediately. */
  build(b: Builder, node: PatternNode, width: number, resultBitSize: BitSize): AluSource {
    if (node.kind === "variable") return { def: this.defs[node.slot], swizzle: this.swizzles[node.slot] };
    const op = node.op;
    if (op === null) {
      const bits = (node.bitSize || resultBitSize) as BitSize;
      return { def: b.immBits([node.encode(bits)], bits), swizzle: SPLAT[0] };
    }

    const operandBitSize = (this.inferBitSize(node) || (op.output.bitSize === 0 ? resultBitSize : 32)) as BitSize;
    const sources = new Array<AluSource>(op.inputs.length);
    for (let i = 0; i < sources.length; i++) {
      const { components, bitSize } = op.inputs[i];
      sources[i] = this.build(b, node.children[i], components || width, bitSize || operandBitSize);
    }
    b.exact = this.hasExact || node.makesExact;
    const alu = b.rawAlu(op, sources, op.output.components || width, op.output.bitSize || operandBitSize);
    const swizzle = alu.numComponents === 1 ? SPLAT[0] : IDENTITY;
    if (!hasConstantSources(alu)) return { def: alu, swizzle };
    const folded = foldAlu(b, alu);
    replaceInstr(alu, folded);
    return { def: folded, swizzle };
  }

  /** The bit size of an expression's unsized operands, inferred from its children, or 0 if they do not determine it. */
  private inferBitSize({ op, children, bitSize }: PatternNode): number {
    if (op === null) return 0;
    for (let index = 0; index < children.length; index++) {
      if (op.inputs[index].bitSize !== 0) continue;
      const child = children[index];
      if (child.kind === "variable") return this.defs[child.slot].bitSize;
      const size = child.bitSize || child.op?.output.bitSize || this.inferBitSize(child);
      if (size) return size;
    }
    return op.output.bitSize === 0 ? bitSize : 0;
  }
}

function meetsConstraints(node: PatternNode, def: Def, swizzle: Swizzle, width: number): boolean {
  if (node.bitSize !== 0 && node.bitSize !== def.bitSize) return false;
  return node.condition === null || node.condition(def, swizzle, width);
}

/** Equal constants count as the same value, so that a rule can match before CSE has run. */
function isSameSource(a: Def, aSwizzle: Swizzle, b: Def, bSwizzle: Swizzle, width: number): boolean {
  const areConstants = a.kind === "const" && b.kind === "const" && a.bitSize === b.bitSize;
  if (a !== b && !areConstants) return false;
  for (let i = 0; i < width; i++) {
    if (areConstants ? a.values[aSwizzle[i]] !== b.values[bSwizzle[i]] : aSwizzle[i] !== bSwizzle[i]) return false;
  }
  return true;
}

function isIdentity(swizzle: Swizzle, width: number, componentCount: number): boolean {
  return componentCount === 1 || (width === componentCount && isIdentitySwizzle(swizzle, width));
}

/** The source bound to each variable of a pattern. */
export type Bindings = Record<string, AluSource>;

/** Compiles `pattern` into a function that returns the variable bindings for a matching instruction, or null. */
export function patternMatcher(pattern: Pattern): (instr: Instr) => Bindings | null {
  const compiled = compilePattern(pattern);
  const matcher = new Matcher();
  return (instr) => {
    if (instr.kind !== "alu" || !matcher.match(compiled, instr)) return null;
    const { defs, swizzles } = matcher;
    return Object.fromEntries(compiled.variables.map((name, i) => [name, { def: defs[i], swizzle: swizzles[i] }]));
  };
}
