/** Views of finished machine code. */
import type { AmdStatistics } from "../../backend/amd/statistics.ts";
import { createUnknownNameError } from "../../driver/suggest.ts";
import { InputError } from "../../ir/errors.ts";
import { formatListing, type Line } from "../../ir/listing.ts";
import { printShaderLines } from "../../ir/print.ts";
import { formatStatistics, getMetricHeading } from "../../report/index.ts";
import type { Machine } from "../../targets/compile.ts";
import { type CodeLine, Figure, heading, hint, stack, table, VIEW, type View, Viewable } from "../../view/index.ts";
import { toViewableList, type ViewableList } from "../list.ts";

export type Measure = "instructions" | "loops" | "cycles" | "spills" | "fills" | "sends" | keyof AmdStatistics;

/** The statistics of one variant. Only the measures of its GPU family are present; cycles are modeled. */
export type Statistics = { readonly stage: string; readonly variant: string } & Readonly<Record<Measure, number>>;

export interface AssemblyOptions {
  /** For Intel, "mesa" (the default) or "iga". */
  readonly syntax?: string;
  /** Selects one SIMD width. */
  readonly simd?: number;
}

export function collectStatistics(machines: readonly Machine[]): ViewableList<Statistics> {
  const programs = machines.map(({ backEnd, ir }) => backEnd.getStatistics(ir));
  const measures = Object.keys(programs[0]?.values ?? {});
  const statistics = programs.map(({ stage, variant, values }) => ({ stage, variant, ...values }) as Statistics);
  const rows = programs.map((row) => [`${row.stage} ${row.variant}`, ...measures.map((name) => row.values[name])]);
  return toViewableList(statistics, () => table(["program", ...measures.map(getMetricHeading)], rows));
}

/** Formats a title such as "FS SIMD8: instructions 7, cycles 42, sends 1". */
function formatTitle(machine: Machine): string {
  const [{ stage, variant, ...values }] = collectStatistics([machine]);
  const entries = Object.entries(values).flatMap(([name, value]) => (value > 0 ? [`${name} ${value}`] : []));
  return `${stage} ${variant}: ${entries.join(", ")}`;
}

/** Formats a NIR line without its result type and constant indices. */
function formatNirNote(line: Line): string {
  const spans = line.spans.filter(({ role }, index) => role !== "type" || index > 2);
  const text = formatListing([{ spans }]).trim();
  return text.replace(/\s+/g, " ").replace(/ \(\w+=.*/, "");
}

/** Machine code in assembler syntax. */
export class Assembly extends Viewable {
  private readonly machines: readonly Machine[];
  private readonly source: string;
  private readonly options: AssemblyOptions;

  constructor(machines: readonly Machine[], source: string, options: AssemblyOptions = {}) {
    super();
    this.source = source;
    this.options = options;
    const { simd, syntax } = options;
    this.machines = simd === undefined ? machines : machines.filter(({ variant }) => variant === `SIMD${simd}`);
    if (this.machines.length === 0) {
      const available = new Set(machines.map(({ variant, backEnd }) => variant ?? backEnd.language.name));
      throw new InputError(`There is no SIMD${simd} code, only ${[...available].join(", ")}`);
    }
    for (const { backEnd } of this.machines) {
      if (syntax !== undefined && !backEnd.syntaxes.includes(syntax))
        throw createUnknownNameError("syntax", syntax, backEnd.syntaxes);
    }
  }

  /** The listing, with the originating NIR instruction and source line of each instruction. */
  get annotated(): Figure {
    const sourceLines = this.source.split("\n");
    return this.showVariants((machine) => {
      const nir = new Map(printShaderLines(machine.shader).map((line) => [line.id, line]));
      const lines: CodeLine[] = [];
      let previousOrigin = 0;
      for (const line of this.getListing(machine)) {
        const nirLine = line.origin ? nir.get(line.origin) : undefined;
        const origin = nirLine?.origin;
        const text = origin && origin !== previousOrigin ? sourceLines[origin - 1]?.trim() : undefined;
        const margin = origin ? String(origin) : "";
        if (text) lines.push({ spans: [{ text: `// ${text}`, role: "string" }], margin });
        lines.push({ spans: line.spans, margin, note: nirLine && formatNirNote(nirLine) });
        if (origin) previousOrigin = origin;
      }
      return { kind: "code", lines };
    });
  }

  /** A chart of register pressure over the code. */
  get pressure(): Figure {
    return this.showVariants(({ backEnd, ir }) => {
      const views = backEnd.getPressure(ir).flatMap(({ file, limit: value, live, note }): (View | false)[] => {
        const values = live.map((point) => point.registers);
        return [
          { kind: "chart", title: `${file} in use`, xLabel: "instruction", values, limit: { value, label: "limit" } },
          note !== undefined && hint(note),
        ];
      });
      return stack(...views);
    });
  }

  /** The full listing, each variant preceded by a comment with its statistics. */
  override toString(): string {
    const listings = this.machines.map((machine) => {
      const statistics = formatStatistics(machine.backEnd.getStatistics(machine.ir));
      return `// ${statistics}\n${formatListing(this.getListing(machine))}`;
    });
    return listings.join("\n");
  }

  [VIEW](): View {
    return this.showVariants((machine) => ({ kind: "code", lines: this.getListing(machine) }))[VIEW]();
  }

  private getListing({ backEnd, ir }: Machine): Line[] {
    return backEnd.getListing(ir, this.options.syntax);
  }

  private showVariants(show: (machine: Machine) => View): Figure {
    return new Figure(stack(...this.machines.flatMap((machine) => [heading(formatTitle(machine)), show(machine)])));
  }
}
