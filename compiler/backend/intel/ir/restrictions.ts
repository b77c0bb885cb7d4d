/** Hardware restrictions. The validator enforces them, and passes check them before rewriting. */

import type { IntelDeviceInfo } from "../device-info.ts";
import type { IntelStageAbi } from "../stage-abis.ts";
import type { Inst } from "./instruction.ts";
import { Cond, eu, SWAPPED } from "./opcodes.ts";
import { ABS, ACCUMULATOR, type Reg, XYZW } from "./reg.ts";

/** A thread's final message must be sent from the last sixteen registers. */
export const FIRST_EOT_GRF = 112;

/** The narrowest width whose threads can hold a workgroup. */
export function getMinWidth(device: IntelDeviceInfo, abi: IntelStageAbi, workgroupSize: number): number {
  const canFit = (width: number): boolean => !abi.hasWorkgroups || width * device.maxWorkgroupThreads >= workgroupSize;
  return abi.widths.find(canFit) ?? Math.max(...abi.widths);
}

/** The maximum execution size that the hardware allows for `inst`. */
export function getMaxExecSize(inst: Inst, device: IntelDeviceInfo): number {
  const { op } = inst;
  if (op.sources === 0) return device.controlFlowWidth;
  if (op.unit === "math") return op === eu.intdiv || op === eu.intmod ? 8 : device.mathWidth;
  if (op.sources === 3 || inst.align16) return device.align16Width;
  if (op === eu.cmp && !inst.dst.isNull) return device.compareWidth;
  if (op === eu.mach || inst.dst.nr === ACCUMULATOR) return 8;
  if (device.generation >= 8 || op.irregular || inst.dst.span(16) <= 1) return 16;
  return inst.srcs.every((src, index) => isCompressibleSource(src, index, inst.dst)) ? 16 : 8;
}

/**
 * Whether `src` is valid before generation 8 in an instruction that writes two registers. It must be scalar or advance
 * to its next register with `dst`, unless it is source 0 and expands packed words to packed dwords. Regions that
 * replicate elements, as derivatives use, do not work in such instructions.
 */
export function isCompressibleSource(src: Reg, index: number, dst: Reg): boolean {
  if (src.region !== null) return false;
  if (src.nr < 0 || src.stride === 0 || src.span(16) > 1) return true;
  return index === 0 && src.type.size === 2 && src.stride === 1 && dst.type.size === 4 && dst.stride === 1;
}

/** On generation 7 a CMP to the null register clears its flag dependency early, unless it has the Switch option. */
export function needsThreadSwitch({ op, dst }: Inst, device: IntelDeviceInfo): boolean {
  return device.generation === 7 && op === eu.cmp && dst.isNull;
}

/** Whether the instruction's encoding has room for an immediate as source `index`. */
export function encodesImmediate(inst: Inst, index: number, device: IntelDeviceInfo): boolean {
  const { op } = inst;
  if (op === eu.loadPayload) return true;
  if (op.irregular) return op === eu.broadcast && index === 1;
  if (op.unit === "math") return index === 1 && device.mathImmediate;
  return op.sources < 3 && index === op.sources - 1;
}

/**
 * Returns the reason that `reg` cannot be source `index` of `inst`, or null. An immediate is checked as the scalar
 * register that constant combining would replace it with; `encodesImmediate` tells whether that is needed.
 */
export function checkSource(inst: Inst, index: number, reg: Reg, device: IntelDeviceInfo): string | null {
  const { op } = inst;
  if (reg.isMessage && op !== eu.send) return "a message register cannot be read";
  if (reg.modifiers !== 0) {
    if (op.modifiers === "none") return `${op.name} takes no source modifiers`;
    if (op.modifiers === "logic" && (!device.logicNot || reg.modifiers & ABS)) return "not a logic source modifier";
    if (op.modifiers === "arithmetic" && !reg.type.isSigned) return "an unsigned source takes no modifiers";
  }
  if (op.unit === "math" && !device.mathRegions && (inst.align16 || !reg.isPlain)) {
    return "math takes only plain registers on this generation";
  }
  if (op.sources === 3 && (reg.stride > 1 || reg.region !== null || reg.type.size !== 4)) {
    return "a three-source operand is packed or scalar, and 32 bits wide";
  }
  if (!inst.align16 && reg.swizzle !== XYZW) return "only Align16 instructions have swizzles";
  if (inst.align16 && !reg.isImmediate && (reg.type.size !== 4 || reg.stride > 1)) return "not an Align16 region";
  if (!op.irregular) return null;

  if (op === eu.loadPayload) return index < inst.headerSize && !reg.isPlain ? "a header is a whole register" : null;
  if (op === eu.send || op === eu.broadcast) {
    return reg.isPlain || (op === eu.broadcast && index === 1) ? null : "a payload is whole, packed registers";
  }
  if (index === 0) return reg.nr >= 0 && reg.offset % 16 === 0 ? null : "a plane starts at a multiple of 16 bytes";
  if (!reg.isPlain) return "barycentrics are whole, packed registers";
  const isOdd = op === eu.pln && device.alignedBarycentrics && reg.isFixed && reg.nr % 2 === 1;
  return isOdd ? "PLN's barycentrics start at an even register on this generation" : null;
}

/** Exchanges two sources where that lets an immediate be encoded, and the result stays the same. */
export function moveImmediateLast(inst: Inst): void {
  const { srcs, op } = inst;
  if (srcs.length !== 2 || !srcs[0].isImmediate || srcs[1].isImmediate || srcs[0].type !== srcs[1].type) return;
  if (op === eu.cmp) inst.cond = SWAPPED[inst.cond];
  else if (op === eu.sel && inst.cond === Cond.None) inst.predicateInverse = !inst.predicateInverse;
  else if (op !== eu.sel && !op.commutative) return;
  srcs.reverse();
}
