import { DependencyGraph } from "../../common/dependency-graph.ts";
import { scheduleForLatency, scheduleForPressure } from "../../common/list-scheduler.ts";
import { getIssueCycles, getLatency } from "../analysis/performance.ts";
import { RegionPressure } from "../analysis/region-pressure.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { ACCUMULATOR, ADDRESS, FIRST_VIRTUAL, FLAGS } from "../ir/reg.ts";

export interface ScheduleOptions {
  /** `top-down` hides latency while register pressure is low; `pressure` only minimizes register pressure. */
  readonly mode: "top-down" | "pressure";
}

export const intelSchedule = defineIntelPass<ScheduleOptions>({
  name: "intel_schedule",
  summary: "Orders each block's instructions before allocation",
  options: { mode: "top-down" },
  parts: { block: "One block's new order" },
  run(program, ctx) {
    const { mode } = ctx.options;
    program.scheduleMode = mode;
    const mayOverflow = program.layout.payloadEnd + program.registerCount - FIRST_VIRTUAL > program.device.grf.count;
    const pressure = mayOverflow || mode === "pressure" ? new RegionPressure(program) : null;
    return scheduleRegions(program, program.registerCount, (start, end) => {
      if (!ctx.fire("block", program.insts[start])) return null;
      if (pressure === null) return scheduleForLatency(graph, null);
      if (mode === "pressure") return scheduleForPressure(graph, pressure.beginBottomUp(start, end));
      return scheduleForLatency(graph, pressure.beginTopDown(start, end));
    });
  },
});

export const intelPostSchedule = defineIntelPass({
  name: "intel_post_schedule",
  summary: "Orders each block's instructions after allocation, to hide latency",
  parts: { block: "One block's new order" },
  run(program, ctx) {
    const order: OrderRegion = (ip) => (ctx.fire("block", program.insts[ip]) ? scheduleForLatency(graph, null) : null);
    return scheduleRegions(program, FIRST_VIRTUAL, order);
  },
});

const graph = new DependencyGraph();
const FLAG_BYTES = 8;

/** No instruction moves across control flow, the HALT target or the end of the thread. */
function isBoundary({ op, send }: Inst): boolean {
  return op.unit === "flow" || op === eu.haltTarget || send?.endOfThread === true;
}

type OrderRegion = (start: number, end: number) => Int32Array | null;

function scheduleRegions(program: IntelProgram, registerCount: number, orderRegion: OrderRegion): boolean {
  const { insts } = program;
  let progress = false;
  for (let start = 0, end = 0; start < insts.length; start = ++end) {
    while (end < insts.length && !isBoundary(insts[end])) end++;
    if (end - start < 3) continue;
    graph.reset(end - start, registerCount + FLAG_BYTES + 1);
    for (let ip = start; ip < end; ip++) addDependencies(program, insts[ip], registerCount);
    const nodes = orderRegion(start, end);
    if (nodes === null) continue;
    const region = insts.slice(start, end);
    for (let index = 0; index < region.length; index++) {
      insts[start + index] = region[nodes[index]];
      progress ||= nodes[index] !== index;
    }
  }
  return progress;
}

/** The resources are the registers, then the flags' bytes, then memory. */
function addDependencies({ device, persistentFlags }: IntelProgram, inst: Inst, firstFlag: number): void {
  const { op, srcs, send } = inst;
  graph.add(getIssueCycles(inst), inst.dst.isNull && send !== null ? 0 : getLatency(inst, device));
  for (let s = 0; s < srcs.length; s++) {
    for (let nr = srcs[s].nr, count = inst.readCount(s); count > 0; count--) graph.read(nr++);
  }
  // A HALT must follow the flag writes that mark its lanes as discarded.
  const flagsRead = inst.flagsRead() | (op === eu.halt ? persistentFlags : 0);
  for (let mask = flagsRead, byte = firstFlag; mask !== 0; mask >>= 1, byte++) if (mask & 1) graph.read(byte);
  if (send?.indirect) graph.read(ADDRESS);
  if (send?.message.memory === "read") graph.read(firstFlag + FLAG_BYTES);

  if (inst.dst.nr !== FLAGS) {
    for (let nr = inst.dst.nr, count = inst.writeCount(); count > 0; count--) graph.write(nr++);
  }
  for (let mask = inst.flagsWritten(), byte = firstFlag; mask !== 0; mask >>= 1, byte++) {
    if (mask & 1) graph.write(byte);
  }
  if (op === eu.mach) graph.write(ACCUMULATOR);
  if (op === eu.broadcast) graph.write(ADDRESS);
  if (inst.hasSideEffects) graph.write(firstFlag + FLAG_BYTES);
}
