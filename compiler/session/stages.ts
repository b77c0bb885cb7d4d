import { createUnknownNameError } from "../driver/suggest.ts";
import { type Stage, stages } from "../ir/shader.ts";

const ABBREVIATIONS = new Map<string, Stage>([
  ["vs", "vertex"],
  ["tcs", "tess_ctrl"],
  ["tes", "tess_eval"],
  ["gs", "geometry"],
  ["fs", "fragment"],
  ["ps", "fragment"],
  ["cs", "compute"],
]);

/** Parses a stage name or its abbreviation, case-insensitively. */
export function parseStage(name: string): Stage {
  const spelling = String(name).toLowerCase();
  const stage = ABBREVIATIONS.get(spelling) ?? stages.find((candidate) => candidate === spelling);
  if (stage === undefined) throw createUnknownNameError("stage", spelling, stages);
  return stage;
}
