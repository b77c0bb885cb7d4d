/** The inputs of a draw call: the program, the fixed-function state and the vertex attributes. */
import type { Framebuffer } from "./framebuffer.ts";
import type { Memory } from "./memory.ts";
import type { Bindings, FragmentStage, VertexStage } from "./stage.ts";

export type Topology =
  "points" | "lines" | "line_strip" | "line_loop" | "triangles" | "triangle_strip" | "triangle_fan" | "quads";

/** The varying slots that fixed-function hardware reads or supplies. */
export interface FixedSlots {
  position: number;
  pointSize: number;
  pointCoord: number;
  primitiveId: number;
  /** The vertex that user clip planes test: gl_ClipVertex where it is written, else the position. */
  clipVertex: number;
  /** The first of two slots of clip distances. */
  clipDistance: number;
  /** The primary and secondary colors. */
  frontColors: readonly number[];
  backColors: readonly number[];
}

/** A slot that the fragment stage reads. A color without an interpolation qualifier follows the shade model. */
export interface Varying {
  slot: number;
  shading: "interpolated" | "flat" | "model";
}

/** A vertex and a fragment stage, with the shader properties that the fixed-function units depend on. */
export interface DrawProgram {
  vertex: VertexStage;
  fragment: FragmentStage;
  slots: FixedSlots;
  /** The number of clip distances that the vertex stage writes. If 0, the user clip planes apply. */
  clipDistanceCount: number;
  writesPointSize: boolean;
  varyings: readonly Varying[];
  /** The result slots for the color buffer and for depth, or -1. */
  colorResult: number;
  depthResult: number;
  /** Whether fragments with equal varyings can have different results, or have side effects. */
  runsPerPixel: boolean;
  readsFramebuffer: boolean;
  originUpperLeft: boolean;
}

export class DrawState {
  /** Bit `i` enables clip plane or clip distance `i`. */
  clipEnables = 0;
  readonly clipPlanes: number[][] = Array.from({ length: 8 }, () => [0, 0, 0, 0]);
  twoSidedColor = false;
  flatShading = false;
  provokingVertex: "first" | "last" = "last";
  polygonMode: "fill" | "line" | "point" = "fill";
  programPointSize = false;
  /** Enables depth writes and the depth test, whose function is "less". */
  depthTest = false;
}

export interface Attribute {
  slot: number;
  /** Four words for each vertex, or four words that all vertices share. */
  values: Memory;
}

export interface DrawCall {
  program: DrawProgram;
  vertexBindings: Bindings;
  fragmentBindings: Bindings;
  state: DrawState;
  framebuffer: Framebuffer;
  topology: Topology;
  attributes: Attribute[];
  firstVertex: number;
  vertexCount: number;
  instanceCount: number;
}
