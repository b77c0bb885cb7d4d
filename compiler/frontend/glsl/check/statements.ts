import { types } from "../../../ir/types.ts";
import { parseAvailability, since } from "../language.ts";
import type * as ast from "../syntax/ast.ts";
import { checkInterfaceBlock } from "./blocks.ts";
import { canConvert, coerce } from "./conversions.ts";
import { checkCondition, checkExpression, checkOperand } from "./expressions.ts";
import { isConstant } from "./fold.ts";
import { checkPrototype } from "./prototypes.ts";
import { checkRequalification } from "./stage-layout.ts";
import type { Expression, FunctionSymbol, Statement, SwitchCase } from "./tree.ts";
import { checkDefaultPrecision } from "./type-specifiers.ts";
import type { Unit } from "./unit.ts";
import { checkVariables } from "./variables.ts";

const RETURN_CONVERSIONS = parseAvailability(since.pack420);

/** Checks a declaration of any kind. Appends its run-time initializers to `output`. */
export function checkDeclaration(unit: Unit, node: ast.Declaration, output: Statement[]): void {
  if (node.kind === "variables") checkVariables(unit, node, output);
  else if (node.kind === "prototype") checkPrototype(unit, node, false);
  else if (node.kind === "interface") checkInterfaceBlock(unit, node);
  else if (node.kind === "qualifiers") checkRequalification(unit, node);
  else checkDefaultPrecision(unit, node);
}

/** Checks the statements of one function. */
export class BodyChecker {
  returnsValue = false;
  private loopDepth = 0;
  private switchDepth = 0;
  private readonly unit: Unit;
  private readonly functionSymbol: FunctionSymbol;

  constructor(unit: Unit, owner: FunctionSymbol) {
    this.unit = unit;
    this.functionSymbol = owner;
  }

  /** Checks statements in the current scope. */
  checkList(nodes: readonly ast.Statement[], output: Statement[]): Statement[] {
    for (let i = 0; i < nodes.length; i++) this.checkStatement(nodes[i], output);
    return output;
  }

  private checkScoped(node: ast.Statement | undefined, output: Statement[] = []): Statement[] {
    if (node === undefined) return output;
    this.unit.openScope();
    if (node.kind === "block") this.checkList(node.body, output);
    else this.checkStatement(node, output);
    this.unit.closeScope();
    return output;
  }

  private checkStatement(node: ast.Statement, output: Statement[]): void {
    const unit: Unit = this.unit;
    const { pos } = node;
    if (node.kind === "expression")
      output.push({ kind: "evaluate", pos, expression: checkExpression(unit, node.expression) });
    else if (node.kind === "block") this.checkScoped(node, output);
    else if (node.kind === "if") this.checkIf(node, output);
    else if (node.kind === "loop") this.checkLoop(node, output);
    else if (node.kind === "switch") output.push(this.checkSwitch(node));
    else if (node.kind === "jump") output.push(this.checkJump(node));
    else if (node.kind === "case") unit.fail(pos, "a case label must be directly inside a switch");
    else checkDeclaration(unit, node, output);
  }

  /** A constant condition keeps only the taken branch, so the other branch may call undefined functions. */
  private checkIf(node: ast.If, output: Statement[]): void {
    const { unit } = this;
    const condition = checkCondition(unit, node.condition);
    if (!isConstant(condition)) {
      const ifTrue = this.checkScoped(node.ifTrue);
      output.push({ kind: "if", pos: node.pos, condition, ifTrue, ifFalse: this.checkScoped(node.ifFalse) });
      return;
    }
    const { calls } = unit;
    for (const [index, branch] of [node.ifTrue, node.ifFalse].entries()) {
      const isTaken = index !== condition.value.values[0];
      unit.calls = isTaken ? calls : new Map();
      this.checkScoped(branch, isTaken ? output : []);
    }
    unit.calls = calls;
  }

  private checkLoop(node: ast.Loop, output: Statement[]): void {
    const unit: Unit = this.unit;
    const { pos, isDoWhile } = node;
    unit.openScope();
    if (node.init !== undefined) this.checkStatement(node.init, output);
    const condition = node.condition && this.checkLoopCondition(node.condition);
    const step = node.step && checkExpression(unit, node.step);
    this.loopDepth++;
    // The specification puts the body in the scope of the loop variables, but many desktop shaders redeclare them.
    const sharesScope = unit.language.es && unit.language.version >= 300 && node.body.kind === "block";
    const body = sharesScope ? this.checkList(node.body.body, []) : this.checkScoped(node.body);
    this.loopDepth--;
    unit.closeScope();
    output.push({ kind: "loop", pos, condition, step, body, isDoWhile });
  }

  private checkLoopCondition(node: ast.Expression | ast.Variables): Expression {
    const unit: Unit = this.unit;
    if (node.kind !== "variables") return checkCondition(unit, node);
    const statements: Statement[] = [];
    checkVariables(unit, node, statements);
    const [first] = statements;
    if (first?.kind !== "initialize") unit.fail(node.pos, "a loop's condition cannot declare a constant");
    const { target, value } = first;
    unit.expectType(target.type, types.bool, node.pos, "a condition");
    return { kind: "assign", type: types.bool, target, value, combine: undefined, isPostfix: false };
  }

  private checkSwitch(node: ast.Switch): Statement {
    const unit: Unit = this.unit;
    const selector = checkOperand(unit, node.selector);
    if (selector.type !== types.int && selector.type !== types.uint) {
      unit.fail(node.selector.pos, `a switch takes an integer, not ${selector.type.name}`);
    }
    const cases: SwitchCase[] = [];
    const seenLabels = new Set<number | "default">();
    let afterLabel = false;
    unit.openScope();
    this.switchDepth++;
    for (const item of node.body) {
      if (item.kind === "case" && !afterLabel) cases.push({ pos: item.pos, labels: [], isDefault: false, body: [] });
      const current = cases.at(-1) ?? unit.fail(item.pos, "a switch must start with a case label");
      afterLabel = item.kind === "case";
      if (item.kind !== "case") {
        this.checkStatement(item, current.body);
        continue;
      }
      const label = item.label === undefined ? "default" : this.checkCaseLabel(item.label, selector);
      if (seenLabels.has(label)) unit.fail(item.pos, "duplicate case label");
      seenLabels.add(label);
      if (label === "default") current.isDefault = true;
      else current.labels.push(label);
    }
    if (afterLabel) unit.fail(cases[cases.length - 1].pos, "the last label of a switch needs a statement");
    this.switchDepth--;
    unit.closeScope();
    return { kind: "switch", pos: node.pos, selector, cases };
  }

  private checkCaseLabel(node: ast.Expression, { type }: Expression): number {
    const unit: Unit = this.unit;
    const label = checkExpression(unit, node);
    if (!isConstant(label)) unit.fail(node.pos, "a case label must be a constant expression");
    const isInteger = label.type === types.int || label.type === types.uint;
    if (!isInteger || !canConvert(types.int, types.uint, unit.language))
      unit.expectType(label.type, type, node.pos, "this label");
    return Number(label.value.values[0]);
  }

  private checkJump({ keyword, value: node, pos }: ast.Jump): Statement {
    const unit: Unit = this.unit;
    const kind = keyword.text as "break" | "continue" | "discard" | "demote" | "return";
    if (kind === "break" && this.loopDepth + this.switchDepth === 0)
      unit.fail(pos, "'break' must be in a loop or a switch");
    if (kind === "continue" && this.loopDepth === 0) unit.fail(pos, "'continue' must be in a loop");
    if ((kind === "discard" || kind === "demote") && unit.stage !== "fragment")
      unit.fail(pos, `only a fragment shader can ${kind}`);
    if (kind !== "return") return { kind, pos };

    const { returnType, name } = this.functionSymbol;
    if ((node === undefined) !== (returnType === types.void)) {
      unit.fail(pos, `'${name}' returns ${node === undefined ? returnType.name : "no value"}`);
    }
    if (node === undefined) return { kind, pos, value: undefined };
    this.returnsValue = true;
    const value = checkOperand(unit, node);
    const description = `the result of '${name}'`;
    if (!unit.language.has(RETURN_CONVERSIONS)) unit.expectType(value.type, returnType, pos, description);
    return { kind, pos, value: coerce(unit, value, returnType, pos, description) };
  }
}
