import type { Block, Loop } from "../ir/control-flow.ts";
import { phiSource } from "../ir/edit.ts";
import { getLaneKernel } from "../ir/evaluate.ts";
import type { AluInstr, Def, PhiInstr } from "../ir/instr.ts";
import type { Bits } from "../ir/numbers.ts";
import { type AluOp, ops } from "../ir/ops/index.ts";
import { chaseScalar, getAluBitSize } from "../ir/query.ts";

/** Deeper expressions are treated as unknown, which bounds the recursion. */
const MAX_DEPTH = 24;

/** The value of one scalar in the current iteration, or null if it is unknown. */
export interface Cell {
  value: Bits | null;
}

interface Step extends Cell {
  readonly compute: () => Bits | null;
}

interface LoopCarriedCell extends Cell {
  next: Cell;
}

const UNKNOWN: Cell = { value: null };

/** For `a < b` and `a >= b`: the op that gives `b` an upper bound, and the op that gives `a` a lower bound. */
const CLAMPS = new Map<AluOp, readonly [AluOp, AluOp]>([
  [ops.ilt, [ops.imin, ops.imax]],
  [ops.ige, [ops.imin, ops.imax]],
  [ops.ult, [ops.umin, ops.umax]],
  [ops.uge, [ops.umin, ops.umax]],
]);

/**
 * Interprets the values of a loop that depend only on constants. Counting iterations this way needs no closed form for
 * each kind of induction update, and handles wrapping and rounding exactly.
 */
export class LoopSimulation {
  /** In topological order. */
  private readonly steps: Step[] = [];
  private readonly carriedCells: LoopCarriedCell[] = [];
  private readonly cells = new Map<number, Cell>();
  private readonly pendingBackEdges: { cell: LoopCarriedCell; def: Def; component: number }[] = [];
  private readonly loop: Loop;
  private readonly latch: Block;

  /** `latch` is the only block with a back edge to the header. */
  constructor(loop: Loop, latch: Block) {
    this.loop = loop;
    this.latch = latch;
  }

  /** Returns the cell that tracks the scalar `def`, or null if its value is never known. Call before `run`. */
  trackValue(def: Def): Cell | null {
    const cell = this.getCell(def, 0, 0);
    for (let edge = this.pendingBackEdges.pop(); edge !== undefined; edge = this.pendingBackEdges.pop()) {
      edge.cell.next = this.getCell(edge.def, edge.component, 0);
    }
    return cell === UNKNOWN ? null : cell;
  }

  /** Calls `visit` for each iteration, until it returns false, `limit` is reached, or the state stops changing. */
  run(limit: number, visit: (iteration: number) => boolean): void {
    for (let iteration = 0; iteration < limit; iteration++) {
      for (const step of this.steps) step.value = step.compute();
      if (!visit(iteration)) return;
      const nextValues = this.carriedCells.map((cell) => cell.next.value);
      if (this.carriedCells.every((cell, index) => cell.value === nextValues[index])) return;
      for (const [index, cell] of this.carriedCells.entries()) cell.value = nextValues[index];
    }
  }

  private getCell(start: Def, startComponent: number, depth: number): Cell {
    const { def, component } = chaseScalar(start, startComponent);
    if (def.kind === "const") return { value: def.values[component] };
    const key = def.id * 16 + component;
    let cell = this.cells.get(key);
    if (cell === undefined) {
      if (depth > MAX_DEPTH) cell = UNKNOWN;
      else if (def.kind === "phi") cell = this.createPhiCell(def, component, depth);
      else cell = def.kind === "alu" && def.op.compute !== null ? this.createAluCell(def, component, depth) : UNKNOWN;
      this.cells.set(key, cell);
    }
    return cell;
  }

  private createPhiCell(phi: PhiInstr, component: number, depth: number): Cell {
    if (phi.block !== this.loop.body.first) {
      return phi.srcs.length === 1 ? this.getCell(phi.srcs[0].def, component, depth + 1) : UNKNOWN;
    }
    const entry = phiSource(phi, this.loop.prev);
    const backEdge = phiSource(phi, this.latch);
    if (entry === undefined || backEdge === undefined) return UNKNOWN;
    const initial = chaseScalar(entry.def, component);
    if (initial.def.kind !== "const") return UNKNOWN;

    const cell: LoopCarriedCell = { value: initial.def.values[initial.component], next: UNKNOWN };
    this.carriedCells.push(cell);
    this.pendingBackEdges.push({ cell, def: backEdge.def, component });
    return cell;
  }

  private createAluCell(alu: AluInstr, component: number, depth: number): Cell {
    const sources = alu.srcs.map((src) => this.getCell(src.def, src.swizzle[component], depth + 1));
    const [a, b = a, c = a, d = a] = sources;
    const { op } = alu;
    if (op === ops.bcsel && a !== UNKNOWN)
      return this.addStep(() => (a.value === null ? null : (a.value ? b : c).value));

    const kernel = getLaneKernel(op, getAluBitSize(alu));
    // A boolean iand or ior can short-circuit on one known source.
    const shortCircuitValue = alu.bitSize === 1 && (op === ops.iand || op === ops.ior) ? Number(op === ops.ior) : -1;
    if (shortCircuitValue < 0 ? sources.includes(UNKNOWN) : a === UNKNOWN && b === UNKNOWN) {
      return this.createClampedComparison(alu, component, sources, depth);
    }
    return this.addStep(() => {
      if (a.value === shortCircuitValue || b.value === shortCircuitValue) return shortCircuitValue;
      if (a.value === null || b.value === null || c.value === null || d.value === null) return null;
      return kernel(a.value, b.value, c.value, d.value);
    });
  }

  /** Evaluates a comparison with a clamped unknown value: `i < min(n, 4)` is false for `i >= 4` regardless of `n`. */
  private createClampedComparison(alu: AluInstr, component: number, sources: readonly Cell[], depth: number): Cell {
    const side = sources.indexOf(UNKNOWN);
    const clamps = CLAMPS.get(alu.op);
    if (clamps === undefined || sources[1 - side] === UNKNOWN) return UNKNOWN;
    const { def: clamp, component: lane } = chaseScalar(alu.srcs[side].def, alu.srcs[side].swizzle[component]);
    if (clamp.kind !== "alu" || clamp.op !== clamps[1 - side]) return UNKNOWN;

    const bounds = clamp.srcs.map((src) => this.getCell(src.def, src.swizzle[lane], depth + 1));
    const bound = bounds.find((cell) => cell !== UNKNOWN);
    if (bound === undefined) return UNKNOWN;
    const [a, b] = side === 0 ? [bound, sources[1]] : [sources[0], bound];
    const kernel = getLaneKernel(alu.op, clamp.bitSize);
    const provenResult = Number(alu.op === ops.ige || alu.op === ops.uge);
    return this.addStep(() =>
      a.value !== null && b.value !== null && kernel(a.value, b.value, 0, 0) === provenResult ? provenResult : null,
    );
  }

  private addStep(compute: () => Bits | null): Cell {
    const step: Step = { value: null, compute };
    this.steps.push(step);
    return step;
  }
}
