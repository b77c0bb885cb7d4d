/** Renders a program to an image. */
import { createRequire } from "node:module";
import { draw } from "../device/draw.ts";
import { type Attribute, DrawState } from "../device/draw-state.ts";
import { Framebuffer } from "../device/framebuffer.ts";
import { Memory } from "../device/memory.ts";
import { Sampler } from "../device/sampler.ts";
import type { Bindings } from "../device/stage.ts";
import { Texture } from "../device/texture.ts";
import { Interpreter } from "../execute/interpreter.ts";
import { createImage, NamedBinder, type NamedValues } from "../execute/named-values.ts";
import type { ResourceLayout } from "../execute/resources.ts";
import { forEachLeaf, getComponentOffsets } from "../execute/values.ts";
import type { ShaderTest } from "../frontend/shader-test/index.ts";
import { InputError } from "../ir/errors.ts";
import { VertAttrib } from "../ir/locations.ts";
import type { Program, Shader } from "../ir/shader.ts";
import { countSlots, type Type } from "../ir/types.ts";
import type { ImageView } from "../view/view.ts";
import { withFixedFunction } from "./piglit/fixed-function.ts";
import { MAX_WINDOW, renderTest } from "./piglit/run-test.ts";
import { createRectCorners } from "./piglit/vertex-data.ts";
import { createDrawProgram } from "./slot-usage.ts";

export interface RenderOptions {
  /** The default is 256 by 256. */
  width?: number;
  height?: number;
  /** Uniforms, blocks and textures by name, as `execute` takes them. */
  values?: NamedValues;
  /** The program's source file. Its `[test]` section, if any, is drawn when no other option is set. */
  test?: ShaderTest;
}

/**
 * Draws one rectangle over the whole image. The first attribute runs from -1 to 1, and the others from 0 to 1. Unless
 * set in `values`, matrices are the identity and textures are checkerboards.
 */
export function renderProgram(program: Program, { test, ...options }: RenderOptions = {}): ImageView {
  const usesScript = test?.sections.some(({ name }) => name === "test") && Object.keys(options).length === 0;
  const framebuffer = test && usesScript ? renderTest(test, program) : renderRectangle(program, options);
  const { width, height } = framebuffer;
  const rgba = framebuffer.toRgba();
  const { PNG }: typeof import("pngjs") = createRequire(import.meta.url)("pngjs");
  const image = new PNG({ width, height });
  image.data.set(rgba);
  return { kind: "image", width, height, rgba, png: new Uint8Array(PNG.sync.write(image)) };
}

function renderRectangle(program: Program, { width = 256, height = width, values = {} }: RenderOptions): Framebuffer {
  if (![width, height].every((size) => Number.isInteger(size) && size >= 1 && size <= MAX_WINDOW)) {
    throw new InputError(`width and height must be 1 to ${MAX_WINDOW} pixels, not ${width} by ${height}`);
  }
  const stages = withFixedFunction(program).shaders.map((shader) => new Interpreter(shader));
  const [vertex, fragment] = stages.map(({ executor }) => executor);
  if (vertex.stage !== "vertex" || fragment.stage !== "fragment") {
    throw new InputError("only vertex and fragment shaders can be drawn", { file: program.name || undefined });
  }
  const binder = new NamedBinder(values);
  const [vertexBindings, fragmentBindings] = stages.map(({ resources }) => createBindings(binder, resources));
  binder.checkUnused();

  const framebuffer = new Framebuffer(width, height);
  draw({
    program: createDrawProgram(stages[0].shader, vertex, stages[1].shader, fragment),
    vertexBindings,
    fragmentBindings,
    state: new DrawState(),
    framebuffer,
    topology: "triangle_strip",
    attributes: createRectAttributes(stages[0].shader),
    firstVertex: 0,
    vertexCount: 4,
    instanceCount: 1,
  });
  return framebuffer;
}

function createBindings(binder: NamedBinder, layout: ResourceLayout): Bindings {
  const uniforms = layout.createUniforms();
  for (const root of layout.uniforms.filter(({ variable }) => variable.initializer === null)) {
    forEachLeaf(root, ({ type, offset }) => {
      if (type.kind !== "matrix" || type.bitSize !== 32) return;
      const offsets = getComponentOffsets(type, offset);
      const rowCount = type.components;
      for (let i = 0; i < Math.min(type.length, rowCount); i++) uniforms.f32[offsets[i * (rowCount + 1)] >> 2] = 1;
    });
  }
  const bindings = binder.bind(layout, uniforms);
  const sampler = new Sampler();
  sampler.wrap.fill("repeat");
  for (const { name, type, index } of layout.textures) {
    if (binder.take(name) !== undefined) continue;
    if (type.kind !== "bare_sampler") bindings.textures[index] = createCheckerboard(type);
    if (type.kind !== "texture") bindings.samplers[index] = sampler;
  }
  return bindings;
}

function createCheckerboard(type: Type): Texture {
  const getColor = (x: number, y: number): number[] => ((x ^ y) & 1 ? [0.9, 0.9, 0.9, 1] : [x / 8, y / 8, 0.5, 1]);
  return new Texture([createImage(type, 8, 2).fillTexels(getColor)]);
}

function createRectAttributes({ variables }: Shader): Attribute[] {
  const inputs = variables.filter(({ mode }) => mode === "shader_in").sort((a, b) => a.location - b.location);
  return inputs.flatMap(({ location, type }, index) => {
    let values = createRectCorners(index === 0 ? [-1, -1, 2, 2] : [0, 0, 1, 1]);
    if (location === VertAttrib.COLOR0 || type.base !== "float") {
      values = Memory.allocateWords(4);
      if (location === VertAttrib.COLOR0) values.f32.fill(1);
    }
    return Array.from({ length: countSlots(type) }, (_, slot) => ({ slot: location + slot, values }));
  });
}
