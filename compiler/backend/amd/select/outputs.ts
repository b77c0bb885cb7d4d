import { DUAL_SOURCE_SLOT } from "../../../device/stage.ts";
import type { IntrinsicInstr } from "../../../ir/instr.ts";
import { FragResult, VaryingSlot } from "../../../ir/locations.ts";
import { ExportTarget } from "../abi.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr } from "../ir/program.ts";
import { FIRST_VGPR, UNDEF, type Value } from "../ir/value.ts";
import { getLocation } from "./inputs.ts";
import type { Selector } from "./selector.ts";

/** The outputs of the second position export, by channel. */
const MISC_SLOTS: readonly number[] = [VaryingSlot.PSIZ, VaryingSlot.EDGE, VaryingSlot.LAYER, VaryingSlot.VIEWPORT];
const MAX_DISTANCES = 8;
const MAX_PARAMETERS = 32;

/** Collects a shader's output stores, and emits them at the end of the shader. */
export class Outputs {
  /** By `4 * slot + component`. */
  private readonly words = new Map<number, Value>();
  private readonly stores = new Map<number, IntrinsicInstr>();
  private readonly s: Selector;

  constructor(s: Selector) {
    this.s = s;
  }

  store(instr: IntrinsicInstr): void {
    const { s } = this;
    const { attrs, srcs } = instr;
    if (instr.block.parent.owner.kind !== "function") s.failUnsupported("stores to outputs inside control flow");
    const slot = attrs.dualSourceIndex === 1 ? DUAL_SOURCE_SLOT : getLocation(s, instr);
    this.stores.set(slot, instr);
    for (let c = 0; c < srcs[0].def.numComponents; c++) {
      const value = s.read(srcs[0], c);
      if ((attrs.writeMask >> c) & 1 && value !== UNDEF) this.words.set(4 * slot + attrs.component + c, value);
    }
  }

  private get slots(): number[] {
    return [...new Set([...this.words.keys()].map((word) => word >> 2))].sort((a, b) => a - b);
  }

  /** Emits the position exports, which feed the rasterizer, and then the parameter exports. */
  exportVertex(): null {
    const { s, slots, words } = this;
    const vgprCopies = new Map<Value | number, Value>();
    for (const [word, value] of words) {
      s.nirInstr = this.stores.get(word >> 2) ?? null;
      const key = value.kind === "constant" ? value.bits : value;
      const copy = vgprCopies.getOrInsertComputed(key, () => s.toVgpr(value));
      words.set(word, copy);
    }

    const listWords = (slot: number): number[] => [0, 1, 2, 3].map((c) => 4 * slot + c);
    const positions = [listWords(VaryingSlot.POS)];
    if (slots.some((slot) => MISC_SLOTS.includes(slot))) positions.push(MISC_SLOTS.map((slot) => 4 * slot));
    positions.push(...this.packDistances());
    const exports = positions.map((channels, index) => this.emitExport(ExportTarget.position + index, channels));
    exports[exports.length - 1].flags = Flag.done;

    const parameters = slots.filter((slot) => slot !== VaryingSlot.POS && slot !== VaryingSlot.PSIZ);
    if (parameters.length > MAX_PARAMETERS) s.failUnsupported(`more than ${MAX_PARAMETERS} varyings`);
    for (const [index, slot] of parameters.entries()) this.emitExport(ExportTarget.parameter + index, listWords(slot));
    return null;
  }

  /** The channels of up to two position exports: the clip distances at their own indices, then the cull distances. */
  private packDistances(): number[][] {
    const distances = [VaryingSlot.CLIP_DIST0, VaryingSlot.CULL_DIST0].flatMap((slot) => {
      const words = Array.from({ length: MAX_DISTANCES }, (_, index) => 4 * slot + index);
      return words.slice(0, words.findLastIndex((word) => this.words.has(word)) + 1);
    });
    if (distances.length > MAX_DISTANCES) this.s.failUnsupported(`more than ${MAX_DISTANCES} clip and cull distances`);
    const exports = [distances.slice(0, 4), distances.slice(4)];
    return exports.filter((channels) => channels.some((word) => this.words.has(word)));
  }

  private emitExport(target: number, channels: number[]): Instr {
    const { s } = this;
    s.nirInstr = this.stores.get(channels[0] >> 2) ?? null;
    for (const [channel, word] of channels.entries()) s.program.io.outputs.set(4 * target + channel, word);
    const srcs = [0, 1, 2, 3].map((channel) => this.words.get(channels[channel]) ?? UNDEF);
    const instr = s.emit(ops.exp, [], srcs);
    instr.imm = target;
    return instr;
  }

  /** Copies each color to four consecutive VGPRs, then depth, stencil and sample mask to one each, and returns them. */
  returnFragment(): Value[] {
    const { s, slots } = this;
    const isColor = (slot: number): boolean => slot === FragResult.COLOR || slot >= FragResult.DATA0;
    const returnedVgprs: Value[] = [];
    let vgpr = 0;
    for (const slot of [...slots.filter(isColor), ...slots.filter((slot) => !isColor(slot))]) {
      s.nirInstr = this.stores.get(slot) ?? null;
      for (let c = 0; c < (isColor(slot) ? 4 : 1); c++, vgpr++) {
        const value = this.words.get(4 * slot + c);
        if (value === undefined) continue;
        const precolored = s.emitVgpr(ops.p_copy, value);
        precolored.reg = FIRST_VGPR + vgpr;
        s.program.io.outputs.set(vgpr, 4 * slot + c);
        returnedVgprs.push(precolored);
      }
    }
    return returnedVgprs;
  }
}
