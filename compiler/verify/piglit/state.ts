/** The commands that set fixed-function state and buffers, and that clear, draw and dispatch. */
import type { DrawState, Topology } from "../../device/draw-state.ts";
import { Memory } from "../../device/memory.ts";
import { type Arguments, type Commands, TestFailure, TestSkip } from "./command.ts";
import { createFrustum, createOrtho } from "./gl-state.ts";
import type { Session } from "./session.ts";

const TOPOLOGIES: Record<string, Topology> = {
  GL_POINTS: "points",
  GL_LINES: "lines",
  GL_LINE_STRIP: "line_strip",
  GL_LINE_LOOP: "line_loop",
  GL_TRIANGLES: "triangles",
  GL_TRIANGLE_STRIP: "triangle_strip",
  GL_TRIANGLE_FAN: "triangle_fan",
  GL_QUADS: "quads",
};

const CAPABILITIES = {
  GL_VERTEX_PROGRAM_TWO_SIDE: "twoSidedColor",
  GL_PROGRAM_POINT_SIZE: "programPointSize",
  GL_DEPTH_TEST: "depthTest",
} as const;

const MAX_BUFFER_BYTES = 2 ** 24;

export const stateCommands: Commands = {
  "clear color"(session, args) {
    session.clearColor = args.readFloats(4);
  },
  "clear depth"(session, args) {
    session.clearDepth = args.readFloat();
  },
  clear: (session) => session.clear(),

  "draw rect": (session, args) => session.drawRect(args.readFloats(4)),
  "draw rect ortho": (session, args) => session.drawRect(toNdc(session, args.readFloats(4))),
  "draw rect tex": (session, args) => session.drawRect(args.readFloats(4), args.readFloats(4)),
  "draw rect ortho tex": (session, args) => session.drawRect(toNdc(session, args.readFloats(4)), args.readFloats(4)),
  "draw instanced rect"(session, args) {
    const instanceCount = args.readInt();
    session.drawRect(args.readFloats(4), undefined, instanceCount);
  },
  "draw arrays": (session, args) => session.drawArrays(args.readChoice(TOPOLOGIES), args.readInt(), args.readInt(), 1),
  "draw arrays instanced"(session, args) {
    session.drawArrays(args.readChoice(TOPOLOGIES), args.readInt(), args.readInt(), args.readInt());
  },
  compute: (session, args) => session.dispatch([args.readInt(), args.readInt(), args.readInt()]),

  ortho(session, args) {
    const { width, height } = session.window;
    session.projection = createOrtho(args.remaining > 0 ? args.readFloats(4) : [0, width, 0, height]);
  },
  frustum(session, args) {
    session.projection = createFrustum(args.readFloats(6));
  },
  color(session, args) {
    session.currentColor = args.readFloats(4);
  },
  "clip plane"({ state }, args) {
    const plane = args.readInt();
    if (!(plane in state.clipPlanes)) throw new TestFailure(`there is no clip plane ${plane}`);
    state.clipPlanes[plane] = args.readFloats(4);
  },
  enable: ({ state }, args) => setCapability(state, args, true),
  disable: ({ state }, args) => setCapability(state, args, false),
  "shade model"({ state }, args) {
    state.flatShading = args.readChoice({ flat: true, smooth: false });
  },
  "provoking vertex"({ state }, args) {
    state.provokingVertex = args.readOneOf(["first", "last"]);
  },
  "polygon mode GL_FRONT_AND_BACK"({ state }, args) {
    state.polygonMode = args.readChoice({ GL_FILL: "fill", GL_LINE: "line", GL_POINT: "point" } as const);
  },

  "atomic counters": (session, args) => session.counterBuffers.set(0, createBuffer(args.readInt() * 4)),
  ssbo(session, args) {
    const binding = args.readInt();
    if (!args.accept("subdata")) {
      session.storageBuffers.set(binding, createBuffer(args.readInt()));
      return;
    }
    const type = args.readChoice({ float: "float", int: "int", uint: "int" } as const);
    const buffer = session.storageBuffers.get(binding);
    if (buffer === undefined) throw new TestFailure(`no buffer is bound at ${binding}`);
    buffer.store(args.readInt(), args.readBits(type));
  },

  // No-ops: draws and dispatches are synchronous, derivatives are always fine, and linking precedes the script.
  "memory barrier": () => {},
  hint: () => {},
  "link success": () => {},
};

function toNdc({ window }: Session, rect: number[]): number[] {
  const [x, y, width, height] = rect.map((value, i) => (2 * value) / (i % 2 ? window.height : window.width));
  return [x - 1, y - 1, width, height];
}

function setCapability(state: DrawState, args: Arguments, enabled: boolean): void {
  for (let plane = 0; plane < state.clipPlanes.length; plane++) {
    if (!args.accept(`GL_CLIP_PLANE${plane}`) && !args.accept(`GL_CLIP_DISTANCE${plane}`)) continue;
    state.clipEnables = enabled ? state.clipEnables | (1 << plane) : state.clipEnables & ~(1 << plane);
    return;
  }
  state[args.readChoice(CAPABILITIES)] = enabled;
}

function createBuffer(byteCount: number): Memory {
  if (byteCount < 0) throw new TestFailure("a buffer's size cannot be negative");
  if (byteCount > MAX_BUFFER_BYTES) throw new TestSkip(`a buffer of more than ${MAX_BUFFER_BYTES} bytes`);
  return new Memory(byteCount);
}
