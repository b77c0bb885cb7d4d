/** Draw calls: vertex fetch and shading, primitive assembly, and the fixed-function steps before rasterization. */
import type { DrawCall, Topology } from "./draw-state.ts";
import { FragmentPipeline } from "./fragments.ts";
import { Memory } from "./memory.ts";
import * as raster from "./raster.ts";
import { type Bindings, type ComputeStage, type Extent, MAX_LANES, VERTEX_WORDS, VertexBatch } from "./stage.ts";
import { saturate } from "./texture.ts";

export function draw(call: DrawCall): void {
  const pipeline = new FragmentPipeline(call);
  const primitives = assemblePrimitives(call.topology, call.vertexCount, call.state.provokingVertex === "first");
  for (let instance = 0; instance < call.instanceCount; instance++) {
    const vertexOutputs = shadeVertices(call, instance);
    for (const primitive of primitives) drawPrimitive(call, pipeline, vertexOutputs, primitive);
  }
}

/** Runs `count` workgroups of `size` invocations, in order. */
export function dispatch(stage: ComputeStage, count: Extent, size: Extent, bindings: Bindings): void {
  for (let z = 0; z < count[2]; z++) {
    for (let y = 0; y < count[1]; y++) {
      for (let x = 0; x < count[0]; x++) stage.run({ id: [x, y, z], count, size }, bindings);
    }
  }
}

interface Primitive {
  id: number;
  /** Indices into the draw's vertices, in winding order, the provoking vertex first. */
  vertices: number[];
}

function assemblePrimitives(topology: Topology, count: number, isFirstProvoking: boolean): Primitive[] {
  const primitives: Primitive[] = [];
  const addPrimitive = (id: number, vertices: number[], first: number, last: number): void => {
    const start = vertices.indexOf(isFirstProvoking ? first : last);
    primitives.push({ id, vertices: [...vertices.slice(start), ...vertices.slice(0, start)] });
  };
  switch (topology) {
    case "points":
      for (let i = 0; i < count; i++) addPrimitive(i, [i], i, i);
      break;
    case "lines":
      for (let i = 0; i + 1 < count; i += 2) addPrimitive(i / 2, [i, i + 1], i, i + 1);
      break;
    case "line_strip":
    case "line_loop":
      for (let i = 0; i + 1 < count; i++) addPrimitive(i, [i, i + 1], i, i + 1);
      if (topology === "line_loop" && count > 1) addPrimitive(count - 1, [count - 1, 0], count - 1, 0);
      break;
    case "triangles":
      for (let i = 0; i + 2 < count; i += 3) addPrimitive(i / 3, [i, i + 1, i + 2], i, i + 2);
      break;
    case "triangle_strip":
      for (let i = 0; i + 2 < count; i++) addPrimitive(i, i % 2 ? [i + 1, i, i + 2] : [i, i + 1, i + 2], i, i + 2);
      break;
    case "triangle_fan":
      for (let i = 0; i + 2 < count; i++) addPrimitive(i, [0, i + 1, i + 2], i + 1, i + 2);
      break;
    case "quads":
      for (let i = 0; i + 3 < count; i += 4) {
        addPrimitive(i / 4, [i, i + 1, i + 3], i + 3, i + 3);
        addPrimitive(i / 4, [i + 1, i + 2, i + 3], i + 3, i + 3);
      }
      break;
  }
  return primitives;
}

let vertexBatch: VertexBatch | undefined;

/** Runs the vertex stage for one instance, and returns the outputs of all vertices. */
function shadeVertices(call: DrawCall, instance: number): Memory {
  vertexBatch ??= new VertexBatch();
  const batch = vertexBatch;
  const vertexOutputs = Memory.allocateWords(call.vertexCount * VERTEX_WORDS);
  batch.instanceId = instance;
  batch.firstVertex = call.firstVertex;
  for (let start = 0; start < call.vertexCount; start += batch.count) {
    batch.count = Math.min(MAX_LANES, call.vertexCount - start);
    batch.outputs.u32.fill(0, 0, batch.count * VERTEX_WORDS);
    for (let lane = 0; lane < batch.count; lane++) {
      const vertex = call.firstVertex + start + lane;
      batch.vertexId[lane] = vertex;
      for (const { slot, values } of call.attributes) {
        const sourceOffset = values.u32.length === 4 ? 0 : vertex * 4;
        for (let c = 0; c < 4; c++) batch.inputs.u32[lane * VERTEX_WORDS + slot * 4 + c] = values.u32[sourceOffset + c];
      }
    }
    call.program.vertex.run(batch, call.vertexBindings);
    vertexOutputs.u32.set(batch.outputs.u32.subarray(0, batch.count * VERTEX_WORDS), start * VERTEX_WORDS);
  }
  return vertexOutputs;
}

function drawPrimitive(call: DrawCall, pipeline: FragmentPipeline, vsOuts: Memory, { id, vertices }: Primitive): void {
  const { program, state, framebuffer } = call;
  const { slots } = program;
  const { f32, u32 } = pipeline.vertices;
  const clipVertices = vertices.map((vertex) => getClipVertex(call, vsOuts.f32, vertex * VERTEX_WORDS));
  const isFrontFacing = vertices.length < 3 || raster.isCounterClockwise(clipVertices);

  /** Copies the varyings of `vertex` to the corner at word `base`. Colors are selected by facing, and clamped. */
  const loadVaryings = (vertex: number, base: number): void => {
    for (const { slot, shading } of program.varyings) {
      const isFlat = shading === "flat" || (shading === "model" && state.flatShading);
      const colorIndex = slots.frontColors.indexOf(slot);
      const source = colorIndex >= 0 && !isFrontFacing && state.twoSidedColor ? slots.backColors[colorIndex] : slot;
      const sourceOffset = (isFlat ? vertices[0] : vertex) * VERTEX_WORDS + source * 4;
      for (let c = 0; c < 4; c++) {
        if (colorIndex >= 0) f32[base + slot * 4 + c] = saturate(vsOuts.f32[sourceOffset + c]);
        else u32[base + slot * 4 + c] = vsOuts.u32[sourceOffset + c];
      }
    }
  };
  const shadePrimitive = (primitive: raster.RasterPrimitive | null, corners: number[]): void => {
    if (primitive === null) return;
    for (let k = 0; k < 3; k++) {
      const base = k * VERTEX_WORDS;
      loadVaryings(vertices[corners[k] ?? corners[0]], base);
      u32[base + slots.primitiveId * 4] = id;
      if (corners.length === 1) f32.set([Number(k === 1), Number(k === 2), 0, 1], base + slots.pointCoord * 4);
    }
    pipeline.shadePrimitive(primitive, isFrontFacing, id);
  };
  const drawPoint = (k: number): void => {
    const shaderPointSize = vsOuts.f32[vertices[k] * VERTEX_WORDS + slots.pointSize * 4];
    const size = program.writesPointSize && state.programPointSize ? Math.max(1, shaderPointSize) : 1;
    shadePrimitive(raster.setUpPoint(clipVertices[k], size, framebuffer), [k]);
  };
  const drawLine = (from: number, to: number): void =>
    shadePrimitive(raster.setUpLine(clipVertices[from], clipVertices[to], framebuffer), [from, to]);

  if (vertices.length === 1) drawPoint(0);
  else if (vertices.length === 2) drawLine(0, 1);
  else if (state.polygonMode === "fill") shadePrimitive(raster.setUpTriangle(clipVertices, framebuffer), [0, 1, 2]);
  else if (state.polygonMode === "point") for (let k = 0; k < 3; k++) drawPoint(k);
  else for (let k = 0; k < 3; k++) drawLine(k, (k + 1) % 3);
}

function getClipVertex({ program, state }: DrawCall, outputs: Float32Array, base: number): raster.ClipVertex {
  const { slots, clipDistanceCount } = program;
  const distances: number[] = [];
  for (let plane = 0; state.clipEnables >> plane !== 0; plane++) {
    if ((state.clipEnables & (1 << plane)) === 0) continue;
    if (plane < clipDistanceCount) distances.push(outputs[base + slots.clipDistance * 4 + plane]);
    else if (clipDistanceCount === 0) {
      const offset = base + slots.clipVertex * 4;
      distances.push(state.clipPlanes[plane].reduce((sum, factor, c) => sum + factor * outputs[offset + c], 0));
    }
  }
  const pos = base + slots.position * 4;
  return {
    x: outputs[pos],
    y: outputs[pos + 1],
    z: outputs[pos + 2],
    w: outputs[pos + 3],
    distances,
  };
}
