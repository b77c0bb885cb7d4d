/** Entry point for hosts (REPL, kernel): views and errors, without loading the compiler. */
export { PassError } from "./driver/step.ts";
export { createUnknownNameError, UnknownNameError } from "./driver/suggest.ts";
export { InputError } from "./ir/errors.ts";
export * from "./view/index.ts";
