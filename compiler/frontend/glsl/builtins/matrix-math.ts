import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";
import { ops } from "../../../ir/ops/index.ts";
import { IDENTITY, SPLAT } from "../../../ir/src.ts";
import { createArray, type Matrix, mapArray } from "../value.ts";

/** Scales each column by the matching component of `vector`, and sums from left to right. */
export function matrixTimesVector(b: Builder, matrix: Matrix, vector: Def): Def {
  let sum = scaleByComponent(b, matrix[0], vector, 0);
  for (let column = 1; column < matrix.length; column++) {
    sum = b.fadd(sum, scaleByComponent(b, matrix[column], vector, column));
  }
  return sum;
}

export function vectorTimesMatrix(b: Builder, vector: Def, matrix: Matrix): Def {
  return b.vec(mapArray(matrix, (column) => b.fdot(vector, column)));
}

export function matrixTimesMatrix(b: Builder, left: Matrix, right: Matrix): Matrix {
  return mapArray(right, (column) => matrixTimesVector(b, left, column));
}

export function outerProduct(b: Builder, column: Def, row: Def): Matrix {
  return createArray(row.numComponents, (index) => scaleByComponent(b, column, row, index));
}

export function transpose(b: Builder, matrix: Matrix): Matrix {
  return createArray(matrix[0].numComponents, (component) =>
    b.vecScalars(mapArray(matrix, (def) => ({ def, component }))),
  );
}

export function determinant(b: Builder, matrix: Matrix): Def {
  return new Minors(b, matrix).emitMinor(0, 0);
}

/** Computes the adjugate divided by the determinant. */
export function inverse(b: Builder, matrix: Matrix): Matrix {
  const minors = new Minors(b, matrix);
  const scale = b.frcp(minors.emitMinor(0, 0));
  return createArray(matrix.length, (column) => {
    const cofactors = createArray(matrix.length, (row) => {
      const minor = minors.emitMinor(1 << row, 1 << column);
      return (row + column) % 2 === 0 ? minor : b.fneg(minor);
    });
    return b.fmul(b.vec(cofactors), scale);
  });
}

function scaleByComponent(b: Builder, column: Def, vector: Def, component: number): Def {
  const sources = [
    { def: column, swizzle: IDENTITY },
    { def: vector, swizzle: SPLAT[component] },
  ];
  return b.rawAlu(ops.fmul, sources, column.numComponents, column.bitSize);
}

/** Memoizes the determinants of a square matrix's submatrices. */
class Minors {
  private readonly cache = new Map<number, Def>();
  private readonly b: Builder;
  private readonly matrix: Matrix;

  constructor(b: Builder, matrix: Matrix) {
    this.b = b;
    this.matrix = matrix;
  }

  /** Emits the determinant without the masked columns and rows, by Laplace expansion along the first column. */
  emitMinor(columnMask: number, rowMask: number): Def {
    const { b, matrix } = this;
    return this.cache.getOrInsertComputed(columnMask * 16 + rowMask, () => {
      const [column] = this.listIndices(columnMask);
      const rows = this.listIndices(rowMask);
      const terms = mapArray(rows, (row) => {
        const entry = b.channel(matrix[column], row);
        if (rows.length === 1) return entry;
        return b.fmul(entry, this.emitMinor(columnMask | (1 << column), rowMask | (1 << row)));
      });
      return terms.reduce((sum, term, index) => (index % 2 === 0 ? b.fadd(sum, term) : b.fsub(sum, term)));
    });
  }

  private listIndices(excludedMask: number): number[] {
    return createArray(this.matrix.length, (index) => index).filter((index) => (excludedMask & (1 << index)) === 0);
  }
}
