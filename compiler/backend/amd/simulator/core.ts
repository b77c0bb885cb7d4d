import { type Memory, NO_MEMORY } from "../../../device/memory.ts";
import { STEP_LIMIT, StepLimitError } from "../../../device/stage.ts";
import { ops } from "../ir/ops.ts";
import { formatInstr } from "../ir/print.ts";
import type { Instr, Program } from "../ir/program.ts";
import { VCC_REG } from "../ir/value.ts";
import { runScalar, runVector } from "./alu.ts";
import { type FetchVertex, runBuffer, runLds, runScalarLoad } from "./buffers.ts";
import { type ReadFramebuffer, runImage } from "./images.ts";
import type { Resources } from "./resources.ts";
import { MachineFault, type Wave } from "./wave.ts";

/** The fixed-function hardware around a stage. */
export interface FixedFunctionUnits {
  readonly fetchVertex: FetchVertex;
  readonly readFramebuffer: ReadFramebuffer;
  interpolate(wave: Wave, instr: Instr): void;
  runExport(wave: Wave, instr: Instr): void;
  lds: Memory;
}

function throwMissingUnit(): never {
  throw new MachineFault("this stage does not have the required fixed-function unit");
}

export const NO_UNITS: FixedFunctionUnits = {
  fetchVertex: throwMissingUnit,
  readFramebuffer: throwMissingUnit,
  interpolate: throwMissingUnit,
  runExport: throwMissingUnit,
  lds: NO_MEMORY,
};

/** Runs a program's final instructions, using only registers and encodable fields, and never the NIR. */
export class Core {
  private readonly code: Instr[] = [];
  /** The index in `code` of each block's first instruction. */
  private readonly blockOffsets: number[] = [];
  private readonly program: Program;

  constructor(program: Program) {
    this.program = program;
    for (const { instrs } of program.blocks) {
      this.blockOffsets.push(this.code.length);
      for (const instr of instrs) this.code.push(instr);
    }
  }

  /** Runs a wave until it ends or comes to a barrier. */
  run(wave: Wave, resources: Resources, units: FixedFunctionUnits): void {
    let instr = this.code[wave.pc];
    try {
      for (wave.state = "running"; wave.state === "running";) {
        if (++wave.steps > STEP_LIMIT) throw new StepLimitError();
        if (wave.pc === this.code.length) throw new MachineFault("execution ran past the last instruction");
        instr = this.code[wave.pc++];
        wave.pendingOps.checkAndRecord(instr);
        if (instr.op.isValu) runVector(wave, instr);
        else if (instr.op.isSalu) runScalar(wave, instr);
        else this.runOther(wave, instr, resources, units);
      }
    } catch (error) {
      if (!(error instanceof MachineFault)) throw error;
      const { name, stage } = this.program;
      throw new MachineFault(`${name}, ${stage}: at \`${formatInstr(this.program, instr)}\`, ${error.message}`);
    }
  }

  private runOther(wave: Wave, instr: Instr, resources: Resources, units: FixedFunctionUnits): void {
    const { op } = instr;
    if (op.format === "smem") runScalarLoad(wave, instr, resources);
    else if (op.format === "mubuf") runBuffer(wave, instr, resources, units.fetchVertex);
    else if (op.format === "mimg") runImage(wave, instr, resources, units.readFramebuffer);
    else if (op.format === "ds") runLds(wave, instr, units.lds);
    else if (op.format === "vintrp") units.interpolate(wave, instr);
    else if (op.format === "exp") units.runExport(wave, instr);
    else if (instr.target !== null && isTaken(wave, instr)) wave.pc = this.blockOffsets[instr.target.index];
    else if (op === ops.s_barrier) wave.state = "at barrier";
    else if (op === ops.s_endpgm) wave.state = "ended";
    else if (op === ops.p_end) wave.state = "returned";
    else if (op.format !== "sopp" && op !== ops.p_start) throw new MachineFault("cannot execute a pseudo instruction");
  }
}

function isTaken({ scc, sgprs, size, laneCount }: Wave, { op }: Instr): boolean {
  if (op === ops.s_cbranch_scc0 || op === ops.s_cbranch_scc1) return scc === (op === ops.s_cbranch_scc1);
  const vcc = sgprs[VCC_REG] | sgprs[VCC_REG + size / 32 - 1];
  if (op === ops.s_cbranch_vccz || op === ops.s_cbranch_vccnz) return (vcc === 0) === (op === ops.s_cbranch_vccz);
  return op === ops.s_branch || (laneCount === 0) === (op === ops.s_cbranch_execz);
}
