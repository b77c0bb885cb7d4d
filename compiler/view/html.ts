import { COLORS, escapeHtml, findNumericColumns, getColor } from "./style.ts";
import { drawBars, drawChart, drawGraph, MAX_DRAWN_NODES } from "./svg.ts";
import { createCodeLayout, formatOmitted, renderText } from "./terminal.ts";
import type { Cell, CodeLine, SideBySideView, TableView, View } from "./view.ts";
import { formatCount, hint, preformatted, toSpans } from "./view.ts";

/** Rows after OPEN_ROWS are collapsed, and rows after MAX_ROWS are omitted to keep notebooks small. */
const OPEN_ROWS = 40;
const MAX_ROWS = 1000;

/* Hues are mixed with the page's own text color and backgrounds are translucent, so one sheet suits any theme. */
const STYLE = `
.nirlab{font-size:13px;line-height:1.4}
.nirlab p{margin:.35em 0;white-space:pre-wrap}
.nirlab .heading{font-weight:600;margin-top:.7em}
.nirlab .warning{font-weight:600;border-left:3px solid #f0362f;background:#f0362f1f;padding:.3em .6em}
.nirlab.nirlab .code,.nirlab svg text{font-family:var(--jp-code-font-family,ui-monospace,monospace);font-size:12px}
.nirlab .scroll{overflow-x:auto;margin:.3em 0}
.nirlab.nirlab table{border-collapse:collapse;table-layout:auto;margin:0;color:inherit;font-size:12px}
.nirlab.nirlab tbody tr:nth-child(n){background:none}
.nirlab.nirlab td,.nirlab.nirlab th{text-align:left;vertical-align:top;padding:.15em .7em;max-width:none}
.nirlab.nirlab th{border-bottom:1px solid #8888}
.nirlab.nirlab tbody tr:hover{background:#8882}
.nirlab.nirlab .right{text-align:right;font-variant-numeric:tabular-nums}
.nirlab.nirlab pre.code{margin:0;padding:0;background:none;color:inherit;line-height:1.4;white-space:pre;width:max-content}
.nirlab .line{display:block}.nirlab .drawing{display:block!important}.nirlab.nirlab .fallback{display:none}
.nirlab.nirlab table.halves{table-layout:fixed;width:100%}
.nirlab.nirlab .halves td{padding:0 .6em}.nirlab .halves td:first-child{border-right:1px solid #8886}
.nirlab.nirlab .halves pre.code{white-space:pre-wrap;width:auto;word-break:normal;overflow-wrap:anywhere;padding-left:2.4em;text-indent:-2.4em}
.nirlab .added{background:#16a34a2e}.nirlab .removed{background:#f0362f2b}.nirlab .focus{background:#d9820033}
.nirlab .gap{opacity:.6}
.nirlab summary{cursor:pointer;display:list-item}.nirlab .body{margin-left:1.1em}
.nirlab svg{max-width:100%;height:auto;display:block;margin:.3em 0}.nirlab svg text{fill:currentColor}
${Object.entries(COLORS)
  .map(([name, { css }]) => `.nirlab .${name}{color:color-mix(in srgb,${css} 75%,currentColor)}`)
  .join("")}`.replaceAll("\n", "");

/** Renders a view as an HTML fragment that needs no script and no network. */
export function renderHtml(view: View): string {
  // The two ignore classes stop MathJax from interpreting dollar signs in names.
  return `<div class="nirlab tex2jax_ignore mathjax_ignore"><style>${STYLE}</style>${renderNode(view)}</div>`;
}

function renderNode(view: View): string {
  switch (view.kind) {
    case "text":
      return `<p${formatClass(view.tone)}>${renderInline(view.text)}</p>`;
    case "code":
      return renderFolded(view.lines, view.whole, "line", renderCode);
    case "sideBySide":
      return renderFolded(view.rows, false, "line", (rows) => renderSideBySide({ ...view, rows }));
    case "table":
      return renderFolded(view.rows, view.whole, "row", (rows) => renderTable({ ...view, rows }));
    case "stack":
      return view.children.map(renderNode).join("");
    case "fold":
      return renderDetails(renderInline(view.summary), `<div class="body">${renderNode(view.body)}</div>`, view.open);
    case "graph":
      if (view.nodes.length <= MAX_DRAWN_NODES) return renderDrawing(drawGraph(view), view);
      return (
        renderNode(hint(`${view.nodes.length} nodes are too many to draw.`)) +
        renderNode(preformatted(renderText(view)))
      );
    case "chart":
      return renderDrawing(drawChart(view), view);
    case "bars":
      return renderDrawing(drawBars(view), view);
    case "image": {
      const source = `data:image/png;base64,${Buffer.from(view.png).toString("base64")}`;
      return `<img alt="rendered picture" width="${view.width}" height="${view.height}" src="${source}">`;
    }
  }
}

/** Adds a text fallback, which appears when JupyterLab strips SVG and styles from an untrusted notebook. */
function renderDrawing(svg: string, view: View): string {
  const text = escapeHtml(renderText(view, { width: 90 }));
  return `<div class="drawing" style="display:none">${svg}</div><pre class="fallback">${text}</pre>`;
}

function formatClass(name: string | undefined): string {
  return name ? ` class="${name}"` : "";
}

function renderInline(text: Cell): string {
  if (typeof text === "number") return String(text);
  let html = "";
  const spans = toSpans(text);
  for (let index = 0; index < spans.length; index++) {
    const span = spans[index];
    const color = getColor(span.role);
    html += color ? `<span class="${color}">${escapeHtml(span.text)}</span>` : escapeHtml(span.text);
  }
  return html;
}

function renderDetails(summary: string, body: string, open = false): string {
  return `<details${open ? " open" : ""}><summary>${summary}</summary>${body}</details>`;
}

function renderFolded<T>(rows: readonly T[], whole = false, noun: string, render: (part: T[]) => string): string {
  if (whole || rows.length <= OPEN_ROWS * 1.5) return render([...rows]);
  const omittedNote = rows.length > MAX_ROWS ? renderNode(hint(formatOmitted(rows.length - MAX_ROWS, noun))) : "";
  const rest = render(rows.slice(OPEN_ROWS, MAX_ROWS)) + omittedNote;
  return render(rows.slice(0, OPEN_ROWS)) + renderDetails(formatCount(rows.length - OPEN_ROWS, `more ${noun}`), rest);
}

/** The diff sign, so that a change is not indicated by color alone. */
function getSign(line: CodeLine | undefined): string {
  return line?.mark === "added" ? "+ " : line?.mark === "removed" ? "- " : "  ";
}

/** Aligned with spaces in a `pre`, which stays readable when an untrusted notebook's styles are stripped. */
function renderCode(lines: readonly CodeLine[]): string {
  const withSigns = lines.some((line) => getSign(line) !== "  ");
  const layOutLine = createCodeLayout(lines);
  const rows = lines.map((line) => {
    const { margin, note } = layOutLine(line);
    const html = `${renderInline(margin)}${withSigns ? getSign(line) : ""}${renderInline(line.spans)}${renderInline(note)}\n`;
    return line.mark ? `<span class="line ${line.mark}">${html}</span>` : html;
  });
  // HTML parsers drop the first newline of a `pre`.
  return `<div class="scroll"><pre class="code">\n${rows.join("")}</pre></div>`;
}

function renderSideBySide(view: SideBySideView): string {
  const header = view.titles.map((title) => `<th>${escapeHtml(title)}</th>`).join("");
  const renderCell = (line: CodeLine | undefined): string =>
    `<td${formatClass(line?.mark)}><pre class="code">${getSign(line)}${renderInline(line?.spans ?? "")}</pre></td>`;
  const rows = view.rows.map((row) => `<tr>${row.map(renderCell).join("")}</tr>`);
  return `<div class="scroll"><table class="halves"><thead><tr>${header}</tr></thead><tbody>${rows.join("")}</tbody></table></div>`;
}

function renderTable(view: TableView): string {
  const alignments = findNumericColumns(view).map((numeric) => formatClass(numeric ? "right" : undefined));
  const renderRow = (cells: readonly Cell[], tag: string): string =>
    `<tr>${cells.map((cell, column) => `<${tag}${alignments[column]}>${renderInline(cell)}</${tag}>`).join("")}</tr>`;
  const header = view.columns.some(Boolean) ? `<thead>${renderRow(view.columns, "th")}</thead>` : "";
  const body = view.rows.map((row) => renderRow(row, "td")).join("");
  return `<div class="scroll"><table>${header}<tbody>${body}</tbody></table></div>`;
}
