import { VaryingSlot } from "../../../ir/locations.ts";
import type { DriverValue, ThreadLayout } from "../ir/layout.ts";
import { messages, URB_SIMD8_WRITE } from "../ir/messages.ts";
import { immUD, NULL, type Reg, register, UD } from "../ir/reg.ts";
import { emitSend } from "../ir/send.ts";
import { splat } from "../vec4/operands.ts";
import type { Selector } from "./selector.ts";
import type { ShaderUsage } from "./usage.ts";

/** The output words in the header slot of a URB entry. Its first word is reserved. */
const HEADER_WORDS = [-1, VaryingSlot.LAYER * 4, VaryingSlot.VIEWPORT * 4, VaryingSlot.PSIZ * 4];
/** The clipper requires these slots directly after the header. */
const LEADING_SLOTS: readonly number[] = [VaryingSlot.POS, VaryingSlot.CLIP_DIST0, VaryingSlot.CLIP_DIST1];
const WORDS_PER_WRITE = 8;
const URB_HANDLES = register(1, UD);
/** The vertex fetcher delivers these as extra attributes. */
const VERTEX_VALUES: DriverValue[][] = [["firstVertex", "baseInstance", "vertexId", "instanceId"], ["drawId"]];

/** Adds the driver's values to the shader's attributes, and returns the number of slots. */
export function layOutAttributes({ inputs }: ThreadLayout, { driverValues }: ShaderUsage): number {
  return inputs.push(...VERTEX_VALUES.filter((slot) => slot.some((value) => driverValues.has(value))));
}

export function readVertexInput(s: Selector, location: number, component: number): Reg {
  return getAttribute(s, s.program.layout.inputs.indexOf(location) * 4 + component);
}

export function readVertexValue(s: Selector, value: DriverValue): Reg {
  const slot = VERTEX_VALUES.find((values) => values.includes(value)) ?? [];
  return getAttribute(s, s.program.layout.inputs.indexOf(slot) * 4 + slot.indexOf(value));
}

function getAttribute({ program }: Selector, word: number): Reg {
  const { inputStart } = program.layout;
  return program.isVec4 ? splat(register(inputStart + (word >> 2), UD), word & 3) : register(inputStart + word, UD);
}

/** Lays out a vertex's URB entry: for each of its words, the output word that it holds, or -1. */
export function layOutUrbEntry(storedWords: readonly number[]): number[] {
  const locations = new Set([VaryingSlot.POS, ...storedWords.map((word) => word >> 2)]);
  // With clip distances the header reserves both of their slots.
  const clipSlots = [VaryingSlot.CLIP_DIST0, VaryingSlot.CLIP_DIST1];
  if (clipSlots.some((slot) => locations.has(slot))) for (const slot of clipSlots) locations.add(slot);
  const getRank = (location: number): number => location - (LEADING_SLOTS.includes(location) ? VaryingSlot.PATCH0 : 0);
  const words = HEADER_WORDS.slice();
  for (const location of [...locations].sort((a, b) => getRank(a) - getRank(b))) {
    const first = location * 4;
    if (!HEADER_WORDS.includes(first)) words.push(first, first + 1, first + 2, first + 3);
  }
  const isPaddingLast =
    words.at(-4) === VaryingSlot.CLIP_DIST1 * 4 && !storedWords.some((word) => word >> 2 === VaryingSlot.CLIP_DIST1);
  return words.slice(0, isPaddingLast ? -4 : undefined).map((word) => (storedWords.includes(word) ? word : -1));
}

/**
 * Writes the outputs two slots at a time, and ends the thread. The header slot is omitted if nothing in it is stored,
 * since the fixed-function state then supplies the point size, layer and viewport.
 */
export function writeUrbEntry(s: Selector): void {
  const { outputs } = s;
  const { urbWords } = s.program.layout;
  urbWords.push(...layOutUrbEntry([...outputs.keys()]));
  const hasHeader = urbWords.slice(0, 4).some((word) => word >= 0);
  const values = urbWords.map((word, index) => outputs.get(word) ?? (index < 4 ? immUD(0) : NULL));

  for (let first = hasHeader ? 0 : 4; first < values.length; first += WORDS_PER_WRITE) {
    const data = values.slice(first, first + WORDS_PER_WRITE);
    while (data.length > 1 && data[data.length - 1].isNull) data.pop();
    const control = URB_SIMD8_WRITE | ((first / 4) << 4);
    const endOfThread = first + WORDS_PER_WRITE >= values.length;
    emitSend(s.b, { message: messages.urbWrite, control, header: [URB_HANDLES], data, endOfThread });
  }
}
