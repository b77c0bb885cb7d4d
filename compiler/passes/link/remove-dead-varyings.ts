/** Removes the output components that the next stage never reads, and the variables that are then never written. */
import { CONTROL_FLOW } from "../../analysis/metadata.ts";
import { attributes } from "../../ir/attributes.ts";
import { Builder } from "../../ir/builder.ts";
import { removeIfUnused, removeInstr } from "../../ir/edit.ts";
import type { IntrinsicInstr } from "../../ir/instr.ts";
import { VaryingSlot } from "../../ir/locations.ts";
import { chaseScalar } from "../../ir/query.ts";
import { listComponents } from "../../ir/src.ts";
import { countSlots } from "../../ir/types.ts";
import { linkPass } from "../define.ts";
import { forEachInterface, isGeneric } from "./varyings.ts";

export const removeDeadVaryings = linkPass({
  name: "remove_dead_varyings",
  summary: "Removes the outputs that the next stage does not read",
  preserves: CONTROL_FLOW,
  run: (program, ctx) =>
    forEachInterface(program, ({ producer, stores, readMasks }) => {
      let progress = false;
      for (const store of stores) {
        const { location, component, writeMask } = store.attrs;
        const liveMask = writeMask & (readMasks[location] >> component);
        if (liveMask === writeMask || !isShaderOnlySlot(location) || !ctx.fire("dead", store)) continue;
        narrowStore(store, liveMask);
        progress = true;
      }
      if (!progress) return false;

      const storedSlots = new Set(stores.filter((store) => !store.removed).map((store) => store.attrs.location));
      producer.variables = producer.variables.filter(({ mode, location, type }) => {
        if (mode !== "shader_out" || !isShaderOnlySlot(location)) return true;
        const slots = Array.from({ length: countSlots(type) }, (_, i) => location + i);
        return slots.some((slot) => storedSlots.has(slot) || readMasks[slot]);
      });
      return true;
    }),
});

/** True for slots that fixed-function units do not read: generic varyings, colors, fog and texture coordinates. */
function isShaderOnlySlot(location: number): boolean {
  const isLegacy = location >= VaryingSlot.COL0 && location <= VaryingSlot.BFC1 && location !== VaryingSlot.PSIZ;
  return isLegacy || isGeneric(location);
}

function narrowStore(store: IntrinsicInstr, writeMask: number): void {
  const value = store.srcs[0].def;
  if (writeMask === 0) {
    removeInstr(store);
  } else {
    const b = new Builder(store.block.impl).at(store);
    const unused = { def: b.undef(1, value.bitSize), component: 0 };
    const scalars = listComponents(value.numComponents).map((i) =>
      writeMask & (1 << i) ? chaseScalar(value, i) : unused,
    );
    store.srcs[0].set(b.vecScalars(scalars));
    store.attrs = attributes({ writeMask }, store.attrs);
  }
  removeIfUnused(value);
}
