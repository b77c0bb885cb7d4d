/** OpExtInst: the GLSL and OpenCL extended instruction sets. */
import { GlslOp, OpenClOp } from "../../../spirv/grammar.ts";
import type { EnumTable } from "../binary.ts";
import type { Handler, Handlers } from "../context.ts";
import { glslHandlers } from "./glsl-std.ts";
import { openClHandlers } from "./opencl-std.ts";

/** Non-semantic instruction sets, such as DebugPrintf and debug information. */
const IGNORED_SETS = /^(NonSemantic\.|OpenCL\.DebugInfo|DebugInfo$)/;

export const extendedHandlers: Handlers = {
  ExtInst(ctx, inst) {
    const set =
      ctx.module.instructionSets.get(inst.getWord(0)) ?? inst.fail(`%${inst.getWord(0)} is not an instruction set`);
    const findHandler = <Name extends string>(names: EnumTable<Name>, handlers: Handlers<Name>): Handler => {
      const name = inst.getEnum(names, 1, `instruction of ${set}`);
      return handlers[name] ?? inst.failUnsupported(`${name} of ${set} is not supported`);
    };
    if (IGNORED_SETS.test(set)) return undefined;
    if (set !== "GLSL.std.450" && set !== "OpenCL.std")
      inst.failUnsupported(`the instruction set ${set} is not supported`);
    const handler = set === "OpenCL.std" ? findHandler(OpenClOp, openClHandlers) : findHandler(GlslOp, glslHandlers);
    ctx.inst = inst.reinterpret(inst.op, 2);
    return handler(ctx, ctx.inst);
  },
};
