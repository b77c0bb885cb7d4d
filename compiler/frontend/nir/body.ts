import { appendNode } from "../../ir/clone.ts";
import { type Block, If, Loop } from "../../ir/control-flow.ts";
import { addPhiSource } from "../../ir/edit.ts";
import type { FunctionImpl } from "../../ir/shader.ts";
import { inputLimits } from "../limits.ts";
import { parseInstr } from "./instr.ts";
import type { Scanner } from "./scanner.ts";
import { FunctionScope, type ShaderScope } from "./scope.ts";
import { parseVariable } from "./variable.ts";

const KEYWORD = /(?:decl_var|block|if|loop)\b|\}/y;

/** Reads a function's lines one at a time. A block needs its label only if a phi names it. */
export class BodyParser {
  private readonly scope: FunctionScope;
  private readonly cfStack: { node: If | Loop; line: Scanner }[] = [];
  private labeledBlock: Block | null = null;

  constructor(shaderScope: ShaderScope, impl: FunctionImpl) {
    this.scope = new FunctionScope(shaderScope, impl);
  }

  /** Returns whether the line is the function's closing brace. */
  parseLine(line: Scanner): boolean {
    const isDivergent = line.match(/(?:con|div)\b/y)?.[0] === "div";
    switch (line.match(KEYWORD)?.[0]) {
      case "decl_var":
        this.declareVariable(line);
        break;
      case "block":
        this.parseLabel(line);
        break;
      case "if":
        this.pushCfNode(new If(this.scope.impl, this.scope.readValue(line)), line);
        break;
      case "loop": {
        const loop = new Loop(this.scope.impl);
        if (line.accept("(unroll)")) loop.unroll = "always";
        if (line.accept("(dont_unroll)")) loop.unroll = "never";
        this.pushCfNode(loop, line);
        break;
      }
      case "}":
        return this.popCfNode(line);
      default:
        parseInstr(line, this.scope, isDivergent);
    }
    return false;
  }

  finish(): void {
    const { blocks, values, pendingSources, impl } = this.scope;
    const unclosed = this.cfStack.at(-1);
    unclosed?.line.fail(`this ${unclosed.node.kind} is never closed`);
    for (const { phi, block, value, line, position } of pendingSources) {
      const pred = blocks.get(block) ?? line.fail(`undefined block ${block}`, position);
      addPhiSource(phi, pred, values.get(value) ?? line.fail(`${value} is never defined`, position));
    }
    impl.invalidateBlockIndex();
  }

  private declareVariable(line: Scanner): void {
    const { outer: shaderScope, impl, locals } = this.scope;
    const [name, variable] = parseVariable(line, shaderScope, "function_temp");
    variable.id = shaderScope.shader.nextId++;
    const isLocal = variable.mode === "function_temp";
    (isLocal ? impl.locals : shaderScope.shader.variables).push(variable);
    (isLocal ? locals : shaderScope.variables).set(name, variable);
  }

  private parseLabel(line: Scanner): void {
    const scope = this.scope;
    const name = line.expectMatch(/(\w+):/y, "a label, as in b1:")[1];
    if (scope.blocks.has(name)) line.fail(`block ${name} is defined twice`);
    // A second label at the top level names the end block, which has no instructions.
    if (this.labeledBlock === scope.block || scope.block.first !== null) {
      if (this.cfStack.length > 0) line.fail("a block label is only valid at the start or end of an if or a loop");
      scope.block = scope.impl.endBlock;
    }
    scope.blocks.set(name, scope.block);
    this.labeledBlock = scope.block;
  }

  private pushCfNode(node: If | Loop, line: Scanner): void {
    const scope = this.scope;
    line.expect("{");
    if (scope.block === scope.impl.endBlock) line.fail("control flow cannot follow the end block");
    if (this.cfStack.length >= inputLimits.nesting)
      line.fail(`control flow is nested more than ${inputLimits.nesting} deep`);
    node.origin = line.line;
    appendNode(scope.block.parent, node, scope.impl.createBlock());
    this.cfStack.push({ node, line });
    scope.constants.push(new Map());
    scope.block = node.kind === "if" ? node.thenList.first : node.body.first;
  }

  private popCfNode(line: Scanner): boolean {
    const scope = this.scope;
    const node = this.cfStack.at(-1)?.node;
    if (node === undefined) return true;
    if (line.accept("continue")) line.failUnsupported("a loop's continue construct is not supported");
    if (line.accept("else")) {
      if (node.kind !== "if" || scope.block.parent !== node.thenList) return line.fail("this else has no if");
      line.expect("{");
      scope.constants.at(-1)?.clear();
      scope.block = node.elseList.first;
      return false;
    }
    this.cfStack.pop();
    scope.constants.pop();
    scope.block = node.next;
    return false;
  }
}
