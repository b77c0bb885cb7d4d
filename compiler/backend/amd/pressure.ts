import { runPass } from "../../driver/step.ts";
import { measureDemand } from "./allocate/liveness.ts";
import { getRegisterBudget } from "./device.ts";
import { cloneProgram } from "./ir/clone.ts";
import { ops } from "./ir/ops.ts";
import { formatInstr } from "./ir/print.ts";
import type { Program } from "./ir/program.ts";
import { FIRST_VGPR, isRegister, type RegisterKind, s1, type Value, VCC_REG, v1 } from "./ir/value.ts";
import { amdIsolatePhis } from "./passes/isolate-phis.ts";
import { countUsedRegisters, getOccupancy } from "./statistics.ts";

/** The number of live registers of one register file at each instruction. */
export interface FilePressure {
  readonly file: string;
  readonly limit: number;
  readonly live: readonly { readonly id: number; readonly registers: number }[];
  /** How many registers must be freed, and where, to gain a wave. */
  readonly note: string;
}

/** Computes VGPR and SGPR pressure, at any point of the pipeline. */
export function getPressure(program: Program): FilePressure[] {
  const copy = cloneProgram(program);
  if (program.hasRegisters) replaceValuesByRegisters(copy);
  else runPass(amdIsolatePhis, copy);
  const demand = measureDemand(copy);
  const indexById = new Map(copy.blocks.flatMap((block) => block.instrs).map((instr, i) => [instr.id, i]));
  const instrs = program.blocks.flatMap((block) => block.instrs);
  const used = program.hasRegisters ? countUsedRegisters(program) : { vgpr: demand.maxVgprs, sgpr: demand.maxSgprs };
  const waves = getOccupancy(program, used);
  return (["vgpr", "sgpr"] as const).map((kind) => {
    const file = program.device[kind];
    const live = instrs.map(({ id }) => ({ id, registers: demand[`${kind}s`][indexById.get(id) ?? 0] }));
    return { file: file.name, limit: file.count, live, note: formatAdvice(program, kind, used[kind], waves, live) };
  });
}

/** Replaces values by one variable per physical register, since allocated code has lost its coalesced copies. */
function replaceValuesByRegisters(program: Program): void {
  program.values = [];
  const byRegister = new Map<number, Value>();
  const toVariables = (value: Value): Value[] => {
    if (!isRegister(value) || (value.reg >= VCC_REG && value.reg < FIRST_VGPR)) return [];
    const create = (): Value => program.variable(value.kind === "vgpr" ? v1 : s1);
    return Array.from({ length: value.size }, (_, dword) => byRegister.getOrInsertComputed(value.reg + dword, create));
  };
  for (const instr of program.blocks.flatMap((block) => block.instrs)) {
    const keepsOtherLanes = instr.op === ops.v_writelane_b32 || instr.op === ops.p_spill;
    instr.defs = instr.defs.flatMap(toVariables);
    instr.srcs = [...instr.srcs.flatMap(toVariables), ...(keepsOtherLanes ? instr.defs : [])];
  }
}

const MAX_REPORTED_PEAKS = 3;
type LiveCounts = FilePressure["live"];

function formatAdvice(program: Program, kind: RegisterKind, used: number, waves: number, live: LiveCounts): string {
  const file = program.device[kind];
  const name = `${file.name}s`;
  const summary = `${used} ${name} in use, ${waves} ${waves === 1 ? "wave" : "waves"}.`;
  if (waves === program.device.maxWavesPerSimd) return `${summary} That is the maximum occupancy.`;
  const budget = getRegisterBudget(file, waves + 1);
  if (used <= budget) return `${summary} ${name} do not limit occupancy.`;

  const advice = `${summary} Free ${used - budget} to gain a wave`;
  const peaks: number[] = [];
  for (const [i, { registers }] of live.entries()) {
    if (registers <= budget) continue;
    if (i === 0 || live[i - 1].registers <= budget) peaks.push(i);
    else if (registers > live[peaks[peaks.length - 1]].registers) peaks[peaks.length - 1] = i;
  }
  if (peaks.length === 0) return `${advice}. No more than ${budget} are ever live: the rest are gaps between vectors.`;
  const top = peaks.toSorted((a, b) => live[b].registers - live[a].registers).slice(0, MAX_REPORTED_PEAKS);
  const instrs = program.blocks.flatMap((block) => block.instrs);
  const locations = top.map((i) => `${live[i].registers - budget} at \`${formatInstr(program, instrs[i])}\``);
  const suffix = peaks.length > top.length ? `, and fewer at ${peaks.length - top.length} other peaks` : "";
  return `${advice}. More than ${budget} are live in ${peaks.length} ${peaks.length === 1 ? "range" : "ranges"}: free ${locations.join(", ")}${suffix}.`;
}
