import { PNG } from "pngjs";
import { describe, expect, test } from "vitest";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { renderProgram, runTest } from "../../compiler/verify/index.ts";

const formatTestFile = (sections, version = "1.30") =>
  `[require]\nGLSL >= ${version}\nSIZE 8 8\n${Object.entries(sections)
    .map(([name, text]) => `[${name}]\n${text}\n`)
    .join("")}`;

const formatTintTest = (commands) =>
  formatTestFile({ "fragment shader": "uniform vec4 tint; void main() { gl_FragColor = tint; }", test: commands });

const TESTS = {
  "a fixed-function vertex stage": formatTintTest(`
    ortho
    uniform vec4 tint 0 1 0 1
    draw rect 2 2 4 4
    probe rect rgba (2, 2, 4, 4) (0, 1, 0, 1)
    probe rgba 1 2 0 0 0 0`),

  "perspective, linear and flat interpolation": formatTestFile({
    "vertex shader": `in vec4 corner; smooth out float s; noperspective out float n; flat out float f;
      void main() { gl_Position = vec4(corner.xy, 0, 1) * corner.w; s = n = f = corner.z; }`,
    "fragment shader": `smooth in float s; noperspective in float n; flat in float f;
      void main() { gl_FragColor = vec4(s, n, f / 4.0, 1); }`,
    "vertex data": "corner/float/4\n-1 -1 0 1\n-1 3 0 1\n3 -1 2 3",
    test: "draw arrays GL_TRIANGLES 0 3\nprobe rgb 7 0 0.4545 0.9375 0.5",
  }),

  "clip planes and two-sided color": formatTestFile({
    "vertex shader": `void main() {
      gl_Position = gl_ClipVertex = gl_Vertex; gl_FrontColor = vec4(0, 2, 0, 1); gl_BackColor = vec4(0, 0, 1, 1); }`,
    test: `
      enable GL_VERTEX_PROGRAM_TWO_SIDE
      clip plane 3 0 1 0 0
      enable GL_CLIP_PLANE3
      draw rect -1 -1 1 2
      draw rect 1 -1 -1 2
      probe rect rgba (0, 0, 8, 4) (0, 0, 0, 0)
      probe rect rgba (0, 4, 4, 4) (0, 1, 0, 1)
      probe rect rgba (4, 4, 4, 4) (0, 0, 1, 1)`,
  }),

  "mip levels from derivatives, and discard": formatTestFile({
    "fragment shader": `uniform sampler2D image;
      void main() { gl_FragColor = texture(image, gl_FragCoord.xy / 4.0); if (gl_FragCoord.x < 1.0) discard; }`,
    test: "texture miptree 2\nuniform int image 2\ndraw rect -1 -1 2 2\nprobe rgb 0 3 0 0 0\nprobe rect rgb (1, 0, 7, 8) (0, 1, 0)",
  }),

  "buffers and atomics": formatTestFile(
    {
      "compute shader": `layout(local_size_x = 5) in; layout(std430, binding = 1) buffer Sums { uint total; uint each[]; };
        uniform Step { uint size; };
        void main() { atomicAdd(total, size); each[gl_GlobalInvocationID.x] = uint(each.length()); }`,
      test: "ssbo 1 44\nssbo 1 subdata int 0 100\nuniform uint size 3\ncompute 2 1 1\nprobe ssbo uint 1 0 == 130\nprobe ssbo uint 1 40 == 10",
    },
    "4.30",
  ),
};

describe.each(["input", "optimized", "machine"])("on %s", (on) => {
  test.each(Object.entries(TESTS))("passes %s", (_name, text) => {
    expect(runTest(text, "t.shader_test", { on })).toEqual({ status: "passed", message: "" });
  });
});

test.each([
  [
    "draw rect -1 -1 2 2\nprobe all rgb 0 0 0.5",
    "failed",
    "t.shader_test:8: probe all rgb 0 0 0.5: pixel (0, 0) is 0 0 0",
  ],
  ["blend GL_ONE GL_ONE", "skipped", "t.shader_test:7: blend GL_ONE GL_ONE: this command is not supported"],
  ["enable GL_BLEND", "skipped", "t.shader_test:7: enable GL_BLEND: GL_BLEND is not supported"],
  ["uniform float hue 1", "failed", "t.shader_test:7: uniform float hue 1: the program has no uniform hue"],
  ["uniform float tint 1", "failed", "t.shader_test:7: uniform float tint 1: tint has type vec4"],
  [
    "probe rgb 8 0 0 0 0",
    "failed",
    "t.shader_test:7: probe rgb 8 0 0 0 0: the probe reaches outside the 8 x 8 framebuffer",
  ],
  ["clear color red", "failed", 't.shader_test:7: clear color red: "red" is not a number'],
])("reports the location and cause of %j", (commands, status, message) => {
  expect(runTest(formatTintTest(commands), "t.shader_test")).toEqual({ status, message });
});

test("reads a file with a byte order mark and Windows line ends", () => {
  const saved = `\ufeff${TESTS["perspective, linear and flat interpolation"].replaceAll("\n", "\r\n")}`;
  expect(runTest(saved, "t.shader_test").status).toBe("passed");
});

test("renders a PNG whose top row is the last one drawn", () => {
  const program = compileGlsl(
    "fragment",
    "varying vec2 uv; uniform float blue; void main() { gl_FragColor = vec4(uv, blue, 1.0); }",
  );
  const { png } = renderProgram(program, { width: 2, values: { blue: 1 } });
  expect([...PNG.sync.read(Buffer.from(png)).data.subarray(0, 8)]).toEqual([64, 191, 255, 255, 191, 191, 255, 255]);
});

test.each([
  ["double d;", "skipped"],
  ["float f = 1.0lf;", "skipped"],
  ["#extension GL_EXT_ray_tracing : require", "skipped"],
  ["#error this is not supported", "failed"],
])("unsupported features and errors are distinguished by class, not by message: %s", (line, status) => {
  const text = formatTestFile({ "fragment shader": `${line}\nvoid main() {}`, test: "draw rect -1 -1 2 2" }, "4.00");
  expect(runTest(text, "t.shader_test").status).toBe(status);
});
