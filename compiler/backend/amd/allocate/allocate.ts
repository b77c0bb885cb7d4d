import type { PassContext } from "../../../driver/pass.ts";
import { IrError } from "../../../ir/errors.ts";
import { getMaxWaves } from "../device.ts";
import { defineAmdPass } from "../ir/language.ts";
import type { Program } from "../ir/program.ts";
import { countUses } from "../ir/uses.ts";
import type { RegisterKind } from "../ir/value.ts";
import { polaris10 } from "../polaris10.ts";
import { type Assignment, assignRegisters, type Limits, type Order } from "./assign.ts";
import { Coalescer } from "./coalesce.ts";
import { measureDemand } from "./liveness.ts";
import { Spiller } from "./spill.ts";

type Strategy = Readonly<{ order: Order; maxGroupedLength: number }>;

/** Tried in order while fragmentation reduces occupancy. Later strategies pack better, but are slower and add copies. */
const STRATEGIES: readonly Strategy[] = [
  { order: "vectors first", maxGroupedLength: Number.POSITIVE_INFINITY },
  { order: "longest first", maxGroupedLength: Number.POSITIVE_INFINITY },
  { order: "longest first", maxGroupedLength: 160 },
];

/** Each spill iteration lowers the target pressure by this much, to leave room for alignment and reloads. */
const SPILL_STEP = 4;

/**
 * Assigns each value one register for its whole live range. Ranges are never split, so copies remain only where a
 * vector operand or phi cannot be coalesced. If a register file is exhausted, spills and retries.
 */
export const amdAllocateRegisters = defineAmdPass({
  name: "amd_allocate_registers",
  summary: "Assigns SGPRs and VGPRs, and spills what does not fit",
  parts: {
    coalesce: "Assigns a copy's source and result the same register",
    accumulate: "Gives a mad's result the register of its addend, so that it can become a mac",
    vcc: "Prefers VCC for lane masks whose users then have a short encoding",
  },
  options: {
    /** Register limits, in addition to those of the device. */
    sgprs: polaris10.sgpr.count,
    vgprs: polaris10.vgpr.count,
    /** Spills every spillable value, to test the spiller. */
    spillAll: false,
  },
  essential: true,
  run(program, ctx) {
    const { sgpr, vgpr } = program.device;
    const limits = { sgpr: Math.min(ctx.options.sgprs, sgpr.count), vgpr: Math.min(ctx.options.vgprs, vgpr.count) };
    const targets = { ...limits };
    const spiller = new Spiller(program);
    if (ctx.options.spillAll) for (const kind of ["sgpr", "vgpr"] as const) spiller.spillToPressure(kind, 0);
    for (;;) {
      const exhausted = tryAllocate(program, limits, ctx);
      if (exhausted === null) break;
      do {
        const reason = `${exhausted.toUpperCase()} demand exceeds limit=${limits[exhausted]} after spilling`;
        if (targets[exhausted] <= 0) throw new IrError(`Register allocation failed: ${reason}`);
        targets[exhausted] -= SPILL_STEP;
      } while (!spiller.spillToPressure(exhausted, targets[exhausted]));
    }
    program.phase = "allocated";
    return true;
  },
});

/** Sets every value's register and returns null, or changes nothing and returns the exhausted register kind. */
function tryAllocate(program: Program, limits: Limits, ctx: PassContext): RegisterKind | null {
  if (!program.hasUses) countUses(program);
  const { device } = program;
  const tryStrategy = ({ order, maxGroupedLength }: Strategy): Assignment & { webs: Coalescer; waves: number } => {
    const webs = new Coalescer(program, maxGroupedLength, ctx);
    const { exhausted, vgprs, regs } = assignRegisters(webs, limits, order, ctx);
    return { exhausted, vgprs, regs, webs, waves: exhausted === null ? getMaxWaves(device, device.vgpr, vgprs) : 0 };
  };

  let attempt = tryStrategy(STRATEGIES[0]);
  if (attempt.waves < device.maxWavesPerSimd) {
    const { maxVgprs, maxSgprs } = measureDemand(program);
    if (maxSgprs > limits.sgpr && attempt.exhausted !== null) return attempt.exhausted;
    const waves = [attempt.waves];
    while (attempt.waves < getMaxWaves(device, device.vgpr, maxVgprs) && waves.length < STRATEGIES.length) {
      attempt = tryStrategy(STRATEGIES[waves.length]);
      waves.push(attempt.waves);
    }
    const bestIndex = waves.indexOf(Math.max(...waves));
    if (bestIndex < waves.length - 1) attempt = tryStrategy(STRATEGIES[bestIndex]);
  }
  if (attempt.exhausted !== null) return attempt.exhausted;

  const { webs, regs } = attempt;
  webs.insertCopies();
  for (let i = 0, values = program.values; i < values.length; i++) {
    const value = values[i];
    value.reg = regs[webs.findWeb(value.index)];
  }
  return null;
}
