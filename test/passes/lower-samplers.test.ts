import { expect, test } from "vitest";
import { runNodes } from "../../compiler/driver/runner.ts";
import { intrinsics } from "../../compiler/ir/intrinsics.ts";
import { Access } from "../../compiler/ir/variable.ts";
import { programLanguage } from "../../compiler/passes/language.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { buildVertexModule, readSpirvShader } from "../frontend/spirv/assemble.ts";

/** The optimized loads of a decorated r32i image that a function reads through an undecorated parameter. */
function listImageLoads(decoration, loadCount = 1) {
  const reads = Array.from({ length: loadCount }, (_, index) => `%texel${index} = OpImageRead %ivec4 %handle %c0`);
  const shader = readSpirvShader(
    buildVertexModule({
      declarations: `OpDecorate %image Decoration.Binding 0; OpDecorate %image Decoration.${decoration}
        %ivec4 = OpTypeVector %int 4; %Image = OpTypeImage %int Dim.Buffer 0 0 0 2 ImageFormat.R32i
        %toImage = OpTypePointer StorageClass.UniformConstant %Image
        %image = OpVariable %toImage StorageClass.UniformConstant; %reader = OpTypeFunction %int %toImage`,
      body: "%entry = OpLabel; %value = OpFunctionCall %int %read %image; OpStore %result %value; OpReturn",
      functions: `%read = OpFunction %int 0 %reader; %parameter = OpFunctionParameter %toImage; %start = OpLabel
        %handle = OpLoad %Image %parameter; ${reads.join(";")}
        %x = OpCompositeExtract %int %texel0 0; OpReturnValue %x; OpFunctionEnd`,
    }),
  );
  const program = { name: "", shaders: [shader] };
  runNodes(findTarget("polaris10").pipeline().optimizer, { ir: program, language: programLanguage }, { checked: true });
  return shader.entry.instrs.filter((instr) => instr.op === intrinsics.image_load);
}

test.each([
  ["Coherent", Access.coherent],
  ["Volatile", Access.volatile],
])("a %s image keeps its access and format through an undecorated parameter", (decoration, access) => {
  expect(listImageLoads(decoration).map(({ attrs }) => [attrs.access, attrs.format])).toEqual([[access, "r32_sint"]]);
});

test("an unused load of a volatile image is kept", () => {
  expect(listImageLoads("Volatile", 2)).toHaveLength(2);
});
