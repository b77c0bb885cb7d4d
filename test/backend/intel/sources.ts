/** Shaders that together cover every kind of instruction and message that selection emits. */

const HEADER = "#version 450\n";

/** Bodies that compute `vec4 r` from `vec4 a, b`, `ivec4 i, j` and uniforms, in any stage. */
export const expressions = {
  floats:
    "r = mix(a, b, fract(a)) + floor(a) * ceil(b) - trunc(b) + roundEven(a) * sign(-b) + clamp(-a * b, 0.0, 1.0);",
  math: "r = exp2(a) + log2(abs(b) + 1.0) + sqrt(abs(a)) + pow(abs(a) + 0.5, vec4(2.5)) + sin(a) * cos(-u.x) / b;",
  constants:
    "r = fma(a, b, vec4(0.5, 2, -2, 7.3)) + fma(a, vec4(0.1, 0.2, 0.3, -0.1), b) + vec4(ivec4(1, 2, 3, 4) << (i & 7));",
  swizzles: "r = vec4(a.y * b.x, dot(a.xyz, u.zyx), -b.w, dot(a, b)).wzxy * u.xxyw + vec4(a.xy + b.wz, 1, u.x);",
  integers: "r = vec4((i * j + i * 7 - j * 100000 + (i >> 3) + abs(j) + min(i, j) + (~i & j) + (i ^ j)) & 0xffff);",
  division: "r = vec4(i / (j | 1) % 9 + ivec4(uvec4(i) / 7u % (uvec4(j) | 1u) & 0xffu)) + vec4(uvec4(a) & 0xffu);",
  conditions:
    "r = a.x < b.x && !(a.y >= b.y) || i.x == j.x ? a : b; r += mix(a, u, lessThan(a, b)) + vec4(equal(i, j));" +
    "if (all(equal(i & 1, j & 1)) || !(a.z < 0.0) && u.x > 1.0) r.x = a.w > 0.0 ? b.y : b.z;",
  loops:
    "r = a; vec4 s = b; for (int n = 0; n < (i.x & 7); n++) { vec4 t = r; r = s.yzwx; s = t + 1.0;" +
    "if (n == (j.x & 3)) continue; if (n > (j.y & 7)) break; r.x += u.y; } r += s;",
  "uniform arrays": "r = table[i.x & 63] + table[n & 63] + block.far[900] + block.far[j.x & 1023] * block.far[1];",
  "private arrays":
    "float t[40]; for (int k = 0; k < 40; k++) t[k] = a.x + float(k); t[i.x & 31] = b.y; r = vec4(t[j.x & 31]);",
  textures:
    "r = textureLod(plain, a.xy, 0.0) + textureLodOffset(plain, b.xy, 1.0, ivec2(-2, 3)) + texelFetch(plain, i.xy & 3, 0)" +
    "+ textureLod(cube, a.xyz, 0.0) + textureGrad(plain, a.zw, b.xy, b.zw) + textureLod(shadow, b.xyz, 0.0)" +
    "+ vec4(textureSize(plain, 0), 0, 0) + textureLod(several[n & 1], a.xy, 0.0);",
};

/** These need generation 7. */
export const gen7Expressions = {
  bits:
    "r = vec4(bitCount(i) + findMSB(j) + findLSB(i) + (bitfieldReverse(i) >> 24) + bitfieldExtract(i, j.x & 7, 9)" +
    "+ (bitfieldInsert(i, j, 3, i.y & 15) & 0xfff));",
  "high products":
    "uvec4 high, low; umulExtended(uvec4(i), uvec4(j), high, low); r = vec4(high & 0xffffu) + vec4(low >> 16);",
  halves:
    "r = vec4(unpackHalf2x16(uint(i.x) & 0x3fff3fffu | 0x10001000u), unpackHalf2x16(packHalf2x16(vec2(j.xy & 255))));",
  gathers:
    "r = textureGather(plain, a.xy, 2) + textureGatherOffset(plain, b.xy, i.xy & 3) + textureGather(shadow, a.zw, b.z);",
};

/** Texture operations that need a header, a lowering or a workaround on some generation. */
export const textureExpressions = {
  "short responses with a header":
    "r = vec4(textureLodOffset(plain, a.xy, 0.0, ivec2(1, 0)).x, textureLodOffset(plain, b.xy, 0.0, ivec2(1, 0)).xyz);",
  "gathers and sample counts": "r = textureGather(plain, a.xy) + float(textureSamples(multi));",
  "cube gradients": "r = textureGrad(cube, a.xyz, b.xyz * 0.1, b.wzy * 0.2);",
  "cube array gradients": "r = textureGrad(cubes, a, b.xyz * 0.1, b.wzy * 0.2);",
  "shadow gradients": "r = vec4(textureGradOffset(shadow, a.xyz, b.xy * 0.1, b.zw * 0.2, ivec2(1, -1)));",
  "rectangle offsets":
    "r = textureOffset(rectangle, a.xy, ivec2(2, 1)) + textureGatherOffset(rectangle, b.xy, i.xy & 3)" +
    "+ textureGatherOffsets(rectangle, b.zw, ivec2[](ivec2(0), ivec2(1, 0), ivec2(2, 3), ivec2(1)));",
  fetches: "r = texelFetch(plain, (i.xy & 1) + 1, 0) + texelFetch(multi, j.xy & 3, 0);",
  queries: "r = vec4(textureSize(layers, i.x & 7), textureQueryLevels(plain));",
};

const UNIFORMS = `uniform vec4 u; uniform int n; uniform vec4 table[64];
  uniform Block { vec4 far[1024]; } block;
  uniform sampler2D plain, several[2]; uniform samplerCube cube; uniform sampler2DShadow shadow;
  uniform sampler2DMS multi; uniform sampler2DRect rectangle; uniform sampler2DArray layers; uniform samplerCubeArray cubes;`;

export function wrapBody(stage, body) {
  if (stage === "vertex") {
    return `${HEADER}${UNIFORMS} in vec4 a, b; in ivec4 i, j; void main() { vec4 r; ${body} gl_Position = r; }`;
  }
  // Flat inputs are the same in every lane, so the integers are made to differ.
  return `${HEADER}${UNIFORMS} in vec4 a; noperspective in vec4 b; flat in ivec4 fi, fj; out vec4 r;
    void main() { ivec4 i = fi + int(gl_FragCoord.x), j = fj ^ int(gl_FragCoord.y); ${body} }`;
}

export const fragmentShaders = {
  derivatives: `${HEADER}in vec4 a; uniform float u; out vec4 r;
    void main() { r = vec4(dFdxFine(a.x * a.y), dFdyFine(-a.x * a.z), dFdxCoarse(a.w), dFdyCoarse(abs(a.y)) + dFdx(u)); }`,
  discard: `${HEADER}in vec4 a; uniform sampler2D t; out vec4 r;
    void main() { if (a.x < 0.2 || !(a.y < 0.9)) discard; r = textureLod(t, a.zw, 0.0); }`,
  "discard in a loop, on a uniform condition": `${HEADER}flat in ivec2 f; uniform int n; out vec4 r;
    void main() { r = vec4(0); for (int k = 0; k < (n & 3); k++) { if ((f.x & 1) != 0 && (n & 2) != 0) discard; r += 1.0; } }`,
  "several targets and depth": `${HEADER}in vec4 a; layout(location = 0) out vec4 r; layout(location = 2) out ivec2 s;
    void main() { if (a.w < 0.0) discard; r = gl_FrontFacing ? a : gl_FragCoord.xyzz; s = ivec2(gl_FragCoord.xy); gl_FragDepth = a.z; }`,
  "dual-source blending": `${HEADER}in vec4 a; layout(location = 0, index = 0) out vec4 r; layout(location = 0, index = 1) out vec4 s;
    void main() { r = a * 2.0; s = a.wzyx; }`,
  "framebuffer reads": `${HEADER}#extension GL_KHR_blend_equation_advanced : require
    layout(blend_support_multiply) out; in vec4 a; out vec4 r; void main() { r = a; }`,
  "interpolation at an offset": `${HEADER}in vec4 a; uniform vec2 o; out vec4 r;
    void main() { r = interpolateAtOffset(a, fract(o) * 0.25); }`,
};

export const computeShader = `${HEADER}layout(local_size_x = 10, local_size_y = 7) in;
  shared uint total; shared uint values[70];
  layout(binding = 0) buffer Data { uint count; uvec4 words[]; };
  layout(binding = 0, r32ui) uniform uimage2D image;
  void main() {
    uint at = gl_LocalInvocationIndex;
    if (at == 0u) total = 0u;
    values[at] = at * 3u + gl_WorkGroupID.x;
    barrier();
    atomicAdd(total, values[69u - at]);
    atomicMax(count, at);
    barrier();
    if (at < 4u && gl_WorkGroupID == uvec3(0)) {
      words[at].xyw = uvec3(total, gl_NumWorkGroups.x, words[at].z);
      imageStore(image, ivec2(at, 0), imageLoad(image, ivec2(at, 1)) + total);
    }
  }`;

/** Keeps `count` vec4s live at once. */
export function createHighPressureShader(count) {
  const repeat = (line) => Array.from({ length: count }, (_, k) => line(k)).join("\n");
  return `${HEADER}in vec4 a; uniform int n; out vec4 r; void main() {
    ${repeat((k) => `vec4 v${k} = a + ${k}.0;`)}
    for (int k = 0; k < (n & 3); k++) { ${repeat((k) => `v${k} += v${(k + 1) % count};`)} }
    r = vec4(0); ${repeat((k) => `r += v${k};`)} }`;
}
