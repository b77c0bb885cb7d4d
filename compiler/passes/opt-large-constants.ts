/**
 * Moves an indirectly indexed local table of constants into the shader's constant data, so that invocations do not
 * rebuild the table.
 *
 *   t[0] = 0.5; t[1] = 0.25; ...; x = load t[i]    =>    x = load_constant (i * 4) (base=0, range=...)
 *
 * A table is a variable whose stores all write constants at constant indices, in one block and before every load.
 */
import { dominance, dominates } from "../analysis/dominance.ts";
import { CONTROL_FLOW, instrIndex } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { constantIndex, derefPath, derefSource, derefVariable, isIndirect } from "../ir/deref.ts";
import { removeInstr, replaceInstr } from "../ir/edit.ts";
import type { IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { alignUp, computeLayout, getBareType, getComponentBytes, getElementStride, type Layout } from "../ir/layout.ts";
import type { Bits } from "../ir/numbers.ts";
import { constantBits } from "../ir/query.ts";
import type { Shader } from "../ir/shader.ts";
import { getChildType, isScalarOrVector, type Type } from "../ir/types.ts";
import type { Constant, Variable } from "../ir/variable.ts";
import { formatVariableName } from "./complex-use.ts";
import { nirPass } from "./define.ts";
import { emitOffset, emitPathOffset, type OffsetLayout } from "./deref-offset.ts";
import {
  findAccesses,
  findCandidates,
  findDerefs,
  type ModeOptions,
  replaceVariables,
  TEMP_MODES,
} from "./split-vars/temporaries.ts";

export interface LargeConstantOptions extends ModeOptions {
  /** A table of fewer bytes is cheaper as a few selects. */
  readonly threshold: number;
}

const DATA_ALIGNMENT = 16;
const MAX_BYTES = 1 << 20;

export const optLargeConstants = nirPass<LargeConstantOptions>({
  name: "opt_large_constants",
  summary: "Moves a table of constants that is indexed at run time into the shader's constant data",
  options: { ...TEMP_MODES, threshold: 32 },
  requiresLazily: ["instr_index", "dominance"],
  preserves: CONTROL_FLOW,
  run(shader, ctx) {
    const candidates = findCandidates(shader, ctx, (type) => type.kind === "array" || type.kind === "struct");
    if (candidates.length === 0) return false;
    const accesses = new Map<Variable | null, IntrinsicInstr[]>(candidates.map((variable) => [variable, []]));
    for (const deref of findDerefs(shader, accesses))
      accesses.get(derefVariable(deref))?.push(...findAccesses([deref]));

    const tables = candidates.filter(
      (variable) => isTable(variable, accesses.get(variable) ?? [], ctx) && ctx.fire("move", variable),
    );
    const bases = new Map<string, number>();
    for (const table of tables) moveTable(shader, table, accesses.get(table) ?? [], bases);
    if (tables.length > 0) replaceVariables(shader, new Map(tables.map((table) => [table, []])));
    return tables.length > 0;
  },
});

function isTable(variable: Variable, accesses: IntrinsicInstr[], ctx: PassContext<LargeConstantOptions>): boolean {
  const reject = (reason: string): false => ctx.reject(variable, `${formatVariableName(variable)} ${reason}`);
  const loads = accesses.filter((access) => access.op === intrinsics.load_deref);
  const stores = accesses.filter((access) => access.op === intrinsics.store_deref);
  if (loads.length + stores.length < accesses.length) return reject("is copied");
  if (!loads.some((load) => isIndirect(derefSource(load)))) return reject("is never read at a run-time index");
  if (!stores.every(storesConstant)) return reject("is written with a non-constant value or index");
  const { size } = getTableLayout(variable.type);
  if (size < ctx.options.threshold || size > MAX_BYTES) return reject(`has ${size} bytes`);
  if (stores.length === 0) return variable.initializer !== null || reject("is never written");

  const { block } = stores[0];
  if (stores.some((store) => store.block !== block)) return reject("is written in more than one block");
  if (loads.some((load) => load.block.impl !== block.impl)) return reject("is read in another function");
  dominance.of(block.impl);
  instrIndex.of(block.impl);
  const lastStore = stores.sort((a, b) => a.index - b.index)[stores.length - 1];
  const isAfterStores = (load: IntrinsicInstr): boolean => load.index > lastStore.index && dominates(block, load.block);
  return loads.every(isAfterStores) || reject("may be read before it is complete");
}

function storesConstant(store: IntrinsicInstr): boolean {
  const value = store.srcs[1].def;
  for (let component = 0; component < value.numComponents; component++) {
    if ((store.attrs.writeMask >> component) & 1 && constantBits(value, component) === null) return false;
  }
  return !isIndirect(derefSource(store));
}

function getTableLayout(type: Type): Layout {
  return computeLayout(getBareType(type), "std430");
}

/** `bases` maps table contents to offsets, so that identical tables, which inlining creates, are stored once. */
function moveTable(shader: Shader, variable: Variable, accesses: IntrinsicInstr[], bases: Map<string, number>): void {
  const { type, size } = getTableLayout(variable.type);
  const bytes = new DataView(new ArrayBuffer(size));
  if (variable.initializer !== null) writeConstant(bytes, 0, type, variable.initializer);
  const stores = accesses.filter((access) => access.op === intrinsics.store_deref).sort((a, b) => a.index - b.index);
  for (const store of stores) {
    applyStore(bytes, store);
    removeInstr(store);
  }

  const table = new Uint8Array(bytes.buffer);
  const base = bases.getOrInsertComputed(table.join(), () => appendConstantData(shader, table));
  for (const load of accesses.filter((access) => !access.removed)) {
    const b = new Builder(load.block.impl).at(load);
    const offset = emitOffset(b, emitPathOffset(b, derefPath(derefSource(load)), 1, tableOffsets));
    const bits = load.bitSize === 1 ? 32 : load.bitSize;
    const componentCount = load.numComponents;
    const value = b.loadConstant(offset, { base, range: size, alignMul: bits / 8, components: componentCount, bits });
    replaceInstr(load, load.bitSize === 1 ? b.ine(value, b.immInt(0)) : value);
  }
}

const tableOffsets: OffsetLayout = (step, parent) => {
  const { type } = getTableLayout(parent);
  return step.op === "struct" ? type.fields[step.field].offset : getElementStride(type);
};

function applyStore(bytes: DataView, store: IntrinsicInstr): void {
  const deref = derefSource(store);
  const path = derefPath(deref);
  if (path.some((step, depth) => step.op === "array" && (constantIndex(step) ?? 0) >= path[depth - 1].type.length))
    return;
  const offset = emitPathOffset(new Builder(store.block.impl), path, 1, tableOffsets).constant;
  for (let component = 0; component < deref.type.components; component++) {
    const bits = (store.attrs.writeMask >> component) & 1 ? constantBits(store.srcs[1].def, component) : null;
    if (bits !== null) writeBits(bytes, offset, deref.type, component, bits);
  }
}

function writeConstant(bytes: DataView, offset: number, type: Type, { values, elements }: Constant): void {
  if (isScalarOrVector(type))
    for (const [component, bits] of values.entries()) writeBits(bytes, offset, type, component, bits);
  for (const [index, element] of elements.entries()) {
    const start = type.kind === "struct" ? type.fields[index].offset : index * getElementStride(type);
    writeConstant(bytes, offset + start, getChildType(type, index), element);
  }
}

function writeBits(bytes: DataView, offset: number, type: Type, component: number, bits: Bits): void {
  const size = getComponentBytes(type);
  for (let byte = 0; byte < size; byte++) {
    bytes.setUint8(offset + component * size + byte, Number((BigInt(bits) >> BigInt(8 * byte)) & 0xffn));
  }
}

/** Appends a table to a shader's constant data, and returns its byte offset. */
function appendConstantData(shader: Shader, table: Uint8Array): number {
  const base = alignUp(shader.constantData.length, DATA_ALIGNMENT);
  const data = new Uint8Array(base + table.length);
  data.set(shader.constantData);
  data.set(table, base);
  shader.constantData = data;
  return base;
}
