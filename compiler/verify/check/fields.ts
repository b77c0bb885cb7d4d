/** The named leaves of a shader's inputs, outputs and buffers, which a trial fills and a check compares. */
import type { Memory } from "../../device/memory.ts";
import { getSlotRef, isFetchOnly } from "../../execute/addresses.ts";
import { forEachLeaf, getComponentOffsets, storeBits, type ValueRef } from "../../execute/values.ts";
import { FragResult, getLocationNames } from "../../ir/locations.ts";
import { encode } from "../../ir/numbers.ts";
import type { Shader } from "../../ir/shader.ts";
import { baseTypes, isOpaque, type NumberKind } from "../../ir/types.ts";
import { gatherSlotUsage } from "../slot-usage.ts";
import type { Trial } from "./trial.ts";

/** A scalar, a vector or a matrix. */
export interface Field {
  readonly name: string;
  readonly kind: NumberKind;
  readonly bitSize: number;
  /** The byte offset of each component. */
  readonly offsets: readonly number[];
  /** Set for a matrix. */
  readonly rows?: number;
}

/** Lists the fields of `refs`. An unsized array extends to byte `end`. */
export function getFields(refs: readonly ValueRef[], end = 0): Field[] {
  const fields: Field[] = [];
  const addField = ({ name, type, offset }: ValueRef): void => {
    if (isOpaque(type)) return;
    const rows = type.kind === "matrix" ? type.components : 0;
    const { kind } = baseTypes[type.base];
    fields.push({ name, kind, bitSize: type.bitSize, offsets: getComponentOffsets(type, offset), rows });
  };
  for (const ref of refs) forEachLeaf(ref, addField, end);
  return fields;
}

/** A stage's inputs or outputs. Slots that lowered code uses without a variable count as four floats. */
export function getSlotFields(shader: Shader, mode: "shader_in" | "shader_out"): Field[] {
  const variables = shader.variables.filter(
    (variable) => variable.mode === mode && variable.location >= 0 && !isFetchOnly(shader, variable),
  );
  const fields = getFields(variables.map((variable) => getSlotRef(shader.stage, variable)));
  if (shader.stage === "fragment" && mode === "shader_out") narrowSampleMask(fields);
  if (shader.stage.startsWith("tess")) return fields;
  const declared = new Set(fields.flatMap(({ offsets }) => offsets.map((offset) => offset >> 4)));
  const usage = gatherSlotUsage(shader);
  for (const slot of mode === "shader_in" ? usage.inputs.keys() : usage.outputs) {
    if (declared.has(slot)) continue;
    const name = getLocationNames(shader.stage, mode)[slot] ?? `slot ${slot}`;
    fields.push({ name, kind: "float", bitSize: 32, offsets: [0, 4, 8, 12].map((byte) => slot * 16 + byte) });
  }
  return fields;
}

/** A pixel has at most 16 samples, so the sample mask's upper bits are ignored. */
function narrowSampleMask(fields: Field[]): void {
  const index = fields.findIndex(({ offsets }) => offsets[0] >> 4 === FragResult.SAMPLE_MASK);
  if (index >= 0) fields[index] = { ...fields[index], kind: "uint", bitSize: 16 };
}

/** The fields that share a component with another, as vertex attributes may. */
export function findAliasedFields(fields: readonly Field[]): Field[] {
  const offsets = fields.flatMap((field) => field.offsets).sort((a, b) => a - b);
  const shared = new Set(offsets.filter((offset, i) => offset === offsets[i + 1]));
  return fields.filter((field) => field.offsets.some((offset) => shared.has(offset)));
}

/** Writes a trial's values of `fields` at byte offset `base`. `suffix` distinguishes the values of each vertex. */
export function fillFields(memory: Memory, fields: readonly Field[], trial: Trial, suffix = "", base = 0): void {
  for (const { name, kind, bitSize, offsets, rows } of fields) {
    const values = trial.getValues(name + suffix, kind, offsets.length, rows);
    for (let c = 0; c < offsets.length; c++) {
      const offset = offsets[c] + base;
      if (bitSize === 32) (kind === "float" ? memory.f32 : memory.i32)[offset >> 2] = values[c];
      else storeBits(memory, offset, bitSize, encode(kind, values[c], bitSize));
    }
  }
}
