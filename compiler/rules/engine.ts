/**
 * Applies a table of named rules to a function. Rules are indexed by root op and then by source class, so an
 * instruction is tested only against the few rules that could match it, regardless of the table's size.
 */

import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { propagateCopy } from "../ir/copy-propagation.ts";
import { removeIfUnused, replaceInstr } from "../ir/edit.ts";
import type { AluInstr, Instr } from "../ir/instr.ts";
import { allOps, findOp, ops } from "../ir/ops/index.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import type { Src } from "../ir/src.ts";
import { Matcher } from "./match.ts";
import type { CompiledPattern, Pattern, PatternNode, Rule, Rules } from "./pattern.ts";
import { compilePattern } from "./pattern.ts";
import type { Requirement } from "./prefilter.ts";
import { RewriteBudget } from "./rewrite-budget.ts";

export interface CompiledRule {
  readonly name: string;
  readonly search: CompiledPattern;
  readonly replace: PatternNode;
}

/** Throws an error that names the rule if it is malformed. */
export function compileRule(name: string, rule: Rule): CompiledRule {
  try {
    if (!Array.isArray(rule) || rule.length !== 2) throw new Error("Expected [search, replacement]");
    const search = compilePattern(rule[0]);
    return { name, search, replace: compilePattern(rule[1], search).root };
  } catch (error) {
    throw new Error(`Rule ${name}: ${(error as Error).message}`, { cause: error });
  }
}

/** A source's kind is its ALU op index or one of the values below. Each common 32-bit constant has its own kind. */
const COMMON_CONSTANTS = [0, 0x3f800000, 0xbf800000, 1, 0xffffffff];
const FIRST_CONSTANT = allOps.length;
const UNCOMMON_CONSTANT = FIRST_CONSTANT + COMMON_CONSTANTS.length;
const OTHER_SIZE_CONSTANT = UNCOMMON_CONSTANT + 1;
const OTHER = OTHER_SIZE_CONSTANT + 1;
/** Each kind has two classes: single-use values and multi-use values. */
const CLASS_COUNT = 2 * (OTHER + 1);
const ALL_KINDS = Array.from({ length: OTHER + 1 }, (_, kind) => kind);
const FILTERED_SOURCES = 3;
const GROUP_SIZE = 30;

function getSourceClass(src: Src): number {
  return 2 * getSourceKind(src) + (src.nextUse === null && src.prevUse === null ? 0 : 1);
}

function getSourceKind({ def, swizzle }: Src): number {
  if (def.kind === "alu") return def.op.index;
  if (def.kind !== "const") return OTHER;
  return def.bitSize === 32 ? getConstantKind(def.values[swizzle[0]] as number) : OTHER_SIZE_CONSTANT;
}

/** -0 has the same kind as 0, because an inexact rule matches both. */
function getConstantKind(bits: number): number {
  for (let i = 0; i < COMMON_CONSTANTS.length; i++) if (COMMON_CONSTANTS[i] === bits) return FIRST_CONSTANT + i;
  return bits === 0x80000000 ? FIRST_CONSTANT : UNCOMMON_CONSTANT;
}

function isConstantKind(kind: number): boolean {
  return kind >= FIRST_CONSTANT && kind < OTHER;
}

function listMatchingKinds({ op, bits, mustBeConstant, mustNotBeConstant }: Requirement): number[] {
  if (op !== null) return [op.index];
  if (bits !== null) return [getConstantKind(bits), OTHER_SIZE_CONSTANT];
  if (!mustBeConstant && !mustNotBeConstant) return ALL_KINDS;
  return ALL_KINDS.filter((kind) => isConstantKind(kind) === mustBeConstant);
}

/** Rules with the same root op, and a bit mask of the candidate rules for each source and value class. */
class RuleGroup {
  private readonly masks = new Int32Array(FILTERED_SOURCES * CLASS_COUNT);
  readonly rules: readonly CompiledRule[];

  constructor(rules: readonly CompiledRule[]) {
    this.rules = rules;
    for (const [bit, { search }] of rules.entries()) {
      for (const [source, requirement] of search.requirement.sources.slice(0, FILTERED_SOURCES).entries()) {
        // A repeated variable has a second use, unless it matches two equal constants.
        const isRepeated = requirement.repeatedSlot >= 0;
        for (const kind of listMatchingKinds(requirement)) {
          const first = source * CLASS_COUNT + 2 * kind;
          if (!isRepeated || isConstantKind(kind)) this.masks[first] |= 1 << bit;
          if (!requirement.mustHaveOneUse) this.masks[first + 1] |= 1 << bit;
        }
      }
    }
  }

  getCandidateMask({ op, srcs }: AluInstr): number {
    const masks = this.masks;
    const first = getSourceClass(srcs[0]);
    if (srcs.length === 1) return masks[first];
    const second = getSourceClass(srcs[1]);
    let mask = masks[first] & masks[CLASS_COUNT + second];
    if (op.commutative) mask |= masks[second] & masks[CLASS_COUNT + first];
    return srcs.length === 2 ? mask : mask & masks[2 * CLASS_COUNT + getSourceClass(srcs[2])];
  }
}

/** Compiles the rules of each op on first use, to keep start-up short. */
export class RuleTable {
  private readonly groups = new Array<RuleGroup[] | null>(allOps.length).fill(null);
  private namesByOp: string[][] | null = null;
  private readonly rules: Rules;

  constructor(rules: Rules) {
    this.rules = rules;
  }

  getGroups(index: number): RuleGroup[] {
    return this.groups[index] ?? this.compileGroups(index);
  }

  private compileGroups(index: number): RuleGroup[] {
    this.namesByOp ??= this.indexByOp();
    const rules = this.namesByOp[index].map((name) => compileRule(name, this.rules[name]));
    const groups: RuleGroup[] = [];
    for (let i = 0; i < rules.length; i += GROUP_SIZE) groups.push(new RuleGroup(rules.slice(i, i + GROUP_SIZE)));
    this.groups[index] = groups;
    return groups;
  }

  private indexByOp(): string[][] {
    const names: string[][] = allOps.map(() => []);
    for (const [name, rule] of Object.entries(this.rules)) {
      const op = findOp(getRootName(rule[0])) ?? compileRule(name, rule).search.root.op;
      if (op) names[op.index].push(name);
    }
    return names;
  }
}

function getRootName(search: Pattern): string {
  return (Array.isArray(search) && /\w+/.exec(search[0])?.[0]) || "";
}

const MAX_IDS = 1 << 23;
const matcher = new Matcher();

/** The instructions that a rewrite emits are matched again immediately, within the limits of `RewriteBudget`. */
export function applyRules(impl: FunctionImpl, table: RuleTable, ctx: PassContext): boolean {
  let b: Builder | null = null;
  const budget = new RewriteBudget(impl.shader);
  for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
    const block = blocks[i];
    let chainEnd: Instr | null = null;
    budget.startChain();
    for (let instr = block.first; instr !== null;) {
      if (instr === chainEnd) budget.startChain();
      const rule = instr.kind === "alu" && !instr.removed && !budget.isExhausted ? findRule(table, instr, ctx) : null;
      if (rule === null || instr.kind !== "alu") {
        instr = instr.next;
        continue;
      }
      if (budget.isChainEmpty) chainEnd = instr.next;
      if (impl.shader.nextId > MAX_IDS) throw new Error(`the shader keeps growing, last by the rule ${rule.name}`);
      b ??= new Builder(impl);
      ctx.current = instr;
      budget.recordRewrite(rule.name);
      instr = applyRule(b, instr, rule);
    }
  }
  return b !== null;
}

function findRule(table: RuleTable, alu: AluInstr, ctx: PassContext): CompiledRule | null {
  const groups = table.getGroups(alu.op.index);
  for (let i = 0; i < groups.length && alu.firstUse !== null; i++) {
    for (let mask = groups[i].getCandidateMask(alu); mask !== 0; mask &= mask - 1) {
      const rule = groups[i].rules[31 - Math.clz32(mask & -mask)];
      if (matcher.match(rule.search, alu) && ctx.fire(rule.name, alu)) return rule;
    }
  }
  return null;
}

/** Returns the instruction at which matching resumes: the first new instruction, if any. */
function applyRule(b: Builder, alu: AluInstr, rule: CompiledRule): Instr | null {
  const { prev, block } = alu;
  const source = matcher.build(b.at(alu), rule.replace, alu.numComponents, alu.bitSize);
  const value = b.movAlu(source, alu.numComponents);
  replaceInstr(alu, value);
  const resumeInstr = prev === null ? block.first : prev.next;
  if (value !== source.def && value.kind === "alu" && value.op === ops.mov) propagateCopy(value);
  for (let i = 0, srcs = alu.srcs; i < srcs.length; i++) removeIfUnused(srcs[i].def);
  return resumeInstr;
}
