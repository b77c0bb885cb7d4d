/**
 * The equations of KHR_blend_equation_advanced. Mode `i` is bit `i` of a shader's `advancedBlendModes`, and is selected
 * by the uniform value `i + 1`. The value 0 disables advanced blending.
 */
export const advancedBlendModes = [
  "multiply",
  "screen",
  "overlay",
  "darken",
  "lighten",
  "colordodge",
  "colorburn",
  "hardlight",
  "softlight",
  "difference",
  "exclusion",
  "hsl_hue",
  "hsl_saturation",
  "hsl_color",
  "hsl_luminosity",
] as const;

export type AdvancedBlendMode = (typeof advancedBlendModes)[number];
