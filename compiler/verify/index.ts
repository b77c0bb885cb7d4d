export {
  type CheckOptions,
  type CheckResult,
  type Counterexample,
  checkEquivalent,
  checkPipeline,
  runCheck,
} from "./check/check.ts";
export type { Culprit } from "./check/find-culprit.ts";
export { runTest, type TestOptions, type TestResult } from "./piglit/run-test.ts";
export { type RenderOptions, renderProgram } from "./render.ts";
