import { type AttributeName, type Attributes, NO_ATTRIBUTES } from "../../ir/attributes.ts";
import type { IntrinsicOp } from "../../ir/intrinsics.ts";
import { findOp } from "../../ir/ops/index.ts";
import { accessNames, getAttributeKey, getSlotNames, semanticsNames } from "../../ir/print-attributes.ts";
import type { Stage } from "../../ir/shader.ts";
import { parseInteger, type Scanner } from "./scanner.ts";
import { samplerDims } from "./types.ts";
import { parseInterpolation, parseLocation, variableModes } from "./variable.ts";

type AttributeOverrides = { -readonly [Name in AttributeName]?: unknown };

export const VALUE_TYPE = /^(?:(?:float|u?int)(?:8|16|32|64)|bool(?:1|32)|invalid)$/;
const SCOPE = /^(?:NONE|INVOCATION|SUBGROUP|WORKGROUP|QUEUE_FAMILY|DEVICE)$/;
const ATOMIC_OP = /^(?:[if]add|[iuf](?:min|max)|i(?:and|or|xor)|(?:cmp)?xchg)$/;

/** Reads a parenthesized list of const indices, as text. An item may contain nested parentheses. */
export function readAttributeList(line: Scanner): string[] {
  if (!line.accept("(")) return [];
  const items: string[] = [];
  let depth = 1;
  for (let start = line.position; depth > 0; line.position++) {
    const character = line.text[line.position] ?? line.failExpected('")"');
    if (character === "(") depth++;
    else if (character === ")") depth--;
    if (depth === 0 || (depth === 1 && character === ",")) {
      items.push(line.text.slice(start, line.position).trim());
      start = line.position + 1;
    }
  }
  return items.filter((item) => item !== "");
}

/** Parses the const indices that `op` defines. Other items are kept in `unparsed`. */
export function parseAttributes(op: IntrinsicOp, items: readonly string[], stage: Stage): Partial<Attributes> {
  const overrides: AttributeOverrides = {};
  const unparsed: string[] = [];
  for (const item of items) {
    const [key, value = ""] = item.split("=", 2);
    const name = op.attrs.find((attr) => getAttributeKey(op, attr) === key);
    let remainder = item;
    if (item.startsWith("io ") && op.attrs.includes("location")) {
      remainder = parseIoSemantics(item, getSlotNames(op, stage), overrides);
    } else if (name === "access" || name === "srcAccess" || name === "memorySemantics") {
      const [flags, unknown] = parseFlags(value, name === "memorySemantics" ? semanticsNames : accessNames);
      overrides[name] = Number(overrides[name] ?? 0) | flags;
      remainder = unknown && `${key}=${unknown}`;
    } else if (name !== undefined) {
      const parsed = parseValue(name, value);
      if (parsed !== null) [overrides[name], remainder] = [parsed, ""];
    }
    if (remainder !== "") unparsed.push(remainder);
  }
  if (unparsed.length > 0) overrides.unparsed = unparsed.join(", ");
  return overrides as Partial<Attributes>;
}

/** Parses `io location=NAME slots=N FLAG...` into `overrides`, and returns the unparsed remainder. */
function parseIoSemantics(item: string, names: readonly string[], overrides: AttributeOverrides): string {
  const remainder: string[] = [];
  for (const word of item.split(/\s+/).slice(1)) {
    const [key, text = ""] = word.split("=");
    const value = key === "location" ? parseLocation(text, names) : parseInteger(text);
    if (key === "dualsrc") overrides.dualSourceIndex = 1;
    else if (key === "location" && value !== null) overrides.location = value;
    else if (key === "slots" && value !== null) overrides.numSlots = value;
    else remainder.push(word);
  }
  return remainder.length === 0 ? "" : `io ${remainder.join(" ")}`;
}

/** Returns the mask of the known flag names, and the unknown names. */
function parseFlags(text: string, names: Readonly<Record<string, number>>): [number, string] {
  const words = text.split(/[|\s]/).filter((word) => word !== "" && word.toLowerCase() !== "none");
  const unknown = words.filter((word) => !Object.hasOwn(names, word));
  return [words.reduce((flags, word) => flags | (Object.hasOwn(names, word) ? names[word] : 0), 0), unknown.join("|")];
}

/** Returns null if `text` is not a valid value of the const index `name`. */
function parseValue(name: AttributeName, text: string): unknown {
  const matchText = (pattern: RegExp): string | null => (pattern.test(text) ? text : null);
  switch (name) {
    case "writeMask":
      return parseComponents(text)?.reduce((mask, component) => mask | (1 << component), 0) ?? null;
    case "memoryModes":
      // No variable has an unknown mode, so dropping such modes has no effect.
      return text.split("|").flatMap((word) => variableModes.filter((mode) => mode === word));
    case "interpMode":
      return parseInterpolation(text) ?? null;
    case "valueType":
      return matchText(VALUE_TYPE);
    case "executionScope":
    case "memoryScope":
      return matchText(SCOPE);
    case "atomicOp":
      return matchText(ATOMIC_OP);
    case "imageDim":
      return samplerDims.find((dim) => dim === text.replace("-MSAA", "MS").replace("2DMS", "MS")) ?? null;
    case "reductionOp":
      return findOp(text)?.name ?? null;
    case "format":
      return matchText(/^\w+$/);
    default:
      return typeof NO_ATTRIBUTES[name] === "boolean" ? text === "true" : parseInteger(text);
  }
}

/** The components that a swizzle or a write mask names. */
export function parseComponents(letters: string): number[] | null {
  const alphabet = /^[xyzw]*$/.test(letters) ? "xyzw" : "abcdefghijklmnop";
  const components = [...letters].map((letter) => alphabet.indexOf(letter));
  return components.includes(-1) || components.length > 16 ? null : components;
}
