/** ALU instructions, evaluated from their entries in the op table. */
import { evaluateAlu, getLaneKernel } from "../ir/evaluate.ts";
import type { AluInstr } from "../ir/instr.ts";
import { encodeInt } from "../ir/numbers.ts";
import { type AluOp, type OperandType, ops } from "../ir/ops/index.ts";
import type { Combine } from "../ir/ops/row.ts";
import { countAluSrcComponents, getAluBitSize } from "../ir/query.ts";
import { prepareErrorBounds } from "./alu-error-bounds.ts";
import type { ExecState, Row, Rows, Step } from "./state.ts";

/** Appends the steps of an ALU instruction. Moves and vectors need none. */
export function prepareAlu(state: ExecState, alu: AluInstr, steps: Step[]): void {
  const { op } = alu;
  const sources = getSwizzledRows(state, alu);
  if (op === ops.mov || op.isVec) {
    state.alias(alu, op.isVec ? sources.map((rows) => rows[0]) : sources[0]);
    return;
  }
  const bitSize = getAluBitSize(alu);
  const results = state.getRows(alu);
  if (op.combine !== null) steps.push(prepareHorizontal(state, alu, bitSize, sources));
  else {
    const loop = getLaneLoop(op, bitSize);
    const [a, b = a, c = a, d = a] = sources;
    for (let i = 0; i < results.length; i++) steps.push(loop(state, results[i], a[i], b[i], c[i], d[i]));
  }
  if (state.tracker !== null) steps.push(...prepareErrorBounds(state, alu, sources));
}

/** For each source of `alu`, the register row of each swizzled component. */
export function getSwizzledRows(state: ExecState, alu: AluInstr): Row[][] {
  return alu.srcs.map((src, index) => {
    const rows = state.getRows(src.def);
    const swizzled = [rows[src.swizzle[0]]];
    for (let c = 1, count = countAluSrcComponents(alu, index); c < count; c++) swizzled.push(rows[src.swizzle[c]]);
    return swizzled;
  });
}

function prepareHorizontal(state: ExecState, alu: AluInstr, bitSize: number, sources: Row[][]): Step {
  const results = state.getRows(alu);
  const { op, bitSize: resultSize } = alu;
  const isFloat32 = ({ kind, bitSize: size }: OperandType): boolean => kind === "float" && (size || bitSize) === 32;
  if (op.combine !== null && isFloat32(op.output) && op.inputs.every(isFloat32)) {
    return prepareFloatHorizontal(state, op.combine, results, sources);
  }
  const sizes = alu.srcs.map((src) => src.def.bitSize);
  return (lanes) => {
    for (const lane of lanes) {
      const values = sources.map((rows, index) => rows.map((row) => state.read(row, lane, sizes[index])));
      const bits = evaluateAlu(op, bitSize, values);
      for (let c = 0; c < results.length; c++) state.write(results[c], lane, resultSize, bits[c]);
    }
  };
}

/** Fast path for dot products, which are frequent: skips the conversion to and from raw bits. */
function prepareFloatHorizontal(state: ExecState, combine: Combine, results: Rows, sources: Row[][]): Step {
  const values = sources.map((rows) => rows.map(() => Number.NaN));
  return (lanes) => {
    const { f32 } = state;
    for (let i = 0; i < lanes.length; i++) {
      const lane = lanes[i];
      for (let s = 0; s < sources.length; s++) {
        for (let c = 0; c < sources[s].length; c++) values[s][c] = f32[sources[s][c] + lane];
      }
      const combined = combine(32, ...values);
      for (let c = 0; c < results.length; c++) f32[results[c] + lane] = combined[c] as number;
    }
  };
}

type LaneLoop = (state: ExecState, result: Row, a: Row, b: Row, c: Row, d: Row) => Step;

const loops: LaneLoop[][] = [];

function getLaneLoop(op: AluOp, bitSize: number): LaneLoop {
  loops[op.index] ??= [];
  loops[op.index][bitSize] ??= fitsInWords(op, bitSize) ? createWordLoop(op, bitSize) : createGenericLoop(op, bitSize);
  return loops[op.index][bitSize];
}

function fitsInWords({ output, inputs }: AluOp, bitSize: number): boolean {
  return [output, ...inputs].every((type) => [1, 32].includes(type.bitSize || bitSize));
}

function createGenericLoop(op: AluOp, bitSize: number): LaneLoop {
  const kernel = getLaneKernel(op, bitSize);
  const [sizeA, sizeB, sizeC, sizeD] = op.inputs.map((type) => type.bitSize || bitSize);
  const resultSize = op.output.bitSize || bitSize;
  return (state, result, a, b, c, d) => (lanes) => {
    for (const lane of lanes) {
      const x = state.read(a, lane, sizeA);
      const y = state.read(b, lane, sizeB);
      state.write(result, lane, resultSize, kernel(x, y, state.read(c, lane, sizeC), state.read(d, lane, sizeD)));
    }
  };
}

/**
 * Generates the lane loop of an op on booleans and 32-bit values. Each op gets its own copy of the code, because V8
 * inlines `compute` only at a monomorphic call site.
 */
function createWordLoop(op: AluOp, bitSize: number): LaneLoop {
  const operands = op.inputs.map((type, index) => formatRead(type, bitSize, `${"abcd"[index]} + lane`));
  const value = `compute(${bitSize}, ${operands.join(", ")})`;
  const code = `
    return (state, result, a, b, c, d) => (lanes) => {
      const { u32, i32, f32, flushDenormals } = state;
      for (let i = 0; i < lanes.length; i++) {
        const lane = lanes[i];
        ${formatWrite(op.output, bitSize, value)};
        ${op.output.kind === "float" ? FLUSH_STATEMENT : ""}
      }
    };`;
  return new Function("compute", "toWord", code)(op.compute, toWord);
}

const FLUSH_STATEMENT = "if (flushDenormals && (i32[result + lane] & 0x7f800000) === 0) i32[result + lane] &= 1 << 31;";

function formatRead({ kind, bitSize }: OperandType, opBitSize: number, index: string): string {
  if (kind === "float") return `f32[${index}]`;
  if (kind === "bool") return `(i32[${index}] === 0 ? 0 : 1)`;
  if (kind === "uint") return `u32[${index}]`;
  return (bitSize || opBitSize) === 1 ? `(0 - i32[${index}])` : `i32[${index}]`;
}

function formatWrite({ kind, bitSize }: OperandType, opBitSize: number, value: string): string {
  if (kind === "float") return `f32[result + lane] = ${value}`;
  const mask = (bitSize || opBitSize) === 1 ? 1 : -1;
  return `i32[result + lane] = ${kind === "bool" ? `${value} ? ${mask} : 0` : `toWord(${value}) & ${mask}`}`;
}

function toWord(value: number | bigint | boolean): number {
  if (typeof value === "number") return value;
  return typeof value === "boolean" ? Number(value) : Number(encodeInt(value, 32));
}
