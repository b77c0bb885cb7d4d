/** The expected values follow from the OpenGL specification, not from the interpreter. */
import { describe, expect, test } from "vitest";
import { simulate } from "../../../compiler/backend/amd/simulator/stages.ts";
import { Sampler } from "../../../compiler/device/sampler.ts";
import { Image, RGBA8, RGBA32F, Texture } from "../../../compiler/device/texture.ts";
import { execute } from "../../../compiler/execute/index.ts";
import { compile, polaris10 } from "./compile.ts";

const pipelines = {
  standard: polaris10.pipeline(),
  spilling: polaris10.pipeline({ forceSpills: true }),
  minimal: polaris10.pipeline().minimal(),
};

const RGBA32I = { ...RGBA32F, type: "int" };
const DEPTH24 = { type: "float", channelCount: 1, unormMax: 2 ** 24 - 1 };
const DEPTH32F = { ...RGBA32F, channelCount: 1 };

const paintRed = (image, getRed) => image.fillTexels((x, y, slice) => [getRed(x, y, slice), 0, 0, 0]);
const paintCoordinates = (image) => paintRed(image, (x, y, slice) => -(16 * slice + 4 * y + x));

/** A 2x2 image whose sample `i` has the red value `reds[i] + layer`. */
function createMultisampleImage(format, reds, layerCount = 1) {
  const [image, ...others] = reds.map((red) =>
    paintRed(new Image("2d", layerCount > 1, format, 2, 2, layerCount), (_x, _y, layer) => red + layer),
  );
  image.samples.push(...others);
  return image;
}

describe.each(Object.keys(pipelines))("%s", (name) => {
  function runFragment(declarations, body, inputs, prepareBatch = (_batch) => {}) {
    const source = `#version 450
      ${declarations}
      in vec4 p; flat in ivec4 n; out vec4 color;
      void main() { ${body} }`;
    const { nir, machine } = compile("fragment", source, pipelines[name]);
    const simulator = simulate(machine);
    const run = (batch, bindings) => {
      prepareBatch(batch);
      simulator.run(batch, bindings);
    };
    return execute(nir, inputs, { executor: { stage: "fragment", run } }).outputs.color;
  }

  test.each([
    [1, { ...RGBA8, channelCount: 1 }],
    [2, { ...RGBA8, channelCount: 2 }],
    [4, RGBA8],
    [8, { ...RGBA32F, channelCount: 2 }],
    [12, { ...RGBA32F, channelCount: 3 }],
    [16, RGBA32F],
  ])("the size of a buffer with stride %i is in texels", (_stride, format) => {
    const [t, i] = [7, 1001].map((width) => new Image("buffer", false, format, width));
    const declarations = "uniform samplerBuffer t; writeonly uniform imageBuffer i;";
    expect(runFragment(declarations, "color = vec4(textureSize(t), imageSize(i), 0, 0);", { t, i })).toEqual([
      7, 1001, 0, 0,
    ]);
  });

  // The coordinates are at texel (1.25, 1.25), whose footprint starts at (0, 0).
  test.each([
    ["isampler2D", "p.xy", new Image("2d", false, RGBA32I, 4, 8), [1.25 / 4, 1.25 / 8, 0, 0], 0],
    ["isampler2DArray", "p.xyz", new Image("2d", true, RGBA32I, 4, 4, 2), [1.25 / 4, 1.25 / 4, 1, 0], 1],
    ["isampler2DRect", "p.xy", new Image("rect", false, RGBA32I, 4, 4), [1.25, 1.25, 0, 0], 0],
    ["isamplerCube", "p.xyz", new Image("cube", false, RGBA32I, 4, 4, 6), [-0.375, 0.375, 1, 0], 4],
    [
      "isamplerCubeArray",
      "p",
      new Image("cube", true, { ...RGBA32I, integerBits: 8 }, 4, 4, 6),
      [-0.375, 0.375, 1, 0],
      4,
    ],
    ["sampler2D", "p.xy", new Image("2d", false, RGBA32F, 4, 4), [1.25 / 4, 1.25 / 4, 0, 0], 0],
  ])("a gather from %s reads the linear footprint", (type, coordinates, image, p, slice) => {
    for (const filter of ["linear", "nearest"]) {
      const sampler = Object.assign(new Sampler(), { min: filter, mag: filter });
      const t = { texture: new Texture([paintCoordinates(image)]), sampler };
      const color = runFragment(`uniform ${type} t;`, `color = 0.5 - textureGather(t, ${coordinates});`, { t, p });
      expect(color).toEqual([4, 5, 1, 0].map((texel) => 16 * slice + texel + 0.5));
    }
  });

  test.each([8, undefined])(
    "a gather from an unsigned cube with integerBits %s returns exact values",
    (integerBits) => {
      const value = integerBits === 8 ? 200 : 0xfffffff1;
      const t = paintRed(new Image("cube", false, { ...RGBA32F, type: "uint", integerBits }, 4, 4, 6), () => value);
      const body = `color = vec4(equal(textureGather(t, p.xyz), uvec4(${value}u)));`;
      expect(runFragment("uniform usamplerCube t;", body, { t, p: [0, 0, 1, 0] })).toEqual([1, 1, 1, 1]);
    },
  );

  test.each([
    ["fixed-point", DEPTH24, 1],
    ["floating-point", DEPTH32F, 0],
  ])("the reference is clamped only for fixed-point depth: %s", (_kind, format, expected) => {
    const depth = paintRed(new Image("2d", false, format, 2, 2), () => 1);
    const inputs = { "t[1]": depth, p: [0.5, 0.5, 1.5, 0], n: [1, 0, 0, 0] };
    const body = `color = vec4(texture(t[1], p.xyz), textureGather(t[1], p.xy, p.z).x,
      textureLod(t[n.x], p.xyz, 0.0), texture(t[1], vec3(p.xy, 2.0)));`;
    expect(runFragment("uniform sampler2DShadow t[2];", body, inputs)).toEqual(Array(4).fill(expected));
  });

  test("a rectangle texture takes coordinates in texels", () => {
    const t = paintCoordinates(new Image("rect", false, RGBA32F, 4, 4));
    expect(runFragment("uniform sampler2DRect t;", "color = texture(t, p.xy);", { t, p: [1.5, 2.5, 0, 0] })[0]).toBe(
      -9,
    );
  });

  test("a 3D storage image has all its slices", () => {
    const i = paintCoordinates(new Image("3d", false, RGBA32I, 4, 4, 3));
    const body = `imageStore(i, ivec3(0, 0, 1), ivec4(7));
      color = vec4(imageLoad(i, n.xyz).x, imageAtomicAdd(i, n.yxz, 1), imageSize(i).z, 0);`;
    expect(runFragment("layout(r32i) uniform iimage3D i;", body, { i, n: [1, 0, 2, 0] })).toEqual([-33, -36, 3, 0]);
    expect(i.texels.u32[i.locateTexel(0, 0, 1)]).toBe(7);
  });

  test.each([
    ["color, through FMASK", RGBA32F, [5, 5, 6, 7]],
    ["depth, without FMASK", DEPTH24, [0, 0, 1, 0]],
  ])("a multisample fetch reads its sample: %s", (_kind, format, reds) => {
    const body = "for (int i = 0; i < 4; i++) color[i] = texelFetch(t, n.xy, i ^ n.z).x;";
    const inputs = { t: createMultisampleImage(format, reds), n: [1, 1, 0, 0] };
    expect(runFragment("uniform sampler2DMS t;", body, inputs)).toEqual(reds);
  });

  test("multisample arrays and storage images take a layer, then a sample", () => {
    const t = createMultisampleImage(RGBA32F, [10, 10, 10, 10, 10, 10, 20, 30], 2);
    const i = createMultisampleImage(RGBA32F, [40, 40, 50, 60], 2);
    const declarations = "uniform sampler2DMSArray t; layout(rgba32f) uniform image2DMSArray i;";
    const body = `imageStore(i, n.xyz, 1, vec4(9));
      color = vec4(texelFetch(t, n.xyz, 6).x, imageLoad(i, n.xyz, n.w).x, textureSamples(t), imageSamples(i));`;
    expect(runFragment(declarations, body, { t, i, n: [0, 1, 1, 3] })).toEqual([21, 61, 8, 4]);
    expect(i.samples.map(({ texels }) => texels.f32[i.locateTexel(0, 1, 1)])).toEqual([41, 9, 51, 61]);
  });

  test.each([2, 1000, -1])("descriptor index %i, outside its array, reads a null descriptor", (index) => {
    const declarations = `uniform sampler2D t[2]; layout(r32f) uniform image2D i[2];
      uniform Block { float u; } blocks[2]; buffer Data { float s; } data[2];`;
    const body = "color = vec4(texture(t[n.x], p.xy).x, imageLoad(i[n.x], n.yz).x, blocks[n.x].u, data[n.x].s);";
    const red = [1, 0, 0, 1];
    const inputs = { "t[1]": red, "i[1]": red, "Block[1]": { u: 1 }, "Data[1]": { s: 1 } };
    expect(runFragment(declarations, body, { ...inputs, n: [1, 0, 0, 0] })).toEqual([1, 1, 1, 1]);
    expect(runFragment(declarations, body, { ...inputs, n: [index, 0, 0, 0] })).toEqual([0, 0, 0, 0]);
  });

  test("sample positions come from the driver", () => {
    const setLocations = (batch) => {
      batch.sampleLocations.set([6, 2], 0);
      batch.sampleLocations.set([12, 1], 2 * 5);
      // Makes p.x the x coordinate within the quad, and p.y the y coordinate.
      const { f32 } = batch.vertices;
      const word = f32.indexOf(100);
      f32[word + f32.length / 3] += 1;
      f32[word + (2 * f32.length) / 3 + 1] += 1;
    };
    const inputs = { p: [100, 200, 0, 0], n: [5, 0, 0, 0] };
    const color = runFragment(
      "",
      "color = vec4(gl_SamplePosition, interpolateAtSample(p, n.x).xy);",
      inputs,
      setLocations,
    );
    expect(color).toEqual([6 / 16, 2 / 16, 100 + 4 / 16, 200 - 7 / 16]);
  });
});
