export * from "./difference.ts";
export * from "./metrics.ts";
export { formatChange, formatReport } from "./report-text.ts";
export * from "./report-view.ts";
export * from "./run.ts";
export { parseSavedRun } from "./saved-run.ts";
