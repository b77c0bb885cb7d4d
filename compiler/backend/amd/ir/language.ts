import type { Language } from "../../../driver/language.ts";
import { createPass, type Pass, type PassDefinition } from "../../../driver/pass.ts";
import { formatListing } from "../../../ir/listing.ts";
import { cloneProgram } from "./clone.ts";
import { formatInstr, printProgram } from "./print.ts";
import { countInstrs, type Program } from "./program.ts";
import { countUses } from "./uses.ts";
import { validateProgram } from "./validate.ts";

/** The `Language` through which the driver clones, validates and prints GCN code. */
export const gcn: Language<Program> = {
  name: "GCN code",
  clone: cloneProgram,
  validate: validateProgram,
  getFingerprint: (program) => `${program.phase} ${program.isLegal}\n${formatListing(printProgram(program))}`,
  getLabel: (program) => `${program.name}, ${program.stage}`,
  describe(program, subject) {
    for (const block of program.blocks) {
      if (block.id === subject.id) return `BB${block.index}`;
      const instr = block.instrs.find((instr) => instr.id === subject.id);
      if (instr !== undefined) return formatInstr(program, instr);
    }
    return "a removed instruction";
  },
  // No machine pass unrolls or inlines.
  measure: (program) => ({ instructions: countInstrs(program), loopsAndCalls: 0 }),
  metadata: {
    require(program) {
      if (!program.hasUses) countUses(program);
    },
    invalidate(program, progress, preserved) {
      if (progress && !preserved.includes("uses")) program.hasUses = false;
      if (progress && !preserved.includes("live_out")) program.liveOut = null;
    },
    listValid: (program) => [...(program.hasUses ? ["uses"] : []), ...(program.liveOut === null ? [] : ["live_out"])],
    findStale(program) {
      if (!program.hasUses) return null;
      const cachedCounts = program.values.map((value) => value.uses);
      countUses(program);
      return program.values.every((value) => value.uses === cachedCounts[value.index]) ? null : "uses";
    },
  },
};

export function defineAmdPass<Options extends object = object>(
  definition: PassDefinition<Program, Options>,
): Pass<Program, Options> {
  return createPass(gcn, definition);
}
