/** The commands that compare pixels, depth and buffers with expected values. */
import { unpackColor } from "../../device/framebuffer.ts";
import { type Memory, NO_MEMORY } from "../../device/memory.ts";
import { type Arguments, type Commands, TestFailure } from "./command.ts";
import type { Session } from "./session.ts";

export const probeCommands: Commands = {
  tolerance(session, args) {
    session.tolerance = args.readFloats(4);
  },
  ...createColorProbes("rgb"),
  ...createColorProbes("rgba"),
  "probe depth"(session, args) {
    const [x, y] = args.readInts(2);
    const expected = args.readFloat();
    const { depth, width } = session.window;
    const observed = depth[y * width + x];
    if (!(Math.abs(observed - expected) < DEPTH_TOLERANCE)) {
      throw new TestFailure(`depth at (${x}, ${y}) is ${formatValues([observed])}`);
    }
  },
  "probe atomic counter"(session, args) {
    const binding = args.accept("buffer") ? args.readInt() : 0;
    probeWord(session.counterBuffers.get(binding), args.readInt() * 4, "u32", args);
  },
  "probe ssbo"(session, args) {
    const view = args.readChoice({ uint: "u32", int: "i32", float: "f32" } as const);
    probeWord(session.storageBuffers.get(args.readInt()), args.readInt(), view, args);
  },
};

const DEPTH_TOLERANCE = 0.01;

const COMPARISONS: Record<string, (a: number, b: number) => boolean> = {
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

function createColorProbes(channels: "rgb" | "rgba"): Commands {
  const probeAll: Commands[string] = (session, args) => {
    const { width, height } = session.getFramebuffer();
    probeRect(session, [0, 0, width, height], args.readFloats(channels.length));
  };
  return {
    [`probe all ${channels}`]: probeAll,
    // Piglit only warns about these. Results here are exact, so they must pass too.
    [`probe warn all ${channels}`]: probeAll,
    [`probe ${channels}`](session, args) {
      probeRect(session, [...args.readInts(2), 1, 1], args.readFloats(channels.length));
    },
    [`probe rect ${channels}`](session, args) {
      probeRect(session, args.readInts(4), args.readFloats(channels.length));
    },
    [`relative probe ${channels}`](session, args) {
      const { width, height } = session.getFramebuffer();
      const [x, y] = toPixels(session, args.readFloats(2));
      probeRect(session, [Math.min(x, width - 1), Math.min(y, height - 1), 1, 1], args.readFloats(channels.length));
    },
    [`relative probe rect ${channels}`](session, args) {
      probeRect(session, toPixels(session, args.readFloats(4)), args.readFloats(channels.length));
    },
  };
}

/** Converts alternating relative x and y values to pixels, in single precision as piglit does. */
function toPixels(session: Session, fractions: number[]): number[] {
  const { width, height } = session.getFramebuffer();
  return fractions.map((fraction, i) => Math.trunc(Math.fround(Math.fround(fraction) * (i % 2 ? height : width))));
}

function probeRect(session: Session, [left, bottom, width, height]: number[], expected: number[]): void {
  const { pixels, width: stride, height: rowCount } = session.getFramebuffer();
  if (left < 0 || bottom < 0 || left + width > stride || bottom + height > rowCount) {
    throw new TestFailure(`the probe reaches outside the ${stride} x ${rowCount} framebuffer`);
  }
  let lastMatchingPixel = -1;
  for (let y = bottom; y < bottom + height; y++) {
    for (let x = left; x < left + width; x++) {
      const pixel = pixels[y * stride + x];
      if (pixel === lastMatchingPixel) continue;
      const observed = unpackColor(pixel).slice(0, expected.length);
      if (!observed.every((value, c) => Math.abs(value - expected[c]) <= session.tolerance[c])) {
        throw new TestFailure(`pixel (${x}, ${y}) is ${formatValues(observed)}`);
      }
      lastMatchingPixel = pixel;
    }
  }
}

function probeWord(buffer: Memory | undefined, offset: number, view: "u32" | "i32" | "f32", args: Arguments): void {
  const compare = args.readChoice(COMPARISONS);
  const expected = view === "f32" ? Math.fround(args.readFloat()) : args.readInt();
  const observed = (buffer ?? NO_MEMORY)[view].at(offset / 4);
  if (observed === undefined) throw new TestFailure("the probe reaches outside the buffer");
  if (!compare(observed, expected)) throw new TestFailure(`the value is ${observed}`);
}

function formatValues(values: number[]): string {
  return values.map((value) => Number(value.toFixed(3))).join(" ");
}
