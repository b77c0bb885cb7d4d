import { INSPECT, Inspectable, VIEW, type View, Viewable } from "../view/index.ts";

/** Adds the `Inspectable` methods to a plain object or array, using `view` to display it. */
export function attachView<T extends object>(target: T, view: (self: T) => View): T {
  return Object.defineProperties(target, {
    [VIEW]: { configurable: true, value: () => view(target) },
    toString: { configurable: true, writable: true, value: Inspectable.prototype.toString },
    [INSPECT]: { configurable: true, value: Inspectable.prototype[INSPECT] },
  });
}

/** An array with the export methods of a `Viewable`. */
export type ViewableList<T> = T[] & Pick<Viewable, "toHtml" | "toMarkdown">;

/** Makes `items` display as `view`. Arrays derived from it by `filter` or `map` are plain. */
export function toViewableList<T>(items: T[], view: (items: readonly T[]) => View): ViewableList<T> {
  for (const method of ["toHtml", "toMarkdown"] as const) {
    Object.defineProperty(items, method, { value: Viewable.prototype[method] });
  }
  return attachView(items, view) as ViewableList<T>;
}
