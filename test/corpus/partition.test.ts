import { expect, test } from "vitest";
import { getPartition } from "../../compiler/corpus/partition.ts";
import { pipeline } from "../../compiler/session/pipelines.ts";

test.each(["skl", "ivb", "snb", "polaris10"])(
  "on %s, an edit changes only the hashes of the ranges that contain it",
  (target) => {
    const standard = getPartition(pipeline(target));
    const edited = getPartition(pipeline(target).without("opt_algebraic_late"));
    const isShared = [...standard.prefixHashes].map(([index, hash]) => hash === edited.prefixHashes.get(index));
    expect(isShared).toEqual([true, true, false]);
    expect(edited.backEndHash).toBe(standard.backEndHash);
    expect(edited.hash).not.toBe(standard.hash);
  },
);
