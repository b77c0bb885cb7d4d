/**
 * A necessary condition for a search pattern to match, derived once. Three filters use it: `meetsRequirement` before
 * the matcher binds variables, the engine's rule index, and the shape hashes with which the cache finds the shaders
 * that a new rule cannot change.
 */
import type { Def } from "../ir/instr.ts";
import { type AluOp, allOps } from "../ir/ops/index.ts";
import { hasOneUse } from "../ir/query.ts";
import type { Shader } from "../ir/shader.ts";
import { conditions } from "./conditions.ts";
import type { PatternNode } from "./pattern.ts";

/** The constraints that one node of a search pattern puts on a value. */
export interface Requirement {
  readonly op: AluOp | null;
  readonly sources: readonly Requirement[];
  readonly mustBeConstant: boolean;
  readonly mustNotBeConstant: boolean;
  /** A literal's bits at 32 bits, or null for any other node. */
  readonly bits: number | null;
  readonly mustHaveOneUse: boolean;
  /** The slot of a variable that the pattern names more than once, or -1. */
  readonly repeatedSlot: number;
}

export function deriveRequirement(node: PatternNode, root = node): Requirement {
  return {
    op: node.op,
    sources: node.children.map((child) => deriveRequirement(child, root)),
    mustBeConstant: node.mustBeConstant && node.op === null,
    mustNotBeConstant: node.condition === conditions.is_not_const,
    bits: node.kind === "constant" ? Number(node.encode(32)) : null,
    mustHaveOneUse: node.condition === hasOneUse,
    repeatedSlot: node.kind === "variable" && countOccurrences(node.slot, root) > 1 ? node.slot : -1,
  };
}

function countOccurrences(slot: number, node: PatternNode): number {
  const selfCount = Number(node.kind === "variable" && node.slot === slot);
  return node.children.reduce((count, child) => count + countOccurrences(slot, child), selfCount);
}

/** Whether the ops and constants under `def` meet `requirement`. Binds no variables, so needs no backtracking. */
export function meetsRequirement(requirement: Requirement, def: Def): boolean {
  const { op, sources } = requirement;
  if (op === null) return def.kind === "const" || !requirement.mustBeConstant;
  if (def.op !== op || (requirement.mustHaveOneUse && !hasOneUse(def))) return false;
  const { srcs } = def;
  for (let i = 2; i < sources.length; i++) if (!meetsRequirement(sources[i], srcs[i].def)) return false;
  if (sources.length === 3 && !op.commutative) {
    if (!isRepeatConsistent(sources[0], sources[2], srcs[0].def, srcs[2].def)) return false;
    if (!isRepeatConsistent(sources[1], sources[2], srcs[1].def, srcs[2].def)) return false;
  }
  if (sources.length === 1) return meetsRequirement(sources[0], srcs[0].def);
  if (matchesPair(sources[0], sources[1], srcs[0].def, srcs[1].def)) return true;
  return op.commutative && matchesPair(sources[0], sources[1], srcs[1].def, srcs[0].def);
}

function matchesPair(first: Requirement, second: Requirement, a: Def, b: Def): boolean {
  return isRepeatConsistent(first, second, a, b) && meetsRequirement(first, a) && meetsRequirement(second, b);
}

/** False if `first` and `second` are the same variable, but `a` and `b` differ. */
function isRepeatConsistent(first: Requirement, second: Requirement, a: Def, b: Def): boolean {
  if (first.repeatedSlot < 0 || first.repeatedSlot !== second.repeatedSlot) return true;
  if (a.kind !== "const" || b.kind !== "const") return a === b;
  return a.numComponents > 1 || b.numComponents > 1 || a.values[0] === b.values[0];
}

type HashSet = Pick<ReadonlySet<number>, "has">;

const HASH_BITS = 20;
/** Source codes for shape hashes, numbered after the op indices. */
const NO_SOURCE = allOps.length;
const CONSTANT = NO_SOURCE + 1;
const NON32_CONSTANT = NO_SOURCE + 2;

/** Hashes the name of a pass or a switch. */
export function hashName(name: string): number {
  let hash = 0;
  for (let index = 0; index < name.length; index++) hash = mixHash(hash, name.charCodeAt(index));
  return hash >>> (32 - HASH_BITS);
}

/** Adds a hash for each ALU op in `shader`, and for each pair of an op and a source op or constant. */
export function collectShapeHashes(shader: Shader, hashes: Set<number>): void {
  for (const impl of shader.functions) {
    for (const block of impl.blocks) {
      for (let instr = block.first; instr !== null; instr = instr.next) {
        if (instr.kind !== "alu") continue;
        const op = instr.op.index;
        hashes.add(hashEdge(op, NO_SOURCE));
        for (const { def } of instr.srcs) {
          if (def.kind === "alu") hashes.add(hashEdge(op, def.op.index));
          if (def.kind !== "const") continue;
          hashes.add(hashEdge(op, CONSTANT));
          if (def.bitSize !== 32) hashes.add(hashEdge(op, NON32_CONSTANT));
          else for (const bits of def.values) hashes.add(hashConstant(op, Number(bits)));
        }
      }
    }
  }
}

/** Returns a predicate that is true if a shader's shape hashes rule out a match of every pattern in `searches`. */
export function createNoMatchPredicate(searches: readonly Requirement[]): (hashes: HashSet) => boolean {
  const requiredHashes = searches.map(listRequiredHashes);
  return (hashes) => !requiredHashes.some((allOf) => allOf.every((anyOf) => anyOf.some((hash) => hashes.has(hash))));
}

/** The shape hashes that a match requires: at least one hash from each inner list. */
function listRequiredHashes({ op, sources }: Requirement): number[][] {
  if (op === null) return [];
  const sourceHashes = sources.flatMap((source): number[][] => {
    if (source.op !== null) return [[hashEdge(op.index, source.op.index)], ...listRequiredHashes(source)];
    if (source.bits !== null) return [[hashConstant(op.index, source.bits), hashEdge(op.index, NON32_CONSTANT)]];
    return source.mustBeConstant ? [[hashEdge(op.index, CONSTANT)]] : [];
  });
  return [[hashEdge(op.index, NO_SOURCE)], ...sourceHashes];
}

function hashEdge(op: number, source: number): number {
  return mixHash(mixHash(1, op), source) >>> (32 - HASH_BITS);
}

/** -0 hashes like 0, because an inexact rule matches both. */
function hashConstant(op: number, bits: number): number {
  return mixHash(mixHash(2, op), bits === 0x80000000 ? 0 : bits) >>> (32 - HASH_BITS);
}

function mixHash(hash: number, value: number): number {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return Math.imul(product ^ (product >>> 15), 0x85ebca6b);
}
