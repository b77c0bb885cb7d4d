/** The `[vertex data]` section: a header of `name/type/count` columns, then one row per vertex. */
import { floatToBits, Memory } from "../../device/memory.ts";
import { Arguments, splitWords, TestFailure, TestSkip } from "./command.ts";

export interface VertexColumn {
  name: string;
  /** The array element and the matrix column of the attribute that this data is for. */
  element: number;
  column: number;
  /** Four words per vertex, padded with (0, 0, 0, 1). */
  values: Memory;
}

export interface VertexData {
  columns: VertexColumn[];
  count: number;
}

const HEADER = /^(\w+)(?:\[(\d+)\])?\/(\w+)\/(\w+)(?:\/(\d+))?$/;

export function parseVertexData(text: string): VertexData {
  const lines = text.split("\n").map(splitWords);
  const [header = [], ...rows] = lines.filter((words) => words.length > 0);
  const readers = rows.map((words) => new Arguments(words));
  const columns = header.map((word): VertexColumn => {
    const match = HEADER.exec(word);
    if (match === null) throw new TestFailure(`"${word}" is not a column such as position/float/3`);
    const [, name, element = "0", storageType, shape, column = "0"] = match;
    if (!/^(float|u?int|u?short|u?byte)$/.test(storageType)) throw new TestSkip(`vertex data of type ${storageType}`);
    const componentCount = Number(/\d$/.exec(shape)?.[0] ?? 1);
    const isFloat = /^\d/.test(shape) ? storageType === "float" : /^(float|vec|mat)/.test(shape);

    const values = Memory.allocateWords(rows.length * 4);
    for (const [row, reader] of readers.entries()) {
      values.u32[row * 4 + 3] = isFloat ? floatToBits(1) : 1;
      for (let c = 0; c < Math.min(componentCount, 4); c++) {
        const toFloat = isFloat && storageType !== "float";
        values.u32[row * 4 + c] = toFloat ? floatToBits(reader.readInt()) : reader.readBits(isFloat ? "float" : "int");
      }
    }
    return { name, element: Number(element), column: Number(column), values };
  });
  return { columns, count: rows.length };
}

/** The corners of a rectangle, in the order of a triangle strip. */
export function createRectCorners([x, y, width, height]: number[]): Memory {
  const values = Memory.allocateWords(16);
  for (let corner = 0; corner < 4; corner++) {
    values.f32.set([x + (corner & 1) * width, y + (corner >> 1) * height, 0, 1], corner * 4);
  }
  return values;
}
