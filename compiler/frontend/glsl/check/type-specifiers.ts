import { getChildType, getStructType, isOpaque, stripArrays, type Type, types } from "../../../ir/types.ts";
import { lookUpBuiltIn } from "../builtins/variables.ts";
import { parseAvailability, since } from "../language.ts";
import { glslLimits } from "../limits.ts";
import type * as ast from "../syntax/ast.ts";
import type { Position } from "../syntax/source-map.ts";
import { containsType, findBuiltInType, isUnsizedArray } from "../type-names.ts";
import { applyDimensions } from "./expressions.ts";
import { FIRST_CLASS_ARRAYS } from "./operators.ts";
import { checkGroups, checkQualifiers, type Qualifiers } from "./qualifiers.ts";
import type { Unit } from "./unit.ts";

const VULKAN = parseAvailability(since.vulkan);
const ARRAY_TYPES = parseAvailability("120 100es");

/** Resolves a type specifier, and declares the struct that it defines, if any. */
export function checkType(unit: Unit, specifier: ast.TypeSpecifier): Type {
  const { pos, dimensions, members } = specifier;
  const element = members === undefined ? resolveTypeName(unit, specifier) : defineStruct(unit, specifier, members);
  if (dimensions.length === 0) return element;
  unit.require(unit.language.es ? ARRAY_TYPES : FIRST_CLASS_ARRAYS, pos, "an array size after a type");
  return applyDimensions(unit, element, dimensions, pos);
}

/** Checks that `type` accepts its precision qualifier, and has one where ES defines no default. */
export function checkPrecision(unit: Unit, type: Type, { precision }: Qualifiers, pos: Position): void {
  if (precision === "" && !unit.language.es) return;
  const leaf = stripArrays(type);
  const takesPrecision = leaf.kind !== "struct" && leaf.kind !== "void" && leaf.base !== "bool";
  if (precision !== "" && !takesPrecision) unit.fail(pos, `${leaf.name} takes no precision qualifier`);
  const precisionType = leaf.components > 0 && leaf.base === "float" ? types.float : leaf;
  if (precision === "" && lacksDefaultPrecision(unit, precisionType) && !unit.precisionDepths.has(precisionType)) {
    unit.fail(
      pos,
      `${leaf.name} needs a precision here: qualify it, or declare 'precision mediump ${precisionType.name};'`,
    );
  }
}

const PREDECLARED_SAMPLERS = ["sampler2D", "samplerCube", "samplerExternalOES", "sampler"];

function lacksDefaultPrecision({ stage }: Unit, type: Type): boolean {
  if (type === types.float) return stage === "fragment";
  return type.kind === "image" || (type.kind === "sampler" && !PREDECLARED_SAMPLERS.includes(type.name));
}

export function checkDefaultPrecision(unit: Unit, { precision, type: specifier, pos }: ast.DefaultPrecision): void {
  if (!precision.text.endsWith("p")) unit.fail(pos, `'${precision.text}' is not a precision`);
  const type = checkType(unit, specifier);
  if (!unit.precisionDepths.has(type)) unit.precisionDepths.set(type, unit.depth);
  if (type !== types.float && type !== types.int && !isOpaque(type)) {
    unit.fail(specifier.pos, `a default precision is for float, int and opaque types, not ${type.name}`);
  }
}

/** One member of a struct or a block. */
export interface Member {
  readonly declarator: ast.Declarator;
  readonly name: string;
  readonly type: Type;
  readonly qualifiers: Qualifiers;
}

/** Checks the members of a struct or block. The caller validates their qualifiers and unsized outer dimensions. */
export function checkMembers(unit: Unit, declarations: ast.Variables[]): Member[] {
  const members = new Map<string, Member>();
  for (const declaration of declarations) {
    if (declaration.type.members !== undefined && unit.language.version !== 110) {
      unit.fail(declaration.type.pos, "a struct cannot be defined inside another");
    }
    const qualifiers = checkQualifiers(unit, declaration.qualifiers);
    const element = checkType(unit, declaration.type);
    for (const declarator of declaration.declarators) {
      const { pos } = declarator;
      const name = declarator.name.text;
      const type = applyDimensions(unit, element, declarator.dimensions, pos);
      if (type === types.void) unit.fail(pos, `member '${name}' cannot be void`);
      if (type.kind === "array") requireSizes(unit, getChildType(type, 0), pos);
      if (declarator.initializer !== undefined) unit.fail(pos, `member '${name}' cannot have an initializer`);
      if (members.has(name)) unit.fail(pos, `member '${name}' is already declared`);
      checkPrecision(unit, type, qualifiers, pos);
      members.set(name, { declarator, name, type, qualifiers });
    }
  }
  return [...members.values()];
}

export function requireSizes(unit: Unit, type: Type, pos: Position): void {
  if (type.kind === "array" && containsType(type, isUnsizedArray)) unit.fail(pos, `${type.name} needs a size here`);
}

function resolveTypeName(unit: Unit, { name, isKeyword, pos }: ast.TypeSpecifier): Type {
  const symbol =
    isKeyword || name === undefined ? undefined : (unit.lookUp(name) ?? lookUpBuiltIn(unit, name.text, pos));
  if (symbol?.kind === "struct") return symbol.type;
  const type = symbol === undefined ? findBuiltInType(name?.text ?? "") : undefined;
  // Vulkan's texture and sampler types are not keywords, because OpenGL shaders use those names as identifiers.
  const isVulkanOnly = type?.kind === "texture" || type === types.sampler;
  if (type !== undefined && (isKeyword || (isVulkanOnly && unit.language.has(VULKAN)))) return type;
  if (/^(u?int64_t|[iu]64vec\d)$/.test(name?.text ?? ""))
    unit.sources.failUnsupported(pos, `64-bit integers are not supported ('${name?.text}')`);
  if (type !== undefined && name?.availability !== undefined) unit.require(name.availability, pos, `'${name.text}'`);
  return unit.fail(pos, `'${name?.text}' is not a type`);
}

const nestingDepths = new WeakMap<Type, number>();

function defineStruct(unit: Unit, { name, pos }: ast.TypeSpecifier, declarations: ast.Variables[]): Type {
  const members = checkMembers(unit, declarations);
  let nesting = 0;
  for (const { type, qualifiers, declarator } of members) {
    checkGroups(unit, qualifiers, ["precision"], "a member of a struct");
    requireSizes(unit, type, declarator.pos);
    if (stripArrays(type) === types.atomicUint) unit.fail(declarator.pos, "a struct cannot hold an atomic counter");
    unit.checkName(declarator.name, declarator.pos);
    nesting = Math.max(nesting, getNestingDepth(type));
  }
  if (nesting >= glslLimits.nesting) unit.fail(pos, `types are nested beyond the limit of ${glslLimits.nesting}`);
  const type = unit.checkSize(getStructType(name?.text ?? "#anon_struct", members), pos);
  nestingDepths.set(type, nesting + 1);
  if (name !== undefined) unit.declare(name, { kind: "struct", type }, pos);
  return type;
}

function getNestingDepth(type: Type): number {
  return type.kind === "array" ? 1 + getNestingDepth(getChildType(type, 0)) : (nestingDepths.get(type) ?? 0);
}
