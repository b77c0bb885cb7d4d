import { IntTable } from "../../common/int-table.ts";
import type { IntelProgram } from "../ir/program.ts";
import { FIRST_VIRTUAL } from "../ir/reg.ts";

/**
 * A run is a range of registers that must stay contiguous, because operands span them. Coalescing, allocation and
 * spilling work on runs, so a virtual register whose parts are used separately needs no splitting.
 */
export interface RegisterRuns {
  /** For each virtual register number, the first number of its run. */
  readonly first: Int32Array;
  /** At a run's first number, its length. */
  readonly size: Int32Array;
}

const firstTable = new IntTable();
const sizeTable = new IntTable();

/** The result is valid until the next call. */
export function findRegisterRuns({ insts, registerCount }: IntelProgram): RegisterRuns {
  const size = sizeTable.getFilled(registerCount, 1);
  for (let i = 0; i < insts.length; i++) {
    const inst = insts[i];
    const { dst, srcs } = inst;
    if (dst.nr >= FIRST_VIRTUAL) size[dst.nr] = Math.max(size[dst.nr], inst.writeCount());
    for (let s = 0; s < srcs.length; s++) {
      const { nr } = srcs[s];
      if (nr >= FIRST_VIRTUAL) size[nr] = Math.max(size[nr], inst.readCount(s));
    }
  }
  const first = firstTable.getUninitialized(registerCount);
  for (let start = FIRST_VIRTUAL, nr = start; start < registerCount; start = nr) {
    for (let end = start + 1; nr < end; nr++) {
      first[nr] = start;
      end = Math.max(end, nr + size[nr]);
    }
    size[start] = nr - start;
  }
  return { first, size };
}
