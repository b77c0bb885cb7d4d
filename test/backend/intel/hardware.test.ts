/** Requirements of the hardware that the source language does not show. Expected values follow Mesa 25.0's code. */
import { describe, expect, test } from "vitest";
import { compileGlsl } from "../../../compiler/frontend/glsl/index.ts";
import { Builder } from "../../../compiler/ir/builder.ts";
import { setTexSource } from "../../../compiler/passes/lower-tex.ts";
import { compile, expectSameResults, getPipeline, TARGETS } from "./compile.ts";
import { fragmentShaders, textureExpressions, wrapBody } from "./sources.ts";

const STAGES = ["vertex", "fragment"];
const getListing = (target, stage, source, width = 8) => compile(stage, source, getPipeline(target))[width].text;
const getFragmentListing = (target, body, width = 8) =>
  getListing(target, "fragment", wrapBody("fragment", body), width);
const getDescriptors = (listing, pattern) =>
  listing
    .split("\n")
    .filter((line) => pattern.test(line))
    .map((line) => Number(line.match(/0x\w{8}/)[0]));
const hasHeader = (descriptor) => (descriptor & (1 << 19)) !== 0;

describe.each(TARGETS)("%s", (target) => {
  test.each(Object.entries(textureExpressions))("%s", (_, body) => {
    for (const stage of STAGES) {
      expectSameResults(compileGlsl(stage, wrapBody(stage, body)), getPipeline(target, { simd32: true }), 8);
    }
  });

  test.each(["textureGather(plain, a.xy)", "vec4(textureSamples(multi))"])("%s has a header", (expression) => {
    for (const stage of STAGES) {
      const listing = getListing(target, stage, wrapBody(stage, `r = ${expression};`));
      expect(getDescriptors(listing, /gather4|sampleinfo/).map(hasHeader)).toEqual([true]);
    }
  });

  test("cube gradients become an explicit LOD", () => {
    const listing = getFragmentListing(target, "r = textureGrad(cube, a.xyz, b.xyz, b.wzy);");
    expect(listing.match(/(?<=sampler MsgDesc: )\w+/g)).toEqual(["resinfo", "sample_l"]);
  });

  test("gradients with a minimum LOD become an explicit LOD", () => {
    const body = "r = textureGrad(plain, a.xy, b.xy * 0.1, b.zw * 0.1);";
    const program = compileGlsl("fragment", wrapBody("fragment", body));
    const tex = program.shaders[0].entry.instrs.find(({ kind }) => kind === "tex");
    setTexSource(tex, "min_lod", new Builder(tex.block.impl).at(tex).immFloat(1.5));
    expectSameResults(program, getPipeline(target), 8);
  });

  test("a texel offset on a rectangle texture is added to the coordinate", () => {
    const listing = getFragmentListing(target, "r = textureOffset(rectangle, a.xy, ivec2(1, 2));");
    expect(getDescriptors(listing, /sampler MsgDesc/).map(hasHeader)).toEqual([false]);
  });

  test("a multisample fetch reads the multisample control surface, where there is one", () => {
    const expected = { skl: ["ld_mcs", "ld2dms_w"], ivb: ["ld_mcs", "ld2dms"], snb: ["ld"] };
    const listing = getFragmentListing(target, "r = texelFetch(multi, i.xy, j.x);");
    expect(listing.match(/(?<=sampler MsgDesc: )\w+/g)).toEqual(expected[target]);
  });

  test("the level count of a null surface is 0", () => {
    expect(getFragmentListing(target, "r = vec4(textureQueryLevels(plain));")).toMatch(/\(\+f0\.0\) sel.* 0x0+UD/);
  });

  test("dual-source writes have a header", () => {
    const source = `#version 450\nin vec4 a; layout(location = 0, index = 0) out vec4 r;
      layout(location = 0, index = 1) out vec4 s; void main() { r = a; s = a.wzyx; }`;
    expect(getDescriptors(getListing(target, "fragment", source, 16), /DualSrc/).map(hasHeader)).toEqual([true, true]);
  });

  test("other outputs follow both slots of clip distances", () => {
    const source = `#version 450\nin vec4 a; out vec4 o;
      void main() { gl_Position = a; gl_ClipDistance[0] = a.x; o = a.wzyx; }`;
    const { urbWords } = compile("vertex", source, getPipeline(target))[8].program.layout;
    expect(urbWords.slice(12).map((word) => word >= 0)).toEqual([false, false, false, false, true, true, true, true]);
    expectSameResults(compileGlsl("vertex", source), getPipeline(target));
  });
});

test("skl: the header of a short sampler response masks the other channels", () => {
  const body = "r = textureOffset(plain, a.xy, ivec2(1, 0)).x * textureOffset(plain, b.xy, ivec2(1, 0)).xyzz;";
  const listing = getFragmentListing("skl", body);
  expect(listing).toMatch(/\.2<1>UD 0x0000e100UD/);
  expect(listing).toMatch(/\.2<1>UD 0x00008100UD/);
});

test("skl: a render-target read waits for earlier threads, and clears the payload bits of its header", () => {
  const listing = getListing("skl", "fragment", fragmentShaders["framebuffer reads"]);
  expect(listing).toMatch(/and\(1\) .* 0xffff87ffUD[\s\S]*sendc\(8\) .*RT read/);
});

describe.each(["ivb", "snb"])("%s", (target) => {
  test("a vec4 shader clears the vertex header", () => {
    const source = "#version 450\nin vec4 a; void main() { gl_Position = a; }";
    expect(getListing(target, "vertex", source)).toMatch(/mov\(8\) \w+<1>UD 0x0+UD \{ align16/);
  });

  test("derivatives write one register at a time", () => {
    const body = "r = vec4(dFdxFine(a.x), dFdxCoarse(a.y), dFdyCoarse(a.z), dFdyFine(a.w));";
    const sizes = getFragmentListing(target, body, 16).match(/add\(\d+\)(?=.*<\d,\d,0>F)/g);
    expect(sizes.toSorted()).toEqual([...Array(4).fill("add(4)"), ...Array(6).fill("add(8)")]);
  });

  test("packed words are not source 1 of an instruction that writes two registers", () => {
    const body = "float t[40]; for (int k = 0; k < 40; k++) t[k] = a.x; t[i.x & 31] = b.y; r = vec4(t[j.x & 31]);";
    expect(getFragmentListing(target, body, 16)).not.toMatch(/\(16\) \S+<1>U?D \S+ \S+,1>UW/);
  });
});

test("ivb: a CMP to the null register switches threads, and has an integer destination in SIMD16", () => {
  const listing = getFragmentListing("ivb", "r = a; if (a.x < b.x) r = texture(plain, a.xy);", 16);
  expect(listing).toMatch(/cmp\.l\.f0\.0\(16\) null<1>D .*1H switch \}/);
});

test("snb: an array texture with one layer reports 1", () => {
  expect(getFragmentListing("snb", "r = vec4(textureSize(layers, 0).z);")).toMatch(/sel\.ge/);
});

describe.each(["skl", "ivb"])("%s", (target) => {
  test("image writes are visible to the workgroup after an image barrier", () => {
    const source = `#version 450\nlayout(local_size_x = 32) in;
      layout(binding = 0, r32ui) coherent uniform uimage2D image; layout(binding = 0) buffer Data { uint word; };
      void main() {
        bool isFirstGroup = gl_WorkGroupID == uvec3(0);
        if (isFirstGroup && gl_LocalInvocationIndex == 0u) imageStore(image, ivec2(0), uvec4(12345));
        memoryBarrierImage();
        barrier();
        if (isFirstGroup && gl_LocalInvocationIndex == 31u) word = imageLoad(image, ivec2(0)).x;
        barrier();
      }`;
    expectSameResults(compileGlsl("compute", source), getPipeline(target));
    const listing = getListing(target, "compute", source, 16);
    const expected = target === "ivb" ? ["data", "render", "data", "data"] : ["data", "data", "data"];
    expect(listing.match(/\w+(?= MsgDesc: memory fence)/g)).toEqual(expected);
    // Reading both responses stalls the thread until the fences complete.
    if (target === "ivb") expect(listing).toMatch(/render MsgDesc: memory fence.*\nmov\(8\) null.*\nmov\(8\) null/);
  });

  test("the size of a cube array image counts cubes, not faces", () => {
    const source = `#version 450\nlayout(local_size_x = 1) in; writeonly uniform imageCubeArray image;
      layout(binding = 0) buffer Data { ivec3 size; }; void main() { size = imageSize(image); }`;
    expectSameResults(compileGlsl("compute", source), getPipeline(target));
    expect(Object.values(compile("compute", source, getPipeline(target)))[0].text).toMatch(/shr/);
  });
});
