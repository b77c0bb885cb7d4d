import type { Bindings } from "../../../device/stage.ts";
import type { Inst } from "../ir/instruction.ts";
import type { Surface } from "../ir/layout.ts";
import { getMlen, getRlen, HEADER_PRESENT } from "../ir/messages.ts";
import type { IntelProgram } from "../ir/program.ts";
import type { Thread } from "./thread.ts";

/** The sampler table's address, passed to each thread in g0. */
export const SAMPLER_TABLE = 0x4000;

/** A message to a shared function. The payload has `length` registers, and its header ends at `bodyStart`. It is copied,
 * because the response may overwrite it.
 */
export class Request {
  readonly payload = words;
  readonly floats = floats;
  readonly length: number;
  readonly bodyStart: number;
  readonly program: IntelProgram;
  readonly sender: Thread;
  readonly inst: Inst;
  readonly descriptor: number;
  /** The enabled lanes, relative to the instruction's first lane. */
  readonly mask: number;
  readonly bindings: Bindings;

  constructor(sender: Thread, inst: Inst, descriptor: number, mask: number, bindings: Bindings) {
    this.sender = sender;
    this.inst = inst;
    this.descriptor = descriptor;
    this.mask = mask;
    this.bindings = bindings;
    const { i32 } = sender.registers;
    const mlen = getMlen(descriptor);
    this.length = mlen + (inst.send?.exMlen ?? 0);
    for (let i = 0; i < mlen * 8; i++) words[i] = i32[inst.srcs[0].nr * 8 + i];
    for (let i = mlen * 8; i < this.length * 8; i++) words[i] = i32[(inst.srcs[1].nr - mlen) * 8 + i];
    this.bodyStart = descriptor & HEADER_PRESENT ? 1 : 0;
    this.program = sender.kernel.program;
  }

  get surface(): Surface | undefined {
    return this.program.layout.surfaces[this.descriptor & 255];
  }

  get lanes(): number[] {
    const lanes: number[] = [];
    for (let lane = 0; lane < 32; lane++) if (this.mask & (1 << lane)) lanes.push(lane);
    return lanes;
  }

  /** Writes one word of the response, unless `word` is past the response length. */
  respond(word: number, bits: number): void {
    if (word < getRlen(this.descriptor) * 8) this.sender.registers.i32[this.inst.dst.nr * 8 + word] = bits;
  }
}

// Requests are handled one at a time, so they share one payload buffer.
const words = new Int32Array(32 * 8);
const floats = new Float32Array(words.buffer);
