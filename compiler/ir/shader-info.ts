/** A shader's declared properties, with their defaults. Plain data, so that it can be serialized as JSON. */
const DEFAULTS = {
  workgroupSize: [1, 1, 1] as [number, number, number],
  originUpperLeft: false,
  pixelCenterInteger: false,
  earlyFragmentTests: false,
  depthLayout: "none" as "none" | "any" | "greater" | "less" | "unchanged",
  /** The blend_support_* layouts that are not yet lowered, one bit per mode. */
  advancedBlendModes: 0,
  /** The primitives of a geometry or tessellation shader, as GLSL layout qualifiers. */
  inputPrimitive: "",
  outputPrimitive: "",
  /** A geometry shader's max_vertices, or a control shader's vertices. */
  verticesOut: 0,
  invocations: 1,
  tessSpacing: "",
  tessClockwise: false,
  tessPointMode: false,
  /** Memory sizes in bytes, set by lowering. */
  uniformSize: 0,
  sharedSize: 0,
  scratchSize: 0,
  /** The text of header lines from a dump that are not modeled. */
  unparsed: [] as string[],
};

export type ShaderInfo = typeof DEFAULTS;

export function createShaderInfo(): ShaderInfo {
  return { ...DEFAULTS, workgroupSize: [...DEFAULTS.workgroupSize], unparsed: [] };
}
