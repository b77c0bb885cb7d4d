/**
 * Parses NIR text: the output of `printShader`, Mesa 25's dumps, and abbreviated handwritten forms of either. The
 * header, `impl main {`, block labels, qualifiers, const indices and most shapes are optional.
 */
import { InputError } from "../../ir/errors.ts";
import { markMissingMain } from "../../ir/missing-main.ts";
import type { Param, Shader } from "../../ir/shader.ts";
import { ValidationError, validateShader } from "../../ir/validate.ts";
import { checkCallGraph } from "../call-graph.ts";
import { inputLimits } from "../limits.ts";
import { BodyParser } from "./body.ts";
import { parseHeader } from "./header.ts";
import { normalizeMesaVariables } from "./mesa-dump.ts";
import { Scanner } from "./scanner.ts";
import { readShape, type ShaderScope } from "./scope.ts";
import { type ShaderText, splitShaders } from "./split.ts";
import { TypeTable } from "./types.ts";
import { parseVariable } from "./variable.ts";

export { type ShaderText, splitShaders };

/** Parses and validates the single shader in `text`. Throws an `InputError` with the location of any error. */
export function parseNir(text: string, file?: string): Shader {
  const [first, second] = splitShaders(text, file);
  if (second !== undefined)
    throw new InputError("expected one shader, found a second", { file, line: second.firstLine });
  return parseShader(first, file);
}

/** Parses every shader in `text`, such as a driver's log. */
export function parseNirLog(text: string, file?: string): Shader[] {
  return splitShaders(text, file).map((source) => parseShader(source, file));
}

export function parseShader({ lines, firstLine }: ShaderText, file?: string): Shader {
  if (lines.reduce((length, line) => length + line.length, 0) > inputLimits.nirLength) {
    throw new InputError(`this shader is longer than ${inputLimits.nirLength >> 20} MB`, { file, line: firstLine });
  }
  if (lines.length > inputLimits.instructions) {
    throw new InputError(`this shader has more than ${inputLimits.instructions} lines`, { file, line: firstLine });
  }
  const scanners = lines.map((text, index) => new Scanner(text, firstLine + index, file));
  const nonEmpty = scanners.filter((line) => !line.atEnd);
  if (nonEmpty.length === 0) throw new InputError("the text has no NIR, and so no main()", { file, line: firstLine });
  const { shader, lineCount, isMesaDump } = parseHeader(nonEmpty);
  const isLenient = isMesaDump || shader.info.unparsed.length > 0;
  const bodyLines = nonEmpty.slice(lineCount);
  const types = new TypeTable(bodyLines, isLenient);
  parseTopLevel(bodyLines, { shader, types, variables: new Map(), functions: new Map(), isMesaDump, isLenient });

  if (isMesaDump) normalizeMesaVariables(shader);
  // Origins are line numbers in `file`, so the file name is more useful than a Mesa shader name such as "GLSL1".
  if (file !== undefined && (isMesaDump || shader.name === "")) shader.name = file;

  const failAtOrigin = (reason: string, origin: number): never => {
    const line = scanners[origin - firstLine] ?? nonEmpty[0];
    return line.fail(reason, line.text.search(/\S/));
  };
  try {
    validateShader(shader);
  } catch (error) {
    if (error instanceof ValidationError) failAtOrigin(error.reason, error.origin);
    throw error;
  }
  checkCallGraph(shader, (reason, call) => failAtOrigin(reason, call.origin));
  return shader;
}

function parseTopLevel(lines: readonly Scanner[], scope: ShaderScope): void {
  const { shader } = scope;
  const hasImpl = declareFunctions(lines, scope);
  let body = hasImpl ? null : new BodyParser(scope, shader.entry);
  const pendingFunctions = new Map(scope.functions);
  for (const line of lines) {
    if (line.accept("decl_function ")) continue;
    if (line.accept("decl_struct ")) {
      scope.types.defineStruct(line);
    } else if (body !== null) {
      if (body.parseLine(line)) {
        if (!hasImpl) line.fail("unmatched closing brace");
        body.finish();
        body = null;
      }
    } else if (line.accept("decl_var ")) {
      const [name, variable] = parseVariable(line, scope, "shader_temp");
      variable.id = shader.nextId++;
      shader.variables.push(variable);
      scope.variables.set(name, variable);
    } else {
      if (!line.accept("impl ")) line.failExpected("decl_var, decl_struct, decl_function or impl");
      const name = line.readName();
      body = new BodyParser(scope, pendingFunctions.get(name) ?? line.fail(`function ${name} is defined twice`));
      pendingFunctions.delete(name);
      line.expect("{");
    }
    line.expectEnd();
  }
  body?.finish();
  if (!hasImpl && shader.entry.body.isEmpty) markMissingMain(shader.entry);
  const last = lines.at(-1);
  if (body !== null && hasImpl) last?.fail('the text ends before the function\'s closing "}"', last.text.length);
}

/**
 * Declares all functions before any body, as a call may precede its callee. Returns whether there is an `impl` line.
 */
function declareFunctions(lines: readonly Scanner[], { shader, functions }: ShaderScope): boolean {
  const declarations = new Map<string, { params: Param[]; isEntry: boolean }>();
  for (const line of lines) {
    if (line.accept("decl_function ")) {
      const name = line.readName();
      const params = line.accept("(") && !line.peek(")") ? line.readList(() => parseParam(line)) : [];
      declarations.set(name, { params, isEntry: line.text.includes("(entrypoint)") });
    } else if (line.accept("impl ")) {
      const name = line.readName();
      if (!functions.has(name)) functions.set(name, shader.addFunction(line.unquote(name), declarations.get(name)));
    }
    line.position = 0;
  }
  const hasImpl = functions.size > 0;
  if (!hasImpl) shader.addFunction("main", declarations.get("main"));
  if (!shader.functions.some((impl) => impl.isEntry)) (functions.get("main") ?? shader.functions[0]).isEntry = true;
  return hasImpl;
}

function parseParam(line: Scanner): Param {
  const shape = readShape(line) ?? line.failExpected("a parameter's shape, such as 32x4");
  line.match(/[^,()]*/y);
  return shape;
}
