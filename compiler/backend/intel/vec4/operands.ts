/**
 * Combines per-component operands into one four-channel operand. In a vec4 program a component's operand provides its
 * value in every channel: through a swizzle, as a scalar, or because it was computed in all four.
 */
import { floatToBits } from "../../../ir/numbers.ts";
import type { InstBuilder } from "../ir/builder.ts";
import { bitsToVf, D, F, immUD, immVF, packSwizzle, type Reg, VF } from "../ir/reg.ts";
import { Align16Builder } from "./builder.ts";

/** The value of each of the four channels, or null for an unused channel. */
export type Channels = readonly (Reg | null)[];

/** Both vertices read the same four words. */
const SHARED_REGION = { vstride: 0, width: 4 };

export function splat(reg: Reg, channel: number): Reg {
  return reg.withSwizzle(packSwizzle(channel, channel, channel, channel));
}

export function getChannelMask(channels: Channels): number {
  return channels.reduce((mask, value, channel) => (value === null ? mask : mask | (1 << channel)), 0);
}

/** The index of the register word that `value` reads in `channel`. */
function getWordIndex(value: Reg, channel: number): number {
  return value.isUniform ? (value.offset >> 2) & 3 : (value.swizzle >> (2 * channel)) & 3;
}

/** A small integer as a VF element, which a MOV converts back. Otherwise -1. */
function integerToVf(value: number): number {
  return Math.abs(value) < 32 ? bitsToVf(floatToBits(value)) : -1;
}

/** Whether one operand can provide `a` and `b`. Integer vectors need a converting MOV, so they need `canConvert`. */
function canShareOperand(a: Reg, b: Reg, canConvert: boolean): boolean {
  if (a.nr !== b.nr) return false;
  if (!a.isImmediate) {
    return a.offset >> 4 === b.offset >> 4 && a.modifiers === b.modifiers && (a.modifiers === 0 || a.type === b.type);
  }
  if (a.bits === b.bits) return true;
  if (bitsToVf(a.bits) >= 0 && bitsToVf(b.bits) >= 0) return canConvert || a.type === F;
  return canConvert && integerToVf(a.bits) >= 0 && integerToVf(b.bits) >= 0;
}

/** Splits `channels` into sets that can each be read by one operand. */
function splitChannels(channels: Channels, canConvert: boolean): Channels[] {
  const parts: (Reg | null)[][] = [];
  for (const [channel, value] of channels.entries()) {
    if (value === null) continue;
    const part = parts.find((set) => set.every((other) => other === null || canShareOperand(other, value, canConvert)));
    if (part) part[channel] = value;
    else parts.push([0, 1, 2, 3].map((c) => (c === channel ? value : null)));
  }
  return parts;
}

export function isOneOperand(channels: Channels): boolean {
  return splitChannels(channels, false).length <= 1;
}

function hasIntegers(part: Channels): boolean {
  return part.some((value) => value?.isImmediate && bitsToVf(value.bits) < 0);
}

function mergeChannels(part: Channels): Reg {
  const first = part.find((value) => value !== null) ?? immUD(0);
  const equalsFirst = (value: Reg | null) => !value || (value.bits === first.bits && value.offset === first.offset);
  if (first.isUniform && part.every(equalsFirst)) return first;
  if (first.isImmediate) {
    const values = part.map((value) => value?.bits ?? 0);
    return immVF(values, hasIntegers(part) ? integerToVf : bitsToVf);
  }
  const [x, y, z, w] = [0, 1, 2, 3].map((channel) => (part[channel] ? getWordIndex(part[channel], channel) : channel));
  const base = first.isUniform ? first.at(first.nr, first.offset & 16).withRegion(1, SHARED_REGION) : first;
  return base.withSwizzle(packSwizzle(x, y, z, w));
}

/** A register whose channels are written by several instructions. */
export class VectorRegister {
  /** The mask of the channels written so far. */
  private writtenMask = 0;
  readonly reg: Reg;

  constructor(reg: Reg) {
    this.reg = reg;
  }

  /** Marks the channels in `mask` as written. Returns whether this is the register's first write. */
  markWritten(mask: number): boolean {
    const isFirst = this.writtenMask === 0;
    this.writtenMask |= mask;
    return isFirst;
  }

  copyMissing(b: InstBuilder, channels: Channels): void {
    const missing = channels.map((value, channel) => (this.writtenMask & (1 << channel) ? null : value));
    for (const part of splitChannels(missing, true)) {
      const src = mergeChannels(part);
      const type = src.type !== VF ? src.type : hasIntegers(part) ? D : F;
      const mask = getChannelMask(part);
      const mov = new Align16Builder(b.program, b.output, mask).mov(this.reg.retype(type), src);
      mov.startsValue = this.markWritten(mask);
    }
  }
}

/** One operand that provides `channels`, copied to a new register if they have several sources. */
export function gatherChannels(b: InstBuilder, channels: Channels): Reg {
  if (isOneOperand(channels)) return mergeChannels(channels);
  const gathered = new VectorRegister(b.temp(channels.find((value) => value !== null)?.type ?? F));
  gathered.copyMissing(b, channels);
  return gathered.reg;
}
