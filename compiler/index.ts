/** The public names. In the REPL and the kernel they are all preloaded. */

export { divergence } from "./analysis/divergence.ts";
export { commonDominator, dominance, dominates } from "./analysis/dominance.ts";
export { liveDefs } from "./analysis/liveness.ts";
export { loopAnalysis } from "./analysis/loops.ts";
export { blockIndex, CONTROL_FLOW, instrIndex } from "./analysis/metadata.ts";
export type { CompareOptions } from "./corpus/compare.ts";
export { type Comparison, type Row, report } from "./corpus/comparison.ts";
export { type Corpus, type CorpusOptions, corpus } from "./corpus/corpus.ts";
export { withModule } from "./corpus/pipeline-spec.ts";
export type { FileOutput, Run, Verdict, Verdicts } from "./corpus/results.ts";
export type { Pass, PassContext } from "./driver/pass.ts";
export type { Pipeline } from "./driver/pipeline.ts";
export { attributes } from "./ir/attributes.ts";
export { Builder } from "./ir/builder.ts";
export { deleteCf, extractCf, extractCfList, extractCfNode, reinsertCf, removeCfNode } from "./ir/cf-edit.ts";
export { cloneCf, cloneInstr } from "./ir/clone.ts";
export type { Block, If, Loop } from "./ir/control-flow.ts";
export { blocksIn, cfNodesInnermostFirst, enclosingLoop, isInside } from "./ir/control-flow.ts";
export {
  afterBlock,
  afterBlockBeforeJump,
  afterCfList,
  afterCfNode,
  afterInstr,
  afterPhis,
  beforeBlock,
  beforeCfList,
  beforeCfNode,
  beforeInstr,
  type Cursor,
} from "./ir/cursor.ts";
export { constantIndex, derefParent, derefPath, derefSource, derefVariable, isIndirect } from "./ir/deref.ts";
export {
  addPhiSource,
  insertInstr,
  moveInstr,
  phiSource,
  removeInstr,
  replaceInstr,
  rewriteUses,
  rewriteUsesAfter,
  syncPhiSources,
} from "./ir/edit.ts";
export { InputError } from "./ir/errors.ts";
export type { AluInstr, ConstInstr, Def, DerefInstr, Instr, IntrinsicInstr, PhiInstr, TexInstr } from "./ir/instr.ts";
export { isDef } from "./ir/instr.ts";
export { intrinsics } from "./ir/intrinsics.ts";
export { FragResult, VaryingSlot, VertAttrib } from "./ir/locations.ts";
export { ops } from "./ir/ops/index.ts";
export {
  asAlu,
  asIntrinsic,
  canReorder,
  chaseScalar,
  componentsRead,
  constantBits,
  constFloat,
  constInt,
  constUint,
  hasOneUse,
  hasSideEffects,
  texSource,
  useBlock,
} from "./ir/query.ts";
export type { FunctionImpl, Program, Shader, Stage } from "./ir/shader.ts";
export { type Type, types } from "./ir/types.ts";
export { Access, type Variable } from "./ir/variable.ts";
export * from "./passes/all.ts";
export { forEachFunction, rewriteInstrs, rewriteOps } from "./passes/define.ts";
export { programLanguage } from "./passes/language.ts";
export type { ReportOptions } from "./report/index.ts";
export { patternMatcher } from "./rules/match.ts";
export type { Pattern, Rule, Rules } from "./rules/pattern.ts";
export { amd, intel } from "./session/back-ends.ts";
export { passes } from "./session/catalog.ts";
export { definePass, defineRules } from "./session/define.ts";
export { setPhiSources } from "./session/emit/phis.ts";
export type { Failure } from "./session/errors.ts";
export { assembly, build, check, glsl, load, loadAll, nir } from "./session/live/load.ts";
export type { Statistics } from "./session/live/machine-code.ts";
export { fails, isHurt, miscompiles } from "./session/live/predicates.ts";
export type { LiveProgram } from "./session/live/program.ts";
export type { LiveShader } from "./session/live/shader.ts";
export { importModule } from "./session/modules.ts";
export { pipeline } from "./session/pipelines.ts";

export { renderHtml, renderMarkdown, renderText, VIEW, type View, viewOf } from "./view/index.ts";
export { InterruptedError, interruptTasks, onProgress, type Progress } from "./view/progress.ts";
