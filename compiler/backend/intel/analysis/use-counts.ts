import { IntTable } from "../../common/int-table.ts";
import type { Inst } from "../ir/instruction.ts";
import type { IntelProgram } from "../ir/program.ts";

const readTable = new IntTable();
const writeTable = new IntTable();

/** The number of reads of each register. The result is valid until the next call. */
export function countReads(program: IntelProgram): Int32Array {
  const readCounts = readTable.getFilled(program.registerCount, 0);
  for (let i = 0, insts = program.insts; i < insts.length; i++) addReads(readCounts, insts[i], 1);
  return readCounts;
}

export function addReads(readCounts: Int32Array, inst: Inst, amount: number): void {
  for (let s = 0; s < inst.srcs.length; s++) {
    for (let i = inst.readCount(s) - 1, { nr } = inst.srcs[s]; i >= 0; i--) readCounts[nr + i] += amount;
  }
}

/** The number of writes of each register. The result is valid until the next call. */
export function countWrites(program: IntelProgram): Int32Array {
  const writeCounts = writeTable.getFilled(program.registerCount, 0);
  for (let j = 0, insts = program.insts; j < insts.length; j++) {
    const inst = insts[j];
    for (let i = inst.writeCount() - 1; i >= 0; i--) writeCounts[inst.dst.nr + i]++;
  }
  return writeCounts;
}

/** Whether the `count` entries of `table` from `nr` all equal `value`. */
export function allEqual(table: Int32Array, nr: number, count: number, value: number): boolean {
  for (let i = 0; i < count; i++) if (table[nr + i] !== value) return false;
  return true;
}
