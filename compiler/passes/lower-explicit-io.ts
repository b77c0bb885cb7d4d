/**
 * Assigns memory layouts to variables, and turns their derefs into byte offsets:
 *
 *     @load_deref (&lights[%1].color)      =>      @load_ubo (2, %1 * 32 + 16)
 *
 * The variables stay declared, with their `driverLocation` and explicit type, so that the host can fill them.
 * Temporaries are lowered to scratch memory.
 */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { type Attributes, attributes } from "../ir/attributes.ts";
import type { Builder } from "../ir/builder.ts";
import { derefParent, derefPath, forEachDeref, removeDerefIfUnused } from "../ir/deref.ts";
import { removeInstr, replaceInstr } from "../ir/edit.ts";
import { InputError } from "../ir/errors.ts";
import type { Def, DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../ir/intrinsics.ts";
import {
  alignUp,
  computeLayout,
  getComponentBytes,
  getExplicitSize,
  hasExplicitLayout,
  type LayoutRules,
} from "../ir/layout.ts";
import { listVariables } from "../ir/query.ts";
import type { Shader } from "../ir/shader.ts";
import {
  countLeaves,
  countTableEntries,
  getChildType,
  isBlockArray,
  isOpaque,
  isScalarOrVector,
  stripArrays,
  type Type,
} from "../ir/types.ts";
import { Access, type Variable, type VariableMode } from "../ir/variable.ts";
import { nirPass, rewriteInstrs } from "./define.ts";
import { byteLayout, createPackedLayout, emitOffset, emitPathOffset, type Offset } from "./deref-offset.ts";
import { getValueType } from "./lower-io.ts";

export const lowerExplicitIo = nirPass({
  name: "lower_explicit_io",
  summary: "Lays out uniforms, buffers, shared memory or temporaries, and addresses them by byte offsets",
  options: {
    modes: ["uniform", "push_const", "ubo", "ssbo", "shared"] as readonly VariableMode[],
    /** The rules for variables without an explicit layout. */
    layout: "scalar" as LayoutRules,
  },
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    const { modes, layout } = ctx.options;
    const variables = listVariables(shader).filter(
      ({ mode, driverLocation, type }) => modes.includes(mode) && driverLocation < 0 && hasData(type),
    );
    if (variables.length === 0 || !ctx.fire("lower", null)) return false;

    for (const variable of variables) assignLocation(shader, variable, layout);
    forEachDeref(shader, (deref) => {
      if (modes.includes(deref.mode)) updateDerefType(deref);
    });
    rewriteInstrs(shader, ctx, "intrinsic", (b, access) => {
      const deref = access.srcs[0]?.def;
      if (deref?.kind !== "deref" || !modes.includes(deref.mode) || !hasData(deref.type)) return false;
      // A pointer produced by a driver intrinsic is not lowered, so that the back end's error can name that intrinsic.
      const path = getFullPath(deref);
      if (path[0].variable === null) return ctx.reject(access, "the pointer is not derived from a variable");
      lowerAccess(b, access, path, path[0].variable);
      removeDerefIfUnused(deref);
      return true;
    });
    return true;
  },
});

function getFullPath(deref: DerefInstr): DerefInstr[] {
  const path = derefPath(deref);
  const castParent = derefParent(path[0]);
  return castParent === null ? path : [...getFullPath(castParent), ...path];
}

function hasData(type: Type): boolean {
  return isCounter(type) || !isOpaque(stripArrays(type));
}

function isCounter(type: Type): boolean {
  return stripArrays(type).kind === "atomic_uint";
}

/** Atomic counters share the SSBO binding table. */
function getBindingTable(variable: Variable): "ubo" | "ssbo" | null {
  if (variable.mode === "ubo" || variable.mode === "ssbo") return variable.mode;
  return isCounter(variable.type) ? "ssbo" : null;
}

function assignLocation(shader: Shader, variable: Variable, layout: LayoutRules): void {
  const table = getBindingTable(variable);
  if (table !== null) {
    const others = shader.variables.filter((other) => other.driverLocation >= 0 && getBindingTable(other) === table);
    const countBindings = (type: Type): number => (isBlockArray(type) ? countTableEntries(type) : 1);
    const bindingEnds = others.map((other) => other.driverLocation + countBindings(other.type));
    variable.driverLocation = Math.max(0, ...bindingEnds);
    const block = isBlockArray(variable.type) ? stripArrays(variable.type) : variable.type;
    if (!isCounter(block) && !hasExplicitLayout(block)) variable.type = computeLayout(variable.type, "std430").type;
    return;
  }

  const isUniform = variable.mode === "uniform" || variable.mode === "push_const";
  const sizeKey = isUniform ? "uniformSize" : variable.mode === "shared" ? "sharedSize" : "scratchSize";
  const keepsLayout =
    variable.mode !== "uniform" && !isScalarOrVector(variable.type) && hasExplicitLayout(variable.type);
  const typeLayout = keepsLayout ? { type: variable.type, alignment: 16 } : computeLayout(variable.type, layout);
  variable.type = typeLayout.type;
  variable.driverLocation = alignUp(shader.info[sizeKey], typeLayout.alignment);
  shader.info[sizeKey] = variable.driverLocation + getExplicitSize(variable.type);
}

function updateDerefType(deref: DerefInstr): void {
  const parent = derefParent(deref);
  if (deref.variable !== null) deref.type = deref.variable.type;
  else if (parent !== null && deref.op === "ptr_as_array") deref.type = parent.type;
  else if (parent !== null && deref.op !== "cast") deref.type = getChildType(parent.type, deref.field);
}

/** Maps each deref intrinsic to the equivalent offset-based intrinsic. */
type OpMapping = ReadonlyMap<IntrinsicOp, IntrinsicOp>;

const { load_deref, store_deref, deref_atomic, deref_atomic_swap } = intrinsics;
const uniformOps: OpMapping = new Map([[load_deref, intrinsics.load_uniform]]);
const scratchOps: OpMapping = new Map([
  [load_deref, intrinsics.load_scratch],
  [store_deref, intrinsics.store_scratch],
]);
const opsByMode: Partial<Record<VariableMode, OpMapping>> = {
  uniform: uniformOps,
  push_const: uniformOps,
  ubo: new Map([[load_deref, intrinsics.load_ubo]]),
  ssbo: new Map([
    [load_deref, intrinsics.load_ssbo],
    [store_deref, intrinsics.store_ssbo],
    [deref_atomic, intrinsics.ssbo_atomic],
    [deref_atomic_swap, intrinsics.ssbo_atomic_swap],
  ]),
  shared: new Map([
    [load_deref, intrinsics.load_shared],
    [store_deref, intrinsics.store_shared],
    [deref_atomic, intrinsics.shared_atomic],
    [deref_atomic_swap, intrinsics.shared_atomic_swap],
  ]),
  function_temp: scratchOps,
  shader_temp: scratchOps,
};

interface Address {
  readonly variable: Variable;
  readonly buffer: Def[];
  /** Relative to the start of the buffer, or of the variable if `buffer` is empty. */
  readonly offset: Offset;
  readonly access: number;
}

const bindingLayout = createPackedLayout(countTableEntries);
const counterLayout = createPackedLayout((type) => 4 * countLeaves(type));

function emitAddress(b: Builder, instr: IntrinsicInstr, path: readonly DerefInstr[], variable: Variable): Address {
  const access = instr.attrs.access | variable.access;
  if (isCounter(variable.type)) {
    const offset = emitPathOffset(b, path, 1, counterLayout);
    offset.constant += variable.offset;
    return { variable, buffer: [b.immInt(variable.driverLocation)], offset, access };
  }
  if (getBindingTable(variable) === null)
    return { variable, buffer: [], offset: emitPathOffset(b, path, 1, byteLayout), access };

  let blockDepth = 1;
  while (isBlockArray(variable.type) && path[blockDepth - 1].type.kind === "array") blockDepth++;
  const index = emitOffset(b, emitPathOffset(b, path, 1, bindingLayout, blockDepth), variable.driverLocation);
  return { variable, buffer: [index], offset: emitPathOffset(b, path, blockDepth, byteLayout), access };
}

function lowerAccess(b: Builder, instr: IntrinsicInstr, path: readonly DerefInstr[], variable: Variable): void {
  const deref = path[path.length - 1];
  const op = opsByMode[getBindingTable(variable) ?? variable.mode]?.get(instr.op);
  if (op === undefined && instr.op !== intrinsics.deref_buffer_array_length) {
    const location = { file: b.shader.name, line: instr.origin || undefined };
    throw new InputError(`${instr.op.name} of ${deref.mode} memory cannot be lowered to offsets`, location);
  }

  const address = emitAddress(b, instr, path, variable);
  if (op === undefined) replaceInstr(instr, emitArrayLength(b, address, deref.type));
  else if (instr.op === load_deref) replaceInstr(instr, emitLoad(b, op, address, instr, deref.type));
  else if (instr.op === store_deref) lowerStore(b, op, address, instr, deref.type);
  else {
    const operands = instr.srcs.slice(1).map((src) => src.def);
    const access = op.attrs.includes("access") ? address.access : 0;
    const attrs = attributes({ atomicOp: instr.attrs.atomicOp, access });
    replaceInstr(instr, b.rawIntrinsic(op, [...emitSources(b, op, address, 0), ...operands], 1, instr.bitSize, attrs));
  }
}

function emitArrayLength(b: Builder, { buffer, offset }: Address, type: Type): Def {
  const bytes = b.imax(b.isub(b.getSsboSize(buffer[0]), emitOffset(b, offset)), b.immInt(0));
  return b.udiv(bytes, b.immInt(type.stride));
}

function emitSources(b: Builder, op: IntrinsicOp, { variable, buffer, offset }: Address, byteOffset: number): Def[] {
  if (op === intrinsics.load_uniform) return [offset.dynamic ?? b.immInt(0)];
  return [...buffer, emitOffset(b, offset, byteOffset + (buffer.length > 0 ? 0 : variable.driverLocation))];
}

function getAttributes(
  op: IntrinsicOp,
  address: Address,
  byteOffset: number,
  type: Type,
  bytes: number,
  writeMask = 0,
): Attributes {
  const { variable, buffer, offset } = address;
  const constant = offset.constant + byteOffset;
  if (op === intrinsics.load_uniform) {
    const range = offset.dynamic === null ? bytes : Math.max(bytes, getExplicitSize(variable.type) - constant);
    return attributes({ base: variable.driverLocation + constant, range, valueType: getValueType(type) });
  }
  const start = constant + (buffer.length > 0 ? 0 : variable.driverLocation);
  const isUbo = op === intrinsics.load_ubo;
  const access = isUbo ? address.access & Access.nonUniform : address.access;
  return attributes({
    alignMul: offset.alignment,
    alignOffset: start & (offset.alignment - 1),
    writeMask,
    access: op.attrs.includes("access") ? access : 0,
    rangeBase: isUbo && offset.dynamic === null ? start >>> 0 : 0,
    range: isUbo ? (offset.dynamic === null ? bytes : 0xffffffff) : 0,
  });
}

function emitLoad(b: Builder, op: IntrinsicOp, address: Address, instr: IntrinsicInstr, type: Type): Def {
  const bitSize = instr.bitSize === 1 ? 32 : instr.bitSize;
  const { variable, offset } = address;
  const isOutOfBounds =
    offset.dynamic === null && (offset.constant < 0 || offset.constant >= getExplicitSize(variable.type));
  if (op === intrinsics.load_uniform && isOutOfBounds) return b.undef(instr.numComponents, instr.bitSize);

  const emitAccess = (byteOffset: number, componentCount: number): Def => {
    const attrs = getAttributes(op, address, byteOffset, type, (componentCount * bitSize) / 8);
    return b.rawIntrinsic(op, emitSources(b, op, address, byteOffset), componentCount, bitSize, attrs);
  };
  const value = isStrided(type)
    ? b.vec(Array.from({ length: instr.numComponents }, (_, component) => emitAccess(component * type.stride, 1)))
    : emitAccess(0, instr.numComponents);
  return instr.bitSize === 1 ? b.convert(value, "int", "bool") : value;
}

function lowerStore(b: Builder, op: IntrinsicOp, address: Address, instr: IntrinsicInstr, type: Type): void {
  const source = instr.srcs[1].def;
  const value = source.bitSize === 1 ? b.b2i32(source) : source;
  const emitAccess = (byteOffset: number, data: Def, writeMask: number): void => {
    const attrs = getAttributes(op, address, byteOffset, type, 0, writeMask);
    b.rawIntrinsic(op, [data, ...emitSources(b, op, address, byteOffset)], 0, 32, attrs);
  };
  if (!isStrided(type)) emitAccess(0, value, instr.attrs.writeMask);
  for (let component = 0; isStrided(type) && component < value.numComponents; component++) {
    if (instr.attrs.writeMask & (1 << component)) emitAccess(component * type.stride, b.channel(value, component), 1);
  }
  removeInstr(instr);
}

/** True for a column of a row-major matrix. */
function isStrided(type: Type): boolean {
  return type.kind === "vector" && type.stride > getComponentBytes(type);
}
