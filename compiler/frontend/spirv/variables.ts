/**
 * Global variables. Descriptors become ordinary variables with a set and a binding. An input or output block becomes
 * a variable for each member, since a variable has one location and one interpolation.
 */
import type { VariableOptions } from "../../ir/builder-memory.ts";
import type { Def } from "../../ir/instr.ts";
import { hasExplicitLayout } from "../../ir/layout.ts";
import { getFirstGenericLocation, getLocationNames, VaryingSlot } from "../../ir/locations.ts";
import { countSlots, getArrayType, isOpaque, stripArrays, type Type } from "../../ir/types.ts";
import type { Constant, Variable, VariableMode } from "../../ir/variable.ts";
import { BuiltIn } from "../../spirv/grammar.ts";
import { findEnumName, type Inst } from "./binary.ts";
import { builtInSlots, findSystemValueLoader } from "./built-ins.ts";
import type { Context } from "./context.ts";
import { type DecorationName, type Decorations, getAccess, ORDERING_ACCESS } from "./decorations.ts";
import { loadValue, storeValue } from "./instructions/memory.ts";
import type { SpirvType } from "./types.ts";
import { isComposite, type Value, VirtualPointer } from "./values.ts";

type IoMode = "shader_in" | "shader_out";
type VaryingInfo = { type: Type; name: string; decorations: Decorations; initializer: Constant | null };

const INTERPOLATION_DECORATIONS: readonly DecorationName[] = ["Flat", "NoPerspective", "Centroid", "Sample"];

/** Declares a shader's variables on first use, because unused ones may belong to other entry points. */
export class VariableDeclarer {
  /** The host binds resources by name, so names must be present and unique. */
  private readonly names = new Set<string>();
  private readonly ctx: Context;

  constructor(ctx: Context) {
    this.ctx = ctx;
  }

  /** Reads a global OpVariable. */
  declare(inst: Inst, isUsed: boolean): void {
    const { ctx } = this;
    const pointerType = ctx.declare(inst);
    const mode = ctx.getMode(pointerType);
    const initializer = inst.operandCount > 1 ? ctx.constants.get(inst.getWord(1)) : null;
    if (initializer === undefined) inst.fail("the initializer must be a constant");
    ctx.countWork(initializer === null ? pointerType.children[0].memberCount : pointerType.children[0].scalarCount);
    if (mode === "function_temp" || mode === "generic")
      inst.fail(`a global variable cannot be in ${pointerType.storage}`);
    if (mode === "shader_in" || mode === "shader_out") {
      this.declareInterface(inst, mode, initializer, isUsed);
      return;
    }
    const getVariable = memoize(() => this.createResource(inst, mode, initializer));
    ctx.globals.set(inst.result, () => ctx.b.derefVar(getVariable()));
    if (isUsed) getVariable();
  }

  private addVariable(mode: VariableMode, type: Type, name: string, options: VariableOptions): Variable {
    const isHostVisible = mode !== "shader_temp" && mode !== "shared";
    const getKey = (baseName: string): string => (mode === "shader_out" ? `out ${baseName}` : baseName);
    const unique = isHostVisible && this.names.has(getKey(name)) ? `${name}_${this.ctx.shader.variables.length}` : name;
    if (isHostVisible) this.names.add(getKey(unique));
    return this.ctx.b.variable(mode, type, unique, { ...options, origin: 0 });
  }

  private createResource(inst: Inst, mode: VariableMode, initializer: Constant | null): Variable {
    const { ctx } = this;
    const pointerType = ctx.getType(inst.type);
    const decorations = ctx.module.getDecorations(inst.result);
    const type = ctx.getPointeeType(pointerType);
    const leaf = stripArrayTypes(pointerType.children[0]);
    if (type.kind === "array" && type.length === 0) inst.fail("a variable cannot be an unsized array");
    if (mode === "shared" && initializer !== null)
      inst.failUnsupported("an initializer of shared memory is not supported");
    const isBlock = mode === "ubo" || mode === "ssbo" || mode === "push_const";
    if (isBlock && !(leaf.nir.kind === "struct" && hasExplicitLayout(leaf.nir))) {
      inst.fail("a block must be a struct with explicit offsets and strides");
    }
    if (isOpaque(leaf.nir) && mode !== "uniform" && mode !== "image")
      inst.fail("an opaque type must be in UniformConstant");

    // One coherent or volatile member qualifies the whole block. Other access bits apply only if all members have them.
    const memberAccess = leaf.children.map((_, index) => getAccess(ctx.module.getDecorations(leaf.id, index)));
    const anyAccess = this.listLeafDecorations(leaf).reduce((bits, list) => bits | getAccess(list), 0);
    const commonAccess = memberAccess.reduce((bits, access) => bits & access, anyAccess);
    const name = (isBlock ? ctx.module.getName(leaf.id).replace(/^type\./, "") : "") || ctx.module.getName(inst.result);
    return this.addVariable(mode, type, name || `${mode}${inst.result}`, {
      binding: decorations.get("Binding") ?? -1,
      descriptorSet: decorations.get("DescriptorSet") ?? 0,
      index: decorations.get("InputAttachmentIndex") ?? 0,
      access: getAccess(decorations) | commonAccess | (anyAccess & ORDERING_ACCESS),
      format: mode === "image" ? leaf.format : "none",
      initializer,
    });
  }

  /** For each non-struct member of `type`, its decorations merged with those of its enclosing members. */
  private listLeafDecorations(type: SpirvType, outer: Decorations = new Map()): Decorations[] {
    const { id, nir, children } = stripArrayTypes(type);
    if (nir.kind !== "struct") return [outer];
    return children.flatMap((child, index) =>
      this.listLeafDecorations(child, new Map([...outer, ...this.ctx.module.getDecorations(id, index)])),
    );
  }

  /** Merges the decorations of a struct's members into the `decorations` of the variable that contains the struct. */
  private hoistMemberDecorations(inst: Inst, mode: IoMode, type: SpirvType, decorations: Decorations): Decorations {
    const leaves = this.listLeafDecorations(type, decorations);
    const hoisted = new Map(decorations);
    if (leaves.some((leaf) => leaf.has("Invariant"))) hoisted.set("Invariant", 0);
    const isInterpolated = mode === "shader_in" && this.ctx.shader.stage === "fragment";
    for (const name of INTERPOLATION_DECORATIONS) {
      if (leaves.every((leaf) => leaf.has(name))) hoisted.set(name, 0);
      else if (isInterpolated && leaves.some((leaf) => leaf.has(name)))
        inst.failUnsupported(`${name} on only some members of a struct that is not a Block is not supported`);
    }
    for (const name of ["Location", "Component"] as const) {
      if (leaves.some((leaf) => leaf.get(name) !== decorations.get(name)))
        inst.failUnsupported(`${name} on a member of a struct that is not a Block is not supported`);
    }
    return hoisted;
  }

  private declareInterface(inst: Inst, mode: IoMode, initializer: Constant | null, isUsed: boolean): void {
    const { ctx } = this;
    const { module } = ctx;
    const pointerType = ctx.getType(inst.type);
    const decorations = module.getDecorations(inst.result);
    const type = ctx.getPointeeType(pointerType);
    const builtIn = findEnumName(BuiltIn, decorations.get("BuiltIn") ?? -1);
    const loadSystemValue =
      builtIn && mode === "shader_in" ? findSystemValueLoader(builtIn, decorations.has("Volatile")) : undefined;
    if (loadSystemValue !== undefined) {
      const load = (): Value => {
        const value = ctx.b.convert(loadSystemValue(ctx.b), "uint", "uint", type.kind === "array" ? 32 : type.bitSize);
        return type.kind === "array" ? [value] : value;
      };
      ctx.globals.set(inst.result, () => createSystemValuePointer(ctx, load));
      return;
    }

    const leaf = stripArrayTypes(pointerType.children[0]);
    const name = module.getName(inst.result);
    if (!leaf.nir.isBlock && !module.getDecorations(leaf.id, 0).has("BuiltIn")) {
      const getVariable = memoize(() => {
        const hoisted = this.hoistMemberDecorations(inst, mode, leaf, decorations);
        return this.createVarying(inst, mode, { type, name, decorations: hoisted, initializer });
      });
      ctx.globals.set(inst.result, () => ctx.b.derefVar(getVariable()));
      if (isUsed && builtIn === undefined) getVariable();
      return;
    }

    const lengths: number[] = [];
    for (let level: Type | null = type; level?.kind === "array"; level = level.element) lengths.push(level.length);
    const isPatch = decorations.has("Patch") || module.getDecorations(leaf.id, 0).has("Patch");
    if (lengths.length > Number(!isPatch && this.isPerVertex(mode)))
      inst.failUnsupported("an array of interface blocks is not supported");
    let location = decorations.get("Location");
    const members = stripArrays(type).fields.map((field, index) => {
      const memberDecorations = module.getDecorations(leaf.id, index);
      location = memberDecorations.get("Location") ?? location;
      const merged = new Map([...decorations, ...memberDecorations]);
      if (location !== undefined) {
        merged.set("Location", location);
        location += countSlots(field.type);
      }
      const memberType = lengths.length === 0 ? field.type : getArrayType(field.type, lengths[0]);
      const init = initializer && getMemberInitializer(initializer, index, lengths.length > 0);
      const getVariable = memoize(() => {
        const hoisted = this.hoistMemberDecorations(inst, mode, leaf.children[index], merged);
        const name = `${leaf.nir.name}.${field.name}`;
        return this.createVarying(inst, mode, { type: memberType, name, decorations: hoisted, initializer: init });
      });
      if (isUsed && (init !== null || !memberDecorations.has("BuiltIn"))) getVariable();
      return getVariable;
    });
    const getBlock = (vertex?: Def | number): VirtualPointer => createBlockPointer(ctx, members, vertex);
    ctx.globals.set(inst.result, () => (lengths[0] ? createAggregatePointer(ctx, lengths[0], getBlock) : getBlock()));
  }

  private isPerVertex(mode: IoMode): boolean {
    const { stage } = this.ctx.shader;
    return stage === "tess_ctrl" || (mode === "shader_in" && (stage === "tess_eval" || stage === "geometry"));
  }

  private createVarying(inst: Inst, mode: IoMode, { type, name, decorations, initializer }: VaryingInfo): Variable {
    const { stage } = this.ctx.shader;
    const patch = decorations.has("Patch");
    const needsFlat = stage === "fragment" && mode === "shader_in" && stripArrays(type).base !== "float";
    const isFlat = decorations.has("Flat") || (needsFlat && /int|double/.test(stripArrays(type).name));
    const options: VariableOptions = {
      component: decorations.get("Component") ?? 0,
      index: decorations.get("Index") ?? 0,
      interpolation: isFlat ? "flat" : decorations.has("NoPerspective") ? "noperspective" : "none",
      centroid: decorations.has("Centroid"),
      sample: decorations.has("Sample"),
      invariant: decorations.has("Invariant"),
      alwaysActive: decorations.has("XfbBuffer") && decorations.has("Offset"),
      patch,
      initializer,
    };
    if (isOpaque(stripArrays(type)) || countSlots(type) === 0) inst.fail(`an input or output cannot be a ${type.name}`);

    const builtInValue = decorations.get("BuiltIn");
    if (builtInValue !== undefined) {
      const builtIn = findEnumName(BuiltIn, builtInValue) ?? inst.fail(`unknown built-in ${builtInValue}`);
      const { glslName, ...slot } =
        builtInSlots[builtIn] ?? inst.failUnsupported(`the built-in ${builtIn} is not supported`);
      return this.addVariable(mode, type, glslName, { ...options, ...slot });
    }
    const userLocation = decorations.get("Location") ?? inst.fail(`${name || `%${inst.result}`} has no location`);
    const location = (patch ? VaryingSlot.PATCH0 : getFirstGenericLocation(stage, mode)) + userLocation;
    const slots = countSlots(!patch && this.isPerVertex(mode) ? (type.element ?? type) : type);
    const end = Math.min(patch ? Infinity : VaryingSlot.PATCH0, getLocationNames(stage, mode).length);
    if (location + slots > end || (options.component ?? 0) > 3) inst.fail(`location ${userLocation} is out of range`);
    const defaultName = `${mode === "shader_in" ? "in" : "out"}${userLocation}`;
    return this.addVariable(mode, type, name || defaultName, { ...options, location });
  }
}

function memoize(create: () => Variable): () => Variable {
  let variable: Variable | undefined;
  return () => {
    variable ??= create();
    return variable;
  };
}

function stripArrayTypes(type: SpirvType): SpirvType {
  return type.nir.kind === "array" ? stripArrayTypes(type.children[0]) : type;
}

function getMemberInitializer(block: Constant, index: number, isArrayed: boolean): Constant {
  if (!isArrayed) return block.elements[index];
  return { values: [], elements: block.elements.map((element) => element.elements[index]) };
}

function createSystemValuePointer(ctx: Context, load: () => Value): VirtualPointer {
  const loadElement = (index: Def | number): Value => {
    const value = load();
    if (isComposite(value)) return value[0];
    return typeof index === "number" ? ctx.b.channel(value, index) : ctx.b.vectorExtract(value, index);
  };
  const getChild = (index: Def | number): VirtualPointer => createSystemValuePointer(ctx, () => loadElement(index));
  return new VirtualPointer(getChild, load, () => ctx.fail("an input cannot be written"));
}

/** Points to a block whose `members` are variables. In a per-vertex block they are arrays, indexed by `vertex`. */
function createBlockPointer(ctx: Context, members: (() => Variable)[], vertex?: Def | number): VirtualPointer {
  return createAggregatePointer(ctx, members.length, (index) => {
    const getVar = (typeof index === "number" ? members[index] : undefined) ?? ctx.fail("invalid block member index");
    const deref = ctx.b.derefVar(getVar());
    return vertex === undefined ? deref : ctx.b.derefArray(deref, vertex);
  });
}

function createAggregatePointer(ctx: Context, length: number, getChild: VirtualPointer["getChild"]): VirtualPointer {
  const load = (): Value => Array.from({ length }, (_, index) => loadValue(ctx, getChild(index)));
  return new VirtualPointer(getChild, load, (value) => {
    for (const [index, child] of ctx.asElements(value, length).entries()) storeValue(ctx, getChild(index), child);
  });
}
