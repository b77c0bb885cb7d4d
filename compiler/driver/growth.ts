/** Detects a fixpoint loop whose code grows without bound. */
import type { CodeSize } from "./language.ts";
import type { Pass } from "./pass.ts";

const MIN_INSTRUCTIONS = 30_000;
const MIN_FACTOR = 8;
const MAX_GROWING_ROUNDS = 4;
/** Applies even to rounds that change the number of loops and calls. */
const MAX_EXPANDING_ROUNDS = 16;

/**
 * Lowering grows the code for one or two rounds. Unrolling and inlining grow it once per nesting level, but change the
 * number of loops and calls. Any other sustained growth that reaches a large size is treated as unbounded.
 */
export class GrowthMonitor {
  /** The net instruction count added by each pass since the first round that grew. */
  private readonly addedByPass = new Map<Pass, number>();
  private growingRoundCount = 0;
  private expandingRoundCount = 0;
  private currentSize: number;
  private baselineSize: number;
  private previous: CodeSize;

  constructor(previous: CodeSize) {
    this.previous = previous;
    this.currentSize = this.baselineSize = previous.instructions;
  }

  /** True if the last round grew the code, in which case each pass must be reported to `recordPass`. */
  get isGrowing(): boolean {
    return this.expandingRoundCount > 0;
  }

  get growingPasses(): Pass[] {
    return [...this.addedByPass].filter(([, added]) => added > 0).map(([pass]) => pass);
  }

  recordPass(pass: Pass, { instructions }: CodeSize): void {
    this.addedByPass.set(pass, (this.addedByPass.get(pass) ?? 0) + instructions - this.currentSize);
    this.currentSize = instructions;
  }

  /** Returns true if the growth is unbounded. */
  recordRound(size: CodeSize): boolean {
    const { instructions, loopsAndCalls } = size;
    const hasGrown = instructions > this.previous.instructions;
    this.growingRoundCount = hasGrown && loopsAndCalls === this.previous.loopsAndCalls ? this.growingRoundCount + 1 : 0;
    this.expandingRoundCount = hasGrown ? this.expandingRoundCount + 1 : 0;
    if (!hasGrown) this.addedByPass.clear();
    if (this.growingRoundCount === 0) this.baselineSize = instructions;
    this.previous = size;
    this.currentSize = instructions;
    if (instructions < MIN_INSTRUCTIONS) return false;
    if (this.expandingRoundCount >= MAX_EXPANDING_ROUNDS && this.growingRoundCount === 0) return true;
    return this.growingRoundCount >= MAX_GROWING_ROUNDS && instructions >= MIN_FACTOR * this.baselineSize;
  }
}
