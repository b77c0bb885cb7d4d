import { describe, expect, test } from "vitest";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { targets } from "../../compiler/targets/index.ts";
import { checkPipeline } from "../../compiler/verify/index.ts";

const HEADER = "#version 450\nin vec4 a; noperspective in vec4 n; flat in int k; uniform int u; out vec4 r;\n";

const BODIES = {
  "interpolation at an offset, in divergent control flow": `
    if ((int(gl_FragCoord.x) & 1) == 0) r = interpolateAtOffset(a, vec2(0.25, -0.125));
    else for (int i = 0; i <= (u & 1); i++) r = interpolateAtOffset(n, vec2(0.125, i * 0.25));`,
  "interpolation at an offset, after other lanes of the quad are discarded": `
    for (int i = 0; i <= (u & 1); i++) if ((int(gl_FragCoord.y) & 1) == i) discard;
    r = interpolateAtOffset(a, vec2(0.25, -0.125));`,
  "the primitive ID": "r = vec4(gl_PrimitiveID);",
  "a sample mask": "r = a; gl_SampleMask[0] = k;",
};

describe.each(targets.map((target) => [target.device.name, target]))("%s", (_name, target) => {
  test.each(Object.entries(BODIES))("%s", (_title, body) => {
    const program = compileGlsl("fragment", `${HEADER}void main() { ${body} }`);
    for (const options of [{ simd32: true }, { forceSpills: true }]) {
      const { status, message } = checkPipeline(program, target.pipeline(options), { machine: true, trials: 4 });
      expect(status, message).toBe("passed");
    }
  });
});

const checkFragment = (source, pipeline) =>
  checkPipeline(compileGlsl("fragment", source), pipeline, { machine: true, trials: 8 });

describe.each(targets.map((target) => [target.device.name, target]))("%s", (name, target) => {
  test("integer pixel centers", () => {
    const source = `${HEADER}layout(pixel_center_integer) in vec4 gl_FragCoord; void main() { r = gl_FragCoord; }`;
    expect(checkFragment(source, target.pipeline()).status).toBe("passed");
  });

  test("an unoptimized array that is copied and never read", () => {
    const source = `${HEADER}void f(vec4 x[3][2]) { r = a; } void main() { vec4 y[3][2]; f(y); }`;
    expect(checkFragment(source, target.pipeline().minimal()).status).toBe("passed");
  });

  test.each([
    "r = textureOffset(s[(u & 15) + 8], a.xy, ivec2(1)) + texture(last, a.zw);",
    "r = vec4(0); for (int i = 0; i < 24; i++) r += texture(s[i], a.xy);",
  ])("more than 16 samplers work, or are rejected if the GPU's limit is 16: %s", (body) => {
    const source = `${HEADER}uniform sampler2D s[24], last; void main() { ${body} }`;
    const { status, message } = checkFragment(source, target.pipeline({ simd32: true }));
    expect(status, message).toBe(["ivb", "snb"].includes(name) ? "skipped" : "passed");
  });
});
