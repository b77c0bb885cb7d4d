/** Binds a program's uniforms, buffers, textures and images from a trial. */
import { Memory } from "../../device/memory.ts";
import type { Bindings } from "../../device/stage.ts";
import type { Image } from "../../device/texture.ts";
import { COUNTER_BUFFER_BYTES, type TextureAndSampler } from "../../execute/named-values.ts";
import { getCounterRef, type ResourceLayout, type TableEntry } from "../../execute/resources.ts";
import type { ErrorBoundTracker } from "../../execute/tracker.ts";
import { getByteSize } from "../../execute/values.ts";
import { types } from "../../ir/types.ts";
import { type Field, fillFields, getFields } from "./fields.ts";
import type { Results } from "./results.ts";
import { createTestImage, getTestTexture } from "./test-textures.ts";
import type { Trial } from "./trial.ts";

/** The element count of a buffer's unsized array. */
const UNSIZED_ELEMENTS = 64;

/** The buffers and images of one run, which its stages share. */
export class TrialResources {
  private readonly buffers = new Map<string, { memory: Memory; fields: readonly Field[]; writable: boolean }>();
  private readonly images = new Map<string, Image>();
  readonly trial: Trial;

  constructor(trial: Trial) {
    this.trial = trial;
  }

  bind(layout: ResourceLayout): Bindings {
    const { trial } = this;
    const uniforms = layout.createUniforms();
    const fields = fieldCache.getOrInsertComputed(layout, () => getFields(layout.uniforms));
    fillFields(uniforms, fields, trial);
    const getChoice = ({ name }: TableEntry): number => trial.getValues(name, "choice", 1)[0];
    const getPair = (entry: TableEntry): TextureAndSampler => getTestTexture(entry.type, getChoice(entry));
    return layout.bind(uniforms, {
      buffer: (entry) => this.getBlockBuffer(entry),
      texture: (entry) => getPair(entry).texture,
      // A separate sampler always filters, since it may be combined with any texture.
      sampler: (entry) => (entry.type.kind === "sampler" ? getPair(entry) : getTestTexture(types.sampler2D, 0)).sampler,
      image: (entry) =>
        this.images.getOrInsertComputed(entry.name, () => createTestImage(entry.type, getChoice(entry))),
    });
  }

  /** Returns the buffer `name`, filling it on first use. */
  getBuffer(name: string, byteCount: number, fields: readonly Field[], writable: boolean): Memory {
    const cached = this.buffers.get(name);
    if (cached !== undefined) return cached.memory;
    const memory = new Memory(byteCount);
    fillFields(memory, fields, this.trial);
    this.buffers.set(name, { memory, fields, writable });
    return memory;
  }

  /** Adds the writable buffers and the images to `results`. */
  collect(results: Results, tracker: ErrorBoundTracker | undefined): void {
    if (tracker?.isMemoryUnknown) return;
    for (const [name, { memory, fields, writable }] of this.buffers) {
      if (writable) results.set(`buffer ${name}`, { memory, fields, bounds: tracker?.getBounds(memory) });
    }
    for (const [name, image] of this.images) {
      const memory = image.texels;
      results.set(`image ${name}`, { memory, fields: getTexelFields(image), bounds: tracker?.getBounds(memory) });
    }
  }

  private getBlockBuffer(entry: TableEntry): Memory {
    const { variable, type } = entry;
    if (variable.mode === "uniform") {
      const fields = fieldCache.getOrInsertComputed(entry, () => getFields([getCounterRef(variable)]));
      return this.getBuffer(entry.name, COUNTER_BUFFER_BYTES + variable.offset, fields, true);
    }
    // Stripped modules and HLSL modules give several blocks the same type name.
    const name = variable.binding < 0 ? entry.name : `${entry.name}@${variable.descriptorSet}.${variable.binding}`;
    const byteCount = getByteSize(type, UNSIZED_ELEMENTS);
    const fields = fieldCache.getOrInsertComputed(entry, () => getFields([{ name, type, offset: 0 }], byteCount));
    return this.getBuffer(name, byteCount, fields, variable.mode === "ssbo");
  }
}

const fieldCache = new WeakMap<object, readonly Field[]>();

function getTexelFields({ width, height, sliceCount, format }: Image): Field[] {
  return Array.from({ length: width * height * sliceCount }, (_, i) => ({
    name: `texel (${i % width}, ${Math.floor(i / width) % height}, ${Math.floor(i / (width * height))})`,
    kind: format.type,
    bitSize: 32,
    offsets: [0, 4, 8, 12].map((byte) => i * 16 + byte),
  }));
}
