/** The versions and extensions that provide a keyword, built-in or feature. */
export interface Availability {
  /** The first desktop version with the feature; `desktopEnd` is the first core version without it. */
  readonly desktop: number;
  readonly desktopEnd: number;
  readonly es: number;
  readonly esEnd: number;
  readonly extensions: readonly string[];
}

const NEVER = 9999;

/**
 * Parses a description such as `"130 300es EXT_gpu_shader4"`: available from GLSL 1.30, from ES 3.00, or with that
 * extension. The range `"110-140"` ends before 1.40, except in the compatibility profile.
 */
export function parseAvailability(description: string): Availability {
  const extensions: string[] = [];
  const result = { desktop: NEVER, desktopEnd: NEVER, es: NEVER, esEnd: NEVER, extensions };
  for (const word of description.split(" ")) {
    const range = /^(\d+)(?:-(\d+))?(es)?$/.exec(word);
    if (range?.[3]) {
      result.es = Number(range[1]);
      result.esEnd = Number(range[2] ?? NEVER);
    } else if (range) {
      result.desktop = Number(range[1]);
      result.desktopEnd = Number(range[2] ?? NEVER);
    } else if (word) {
      extensions.push(`GL_${word}`);
    }
  }
  return result;
}

export const VERSIONS = {
  desktop: [110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460],
  es: [100, 300, 310, 320],
};

/** How `shadow2D` and similar functions replicate their scalar result into a vec4. */
export type DepthTextureMode = "luminance" | "intensity" | "alpha" | "red";

/** The dialect of one shader, set by the preprocessor from `#version` and `#extension`. */
export class Language {
  version = 110;
  es = false;
  hasVersionDirective = false;
  /** Whether the fixed-function built-ins remain available after GLSL 1.30. */
  compatibility = false;
  /** Set by `#pragma STDGL invariant(all)`. */
  allInvariant = false;
  readonly extensions = new Set<string>();
  /** Selects the dialect of GL_KHR_vulkan_glsl where it conflicts with OpenGL's. */
  readonly vulkan: boolean;
  readonly depthTextureMode: DepthTextureMode;

  constructor(vulkan: boolean, depthTextureMode: DepthTextureMode) {
    this.vulkan = vulkan;
    this.depthTextureMode = depthTextureMode;
  }

  has(feature: Availability): boolean {
    const { version } = this;
    if (this.es) {
      if (version >= feature.es && version < feature.esEnd) return true;
    } else if (version >= feature.desktop && (version < feature.desktopEnd || this.compatibility)) {
      return true;
    }
    if (this.extensions.size === 0) return false;
    for (const extension of feature.extensions) if (this.extensions.has(extension)) return true;
    return false;
  }

  /** Returns the end of an error message, "is not available in ...", for a feature that this dialect lacks. */
  explainMissing(feature: Availability): string {
    const minVersion = this.es ? feature.es : feature.desktop;
    const alternatives = minVersion > this.version && minVersion !== NEVER ? [formatVersion(minVersion, this.es)] : [];
    alternatives.push(...feature.extensions.filter((name) => supportsExtension(name, this.es)));
    const missing = `is not available in ${formatVersion(this.version, this.es)}`;
    return alternatives.length === 0 ? missing : `${missing}; it needs ${alternatives.join(" or ")}`;
  }
}

function formatVersion(version: number, es: boolean): string {
  return `GLSL ${es ? "ES " : ""}${(version / 100).toFixed(2)}`;
}

function parseExtensions(names: string): Set<string> {
  return new Set(names.split(/\s+/).map((name) => `GL_${name}`));
}

const COMMON_EXTENSIONS = parseExtensions(`KHR_blend_equation_advanced EXT_shader_framebuffer_fetch
  EXT_shader_framebuffer_fetch_non_coherent EXT_shader_integer_mix EXT_demote_to_helper_invocation
  EXT_shader_image_load_formatted EXT_texture_shadow_lod GOOGLE_include_directive GOOGLE_cpp_style_line_directive
  KHR_vulkan_glsl EXT_nonuniform_qualifier EXT_multiview EXT_control_flow_attributes EXT_scalar_block_layout
  EXT_samplerless_texture_functions KHR_shader_subgroup_basic KHR_shader_subgroup_vote KHR_shader_subgroup_ballot
  KHR_shader_subgroup_arithmetic KHR_shader_subgroup_shuffle KHR_shader_subgroup_shuffle_relative
  KHR_shader_subgroup_quad KHR_shader_subgroup_clustered`);

const DESKTOP_EXTENSIONS = parseExtensions(`ARB_arrays_of_arrays ARB_compatibility ARB_compute_shader
  ARB_conservative_depth AMD_conservative_depth ARB_cull_distance ARB_derivative_control ARB_draw_buffers
  ARB_draw_instanced ARB_enhanced_layouts ARB_ES2_compatibility ARB_ES3_compatibility ARB_ES3_1_compatibility
  ARB_explicit_attrib_location ARB_explicit_uniform_location ARB_fragment_coord_conventions
  ARB_fragment_layer_viewport ARB_gpu_shader5 ARB_sample_shading ARB_separate_shader_objects
  ARB_shader_atomic_counters ARB_shader_atomic_counter_ops ARB_shader_bit_encoding ARB_shader_draw_parameters
  ARB_shader_group_vote ARB_shader_image_load_store ARB_shader_image_size ARB_shader_stencil_export
  ARB_shader_storage_buffer_object ARB_shader_texture_image_samples ARB_shader_texture_lod
  ARB_shader_viewport_layer_array AMD_vertex_shader_layer AMD_vertex_shader_viewport_index
  ARB_shading_language_420pack ARB_shading_language_include ARB_shading_language_packing ARB_tessellation_shader
  ARB_texture_cube_map_array ARB_texture_gather ARB_texture_multisample ARB_texture_query_levels
  ARB_texture_query_lod ARB_texture_rectangle ARB_uniform_buffer_object ARB_viewport_array EXT_gpu_shader4
  EXT_texture_array AMD_shader_trinary_minmax`);

const ES_EXTENSIONS = parseExtensions(`OES_standard_derivatives OES_texture_3D OES_EGL_image_external
  OES_EGL_image_external_essl3 EXT_shader_texture_lod EXT_shadow_samplers EXT_frag_depth EXT_draw_buffers
  EXT_blend_func_extended EXT_clip_cull_distance EXT_separate_shader_objects EXT_gpu_shader5 OES_gpu_shader5
  EXT_geometry_shader OES_geometry_shader EXT_geometry_point_size OES_geometry_point_size EXT_tessellation_shader
  OES_tessellation_shader EXT_tessellation_point_size OES_tessellation_point_size EXT_shader_io_blocks
  OES_shader_io_blocks EXT_texture_buffer OES_texture_buffer EXT_texture_cube_map_array OES_texture_cube_map_array
  OES_sample_variables OES_shader_image_atomic OES_shader_multisample_interpolation
  OES_texture_storage_multisample_2d_array EXT_shader_implicit_conversions OES_viewport_array NV_image_formats
  NV_shader_noperspective_interpolation`);

/** Whether `#extension` accepts `name`. A supported extension is also a predefined macro. */
export function supportsExtension(name: string, es: boolean): boolean {
  return COMMON_EXTENSIONS.has(name) || getDialectExtensions(es).has(name);
}

/** The extensions exclusive to ES if `es` is true, or else to desktop GLSL. */
export function getDialectExtensions(es: boolean): ReadonlySet<string> {
  return es ? ES_EXTENSIONS : DESKTOP_EXTENSIONS;
}

export const ALL_EXTENSIONS = [...COMMON_EXTENSIONS, ...DESKTOP_EXTENSIONS, ...ES_EXTENSIONS];

/** Names the unsupported feature that `extension` provides, for error messages. */
export function getUnsupportedFeature(extension: string): string | undefined {
  if (/ray_(tracing|query)/.test(extension)) return "ray tracing";
  if (/mesh_shader/.test(extension)) return "mesh shaders";
  if (/fp64|float64|attrib_64bit/.test(extension)) return "doubles";
  if (/int64/.test(extension)) return "64-bit integers";
  if (/subroutine/.test(extension)) return "subroutines";
  return undefined;
}

/** Availability descriptions shared by several tables, in the syntax of `parseAvailability`. */
export const since = {
  always: "110 100es",
  fixedFunction: "110-140",
  integers: "130 300es EXT_gpu_shader4",
  gpuShader5: "400 320es ARB_gpu_shader5 EXT_gpu_shader5 OES_gpu_shader5",
  bitFields: "400 310es ARB_gpu_shader5",
  sampleInterpolation: "400 320es ARB_gpu_shader5 OES_shader_multisample_interpolation",
  tessellation: "400 320es ARB_tessellation_shader EXT_tessellation_shader OES_tessellation_shader",
  geometry: "150 320es EXT_geometry_shader OES_geometry_shader",
  compute: "430 310es ARB_compute_shader",
  uniformBlocks: "140 300es ARB_uniform_buffer_object",
  storageBuffers: "430 310es ARB_shader_storage_buffer_object",
  images: "420 310es ARB_shader_image_load_store",
  atomicCounters: "420 310es ARB_shader_atomic_counters",
  pack420: "420 ARB_shading_language_420pack",
  vulkan: "140 310es",
} as const;
