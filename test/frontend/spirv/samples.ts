/** Modules that together cover most of the SPIR-V front end, for the execution and mutation tests. */
import { buildVertexModule } from "./assemble.ts";

/** A switch with fall-through, whose cases also continue and break the enclosing loop. */
export const loopAndSwitch = buildVertexModule({
  body: `
    %entry = OpLabel; %limit = OpLoad %int %seed; OpBranch %header
    %header = OpLabel
      %i = OpPhi %int %c0 %entry %next %step
      %sum = OpPhi %int %c0 %entry %carried %step
      OpLoopMerge %exit %step 0; OpBranch %choose
    %choose = OpLabel; OpSelectionMerge %chosen 0; OpSwitch %i %other 1 %one 2 %two 3 %step 4 %chosen
    %one = OpLabel; %more = OpIAdd %int %sum %c10; OpBranch %two
    %two = OpLabel; %from = OpPhi %int %more %one %sum %choose; %twice = OpIMul %int %from %c2; OpBranch %chosen
    %other = OpLabel; %done = OpSGreaterThanEqual %bool %i %limit; OpBranchConditional %done %exit %chosen
    %chosen = OpLabel
      %base = OpPhi %int %twice %two %sum %other %c7 %choose
      %added = OpIAdd %int %base %c1; OpBranch %step
    %step = OpLabel
      %carried = OpPhi %int %added %chosen %sum %choose
      %next = OpIAdd %int %i %c1; OpBranch %header
    %exit = OpLabel; OpStore %result %sum; OpReturn`,
});

/** result = table[seed] + length * 2, where the length is specialization constant 5, plus one. */
export const specialized = buildVertexModule({
  declarations: `
    OpDecorate %count Decoration.SpecId 5; %count = OpSpecConstant %int 2
    %length = OpSpecConstantOp %int Op.IAdd %count %c1
    %row = OpTypeArray %int %length; %rowPointer = OpTypePointer StorageClass.Function %row
    %pair = OpTypeStruct %int %row; %zero = OpConstantNull %row
    %maker = OpTypeFunction %pair %int %local`,
  body: `
    %entry = OpLabel
    %table = OpVariable %rowPointer StorageClass.Function
    %scratch = OpVariable %local StorageClass.Function %c0
    %made = OpFunctionCall %pair %make %length %scratch
    %parts = OpCompositeExtract %row %made 1; OpStore %table %parts
    %index = OpLoad %int %seed; %element = OpAccessChain %local %table %index
    %found = OpLoad %int %element; %written = OpLoad %int %scratch
    %total = OpIAdd %int %found %written; OpStore %result %total; OpReturn`,
  functions: `
    %make = OpFunction %pair 0 %maker; %given = OpFunctionParameter %int; %out = OpFunctionParameter %local
    %start = OpLabel; %double = OpShiftLeftLogical %int %given %c1; OpStore %out %double
    %filled = OpCompositeInsert %row %c20 %zero 1
    %both = OpCompositeConstruct %pair %given %filled; OpReturnValue %both; OpFunctionEnd`,
});

/** A fragment shader with a row-major matrix in a block, a separate sampler, push constants and an input block. */
export const descriptors = `
  OpCapability Capability.Shader
  %glsl = OpExtInstImport "GLSL.std.450"
  OpMemoryModel AddressingModel.Logical 1
  OpEntryPoint ExecutionModel.Fragment %main "main" %varyings %color %fragCoord
  OpExecutionMode %main ExecutionMode.OriginUpperLeft
  OpName %Scene "Scene"; OpMemberName %Scene 0 "turn"; OpName %Push "Push"; OpMemberName %Push 0 "gain"
  OpName %Varyings "Varyings"; OpMemberName %Varyings 0 "uv"; OpName %color "color"; OpName %albedo "albedo"
  OpDecorate %Scene Decoration.Block; OpMemberDecorate %Scene 0 Decoration.Offset 16
  OpMemberDecorate %Scene 0 Decoration.RowMajor; OpMemberDecorate %Scene 0 Decoration.MatrixStride 32
  OpDecorate %scene Decoration.DescriptorSet 1; OpDecorate %scene Decoration.Binding 3
  OpDecorate %Push Decoration.Block; OpMemberDecorate %Push 0 Decoration.Offset 4
  OpDecorate %Varyings Decoration.Block; OpDecorate %varyings Decoration.Location 2
  OpDecorate %color Decoration.Location 0; OpDecorate %fragCoord Decoration.BuiltIn BuiltIn.FragCoord
  %void = OpTypeVoid; %action = OpTypeFunction %void; %int = OpTypeInt 32 1; %float = OpTypeFloat 32
  %vec2 = OpTypeVector %float 2; %vec4 = OpTypeVector %float 4; %mat2 = OpTypeMatrix %vec2 2
  %c0 = OpConstant %int 0; %c1 = OpConstant %int 1
  %Scene = OpTypeStruct %mat2; %Push = OpTypeStruct %float; %Varyings = OpTypeStruct %vec2
  %image = OpTypeImage %float Dim.2D 0 0 0 1 ImageFormat.Unknown; %sampler = OpTypeSampler; %both = OpTypeSampledImage %image
  %pScene = OpTypePointer StorageClass.Uniform %Scene; %scene = OpVariable %pScene StorageClass.Uniform
  %pPush = OpTypePointer StorageClass.PushConstant %Push; %push = OpVariable %pPush StorageClass.PushConstant
  %pImage = OpTypePointer StorageClass.UniformConstant %image; %albedo = OpVariable %pImage StorageClass.UniformConstant
  %pSampler = OpTypePointer StorageClass.UniformConstant %sampler; %filter = OpVariable %pSampler StorageClass.UniformConstant
  %pVaryings = OpTypePointer StorageClass.Input %Varyings; %varyings = OpVariable %pVaryings StorageClass.Input
  %pFragCoord = OpTypePointer StorageClass.Input %vec4; %fragCoord = OpVariable %pFragCoord StorageClass.Input
  %pColor = OpTypePointer StorageClass.Output %vec4; %color = OpVariable %pColor StorageClass.Output
  %pMat = OpTypePointer StorageClass.Uniform %mat2; %pGain = OpTypePointer StorageClass.PushConstant %float
  %pUv = OpTypePointer StorageClass.Input %vec2; %pY = OpTypePointer StorageClass.Input %float
  %main = OpFunction %void 0 %action; %entry = OpLabel
  %1 = OpAccessChain %pMat %scene %c0; %turn = OpLoad %mat2 %1
  %2 = OpAccessChain %pUv %varyings %c0; %uv = OpLoad %vec2 %2
  %3 = OpAccessChain %pGain %push %c0; %gain = OpLoad %float %3
  %4 = OpAccessChain %pY %fragCoord %c1; %y = OpLoad %float %4
  %turned = OpMatrixTimesVector %vec2 %turn %uv
  %5 = OpLoad %image %albedo; %6 = OpLoad %sampler %filter; %7 = OpSampledImage %both %5 %6
  %texel = OpImageSampleImplicitLod %vec4 %7 %turned ImageOperands.Bias %gain
  %mixed = OpVectorShuffle %vec2 %texel %turned 1 4
  %most = OpExtInst %float %glsl GlslOp.FMax %gain %y
  %8 = OpCompositeConstruct %vec4 %mixed %most %gain; OpStore %color %8; OpReturn; OpFunctionEnd`;

/** out[id] = copy.count + copy.tag, where `copy` is a private copy of the padded struct items[id]. */
export const kernel = `
  OpCapability Capability.Addresses; OpCapability Capability.Kernel; OpCapability Capability.Int64; OpCapability Capability.Int8
  OpMemoryModel AddressingModel.Physical64 2
  OpEntryPoint ExecutionModel.Kernel %main "weigh" %ids
  OpDecorate %ids Decoration.BuiltIn BuiltIn.GlobalInvocationId
  %void = OpTypeVoid; %byte = OpTypeInt 8 0; %uint = OpTypeInt 32 0; %ulong = OpTypeInt 64 0; %ulong3 = OpTypeVector %ulong 3
  %Item = OpTypeStruct %byte %uint; %c0 = OpConstant %uint 0; %c1 = OpConstant %uint 1; %size = OpConstant %ulong 8 0
  %pIds = OpTypePointer StorageClass.Input %ulong3; %ids = OpVariable %pIds StorageClass.Input
  %gUint = OpTypePointer StorageClass.CrossWorkgroup %uint; %gItem = OpTypePointer StorageClass.CrossWorkgroup %Item
  %gByte = OpTypePointer StorageClass.CrossWorkgroup %byte; %fItem = OpTypePointer StorageClass.Function %Item
  %fByte = OpTypePointer StorageClass.Function %byte; %fUint = OpTypePointer StorageClass.Function %uint
  %signature = OpTypeFunction %void %gUint %gItem
  %main = OpFunction %void 0 %signature; %out = OpFunctionParameter %gUint; %items = OpFunctionParameter %gItem
  %entry = OpLabel; %copy = OpVariable %fItem StorageClass.Function
  %1 = OpLoad %ulong3 %ids; %id = OpCompositeExtract %ulong %1 0
  %item = OpInBoundsPtrAccessChain %gItem %items %id
  %to = OpBitcast %fByte %copy; %from = OpBitcast %gByte %item
  OpCopyMemorySized %to %from %size MemoryAccess.Aligned 4
  %2 = OpInBoundsPtrAccessChain %fByte %copy %c0 %c0; %tag = OpLoad %byte %2; %wide = OpSConvert %uint %tag
  %3 = OpInBoundsPtrAccessChain %fUint %copy %c0 %c1; %count = OpLoad %uint %3 MemoryAccess.Aligned 4
  %sum = OpIAdd %uint %count %wide
  %4 = OpInBoundsPtrAccessChain %gUint %out %id; OpStore %4 %sum MemoryAccess.Aligned 4; OpReturn; OpFunctionEnd`;

export const samples = [loopAndSwitch, specialized, descriptors, kernel];
