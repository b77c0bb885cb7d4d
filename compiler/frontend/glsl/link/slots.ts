import { FragResult, VaryingSlot } from "../../../ir/locations.ts";
import { countSlots, getChildType, isScalarOrVector, stripArrays, type Type } from "../../../ir/types.ts";
import { getBaseLocation } from "../check/interface.ts";
import { failLink, type Global } from "./stage.ts";

const GENERIC_SLOT_COUNT = 32;
const MAX_COLOR_OUTPUTS = 8;
const FULL_SLOT_MASK = 0xf;

/** Allocates the locations of one interface: varyings, vertex attributes or color outputs. */
export class SlotAllocator {
  /** The components in use at each location. */
  private readonly usedMasks: number[] = new Array(VaryingSlot.PATCH0 + GENERIC_SLOT_COUNT).fill(0);
  /** For each packed location, the packing class that its variables share. */
  private readonly packingClasses: (string | undefined)[] = [];

  /** Reserves the explicit locations of one side of the interface. */
  reserve(globals: readonly Global[]): void {
    const used: number[] = [];
    for (const global of globals) {
      const { location, component, index, mode } = global.variable;
      if (location < 0) continue;
      const end = location + countSlots(getSlotType(global));
      if (end > getSlotRange(global)[1]) failLink(global, "does not fit at its location");
      const mayAlias = mode === "shader_in" && global.unit.stage === "vertex";
      const mask = getComponentMask(global) << (component + 4 * index);
      for (let slot = location; slot < end; slot++) {
        if (used[slot] & mask && !mayAlias) failLink(global, "overlaps another variable at its location");
        used[slot] |= mask;
      }
      this.usedMasks.fill(FULL_SLOT_MASK, location, end);
    }
  }

  /** Whether `globals` need more locations than are free, without packing. */
  wouldOverflow(globals: readonly Global[]): boolean {
    const slotCount = globals.reduce((sum, global) => sum + countSlots(getSlotType(global)), 0);
    return slotCount > this.usedMasks.slice(VaryingSlot.VAR0, VaryingSlot.PATCH0).filter((mask) => mask === 0).length;
  }

  /**
   * Assigns the first location and component that fit, or returns false. If `packed` is true, the variable may share
   * locations, and an array of scalars is stored four elements per location.
   */
  allocate(global: Global, packed: boolean): boolean {
    const { variable } = global;
    const type = getSlotType(global);
    variable.compact = packed && type.kind === "array" && type.length >= 4 && getChildType(type, 0).kind === "scalar";
    const slotCount = variable.compact ? Math.ceil(type.length / 4) : countSlots(type);
    const [first, end] = getSlotRange(global);
    const { base } = stripArrays(variable.type);
    const packingClass = packed
      ? [base, variable.interpolation, variable.centroid, variable.sample, slotCount].join()
      : undefined;
    const mask = packed && !variable.compact ? getComponentMask(global) : FULL_SLOT_MASK;
    for (let location = first; location + slotCount <= end; location++) {
      for (let component = 0; mask << component <= FULL_SLOT_MASK; component++) {
        if (!this.isFree(location, slotCount, mask << component, packingClass)) continue;
        for (let slot = location; slot < location + slotCount; slot++) {
          this.usedMasks[slot] |= mask << component;
          if (packed) this.packingClasses[slot] = packingClass;
        }
        variable.location = location;
        variable.component = component;
        return true;
      }
    }
    return false;
  }

  private isFree(location: number, slotCount: number, mask: number, packingClass: string | undefined): boolean {
    for (let slot = location; slot < location + slotCount; slot++) {
      const used = this.usedMasks[slot];
      if (used !== 0 && (used & mask || this.packingClasses[slot] !== packingClass)) return false;
    }
    return true;
  }
}

/** Returns the variable's type without its per-vertex array dimension. */
export function getSlotType({ symbol, variable }: Global): Type {
  return symbol.perVertex ? getChildType(variable.type, 0) : variable.type;
}

function getComponentMask({ variable }: Global): number {
  const leaf = stripArrays(variable.type);
  return isScalarOrVector(leaf) ? (1 << leaf.components) - 1 : FULL_SLOT_MASK;
}

function getSlotRange({ unit, symbol }: Global): [first: number, end: number] {
  const first = getBaseLocation(unit, symbol);
  return [first, first + (first === FragResult.DATA0 ? MAX_COLOR_OUTPUTS : GENERIC_SLOT_COUNT)];
}
