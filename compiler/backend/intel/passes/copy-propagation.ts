import type { PassContext } from "../../../driver/pass.ts";
import { isCoalescingPayload, isIdentityPayload, isMultiCopyPayload } from "../analysis/payloads.ts";
import { allEqual } from "../analysis/use-counts.ts";
import { log } from "../analysis/write-log.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu } from "../ir/opcodes.ts";
import { type IntelProgram, Phase } from "../ir/program.ts";
import { type Reg, regsOverlap } from "../ir/reg.ts";
import { checkSource, encodesImmediate, moveImmediateLast } from "../ir/restrictions.ts";

export interface CopyPropagationOptions {
  /** If false, propagates into every payload. That undoes CSE's copies, so the two passes never reach a fixed point. */
  readonly guardPayloads: boolean;
}

/**
 * Reads a copy's source in place of its destination. Each source of a LOAD_PAYLOAD counts as a copy, and a payload
 * that is one range of hardware registers counts as one large copy:
 *
 *     load_payload v1, g2, g4, g3, g5             X, X, Y, Y
 *     load_payload v2, v1, v1+2, v1+1, v1+3   =>  load_payload v2, g2, g3, g4, g5
 *     pln v3, g6, v2                          =>  pln v3, g6, g2
 */
export const intelCopyPropagation = defineIntelPass<CopyPropagationOptions>({
  name: "intel_copy_propagation",
  summary: "Reads the sources of MOVs and LOAD_PAYLOADs in place of their results",
  options: { guardPayloads: true },
  parts: {
    local: "From a copy in the same block",
    global: "From a copy in a dominating block",
    payload_into_payload: "From one LOAD_PAYLOAD into another that is neither coalescing nor multi-copy",
  },
  run(program, ctx) {
    const { insts } = program;
    log.start(program);
    let progress = false;
    for (let ip = 0; ip < insts.length; ip++) {
      const inst = insts[ip];
      for (let s = 0; s < inst.srcs.length; s++) {
        if (!inst.srcs[s].isVirtual) continue;
        const copyIp = log.lastWrites[inst.srcs[s].nr];
        if (copyIp < 0 || (insts[copyIp].op !== eu.mov && insts[copyIp].op !== eu.loadPayload)) continue;
        if (!tryPropagate(program, ctx, inst, s, copyIp)) continue;
        progress = true;
        if (s === inst.srcs.length - 1 || !inst.srcs[s + 1].isVirtual) moveImmediateLast(inst);
      }
      log.record(inst, ip);
    }
    return progress;
  },
});

type Context = PassContext<CopyPropagationOptions>;

function tryPropagate(program: IntelProgram, ctx: Context, inst: Inst, index: number, copyIp: number): boolean {
  const copy = program.insts[copyIp];
  const operand = inst.srcs[index];
  const count = inst.readCount(index);
  const value = getCopiedValue(program, copy, operand, count);
  if (value === null || !log.dominates(copyIp) || !allEqual(log.lastWrites, operand.nr, count, copyIp)) return false;
  if (!log.isUnchanged(copyIp, operand.nr, count)) return false;
  if (value.nr >= 0 && !log.isUnchanged(copyIp - 1, value.nr, value.isUniform ? 1 : count)) return false;

  const replacement = composeOperand(value, operand, inst);
  if (replacement === null) return false;
  const error = checkSource(inst, index, replacement, program.device) ?? checkConsumer(program, inst, index, value);
  if (error !== null) return ctx.reject(inst, error);

  let part = copyIp >= log.blockStart ? "local" : "global";
  if (copy.op === eu.loadPayload && inst.op === eu.loadPayload) {
    // Rewriting some sources of such a payload would prevent its coalescing, or undo CSE.
    if (ctx.options.guardPayloads && (isCoalescingPayload(program, inst) || isMultiCopyPayload(program, inst))) {
      return ctx.reject(inst, "the consumer is a coalescing or multi-copy payload");
    }
    part = "payload_into_payload";
  }
  if (!ctx.fire(part, inst)) return false;
  inst.srcs[index] = replacement;
  return true;
}

/** The source of `copy` that provides all `count` registers of `read`, or null. */
function getCopiedValue(program: IntelProgram, copy: Inst, operand: Reg, count: number): Reg | null {
  let value = copy.srcs[0];
  let regOffset = operand.nr - copy.dst.nr;
  if (copy.op === eu.mov) {
    if (!copy.isCopy) return null;
  } else if (!isIdentityPayload(program, copy, "fixed")) {
    let index = copy.srcs.length - 1;
    while (copy.payloadOffset(index) > regOffset) index--;
    if (regOffset + count > copy.payloadOffset(index + 1)) return null;
    value = copy.srcs[index];
    regOffset -= copy.payloadOffset(index);
  }
  if (value.isNull || value.type.size !== 4 || !(value.isImmediate || value.isVirtual || value.isFixed)) return null;
  if (value.isUniform) return value;
  return value.isPacked ? value.plusBytes(regOffset * 32) : null;
}

/** The operand that applies the type, region and modifiers of `read` to `value`, or null. */
function composeOperand(value: Reg, operand: Reg, inst: Inst): Reg | null {
  if (value.modifiers !== 0 && (value.type !== operand.type || inst.op.modifiers === "logic")) return null;
  if (!value.isUniform) return operand.at(value.nr).withModifiers(value.modifiers).modifiedBy(operand.modifiers);
  // A derivative's region reads neighboring lanes, which a scalar does not have.
  if (operand.type.size !== 4 || operand.region !== null || inst.align16) return null;
  if (operand.modifiers !== 0 && inst.op.modifiers === "logic" && value.isImmediate) return null;
  return value.retype(operand.type).modifiedBy(operand.modifiers);
}

function checkConsumer(program: IntelProgram, inst: Inst, index: number, value: Reg): string | null {
  if (value.isImmediate && program.phase > Phase.Selected && !encodesImmediate(inst, index, program.device)) {
    return "the source cannot be an immediate";
  }
  if (inst.send === null) return null;
  if (inst.send.endOfThread) return "the end-of-thread message needs dedicated registers";
  if (inst.srcs.length === 1) return null;
  const overlaps = regsOverlap(value, inst.readCount(index), inst.srcs[1 - index], inst.readCount(1 - index));
  return overlaps ? "the two payloads would overlap" : null;
}
