/** The NIR half of every target's pipeline: from a program as read to the lowered NIR that a back end takes. */
import type { LegalOps } from "../backend/common/device-info.ts";
import { checkpoint, eachStage, fixpoint, onProgress, type PipelineNode, when } from "../driver/nodes.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { ops } from "../ir/ops/index.ts";
import type { Shader } from "../ir/shader.ts";
import { isScalarOrVector } from "../ir/types.ts";
import { copyProp } from "../passes/copy-prop.ts";
import { inlineFunctions } from "../passes/inline-functions.ts";
import { hoistVaryings } from "../passes/link/hoist-varyings.ts";
import { packVaryings } from "../passes/link/pack-varyings.ts";
import { propagateVaryings } from "../passes/link/propagate-varyings.ts";
import { removeDeadVaryings } from "../passes/link/remove-dead-varyings.ts";
import { lowerBlendEquationAdvanced } from "../passes/lower-blend-equation-advanced.ts";
import { isDump, lowerDriverForms } from "../passes/lower-driver-forms.ts";
import { lowerExplicitIo } from "../passes/lower-explicit-io.ts";
import { lowerIdiv, optIdivConst } from "../passes/lower-idiv.ts";
import { lowerIndirectDerefs } from "../passes/lower-indirect-derefs.ts";
import { lowerIo, lowerIoToTemporaries } from "../passes/lower-io.ts";
import { lowerMemcpy } from "../passes/lower-memcpy.ts";
import { lowerPacking } from "../passes/lower-packing.ts";
import { lowerReturns } from "../passes/lower-returns.ts";
import { lowerSamplers } from "../passes/lower-samplers.ts";
import { lowerComputeSystemValues } from "../passes/lower-system-values.ts";
import { type LowerTexOptions, lowerTex } from "../passes/lower-tex.ts";
import { lowerAluToScalar, lowerPhisToScalar } from "../passes/lower-to-scalar.ts";
import { lowerVarsToSsa } from "../passes/lower-vars-to-ssa.ts";
import { lowerAlu, optAlgebraic, optAlgebraicLate } from "../passes/opt-algebraic.ts";
import { optConditionalDiscard } from "../passes/opt-conditional-discard.ts";
import { optConstantFolding } from "../passes/opt-constant-folding.ts";
import { optCopyPropVars } from "../passes/opt-copy-prop-vars.ts";
import { optCse } from "../passes/opt-cse.ts";
import { optDce } from "../passes/opt-dce.ts";
import { optDeadCf } from "../passes/opt-dead-cf.ts";
import { optDeadWriteVars } from "../passes/opt-dead-write-vars.ts";
import { optDeref } from "../passes/opt-deref.ts";
import { optHoistCommon } from "../passes/opt-hoist-common.ts";
import { optIf } from "../passes/opt-if/index.ts";
import { optLargeConstants } from "../passes/opt-large-constants.ts";
import { optLoop } from "../passes/opt-loop.ts";
import { optLoopUnroll } from "../passes/opt-loop-unroll/index.ts";
import { optMemcpy } from "../passes/opt-memcpy.ts";
import { optPeepholeFfma } from "../passes/opt-peephole-ffma.ts";
import { optPeepholeSelect } from "../passes/opt-peephole-select.ts";
import { optRemovePhis } from "../passes/opt-remove-phis.ts";
import { optUndef } from "../passes/opt-undef.ts";
import { lowerRegsToSsa } from "../passes/registers.ts";
import { type LowerableOp, loweringRules } from "../passes/rules/lowering.ts";
import { shrinkVecArrayVars } from "../passes/split-vars/shrink-vec-array-vars.ts";
import { splitArrayVars } from "../passes/split-vars/split-array-vars.ts";
import { splitStructVars } from "../passes/split-vars/split-struct-vars.ts";
import { lowerVarCopies, splitVarCopies } from "../passes/var-copies.ts";
import { lowerGlobalVarsToLocal, lowerVariableInitializers, removeDeadVariables } from "../passes/variables.ts";

/** The options that adapt the NIR pipeline to a GPU. */
export interface NirCompilerOptions {
  /** The shaders whose ALU instructions stay vectors, and whose uniforms are laid out in vec4s. */
  readonly vector?: (shader: Shader) => boolean;
  /** Any other op that has a lowering rule is lowered. So are fsub, isub, fdiv, fmod and frem. */
  readonly legalOps: LegalOps;
  readonly hasIntegerDivide: boolean;
  /** Whether multiplications are fused into additions, and whether the fused form can take immediates. */
  readonly ffma: "never" | "withoutImmediates" | "always";
  /** A temporary array that is indexed at run time and is longer than this goes to scratch memory. */
  readonly maxSelectElements: number;
  readonly maxUnrollIterations?: number;
  /** The texture operations to lower, in addition to those that are always lowered. */
  readonly lowerTexOptions?: Partial<LowerTexOptions>;
  /** Target-specific lowering. It runs after inputs, outputs and textures are lowered, before the optimization loop. */
  readonly early?: readonly PipelineNode[];
  /** Target-specific final steps, such as opt_sink and opt_move. */
  readonly late?: readonly PipelineNode[];
}

const alwaysLowered: readonly LowerableOp[] = ["fsub", "isub", "fdiv", "fmod", "frem"];

/** Lowered after the loop, because more algebraic rules match these ops than their expansions. */
const loweredLate: readonly LowerableOp[] = [
  "flrp",
  "fpow",
  "fsign",
  "fsqrt",
  "ffract",
  "fceil",
  "iabs",
  "isign",
  "imod",
  "find_lsb",
];

const hasTemporaries = (shader: Shader): boolean => shader.entry.locals.length > 0;
const hasAggregateTemporaries = (shader: Shader): boolean =>
  shader.entry.locals.some(({ type }) => type.kind === "array" || type.kind === "struct");
const hasWritableMemory = (shader: Shader): boolean =>
  hasTemporaries(shader) ||
  isKernel(shader) ||
  shader.variables.some((v) => (v.mode === "ssbo" || v.mode === "shared") && v.driverLocation < 0);
const hasIndexableInterface = (shader: Shader): boolean =>
  shader.variables.some(({ mode, type }) => (mode === "shader_in" || mode === "shader_out") && !isScalarOrVector(type));
const isKernel = (shader: Shader): boolean => shader.stage === "kernel";
const usesPointers = (shader: Shader): boolean =>
  isKernel(shader) ||
  (hasWritableMemory(shader) && shader.entry.instrs.some(({ op }) => op === intrinsics.memcpy_deref));
/** No back end takes kernels, so their pointers stay derefs. */
const hasNoPointers = (shader: Shader): boolean => !isKernel(shader);
const hasControlFlow = (shader: Shader): boolean => shader.entry.blocks.length > 1;

/** The nodes of a pipeline's `optimizer`. */
export function createNirPipeline(options: NirCompilerOptions): PipelineNode[] {
  const { vector: isVector = () => false } = options;
  const scalarize = when("scalar", (shader: Shader) => !isVector(shader), [lowerPhisToScalar, lowerAluToScalar]);
  const optimizationLoop = createOptimizationLoop(options, scalarize);
  return [
    eachStage("lower", [
      ...inliningPasses,
      lowerBlendEquationAdvanced,
      lowerIoToTemporaries,
      lowerVarsToSsa,
      removeDeadVariables.with({ modes: ["function_temp", "shader_in", "uniform", "ubo", "image", "system"] }),
      when("pointers", usesPointers, [
        fixpoint("pointers", [lowerVarsToSsa, copyProp, optDeref, optMemcpy, optDce]),
        lowerMemcpy,
      ]),
      // This turns an indexed copy of a uniform array, as a call makes, into a read of the array itself.
      when("aggregates", hasAggregateTemporaries, [optDeref, optCopyPropVars, removeDeadVariables]),
      ...createInterfaceLowering(isVector),
      lowerComputeSystemValues,
      options.lowerTexOptions ? lowerTex.with(options.lowerTexOptions) : lowerTex,
      lowerPacking,
      lowerAlu([...alwaysLowered, ...listIllegalOps(options).filter((op) => !loweredLate.includes(op))]),
      ...(options.early ?? []),
      optUndef,
      optDce,
    ]),
    removeDeadVaryings,
    checkpoint("lowered"),
    eachStage("optimize", [
      scalarize,
      optimizationLoop,
      onProgress(createMemoryLowering(options), [scalarize, optimizationLoop]),
    ]),
    onProgress([propagateVaryings], [eachStage("optimize again", [optimizationLoop])]),
    hoistVaryings,
    removeDeadVaryings,
    packVaryings,
    checkpoint("linked"),
    eachStage("finish", [...createFinalPasses(options, scalarize), ...(options.late ?? [])]),
  ];
}

function listIllegalOps({ legalOps }: NirCompilerOptions): LowerableOp[] {
  return (Object.keys(loweringRules) as LowerableOp[]).filter((name) => !legalOps.has(ops[name]));
}

const inliningPasses: readonly PipelineNode[] = [
  lowerRegsToSsa,
  when("dump", isDump, [lowerDriverForms]),
  lowerVariableInitializers,
  lowerReturns,
  inlineFunctions,
  lowerGlobalVarsToLocal,
];

/** Read-only variables are lowered first, so that later passes visit one load instead of a deref chain. */
function createInterfaceLowering(isVector: (shader: Shader) => boolean): PipelineNode[] {
  const readOnly = lowerExplicitIo.with({ modes: ["uniform", "push_const", "ubo"] });
  return [
    when("temporaries", hasTemporaries, [splitVarCopies]),
    lowerVarCopies,
    when("indexed interface", hasIndexableInterface, [
      lowerIndirectDerefs.with({ modes: ["shader_in", "shader_out"] }),
    ]),
    lowerIo,
    when("no pointers", hasNoPointers, [
      lowerSamplers,
      when("vec4", isVector, [readOnly.with({ layout: "vec4" })]),
      readOnly,
    ]),
  ];
}

function createOptimizationLoop(options: NirCompilerOptions, scalarize: PipelineNode): PipelineNode {
  return fixpoint("optimization", [
    when("temporaries", hasTemporaries, [onProgress([lowerVarsToSsa], [scalarize]), removeDeadVariables]),
    when("temporaries", hasTemporaries, [
      onProgress([splitStructVars, splitArrayVars, shrinkVecArrayVars], [scalarize]),
    ]),
    when("memory", hasWritableMemory, [optDeref, optCopyPropVars, optDeadWriteVars]),
    copyProp,
    optConstantFolding,
    optCse,
    optDce,
    optAlgebraic,
    optUndef,
    when("control flow", hasControlFlow, [
      optRemovePhis,
      optDeadCf,
      optLoop,
      optIf,
      optHoistCommon,
      optPeepholeSelect,
      optConditionalDiscard,
      optLoopUnroll.with({ maxIterations: options.maxUnrollIterations ?? 33, costPerIteration: 34 }),
    ]),
  ]);
}

/** Writable variables keep their derefs until loop unrolling and the variable passes have run. */
function createMemoryLowering({ maxSelectElements }: NirCompilerOptions): PipelineNode[] {
  return [
    when("temporaries", hasTemporaries, [
      optLargeConstants,
      lowerIndirectDerefs.with({ maxElements: maxSelectElements }),
      lowerVarsToSsa,
      removeDeadVariables,
    ]),
    when("no pointers", hasNoPointers, [lowerExplicitIo.with({ modes: ["ssbo", "shared", "function_temp"] })]),
    optIdivConst,
  ];
}

function createFinalPasses(options: NirCompilerOptions, scalarize: PipelineNode): PipelineNode[] {
  const remainingLowering = [
    ...(options.hasIntegerDivide ? [] : [lowerIdiv]),
    lowerAlu([...alwaysLowered, ...listIllegalOps(options)]),
  ];
  const fuse = optPeepholeFfma.with({ avoidConstants: options.ffma === "withoutImmediates" });
  return [
    onProgress(remainingLowering, [scalarize, optConstantFolding, optCse, optDce]),
    optAlgebraicLate,
    ...(options.ffma === "never" ? [] : [fuse, optAlgebraicLate]),
    copyProp,
    optCse,
    optDce,
  ];
}
