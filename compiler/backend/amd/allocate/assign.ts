import type { PassContext } from "../../../driver/pass.ts";
import { createIntTables } from "../../common/int-table.ts";
import { RegisterFile } from "../../common/register-file.ts";
import { ops } from "../ir/ops.ts";
import { hasNoModifiers } from "../ir/program.ts";
import { FIRST_VGPR, NO_REG, REG_COUNT, type RegisterKind, type Value, VCC_REG } from "../ir/value.ts";
import type { Coalescer } from "./coalesce.ts";
import { NONE } from "./ranges.ts";

export type Limits = Readonly<Record<RegisterKind, number>>;
export type Order = "vectors first" | "longest first";

export interface Assignment {
  /** The register kind that was exhausted, if any. */
  readonly exhausted: RegisterKind | null;
  /** One more than the highest VGPR. */
  readonly vgprs: number;
  /** The register of each web. The next assignment overwrites the array. */
  readonly regs: Int32Array;
}

/**
 * Chooses a register for every web, most constrained first: precolored values, their copies, and masks that prefer VCC.
 * The rest take the lowest free register: vectors then scalars in code order, or by decreasing live range length.
 */
export function assignRegisters(webs: Coalescer, limits: Limits, order: Order, ctx: PassContext): Assignment {
  const { program } = webs;
  const assigner = new Assigner(webs, limits);
  const lm = program.device.laneMask;
  const scalars: Value[] = [];
  const vectors: Value[] = [];
  const vccSavings = new Map<Value, number>();
  for (const { instrs } of program.blocks) {
    for (let i = 0; i < instrs.length; i++) {
      const instr = instrs[i];
      const { op, defs, srcs } = instr;
      for (let d = 0; d < defs.length; d++) {
        const def = defs[d];
        if (def.index < 0) continue;
        if (def.reg !== NO_REG) assigner.assign(def.index, def.reg);
        else (isTuple(def) || webs.groups[webs.findWeb(def.index)] !== undefined ? vectors : scalars).push(def);
      }
      if (!op.isValu && op !== lm.cmp_lg) continue;
      const mask = op.format === "vopc" ? defs[0] : op.carry ? defs[1] : op === ops.v_cndmask_b32 ? srcs[2] : srcs[0];
      if (mask.regClass !== lm.regClass || mask.index < 0) continue;
      const isShorter = !op.isValu || (hasNoModifiers(instr) && srcs[1].kind === "vgpr");
      if (isShorter) vccSavings.set(mask, (vccSavings.get(mask) ?? 0) + 1);
    }
  }

  for (const { defs, srcs } of webs.abiCopies) assigner.coalesceAbiCopy(defs[0], srcs[0]);
  const densities = [...vccSavings].map(([mask, saved]) => [mask, saved / (assigner.getLiveLength(mask) + 8)] as const);
  for (const [mask] of densities.sort((a, b) => b[1] - a[1])) {
    if (ctx.fire("vcc", mask.def)) assigner.tryAssign(webs.findWeb(mask.index), VCC_REG);
  }
  for (const { copy } of webs.operandCopies) vectors.push(copy);
  const queue = vectors.concat(scalars);
  if (order === "longest first") queue.sort((a, b) => assigner.getLiveLength(b) - assigner.getLiveLength(a));
  const exhausted = queue.find((value) => !assigner.assignLowest(value))?.regClass.kind ?? null;
  return { exhausted, vgprs: assigner.highestReg + 1 - FIRST_VGPR, regs: assigner.regs };
}

const isTuple = ({ size, kind }: Value): boolean => size > 2 || (size === 2 && kind === "vgpr");

const tables = createIntTables("regs");

const registerFile = new RegisterFile(REG_COUNT);
/** The first live range of the web last assigned to each register, which rejects most candidates without a search. */
const lastRangeStart = new Int32Array(REG_COUNT);
const lastRangeEnd = new Int32Array(REG_COUNT);

class Assigner {
  readonly regs: Int32Array;
  highestReg = FIRST_VGPR;
  private readonly webs: Coalescer;
  private readonly limits: Limits;

  constructor(webs: Coalescer, limits: Limits) {
    this.webs = webs;
    this.limits = limits;
    this.regs = tables.regs.getFilled(webs.program.values.length, NO_REG);
    registerFile.clear();
    lastRangeEnd.fill(0);
  }

  getLiveLength(value: Value): number {
    return this.webs.ranges.getLength(this.webs.findWeb(value.index));
  }

  assign(web: number, reg: number): void {
    this.regs[web] = reg;
    const { start, end, next, first } = this.webs.ranges;
    const { size } = this.webs.program.values[web];
    this.highestReg = Math.max(this.highestReg, reg + size - 1);
    for (let range = first[web]; range !== NONE; range = next[range]) {
      for (let i = 0; i < size; i++) registerFile.occupy(reg + i, start[range], end[range] - 1);
    }
  }

  /** Tries to assign the unassigned operand of a copy the other operand's register, which eliminates the copy. */
  coalesceAbiCopy(result: Value, source: Value): void {
    if (source.index < 0 || source.kind !== result.kind) return;
    const from = this.webs.findWeb(source.index);
    const to = this.webs.findWeb(result.index);
    const [unassigned, reg] = this.regs[to] === NO_REG ? [to, this.regs[from]] : [from, this.regs[to]];
    if (reg !== NO_REG && reg % result.regClass.alignment === 0) this.tryAssign(unassigned, reg);
  }

  /** Assigns `reg` to `web`, and the adjacent registers to the rest of its group, if all are free. */
  tryAssign(web: number, reg: number): void {
    if (this.regs[web] !== NO_REG) return;
    const group = this.webs.groups[web];
    if (group === undefined) {
      if (this.isFree(web, reg)) this.assign(web, reg);
      return;
    }
    const base = reg - this.webs.columns[web];
    const isInFile = reg >= FIRST_VGPR ? base >= FIRST_VGPR : base >= 0 && base % group.alignment === 0;
    if (isInFile) this.tryAssignGroup(group.webs, base);
  }

  assignLowest(value: Value): boolean {
    const web = this.webs.findWeb(value.index);
    if (this.regs[web] !== NO_REG) return true;
    const group = this.webs.groups[web];
    const first = value.kind === "vgpr" ? FIRST_VGPR : 0;
    const end = value.kind === "vgpr" ? FIRST_VGPR + this.limits.vgpr : this.limits.sgpr;
    if (group !== undefined) {
      for (let base = first; base + group.webs.length <= end; base += group.alignment) {
        if (this.tryAssignGroup(group.webs, base)) return true;
      }
      return false;
    }
    const { size, alignment } = value.regClass;
    const { ranges } = this.webs;
    const rangeStart = ranges.start[ranges.first[web]];
    for (let reg = first; reg + size <= end; reg += alignment) {
      if ((lastRangeEnd[reg] > rangeStart && lastRangeStart[reg] <= rangeStart) || !this.isFree(web, reg)) continue;
      lastRangeStart[reg] = rangeStart;
      lastRangeEnd[reg] = ranges.end[ranges.first[web]];
      this.assign(web, reg);
      return true;
    }
    return false;
  }

  private isFree(web: number, reg: number): boolean {
    const { start, end, next, first } = this.webs.ranges;
    const { size } = this.webs.program.values[web];
    for (let range = first[web]; range !== NONE; range = next[range]) {
      for (let i = 0; i < size; i++) if (!registerFile.isFree(reg + i, start[range], end[range] - 1)) return false;
    }
    return true;
  }

  private tryAssignGroup(columns: number[], base: number): boolean {
    for (let i = 0; i < columns.length; i++)
      if (columns[i] !== NONE && !this.isFree(columns[i], base + i)) return false;
    for (let i = 0; i < columns.length; i++) if (columns[i] !== NONE) this.assign(columns[i], base + i);
    return true;
  }
}
