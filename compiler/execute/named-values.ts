/** Binds a shader's resources from user-supplied values, by name. */
import { Memory } from "../device/memory.ts";
import { DEFAULT_SAMPLER, Sampler } from "../device/sampler.ts";
import type { Bindings } from "../device/stage.ts";
import { Image, NO_IMAGE, NO_TEXTURE, RGBA32F, Texture, type TextureDim } from "../device/texture.ts";
import { createUnknownNameError } from "../driver/suggest.ts";
import { InputError } from "../ir/errors.ts";
import { baseTypes, type Type } from "../ir/types.ts";
import type { ResourceLayout, TableEntry } from "./resources.ts";
import { REGION_BYTES } from "./state.ts";
import { findRef, getByteSize, type Value, type ValueRef, writeValue } from "./values.ts";

export type TextureAndSampler = { texture: Texture; sampler: Sampler };

/** A texture, with or without its sampler, or an image. */
export type Handle = Texture | Image | Sampler | TextureAndSampler;

/** Values by the names of variables, or of their parts such as `lights[1].color`. */
export type NamedValues = Readonly<Record<string, Value | Handle | Memory>>;

const DIMS: Record<string, TextureDim> = { "1D": "1d", "3D": "3d", Cube: "cube", Rect: "rect", Buf: "buffer" };

export function getTextureDim({ dim }: Type): TextureDim {
  return DIMS[dim] ?? "2d";
}

/** Creates an image for a sampler or image type. `layers` applies only to arrays and 3D textures. */
export function createImage(type: Type, size: number, layers = size): Image {
  const dim = getTextureDim(type);
  const { kind } = baseTypes[type.base];
  const format = kind === "int" || kind === "uint" ? { ...RGBA32F, type: kind } : RGBA32F;
  const sliceCount = (type.isArrayed || dim === "3d" ? layers : 1) * (dim === "cube" ? 6 : 1);
  return new Image(dim, type.isArrayed, format, size, dim === "1d" || dim === "buffer" ? 1 : size, sliceCount);
}

/** Assigns each value to the variable that it names, and tracks the names that match nothing. */
export class NamedBinder {
  private readonly used = new Set<string>();
  private readonly validNames = new Set<string>();
  private readonly counterBuffers = new Map<number, Memory>();
  private readonly values: NamedValues;

  constructor(values: NamedValues) {
    this.values = values;
  }

  /** Returns the value with exactly this name, if any, and marks it as used. */
  take(name: string): NamedValues[string] {
    this.validNames.add(name);
    if (!Object.hasOwn(this.values, name)) return undefined;
    this.used.add(name);
    return this.values[name];
  }

  /** Writes the values that name `root` or a part of it. */
  fill(memory: Memory, root: ValueRef): void {
    for (const { name } of root.name === "" ? root.type.fields : [root]) this.validNames.add(name);
    for (const name of Object.keys(this.values)) {
      const ref = findRef(root, name);
      if (ref !== undefined && ref.type.kind !== "sampler") writeValue(memory, ref, this.take(name) as Value);
    }
  }

  bind(layout: ResourceLayout, uniforms = layout.createUniforms()): Bindings {
    for (const ref of layout.uniforms) this.fill(uniforms, ref);
    return layout.bind(uniforms, {
      buffer: (entry) => this.getBuffer(entry),
      texture: (entry) => this.getTexture(entry) ?? NO_TEXTURE,
      image: (entry) => this.getTexture(entry)?.levels[0] ?? NO_IMAGE,
      sampler: ({ name }) => {
        const value = this.take(name);
        if (value instanceof Sampler) return value;
        return isTextureAndSampler(value) ? value.sampler : DEFAULT_SAMPLER;
      },
    });
  }

  /** Throws if a name matched nothing. */
  checkUnused(): void {
    const unused = Object.keys(this.values).find((name) => !this.used.has(name));
    if (unused !== undefined) throw createUnknownNameError("input", unused, [...this.validNames]);
  }

  private getTexture({ name, type }: TableEntry): Texture | undefined {
    const value = this.take(name);
    if (value === undefined || value instanceof Texture) return value;
    if (value instanceof Image) return new Texture([value]);
    if (isTextureAndSampler(value)) return value.texture;
    if (Array.isArray(value) && value.length === 4) return new Texture([createImage(type, 1).fillTexels(() => value)]);
    throw new InputError(`${name} has type ${type.name}, so it takes a texture, an image or four color components`);
  }

  /** A block is matched by its block name, its instance name or its members' names. */
  private getBuffer(entry: TableEntry): Memory {
    const { variable, type } = entry;
    const roots = getBufferNames(entry).map((name) => ({ name, type, offset: 0 }));
    const rawMemory = roots.map(({ name }) => this.values[name]).find((value) => value instanceof Memory);
    if (rawMemory !== undefined) {
      for (const { name } of roots) this.take(name);
      return rawMemory;
    }
    if (variable.mode === "uniform") return this.getCounterBuffer(entry);

    const lastFieldName = type.fields.at(-1)?.name ?? "";
    const candidates = roots.map(({ name }) => {
      const value = this.values[name === "" ? lastFieldName : name] ?? this.values[`${name}.${lastFieldName}`];
      return Array.isArray(value) ? value : (value as Record<string, Value> | undefined)?.[lastFieldName];
    });
    const elementCount = Math.max(0, ...candidates.map((value) => (Array.isArray(value) ? value.length : 0)));
    const memory = new Memory(Math.min(getByteSize(type, elementCount), REGION_BYTES));
    for (const root of roots) this.fill(memory, root);
    return memory;
  }

  private getCounterBuffer({ variable, name }: TableEntry): Memory {
    const memory = this.counterBuffers.getOrInsertComputed(variable.binding, () => new Memory(COUNTER_BUFFER_BYTES));
    const counts = ([this.take(name) ?? []] as unknown[]).flat(8);
    for (const [i, count] of counts.entries()) memory.store(variable.offset + 4 * i, Number(count));
    return memory;
  }
}

export const COUNTER_BUFFER_BYTES = 1024;

function getBufferNames({ name, variable }: TableEntry): string[] {
  const subscripts = /\[.*/.exec(name)?.[0] ?? "";
  const instanceNames = variable.name === "" ? [] : [variable.name + subscripts];
  return [...new Set([name, ...instanceNames, ...(subscripts ? [] : [""])])];
}

function isTextureAndSampler(value: unknown): value is TextureAndSampler {
  return typeof value === "object" && value !== null && "texture" in value && value.texture instanceof Texture;
}
