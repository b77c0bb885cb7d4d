import { crc32, deflateSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { Memory } from "../../../compiler/device/memory.ts";
import { execute } from "../../../compiler/execute/index.ts";
import { openInput, readPrograms } from "../../../compiler/frontend/index.ts";
import { printShader } from "../../../compiler/ir/print.ts";
import { getInputError } from "../glsl/compile.ts";
import { assemble, buildArchive, buildRecord, buildVertexModule, encodeModule, readSpirvShader } from "./assemble.ts";
import { descriptors, kernel, loopAndSwitch, specialized } from "./samples.ts";

const EMPTY = "%entry = OpLabel; OpReturn";

describe("SPIR-V", () => {
  it("reads descriptors, push constants, input blocks and built-ins", () => {
    const shader = readSpirvShader(descriptors);
    const inputs = {
      turn: [1, 2, 3, 4],
      "Varyings.uv": [1, 10],
      "Push.gain": 0.5,
      albedo: [0, 0.25, 0, 1],
      gl_FragCoord: [0.5, 6.5, 0, 1],
    };
    expect(execute(shader, inputs).outputs.color).toEqual([0.25, 31, 6.5, 0.5]);
    const text = printShader(shader);
    expect(text).toContain("decl_struct Scene block { mat2x32a0BRM turn @16; }");
    expect(text).toContain("Scene Scene (~0, ~0, 3) descriptor_set=1");
    expect(text).toContain("Varyings.uv (VARYING_SLOT_VAR2.xy");
  });

  it("uses the defaults of specialization constants, unless they are overridden", () => {
    expect(execute(readSpirvShader(specialized), { seed: 1 }).outputs.result).toBe(26);
    const shader = readSpirvShader(specialized, { specialisation: { 5: 9 } });
    expect(execute(shader, { seed: 9 }).outputs.result).toBe(20);
    expect(printShader(shader)).toContain("int[10]");
  });

  it("reads either byte order, under any file name", () => {
    const print = (bytes) => printShader(readPrograms("module", bytes)[0].shaders[0]);
    expect(print(assemble(descriptors).swap32())).toBe(print(assemble(descriptors)));
  });

  it("creates a program for each entry point, with only its own variables", () => {
    const text = buildVertexModule({
      declarations:
        'OpEntryPoint ExecutionModel.GLCompute %other "fill"; OpExecutionMode %other ExecutionMode.LocalSize 4 2 1',
      body: EMPTY,
      functions: "%other = OpFunction %void 0 %action; %start = OpLabel; OpReturn; OpFunctionEnd",
    });
    const [vertex, compute] = readPrograms("two.spv", assemble(text));
    expect([vertex.name, compute.name]).toEqual(["two.spv:main", "two.spv:fill"]);
    expect(vertex.shaders[0].variables).toHaveLength(2);
    expect(compute.shaders[0]).toMatchObject({ stage: "compute", variables: [], info: { workgroupSize: [4, 2, 1] } });
  });

  it("runs a kernel that copies a padded struct as bytes", () => {
    const shader = readSpirvShader(kernel);
    const [out, items] = [Memory.allocateWords(2), Memory.allocateWords(4)];
    items.i32.set([0x5a5a5aff, 10, 0x5a5a5a03, 20]);
    execute(shader, {}, { args: [out, items], workgroups: [2, 1, 1] });
    expect([...out.i32]).toEqual([9, 23]);
    expect(printShader(shader)).toContain("@memcpy_deref");
  });

  it.each([
    ["rounds and saturates", "%wide = OpConvertFToS %int %x", [2.5, 2, -1e20, -(2 ** 31)]],
    [
      "rounds up",
      "%wide = OpConvertFToS %int %x; OpDecorate %wide Decoration.FPRoundingMode FPRoundingMode.RTP",
      [2.25, 3],
    ],
  ])("%s in a decorated conversion", (_, instruction, pairs) => {
    const [conversion, decoration = "OpDecorate %wide Decoration.SaturatedConversion"] = instruction.split(";");
    for (let index = 0; index < pairs.length; index += 2) {
      const declarations = `${decoration}; %x = OpConstant %float ${pairs[index].toFixed(2)}`;
      const body = `%entry = OpLabel; ${conversion}; OpStore %result %wide; OpReturn`;
      expect(execute(readSpirvShader(buildVertexModule({ declarations, body }))).outputs.result).toBe(pairs[index + 1]);
    }
  });
});

describe("invalid SPIR-V", () => {
  const repeatLines = (count, buildLine) => Array.from({ length: count }, (_, index) => buildLine(index)).join("\n");
  const buildDoubleCaller = (index) =>
    `%f${index} = OpFunction %void 0 %action; %l${index} = OpLabel; ${repeatLines(index < 40 ? 2 : 0, (call) => `%r${index}_${call} = OpFunctionCall %void %f${index + 1}`)}; OpReturn; OpFunctionEnd`;

  it.each([
    ["the capability RayTracingKHR is not supported", { declarations: "OpCapability Capability.RayTracingKHR" }],
    ["the capability MeshShadingEXT is not supported", { declarations: "OpCapability Capability.MeshShadingEXT" }],
    [
      "more than 16384 members",
      {
        declarations: `%t0 = OpTypeStruct %int; ${repeatLines(20, (index) => `%t${index + 1} = OpTypeStruct %t${index} %t${index}`)}`,
      },
    ],
    [
      "expands to more than 500000 instructions",
      {
        declarations: "%many = OpConstant %int 4000000; %row = OpTypeArray %int %many",
        body: "%entry = OpLabel; %all = OpUndef %row; OpReturn",
      },
    ],
    ["unknown capability 99999", { declarations: "OpCapability 99999" }],
    ["is not defined before it is used", { body: "%entry = OpLabel; OpStore %result %nothing; OpReturn" }],
    [
      "expected source 1 to be 32-bit",
      { declarations: "%yes = OpConstantTrue %bool", body: "%entry = OpLabel; %sum = OpIAdd %int %c1 %yes; OpReturn" },
    ],
    ["is not a block of this function", { body: "%entry = OpLabel; OpBranch %c1" }],
    ["main is recursive", { body: "%entry = OpLabel; %again = OpFunctionCall %void %main; OpReturn" }],
    ["more than 4194304 scalars", { declarations: "%big = OpConstant %int 2000000000; %huge = OpTypeArray %int %big" }],
    [
      "types are nested more than 500 deep",
      { declarations: repeatLines(600, (index) => `%t${index + 1} = OpTypeStruct ${index ? `%t${index}` : "%int"}`) },
    ],
    [
      "more than 500000 instructions",
      {
        body: "%entry = OpLabel; %call = OpFunctionCall %void %f0; OpReturn",
        functions: repeatLines(41, buildDoubleCaller),
      },
    ],
    [
      "control flow is nested more than 500 deep",
      {
        declarations: "%yes = OpConstantTrue %bool",
        body: `${repeatLines(600, (index) => `%b${index} = OpLabel; OpBranchConditional %yes %b${index + 1} %r${index}; %r${index} = OpLabel; OpReturn`)}; %b600 = OpLabel; OpReturn`,
      },
    ],
  ])("is rejected with its word offset: %s", (reason, parts) => {
    const error = getInputError(() => readSpirvShader(buildVertexModule({ body: EMPTY, ...parts })));
    expect(error.message).toContain(reason);
    expect(error.message).toMatch(/^test\.spv: word \d+: Op/);
  });

  it("reports the offset of a truncation, and rejects assembly text", () => {
    const bytes = assemble(loopAndSwitch);
    expect(() => readPrograms("cut.spv", bytes.subarray(0, bytes.length - 4))).toThrow("ends inside this function");
    expect(() => readPrograms("cut.spv", bytes.subarray(0, 24))).toThrow(
      "word 5: the module ends in the middle of OpCapability",
    );
    expect(() => readPrograms("text.spv", Buffer.from("; SPIR-V"))).toThrow("not binary SPIR-V");
  });
});

describe("a Fossilize archive", () => {
  const data = encodeModule(assemble(specialized));
  const deflated = deflateSync(data);
  const buildDeflatedRecord = (hash, changes = {}) =>
    buildRecord(4, hash, deflated, { compression: 2, rawSize: data.length, checksum: crc32(deflated), ...changes });
  const runEntry = (entry) => execute(entry.read().shaders[0], { seed: 1 }).outputs.result;

  it("yields each module, raw or deflated, and skips other records", () => {
    const archive = buildArchive(
      buildRecord(6, 1, Buffer.from("{}")),
      buildRecord(4, 0xa, data),
      buildDeflatedRecord(0xb),
    );
    const { entries, warnings } = openInput("game.foz", archive);
    expect(entries.map((entry) => entry.name)).toEqual(["game.foz:000000000000000a", "game.foz:000000000000000b"]);
    expect(entries.map(runEntry)).toEqual([26, 26]);
    expect(warnings).toEqual([]);
  });

  it("yields its complete records for any truncation, with a warning", () => {
    const firstRecordEnd = buildArchive(buildDeflatedRecord(1)).length;
    const archive = buildArchive(buildDeflatedRecord(1), buildDeflatedRecord(2));
    for (const length of [firstRecordEnd + 1, firstRecordEnd + 45, firstRecordEnd + 56, archive.length - 1]) {
      const { entries, warnings } = openInput("cut.foz", archive.subarray(0, length));
      expect(entries.map(runEntry)).toEqual([26]);
      expect(warnings).toEqual([expect.stringContaining(`cut short after ${length - firstRecordEnd} bytes`)]);
    }
  });

  it.each([
    ["CRC-32 mismatch", { checksum: 1 }],
    ["does not inflate to 10 bytes", { rawSize: 10 }],
    ["inflates to more than 16 MB", { rawSize: 2 ** 31 }],
  ])("reads the other modules if a record is corrupt: %s", (reason, changes) => {
    const [bad, good] = openInput(
      "bad.foz",
      buildArchive(buildDeflatedRecord(1, changes), buildDeflatedRecord(2)),
    ).entries;
    expect(getInputError(bad.read).message).toMatch(new RegExp(`^bad.foz:0+1: .*${reason}`));
    expect(runEntry(good)).toBe(26);
  });
});
