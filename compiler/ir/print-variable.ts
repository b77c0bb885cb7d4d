import { type IntrinsicOp, intrinsics } from "./intrinsics.ts";
import { getLocationNames } from "./locations.ts";
import { accessNames, formatFlags, formatInterpolation, getComponentLetters, toSnakeCase } from "./print-attributes.ts";
import { formatInitializer } from "./print-constant.ts";
import { getFieldNames, type Names } from "./print-names.ts";
import type { Output } from "./print-output.ts";
import type { Stage } from "./shader.ts";
import { isScalarOrVector, stripArrays, type Type } from "./types.ts";
import type { Variable } from "./variable.ts";

/** The flags that come before a variable's mode, by their printed names. */
export const leadingFlags = {
  centroid: "centroid",
  sample: "sample",
  patch: "patch",
  invariant: "invariant",
  fb_fetch_output: "fbFetch",
} as const;

/** Fields that Mesa's syntax lacks. Nonzero values are appended as `name=value`. */
export const trailingNumbers = ["descriptorSet", "offset", "index", "component"] as const;

const MODES_WITH_LOCATION = ["shader_in", "shader_out", "uniform", "ubo", "ssbo", "image"];

/** `decl_var FLAGS MODE INTERPOLATION ACCESS TYPE NAME (LOCATION, DRIVER LOCATION, BINDING) = INITIALIZER` */
export function printVariable(variable: Variable, names: Names, out: Output): void {
  const { mode, type } = variable;
  const words = [
    ...Object.entries(leadingFlags).flatMap(([word, flag]) => (variable[flag] ? [word] : [])),
    mode === "function_temp" || mode === "shader_temp" ? "" : mode,
    formatInterpolation(variable.interpolation),
    formatFlags(variable.access, accessNames, " ") || "none",
  ];
  if (variable.format !== "none" || stripArrays(type).kind === "image") words.push(variable.format);
  if (variable.precision !== "") words.push(variable.precision);
  out.write("decl_var", "keyword");
  out.write(` ${words.join(" ")} `);
  out.write(`${names.getTypeName(type)} `, "type");
  out.write(names.getVariableName(variable), "variable", variable.id);

  const components = formatSlotComponents(variable);
  const { location, driverLocation, binding } = variable;
  const systemValue = mode === "system" ? findSystemValue(location) : undefined;
  if (systemValue !== undefined) {
    out.write(` (SYSTEM_VALUE_${systemValue.name.slice("load_".length).toUpperCase()})`);
  } else if (MODES_WITH_LOCATION.includes(mode) || location >= 0 || driverLocation >= 0 || binding >= 0) {
    const slot = formatLocation(variable, names.shader.stage) + components;
    out.write(` (${slot}, ${formatIndex(driverLocation)}, ${formatIndex(binding)})`);
  }
  if (variable.compact) out.write(" compact");
  if (variable.alwaysActive) out.write(" always_active");
  for (const name of trailingNumbers) {
    const isPrinted = name === "component" && components !== "";
    if (variable[name] !== 0 && !isPrinted) out.write(` ${toSnakeCase(name)}=${variable[name]}`);
  }
  if (variable.initializer !== null) out.write(` = ${formatInitializer(variable.initializer, type)}`, "number");
}

/** `decl_struct NAME { TYPE FIELD @OFFSET; ... }`. Mesa's dumps do not define their structs. */
export function printStruct(type: Type, names: Names, out: Output): void {
  out.write("decl_struct ", "keyword");
  out.write(names.getTypeName(type), "type");
  out.write(`${type.isBlock ? " block" : ""}${type.packed ? " packed" : ""} {`);
  for (const [index, field] of type.fields.entries()) {
    out.write(` ${names.getTypeName(field.type)}`, "type");
    out.write(` ${getFieldNames(type)[index]}${field.offset >= 0 ? ` @${field.offset}` : ""};`);
  }
  out.write(" }");
}

/** System variables occur only in dumps. Their location is the index of the intrinsic that loads the value. */
export function findSystemValue(location: number): IntrinsicOp | undefined {
  return Object.values(intrinsics).find((op) => op.index === location);
}

function formatIndex(value: number): string {
  return value < 0 ? "~0" : String(value);
}

function formatLocation({ mode, location }: Variable, stage: Stage): string {
  const name = mode === "shader_in" || mode === "shader_out" ? getLocationNames(stage, mode)[location] : undefined;
  return name ?? formatIndex(location);
}

/** The components that an input or output occupies in its slot, such as ".zw". */
function formatSlotComponents({ mode, type, component }: Variable): string {
  const leaf = stripArrays(type);
  if ((mode !== "shader_in" && mode !== "shader_out") || !isScalarOrVector(leaf)) return "";
  const end = component + leaf.components;
  return end > 16 ? "" : `.${getComponentLetters(end).slice(component, end)}`;
}
