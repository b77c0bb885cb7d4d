import { getChildType, stripArrays, sumOverLeaves, type Type, types } from "../../../ir/types.ts";
import { Access } from "../../../ir/variable.ts";
import { MAX_COUNTER_BINDINGS, MAX_COUNTER_BYTES, MAX_IMAGE_UNITS, MAX_TEXTURE_UNITS } from "../builtins/state.ts";
import { parseAvailability, since } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import { containsOpaque } from "../type-names.ts";
import { checkGroups, checkLayouts, type Qualifiers } from "./qualifiers.ts";
import type { VariableSymbol } from "./tree.ts";
import type { Unit } from "./unit.ts";

const BINDINGS = parseAvailability(
  `${since.pack420} 310es ARB_shader_atomic_counters ARB_shader_image_load_store ARB_shader_storage_buffer_object`,
);
const UNIFORM_LOCATIONS = parseAvailability("430 310es ARB_explicit_uniform_location");
const MAX_BUFFER_BINDINGS = 96;
const BINDING_LIMITS: Partial<Record<Type["kind"], number>> = {
  sampler: MAX_TEXTURE_UNITS,
  image: MAX_IMAGE_UNITS,
  atomic_uint: MAX_COUNTER_BINDINGS,
};

/** Applies `uniform` and its layout to a variable outside any block. */
export function declareUniform(unit: Unit, symbol: VariableSymbol, qualifiers: Qualifiers): void {
  const { variable, type } = symbol;
  const leaf = stripArrays(type);
  const isImage = leaf.kind === "image";
  variable.mode = isImage ? "image" : "uniform";
  symbol.readOnly = "a uniform";
  const groups = ["storage", "precision", "layout"] as const;
  checkGroups(unit, qualifiers, isImage ? [...groups, "memory"] : groups, `a uniform ${leaf.name}`);
  variable.access = qualifiers.access;
  if (leaf.kind === "atomic_uint") assignCounterOffset(unit, symbol, qualifiers);
  if (qualifiers.layout.size > 0) applyLayout(unit, symbol, qualifiers);
  if (isImage) checkImageAccess(unit, symbol);
}

function applyLayout(unit: Unit, symbol: VariableSymbol, qualifiers: Qualifiers): void {
  const { pos, variable, type } = symbol;
  const leaf = stripArrays(type);
  const allowed = ["location="];
  if (containsOpaque(type)) allowed.push("binding=", "set=");
  if (leaf.kind === "atomic_uint") allowed.push("offset=");
  if (leaf.kind === "texture") allowed.push("input_attachment_index=");
  for (const name of leaf.kind === "image" ? qualifiers.layout.keys() : []) {
    const format = parseImageFormat(name);
    if (format === undefined) continue;
    const base = format.endsWith("uint") ? "uint" : format.endsWith("sint") ? "int" : "float";
    if (base !== leaf.base) unit.fail(pos, `format ${name} does not match ${leaf.name}`);
    variable.format = format;
    allowed.push(name);
  }
  checkLayouts(unit, qualifiers, allowed, `a uniform ${leaf.name}`);
  if (qualifiers.layout.has("location")) unit.require(UNIFORM_LOCATIONS, pos, "a location for a uniform");
  symbol.uniformLocation = qualifiers.getValue("location") ?? -1;
  variable.index = qualifiers.getValue("input_attachment_index") ?? 0;
  applyBinding(unit, symbol, qualifiers);
}

function checkImageAccess(unit: Unit, { pos, variable }: VariableSymbol): void {
  const { format, access, name } = variable;
  const { es, extensions } = unit.language;
  if (format === "none") {
    const isFormatOptional = extensions.has("GL_EXT_shader_image_load_formatted") || (!es && access & Access.writeonly);
    if (!isFormatOptional) unit.fail(pos, `image '${name}' needs a format, such as layout(rgba8)`);
  } else if (es && !format.startsWith("r32_") && !(access & (Access.readonly | Access.writeonly))) {
    unit.fail(pos, `image '${name}' must be readonly or writeonly, unless its format is r32f, r32i or r32ui`);
  }
}

export function applyBinding(unit: Unit, { variable, type, pos }: VariableSymbol, qualifiers: Qualifiers): void {
  if (qualifiers.layout.has("binding")) unit.require(BINDINGS, pos, "layout qualifier 'binding'");
  variable.binding = qualifiers.getValue("binding") ?? -1;
  variable.descriptorSet = qualifiers.getValue("set") ?? 0;
  // In Vulkan, binding numbers are unbounded and an array uses a single binding.
  const isVulkan = unit.language.vulkan || qualifiers.layout.has("set");
  if (variable.binding >= 0 && !isVulkan) checkBindingRange(unit, variable.binding, type, pos);
}

function checkBindingRange(unit: Unit, first: number, type: Type, pos: Position): void {
  const leaf = stripArrays(type);
  const limit = leaf.isBlock ? MAX_BUFFER_BINDINGS : BINDING_LIMITS[leaf.kind];
  // All counters of an array use a single buffer binding.
  const last = first + (leaf.kind === "atomic_uint" ? 0 : countElements(type) - 1);
  if (limit === undefined || last < limit) return;
  const subject = last === first ? `binding ${first} is` : `bindings ${first} to ${last} are`;
  unit.fail(pos, `${subject} out of range: the OpenGL maximum is ${limit - 1} (a Vulkan binding needs a 'set')`);
}

/** An unsized array counts as one element. */
function countElements(type: Type): number {
  return type.kind === "array" ? Math.max(type.length, 1) * countElements(getChildType(type, 0)) : 1;
}

/** Handles `layout(binding = 1, offset = 8) uniform atomic_uint;`. */
export function setCounterDefaults(unit: Unit, qualifiers: Qualifiers, pos: Position): void {
  const binding = qualifiers.getValue("binding") ?? 0;
  checkBindingRange(unit, binding, types.atomicUint, pos);
  unit.counterOffsets.set(binding, qualifiers.getValue("offset") ?? 0);
}

function assignCounterOffset(unit: Unit, { pos, variable, type }: VariableSymbol, qualifiers: Qualifiers): void {
  const binding = qualifiers.getValue("binding") ?? unit.fail(pos, "an atomic counter needs layout(binding = ...)");
  variable.offset = qualifiers.getValue("offset") ?? unit.counterOffsets.get(binding) ?? 0;
  if (variable.offset % 4 !== 0) unit.fail(pos, "an atomic counter's offset must be a multiple of 4");
  const end = variable.offset + getCounterSize(type);
  if (end > MAX_COUNTER_BYTES)
    unit.fail(pos, `an atomic counter must lie in the first ${MAX_COUNTER_BYTES} bytes of its buffer`);
  unit.counterOffsets.set(binding, end);
}

export function getCounterSize(type: Type): number {
  return sumOverLeaves(type, () => 4);
}

const PACKED_FORMATS = new Map([
  ["r11f_g11f_b10f", "r11g11b10_float"],
  ["rgb10_a2", "r10g10b10a2_unorm"],
  ["rgb10_a2ui", "r10g10b10a2_uint"],
]);
const CHANNEL_KINDS: Record<string, string> = { "": "unorm", _snorm: "snorm", f: "float", i: "sint", ui: "uint" };

/** Mesa's name for an image format qualifier: "r16g16_float" for rg16f. */
function parseImageFormat(qualifier: string): string | undefined {
  const match = /^(r|rg|rgba)(8|16|32)(|_snorm|f|i|ui)$/.exec(qualifier);
  if (match === null) return PACKED_FORMATS.get(qualifier);
  const [, channels, bits, suffix] = match;
  const kind = CHANNEL_KINDS[suffix];
  if (bits === (kind === "float" ? "8" : kind.endsWith("norm") ? "32" : "")) return undefined;
  return `${[...channels].map((channel) => channel + bits).join("")}_${kind}`;
}
