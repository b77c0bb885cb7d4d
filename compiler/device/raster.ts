/**
 * Primitive setup and scan conversion.
 *
 * A vertex attribute divided by clip w is linear in window coordinates. A primitive is therefore three plane equations
 * for the vertex weights, and a list of bounding half-planes: its edges, the near and far planes and the user clip
 * distances. Clipping adds a half-plane and never splits a primitive.
 */

/** A vertex in clip coordinates. */
export interface ClipVertex {
  x: number;
  y: number;
  z: number;
  w: number;
  /** The enabled clip distances. */
  distances: number[];
}

/** The function `a * x + b * y + c` of window coordinates. */
export type Plane = readonly [a: number, b: number, c: number];

interface HalfPlane {
  plane: Plane;
  /** Whether pixel centers exactly on the boundary are inside. */
  inclusive: boolean;
}

export interface Viewport {
  width: number;
  height: number;
}

/** A primitive after setup, ready for scan conversion. */
export class RasterPrimitive {
  private readonly bounds: HalfPlane[];
  /** The covered span of the last scanned row: `start` is inclusive and `end` is exclusive. */
  start = 0;
  end = 0;
  readonly vertices: readonly ClipVertex[];
  /** Each vertex's perspective-correct weight divided by clip w. */
  readonly weights: readonly Plane[];
  /** Rows outside this range have no covered pixels. */
  readonly firstRow: number;
  readonly lastRow: number;

  constructor(vertices: readonly ClipVertex[], weights: readonly Plane[], edges: Plane[], rowRange: [number, number]) {
    this.vertices = vertices;
    this.weights = weights;
    [this.firstRow, this.lastRow] = rowRange;
    // Fill rule: a pixel on a shared edge belongs to the primitive to the right of the edge, or above it.
    this.bounds = edges.map((plane) => ({ plane, inclusive: plane[0] > 0 || (plane[0] === 0 && plane[1] > 0) }));
    this.addClipPlane((vertex) => vertex.w + vertex.z);
    this.addClipPlane((vertex) => vertex.w - vertex.z);
    for (let i = 0; i < vertices[0].distances.length; i++) this.addClipPlane((vertex) => vertex.distances[i]);
  }

  /** Sets `start` and `end` for row `y`. */
  scanRow(y: number, width: number): void {
    let start = 0;
    let end = width;
    for (const { plane, inclusive } of this.bounds) {
      const slope = plane[0];
      const intercept = plane[1] * (y + 0.5) + plane[2];
      const crossing = -intercept / slope - 0.5;
      if (slope > 0) start = Math.max(start, inclusive ? Math.ceil(crossing) : Math.floor(crossing) + 1);
      else if (slope < 0) end = Math.min(end, inclusive ? Math.floor(crossing) + 1 : Math.ceil(crossing));
      else if (!(intercept > 0 || (inclusive && intercept === 0))) end = 0;
    }
    const empty = !(start < end);
    this.start = empty ? 0 : start;
    this.end = empty ? 0 : end;
  }

  private addClipPlane(getDistance: (vertex: ClipVertex) => number): void {
    const distances = this.vertices.map(getDistance);
    if (distances.every((value) => value >= 0)) return;
    const outside = distances.every((value) => value < 0);
    this.bounds.push({ plane: outside ? [0, 0, -1] : combinePlanes(this.weights, distances), inclusive: true });
  }
}

/** Whether a triangle winds counter-clockwise. */
export function isCounterClockwise([p, q, r]: readonly ClipVertex[]): boolean {
  return dot(cross([p.x, p.y, p.w], [q.x, q.y, q.w]), [r.x, r.y, r.w]) > 0;
}

export function setUpTriangle(vertices: readonly ClipVertex[], viewport: Viewport): RasterPrimitive | null {
  // A triangle that crosses the plane w = 0 has no projection, so it is set up in homogeneous coordinates.
  const isProjectable = vertices.every((vertex) => vertex.w > 0);
  const points = vertices.map((vertex) =>
    isProjectable ? projectVertex(vertex, viewport) : toHomogeneous(vertex, viewport),
  );
  const oppositeEdges = [cross(points[1], points[2]), cross(points[2], points[0]), cross(points[0], points[1])];
  const area = dot(oppositeEdges[0], points[0]);
  if (area === 0 || !Number.isFinite(area)) return null;

  const edges = oppositeEdges.map((edge) => scalePlane(edge, Math.sign(area)));
  const weights = oppositeEdges.map((edge, k) => scalePlane(edge, 1 / (isProjectable ? area * vertices[k].w : area)));
  const rows = isProjectable ? points.map((point) => point[1]) : [0, viewport.height];
  return new RasterPrimitive(vertices, weights, edges, getRowRange(rows, 0, viewport));
}

/** A line one pixel wide: one fragment for each step along its major axis, excluding the last. */
export function setUpLine(from: ClipVertex, to: ClipVertex, viewport: Viewport): RasterPrimitive | null {
  const minW = 1e-6;
  if (from.w < minW && to.w < minW) return null;
  const clipParam = (minW - from.w) / (to.w - from.w);
  const params = [from.w < minW ? clipParam : 0, to.w < minW ? clipParam : 1];
  const endpoints = params.map((t) => ({
    ...from,
    x: from.x + t * (to.x - from.x),
    y: from.y + t * (to.y - from.y),
    w: from.w + t * (to.w - from.w),
  }));
  const [p, q] = endpoints.map((end) => projectVertex(end, viewport));
  const dx = q[0] - p[0];
  const dy = q[1] - p[1];
  if (dx === 0 && dy === 0) return null;

  const isXMajor = Math.abs(dx) >= Math.abs(dy);
  const major: Plane = isXMajor ? [1 / dx, 0, -p[0] / dx] : [0, 1 / dy, -p[1] / dy];
  const minor: Plane = isXMajor ? [-dy / dx, 1, (p[0] * dy) / dx - p[1]] : [1, -dx / dy, (p[1] * dx) / dy - p[0]];
  const reverse = combinePlanes([major, ONE], [-1, 1]);
  const edges = [major, reverse, combinePlanes([minor, ONE], [1, 0.5]), combinePlanes([minor, ONE], [-1, 0.5])];
  const endWeights = [scalePlane(reverse, 1 / endpoints[0].w), scalePlane(major, 1 / endpoints[1].w)];
  const weights = [
    combinePlanes(endWeights, [1 - params[0], 1 - params[1]]),
    combinePlanes(endWeights, params),
    scalePlane(ONE, 0),
  ];
  return new RasterPrimitive([from, to, from], weights, edges, getRowRange([p[1], q[1]], 1, viewport));
}

/** A square point. Its second and third weights go from 0 to 1 rightward and downward, like gl_PointCoord. */
export function setUpPoint(vertex: ClipVertex, size: number, viewport: Viewport): RasterPrimitive | null {
  if (!(vertex.w > 0 && Math.abs(vertex.x) <= vertex.w && Math.abs(vertex.y) <= vertex.w)) return null;
  const [x, y] = projectVertex(vertex, viewport);
  const radius = size / 2;
  const edges: Plane[] = [
    [1, 0, radius - x],
    [-1, 0, radius + x],
    [0, 1, radius - y],
    [0, -1, radius + y],
  ];
  const s = scalePlane(edges[0], 1 / size);
  const t = scalePlane(edges[3], 1 / size);
  const weights = [combinePlanes([ONE, s, t], [1, -1, -1]), s, t].map((plane) => scalePlane(plane, 1 / vertex.w));
  return new RasterPrimitive([vertex, vertex, vertex], weights, edges, getRowRange([y], radius, viewport));
}

const ONE: Plane = [0, 0, 1];
/** Vertices snap to this many positions per pixel, which makes edge functions exact. */
const SUBPIXELS = 256;

function toHomogeneous({ x, y, w }: ClipVertex, { width, height }: Viewport): Plane {
  return [((x + w) * width) / 2, ((y + w) * height) / 2, w];
}

function projectVertex(vertex: ClipVertex, viewport: Viewport): Plane {
  const [x, y, w] = toHomogeneous(vertex, viewport);
  return [Math.round((x / w) * SUBPIXELS) / SUBPIXELS, Math.round((y / w) * SUBPIXELS) / SUBPIXELS, 1];
}

function getRowRange(rows: number[], margin: number, { height }: Viewport): [number, number] {
  const first = Math.floor(Math.min(...rows) - margin);
  const last = Math.ceil(Math.max(...rows) + margin);
  return [Math.max(0, first), Math.min(height - 1, last)];
}

function cross(p: Plane, q: Plane): Plane {
  return [p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]];
}

function dot(p: Plane, q: Plane): number {
  return p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
}

function scalePlane(plane: Plane, factor: number): Plane {
  return [plane[0] * factor, plane[1] * factor, plane[2] * factor];
}

function combinePlanes(planes: readonly Plane[], factors: number[]): Plane {
  const getCoefficient = (c: number): number => planes.reduce((total, plane, k) => total + plane[c] * factors[k], 0);
  return [getCoefficient(0), getCoefficient(1), getCoefficient(2)];
}
