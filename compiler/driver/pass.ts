import type { Language, Subject } from "./language.ts";

/**
 * Per-invocation context: options, rewrite gating and missed-optimization remarks, for switches, `why` and `bisect`.
 */
export interface PassContext<Options = object> {
  readonly options: Options;
  /** Whether an observer records `reject` calls. Test it before formatting an expensive reason. */
  readonly listening: boolean;
  /** The subject being processed, for error messages. The per-instruction drivers set it. */
  current: Subject | null;
  /** Call before each rewrite, and skip the rewrite on false: `part` is disabled or the bisection limit is reached. */
  fire(part: string, subject: Subject | null): boolean;
  /** Records why a candidate was not rewritten. Returns false, for `return ctx.reject(...)`. */
  reject(subject: Subject | null, reason: string): false;
}

/** Returns whether the pass made progress. */
export type PassFunction<IR, Options> = (ir: IR, ctx: PassContext<Options>) => boolean;

export interface PassDefinition<IR, Options> {
  /** In Mesa's spelling, without `nir_`. */
  readonly name: string;
  readonly summary: string;
  readonly options?: Options;
  /** The parts that can be switched off as `name.part`, each with a summary. */
  readonly parts?: Readonly<Record<string, string>>;
  /** The metadata that the driver computes before each run. */
  readonly requires?: readonly string[];
  /** The metadata that the pass computes itself, only for the inputs that need it. */
  readonly requiresLazily?: readonly string[];
  /** The metadata that stays valid when the pass makes progress. Without progress, all of it does. */
  readonly preserves?: readonly string[];
  /** Later steps require the pass: `minimal()` keeps it, and bisection never disables its rewrites. */
  readonly essential?: boolean;
  /** An immediate second run never makes progress, so the driver skips it. */
  readonly idempotent?: boolean;
  /** The pass may read external state, so it is never skipped, cached or sent to a worker. */
  readonly closure?: boolean;
  /** Plain data from which the pass can be recreated, such as a rule table. */
  readonly recipe?: unknown;
  run(ir: IR, ctx: PassContext<Options>): boolean;
}

/** A transformation of one IR, as a value. */
export interface Pass<IR = unknown, Options = object> extends Required<PassDefinition<IR, Options>> {
  readonly kind: "pass";
  readonly language: Language<IR>;
  /** The same pass with some options changed. */
  with(options: Partial<Options>): Pass<IR, Options>;
}

/** Creates a pass over the IR that `language` describes. */
export function createPass<IR, Options extends object = object>(
  language: Language<IR>,
  definition: PassDefinition<IR, Options>,
): Pass<IR, Options> {
  const options = definition.options ?? ({} as Options);
  return {
    kind: "pass",
    language,
    name: definition.name,
    summary: definition.summary,
    options,
    parts: definition.parts ?? {},
    requires: definition.requires ?? [],
    requiresLazily: definition.requiresLazily ?? [],
    preserves: definition.preserves ?? [],
    essential: definition.essential ?? false,
    idempotent: definition.idempotent ?? false,
    closure: definition.closure ?? false,
    recipe: definition.recipe,
    run: definition.run,
    with(changes) {
      const unknownKey = Object.keys(changes).find((key) => !(key in options));
      if (unknownKey !== undefined) {
        const knownKeys = Object.keys(options).join(", ") || "none";
        throw new Error(`${definition.name} has no option "${unknownKey}" (its options: ${knownKeys})`);
      }
      // A built-in pass is cached by its options, so it keeps its own copy of an array.
      const copyValue = (value: unknown): unknown => (Array.isArray(value) && !definition.closure ? [...value] : value);
      const copies = Object.fromEntries(Object.entries(changes).map(([key, value]) => [key, copyValue(value)]));
      return createPass(language, { ...definition, options: { ...options, ...copies } });
    },
  };
}
