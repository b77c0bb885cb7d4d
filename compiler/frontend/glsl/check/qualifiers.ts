import { Access, type InterpMode, type Variable } from "../../../ir/variable.ts";
import { parseAvailability, since } from "../language.ts";
import type * as ast from "../syntax/ast.ts";
import type { Position } from "../syntax/source-map.ts";
import { checkConstantInteger } from "./expressions.ts";
import type { Unit } from "./unit.ts";

export type Storage = "" | "in" | "out" | "inout" | "uniform" | "buffer" | "shared" | "attribute" | "varying";

/** One item of a `layout(...)`. */
export interface LayoutValue {
  readonly pos: Position;
  readonly value: number | undefined;
}

const NO_LAYOUT: ReadonlyMap<string, LayoutValue> = new Map();

export class Qualifiers {
  storage: Storage = "";
  isConst = false;
  interpolation: InterpMode = "none";
  auxiliary: "" | "centroid" | "sample" | "patch" = "";
  invariant = false;
  precise = false;
  precision: Variable["precision"] = "";
  /** `Access` bits. */
  access = 0;
  /** Layout qualifiers in source order. A repeated name keeps only its last occurrence. */
  layout = NO_LAYOUT;
  readonly nodes: readonly ast.Qualifier[];

  constructor(nodes: readonly ast.Qualifier[]) {
    this.nodes = nodes;
  }

  getValue(name: string): number | undefined {
    return this.layout.get(name)?.value;
  }
}

/** The qualifier groups, in the order that versions before 4.20 require. */
const GROUPS = {
  precise: ["precise"],
  invariant: ["invariant"],
  interpolation: ["flat", "smooth", "noperspective"],
  layout: ["layout"],
  auxiliary: ["centroid", "sample", "patch"],
  const: ["const"],
  storage: ["in", "out", "inout", "uniform", "buffer", "shared", "attribute", "varying"],
  precision: ["lowp", "mediump", "highp"],
  memory: ["coherent", "volatile", "restrict", "readonly", "writeonly"],
};

export type QualifierGroup = keyof typeof GROUPS;

const GROUP_ORDER = Object.keys(GROUPS) as QualifierGroup[];
const WORD_GROUPS = new Map(GROUP_ORDER.flatMap((group) => GROUPS[group].map((word) => [word, group] as const)));
const ANY_ORDER = parseAvailability(`${since.pack420} 310es`);
const CONSTANT_LAYOUT_VALUES = parseAvailability("440 ARB_enhanced_layouts");
const NO_QUALIFIERS = new Qualifiers([]);

/** Collects a declaration's qualifiers. Rejects duplicates and, before 4.20, an invalid order. */
export function checkQualifiers(unit: Unit, nodes: readonly ast.Qualifier[]): Qualifiers {
  if (nodes.length === 0) return NO_QUALIFIERS;
  const qualifiers = new Qualifiers(nodes);
  let seenGroups = 0;
  for (let i = 0; i < nodes.length; i++) {
    const { word, pos, layout } = nodes[i];
    const group = getGroup(word.text);
    // GL_EXT_gpu_shader4 spells a fragment output `varying out`.
    if (word.text === "out" && qualifiers.storage === "varying" && unit.language.extensions.has("GL_EXT_gpu_shader4")) {
      qualifiers.storage = "out";
      continue;
    }
    const bit = 1 << GROUP_ORDER.indexOf(group);
    if (group !== "memory" && group !== "layout") {
      if (seenGroups & bit) unit.fail(pos, `'${word.text}' is a second ${group} qualifier`);
      if (seenGroups > bit) unit.require(ANY_ORDER, pos, `'${word.text}' in this position`);
      seenGroups |= bit;
    }
    if (layout === undefined) addQualifier(qualifiers, group, word.text);
    else addLayout(unit, qualifiers, layout, pos);
  }
  unit.hasExactValues ||= qualifiers.precise || qualifiers.invariant;
  return qualifiers;
}

/** Fails at the first qualifier outside `groups`. `subject` completes the message "cannot qualify ...". */
export function checkGroups(
  unit: Unit,
  { nodes }: Qualifiers,
  groups: readonly QualifierGroup[],
  subject: string,
): void {
  for (let i = 0; i < nodes.length; i++) {
    const { word, pos } = nodes[i];
    if (!groups.includes(getGroup(word.text))) unit.fail(pos, `'${word.text}' cannot qualify ${subject}`);
  }
}

/** Fails at the first layout qualifier not in `allowed`. A qualifier that takes a value is listed as `name=`. */
export function checkLayouts(unit: Unit, { layout }: Qualifiers, allowed: readonly string[], subject: string): void {
  for (const [name, { pos, value }] of layout) {
    if (allowed.includes(value === undefined ? name : `${name}=`)) continue;
    if (allowed.includes(`${name}=`)) unit.fail(pos, `layout qualifier '${name}' needs a value`);
    if (allowed.includes(name)) unit.fail(pos, `layout qualifier '${name}' takes no value`);
    unit.fail(pos, `layout qualifier '${name}' cannot qualify ${subject}`);
  }
}

function getGroup(word: string): QualifierGroup {
  return WORD_GROUPS.get(word) ?? "storage";
}

function addQualifier(qualifiers: Qualifiers, group: QualifierGroup, word: string): void {
  if (group === "storage") qualifiers.storage = word as Storage;
  else if (group === "const") qualifiers.isConst = true;
  else if (group === "precision") qualifiers.precision = word as Qualifiers["precision"];
  else if (group === "interpolation") qualifiers.interpolation = word as InterpMode;
  else if (group === "auxiliary") qualifiers.auxiliary = word as Qualifiers["auxiliary"];
  else if (group === "memory") qualifiers.access |= Access[word as keyof typeof Access];
  else if (group === "invariant") qualifiers.invariant = true;
  else qualifiers.precise = true;
}

function addLayout(unit: Unit, qualifiers: Qualifiers, items: ast.LayoutItem[], pos: Position): void {
  if (qualifiers.layout !== NO_LAYOUT) unit.require(ANY_ORDER, pos, "a second layout()");
  const layout = new Map(qualifiers.layout);
  for (const item of items) {
    const name = unit.language.es ? item.name : item.name.toLowerCase();
    if (item.value !== undefined && item.value.kind !== "literal") {
      unit.require(CONSTANT_LAYOUT_VALUES, item.pos, "an expression in a layout qualifier");
    }
    const value = item.value && checkConstantInteger(unit, item.value, `layout qualifier '${name}'`);
    if (value !== undefined && value < 0) unit.fail(item.pos, `layout qualifier '${name}' cannot be negative`);
    layout.delete(name);
    layout.set(name, { pos: item.pos, value });
  }
  qualifiers.layout = layout;
}
