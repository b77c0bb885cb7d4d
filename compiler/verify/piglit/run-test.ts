/** Runs the `[test]` section of a piglit .shader_test file. */
import type { Framebuffer } from "../../device/framebuffer.ts";
import { StepLimitError } from "../../device/stage.ts";
import type { Pipeline } from "../../driver/pipeline.ts";
import { compileShaderTest, type GlslOptions } from "../../frontend/glsl/index.ts";
import { parseShaderTest, type Section, type ShaderTest } from "../../frontend/shader-test/index.ts";
import { InputError, UnsupportedError } from "../../ir/errors.ts";
import type { Program } from "../../ir/shader.ts";
import { findTarget } from "../../targets/index.ts";
import { compileToRunnables, optimizeCopy, type Runnable, toRunnable } from "../runnable.ts";
import { Arguments, type Commands, splitWords, TestFailure, TestSkip } from "./command.ts";
import { withFixedFunction } from "./fixed-function.ts";
import { probeCommands } from "./probes.ts";
import { Session } from "./session.ts";
import { stateCommands } from "./state.ts";
import { textureCommands } from "./textures.ts";
import { uniformCommands } from "./uniforms.ts";
import { parseVertexData } from "./vertex-data.ts";

export interface TestOptions extends GlslOptions {
  /** The form to run: the input IR (the default), the IR after the NIR passes, or machine code on its simulator. */
  on?: "input" | "optimized" | "machine";
  /** The default is Skylake's. */
  pipeline?: Pipeline;
}

export interface TestResult {
  status: "passed" | "failed" | "skipped";
  /** The reason for a failure or skip, with its location. Empty if the test passed. */
  message: string;
}

/** Runs a .shader_test file's commands. Errors in the test or in a pass are reported in the result. */
export function runTest(text: string, file: string, options: TestOptions = {}): TestResult {
  try {
    const test = parseShaderTest(text, file);
    const script = findSection(test, "test");
    if (script === undefined) throw new TestSkip(`${file}: there is no [test] section`);
    const glslOptions = { depthTextureMode: getDepthMode(test, script), ...options };
    const program = compileUnlessExpectedToFail(test, script, glslOptions);
    if (program) for (const runnable of createRunnables(program, options)) runScript(test, program, runnable);
    return { status: "passed", message: "" };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const skipped = error instanceof TestSkip || error instanceof UnsupportedError;
    return { status: skipped ? "skipped" : "failed", message: error.message };
  }
}

/** Runs a test's commands without its probes and returns the framebuffer. `program` may be at any level of lowering. */
export function renderTest(test: ShaderTest, program: Program): Framebuffer {
  const fullProgram = withFixedFunction(program);
  return runScript(test, fullProgram, toRunnable(fullProgram), false).getFramebuffer();
}

const DEFAULT_WINDOW = [250, 250] as const;
export const MAX_WINDOW = 4096;

const COMMANDS: Commands = { ...stateCommands, ...uniformCommands, ...textureCommands, ...probeCommands };
const MAX_COMMAND_WORDS = 4;

function findSection(test: ShaderTest, name: string): Section | undefined {
  return test.sections.find((section) => section.name === name);
}

/** As in Mesa, the depth mode is compiled into the legacy shadow functions, so a test can have only one. */
function getDepthMode(test: ShaderTest, script: Section): GlslOptions["depthTextureMode"] {
  const matches = script.text.matchAll(/^\s*texparameter\s+\w+\s+depth_mode\s+(luminance|intensity|alpha|red)/gm);
  const modes = new Set(Array.from(matches, ([, mode]) => mode as GlslOptions["depthTextureMode"]));
  if (modes.size > 1) throw new TestSkip(`${test.file}: more than one depth_mode is not supported`);
  return [...modes][0];
}

function compileUnlessExpectedToFail(test: ShaderTest, script: Section, options: GlslOptions): Program | undefined {
  if (!/^\s*link error/m.test(script.text)) return withFixedFunction(compileShaderTest(test, options));
  try {
    compileShaderTest(test, options);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
  throw new TestFailure(`${test.file}: the program links, but the test expects an error`);
}

function createRunnables(program: Program, { on = "input", pipeline }: TestOptions): Runnable[] {
  if (on === "input") return [toRunnable(program)];
  const testPipeline = pipeline ?? findTarget("skl").pipeline();
  const optimized = optimizeCopy(program, testPipeline);
  return on === "optimized" ? [toRunnable(optimized)] : compileToRunnables(optimized, testPipeline);
}

function runScript(test: ShaderTest, program: Program, runnable: Runnable, runsProbes = true): Session {
  const size = test.requirements.size ?? DEFAULT_WINDOW;
  if (Math.max(...size) > MAX_WINDOW) throw new TestSkip(`${test.file}: a window larger than ${MAX_WINDOW} pixels`);
  const data = findSection(test, "vertex data");
  const vertexData =
    data && withLocation(`${test.file}:${data.firstLine}: [vertex data]`, () => parseVertexData(data.text));
  const session = new Session(program, runnable, vertexData, size);

  const variants = runnable.flatMap(({ shader, variant }) => (variant ? [`${shader.stage} ${variant}`] : []));
  const suffix = variants.length > 0 ? ` (${variants.join(", ")})` : "";
  const { text = "", firstLine = 0 } = findSection(test, "test") ?? {};
  for (const [index, line] of text.split("\n").entries()) {
    const words = splitWords(line);
    if (words.length === 0 || (!runsProbes && words.includes("probe"))) continue;
    withLocation(`${test.file}:${firstLine + index}: ${line.trim()}${suffix}`, () => runCommand(session, words));
  }
  return session;
}

function runCommand(session: Session, words: string[]): void {
  for (let length = Math.min(words.length, MAX_COMMAND_WORDS); length > 0; length--) {
    const name = words.slice(0, length).join(" ");
    if (!Object.hasOwn(COMMANDS, name)) continue;
    COMMANDS[name](session, new Arguments(words, length));
    return;
  }
  throw new TestSkip("this command is not supported");
}

/** Runs `action`, and prefixes `location` to the message of an error that ends the test. */
function withLocation<T>(location: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const endsTest = error instanceof TestFailure || error instanceof TestSkip || error instanceof StepLimitError;
    if (endsTest) error.message = `${location}: ${error.message}`;
    throw error;
  }
}
