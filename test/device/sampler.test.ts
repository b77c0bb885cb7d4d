import { expect, test } from "vitest";
import { Memory } from "../../compiler/device/memory.ts";
import { gather, SampleRequest, Sampler, sample } from "../../compiler/device/sampler.ts";
import { Image, RGBA32F, Texture } from "../../compiler/device/texture.ts";

/** Each texel contains its own coordinates. */
const createGrid = (dim, size, slices = 1, arrayed = false) =>
  new Texture([new Image(dim, arrayed, RGBA32F, size, size, slices).fillTexels((x, y, slice) => [x, y, slice, 1])]);

function sampleTexture(texture, coord, state = {}, fields = {}, filter = sample) {
  const request = Object.assign(new SampleRequest(), { explicitLod: true }, fields);
  request.coord.set(coord);
  const out = Memory.allocateWords(4);
  filter(texture, Object.assign(new Sampler(), state), request, out);
  return [...out.f32];
}

test.each([
  ["repeat", [1, 3, 0, 1]],
  ["mirrored_repeat", [2, 0, 0, 1]],
  ["clamp_to_edge", [3, 0, 0, 1]],
  ["clamp_to_border", [9, 9, 9, 9]],
])("wraps by %s", (mode, texel) => {
  expect(sampleTexture(createGrid("2d", 4), [1.3, -0.1], { wrap: [mode, mode, mode], border: [9, 9, 9, 9] })).toEqual(
    texel,
  );
});

test("filters linearly in one, two and three dimensions", () => {
  expect(sampleTexture(createGrid("3d", 4, 4), [0.5, 0.3125, 0.625], { mag: "linear" })).toEqual([1.5, 0.75, 2, 1]);
  expect(sampleTexture(createGrid("rect", 4), [2, 1.25], { mag: "linear" })).toEqual([1.5, 0.75, 0, 1]);
});

test("rounds and clamps an array's layer", () => {
  const layers = [-3, 0.6, 2.5, 7].map((layer) => sampleTexture(createGrid("2d", 2, 4, true), [0, 0, layer])[2]);
  expect(layers).toEqual([0, 1, 2, 3]);
});

test.each([
  [
    [1, 0.5, 0.5],
    [0, 0, 0],
  ],
  [
    [-1, 0.5, 0.5],
    [1, 0, 1],
  ],
  [
    [0.5, 1, 0.5],
    [1, 1, 2],
  ],
  [
    [0.5, -1, 0.5],
    [1, 0, 3],
  ],
  [
    [0.5, 0.5, 1],
    [1, 0, 4],
  ],
  [
    [0.5, 0.5, -1],
    [0, 0, 5],
  ],
])("finds the cube face and texel of %j", (direction, texel) => {
  expect(sampleTexture(createGrid("cube", 2, 6), direction).slice(0, 3)).toEqual(texel);
});

test("applies the shadow comparison before filtering", () => {
  const result = sampleTexture(
    createGrid("2d", 2),
    [0.375, 0.5],
    { mag: "linear", compare: "less" },
    { shadow: true, reference: 0.5 },
  );
  expect(result[0]).toBe(0.25);
});

test("gathers counter-clockwise from the top left", () => {
  const gatherChannel = (index) => (texture, sampler, request, out) => gather(texture, sampler, request, index, out);
  expect(sampleTexture(createGrid("2d", 4), [0.5, 0.5], {}, {}, gatherChannel(0))).toEqual([1, 2, 2, 1]);
  expect(sampleTexture(createGrid("2d", 4), [0.5, 0.5], {}, {}, gatherChannel(1))).toEqual([2, 2, 1, 1]);
});
