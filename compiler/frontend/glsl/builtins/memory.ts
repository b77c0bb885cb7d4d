/** Atomics, images and barriers. */
import type { AtomicOp, Scope } from "../../../ir/attributes.ts";
import { countCoordComponents, countSizeComponents, MemorySemantics } from "../../../ir/attributes.ts";
import type { Builder } from "../../../ir/builder.ts";
import type { IntrinsicOptions } from "../../../ir/builder-core.ts";
import { derefVariable } from "../../../ir/deref.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { type BaseType, getVectorType, type Type, types } from "../../../ir/types.ts";
import type { VariableMode } from "../../../ir/variable.ts";
import { since } from "../language.ts";
import type { Expander } from "../value.ts";
import { input, type Overload, overload, type Row, runTime, type Table, type Traits } from "./overload.ts";

const BUFFER_ATOMICS = runTime(`${since.storageBuffers} ARB_compute_shader`);
const COUNTERS = runTime(since.atomicCounters);
const IMAGES = runTime(since.images);
const IMAGE_ATOMICS = runTime("420 320es ARB_shader_image_load_store OES_shader_image_atomic");
const MEMORY_BARRIER = runTime(`${since.images} ARB_shader_storage_buffer_object ARB_compute_shader`);
const COMPUTE = runTime(since.compute);
const COMPUTE_ONLY = runTime(since.compute, ["compute"]);

/** The op of each atomic function, for int and for uint. */
const ATOMICS: Record<string, readonly [AtomicOp, AtomicOp]> = {
  Add: ["iadd", "iadd"],
  Min: ["imin", "umin"],
  Max: ["imax", "umax"],
  And: ["iand", "iand"],
  Or: ["ior", "ior"],
  Xor: ["ixor", "ixor"],
  Exchange: ["xchg", "xchg"],
  CompSwap: ["cmpxchg", "cmpxchg"],
};

function createAtomic(atomicOp: AtomicOp): (b: Builder, memory: Def, data: Def, replacement?: Def) => Def {
  return (b, memory, data, replacement) => {
    if (replacement === undefined) return b.derefAtomic(memory, data, { atomicOp });
    return b.derefAtomicSwap(memory, data, replacement, { atomicOp });
  };
}

function createAtomicTable(): Table {
  const table: Record<string, Row[]> = {};
  const add = createAtomic("iadd");
  const counterOperations: [string, Expander][] = [
    ["Subtract", (b, counter: Def, x: Def) => add(b, counter, b.ineg(x))],
  ];
  for (const [name, [signed, unsigned]] of Object.entries(ATOMICS)) {
    const signature = name === "CompSwap" ? "T (memory T, T, T)" : "T (memory T, T)";
    table[`atomic${name}`] = [
      [signature.replaceAll("T", "int"), createAtomic(signed), BUFFER_ATOMICS],
      [signature.replaceAll("T", "uint"), createAtomic(unsigned), BUFFER_ATOMICS],
    ];
    counterOperations.push([name, createAtomic(unsigned)]);
  }
  for (const [name, expander] of counterOperations) {
    const signature = name === "CompSwap" ? "uint (atomic_uint, uint, uint)" : "uint (atomic_uint, uint)";
    table[`atomicCounter${name}`] = [[signature, expander, runTime("460")]];
    table[`atomicCounter${name}ARB`] = [[signature, expander, runTime("ARB_shader_atomic_counter_ops")]];
  }
  const counterRows = (increment: number, resultOffset: number): Row[] => [
    [
      "uint (atomic_uint)",
      (b, counter: Def) => b.iaddImm(add(b, counter, b.immInt(increment)), resultOffset),
      COUNTERS,
    ],
  ];
  table.atomicCounter = counterRows(0, 0);
  table.atomicCounterIncrement = counterRows(1, 0);
  table.atomicCounterDecrement = counterRows(-1, -1);
  return table;
}

type MemoryModes = readonly VariableMode[];
export const ALL_MEMORY: MemoryModes = ["ssbo", "shared", "image", "global"];

export function barrier(executionScope: Scope, memoryScope: Scope, modes: MemoryModes, traits: Traits): Row {
  const memorySemantics = MemorySemantics.acquire | MemorySemantics.release;
  return ["void ()", (b) => b.barrier({ executionScope, memoryScope, memorySemantics, memoryModes: modes }), traits];
}

export const memoryFunctions: Table = {
  ...createAtomicTable(),
  barrier: [
    barrier("WORKGROUP", "WORKGROUP", ["shared"], COMPUTE_ONLY),
    barrier("WORKGROUP", "WORKGROUP", ["shader_out"], runTime(since.tessellation, ["tess_ctrl"])),
  ],
  memoryBarrier: [barrier("NONE", "DEVICE", ALL_MEMORY, MEMORY_BARRIER)],
  memoryBarrierAtomicCounter: [barrier("NONE", "DEVICE", ["ssbo"], COMPUTE)],
  memoryBarrierBuffer: [barrier("NONE", "DEVICE", ["ssbo", "global"], COMPUTE)],
  memoryBarrierImage: [barrier("NONE", "DEVICE", ["image"], COMPUTE)],
  memoryBarrierShared: [barrier("NONE", "DEVICE", ["shared"], COMPUTE_ONLY)],
  groupMemoryBarrier: [barrier("NONE", "WORKGROUP", ALL_MEMORY, COMPUTE_ONLY)],
};

export function createImageOverloads(name: string, image: Type): Overload[] {
  const isMultisampled = image.dim === "MS";
  const coordSize = image.dim === "Cube" ? 3 : countCoordComponents(image.dim) + Number(image.isArrayed);
  const addressParams = [input(getVectorType("int", coordSize)), ...(isMultisampled ? [input(types.int)] : [])];
  const texel = getVectorType(image.base, 4);

  /** Creates an expander that passes `emit` the image, coordinate and sample sources, followed by the data. */
  const createAccess =
    (emit: (b: Builder, sources: [DerefInstr, Def, Def], data: Def[]) => Def): Expander =>
    (b, deref: DerefInstr, coordinate: Def, ...rest: Def[]) => {
      const sample = isMultisampled ? rest[0] : b.undef();
      return emit(b, [deref, b.padVector(coordinate, 4), sample], rest.slice(Number(isMultisampled)));
    };

  if (name === "imageLoad") {
    const load = createAccess((b, sources) =>
      b.imageDerefLoad(...sources, b.immInt(0), { ...getTexelOptions(sources[0]), components: 4 }),
    );
    return [overload(texel, [input(image, "readable"), ...addressParams], load, IMAGES)];
  }
  if (name === "imageStore") {
    const store = createAccess((b, sources, [value]) =>
      b.imageDerefStore(...sources, value, b.immInt(0), getTexelOptions(sources[0])),
    );
    return [overload(types.void, [input(image, "writable"), ...addressParams, input(texel)], store, IMAGES)];
  }
  if (name === "imageSize") {
    const components = countSizeComponents(image.dim, image.isArrayed);
    const querySize: Expander = (b, deref: DerefInstr) =>
      b.imageDerefSize(deref, b.immInt(0), { ...getImageOptions(deref), components });
    return [
      overload(getVectorType("int", components), [input(image)], querySize, runTime("430 310es ARB_shader_image_size")),
    ];
  }
  if (name === "imageSamples" && isMultisampled) {
    const querySamples: Expander = (b, deref: DerefInstr) => b.imageDerefSamples(deref, getImageOptions(deref));
    return [overload(types.int, [input(image)], querySamples, runTime("450 ARB_shader_texture_image_samples"))];
  }

  if (!name.startsWith("imageAtomic")) return [];
  const atomicOp = ATOMICS[name.slice("imageAtomic".length)]?.[Number(image.base === "uint")];
  if (atomicOp === undefined || (image.base === "float" && atomicOp !== "xchg")) return [];
  const scalar = getVectorType(image.base, 1);
  const atomic = createAccess((b, sources, [data, replacement]) => {
    const options = { ...getImageOptions(sources[0]), atomicOp };
    if (replacement) return b.imageDerefAtomicSwap(...sources, data, replacement, options);
    return b.imageDerefAtomic(...sources, data, options);
  });
  const data = atomicOp === "cmpxchg" ? [input(scalar), input(scalar)] : [input(scalar)];
  return [overload(scalar, [input(image, "writable"), ...addressParams, ...data], atomic, IMAGE_ATOMICS)];
}

function getImageOptions(image: DerefInstr): IntrinsicOptions {
  const { format = "none", access = 0 } = derefVariable(image) ?? {};
  return { imageDim: image.type.dim, imageArray: image.type.isArrayed, format, access };
}

function getTexelOptions(image: DerefInstr): IntrinsicOptions {
  return {
    ...getImageOptions(image),
    valueType: `${image.type.base as Extract<BaseType, "float" | "int" | "uint">}32`,
  };
}
