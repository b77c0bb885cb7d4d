/** The built-in passes and their catalog, from which `passes` and docs/pass-reference.md are generated. */
import * as all from "./all.ts";
import type { LinkPass, NirPass } from "./define.ts";
import { examples } from "./examples/index.ts";

export * from "./all.ts";
export { lowerAlu } from "./opt-algebraic.ts";

export interface CatalogEntry {
  readonly pass: NirPass | LinkPass;
  /** NIR text that the pass changes. For a link pass, it is two shaders. */
  readonly example?: string;
}

/** Sorted by pass name. */
export const passCatalog: readonly CatalogEntry[] = Object.values<NirPass | LinkPass>(all)
  .map((pass) => ({ pass, example: examples[pass.name] }))
  .sort((a, b) => (a.pass.name < b.pass.name ? -1 : 1));
