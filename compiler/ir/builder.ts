import { attributes } from "./attributes.ts";
import { checkValue, createSourceError } from "./builder-core.ts";
import { MemoryBuilder } from "./builder-memory.ts";
import { insertCfNode } from "./cf-edit.ts";
import { enclosingLoop, If, Loop } from "./control-flow.ts";
import { afterCfList, afterPhis, beforeCfList, getCursorBlock } from "./cursor.ts";
import { addPhiSource, formatShape, insertInstr } from "./edit.ts";
import { IrError } from "./errors.ts";
import type { CallInstr, Def, IntrinsicInstr, JumpInstr, JumpOp, PhiInstr } from "./instr.ts";
import { createInstr } from "./instr.ts";
import { intrinsics } from "./intrinsics.ts";
import { type FunctionImpl, Shader, type Stage, stages } from "./shader.ts";
import type { BitSize } from "./types.ts";

/** Emits NIR at a cursor, like nir_builder. Each ALU op and intrinsic is a camelCase method that checks its sources. */
export class Builder extends MemoryBuilder {
  private readonly openNodes: (If | Loop)[] = [];

  /** Opens an if and moves the cursor into its then branch. */
  pushIf(condition: Def): If {
    checkValue(condition, "pushIf", 0);
    if (condition.numComponents !== 1 || condition.bitSize !== 1)
      throw createSourceError("pushIf", 0, "a 1-bit scalar", condition);
    if (this.isAfterJump) throw new IrError("Nothing can follow a jump in its block");
    const node = this.pushNode(new If(this.impl, condition));
    this.cursor = beforeCfList(node.thenList);
    return node;
  }

  /** Moves the cursor into the else branch of the open if. */
  pushElse(): If {
    const node = this.getOpenNode("if", "pushElse") as If;
    if (getCursorBlock(this.cursor).parent === node.elseList)
      throw new IrError("pushElse was already called for this if");
    this.cursor = afterCfList(node.elseList);
    return node;
  }

  /** Closes the open if and moves the cursor after it. */
  popIf(): If {
    return this.popNode(this.getOpenNode("if", "popIf") as If);
  }

  /** Opens a loop and moves the cursor into its body. */
  pushLoop(): Loop {
    const node = this.pushNode(new Loop(this.impl));
    this.cursor = beforeCfList(node.body);
    return node;
  }

  /** Closes the open loop and moves the cursor after it. */
  popLoop(): Loop {
    return this.popNode(this.getOpenNode("loop", "popLoop") as Loop);
  }

  /** Throws if an if or a loop is still open. */
  finish(): void {
    const node = this.openNodes.at(-1);
    if (node !== undefined) throw new IrError(`Expected ${node.kind === "if" ? "popIf" : "popLoop"} before the end`);
  }

  private pushNode<Node extends If | Loop>(node: Node): Node {
    node.origin = this.origin;
    insertCfNode(this.cursor, node);
    this.openNodes.push(node);
    return node;
  }

  private popNode<Node extends If | Loop>(node: Node): Node {
    this.openNodes.pop();
    this.cursor = afterPhis(node.next);
    return node;
  }

  private getOpenNode(kind: "if" | "loop", caller: string): If | Loop {
    const node = this.openNodes.at(-1);
    if (node?.kind === kind) return node;
    const [opener, other] = kind === "if" ? ["pushIf", "a loop"] : ["pushLoop", "an if"];
    const found = node === undefined ? "nothing is open" : `the innermost open construct is ${other}`;
    throw new IrError(`${caller} expected an earlier ${opener}, but ${found}`);
  }

  /** A phi that merges the two branches of the if just before the cursor. */
  ifPhi(thenValue: Def, elseValue: Def): PhiInstr {
    checkValue(thenValue, "ifPhi", 0);
    checkValue(elseValue, "ifPhi", 1);
    const node = getCursorBlock(this.cursor).prev;
    if (node?.kind !== "if") throw new IrError("ifPhi expected to come after popIf");
    if (formatShape(thenValue) !== formatShape(elseValue))
      throw createSourceError("ifPhi", 1, formatShape(thenValue), elseValue);
    const phi = this.phi(thenValue.numComponents, thenValue.bitSize);
    if (node.thenList.last.jump === null) addPhiSource(phi, node.thenList.last, thenValue);
    if (node.elseList.last.jump === null) addPhiSource(phi, node.elseList.last, elseValue);
    return phi;
  }

  /** A phi at the top of the cursor's block. Add its sources with `addPhiSource`. */
  phi(components = 1, bitSize: BitSize = 32): PhiInstr {
    const phi = createInstr("phi", null, components, bitSize);
    const cursor = this.cursor;
    if (cursor.instr === null || cursor.instr.kind === "phi") return this.insert(phi);
    phi.origin = this.origin;
    insertInstr(afterPhis(cursor.instr.block), phi);
    return phi;
  }

  jump(op: JumpOp): JumpInstr {
    if ((op === "break" || op === "continue") && enclosingLoop(getCursorBlock(this.cursor)) === null)
      throw new IrError(`A ${op} must be inside pushLoop and popLoop`);
    return this.insert(createInstr("jump", op, 0, 32));
  }

  /** `if (condition) break;` */
  breakIf(condition: Def): If {
    this.pushIf(condition);
    this.jump("break");
    return this.popIf();
  }

  call(callee: FunctionImpl, ...args: Def[]): CallInstr {
    if (args.length !== callee.params.length)
      throw new IrError(`${callee.name} expected ${callee.params.length} arguments, but got ${args.length}`);
    for (const [index, { numComponents, bitSize }] of callee.params.entries()) {
      const arg = args[index];
      checkValue(arg, callee.name, index);
      if (arg.numComponents === numComponents && arg.bitSize === bitSize) continue;
      throw createSourceError(callee.name, index, `${bitSize}x${numComponents}`, arg);
    }
    return this.insertWithSources(createInstr("call", callee, 0, 32), args);
  }

  loadParam(paramIdx: number): IntrinsicInstr {
    const param = this.impl.params[paramIdx];
    if (param === undefined) throw new IrError(`${this.impl.name} has no parameter ${paramIdx}`);
    return this.rawIntrinsic(intrinsics.load_param, [], param.numComponents, param.bitSize, attributes({ paramIdx }));
  }
}

/** Creates a shader and calls `body` to build its entry point. */
export function buildShader(stage: Stage, body: (b: Builder) => void, name = ""): Shader {
  if (!stages.includes(stage)) throw new IrError(`Expected a stage (${stages.join(", ")}), not "${stage}"`);
  const shader = new Shader(stage, name);
  const b = new Builder(shader.addFunction("main", { isEntry: true }));
  body(b);
  b.finish();
  return shader;
}
