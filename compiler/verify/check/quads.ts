import type { FragmentBatch } from "../../device/stage.ts";
import { saturate } from "../../device/texture.ts";
import { Random, type Trial } from "./trial.ts";

/** Fills `batch` with quads at random screen positions and barycentrics, in place of a rasterizer. */
export function generateQuads(batch: FragmentBatch, trial: Trial, primitive: number, quadCount: number): void {
  const suffix = `, primitive ${primitive}`;
  const random = new Random(trial.getValues(`placement${suffix}`, "choice", 1)[0]);
  const colors = trial.getValues(`framebuffer${suffix}`, "float", 8);
  batch.count = quadCount * 4;
  batch.frontFacing = trial.getValues(`back-facing${suffix}`, "bool", 1)[0] === 0;
  batch.primitiveId = primitive;

  const usedPositions = new Set<string>();
  for (let quadStart = 0; quadStart < batch.count; quadStart += 4) {
    const range = random.pick([1, 2, 2, 4, 128]);
    let [x, y] = [2 * random.nextInt(range), 2 * random.nextInt(range)];
    // One primitive covers a pixel once.
    while (usedPositions.has(`${x},${y}`)) x += 2;
    usedPositions.add(`${x},${y}`);
    const [i, j, z] = [random.next() / 2, random.next() / 2, random.next()];
    const scale = random.pick([0.002, 0.03, 0.2]);
    const slopes = [0, 0, 0, 0].map(() => (random.next() - 0.5) * 2 * scale);
    const helperCorner = random.nextInt(16);
    for (let corner = 0; corner < 4; corner++) {
      const lane = quadStart + corner;
      const [dx, dy] = [corner & 1, corner >> 1];
      batch.x[lane] = x + dx;
      batch.y[lane] = y + dy;
      batch.z[lane] = z;
      batch.inverseW[lane] = 1.5 - z;
      batch.covered[lane] = corner === helperCorner ? 0 : 1;
      batch.perspective.i[lane] = i + dx * slopes[0] + dy * slopes[1];
      batch.perspective.j[lane] = j + dx * slopes[2] + dy * slopes[3];
      // These differ from the perspective barycentrics, so that a wrong interpolation mode is detected.
      batch.linear.i[lane] = batch.perspective.i[lane] * 0.75;
      batch.linear.j[lane] = batch.perspective.j[lane] * 0.75 + 0.125;
      for (let c = 0; c < 4; c++) batch.framebuffer.f32[lane * 4 + c] = saturate(Math.abs(colors[(lane * 3 + c) % 8]));
    }
  }
}
