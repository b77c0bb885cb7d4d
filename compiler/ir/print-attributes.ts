/** The text form of intrinsic indices and of the shader header. The parser uses the same tables. */
import { type AttributeName, type Attributes, MemorySemantics } from "./attributes.ts";
import type { IntrinsicOp } from "./intrinsics.ts";
import { getLocationNames } from "./locations.ts";
import type { Stage } from "./shader.ts";
import type { ShaderInfo } from "./shader-info.ts";
import { Access, type InterpMode } from "./variable.ts";

export const accessNames: Readonly<Record<string, number>> = {
  coherent: Access.coherent,
  volatile: Access.volatile,
  restrict: Access.restrict,
  readonly: Access.readonly,
  writeonly: Access.writeonly,
  reorderable: Access.reorderable,
  speculatable: Access.speculatable,
  "non-uniform": Access.nonUniform,
};

export const semanticsNames: Readonly<Record<string, number>> = {
  ACQ: MemorySemantics.acquire,
  REL: MemorySemantics.release,
  AVAILABLE: MemorySemantics.makeAvailable,
  VISIBLE: MemorySemantics.makeVisible,
};

const renamedAttributes: Partial<Record<AttributeName, string>> = {
  writeMask: "wrmask",
  memorySemantics: "mem_semantics",
  memoryModes: "mem_modes",
};

const renamedInfo: Partial<Record<keyof ShaderInfo, string>> = { uniformSize: "uniforms", scratchSize: "scratch" };

const snakeCased = new Map<string, string>();

export function toSnakeCase(name: string): string {
  return snakeCased.getOrInsertComputed(name, (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
}

/** The header key of a `ShaderInfo` field. */
export function getInfoKey(name: keyof ShaderInfo): string {
  return renamedInfo[name] ?? toSnakeCase(name);
}

/** The printed name of an intrinsic's index. */
export function getAttributeKey(op: IntrinsicOp, name: AttributeName): string {
  if (name === "valueType") return op.dest === null ? "src_type" : "dest_type";
  if (name === "access" && op.attrs.includes("srcAccess")) return "dst_access";
  return renamedAttributes[name] ?? toSnakeCase(name);
}

/** The swizzle letters for a value of `width` components. */
export function getComponentLetters(width: number): string {
  return width > 4 ? "abcdefghijklmnop" : "xyzw";
}

/** The names of the locations that a lowered input or output intrinsic refers to. */
export function getSlotNames(op: IntrinsicOp, stage: Stage): readonly string[] {
  return getLocationNames(stage, op.storage === "output" ? "shader_out" : "shader_in");
}

export function formatFlags(flags: number, names: Readonly<Record<string, number>>, separator: string): string {
  if (flags === 0) return "";
  const setFlags = Object.keys(names).filter((name) => flags & names[name]);
  return setFlags.join(separator);
}

export function formatInterpolation(mode: InterpMode): string {
  return `INTERP_MODE_${mode.toUpperCase()}`;
}

/** An intrinsic's indices, without the parentheses. */
export function formatAttributes(op: IntrinsicOp, attrs: Attributes, stage: Stage): string {
  const parts: string[] = [];
  for (const name of op.attrs) {
    if (name === "location") {
      const location = getSlotNames(op, stage)[attrs.location] ?? attrs.location;
      parts.push(`io location=${location} slots=${attrs.numSlots}${attrs.dualSourceIndex ? " dualsrc" : ""}`);
    } else if (name !== "numSlots" && name !== "dualSourceIndex") {
      parts.push(`${getAttributeKey(op, name)}=${formatAttribute(attrs, name)}`);
    }
  }
  if (attrs.unparsed !== "") parts.push(attrs.unparsed);
  return parts.join(", ");
}

function formatAttribute(attrs: Attributes, name: AttributeName): string {
  switch (name) {
    case "writeMask": {
      const letters = getComponentLetters(32 - Math.clz32(attrs.writeMask));
      return [...letters].filter((_, component) => attrs.writeMask & (1 << component)).join("");
    }
    case "access":
    case "srcAccess":
      return formatFlags(attrs[name], accessNames, "|") || "none";
    case "memorySemantics":
      return formatFlags(attrs.memorySemantics, semanticsNames, "|") || "NONE";
    case "memoryModes":
      return attrs.memoryModes.join("|") || "0";
    case "interpMode":
      return formatInterpolation(attrs.interpMode);
    default:
      return String(attrs[name]);
  }
}
