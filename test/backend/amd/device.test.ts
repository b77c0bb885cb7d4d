import { describe, expect, test } from "vitest";
import { gcn } from "../../../compiler/backend/amd/ir/language.ts";
import { ops } from "../../../compiler/backend/amd/ir/ops.ts";
import { getRegClass, v1 } from "../../../compiler/backend/amd/ir/value.ts";
import { createBackEndPipeline } from "../../../compiler/backend/amd/pipeline.ts";
import { polaris10 as device } from "../../../compiler/backend/amd/polaris10.ts";
import { getPressure } from "../../../compiler/backend/amd/pressure.ts";
import { simulate } from "../../../compiler/backend/amd/simulator/stages.ts";
import { getStatistics } from "../../../compiler/backend/amd/statistics.ts";
import { createPass } from "../../../compiler/driver/pass.ts";
import { runNodes } from "../../../compiler/driver/runner.ts";
import { execute } from "../../../compiler/execute/index.ts";
import { ops as nirOps } from "../../../compiler/ir/ops/index.ts";
import { nirLanguage } from "../../../compiler/passes/language.ts";
import { compile, polaris10 } from "./compile.ts";

const SOURCE = "#version 450\nin vec4 p; out float r; void main() { r = p.x * p.y + p.z; }";

function compileWithDevice(overrides) {
  const nodes = createBackEndPipeline({ ...device, ...overrides }, false);
  return runNodes(nodes, { ir: compile("fragment", SOURCE).nir, language: nirLanguage }, { checked: true })[0].ir;
}

describe("the device description", () => {
  test("determines the register statistics", () => {
    const vgpr = { ...device.vgpr, granule: 24, countPerSimd: 72 };
    expect(getStatistics(compileWithDevice({ vgpr }))).toMatchObject({ vgprs: 24, maxWaves: 3 });
  });

  test("selection rejects an op that is not in legalOps, and a stage without an ABI", () => {
    const legalOps = new Map([...device.legalOps].filter(([op]) => op !== nirOps.fmul));
    expect(() => compileWithDevice({ legalOps })).toThrow("does not support 32-bit fmul");
    expect(() => compileWithDevice({ stageAbis: {} })).toThrow("does not support fragment shaders");
  });

  test("legalOps has the bit sizes of the selector's rules", () => {
    const bitSizes = ["fadd", "iand", "bcsel", "b2f32", "flrp"].map((name) => device.legalOps.get(nirOps[name]));
    expect(bitSizes).toEqual([[32], [1, 32], [1, 32], [1], undefined]);
  });
});

/** A pipeline that routes the mad's three sources through a copy of one VGPR value of `bytes` bytes. */
function packSources(bytes, options = {}) {
  const pack = createPass(gcn, {
    name: "pack_sources",
    summary: "Packs a mad's sources into one value",
    run(program) {
      const { instrs } = program.blocks[0];
      const mad = instrs.find(({ op }) => op === ops.v_mad_f32);
      const [packed, copy] = [0, 1].map(() => program.temp(getRegClass("vgpr", bytes)));
      const code = [program.instr(ops.p_vector, [packed], mad.srcs), program.instr(ops.p_copy, [copy], [packed])];
      mad.srcs = mad.srcs.map((_, imm) => {
        code.push(Object.assign(program.instr(ops.p_extract, [program.temp(v1)], [copy]), { imm }));
        return code.at(-1).defs[0];
      });
      instrs.splice(instrs.indexOf(mad), 0, ...code);
      return true;
    },
  });
  return polaris10.pipeline(options).after("amd_legalize", pack);
}

describe("register classes", () => {
  test.each([
    ["coalesced", packSources(12)],
    ["copied", packSources(12).without("amd_allocate_registers.coalesce")],
    ["spilled", packSources(12, { forceSpills: true })],
  ])("a v3 value keeps its dwords when it is %s", (_, pipeline) => {
    const { nir, machine } = compile("fragment", SOURCE, pipeline);
    expect(execute(nir, { p: [2, 3, 5, 0] }, { executor: simulate(machine) }).outputs.r).toBe(11);
  });

  test("pressure counts each dword of a value", () => {
    const steps = packSources(12).backEnd;
    const nodes = steps.slice(0, steps.findIndex(({ name }) => name === "pack_sources") + 1);
    const [{ ir }] = runNodes(nodes, { ir: compile("fragment", SOURCE).nir, language: nirLanguage });
    // The v3 value is live across the second extract, together with the results of both extracts.
    expect(Math.max(...getPressure(ir)[0].live.map(({ registers }) => registers))).toBe(5);
  });

  test("the validator rejects a sub-dword class by name", () => {
    expect(() => compile("fragment", SOURCE, packSources(2))).toThrow("class v2b: sub-dword classes are not supported");
  });
});
