import type { Memory } from "../../../device/memory.ts";
import type { Bindings, FragmentStage } from "../../../device/stage.ts";
import { DUAL_SOURCE_SLOT, FRAGMENT_WORDS, FragmentBatch, VERTEX_WORDS } from "../../../device/stage.ts";
import { FragResult, VaryingSlot } from "../../../ir/locations.ts";
import type { PixelPayload } from "../ir/layout.ts";
import {
  isDualSourceWrite,
  PIXEL_MASK_WORD,
  TARGET_PAYLOAD_BITS,
  TARGET_READ_SIMD8,
  TARGET_WRITE,
} from "../ir/messages.ts";
import { createDataPort } from "./data-port.ts";
import { writePushConstants } from "./push-constants.ts";
import type { Request } from "./request.ts";
import { handleSample } from "./sampler.ts";
import { type Kernel, Thread } from "./thread.ts";

const BACK_FACING = 1 << 15;

/** Runs two, four or eight quads per thread. A pixel that no render-target write covers is discarded. */
export class FragmentSimulator implements FragmentStage {
  readonly stage = "fragment";
  private readonly thread: Thread;
  private batch = new FragmentBatch();
  /** The batch index of the running thread's first lane. */
  private first = 0;

  constructor(kernel: Kernel) {
    this.thread = new Thread(kernel, {
      ...createDataPort(),
      sample: (request) => handleSample(request, (lane, x, y, out) => this.fetchTarget(lane, x, y, out)),
      targetWrite: (request) => this.writeTarget(request),
      targetRead: (request) => this.readTarget(request),
    });
  }

  run(batch: FragmentBatch, bindings: Bindings): void {
    const { layout, width } = this.thread.kernel.program;
    const { registers } = this.thread;
    this.batch = batch;
    for (let lane = 0; lane < batch.count; lane++) batch.discarded[lane] = batch.covered[lane];
    for (this.first = 0; this.first < batch.count; this.first += width) {
      this.thread.start(Math.min(width, batch.count - this.first));
      // g0 does not guarantee that the payload bits are 0.
      registers.u32[0] = (batch.frontFacing ? 0 : BACK_FACING) | TARGET_PAYLOAD_BITS;
      for (const [half, pixels] of layout.pixels.entries()) this.writePixelPayload(pixels, this.first + half * 16);
      writePushConstants(this.thread, bindings);
      this.writePlanes();
      this.thread.run(bindings);
    }
  }

  private writePixelPayload(pixels: PixelPayload, first: number): void {
    const { batch } = this;
    const { u16, u32, f32 } = this.thread.registers;
    const words = pixels.coordinates * 16;
    const laneCount = Math.min(16, this.thread.kernel.program.width, batch.count - first);
    u16[words + PIXEL_MASK_WORD] = 0;
    for (let lane = 0; lane < laneCount; lane++) {
      const pixel = first + lane;
      u16[words + PIXEL_MASK_WORD] |= batch.covered[pixel] << lane;
      if (lane % 4 === 0) u16.set([batch.x[pixel], batch.y[pixel]], words + 4 + lane / 2);
      for (const mode of ["perspective", "linear"] as const) {
        if (pixels[mode] < 0) continue;
        const x = (pixels[mode] + (lane >> 3) * 2) * 8 + (lane & 7);
        f32[x] = batch[mode].i[pixel];
        f32[x + 8] = batch[mode].j[pixel];
      }
      if (pixels.depth >= 0) f32[pixels.depth * 8 + lane] = batch.z[pixel];
      if (pixels.w >= 0) f32[pixels.w * 8 + lane] = 1 / batch.inverseW[pixel];
      if (pixels.coverage >= 0) u32[pixels.coverage * 8 + lane] = batch.covered[pixel];
    }
  }

  private writePlanes(): void {
    const { inputs, inputStart } = this.thread.kernel.program.layout;
    const { f32, u32 } = this.thread.registers;
    const { vertices, primitiveId } = this.batch;
    for (let i = 0; i < inputs.length * 4; i++) {
      const location = Number(inputs[i >> 2]);
      const word = location * 4 + (i & 3);
      const plane = inputStart * 8 + i * 4;
      const origin = vertices.f32[word];
      for (let edge = 0; edge < 2; edge++) {
        const vertexValue = vertices.f32[word + (edge + 1) * VERTEX_WORDS];
        f32[plane + edge] = vertexValue === origin ? 0 : vertexValue - origin;
      }
      u32[plane + 3] = location === VaryingSlot.PRIMITIVE_ID ? primitiveId : vertices.u32[word];
    }
  }

  private writeTarget(request: Request): void {
    const { payload, descriptor } = request;
    const { resultMasks } = this.thread.kernel.program.layout;
    const mode = descriptor & TARGET_WRITE.modeMask;
    const width = mode === TARGET_WRITE.simd16 ? 16 : 8;
    const isDual = isDualSourceWrite(descriptor);
    const laneOffset = mode === TARGET_WRITE.dualSourceHigh ? 8 : 0;
    const pixelMask = request.bodyStart === 0 ? -1 : payload[8 + PIXEL_MASK_WORD / 2] >>> laneOffset;

    for (const lane of request.lanes) {
      const pixel = this.first + (descriptor & TARGET_WRITE.highSlots ? 16 : 0) + laneOffset + lane;
      if (!(pixelMask & (1 << lane))) continue;
      this.batch.discarded[pixel] = 0;
      const outputs = this.batch.outputs.i32;
      const base = pixel * FRAGMENT_WORDS;
      let cursor = request.bodyStart * 16;
      const readOutput = (location: number, componentCount: number): void => {
        for (let c = 0; c < componentCount; c++, cursor += width) {
          if (resultMasks[location] & (1 << c)) outputs[base + location * 4 + c] = payload[cursor + lane];
        }
      };
      if (resultMasks[FragResult.SAMPLE_MASK]) {
        const word = laneOffset + lane;
        outputs[base + FragResult.SAMPLE_MASK * 4] = (payload[cursor + (word >> 1)] >>> (16 * (word & 1))) & 0xffff;
        cursor += 8;
      }
      readOutput(request.surface?.index ?? -1, 4);
      if (isDual) readOutput(DUAL_SOURCE_SLOT, 4);
      if (resultMasks[FragResult.DEPTH]) readOutput(FragResult.DEPTH, 1);
    }
  }

  private readTarget(request: Request): void {
    if (request.payload[0] & TARGET_PAYLOAD_BITS) {
      throw new Error("Invalid render-target read: bits 11 to 14 of header dword 0 are not 0");
    }
    const width = request.descriptor & TARGET_READ_SIMD8 ? 8 : 16;
    const first = this.first + (request.descriptor & TARGET_WRITE.highSlots ? 16 : 0);
    for (const lane of request.lanes) {
      for (let c = 0; c < 4; c++) request.respond(c * width + lane, this.batch.framebuffer.i32[(first + lane) * 4 + c]);
    }
  }

  /** The batch holds only the framebuffer color at each lane's own pixel; other positions read as 0. */
  private fetchTarget(threadLane: number, x: number, y: number, out: Memory): void {
    const { batch } = this;
    const lane = this.first + threadLane;
    const isLanePixel = (batch.x[lane] & 0xffff) === x && (batch.y[lane] & 0xffff) === y;
    for (let c = 0; c < 4; c++) out.u32[c] = isLanePixel ? batch.framebuffer.u32[lane * 4 + c] : 0;
  }
}
