import { describe, expect, test } from "vitest";
import { amdAllocateRegisters } from "../../../compiler/backend/amd/allocate/allocate.ts";
import { encode } from "../../../compiler/backend/amd/ir/encode.ts";
import { simulate } from "../../../compiler/backend/amd/simulator/stages.ts";
import { execute } from "../../../compiler/execute/index.ts";
import { compile, expectSameResults, polaris10 } from "./compile.ts";
import { generateFlow } from "./random-flow.ts";

const standard = polaris10.pipeline();
const spilling = polaris10.pipeline({ forceSpills: true });
const pipelines = {
  standard,
  spilling,
  minimal: standard.minimal(),
  "without if flattening": standard.without("opt_peephole_select"),
  "with few registers": standard.replace("amd_allocate_registers", amdAllocateRegisters.with({ sgprs: 36, vgprs: 8 })),
};

describe("random control flow", () => {
  test.each(Object.keys(pipelines).map((name, index) => [name, index]))("%s", (name, index) => {
    for (let seed = 6 * index; seed < 6 * (index + 1); seed++) {
      for (const stage of ["compute", "fragment"] as const) {
        compile(stage, generateFlow(seed, stage), pipelines[name]);
        expectSameResults(stage, generateFlow(seed, stage), pipelines[name], 3);
      }
    }
  });

  test("a literal stays in its register when a spill reads it", () => {
    expectSameResults("compute", generateFlow(717, "compute"), spilling);
  });
});

const fragmentCase = (declarations: string, body: string) => [
  "fragment",
  `#version 450
  ${declarations}
  in vec4 p; flat in ivec4 n; out vec4 color;
  void main() { ${body} }`,
];

const computeCase = (size: number, declarations: string, body: string) => [
  "compute",
  `#version 450
  ${declarations}
  layout(local_size_x = ${size}) in;
  layout(std430) buffer Data { uint total; uint words[${size}]; uvec4 results[${size}]; };
  void main() { uint id = gl_LocalInvocationIndex, x = words[id]; ${body} }`,
];

const subgroupExtensions = ["basic", "vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "clustered", "quad"]
  .map((part) => `#extension GL_KHR_shader_subgroup_${part} : require\n`)
  .join("");

const shaders = {
  "texture addresses": fragmentCase(
    "uniform sampler2DArrayShadow a; uniform sampler3D b; uniform sampler1D c;",
    `color = textureOffset(b, p.xyz, ivec3(1, -2, 3), 0.5) + textureLod(c, p.x, p.y) + texelFetch(b, n.xyz & 1, 0);
    color.x += textureGradOffset(a, p, p.xy / 8, p.zw / 8, ivec2(-1, 1));`,
  ),
  gathers: fragmentCase(
    "uniform sampler2D a; uniform sampler2DShadow b;",
    "color = textureGatherOffset(a, p.xy, n.xy & 3, 2) + textureGather(b, p.xy, p.z);",
  ),
  cubes: fragmentCase(
    "uniform samplerCubeArray a; uniform samplerCube b;",
    "color = textureLod(a, p, 0) + textureGrad(b, p.zyx, p.wxy / 16, p.yzw / 16) + vec4(textureSize(a, 0), 0);",
  ),
  queries: fragmentCase(
    "uniform sampler2D a; uniform samplerBuffer b;",
    "color = vec4(textureSize(a, n.x & 1), textureQueryLevels(a), textureSize(b)) + texelFetch(b, n.y & 3);",
  ),
  "divergent descriptor indices": fragmentCase(
    "uniform sampler2D a[4]; uniform Block { vec4 v; } blocks[2];",
    "int i = int(gl_FragCoord.x); color = texture(a[i & 3], p.xy) + blocks[i & 1].v;",
  ),
  "derivatives and offsets": fragmentCase(
    "",
    "color = dFdxFine(p * p) + dFdyCoarse(p) + interpolateAtOffset(p, vec2(0.25, -0.125));",
  ),
  "a store in whole-quad mode": fragmentCase(
    "layout(std430) buffer Data { uint count; };",
    "atomicAdd(count, 1u); color = dFdx(p);",
  ),
  "a discarded lane does not run a later loop": fragmentCase(
    "",
    "int i = int(gl_FragCoord.x) & 3; color = dFdx(p); if (i == 1) discard; while (i != 0) i = i == 1 ? 1 : 0;",
  ),
  "a large array": fragmentCase(
    "",
    "float a[40]; for (int i = 0; i < 40; i++) a[i] = p.x + i; a[n.x & 31] = p.y; color = vec4(a[n.y & 31]);",
  ),
  "shared memory across waves": computeCase(
    160,
    "shared uvec4 tile[160]; shared uint maximum;",
    `if (id == 0u) maximum = 0u; tile[id] = uvec4(x, id, 1, 2); barrier();
    atomicMax(maximum, x); barrier(); results[id] = tile[159u - id] + maximum;`,
  ),
  atomics: computeCase(
    64,
    "shared uint cells[64];",
    `cells[id] = x & 1u; atomicAdd(total, x);
    results[id] = uvec4(atomicCompSwap(words[id], x & ~1u, 7u), atomicCompSwap(cells[id], 1u, 9u), cells[id], 0);`,
  ),
  images: computeCase(
    2,
    "layout(r32ui) uniform uimage2D a; layout(r32ui) uniform uimageBuffer b;",
    `imageStore(a, ivec2(id, 1), uvec4(x));
    results[id] = uvec4(imageAtomicAdd(a, ivec2(id, 0), x), imageLoad(b, int(id)).x, imageSize(a));`,
  ),
  "bit fields": computeCase(
    64,
    "uniform uint k;",
    `results[id] = uvec4(bitfieldExtract(x, int(id & 7u), 9) + bitfieldExtract(k, 4, int(k & 15u)),
      findMSB(x) + findMSB(int(x)) + findLSB(k), bitCount(x) + bitfieldReverse(k), x / (k | 1u) + uint(float(x >> 24)));`,
  ),
  subgroups: computeCase(
    32,
    subgroupExtensions,
    `results[id] = uvec4(subgroupShuffleXor(x, 5u), subgroupQuadSwapDiagonal(x), subgroupBroadcast(x, 3u), 0);
    if ((x & 1u) == 0u) {
      results[id] += uvec4(subgroupExclusiveAdd(x), subgroupClusteredMax(x, 4u), subgroupBallot(x > 9u).x, subgroupMin(x));
      results[id].w += uint(subgroupElect()) + 2u * uint(subgroupAll(x > 3u)) + subgroupBroadcastFirst(x);
    }`,
  ),
};

describe.each(["standard", "spilling", "minimal"])("machine code matches the source: %s", (name) => {
  test.each(Object.keys(shaders))("%s", (shader) => {
    const [stage, source] = shaders[shader];
    compile(stage, source, pipelines[name]);
    expectSameResults(stage, source, pipelines[name]);
  });
});

test("excess register pressure spills both SGPRs and VGPRs", () => {
  const generateLines = (count: number, line: (i: number) => string) =>
    Array.from({ length: count }, (_, i) => line(i)).join("\n");
  const [stage, source] = computeCase(
    4,
    "uniform uint k;",
    `uint s0 = k, v0 = x;
    ${generateLines(120, (i) => `uint s${i + 1} = s${i} * s${i} + ${i}u;`)}
    ${generateLines(1300, (i) => `uint v${i + 1} = v${i} * v${i} + s${120 - (i % 121)};`)}
    uint sum = 0u;
    ${generateLines(1301, (i) => `sum = sum * v${1300 - i} + 1u;`)}
    results[id].x = sum;`,
  );
  const { machine } = compile(stage, source, standard, false);
  expect(machine.spilledSgprs).toBeGreaterThan(0);
  expect(machine.scratchBytes).toBeGreaterThan(4096);
  expectSameResults(stage, source, standard, 2);
});

test("branches work beyond the 16-bit offset range", () => {
  const filler = Array.from({ length: 7000 }, (_, i) => `x = (x * x + ${1000 + i}u) ^ (x >> 7);`).join("\n");
  const source = `#version 450
    in uint iterations; flat out uint x;
    void main() { x = 1u; for (uint i = 0u; i < iterations; i++) { ${filler} } }`;
  const { nir, machine } = compile("vertex", source, standard.minimal(), false);
  expect(encode(machine).length).toBeGreaterThan(2 ** 15);

  const expected = [1];
  for (let iteration = 0, x = 1; iteration < 2; iteration++, expected.push(x)) {
    for (let i = 0; i < 7000; i++) x = ((Math.imul(x, x) + 1000 + i) ^ (x >>> 7)) >>> 0;
  }
  const run = execute(nir, {}, { executor: simulate(machine), lanes: [0, 1, 2].map((iterations) => ({ iterations })) });
  expect(run.lanes.map((lane) => lane.x)).toEqual(expected);
});
