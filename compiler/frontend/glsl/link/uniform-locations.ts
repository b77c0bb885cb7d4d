/** Validates explicit uniform locations and atomic counter offsets. */
import { getChildType, stripArrays, type Type } from "../../../ir/types.ts";
import { getCounterSize } from "../check/uniforms.ts";
import { failLink, type Global, type LinkedStage } from "./stage.ts";

const MAX_UNIFORM_LOCATIONS = 98304;

interface UniformRange {
  readonly global: Global;
  /** The binding of a counter's buffer; -1 for a location. */
  readonly buffer: number;
  readonly start: number;
  readonly end: number;
}

/** A uniform, even if unused, must have the same location or offset in all stages and overlap no other uniform. */
export function checkUniformLocations(stages: readonly LinkedStage[]): void {
  const locations: UniformRange[] = [];
  const counters: UniformRange[] = [];
  for (const global of stages.flatMap((stage) => stage.interface)) {
    const { type, binding, offset } = global.variable;
    const start = global.symbol.uniformLocation;
    if (start >= 0) {
      const end = start + countLocations(type);
      if (end > MAX_UNIFORM_LOCATIONS) failLink(global, `goes past the last location, ${MAX_UNIFORM_LOCATIONS - 1}`);
      locations.push({ global, buffer: -1, start, end });
    }
    if (stripArrays(type).kind === "atomic_uint") {
      counters.push({ global, buffer: binding, start: offset, end: offset + getCounterSize(type) });
    }
  }
  checkRanges(locations, "location");
  checkRanges(counters, "offset");
}

function checkRanges(ranges: readonly UniformRange[], property: string): void {
  const byName = new Map<string, UniformRange>();
  for (const range of ranges) {
    const first = byName.get(range.global.variable.name) ?? range;
    if (first.start !== range.start) failLink(range.global, `has another ${property} in another stage`);
    byName.set(range.global.variable.name, first);
  }
  const sorted = [...byName.values()].sort((a, b) => a.buffer - b.buffer || a.start - b.start);
  for (const [index, { global, buffer, start }] of sorted.entries()) {
    const previous = sorted[index - 1];
    if (previous?.buffer === buffer && previous.end > start) {
      failLink(global, `overlaps '${previous.global.variable.name}' at ${property} ${start}`);
    }
  }
}

/** A matrix takes one location, as a scalar does. */
function countLocations(type: Type): number {
  if (type.kind === "array") return type.length * countLocations(getChildType(type, 0));
  return type.kind === "struct" ? type.fields.reduce((sum, field) => sum + countLocations(field.type), 0) : 1;
}
