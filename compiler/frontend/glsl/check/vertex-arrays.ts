/** Inputs and outputs with an element for each vertex, whose size comes from the stage's layout. */
import type { Position } from "../syntax/source-map.ts";
import type { VariableSymbol } from "./tree.ts";
import type { Unit } from "./unit.ts";

export const MAX_PATCH_VERTICES = 32;

/** The vertex count of each geometry shader input primitive. */
export const PRIMITIVE_VERTEX_COUNTS: Readonly<Record<string, number>> = {
  points: 1,
  lines: 2,
  lines_adjacency: 4,
  triangles: 3,
  triangles_adjacency: 6,
};

export function markPerVertex(unit: Unit, symbol: VariableSymbol): void {
  if (symbol.type.kind !== "array") {
    unit.fail(symbol.pos, `'${symbol.variable.name}' must be an array, with an element for each vertex`);
  }
  symbol.perVertex = true;
  sizePerVertex(unit, symbol, symbol.pos);
}

/** Sets or checks the length of a per-vertex array, once the stage layout has defined the vertex count. */
export function sizePerVertex(unit: Unit, symbol: VariableSymbol, pos: Position): void {
  const { info, stage } = unit;
  const inputCount = stage === "geometry" ? PRIMITIVE_VERTEX_COUNTS[info.inputPrimitive ?? ""] : MAX_PATCH_VERTICES;
  const vertexCount = symbol.variable.mode === "shader_in" ? inputCount : info.verticesOut;
  const { length } = symbol.type;
  if (vertexCount === undefined || vertexCount === length) return;
  if (length !== 0)
    unit.fail(pos, `'${symbol.variable.name}' has ${length} elements, but there are ${vertexCount} vertices`);
  unit.setArrayLength(symbol, vertexCount, pos);
}
