import { messages } from "../ir/messages.ts";
import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { modelPerformance } from "./performance.ts";

/** The statistics of a shader-db line. `cycles` is modeled; the others are counted from the instructions. */
export type IntelStatistics = Record<"instructions" | "loops" | "cycles" | "spills" | "fills" | "sends", number>;

/** As in Mesa, workaround NOPs are not instructions, and spills and fills are not sends. */
export function computeStatistics(program: IntelProgram): IntelStatistics {
  const counts = { instructions: 0, loops: 0, cycles: modelPerformance(program).cycles, spills: 0, fills: 0, sends: 0 };
  for (let i = 0, insts = program.insts; i < insts.length; i++) {
    const { op, send } = insts[i];
    if (op === eu.do) counts.loops++;
    else if (op !== eu.nop) counts.instructions++;
    if (send === null) continue;
    if (send.message === messages.spill) counts.spills++;
    else if (send.message === messages.fill) counts.fills++;
    else counts.sends++;
  }
  return counts;
}
