export { type ExecuteOptions, type Execution, execute } from "./execute.ts";
export type { NamedValues } from "./named-values.ts";
