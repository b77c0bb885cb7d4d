import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu, Predicate } from "../ir/opcodes.ts";

/** Each rule matches the tail of the output list, so one rewrite can expose the next. */
export const intelControlFlow = defineIntelPass({
  name: "intel_control_flow",
  summary: "Removes empty branches, and predicates jumps",
  parts: {
    empty_branch: "An IF or ELSE with nothing in it",
    predicated_jump: "An IF around only a BREAK or CONTINUE becomes a predicate on it",
    predicated_while: "A conditional BREAK that ends a loop becomes a predicate on its WHILE",
  },
  idempotent: true,
  run(program, ctx) {
    const { insts } = program;
    if (!insts.some((inst) => inst.op.unit === "flow")) return false;
    const newInsts: Inst[] = [];
    const hasContinue: boolean[] = [];
    const isLastOp = (op: Inst["op"], distance = 1): boolean => newInsts.at(-distance)?.op === op;

    for (let i = 0; i < insts.length; i++) {
      const inst = insts[i];
      const { op } = inst;
      if (op === eu.do) hasContinue.push(false);
      if (op === eu.continue) hasContinue[hasContinue.length - 1] = true;
      if (op === eu.else && isLastOp(eu.if) && ctx.fire("empty_branch", inst)) {
        newInsts[newInsts.length - 1].predicateInverse = !newInsts[newInsts.length - 1].predicateInverse;
        continue;
      }
      if (op === eu.endif) {
        if (isLastOp(eu.else) && ctx.fire("empty_branch", inst)) newInsts.pop();
        if (isLastOp(eu.if) && ctx.fire("empty_branch", inst)) {
          newInsts.pop();
          continue;
        }
        const jump = newInsts[newInsts.length - 1];
        const isLoneJump = isLastOp(eu.if, 2) && (isLastOp(eu.break) || isLastOp(eu.continue));
        if (isLoneJump && jump.predicate === Predicate.None && ctx.fire("predicated_jump", jump)) {
          copyPredicate(jump, newInsts.splice(-2, 1)[0], false);
          continue;
        }
      }
      // Lanes that took a CONTINUE resume at the WHILE, without the flag having been computed for them.
      if (op === eu.while && !hasContinue.pop() && isLastOp(eu.break) && inst.predicate === Predicate.None) {
        const exit = newInsts[newInsts.length - 1];
        if (exit.predicate === Predicate.Normal && ctx.fire("predicated_while", inst)) {
          copyPredicate(inst, exit, true);
          newInsts.pop();
        }
      }
      newInsts.push(inst);
    }
    program.insts = newInsts;
    return newInsts.length < insts.length;
  },
});

function copyPredicate(inst: Inst, source: Inst, invert: boolean): void {
  inst.predicate = source.predicate;
  inst.flag = source.flag;
  inst.predicateInverse = source.predicateInverse !== invert;
}
