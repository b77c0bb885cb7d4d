/** The OpenGL context in which a `[test]` section runs. */
import { dispatch, draw } from "../../device/draw.ts";
import { type Attribute, type DrawProgram, DrawState, type Topology } from "../../device/draw-state.ts";
import { Framebuffer } from "../../device/framebuffer.ts";
import { Memory, NO_MEMORY } from "../../device/memory.ts";
import { DEFAULT_SAMPLER } from "../../device/sampler.ts";
import type { Bindings, Extent, StageExecutor } from "../../device/stage.ts";
import { type Image, NO_IMAGE, NO_TEXTURE } from "../../device/texture.ts";
import { Interpreter } from "../../execute/interpreter.ts";
import { getTextureDim } from "../../execute/named-values.ts";
import { ResourceLayout, type TableEntry } from "../../execute/resources.ts";
import { findRef, forEachLeaf, getByteSize, getComponentOffsets, type ValueRef } from "../../execute/values.ts";
import { VertAttrib } from "../../ir/locations.ts";
import type { Program, Shader } from "../../ir/shader.ts";
import { countSlots, isOpaque, stripArrays } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import type { Runnable } from "../runnable.ts";
import { createDrawProgram } from "../slot-usage.ts";
import { TestFailure, TestSkip } from "./command.ts";
import { FIXED_FUNCTION } from "./fixed-function.ts";
import { getBuiltInValue, IDENTITY, type Projection } from "./gl-state.ts";
import { getUnitKey, type TextureObject } from "./textures.ts";
import { createRectCorners, type VertexData } from "./vertex-data.ts";

interface BoundStage {
  shader: Shader;
  executor: StageExecutor;
  layout: ResourceLayout;
  uniforms: Memory;
}

export class Session {
  readonly state = new DrawState();
  readonly window: Framebuffer;
  /** The texture that is rendered to instead of the window, if any. */
  attachment: Image | null = null;
  clearColor = [0, 0, 0, 0];
  clearDepth = 1;
  currentColor = [1, 1, 1, 1];
  projection: Projection = { matrix: IDENTITY, inverse: IDENTITY };
  tolerance = [0.01, 0.01, 0.01, 0.01];

  readonly textures = new Map<string, TextureObject>();
  activeUnit = 0;
  readonly images = new Map<number, Image>();
  /** The texture or image unit that each handle has been set to, by name. */
  readonly units = new Map<string, number>();
  /** By binding point. */
  readonly storageBuffers = new Map<number, Memory>();
  readonly counterBuffers = new Map<number, Memory>();
  readonly uniformBlocks: readonly TableEntry[];
  /** The element of a block array that the `uniform` command writes. */
  blockElement = 0;

  private readonly uniformBuffers = new Map<string, Memory>();
  private readonly stages: BoundStage[];
  private drawProgram: DrawProgram | undefined;
  private readonly source: Program;
  private readonly vertexData: VertexData | undefined;

  /** `source` is the unoptimized program, since a test may name variables that optimization removed. */
  constructor(source: Program, runnable: Runnable, vertexData: VertexData | undefined, size: readonly number[]) {
    this.source = source;
    this.vertexData = vertexData;
    this.window = new Framebuffer(size[0], size[1]);
    this.uniformBlocks = source.shaders.flatMap((shader) => new ResourceLayout(shader).ubos);
    this.stages = runnable.map(({ shader, simulator }) => {
      const layout = new ResourceLayout(shader);
      const executor = simulator ?? new Interpreter(shader, { flushDenormals: true }).executor;
      return { shader, layout, executor, uniforms: layout.createUniforms() };
    });
  }

  /** The current render target, which probes read. */
  getFramebuffer(): Framebuffer {
    return this.attachment === null ? this.window : Framebuffer.fromImage(this.attachment);
  }

  /** True if the program declares the variable at the root of the path `name`. */
  hasUniform(name: string): boolean {
    const root = /^\w*/.exec(name)?.[0];
    return this.source.shaders.some(({ variables }) => variables.some((variable) => variable.name === root));
  }

  /** Finds each stage's copy of a non-opaque uniform in the default block. */
  findUniform(name: string): { memory: Memory; ref: ValueRef }[] {
    return this.stages.flatMap(({ layout, uniforms }) =>
      layout.uniforms.flatMap((root) => {
        const ref = findRef(root, name);
        return ref === undefined || isOpaque(stripArrays(ref.type)) ? [] : [{ memory: uniforms, ref }];
      }),
    );
  }

  getUniformBuffer({ name, type }: TableEntry): Memory {
    return this.uniformBuffers.getOrInsertComputed(name, () => new Memory(getByteSize(type, 0)));
  }

  clear(): void {
    this.updateFramebuffer((framebuffer) => framebuffer.clear(this.clearColor, this.clearDepth));
  }

  /** A rectangle's corners go to gl_Vertex and to generic attribute 0, which aliases it. */
  drawRect(rect: number[], texRect?: number[], instanceCount = 1): void {
    const positions = createRectCorners(rect);
    const attributes = this.bindAttribute("piglit_vertex", [VertAttrib.POS, VertAttrib.GENERIC0], positions);
    const texCoords = texRect && createRectCorners(texRect);
    if (texCoords) attributes.push(...this.bindAttribute("piglit_texcoord", [VertAttrib.TEX0], texCoords));
    this.draw("triangle_strip", attributes, 0, 4, instanceCount);
  }

  drawArrays(topology: Topology, first: number, count: number, instanceCount: number): void {
    const { vertexData } = this;
    if (first < 0 || count < 0 || first + count > (vertexData?.count ?? MAX_VERTICES)) {
      throw new TestFailure(`there are only ${vertexData?.count ?? MAX_VERTICES} vertices`);
    }
    const attributes = (vertexData?.columns ?? []).map(({ name, element, column, values }) => {
      const variable = this.findAttribute(name);
      if (variable === undefined) throw new TestFailure(`the program has no attribute ${name}`);
      return { slot: variable.location + element * countSlots(stripArrays(variable.type)) + column, values };
    });
    this.draw(topology, attributes, first, count, instanceCount);
  }

  dispatch(count: Extent): void {
    const [stage] = this.stages;
    if (stage.executor.stage !== "compute") throw new TestFailure("the program has no compute shader");
    dispatch(stage.executor, count, stage.shader.info.workgroupSize, this.bind(stage));
  }

  private findAttribute(name: string): Variable | undefined {
    return this.source.shaders[0].variables.find((variable) => variable.mode === "shader_in" && variable.name === name);
  }

  /** Binds `values` to the attribute called `name`, or if there is none, to `slots`. */
  private bindAttribute(name: string, slots: number[], values: Memory): Attribute[] {
    const variable = this.findAttribute(name);
    return (variable ? [variable.location] : slots).map((slot) => ({ slot, values }));
  }

  private draw(topology: Topology, arrays: Attribute[], first: number, count: number, instanceCount: number): void {
    const [vertex, fragment] = this.stages;
    if (vertex.executor.stage !== "vertex" || fragment.executor.stage !== "fragment") {
      throw new TestFailure("the program has no vertex shader");
    }
    if (fragment.shader.name === FIXED_FUNCTION && this.textures.size > 0 && this.units.size === 0) {
      throw new TestSkip("fixed-function texturing");
    }
    this.drawProgram ??= createDrawProgram(vertex.shader, vertex.executor, fragment.shader, fragment.executor);
    const call = {
      program: this.drawProgram,
      vertexBindings: this.bind(vertex),
      fragmentBindings: this.bind(fragment),
      state: this.state,
      attributes: [...this.getCurrentValues(), ...arrays],
    };
    this.updateFramebuffer((framebuffer) =>
      draw({ ...call, framebuffer, topology, firstVertex: first, vertexCount: count, instanceCount }),
    );
  }

  /** The current values of attributes, used when no array is bound. */
  private getCurrentValues(): Attribute[] {
    const inputs = this.source.shaders[0].variables.filter((variable) => variable.mode === "shader_in");
    return inputs.flatMap(({ location, type }) => {
      const values = Memory.allocateWords(4);
      const view = stripArrays(type).base === "float" ? values.f32 : values.u32;
      view.set(location === VertAttrib.COLOR0 ? this.currentColor : [0, 0, Number(location === VertAttrib.NORMAL), 1]);
      return Array.from({ length: countSlots(type) }, (_, slot) => ({ slot: location + slot, values }));
    });
  }

  private updateFramebuffer(change: (framebuffer: Framebuffer) => void): void {
    const framebuffer = this.getFramebuffer();
    change(framebuffer);
    if (this.attachment !== null) framebuffer.copyTo(this.attachment);
  }

  private bind({ layout, uniforms }: BoundStage): Bindings {
    for (const root of layout.uniforms) {
      if (!root.name.startsWith("gl_")) continue;
      forEachLeaf(root, ({ name, type, offset }) => {
        const value = getBuiltInValue(name, this.projection, this.state.clipPlanes);
        for (const [c, byte] of getComponentOffsets(type, offset).entries()) uniforms.f32[byte >> 2] = value[c] ?? 0;
      });
    }
    const findTextureObject = (entry: TableEntry): TextureObject | undefined =>
      this.textures.get(getUnitKey(this.getUnit(entry), getTextureDim(entry.type), entry.type.isArrayed));
    return layout.bind(uniforms, {
      buffer: (entry) => this.getBuffer(entry),
      texture: (entry) => findTextureObject(entry)?.texture ?? NO_TEXTURE,
      sampler: (entry) => findTextureObject(entry)?.sampler ?? DEFAULT_SAMPLER,
      image: (entry) => this.images.get(this.getUnit(entry)) ?? NO_IMAGE,
    });
  }

  private getUnit(entry: TableEntry): number {
    return this.units.get(entry.name) ?? this.units.get(entry.name.replace(/\[0\]$/, "")) ?? getBinding(entry);
  }

  private getBuffer(entry: TableEntry): Memory {
    const { mode, binding } = entry.variable;
    if (mode === "ubo") return this.getUniformBuffer(entry);
    if (mode === "ssbo") return this.storageBuffers.get(getBinding(entry)) ?? NO_MEMORY;
    return this.counterBuffers.get(Math.max(binding, 0)) ?? NO_MEMORY;
  }
}

const MAX_VERTICES = 2 ** 16;

function getBinding({ variable, element }: TableEntry): number {
  return variable.binding < 0 ? 0 : variable.binding + element;
}
