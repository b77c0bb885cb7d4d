/** Keeps runs in scratch memory: each write is followed by a spill, and each read preceded by a fill. */
import { InputError } from "../../../ir/errors.ts";
import { PressureTree } from "../../common/pressure-tree.ts";
import { computePressure, type LiveRanges } from "../analysis/liveness.ts";
import type { RegisterRuns } from "../analysis/register-runs.ts";
import { InstBuilder } from "../ir/builder.ts";
import type { Inst } from "../ir/instruction.ts";
import { messages, STATELESS } from "../ir/messages.ts";
import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { FIRST_MRF, FIRST_VIRTUAL, immUD, NULL, REG_BYTES, type Reg, register, UD } from "../ir/reg.ts";
import { emitSend, type SendRequest, SPILL_MESSAGE_REGISTER, setField } from "../ir/send.ts";
import { expandPayloads } from "./lower-load-payload.ts";

/** A scratch message's offset has twelve bits. */
const MAX_SCRATCH_BYTES = 4096 * REG_BYTES;
/** After this many rounds the headroom doubles each round, so the round count does not grow with the program. */
const FIXED_HEADROOM_ROUNDS = 4;
const DWORD_CHANNELS = 1 << 16;

/** Chooses runs below `firstTemporary` to spill, preferring the longest live range per loop-weighted access. */
export function chooseSpills(
  program: IntelProgram,
  ranges: LiveRanges,
  { first, size }: RegisterRuns,
  firstTemporary: number,
  round: number | "all",
): number[] {
  const cost = new Float64Array(program.registerCount);
  let weight = 1;
  for (const inst of program.insts) {
    if (inst.op === eu.do) weight *= 10;
    if (inst.op === eu.while) weight /= 10;
    for (const reg of [inst.dst, ...inst.srcs]) if (reg.isVirtual) cost[first[reg.nr]] += weight;
  }
  const { start, end } = ranges;
  const benefit = new Float64Array(program.registerCount);
  const candidates: number[] = [];
  for (let run = FIRST_VIRTUAL; run < firstTemporary; run += size[run]) {
    if (cost[run] === 0) continue;
    for (let nr = run; nr < run + size[run]; nr++) benefit[run] += (end[nr] - start[nr]) / cost[run];
    candidates.push(run);
  }
  if (round === "all") return candidates;

  const pressure = new PressureTree(computePressure(program, ranges).subarray(0, program.insts.length * 2));
  // Leave headroom for spill temporaries. If the peak is already within the limit, allocation failed from
  // fragmentation.
  const headroom = (program.width >> 2) * 2 ** Math.max(0, round - FIXED_HEADROOM_ROUNDS);
  const target = Math.min(program.device.grf.count, pressure.peak) - headroom;
  const spills: number[] = [];
  for (const run of candidates.sort((a, b) => benefit[b] - benefit[a])) {
    if (pressure.peak <= target) break;
    const registers = Array.from({ length: size[run] }, (_, i) => run + i).filter((nr) => end[nr] >= 0);
    if (!registers.some((nr) => pressure.exceeds(target, start[nr] + 1, end[nr]))) continue;
    spills.push(run);
    for (const nr of registers) pressure.subtract(1, start[nr] + 1, end[nr]);
  }
  return spills;
}

export function spillRuns(program: IntelProgram, { size }: RegisterRuns, spilled: readonly number[]): void {
  const addresses = new Int32Array(program.registerCount).fill(-1);
  for (const run of spilled) {
    for (let i = 0; i < size[run]; i++, program.scratchBytes += REG_BYTES) addresses[run + i] = program.scratchBytes;
  }
  if (program.scratchBytes > MAX_SCRATCH_BYTES) {
    throw new InputError(`Scratch exceeds the limit of ${MAX_SCRATCH_BYTES} bytes per thread`, { file: program.name });
  }

  program.spilled = true;
  const rewritten: Inst[] = [];
  const getAddress = (reg: Reg): number => (reg.isVirtual ? addresses[reg.nr] : -1);
  for (const inst of program.insts) {
    const b = InstBuilder.like(program, rewritten, inst);
    const fills = new Map<number, Reg>();
    inst.srcs = inst.srcs.map((src, index) => {
      if (getAddress(src) < 0) return src;
      const count = inst.readCount(index);
      const key = src.nr * 32 + count;
      const temporary = fills.get(key) ?? emitFill(b, getAddress(src), count);
      fills.set(key, temporary);
      return src.at(temporary.nr);
    });

    const address = getAddress(inst.dst);
    if (address < 0) {
      rewritten.push(inst);
      continue;
    }
    // A masked spill stores one dword per lane. Any other write is merged with the old contents, and stored whole.
    const count = inst.writeCount();
    const isPerLane = !inst.isPartialWrite && !inst.noMask && inst.dst.type.size === 4;
    const needsFill = inst.isPartialWrite || (!inst.noMask && !isPerLane);
    const temporary = needsFill ? emitFill(b, address, count) : program.allocate(count, UD);
    inst.dst = inst.dst.at(temporary.nr);
    rewritten.push(inst);
    for (let offset = 0; offset < count;) {
      const storeBuilder = isPerLane ? b : b.allLanes(count - offset > 1 ? 16 : 8);
      const data = [temporary.plusBytes(offset * REG_BYTES)];
      emitScratch(storeBuilder, address + offset * REG_BYTES, { message: messages.spill, data });
      offset += storeBuilder.execSize >> 3;
    }
  }

  program.insts = rewritten;
  expandPayloads(program, () => true);
}

function emitFill(b: InstBuilder, address: number, count: number): Reg {
  const temporary = b.program.allocate(count, UD);
  for (let offset = 0; offset < count; offset += 2) {
    const dst = temporary.plusBytes(offset * REG_BYTES);
    emitScratch(b.allLanes(count - offset > 1 ? 16 : 8), address + offset * REG_BYTES, { message: messages.fill }, dst);
  }
  return temporary;
}

/** Transfers one register per eight lanes of `b`. The header, g0, holds the thread's scratch address. */
function emitScratch(b: InstBuilder, address: number, request: Omit<SendRequest, "control">, dst = NULL): void {
  const extraRegisterCount = (b.execSize >> 3) - 1;
  const responseLength = dst.isNull ? 0 : extraRegisterCount + 1;
  const header = [register(0, UD)];
  if (b.program.device.mrf.count === 0) {
    const control = DWORD_CHANNELS | (extraRegisterCount << 12) | (address / REG_BYTES);
    emitSend(b, { ...request, header, control }, dst, responseLength);
    return;
  }
  // Without scratch messages it is an OWord block message, whose offset goes in the header.
  const control = ((2 + extraRegisterCount) << 8) | STATELESS;
  emitSend(b, { ...request, header, control, messageRegister: SPILL_MESSAGE_REGISTER }, dst, responseLength);
  const send = b.output.insts.splice(-1);
  setField(b, register(FIRST_MRF + SPILL_MESSAGE_REGISTER, UD), 2, immUD(address / 16));
  b.output.insts.push(...send);
}
