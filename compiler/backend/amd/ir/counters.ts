/** The operand of `s_waitcnt`: how many operations of each kind may still be outstanding. */
export interface WaitCounts {
  /** Vector memory operations, which complete in order. */
  vm: number;
  /** Exports that have not yet read their registers. */
  exp: number;
  /** LDS operations, in order, and scalar loads, in any order. */
  lgkm: number;
}

/** Counter values for which `s_waitcnt` does not wait. */
export const NO_WAIT: Readonly<WaitCounts> = { vm: 15, exp: 7, lgkm: 15 };

export function packCounts(vm: number, exp: number, lgkm: number): number {
  return vm | (exp << 4) | (lgkm << 8);
}

export function unpackCounts(imm: number): WaitCounts {
  return { vm: imm & 15, exp: (imm >> 4) & 7, lgkm: (imm >> 8) & 15 };
}
