/** The binding table, the sampler table, and the splitting of messages that are too wide for their shared function. */
import type { Def } from "../../../ir/instr.ts";
import { countTableEntries, isBlockArray, stripArrays } from "../../../ir/types.ts";
import type { Variable } from "../../../ir/variable.ts";
import type { InstBuilder } from "../ir/builder.ts";
import type { Surface } from "../ir/layout.ts";
import { Cond } from "../ir/opcodes.ts";
import { immUD, NULL, type Reg, type RegType, UD } from "../ir/reg.ts";
import type { Selector } from "./selector.ts";
import { readFirstLane } from "./subgroup.ts";

const MAX_SURFACES = 240;
const HANDLE_TYPE_KINDS: Partial<Record<Surface["kind"], readonly string[]>> = {
  image: ["image"],
  texture: ["sampler", "texture", "bare_sampler"],
};

/** A table index in a message descriptor: a constant, plus a scalar that is known only at run time. */
export interface TableIndex {
  readonly control: number;
  readonly dynamicControl?: Reg;
}

export function bindSurface(s: Selector, kind: Surface["kind"], index: number): number {
  const { surfaces } = s.program.layout;
  const existingIndex = surfaces.findIndex((surface) => surface.kind === kind && surface.index === index);
  if (existingIndex >= 0) return existingIndex;
  if (surfaces.length >= MAX_SURFACES) throw s.unsupported(`more than ${MAX_SURFACES} surfaces`);
  return surfaces.push({ kind, index }) - 1;
}

/** The entry for object `base + index` of a kind. */
export function indexSurface(s: Selector, kind: Surface["kind"], base: number, index: Def | undefined): TableIndex {
  const offset = index === undefined ? immUD(0) : s.readAs(index, 0, UD);
  if (offset.isImmediate) return { control: bindSurface(s, kind, base + offset.bits) };

  const { surfaces } = s.program.layout;
  // An extra null entry absorbs out-of-range indices.
  const count = Math.max(base, countBindings(s, kind)) - base;
  const indices = surfaces.map((surface) => (surface.kind === kind ? surface.index : -1));
  let first = findRange(indices, base, count + 1);
  if (first < 0) {
    first = surfaces.length;
    for (let i = 0; i <= count; i++) surfaces.push({ kind, index: base + i });
    if (surfaces.length > MAX_SURFACES) throw s.unsupported(`more than ${MAX_SURFACES} surfaces`);
  }
  return { control: first, dynamicControl: emitClampedIndex(s, offset, count) };
}

/** The sampler-table entry for sampler `base + index`. */
export function indexSampler(s: Selector, base: number, index: Def | undefined): TableIndex {
  const { samplers } = s.program.layout;
  const offset = index === undefined ? immUD(0) : s.readAs(index, 0, UD);
  // Overlapping ranges would duplicate entries, so if the table can hold every sampler, it lists them all in order.
  const boundCount = samplers.length === 0 ? countBindings(s, "texture") : 0;
  for (let i = 0; boundCount <= s.device.samplers && i < boundCount; i++) samplers.push(i);
  const count = offset.isImmediate ? 1 : Math.max(1, countBindings(s, "texture") - base);
  let first = offset.isImmediate ? samplers.indexOf(base + offset.bits) : findRange(samplers, base, count);
  if (first < 0) {
    first = samplers.length;
    for (let i = 0; i < count; i++) samplers.push(base + offset.bits + i);
  }
  if (samplers.length > s.device.samplers) throw s.unsupported(`more than ${s.device.samplers} samplers`);
  return { control: first, dynamicControl: offset.isImmediate ? undefined : emitClampedIndex(s, offset, count - 1) };
}

/** The index at which `table` holds `count` consecutive numbers starting with `base`, or -1. */
function findRange(table: readonly number[], base: number, count: number): number {
  const range = Array.from({ length: count }, (_, i) => base + i);
  return table.findIndex((_, start) => range.every((index, i) => table[start + i] === index));
}

/** One past the highest binding index of the shader's variables of this `kind`. */
function countBindings(s: Selector, kind: Surface["kind"]): number {
  const countEntries = ({ mode, type }: Variable): number => {
    const leaf = stripArrays(type).kind;
    if (mode === "ubo" || mode === "ssbo") return mode !== kind ? 0 : isBlockArray(type) ? countTableEntries(type) : 1;
    if (leaf === "atomic_uint") return Number(kind === "ssbo");
    // Handles inside structs have already been split into separate variables.
    return HANDLE_TYPE_KINDS[kind]?.includes(leaf) ? countTableEntries(type) : 0;
  };
  const boundVariables = s.shader.variables.filter((variable) => countEntries(variable) > 0);
  return Math.max(0, ...boundVariables.map((variable) => variable.driverLocation + countEntries(variable)));
}

/** Non-uniform indices have already been lowered to loops, so the first active lane's index is valid for all. */
function emitClampedIndex(s: Selector, index: Reg, max: number): Reg {
  return s.scalar.extreme(Cond.L, s.scalar.temp(UD), readFirstLane(s, index), immUD(max)).dst.element(0);
}

type EmitSend = (b: InstBuilder, dst: Reg, responseLength: number) => void;

/** Calls `send` per `width` lanes with registers for `components` values, and returns the values at full width. */
export function splitMessage(s: Selector, width: number, type: RegType, components: number, send: EmitSend): Reg[] {
  const pieceWidth = Math.min(width, s.b.execSize);
  const isFullWidth = pieceWidth === s.b.execSize;
  const results: Reg[] = [];
  for (let lane = 0; lane < s.b.execSize; lane += pieceWidth) {
    const b = s.b.lanes(pieceWidth, lane);
    const dst = components === 0 ? NULL : b.temp(type, components);
    send(b, dst, (components * pieceWidth) >> 3);
    for (let c = 0; c < components; c++) {
      results[c] ??= isFullWidth ? b.component(dst, c) : s.b.temp(type);
      if (!isFullWidth) b.mov(results[c].fromLane(lane), b.component(dst, c));
    }
  }
  return results;
}

/** The part of each full-width value that belongs to the lanes of `b`. */
export function sliceLanes(b: InstBuilder, values: readonly Reg[]): readonly Reg[] {
  return b.group === 0 ? values : values.map((value) => value.fromLane(b.group));
}
