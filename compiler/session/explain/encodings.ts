/** Finds ops that two compiles both emit, but encode differently. */
import type { InstructionInfo } from "../../ir/listing.ts";

/** One compile's machine code. */
export interface Listings {
  readonly unscheduled: readonly InstructionInfo[];
  readonly final: readonly InstructionInfo[];
}

export interface EncodingChange {
  readonly before: string;
  readonly after: string;
  readonly count: number;
}

/** Returns the changes by descending count. Instructions that were only added or removed are not counted. */
export function findEncodingChanges(sides: readonly Listings[]): EncodingChange[] {
  const deltasByOp = new Map<string, Map<string, number>>();
  for (const [side, { unscheduled, final }] of sides.entries()) {
    // Grouping by the op that was selected relates v_mad_f32 to v_mac_f32, and s_mov_b32 to s_movk_i32.
    const selectedOps = new Map(unscheduled.map(({ id, op }) => [id, op]));
    for (const { id, op: finalOp, encoding } of final) {
      const op = selectedOps.get(id) ?? finalOp;
      const deltas = deltasByOp.get(op) ?? new Map<string, number>();
      deltasByOp.set(op, deltas.set(encoding, (deltas.get(encoding) ?? 0) + (side === 0 ? -1 : 1)));
    }
  }
  return [...deltasByOp.values()].flatMap(pairDeltas).sort((a, b) => b.count - a.count);
}

/** Pairs the encodings of one op that became rarer with those that became more frequent. */
function pairDeltas(deltas: ReadonlyMap<string, number>): EncodingChange[] {
  const changes: EncodingChange[] = [];
  const added = [...deltas].filter(([, delta]) => delta > 0).map(([after, remaining]) => ({ after, remaining }));
  for (const [before, delta] of deltas) {
    let removed = -delta;
    for (const entry of added) {
      const count = Math.min(removed, entry.remaining);
      if (count <= 0) continue;
      changes.push({ before, after: entry.after, count });
      removed -= count;
      entry.remaining -= count;
    }
  }
  return changes;
}
