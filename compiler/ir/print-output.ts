import type { Line, Span, SpanRole } from "./listing.ts";

/** The printer's output sink: plain text, or lines of spans. */
export interface Output {
  write(text: string, role?: SpanRole, id?: number): void;
  endLine(irNode?: { readonly id: number; readonly origin?: number }): void;
}

export class TextOutput implements Output {
  text = "";

  write(text: string): void {
    this.text += text;
  }

  endLine(): void {
    this.text += "\n";
  }
}

export class SpanOutput implements Output {
  readonly lines: Line[] = [];
  private spans: Span[] = [];

  write(text: string, role: SpanRole = "plain", id?: number): void {
    if (text !== "") this.spans.push(id === undefined ? { text, role } : { text, role, id });
  }

  endLine(irNode?: { readonly id: number; readonly origin?: number }): void {
    this.lines.push({ spans: this.spans, id: irNode?.id, origin: irNode?.origin || undefined });
    this.spans = [];
  }
}
