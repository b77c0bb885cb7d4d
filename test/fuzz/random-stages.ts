/** A random pair of stages, as a .shader_test: varyings of every width and interpolation, constant, equal or unread. */
import type { Choices } from "./choices.ts";

interface Varying {
  readonly name: string;
  readonly declaration: string;
  readonly type: string;
  readonly width: number;
  /** The subscript of each of its vectors. */
  readonly elements: readonly string[];
}

export function generateStages(c: Choices): string {
  const varyings = Array.from({ length: 1 + c.nextInt(6) }, (_, index) => generateVarying(c, `v${index}`));
  const genComponent = (width = 4): string => c.pick([..."xyzw".slice(0, width)]);
  const genConstant = (): string => `${c.pick([0, 1, 0.5, -2, 3])}`;
  const genUniform = (): string => `scale.${genComponent()}`;
  const genAttribute = (): string => `given.${genComponent()}`;

  const writes = varyings.flatMap(({ name, type, width, elements }) =>
    elements.map((element) => {
      const scalars = Array.from({ length: width }, () =>
        c.run(
          genAttribute,
          genConstant,
          genUniform,
          () => `${genAttribute()} * ${genUniform()}`,
          () => `${genUniform()} + 1.0`,
        ),
      );
      const write = `  ${name}${element} = ${type}(${scalars.join(", ")});`;
      return c.oneIn(5)
        ? `${write}\n  if (${c.run(genAttribute, genUniform)} > 0.5) ${name}${element} = ${type}(${genConstant()});`
        : write;
    }),
  );

  const genRead = (): string => {
    const { name, width, elements } = c.pick(varyings);
    const element = elements.length > 1 && c.oneIn(3) ? "[which & 1]" : c.pick(elements);
    return `float(${name}${element}${width > 1 ? `.${genComponent(width)}` : ""})`;
  };
  const genResult = (): string =>
    c.run(
      genRead,
      () => `${genRead()} * ${c.run(genConstant, genUniform, genRead)}`,
      () => `${genRead()} ${c.pick(["+", "-"])} ${c.run(genConstant, genUniform, genRead)}`,
      () => `${genRead()} * ${genUniform()} + ${c.run(genConstant, genRead)}`,
      () => `${c.pick(["abs", "-", "dFdx"])}(${genRead()})`,
    );

  const declare = (direction: string): string =>
    varyings.map((varying) => varying.declaration.replace("@", direction)).join("\n");
  return `[require]
GLSL >= 4.30

[vertex shader]
#version 430
in vec4 position, given;
uniform vec4 scale;
${declare("out")}
void main() {
  gl_Position = position;
${writes.join("\n")}
}

[fragment shader]
#version 430
uniform vec4 scale;
uniform int which;
${declare("in")}
out vec4 color;
void main() {
  color = vec4(${[0, 1, 2, 3].map(genResult).join(", ")});
}
`;
}

function generateVarying(c: Choices, name: string): Varying {
  const width = 1 + c.nextInt(4);
  const isInteger = c.oneIn(5);
  const isArray = c.oneIn(5);
  const type = width === 1 ? (isInteger ? "int" : "float") : `${isInteger ? "i" : ""}vec${width}`;
  const qualifier = isInteger ? "flat " : c.pick(["", "", "flat ", "noperspective ", "centroid "]);
  const declaration = `${qualifier}@ ${type} ${name}${isArray ? "[2]" : ""};`;
  return { name, declaration, type, width, elements: isArray ? ["[0]", "[1]"] : [""] };
}
