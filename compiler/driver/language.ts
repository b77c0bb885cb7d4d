/** The target of a rewrite: an instruction, a block, an if, a loop or a variable. */
export interface Subject {
  readonly id: number;
}

export interface CodeSize {
  readonly instructions: number;
  /** The number of loops and calls, which unrolling and inlining change. */
  readonly loopsAndCalls: number;
}

/** The driver's interface to an IR. NIR and each back end's machine IR implement it. */
export interface Language<IR> {
  readonly name: string;
  /** A deep copy that keeps ids and origins. */
  clone(ir: IR): IR;
  /** Throws an error with the cause and location if `ir` is invalid. */
  validate(ir: IR): void;
  /** A string, such as the printed text, that is equal for two states if and only if they are the same code. */
  getFingerprint(ir: IR): string;
  /** A faster way to detect changes than comparing fingerprints. */
  capture?(ir: IR): CapturedState<IR>;
  /** Names the unit in an error, such as "water.shader_test, fragment". */
  getLabel(ir: IR): string;
  /** One line of text for a subject, such as the printed instruction. */
  describe(ir: IR, subject: Subject): string;
  /** Lets a fixpoint loop detect unbounded growth. */
  measure?(ir: IR): CodeSize;
  readonly metadata?: MetadataManager<IR>;
}

/** A snapshot of an IR, for detecting changes. */
export interface CapturedState<IR> {
  /** True if nothing in `ir` differs, not even ids or the order of uses. `ir` need not be valid. */
  isIdentical(ir: IR): boolean;
  /** True if `ir`, which must be valid, has the same fingerprint. */
  isSameCode(ir: IR): boolean;
}

export function captureState<IR>(language: Language<IR>, ir: IR): CapturedState<IR> {
  if (language.capture !== undefined) return language.capture(ir);
  const fingerprint = language.getFingerprint(ir);
  const isSameCode = (other: IR): boolean => language.getFingerprint(other) === fingerprint;
  return { isIdentical: isSameCode, isSameCode };
}

/** The analyses that an IR caches between passes, by name. */
export interface MetadataManager<IR> {
  require(ir: IR, names: readonly string[]): void;
  /** Called after each pass. If the pass made progress, invalidates everything except `preserved`. */
  invalidate(ir: IR, progress: boolean, preserved: readonly string[]): void;
  listValid(ir: IR): string[];
  /** An analysis that is marked valid but no longer describes `ir`, if there is one. */
  findStale(ir: IR): string | null;
}

/** A language whose unit is several stages that are linked together. */
export interface LinkedLanguage<IR, Stage> extends Language<IR> {
  readonly stageLanguage: Language<Stage>;
  stages(ir: IR): readonly { readonly name: string; readonly ir: Stage }[];
}
