/** A conservative test of whether a user's module can read state other than its own source. */
import type { Token } from "js-tokens";

/** Node's modules that give no access to files, the environment or the clock. */
const STATELESS_IMPORTS = /^(node:)?(assert(\/strict)?|buffer|path|url|util|worker_threads)$/;
const STATEFUL_GLOBALS = /^(process|globalThis|global|Date|performance|fetch|eval|Function)$/;
const WRITE_ONLY_PROCESS_MEMBERS = new Set(["exit", "stdout", "stderr"]);
/** JavaScript and nirlab functions whose result is random or depends on a file. */
const STATEFUL_FUNCTIONS = /^(import|require|random|load|loadAll|assembly|corpus|report|importModule|withModule)$/;

/** `code` is the bundled module, and `imports` are the specifiers that the bundler left external, except nirlab's. */
export async function readsExternalState(code: string, imports: readonly string[]): Promise<boolean> {
  if (imports.some((specifier) => !STATELESS_IMPORTS.test(specifier))) return true;
  const { default: tokenize } = await import("js-tokens");
  const tokens: Token[] = [...tokenize(code)].filter(({ type }) => type !== "WhiteSpace");
  return tokens.some(({ type, value }, index) => {
    if (type !== "IdentifierName") return false;
    if (value === "process") return !WRITE_ONLY_PROCESS_MEMBERS.has(tokens[index + 2]?.value);
    return STATEFUL_GLOBALS.test(value) || (STATEFUL_FUNCTIONS.test(value) && tokens[index + 1]?.value === "(");
  });
}
