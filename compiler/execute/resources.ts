/**
 * The host-side layout of a shader's named uniforms, blocks, textures and images. Lowered variables are placed by
 * `driverLocation`, and the others after them. The interpreter and the simulators share this layout.
 */
import { Memory } from "../device/memory.ts";
import type { Sampler } from "../device/sampler.ts";
import type { Bindings } from "../device/stage.ts";
import type { Image, Texture } from "../device/texture.ts";
import { alignUp, computeLayout, getExplicitSize, hasExplicitLayout } from "../ir/layout.ts";
import type { Shader } from "../ir/shader.ts";
import {
  getArrayType,
  getChildType,
  getStructType,
  getTableLength,
  isBlockArray,
  isOpaque,
  stripArrays,
  type Type,
  types,
} from "../ir/types.ts";
import type { Variable } from "../ir/variable.ts";
import { REGION_BYTES } from "./state.ts";
import { forEachConstant, getChildRef, storeBits, type ValueRef } from "./values.ts";

/** The part of a shader that binding needs, and that machine code also retains. */
export type ShaderInterface = Pick<Shader, "stage" | "variables" | "info">;

/** A variable in the default block. */
export interface UniformRef extends ValueRef {
  readonly variable: Variable;
}

/** One entry of a binding table: a variable, or one element of an array of them. */
export interface TableEntry {
  readonly variable: Variable;
  /** The GLSL name, such as `shadows[2]`. A block uses its block name. */
  readonly name: string;
  readonly type: Type;
  /** The entry's index within its variable. */
  readonly element: number;
  readonly index: number;
}

/** Supplies the resource for each binding table entry. */
export interface ResourceSource {
  /** A uniform block, a storage block, or the buffer that holds an atomic counter. */
  buffer(entry: TableEntry): Memory;
  texture(entry: TableEntry): Texture;
  sampler(entry: TableEntry): Sampler;
  image(entry: TableEntry): Image;
}

export class ResourceLayout {
  /** The variables that hold data. A handle inside a struct keeps its opaque type here and is ignored. */
  readonly uniforms: UniformRef[] = [];
  uniformSize: number;
  readonly ubos: TableEntry[] = [];
  /** Storage blocks and atomic counters. */
  readonly ssbos: TableEntry[] = [];
  /** Samplers, textures and combined image samplers. */
  readonly textures: TableEntry[] = [];
  readonly images: TableEntry[] = [];
  /** The deref base of each variable in the default block. Each handle has a word there as its address. */
  readonly derefRoots = new Map<Variable, ValueRef>();
  /** The binding table index of each handle, by the offset of its word. */
  readonly handleIndices = new Map<number, number>();

  constructor(shader: ShaderInterface) {
    this.uniformSize = shader.info.uniformSize;
    const lowered = shader.variables.filter((variable) => variable.driverLocation >= 0);
    const unlowered = shader.variables.filter((variable) => variable.driverLocation < 0);
    for (const variable of lowered.filter(hasData)) this.addUniform(variable);
    for (const variable of [...lowered.filter((v) => !hasData(v)), ...unlowered]) this.addVariable(variable);
  }

  /** Creates a default block that holds the uniforms' initializers. */
  createUniforms(): Memory {
    const memory = new Memory(alignUp(this.uniformSize, 16));
    for (const ref of this.uniforms) {
      const { initializer } = ref.variable;
      if (initializer === null) continue;
      forEachConstant(ref, initializer, (offset, bitSize, bits) => storeBits(memory, offset, bitSize, bits));
    }
    return memory;
  }

  bind(uniforms: Memory, source: ResourceSource): Bindings {
    const bindings: Bindings = { uniforms, ubos: [], ssbos: [], textures: [], samplers: [], images: [] };
    for (const entry of this.ubos) bindings.ubos[entry.index] = source.buffer(entry);
    for (const entry of this.ssbos) bindings.ssbos[entry.index] = source.buffer(entry);
    for (const entry of this.images) bindings.images[entry.index] = source.image(entry);
    for (const entry of this.textures) {
      if (entry.type.kind !== "bare_sampler") bindings.textures[entry.index] = source.texture(entry);
      if (entry.type.kind !== "texture") bindings.samplers[entry.index] = source.sampler(entry);
    }
    return bindings;
  }

  private addVariable(variable: Variable): void {
    if (variable.mode === "ubo") addBlocks(this.ubos, variable);
    else if (variable.mode === "ssbo") addBlocks(this.ssbos, variable);
    else if (stripArrays(variable.type).kind === "atomic_uint") {
      addEntry(this.ssbos, variable, variable.name, variable.type, 0);
    } else if (isInDefaultBlock(variable)) this.addUniform(variable);
  }

  private addUniform(variable: Variable): void {
    const name = getVariableName(variable);
    const isAssigned = variable.driverLocation >= 0 && hasData(variable);
    const type = isAssigned ? variable.type : layOutData(variable.type);
    const offset = isAssigned ? variable.driverLocation : alignUp(this.uniformSize, 16);
    this.uniformSize = Math.max(this.uniformSize, offset + getExplicitSize(type));
    const root = { name, type, offset };
    this.derefRoots.set(variable, root);
    if (hasData(variable)) this.uniforms.push({ ...root, type: restoreHandles(type, variable.type), variable });
    if (isAssigned) return;

    let element = 0;
    const addHandles = (ref: ValueRef, declared: Type): void => {
      if (isOpaque(declared)) {
        const table = declared.kind === "image" ? this.images : this.textures;
        this.handleIndices.set(ref.offset, addEntry(table, variable, ref.name, declared, element++));
      } else if (hasHandles(declared)) {
        for (let i = 0; i < ref.type.length; i++) addHandles(getChildRef(ref, i), getChildType(declared, i));
      }
    };
    addHandles(root, variable.type);
  }
}

/** The variable's name, or if it is stripped, a substitute that is stable across compiles. */
export function getVariableName(variable: Variable): string {
  if (variable.name !== "") return variable.name;
  if (variable.binding >= 0) return `set${variable.descriptorSet}_binding${variable.binding}`;
  return variable.location >= 0 ? `${variable.mode}${variable.location}_${variable.component}` : variable.mode;
}

/** An atomic counter, or an array of them, as words in its buffer. */
export function getCounterRef({ name, type, offset }: Variable): ValueRef {
  return { name, type: layOutData(type), offset };
}

function toExplicitLayout(type: Type, rule: "std430" | "opencl" = "std430"): Type {
  return hasExplicitLayout(type) ? type : computeLayout(type, rule).type;
}

/** Replaces the handles in `type` with words, and applies `rule` unless the layout is already explicit. */
export function layOutData(type: Type, rule?: "std430" | "opencl"): Type {
  return toExplicitLayout(replaceHandles(type), rule);
}

/** Lays out an array of blocks with one region per element. */
export function layOutBuffers(type: Type): Type {
  if (!isBlockArray(type)) return toExplicitLayout(type);
  const element = layOutBuffers(getChildType(type, 0));
  const stride = isBlockArray(element) ? element.length * element.stride : REGION_BYTES;
  return getArrayType(element, getTableLength(type), stride);
}

function addBlocks(table: TableEntry[], variable: Variable): void {
  let element = 0;
  const addBlock = (name: string, type: Type): void => {
    if (!isBlockArray(type)) addEntry(table, variable, name, toExplicitLayout(type), element++);
    else for (let i = 0; i < getTableLength(type); i++) addBlock(`${name}[${i}]`, getChildType(type, 0));
  };
  const block = stripArrays(variable.type);
  addBlock(block.kind === "struct" && block.name !== "" ? block.name : getVariableName(variable), variable.type);
}

function addEntry(table: TableEntry[], variable: Variable, name: string, type: Type, element: number): number {
  const getNextIndex = (): number => table.reduce((end, entry) => Math.max(end, entry.index + 1), 0);
  const index = variable.driverLocation >= 0 ? variable.driverLocation + element : getNextIndex();
  table.push({ variable, name, type, element, index });
  return index;
}

function isInDefaultBlock({ mode }: Variable): boolean {
  return mode === "uniform" || mode === "push_const" || mode === "image";
}

function hasData(variable: Variable): boolean {
  return isInDefaultBlock(variable) && !isOpaque(stripArrays(variable.type));
}

function hasHandles(type: Type): boolean {
  const leaf = stripArrays(type);
  return isOpaque(leaf) || leaf.fields.some((field) => hasHandles(field.type));
}

/** Replaces each handle in `type` with a uint. */
function replaceHandles(type: Type): Type {
  if (isOpaque(type)) return types.uint;
  if (!hasHandles(type)) return type;
  if (type.kind === "array") return getArrayType(replaceHandles(getChildType(type, 0)), getTableLength(type));
  const fields = type.fields.map((field) => ({ name: field.name, type: replaceHandles(field.type) }));
  return getStructType(type.name, fields);
}

/** Undoes `replaceHandles` on a laid-out type, and keeps its offsets. */
function restoreHandles(laidOut: Type, declared: Type): Type {
  if (isOpaque(declared)) return declared;
  if (!hasHandles(declared)) return laidOut;
  const restoreChild = (i: number): Type => restoreHandles(getChildType(laidOut, i), getChildType(declared, i));
  if (declared.kind === "array") return getArrayType(restoreChild(0), laidOut.length, laidOut.stride);
  const fields = laidOut.fields.map((field, i) => ({ ...field, type: restoreChild(i) }));
  return getStructType(laidOut.name, fields);
}
