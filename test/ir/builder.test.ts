import { describe, expect, test } from "vitest";
import { execute } from "../../compiler/execute/index.ts";
import { buildShader } from "../../compiler/ir/builder.ts";
import { extractCfNode, reinsertCf } from "../../compiler/ir/cf-edit.ts";
import { cloneCf, cloneShader } from "../../compiler/ir/clone.ts";
import { afterCfList, beforeInstr } from "../../compiler/ir/cursor.ts";
import { removeInstr } from "../../compiler/ir/edit.ts";
import { printShader } from "../../compiler/ir/print.ts";
import { types } from "../../compiler/ir/types.ts";
import { validateShader } from "../../compiler/ir/validate.ts";

describe("the builder throws at the invalid call", () => {
  test.each([
    [(b) => b.fadd(b.immFloat(1), b.immFloat(1, 16)), "fadd expected source 1 to be 32-bit, but it is 16-bit"],
    [
      (b) => b.fadd(b.immVec(1, 2), b.immVec(1, 2, 3)),
      "fadd expected source 0 to be 3 components wide, but it is 32x2",
    ],
    [(b) => b.fadd(b.immFloat(1), 2), "try b.immFloat(2)"],
    [(b) => b.fneg(b.input(types.float, "x")), "try b.loadVar"],
    [(b) => b.fneg(b.immBool(true)), "a 16, 32 or 64-bit float"],
    [(b) => b.popIf(), "popIf expected an earlier pushIf, but nothing is open"],
    [(b) => [b.pushLoop(), b.pushElse()], "the innermost open construct is a loop"],
    [(b) => b.pushIf(b.immFloat(1)), "pushIf expected source 0 to be a 1-bit scalar"],
    [(b) => b.pushLoop(), "Expected popLoop before the end"],
    [(b) => b.jump("break"), "inside pushLoop and popLoop"],
    [(b) => [b.jump("return"), b.immInt(1)], "Nothing can follow a return"],
    [(b) => b.storeVar(b.output(types.vec4, "c"), b.immFloat(1)), "A store to a vec4 expected 4 32-bit components"],
    [(b) => b.loadVar(b.local(types.mat2, "m")), "expected a scalar or a vector, but got mat2"],
    [(b) => b.swizzle(b.immVec(1, 2), "z"), "components below 2"],
  ])("%#: %s", (body, message) => {
    expect(() => buildShader("fragment", body)).toThrow(message);
  });
});

/** Doubles its input in an if, and then adds one. */
function buildDoublingShader() {
  return buildShader("vertex", (b) => {
    const n = b.local(types.int, "n");
    b.storeVar(n, b.loadVar(b.input(types.int, "start")));
    b.pushIf(b.immBool(true));
    b.storeVar(n, b.imulImm(b.loadVar(n), 2));
    b.popIf();
    b.storeVar(n, b.iaddImm(b.loadVar(n), 1));
    b.storeVar(b.output(types.int, "result"), b.loadVar(n));
  });
}

describe("editing", () => {
  test("control flow can be extracted, cloned and reinserted", () => {
    const shader = buildDoublingShader();
    const body = extractCfNode(shader.entry.body.first.next);
    const lastLoad = shader.entry.instrs.findLast((instr) => instr.op === "var" && instr.variable.name === "n");
    reinsertCf(body, reinsertCf(cloneCf(body), beforeInstr(lastLoad)));
    validateShader(shader);
    expect(execute(shader, { start: 3 }).outputs.result).toBe(16);
  });

  test("phi predecessors are updated by block splits, and a new jump removes its phi source", () => {
    const shader = buildShader("vertex", (b) => {
      const one = b.immInt(1);
      const node = b.pushIf(b.loadVar(b.input(types.bool, "c")));
      const two = b.immInt(2);
      b.popIf();
      b.storeVar(b.output(types.int, "result"), b.ifPhi(two, one));
      b.cursor = afterCfList(node.thenList);
      b.pushLoop();
      b.jump("break");
      b.popLoop();
      validateShader(b.shader);
      b.cursor = afterCfList(node.elseList);
      b.jump("return");
      expect(node.next.first.srcs).toHaveLength(1);
    });
    validateShader(shader);
    expect(execute(shader, { c: true }).outputs.result).toBe(2);
  });

  test("a clone keeps ids and the order of uses, and shares nothing", () => {
    const shader = buildDoublingShader();
    const [, other] = shader.entry.instrs;
    other.firstUse.set(other);
    const copy = cloneShader(shader);
    const listUses = ({ entry }) => entry.instrs.map((instr) => [instr.id, instr.uses.map((use) => use.user.id)]);
    expect(listUses(copy)).toEqual(listUses(shader));
    const text = printShader(shader);
    removeInstr(copy.entry.body.last.last);
    expect(printShader(shader)).toBe(text);
  });
});
