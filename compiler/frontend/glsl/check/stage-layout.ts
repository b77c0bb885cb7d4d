/** Declarations with qualifiers but no type: stage layouts, block defaults and requalified variables. */
import { advancedBlendModes } from "../../../ir/blend-modes.ts";
import type { Stage } from "../../../ir/shader.ts";
import { parseAvailability, since } from "../language.ts";
import type * as ast from "../syntax/ast.ts";
import type { Position } from "../syntax/source-map.ts";
import { getBlockLayout, getPackingLayouts } from "./blocks.ts";
import { resolveName } from "./expressions.ts";
import { makeInvariant, XFB_LAYOUTS } from "./interface.ts";
import { checkGroups, checkLayouts, checkQualifiers, type Qualifiers } from "./qualifiers.ts";
import type { Unit } from "./unit.ts";
import { MAX_PATCH_VERTICES, PRIMITIVE_VERTEX_COUNTS, sizePerVertex } from "./vertex-arrays.ts";

const ADVANCED_BLENDING = parseAvailability("320es KHR_blend_equation_advanced");
const UNIFORM_BLOCKS = parseAvailability(since.uniformBlocks);
const MAX_WORKGROUP_INVOCATIONS = 1024;

const AXES = ["x", "y", "z"];
const SPACINGS = ["equal_spacing", "fractional_even_spacing", "fractional_odd_spacing"];
const DOMAINS = ["triangles", "quads", "isolines"];
const STRIPS = ["points", "line_strip", "triangle_strip"];
const BLEND_LAYOUTS = advancedBlendModes.map((mode) => `blend_support_${mode}`);

const INPUT_LAYOUTS: Partial<Record<Stage, string[]>> = {
  tess_eval: [...DOMAINS, ...SPACINGS, "cw", "ccw", "point_mode"],
  geometry: [...Object.keys(PRIMITIVE_VERTEX_COUNTS), "invocations="],
  fragment: ["early_fragment_tests"],
  compute: AXES.flatMap((axis) => [`local_size_${axis}=`, `local_size_${axis}_id=`]),
};

const OUTPUT_LAYOUTS: Partial<Record<Stage, string[]>> = {
  vertex: XFB_LAYOUTS,
  tess_ctrl: ["vertices="],
  tess_eval: XFB_LAYOUTS,
  geometry: [...STRIPS, "max_vertices=", ...XFB_LAYOUTS],
  fragment: [...BLEND_LAYOUTS, "blend_support_all_equations"],
};

export function checkRequalification(unit: Unit, { pos, names, qualifiers: nodes }: ast.Requalification): void {
  const qualifiers = checkQualifiers(unit, nodes);
  if (names.length > 0) {
    for (const name of names) requalify(unit, name, qualifiers);
    return;
  }
  const { storage } = qualifiers;
  if (unit.depth > 0 || qualifiers.layout.size === 0) unit.fail(pos, "these qualifiers declare nothing");
  checkGroups(unit, qualifiers, ["storage", "layout"], "a default");
  if (storage === "uniform" || storage === "buffer") {
    if (storage === "uniform") unit.require(UNIFORM_BLOCKS, pos, "a default block layout");
    checkLayouts(unit, qualifiers, getPackingLayouts(unit, storage === "buffer"), `'${storage}' by default`);
    const defaults = storage === "buffer" ? unit.bufferDefaults : unit.uniformDefaults;
    Object.assign(defaults, getBlockLayout(qualifiers, defaults));
    return;
  }
  const allowed = storage === "in" ? INPUT_LAYOUTS[unit.stage] : storage === "out" ? OUTPUT_LAYOUTS[unit.stage] : [];
  checkLayouts(unit, qualifiers, allowed ?? [], `'${storage}' in a ${unit.stage} shader`);
  if (unit.stage === "compute") setWorkgroupSize(unit, qualifiers, pos);
  for (const [name, item] of qualifiers.layout)
    applyStageLayout(unit, storage === "in", name, item.value ?? 0, item.pos);
  for (const symbol of unit.globals) if (symbol.perVertex) sizePerVertex(unit, symbol, pos);
}

/** Handles `invariant x;` and `precise x;`. */
function requalify(unit: Unit, { name, pos, dimensions, initializer }: ast.Declarator, qualifiers: Qualifiers): void {
  checkGroups(unit, qualifiers, ["invariant", "precise"], "a variable that is already declared");
  const symbol = resolveName(unit, name, pos);
  if (symbol.kind !== "variable" || dimensions.length > 0 || initializer)
    unit.fail(pos, "expected the name of a variable");
  if (unit.depth > 0 && symbol.variable.mode !== "function_temp") {
    unit.fail(pos, `the global '${name.text}' cannot be qualified inside a function`);
  }
  if (symbol.used) unit.fail(pos, `'${name.text}' cannot be qualified after its use`);
  if (qualifiers.invariant) makeInvariant(unit, symbol, pos);
  symbol.precise ||= qualifiers.precise;
}

function setWorkgroupSize(unit: Unit, qualifiers: Qualifiers, pos: Position): void {
  if (!AXES.some((axis) => qualifiers.layout.has(`local_size_${axis}`)) && unit.info.workgroupSize) return;
  const previous = unit.info.workgroupSize ?? [1, 1, 1];
  // glslang allows each axis to be set in a separate declaration.
  const defaults = unit.language.vulkan ? previous : [1, 1, 1];
  const size = AXES.map((axis, index) => qualifiers.getValue(`local_size_${axis}`) ?? defaults[index]);
  const [x, y, z] = size;
  if (x * y * z < 1 || x * y * z > MAX_WORKGROUP_INVOCATIONS) {
    unit.fail(pos, `a workgroup has 1 to ${MAX_WORKGROUP_INVOCATIONS} invocations, not ${x * y * z}`);
  }
  // An axis that defaulted to 1 can still be set, unless gl_WorkGroupSize has already been folded to a constant.
  const isRefinement = previous.every((old, index) => old === 1 || (unit.language.vulkan && old === size[index]));
  if (isRefinement && !unit.builtIns.has("gl_WorkGroupSize")) unit.info.workgroupSize = undefined;
  unit.setInfo("workgroupSize", [x, y, z], pos);
}

function applyStageLayout(unit: Unit, isInput: boolean, name: string, value: number, pos: Position): void {
  if (name.startsWith("blend_support_")) {
    unit.require(ADVANCED_BLENDING, pos, `layout qualifier '${name}'`);
    const modes = BLEND_LAYOUTS.includes(name) ? 1 << BLEND_LAYOUTS.indexOf(name) : (1 << BLEND_LAYOUTS.length) - 1;
    unit.info.advancedBlendModes = (unit.info.advancedBlendModes ?? 0) | modes;
  } else if (name === "vertices" || name === "invocations") {
    if (value < 1 || value > MAX_PATCH_VERTICES) unit.fail(pos, `'${name}' must be from 1 to ${MAX_PATCH_VERTICES}`);
    unit.setInfo(name === "vertices" ? "verticesOut" : "invocations", value, pos);
  } else if (name === "max_vertices") unit.setInfo("verticesOut", value, pos);
  else if (name === "early_fragment_tests") unit.setInfo("earlyFragmentTests", true, pos);
  else if (name === "point_mode") unit.setInfo("tessPointMode", true, pos);
  else if (name === "cw" || name === "ccw") unit.setInfo("tessClockwise", name === "cw", pos);
  else if (SPACINGS.includes(name)) unit.setInfo("tessSpacing", name, pos);
  else if (!isInput && STRIPS.includes(name)) unit.setInfo("outputPrimitive", name, pos);
  else if (name in PRIMITIVE_VERTEX_COUNTS || DOMAINS.includes(name)) unit.setInfo("inputPrimitive", name, pos);
}
