/** Patterns in nir_opt_algebraic.py's notation, and their compiled form. */

import { createUnknownNameError } from "../driver/suggest.ts";
import { type Bits, encodeFloat, encodeInt } from "../ir/numbers.ts";
import { type AluOp, findOp, ops } from "../ir/ops/index.ts";
import { type Condition, conditions } from "./conditions.ts";
import { deriveRequirement, type Requirement } from "./prefilter.ts";

/**
 * An expression such as `["~fadd", "a", ["fmul(is_used_once)", "#b", 2]]`, a variable or a constant.
 *
 * - `~op` matches only if no matched instruction is exact, and `!op` in a replacement emits an exact instruction.
 * - `#b` matches only a constant. `a@32` or `op@32` matches only that bit size. `(name)` adds a condition.
 * - A conversion without a size, such as `b2f`, is the 32-bit one.
 * - A number has the type of its operand position. For an untyped operand, as in bcsel, write a float as `"1.0"`.
 */
export type Pattern = string | number | boolean | readonly [string, ...Pattern[]];

/** A search pattern and its replacement. */
export type Rule = readonly [search: Pattern, replace: Pattern];
export type Rules = Readonly<Record<string, Rule>>;

/** One class for all three kinds, so that the matcher stays monomorphic. */
export class PatternNode {
  op: AluOp | null = null;
  children: PatternNode[] = [];
  /** The index of a variable, or of a commutative expression among the commutative ones. Otherwise -1. */
  slot = -1;
  bitSize = 0;
  condition: Condition | null = null;
  mustBeConstant = false;
  makesExact = false;
  value = Number.NaN;
  isFloat = false;
  readonly kind: "expression" | "variable" | "constant";

  constructor(kind: "expression" | "variable" | "constant") {
    this.kind = kind;
  }

  /** A constant node's bits at one size. */
  encode(bitSize: number): Bits {
    return this.isFloat ? encodeFloat(this.value, bitSize) : encodeInt(this.value, bitSize);
  }
}

export interface CompiledPattern {
  readonly root: PatternNode;
  /** The requirement of the search pattern. */
  readonly requirement: Requirement;
  readonly variables: readonly string[];
  readonly isInexact: boolean;
  /** The number of commutative expressions. */
  readonly commutativeCount: number;
}

const MAX_COMMUTATIVE = 8;
const TOKEN = /^([~!#]*)([A-Za-z_]\w*)(?:@(\w+))?(?:\((\w+)\))?$/;

/** Compiles a search pattern or, if `search` is given, its replacement. */
export function compilePattern(pattern: Pattern, search?: CompiledPattern): CompiledPattern {
  const variables = [...(search?.variables ?? [])];
  let isInexact = false;
  let commutativeCount = 0;

  function compileNode(subpattern: Pattern, expectsFloat: boolean): PatternNode {
    const isExpression = Array.isArray(subpattern);
    const head: unknown = isExpression ? subpattern[0] : subpattern;
    if (!isExpression && (typeof head !== "string" || /^-?\.?\d/.test(head)))
      return compileConstant(head, expectsFloat);
    const token = typeof head === "string" ? TOKEN.exec(head) : null;
    if (token === null)
      throw new Error(`Expected an op or a variable such as "a", "#b" or "a@32", not ${JSON.stringify(head)}`);

    const [, prefixes, name, size, condition] = token;
    const node = new PatternNode(isExpression ? "expression" : "variable");
    node.bitSize = size === undefined ? 0 : parseBitSize(size);
    node.condition = condition === undefined ? null : getCondition(condition);
    node.mustBeConstant = prefixes.includes("#");
    node.makesExact = prefixes.includes("!");
    isInexact ||= prefixes.includes("~");
    if (!isExpression) {
      if (search !== undefined && !variables.includes(name))
        throw new Error(`The replacement uses "${name}", which the search does not bind`);
      node.slot = variables.includes(name) ? variables.indexOf(name) : variables.push(name) - 1;
      return node;
    }

    const op = resolveOp(name, subpattern.length - 1);
    node.op = op;
    if (op.commutative && commutativeCount < MAX_COMMUTATIVE) node.slot = commutativeCount++;
    const forwardsType = op === ops.bcsel || op === ops.mov || op.isVec;
    node.children = op.inputs.map(({ kind }, index) =>
      compileNode(subpattern[index + 1], kind === "float" || (forwardsType && kind !== "bool" && expectsFloat)),
    );
    return node;
  }

  const root = compileNode(pattern, search?.root.op?.output.kind === "float");
  if (search === undefined && root.kind !== "expression")
    throw new Error('Expected a search pattern to be an expression, such as ["fneg", "a"]');
  return { root, requirement: search?.requirement ?? deriveRequirement(root), variables, isInexact, commutativeCount };
}

function compileConstant(value: unknown, expectsFloat: boolean): PatternNode {
  const node = new PatternNode("constant");
  node.mustBeConstant = true;
  node.value = typeof value === "boolean" ? -Number(value) || 0 : Number(value);
  if (Number.isNaN(node.value) || typeof value === "object")
    throw new Error(`Expected a pattern, not ${JSON.stringify(value)}`);
  node.isFloat = expectsFloat || !Number.isInteger(node.value) || (typeof value === "string" && value.includes("."));
  if (typeof value === "boolean") node.bitSize = 1;
  return node;
}

function resolveOp(name: string, sourceCount: number): AluOp {
  const op = findOp(name) ?? (/^[bfiu]2[fiu]$/.test(name) ? findOp(`${name}32`) : undefined);
  if (op === undefined) throw createUnknownNameError("ALU op", name, Object.keys(ops));
  if (op.inputs.length === sourceCount) return op;
  throw new Error(`${name} takes ${op.inputs.length} sources, but the pattern has ${sourceCount}`);
}

function parseBitSize(size: string): number {
  if (size === "bool") return 1;
  if (["1", "8", "16", "32", "64"].includes(size)) return Number(size);
  throw new Error(`Expected @1, @8, @16, @32, @64 or @bool, not @${size}`);
}

function getCondition(name: string): Condition {
  if (!Object.hasOwn(conditions, name)) throw createUnknownNameError("condition", name, Object.keys(conditions));
  return conditions[name];
}
