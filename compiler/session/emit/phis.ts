import type { Block } from "../../ir/control-flow.ts";
import { addPhiSource, removeInstr } from "../../ir/edit.ts";
import type { Def, PhiInstr } from "../../ir/instr.ts";

/** Sets all sources of `phi`, replacing the undef placeholders that were added when jumps were inserted. */
export function setPhiSources(phi: PhiInstr, sources: readonly (readonly [predecessor: Block, value: Def])[]): void {
  const placeholders = phi.srcs;
  phi.srcs = [];
  for (const [predecessor, value] of sources) addPhiSource(phi, predecessor, value);
  for (const src of placeholders) {
    src.unlink();
    if (src.def.kind === "undef" && src.def.firstUse === null) removeInstr(src.def);
  }
}
