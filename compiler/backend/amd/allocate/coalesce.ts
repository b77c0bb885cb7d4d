import type { PassContext } from "../../../driver/pass.ts";
import { createIntTables } from "../../common/int-table.ts";
import { ops } from "../ir/ops.ts";
import { hasNoModifiers, type Instr, type Program } from "../ir/program.ts";
import { NO_REG, UNDEF, type Value, v1 } from "../ir/value.ts";
import { LiveRanges, NONE } from "./ranges.ts";

const tables = createIntTables("columns", "parents");

/** Webs that need consecutive registers. A column without a web is NONE. */
export interface Group {
  webs: number[];
  readonly alignment: number;
}

/**
 * Decides which values share a register and which need adjacent registers, before assignment.
 *
 * A web is a set of values with disjoint live ranges, identified by the index of the member that holds all the ranges.
 * Vector operands are hard constraints and are handled first: a dword that cannot join its vector is copied. Then come
 * two hints: coalescing a copy, and tying a mad's addend to its result so that it can become a mac.
 */
export class Coalescer {
  readonly ranges: LiveRanges;
  /** By web: its group, if any, and its column there. */
  readonly groups: (Group | undefined)[];
  readonly columns: Int32Array;
  /** Copies to or from a precolored value, and the `p_vector`s that build pointers from arguments. */
  readonly abiCopies: Instr[] = [];
  /** The copies that vector operands need, in code order. Each shares the position of its user. */
  readonly operandCopies: Readonly<{ user: Instr; srcIndex: number; copy: Value }>[] = [];
  private readonly parents: Int32Array;
  readonly program: Program;
  private readonly maxGroupedLength: number;

  /** A web whose live length exceeds `maxGroupedLength` is copied instead of joining a group. */
  constructor(program: Program, maxGroupedLength: number, ctx: PassContext) {
    this.program = program;
    this.maxGroupedLength = maxGroupedLength;
    const vectors: Instr[] = [];
    const vectorPositions: number[] = [];
    const copies: Instr[] = [];
    const mads: Instr[] = [];
    let maxCopyCount = 0;
    let position = 0;
    for (const { instrs } of program.blocks) {
      for (let i = 0; i < instrs.length; i++, position += 2) {
        const instr = instrs[i];
        const { op } = instr;
        if (op === ops.v_mad_f32) mads.push(instr);
        else if (op === ops.p_copy) (isPrecoloredCopy(instr) ? this.abiCopies : copies).push(instr);
        else if (op === ops.p_vector && instr.defs[0].kind === "sgpr") this.abiCopies.push(instr);
        else if (op.access !== null) {
          vectors.push(instr);
          vectorPositions.push(position);
          maxCopyCount += instr.srcs.length;
        }
      }
    }

    const capacity = program.values.length + maxCopyCount;
    this.ranges = new LiveRanges(program, maxCopyCount);
    this.groups = new Array(capacity).fill(undefined);
    this.columns = tables.columns.getFilled(capacity, 0);
    this.parents = tables.parents.getFilled(capacity, NONE);
    for (const instr of vectors) this.groupResults(instr);
    for (let i = 0; i < vectors.length; i++) this.groupOperands(vectors[i], vectorPositions[i]);
    for (const copy of copies) {
      const [source] = copy.srcs;
      const isSameKind = source.index >= 0 && source.kind === copy.defs[0].kind;
      if (isSameKind && ctx.fire("coalesce", copy)) this.tryCoalesce(copy.defs[0], source);
    }
    for (let i = 0; i < mads.length; i++) {
      const mad = mads[i];
      const canBecomeMac = hasNoModifiers(mad) && mad.srcs[1].kind === "vgpr" && mad.srcs[2].kind === "vgpr";
      if (canBecomeMac && ctx.fire("accumulate", mad)) this.tryCoalesce(mad.defs[0], mad.srcs[2]);
    }
  }

  findWeb(index: number): number {
    const { parents } = this;
    let web = index;
    while (parents[web] !== NONE) web = parents[web];
    for (let member = index; member !== web;) {
      const parent = parents[member];
      parents[member] = web;
      member = parent;
    }
    return web;
  }

  /** Inserts `operandCopies`. No instruction is modified before this call. */
  insertCopies(): void {
    const { program, operandCopies } = this;
    let copyIndex = 0;
    for (const block of program.blocks) {
      if (copyIndex === operandCopies.length) return;
      const code: Instr[] = [];
      for (let i = 0, instrs = block.instrs; i < instrs.length; i++) {
        const instr = instrs[i];
        for (; copyIndex < operandCopies.length && operandCopies[copyIndex].user === instr; copyIndex++) {
          const { srcIndex, copy } = operandCopies[copyIndex];
          const source = instr.srcs[srcIndex];
          const srcs = source === UNDEF ? [] : [source];
          code.push(program.instr(source === UNDEF ? ops.p_undef : ops.p_copy, [copy], srcs, instr.origin));
          instr.srcs[srcIndex] = copy;
        }
        code.push(instr);
      }
      block.instrs = code;
    }
  }

  private groupResults({ op, defs }: Instr): void {
    if (defs.length < 2) return;
    const { size } = defs[0];
    const webs = new Array(defs.length * size).fill(NONE);
    const group = { webs, alignment: op.format === "smem" ? Math.min(webs.length, 4) : 1 };
    for (let i = 0; i < defs.length; i++) this.setColumn(defs[i].index, group, i * size);
  }

  private groupOperands(instr: Instr, position: number): void {
    const { op, srcs, defs } = instr;
    if (op.firstVectorSource < 0) return;
    const dataIndex = op.firstVectorSource + instr.addressSize;
    const returnsInPlace = op.access === "atomic" && defs.length > 0 && (op.format === "mubuf" || op.format === "mimg");
    this.groupVector(instr, op.firstVectorSource, dataIndex, position, false);
    this.groupVector(instr, dataIndex, srcs.length, position, returnsInPlace);
    if (!returnsInPlace) return;
    const { copy } = this.operandCopies[this.operandCopies.length - (srcs.length - dataIndex)];
    this.mergeWebs(this.findWeb(copy.index), this.findWeb(defs[0].index));
  }

  /** Groups the sources with indices in [`from`, `to`) into a vector. */
  private groupVector(instr: Instr, from: number, to: number, position: number, mustCopy: boolean): void {
    const { srcs } = instr;
    const width = to - from;
    if (width === 0 || (width === 1 && srcs[from].kind === "vgpr" && !mustCopy)) return;
    const sourceWebs: number[] = [];
    for (let s = from; s < to; s++) {
      const web = srcs[s].kind === "vgpr" && !mustCopy ? this.findWeb(srcs[s].index) : NONE;
      sourceWebs.push(web !== NONE && this.mayJoinVector(web) ? web : NONE);
    }

    let group: Group = { webs: sourceWebs.map(() => NONE), alignment: 1 };
    // The vector's first column in `group`, which may be merged into a wider group.
    let base = 0;
    for (let k = 0; k < width; k++) {
      if (sourceWebs[k] === NONE) continue;
      const web = this.findWeb(sourceWebs[k]);
      const webGroup = this.groups[web] ?? { webs: [web], alignment: 1 };
      const offset = (this.groups[web] === undefined ? 0 : this.columns[web]) - k;
      if (webGroup === group || !this.areColumnsFree(webGroup, offset, sourceWebs, position)) continue;
      if (!this.tryMergeGroups(webGroup, group, offset - base)) continue;
      group = webGroup;
      base = Math.max(base, offset);
    }

    for (let k = 0; k < width; k++) {
      const columnWeb = group.webs[base + k];
      if (sourceWebs[k] !== NONE && columnWeb === this.findWeb(sourceWebs[k])) continue;
      const copy = this.copyOperand(instr, from + k, position);
      if (columnWeb === NONE) this.setColumn(copy.index, group, base + k);
      else this.mergeWebs(columnWeb, copy.index);
    }
  }

  /** Whether the group's columns from `offset` on hold no web live at `position`, other than `sourceWebs`. */
  private areColumnsFree({ webs }: Group, offset: number, sourceWebs: number[], position: number): boolean {
    for (let k = Math.max(0, -offset); k < sourceWebs.length && offset + k < webs.length; k++) {
      const web = webs[offset + k];
      const isSource = sourceWebs[k] !== NONE && web === this.findWeb(sourceWebs[k]);
      if (web !== NONE && !isSource && this.ranges.isLiveAt(web, position)) return false;
    }
    return true;
  }

  private copyOperand(user: Instr, srcIndex: number, position: number): Value {
    const copy = this.program.temp(v1);
    this.operandCopies.push({ user, srcIndex, copy });
    this.ranges.prepend(copy.index, position, position + 1);
    return copy;
  }

  private mayJoinVector(web: number): boolean {
    return this.maxGroupedLength === Number.POSITIVE_INFINITY || this.ranges.getLength(web) <= this.maxGroupedLength;
  }

  /** Merges the webs of `a` and `b` if they do not interfere and their groups are compatible. */
  private tryCoalesce(a: Value, b: Value): void {
    const left = this.findWeb(a.index);
    const right = this.findWeb(b.index);
    if (left === right || a.regClass !== b.regClass || a.reg !== NO_REG || b.reg !== NO_REG) return;
    const leftGroup = this.groups[left];
    const rightGroup = this.groups[right];
    const isGrouping = leftGroup !== rightGroup && a.kind === "vgpr";
    if (isGrouping && !(this.mayJoinVector(left) && this.mayJoinVector(right))) return;
    if (leftGroup === undefined || rightGroup === undefined) {
      if (this.ranges.overlaps(left, right)) return;
      if (leftGroup === undefined) this.mergeWebs(right, left);
      else this.mergeWebs(left, right);
      return;
    }
    const offset = this.columns[left] - this.columns[right];
    if (isGrouping) this.tryMergeGroups(leftGroup, rightGroup, offset);
  }

  /** Merges `upper` into `lower` at column `offset`, which may be negative. Returns false if their webs interfere. */
  private tryMergeGroups(lower: Group, upper: Group, offset: number): boolean {
    // A group wider than both would be hard to allocate.
    const width = Math.max(lower.webs.length, offset + upper.webs.length) - Math.min(0, offset);
    if (width > Math.max(lower.webs.length, upper.webs.length, 4)) return false;
    for (let column = Math.max(0, -offset); column < upper.webs.length; column++) {
      const lowerWeb = offset + column < lower.webs.length ? lower.webs[offset + column] : NONE;
      const upperWeb = upper.webs[column];
      if (lowerWeb !== NONE && upperWeb !== NONE && this.ranges.overlaps(lowerWeb, upperWeb)) return false;
    }
    for (let column = offset; column < 0; column++) lower.webs.unshift(NONE);
    const start = Math.max(0, offset);
    while (lower.webs.length < start + upper.webs.length) lower.webs.push(NONE);
    for (let column = 0; column < lower.webs.length; column++) {
      const lowerWeb = lower.webs[column];
      const upperWeb = column >= start && column - start < upper.webs.length ? upper.webs[column - start] : NONE;
      if (lowerWeb !== NONE && upperWeb !== NONE) this.mergeWebs(lowerWeb, upperWeb);
      const web = lowerWeb === NONE ? upperWeb : lowerWeb;
      if (web !== NONE) this.setColumn(web, lower, column);
    }
    return true;
  }

  private setColumn(web: number, group: Group, column: number): void {
    group.webs[column] = web;
    this.groups[web] = group;
    this.columns[web] = column;
  }

  private mergeWebs(target: number, source: number): void {
    this.ranges.mergeRanges(target, source);
    this.parents[source] = target;
  }
}

function isPrecoloredCopy({ defs, srcs }: Instr): boolean {
  return defs[0].reg !== NO_REG || (srcs[0].index >= 0 && srcs[0].reg !== NO_REG);
}
