// Shared by the notebooks: the corpus, and a table of our figures beside a commit's.
import { join } from "node:path";
import { type Comparison, corpus, type LiveShader, type Pass, type Shader, VIEW, type View } from "nirlab";

const checkout = process.env.SHADER_DB;

/** The shader-db checkout that `SHADER_DB` names, or else the bundled corpus. */
export const db = corpus(checkout ? join(checkout, "shaders") : undefined);

/** The part of the public shader-db on which Mesa was measured at each commit. */
export const withoutSkia = db.filter((file) => !/\bskia\b/.test(file));

/** One measure of a shader-db table. */
export interface Figures {
  readonly total?: readonly [before: number, after: number];
  readonly affected: readonly [before: number, after: number];
  readonly helped?: number;
  readonly hurt?: number;
}

/** A commit's figures for one measure. `mesa` is Mesa at that commit, on the public shader-db without Skia. */
export interface Quoted {
  readonly published: Figures;
  readonly mesa?: Figures;
}

/** The quoted figures of each measure, and ours from `ours` beneath them. */
export function beside(ours: Comparison, quoted: Readonly<Record<string, Quoted>>): object {
  const ourLabel = checkout ? "nirlab, public corpus" : "nirlab, bundled corpus";
  const rows = Object.entries(quoted).flatMap(([measure, { published, mesa }]) => [
    [measure, "published, private corpus", ...formatCells(published)],
    ...(mesa ? [["", "Mesa at the commit, public corpus", ...formatCells(mesa)]] : []),
    ["", ourLabel, ...formatCells(getFigures(ours, measure))],
  ]);
  const columns = ["measure", "source", "total", "affected", "helped", "hurt"];
  return { [VIEW]: (): View => ({ kind: "table", columns, rows, whole: true }) };
}

/** Runs the passes in turn until none makes progress. */
export function settle(shader: LiveShader, ...passes: Pass<Shader>[]): LiveShader {
  while (passes.filter((pass) => shader.run(pass).progress).length > 0);
  return shader;
}

function getFigures(table: Comparison, measure: string): Figures {
  const { all, affected } = table.totals(measure);
  return {
    total: [all.before, all.after],
    affected: [affected.before, affected.after],
    helped: table.helped(measure).length,
    hurt: table.hurt(measure).length,
  };
}

function formatCells({ total, affected, helped, hurt }: Figures): (string | number)[] {
  return [total ? formatChange(total) : "", formatChange(affected), helped ?? "", hurt ?? ""];
}

function formatChange([before, after]: readonly [number, number]): string {
  const percent = (100 * (after - before)) / before;
  const size = Math.abs(percent) < 0.01 ? "<.01" : percent.toFixed(2);
  return before === after || before === 0 ? `${before} → ${after}` : `${before} → ${after} (${size}%)`;
}
