import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isCounterClockwise, setUpLine, setUpTriangle } from "../../compiler/device/raster.ts";

const viewport = { width: 16, height: 16 };
const createVertex = (x, y, w = 1, z = 0) => ({ x: x * w, y: y * w, z, w, distances: [] });

function computeCoverage(primitives) {
  const counts = new Array(viewport.width * viewport.height).fill(0);
  for (const primitive of primitives.filter(Boolean)) {
    for (let y = primitive.firstRow; y <= primitive.lastRow; y++) {
      primitive.scanRow(y, viewport.width);
      for (let x = primitive.start; x < primitive.end; x++) counts[y * viewport.width + x]++;
    }
  }
  return counts;
}

const countFragments = (primitives) => computeCoverage(primitives).reduce((sum, count) => sum + count);

test("a fan covers each pixel exactly once, for any position of its center", async () => {
  const corners = [createVertex(-1, -1), createVertex(1, -1, 2), createVertex(1, 1, 0.5), createVertex(-1, 1, 4)];
  const onHalfPixels = fc.integer({ min: -16, max: 16 }).map((step) => step / 16);
  await fc.assert(
    fc.property(onHalfPixels, onHalfPixels, (x, y) => {
      const fan = corners.map((corner, i) =>
        setUpTriangle([createVertex(x, y), corner, corners[(i + 1) % 4]], viewport),
      );
      expect(new Set(computeCoverage(fan))).toEqual(new Set([1]));
    }),
  );
});

test("the near plane clips a triangle", () => {
  // Depth runs from -2 at the left edge to 0 at the right, so the left half is in front of the near plane.
  const large = [createVertex(-1, -1, 1, -2), createVertex(3, -1, 1, 2), createVertex(-1, 3, 1, -2)];
  expect(countFragments([setUpTriangle(large, viewport)])).toBe(8 * 16);
});

test("a floor that passes behind the eye fills the screen below the horizon", () => {
  const floor = [
    [-1000, -1],
    [1000, -1],
    [0, 1000],
  ].map(([x, w]) => ({ x, y: -1, z: 0, w, distances: [] }));
  expect(isCounterClockwise(floor)).toBe(true);
  const counts = computeCoverage([setUpTriangle(floor, viewport)]);
  expect(counts).toEqual(counts.map((_, pixel) => (pixel < 8 * 16 ? 1 : 0)));
});

test("a line has one fragment for each step along its major axis", () => {
  expect(countFragments([setUpLine(createVertex(-1, -0.5), createVertex(0.5, 0.3), viewport)])).toBe(12);
});
