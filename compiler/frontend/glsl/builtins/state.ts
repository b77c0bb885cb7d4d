/** The built-in constants, and the uniforms that hold OpenGL state. */
import { assertDefined } from "../../../ir/errors.ts";
import { getArrayType, getStructType, type Type, types } from "../../../ir/types.ts";
import { since } from "../language.ts";
import { findBuiltInType } from "../type-names.ts";

export const MAX_DRAW_BUFFERS = 8;
export const MAX_CLIP_DISTANCES = 8;
export const MAX_TEXTURE_COORDS = 8;
export const MAX_TEXTURE_UNITS = 192;
export const MAX_IMAGE_UNITS = 32;
export const MAX_COUNTER_BINDINGS = 16;
export const MAX_COUNTER_BYTES = 16384;
const MAX_LIGHTS = 8;
const ALL_STAGES = ["Vertex", "TessControl", "TessEvaluation", "Geometry", "Fragment", "Combined"];

/** The constants, without `gl_`, keyed by availability. The values are typical of a desktop GPU. */
export const limitConstants: Record<string, Record<string, number | number[]>> = {
  [since.always]: {
    MaxVertexAttribs: 16,
    MaxVertexTextureImageUnits: 32,
    MaxCombinedTextureImageUnits: MAX_TEXTURE_UNITS,
    MaxTextureImageUnits: 32,
    MaxDrawBuffers: MAX_DRAW_BUFFERS,
  },
  "110": { MaxVertexUniformComponents: 16384, MaxFragmentUniformComponents: 16384, MaxVaryingFloats: 128 },
  [since.fixedFunction]: {
    MaxLights: MAX_LIGHTS,
    MaxClipPlanes: MAX_CLIP_DISTANCES,
    MaxTextureUnits: 8,
    MaxTextureCoords: MAX_TEXTURE_COORDS,
  },
  "410 100es ARB_ES2_compatibility": {
    MaxVertexUniformVectors: 4096,
    MaxFragmentUniformVectors: 4096,
    MaxVaryingVectors: 32,
  },
  "300es": { MaxVertexOutputVectors: 32, MaxFragmentInputVectors: 32 },
  "130 EXT_clip_cull_distance": { MaxClipDistances: MAX_CLIP_DISTANCES, MaxVaryingComponents: 128 },
  [since.integers]: { MinProgramTexelOffset: -8, MaxProgramTexelOffset: 7 },
  "450 ARB_cull_distance EXT_clip_cull_distance": { MaxCullDistances: 8, MaxCombinedClipAndCullDistances: 8 },
  "150": { MaxVertexOutputComponents: 128, MaxFragmentInputComponents: 128, MaxGeometryVaryingComponents: 64 },
  [since.geometry]: {
    MaxGeometryInputComponents: 128,
    MaxGeometryOutputComponents: 128,
    MaxGeometryTextureImageUnits: 32,
    MaxGeometryOutputVertices: 256,
    MaxGeometryTotalOutputComponents: 1024,
    MaxGeometryUniformComponents: 16384,
  },
  [since.tessellation]: {
    MaxPatchVertices: 32,
    MaxTessGenLevel: 64,
    MaxTessPatchComponents: 120,
    MaxTessControlTotalOutputComponents: 4096,
    ...createStageLimits(["TessControl", "TessEvaluation"], {
      InputComponents: 128,
      OutputComponents: 128,
      TextureImageUnits: 32,
      UniformComponents: 16384,
    }),
  },
  [since.atomicCounters]: {
    MaxAtomicCounterBindings: MAX_COUNTER_BINDINGS,
    MaxAtomicCounterBufferSize: MAX_COUNTER_BYTES,
    ...createStageLimits(ALL_STAGES, { AtomicCounters: 4096, AtomicCounterBuffers: 16 }),
  },
  [since.images]: {
    MaxImageUnits: MAX_IMAGE_UNITS,
    MaxImageSamples: 0,
    MaxCombinedImageUnitsAndFragmentOutputs: 40,
    MaxCombinedShaderOutputResources: 56,
    ...createStageLimits(ALL_STAGES, { ImageUniforms: 32 }),
  },
  [since.compute]: {
    MaxComputeWorkGroupCount: [65535, 65535, 65535],
    MaxComputeWorkGroupSize: [1024, 1024, 1024],
    ...createStageLimits(["Compute"], {
      UniformComponents: 16384,
      TextureImageUnits: 32,
      ImageUniforms: 32,
      AtomicCounters: 4096,
      AtomicCounterBuffers: 16,
    }),
  },
  "410 ARB_viewport_array": { MaxViewports: 16 },
  "450 320es OES_sample_variables ARB_ES3_1_compatibility": { MaxSamples: 8 },
  "440 ARB_enhanced_layouts": { MaxTransformFeedbackBuffers: 4, MaxTransformFeedbackInterleavedComponents: 64 },
  EXT_blend_func_extended: { MaxDualSourceDrawBuffersEXT: 1 },
};

function createStageLimits(stages: string[], limits: Record<string, number>): Record<string, number> {
  return Object.fromEntries(
    stages.flatMap((stage) => Object.entries(limits).map(([name, value]) => [`Max${stage}${name}`, value])),
  );
}

/** Creates a struct type from a member list such as "vec4 a b, float c". */
export function parseStruct(name: string, members: string): Type {
  const fields = members.split(", ").flatMap((group) => {
    const [typeName, ...names] = group.split(" ");
    return names.map((field) => ({ name: field, type: assertDefined(findBuiltInType(typeName), typeName) }));
  });
  return getStructType(`gl_${name}`, fields);
}

/** The uniforms of the compatibility profile, without `gl_`. */
export function createFixedFunctionUniforms(): Record<string, Type> {
  const toUnitArray = (type: Type): Type => getArrayType(type, MAX_TEXTURE_COORDS);
  const lightSource = parseStruct(
    "LightSourceParameters",
    "vec4 ambient diffuse specular position halfVector, vec3 spotDirection, " +
      "float spotExponent spotCutoff spotCosCutoff constantAttenuation linearAttenuation quadraticAttenuation",
  );
  const material = parseStruct("MaterialParameters", "vec4 emission ambient diffuse specular, float shininess");
  const uniforms: Record<string, Type> = {
    NormalMatrix: types.mat3,
    NormalScale: types.float,
    ClipPlane: getArrayType(types.vec4, MAX_CLIP_DISTANCES),
    TextureEnvColor: toUnitArray(types.vec4),
    Point: parseStruct(
      "PointParameters",
      "float size sizeMin sizeMax fadeThresholdSize distanceConstantAttenuation distanceLinearAttenuation distanceQuadraticAttenuation",
    ),
    LightSource: getArrayType(lightSource, MAX_LIGHTS),
    LightModel: parseStruct("LightModelParameters", "vec4 ambient"),
    Fog: parseStruct("FogParameters", "vec4 color, float density start end scale"),
  };
  for (const suffix of ["", "Inverse", "Transpose", "InverseTranspose"]) {
    for (const name of ["ModelView", "Projection", "ModelViewProjection"])
      uniforms[`${name}Matrix${suffix}`] = types.mat4;
    uniforms[`TextureMatrix${suffix}`] = toUnitArray(types.mat4);
  }
  for (const side of ["Front", "Back"]) {
    uniforms[`${side}Material`] = material;
    uniforms[`${side}LightModelProduct`] = parseStruct("LightModelProducts", "vec4 sceneColor");
    uniforms[`${side}LightProduct`] = getArrayType(
      parseStruct("LightProducts", "vec4 ambient diffuse specular"),
      MAX_LIGHTS,
    );
  }
  for (const axis of "STRQ") {
    uniforms[`EyePlane${axis}`] = toUnitArray(types.vec4);
    uniforms[`ObjectPlane${axis}`] = toUnitArray(types.vec4);
  }
  return uniforms;
}
