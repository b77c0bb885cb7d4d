/** Translates one function. A phi becomes a variable, which its predecessors store and its block loads. */
import { Builder } from "../../ir/builder.ts";
import { removeInstr } from "../../ir/edit.ts";
import { assertDefined } from "../../ir/errors.ts";
import type { Def, DerefInstr } from "../../ir/instr.ts";
import type { Bits } from "../../ir/numbers.ts";
import type { FunctionImpl } from "../../ir/shader.ts";
import { isOpaque } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import { repairSsa } from "../../passes/registers.ts";
import type { Inst } from "./binary.ts";
import { readLiteral } from "./constants.ts";
import type { Context } from "./context.ts";
import { type BlockTranslator, FlowEmitter } from "./control-flow/emit.ts";
import { buildGraph, type Node } from "./control-flow/graph.ts";
import { structurize } from "./control-flow/structure.ts";
import { ElementCopyMatcher } from "./element-copies.ts";
import { loadParameters } from "./instructions/calls.ts";
import { handlers } from "./instructions/index.ts";
import { getLazyValue, loadOperand, storeOperand } from "./instructions/memory.ts";
import type { SpirvBlock, SpirvFunction } from "./module.ts";

export function translateFunction(ctx: Context, source: SpirvFunction, impl: FunctionImpl): void {
  ctx.b = new Builder(impl);
  ctx.results.clear();
  ctx.inst = source.inst;
  const translator = new FunctionTranslator(ctx, source);
  const nodes = buildGraph(source, (block) => translator.readCases(block));
  translator.declarePhis(nodes);
  new FlowEmitter(ctx.b, translator).emit(structurize(nodes));

  const lastJump = impl.body.last.jump;
  if (lastJump?.op === "return") removeInstr(lastJump);
  // Flags and guarded continue constructs add CFG paths on which a def does not dominate its uses.
  if (nodes.length > 1) repairSsa(impl);
  impl.metadata.clear();
}

class FunctionTranslator implements BlockTranslator {
  private readonly returnDeref: DerefInstr | null;
  private readonly elementCopies: ElementCopyMatcher;
  private readonly phiVariables = new Map<Inst, Variable>();
  /** By predecessor label: the phis that have a source in that block, and the source ids. */
  private readonly phiSources = new Map<number, [phi: Inst, value: number][]>();
  private readonly resultTypes = new Map<number, number>();
  private readonly ctx: Context;
  private readonly source: SpirvFunction;

  constructor(ctx: Context, source: SpirvFunction) {
    this.ctx = ctx;
    this.source = source;
    this.returnDeref = loadParameters(ctx, source);
    this.elementCopies = new ElementCopyMatcher(ctx, source);
  }

  /** A switch's literals are as wide as its selector, which has not been translated yet. */
  readCases({ terminator }: SpirvBlock): [Bits, number][] {
    const { ctx, resultTypes } = this;
    if (resultTypes.size === 0) {
      for (const block of this.source.blocks) for (const inst of block.insts) resultTypes.set(inst.result, inst.type);
    }
    ctx.inst = terminator;
    const typeId = resultTypes.get(terminator.getWord(0));
    const { bitSize } = (typeId === undefined ? ctx.getValueType(terminator.getWord(0)) : ctx.getType(typeId)).nir;
    const literalWords = bitSize === 64 ? 2 : 1;
    const cases: [Bits, number][] = [];
    for (let i = 2; i < terminator.operandCount; i += literalWords + 1) {
      cases.push([readLiteral(terminator, i, bitSize), terminator.getWord(i + literalWords)]);
    }
    return cases;
  }

  declarePhis(nodes: readonly Node[]): void {
    const { ctx, phiSources } = this;
    for (const phi of nodes.flatMap((node) => node.block.insts.filter((inst) => inst.op === "Phi"))) {
      ctx.inst = phi;
      const { nir, storage } = ctx.getType(phi.type);
      if (isOpaque(nir) || (storage !== null && ctx.shader.stage !== "kernel")) {
        phi.failUnsupported("a phi of pointers or images is not supported");
      }
      this.phiVariables.set(phi, ctx.b.local(ctx.getLocalType(nir), "phi"));
      for (let i = 0; i < phi.operandCount; i += 2) {
        phiSources.getOrInsert(phi.getWord(i + 1), []).push([phi, phi.getWord(i)]);
      }
    }
  }

  translateBlock({ block }: Node): void {
    const { ctx } = this;
    for (let index = 0; index < block.insts.length;) {
      const end = this.elementCopies.translateCopy(block.insts, index);
      if (end === null) this.translate(block.insts[index]);
      index = end ?? index + 1;
    }
    for (const [phi, value] of this.phiSources.get(block.label.result) ?? []) {
      ctx.inst = phi;
      storeOperand(ctx, this.derefPhi(phi), getLazyValue(ctx, value));
    }
    this.translateTerminator(block.terminator);
  }

  private derefPhi(phi: Inst): DerefInstr {
    return this.ctx.b.derefVar(assertDefined(this.phiVariables.get(phi), "a variable for the phi"));
  }

  private translate(inst: Inst): void {
    const { ctx } = this;
    const decorations = ctx.module.getDecorations(inst.result);
    ctx.inst = inst;
    ctx.b.exact = ctx.isAlwaysExact || decorations.has("NoContraction");
    if (decorations.has("NonUniform")) ctx.nonUniform.add(inst.result);
    const handler = handlers[inst.op];
    if (handler === undefined && inst.op !== "Phi") inst.failUnsupported("this instruction is not supported");
    const result = handler === undefined ? loadOperand(ctx, this.derefPhi(inst)) : handler(ctx, inst);
    if (result !== undefined) ctx.define(inst, result);
    ctx.b.exact = false;
    ctx.countWork(0);
  }

  /** Control flow after OpKill or OpUnreachable is irrelevant, so they need no jump. */
  private translateTerminator(inst: Inst): void {
    const { ctx, returnDeref } = this;
    ctx.inst = inst;
    if (inst.op === "Kill" || inst.op === "TerminateInvocation") {
      if (ctx.shader.stage !== "fragment") inst.fail("only a fragment shader can discard");
      ctx.b.terminate();
    }
    if (inst.op === "ReturnValue")
      storeOperand(ctx, returnDeref ?? inst.fail("the function returns void"), getLazyValue(ctx, inst.getWord(0)));
    if (inst.op === "Return" || inst.op === "ReturnValue") ctx.b.jump("return");
  }

  emitBranchCondition(node: Node, target: Node): Def {
    const { ctx } = this;
    const { b } = ctx;
    ctx.inst = node.block.terminator;
    const selector = ctx.getSrc(0);
    const isFirstSuccessor = target === node.successors[0];
    if (ctx.inst.op === "BranchConditional") return isFirstSuccessor ? selector : b.inot(selector);

    const emitCaseTest = (targets: readonly Node[]): Def => {
      const tests = targets
        .flatMap((target) => node.cases.get(target) ?? [])
        .map((bits): Def => b.ieq(selector, b.immBits([bits], selector.bitSize)));
      return tests.length === 0 ? b.immBool(false) : tests.reduce((result, test) => b.ior(result, test));
    };
    return isFirstSuccessor ? b.inot(emitCaseTest(node.successors.slice(1))) : emitCaseTest([target]);
  }
}
