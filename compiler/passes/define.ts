/** Pass constructors and shader traversal helpers, shared by built-in and user-defined passes. */

import type { MetadataName } from "../analysis/metadata.ts";
import { createPass, type Pass, type PassContext, type PassDefinition } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { cfNodesInnermostFirst, type If } from "../ir/control-flow.ts";
import { replaceInstr } from "../ir/edit.ts";
import { type AluInstr, type Def, type Instr, type InstrOfKind, type IntrinsicInstr, isDef } from "../ir/instr.ts";
import type { IntrinsicOp } from "../ir/intrinsics.ts";
import type { AluOp } from "../ir/ops/index.ts";
import type { FunctionImpl, Program, Shader } from "../ir/shader.ts";
import { nirLanguage, programLanguage } from "./language.ts";

export type NirPass<Options = object> = Pass<Shader, Options>;
export type LinkPass<Options = object> = Pass<Program, Options>;

export interface NirPassDefinition<IR, Options> extends PassDefinition<IR, Options> {
  readonly requires?: readonly MetadataName[];
  readonly requiresLazily?: readonly MetadataName[];
  readonly preserves?: readonly MetadataName[];
}

/** Creates a pass that runs on one shader. */
export function nirPass<Options extends object>(definition: NirPassDefinition<Shader, Options>): NirPass<Options> {
  return createPass(nirLanguage, definition);
}

/** Creates a pass that runs on all stages of a program. */
export function linkPass<Options extends object>(definition: NirPassDefinition<Program, Options>): LinkPass<Options> {
  return createPass(programLanguage, definition);
}

/** Visits every item, and returns whether any visit made progress. */
export function visitAll<Item>(items: readonly Item[], visit: (item: Item) => boolean): boolean {
  let progress = false;
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    if (visit(item)) progress = true;
  }
  return progress;
}

/**
 * Runs `visit` on each function. A function for which `visit` returns false keeps its metadata, so call once per pass.
 */
export function forEachFunction(shader: Shader, visit: (impl: FunctionImpl) => boolean): boolean {
  let progress = false;
  for (let i = 0, functions = shader.functions; i < functions.length; i++) {
    const impl = functions[i];
    if (visit(impl)) progress = true;
    else impl.untouched = true;
  }
  return progress;
}

/** Like `forEachFunction`, but visits each if, innermost first. */
export function forEachIf(shader: Shader, visit: (node: If) => boolean): boolean {
  return forEachFunction(shader, (impl) =>
    visitAll(cfNodesInnermostFirst(impl), (node) => node.kind === "if" && visit(node)),
  );
}

/**
 * An instruction visitor. Returns false or null for no change, true if it edited the IR itself, or a value that
 * replaces `instr`. The cursor of `b` is immediately before `instr`.
 */
export type InstrVisitor<Kind> = (b: Builder, instr: Kind) => Def | boolean | null | undefined;

/**
 * Visits each instruction of `kind` (or of "any" kind) in program order. The visitor may remove the instruction, and
 * may insert instructions and control flow before it. Inserted instructions are not visited.
 */
export function rewriteInstrs<Kind extends Instr["kind"] | "any">(
  shader: Shader,
  ctx: PassContext,
  kind: Kind,
  visit: InstrVisitor<Kind extends Instr["kind"] ? InstrOfKind<Kind> : Instr>,
): boolean {
  return rewriteAll(shader, ctx, kind, null, visit as InstrVisitor<Instr>);
}

/** Like `rewriteInstrs`, but visits only the ALU instructions and intrinsics whose op is in `ops`. */
export function rewriteOps<Op extends AluOp | IntrinsicOp>(
  shader: Shader,
  ctx: PassContext,
  ops: readonly Op[],
  visit: InstrVisitor<Op extends AluOp ? AluInstr : IntrinsicInstr>,
): boolean {
  return rewriteAll(shader, ctx, "any", ops, visit as InstrVisitor<Instr>);
}

function rewriteAll(
  shader: Shader,
  ctx: PassContext,
  kind: Instr["kind"] | "any",
  ops: readonly object[] | null,
  visit: InstrVisitor<Instr>,
): boolean {
  const anyKind = kind === "any";
  let progress = false;
  for (let j = 0, functions = shader.functions; j < functions.length; j++) {
    const impl = functions[j];
    let b: Builder | null = null;
    for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
      const block = blocks[i];
      for (let instr = block.first, next: Instr | null; instr !== null; instr = next) {
        next = instr.next;
        if (!(ops === null ? anyKind || instr.kind === kind : hasAnyOp(instr, ops)) || instr.removed) continue;
        b ??= new Builder(impl);
        ctx.current = instr;
        const result = visit(b.at(instr), instr);
        if (!result) continue;
        if (result !== true && result !== instr && isDef(instr)) replaceInstr(instr, result);
        progress = true;
      }
    }
  }
  ctx.current = null;
  return progress;
}

function hasAnyOp({ kind, op }: Instr, ops: readonly object[]): boolean {
  if (kind !== "alu" && kind !== "intrinsic") return false;
  for (let i = 0; i < ops.length; i++) {
    if (ops[i] === op) return true;
  }
  return false;
}
