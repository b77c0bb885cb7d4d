/** Inlines every call into the entry point, and removes the other functions. Returns must be lowered first. */
import { Builder } from "../ir/builder.ts";
import { reinsertCf } from "../ir/cf-edit.ts";
import { cloneCf, cloneInstr, Remap } from "../ir/clone.ts";
import type { CfList } from "../ir/control-flow.ts";
import { afterCfList, beforeInstr, type Cursor } from "../ir/cursor.ts";
import { linkInstr, removeInstr, replaceInstr } from "../ir/edit.ts";
import { InputError, IrError } from "../ir/errors.ts";
import type { CallInstr, Def, DerefInstr, Instr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import type { FunctionImpl, Shader } from "../ir/shader.ts";
import type { VariableMode } from "../ir/variable.ts";
import { nirPass } from "./define.ts";

const MAX_INSTRUCTIONS = 1_000_000;

export const inlineFunctions = nirPass({
  name: "inline_functions",
  summary: "Inlines every call into the entry point, and removes the other functions",
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    const entry = shader.entry;
    if (shader.functions.length === 1) return false;
    const infos = analyzeCallGraph(shader);
    if (!ctx.fire("inline", null)) return false;

    // Inlining the last call first keeps the block tail that each split moves short.
    const calls = [...(infos.get(entry)?.calls ?? [])];
    for (let call = calls.pop(); call !== undefined; call = calls.pop()) {
      ctx.current = call;
      const info = infos.get(call.op) as FunctionInfo;
      // A function's last call takes the original body instead of a clone.
      const remap = --info.remainingCopies === 0 ? moveBody(call) : copyBody(call);
      for (let i = 0, parameters = info.parameters; i < parameters.length; i++) {
        const parameter = parameters[i];
        bindArgument(remap.getDef(parameter), call.srcs[parameter.attrs.paramIdx].def);
      }
      removeInstr(call);
      for (const inner of info.calls) calls.push(remap.getInstr(inner));
    }
    shader.functions = [entry];
    return true;
  },
});

interface FunctionInfo {
  readonly calls: CallInstr[];
  readonly parameters: IntrinsicInstr[];
  /** The function's instruction count. Includes all callees once `includesCallees` is set. */
  size: number;
  includesCallees: boolean;
  /** The number of times that the function remains to be inlined. */
  remainingCopies: number;
}

/** Analyzes the functions reachable from the entry point. Rejects recursion and excessive size before any cloning. */
function analyzeCallGraph(shader: Shader): Map<FunctionImpl, FunctionInfo> {
  const infos = new Map<FunctionImpl, FunctionInfo>();
  const postorder: FunctionInfo[] = [];
  const stack: { info: FunctionInfo; next: number }[] = [];
  const pushFunction = (impl: FunctionImpl): void => {
    const info = analyzeFunction(impl);
    infos.set(impl, info);
    stack.push({ info, next: 0 });
  };

  pushFunction(shader.entry);
  for (let frame = stack.at(-1); frame !== undefined; frame = stack.at(-1)) {
    const { info } = frame;
    const call = info.calls[frame.next];
    if (call === undefined) {
      info.includesCallees = true;
      postorder.push(info);
      stack.pop();
      continue;
    }
    const callee = infos.get(call.op);
    if (callee === undefined) {
      pushFunction(call.op);
      continue;
    }
    const location = { file: shader.name || undefined, line: call.origin || undefined };
    if (!callee.includesCallees)
      throw new InputError(`${call.op.name} calls itself, and a shader cannot recurse`, location);
    info.size += callee.size;
    frame.next++;
    if (info.size > MAX_INSTRUCTIONS)
      throw new InputError(`inlining would give more than the limit of ${MAX_INSTRUCTIONS} instructions`, location);
  }
  for (const { calls, remainingCopies } of postorder.reverse()) {
    for (const call of calls) (infos.get(call.op) as FunctionInfo).remainingCopies += remainingCopies;
  }
  return infos;
}

function analyzeFunction(impl: FunctionImpl): FunctionInfo {
  const info: FunctionInfo = {
    calls: [],
    parameters: [],
    size: 0,
    includesCallees: false,
    remainingCopies: impl.isEntry ? 1 : 0,
  };
  const initialized = impl.isEntry ? undefined : impl.locals.find((local) => local.initializer !== null);
  if (initialized) throw new IrError(`${initialized.name} has an initializer: run lower_variable_initializers first`);
  for (const block of impl.blocks) {
    if (block.jump?.op === "return" && !impl.isEntry)
      throw new IrError(`${impl.name} still returns: run lower_returns first`);
    for (let instr = block.first; instr !== null; instr = instr.next) {
      info.size++;
      if (instr.kind === "call") info.calls.push(instr);
      else if (instr.kind === "intrinsic" && instr.op === intrinsics.load_param) info.parameters.push(instr);
    }
  }
  return info;
}

function copyBody(call: CallInstr): Remap {
  const remap = new Remap();
  const caller = call.block.impl;
  const { locals, body } = call.op;
  for (const local of locals) {
    const copy = local.clone();
    copy.id = caller.shader.nextId++;
    caller.locals.push(copy);
    remap.set(local, copy);
  }
  if (!isStraightLine(body)) {
    insertBody(cloneCf(body, remap, caller), call);
    return remap;
  }
  for (let instr = body.first.first; instr !== null; instr = instr.next)
    linkInstr(call.block, call.prev, cloneInstr(instr, remap));
  return remap;
}

const IDENTITY_REMAP = new Remap();

function moveBody(call: CallInstr): Remap {
  const caller = call.block.impl;
  const { locals, body, blocks } = call.op;
  for (const local of locals) caller.locals.push(local);
  if (!isStraightLine(body)) {
    for (const block of blocks) block.impl = caller;
    insertBody(body, call);
    return IDENTITY_REMAP;
  }
  for (let instr = body.first.first, next: Instr | null; instr !== null; instr = next) {
    next = instr.next;
    linkInstr(call.block, call.prev, instr);
  }
  return IDENTITY_REMAP;
}

/** A straight-line body can be inserted without splitting the caller's block. */
function isStraightLine(body: CfList): boolean {
  return body.first === body.last && body.last.jump === null;
}

function insertBody(body: CfList, call: CallInstr): void {
  reinsertCf(body, body.last.jump === null ? beforeInstr(call) : wrapForHalt(call));
}

/** A halt must end its block, so a body that ends in a halt is wrapped in `if (true)`. */
function wrapForHalt(call: CallInstr): Cursor {
  const b = new Builder(call.block.impl).at(call);
  return afterCfList(b.pushIf(b.immBool(true)).thenList);
}

/** Substitutes `argument` for `parameter`, and removes the callee's pointer casts that are now redundant. */
function bindArgument(parameter: Def, argument: Def): void {
  if (argument.kind === "deref") {
    for (let i = 0, uses = parameter.uses; i < uses.length; i++) {
      const { user } = uses[i];
      if (user.kind !== "deref" || user.op !== "cast" || user.type !== argument.type) continue;
      if (user.uses.some((use) => use.user.kind === "deref" && use.user.op === "ptr_as_array")) continue;
      setMode(user, argument.mode);
      replaceInstr(user, argument);
    }
  }
  replaceInstr(parameter, argument);
}

function setMode(deref: DerefInstr, mode: VariableMode): void {
  if (deref.mode === mode) return;
  deref.mode = mode;
  for (const { user } of deref.uses) {
    if (user.kind === "deref" && user.op !== "cast") setMode(user, mode);
  }
}
