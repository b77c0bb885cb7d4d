/**
 * A model of one thread's execution time, not a measurement. Instructions issue in order, each after its operands and
 * its unit are ready. A loop counts as ten iterations. Latencies come from the device.
 */

import { IntTable } from "../../common/int-table.ts";
import type { IntelDeviceInfo } from "../device-info.ts";
import type { Inst } from "../ir/instruction.ts";
import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";

export interface Performance {
  readonly cycles: number;
  /** Invocations per cycle of one execution unit, with all of its threads running. */
  readonly throughput: number;
  /** An upper bound on the throughput at twice the width, with all latency hidden and scalar work shared. */
  readonly throughputBound: number;
}

const LOOP_ITERATIONS = 10;
const FRONT_END_CYCLES = 2;
// Unit indices: the two pipes, then the shared functions by SFID.
const ALU = 0;
const MATH = 1;
const UNIT_COUNT = 16;

function getUnit(inst: Inst): number {
  return inst.send?.sfid ?? (inst.op.unit === "math" ? MATH : ALU);
}

function getBusyCycles(inst: Inst): number {
  if (inst.op.sources === 0) return inst.op.cycles;
  return (inst.send?.message.cycles ?? inst.op.cycles) * ((inst.execSize + 7) >> 3);
}

/** Cycles before the next instruction can issue. */
export function getIssueCycles(inst: Inst): number {
  return getUnit(inst) === ALU ? getBusyCycles(inst) : FRONT_END_CYCLES;
}

/** Cycles from the issue of `inst` until its result can be read. */
export function getLatency(inst: Inst, { latencies }: IntelDeviceInfo): number {
  return getBusyCycles(inst) + latencies[inst.send?.message.latency ?? inst.op.latency];
}

const readyTable = new IntTable();
const unitFreeTimes = new Int32Array(UNIT_COUNT);
const unitLoad = new Float64Array(UNIT_COUNT);

export function modelPerformance(program: IntelProgram): Performance {
  const readyTimes = readyTable.getFilled(program.registerCount, 0);
  unitFreeTimes.fill(0);
  unitLoad.fill(0);
  let flagReadyTime = 0;
  let time = 0;
  let weight = 1;
  let cycles = 0;
  let sharedLoad = 0;

  for (let j = 0, insts = program.insts; j < insts.length; j++) {
    const inst = insts[j];
    if (inst.op === eu.do) {
      weight *= LOOP_ITERATIONS;
      continue;
    }
    const unit = getUnit(inst);
    const writeCount = inst.writeCount();
    let start = unit <= MATH || writeCount > 0 ? Math.max(time, unitFreeTimes[unit]) : time;
    for (let s = 0; s < inst.srcs.length; s++) {
      for (let i = inst.readCount(s) - 1; i >= 0; i--) start = Math.max(start, readyTimes[inst.srcs[s].nr + i]);
    }
    for (let i = 0; i < writeCount; i++) start = Math.max(start, readyTimes[inst.dst.nr + i]);
    if (inst.flagsRead() !== 0) start = Math.max(start, flagReadyTime);

    const readyTime = start + getLatency(inst, program.device);
    for (let i = 0; i < writeCount; i++) readyTimes[inst.dst.nr + i] = readyTime;
    if (inst.flagsWritten() !== 0) flagReadyTime = readyTime;
    const busyCycles = getBusyCycles(inst);
    unitFreeTimes[unit] = start + busyCycles;
    unitLoad[unit] += busyCycles * weight;
    if (unit === ALU && (inst.noMask || inst.op.sources === 0)) sharedLoad += busyCycles * weight;

    const elapsed = start + getIssueCycles(inst) - time;
    time += elapsed;
    cycles += elapsed * weight;
    if (inst.op === eu.while) weight /= LOOP_ITERATIONS;
  }

  const throughput = program.width / Math.max(cycles / program.device.threadsPerUnit, 1, ...unitLoad);
  unitLoad[ALU] -= sharedLoad / 2;
  return { cycles, throughput, throughputBound: program.width / Math.max(1, ...unitLoad) };
}
