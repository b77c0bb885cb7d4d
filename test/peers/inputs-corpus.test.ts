/** The public collections of SPIR-V, archives, kernels and Mesa's dumps. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Memory } from "../../compiler/device/memory.ts";
import { execute } from "../../compiler/execute/index.ts";
import { isShaderFile, openInput } from "../../compiler/frontend/index.ts";
import { parseNir } from "../../compiler/frontend/nir/index.ts";
import { InputError } from "../../compiler/ir/errors.ts";
import { intrinsics } from "../../compiler/ir/intrinsics.ts";
import { printShader } from "../../compiler/ir/print.ts";
import { validateShader } from "../../compiler/ir/validate.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { compileToRunnables, optimizeCopy } from "../../compiler/verify/runnable.ts";

const reference = process.env.NIRLAB_REFERENCE;

function readDirectory(directory) {
  const found = { programs: [], errors: [], warnings: [] };
  const collectErrors = (action) => {
    try {
      action();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      found.errors.push(error.reason);
    }
  };
  for (const name of readdirSync(join(reference, directory), { recursive: true }).filter(isShaderFile)) {
    collectErrors(() => {
      const { entries, warnings } = openInput(name, readFileSync(join(reference, directory, name)));
      found.warnings.push(...warnings);
      for (const entry of entries) collectErrors(() => found.programs.push(entry.read()));
    });
  }
  return found;
}

describe.skipIf(reference === undefined)("the public inputs", () => {
  const pipeline = findTarget("skl").pipeline();
  const UNSUPPORTED_CAPABILITY = /the capability [A-Z]\w+ is not supported/;

  function expectToCompile(program) {
    const final = optimizeCopy(program, pipeline);
    validateShader(final.shaders[0]);
    if (/vertex|fragment/.test(final.shaders[0].stage)) expect(compileToRunnables(final, pipeline)).not.toHaveLength(0);
  }

  it("Vulkan's samples compile, or are rejected for an unsupported capability", () => {
    const { programs, errors } = readDirectory("corpus/spirv/vulkan");
    expect(programs.length).toBeGreaterThanOrEqual(582);
    for (const reason of [...errors, ...readDirectory("corpus/spirv/other-stages").errors])
      expect(reason).toMatch(UNSUPPORTED_CAPABILITY);
    programs.forEach(expectToCompile);
  });

  it("every module of the archives compiles, and the truncated archive is reported", () => {
    const { programs, errors, warnings } = readDirectory("corpus/fossils");
    expect([programs.length, errors, warnings]).toEqual([374, [], [expect.stringMatching(/^texture3d.*cut short/)]]);
    programs.forEach(expectToCompile);
  });

  it("Mesa's dumps round-trip and optimize; those that still have derefs compile", () => {
    const { programs, errors } = readDirectory("mesa/nir");
    expect(errors).toEqual([]);
    for (const program of programs) {
      const text = printShader(program.shaders[0]);
      expect(printShader(parseNir(text))).toBe(text);
      if (program.name.includes("st-deref")) expectToCompile(program);
      else validateShader(optimizeCopy(program, pipeline).shaders[0]);
    }
  });

  const PADDING = 0x5a5a5a00;
  const createMemory = (...values) => {
    const memory = Memory.allocateWords(values.length);
    memory.i32.set(values);
    return memory;
  };
  const toBits = (value) => new Int32Array(Float32Array.of(value).buffer)[0];
  const computeChecksum = (memory) => memory.bytes.reduce((sum, byte) => (Math.imul(sum, 31) + byte) | 0, 0);
  const buildFilter = (used) => [
    PADDING | used,
    ...[0, 1, 2, 3].flatMap((tap) => [0x5a5afff0 + tap, toBits(tap + 0.5)]),
  ];
  const item = [PADDING | 0xfe, 7, 0x5a5a0003, PADDING, 11, 12];

  it.each([
    ["padded-copy", true, () => [createMemory(0), createMemory(...item)], [7 * 3 - 2]],
    [
      "nested-array",
      true,
      () => [createMemory(0, 0), createMemory(...buildFilter(1), ...buildFilter(0)), 6],
      [toBits(2.5), toBits(-16)],
    ],
    [
      "cast-copy",
      false,
      () => [createMemory(0), createMemory(PADDING | 1, -2)],
      [computeChecksum(createMemory(PADDING | 1, -2))],
    ],
    ["padded-round-trip", false, () => [Memory.allocateWords(6), createMemory(...item)], item.with(1, 8)],
    ["packed-copy", false, () => [createMemory(...[1, 2, 3, 4].map(toBits)), 0.5], [1.125, 2, 3, 4].map(toBits)],
  ])(
    "the kernel %s computes the expected result, and opt_memcpy removes its memcpy: %s",
    (name, isRemoved, createArgs, expected) => {
      const program = readDirectory("corpus/opencl").programs.find((entry) => entry.name === `${name}.spv`);
      const parts = new Set();
      const observer = { fire: (pass, part) => Boolean(parts.add(`${pass.name}.${part}`)) };
      const [final] = optimizeCopy(program, pipeline, observer).shaders;
      expect(parts.has("opt_memcpy.function_temp")).toBe(isRemoved);
      expect([...parts].some((part) => part.startsWith("lower_memcpy"))).toBe(!isRemoved && name !== "packed-copy");
      expect(
        program.shaders[0].functions.some((impl) => impl.instrs.some(({ op }) => op === intrinsics.memcpy_deref)),
      ).toBe(true);

      for (const shader of [program.shaders[0], final]) {
        const args = createArgs();
        execute(shader, {}, { args, workgroups: [name === "nested-array" ? 2 : 1, 1, 1] });
        expect([...args[0].i32]).toEqual(expected);
      }
    },
  );
});
