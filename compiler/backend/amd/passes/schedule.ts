import type { PassContext } from "../../../driver/pass.ts";
import { createIntTables } from "../../common/int-table.ts";
import { type Demand, measureDemand } from "../allocate/liveness.ts";
import { getMaxWaves, getRegisterBudget } from "../device.ts";
import { defineAmdPass } from "../ir/language.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr, isPure, type Program } from "../ir/program.ts";
import { isImmutable, NO_REG, type Value } from "../ir/value.ts";

/**
 * Hides latency by hoisting each load, with its address computation, until it reaches the previous load or the register
 * budget. The budget is the most registers that the shader can use without lowering its occupancy.
 */
export const amdSchedule = defineAmdPass({
  name: "amd_schedule",
  summary: "Moves loads up, as far as occupancy allows",
  parts: { scalar: "Scalar loads", vector: "Texture and buffer loads" },
  options: {
    /** The maximum number of instructions that a load moves past. */
    window: 96,
    /** The SGPR demand up to which loads are hoisted. */
    sgprs: 56,
  },
  requires: ["uses"],
  preserves: ["uses", "live_out"],
  run(program, ctx) {
    const scheduler = new Scheduler(program, measureDemand(program), ctx);
    let progress = false;
    let start = 0;
    for (const { instrs } of program.blocks) {
      for (let i = 1; i < instrs.length; i++) {
        if (isLoad(instrs[i]) && isPure(instrs[i])) progress = scheduler.hoistLoad(instrs, i, start) || progress;
      }
      start += instrs.length;
    }
    return progress;
  },
});

/** Vectors fragment the register file, so the allocator needs a few more registers than are live. */
const VGPR_MARGIN = 6;
const MAX_ADDRESS_INSTRS = 16;

const tables = createIntTables("neededBy", "isHoisted", "newVgprs", "newSgprs");

const isLoad = ({ op }: Instr): boolean => op.isVmem || op.format === "smem";

class Scheduler {
  private readonly vgprBudget: number;
  /** By value: the `loadId` of the last load whose hoisted instructions read the value. */
  private readonly neededBy: Int32Array;
  private loadId = 0;
  /** The increase in demand at each instruction that the load moves past. */
  private extraVgprs = 0;
  private extraSgprs = 0;
  /** By distance from the load: whether the instruction is hoisted too, and its new demand. */
  private readonly isHoisted: Int32Array;
  private readonly newVgprs: Int32Array;
  private readonly newSgprs: Int32Array;
  private readonly demand: Demand;
  private readonly ctx: PassContext<{ window: number; sgprs: number }>;

  constructor(program: Program, demand: Demand, ctx: PassContext<{ window: number; sgprs: number }>) {
    this.demand = demand;
    this.ctx = ctx;
    const { device } = program;
    const waves = Math.max(1, getMaxWaves(device, device.vgpr, demand.maxVgprs));
    this.vgprBudget = getRegisterBudget(device.vgpr, waves) - VGPR_MARGIN;
    this.neededBy = tables.neededBy.getFilled(program.values.length, 0);
    this.isHoisted = tables.isHoisted.getFilled(ctx.options.window + 1, 0);
    this.newVgprs = tables.newVgprs.getFilled(ctx.options.window + 1, 0);
    this.newSgprs = tables.newSgprs.getFilled(ctx.options.window + 1, 0);
  }

  /** Hoists the load `instrs[index]`. `start` is the index of the block's first instruction in `demand`. */
  hoistLoad(instrs: Instr[], index: number, start: number): boolean {
    const load = instrs[index];
    const isScalar = !load.op.isVmem;
    const { vgprs, sgprs } = this.demand;
    if (!load.srcs.every(isImmutable)) return false;
    this.loadId++;
    this.extraVgprs = this.extraSgprs = 0;
    this.markHoisted(load, true);

    let distance = 0;
    let addressInstrCount = 0;
    const maxDistance = Math.min(index, this.ctx.options.window);
    for (let step = 1; step <= maxDistance; step++) {
      const candidate = instrs[index - step];
      if (candidate.flags & Flag.blockStart || candidate.op === ops.p_start || (!isScalar && !isPure(candidate))) break;
      if (this.isNeeded(candidate)) {
        // Hoisting up to a load that the address depends on would only stall earlier.
        if (candidate.op.isVmem) return false;
        if (!canHoist(candidate, isScalar) || ++addressInstrCount > MAX_ADDRESS_INSTRS) break;
        this.isHoisted[step] = 1;
        this.markHoisted(candidate, false);
        continue;
      }
      if (isLoad(candidate) && candidate.op.isVmem !== isScalar) break;
      this.isHoisted[step] = 0;
      this.newVgprs[step] = vgprs[start + index - step] + this.extraVgprs;
      this.newSgprs[step] = sgprs[start + index - step] + this.extraSgprs;
      if (this.extraVgprs > 0 && this.newVgprs[step] > this.vgprBudget) break;
      if (this.extraSgprs > 0 && this.newSgprs[step] > this.ctx.options.sgprs) break;
      distance = step;
    }
    if (distance === 0 || !this.ctx.fire(isScalar ? "scalar" : "vector", load)) return false;
    this.moveInstrs(instrs, index, distance, start);
    return true;
  }

  private isNeeded({ defs }: Instr): boolean {
    for (let i = 0; i < defs.length; i++) {
      const { index } = defs[i];
      if (index >= 0 && this.neededBy[index] === this.loadId) return true;
    }
    return false;
  }

  /** Marks an instruction as hoisted, which extends its results' live ranges and shortens those of killed sources. */
  private markHoisted({ defs, srcs }: Instr, isRoot: boolean): void {
    for (let i = 0; i < defs.length; i++) if (isRoot || defs[i].uses > 0) this.addDemand(defs[i], 1);
    for (let i = 0; i < srcs.length; i++) {
      const src = srcs[i];
      if (src.index < 0) continue;
      this.neededBy[src.index] = this.loadId;
      if (src.uses === 1) this.addDemand(src, -1);
    }
  }

  private addDemand(value: Value, sign: number): void {
    if (value.kind === "vgpr") this.extraVgprs += sign * value.size;
    else this.extraSgprs += sign * value.size;
  }

  /** Moves the load and its address computation above the other instructions within `distance`, keeping order. */
  private moveInstrs(instrs: Instr[], index: number, distance: number, start: number): void {
    const { vgprs, sgprs } = this.demand;
    const hoisted = [instrs[index]];
    let destination = index;
    for (let step = 1; step <= distance; step++) {
      if (this.isHoisted[step] === 1) {
        hoisted.push(instrs[index - step]);
        continue;
      }
      instrs[destination] = instrs[index - step];
      vgprs[start + destination] = this.newVgprs[step];
      sgprs[start + destination] = this.newSgprs[step];
      destination--;
    }
    for (let i = 0; i < hoisted.length; i++) {
      const instr = hoisted[i];
      instrs[destination] = instr;
      vgprs[start + destination] = this.newVgprs[distance];
      sgprs[start + destination] = this.newSgprs[distance];
      destination--;
    }
  }
}

/** A scalar load moves past writes of exec, so only SALU instructions can be hoisted with it. */
function canHoist(instr: Instr, withScalarLoad: boolean): boolean {
  if (!isPure(instr) || isLoad(instr) || instr.op.format === "ds") return false;
  if (withScalarLoad && (instr.op.isValu || instr.defs[0].kind === "vgpr")) return false;
  return instr.srcs.every((src) => isImmutable(src) && (src.index < 0 || src.reg === NO_REG));
}
