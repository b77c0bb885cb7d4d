/** Vulkan GLSL shaders that make glslang emit most of the instructions that the SPIR-V front end supports. */

const HEADER = `#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_clustered : enable
#extension GL_KHR_shader_subgroup_quad : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_shuffle_relative : enable
#extension GL_KHR_shader_subgroup_vote : enable
`;

/** Writes each expression to a separate output, so that an undefined result does not mask the others. */
function createExpressionShader(type, list) {
  const terms = list.split(/;\s*/);
  return `
    layout(location = 0) in vec4 x; layout(location = 1) in vec4 y; layout(location = 2) in ivec4 i; layout(location = 3) in uvec4 u;
    layout(std140, binding = 0) uniform Matrices { mat4 m; layout(row_major) mat3x4 n; };
    ${terms.map((_, index) => `layout(location = ${index}) out ${type} o${index};`).join("\n")}
    void main() { vec4 whole; ivec4 exponent; uvec4 high, low; ${terms.map((term, index) => `o${index} = ${type}(${term});`).join("\n")} }`;
}

const sources = {
  "vertex: trigonometry": createExpressionShader(
    "vec4",
    `radians(x); degrees(x); sin(x); cos(x); tan(x); asin(x); acos(x); atan(x); atan(x, y); sinh(x); cosh(x); tanh(x);
    asinh(x); acosh(x); atanh(x); pow(x, y); exp(x); log(x); exp2(x); log2(x); sqrt(x); inversesqrt(x)`,
  ),
  "vertex: common functions": createExpressionShader(
    "vec4",
    `abs(x); sign(x); floor(x); ceil(x); fract(x); trunc(x); roundEven(x); mod(x, y); modf(x, whole) + 4.0 * whole; min(x, y);
    max(x, y); clamp(x, -0.5, 2.0); mix(x, y, 0.25); mix(x, y, lessThan(i, ivec4(0))); step(x, y); smoothstep(-1.0, 3.0, x);
    fma(x, y, x); frexp(x, exponent) + vec4(exponent); ldexp(x, i & 7); isnan(x); isinf(x); x[i.x & 3]; notEqual(x, y);
    greaterThanEqual(x, y); any(lessThanEqual(x, y)); all(greaterThan(x, y))`,
  ),
  "vertex: geometry and matrices": createExpressionShader(
    "vec4",
    `length(x); distance(x, y); dot(x, y); cross(x.xyz, y.xyz), 0; normalize(x); faceforward(x, y, m[0]); reflect(x, y);
    refract(x, y, 0.5); m * x; x * m; n * x.xyz; (m * n)[1]; (m * 2.0)[3]; transpose(m)[2]; determinant(m); inverse(m)[1];
    outerProduct(x, y)[2]; n[i.x & 1]; unpackUnorm4x8(u.x); unpackSnorm4x8(u.x); unpackHalf2x16(u.x & 0x3fff3fffu), unpackSnorm2x16(u.y)`,
  ),
  "vertex: integers": createExpressionShader(
    "uvec4",
    `abs(i); sign(i); i / 3; (i & 255) % 7; u / 5u; u % 9u; i >> 3; u >> 3; i << (u & 15u); ~u ^ 5u | u.x; clamp(i, -2, 9); clamp(u, 1u, 6u);
    bitCount(u); findLSB(i); findMSB(i); findMSB(u); bitfieldReverse(u); bitfieldExtract(i, 2, 5); bitfieldExtract(u, 2, 5);
    bitfieldInsert(u, u.yzwx, 3, 9); uaddCarry(u, u.yzwx, high) + 2u * high; usubBorrow(u, u.yzwx, high) + 2u * high;
    (umulExtended(u, u.yzwx, high, low), high ^ low); floatBitsToUint(x); packUnorm4x8(x); packSnorm2x16(x.xy); gl_VertexIndex + 3 * gl_InstanceIndex`,
  ),
  "fragment: textures": `
    layout(binding = 0) uniform sampler2D flat_; layout(binding = 1) uniform samplerCube sky;
    layout(binding = 2) uniform sampler2DArrayShadow shadows; layout(binding = 3) uniform texture2D maps[2];
    layout(binding = 4) uniform sampler linear; layout(binding = 5) uniform isampler3D volume;
    layout(input_attachment_index = 0, binding = 6) uniform subpassInput under;
    layout(push_constant) uniform Push { int which; } push;
    layout(constant_id = 1) const int TAPS = 2;
    layout(location = 0) in Surface { vec4 uv; flat ivec3 cell; } surface;
    layout(location = 0) out vec4 o[8];
    vec4 tap(sampler2D from, vec2 coord) { return textureOffset(from, coord, ivec2(1, -2)); }
    void main() {
      vec4 uv = surface.uv;
      o[0] = texture(flat_, uv.xy, 0.5) + textureProj(flat_, uv) + tap(flat_, uv.zw);
      o[1] = textureLod(sky, uv.xyz, 1.0) + textureGrad(flat_, uv.xy, uv.zw, uv.wz);
      o[2] = vec4(texture(shadows, uv), textureQueryLevels(sky), textureSize(flat_, 0) * (TAPS + 1));
      o[3] = texture(sampler2D(maps[push.which & 1], linear), uv.xy);
      o[4] = textureGather(flat_, uv.xy, 2) + textureGatherOffsets(flat_, uv.xy, ivec2[](ivec2(0), ivec2(1), ivec2(-1, 0), ivec2(2, 1)));
      o[5] = vec4(texelFetch(volume, surface.cell & 1, 0)) + subpassLoad(under);
      o[6] = dFdx(uv) + dFdyFine(uv) + fwidth(uv) + interpolateAtCentroid(surface.uv);
      o[7] = gl_FrontFacing ? gl_FragCoord : uv;
      if (uv.w > 2.0) discard;
    }`,
  "compute: buffers, images and atomics": `
    layout(local_size_x = 4, local_size_y = 2) in;
    struct Cell { vec3 position; uint count; mat2 turn; };
    layout(std430, binding = 0) buffer Cells { uint total; int least; uint mask; Cell cells[]; };
    layout(binding = 1, rgba32f) uniform image2D picture; layout(binding = 2, r32ui) uniform uimage2D counts;
    shared uint sums[8];
    void main() {
      uint id = gl_LocalInvocationIndex;
      Cell cell = cells[id];
      sums[id] = cell.count;
      barrier();
      cell.count = sums[7u - id] + uint(cells.length());
      cell.turn = transpose(cell.turn);
      cells[id + 8u] = cell;
      atomicAdd(total, id); atomicMin(least, int(id) - 3); atomicOr(mask, 1u << id);
      atomicCompSwap(cells[id + 16u].count, cells[id + 16u].count, id);
      ivec2 coord = ivec2(gl_LocalInvocationID.xy) % imageSize(picture);
      imageStore(picture, coord, imageLoad(picture, coord).wzyx);
      imageAtomicMax(counts, coord & 1, id);
    }`,
  "compute: subgroups": `
    layout(local_size_x = 8) in;
    layout(std430, binding = 0) buffer Lanes { uint given[8]; uvec4 found[8][6]; };
    void main() {
      uint id = gl_LocalInvocationIndex, x = given[id];
      uvec4 odd = subgroupBallot((x & 1u) != 0u);
      found[id][0] = uvec4(subgroupAdd(x), subgroupInclusiveMax(x), subgroupExclusiveXor(x), subgroupClusteredMin(x, 4));
      found[id][1] = uvec4(subgroupAny(x > 5u), subgroupAll(x > 5u), subgroupAllEqual(x), subgroupElect());
      found[id][2] = uvec4(odd.x, subgroupBallotBitCount(odd), subgroupBallotExclusiveBitCount(odd), subgroupBallotBitExtract(odd, 2u));
      found[id][3] = uvec4(subgroupShuffle(x, 7u - id), subgroupShuffleXor(x, 1u), subgroupBroadcast(x, 3u), subgroupBroadcastFirst(x));
      found[id][4] = uvec4(subgroupQuadSwapDiagonal(x), subgroupQuadBroadcast(x, 1u), gl_SubgroupLtMask.x, gl_SubgroupEqMask.x);
      found[id][5] = uvec4(subgroupBallotFindLSB(odd | 128u), subgroupBallotFindMSB(odd | 1u), gl_SubgroupLeMask.x, gl_SubgroupGtMask.x);
    }`,
  "tess_ctrl: a patch": `
    layout(vertices = 3) out;
    layout(location = 0) in Corner { vec2 uv; float weight; } corners[];
    layout(location = 0) out vec2 uvs[]; layout(location = 1) patch out float total;
    void main() {
      gl_out[gl_InvocationID].gl_Position = gl_in[2 - gl_InvocationID].gl_Position;
      uvs[gl_InvocationID] = corners[gl_InvocationID].uv;
      barrier();
      if (gl_InvocationID == 0) { total = uvs[2].x + corners[1].weight; gl_TessLevelOuter[1] = 2.0; gl_TessLevelInner[0] = total; }
    }`,
  "tess_eval: a triangle": `
    layout(triangles, fractional_odd_spacing, cw) in;
    layout(location = 1) patch in float total;
    void main() { gl_Position = gl_TessCoord.x * gl_in[0].gl_Position + gl_TessCoord.z * gl_in[2].gl_Position + total; }`,
  "geometry: a strip": `
    layout(triangles) in; layout(line_strip, max_vertices = 3) out;
    layout(location = 0) in vec3 normals[]; layout(location = 0) out vec3 normal;
    out float gl_ClipDistance[2];
    void main() {
      for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position; normal = normals[i]; gl_Layer = gl_PrimitiveIDIn; gl_ClipDistance[1] = normal.y;
        EmitVertex();
      }
      EndPrimitive();
    }`,
};

export const vulkanShaders = Object.entries(sources).map(([name, body]) => ({
  name,
  stage: name.split(":")[0],
  source: HEADER + body,
}));
