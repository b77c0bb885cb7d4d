import type { Handlers } from "../context.ts";
import { arithmeticHandlers } from "./arithmetic.ts";
import { callHandlers } from "./calls.ts";
import { compositeHandlers } from "./composite.ts";
import { conversionHandlers } from "./conversion.ts";
import { extendedHandlers } from "./extended.ts";
import { imageHandlers } from "./image.ts";
import { matrixHandlers } from "./matrix.ts";
import { memoryHandlers } from "./memory.ts";
import { stageHandlers } from "./stage.ts";
import { subgroupHandlers } from "./subgroup.ts";
import { synchronizationHandlers } from "./synchronization.ts";

/** The instructions without side effects, which OpSpecConstantOp may also use. */
export const pureHandlers: Handlers = { ...arithmeticHandlers, ...conversionHandlers, ...compositeHandlers };

/** The handler of each instruction that can occur inside a block. */
export const handlers: Handlers = {
  ...pureHandlers,
  ...matrixHandlers,
  ...memoryHandlers,
  ...callHandlers,
  ...imageHandlers,
  ...synchronizationHandlers,
  ...subgroupHandlers,
  ...stageHandlers,
  ...extendedHandlers,
  Nop: () => {},
  NoLine: (ctx) => {
    ctx.b.origin = 0;
  },
  Line: (ctx, inst) => {
    ctx.b.origin = inst.getWord(1);
  },
};
