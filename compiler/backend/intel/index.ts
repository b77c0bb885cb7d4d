/** The public interface of the Intel back end. */
export { registerPressure } from "./analysis/liveness.ts";
export { computeStatistics } from "./analysis/statistics.ts";
export { type IntelDeviceInfo, ivyBridge, sandyBridge, skylake } from "./device-info.ts";
export { InstBuilder } from "./ir/builder.ts";
export { Inst } from "./ir/instruction.ts";
export { defineIntelPass, getVariantName, intelLanguage } from "./ir/language.ts";
export { Cond, eu, Predicate } from "./ir/opcodes.ts";
export { IntelProgram } from "./ir/program.ts";
export { Reg } from "./ir/reg.ts";
export { createIntelBackEnd, isVec4 } from "./pipeline.ts";
export { printIga } from "./print/iga.ts";
export { printProgram } from "./print/mesa.ts";
export { simulate } from "./simulator/index.ts";
