/** Propagates constant and uniform outputs into the next stage, so that they need no varying. */

import { CONTROL_FLOW } from "../../analysis/metadata.ts";
import { Builder } from "../../ir/builder.ts";
import { propagateCopy } from "../../ir/copy-propagation.ts";
import { afterInstr } from "../../ir/cursor.ts";
import { removeIfUnused } from "../../ir/edit.ts";
import type { Def, IntrinsicInstr } from "../../ir/instr.ts";
import { componentsRead } from "../../ir/query.ts";
import { listComponents } from "../../ir/src.ts";
import { linkPass } from "../define.ts";
import { findSharedUniform, loadSharedUniform } from "./uniforms.ts";
import { forEachInterface, isGeneric, type StageInterface } from "./varyings.ts";

export const propagateVaryings = linkPass({
  name: "propagate_varyings",
  summary: "Replaces an input with the constant or uniform that the previous stage always writes to it",
  parts: {
    constant: "The output is a constant",
    uniform: "The output is a uniform",
    unwritten: "The output is never written",
  },
  preserves: CONTROL_FLOW,
  run: (program, ctx) =>
    forEachInterface(program, (io) => {
      let progress = false;
      for (const load of io.loads) {
        if (load.removed || !isGeneric(load.attrs.location)) continue;
        const readMask = componentsRead(load);
        const sources = listComponents(load.numComponents).map((i) => {
          const source = readMask & (1 << i) ? findKnownSource(io, load, i) : null;
          return source !== null && ctx.fire(source.part, load) ? source : null;
        });
        if (sources.every((source) => source === null)) continue;
        replaceComponents(load, sources);
        progress = true;
      }
      return progress;
    }),
});

interface KnownSource {
  readonly part: "constant" | "uniform" | "unwritten";
  emit(b: Builder): Def;
}

function findKnownSource(io: StageInterface, load: IntrinsicInstr, i: number): KnownSource | null {
  const value = io.values.get(load.attrs.location * 4 + load.attrs.component + i);
  if (value === undefined) return { part: "unwritten", emit: (b) => b.undef() };
  if (value === null) return null;
  const { def, component } = value;
  if (def.kind === "const") return { part: "constant", emit: (b) => b.immBits([def.values[component]], 32) };
  const uniform = findSharedUniform(def, io.consumer);
  return uniform && { part: "uniform", emit: (b) => loadSharedUniform(b, uniform, component) };
}

function replaceComponents(load: IntrinsicInstr, sources: readonly (KnownSource | null)[]): void {
  const uses = load.uses;
  const b = new Builder(load.block.impl).at(load);
  b.cursor = afterInstr(load);
  const value = b.vecScalars(
    sources.map((source, i) => (source === null ? { def: load, component: i } : { def: source.emit(b), component: 0 })),
  );
  for (const use of uses) use.set(value);
  if (value.kind === "alu") propagateCopy(value);
  removeIfUnused(load);
}
