import { createRequire } from "node:module";
import { downsample, escapeHtml, getColor, getMaximum } from "./style.ts";
import type { BarsView, ChartView, GraphView } from "./view.ts";

/** Larger graphs are slow to lay out and unreadable. */
export const MAX_DRAWN_NODES = 150;

const CHARACTER_WIDTH = 7.3;
const LINE_HEIGHT = 16;

interface Point {
  readonly x: number;
  readonly y: number;
}

/** Draws a graph from the top down, laid out by dagre. */
export function drawGraph(view: GraphView): string {
  const dagre: typeof import("@dagrejs/dagre") = createRequire(import.meta.url)("@dagrejs/dagre");
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 24, ranksep: 26, marginx: 6, marginy: 6 });
  for (const { name, detail } of view.nodes) {
    const width = Math.max(name.length, detail?.length ?? 0) * CHARACTER_WIDTH + 16;
    graph.setNode(name, { width, height: (detail ? 2 : 1) * LINE_HEIGHT + 8 });
  }
  for (const edge of view.edges) {
    const size = edge.label ? { width: edge.label.length * CHARACTER_WIDTH, height: LINE_HEIGHT } : {};
    graph.setEdge(edge.from, edge.to, size);
  }
  dagre.layout(graph);

  const edges = view.edges.map((edge) => {
    const { points, x, y } = graph.edge(edge.from, edge.to);
    return drawArrow(points, edge.back) + (edge.label ? drawText(edge.label, x, y + 4, "middle", "gray") : "");
  });
  const nodes = view.nodes.map((node) => {
    const { x, y, width, height } = graph.node(node.name);
    const top = y - height / 2;
    return (
      `<rect x="${round(x - width / 2)}" y="${round(top)}" width="${round(width)}" height="${height}" rx="4" fill="#2f81f722" stroke="#2f81f7"/>` +
      drawText(node.name, x, top + LINE_HEIGHT, "middle") +
      (node.detail ? drawText(node.detail, x, top + 2 * LINE_HEIGHT, "middle", "gray") : "")
    );
  });
  // The bounds from dagre exclude edges routed around the outside.
  const { width = 0, height = 0 } = graph.graph();
  const edgeXs = view.edges.flatMap(({ from, to }) => graph.edge(from, to).points.map((point: Point) => point.x));
  const left = Math.min(0, ...edgeXs) - 4;
  return wrapSvg(Math.max(width, ...edgeXs) + 4 - left, height, [...edges, ...nodes], left);
}

export function drawChart(view: ChartView): string {
  const [left, top, width, height] = [44, 28, 640, 140];
  const peak = getMaximum(view.values);
  // A limit far above the peak would flatten the chart, so it appears only in the title.
  const limit = view.limit && view.limit.value <= 2 * peak ? view.limit : undefined;
  const scale = Math.max(1, peak, limit?.value ?? 0);
  const toY = (value: number): number => round(top + height - (value / scale) * height);
  const columns = downsample(view.values, width);
  const steps = columns.map((value, index) => `V${toY(value)}H${round(left + ((index + 1) * width) / columns.length)}`);
  const limitText = view.limit ? `; ${view.limit.label}: ${view.limit.value}` : "";
  const bottom = top + height + LINE_HEIGHT;
  return wrapSvg(left + width + 8, bottom + 6, [
    drawText(`${view.title} (peak ${peak}${limitText})`, left, 14, "start"),
    `<path d="M${left} ${toY(0)}${steps.join("")}V${toY(0)}" fill="#2f81f744" stroke="#2f81f7"/>`,
    `<path d="M${left} ${top}V${toY(0)}h${width}" fill="none" stroke="#888"/>`,
    limit ? `<path d="M${left} ${toY(limit.value)}h${width}" stroke="#f0362f" stroke-dasharray="4 3"/>` : "",
    drawText(String(scale), left - 6, top + 4, "end", "gray"),
    drawText("0", left - 6, toY(0) + 4, "end", "gray"),
    drawText(view.xLabel, left + width / 2, bottom, "middle", "gray"),
    drawText(String(view.values.length - 1), left + width, bottom, "end", "gray"),
  ]);
}

export function drawBars(view: BarsView): string {
  const left = getMaximum(view.bars.map((bar) => bar.label.length)) * CHARACTER_WIDTH + 10;
  const scale = 320 / Math.max(1, getMaximum(view.bars.map((bar) => bar.value)));
  const bars = view.bars.map((bar, index) => {
    const y = (index + 1.5) * (LINE_HEIGHT + 2);
    const length = round(Math.ceil(bar.value * scale));
    return (
      drawText(bar.label, left - 6, y + 11, "end") +
      `<rect class="${getColor(bar.role) ?? "blue"}" x="${round(left)}" y="${y}" width="${length}" height="14" fill="currentColor"/>` +
      drawText(String(bar.value), left + length + 6, y + 11, "start", "gray")
    );
  });
  const width = Math.max(left + 390, view.title.length * CHARACTER_WIDTH);
  return wrapSvg(width, (view.bars.length + 2) * (LINE_HEIGHT + 2), [drawText(view.title, 0, 14, "start"), ...bars]);
}

function wrapSvg(width: number, height: number, parts: readonly string[], left = 0): string {
  const [w, h] = [Math.ceil(width), Math.ceil(height)];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${w}" height="${h}" viewBox="${Math.floor(left)} 0 ${w} ${h}">${parts.join("")}</svg>`;
}

function drawText(text: string, x: number, y: number, anchor: string, color?: string): string {
  const style = color ? ` class="${color}"` : "";
  return `<text x="${round(x)}" y="${round(y)}" text-anchor="${anchor}"${style}>${escapeHtml(text)}</text>`;
}

/** The arrowhead is a separate path, because SVG marker ids would collide between drawings on one page. */
function drawArrow(points: readonly Point[], dashed = false): string {
  const [from, tip] = points.slice(-2);
  const degrees = round((Math.atan2(tip.y - from.y, tip.x - from.x) * 180) / Math.PI);
  const path = points.map((point) => `${round(point.x)},${round(point.y)}`).join(" ");
  return (
    `<polyline points="${path}" fill="none" stroke="#888"${dashed ? ' stroke-dasharray="4 3"' : ""}/>` +
    `<path d="M0 0L-7 3.5V-3.5Z" fill="#888" transform="translate(${round(tip.x)} ${round(tip.y)}) rotate(${degrees})"/>`
  );
}

function round(value: number): number {
  return Math.round(value * 10) / 10;
}
