/** Interface blocks. A uniform or buffer block is one variable; an I/O block is one variable per member. */
import { alignUp, computeLayout, type LayoutRules } from "../../../ir/layout.ts";
import {
  countSlots,
  getArrayType,
  getChildType,
  getStructType,
  type StructField,
  type Type,
} from "../../../ir/types.ts";
import { Variable } from "../../../ir/variable.ts";
import { parseAvailability, since } from "../language.ts";
import type * as ast from "../syntax/ast.ts";
import { containsOpaque, isUnsizedArray } from "../type-names.ts";
import { applyDimensions } from "./expressions.ts";
import { checkInterfaceType, declareInputOutput, getIoMode, isArrayed, isVaryingMode } from "./interface.ts";
import { checkGroups, checkLayouts, checkQualifiers, type Qualifiers } from "./qualifiers.ts";
import { redeclarePerVertex } from "./redeclarations.ts";
import { VariableSymbol } from "./tree.ts";
import { checkMembers, type Member, requireSizes } from "./type-specifiers.ts";
import { applyBinding } from "./uniforms.ts";
import type { BlockDefaults, Unit } from "./unit.ts";
import { markPerVertex } from "./vertex-arrays.ts";

const UNIFORM_BLOCKS = parseAvailability(since.uniformBlocks);
const INSTANCE_NAMES = parseAvailability("150 300es ARB_shader_storage_buffer_object");
const IO_BLOCKS = parseAvailability(
  `${since.geometry} EXT_shader_io_blocks OES_shader_io_blocks EXT_tessellation_shader OES_tessellation_shader`,
);
const MEMBER_OFFSETS = parseAvailability("440 ARB_enhanced_layouts ARB_shading_language_420pack");
const MATRIX_ORDERS = ["row_major", "column_major"];

export function checkInterfaceBlock(unit: Unit, node: ast.InterfaceBlock): void {
  const { pos, name, instance } = node;
  const qualifiers = checkQualifiers(unit, node.qualifiers);
  const { storage } = qualifiers;
  if (unit.depth > 0) unit.fail(pos, "a block must be declared outside any function");
  if (!["uniform", "buffer", "in", "out"].includes(storage))
    unit.fail(pos, "a block must be uniform, buffer, in or out");
  if (instance?.initializer !== undefined) unit.fail(instance.pos, "a block cannot have an initializer");
  if (unit.blockNames.has(`${storage} ${name.text}`)) unit.fail(pos, `block '${name.text}' is already declared`);
  if (unit.lookUp(name) !== undefined || unit.functions.has(name)) unit.fail(pos, `'${name.text}' is already declared`);
  unit.blockNames.add(`${storage} ${name.text}`);

  const nested = node.members.find((member) => member.type.members !== undefined);
  if (nested !== undefined) unit.fail(nested.pos, "a struct cannot be defined inside a block");
  const members = checkMembers(unit, node.members);
  for (const { type, qualifiers: memberQualifiers, declarator } of members) {
    if (containsOpaque(type)) unit.fail(declarator.pos, `a block cannot hold ${type.name}`);
    if (memberQualifiers.storage !== "" && memberQualifiers.storage !== storage)
      unit.fail(declarator.pos, `'${memberQualifiers.storage}' cannot be inside a '${storage}' block`);
  }

  const isMemory = storage === "uniform" || storage === "buffer";
  if (!isMemory) unit.require(IO_BLOCKS, pos, `an '${storage}' block`);
  if (name.text === "gl_PerVertex" && !isMemory) {
    redeclarePerVertex(unit, node, qualifiers, members);
    return;
  }
  for (const declaration of [node, ...members.map((member) => member.declarator)]) {
    if (declaration.name.text.startsWith("gl_")) unit.checkName(declaration.name, declaration.pos);
  }
  if (isMemory) declareMemoryBlock(unit, node, qualifiers, members);
  else declareIoBlock(unit, node, qualifiers, members);
}

/** Returns the packing and matrix order that the qualifiers select, falling back to `defaults`. */
export function getBlockLayout({ layout }: Qualifiers, defaults: BlockDefaults): BlockDefaults {
  let { rules, rowMajor } = defaults;
  for (const name of layout.keys()) {
    if (name === "std140" || name === "std430" || name === "scalar") rules = name;
    // These two layouts are implementation-defined, and Mesa uses std140.
    if (name === "shared" || name === "packed") rules = "std140";
    if (MATRIX_ORDERS.includes(name)) rowMajor = name === "row_major";
  }
  return { rules, rowMajor };
}

/** The layout qualifiers that are valid both on a uniform or buffer block and as a default. */
export function getPackingLayouts(unit: Unit, allowsStd430: boolean): string[] {
  const hasScalarLayout = unit.language.extensions.has("GL_EXT_scalar_block_layout");
  const extraLayouts = hasScalarLayout ? ["std430", "scalar"] : allowsStd430 ? ["std430"] : [];
  return ["std140", "shared", "packed", ...MATRIX_ORDERS, ...extraLayouts];
}

function declareMemoryBlock(unit: Unit, node: ast.InterfaceBlock, qualifiers: Qualifiers, members: Member[]): void {
  const { pos, name, instance } = node;
  const isBuffer = qualifiers.storage === "buffer";
  const isPushConstant = qualifiers.layout.has("push_constant");
  const subject = `a ${qualifiers.storage} block`;
  if (!isBuffer) unit.require(UNIFORM_BLOCKS, pos, subject);
  if (instance !== undefined) unit.require(INSTANCE_NAMES, instance.pos, "a block's instance name");
  const groups = isBuffer ? (["storage", "layout", "memory"] as const) : (["storage", "layout"] as const);
  checkGroups(unit, qualifiers, groups, subject);
  const blockLayouts = ["binding=", "set=", "align=", ...(isBuffer ? [] : ["push_constant"])];
  checkLayouts(unit, qualifiers, [...getPackingLayouts(unit, isBuffer || isPushConstant), ...blockLayouts], subject);
  for (const member of members) {
    checkGroups(unit, member.qualifiers, [...groups, "precision", "precise"], `a member of ${subject}`);
    checkLayouts(unit, member.qualifiers, [...MATRIX_ORDERS, "offset=", "align="], `a member of ${subject}`);
    if (!isBuffer || member !== members.at(-1)) requireSizes(unit, member.type, member.declarator.pos);
  }

  const defaults = isBuffer ? unit.bufferDefaults : unit.uniformDefaults;
  const isVulkan = unit.language.vulkan || isPushConstant || qualifiers.layout.has("set");
  const { rules, rowMajor } = getBlockLayout(qualifiers, isPushConstant ? { ...defaults, rules: "std430" } : defaults);
  const fields = layOutMembers(unit, members, {
    rules: rules ?? (isBuffer && isVulkan ? "std430" : "std140"),
    rowMajor,
    align: qualifiers.getValue("align"),
    allowsAnyOrder: isVulkan,
  });
  const type = applyDimensions(
    unit,
    getStructType(name.text, members, { isBlock: true }),
    instance?.dimensions ?? [],
    pos,
  );
  if (isUnsizedArray(type) && unit.language.es) unit.fail(pos, "an array of blocks needs a size");
  if (type.kind === "array" && isUnsizedArray(getChildType(type, 0))) requireSizes(unit, type, pos);
  const explicitType = replaceLeaf(type, getStructType(name.text, fields, { isBlock: true }));

  const mode = isBuffer ? "ssbo" : isPushConstant ? "push_const" : "ubo";
  const symbol = new VariableSymbol(new Variable(mode, explicitType, name.text), type, pos);
  applyBinding(unit, symbol, qualifiers);
  if (isBuffer) {
    const access = members.map((member) => member.qualifiers.access);
    symbol.variable.access = qualifiers.access | access.reduce((common, bits) => common & bits);
    unit.memberAccess.set(symbol, access);
  } else {
    symbol.readOnly = "a uniform block";
  }
  unit.globals.push(symbol);
  if (isUnsizedArray(type)) unit.unsized.push(symbol);
  if (instance !== undefined) unit.declare(instance.name, symbol, instance.pos);
  for (const [field, { declarator }] of instance === undefined ? members.entries() : []) {
    unit.declare(declarator.name, { kind: "member", block: symbol, field }, declarator.pos);
  }
  unit.memoryBlockNames.add(name);
}

interface MemberLayoutOptions extends BlockDefaults {
  readonly rules: LayoutRules;
  readonly align: number | undefined;
  /** Vulkan allows an explicit offset below that of an earlier member; OpenGL does not. */
  readonly allowsAnyOrder: boolean;
}

/** The bytes that a member occupies. `end` is infinite for a runtime-sized array. */
interface MemberRange {
  readonly member: Member;
  readonly offset: number;
  readonly end: number;
}

function layOutMembers(unit: Unit, members: Member[], block: MemberLayoutOptions): StructField[] {
  const ranges: MemberRange[] = [];
  let end = 0;
  const fields = members.map((member) => {
    const { name, type, qualifiers } = member;
    const { pos } = member.declarator;
    const layout = computeLayout(type, block.rules, getBlockLayout(qualifiers, block).rowMajor);
    const requested = qualifiers.getValue("offset");
    const align = qualifiers.getValue("align") ?? block.align ?? 1;
    if (requested !== undefined || align !== 1) unit.require(MEMBER_OFFSETS, pos, "an explicit offset or alignment");
    if (align === 0 || (align & (align - 1)) !== 0) unit.fail(pos, `an alignment must be a power of two, not ${align}`);
    if (requested !== undefined && requested % layout.alignment !== 0) {
      unit.fail(pos, `'${name}' needs an offset that is a multiple of ${layout.alignment}, not ${requested}`);
    }
    if (requested !== undefined && requested < end && !block.allowsAnyOrder) {
      unit.fail(pos, `'${name}' needs an offset of at least ${end}, the end of the previous member, not ${requested}`);
    }
    const offset = alignUp(requested ?? end, Math.max(align, layout.alignment));
    end = offset + layout.size;
    ranges.push({ member, offset, end: isUnsizedArray(type) ? Infinity : end });
    return { name, type: layout.type, offset };
  });
  if (block.allowsAnyOrder) checkOverlaps(unit, ranges);
  return fields;
}

function checkOverlaps(unit: Unit, ranges: readonly MemberRange[]): void {
  const sorted = ranges.toSorted((first, second) => first.offset - second.offset);
  for (let index = 1; index < sorted.length; index++) {
    const { member, offset } = sorted[index];
    const previous = sorted[index - 1];
    if (offset < previous.end)
      unit.fail(member.declarator.pos, `'${member.name}' at offset ${offset} overlaps '${previous.member.name}'`);
  }
}

/** Replaces the innermost element type of `type` with `leaf`. */
function replaceLeaf(type: Type, leaf: Type): Type {
  return type.kind === "array" ? getArrayType(replaceLeaf(getChildType(type, 0), leaf), type.length) : leaf;
}

function declareIoBlock(unit: Unit, node: ast.InterfaceBlock, qualifiers: Qualifiers, members: Member[]): void {
  const { pos, name, instance } = node;
  const mode = getIoMode(unit, qualifiers, pos);
  if (!isVaryingMode(unit, mode)) unit.fail(pos, `a ${unit.stage} shader cannot have an '${qualifiers.storage}' block`);
  const dimensions = instance?.dimensions ?? [];
  const symbols = new Map<string, VariableSymbol>();
  const locationCount = members.filter((member) => member.qualifiers.layout.has("location")).length;
  if (!qualifiers.layout.has("location") && locationCount > 0 && locationCount < members.length)
    unit.fail(pos, `block '${name.text}' needs a location, or one for each of its members`);
  let nextLocation = -1;
  for (const member of members) {
    const { declarator } = member;
    if (dimensions.length > 0 || unit.language.es) requireSizes(unit, member.type, declarator.pos);
    const type = replaceLeaf(applyDimensions(unit, getStructType(name.text, []), dimensions, pos), member.type);
    const symbol = new VariableSymbol(new Variable(mode, type, `${name.text}.${member.name}`), type, declarator.pos);
    declareInputOutput(unit, symbol, mode, qualifiers);
    // A block's location applies to its first member; later members take consecutive locations.
    if (symbols.size > 0) symbol.variable.location = nextLocation;
    declareInputOutput(unit, symbol, mode, member.qualifiers);
    checkInterfaceType(unit, symbol, member.type);
    if (isArrayed(unit, symbol)) {
      if (dimensions.length === 0)
        unit.fail(pos, `block '${name.text}' must be an array, with an element for each vertex`);
      markPerVertex(unit, symbol);
    }
    const { location } = symbol.variable;
    nextLocation = location < 0 ? -1 : location + countSlots(symbol.perVertex ? getChildType(type, 0) : type);
    if (isUnsizedArray(symbol.type)) unit.unsized.push(symbol);
    unit.globals.push(symbol);
    symbols.set(member.name, symbol);
    if (instance === undefined) unit.declare(declarator.name, symbol, declarator.pos);
  }
  if (instance === undefined) return;
  unit.declare(instance.name, { kind: "interface", members: symbols, arrayDepth: dimensions.length }, instance.pos);
}
