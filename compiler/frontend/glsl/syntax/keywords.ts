import { type Language, parseAvailability, since } from "../language.ts";
import { type Atom, intern, Token } from "./atoms.ts";

/** Classifies `word` in the shader's dialect as a keyword, a reserved word or an identifier. */
export function classifyWord(word: Atom, language: Language): Token {
  if (word.availability === undefined || language.has(word.availability)) return word.kind;
  return word.reservedIn !== undefined && language.has(word.reservedIn) ? Token.Reserved : Token.Identifier;
}

/** Returns an error message if the reserved word belongs to an unsupported feature. */
export function getUnsupportedError({ text }: Atom): string | undefined {
  if (/^(double|dvec|dmat)/.test(text)) return `doubles are not supported ('${text}')`;
  return text === "subroutine" ? "subroutines are not supported" : undefined;
}

export function explainReserved(word: Atom, language: Language): string {
  const { text } = word;
  if (word.kind === Token.Reserved || word.availability === undefined) return `'${text}' is a reserved word`;
  return `'${text}' ${language.explainMissing(word.availability)}`;
}

/** Defines `words` as keywords. Outside `available` they are identifiers, unless `reservedIn` covers the version. */
export function defineKeywords(kind: Token, words: string, available?: string, reservedIn?: string): void {
  const availability = available === undefined ? undefined : parseAvailability(available);
  const reservation = reservedIn === undefined ? undefined : parseAvailability(reservedIn);
  for (const text of words.split(/\s+/)) {
    const word = intern(text, kind);
    word.availability = availability;
    word.reservedIn = reservation;
  }
}

defineKeywords(Token.If, "if");
defineKeywords(Token.Else, "else");
defineKeywords(Token.For, "for");
defineKeywords(Token.While, "while");
defineKeywords(Token.Do, "do");
defineKeywords(Token.Struct, "struct");
defineKeywords(Token.Bool, "true false");
defineKeywords(Token.Jump, "break continue return discard");
defineKeywords(Token.Jump, "demote", "EXT_demote_to_helper_invocation");
defineKeywords(Token.Switch, "switch", "130 300es", since.always);
defineKeywords(Token.Default, "default", "130 300es", since.always);
defineKeywords(Token.Case, "case", "130 300es");
defineKeywords(Token.Precision, "precision", "130 100es", "120");
defineKeywords(
  Token.Layout,
  "layout",
  `140 300es ARB_explicit_attrib_location ARB_explicit_uniform_location ARB_fragment_coord_conventions \
ARB_uniform_buffer_object ARB_shading_language_420pack ARB_compute_shader ARB_conservative_depth \
AMD_conservative_depth ARB_separate_shader_objects ARB_shader_atomic_counters ARB_shader_image_load_store \
ARB_shader_storage_buffer_object ARB_tessellation_shader EXT_separate_shader_objects KHR_blend_equation_advanced \
EXT_shader_framebuffer_fetch_non_coherent`,
);

defineKeywords(Token.Qualifier, "const uniform in out inout");
defineKeywords(Token.Qualifier, "attribute varying", "110 100-300es", since.always);
defineKeywords(Token.Qualifier, "invariant", "120 100es");
defineKeywords(Token.Qualifier, "centroid", "120 300es EXT_gpu_shader4");
defineKeywords(Token.Qualifier, "lowp mediump highp", "130 100es", "120");
defineKeywords(Token.Qualifier, "flat", since.integers, "100es");
defineKeywords(Token.Qualifier, "smooth", "130 300es");
defineKeywords(Token.Qualifier, "noperspective", "130 EXT_gpu_shader4 NV_shader_noperspective_interpolation", "300es");
defineKeywords(Token.Qualifier, "precise", since.gpuShader5, "310es");
defineKeywords(Token.Qualifier, "sample", since.sampleInterpolation, "300es");
defineKeywords(Token.Qualifier, "patch", since.tessellation, "300es");
defineKeywords(Token.Qualifier, "buffer", since.storageBuffers);
defineKeywords(Token.Qualifier, "shared", since.compute);
const MEMORY_QUALIFIERS = `${since.images} ARB_shader_storage_buffer_object`;
defineKeywords(Token.Qualifier, "coherent restrict readonly writeonly", MEMORY_QUALIFIERS, "300es");
defineKeywords(Token.Qualifier, "volatile", MEMORY_QUALIFIERS, since.always);

defineKeywords(
  Token.Reserved,
  `asm class union enum typedef template this goto inline noinline public static extern external interface long short
   double half fixed unsigned input output hvec2 hvec3 hvec4 dvec2 dvec3 dvec4 fvec2 fvec3 fvec4 sampler3DRect sizeof
   cast namespace using`,
);
// With uniform blocks, `packed` and `row_major` are layout qualifiers, which may be any kind of word.
defineKeywords(Token.Reserved, "packed", "110-140 100-300es");
defineKeywords(Token.Reserved, "row_major", "130-140");
defineKeywords(Token.Reserved, "superp", "130 100es");
defineKeywords(Token.Reserved, "common partition active filter", "130 300es");
defineKeywords(Token.Reserved, "image1DShadow image2DShadow image1DArrayShadow image2DArrayShadow", "130 300es");
defineKeywords(Token.Reserved, "resource", "420 300es");
defineKeywords(Token.Reserved, "subroutine", "400 300es ARB_shader_subroutine");
const DOUBLE_MATRICES = "dmat2 dmat3 dmat4 dmat2x2 dmat2x3 dmat2x4 dmat3x2 dmat3x3 dmat3x4 dmat4x2 dmat4x3 dmat4x4";
defineKeywords(Token.Reserved, DOUBLE_MATRICES, "400 ARB_gpu_shader_fp64");

const defineTypes = defineKeywords.bind(undefined, Token.TypeName);

defineTypes("void bool int float vec2 vec3 vec4 ivec2 ivec3 ivec4 bvec2 bvec3 bvec4 mat2 mat3 mat4");
defineTypes("sampler2D samplerCube");
defineTypes("mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 mat4x2 mat4x3 mat4x4", "120 300es");
defineTypes("uint uvec2 uvec3 uvec4", since.integers);
defineTypes("atomic_uint", since.atomicCounters, "300es");

const ARRAYS = "EXT_texture_array EXT_gpu_shader4";
const BUFFERS = "320es EXT_texture_buffer OES_texture_buffer";
const CUBE_ARRAYS = "320es EXT_texture_cube_map_array OES_texture_cube_map_array";
const CUBE_ARRAY_SAMPLERS = `400 ARB_texture_cube_map_array ${CUBE_ARRAYS}`;
const MULTISAMPLE_ARRAYS = "150 320es ARB_texture_multisample OES_texture_storage_multisample_2d_array";
const DESKTOP_IMAGES = "420 ARB_shader_image_load_store";

/** Expands each opaque type name to its float, int and uint variants. */
function expandBaseTypes(names: string): string {
  return names.replace(/\w+/g, "$& i$& u$&");
}

defineTypes("sampler1D sampler1DShadow sampler2DRect sampler2DRectShadow", "110", "100es");
defineTypes("sampler3D", "110 300es OES_texture_3D", "100es");
defineTypes("sampler2DShadow", "110 300es EXT_shadow_samplers", "100es");
defineTypes("sampler1DArray sampler1DArrayShadow", `130 ${ARRAYS}`, "300es");
defineTypes("sampler2DArray sampler2DArrayShadow", `130 300es ${ARRAYS}`);
defineTypes("isampler1D usampler1D isampler1DArray usampler1DArray", "130 EXT_gpu_shader4", "300es");
defineTypes("isampler2D usampler2D isampler3D usampler3D isampler2DArray usampler2DArray", since.integers);
defineTypes("samplerCubeShadow isamplerCube usamplerCube", since.integers);
defineTypes("isampler2DRect usampler2DRect", "140 EXT_gpu_shader4", "300es");
defineTypes(expandBaseTypes("samplerBuffer"), `140 EXT_gpu_shader4 ${BUFFERS}`, "130 300es");
defineTypes(`${expandBaseTypes("samplerCubeArray")} samplerCubeArrayShadow`, CUBE_ARRAY_SAMPLERS, "310es");
defineTypes(expandBaseTypes("sampler2DMS"), "150 310es ARB_texture_multisample", "300es");
defineTypes(expandBaseTypes("sampler2DMSArray"), MULTISAMPLE_ARRAYS, "300es");
defineTypes("samplerExternalOES", "OES_EGL_image_external OES_EGL_image_external_essl3");
defineTypes(expandBaseTypes("image2D image3D imageCube image2DArray"), since.images, "130 300es");
defineTypes(expandBaseTypes("image1D image1DArray"), DESKTOP_IMAGES, "130 300es");
defineTypes(expandBaseTypes("image2DRect image2DMS image2DMSArray"), DESKTOP_IMAGES, "310es");
defineTypes(expandBaseTypes("imageBuffer"), `${DESKTOP_IMAGES} ${BUFFERS}`, "130 300es");
defineTypes(expandBaseTypes("imageCubeArray"), `${DESKTOP_IMAGES} ${CUBE_ARRAYS}`, "310es");
