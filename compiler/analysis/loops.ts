/** Computes the terminators, trip count and per-iteration cost of each loop. */
import { type Block, type CfList, getOwnBlocks, type If, type Loop } from "../ir/control-flow.ts";
import { phiSource } from "../ir/edit.ts";
import type { AluInstr, Def, Instr, PhiInstr } from "../ir/instr.ts";
import { ops } from "../ir/ops/index.ts";
import { canReorder } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { LoopSimulation } from "./loop-simulation.ts";
import { Analysis } from "./metadata.ts";

/** A loop with more iterations has an unknown trip count. */
const MAX_TRIP_COUNT = 1024;

/** An if at the top level of a loop whose only jump is a break at the end of one branch. */
export interface Terminator {
  readonly node: If;
  readonly breakList: CfList;
  readonly continueList: CfList;
  /** Whether the break is taken in each simulated iteration. Null if the condition is not constant. */
  readonly breaks: (boolean | null)[];
}

/** A header phi with the entry value `initial`, which `update` combines with a constant in each iteration. */
export interface InductionVariable {
  readonly phi: PhiInstr;
  readonly initial: Def;
  readonly update: AluInstr;
}

export interface LoopInfo {
  readonly loop: Loop;
  readonly terminators: readonly Terminator[];
  readonly inductionVariables: readonly InductionVariable[];
  /** Why the loop is complex, or null if its only jumps are terminators and a trailing break or continue. */
  readonly complexity: string | null;
  /** The maximum number of times that the back edge is taken, or null if unknown. */
  readonly maxTripCount: number | null;
  /** Whether the trip count always equals `maxTripCount`. */
  readonly isExact: boolean;
  /** The number of ALU, texture and intrinsic instructions in the loop. */
  readonly cost: number;
}

/** Every loop of a function, innermost first. */
export const loopAnalysis = new Analysis({
  name: "loop_analysis",
  compute(impl: FunctionImpl): LoopInfo[] {
    const cache = new Map<Loop, LoopInfo>();
    for (const block of impl.blocks) {
      if (block.prev?.kind === "loop") analyzeLoop(block.prev, cache);
    }
    return [...cache.values()];
  },
  summarize: (_, loops) => loops.map((info) => [info.loop.id, info.maxTripCount, info.isExact, info.cost]).join(";"),
});

/** Analyzes one loop, which is cheap enough between control flow edits. `cache` holds this and the inner results. */
export function analyzeLoop(loop: Loop, cache: Map<Loop, LoopInfo>): LoopInfo {
  const blocks = getOwnBlocks(loop);
  const innerLoops = blocks.map(({ next }) => next).filter((node) => node?.kind === "loop");
  const innerInfos = innerLoops.map((node) => cache.get(node) ?? analyzeLoop(node, cache));
  const terminators = findTerminators(loop);
  const complexity = findExitReason(blocks, innerInfos) ?? findComplexityReason(loop, blocks, terminators);
  const hasBackEdge = loop.body.last.jump?.op !== "break";
  const maxTripCount = complexity !== null ? null : hasBackEdge ? countTrips(loop, terminators) : 0;
  const info = {
    loop,
    terminators,
    inductionVariables: complexity === null && hasBackEdge ? findInductionVariables(loop) : [],
    complexity,
    maxTripCount,
    isExact: maxTripCount !== null && terminators.every(({ breaks }) => !breaks.slice(0, maxTripCount).includes(null)),
    cost: innerInfos.reduce((total, { cost }) => total + cost, computeCost(blocks)),
  };
  cache.set(loop, info);
  return info;
}

/** The blocks with a back edge to the header of `loop`, in program order. */
export function findLatchBlocks(loop: Loop): Block[] {
  return getOwnBlocks(loop).filter((block) => (block.jump ? block.jump.op === "continue" : block === loop.body.last));
}

/** The instructions in a loop's blocks whose results can differ from one iteration to the next. */
export function findLoopVariantValues(blocks: readonly Block[]): Set<Instr> {
  const variantValues = new Set<Instr>();
  for (const block of blocks) {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      const isOrdered = instr.kind === "phi" || (instr.kind === "intrinsic" && !canReorder(instr));
      if (isOrdered || instr.srcs.some((src) => variantValues.has(src.def))) variantValues.add(instr);
    }
  }
  return variantValues;
}

function findTerminators(loop: Loop): Terminator[] {
  const terminators: Terminator[] = [];
  for (let node = loop.body.first.next; node !== null; node = node.next.next) {
    if (node.kind !== "if") continue;
    const { thenList, elseList } = node;
    const [breakList, continueList] = thenList.last.jump?.op === "break" ? [thenList, elseList] : [elseList, thenList];
    if (breakList.last.jump?.op === "break") terminators.push({ node, breakList, continueList, breaks: [] });
  }
  return terminators;
}

const EXITS: Readonly<Record<string, string>> = { return: "the loop has a return", halt: "the loop has a halt" };

/** A return or halt makes every enclosing loop complex. */
function findExitReason(blocks: readonly Block[], inner: readonly LoopInfo[]): string | undefined {
  const reasons = [...blocks.map(({ jump }) => jump && EXITS[jump.op]), ...inner.map(({ complexity }) => complexity)];
  return Object.values(EXITS).find((reason) => reasons.includes(reason));
}

function findComplexityReason(loop: Loop, blocks: readonly Block[], terminators: readonly Terminator[]): string | null {
  const exits = new Set(terminators.map((terminator) => terminator.breakList.last));
  for (const block of blocks) {
    const jump = block.jump?.op;
    if (jump === undefined || exits.has(block) || block === loop.body.last) continue;
    return `the loop has ${jump === "continue" ? "a continue before its end" : "a break that is not a plain terminator"}`;
  }
  return null;
}

function countTrips(loop: Loop, terminators: readonly Terminator[]): number | null {
  const simulation = new LoopSimulation(loop, loop.body.last);
  const conditions = terminators.map(({ node }) => simulation.trackValue(node.condition.def));
  if (conditions.every((cell) => cell === null)) return null;

  let count: number | null = null;
  simulation.run(MAX_TRIP_COUNT + 1, (iteration) => {
    for (const [index, { node, breakList, breaks }] of terminators.entries()) {
      const value = conditions[index]?.value ?? null;
      breaks.push(value === null ? null : Boolean(value) === (breakList === node.thenList));
      if (breaks[iteration]) count = iteration;
    }
    return count === null;
  });
  return count;
}

function findInductionVariables(loop: Loop): InductionVariable[] {
  const variables: InductionVariable[] = [];
  for (const phi of loop.body.first.phis) {
    const initial = phiSource(phi, loop.prev)?.def;
    const update = phiSource(phi, loop.body.last)?.def;
    if (initial === undefined || update?.kind !== "alu" || update.srcs.length !== 2) continue;
    const [first, second] = update.srcs.map((src) => src.def);
    const isInduction = (first === phi && second.kind === "const") || (second === phi && first.kind === "const");
    if (isInduction) variables.push({ phi, initial, update });
  }
  return variables;
}

function computeCost(blocks: readonly Block[]): number {
  let cost = 0;
  for (const block of blocks) {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.kind === "alu" ? instr.op !== ops.mov : instr.kind === "intrinsic" || instr.kind === "tex") cost++;
    }
  }
  return cost;
}
