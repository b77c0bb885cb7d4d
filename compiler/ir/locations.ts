import type { Stage } from "./shader.ts";

/** Vertex input locations. TEX0 and GENERIC0 start numbered ranges. */
export const VertAttrib = {
  POS: 0,
  NORMAL: 1,
  COLOR0: 2,
  COLOR1: 3,
  FOG: 4,
  COLOR_INDEX: 5,
  TEX0: 6,
  POINT_SIZE: 14,
  GENERIC0: 15,
} as const;

/** Varying locations. TEX0, VAR0 and PATCH0 start numbered ranges. */
export const VaryingSlot = {
  POS: 0,
  COL0: 1,
  COL1: 2,
  FOGC: 3,
  TEX0: 4,
  PSIZ: 12,
  BFC0: 13,
  BFC1: 14,
  EDGE: 15,
  CLIP_VERTEX: 16,
  CLIP_DIST0: 17,
  CLIP_DIST1: 18,
  CULL_DIST0: 19,
  CULL_DIST1: 20,
  PRIMITIVE_ID: 21,
  LAYER: 22,
  VIEWPORT: 23,
  FACE: 24,
  PNTC: 25,
  TESS_LEVEL_OUTER: 26,
  TESS_LEVEL_INNER: 27,
  VIEW_INDEX: 30,
  VAR0: 32,
  PATCH0: 64,
} as const;

/** Fragment output locations. DATA0 starts a numbered range. */
export const FragResult = { DEPTH: 0, STENCIL: 1, COLOR: 2, SAMPLE_MASK: 3, DATA0: 4 } as const;

/** Returns names indexed by location. `ranges` gives the length of each numbered range, such as TEX0 to TEX7. */
function listNames(prefix: string, locations: Record<string, number>, ranges: Record<string, number>): string[] {
  const names: string[] = [];
  for (const [name, location] of Object.entries(locations)) names[location] = prefix + name;
  for (const [rangeName, length] of Object.entries(ranges)) {
    for (let index = 0; index < length; index++) names[locations[`${rangeName}0`] + index] = prefix + rangeName + index;
  }
  return names;
}

const vertexAttribNames = listNames("VERT_ATTRIB_", VertAttrib, { TEX: 8, GENERIC: 32 });
const printedSlots = { ...VaryingSlot, BOUNDING_BOX0: 28, BOUNDING_BOX1: 29, VIEWPORT_MASK: 31 };
const varyingSlotNames = listNames("VARYING_SLOT_", printedSlots, { TEX: 8, VAR: 32, PATCH: 32 });
const fragResultNames = listNames("FRAG_RESULT_", FragResult, { DATA: 8 });

/** The names of a stage's input or output locations, indexed by location. */
export function getLocationNames(stage: Stage, mode: "shader_in" | "shader_out"): readonly string[] {
  if (stage === "vertex" && mode === "shader_in") return vertexAttribNames;
  return stage === "fragment" && mode === "shader_out" ? fragResultNames : varyingSlotNames;
}

export function getFirstGenericLocation(stage: Stage, mode: "shader_in" | "shader_out"): number {
  if (stage === "vertex" && mode === "shader_in") return VertAttrib.GENERIC0;
  return stage === "fragment" && mode === "shader_out" ? FragResult.DATA0 : VaryingSlot.VAR0;
}
