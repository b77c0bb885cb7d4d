import { findIntrinsic } from "../../ir/intrinsics.ts";
import { getFirstGenericLocation, getLocationNames } from "../../ir/locations.ts";
import { accessNames, toSnakeCase } from "../../ir/print-attributes.ts";
import { leadingFlags, trailingNumbers } from "../../ir/print-variable.ts";
import type { Shader } from "../../ir/shader.ts";
import { countSlots, types } from "../../ir/types.ts";
import { type InterpMode, Variable, type VariableMode } from "../../ir/variable.ts";
import { parseInitializer } from "./constant.ts";
import { parseInteger, type Scanner } from "./scanner.ts";
import type { ShaderScope } from "./scope.ts";

export const variableModes: readonly VariableMode[] = [
  ...(["shader_in", "shader_out", "uniform", "push_const", "ubo", "ssbo", "image", "shared", "system"] as const),
  ...(["shader_temp", "function_temp", "global", "constant", "generic"] as const),
];

/** A variable name. Mesa prints some names with unquoted brackets, colons and commas. */
export const VARIABLE_NAME = /"[^"\\]*(?:\\.[^"\\]*){0,9999}"(?:#\d+)?|[^\s(=/]\S*/y;

const IGNORED_QUALIFIERS = ["none", "bindless", "per_view", "per_primitive", "include-helpers"];
const IMAGE_FORMAT = /^(?:[rgba]\d+)+_[a-z]+$/;

/** Parses the text after `decl_var`. Only the type and name are required. Also returns the name as printed. */
export function parseVariable(line: Scanner, scope: ShaderScope, defaultMode: VariableMode): [string, Variable] {
  const { shader, types: typeTable } = scope;
  const variable = new Variable(defaultMode, types.void, "");
  variable.origin = line.line;
  let hasMode = false;
  const acceptQualifier = (word: string): boolean => {
    const mode = hasMode ? undefined : variableModes.find((candidate) => candidate === word);
    hasMode ||= mode !== undefined || word.startsWith("INTERP_MODE_");
    if (mode !== undefined) variable.mode = mode;
    return mode !== undefined || applyQualifier(variable, word, hasMode);
  };
  while (line.acceptWord(acceptQualifier) !== null);

  variable.type = typeTable.read(line);
  const printedName = line.readName(VARIABLE_NAME);
  variable.name = line.unquote(printedName);
  if (line.accept("(")) parseLocationInfo(line, variable, shader);
  else if (variable.mode === "shader_in" || variable.mode === "shader_out") {
    variable.location = getNextLocation(shader, variable.mode);
  }

  variable.compact = line.accept("compact");
  variable.alwaysActive = line.accept("always_active");
  for (const name of trailingNumbers) {
    if (line.accept(`${toSnakeCase(name)}=`)) variable[name] = line.readInteger(toSnakeCase(name));
  }
  if (line.accept("=")) {
    typeTable.countInitializer(variable.type, line);
    variable.initializer = parseInitializer(line, variable.type);
  }
  return [printedName, variable];
}

export function parseInterpolation(word: string): InterpMode | undefined {
  const name = word.replace("INTERP_MODE_", "").toLowerCase();
  return (["none", "smooth", "flat", "noperspective"] as const).find((mode) => mode === name);
}

/** Returns whether the word is a qualifier. */
function applyQualifier(variable: Variable, word: string, isAfterMode: boolean): boolean {
  if (word.startsWith("INTERP_MODE_")) variable.interpolation = parseInterpolation(word) ?? "none";
  else if (!isAfterMode && Object.hasOwn(leadingFlags, word)) {
    variable[leadingFlags[word as keyof typeof leadingFlags]] = true;
  } else if (Object.hasOwn(accessNames, word)) variable.access |= accessNames[word];
  else if (word === "lowp" || word === "mediump" || word === "highp") variable.precision = word;
  else if (IMAGE_FORMAT.test(word)) variable.format = word;
  else return IGNORED_QUALIFIERS.includes(word);
  return true;
}

/** Parses `LOCATION.COMPONENTS, DRIVER LOCATION, BINDING)`. */
function parseLocationInfo(line: Scanner, variable: Variable, { stage }: Shader): void {
  const [, location, components] = line.expectMatch(/(~0|\w+)(?:\.([a-z]*))?/y, "a location");
  const mode = variable.mode;
  if (location.startsWith("SYSTEM_VALUE_")) {
    variable.location = findIntrinsic(location.replace("SYSTEM_VALUE", "load").toLowerCase())?.index ?? -1;
  } else {
    const names = mode === "shader_in" || mode === "shader_out" ? getLocationNames(stage, mode) : [];
    variable.location = parseLocation(location, names) ?? line.fail(`a ${stage} ${mode} has no location ${location}`);
  }
  if (components) variable.component = components.charCodeAt(0) - "a".charCodeAt(0);
  if (components && "xyzw".includes(components[0])) variable.component = "xyzw".indexOf(components[0]);
  if (line.accept(",")) variable.driverLocation = line.readInteger("a driver location");
  if (line.accept(",")) variable.binding = line.readInteger("a binding");
  line.expect(")");
}

export function parseLocation(text: string, names: readonly string[]): number | null {
  const index = names.indexOf(text);
  return index >= 0 ? index : parseInteger(text);
}

function getNextLocation(shader: Shader, mode: "shader_in" | "shader_out"): number {
  const last = shader.variables.findLast((other) => other.mode === mode);
  return Math.max(getFirstGenericLocation(shader.stage, mode), last ? last.location + countSlots(last.type) : 0);
}
