import { renderHtml } from "./html.ts";
import { renderMarkdown } from "./markdown.ts";
import { PROMPT_LINES, renderText } from "./terminal.ts";
import type { View } from "./view.ts";

/** The key of the method that returns an object's view. A registered symbol, so that all bundles share it. */
export const VIEW: unique symbol = Symbol.for("nirlab.view");

export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");

/** The view of `value`, or undefined if it has none. */
export function viewOf(value: unknown): View | undefined {
  if (typeof value !== "object" || value === null || !(VIEW in value)) return undefined;
  const getView = value[VIEW];
  return typeof getView === "function" ? getView.call(value) : undefined;
}

/** An object with a custom display in the REPL, in a notebook and in `console.log`. */
export abstract class Inspectable {
  abstract [VIEW](): View;

  /** The full view as plain text, with all folds expanded. */
  toString(): string {
    return renderText(this[VIEW](), { unfold: true });
  }

  [INSPECT](_depth: number, _options: { colors?: boolean }): string {
    return renderText(this[VIEW](), { maxLines: PROMPT_LINES });
  }
}

/** A result, which is also shown in color and can be exported. */
export abstract class Viewable extends Inspectable {
  /** An HTML fragment that needs no script and no network. */
  toHtml(): string {
    return renderHtml(this[VIEW]());
  }

  /** Markdown, for a merge request. */
  toMarkdown(): string {
    return renderMarkdown(this[VIEW]());
  }

  override [INSPECT](_depth: number, options: { colors?: boolean }): string {
    return renderText(this[VIEW](), { color: options.colors, maxLines: PROMPT_LINES });
  }
}

/** A `Viewable` that wraps a fixed view. */
export class Figure extends Viewable {
  readonly #view: View;

  constructor(view: View) {
    super();
    this.#view = view;
  }

  [VIEW](): View {
    return this.#view;
  }
}
