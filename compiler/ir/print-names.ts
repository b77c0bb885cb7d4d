/** Assigns unique printed names to the values, blocks, variables, functions and types of a shader. */
import type { Block } from "./control-flow.ts";
import type { Instr } from "./instr.ts";
import type { FunctionImpl, Shader } from "./shader.ts";
import { getChildType, stripArrays, type Type } from "./types.ts";
import type { Variable } from "./variable.ts";

const BUILT_IN_TYPE =
  /^(void|bool|double|atomic_uint|(float|u?int)(\d+_t)?|\w{0,3}(vec|mat)\d\w*|\w{0,3}(sampler|texture|image|subpassInput)\w*)$/;

/** A struct with one of these names would parse as a qualifier in a declaration. */
const QUALIFIER =
  /^(none|(low|medium|high)p|coherent|volatile|restrict|(read|write)only|(reorder|speculat)able|bindless|per_\w+|INTERP_MODE_\w*|([rgba]\d+)+_[a-z]+)$/;

/** Quotes `name` unless it is already a single token. */
function quoteName(name: string): string {
  if (/^[\w.$@]*$/.test(name)) return name;
  return JSON.stringify(name).replace(/[\p{Cc}\p{Cf}\u00a0\u2028\u2029]/gu, (character) =>
    character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

/** Disambiguates duplicate and empty names with a suffix such as "#2". */
class Namespace<Key> {
  private readonly names = new Map<Key, string>();
  private readonly usedNames = new Set<string>([""]);
  private nextSuffix = 0;

  getName(key: Key, name: string, { reserved = false, suffix = -1 } = {}): string {
    let uniqueName = this.names.get(key);
    if (uniqueName !== undefined) return uniqueName;
    uniqueName = quoteName(name);
    if (reserved || this.usedNames.has(name)) uniqueName += `#${suffix >= 0 ? suffix : this.nextSuffix++}`;
    this.usedNames.add(name);
    this.names.set(key, uniqueName);
    return uniqueName;
  }
}

const fieldNamesByType = new WeakMap<Type, string[]>();

/** The printed names of a struct's fields. */
export function getFieldNames(type: Type): readonly string[] {
  return fieldNamesByType.getOrInsertComputed(type, () => {
    const namespace = new Namespace<number>();
    return type.fields.map((field, index) => namespace.getName(index, field.name, { suffix: index }));
  });
}

/** The names for one printing of a shader. Assigning them does not modify the shader. */
export class Names {
  /** The struct types of the shader, each after the types of its fields. */
  readonly structs: Type[] = [];
  private readonly variables = new Namespace<Variable>();
  private readonly functions = new Namespace<FunctionImpl>();
  private readonly structNames = new Namespace<Type>();
  private readonly typeNames = new Map<Type, string>();
  /** By id: the number of each value and block, plus 1. */
  private readonly numbers: Int32Array;
  /** By id: the function of each value and block, identified by the id of its end block. */
  private readonly functionIds: Int32Array;
  private readonly variablesById = new Map<number, Variable>();
  /** By function: one more than its highest value's number. */
  private readonly valueCounts = new Map<FunctionImpl, number>();
  readonly shader: Shader;
  readonly stableIds: boolean;
  private readonly earlier: Names | null;

  /** With `earlier`, the names of a previous state, existing objects keep their names and new ones get new numbers. */
  constructor(shader: Shader, stableIds: boolean, earlier: Names | null = null) {
    this.shader = shader;
    this.stableIds = stableIds;
    this.earlier = earlier;
    this.numbers = new Int32Array(shader.nextId);
    this.functionIds = new Int32Array(shader.nextId);
    let valueCount = Math.max(0, ...(earlier?.valueCounts.values() ?? []));
    let blockCount = Math.max(0, ...(earlier?.shader.functions.map((impl) => impl.blocks.length + 1) ?? []));
    for (const variable of shader.variables) this.declareVariable(variable);
    for (const impl of shader.functions) {
      if (earlier === null) valueCount = 0;
      this.getFunctionName(impl);
      for (const variable of impl.locals) this.declareVariable(variable);
      const functionId = impl.endBlock.id;
      let maxNumber = 0;
      for (const block of [...impl.blocks, impl.endBlock]) {
        this.numbers[block.id] =
          earlier === null ? block.index + 1 : this.getPreviousNumber(block.id, functionId) || ++blockCount;
        this.functionIds[block.id] = functionId;
        for (let instr = block.first; instr !== null; instr = instr.next) {
          if (instr.numComponents === 0) continue;
          const number = this.getPreviousNumber(instr.id, functionId) || ++valueCount;
          this.numbers[instr.id] = number;
          this.functionIds[instr.id] = functionId;
          if (number > maxNumber) maxNumber = number;
          if (instr.kind === "deref") this.getTypeName(instr.type);
        }
      }
      this.valueCounts.set(impl, maxNumber);
    }
  }

  /**
   * Numbers are per function, so an object that moved to another function needs a new number. Returns 0 in that case.
   */
  private getPreviousNumber(id: number, functionId: number): number {
    return this.earlier?.functionIds[id] === functionId ? this.earlier.numbers[id] : 0;
  }

  private declareVariable(variable: Variable): void {
    this.variablesById.set(variable.id, variable);
    this.getVariableName(variable);
    this.getTypeName(variable.type);
  }

  /** The padded width of value names. It is constant with stable ids, so that a diff shows no alignment changes. */
  getValueWidth(impl: FunctionImpl): number {
    return this.stableIds ? 5 : `%${Math.max(0, (this.valueCounts.get(impl) ?? 0) - 1)}`.length;
  }

  getValueName(def: Instr): string {
    return this.stableIds ? `%${def.id}` : `%${this.numbers[def.id] > 0 ? this.numbers[def.id] - 1 : "removed"}`;
  }

  getBlockName(block: Block): string {
    return `b${this.stableIds ? block.id : this.earlier === null ? block.index : this.numbers[block.id] - 1}`;
  }

  getVariableName(variable: Variable): string {
    if (this.earlier !== null) {
      const previous = this.earlier.variablesById.get(variable.id);
      return this.earlier.getVariableName(previous?.name === variable.name ? previous : variable);
    }
    return this.variables.getName(variable, variable.name, { suffix: this.stableIds ? variable.id : -1 });
  }

  getFunctionName(impl: FunctionImpl): string {
    return this.functions.getName(impl, impl.name);
  }

  /** A type with its layout: `mat4x16a0BRM` is row-major with a stride of 16, as is the array `float[4:16B]`. */
  getTypeName(type: Type): string {
    return this.typeNames.getOrInsertComputed(type, () => this.formatType(type));
  }

  private formatType(type: Type): string {
    if (type.kind === "array") {
      let name = this.getTypeName(stripArrays(type));
      for (let level = type; level.kind === "array"; level = getChildType(level, 0)) {
        name += `[${level.length || ""}${level.stride > 0 ? `:${level.stride}B` : ""}]`;
      }
      return name;
    }
    if (type.kind === "struct") {
      for (const field of type.fields) this.getTypeName(field.type);
      this.structs.push(type);
      const reserved = BUILT_IN_TYPE.test(type.name) || QUALIFIER.test(type.name);
      return this.structNames.getName(type, type.name, { reserved });
    }
    if (type.stride === 0 && !type.rowMajor) return type.name;
    return `${type.name}x${type.stride}a0B${type.rowMajor ? "RM" : ""}`;
  }
}
