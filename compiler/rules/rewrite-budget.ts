/** Limits how often the result of a rewrite is matched again, and detects rules that grow a shader without bound. */
import { measureShader } from "../ir/query.ts";
import type { Shader } from "../ir/shader.ts";

/** Rules may undo each other, so a chain of rewrites at one instruction is cut off at this length. */
const MAX_CHAIN_LENGTH = 15;
const CUTOFFS_BEFORE_PROBE = 64;
const MIN_PROBE_LENGTH = 4096;

/**
 * After many cutoffs in one run, one chain is probed with a limit above the shader's instruction count. If that chain
 * still does not end and keeps adding instructions, its rules match their own replacements without bound.
 */
export class RewriteBudget {
  private chainLength = 0;
  private limit = MAX_CHAIN_LENGTH;
  private cutoffCount = 0;
  private nextProbe = CUTOFFS_BEFORE_PROBE;
  private probe: { readonly initialSize: number; readonly rules: Set<string> } | null = null;
  private readonly shader: Shader;

  constructor(shader: Shader) {
    this.shader = shader;
  }

  get isExhausted(): boolean {
    return this.chainLength >= this.limit;
  }

  get isChainEmpty(): boolean {
    return this.chainLength === 0;
  }

  startChain(): void {
    this.chainLength = 0;
    this.limit = MAX_CHAIN_LENGTH;
    this.probe = null;
  }

  /** Counts one rewrite. Throws an error that names the rules if they grow the shader without bound. */
  recordRewrite(rule: string): void {
    this.probe?.rules.add(rule);
    if (++this.chainLength < this.limit) return;
    if (this.probe !== null) {
      const addedCount = measureShader(this.shader).instructions - this.probe.initialSize;
      if (addedCount < this.chainLength / 4) return;
      const { rules } = this.probe;
      const names = `${rules.size > 1 ? "rules" : "rule"} ${[...rules].join(", ")}`;
      throw new Error(
        `the shader keeps growing by the ${names}, whose replacement matches again: ` +
          `${this.chainLength} rewrites of one instruction added ${addedCount} instructions`,
      );
    }
    if (++this.cutoffCount < this.nextProbe) return;
    this.nextProbe *= 4;
    this.probe = { initialSize: measureShader(this.shader).instructions, rules: new Set() };
    this.limit = MIN_PROBE_LENGTH + this.probe.initialSize;
  }
}
