import type { Scalar } from "../../../ir/query.ts";
import { encodeVec4Urb, messages, Sfid } from "../ir/messages.ts";
import { eu } from "../ir/opcodes.ts";
import { FIRST_MRF, immUD, NULL, REG_BYTES, type Reg, register, UD } from "../ir/reg.ts";
import type { Selector } from "../select/selector.ts";
import { layOutUrbEntry } from "../select/vertex.ts";
import { VectorRegister } from "./operands.ts";
import { findStoredScalars, isOnlyStored, type RegisterHints } from "./register-hints.ts";

/** A message has at most 15 registers, and the first is its header. */
const SLOTS_PER_WRITE = 14;
const ALL_CHANNEL_ENABLES = 0xff00;

/** A vertex's outputs. Each slot is one register of a URB write, with both vertices interleaved. */
export class UrbEntry {
  private readonly payloads: Reg[] = [];
  private readonly slots: VectorRegister[] = [];
  private readonly s: Selector;

  /** Reserves the payloads, and hints their registers as the destinations of the stored values. */
  constructor(s: Selector, hints: RegisterHints) {
    this.s = s;
    const stored = findStoredScalars(s.shader);
    const { urbWords } = s.program.layout;
    const usesMrf = s.device.mrf.count > 0;
    urbWords.push(...layOutUrbEntry([...stored.keys()]));
    for (let slot = 0; slot < urbWords.length / 4; slot++) {
      if (slot % SLOTS_PER_WRITE === 0) {
        const length = this.getMessageLength(slot);
        this.payloads.push(usesMrf ? register(FIRST_MRF + 1, UD) : s.program.allocate(length, UD));
      }
      const payload = this.payloads[this.payloads.length - 1];
      this.slots.push(new VectorRegister(payload.plusBytes((1 + (slot % SLOTS_PER_WRITE)) * REG_BYTES)));
      const words = urbWords.slice(slot * 4, slot * 4 + 4);
      // Message registers are write-only, and later URB writes reuse those of the first write.
      const fitsMrf = ({ def }: Scalar): boolean =>
        slot < SLOTS_PER_WRITE &&
        isOnlyStored(def) &&
        [...stored].every(([word, other]) => other.def !== def || words.includes(word));
      const scalars = words.map((word) => stored.get(word));
      hints.addHints(this.slots[slot], usesMrf ? scalars.map((x) => (x && fitsMrf(x) ? x : undefined)) : scalars);
    }
  }

  /** The URB takes whole pairs of slots. */
  private getMessageLength(slot: number): number {
    return (Math.min(SLOTS_PER_WRITE, this.s.program.layout.urbWords.length / 4 - slot) + 1) | 1;
  }

  /** Copies the values that were not computed in place, sends the URB writes, and ends the thread. */
  write(): void {
    const { b, scalar, outputs, device, program } = this.s;
    const { urbWords } = program.layout;
    for (const [index, payload] of this.payloads.entries()) {
      const first = index * SLOTS_PER_WRITE;
      for (let slot = first; slot < Math.min(this.slots.length, first + SLOTS_PER_WRITE); slot++) {
        // The header slot is always part of the write, so its unused dwords must be 0.
        const defaultValue = slot === 0 ? immUD(0) : null;
        const values = urbWords.slice(slot * 4, slot * 4 + 4).map((word) => outputs.get(word) ?? defaultValue);
        this.slots[slot].copyMissing(b, values);
      }
      const g0 = register(0, UD);
      scalar.mov(payload, g0);
      if (device.generation === 7)
        b.allLanes(1).binary(eu.or, payload.plusBytes(20), g0.element(5), immUD(ALL_CHANNEL_ENABLES));

      const endOfThread = index === this.payloads.length - 1;
      const descriptor = (this.getMessageLength(first) << 25) | encodeVec4Urb(device, first, endOfThread);
      const send = { message: messages.urbWrite, sfid: Sfid.Urb, descriptor, indirect: false, exMlen: 0 };
      b.emit(eu.send, NULL, [payload]).send = { ...send, endOfThread };
    }
  }
}
