import { describe, expect, it } from "vitest";
import { Sampler } from "../../compiler/device/sampler.ts";
import { Image, RGBA32F, Texture } from "../../compiler/device/texture.ts";
import { execute } from "../../compiler/execute/index.ts";
import { Builder, buildShader } from "../../compiler/ir/builder.ts";
import { addPhiSource } from "../../compiler/ir/edit.ts";
import { computeLayout } from "../../compiler/ir/layout.ts";
import { types } from "../../compiler/ir/types.ts";

const results = computeLayout(
  types.struct(
    "Results",
    [
      { name: "total", type: types.uint },
      { name: "each", type: types.array(types.uint, 0) },
    ],
    { isBlock: true },
  ),
  "std430",
).type;

describe("execute", () => {
  it("computes outputs and SSA values from named inputs and uniforms", () => {
    let product = 0;
    const shader = buildShader("fragment", (b) => {
      const scaled = b.fmul(b.loadVar(b.input(types.vec2, "uv")), b.loadVar(b.uniform(types.vec2, "scale")));
      b.storeVar(b.output(types.vec2, "color"), scaled);
      product = scaled.id;
    });
    const run = execute(shader, { uv: [0.5, 2], scale: [3, -1] });
    expect(run.outputs).toEqual({ color: [1.5, -2] });
    expect(run.value(product)).toEqual([1.5, -2]);
    expect(() => execute(shader, { scal: [1, 1] })).toThrow(/scale/);
    expect(() => execute(shader, { scale: 1 })).toThrow("scale has type vec2, so it takes 2 numbers");
  });

  it("lets lanes leave a loop at different times, and copies phis in parallel", () => {
    const shader = buildShader("vertex", (b) => {
      const limit = b.loadVar(b.input(types.int, "limit"));
      const [zero, one] = [b.immInt(0), b.immInt(1)];
      const loop = b.pushLoop();
      const [count, low, high] = [b.phi(), b.phi(), b.phi()];
      b.breakIf(b.ige(count, limit));
      const next = [b.iadd(count, one), high, b.iadd(low, high)];
      b.popLoop();
      for (const [i, phi] of [count, low, high].entries()) {
        addPhiSource(phi, loop.prev, i === 2 ? one : zero);
        addPhiSource(phi, loop.body.last, next[i]);
      }
      b.storeVar(b.output(types.int, "fibonacci"), low);
    });
    const run = execute(shader, {}, { lanes: [0, 10, 1, 6].map((limit) => ({ limit })) });
    expect(run.lanes.map((lane) => lane.fibonacci)).toEqual([0, 55, 1, 8]);
  });

  it("stops an infinite loop at the step limit", () => {
    const shader = buildShader("compute", (b) => {
      b.pushLoop();
      b.popLoop();
    });
    expect(() => execute(shader, {}, { stepLimit: 1000 })).toThrow("did not end within 1000 steps");
  });

  it("tracks undef, except through an absorbing operand", () => {
    const shader = buildShader("vertex", (b) => {
      b.storeVar(b.output(types.int, "sum"), b.iadd(b.undef(), b.immInt(1)));
      b.storeVar(b.output(types.int, "masked"), b.iand(b.undef(), b.immInt(0)));
      b.storeVar(b.output(types.int, "unset"), b.loadVar(b.local(types.int, "local")));
      b.storeVar(b.output(types.vec2, "half"), b.immVec(1, 2), 0b10);
    });
    expect(execute(shader).outputs).toEqual({ sum: undefined, masked: 0, unset: undefined, half: [undefined, 2] });
  });

  it("tracks undef for each part of a word", () => {
    const shader = buildShader("vertex", (b) => {
      const halves = b.derefVar(b.local(types.array(types.int16, 2), "halves"));
      b.storeDeref(b.derefArray(halves, 0), b.immInt(7, 16));
      const read = [0, 1].map((index) => b.i2i32(b.loadDeref(b.derefArray(halves, index))));
      b.storeVar(b.output(types.ivec2, "both"), b.vec(read));
    });
    expect(execute(shader).outputs.both).toEqual([7, undefined]);
  });

  it("computes at every bit size", () => {
    const shader = buildShader("vertex", (b) => {
      const wide = b.loadVar(b.uniform(types.uint64, "wide"));
      b.storeVar(b.output(types.uint64, "square"), b.imul(wide, wide));
      b.storeVar(b.output(types.int, "wrapped"), b.i2i32(b.iadd(b.immInt(127, 8), b.immInt(1, 8))));
      b.storeVar(b.output(types.float, "rounded"), b.f2f32(b.fadd(b.immFloat(2048, 16), b.immFloat(1, 16))));
    });
    expect(execute(shader, { wide: 2n ** 32n + 3n }).outputs).toEqual({
      square: 6n * 2n ** 32n + 9n,
      wrapped: -128,
      rounded: 2048,
    });
  });

  it("passes pointers to functions, and returns early", () => {
    const shader = buildShader("vertex", (b) => {
      const param = { numComponents: 1, bitSize: 32 };
      const magnitude = b.shader.addFunction("magnitude", { params: [param, param] });
      const inner = new Builder(magnitude);
      const result = inner.derefCast(inner.loadParam(0), "function_temp", types.float);
      const x = inner.loadParam(1);
      inner.pushIf(inner.flt(x, inner.immFloat(0)));
      inner.storeDeref(result, inner.fneg(x));
      inner.jump("return");
      inner.popIf();
      inner.storeDeref(result, x);
      const local = b.local(types.float, "result");
      b.call(magnitude, b.derefVar(local), b.loadVar(b.input(types.float, "x")));
      b.storeVar(b.output(types.float, "y"), b.loadVar(local));
    });
    expect(execute(shader, {}, { lanes: [{ x: -2 }, { x: 3 }] }).lanes).toEqual([{ y: 2 }, { y: 3 }]);
  });

  it("keeps derivatives through demote, but not through terminate", () => {
    const getDerivativeAfter = (discard) => {
      const shader = buildShader("fragment", (b) => {
        const x = b.loadVar(b.input(types.float, "x"));
        b[discard](b.flt(b.immFloat(2), x));
        b.storeVar(b.output(types.float, "slope"), b.ddx(x));
      });
      return execute(shader, { x: 1 }, { right: { x: 4 } }).outputs.slope;
    };
    expect(getDerivativeAfter("demoteIf")).toBe(3);
    expect(getDerivativeAfter("terminateIf")).toBeUndefined();
  });

  it("interpolates an input that is copied", () => {
    const shader = buildShader("fragment", (b) => {
      const pair = types.array(types.float, 2);
      b.copyVar(b.output(pair, "copy"), b.input(pair, "pair"));
    });
    expect(execute(shader, { pair: [1, 2] }, { right: { pair: [3, 4] } }).lanes[1].copy).toEqual([3, 4]);
  });

  it("selects a mip level from the quad's derivatives", () => {
    const shader = buildShader("fragment", (b) => {
      const image = b.derefVar(b.uniform(types.sampler2D, "image"));
      const coord = b.loadVar(b.input(types.vec2, "uv"));
      b.storeVar(b.output(types.vec4, "color"), b.tex("tex", { texture_deref: image, sampler_deref: image, coord }));
    });
    const texture = Texture.createMipChain(new Image("2d", false, RGBA32F, 8, 8));
    for (const [level, image] of texture.levels.entries()) image.fillTexels(() => [level, 0, 0, 1]);
    const sampler = Object.assign(new Sampler(), { mip: "linear" });
    const run = execute(shader, { uv: [0, 0], image: { texture, sampler } }, { right: { uv: [0.5, 0] } });
    expect(run.outputs.color).toEqual([2, 0, 0, 1]);
  });

  it("shares memory across a barrier, and runs atomics and subgroup scans", () => {
    const shader = buildShader("compute", (b) => {
      b.shader.info.workgroupSize = [4, 1, 1];
      const lane = b.loadLocalInvocationIndex();
      const tile = b.derefVar(b.variable("shared", types.array(types.uint, 4), "tile"));
      const buffer = b.derefVar(b.variable("ssbo", results, "results"));
      b.storeDeref(b.derefArray(tile, lane), b.inclusiveScan(lane, { reductionOp: "iadd" }));
      b.barrier({ executionScope: "WORKGROUP" });
      const mirrored = b.loadDeref(b.derefArray(tile, b.isub(b.immInt(3), lane)));
      b.storeDeref(b.derefArray(b.derefStruct(buffer, "each"), lane), mirrored);
      b.derefAtomic(b.derefStruct(buffer, "total"), mirrored, { atomicOp: "iadd" });
    });
    const run = execute(shader, { results: { total: 100, each: [9, 9, 9, 9, 9] } });
    expect(run.buffers.Results).toEqual({ total: 110, each: [6, 3, 1, 0, 9] });
  });

  it("passes kernel arguments, and updates typed arrays in place", () => {
    const shader = buildShader("kernel", (b) => {
      b.impl.params = [64, 32].map((bitSize) => ({ numComponents: 1, bitSize }));
      const first = b.derefCast(b.loadParam(0), "global", types.float, { ptrStride: 4 });
      b.storeDeref(b.derefPtrAsArray(first, 1), b.fmul(b.loadDeref(first), b.loadParam(1)));
    });
    const data = Float32Array.of(3, 0);
    execute(shader, {}, { args: [data, { float: 2 }] });
    expect([...data]).toEqual([3, 6]);
  });

  it("collects a geometry shader's vertices", () => {
    const shader = buildShader("geometry", (b) => {
      const corners = b.derefVar(b.input(types.array(types.float, 3), "corners"));
      const out = b.output(types.float, "out");
      for (const vertex of [2, 0]) {
        b.storeVar(out, b.loadDeref(b.derefArray(corners, vertex)));
        b.emitVertex();
      }
    });
    expect(execute(shader, { corners: [5, 6, 7] }).lanes).toEqual([{ out: 7 }, { out: 5 }]);
  });
});
