/** Coverage-guided mutation: finds inputs that take the branches that earlier trials missed. */
import { getSwizzledRows } from "../../execute/alu.ts";
import type { ExecState } from "../../execute/state.ts";
import type { Block, If } from "../../ir/control-flow.ts";
import type { AluInstr, Def } from "../../ir/instr.ts";
import { decode } from "../../ir/numbers.ts";
import type { Shader } from "../../ir/shader.ts";
import type { Dictionary, Random, Trial } from "./trial.ts";

/** The operand values of a comparison in one lane. */
interface Operands {
  isFloat: boolean;
  values: [number, number];
}

/** An if with only one side covered, and the last trial that reached it. */
interface UncoveredBranch {
  trial: Trial;
  operands: Operands[];
  attempts: number;
}

/** The maximum number of trials per uncovered branch. */
const MAX_ATTEMPTS = 8;
const MAX_DICTIONARY = 64;

export class CoverageGuidedMutator {
  private readonly stages: { state: ExecState; blocks: Block[]; ifs: If[]; reached: Set<number> }[];
  private readonly uncovered = new Map<If, UncoveredBranch>();

  constructor(states: readonly ExecState[]) {
    this.stages = states.map((state) => {
      const blocks = findReachableBlocks(state.shader);
      const ifs = blocks.flatMap(({ next: mutated }) => (mutated?.kind === "if" ? [mutated] : []));
      return { state, blocks, ifs, reached: new Set<number>() };
    });
  }

  get blocks(): { reached: number; total: number } {
    const reached = this.stages.reduce((sum, stage) => sum + stage.reached.size, 0);
    return { reached, total: this.stages.reduce((sum, stage) => sum + stage.blocks.length, 0) };
  }

  /** Call before the reference runs. */
  beginRun(): void {
    for (const { state } of this.stages) state.reached.clear();
  }

  /** Records the coverage of the run of `trial` that just ended, and returns whether it reached a new block. */
  recordRun(trial: Trial, random: Random): boolean {
    const oldCount = this.blocks.reached;
    for (const { state, ifs, reached } of this.stages) {
      for (const id of state.reached.keys()) reached.add(id);
      for (const node of ifs) {
        if (reached.has(node.thenList.first.id) && reached.has(node.elseList.first.id)) this.uncovered.delete(node);
        else if (state.reached.has(node.prev.id) && node.condition.def.kind !== "const") {
          const lane = random.pick(state.reached.get(node.prev.id) ?? []);
          const operands = findComparisons(node.condition.def).flatMap((alu) => readOperands(state, alu, lane));
          this.uncovered.set(node, { trial, operands, attempts: this.uncovered.get(node)?.attempts ?? 0 });
        }
      }
    }
    return this.blocks.reached > oldCount;
  }

  /** Mutates a trial that reached an uncovered branch. Returns undefined if no branch has attempts left. */
  proposeTrial(random: Random): Trial | undefined {
    const candidates = [...this.uncovered.values()].filter(({ attempts }) => attempts < MAX_ATTEMPTS);
    if (candidates.length === 0) return undefined;
    const minAttempts = Math.min(...candidates.map(({ attempts }) => attempts));
    const branch = random.pick(candidates.filter(({ attempts }) => attempts === minAttempts));
    branch.attempts++;
    return flipComparison(branch, random) ?? branch.trial.mutate(random, random.pick([0.15, 0.4, 0.8]));
  }
}

/** Replaces each input that equals one operand of a comparison with the other operand, or a value just past it. */
function flipComparison({ trial, operands, attempts }: UncoveredBranch, random: Random): Trial | undefined {
  if (attempts % 4 === 0) return undefined;
  const replacements = new Map<string, number>();
  for (const { isFloat, values } of operands) {
    const step =
      [0, 1, -1][(attempts % 4) - 1] * (isFloat ? (1 + Math.abs(values[0] + values[1])) * random.next() * 0.5 : 1);
    for (const side of [1, 0]) replacements.set(`${isFloat} ${values[side]}`, Math.fround(values[1 - side] + step));
  }
  let changed = false;
  const mutated = trial.map((value, _name, { kind }) => {
    if (kind === "choice" || kind === "bool") return value;
    const replacement = replacements.get(`${kind === "float"} ${value}`);
    // Common values such as 0 occur in many inputs, most of which do not affect this branch.
    if (replacement === undefined || (attempts > 1 && random.next() < 0.4)) return value;
    changed = true;
    return replacement;
  });
  return changed ? mutated : undefined;
}

function findComparisons(condition: Def, depth = 4): AluInstr[] {
  if (condition.kind !== "alu" || depth === 0) return [];
  if (condition.srcs.length === 2 && condition.srcs[0].def.bitSize > 1) return [condition];
  return condition.srcs.flatMap(({ def }) => (def.bitSize === 1 ? findComparisons(def, depth - 1) : []));
}

function readOperands(state: ExecState, alu: AluInstr, lane: number): Operands[] {
  const [left, right] = getSwizzledRows(state, alu);
  const { bitSize } = alu.srcs[0].def;
  const isFloat = alu.op.inputs[0].kind === "float";
  const readOperand = (row: number): number =>
    Number(decode(isFloat ? "float" : "int", state.read(row, lane, bitSize), bitSize));
  return left.map((row, c) => ({ isFloat, values: [readOperand(row), readOperand(right[c])] }));
}

/** The blocks that are reachable from the entry point through jumps and calls. */
function findReachableBlocks(shader: Shader): Block[] {
  const reachable = new Set([shader.entry.body.first]);
  for (const block of reachable) {
    for (const successor of block.successors) if (successor !== block.impl.endBlock) reachable.add(successor);
    for (const instr of block.instrs) if (instr.kind === "call") reachable.add(instr.op.body.first);
  }
  return [...reachable];
}

/** The constants that the shaders compare with. */
export function collectConstants(shaders: readonly Shader[]): Dictionary {
  const constants = { float: new Set<number>(), int: new Set<number>() };
  for (const instr of shaders.flatMap(({ functions }) => functions.flatMap((impl) => impl.instrs))) {
    if (instr.kind !== "alu" || !instr.op.isComparison) continue;
    const kind = instr.op.inputs[0].kind === "float" ? "float" : "int";
    for (const { def } of instr.srcs) {
      if (def.kind !== "const" || def.bitSize === 1) continue;
      for (const bits of def.values) constants[kind].add(Number(decode(kind, bits, def.bitSize)));
    }
  }
  return { floats: [...constants.float].slice(0, MAX_DICTIONARY), ints: [...constants.int].slice(0, MAX_DICTIONARY) };
}
