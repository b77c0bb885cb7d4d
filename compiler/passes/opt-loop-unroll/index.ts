/**
 * Unrolls loops whose trip count is known or bounded, and single-iteration loops from switches and early returns.
 *
 *   loop {                             a(0)
 *     i = phi(0, i + 1)                if !p(0) {
 *     if i >= 2 { break }         =>     a(1)
 *     a(i)                               if !p(1) { }
 *     if p(i) { break }                }
 *   }
 *
 * If an inner loop was unrolled, the outer loop is deferred to the next run: its cost is known only after folding.
 */
import { analyzeLoop, type LoopInfo } from "../../analysis/loops.ts";
import type { PassContext } from "../../driver/pass.ts";
import { enclosingLoop, isInside, type Loop } from "../../ir/control-flow.ts";
import { derefSource, derefVariable } from "../../ir/deref.ts";
import { createEntryUndef, removeInstr, replaceInstr } from "../../ir/edit.ts";
import type { DerefInstr, Instr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import { ops } from "../../ir/ops/index.ts";
import { constantBits } from "../../ir/query.ts";
import type { FunctionImpl } from "../../ir/shader.ts";
import { isOpaque, stripArrays } from "../../ir/types.ts";
import type { VariableMode } from "../../ir/variable.ts";
import { forEachFunction, nirPass } from "../define.ts";
import { MAX_NESTING } from "../opt-loop.ts";
import { unrollFully, unrollPartially } from "./unroller.ts";

export interface UnrollOptions {
  readonly maxIterations: number;
  /** An unrolled loop may have at most `maxIterations * costPerIteration` instructions. */
  readonly costPerIteration: number;
}

type Context = PassContext<UnrollOptions>;

/** The instruction limit for loops that are forced to unroll. */
const MAX_COST = 1 << 16;

/** Arrays that stay in registers only while every index is constant. */
const REGISTER_MODES: readonly VariableMode[] = ["function_temp", "shader_temp", "shader_in", "shader_out"];

export const optLoopUnroll = nirPass<UnrollOptions>({
  name: "opt_loop_unroll",
  summary: "Unrolls loops whose trip count is known or bounded",
  options: { maxIterations: 32, costPerIteration: 26 },
  parts: {
    simple: "Unrolls a loop that always runs the same number of times",
    complex: "Unrolls a loop that other terminators may end sooner, into nested ifs",
    wrapper: "Removes a loop that has no back edge",
    partial: "Peels as many iterations of an unbounded loop as the array that it indexes has elements",
  },
  requiresLazily: ["dominance"],
  run: (shader, ctx) => forEachFunction(shader, (impl) => impl.body.first.next !== null && unrollLoops(impl, ctx)),
});

function unrollLoops(impl: FunctionImpl, ctx: Context): boolean {
  const loops = impl.blocks.flatMap(({ prev }) => (prev?.kind === "loop" ? [prev] : []));
  const deferred = new Set<Loop | null>();
  const infoCache = new Map<Loop, LoopInfo>();
  for (const loop of loops) {
    const outer = enclosingLoop(loop);
    if (deferred.has(loop)) ctx.reject(loop, "an inner loop was just unrolled, so this loop waits for the next run");
    if (deferred.has(loop) || tryUnroll(loop, infoCache, ctx)) deferred.add(outer);
  }
  return deferred.size > 0;
}

function tryUnroll(loop: Loop, infoCache: Map<Loop, LoopInfo>, ctx: Context): boolean {
  if (loop.unroll === "never") return ctx.reject(loop, "the loop is marked as not to be unrolled");
  const info = analyzeLoop(loop, infoCache);
  const tripCount = info.maxTripCount;
  if (info.complexity !== null) return ctx.reject(loop, info.complexity);
  if (tripCount === null) return tryPartialUnroll(info, ctx);

  const isWrapper = loop.body.last.jump?.op === "break";
  if (!isWithinLimits(info, tripCount, ctx)) return false;
  if (!ctx.fire(isWrapper ? "wrapper" : info.isExact ? "simple" : "complex", loop)) return false;
  unrollFully(info);
  return true;
}

function isWithinLimits(info: LoopInfo, tripCount: number, ctx: Context): boolean {
  const { loop, cost, terminators } = info;
  const { maxIterations, costPerIteration } = ctx.options;
  const nestingDepth = (tripCount + 1) * terminators.filter(({ breaks }) => (breaks[0] ?? null) === null).length;
  if (nestingDepth > MAX_NESTING)
    return ctx.reject(loop, `the loop would become ${nestingDepth} nested ifs, over ${MAX_NESTING}`);

  const isForced = loop.unroll === "always";
  if (tripCount > maxIterations && !isForced) {
    return ctx.reject(loop, `the loop runs up to ${tripCount} times, over the limit of ${maxIterations}`);
  }
  const totalCost = cost * tripCount;
  const defaultLimit = maxIterations * costPerIteration;
  if (totalCost <= defaultLimit) return true;
  const shouldForceUnroll =
    isForced || tripCount === 1 || (info.maxTripCount !== null && findInductionAccesses(info).length > 0);
  const limit = shouldForceUnroll ? MAX_COST : defaultLimit;
  if (totalCost <= limit) return true;
  return ctx.reject(loop, `the loop would become ${totalCost} instructions, over the limit of ${limit}`);
}

/** The array derefs, indexed by an induction variable, that are far cheaper with a constant index. */
function findInductionAccesses({ loop, inductionVariables }: LoopInfo): DerefInstr[] {
  return inductionVariables.flatMap(({ phi }) =>
    phi.uses.flatMap(({ user }) => {
      if (user.kind !== "deref" || user.op !== "array" || !isInside(user.block, loop)) return [];
      return REGISTER_MODES.includes(user.mode) || isOpaque(stripArrays(user.type)) ? [user] : [];
    }),
  );
}

/** Guesses the trip count of a loop that indexes an array from 0: more iterations would be out of bounds. */
function tryPartialUnroll(info: LoopInfo, ctx: Context): boolean {
  const { loop, terminators, inductionVariables } = info;
  if (terminators.length === 0) return ctx.reject(loop, "the loop has no terminator");
  const counters = new Set<Instr>(
    inductionVariables
      .filter(({ initial, update }) => update.op === ops.iadd && constantBits(initial) === 0)
      .filter(({ update }) => update.srcs.some((src) => constantBits(src.def, src.swizzle[0]) === 1))
      .map(({ phi }) => phi),
  );
  const accesses = findInductionAccesses(info).filter(
    (deref) => counters.has(deref.srcs[1].def) && deref.bitSize >= 32 && derefVariable(deref) !== null,
  );
  const guessedCount = Math.min(...accesses.map(getArrayLength).filter((length) => length > 0));
  if (guessedCount === Infinity) return ctx.reject(loop, "the trip count does not follow from constants");
  if (terminators.length > 1)
    return ctx.reject(loop, "the trip count is a guess, and the loop has several terminators");
  if (!isWithinLimits(info, guessedCount, ctx) || !ctx.fire("partial", loop)) return false;

  const outOfBoundsDerefs = accesses.filter((deref) => getArrayLength(deref) === guessedCount);
  const remainder = unrollPartially(info, guessedCount);
  for (const deref of outOfBoundsDerefs) removeAccesses(remainder.getDef(deref));
  return true;
}

function getArrayLength(deref: DerefInstr): number {
  return derefSource(deref).type.length;
}

/** Removes the loads, stores and copies through a deref that is out of bounds. */
function removeAccesses(deref: Instr): void {
  for (const { user } of deref.uses) {
    if (user.kind === "deref") removeAccesses(user);
    if (user.kind !== "intrinsic" || user.removed) continue;
    if (user.op === intrinsics.load_deref) {
      replaceInstr(user, createEntryUndef(user.block.impl, user.numComponents, user.bitSize));
    } else if (user.op === intrinsics.store_deref || user.op === intrinsics.copy_deref) {
      removeInstr(user);
    }
  }
}
