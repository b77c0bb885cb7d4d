/** Reads SPIR-V: Vulkan's and OpenGL's shaders, and OpenCL's kernels. Each entry point is a separate shader. */
import { InputError, IrError } from "../../ir/errors.ts";
import type { Shader } from "../../ir/shader.ts";
import { ValidationError, validateShader } from "../../ir/validate.ts";
import { checkCallGraph } from "../call-graph.ts";
import { markExact } from "../glsl/emit/exact.ts";
import type { InputEntry, ReadOptions } from "../input.ts";
import { declareConstant } from "./constants.ts";
import { Context } from "./context.ts";
import { applyExecutionModes } from "./execution-modes.ts";
import { translateFunction } from "./function.ts";
import { getParams } from "./instructions/calls.ts";
import { type EntryPoint, SpirvModule } from "./module.ts";
import { declareType } from "./types.ts";
import { VariableDeclarer } from "./variables.ts";

export { isSpirv, toWords } from "./binary.ts";

/** Lists a module's entry points. Each is named `file` if it is the only one, else `file:name[.stage]`. */
export function openSpirv(words: Uint32Array, file: string, options: ReadOptions = {}): InputEntry[] {
  const module = new SpirvModule(words, file);
  const { entryPoints } = module;
  const hasDuplicateNames = new Set(entryPoints.map((entry) => entry.name)).size < entryPoints.length;
  return entryPoints.map((entry) => {
    const name = entryPoints.length === 1 ? file : `${file}:${entry.name}${hasDuplicateNames ? `.${entry.stage}` : ""}`;
    return { name, read: () => ({ name, shaders: [translateEntryPoint(module, entry, name, options)] }) };
  });
}

function translateEntryPoint(module: SpirvModule, entry: EntryPoint, name: string, options: ReadOptions): Shader {
  const ctx = new Context(module, entry, name);
  try {
    declareGlobals(ctx, options);
    applyExecutionModes(ctx);
    translateFunctions(ctx);
    validateShader(ctx.shader);
    const invariants = ctx.shader.variables.filter((variable) => variable.invariant);
    if (invariants.length > 0) markExact(ctx.shader, invariants);
  } catch (error) {
    // Operand types are checked only by the builder and the validator, so their errors mean invalid input.
    const location = { file: module.file, wordOffset: entry.inst.offset };
    if (error instanceof ValidationError) throw new InputError(`the module is not valid. ${error.message}`, location);
    if (error instanceof IrError) ctx.fail(error.message);
    throw error;
  }
  checkCallGraph(ctx.shader, (reason, call) => ctx.callSites.get(call)?.fail(reason) ?? ctx.fail(reason));
  return ctx.shader;
}

function declareGlobals(ctx: Context, { specialisation }: ReadOptions): void {
  const variables = new VariableDeclarer(ctx);
  const interfaceIds = new Set(ctx.entry.interfaceIds);
  const isOnlyEntryPoint = ctx.module.entryPoints.length === 1;
  for (const inst of ctx.module.globals) {
    ctx.inst = inst;
    if (inst.op.startsWith("Type")) {
      declareType(ctx, inst);
    } else if (inst.op === "Variable") {
      const { storage } = ctx.getType(inst.type);
      const isInterface = storage === "Input" || storage === "Output";
      variables.declare(inst, interfaceIds.has(inst.result) || (isOnlyEntryPoint && !isInterface));
    } else {
      declareConstant(ctx, inst, specialisation);
    }
  }
}

/** A call adds its callee to `ctx.functions`, so only reachable functions are translated. */
function translateFunctions(ctx: Context): void {
  const { module, entry, shader } = ctx;
  ctx.inst = entry.inst;
  ctx.functions.set(entry.functionId, shader.entry);
  for (const [id, impl] of ctx.functions) {
    const source = module.functions.get(id) ?? entry.inst.fail(`%${id} is not a function`);
    if (source.blocks.length === 0) entry.inst.fail(`function %${id} has no body`);
    if (impl.isEntry) impl.params = getParams(ctx, source);
    if (impl.isEntry && impl.params.length > 0 && shader.stage !== "kernel")
      source.inst.fail("a shader entry point must have no parameters and return void");
    translateFunction(ctx, source, impl);
  }
}
