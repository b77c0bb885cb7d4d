import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { execute } from "../../../compiler/execute/index.ts";
import { ignoredDecorations } from "../../../compiler/frontend/spirv/decorations.ts";
import { ignoredModes } from "../../../compiler/frontend/spirv/execution-modes.ts";
import { printShader } from "../../../compiler/ir/print.ts";
import { ROOT } from "../../paths.ts";
import { getInputError } from "../glsl/compile.ts";
import { buildVertexModule, readSpirvShader } from "./assemble.ts";

/** Whether each `op` instruction is exact, in program order. */
function listExactFlags(shader, op) {
  const instrs = shader.functions.flatMap((impl) => impl.instrs);
  return instrs.filter((instr) => instr.kind === "alu" && instr.op.name === op).map((instr) => instr.exact);
}

/** A fragment shader whose input is a struct of two floats, and not a Block. */
function buildStructInput(decorations) {
  return `
    OpCapability Capability.Shader; OpMemoryModel AddressingModel.Logical 1
    OpEntryPoint ExecutionModel.Fragment %main "main" %pair
    OpDecorate %pair Decoration.Location 0; ${decorations}
    %void = OpTypeVoid; %action = OpTypeFunction %void; %float = OpTypeFloat 32; %Pair = OpTypeStruct %float %float
    %pointer = OpTypePointer StorageClass.Input %Pair; %pair = OpVariable %pointer StorageClass.Input
    %main = OpFunction %void 0 %action; %entry = OpLabel; OpReturn; OpFunctionEnd`;
}

describe("Invariant", () => {
  it.each([
    ["the variable", "OpDecorate %pair Decoration.Invariant; OpDecorate %Pair Decoration.Block", [true, true]],
    [
      "a member of a block",
      "OpMemberDecorate %Pair 1 Decoration.Invariant; OpDecorate %Pair Decoration.Block",
      [false, true],
    ],
    ["a member of a struct", "OpMemberDecorate %Pair 1 Decoration.Invariant", [true, true]],
    ["nothing", "", [false, false]],
  ])("on %s determines which instructions are exact, through a local and a call", (_, decorations, expected) => {
    const module = buildVertexModule({
      declarations: `${decorations}; OpDecorate %pair Decoration.Location 1
        %Pair = OpTypeStruct %float %float; %toPair = OpTypePointer StorageClass.Output %Pair
        %pair = OpVariable %toPair StorageClass.Output; %toOutput = OpTypePointer StorageClass.Output %float
        %toLocal = OpTypePointer StorageClass.Function %float; %unary = OpTypeFunction %float %toLocal`,
      body: `%entry = OpLabel; %temporary = OpVariable %toLocal StorageClass.Function
        %n = OpLoad %int %seed; %x = OpConvertSToF %float %n
        %first = OpAccessChain %toOutput %pair %c0; %square = OpFMul %float %x %x; OpStore %first %square
        OpStore %temporary %x; %called = OpFunctionCall %float %helper %temporary
        %second = OpAccessChain %toOutput %pair %c1; OpStore %second %called; OpReturn`,
      functions: `%helper = OpFunction %float 0 %unary; %argument = OpFunctionParameter %toLocal; %start = OpLabel
        %y = OpLoad %float %argument; %product = OpFMul %float %y %y; OpReturnValue %product; OpFunctionEnd`,
    });
    expect(listExactFlags(readSpirvShader(module), "fmul")).toEqual(expected);
  });
});

describe("decorations", () => {
  it.each([
    ["Decoration.ExplicitInterpAMD", "the decoration ExplicitInterpAMD is not supported"],
    ["9999", "the decoration 9999 is not supported"],
  ])("reject %s by name", (decoration, message) => {
    expect(getInputError(() => readSpirvShader(buildStructInput(`OpDecorate %pair ${decoration}`))).reason).toContain(
      message,
    );
  });

  it("on every member of an input struct apply to it, and on only some are rejected", () => {
    const decorate = (member) => `OpMemberDecorate %Pair ${member} Decoration.Flat`;
    expect(readSpirvShader(buildStructInput(`${decorate(0)}; ${decorate(1)}`)).variables[0].interpolation).toBe("flat");
    expect(getInputError(() => readSpirvShader(buildStructInput(decorate(1)))).reason).toContain(
      "Flat on only some members",
    );
    const located = buildStructInput("OpMemberDecorate %Pair 1 Decoration.Location 5");
    expect(getInputError(() => readSpirvShader(located)).reason).toContain("Location on a member");
  });

  it("make a volatile HelperInvocation follow a demote", () => {
    const shader = readSpirvShader(`
      OpCapability Capability.Shader; OpCapability Capability.DemoteToHelperInvocation
      OpMemoryModel AddressingModel.Logical 1; OpEntryPoint ExecutionModel.Fragment %main "main" %helper
      OpDecorate %helper Decoration.BuiltIn BuiltIn.HelperInvocation; OpDecorate %helper Decoration.Volatile
      %void = OpTypeVoid; %action = OpTypeFunction %void; %bool = OpTypeBool
      %pointer = OpTypePointer StorageClass.Input %bool; %helper = OpVariable %pointer StorageClass.Input
      %main = OpFunction %void 0 %action; %entry = OpLabel
      OpDemoteToHelperInvocation; %value = OpLoad %bool %helper; OpReturn; OpFunctionEnd`);
    expect(printShader(shader)).toContain("@is_helper_invocation");
  });

  it("make a buffer coherent if a nested member is", () => {
    const declarations = `
      OpDecorate %Outer Decoration.Block; OpMemberDecorate %Outer 0 Decoration.Offset 0
      OpMemberDecorate %Inner 0 Decoration.Offset 0; OpMemberDecorate %Inner 0 Decoration.Coherent
      %Inner = OpTypeStruct %int; %Outer = OpTypeStruct %Inner
      %toOuter = OpTypePointer StorageClass.StorageBuffer %Outer; %data = OpVariable %toOuter StorageClass.StorageBuffer`;
    const shader = readSpirvShader(buildVertexModule({ declarations, body: "%entry = OpLabel; OpReturn" }));
    expect(printShader(shader)).toMatch(/decl_var ssbo.* coherent/);
  });

  /** The callee overwrites the caller's 7 with 9, unless it has a copy. */
  const buildCall = (decorations) =>
    buildVertexModule({
      declarations: `${decorations}; %consumer = OpTypeFunction %void %local`,
      body: `%entry = OpLabel; %cell = OpVariable %local StorageClass.Function %c7
        %none = OpFunctionCall %void %overwrite %cell; %value = OpLoad %int %cell; OpStore %result %value; OpReturn`,
      functions: `%overwrite = OpFunction %void 0 %consumer; %parameter = OpFunctionParameter %local
        %start = OpLabel; OpStore %parameter %c9; OpReturn; OpFunctionEnd`,
    });

  it("keep ByVal when another attribute follows it", () => {
    const decorate = (name) => `OpDecorate %parameter Decoration.FuncParamAttr FunctionParameterAttribute.${name}`;
    expect(execute(readSpirvShader(buildCall(`${decorate("ByVal")}; ${decorate("NoCapture")}`))).outputs.result).toBe(
      7,
    );
  });

  it("apply Volatile on a parameter to the accesses through it", () => {
    const shader = readSpirvShader(buildCall("OpDecorate %parameter Decoration.Volatile"));
    expect(printShader(shader)).toMatch(/@store_deref.*volatile/);
  });

  it("and execution modes without effect are all in the manual", () => {
    const manual = readFileSync(join(ROOT, "docs/inputs.md"), "utf8");
    const names = [...ignoredDecorations, ...ignoredModes];
    expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
  });
});
