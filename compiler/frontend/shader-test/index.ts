import { InputError, type SourceLocation } from "../../ir/errors.ts";

/** One `[name]` section of a .shader_test file. */
export interface Section {
  readonly name: string;
  /** The text between this section's header and the next. */
  readonly text: string;
  /** The line of the file on which `text` starts, counted from 1. */
  readonly firstLine: number;
}

/** The contents of a `[require]` section. */
export interface Requirements {
  /** From `GLSL >= 1.30` or `GLSL ES >= 3.00`: the dialect of a source that has no `#version`. */
  readonly glsl: { readonly version: number; readonly es: boolean } | undefined;
  /** From `GL COMPAT >= 3.2`. */
  readonly compatibility: boolean;
  /** From `SSO ENABLED`: the stages are compiled separately, so their interfaces need not match. */
  readonly separable: boolean;
  readonly extensions: readonly string[];
  /** From `SIZE w h`: the window size. */
  readonly size: readonly [width: number, height: number] | undefined;
  /** Every line, trimmed, without comments. */
  readonly lines: readonly string[];
}

/** A file in the format of piglit's shader_runner, which shader-db uses too. */
export interface ShaderTest {
  readonly file: string;
  readonly requirements: Requirements;
  /** All sections in order: "require", "vertex shader", "vertex data", "test" and so on. */
  readonly sections: readonly Section[];
}

/** Splits a .shader_test file into its sections. Nothing is compiled. */
export function parseShaderTest(text: string, file: string): ShaderTest {
  const sections = splitSections(text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"));
  if (sections.length === 0) {
    throw new InputError("this .shader_test file has no section such as [vertex shader], and so no main()", { file });
  }
  const requireTexts = sections.filter((section) => section.name === "require").map((section) => section.text);
  return { file, requirements: parseRequirements(requireTexts.join("\n")), sections };
}

/** The location of the section's header, for an error about the whole section. */
export function getSectionLocation(test: ShaderTest, section: Section): SourceLocation {
  return { file: test.file, line: section.firstLine - 1, column: 1, sourceLine: `[${section.name}]` };
}

/** A GLSL line can also start with `[`, so only the format's own section names match. */
const HEADER =
  /\[(?<![^\n]\[)(require|test|[a-z ]+ (?:shader|program|data)(?: [a-z]+)?|shader include(?: path)?)\][^\n]*\n?/g;

function splitSections(text: string): Section[] {
  let line = 1;
  let lineStart = 0;
  return [...text.matchAll(HEADER)].map((header, index, headers) => {
    for (; lineStart < header.index; line++) lineStart = text.indexOf("\n", lineStart) + 1;
    const body = text.slice(header.index + header[0].length, headers[index + 1]?.index);
    return { name: header[1], text: body, firstLine: line + 1 };
  });
}

function parseRequirements(text: string): Requirements {
  const lines = text
    .replace(/\/\*[\s\S]*?(?:\*\/|$)|(?:#|\/\/).*/g, "")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "");
  const stripped = lines.join("\n");
  const glsl = /^GLSL\s+(ES\s*)?[>=]=\s*(\d)\.(\d\d)/m.exec(stripped) ?? undefined;
  const size = /^SIZE\s+(\d+)\s+(\d+)/m.exec(stripped) ?? undefined;
  return {
    glsl: glsl && { version: Number(glsl[2] + glsl[3]), es: glsl[1] !== undefined },
    compatibility: /^GL\s+COMPAT\b/m.test(stripped),
    separable: /^SSO\s+ENABLED/m.test(stripped),
    extensions: stripped.match(/^GL_\w+$/gm) ?? [],
    size: size && [Number(size[1]), Number(size[2])],
    lines,
  };
}
