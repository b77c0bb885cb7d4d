import type { RegisterClass, RegisterFile } from "../../common/device-info.ts";
import type { Op } from "./op.ts";
import { ops } from "./ops.ts";
import { EXEC_REG, getRegClass, type RegClass, register, type Value } from "./value.ts";

/** The wave sizes for which the op table has every lane-mask op. */
export type WaveSize = 64;

const BITWISE_OPS = ["mov", "not", "and", "andn2", "or", "xor", "xnor", "wqm", "and_saveexec", "ff1_i32"] as const;
type BitwiseOps = Readonly<Record<(typeof BITWISE_OPS)[number], Op>>;

/** The class of a boolean, as ACO's `lm`, with the scalar ops of its width: `and` is `s_and_b64` in wave64. */
export interface LaneMask extends RegisterClass, BitwiseOps {
  readonly regClass: RegClass;
  readonly exec: Value;
  readonly cmp_lg: Op;
}

export function createLaneMask(file: RegisterFile, waveSize: WaveSize): LaneMask {
  const bytes = waveSize / 8;
  const bitwise = Object.fromEntries(BITWISE_OPS.map((name) => [name, ops[`s_${name}_b${waveSize}`]])) as BitwiseOps;
  const exec = register(EXEC_REG, bytes / 4);
  return { ...bitwise, cmp_lg: ops[`s_cmp_lg_u${waveSize}`], file, bytes, regClass: getRegClass("sgpr", bytes), exec };
}
