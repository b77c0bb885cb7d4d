// Generated fragment shaders of any size. Each shape stresses one dimension that a compiler may be quadratic in.

/** The GLSL before `main`, and the statements in it, which turn the vector `a` into the color. */
interface Parts {
  readonly declarations?: string;
  readonly body: string;
}

const repeatLines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");

const uniform = (index: number): string => `u[${index % 16}]`;
const sample = (index: number): string => `textureLod(image, a.xy + ${index}.5, 0.0)`;
const nestBlocks = (depth: number, open: (index: number) => string, close: (index: number) => string): string =>
  `${repeatLines(depth, open)}\n${repeatLines(depth, close)}`;

/** At a scale of 1, each has about as many NIR instructions as an ubershader's fragment stage. */
export const SHAPES: Record<string, (scale: number) => Parts> = {
  "long and flat": (scale) => ({
    body: repeatLines(260 * scale, (i) => `a = max(a * ${uniform(i)} + ${i}.5, a.yzwx);`),
  }),
  "deeply nested": (scale) => ({
    body: repeatLines(10, () =>
      nestBlocks(
        12 * scale,
        (i) => `if (a.x > ${i}.0) { a *= ${sample(i)};`,
        (i) => `a += ${uniform(i)}; } else { a = -a; }`,
      ),
    ),
  }),
  "thousands of variables": (scale) => {
    const count = 420 * scale;
    const variable = (i: number): string => `float x${i} = ${i < 8 ? "v.x" : `x${i - 8} * x${i - 1}`} + ${i}.0;`;
    return { body: `${repeatLines(count, variable)}\na.x = x${count - 1};` };
  },
  "ifs in a row": (scale) => ({
    body: repeatLines(235 * scale, (i) => `if (a.x > ${i}.0) a += ${i % 2 ? sample(i) : uniform(i)};`),
  }),
  "loops in a row": (scale) => ({
    body: repeatLines(
      136 * scale,
      (i) => `for (int i = 0; i < ${i % 2 ? "n" : 2}; i++) a = a.yzwx * ${uniform(i)} + 0.5;`,
    ),
  }),
  "nested loops": (scale) => ({
    body: repeatLines(18, () =>
      nestBlocks(
        6 * scale,
        (i) => `for (int i${i} = 0; i${i} < (n & 1); i${i}++) { a.x += ${i}.5;`,
        (i) => `a = a.yzwx * ${uniform(i)}; }`,
      ),
    ),
  }),
  "many phis": (scale) => {
    const count = 120 * scale;
    return {
      body: `${repeatLines(count, (i) => `float x${i} = v.x * ${i}.5;`)}
        for (int i = 0; i < (n & 3); i++) {
          if (x0 > a.y) { ${repeatLines(count, (i) => `x${i} = x${i} * a.z + x${(i + 1) % count};`)} }
        }
        ${repeatLines(count, (i) => `a.x = a.x * a.y + x${i};`)}`,
    };
  },
  "many live values": (scale) => {
    const count = 140 * scale;
    return {
      body: `${repeatLines(count, (i) => `float x${i} = a.x = sin(a.x) * a.y + ${i}.5;`)}
        ${repeatLines(count, (i) => `a.x = a.x * a.z + x${count - 1 - i};`)}`,
    };
  },
  "variables live across ifs": (scale) => {
    const count = 100 * scale;
    return {
      body: `${repeatLines(count, (i) => `float x${i} = v.x * ${i}.5;`)}
        ${repeatLines(count, (i) => `if (a.x > ${i}.0) x${i} = a.x = ${sample(i)}.x;`)}
        ${repeatLines(count, (i) => `a.x = a.x * a.z + x${i};`)}`,
    };
  },
  "a big array": (scale) => {
    const count = 100 * scale;
    const element = (i: number): string =>
      `list[${i + 1}] = max(list[${i}] * list[${i >> 1}] + ${i}.5, v.y) * ${uniform(i)}.x - ${uniform(i + 1)}.y * v.z + v.w * list[${i}];`;
    return {
      body: `float list[${count}]; list[0] = v.x;\n${repeatLines(count - 1, element)}\na.x = list[n % ${count}];`,
    };
  },
  "a big struct": (scale) => {
    const count = 310 * scale;
    return {
      declarations: `struct Big { ${repeatLines(count, (i) => `float m${i};`)} };`,
      body: `Big first, second; first.m0 = v.x;
        ${repeatLines(count - 1, (i) => `first.m${i + 1} = first.m${i} * first.m${i >> 1} + ${i}.5;`)}
        second = first; a.x = second.m${count - 1};`,
    };
  },
  "many functions": (scale) => {
    const count = 138 * scale;
    const declare = (i: number): string =>
      `vec4 f${i}(vec4 a) { if (a.x > ${i}.0) return a.yzwx; return a * ${uniform(i)} + 0.5; }`;
    return { declarations: repeatLines(count, declare), body: repeatLines(count, (i) => `a = f${i}(a);`) };
  },
  "a big switch": (scale) => ({
    body: `switch (n) { ${repeatLines(220 * scale, (i) => `case ${i}: a = a * ${uniform(i)} + ${i}.5; break;`)} }`,
  }),
  "early returns": (scale) => ({
    body: `color = a;\n${repeatLines(220 * scale, (i) => `a = a * ${uniform(i)} + 0.5; if (a.x > ${i}.0) ${i % 2 ? "return" : "discard"};`)}`,
  }),
  "many textures": (scale) => ({
    body: repeatLines(310 * scale, (i) => `a += texture(image, v.xy + ${i}.5);`),
  }),
  "many buffer stores": (scale) => ({
    declarations: "layout(std430, binding = 0) buffer Data { float data[]; };",
    body: repeatLines(240 * scale, (i) => `data[${i + 1}] = data[${i >> 1}] * v.x + ${i}.5;`),
  }),
};

export function generateShader(shape: string, scale: number): string {
  const { declarations = "", body } = SHAPES[shape](scale);
  return `#version 430
    in vec4 v; out vec4 color;
    uniform vec4 u[16]; uniform int n; uniform sampler2D image;
    ${declarations}
    void main() {
      vec4 a = v;
      ${body}
      color = a;
    }\n`;
}
