export { renderHtml } from "./html.ts";
export { renderCsv, renderMarkdown } from "./markdown.ts";
export * from "./progress.ts";
export { escapeControls } from "./style.ts";
export { PROMPT_LINES, renderText, type TerminalOptions } from "./terminal.ts";
export * from "./view.ts";
export * from "./viewable.ts";
