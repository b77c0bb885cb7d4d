import { PressureTree } from "../../common/pressure-tree.ts";
import { type ScratchAccess, setUpScratch } from "../abi.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr, type Program } from "../ir/program.ts";
import { constant, NO_REG, type RegClass, type RegisterKind, UNDEF, type Value, v1 } from "../ir/value.ts";
import { LiveRanges, NONE } from "./ranges.ts";

/** Spilling a value with a live range of at most this length does not reduce pressure. */
const MAX_UNSPILLABLE_LENGTH = 3;
const MAX_BUFFER_OFFSET = 4095;

/**
 * Spills a value by storing it after each definition and reloading it before each use. SGPRs are spilled to VGPR lanes
 * and VGPRs to scratch memory. Constants are rematerialized.
 */
export class Spiller {
  /** The indices of the temporaries that spill code uses. */
  private readonly unspillable = new Set<number>();
  private scratch: ScratchAccess | null = null;
  private spillVgpr: Value | null = null;
  private nextLane = 0;
  private readonly program: Program;

  constructor(program: Program) {
    this.program = program;
  }

  /** Spills until the pressure of `kind` is at most `target` or no candidate is left. Returns whether it spilled. */
  spillToPressure(kind: RegisterKind, target: number): boolean {
    const spills = this.chooseSpills(kind, target);
    if (spills.length === 0) return false;
    const slots = new Map(spills.map((value) => [value, this.allocateSlot(value)]));
    for (const block of this.program.blocks) {
      const code: Instr[] = [];
      for (const instr of block.instrs) this.rewriteInstr(instr, slots, code);
      block.instrs = code;
    }
    this.program.hasUses = false;
    this.program.liveOut = null;
    return true;
  }

  /** Chooses values in decreasing order of live range length per access, with accesses weighted by loop depth. */
  private chooseSpills(kind: RegisterKind, target: number): Value[] {
    const ranges = new LiveRanges(this.program);
    const liveCounts = new Int32Array(ranges.positionCount + 1);
    const accessWeights = this.getAccessWeights();
    const candidates: { value: Value; benefit: number }[] = [];
    for (const value of this.program.values) {
      if (value.kind !== kind) continue;
      for (let range = ranges.first[value.index]; range !== NONE; range = ranges.next[range]) {
        liveCounts[ranges.start[range]] += value.size;
        liveCounts[ranges.end[range]] -= value.size;
      }
      const length = ranges.getLength(value.index);
      const isSpillable = length > MAX_UNSPILLABLE_LENGTH && value.reg === NO_REG && !this.unspillable.has(value.index);
      if (isSpillable) candidates.push({ value, benefit: length / accessWeights[value.index] });
    }
    for (let position = 1; position < liveCounts.length; position++) liveCounts[position] += liveCounts[position - 1];

    const pressure = new PressureTree(liveCounts);
    const spills: Value[] = [];
    for (const { value } of candidates.sort((a, b) => b.benefit - a.benefit)) {
      if (pressure.peak <= target) break;
      const valueRanges: number[] = [];
      for (let range = ranges.first[value.index]; range !== NONE; range = ranges.next[range]) valueRanges.push(range);
      if (!valueRanges.some((range) => pressure.exceeds(target, ranges.start[range], ranges.end[range]))) continue;
      spills.push(value);
      for (const range of valueRanges) pressure.subtract(value.size, ranges.start[range], ranges.end[range]);
    }
    return spills;
  }

  private getAccessWeights(): Float64Array {
    const accessWeights = new Float64Array(this.program.values.length);
    for (const block of this.program.blocks) {
      const weight = 4 ** Math.min(block.loopDepth, 4);
      for (const { defs, srcs } of block.instrs) {
        for (const value of [...defs, ...srcs]) if (value.index >= 0) accessWeights[value.index] += weight;
      }
    }
    return accessWeights;
  }

  private allocateSlot(value: Value): SpillSlot {
    const { program } = this;
    const source = value.def?.op === ops.p_copy ? value.def.srcs[0] : null;
    if (source?.kind === "constant") return { kind: "constant", storage: source, offset: 0 };
    if (value.kind === "vgpr") {
      this.scratch ??= this.initScratch();
      program.spilledVgprs += value.size;
      program.scratchBytes += 4 * value.size;
      return { kind: "scratch", storage: this.scratch.descriptor, offset: program.scratchBytes - 4 * value.size };
    }
    if (this.spillVgpr === null || this.nextLane + value.size > program.device.waveSize) {
      this.spillVgpr = program.variable(v1);
      this.unspillable.add(this.spillVgpr.index);
      this.nextLane = 0;
    }
    program.spilledSgprs += value.size;
    this.nextLane += value.size;
    return { kind: "lanes", storage: this.spillVgpr, offset: this.nextLane - value.size };
  }

  private initScratch(): ScratchAccess {
    const code: Instr[] = [];
    const scratch = setUpScratch(this.program, code);
    for (const instr of code) this.unspillable.add(instr.defs[0].index);
    this.program.blocks[0].instrs.splice(1, 0, ...code);
    return scratch;
  }

  private rewriteInstr(instr: Instr, slots: Map<Value, SpillSlot>, code: Instr[]): void {
    const { srcs, defs } = instr;
    const reloaded = new Map<Value, Value>();
    for (const [i, src] of srcs.entries()) {
      const slot = slots.get(src);
      if (slot === undefined) continue;
      const reload = (): Value => this.emitTransfer(slot, this.createTemp(src.regClass), true, instr.origin, code);
      srcs[i] = reloaded.getOrInsertComputed(src, reload);
    }
    const defSlot = defs.length === 1 ? slots.get(defs[0]) : undefined;
    if (defSlot !== undefined && (defSlot.kind === "constant" || instr.op === ops.p_undef)) return;
    code.push(instr);
    for (const [i, def] of defs.entries()) {
      const slot = slots.get(def);
      if (slot === undefined) continue;
      defs[i] = this.createTemp(def.regClass);
      defs[i].def = instr;
      this.emitTransfer(slot, defs[i], false, instr.origin, code);
    }
  }

  private createTemp(regClass: RegClass): Value {
    const temp = this.program.temp(regClass);
    this.unspillable.add(temp.index);
    return temp;
  }

  /** Appends to `code` the store of `value` to `slot`, or its reload if `isReload`, and returns `value`. */
  private emitTransfer(slot: SpillSlot, value: Value, isReload: boolean, origin: number, code: Instr[]): Value {
    const { program, scratch } = this;
    let instr: Instr;
    if (slot.kind === "constant") instr = program.instr(ops.p_copy, [value], [slot.storage], origin);
    else if (slot.kind === "lanes") {
      const [result, source] = isReload ? [value, slot.storage] : [slot.storage, value];
      instr = program.instr(isReload ? ops.p_reload : ops.p_spill, [result], [source], origin);
      instr.imm = slot.offset;
    } else if (value.size > 1) {
      // Scratch memory interleaves the lanes per dword, so each dword needs a separate access.
      const dwords = Array.from({ length: value.size }, (_, i) => {
        const dword = this.createTemp(v1);
        if (!isReload) code.push(Object.assign(program.instr(ops.p_extract, [dword], [value], origin), { imm: i }));
        return this.emitTransfer({ ...slot, offset: slot.offset + 4 * i }, dword, isReload, origin, code);
      });
      if (!isReload) return value;
      instr = program.instr(ops.p_vector, [value], dwords, origin);
    } else {
      // An offset too large for the immediate becomes an address operand, which the allocator copies to a VGPR.
      const address = slot.offset > MAX_BUFFER_OFFSET ? [constant(slot.offset)] : [];
      const srcs = [slot.storage, scratch?.waveOffset ?? UNDEF, ...address];
      instr = isReload
        ? program.instr(ops.buffer_load_dword, [value], srcs, origin)
        : program.instr(ops.buffer_store_dword, [], [...srcs, value], origin);
      instr.addressSize = address.length;
      instr.imm = address.length > 0 ? 0 : slot.offset;
      instr.flags = address.length > 0 ? Flag.offen : 0;
    }
    code.push(instr);
    return value;
  }
}

/** A constant to rematerialize, a VGPR and the first lane, or the scratch descriptor and a byte offset. */
interface SpillSlot {
  readonly kind: "constant" | "lanes" | "scratch";
  readonly storage: Value;
  readonly offset: number;
}
