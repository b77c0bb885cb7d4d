import { type Attributes, attributes, getWriteMaskAttributes, NO_ATTRIBUTES } from "./attributes.ts";
import { checkValue, createSourceError } from "./builder-core.ts";
import { ValueBuilder } from "./builder-values.ts";
import { formatShape, linkInstr } from "./edit.ts";
import { IrError } from "./errors.ts";
import { createInstr, type Def, type DerefInstr, type DerefOp, type IntrinsicInstr } from "./instr.ts";
import { intrinsics } from "./intrinsics.ts";
import { getBareType } from "./layout.ts";
import { getFirstGenericLocation } from "./locations.ts";
import { type BitSize, countSlots, isScalarOrVector, type Type } from "./types.ts";
import { Variable, type VariableMode } from "./variable.ts";

/** The optional fields of a variable declaration. */
export type VariableOptions = Partial<Omit<Variable, "kind" | "id" | "mode" | "type" | "name" | "clone">>;
type CastOptions = Partial<Pick<Attributes, "ptrStride" | "alignMul" | "alignOffset">>;

/** Builder methods for variables, derefs, loads, stores and registers. */
export class MemoryBuilder extends ValueBuilder {
  /** Declares a variable of any mode. */
  variable(mode: VariableMode, type: Type, name: string, options?: VariableOptions): Variable {
    if (typeof type?.key !== "number") throw new IrError(`Variable ${name} expected a type, such as types.vec4`);
    const variable =
      mode === "function_temp" ? this.impl.addLocal(type, name) : this.shader.addVariable(mode, type, name);
    variable.origin = this.origin;
    return options === undefined ? variable : Object.assign(variable, options);
  }

  /** Declares an input at `options.location`, or else at the next free generic location. */
  input(type: Type, name: string, options?: VariableOptions): Variable {
    const mustBeFlat = this.shader.stage === "fragment" && isScalarOrVector(type) && type.base !== "float";
    const interpolation = mustBeFlat ? "flat" : "none";
    const location = this.findFreeLocation("shader_in");
    return this.variable("shader_in", type, name, { location, interpolation, ...options });
  }

  /** Declares an output at `options.location`, or else at the next free generic location. */
  output(type: Type, name: string, options?: VariableOptions): Variable {
    return this.variable("shader_out", type, name, { location: this.findFreeLocation("shader_out"), ...options });
  }

  /** Declares a default-block uniform or a sampler. */
  uniform(type: Type, name: string, options?: VariableOptions): Variable {
    return this.variable("uniform", type, name, options);
  }

  /** Declares a function_temp variable. */
  local(type: Type, name: string, options?: VariableOptions): Variable {
    return this.variable("function_temp", type, name, options);
  }

  private findFreeLocation(mode: "shader_in" | "shader_out"): number {
    const { variables, stage } = this.shader;
    const ends = variables.map((other) => (other.mode === mode ? other.location + countSlots(other.type) : 0));
    return Math.max(getFirstGenericLocation(stage, mode), ...ends);
  }

  /** Pointers have 32 bits, except in a kernel. */
  derefVar(variable: Variable): DerefInstr {
    if (!(variable instanceof Variable)) throw new IrError("derefVar expected a variable");
    const deref = createInstr("deref", "var", 1, this.impl.shader.stage === "kernel" ? 64 : 32);
    deref.variable = variable;
    deref.mode = variable.mode;
    deref.type = variable.type;
    return this.insert(deref);
  }

  /** An element of an array, a column of a matrix or a component of a vector. */
  derefArray(parent: DerefInstr, index: Def | number): DerefInstr {
    return this.emitChildDeref("array", parent, getElementType(parent, "derefArray"), this.convertIndex(parent, index));
  }

  /** All elements of an array, for a copy. */
  derefArrayWildcard(parent: DerefInstr): DerefInstr {
    return this.emitChildDeref("array_wildcard", parent, getElementType(parent, "derefArrayWildcard"), null);
  }

  /** Pointer arithmetic on a cast or an array element. */
  derefPtrAsArray(parent: DerefInstr, index: Def | number): DerefInstr {
    checkDeref(parent, "derefPtrAsArray");
    return this.emitChildDeref("ptr_as_array", parent, parent.type, this.convertIndex(parent, index));
  }

  derefStruct(parent: DerefInstr, field: number | string): DerefInstr {
    checkDeref(parent, "derefStruct");
    const { fields, name } = parent.type;
    const index = typeof field === "number" ? field : fields.findIndex((member) => member.name === field);
    if (fields[index] === undefined) {
      const fieldNames = fields.map((member) => member.name).join(", ") || "not a struct";
      throw new IrError(`derefStruct expected a field of ${name} (${fieldNames}), not ${field}`);
    }
    const deref = this.emitChildDeref("struct", parent, fields[index].type, null);
    deref.field = index;
    return deref;
  }

  /** Casts a deref or an address to a pointer to `type`. */
  derefCast(pointer: Def, mode: VariableMode, type: Type, options?: CastOptions): DerefInstr {
    checkValue(pointer, "derefCast", 0);
    const deref = createInstr("deref", "cast", pointer.numComponents, pointer.bitSize);
    deref.mode = mode;
    deref.type = type;
    deref.attrs = options === undefined ? NO_ATTRIBUTES : attributes(options);
    return this.insertWithSources(deref, [pointer]);
  }

  /** Emits a child of `parent` that selects the same member or element as `leader`. */
  derefFollower(parent: DerefInstr, leader: DerefInstr): DerefInstr {
    switch (leader.op) {
      case "struct":
        return this.derefStruct(parent, leader.field);
      case "array":
        return this.derefArray(parent, leader.srcs[1].def);
      case "array_wildcard":
        return this.derefArrayWildcard(parent);
      case "ptr_as_array":
        return this.derefPtrAsArray(parent, leader.srcs[1].def);
      case "cast":
        return this.derefCast(parent, leader.mode, leader.type, leader.attrs);
      case "var":
        throw new IrError("derefFollower expected a deref that has a parent");
    }
  }

  /** The struct field or array element at `index`. */
  derefMember(parent: DerefInstr, index: number): DerefInstr {
    return parent.type.kind === "struct" ? this.derefStruct(parent, index) : this.derefArray(parent, index);
  }

  private convertIndex(parent: DerefInstr, index: Def | number): Def {
    if (typeof index === "number") return this.immInt(index, parent.bitSize);
    checkValue(index, "An array deref", 1);
    if (index.numComponents !== 1 || index.bitSize === 1)
      throw createSourceError("An array deref", 1, "a scalar integer", index);
    return this.convert(index, "int", "int", parent.bitSize);
  }

  private emitChildDeref(op: DerefOp, parent: DerefInstr, type: Type, index: Def | null): DerefInstr {
    const deref = createInstr("deref", op, parent.numComponents, parent.bitSize);
    deref.mode = parent.mode;
    deref.type = type;
    return this.insertWithSources(deref, index === null ? [parent] : [parent, index]);
  }

  loadDeref(deref: DerefInstr, access = 0): IntrinsicInstr {
    const type = getLoadableType(deref, "loadDeref");
    const attrs = access === 0 ? NO_ATTRIBUTES : attributes({ access });
    return this.rawIntrinsic(intrinsics.load_deref, [deref], type.components, type.bitSize, attrs);
  }

  /** Writes the components in `writeMask`, all by default. `value` must have the full width of the deref's type. */
  storeDeref(deref: DerefInstr, value: Def, writeMask = 0xffff, access = 0): IntrinsicInstr {
    const type = getLoadableType(deref, "storeDeref");
    checkValue(value, "storeDeref", 1);
    if (value.numComponents !== type.components || value.bitSize !== type.bitSize) {
      const expected = `${type.components} ${type.bitSize}-bit component${type.components === 1 ? "" : "s"}`;
      throw new IrError(`A store to a ${type.name} expected ${expected}, but the value is ${formatShape(value)}`);
    }
    const mask = writeMask & ((1 << type.components) - 1);
    const attrs = access === 0 ? getWriteMaskAttributes(mask) : attributes({ writeMask: mask, access });
    return this.rawIntrinsic(intrinsics.store_deref, [deref, value], 0, 32, attrs);
  }

  copyDeref(destination: DerefInstr, source: DerefInstr, access = 0, srcAccess = 0): IntrinsicInstr {
    checkDeref(destination, "copyDeref");
    checkDeref(source, "copyDeref");
    if (destination.type !== source.type && getBareType(destination.type) !== getBareType(source.type)) {
      throw new IrError(`copyDeref expected one type, but got ${destination.type.name} and ${source.type.name}`);
    }
    const attrs = access === 0 && srcAccess === 0 ? NO_ATTRIBUTES : attributes({ access, srcAccess });
    return this.rawIntrinsic(intrinsics.copy_deref, [destination, source], 0, 32, attrs);
  }

  loadVar(variable: Variable): IntrinsicInstr {
    return this.loadDeref(this.derefVar(variable));
  }

  storeVar(variable: Variable, value: Def, writeMask?: number): IntrinsicInstr {
    return this.storeDeref(this.derefVar(variable), value, writeMask);
  }

  copyVar(destination: Variable, source: Variable): IntrinsicInstr {
    return this.copyDeref(this.derefVar(destination), this.derefVar(source));
  }

  /** Declares a register, at the top of the function. */
  declReg(numComponents: number, bitSize: BitSize): IntrinsicInstr {
    const register = createInstr("intrinsic", intrinsics.decl_reg, 1, 32);
    register.attrs = attributes({ numComponents, bitSize });
    const cursor = this.cursor;
    const entryBlock = this.impl.body.first;
    linkInstr(entryBlock, null, register);
    if (cursor.block === entryBlock) this.cursor = { where: "after", instr: register, block: null };
    return register;
  }

  loadReg(register: IntrinsicInstr): IntrinsicInstr {
    const { numComponents, bitSize } = register.attrs;
    return this.rawIntrinsic(intrinsics.load_reg, [register], numComponents, bitSize as BitSize, NO_ATTRIBUTES);
  }

  storeReg(value: Def, register: IntrinsicInstr, writeMask = (1 << value.numComponents) - 1): IntrinsicInstr {
    return this.rawIntrinsic(intrinsics.store_reg, [value, register], 0, 32, getWriteMaskAttributes(writeMask));
  }
}

function checkDeref(deref: DerefInstr, caller: string): void {
  checkValue(deref, caller, 0);
  if (deref.kind !== "deref") throw new IrError(`${caller} expected a deref, but got another kind of value`);
}

function getElementType(deref: DerefInstr, caller: string): Type {
  checkDeref(deref, caller);
  const { element, name } = deref.type;
  if (element === null) throw new IrError(`Expected an array, a matrix or a vector to index, but got ${name}`);
  return element;
}

function getLoadableType(deref: DerefInstr, user: string): Type {
  checkDeref(deref, user);
  if (isScalarOrVector(deref.type)) return deref.type;
  throw new IrError(`${user} expected a scalar or a vector, but got ${deref.type.name}: use its members or copyDeref`);
}
