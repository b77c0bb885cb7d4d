import { describe, expect, test } from "vitest";
import { InstBuilder, IntelProgram, ivyBridge, sandyBridge, skylake } from "../../../compiler/backend/intel/index.ts";
import { getRegType } from "../../../compiler/backend/intel/ir/reg.ts";
import { ops } from "../../../compiler/ir/ops/index.ts";
import { compile, getPipeline } from "./compile.ts";
import { wrapBody } from "./sources.ts";

describe("register types", () => {
  test.each([
    ["int", "B W D Q"],
    ["uint", "UB UW UD UQ"],
  ] as const)("%s has a type of each size", (kind, expected) => {
    expect(([8, 16, 32, 64] as const).map((size) => getRegType(kind, size).name).join(" ")).toBe(expected);
  });

  test.each([
    [1, "bool", 2],
    [8, "uint", 1],
    [16, "float", 1],
    [32, "float", 2],
    [64, "float", 4],
  ] as const)("a %i-bit %s takes %i registers in SIMD16", (bitSize, kind, expected) => {
    const program = new IntelProgram("", skylake, "fragment", 16);
    const value = new InstBuilder(program, { insts: [], origin: -1 }).temp(getRegType(kind, bitSize));
    expect(program.registerCount - value.nr).toBe(expected);
  });
});

describe("legal ops", () => {
  test("follow the device's instructions and stage ABIs", () => {
    const getSizes = (op) => [skylake, ivyBridge, sandyBridge].map(({ legalOps }) => legalOps.get(op));
    expect(getSizes(ops.fadd)).toEqual([[32], [32], [32]]);
    expect(getSizes(ops.bfm)).toEqual([[32], [32], undefined]);
    expect(getSizes(ops.fdot3)).toEqual([undefined, [32], [32]]);
    expect(skylake.legalOps.get(ops.iand)).toEqual([1, 32]);
  });

  test.each(["vertex", "fragment"])("an illegal op in a %s shader is rejected by name", (stage) => {
    const source = wrapBody(stage, "r = vec4(bitCount(i));");
    expect(() => compile(stage, source, getPipeline("snb"))).toThrow("does not support the ALU op bit_count");
  });
});

test("a stage without an ABI is rejected", () => {
  expect(() => new IntelProgram("", sandyBridge, "compute", 8)).toThrow("does not support compute shaders");
});
