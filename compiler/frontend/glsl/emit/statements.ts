import type { Builder } from "../../../ir/builder.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { type Type, types } from "../../../ir/types.ts";
import type { Variable } from "../../../ir/variable.ts";
import type { Expression, LoopStatement, Statement, SwitchStatement } from "../check/tree.ts";
import { ExpressionEmitter } from "./expressions.ts";
import type { FunctionContext } from "./function-context.ts";

/** A switch is a loop in the IR, so a `continue` inside it sets a flag and breaks; the flag is tested afterward. */
interface SwitchContext {
  readonly kind: "switch";
  readonly continued: Variable | undefined;
}

/** Emits statements with the same control flow structure as Mesa's GLSL compiler. */
export class StatementEmitter {
  private readonly b: Builder;
  private readonly expressions: ExpressionEmitter;
  private readonly jumpTargets: (LoopStatement | SwitchContext)[] = [];
  private readonly context: FunctionContext;
  private readonly returnType: Type;

  constructor(context: FunctionContext, returnType: Type) {
    this.context = context;
    this.returnType = returnType;
    this.b = context.b;
    this.expressions = new ExpressionEmitter(context);
  }

  /** Emits statements through the first jump. A `return` in the outermost list needs no jump instruction. */
  emitList(statements: readonly Statement[], isOutermost = false): void {
    for (let i = 0; i < statements.length; i++) {
      const statement = statements[i];
      this.context.setPosition(statement.pos);
      if (statement.kind === "return") {
        if (statement.value !== undefined) this.expressions.emitInto(() => this.derefResult(), statement.value);
        if (!isOutermost) this.b.jump("return");
        return;
      }
      this.emitStatement(statement);
      if (this.b.isAfterJump) return;
    }
  }

  private emitStatement(node: Exclude<Statement, { kind: "return" }>): void {
    const { b, expressions } = this;
    switch (node.kind) {
      case "evaluate":
        expressions.emitValue(node.expression);
        break;
      case "initialize":
        expressions.emitInto(() => this.context.derefSymbol(node.target.symbol), node.value);
        break;
      case "if":
        b.pushIf(expressions.emitDef(node.condition));
        this.emitList(node.ifTrue);
        b.pushElse();
        this.emitList(node.ifFalse);
        b.popIf();
        break;
      case "loop":
        this.emitLoop(node);
        break;
      case "switch":
        this.emitSwitch(node);
        break;
      case "break":
        b.jump("break");
        break;
      case "continue":
        this.emitContinue();
        break;
      case "discard":
        b.terminate();
        break;
      case "demote":
        b.demote();
        break;
    }
  }

  private derefResult(): DerefInstr {
    return this.b.derefCast(this.b.loadParam(0), "function_temp", this.returnType);
  }

  /** `loop { if (!condition) break; body; step; }` */
  private emitLoop(node: LoopStatement): void {
    const { b } = this;
    b.pushLoop();
    this.jumpTargets.push(node);
    if (!node.isDoWhile) this.emitBreakUnless(node.condition);
    this.emitList(node.body);
    if (!b.isAfterJump) this.emitLatch(node);
    this.jumpTargets.pop();
    b.popLoop();
  }

  private emitLatch(loop: LoopStatement): void {
    this.context.setPosition(loop.pos);
    if (loop.step !== undefined) this.expressions.emitValue(loop.step);
    if (loop.isDoWhile) this.emitBreakUnless(loop.condition);
  }

  private emitBreakUnless(condition: Expression | undefined): void {
    if (condition === undefined || (condition.kind === "constant" && condition.value.values[0])) return;
    this.b.breakIf(this.b.inot(this.expressions.emitDef(condition)));
  }

  private emitContinue(): void {
    const { b } = this;
    const innermost = this.jumpTargets[this.jumpTargets.length - 1];
    if (innermost.kind === "loop") {
      this.emitLatch(innermost);
      b.jump("continue");
    } else if (innermost.continued !== undefined) {
      b.storeVar(innermost.continued, b.immBool(true));
      b.jump("break");
    }
  }

  /** `loop { if (fallthrough |= x == 1) { ... } if (fallthrough |= x == 2) { ... } break; }` */
  private emitSwitch({ selector, cases }: SwitchStatement): void {
    const { b, context } = this;
    const value = this.expressions.emitDef(selector);
    const createFlag = (name: string): Variable => {
      const variable = b.local(types.bool, name);
      b.storeVar(variable, b.immBool(false));
      return variable;
    };
    const emitAnyMatch = (start: Def, labels: number[]): Def =>
      labels.reduce((matches, label) => b.ior(matches, b.ieq(value, b.immInt(label))), start);
    const fallthrough = createFlag("switch_falls_through");
    const continued = cases.some(({ body }) => containsContinue(body)) ? createFlag("switch_continues") : undefined;

    b.pushLoop();
    this.jumpTargets.push({ kind: "switch", continued });
    for (const [index, { pos, labels, isDefault, body }] of cases.entries()) {
      context.setPosition(pos);
      let isTaken = emitAnyMatch(b.loadVar(fallthrough), labels);
      // An earlier case has either left the switch or is falling through, so only later labels are tested.
      const laterLabels = isDefault ? cases.slice(index + 1).flatMap((other) => other.labels) : undefined;
      if (laterLabels !== undefined) isTaken = b.ior(isTaken, b.inot(emitAnyMatch(b.immBool(false), laterLabels)));
      b.storeVar(fallthrough, isTaken);
      b.pushIf(isTaken);
      this.emitList(body);
      b.popIf();
    }
    b.jump("break");
    this.jumpTargets.pop();
    b.popLoop();

    if (continued === undefined) return;
    b.pushIf(b.loadVar(continued));
    this.emitContinue();
    b.popIf();
  }
}

/** Whether `statements` contain a `continue` of the enclosing loop. */
function containsContinue(statements: readonly Statement[]): boolean {
  return statements.some((node) => {
    if (node.kind === "if") return containsContinue(node.ifTrue) || containsContinue(node.ifFalse);
    return node.kind === "switch" ? node.cases.some(({ body }) => containsContinue(body)) : node.kind === "continue";
  });
}
