/** Emits NIR control flow for nested statements. A NIR jump only exits the innermost loop, so others use flags. */
import type { Builder } from "../../../ir/builder.ts";
import type { Loop } from "../../../ir/control-flow.ts";
import { afterCfList, beforeCfList } from "../../../ir/cursor.ts";
import { assertDefined } from "../../../ir/errors.ts";
import type { Def } from "../../../ir/instr.ts";
import { types } from "../../../ir/types.ts";
import type { Variable } from "../../../ir/variable.ts";
import { LoopControl } from "../../../spirv/grammar.ts";
import type { Node } from "./graph.ts";
import type { Case, Construct, Jump, LoopStatement, Statement } from "./structure.ts";

/** The callbacks that translate the contents of blocks. */
export interface BlockTranslator {
  translateBlock(node: Node): void;
  /** The condition under which `node` branches to `target`. */
  emitBranchCondition(node: Node, target: Node): Def;
}

interface LoopFrame {
  readonly construct: Construct;
  readonly loop: Loop;
  /** The flags that a jump from a nested loop sets to break or continue this loop. */
  readonly flags: Partial<Record<Jump["kind"], Variable>>;
  /** The jumps to outer loops that exit through this loop, by their flags. */
  readonly outerJumps: Map<Variable, Jump>;
}

export class FlowEmitter {
  private readonly loopStack: LoopFrame[] = [];
  private readonly enteredFlags = new Map<Node, Variable>();
  private readonly b: Builder;
  private readonly translator: BlockTranslator;

  constructor(b: Builder, translator: BlockTranslator) {
    this.b = b;
    this.translator = translator;
  }

  emit(statements: readonly Statement[]): void {
    for (const statement of statements) if (!this.b.isAfterJump) this.emitStatement(statement);
  }

  private emitStatement(statement: Statement): void {
    const b = this.b;
    switch (statement.kind) {
      case "code":
        this.translator.translateBlock(statement.node);
        break;
      case "if":
        b.pushIf(this.translator.emitBranchCondition(statement.node, statement.target));
        this.emit(statement.taken);
        b.pushElse();
        this.emit(statement.other);
        b.popIf();
        break;
      case "scope":
        this.emitScope(statement.construct, statement.body);
        break;
      case "loop":
        this.emitLoop(statement);
        break;
      case "cases":
        this.emitCases(statement.node, statement.cases);
        break;
      case "enter":
        b.storeVar(assertDefined(this.enteredFlags.get(statement.target), "a flag for the block"), b.immBool(true));
        break;
      case "dispatch":
        this.emitDispatch(statement.cases);
        break;
      default:
        this.emitJump(statement);
    }
  }

  private createFlag(name: string, value: boolean): Variable {
    const flag = this.b.local(types.bool, name);
    this.b.storeVar(flag, this.b.immBool(value));
    return flag;
  }

  private emitInLoop(construct: Construct, emitBody: (loop: Loop) => void): void {
    const b = this.b;
    const frame: LoopFrame = { construct, loop: b.pushLoop(), flags: {}, outerJumps: new Map() };
    this.loopStack.push(frame);
    emitBody(frame.loop);
    this.loopStack.pop();
    b.popLoop();
    for (const [flag, jump] of frame.outerJumps) {
      b.pushIf(b.loadVar(flag));
      this.exitInnermostLoop(jump, flag);
      b.popIf();
    }
  }

  /** A scope that is the target of a jump becomes a single-iteration loop. */
  private emitScope(construct: Construct, body: readonly Statement[]): void {
    if (construct.hasJumps) this.emitInLoop(construct, () => this.emit([...body, { kind: "break", construct }]));
    else this.emit(body);
  }

  /** The continue construct is emitted at the top of the loop, and is skipped on the first iteration. */
  private emitLoop({ header, construct, body, continuing }: LoopStatement): void {
    const b = this.b;
    const continueFlag = continuing.length > 0 ? this.createFlag("cont", false) : null;
    const merge = header.block.merge;
    const control = merge?.op === "LoopMerge" ? merge.getWord(2) : 0;
    this.emitInLoop(construct, (loop) => {
      if (control & LoopControl.Unroll) loop.unroll = "always";
      if (control & LoopControl.DontUnroll) loop.unroll = "never";
      if (continueFlag === null) return this.emit(body);
      b.pushIf(b.loadVar(continueFlag));
      const guard = b.popIf();
      b.storeVar(continueFlag, b.immBool(true));
      this.emit(body);
      b.cursor = afterCfList(guard.thenList);
      this.emit(continuing);
    });
  }

  private emitCases(node: Node, cases: readonly Case[]): void {
    const b = this.b;
    for (const { target } of cases) {
      const isFallThroughTarget = target.idom === node && target.forwardEdges.length > 1;
      if (isFallThroughTarget) this.enteredFlags.set(target, this.createFlag("fallthrough", false));
    }
    for (const { target, body } of cases) {
      const isSelected = this.translator.emitBranchCondition(node, target);
      const enteredFlag = target.idom === node ? this.enteredFlags.get(target) : undefined;
      b.pushIf(enteredFlag === undefined ? isSelected : b.ior(b.loadVar(enteredFlag), isSelected));
      this.emit(body);
      b.popIf();
    }
  }

  private emitDispatch(cases: readonly Case[]): void {
    const b = this.b;
    const flags = cases.map(({ target }, index) => {
      const flag = this.createFlag(`at_block${target.block.label.result}`, index === 0);
      this.enteredFlags.set(target, flag);
      return flag;
    });
    b.pushLoop();
    for (const [index, { target, body }] of cases.entries()) {
      b.pushIf(b.loadVar(flags[index]));
      b.storeVar(flags[index], b.immBool(false));
      this.emit(body);
      if (target.successors.length === 0 && !b.isAfterJump) b.jump("break");
      b.popIf();
    }
    b.popLoop();
  }

  private emitJump(jump: Jump): void {
    const b = this.b;
    const targetFrame = this.loopStack.findLast((frame) => frame.construct === jump.construct);
    const target = assertDefined(targetFrame, "a jump to be inside its loop");
    if (target === this.loopStack.at(-1)) {
      b.jump(jump.kind);
      return;
    }
    const { cursor } = b;
    b.cursor = beforeCfList(target.loop.body);
    const flag = target.flags[jump.kind] ?? this.createFlag(`loop_${jump.kind}`, false);
    target.flags[jump.kind] = flag;
    b.cursor = cursor;
    b.storeVar(flag, b.immBool(true));
    this.exitInnermostLoop(jump, flag);
  }

  /** Emits the jump out of the innermost loop, for a multi-level `jump` whose `flag` is set. */
  private exitInnermostLoop(jump: Jump, flag: Variable): void {
    const innermost = this.loopStack[this.loopStack.length - 1];
    const isTarget = innermost.construct === jump.construct;
    if (!isTarget) innermost.outerJumps.set(flag, jump);
    this.b.jump(isTarget ? jump.kind : "break");
  }
}
