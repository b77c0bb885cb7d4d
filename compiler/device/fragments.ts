import type { DrawCall } from "./draw-state.ts";
import { packColor } from "./framebuffer.ts";
import type { Memory } from "./memory.ts";
import type { RasterPrimitive } from "./raster.ts";
import { FRAGMENT_WORDS, FragmentBatch, MAX_LANES, VERTEX_WORDS } from "./stage.ts";
import { saturate } from "./texture.ts";

let sharedBatch: FragmentBatch | undefined;

/** Splits rasterized primitives into quads, runs the fragment stage and writes the framebuffer. */
export class FragmentPipeline {
  /** The varyings of the primitive's three vertices, which the caller writes before shading. */
  readonly vertices: Memory;
  private readonly batch: FragmentBatch;
  private readonly call: DrawCall;

  constructor(call: DrawCall) {
    this.call = call;
    sharedBatch ??= new FragmentBatch();
    this.batch = sharedBatch;
    this.vertices = sharedBatch.vertices;
  }

  shadePrimitive(primitive: RasterPrimitive, frontFacing: boolean, primitiveId: number): void {
    this.batch.frontFacing = frontFacing;
    this.batch.primitiveId = primitiveId;
    this.batch.count = 0;
    if (this.hasUniformFragments()) this.shadeOnce(primitive);
    else this.shadeEachQuad(primitive);
  }

  private hasUniformFragments(): boolean {
    const { program, state } = this.call;
    if (program.runsPerPixel || state.depthTest) return false;
    const { u32 } = this.vertices;
    for (const { slot } of program.varyings) {
      for (let word = slot * 4; word < slot * 4 + 4; word++) {
        if (u32[word] !== u32[word + VERTEX_WORDS] || u32[word] !== u32[word + 2 * VERTEX_WORDS]) return false;
      }
    }
    return true;
  }

  /** Shades a single quad, and fills the whole primitive with its color. */
  private shadeOnce(primitive: RasterPrimitive): void {
    const { batch } = this;
    const { framebuffer, program } = this.call;
    let color = -1;
    for (let y = primitive.firstRow; y <= primitive.lastRow; y++) {
      primitive.scanRow(y, framebuffer.width);
      if (primitive.start === primitive.end) continue;
      if (color < 0) {
        for (let lane = 0; lane < 4; lane++) this.addLane(primitive, primitive.start, y, true);
        this.runStage();
        if (batch.discarded[0] || program.colorResult < 0) return;
        color = packColor(batch.outputs.f32, program.colorResult * 4);
      }
      framebuffer.pixels.fill(color, y * framebuffer.width + primitive.start, y * framebuffer.width + primitive.end);
    }
  }

  private shadeEachQuad(primitive: RasterPrimitive): void {
    const { width, height } = this.call.framebuffer;
    for (let y = primitive.firstRow & ~1; y <= primitive.lastRow; y += 2) {
      primitive.scanRow(y, width);
      const { start, end } = primitive;
      primitive.scanRow(y + 1, y + 1 < height ? width : 0);
      const { start: upperStart, end: upperEnd } = primitive;
      const left = Math.min(start < end ? start : width, upperStart < upperEnd ? upperStart : width);
      for (let x = left & ~1; x < Math.max(end, upperEnd); x += 2) {
        this.addLane(primitive, x, y, x >= start && x < end);
        this.addLane(primitive, x + 1, y, x + 1 >= start && x + 1 < end);
        this.addLane(primitive, x, y + 1, x >= upperStart && x < upperEnd);
        this.addLane(primitive, x + 1, y + 1, x + 1 >= upperStart && x + 1 < upperEnd);
        if (this.batch.count === MAX_LANES) this.flush();
      }
    }
    if (this.batch.count > 0) this.flush();
  }

  private addLane({ weights, vertices }: RasterPrimitive, x: number, y: number, covered: boolean): void {
    const { batch } = this;
    const { framebuffer, program } = this.call;
    const lane = batch.count++;
    const centerX = x + 0.5;
    const centerY = y + 0.5;
    const w0 = weights[0][0] * centerX + weights[0][1] * centerY + weights[0][2];
    const w1 = weights[1][0] * centerX + weights[1][1] * centerY + weights[1][2];
    const w2 = weights[2][0] * centerX + weights[2][1] * centerY + weights[2][2];
    const inverseW = w0 + w1 + w2;
    batch.x[lane] = x;
    batch.y[lane] = this.flipY(y);
    batch.z[lane] = 0.5 + 0.5 * (w0 * vertices[0].z + w1 * vertices[1].z + w2 * vertices[2].z);
    batch.inverseW[lane] = inverseW;
    batch.covered[lane] = covered ? 1 : 0;
    batch.perspective.i[lane] = w1 / inverseW;
    batch.perspective.j[lane] = w2 / inverseW;
    batch.linear.i[lane] = w1 * vertices[1].w;
    batch.linear.j[lane] = w2 * vertices[2].w;
    if (program.readsFramebuffer) {
      const pixel = covered ? framebuffer.pixels[y * framebuffer.width + x] : 0;
      for (let c = 0; c < 4; c++) batch.framebuffer.f32[lane * 4 + c] = ((pixel >>> (8 * c)) & 255) / 255;
    }
  }

  /** Converts between framebuffer rows and the rows that the shader sees. */
  private flipY(y: number): number {
    return this.call.program.originUpperLeft ? this.call.framebuffer.height - 1 - y : y;
  }

  private runStage(): void {
    const { batch } = this;
    batch.discarded.fill(0);
    batch.outputs.u32.fill(0, 0, batch.count * FRAGMENT_WORDS);
    this.call.program.fragment.run(batch, this.call.fragmentBindings);
  }

  private flush(): void {
    const { batch } = this;
    const { framebuffer, program, state } = this.call;
    this.runStage();
    for (let lane = 0; lane < batch.count; lane++) {
      if (!batch.covered[lane] || batch.discarded[lane]) continue;
      const pixel = this.flipY(batch.y[lane]) * framebuffer.width + batch.x[lane];
      const outputOffset = lane * FRAGMENT_WORDS;
      if (state.depthTest) {
        const { depthResult } = program;
        const depth = saturate(depthResult < 0 ? batch.z[lane] : batch.outputs.f32[outputOffset + depthResult * 4]);
        if (!(depth < framebuffer.depth[pixel])) continue;
        framebuffer.depth[pixel] = depth;
      }
      if (program.colorResult < 0) continue;
      framebuffer.pixels[pixel] = packColor(batch.outputs.f32, outputOffset + program.colorResult * 4);
    }
    batch.count = 0;
  }
}
