import type { Type } from "../../../ir/types.ts";
import { bitFunctions } from "./bits.ts";
import { mathFunctions } from "./math.ts";
import { createImageOverloads, memoryFunctions } from "./memory.ts";
import { type Overload, parseOverloads } from "./overload.ts";
import { stageFunctions } from "./stage.ts";
import { subgroupFunctions } from "./subgroup.ts";
import { createTextureOverloads } from "./texture.ts";

const TABLES = [mathFunctions, bitFunctions, stageFunctions, memoryFunctions, subgroupFunctions];
const OPAQUE_PREFIX = /^(texture|texelFetch|shadow(\dD|Cube)|image(Load|Store|Size|Samples|Atomic)|subpassLoad)/;
const NO_OVERLOADS: readonly Overload[] = [];

const overloadsByName = new Map<string, readonly Overload[]>();
const overloadsByOpaqueType = new Map<Type, Map<string, readonly Overload[]>>();

/**
 * Returns the overloads of `name` in all versions. `firstArgType` selects texture and image forms.
 */
export function getBuiltInOverloads(name: string, firstArgType: Type | undefined): readonly Overload[] {
  if (firstArgType?.kind === "sampler" || firstArgType?.kind === "texture" || firstArgType?.kind === "image")
    return getOpaqueOverloads(name, firstArgType);
  let overloads = overloadsByName.get(name);
  if (overloads === undefined) {
    const table = TABLES.find((candidate) => Object.hasOwn(candidate, name));
    if (table === undefined) return NO_OVERLOADS;
    overloads = parseOverloads(table[name]);
    overloadsByName.set(name, overloads);
  }
  return overloads;
}

export function isBuiltInFunction(name: string): boolean {
  return OPAQUE_PREFIX.test(name) || getBuiltInOverloads(name, undefined).length > 0;
}

function getOpaqueOverloads(name: string, type: Type): readonly Overload[] {
  const cache = overloadsByOpaqueType.getOrInsertComputed(type, () => new Map());
  const overloads =
    cache.get(name) ?? (type.kind === "image" ? createImageOverloads : createTextureOverloads)(name, type);
  if (overloads.length > 0) cache.set(name, overloads);
  return overloads;
}
