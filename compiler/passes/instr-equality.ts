/** Hashing and equality of instructions, for value numbering. */
import { phiSource } from "../ir/edit.ts";
import type { AluInstr, Def, Instr, IntrinsicInstr, PhiInstr } from "../ir/instr.ts";
import type { Bits } from "../ir/numbers.ts";
import { canReorder, countAluSrcComponents, isDerivative } from "../ir/query.ts";
import type { Src } from "../ir/src.ts";

/** Whether `instr` can be replaced with an equal instruction that dominates it. */
export function canMerge(instr: Instr): instr is Def {
  if (instr.kind === "intrinsic") return instr.numComponents > 0 && (canReorder(instr) || isDerivative(instr.op));
  return instr.numComponents > 0 && instr.kind !== "undef";
}

function mixHash(hash: number, value: number): number {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/**
 * Sums the source hashes, so source order is irrelevant. This is a separate function because V8 optimizes the loop
 * while it runs on a phi with thousands of sources, and any code after the loop would then deoptimize on each call.
 */
function hashSources(srcs: readonly Src[]): number {
  let hash = 0;
  for (let i = 0; i < srcs.length; i++) hash = (hash + mixHash(srcs[i].def.id << 4, srcs[i].swizzle[0])) | 0;
  return hash;
}

/** The hash has 30 bits, so V8 stores it as a small integer. */
export function hashInstr(instr: Def): number {
  let hash = hashSources(instr.srcs);
  if (instr.kind === "alu") hash = mixHash(hash, instr.op.index);
  else if (instr.kind === "intrinsic") {
    const { base, location, component } = instr.attrs;
    hash = mixHash(mixHash(hash, instr.op.index), base * 128 + location + component);
  } else if (instr.kind === "deref") hash = mixHash(hash, instr.variable?.id ?? instr.field);
  else if (instr.kind === "phi") hash = mixHash(hash, instr.block.id);
  else if (instr.kind === "const") hash = hashValues(instr.values);
  return hash & 0x3fffffff;
}

function hashValues(values: readonly Bits[]): number {
  let hash = 0;
  for (let i = 0; i < values.length; i++) hash = mixHash(hash + 1, Number(values[i]) | 0);
  return hash;
}

export function instrsEqual(a: Def, b: Def): boolean {
  if (a.op !== b.op || a.numComponents !== b.numComponents || a.bitSize !== b.bitSize) return false;
  if (a.kind === "alu" && b.kind === "alu") return aluSourcesEqual(a, b);
  if (a.kind === "const" && b.kind === "const")
    return a.values[0] === b.values[0] && (a.numComponents === 1 || deepEqual(a.values, b.values));
  if (a.kind === "phi" && b.kind === "phi") return phisEqual(a, b);
  if (a.srcs.length !== b.srcs.length) return false;
  for (let i = 0; i < a.srcs.length; i++) {
    if (a.srcs[i].def !== b.srcs[i].def) return false;
  }
  if (a.kind === "deref" && b.kind === "deref") {
    const isSameTarget = a.variable === b.variable && a.field === b.field;
    return isSameTarget && a.type === b.type && a.mode === b.mode && deepEqual(a.attrs, b.attrs);
  }
  if (a.kind === "intrinsic" && b.kind === "intrinsic") return indicesEqual(a, b);
  return a.kind === "tex" && b.kind === "tex" && deepEqual(a.attrs, b.attrs);
}

function indicesEqual({ op, attrs: a }: IntrinsicInstr, { attrs: b }: IntrinsicInstr): boolean {
  if (a === b) return true;
  for (let i = 0, attrs = op.attrs; i < attrs.length; i++) {
    const name = attrs[i];
    if (a[name] !== b[name]) return false;
  }
  return a.unparsed === b.unparsed;
}

function aluSourcesEqual(a: AluInstr, b: AluInstr): boolean {
  let first = 0;
  if (a.op.commutative) {
    const width = countAluSrcComponents(a, 0);
    if (sourcesEqual(a.srcs[0], b.srcs[1], width) && sourcesEqual(a.srcs[1], b.srcs[0], width)) first = 2;
  }
  for (let i = first; i < a.srcs.length; i++) {
    if (!sourcesEqual(a.srcs[i], b.srcs[i], countAluSrcComponents(a, i))) return false;
  }
  return true;
}

function sourcesEqual(a: Src, b: Src, width: number): boolean {
  if (a.def !== b.def) return false;
  for (let i = 0; i < width; i++) {
    if (a.swizzle[i] !== b.swizzle[i]) return false;
  }
  return true;
}

function phisEqual(a: PhiInstr, b: PhiInstr): boolean {
  return a.block === b.block && a.srcs.every(({ def, pred }) => pred !== null && phiSource(b, pred)?.def === def);
}

/** Deep equality for arrays of primitives, and for same-shaped objects that hold primitives and such arrays. */
function deepEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => item === b[i]);
  for (const key in a) {
    if (!deepEqual((a as Record<string, unknown>)[key], (b as Record<string, unknown>)[key])) return false;
  }
  return true;
}
