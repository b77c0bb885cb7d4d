/** A shader without `main` can be loaded and optimized, but not compiled to machine code or checked. */
import { Builder } from "./builder.ts";
import { InputError } from "./errors.ts";
import { defineUnknownIntrinsic } from "./intrinsics.ts";
import type { FunctionImpl, Shader } from "./shader.ts";

const MISSING_MAIN = "undefined_function_main";

/** Marks an entry point as a placeholder. The marker is an instruction, so passes, the cache and NIR text keep it. */
export function markMissingMain(entry: FunctionImpl): void {
  new Builder(entry).intrinsic(defineUnknownIntrinsic(MISSING_MAIN, 0, false));
}

/** Throws an `InputError` if the source of `shader` defined no `main`. */
export function requireMain({ entry, stage, name }: Shader): void {
  if (entry.instrs.some((instr) => instr.kind === "intrinsic" && instr.op.name === MISSING_MAIN))
    throw new InputError(`the ${stage} shader has no main()`, { file: name || undefined });
}
