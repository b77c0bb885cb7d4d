/**
 * Packs a fragment shader's generic inputs four per slot, so that the producer writes fewer slots. Components that
 * always have the same value are deduplicated. Only components with the same interpolation mode share a slot.
 */

import { CONTROL_FLOW } from "../../analysis/metadata.ts";
import { attributes } from "../../ir/attributes.ts";
import { Builder } from "../../ir/builder.ts";
import { propagateCopy } from "../../ir/copy-propagation.ts";
import { removeIfUnused, removeInstr, replaceInstr } from "../../ir/edit.ts";
import type { Def, IntrinsicInstr } from "../../ir/instr.ts";
import { VaryingSlot } from "../../ir/locations.ts";
import { componentsRead, type Scalar } from "../../ir/query.ts";
import type { Shader } from "../../ir/shader.ts";
import { listComponents } from "../../ir/src.ts";
import type { InterpMode } from "../../ir/variable.ts";
import { linkPass } from "../define.ts";
import { declareSlot, forEachInterface, getInterpolation, isGeneric, type StageInterface } from "./varyings.ts";

export const packVaryings = linkPass({
  name: "pack_varyings",
  summary: "Packs a fragment shader's inputs into as few slots as possible",
  preserves: CONTROL_FLOW,
  run: (program, ctx) =>
    forEachInterface(program, (io) => {
      if (io.consumer.stage !== "fragment" || io.isPinned) return false;
      const loads = io.loads.filter((load) => isGeneric(load.attrs.location));
      const stores = io.stores.filter((store) => isGeneric(store.attrs.location));
      const plan = planSlots(io, loads);
      if (plan === null) return false;
      const maxLocation = Math.max(...stores.map((store) => store.attrs.location));
      const isProfitable = VaryingSlot.VAR0 + plan.slots.length <= maxLocation || plan.sharesValues;
      if (!isProfitable || !ctx.fire("pack", null)) return false;

      for (const load of loads) repackLoad(load, plan.remap);
      repackStores(io.producer, stores, plan.slots);
      declareSlots(io.producer, "shader_out", plan.slots);
      declareSlots(io.consumer, "shader_in", plan.slots);
      return true;
    }),
});

interface Slot {
  readonly interpolation: InterpMode;
  readonly values: Scalar[];
}

interface PackingPlan {
  readonly slots: Slot[];
  /** Maps each old `slot * 4 + component` to the new one. */
  readonly remap: Map<number, number>;
  sharesValues: boolean;
}

/** Null unless every component that is read has one known value. */
function planSlots({ values }: StageInterface, loads: readonly IntrinsicInstr[]): PackingPlan | null {
  const readComponents = new Map<number, InterpMode>();
  for (const load of loads) {
    const readMask = componentsRead(load);
    for (let i = 0; i < load.numComponents; i++) {
      if (readMask & (1 << i))
        readComponents.set(load.attrs.location * 4 + load.attrs.component + i, getInterpolation(load));
    }
  }

  const plan: PackingPlan = { slots: [], remap: new Map(), sharesValues: false };
  for (const [key, interpolation] of [...readComponents].sort(([a], [b]) => a - b)) {
    const value = values.get(key);
    if (!value) return null;
    const isSame = (other: Scalar): boolean => other.def === value.def && other.component === value.component;
    const compatibleSlots = plan.slots.filter((slot) => slot.interpolation === interpolation);
    let slot = compatibleSlots.find((other) => other.values.some(isSame));
    slot ??= compatibleSlots.find((other) => other.values.length < 4);
    if (slot === undefined) {
      slot = { interpolation, values: [] };
      plan.slots.push(slot);
    }
    if (slot.values.some(isSame)) plan.sharesValues = true;
    else slot.values.push(value);
    plan.remap.set(key, (VaryingSlot.VAR0 + plan.slots.indexOf(slot)) * 4 + slot.values.findIndex(isSame));
  }
  return plan;
}

function repackLoad(load: IntrinsicInstr, remap: PackingPlan["remap"]): void {
  const b = new Builder(load.block.impl).at(load);
  const sources = load.srcs.map((src) => src.def);
  const readMask = componentsRead(load);
  const scalars = listComponents(load.numComponents).map((i): Def => {
    const packed = remap.get(load.attrs.location * 4 + load.attrs.component + i);
    if (packed === undefined || !(readMask & (1 << i))) return b.undef();
    const attrs = attributes({ base: packed >> 2, location: packed >> 2, component: packed & 3 }, load.attrs);
    return b.rawIntrinsic(load.op, sources, 1, 32, attrs);
  });
  const value = b.vec(scalars);
  replaceInstr(load, value);
  if (value.kind === "alu") propagateCopy(value);
}

function repackStores(producer: Shader, stores: readonly IntrinsicInstr[], slots: readonly Slot[]): void {
  const b = new Builder(producer.entry).at(stores[stores.length - 1]);
  const zero = b.immInt(0);
  for (const [index, { values, interpolation }] of slots.entries()) {
    const location = VaryingSlot.VAR0 + index;
    const valueType = interpolation === "flat" ? "uint32" : "float32";
    b.storeOutput(b.vecScalars(values), zero, { base: location, range: 1, location, valueType });
  }
  for (const store of stores) {
    removeInstr(store);
    removeIfUnused(store.srcs[0].def);
  }
}

function declareSlots(shader: Shader, mode: "shader_in" | "shader_out", slots: readonly Slot[]): void {
  shader.variables = shader.variables.filter((variable) => variable.mode !== mode || !isGeneric(variable.location));
  for (const [index, { values, interpolation }] of slots.entries()) {
    declareSlot(shader, mode, VaryingSlot.VAR0 + index, interpolation, values.length);
  }
}
