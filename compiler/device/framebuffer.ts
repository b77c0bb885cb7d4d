import { type Image, saturate } from "./texture.ts";

/** An RGBA8 color buffer with depth. Row 0 is the bottom one, as in OpenGL. */
export class Framebuffer {
  /** One word per pixel, with red in the low byte. */
  readonly pixels: Uint32Array;
  private depthValues: Float32Array | null = null;
  readonly width: number;
  readonly height: number;

  constructor(width: number, height: number) {
    this.width = width;
    this.height = height;
    this.pixels = new Uint32Array(width * height);
  }

  /** A copy of an image's first slice. */
  static fromImage(image: Image): Framebuffer {
    const framebuffer = new Framebuffer(image.width, image.height);
    const { pixels } = framebuffer;
    for (let i = 0; i < pixels.length; i++) pixels[i] = packColor(image.texels.f32, i * 4);
    return framebuffer;
  }

  copyTo(image: Image): void {
    image.fillTexels((x, y) => unpackColor(this.pixels[y * this.width + x]));
  }

  /** Allocated on first use, since few draws test depth. */
  get depth(): Float32Array {
    this.depthValues ??= new Float32Array(this.pixels.length).fill(1);
    return this.depthValues;
  }

  clear(color: ArrayLike<number>, depth: number): void {
    this.pixels.fill(packColor(color, 0));
    if (this.depthValues !== null || depth !== 1) this.depth.fill(depth);
  }

  /** The RGBA bytes, top row first as in image files. */
  toRgba(): Uint8Array {
    const { width, height, pixels } = this;
    const flipped = new Uint32Array(pixels.length);
    for (let y = 0; y < height; y++) flipped.set(pixels.subarray(y * width, (y + 1) * width), (height - 1 - y) * width);
    return new Uint8Array(flipped.buffer);
  }
}

export function packColor(color: ArrayLike<number>, offset: number): number {
  let word = 0;
  for (let c = 0; c < 4; c++) word |= Math.round(saturate(color[offset + c]) * 255) << (8 * c);
  return word >>> 0;
}

export function unpackColor(word: number): number[] {
  return [0, 8, 16, 24].map((shift) => ((word >>> shift) & 255) / 255);
}
