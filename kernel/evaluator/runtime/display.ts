// Formats values for output: by their view if they have one, otherwise with `util.inspect`.
import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import type { Display } from "tslab";
import { PROMPT_LINES, renderHtml, renderText, viewOf } from "../../../compiler/host.ts";
import type { DisplayOptions, MimeBundle, Output } from "../protocol.ts";

export function toMimeBundle(value: unknown, { medium, color, width }: DisplayOptions): MimeBundle {
  const view = viewOf(value);
  if (!view) {
    // Multi-line strings are usually listings or tables, so they are printed without quotes.
    const isText = typeof value === "string" && (medium === "script" || value.includes("\n"));
    const text = isText
      ? renderText({ kind: "text", text: value })
      : inspect(value, { colors: color, breakLength: Math.min(width, 120) });
    return { "text/plain": text };
  }
  const text = renderText(view, { color, width, maxLines: medium === "script" ? undefined : PROMPT_LINES });
  if (medium !== "notebook") return { "text/plain": text };
  if (view.kind === "image") return { "text/plain": text, "image/png": Buffer.from(view.png).toString("base64") };
  return { "text/plain": text, "text/html": renderHtml(view) };
}

/** Reimplements tslab's display API, which works only on the thread that owns the sockets. */
export function createDisplayApi(send: (output: Output) => void): { display: Display; newDisplay(): Display } {
  return { display: createDisplay(send), newDisplay: () => createDisplay(send, randomUUID()) };
}

/** With an `id`, each call after the first updates the same display. */
function createDisplay(send: (output: Output) => void, id?: string): Display {
  let isShown = false;
  const raw = (type: string, content: string | Uint8Array): void => {
    const data = { [type]: typeof content === "string" ? content : Buffer.from(content).toString("base64") };
    send({ kind: "display", data, id, update: isShown && id !== undefined });
    isShown = true;
  };
  const bindType = (type: string) => (content: string | Uint8Array) => raw(type, content);
  return {
    raw,
    javascript: bindType("text/javascript"),
    html: bindType("text/html"),
    markdown: bindType("text/markdown"),
    latex: bindType("text/latex"),
    svg: bindType("image/svg+xml"),
    png: bindType("image/png"),
    jpeg: bindType("image/jpeg"),
    gif: bindType("image/gif"),
    pdf: bindType("application/pdf"),
    text: bindType("text/plain"),
  };
}
