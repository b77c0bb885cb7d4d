import { describe, expect, test } from "vitest";
import { execute } from "../../compiler/execute/index.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { measureShader } from "../../compiler/ir/query.ts";
import { optimize as optimizeProgram } from "../../compiler/targets/compile.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { checkPipeline } from "../../compiler/verify/index.ts";
import { buildVertexModule, readSpirvShader } from "../frontend/spirv/assemble.ts";

function optimize(program, target = "skl") {
  optimizeProgram(program, findTarget(target).pipeline(), { checked: true });
  return measureShader(program.shaders[0]);
}

const compileCompute = (source) => compileGlsl("compute", `#version 450\nlayout(local_size_x = 1) in;\n${source}`);

const COPIES = {
  "an array": "buffer B { int a[600], b[600]; }; void main() { b = a; }",
  "nested arrays": "buffer B { ivec2 a[3][20][10], b[3][20][10]; }; void main() { b = a; }",
  "a struct of small arrays": `struct S { int p[200]; mat2 m[60]; vec3 v; int q[200]; };
    buffer B { S a, b; }; void main() { b = a; }`,
  "structs in two layouts": `struct S { float f; mat3 m; }; layout(std140, row_major) uniform U { S a[100]; };
    layout(std430) buffer B { S b[100]; }; void main() { b = a; }`,
  "shared memory": "buffer B { int a[600], b[600]; }; shared int s[600]; void main() { s = a; s[3]++; b = s; }",
  "a swap through a temporary": "buffer B { int a[300], b[300]; }; void main() { int t[300] = a; a = b; b = t; }",
  "a parameter and a result": `buffer B { int n, a[300], b[300]; };
    int[300] change(int t[300]) { t[n & 255] = 7; return t; } void main() { b = change(a); }`,
};

describe.each(["skl", "ivb", "polaris10"])("a large copy is a loop on %s", (target) => {
  test.each(Object.entries(COPIES))("%s", (_title, source) => {
    const options = { machine: true, trials: 2 };
    const { status, message } = checkPipeline(compileCompute(source), findTarget(target).pipeline(), options);
    expect(status, message).toBe("passed");
    expect(optimize(compileCompute(source), target).instructions).toBeLessThan(200);
  });
});

test.each(["vertex", "fragment"])("a large copy of a uniform is a loop in a %s shader on snb", (stage) => {
  const source = `#version 330\nuniform float u[300]; uniform int i, j; out vec4 r;
    void main() { float t[300] = u; t[i & 255] = 2.0; r = vec4(t[j & 255]); }`;
  const options = { machine: true, trials: 2 };
  const { status, message } = checkPipeline(compileGlsl(stage, source), findTarget("snb").pipeline(), options);
  expect(status, message).toBe("passed");
  expect(optimize(compileGlsl(stage, source), "snb").instructions).toBeLessThan(200);
});

test("the check's step limit scales with the size of a copy", () => {
  const program = compileCompute("buffer B { int a[80000], b[80000]; }; void main() { b = a; }");
  const { status, message } = checkPipeline(program, findTarget("skl").pipeline(), { trials: 1 });
  expect(status, message).toBe("passed");
});

test("a small copy has no loop", () => {
  expect(optimize(compileCompute("buffer B { int a[256], b[256]; }; void main() { b = a; }")).loopsAndCalls).toBe(0);
});

describe("SPIR-V", () => {
  const declarations = `
    OpName %first "First"; OpName %second "Second"
    ${Array.from({ length: 2000 }, (_, i) => `%i${i} = OpConstant %int ${i}`).join(";")}
    %length = OpConstant %int 2000; %array = OpTypeArray %int %length
    %first = OpTypeStruct %int %array; %second = OpTypeStruct %int %array
    %toFirst = OpTypePointer StorageClass.Function %first; %toSecond = OpTypePointer StorageClass.Function %second
    %toArray = OpTypePointer StorageClass.Function %array`;
  const storeElement = (_, i) =>
    `%e${i} = OpCompositeExtract %int %part ${i}; %p${i} = OpAccessChain %local %to %i${i}; OpStore %p${i} %e${i}`;
  const storeElements = (length) => `%part = OpCompositeExtract %array %v 1; %to = OpAccessChain %toArray %c %c1
    ${Array.from({ length }, storeElement).join(";")}`;
  const overwrite = "OpStore %element %c9";
  const readElement = (variable) => `%from = OpAccessChain %local ${variable} %c1 %index; %value = OpLoad %int %from`;

  test.each([
    ["OpLoad and OpStore", `%v = OpLoad %first %a; ${overwrite}; OpStore %b %v; ${readElement("%b")}`],
    ["OpCopyMemory", `OpCopyMemory %b %a; ${overwrite}; ${readElement("%b")}`],
    [
      "OpCopyLogical",
      `%v = OpLoad %first %a; ${overwrite}; %w = OpCopyLogical %second %v; OpStore %c %w; ${readElement("%c")}`,
    ],
    ["OpCompositeExtract", `%v = OpLoad %first %a; ${overwrite}; %value = OpCompositeExtract %int %v 1 5`],
    ["a store of each element", `%v = OpLoad %first %a; ${overwrite}; ${storeElements(2000)}; ${readElement("%c")}`],
    [
      "OpPhi",
      `%v = OpLoad %first %a; ${overwrite}; OpBranch %next
       %next = OpLabel; %w = OpPhi %first %v %entry; OpStore %b %w; ${readElement("%b")}`,
    ],
  ])("%s keeps the value from before a later store, in few instructions", (_title, copy) => {
    const body = `%entry = OpLabel
      %a = OpVariable %toFirst StorageClass.Function; %b = OpVariable %toFirst StorageClass.Function
      %c = OpVariable %toSecond StorageClass.Function
      %index = OpLoad %int %seed; %element = OpAccessChain %local %a %c1 %index; OpStore %element %c17
      ${copy}
      OpStore %result %value; OpReturn`;
    const shader = readSpirvShader(buildVertexModule({ declarations, body }));
    expect(execute(shader, { seed: 5 }).outputs.result).toBe(17);
    expect(optimize({ name: "", shaders: [shader] }).instructions).toBeLessThan(200);
    expect(execute(shader, { seed: 5 }).outputs.result).toBe(17);
  });
});
