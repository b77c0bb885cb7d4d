/** Redeclarations of built-in inputs and outputs. Redundant ones are accepted, because games contain them. */
import { getArrayType, getChildType, type Type } from "../../../ir/types.ts";
import { isPerVertexMember, lookUpBuiltIn } from "../builtins/variables.ts";
import { parseAvailability } from "../language.ts";
import type * as ast from "../syntax/ast.ts";
import type { Position } from "../syntax/source-map.ts";
import { isUnsizedArray } from "../type-names.ts";
import { applyInterpolation, XFB_LAYOUTS } from "./interface.ts";
import { checkLayouts, type Qualifiers } from "./qualifiers.ts";
import type { VariableSymbol } from "./tree.ts";
import type { Member } from "./type-specifiers.ts";
import type { Unit } from "./unit.ts";

const COORD_CONVENTIONS = parseAvailability("150 ARB_fragment_coord_conventions");
const DEPTH_LAYOUTS = parseAvailability("420 ARB_conservative_depth AMD_conservative_depth");
const DEPTH_KINDS = ["any", "greater", "less", "unchanged"] as const;

export function redeclareBuiltIn(unit: Unit, node: ast.Declarator, type: Type, qualifiers: Qualifiers): void {
  const { name, pos, initializer } = node;
  const symbol = lookUpBuiltIn(unit, name.text, pos);
  if (symbol?.kind !== "variable" || !symbol.variable.mode.startsWith("shader_") || symbol.constant || initializer) {
    unit.fail(pos, `'${name.text}' cannot be declared: the prefix gl_ is reserved`);
  }
  const expected = symbol.variable.mode === "shader_in" ? "in" : "out";
  const { storage } = qualifiers;
  if (storage !== expected && storage !== "varying" && !symbol.variable.fbFetch) {
    unit.fail(pos, `'${name.text}' can only be redeclared as '${expected}'`);
  }
  redeclare(unit, symbol, type, qualifiers, pos);
}

/** Handles `out gl_PerVertex { ... };` and `in gl_PerVertex { ... } gl_in[];`. */
export function redeclarePerVertex(
  unit: Unit,
  node: ast.InterfaceBlock,
  qualifiers: Qualifiers,
  members: Member[],
): void {
  const { pos, instance } = node;
  const { stage } = unit;
  const isInput = qualifiers.storage === "in";
  if (stage === "fragment" || stage === "compute" || (stage === "vertex" && isInput)) {
    unit.fail(pos, `a ${stage} shader has no '${qualifiers.storage} gl_PerVertex'`);
  }
  const expected = isInput ? "gl_in" : stage === "tess_ctrl" ? "gl_out" : undefined;
  if (instance?.name.text !== expected)
    unit.fail(pos, `this gl_PerVertex takes ${expected ? `the name ${expected}[]` : "no instance name"}`);
  checkLayouts(unit, qualifiers, XFB_LAYOUTS, "gl_PerVertex");

  const block = expected === undefined ? undefined : lookUpBuiltIn(unit, expected, pos);
  const mode = isInput ? "shader_in" : "shader_out";
  const symbols = block?.kind === "interface" ? block.members : unit.builtIns;
  for (const [name, symbol] of symbols) {
    if (symbol.kind !== "variable" || !isPerVertexMember(name) || symbol.variable.mode !== mode) continue;
    if (symbol.used) unit.fail(pos, `gl_PerVertex is redeclared after '${name}' is used`);
  }
  const memberNames = new Set(members.map(({ name }) => name));
  if (block?.kind === "interface") {
    for (const name of block.members.keys()) if (!memberNames.has(name)) block.members.delete(name);
  } else {
    unit.perVertexOutputs = memberNames;
  }
  for (const { name, type, qualifiers: memberQualifiers, declarator } of members) {
    const symbol = block?.kind === "interface" ? block.members.get(name) : lookUpBuiltIn(unit, name, declarator.pos);
    if (symbol?.kind !== "variable" || !isPerVertexMember(name))
      unit.fail(declarator.pos, `gl_PerVertex has no member '${name}'`);
    if (symbol.perVertex && type.kind === "array" && type.length > 0) {
      symbol.type = getArrayType(type, symbol.type.length);
      symbol.variable.type = symbol.type;
    }
    const elementType = symbol.perVertex && type.kind === "array" ? getChildType(symbol.type, 0) : type;
    redeclare(unit, symbol, elementType, memberQualifiers, declarator.pos);
  }
}

function redeclare(unit: Unit, symbol: VariableSymbol, type: Type, qualifiers: Qualifiers, pos: Position): void {
  const { name } = symbol.variable;
  const current = symbol.perVertex ? getChildType(symbol.type, 0) : symbol.type;
  if (isUnsizedArray(current) && type.kind === "array" && type.element === current.element) {
    if (type.length > symbol.maxLength) unit.fail(pos, `'${name}' has at most ${symbol.maxLength} elements`);
    if (type.length > 0) unit.setArrayLength(symbol, type.length, pos);
  } else {
    unit.expectType(type, current, pos, `'${name}'`);
  }
  applyInterpolation(unit, symbol, qualifiers);

  const { layout } = qualifiers;
  if (name === "gl_FragCoord") {
    unit.require(COORD_CONVENTIONS, pos, "redeclaring gl_FragCoord");
    checkLayouts(unit, qualifiers, ["origin_upper_left", "pixel_center_integer"], name);
    if (symbol.used && unit.info.originUpperLeft === undefined)
      unit.fail(pos, "gl_FragCoord is redeclared after its use");
    unit.setInfo("originUpperLeft", layout.has("origin_upper_left"), pos);
    unit.setInfo("pixelCenterInteger", layout.has("pixel_center_integer"), pos);
  } else if (name === "gl_FragDepth") {
    unit.require(DEPTH_LAYOUTS, pos, "redeclaring gl_FragDepth");
    const allowed = DEPTH_KINDS.map((kind) => `depth_${kind}`);
    checkLayouts(unit, qualifiers, allowed, name);
    unit.setInfo("depthLayout", DEPTH_KINDS.find((kind) => layout.has(`depth_${kind}`)) ?? "none", pos);
  } else {
    checkLayouts(unit, qualifiers, [...XFB_LAYOUTS, "noncoherent"], name);
    symbol.variable.alwaysActive ||= layout.has("xfb_offset");
  }
}
